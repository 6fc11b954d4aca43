#include "storage/disk/redo.h"

#include "storage/disk/disk.h"
#include "storage/index/index.h"

enum { LARGEST_REDO_SIZE = 16 << 20, KEPT_REDO_SIZE = 256 << 10 };
// Recovery builds a logged index again, so one log holds indexes of only so many rows in all.
enum { MOST_INDEXED_ROWS = 1 << 17 };
// Space that was released can be used again only after a checkpoint.
enum { LARGEST_RELEASED_SIZE = 1 << 20 };

static inline bool is_logged(const Transaction *transaction, const Table *table) {
    const Storage *storage = transaction->storage;
    return storage->disk && !transaction->needs_checkpoint && !table->is_temporary &&
           !storage->is_replaying;
}

static bool is_too_large(const Transaction *transaction, size_t size) {
    size += transaction->redo.size;
    return size > KEPT_REDO_SIZE &&
           size > MIN((size_t)LARGEST_REDO_SIZE, memory_limit(transaction->storage->memory) / 32);
}

static void stop_logging(Transaction *transaction) {
    transaction->needs_checkpoint = true;
    buffer_release(&transaction->redo);
}

// Returns where the record's fields go, or NULL if there is to be no record.
static char *begin_record(Transaction *transaction, const Table *table, RedoKind kind,
                          size_t longest_size) {
    Buffer *redo = &transaction->redo;
    if (is_too_large(transaction, longest_size)) {
        stop_logging(transaction);
        return NULL;
    }
    size_t header_size = redo->size == 0 ? LOG_HEADER_SIZE : 0;
    char *target = buffer_extend(redo, header_size + 2 + 2 * LONGEST_VARINT + longest_size);
    if (!target) return NULL;
    target += header_size;
    if (table != transaction->redo_table || transaction->version != transaction->redo_version) {
        transaction->redo_table = table;
        transaction->redo_version = transaction->version;
        *target++ = kind == REDO_CREATE_TABLE ? REDO_CREATE_TABLE : REDO_TARGET;
        target = put_varint(put_varint(target, table->id), transaction->version);
        if (kind == REDO_CREATE_TABLE) return target;
    }
    *target = (char)kind;
    return target + 1;
}

static Status end_record(Transaction *transaction, const char *end) {
    if (end) transaction->redo.size = (size_t)(end - transaction->redo.data);
    return buffer_status(&transaction->redo);
}

static char *put_counted(char *target, Text bytes) {
    target = put_varint(target, bytes.size);
    memcpy(target, bytes.data, bytes.size);
    return target + bytes.size;
}

Status redo_insert(Transaction *transaction, const Table *table, const Text *rows, uint32_t count) {
    if (!is_logged(transaction, table)) return STATUS_OK;
    size_t size = (size_t)(count + 2) * LONGEST_VARINT;
    for (uint32_t i = 0; i < count; i++) size += rows[i].size;
    char *target = begin_record(transaction, table, REDO_INSERT, size);
    if (target) target = put_varint(put_varint(target, (uint64_t)table->stored_end - count), count);
    for (uint32_t i = 0; target && i < count; i++) target = put_counted(target, rows[i]);
    return end_record(transaction, target);
}

Status redo_delete(Transaction *transaction, const Table *table, RowId id) {
    if (!is_logged(transaction, table)) return STATUS_OK;
    char *target = begin_record(transaction, table, REDO_DELETE, LONGEST_VARINT);
    return end_record(transaction, target ? put_varint(target, (uint64_t)id) : NULL);
}

Status redo_update(Transaction *transaction, const Table *table, RowId id, Text row) {
    if (!is_logged(transaction, table)) return STATUS_OK;
    char *target =
        begin_record(transaction, table, REDO_UPDATE, (size_t)2 * LONGEST_VARINT + row.size);
    return end_record(transaction,
                      target ? put_counted(put_varint(target, (uint64_t)id), row) : NULL);
}

Status redo_truncate_table(Transaction *transaction, const Table *table) {
    if (!is_logged(transaction, table)) return STATUS_OK;
    return end_record(transaction, begin_record(transaction, table, REDO_TRUNCATE, 0));
}

Status redo_cursor(Transaction *transaction, const Table *table, uint64_t owner, Version version) {
    if (!is_logged(transaction, table)) return STATUS_OK;
    char *target = begin_record(transaction, table, REDO_CURSOR, (size_t)2 * LONGEST_VARINT);
    return end_record(transaction, target ? put_varint(put_varint(target, owner), version) : NULL);
}

// A definition often comes before a load, which should find the space of what was dropped.
static bool is_definition_logged(Transaction *transaction, const Table *table) {
    if (!is_logged(transaction, table)) return false;
    if (space_released_size(transaction->storage->disk->space) > LARGEST_RELEASED_SIZE)
        stop_logging(transaction);
    return !transaction->needs_checkpoint;
}

Status redo_create_table(Transaction *transaction, const Table *table) {
    if (!is_definition_logged(transaction, table)) return STATUS_OK;
    const RowFormat *format = &table->format;
    transaction->redo_table = NULL;
    char *target = begin_record(transaction, table, REDO_CREATE_TABLE,
                                LONGEST_VARINT + format->count * sizeof(Type));
    if (target) target = put_varint(target, format->count);
    for (uint32_t i = 0; target && i < format->count; i++, target += sizeof(Type)) {
        memcpy(target, &format->fields[i].type, sizeof(Type));
    }
    return end_record(transaction, target);
}

Status redo_create_index(Transaction *transaction, const Index *index) {
    if (!is_definition_logged(transaction, index->table)) return STATUS_OK;
    Disk *disk = transaction->storage->disk;
    disk->indexed_rows += table_row_count(index->table);
    if (disk->indexed_rows > MOST_INDEXED_ROWS) {
        stop_logging(transaction);
        return STATUS_OK;
    }
    char *target = begin_record(transaction, index->table, REDO_CREATE_INDEX,
                                (size_t)2 * LONGEST_VARINT + index->definition.size);
    return end_record(
        transaction, target ? put_counted(put_varint(target, index->id), index->definition) : NULL);
}

Status redo_cluster(Transaction *transaction, const Table *table) {
    if (!is_logged(transaction, table)) return STATUS_OK;
    return end_record(transaction, begin_record(transaction, table, REDO_CLUSTER, 0));
}

Status redo_drop(Transaction *transaction, const Table *table, ObjectId id) {
    if (!is_definition_logged(transaction, table)) return STATUS_OK;
    char *target = begin_record(transaction, table, REDO_DROP, LONGEST_VARINT);
    return end_record(transaction, target ? put_varint(target, id) : NULL);
}

void redo_truncate(Transaction *transaction, size_t size) {
    Buffer *redo = &transaction->redo;
    redo->size = MIN(redo->size, size);
    redo->has_failed = false;
    transaction->redo_table = NULL;
    if (redo->size == 0 && redo->capacity > KEPT_REDO_SIZE) buffer_release(redo);
}

// A commit that wrote only temporary tables gets an empty frame, so that its number is not reused.
Status redo_commit(Transaction *transaction, bool will_sync) {
    Buffer *redo = &transaction->redo;
    if (redo->size == 0) buffer_extend(redo, LOG_HEADER_SIZE);
    TRY(buffer_status(redo));
    return log_append(&transaction->storage->disk->log, transaction->context, transaction->version,
                      redo->data, redo->size, will_sync);
}

#include "storage/disk/redo.h"

#include "storage/disk/disk.h"

enum { LARGEST_REDO_SIZE = 16 << 20, KEPT_REDO_SIZE = 256 << 10 };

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

// Returns where the record's fields go, or NULL if there is to be no record.
static char *begin_record(Transaction *transaction, const Table *table, RedoKind kind,
                          size_t longest_size) {
    Buffer *redo = &transaction->redo;
    if (is_too_large(transaction, longest_size)) {
        transaction->needs_checkpoint = true;
        buffer_release(redo);
        return NULL;
    }
    size_t header_size = redo->size == 0 ? LOG_HEADER_SIZE : 0;
    char *target = buffer_extend(redo, header_size + 2 + 2 * LONGEST_VARINT + longest_size);
    if (!target) return NULL;
    target += header_size;
    if (table != transaction->redo_table || transaction->version != transaction->redo_version) {
        transaction->redo_table = table;
        transaction->redo_version = transaction->version;
        *target++ = REDO_TARGET;
        target = put_varint(put_varint(target, table->id), transaction->version);
    }
    *target = (char)kind;
    return target + 1;
}

static Status end_record(Transaction *transaction, const char *end) {
    if (end) transaction->redo.size = (size_t)(end - transaction->redo.data);
    return buffer_status(&transaction->redo);
}

static char *put_row(char *target, Text row) {
    target = put_varint(target, row.size);
    memcpy(target, row.data, row.size);
    return target + row.size;
}

Status redo_insert(Transaction *transaction, const Table *table, const Text *rows, uint32_t count) {
    if (!is_logged(transaction, table)) return STATUS_OK;
    size_t size = (size_t)(count + 2) * LONGEST_VARINT;
    for (uint32_t i = 0; i < count; i++) size += rows[i].size;
    char *target = begin_record(transaction, table, REDO_INSERT, size);
    if (target) target = put_varint(put_varint(target, (uint64_t)table->stored_end - count), count);
    for (uint32_t i = 0; target && i < count; i++) target = put_row(target, rows[i]);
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
    return end_record(transaction, target ? put_row(put_varint(target, (uint64_t)id), row) : NULL);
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

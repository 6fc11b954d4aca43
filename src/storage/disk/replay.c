// Recovery repeats the logged writes through the code that first made them.
#include "storage/disk/disk.h"
#include "storage/disk/redo.h"
#include "storage/index/index.h"

typedef struct {
    Transaction *transaction;
    Version commit;
    Reader reader;
    Arena arena;
    Table *table;
} Replay;

static Text take_row(Replay *replay) {
    Text row = reader_counted(&replay->reader);
    replay->reader.has_failed |= !row_is_valid(&replay->table->format, row);
    return row;
}

static void take_version(Replay *replay) {
    Transaction *transaction = replay->transaction;
    Version version = reader_varint(&replay->reader);
    replay->reader.has_failed |= version < transaction->version ||
                                 version <= transaction->snapshot.version ||
                                 version > replay->commit;
    if (!replay->reader.has_failed) transaction->version = version;
}

static void take_target(Replay *replay) {
    const StoredObject *object =
        storage_find_object(replay->transaction->storage, reader_varint(&replay->reader));
    replay->reader.has_failed |= !object || object->index;
    take_version(replay);
    if (!replay->reader.has_failed) replay->table = object->table;
}

// Temporary objects, and those that were rolled back, leave gaps among the ids.
static void take_new_id(Replay *replay) {
    Storage *storage = replay->transaction->storage;
    ObjectId id = reader_varint(&replay->reader);
    replay->reader.has_failed |= id < storage->next_id || id >= INT64_MAX;
    if (!replay->reader.has_failed) storage->next_id = id;
}

static Status replay_create_table(Replay *replay) {
    TableLayout layout = {0};
    take_new_id(replay);
    take_version(replay);
    TRY(table_decode_types(&replay->arena, &replay->reader, &layout.types));
    if (replay->reader.has_failed) return STATUS_OK;
    return table_create(replay->transaction, &layout, &replay->table);
}

static Status replay_create_index(Replay *replay) {
    Transaction *transaction = replay->transaction;
    take_new_id(replay);
    Reader definition = reader_of(reader_counted(&replay->reader));
    replay->reader.has_failed |= !lifetime_is_current(&replay->table->life);
    if (replay->reader.has_failed) return STATUS_OK;
    Index *described, *index;
    TRY(index_decode(replay->table, transaction->context, &definition, &described));
    replay->reader.has_failed = definition.has_failed;
    if (replay->reader.has_failed) return STATUS_OK;
    Status status = index_create(transaction, replay->table, &described->layout, &index);
    index_free(described, NULL);
    return status;
}

static void replay_cluster(Replay *replay) {
    Table *table = replay->table;
    replay->reader.has_failed |= !table->indexes || !lifetime_is_current(&table->indexes->life);
    if (!replay->reader.has_failed) table->clustering = table->indexes;
}

static Status replay_drop(Replay *replay) {
    Table *table = replay->table;
    ObjectId id = reader_varint(&replay->reader);
    if (id == table->id) return table_drop(replay->transaction, table);
    Index *index = index_find(replay->transaction, id);
    replay->reader.has_failed |= !index || index->table != table || index == table->clustering;
    return replay->reader.has_failed ? STATUS_OK : index_drop(replay->transaction, index);
}

static Status replay_insert(Replay *replay) {
    const RowFormat *format = &replay->table->format;
    Reader *reader = &replay->reader;
    uint64_t first = reader_varint(reader), count = reader_varint(reader);
    reader->has_failed |=
        first != (uint64_t)replay->table->stored_end || count > reader_remaining(reader);
    while (count > 0 && !reader->has_failed) {
        Batch batch;
        Text *rows;
        TRY(batch_allocate(&replay->arena, format->count, (uint32_t)MIN(count, BATCH_ROWS),
                           &batch));
        TRY(ARENA_TAKE(&replay->arena, rows, batch.row_count));
        for (Row row = 0; row < batch.row_count; row++) rows[row] = take_row(replay);
        if (reader->has_failed) break;
        for (uint32_t i = 0; i < format->count; i++) {
            Vector *column = &batch.columns[i];
            TRY(vector_allocate(&replay->arena, format->fields[i].type, batch.row_count, column));
            TRY(rows_decode(&replay->arena, format, i, rows, batch.row_count, column));
        }
        TRY(table_insert(replay->transaction, replay->table, &batch, NULL));
        arena_rewind(&replay->arena, (ArenaMark){0});
        count -= batch.row_count;
    }
    return STATUS_OK;
}

static Status replay_deletes(Replay *replay) {
    Reader *reader = &replay->reader;
    RowId ids[256];
    bool was_done[COUNT_OF(ids)];
    uint32_t count = 0;
    for (;; reader->next++) {
        ids[count++] = (RowId)reader_varint(reader);
        if (count == COUNT_OF(ids) || !reader_remaining(reader) || *reader->next != REDO_DELETE)
            break;
    }
    if (reader->has_failed) return STATUS_OK;
    TRY(table_delete(replay->transaction, replay->table, ids, count, was_done));
    for (uint32_t i = 0; i < count; i++) reader->has_failed |= !was_done[i];
    return STATUS_OK;
}

static Status replay_record(Replay *replay, uint8_t kind) {
    Reader *reader = &replay->reader;
    if (kind == REDO_TARGET) {
        take_target(replay);
        return STATUS_OK;
    }
    if (kind == REDO_CREATE_TABLE) return replay_create_table(replay);
    switch (replay->table ? kind : 0) {
    case REDO_CREATE_INDEX: return replay_create_index(replay);
    case REDO_CLUSTER: replay_cluster(replay); return STATUS_OK;
    case REDO_DROP: return replay_drop(replay);
    case REDO_INSERT: return replay_insert(replay);
    case REDO_DELETE: return replay_deletes(replay);
    case REDO_TRUNCATE: return table_truncate(replay->transaction, replay->table);
    case REDO_UPDATE: {
        RowId id = (RowId)reader_varint(reader);
        Text row = take_row(replay);
        return reader->has_failed ? STATUS_OK
                                  : table_overwrite(replay->transaction, replay->table, id, row);
    }
    case REDO_CURSOR: {
        uint64_t owner = reader_varint(reader);
        return table_set_cursor(replay->transaction, replay->table, owner, reader_varint(reader));
    }
    default: reader->has_failed = true; return STATUS_OK;
    }
}

Status redo_replay(Transaction *transaction, Version commit, Text records) {
    Storage *storage = transaction->storage;
    Replay replay = {transaction, commit, reader_of(records), {.context = transaction->context}};
    TRY(transaction_take_turn(transaction, 0, false));
    replay.reader.has_failed = commit <= storage->latest;
    Status status = STATUS_OK;
    while (status == STATUS_OK && !replay.reader.has_failed && reader_remaining(&replay.reader)) {
        status = replay_record(&replay, reader_byte(&replay.reader));
    }
    arena_release(&replay.arena);
    TRY(status);
    if (replay.reader.has_failed) {
        return file_report_damage(storage->disk->log.file, transaction->context,
                                  "a record is malformed");
    }
    transaction->version = storage->last_version = commit;
    TRY(transaction_commit(transaction, false));
    storage->visible = storage->latest = commit;
    return STATUS_OK;
}

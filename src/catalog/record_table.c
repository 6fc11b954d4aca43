#include "catalog/record_table.h"

#include "catalog/internal.h"

enum { KEY, RECORD, ROW_ID, COLUMN_COUNT };

Status record_table_create(Arena *arena, Transaction *transaction, Table **table) {
    Type types[] = {type_of(TYPE_BIGINT), type_of(TYPE_BYTEA)};
    IndexKey key = {expression_column(arena, (Column){stored_column_id(KEY), types[KEY], "key"})};
    TRY(ALLOCATED(key.expression));
    IndexLayout clustering = {.name = "catalog", .keys = {&key, 1}, .is_unique = true};
    TableLayout layout = {.types = {types, COUNT_OF(types)}, .clustering = &clustering};
    return table_create(transaction, &layout, table);
}

bool record_table_is_sound(const Table *table) {
    IndexKey key = {&(Expression){.type = type_of(TYPE_BIGINT)}};
    return table && table_column_count(table) == ROW_ID &&
           table_has_column(table, KEY, type_of(TYPE_BIGINT)) &&
           table_has_column(table, RECORD, type_of(TYPE_BYTEA)) &&
           index_has_layout(table_clustering_index(table), table,
                            &(IndexLayout){.keys = {&key, 1}});
}

// Made on first use, since most connections never read the catalog from storage.
static Status create_cursor(RecordTable *records) {
    Arena *arena = records->arena;
    ScanShape *shape;
    TRY(ARENA_NEW(arena, shape, 1));
    *shape = (ScanShape){.table = records->table, .output_count = COLUMN_COUNT};
    TRY(LIST_NEW(arena, &shape->positions, COLUMN_COUNT));
    TRY(LIST_NEW(arena, &shape->columns, COLUMN_COUNT));
    for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
        shape->positions.items[i] = i == ROW_ID ? POSITION_ROW_ID : i;
        Type type = type_of(i == RECORD ? TYPE_BYTEA : TYPE_BIGINT);
        shape->columns.items[i] = (Column){stored_column_id(i), type, "record"};
    }
    const ScanProgram *program;
    IndexCursor *cursor;
    TRY(scan_compile(arena, shape, &program));
    TRY(index_cursor_create(arena, program, &cursor));
    records->cursor = cursor;
    return STATUS_OK;
}

typedef Status RowVisitor(const Batch *batch, Row row, void *state);

static Status visit_batches(RecordTable *records, Arena *scratch, RowVisitor *visit, void *state) {
    for (;;) {
        Batch batch;
        Row *ranges;
        TRY(index_cursor_next(records->cursor, scratch, &batch, &ranges));
        if (batch.row_count == 0) return STATUS_OK;
        for (Row row = 0; row < batch.row_count; row++) TRY(visit(&batch, row, state));
        arena_reset(scratch);
    }
}

static Status visit_rows(RecordTable *records, int64_t low, int64_t high, RowVisitor *visit,
                         void *state) {
    if (!records->cursor) TRY(create_cursor(records));
    Vector from = {.type = type_of(TYPE_BIGINT), .values = &low};
    Vector to = {.type = type_of(TYPE_BIGINT), .values = &high};
    IndexProbe probe = {.index = table_clustering_index(records->table),
                        .range_count = 1,
                        .low = &from,
                        .high = &to};
    ScanOptions options = {.version = transaction_version(records->transaction)};
    TRY(index_cursor_start(records->cursor, &probe, &options));
    Arena scratch = {.context = records->arena->context};
    Status status = visit_batches(records, &scratch, visit, state);
    arena_release(&scratch);
    return status;
}

typedef struct {
    RecordVisitor *visit;
    void *state;
    int64_t low, high; // Of the keys that may still come.
    Error *error;
} RecordVisit;

static Status visit_record(const Batch *batch, Row row, void *state) {
    RecordVisit *visit = state;
    const int64_t *key = vector_at(&batch->columns[KEY], row);
    if (vector_is_null(&batch->columns[KEY], row) || vector_is_null(&batch->columns[RECORD], row) ||
        *key < visit->low || *key > visit->high || *key == INT64_MAX)
        return catalog_is_damaged(visit->error);
    visit->low = *key + 1;
    return visit->visit(*key, string_text(vector_at(&batch->columns[RECORD], row)), visit->state);
}

Status record_table_visit(RecordTable *records, int64_t low, int64_t high, RecordVisitor *visit,
                          void *state) {
    return visit_rows(records, low, high, visit_record,
                      &(RecordVisit){visit, state, low, high, arena_error(records->arena)});
}

typedef struct {
    RowId id;
    bool exists;
} Found;

static Status note_row_id(const Batch *batch, Row row, void *state) {
    *(Found *)state = (Found){*(const RowId *)vector_at(&batch->columns[ROW_ID], row), true};
    return STATUS_OK;
}

// Each write gets a version of its own, because storage skips a second write to a row within one.
static Status begin_write(RecordTable *records, int64_t key, Found *found) {
    *found = (Found){0};
    TRY(visit_rows(records, key, key, note_row_id, found));
    transaction_advance(records->transaction);
    return STATUS_OK;
}

Status record_table_put(RecordTable *records, int64_t key, Text record) {
    Found found;
    TRY(begin_write(records, key, &found));
    String body = string_of(record.data, record.size);
    Vector columns[] = {{.type = type_of(TYPE_BIGINT), .values = &key},
                        {.type = type_of(TYPE_BYTEA), .values = &body}};
    Batch batch = {columns, COUNT_OF(columns), 1};
    if (!found.exists) return table_insert(records->transaction, records->table, &batch, NULL);
    return table_update(records->transaction, records->table, &found.id, &batch, NULL);
}

Status record_table_delete(RecordTable *records, int64_t key) {
    Found found;
    TRY(begin_write(records, key, &found));
    if (!found.exists) return STATUS_OK;
    return table_delete(records->transaction, records->table, &found.id, 1, NULL);
}

// view/span/rows.c: reads runs of an ordered index as rows of values.
#include "data/slot.h"
#include "view/span/spans.h"

static Status compile_reader(Arena *arena, const Relation *relation, NumberList positions,
                             RowReader *reader) {
    ScanShape shape = {relation->table, positions, .output_count = positions.count};
    LIST_EACH (position, positions)
        TRY(LIST_APPEND(arena, &shape.columns, relation_column(relation, *position)));
    return scan_compile(arena, &shape, &reader->program);
}

Status row_reader_for_source(Arena *arena, const OrderedSource *source, RowReader *reader) {
    const Plan *scan = source->scan;
    ExpressionList keys = source->equal;
    IndexNeed need;
    TRY(find_ordered_index(arena, source, &need));
    if (!need.index)
        return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                         "an index that it needs is missing");
    *reader = (RowReader){need.index, .partition_count = source->equal.count,
                          .ordered_count = source->ordered.count};
    TRY(LIST_EXTEND(arena, &keys, source->ordered));
    LIST_EACH (key, keys)
        TRY(LIST_APPEND(arena, &reader->layout,
                        (uint32_t)column_list_find(scan->columns, (*key)->column.id)));
    for (uint32_t i = 0; i < scan->columns.count; i++) TRY(LIST_APPEND(arena, &reader->layout, i));
    return compile_reader(arena, scan->scan.relation, scan->scan.positions, reader);
}

Status row_reader_for_checkpoints(Arena *arena, const Stage *stage, RowReader *reader) {
    *reader = (RowReader){stage->relation->indexes.items, .partition_count = stage->keys.count,
                          .ordered_count = stage->sorted.count};
    for (uint32_t i = 0; i < stage->stored.count; i++) TRY(LIST_APPEND(arena, &reader->layout, i));
    return compile_reader(arena, stage->relation, reader->layout, reader);
}

int rows_compare(const RowReader *reader, const Value *a, const Value *b, uint32_t count) {
    for (uint32_t i = reader->partition_count; i < reader->partition_count + count; i++) {
        const IndexKey *key = &reader->index->layout.keys.items[i];
        int order = value_compare(key->expression->type, &a[i], &b[i], key->direction);
        if (order != 0) return order;
    }
    return 0;
}

Status rows_add_batch(Arena *arena, const Batch *batch, NumberList layout, RowList *rows) {
    Value *values;
    TRY(ARENA_NEW(arena, values, (size_t)batch->row_count * layout.count));
    for (uint32_t i = 0; i < layout.count && batch->row_count > 0; i++) {
        const Vector *column = &batch->columns[layout.items[i]];
        uint32_t width = type_width(column->type);
        bool borrows = type_is_string(column->type);
        for (Row row = 0; row < batch->row_count; row++) {
            Value *value = &values[(size_t)row * layout.count + i];
            size_t slot = vector_slot(column, row);
            value->is_null = !validity_get(column->validity, slot);
            if (value->is_null) continue;
            copy_slot(value, (const char *)column->values + slot * width, width);
            if (borrows) TRY(string_keep(arena, &value->string));
        }
    }
    for (Row row = 0; row < batch->row_count; row++)
        TRY(LIST_APPEND(arena, rows, &values[(size_t)row * layout.count]));
    return STATUS_OK;
}

static Status describe_probe(const RowReader *reader, Arena *arena, const RowRequest *request,
                             IndexProbe *probe) {
    uint32_t place_count = request->is_from_start ? 0 : reader->ordered_count,
             count = reader->partition_count + place_count;
    Vector *keys;
    TRY(ARENA_TAKE(arena, keys, count));
    for (uint32_t i = 0; i < count; i++)
        keys[i] = vector_constant(reader->index->layout.keys.items[i].expression->type,
                                  &request->from[i]);
    *probe = (IndexProbe){reader->index->index,
                          1,
                          reader->partition_count,
                          keys,
                          UINT64_MAX,
                          .is_backward = request->is_backward,
                          .limit = request->limit,
                          .place_count = place_count};
    return STATUS_OK;
}

Status rows_read(const RowReader *reader, Arena *arena, const RowRequest *request, RowRun *run) {
    ScanOptions options = {.version = request->version};
    IndexProbe probe;
    IndexCursor *cursor;
    Batch batch;
    Row *ranges;
    RowList *rows = &run->rows;
    *run = (RowRun){0};
    TRY(describe_probe(reader, arena, request, &probe));
    TRY(index_cursor_create(arena, reader->program, &cursor));
    TRY(index_cursor_start(cursor, &probe, &options));
    do {
        TRY(context_check_interrupt(arena->context));
        TRY(index_cursor_next(cursor, arena, &batch, &ranges));
        TRY(rows_add_batch(arena, &batch, reader->layout, rows));
    } while (batch.row_count > 0);
    run->is_whole = rows->count < request->limit;
    if (run->is_whole) return STATUS_OK;
    const Value *last = rows->items[rows->count - 1];
    while (rows->count > 0 &&
           rows_compare(reader, rows->items[rows->count - 1], last, reader->ordered_count) == 0)
        rows->count--;
    return STATUS_OK;
}

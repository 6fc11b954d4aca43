#include "api/row_store.h"

#include "plan/build.h"

enum { FIRST_CAPACITY = 8, MORSEL_BATCHES = 32 };

Status row_store_add_batch(RowStore *store, const Batch *batch) {
    Batch copy;
    TRY(batch_keep(store->arena, batch, &copy));
    TRY(LIST_APPEND(store->arena, &store->batches, copy));
    store->open_capacity = 0;
    store->row_count += batch->row_count;
    return STATUS_OK;
}

Status row_store_consume(const Batch *batch, void *store) {
    return row_store_add_batch(store, batch);
}

static Status open_batch(RowStore *store) {
    uint32_t capacity = (uint32_t)MIN(MAX(store->row_count * 4, FIRST_CAPACITY), BATCH_ROWS);
    Batch batch;
    TRY(batch_allocate(store->arena, store->types.count, 0, &batch));
    for (uint32_t i = 0; i < batch.column_count; i++)
        TRY(vector_allocate(store->arena, store->types.items[i], capacity, &batch.columns[i]));
    TRY(LIST_APPEND(store->arena, &store->batches, batch));
    store->open_capacity = capacity;
    return STATUS_OK;
}

Status row_store_add_row(RowStore *store, const Value *values) {
    if (store->open_capacity == 0 ||
        store->batches.items[store->batches.count - 1].row_count == store->open_capacity)
        TRY(open_batch(store));
    Batch *batch = &store->batches.items[store->batches.count - 1];
    for (uint32_t i = 0; i < batch->column_count; i++) {
        Vector *column = &batch->columns[i];
        Value value = values[i];
        TRY(value_keep(store->arena, column->type, &value));
        TRY(vector_set(store->arena, column, store->open_capacity, batch->row_count, &value));
    }
    batch->row_count++;
    store->row_count++;
    return STATUS_OK;
}

typedef struct {
    const RowStore *store;
    NumberList columns;
} Reading;

Status row_store_open(Arena *arena, const RowStore *store, const TableRequest *request,
                      void **reading, size_t *morsel_count) {
    *morsel_count = (store->batches.count + MORSEL_BATCHES - 1) / MORSEL_BATCHES;
    Reading opened = {store, request->columns};
    return ALLOCATED(*reading = arena_copy(arena, &opened, sizeof opened));
}

Status row_store_next(void *state, size_t morsel, void **cursor, Arena *morsel_arena,
                      Arena *scratch, Batch *batch) {
    const Reading *reading = state;
    const Batch *batches = reading->store->batches.items;
    const Batch *next = *cursor ? *cursor : batches + morsel * MORSEL_BATCHES;
    const Batch *end = batches + MIN((morsel + 1) * MORSEL_BATCHES, reading->store->batches.count);
    while (next < end && next->row_count == 0) next++;
    *batch = (Batch){0};
    if (next == end) return STATUS_OK;
    *cursor = (void *)(next + 1);
    TRY(batch_allocate(scratch, reading->columns.count, next->row_count, batch));
    for (uint32_t i = 0; i < batch->column_count; i++)
        batch->columns[i] = next->columns[reading->columns.items[i]];
    return STATUS_OK;
}

static Status open_source(Arena *arena, const TableSource *source, const TableRequest *request,
                          void **reading, size_t *morsel_count) {
    return row_store_open(arena, source->data, request, reading, morsel_count);
}

static const TableFunction rows_function = {"rows", NULL, open_source, row_store_next};

TableSource row_store_source(const RowStore *store, NameList names, TypeList types) {
    return (TableSource){.function = &rows_function,
                         .names = names,
                         .types = types,
                         .row_estimate = (double)MAX(store->row_count, UINT64_C(1)),
                         .data = store};
}

Status scan_source(Query *query, const TableSource *source, PlanRoot *root) {
    FunctionScanNode scan = {.source = source};
    TRY(LIST_NEW(query->arena, &scan.defined, source->types.count));
    TRY(LIST_NEW(query->arena, &scan.request.columns, source->types.count));
    for (uint32_t i = 0; i < source->types.count; i++) {
        scan.defined.items[i] =
            query_new_column(query, source->types.items[i], source->names.items[i]);
        scan.request.columns.items[i] = i;
    }
    *root = (PlanRoot){plan_new(query->arena, (Plan){PLAN_FUNCTION_SCAN, .function_scan = scan}),
                       scan.defined};
    return ALLOCATED(root->plan);
}

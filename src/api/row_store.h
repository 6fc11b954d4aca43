// api/row_store.h: rows held in an arena, to be read back in order or scanned by a plan.
#pragma once

#include "plan/plan.h"

// `(RowStore){.arena = arena, .types = types}` is empty.
typedef struct {
    Arena *arena;
    TypeList types;
    LIST(Batch) batches;
    uint32_t open_capacity; // Of the last batch, while single rows are added to it.
    uint64_t row_count;
} RowStore;

// Both copy what they are given.
Status row_store_add_batch(RowStore *store, const Batch *batch);
Status row_store_add_row(RowStore *store, const Value *values);
Status row_store_consume(const Batch *batch, void *store); // As a BatchConsumer.

// A source whose `data` is a RowStore, which it reads as that is when the plan runs.
Status row_store_open(Arena *arena, const RowStore *store, const TableRequest *request,
                      void **reading, size_t *morsel_count);
Status row_store_next(void *reading, size_t morsel, void **cursor, Arena *morsel_arena,
                      Arena *scratch, Batch *batch);
TableSource row_store_source(const RowStore *store, NameList names, TypeList types);

// A plan that reads all the columns of any source. It keeps the pointer.
Status scan_source(Query *query, const TableSource *source, PlanRoot *root);

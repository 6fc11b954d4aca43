// execute/sort/order.h: puts rows in memory in order. Equal rows keep the order that they had.
#pragma once

#include "execute/compile.h"
#include "execute/rows/rows.h"

typedef struct {
    uint32_t position;
    Direction direction;
} OrderKey;
typedef LIST(OrderKey) OrderKeyList;

Status order_keys_compile(Compiler *compiler, ColumnList layout, SortKeyList order,
                          OrderKeyList *keys);

// Lists the rows in order, in the arena. Given an owner, and on the driving thread, it may use
// other threads too.
Status rows_sort(Operator *owner, Arena *arena, const Rows *rows, OrderKeyList keys, Row **order);

static inline int rows_compare(OrderKeyList keys, const Batch *a, Row a_row, const Batch *b,
                               Row b_row) {
    LIST_EACH (key, keys) {
        int order = vector_rows_compare(&a->columns[key->position], a_row,
                                        &b->columns[key->position], b_row, key->direction);
        if (order != 0) return order;
    }
    return 0;
}

// Rows and their order, as the morsels of a source.
typedef struct {
    Rows rows;
    Row *order;
    size_t count; // How many of them to yield.
} SortedRows;

typedef struct {
    size_t next, end;
} SortedReader;

size_t sorted_morsel_count(const SortedRows *sorted);
SortedReader sorted_reader_of(const SortedRows *sorted, size_t morsel);
Status sorted_reader_next(SortedReader *reader, const SortedRows *sorted, Arena *arena,
                          Batch *batch, bool *is_last);

// Sorts by keeping only the best rows so far.
Status compile_top_rows(Compiler *compiler, Operator **top, SortKeyList order, uint32_t limit);

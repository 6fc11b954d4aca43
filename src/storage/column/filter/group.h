// storage/column/filter/group.h: the row group that a scanner is in, and its columns as vectors.
#pragma once

#include "storage/column/filter/test.h"
#include "storage/column/layout.h"

typedef struct {
    ColumnSource source;
    Vector dictionary;  // All its entries, once decoding them pays. No values until then.
    uint64_t rows_read; // One at a time, for want of that.
} GroupColumn;

typedef struct {
    const RowFilter *filter;
    const Kernels *kernels;
    const Value *parameters;
    GroupColumn *columns;
    uint32_t rows_left; // Not yet filtered.
    Arena arena;        // Holds what lasts until the next group.
    EvaluationCache cache;
} Group;

static inline Type group_type(const Group *group, uint32_t column) {
    return group->filter->columns.items[column].type;
}

// NULL if the column is not stored.
static inline const Segment *group_segment(const Group *group, uint32_t column) {
    const ColumnSource *source = &group->columns[column].source;
    return source->summary ? source->segment : NULL;
}

// Reads at most BATCH_ROWS rows, as a vector of whichever shape is cheapest.
Status group_read(Group *group, Arena *scratch, uint32_t column, RowList list, Vector *vector);

// Reads the listed rows of one of the filter's columns.
typedef Status ColumnReader(void *source, Arena *scratch, uint32_t column, RowList list,
                            Vector *vector);

// Narrows ascending rows to those that pass, by decoding them and asking the evaluator or the set.
Status test_decoded(const Test *test, Evaluation evaluation, ColumnReader *read, void *source,
                    Row *rows, uint32_t *count);
// The same, on the group's own rows.
Status group_test_decoded(Group *group, Arena *scratch, const Test *test, Row *rows,
                          uint32_t *count);

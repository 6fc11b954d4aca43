// storage/column/filter.h: a scan's filters, compiled once for row groups and for plain batches.
#pragma once

#include "expression/evaluate.h"
#include "storage/column/key_set.h"

// Keeps only rows whose key is in the set. A set that is not exact may be ignored.
typedef struct {
    uint32_t column; // Among the scan's columns.
    const KeySet *keys;
    bool is_optional; // It may be ignored even if it is exact, as it will be if it rejects little.
} KeyFilter;
typedef LIST(KeyFilter) KeyFilterList;

// Immutable. The first `output_count` columns are output, and only filters read the others.
// The conjuncts raise errors as in program_select.
typedef struct RowFilter RowFilter;
Status row_filter_compile(Arena *arena, ColumnList columns, uint32_t output_count,
                          ExpressionList conjuncts, const RowFilter **filter);

// Lists, in order and in the scratch arena, the rows that pass of a batch with all the columns.
// It needs no setting up, so one row costs little.
Status row_filter_select(const RowFilter *filter, const Evaluation *evaluation,
                         KeyFilterList key_filters, const Batch *batch, Row **rows,
                         uint32_t *count);

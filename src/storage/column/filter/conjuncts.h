// storage/column/filter/conjuncts.h: what is inside a RowFilter.
#pragma once

#include "storage/column/filter.h"

// Conjuncts that the evaluator runs together, on only the columns that they read.
typedef struct {
    ExpressionList expressions;
    NumberList columns; // The program's input, among the filter's columns.
    const Program *program;
} Conjunction;

struct RowFilter {
    ColumnList columns;
    uint32_t output_count;
    const Program *whole; // All conjuncts, on all columns. NULL if there are none.
    // One conjunct each, which cannot fail, so that they may run in any order.
    LIST(Conjunction) movable;
    // Those that can fail or are volatile see only the rows that all others pass. It has no
    // program if there are none.
    Conjunction last;
};

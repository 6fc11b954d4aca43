// function/comparison.h: compares two vectors, row by row.
#pragma once

#include "data/vector.h"

// These numbers are stored in database files.
typedef enum {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_EQUAL,
    COMPARE_NOT_DISTINCT,
    COMPARE_DISTINCT,
} Comparison;

// Both have the same representation. The result is flat, or constant if both are.
Status comparison_run(Arena *scratch, Comparison comparison, const Vector operands[2],
                      uint32_t count, Vector *result);

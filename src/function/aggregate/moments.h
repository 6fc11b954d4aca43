// function/aggregate/moments.h: the states of the statistical aggregates, which views keep as sums.
#pragma once

#include "function/aggregate/accumulator.h"
#include "function/kernel.h"

typedef struct {
    int64_t count;
    double specials; // The sum of the NaNs and infinities, which the exact sums leave out.
    Accumulator sum, squares;
} Moments;

// The dependent variable, y, is the first argument. The state of one variable is its `y` alone.
typedef struct {
    Moments y, x;
    Accumulator products;
} Pairs;

// A numeric counts as its digits, with no point. False for NaN and the infinities.
static ALWAYS_INLINE bool term_of_number(Type type, const void *data, uint64_t limbs[2],
                                         Term *term) {
    if (type.kind != TYPE_DOUBLE) {
        *term = term_of_integer(numeric_load(type, data), limbs);
        return true;
    }
    bool is_finite = isfinite(*(const double *)data);
    *term = term_of_double(is_finite ? *(const double *)data : 0, limbs);
    return is_finite;
}

Type type_of_spread(Type number);

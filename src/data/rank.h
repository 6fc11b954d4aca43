// data/rank.h: values as integers in the same order, for comparing, hashing and radix sorting.
#pragma once

#include <math.h>

#include "data/value.h"

// An integer whose signed order is SQL's order of the floating value.
static inline int64_t floating_rank(double number) {
    if (isnan(number)) return INT64_MAX;
    int64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

// Every value that is not a string ranks as an integer.
static ALWAYS_INLINE Int128 data_rank(Physical physical, const void *data) {
    switch (physical) {
    case PHYSICAL_FLOAT: return floating_rank(*(const float *)data);
    case PHYSICAL_DOUBLE: return floating_rank(*(const double *)data);
    case PHYSICAL_INTERVAL: return interval_span(*(const Interval *)data);
    default: return integer_load(physical, data);
    }
}

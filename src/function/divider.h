// function/divider.h: dividing many numbers by the same one, with a multiplication each.
#pragma once

#include "base/common.h"

typedef struct {
    uint64_t divisor, reciprocal;
} Divider;

// The divisor is positive.
static inline Divider divider_of(int64_t divisor) {
    return (Divider){(uint64_t)divisor, UINT64_MAX / (uint64_t)divisor};
}

// Adds `bias` to the magnitude, and rounds toward zero. The estimate is at most one too small.
static ALWAYS_INLINE int64_t divider_divide(Divider divider, int64_t number, uint64_t bias) {
    uint64_t sign = (uint64_t)(number >> 63), magnitude = ((uint64_t)number ^ sign) - sign + bias;
    uint64_t quotient = (uint64_t)(((UInt128)magnitude * divider.reciprocal) >> 64);
    quotient += magnitude - quotient * divider.divisor >= divider.divisor;
    return (int64_t)((quotient ^ sign) - sign);
}

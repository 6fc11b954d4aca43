// function/aggregate/moments.h: variance from exact sums, for the aggregates and for views.
#pragma once

#include "function/aggregate/accumulator.h"
#include "function/kernel.h"

// A numeric counts as its digits, with no point. False for NaN and the infinities.
bool term_of_number(Type type, const void *data, uint64_t limbs[2], Term *term);

typedef struct {
    bool is_of_sample, takes_root;
} Spread;

// `comoment` is n * Σx² - (Σx)², for numbers that have `scale` decimals.
Status return_spread(const Call *call, Spread spread, int64_t count, long double comoment,
                     uint32_t scale, Value *result);
Type type_of_spread(Type number);

// function/aggregate/accumulator.h: sums of binary fractions that never round.
// They do not depend on the order of their terms, and taking a term away undoes adding it.
#pragma once

#include "data/value.h"

// The value is the limbs, lowest first, times 2^(64 * low).
typedef struct {
    const uint64_t *limbs;
    int32_t low, count;
    bool is_negative;
} Term;

// The same in two's complement, with a top limb that holds only the sign. Zero bytes are zero.
typedef struct {
    uint64_t *limbs;
    int32_t low, count;
} Accumulator;

// The term borrows `limbs`. The double is finite.
Term term_of_double(double number, uint64_t limbs[2]);
Term term_of_integer(Int128 number, uint64_t limbs[2]);
Term term_multiply(Term a, Term b, uint64_t *limbs); // It has room for both terms' limbs.
long double term_to_long_double(Term term); // Rounding it again to a double is still correct.

Status accumulator_add(Arena *heap, Accumulator *sum, Term term);
Status accumulator_merge(Arena *heap, Accumulator *sum, const Accumulator *other);
// Has no zero limb at either end, so equal sums give equal terms.
Status accumulator_total(Arena *scratch, const Accumulator *sum, Term *total);
// n * Σxy - Σx * Σy.
Status accumulator_comoment(Arena *scratch, int64_t count, Term x, Term y, Term products,
                            long double *comoment);

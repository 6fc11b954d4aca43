// function/aggregate/accumulator.h: sums of binary fractions that never round.
// They do not depend on the order of their terms, and taking a term away undoes adding it.
#pragma once

#include "data/numeric.h"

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

// Each of these makes a term of two limbs, or of none, and borrows `limbs`.
static inline Term term_of_magnitude(UInt128 magnitude, int32_t low, bool is_negative,
                                     uint64_t limbs[2]) {
    limbs[0] = (uint64_t)magnitude;
    limbs[1] = (uint64_t)(magnitude >> 64);
    return (Term){limbs, low, magnitude != 0 ? 2 : 0, is_negative};
}

// The number is finite.
static inline Term term_of_double(double number, uint64_t limbs[2]) {
    enum { FRACTION_BITS = 52, LEAST_LIMB = -17, LEAST_EXPONENT = -1074 };
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    uint32_t exponent = bits >> FRACTION_BITS & 0x7FF;
    uint64_t digits = (bits & ((UINT64_C(1) << FRACTION_BITS) - 1)) | (uint64_t)(exponent > 0)
                                                                          << FRACTION_BITS;
    uint32_t shift = exponent - (exponent > 0) + (LEAST_EXPONENT - 64 * LEAST_LIMB);
    return term_of_magnitude((UInt128)digits << shift % 64, LEAST_LIMB + (int32_t)(shift / 64),
                             bits >> 63, limbs);
}

static inline Term term_of_integer(Int128 number, uint64_t limbs[2]) {
    return term_of_magnitude(numeric_magnitude(number), 0, number < 0, limbs);
}

Term term_multiply(Term a, Term b, uint64_t *limbs); // It has room for both terms' limbs.
long double term_to_long_double(Term term); // Rounding it again to a double is still correct.

Status accumulator_add(Arena *heap, Accumulator *sum, Term term);
// These take terms of two limbs, or of none.
Status accumulator_add_product(Arena *heap, Accumulator *sum, const Term *a, const Term *b);
Status accumulator_add_with_square(Arena *heap, Accumulator *sum, Accumulator *squares,
                                   const Term *term);
Status accumulator_merge(Arena *heap, Accumulator *sum, const Accumulator *other);
// Has no zero limb at either end, so equal sums give equal terms.
Status accumulator_total(Arena *scratch, const Accumulator *sum, Term *total);
// n * Σxy - Σx * Σy.
Status accumulator_comoment(Arena *scratch, int64_t count, Term x, Term y, Term products,
                            long double *comoment);

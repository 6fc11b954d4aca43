#include "function/aggregate/accumulator.h"

#include <math.h>

#include "data/numeric.h"

static Term term_of_magnitude(UInt128 magnitude, int32_t low, bool is_negative, uint64_t limbs[2]) {
    memcpy(limbs, &magnitude, sizeof magnitude);
    return (Term){limbs, low, limbs[1] != 0 ? 2 : limbs[0] != 0, is_negative};
}

Term term_of_double(double number, uint64_t limbs[2]) {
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

Term term_of_integer(Int128 number, uint64_t limbs[2]) {
    return term_of_magnitude(numeric_magnitude(number), 0, number < 0, limbs);
}

Term term_multiply(Term a, Term b, uint64_t *limbs) {
    if (a.count == 0 || b.count == 0) return (Term){limbs};
    for (int32_t i = 0; i < a.count; i++) {
        UInt128 carry = 0;
        for (int32_t j = 0; j < b.count; j++, carry >>= 64) {
            carry += (UInt128)a.limbs[i] * b.limbs[j] + (i > 0 ? limbs[i + j] : 0);
            limbs[i + j] = (uint64_t)carry;
        }
        limbs[i + b.count] = (uint64_t)carry;
    }
    int32_t count = a.count + b.count;
    return (Term){limbs, a.low + b.low, count - (limbs[count - 1] == 0),
                  a.is_negative != b.is_negative};
}

long double term_to_long_double(Term term) {
    if (term.count == 0) return 0;
    int32_t top = term.count - 1;
    int spare = __builtin_clzll(term.limbs[top]);
    UInt128 head = ((UInt128)term.limbs[top] << 64 | (top > 0 ? term.limbs[top - 1] : 0)) << spare;
    // The last bit records whether anything follows it.
    bool has_more = (uint64_t)head != 0 || top > 1;
    long double magnitude =
        ldexpl((uint64_t)(head >> 64) | has_more, 64 * (term.low + top) - spare);
    return term.is_negative ? -magnitude : magnitude;
}

static uint64_t sign_limb(const Accumulator *sum) {
    return sum->count > 0 && (int64_t)sum->limbs[sum->count - 1] < 0 ? UINT64_MAX : 0;
}

static NEVER_INLINE Status widen(Arena *heap, Accumulator *sum, int32_t low, int32_t end) {
    if (sum->count == 0) sum->low = low;
    Accumulator wide = {.low = MIN(low, sum->low)};
    wide.count = MAX(end, sum->low + sum->count) - wide.low;
    TRY(ARENA_NEW(heap, wide.limbs, (size_t)wide.count));
    int32_t start = sum->low - wide.low;
    copy_bytes(wide.limbs + start, sum->limbs, (size_t)sum->count * sizeof *wide.limbs);
    for (int32_t i = start + sum->count; i < wide.count; i++) wide.limbs[i] = sign_limb(sum);
    *sum = wide;
    return STATUS_OK;
}

Status accumulator_add(Arena *heap, Accumulator *sum, Term term) {
    if (term.count == 0) return STATUS_OK;
    int32_t end = term.low + term.count + 1;
    if (UNLIKELY(sum->count == 0 || term.low < sum->low || end > sum->low + sum->count))
        TRY(widen(heap, sum, term.low, end));
    uint64_t *limbs = sum->limbs + (term.low - sum->low), flip = term.is_negative ? UINT64_MAX : 0;
    int32_t count = sum->low + sum->count - term.low;
    UInt128 carry = term.is_negative;
    for (int32_t i = 0; i < count; i++, carry >>= 64) {
        carry += (UInt128)limbs[i] + ((i < term.count ? term.limbs[i] : 0) ^ flip);
        limbs[i] = (uint64_t)carry;
    }
    return LIKELY(limbs[count - 1] + 1 <= 1)
               ? STATUS_OK
               : widen(heap, sum, sum->low, sum->low + sum->count + 1);
}

// A negative number is its lower limbs, less the power of two just above them.
Status accumulator_merge(Arena *heap, Accumulator *sum, const Accumulator *other) {
    static const uint64_t one = 1;
    uint64_t sign = sign_limb(other);
    Term lower = {other->limbs, other->low, other->count};
    while (lower.count > 0 && lower.limbs[lower.count - 1] == sign) lower.count--;
    TRY(accumulator_add(heap, sum, lower));
    return sign == 0 ? STATUS_OK
                     : accumulator_add(heap, sum, (Term){&one, lower.low + lower.count, 1, true});
}

Status accumulator_total(Arena *scratch, const Accumulator *sum, Term *total) {
    uint64_t *limbs, sign = sign_limb(sum);
    TRY(ARENA_TAKE(scratch, limbs, sum->count));
    UInt128 carry = sign & 1;
    for (int32_t i = 0; i < sum->count; i++, carry >>= 64)
        limbs[i] = (uint64_t)(carry += sum->limbs[i] ^ sign);
    *total = (Term){limbs, sum->low, sum->count, sign != 0};
    while (total->count > 0 && limbs[total->count - 1] == 0) total->count--;
    for (; total->count > 0 && total->limbs[0] == 0; total->count--) total->limbs++, total->low++;
    if (total->count == 0) total->low = 0;
    return STATUS_OK;
}

static Status add_product(Arena *arena, Accumulator *sum, Term a, Term b) {
    uint64_t *limbs;
    TRY(ARENA_TAKE(arena, limbs, a.count + b.count));
    return accumulator_add(arena, sum, term_multiply(a, b, limbs));
}

Status accumulator_comoment(Arena *scratch, int64_t count, Term x, Term y, Term products,
                            long double *comoment) {
    Accumulator difference = {0};
    uint64_t limbs[2];
    Term total;
    x.is_negative = !x.is_negative;
    TRY(add_product(scratch, &difference, products, term_of_integer(count, limbs)));
    TRY(add_product(scratch, &difference, x, y));
    TRY(accumulator_total(scratch, &difference, &total));
    *comoment = term_to_long_double(total);
    return STATUS_OK;
}

#include "function/aggregate/accumulator.h"

#include <math.h>

static ALWAYS_INLINE Term multiply(Term a, Term b, uint64_t *limbs) {
#pragma GCC unroll 2
    for (int32_t i = 0; i < a.count; i++) {
        UInt128 carry = 0;
#pragma GCC unroll 2
        for (int32_t j = 0; j < b.count; j++, carry >>= 64) {
            carry += (UInt128)a.limbs[i] * b.limbs[j] + (i > 0 ? limbs[i + j] : 0);
            limbs[i + j] = (uint64_t)carry;
        }
        limbs[i + b.count] = (uint64_t)carry;
    }
    return (Term){limbs, a.low + b.low, a.count + b.count, a.is_negative != b.is_negative};
}

Term term_multiply(Term a, Term b, uint64_t *limbs) {
    return a.count == 0 || b.count == 0 ? (Term){limbs} : multiply(a, b, limbs);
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

// A term's top limb lies below the sum's, so only a carry that runs far can reach the sign.
static ALWAYS_INLINE Status add_limbs(Arena *heap, Accumulator *sum, Term term) {
    int32_t end = term.low + term.count + 1;
    if (UNLIKELY(term.low < sum->low || end > sum->low + sum->count))
        TRY(widen(heap, sum, term.low, end));
    uint64_t *limbs = sum->limbs + (term.low - sum->low), *top = sum->limbs + sum->count - 1;
    uint64_t flip = -(uint64_t)term.is_negative, carry = term.is_negative;
#pragma GCC unroll 4
    for (int32_t i = 0; i < term.count; i++, limbs++) {
        uint64_t partial, first = __builtin_add_overflow(*limbs, term.limbs[i] ^ flip, &partial);
        carry = first | __builtin_add_overflow(partial, carry, limbs);
    }
    if (LIKELY(carry == term.is_negative)) return STATUS_OK;
    for (uint64_t step = flip | 1; limbs <= top && (*limbs += step) == flip;) limbs++;
    return *top + 1 <= 1 ? STATUS_OK : widen(heap, sum, sum->low, sum->low + sum->count + 1);
}

Status accumulator_add(Arena *heap, Accumulator *sum, Term term) {
    return term.count == 0 ? STATUS_OK : add_limbs(heap, sum, term);
}

// With every count known, the loops unroll into a few additions and multiplications.
static ALWAYS_INLINE Status add_pair_product(Arena *heap, Accumulator *sum, Term a, Term b) {
    uint64_t limbs[4];
    a.count = b.count = 2;
    Term product = multiply(a, b, limbs);
    return add_limbs(heap, sum, product);
}

Status accumulator_add_product(Arena *heap, Accumulator *sum, const Term *a, const Term *b) {
    return a->count == 0 || b->count == 0 ? STATUS_OK : add_pair_product(heap, sum, *a, *b);
}

Status accumulator_add_with_square(Arena *heap, Accumulator *sum, Accumulator *squares,
                                   const Term *term) {
    if (term->count == 0) return STATUS_OK;
    TRY(add_limbs(heap, sum, (Term){term->limbs, term->low, 2, term->is_negative}));
    return add_pair_product(heap, squares, *term, *term);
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

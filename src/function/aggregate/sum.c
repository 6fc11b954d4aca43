// count, sum and avg.
#include <math.h>

#include "data/interval.h"
#include "function/aggregate/aggregate.h"
#include "function/numeric_types.h"
#include "function/registry.h"

enum { COUNT_DIGITS = 19 };

static bool counts_all(const Call *call) {
    return call->argument_count == 0 || !call->arguments[0].validity;
}

static Status count_update(const Call *call, char *const *states, size_t offset, Arena *heap) {
    size_t count = call->row_count;
    if (counts_all(call)) {
        for (size_t row = 0; row < count; row++) ++*(int64_t *)(states[row] + offset);
    } else {
        const Vector vector = call->arguments[0];
        for (Row row = 0; row < count; row++)
            *(int64_t *)(states[row] + offset) += !vector_is_null(&vector, row);
    }
    return STATUS_OK;
}

static Status count_update_one(const Call *call, char *state, Arena *heap) {
    int64_t count = call->row_count;
    if (!counts_all(call) && call->arguments[0].shape == VECTOR_FLAT) {
        count = (int64_t)bitmap_count(call->arguments[0].validity, call->row_count);
    } else if (!counts_all(call)) {
        for (Row row = 0; row < call->row_count; row++)
            count -= vector_is_null(&call->arguments[0], row);
    }
    *(int64_t *)state += count;
    return STATUS_OK;
}

static Status merge_counts(const Call *call, const void *source, void *target, Arena *heap) {
    *(int64_t *)target += *(const int64_t *)source;
    return STATUS_OK;
}
AGGREGATE_COMBINE(count, merge_counts)

static Status count_finish(const Call *call, char *const *states, size_t offset, Vector *result) {
    TRY(vector_allocate(call->scratch, call->result_type, call->row_count, result));
    int64_t *counts = result->values;
    for (size_t row = 0; row < call->row_count; row++)
        counts[row] = *(const int64_t *)(states[row] + offset);
    return STATUS_OK;
}

// 128 bits hold any sum of narrower numbers.
typedef struct {
    Int128 sum;
    int64_t count;
} ExactSum;

// The halves of the numbers are added apart, so that no carry keeps the loop from vectorizing.
#define SUM_OF_FLAT(name, Number)                                                        \
    static ALWAYS_INLINE bool total_##name(const Number *restrict numbers, size_t count, \
                                           Int128 *total) {                              \
        uint64_t low = 0, high = 0;                                                      \
        for (size_t row = 0; row < count; row++) {                                       \
            low += (uint64_t)(int64_t)numbers[row];                                      \
            high += ((uint64_t)(int64_t)numbers[row] ^ UINT64_C(1) << 63) >> 32;         \
        }                                                                                \
        high -= (uint64_t)count << 31;                                                   \
        *total += (Int128)(int64_t)high * (INT64_C(1) << 32) + (low - (high << 32));     \
        return true;                                                                     \
    }                                                                                    \
    FAST_KERNEL(name##_total, total_##name(call->arguments->values, call->row_count, results))

#define EXACT_SUM(name, Number)                                                              \
    static ALWAYS_INLINE Status add_##name(const Call *call, void *state, const void *value, \
                                           Arena *heap) {                                    \
        ((ExactSum *)state)->sum += *(const Number *)value;                                  \
        ((ExactSum *)state)->count++;                                                        \
        return STATUS_OK;                                                                    \
    }                                                                                        \
    AGGREGATE_OF_VALUES(each_##name, ExactSum, add_##name, sizeof(Number))                   \
    SUM_OF_FLAT(name, Number);                                                               \
    static Status name##_update(const Call *call, char *const *states, size_t offset,        \
                                Arena *heap) {                                               \
        return each_##name##_update(call, states, offset, heap);                             \
    }                                                                                        \
    static Status name##_update_one(const Call *call, char *state, Arena *heap) {            \
        if (call->arguments->shape != VECTOR_FLAT || call->arguments->validity)              \
            return each_##name##_update_one(call, state, heap);                              \
        name##_total[call->scratch->context->cpu_level](call, &((ExactSum *)state)->sum);    \
        ((ExactSum *)state)->count += call->row_count;                                       \
        return STATUS_OK;                                                                    \
    }
EXACT_SUM(int16, int16_t)
EXACT_SUM(int32, int32_t)
EXACT_SUM(int64, int64_t)

static ALWAYS_INLINE Status add_to_sum(const Call *call, ExactSum *sum, Int128 number,
                                       int64_t count) {
    sum->count += count;
    if (LIKELY(!__builtin_add_overflow(sum->sum, number, &sum->sum))) return STATUS_OK;
    return numeric_overflow(call_error(call),
                            type_numeric(NUMERIC_MAX_DIGITS, call_type(call, 0).scale));
}

static ALWAYS_INLINE Status add_int128(const Call *call, void *state, const void *value,
                                       Arena *heap) {
    return add_to_sum(call, state, *(const Int128 *)value, 1);
}
AGGREGATE_OF_VALUES(int128, ExactSum, add_int128, sizeof(Int128))

// A batch of small positive numbers, as amounts and counts are, adds up in one word.
static bool add_selected(const Vector *vector, size_t count, ExactSum *state) {
    const uint64_t *numbers = vector->values;
    const Row *slots = vector->slots;
    uint64_t sum = 0, bits = 0;
    if (vector->shape != VECTOR_DICTIONARY || vector->validity) return false;
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++) {
        sum += numbers[slots[row]];
        bits |= numbers[slots[row]];
    }
    if (count == 0 || bits > UINT64_MAX / 2 / count) return false;
    *state = (ExactSum){state->sum + sum, state->count + (int64_t)count};
    return true;
}

static bool is_wide(const Call *call) {
    return type_physical(call_type(call, 0)) == PHYSICAL_INT128;
}

static Status numeric_update(const Call *call, char *const *states, size_t offset, Arena *heap) {
    return (is_wide(call) ? int128_update : int64_update)(call, states, offset, heap);
}
static Status numeric_update_one(const Call *call, char *state, Arena *heap) {
    if (!is_wide(call) && add_selected(call->arguments, call->row_count, (ExactSum *)state))
        return STATUS_OK;
    return (is_wide(call) ? int128_update_one : int64_update_one)(call, state, heap);
}

static Status merge_exact_sums(const Call *call, const void *source, void *target, Arena *heap) {
    const ExactSum *from = source;
    return add_to_sum(call, target, from->sum, from->count);
}
AGGREGATE_COMBINE(exact, merge_exact_sums)

static Status exact_sum_finish(const Call *call, char *const *states, size_t offset,
                               Vector *result) {
    TRY(vector_allocate(call->scratch, call->result_type, call->row_count, result));
    bool is_bigint = call->result_type.kind == TYPE_BIGINT;
    for (Row row = 0; row < call->row_count; row++) {
        const ExactSum *state = (const ExactSum *)(states[row] + offset);
        bool fits =
            is_bigint
                ? (((int64_t *)result->values)[row] = (int64_t)state->sum) == state->sum
                : numeric_fits(((Int128 *)result->values)[row] = state->sum, NUMERIC_MAX_DIGITS);
        if (!fits) return number_out_of_range(call_error(call), call->result_type);
        if (state->count == 0) TRY(vector_set_null(call->scratch, result, call->row_count, row));
    }
    return STATUS_OK;
}

static Status finish_exact_average(const Call *call, const void *state, Value *result) {
    const ExactSum *sum = state;
    Int128 average;
    if (sum->count == 0) return return_null(result);
    if (!numeric_divide(sum->sum, call->result_type.scale - call_type(call, 0).scale, sum->count,
                        &average))
        return numeric_overflow(call_error(call), call->result_type);
    return return_integer(call, result, average);
}
AGGREGATE_FINISH(exact_average, finish_exact_average)

static Type type_of_sum(Type type) {
    if (type.kind == TYPE_SMALLINT || type.kind == TYPE_INTEGER) return type_of(TYPE_BIGINT);
    type = numeric_type_holding(type);
    type.precision = MIN(type.precision + COUNT_DIGITS, NUMERIC_MAX_DIGITS);
    return type;
}

// It follows from the sum's type alone, so that average_of agrees with avg.
static Type type_of_average(Type sum) {
    bool is_narrow = sum.kind != TYPE_NUMERIC || sum.precision < NUMERIC_MAX_DIGITS;
    return type_of_quotient(is_narrow ? NUMERIC_NARROW_DIGITS : NUMERIC_MAX_DIGITS, sum.scale);
}

static Status type_sum(Arena *arena, uint32_t count, const Value *const *constants,
                       Resolution *resolution) {
    resolution->result_type = type_of_sum(resolution->argument_types[0]);
    return STATUS_OK;
}
static Status type_average(Arena *arena, uint32_t count, const Value *const *constants,
                           Resolution *resolution) {
    resolution->result_type = type_of_average(type_of_sum(resolution->argument_types[0]));
    return STATUS_OK;
}
static Status type_average_of(Arena *arena, uint32_t count, const Value *const *constants,
                              Resolution *resolution) {
    resolution->result_type = type_of_average(resolution->argument_types[0]);
    return STATUS_OK;
}

// An overflow shows as an infinite sum of finite values.
typedef struct {
    double sum;
    int64_t count;
    bool has_infinity;
} FloatingSum;

#define FLOATING_SUM(name, Number)                                                           \
    static ALWAYS_INLINE Status add_##name(const Call *call, void *state, const void *value, \
                                           Arena *heap) {                                    \
        FloatingSum *sum = state;                                                            \
        sum->sum += *(const Number *)value;                                                  \
        sum->count++;                                                                        \
        if (UNLIKELY(isinf(*(const Number *)value))) sum->has_infinity = true;               \
        return STATUS_OK;                                                                    \
    }                                                                                        \
    AGGREGATE_OF_VALUES(name, FloatingSum, add_##name, sizeof(Number))
FLOATING_SUM(float32, float)
FLOATING_SUM(float64, double)

static Status merge_floating_sums(const Call *call, const void *source, void *target, Arena *heap) {
    const FloatingSum *from = source;
    FloatingSum *to = target;
    *to = (FloatingSum){to->sum + from->sum, to->count + from->count,
                        to->has_infinity || from->has_infinity};
    return STATUS_OK;
}
AGGREGATE_COMBINE(floating, merge_floating_sums)

static Status finish_floating_sum(const Call *call, const void *state, Value *result) {
    const FloatingSum *sum = state;
    return sum->count == 0 ? return_null(result)
                           : return_floating(call, result, sum->sum, sum->has_infinity, true);
}
AGGREGATE_FINISH(floating_sum, finish_floating_sum)

static Status finish_floating_average(const Call *call, const void *state, Value *result) {
    const FloatingSum *sum = state;
    if (sum->count == 0) return return_null(result);
    return return_floating(call, result, sum->sum / (double)sum->count, sum->has_infinity, true);
}
AGGREGATE_FINISH(floating_average, finish_floating_average)

typedef struct {
    WideInterval sum;
    int64_t count;
} IntervalSum;

static Status merge_interval_sums(const Call *call, const void *source, void *target, Arena *heap) {
    const IntervalSum *from = source;
    IntervalSum *to = target;
    to->sum.microseconds += from->sum.microseconds;
    to->sum.days += from->sum.days;
    to->sum.months += from->sum.months;
    to->count += from->count;
    return STATUS_OK;
}
AGGREGATE_COMBINE(interval, merge_interval_sums)

static Status add_interval(const Call *call, void *state, const void *value, Arena *heap) {
    const Interval *interval = value;
    IntervalSum one = {{interval->microseconds, interval->days, interval->months}, 1};
    return merge_interval_sums(call, &one, state, heap);
}
AGGREGATE_OF_VALUES(interval, IntervalSum, add_interval, sizeof(Interval))

static Status finish_interval_sum(const Call *call, const void *state, Value *result) {
    const IntervalSum *sum = state;
    return sum->count == 0 ? return_null(result)
                           : interval_narrow(call_error(call), sum->sum, &result->interval);
}
AGGREGATE_FINISH(interval_sum, finish_interval_sum)

static Status finish_interval_average(const Call *call, const void *state, Value *result) {
    TRY(finish_interval_sum(call, state, result));
    if (result->is_null) return STATUS_OK;
    return interval_divide(call_error(call), result->interval,
                           (double)((const IntervalSum *)state)->count, &result->interval);
}
AGGREGATE_FINISH(interval_average, finish_interval_average)

static Status average_of(const Call *call, const Value *arguments, Value *result) {
    int64_t count = arguments[1].int64;
    if (count == 0) return return_null(result);
    switch (call->result_type.kind) {
    case TYPE_DOUBLE: return return_double(result, arguments[0].float64 / (double)count);
    case TYPE_INTERVAL:
        return interval_divide(call_error(call), arguments[0].interval, (double)count,
                               &result->interval);
    default:
        return finish_exact_average(call, &(ExactSum){call_integer(call, arguments, 0), count},
                                    result);
    }
}

// Sums add up to a sum of their own type.
static Status type_merged_sum(Arena *arena, uint32_t count, const Value *const *constants,
                              Resolution *resolution) {
    Type type = resolution->argument_types[0];
    resolution->result_type = type_physical(type) == PHYSICAL_INT128 ? type : type_of_sum(type);
    return STATUS_OK;
}

#define SUM_AND_AVERAGE(type, sum_type, updater)                                          \
    {"sum",                                                                               \
     sum_type,                                                                            \
     {type},                                                                              \
     .refine = type_sum,                                                                  \
     AGGREGATE_KERNEL(ExactSum, updater, exact, exact_sum)},                              \
    {                                                                                     \
        "avg", NUMERIC, {type}, .refine = type_average,                                   \
                                AGGREGATE_KERNEL(ExactSum, updater, exact, exact_average) \
    }

static const Function functions[] = {
    {"count",
     BIGINT,
     {ANY},
     1,
     .is_infallible = true,
     AGGREGATE_KERNEL(int64_t, count, count, count)},
    SUM_AND_AVERAGE(SMALLINT, BIGINT, int16),
    SUM_AND_AVERAGE(INTEGER, BIGINT, int32),
    SUM_AND_AVERAGE(BIGINT, NUMERIC, int64),
    SUM_AND_AVERAGE(NUMERIC, NUMERIC, numeric),
    {"sum", REAL, {REAL}, AGGREGATE_KERNEL(FloatingSum, float32, floating, floating_sum)},
    {"avg", DOUBLE, {REAL}, AGGREGATE_KERNEL(FloatingSum, float32, floating, floating_average)},
    {"sum", DOUBLE, {DOUBLE}, AGGREGATE_KERNEL(FloatingSum, float64, floating, floating_sum)},
    {"avg", DOUBLE, {DOUBLE}, AGGREGATE_KERNEL(FloatingSum, float64, floating, floating_average)},
    {"sum", INTERVAL, {INTERVAL}, AGGREGATE_KERNEL(IntervalSum, interval, interval, interval_sum)},
    {"avg",
     INTERVAL,
     {INTERVAL},
     AGGREGATE_KERNEL(IntervalSum, interval, interval, interval_average)},
};
FUNCTION_TABLE(sum_aggregates, functions);

// Plans call these, to put partial sums together.
static const Function helpers[] = {
    {"sum_merge", BIGINT, {BIGINT}, AGGREGATE_KERNEL(ExactSum, int64, exact, exact_sum)},
    {"sum_merge",
     NUMERIC,
     {NUMERIC},
     .refine = type_merged_sum,
     AGGREGATE_KERNEL(ExactSum, numeric, exact, exact_sum)},
    {"sum_merge",
     INTERVAL,
     {INTERVAL},
     AGGREGATE_KERNEL(IntervalSum, interval, interval, interval_sum)},
    {"average_of", NUMERIC, {BIGINT, BIGINT}, STRICT(average_of), .refine = type_average_of},
    {"average_of", NUMERIC, {NUMERIC, BIGINT}, STRICT(average_of), .refine = type_average_of},
    {"average_of", DOUBLE, {DOUBLE, BIGINT}, TOTAL(average_of)},
    {"average_of", INTERVAL, {INTERVAL, BIGINT}, STRICT(average_of)},
};
FUNCTION_TABLE(sum_helpers, helpers);

// Exact sums as bytea values, which views store so that floating sums and variances never drift.
// The form is three varints, zigzagged, that count the NaNs and each infinity; a zigzag varint of
// the lowest limb's place; a sign byte; and the limbs. Database files hold it.
#include <math.h>

#include "function/aggregate/aggregate.h"
#include "function/aggregate/moments.h"
#include "function/registry.h"

enum { SPECIAL_NAN, SPECIAL_POSITIVE, SPECIAL_NEGATIVE, SPECIAL_COUNT };
enum { MOST_LIMBS = 96 }; // More than any sum of squares of doubles has.

typedef struct {
    Accumulator sum;
    uint64_t specials[SPECIAL_COUNT]; // Signed, and they wrap.
    bool has_rows;
} ExactSum;

typedef struct {
    Term total;
    uint64_t specials[SPECIAL_COUNT], limbs[MOST_LIMBS];
} StoredSum;

static void append_signed(Buffer *buffer, int64_t number) {
    buffer_append_varint(buffer, (uint64_t)number << 1 ^ (uint64_t)(number >> 63));
}

static uint64_t read_signed(Reader *reader) {
    uint64_t number = reader_varint(reader);
    return number >> 1 ^ -(number & 1);
}

static Status read_sum(const Call *call, const void *bytes, StoredSum *stored) {
    Reader reader = reader_of(string_text(bytes));
    for (size_t i = 0; i < SPECIAL_COUNT; i++) stored->specials[i] = read_signed(&reader);
    int64_t low = (int64_t)read_signed(&reader);
    bool is_negative = reader_byte(&reader) != 0;
    size_t size = reader_remaining(&reader), count = size / sizeof(uint64_t);
    bool is_valid = !reader.has_failed && size % sizeof(uint64_t) == 0 && count <= MOST_LIMBS &&
                    low >= -MOST_LIMBS && low <= MOST_LIMBS;
    if (is_valid) reader_read(&reader, stored->limbs, size);
    stored->total = (Term){stored->limbs, (int32_t)low, (int32_t)count, is_negative};
    if (is_valid && (count == 0 || stored->limbs[count - 1] != 0)) return STATUS_OK;
    return call_fail(call, SQLSTATE_INVALID_BINARY_REPRESENTATION, "the value is not an exact sum");
}

static Status finish_sum(const Call *call, const void *state, Value *result) {
    const ExactSum *exact = state;
    Term total;
    if (!exact->has_rows) return return_null(result);
    TRY(accumulator_total(call->scratch, &exact->sum, &total));
    for (size_t i = 0; i < SPECIAL_COUNT; i++)
        append_signed(call->buffer, (int64_t)exact->specials[i]);
    append_signed(call->buffer, total.low);
    buffer_append_byte(call->buffer, (char)total.is_negative);
    buffer_append(call->buffer, total.limbs, (size_t)total.count * sizeof *total.limbs);
    return return_buffer(call, result);
}
AGGREGATE_FINISH(exact, finish_sum)

static Status add_weighted(Arena *heap, ExactSum *exact, Term term, int64_t weight) {
    uint64_t weight_limbs[2], product[MOST_LIMBS + 2];
    exact->has_rows = true;
    return accumulator_add(heap, &exact->sum,
                           term_multiply(term, term_of_integer(weight, weight_limbs), product));
}

static void count_special(ExactSum *exact, double number, int64_t weight) {
    exact->specials[isnan(number) ? SPECIAL_NAN
                    : number > 0  ? SPECIAL_POSITIVE
                                  : SPECIAL_NEGATIVE] += (uint64_t)weight;
}

static Status add_stored(const Call *call, Arena *heap, ExactSum *exact, const void *bytes,
                         int64_t weight) {
    StoredSum stored;
    TRY(read_sum(call, bytes, &stored));
    for (size_t i = 0; i < SPECIAL_COUNT; i++)
        exact->specials[i] += stored.specials[i] * (uint64_t)weight;
    return add_weighted(heap, exact, stored.total, weight);
}

static Status add_row(const Call *call, void *state, Row row, Arena *heap) {
    const Vector *values = &call->arguments[0], *weights = &call->arguments[1];
    if (vector_is_null(values, row) || vector_is_null(weights, row)) return STATUS_OK;
    int64_t weight = *(const int64_t *)vector_at(weights, row);
    const void *value = vector_at(values, row);
    if (values->type.kind == TYPE_BYTEA) return add_stored(call, heap, state, value, weight);
    uint64_t limbs[2];
    Term term;
    if (!term_of_number(values->type, value, limbs, &term))
        count_special(state, *(const double *)value, weight);
    return add_weighted(heap, state, term, weight);
}
AGGREGATE_OF_ROWS(values, add_row)

static Status merge_sums(const Call *call, const void *source, void *target, Arena *heap) {
    const ExactSum *from = source;
    ExactSum *to = target;
    for (size_t i = 0; i < SPECIAL_COUNT; i++) to->specials[i] += from->specials[i];
    to->has_rows |= from->has_rows;
    return accumulator_merge(heap, &to->sum, &from->sum);
}
AGGREGATE_COMBINE(exact, merge_sums)

static Status add_sums(const Call *call, const Value *arguments, Value *result) {
    ExactSum exact = {0};
    for (uint32_t i = 0; i < 2; i++) TRY(add_stored(call, call->scratch, &exact, &arguments[i], 1));
    return finish_sum(call, &exact, result);
}

static double special_value(const StoredSum *stored) {
    return (stored->specials[SPECIAL_NAN] ? NAN : 0) +
           (stored->specials[SPECIAL_POSITIVE] ? INFINITY : 0) -
           (stored->specials[SPECIAL_NEGATIVE] ? INFINITY : 0);
}

static Status sum_value(const Call *call, const Value *arguments, Value *result) {
    StoredSum stored;
    TRY(read_sum(call, arguments, &stored));
    if (special_value(&stored) != 0) return return_double(result, special_value(&stored));
    return return_floating(call, result, (double)term_to_long_double(stored.total), false, true);
}

static Status multiply(const Call *call, const Value *arguments, Value *result) {
    ExactSum exact = {0};
    uint64_t limbs[2][2], product[4];
    Term terms[2];
    bool is_finite = true;
    for (uint32_t i = 0; i < 2; i++)
        is_finite &= term_of_number(call_type(call, i), &arguments[i], limbs[i], &terms[i]);
    if (!is_finite) count_special(&exact, arguments[0].float64 * arguments[1].float64, 1);
    TRY(add_weighted(call->scratch, &exact, term_multiply(terms[0], terms[1], product), 1));
    return finish_sum(call, &exact, result);
}

enum { STATISTIC_NAME, STATISTIC_TYPE, STATISTIC_COUNT, STATISTIC_SUMS };

static Status find_statistic(const Call *call, const Value *arguments, const void **prepared) {
    Type types[] = {call_type(call, STATISTIC_TYPE), call_type(call, STATISTIC_TYPE)};
    uint32_t count = call->argument_count > STATISTIC_SUMS + 2 ? 2 : 1;
    const char *name;
    Resolution resolution;
    TRY(value_terminate(call, &arguments[STATISTIC_NAME], &name));
    TRY(function_resolve(call->scratch, name, (TypeList){types, count}, NULL, &resolution));
    *prepared = resolution.function->aggregate;
    const Function *function = resolution.function, *all = statistical_aggregates.items;
    bool is_statistic = false;
    for (size_t i = 0; i < statistical_aggregates.count; i++) is_statistic |= function == &all[i];
    if (is_statistic && type_equal(resolution.result_type, call->result_type)) return STATUS_OK;
    return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE, "%s is not a statistic of sums", name);
}

// Rebuilds the state of the named aggregate, so that the result is exactly its own. The arguments
// are its name, any value of its arguments' type, the count, and the sums of y, y², x, x² and xy.
static Status statistic(const Call *call, const Value *arguments, Value *result) {
    Pairs pairs = {.y.count = arguments[STATISTIC_COUNT].int64,
                   .x.count = arguments[STATISTIC_COUNT].int64};
    Accumulator *sums[] = {&pairs.y.sum, &pairs.y.squares, &pairs.x.sum, &pairs.x.squares,
                           &pairs.products};
    for (uint32_t i = 0; i < COUNT_OF(sums) && STATISTIC_SUMS + i < call->argument_count; i++) {
        StoredSum stored;
        if (arguments[STATISTIC_SUMS + i].is_null) return return_null(result);
        TRY(read_sum(call, &arguments[STATISTIC_SUMS + i], &stored));
        TRY(accumulator_add(call->scratch, sums[i], stored.total));
        if (sums[i] == &pairs.y.sum) pairs.y.specials = special_value(&stored);
        if (sums[i] == &pairs.x.sum) pairs.x.specials = special_value(&stored);
    }
    Call finishing = {call->scratch, &call->arguments[STATISTIC_TYPE], 1, 1, call->result_type};
    Vector finished;
    TRY(((const AggregateKernel *)call->prepared)
            ->finish(&finishing, (char *[]){(char *)&pairs}, 0, &finished));
    *result = vector_get(&finished, 0);
    return STATUS_OK;
}

static Status type_statistic(Arena *arena, uint32_t count, const Value *const *constants,
                             Resolution *resolution) {
    resolution->result_type = type_of_spread(resolution->argument_types[STATISTIC_TYPE]);
    return STATUS_OK;
}

#define SUMMING AGGREGATE_KERNEL(ExactSum, values, exact, exact, .uses_heap = true)
#define STATISTIC                                                                         \
    .is_variadic = true, .row = statistic, .prepare = find_statistic, .prepared_mask = 1, \
    .refine = type_statistic

static const Function functions[] = {
    {"exact_sum", BYTEA, {DOUBLE, BIGINT}, .is_infallible = true, SUMMING},
    {"exact_sum_merge", BYTEA, {BYTEA, BIGINT}, SUMMING},
    {"exact_sum_add", BYTEA, {BYTEA, BYTEA}, STRICT(add_sums)},
    {"exact_sum_value", DOUBLE, {BYTEA}, STRICT(sum_value)},
    {"exact_product", BYTEA, {DOUBLE, DOUBLE}, TOTAL(multiply)},
    {"exact_product", BYTEA, {NUMERIC, NUMERIC}, TOTAL(multiply)},
    {"exact_statistic", DOUBLE, {TEXT, DOUBLE, BIGINT, BYTEA, BYTEA}, STATISTIC},
    {"exact_statistic", NUMERIC, {TEXT, NUMERIC, BIGINT, BYTEA, BYTEA}, STATISTIC},
};
FUNCTION_TABLE(exact_sum_functions, functions);

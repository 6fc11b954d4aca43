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

static Status add_number(Arena *heap, ExactSum *exact, Type type, const void *data, bool is_squared,
                         int64_t weight) {
    uint64_t limbs[2], square[4];
    Term term;
    if (!term_of_number(type, data, limbs, &term)) {
        double number = *(const double *)data;
        exact->specials[isnan(number)              ? SPECIAL_NAN
                        : number > 0 || is_squared ? SPECIAL_POSITIVE
                                                   : SPECIAL_NEGATIVE] += (uint64_t)weight;
    }
    return add_weighted(heap, exact, is_squared ? term_multiply(term, term, square) : term, weight);
}

static Status add_stored(const Call *call, Arena *heap, ExactSum *exact, const void *bytes,
                         int64_t weight) {
    StoredSum stored;
    TRY(read_sum(call, bytes, &stored));
    for (size_t i = 0; i < SPECIAL_COUNT; i++)
        exact->specials[i] += stored.specials[i] * (uint64_t)weight;
    return add_weighted(heap, exact, stored.total, weight);
}

static Status add_row(const Call *call, void *state, Row row, bool is_squared, Arena *heap) {
    const Vector *values = &call->arguments[0], *weights = &call->arguments[1];
    if (vector_is_null(values, row) || vector_is_null(weights, row)) return STATUS_OK;
    int64_t weight = *(const int64_t *)vector_at(weights, row);
    if (values->type.kind == TYPE_BYTEA)
        return add_stored(call, heap, state, vector_at(values, row), weight);
    return add_number(heap, state, values->type, vector_at(values, row), is_squared, weight);
}
static Status add_value(const Call *call, void *state, Row row, Arena *heap) {
    return add_row(call, state, row, false, heap);
}
static Status add_square(const Call *call, void *state, Row row, Arena *heap) {
    return add_row(call, state, row, true, heap);
}
AGGREGATE_OF_ROWS(values, add_value)
AGGREGATE_OF_ROWS(squares, add_square)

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

// The arguments: a value of the numbers' type, their count, exact sums of them and of their
// squares, whether they are a sample, and whether to take the root.
static Status spread_value(const Call *call, const Value *arguments, Value *result) {
    StoredSum sum, squares;
    long double comoment = NAN;
    TRY(read_sum(call, &arguments[2], &sum));
    TRY(read_sum(call, &arguments[3], &squares));
    if (special_value(&squares) == 0)
        TRY(accumulator_comoment(call->scratch, arguments[1].int64, sum.total, sum.total,
                                 squares.total, &comoment));
    if (comoment < 0)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the sums are not of the same numbers");
    return return_spread(call, (Spread){arguments[4].boolean, arguments[5].boolean},
                         arguments[1].int64, comoment, call_type(call, 0).scale, result);
}

static Status type_spread(Arena *arena, uint32_t count, const Value *const *constants,
                          Resolution *resolution) {
    resolution->result_type = type_of_spread(resolution->argument_types[0]);
    return STATUS_OK;
}

#define SUM_OF(name, type, updater)                                              \
    {                                                                            \
        name, BYTEA, {type, BIGINT},                                             \
            .is_infallible = (type) != BYTEA,                                    \
            AGGREGATE_KERNEL(ExactSum, updater, exact, exact, .uses_heap = true) \
    }
#define SPREAD_OF(type)                                                       \
    {                                                                         \
        "exact_spread", type, {type, BIGINT, BYTEA, BYTEA, BOOLEAN, BOOLEAN}, \
            STRICT(spread_value), .refine = type_spread                       \
    }

static const Function functions[] = {
    SUM_OF("exact_sum", DOUBLE, values),
    SUM_OF("exact_sum", NUMERIC, values),
    SUM_OF("exact_sum_of_squares", DOUBLE, squares),
    SUM_OF("exact_sum_of_squares", NUMERIC, squares),
    SUM_OF("exact_sum_merge", BYTEA, values),
    {"exact_sum_add", BYTEA, {BYTEA, BYTEA}, STRICT(add_sums)},
    {"exact_sum_value", DOUBLE, {BYTEA}, STRICT(sum_value)},
    SPREAD_OF(DOUBLE),
    SPREAD_OF(NUMERIC),
};
FUNCTION_TABLE(exact_sum_functions, functions);

// Counts and exact sums under signed weights, which keep the groups of a view current. Each does in
// one call what would take several operators, since for a one-row write the calls are the cost.
#include "data/numeric.h"
#include "function/aggregate/aggregate.h"
#include "function/registry.h"

static int64_t weight_at(const Call *call, Row row) {
    return *(const int64_t *)vector_at(&call->arguments[call->argument_count - 1], row);
}

static Status add_weight(const Call *call, void *state, Row row, Arena *heap) {
    if (vector_is_null(call->arguments, row) ||
        vector_is_null(&call->arguments[call->argument_count - 1], row))
        return STATUS_OK;
    bool overflows =
        __builtin_add_overflow(*(int64_t *)state, weight_at(call, row), (int64_t *)state);
    return overflows ? number_out_of_range(call_error(call), call->result_type) : STATUS_OK;
}
AGGREGATE_OF_ROWS(count, add_weight)

static Status merge_counts(const Call *call, const void *source, void *target, Arena *heap) {
    bool overflows =
        __builtin_add_overflow(*(int64_t *)target, *(const int64_t *)source, (int64_t *)target);
    return overflows ? number_out_of_range(call_error(call), call->result_type) : STATUS_OK;
}
AGGREGATE_COMBINE(count, merge_counts)

static Status merge_sums(const Call *call, const void *source, void *target, Arena *heap) {
    bool overflows =
        __builtin_add_overflow(*(Int128 *)target, *(const Int128 *)source, (Int128 *)target);
    return overflows ? number_out_of_range(call_error(call), call->result_type) : STATUS_OK;
}
AGGREGATE_COMBINE(sum, merge_sums)

static Status add_product(const Call *call, void *state, Row row, Arena *heap) {
    const Vector *values = call->arguments;
    if (vector_is_null(values, row) || vector_is_null(&call->arguments[1], row)) return STATUS_OK;
    Int128 value = integer_load(type_physical(values->type), vector_at(values, row)), product;
    if (value == (int64_t)value) {
        product = (Int128)(int64_t)value * weight_at(call, row);
    } else if (__builtin_mul_overflow(value, weight_at(call, row), &product)) {
        return number_out_of_range(call_error(call), call->result_type);
    }
    return merge_sums(call, &product, state, heap);
}
AGGREGATE_OF_ROWS(sum, add_product)

// A change may be beyond the digits of its type. Only the total that it leads to must fit.
static Status total_finish(const Call *call, char *const *states, size_t offset, Vector *result) {
    TRY(vector_allocate(call->scratch, call->result_type, call->row_count, result));
    for (Row row = 0; row < call->row_count; row++) {
        if (call->result_type.kind == TYPE_BIGINT) {
            ((int64_t *)result->values)[row] = *(const int64_t *)(states[row] + offset);
        } else {
            ((Int128 *)result->values)[row] = *(const Int128 *)(states[row] + offset);
        }
    }
    return STATUS_OK;
}

static Status type_weighted_sum(Arena *arena, uint32_t count, const Value *const *constants,
                                Resolution *resolution) {
    resolution->result_type = type_numeric(NUMERIC_MAX_DIGITS, resolution->argument_types[0].scale);
    return STATUS_OK;
}

// (total, change [, count]): NULL counts as zero, and the result is NULL if the count is zero.
static Status add_change(const Call *call, const Value *arguments, Value *result) {
    if (call->argument_count > 2 && arguments[2].int64 == 0) return return_null(result);
    Int128 total;
    if (__builtin_add_overflow(call_integer(call, arguments, 0), call_integer(call, arguments, 1),
                               &total)) {
        return number_out_of_range(call_error(call), call->result_type);
    }
    return return_integer(call, result, total);
}

static Status type_total(Arena *arena, uint32_t count, const Value *const *constants,
                         Resolution *resolution) {
    const Type *types = resolution->argument_types;
    resolution->result_type = types[0];
    if (types[0].scale == types[1].scale) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_DATATYPE_MISMATCH,
                     "a total and its change must have the same scale");
}

#define WEIGHTED_SUM(type)                                                                 \
    {                                                                                      \
        "weighted_sum", NUMERIC, {type, BIGINT}, .refine = type_weighted_sum,              \
                                                 AGGREGATE_KERNEL(Int128, sum, sum, total) \
    }
#define ADD_CHANGE(total, change) \
    { "add_change", total, {total, change, BIGINT}, 1, .refine = type_total, .row = add_change }

static const Function functions[] = {
    {"weighted_count", BIGINT, {ANY, BIGINT}, AGGREGATE_KERNEL(int64_t, count, count, total)},
    WEIGHTED_SUM(SMALLINT),
    WEIGHTED_SUM(INTEGER),
    WEIGHTED_SUM(BIGINT),
    WEIGHTED_SUM(NUMERIC),
    ADD_CHANGE(BIGINT, BIGINT),
    ADD_CHANGE(BIGINT, NUMERIC),
    ADD_CHANGE(NUMERIC, NUMERIC),
};
FUNCTION_TABLE(weighted_functions, functions);

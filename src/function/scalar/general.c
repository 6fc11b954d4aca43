// Functions of any type: the least and greatest of values, counts of NULLs, and lasting hashes.
#include <math.h>

#include "data/compare.h"
#include "function/registry.h"

static Status pick_extreme(const Call *call, const Value *arguments, Direction direction,
                           Value *result) {
    *result = arguments[0];
    for (uint32_t i = 1; i < call->argument_count; i++) {
        if (value_compare(call->result_type, &arguments[i], result, direction) < 0)
            *result = arguments[i];
    }
    return STATUS_OK;
}

static Status least(const Call *call, const Value *arguments, Value *result) {
    return pick_extreme(call, arguments, (Direction){0}, result);
}

static Status greatest(const Call *call, const Value *arguments, Value *result) {
    return pick_extreme(call, arguments, (Direction){.is_descending = true}, result);
}

#define EXTREME_STEP(name, Number, pick)                                                 \
    static ALWAYS_INLINE uint32_t name(const void *a, size_t i, const void *b, size_t j, \
                                       void *results, size_t row) {                      \
        ((Number *)results)[row] = pick(((const Number *)a)[i], ((const Number *)b)[j]); \
        return 0;                                                                        \
    }
EXTREME_STEP(least_32, int32_t, MIN)
EXTREME_STEP(least_64, int64_t, MIN)
EXTREME_STEP(greatest_32, int32_t, MAX)
EXTREME_STEP(greatest_64, int64_t, MAX)

// These functions skip NULLs, so only vectors that have none can be taken as if they were strict.
static ALWAYS_INLINE bool pick_extremes(PairStep *of_32, PairStep *of_64, const Call *call,
                                        void *results) {
    if (call->argument_count != 2 || call->arguments[0].validity || call->arguments[1].validity)
        return false;
    Physical physical = type_physical(call->result_type);
    if (physical == PHYSICAL_INT32) return map_pairs_compactly(of_32, call, results);
    return physical == PHYSICAL_INT64 && map_pairs_compactly(of_64, call, results);
}
PORTABLE_KERNEL(least_quickly, pick_extremes(least_32, least_64, call, results));
PORTABLE_KERNEL(greatest_quickly, pick_extremes(greatest_32, greatest_64, call, results));

static Status count_nulls(const Call *call, const Value *arguments, Value *result) {
    for (uint32_t i = 0; i < call->argument_count; i++) result->int32 += arguments[i].is_null;
    return STATUS_OK;
}

static Status count_values(const Call *call, const Value *arguments, Value *result) {
    for (uint32_t i = 0; i < call->argument_count; i++) result->int32 += !arguments[i].is_null;
    return STATUS_OK;
}

static Status single_value(const Call *call, const Value *arguments, Value *result) {
    *result = arguments[1];
    if (arguments[0].is_null || arguments[0].int64 <= 1) return STATUS_OK;
    return call_fail(call, SQLSTATE_CARDINALITY_VIOLATION,
                     "more than one row returned by a subquery used as an expression");
}

// Databases store what depends on these hashes, so they may never change. XXH3's output is frozen.
static uint64_t hash_onto(uint64_t earlier, const void *bytes, size_t size) {
    uint64_t pair[2] = {earlier, bytes ? hash_bytes(bytes, size) : 0};
    return hash_bytes(pair, sizeof pair);
}

static uint64_t hash_exactly(uint64_t earlier, Type type, const Value *value) {
    if (value->is_null) return hash_onto(earlier, NULL, 0);
    if (type_is_string(type))
        return hash_onto(earlier, string_data(&value->string), value->string.size);
    return hash_onto(earlier, value, type_width(type));
}

static Status row_hash(const Call *call, const Value *arguments, Value *result) {
    for (uint32_t i = 0; i < call->argument_count; i++)
        result->int64 =
            (int64_t)hash_exactly((uint64_t)result->int64, call_type(call, i), &arguments[i]);
    return STATUS_OK;
}

// Equal values hash alike, whatever their widths and scales.
static uint64_t hash_by_value(Buffer *key, uint64_t earlier, Type type, const Value *value) {
    if (!value->is_null && !type_orders_by_bytes(type)) {
        key->size = 0;
        sort_key_append(key, type, value, (Direction){0});
        return hash_onto(earlier, buffer_text(key).data, key->size);
    }
    if (value->is_null || type_is_string(type)) return hash_exactly(earlier, type, value);
    if (type_is_floating(type)) {
        double number = type.kind == TYPE_REAL ? value->float32 : value->float64;
        number = isnan(number) ? NAN : number == 0 ? 0 : number;
        return hash_onto(earlier, &number, sizeof number);
    }
    Int128 number = type.kind == TYPE_INTERVAL ? interval_span(value->interval)
                                               : integer_load(type_physical(type), value);
    for (int scale = type.scale; scale > 0 && number % 10 == 0; scale--) number /= 10;
    return hash_onto(earlier, &number, sizeof number);
}

static Status partition_hash(const Call *call, const Value *arguments, Value *result) {
    uint64_t hash = 0;
    for (uint32_t i = 0; i < call->argument_count; i++)
        hash = hash_by_value(call->buffer, hash, call_type(call, i), &arguments[i]);
    result->int64 = (int64_t)(hash >> 1);
    return buffer_status(call->buffer);
}

#define VARIADIC(kernel) .is_variadic = true, .is_infallible = true, .row = (kernel)

static const Function functions[] = {
    {"least", COMMON, {COMMON}, VARIADIC(least), .fast = least_quickly},
    {"greatest", COMMON, {COMMON}, VARIADIC(greatest), .fast = greatest_quickly},
    {"num_nulls", INTEGER, {ANY}, VARIADIC(count_nulls)},
    {"num_nonnulls", INTEGER, {ANY}, VARIADIC(count_values)},
};
FUNCTION_TABLE(general_functions, functions);

// Plans call these, for subqueries, views and partitions.
static const Function helpers[] = {
    {"single_value", ANY, {BIGINT, ANY}, .row = single_value},
    {"row_hash", BIGINT, {ANY}, 1, VARIADIC(row_hash)},
    {"partition_hash", BIGINT, {ANY}, VARIADIC(partition_hash)},
};
FUNCTION_TABLE(general_helpers, helpers);

// mode and the percentiles. Rows arrive sorted, except that the percentiles take values of up to
// 64 bits in any order, keep them as keys, and look only for the places that they need.
#include <math.h>

#include "data/array.h"
#include "data/compare.h"
#include "data/interval.h"
#include "data/order_statistics.h"
#include "function/aggregate/collection.h"
#include "function/registry.h"

static Status add_sorted(const Call *call, void *state, Row row, Arena *heap) {
    return vector_is_null(&call->arguments[call->argument_count - 1], row)
               ? STATUS_OK
               : collection_add_row(call, state, row, 1, heap);
}
AGGREGATE_OF_ROWS(sorted, add_sorted)

static Status finish_mode(const Call *call, const void *state, Value *result) {
    ValueList values;
    if (((const Collection *)state)->count == 0) return return_null(result);
    TRY(collection_read(call, state, 1, &values));
    for (uint32_t start = 0, end = 0, longest = 0; start < values.count; start = end) {
        while (end < values.count &&
               data_compare(call->result_type, &values.items[start], &values.items[end]) == 0)
            end++;
        if (end - start > longest) longest = end - start, *result = values.items[start];
    }
    return STATUS_OK;
}
AGGREGATE_FINISH(mode, finish_mode)

static const uint64_t SIGN_BIT = UINT64_C(1) << 63;

// Keys have their values' order. Unlike ranks they tell the two zeros apart, so they turn back.
static ALWAYS_INLINE uint64_t key_of(Physical physical, const void *data) {
    if (physical <= PHYSICAL_INT64) return (uint64_t)integer_load(physical, data) ^ SIGN_BIT;
    double number = physical == PHYSICAL_FLOAT ? *(const float *)data : *(const double *)data;
    uint64_t bits;
    if (isnan(number)) number = NAN;
    memcpy(&bits, &number, sizeof bits);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static Value value_of_key(Type type, uint64_t key) {
    Physical physical = type_physical(type);
    if (physical <= PHYSICAL_INT64) return value_from_integer(type, (int64_t)(key ^ SIGN_BIT));
    uint64_t bits = key & SIGN_BIT ? key ^ SIGN_BIT : ~key;
    Value value = value_load(type_of(TYPE_DOUBLE), &bits);
    return physical == PHYSICAL_FLOAT ? (Value){.float32 = (float)value.float64} : value;
}

static bool has_keys(Type type) {
    Physical physical = type_physical(type);
    return physical <= PHYSICAL_INT64 || physical == PHYSICAL_FLOAT || physical == PHYSICAL_DOUBLE;
}

static ALWAYS_INLINE Status add_keys(Physical physical, const Call *call, char *const *states,
                                     size_t offset, void *only, Arena *heap) {
    const Vector vector = call->arguments[1];
    for (Row row = 0; row < call->row_count; row++) {
        size_t slot = vector_slot(&vector, row);
        if (!validity_get(vector.validity, slot)) continue;
        Collection *collection = only ? only : states[row] + offset;
        uint64_t key =
            key_of(physical, (const char *)vector.values + slot * physical_width(physical));
        TRY(collection_count_row(call, collection, row, 1, heap));
        TRY(collection_append(heap, collection, &key, sizeof key));
    }
    return STATUS_OK;
}

static Status add_samples(const Call *call, char *const *states, size_t offset, void *only,
                          Arena *heap) {
    switch (type_physical(call_type(call, 1))) {
    case PHYSICAL_INT8: return add_keys(PHYSICAL_INT8, call, states, offset, only, heap);
    case PHYSICAL_INT16: return add_keys(PHYSICAL_INT16, call, states, offset, only, heap);
    case PHYSICAL_INT32: return add_keys(PHYSICAL_INT32, call, states, offset, only, heap);
    case PHYSICAL_INT64: return add_keys(PHYSICAL_INT64, call, states, offset, only, heap);
    case PHYSICAL_FLOAT: return add_keys(PHYSICAL_FLOAT, call, states, offset, only, heap);
    case PHYSICAL_DOUBLE: return add_keys(PHYSICAL_DOUBLE, call, states, offset, only, heap);
    default: return aggregate_add_rows(add_sorted, call, states, offset, only, heap);
    }
}
static Status samples_update(const Call *call, char *const *states, size_t offset, Arena *heap) {
    return add_samples(call, states, offset, NULL, heap);
}
static Status samples_update_one(const Call *call, char *state, Arena *heap) {
    return add_samples(call, NULL, 0, state, heap);
}

// Gives the value at each place of the call's order.
static Status read_places(const Call *call, const Collection *collection, OrderStatistic *places,
                          size_t count, Value *found) {
    Type type = call_type(call, 1);
    if (!has_keys(type)) {
        ValueList values;
        TRY(collection_read(call, collection, 1, &values));
        for (size_t i = 0; i < count; i++) found[i] = values.items[places[i].place];
        return STATUS_OK;
    }
    const Direction *direction = call->prepared;
    for (size_t i = 0; i < count && direction->is_descending; i++)
        places[i].place = collection->count - 1 - places[i].place;
    TRY(order_statistics_find(call->scratch, (const uint64_t *)collection->data, collection->count,
                              places, count));
    for (size_t i = 0; i < count; i++) found[i] = value_of_key(type, places[i].key);
    return STATUS_OK;
}

// Where a percentile lies among so many values, from zero. It may lie between two.
typedef double Locate(double fraction, double count);
static double locate_discrete(double fraction, double count) {
    return MAX(ceil(fraction * count), 1) - 1;
}
static double locate_continuous(double fraction, double count) { return fraction * (count - 1); }

static Status interpolate(const Call *call, const Value pair[2], double place, Value *result) {
    double share = place - floor(place);
    *result = pair[0];
    if (share == 0) return STATUS_OK;
    if (call_type(call, 1).kind == TYPE_DOUBLE)
        return return_double(result, pair[0].float64 + share * (pair[1].float64 - pair[0].float64));
    Error *error = call_error(call);
    Interval step;
    TRY(interval_negate(error, pair[0].interval, &step));
    TRY(interval_add(error, pair[1].interval, step, &step));
    TRY(interval_multiply(error, step, share, &step));
    return interval_add(error, pair[0].interval, step, &result->interval);
}

// Replaces each fraction that is not NULL with its percentile.
static Status find_percentiles(Locate *locate, const Call *call, const Collection *collection,
                               ValueList fractions) {
    OrderStatistic *places;
    Value *pairs;
    size_t count = 0;
    TRY(ARENA_TAKE(call->scratch, places, 2 * (size_t)fractions.count));
    TRY(ARENA_TAKE(call->scratch, pairs, 2 * (size_t)fractions.count));
    LIST_EACH (fraction, fractions) {
        if (fraction->is_null) continue;
        if (!(fraction->float64 >= 0 && fraction->float64 <= 1))
            return call_fail(call, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                             "percentile value %g is not between 0 and 1", fraction->float64);
        double place = locate(fraction->float64, (double)collection->count);
        places[count++] = (OrderStatistic){(size_t)floor(place)};
        places[count++] = (OrderStatistic){(size_t)ceil(place)};
    }
    TRY(read_places(call, collection, places, count, pairs));
    LIST_EACH (fraction, fractions) {
        if (fraction->is_null) continue;
        TRY(interpolate(call, pairs, locate(fraction->float64, (double)collection->count),
                        fraction));
        pairs += 2;
    }
    return STATUS_OK;
}

static Status finish_percentiles(Locate *locate, const Call *call, const Collection *collection,
                                 Value *result) {
    if (collection->count == 0 || collection->direct.is_null) return return_null(result);
    if (call_type(call, 0).kind != TYPE_ARRAY) {
        *result = collection->direct;
        return find_percentiles(locate, call, collection, (ValueList){result, 1});
    }
    ValueList items = {0};
    TRY(array_append_items(call->scratch, call_type(call, 0), &collection->direct.string, &items));
    TRY(find_percentiles(locate, call, collection, items));
    return array_make(call->scratch, type_element(call->result_type), items, &result->string);
}
static Status finish_discrete(const Call *call, const void *state, Value *result) {
    return finish_percentiles(locate_discrete, call, state, result);
}
static Status finish_continuous(const Call *call, const void *state, Value *result) {
    return finish_percentiles(locate_continuous, call, state, result);
}
AGGREGATE_FINISH(discrete, finish_discrete)
AGGREGATE_FINISH(continuous, finish_continuous)

#define PERCENTILE(finisher)                                                       \
    AGGREGATE_KERNEL(Collection, samples, collection, finisher, .uses_heap = true, \
                     .orders_itself = has_keys)

static const Function functions[] = {
    {"mode", ANY, {ANY}, COLLECTING(sorted, mode)},
    {"percentile_disc", ANY, {DOUBLE, ANY}, PERCENTILE(discrete)},
    {"percentile_disc", ARRAY, {DOUBLE_ARRAY, ELEMENT}, PERCENTILE(discrete)},
    {"percentile_cont", DOUBLE, {DOUBLE, DOUBLE}, PERCENTILE(continuous)},
    {"percentile_cont", INTERVAL, {DOUBLE, INTERVAL}, PERCENTILE(continuous)},
    {"percentile_cont", DOUBLE_ARRAY, {DOUBLE_ARRAY, DOUBLE}, PERCENTILE(continuous)},
    {"percentile_cont", INTERVAL_ARRAY, {DOUBLE_ARRAY, INTERVAL}, PERCENTILE(continuous)},
};
FUNCTION_TABLE(ordered_set_aggregates, functions);

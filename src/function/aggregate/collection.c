// array_agg, string_agg, and the ordered-set aggregates, whose rows arrive sorted.
#include "function/aggregate/collection.h"

#include <math.h>

#include "data/array.h"
#include "data/compare.h"
#include "data/interval.h"
#include "function/registry.h"

// Bytes never change once they are written, so results may borrow them.
static Status append(Arena *heap, Collection *collection, const void *bytes, size_t size) {
    if (size > collection->capacity - collection->size) {
        size_t capacity = align_up(MAX(collection->size + size, 2 * collection->capacity), 16);
        char *data;
        TRY(ARENA_TAKE(heap, data, capacity));
        copy_bytes(data, collection->data, collection->size);
        collection->data = data;
        collection->capacity = capacity;
    }
    if (size > 0) memcpy(collection->data + collection->size, bytes, size);
    collection->size += size;
    return STATUS_OK;
}

static Status append_value(Arena *heap, Collection *collection, Type type, const Value *value) {
    TRY(append(heap, collection, &value->is_null, sizeof value->is_null));
    if (value->is_null) return STATUS_OK;
    if (!type_is_string(type)) return append(heap, collection, value, type_width(type));
    TRY(append(heap, collection, &value->string.size, sizeof value->string.size));
    return append(heap, collection, string_data(&value->string), value->string.size);
}

static Status keep_direct(const Call *call, Collection *collection, uint32_t position, Value value,
                          Arena *heap) {
    collection->direct = value;
    return value_keep(heap, call_type(call, position), &collection->direct);
}

Status collection_add_row(const Call *call, Collection *collection, Row row, uint32_t width,
                          Arena *heap) {
    uint32_t first = call->argument_count - width;
    if (collection->count++ == 0 && first > 0)
        TRY(keep_direct(call, collection, 0, vector_get(call->arguments, row), heap));
    for (uint32_t i = first; i < call->argument_count; i++) {
        Value value = vector_get(&call->arguments[i], row);
        TRY(append_value(heap, collection, call_type(call, i), &value));
    }
    return STATUS_OK;
}

Status collection_read(const Call *call, const Collection *collection, uint32_t width,
                       ValueList *values) {
    if (collection->count > ARRAY_MAX_COUNT)
        return call_fail(call, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "an aggregate cannot collect more than %d values", ARRAY_MAX_COUNT);
    TRY(LIST_NEW(call->scratch, values, (uint32_t)collection->count * width));
    Reader reader = reader_of((Text){collection->data, collection->size});
    for (uint32_t i = 0; i < values->count; i++) {
        Type type = call_type(call, call->argument_count - width + i % width);
        Value *value = &values->items[i];
        if ((value->is_null = reader_byte(&reader))) continue;
        reader_read(&reader, value,
                    type_is_string(type) ? sizeof value->string.size : type_width(type));
        if (type_is_string(type)) return_borrowed(value, reader_take(&reader, value->string.size));
    }
    return STATUS_OK;
}

Status collection_combine(const Call *call, char *const *sources, char *const *targets,
                          size_t offset, Arena *heap) {
    for (Row row = 0; row < call->row_count; row++) {
        const Collection *from = (const Collection *)(sources[row] + offset);
        Collection *to = (Collection *)(targets[row] + offset);
        if (from->count == 0) continue;
        if (to->count == 0) TRY(keep_direct(call, to, 0, from->direct, heap));
        to->count += from->count;
        TRY(append(heap, to, from->data, from->size));
    }
    return STATUS_OK;
}

static Status add_element(const Call *call, void *state, Row row, Arena *heap) {
    return collection_add_row(call, state, row, 1, heap);
}
AGGREGATE_OF_ROWS(elements, add_element)

static Status finish_array(const Call *call, const void *state, Value *result) {
    ValueList values;
    if (((const Collection *)state)->count == 0) return return_null(result);
    TRY(collection_read(call, state, 1, &values));
    return array_make(call->scratch, call_type(call, 0), values, &result->string);
}
AGGREGATE_FINISH(array, finish_array)

static Status refuse_arrays(Arena *arena, uint32_t count, const Value *const *constants,
                            Resolution *resolution) {
    return resolution->argument_types[0].kind == TYPE_ARRAY
               ? array_has_dimensions(arena_error(arena))
               : STATUS_OK;
}

// Every piece follows its delimiter. The first delimiter is left off at the end.
static Status add_piece(const Call *call, void *state, Row row, Arena *heap) {
    Collection *collection = state;
    Value piece = vector_get(&call->arguments[0], row),
          delimiter = vector_get(&call->arguments[1], row);
    if (piece.is_null) return STATUS_OK;
    if (collection->count++ == 0) TRY(keep_direct(call, collection, 1, delimiter, heap));
    TRY(append(heap, collection, string_data(&delimiter.string), delimiter.string.size));
    return append(heap, collection, string_data(&piece.string), piece.string.size);
}
AGGREGATE_OF_ROWS(pieces, add_piece)

static Status finish_string(const Call *call, const void *state, Value *result) {
    const Collection *collection = state;
    size_t skipped = collection->direct.string.size;
    if (collection->count == 0) return return_null(result);
    TRY(string_check_size(call_error(call), collection->size - skipped));
    return collection->size == 0 ? STATUS_OK
                                 : return_borrowed(result, (Text){collection->data + skipped,
                                                                  collection->size - skipped});
}
AGGREGATE_FINISH(string, finish_string)

static Status add_sorted(const Call *call, void *state, Row row, Arena *heap) {
    return vector_is_null(&call->arguments[call->argument_count - 1], row)
               ? STATUS_OK
               : add_element(call, state, row, heap);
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

typedef Status Percentile(const Call *call, ValueList values, double fraction, Value *result);

static Status pick_discrete(const Call *call, ValueList values, double fraction, Value *result) {
    *result = values.items[(uint32_t)MAX(ceil(fraction * values.count), 1) - 1];
    return STATUS_OK;
}

static Status interpolate(const Call *call, ValueList values, double fraction, Value *result) {
    double place = fraction * (values.count - 1), share = place - floor(place);
    const Value *low = &values.items[(uint32_t)place];
    *result = *low;
    if (share == 0) return STATUS_OK;
    if (call_type(call, 1).kind == TYPE_DOUBLE)
        return return_double(result, low->float64 + share * (low[1].float64 - low->float64));
    Error *error = call_error(call);
    Interval step;
    TRY(interval_negate(error, low->interval, &step));
    TRY(interval_add(error, low[1].interval, step, &step));
    TRY(interval_multiply(error, step, share, &step));
    return interval_add(error, low->interval, step, &result->interval);
}

static Status finish_percentiles(Percentile *find, const Call *call, const Collection *collection,
                                 Value *result) {
    if (collection->count == 0 || collection->direct.is_null) return return_null(result);
    bool has_many = call_type(call, 0).kind == TYPE_ARRAY;
    ValueList values, fractions = {0};
    TRY(collection_read(call, collection, 1, &values));
    TRY(has_many ? array_append_items(call->scratch, call_type(call, 0), &collection->direct.string,
                                      &fractions)
                 : LIST_APPEND(call->scratch, &fractions, collection->direct));
    LIST_EACH (fraction, fractions) {
        if (fraction->is_null) continue;
        if (!(fraction->float64 >= 0 && fraction->float64 <= 1))
            return call_fail(call, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                             "percentile value %g is not between 0 and 1", fraction->float64);
        TRY(find(call, values, fraction->float64, has_many ? fraction : result));
    }
    return has_many ? array_make(call->scratch, type_element(call->result_type), fractions,
                                 &result->string)
                    : STATUS_OK;
}
static Status finish_discrete(const Call *call, const void *state, Value *result) {
    return finish_percentiles(pick_discrete, call, state, result);
}
static Status finish_continuous(const Call *call, const void *state, Value *result) {
    return finish_percentiles(interpolate, call, state, result);
}
AGGREGATE_FINISH(discrete, finish_discrete)
AGGREGATE_FINISH(continuous, finish_continuous)

static const Function functions[] = {
    {"array_agg", ARRAY, {COMMON}, .refine = refuse_arrays, COLLECTING(elements, array)},
    {"string_agg", TEXT, {TEXT, TEXT}, COLLECTING(pieces, string)},
    {"string_agg", BYTEA, {BYTEA, BYTEA}, COLLECTING(pieces, string)},
    {"mode", ANY, {ANY}, COLLECTING(sorted, mode)},
    {"percentile_disc", ANY, {DOUBLE, ANY}, COLLECTING(sorted, discrete)},
    {"percentile_disc", ARRAY, {DOUBLE_ARRAY, ELEMENT}, COLLECTING(sorted, discrete)},
    {"percentile_cont", DOUBLE, {DOUBLE, DOUBLE}, COLLECTING(sorted, continuous)},
    {"percentile_cont", INTERVAL, {DOUBLE, INTERVAL}, COLLECTING(sorted, continuous)},
    {"percentile_cont", DOUBLE_ARRAY, {DOUBLE_ARRAY, DOUBLE}, COLLECTING(sorted, continuous)},
    {"percentile_cont", INTERVAL_ARRAY, {DOUBLE_ARRAY, INTERVAL}, COLLECTING(sorted, continuous)},
};
FUNCTION_TABLE(collecting_aggregates, functions);

// array_agg and string_agg, and the state that they share with others that keep all their input.
#include "function/aggregate/collection.h"

#include "data/array.h"
#include "function/registry.h"

// Bytes never change once they are written, so results may borrow them.
Status collection_grow(Arena *heap, Collection *collection, size_t extra_size) {
    size_t capacity = align_up(MAX(collection->size + extra_size, 2 * collection->capacity), 16);
    char *data;
    TRY(ARENA_TAKE(heap, data, capacity));
    copy_bytes(data, collection->data, collection->size);
    collection->data = data;
    collection->capacity = capacity;
    return STATUS_OK;
}

// Writes a byte that is set for NULL, and then the value. A string is its size and its bytes.
static Status append_value(Arena *heap, Collection *collection, const Vector *vector, Row row) {
    bool is_null = vector_is_null(vector, row);
    TRY(collection_append(heap, collection, &is_null, sizeof is_null));
    if (is_null) return STATUS_OK;
    if (type_is_string(vector->type)) {
        const String *string = vector_at(vector, row);
        TRY(collection_append(heap, collection, &string->size, sizeof string->size));
        return collection_append(heap, collection, string_data(string), string->size);
    }
    size_t width = type_width(vector->type);
    TRY(collection_reserve(heap, collection, width));
    copy_slot(collection->data + collection->size, vector_at(vector, row), width);
    collection->size += width;
    return STATUS_OK;
}

Status collection_keep_direct(const Call *call, Collection *collection, uint32_t position,
                              Value value, Arena *heap) {
    collection->direct = value;
    return value_keep(heap, call_type(call, position), &collection->direct);
}

Status collection_add_row(const Call *call, Collection *collection, Row row, uint32_t width,
                          Arena *heap) {
    TRY(collection_count_row(call, collection, row, width, heap));
    for (uint32_t i = call->argument_count - width; i < call->argument_count; i++)
        TRY(append_value(heap, collection, &call->arguments[i], row));
    return STATUS_OK;
}

Status collection_read(const Call *call, const Collection *collection, uint32_t width,
                       ValueList *values) {
    if (collection->count > ARRAY_MAX_COUNT)
        return call_fail(call, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "an aggregate cannot collect more than %d values", ARRAY_MAX_COUNT);
    TRY(LIST_NEW(call->scratch, values, (uint32_t)collection->count * width));
    const char *next = collection->data;
    const Vector *end = call->arguments + call->argument_count, *argument = end - width;
    LIST_EACH (value, *values) {
        Type type = argument->type;
        if (++argument == end) argument -= width;
        if ((value->is_null = *next++)) continue;
        size_t size = type_is_string(type) ? sizeof value->string.size : type_width(type);
        copy_slot(value, next, size);
        next += size;
        if (!type_is_string(type)) continue;
        value->string = string_of(next, value->string.size);
        next += value->string.size;
    }
    return STATUS_OK;
}

Status collection_combine(const Call *call, char *const *sources, char *const *targets,
                          size_t offset, Arena *heap) {
    for (Row row = 0; row < call->row_count; row++) {
        const Collection *from = (const Collection *)(sources[row] + offset);
        Collection *to = (Collection *)(targets[row] + offset);
        if (from->count == 0) continue;
        if (to->count == 0) TRY(collection_keep_direct(call, to, 0, from->direct, heap));
        to->count += from->count;
        TRY(collection_append(heap, to, from->data, from->size));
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
    if (collection->count++ == 0) TRY(collection_keep_direct(call, collection, 1, delimiter, heap));
    TRY(collection_append(heap, collection, string_data(&delimiter.string), delimiter.string.size));
    return collection_append(heap, collection, string_data(&piece.string), piece.string.size);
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

static const Function functions[] = {
    {"array_agg", ARRAY, {COMMON}, .refine = refuse_arrays, COLLECTING(elements, array)},
    {"string_agg", TEXT, {TEXT, TEXT}, COLLECTING(pieces, string)},
    {"string_agg", BYTEA, {BYTEA, BYTEA}, COLLECTING(pieces, string)},
};
FUNCTION_TABLE(collecting_aggregates, functions);

// The functions and operators of arrays.
#include "data/array.h"

#include <stdlib.h>

#include "base/effort.h"
#include "base/hash_index.h"
#include "data/compare.h"
#include "data/utf8.h"
#include "function/registry.h"
#include "function/set/set.h"

static Array array_at(const Call *call, const Value *arguments, uint32_t i) {
    return array_open(call_type(call, i), &arguments[i].string);
}

static Status return_array(const Call *call, Value *result, ValueList items) {
    return array_make(call->scratch, type_element(call->result_type), items, &result->string);
}

static bool element_is(const Array *array, uint32_t index, const Value *wanted) {
    Value element = array_get(array, index);
    return value_compare(array->element, &element, wanted, (Direction){0}) == 0;
}

// From zero. The count if it is not there.
static uint32_t find_element(const Array *array, uint32_t from, const Value *wanted) {
    while (from < array->count && !element_is(array, from, wanted)) from++;
    return MIN(from, array->count);
}

// The catalog's int2vector counts from zero.
static int32_t first_subscript(const Call *call) { return !type_is_vector(call_type(call, 0)); }

static Status construct(const Call *call, const Value *arguments, Value *result) {
    return return_array(call, result, (ValueList){(Value *)arguments, call->argument_count});
}

static Status subscript(const Call *call, const Value *arguments, Value *result) {
    Array array = array_at(call, arguments, 0);
    int64_t index = (int64_t)arguments[1].int32 - first_subscript(call);
    *result = index >= 0 && index < array.count ? array_get(&array, (uint32_t)index) : value_null();
    return STATUS_OK;
}

static Status return_range(const Call *call, const Array *array, int64_t first, int64_t last,
                           Value *result) {
    ValueList items = {0};
    for (int64_t i = MAX(first, 1); i <= MIN(last, (int64_t)array->count); i++)
        TRY(LIST_APPEND(call->scratch, &items, array_get(array, (uint32_t)i - 1)));
    return return_array(call, result, items);
}

static Status slice(const Call *call, const Value *arguments, Value *result) {
    Array array = array_at(call, arguments, 0);
    int64_t shift = 1 - first_subscript(call);
    return return_range(call, &array, arguments[1].int32 + shift, arguments[2].int32 + shift,
                        result);
}

static Status trim_array(const Call *call, const Value *arguments, Value *result) {
    Array array = array_at(call, arguments, 0);
    if ((uint32_t)arguments[1].int32 > array.count)
        return call_fail(call, SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                         "number of elements to trim must be between 0 and %u", array.count);
    return return_range(call, &array, 1, (int64_t)array.count - arguments[1].int32, result);
}

static Status cardinality(const Call *call, const Value *arguments, Value *result) {
    return return_integer(call, result, array_at(call, arguments, 0).count);
}

// The empty array has no dimensions.
static bool has_dimension(const Call *call, const Value *arguments) {
    return arguments->string.size > 0 && (call->argument_count < 2 || arguments[1].int32 == 1);
}

static Status length(const Call *call, const Value *arguments, Value *result) {
    return has_dimension(call, arguments) ? cardinality(call, arguments, result)
                                          : return_null(result);
}

static Status lower_bound(const Call *call, const Value *arguments, Value *result) {
    return has_dimension(call, arguments) ? return_integer(call, result, first_subscript(call))
                                          : return_null(result);
}

static Status upper_bound(const Call *call, const Value *arguments, Value *result) {
    TRY(length(call, arguments, result));
    result->int32 += first_subscript(call) - 1;
    return STATUS_OK;
}

static Status one_if_dimension(const Call *call, const Value *arguments, Value *result) {
    return has_dimension(call, arguments) ? return_integer(call, result, 1) : return_null(result);
}

static Status dimensions(const Call *call, const Value *arguments, Value *result) {
    if (!has_dimension(call, arguments)) return return_null(result);
    buffer_format(call->buffer, "[1:%u]", array_at(call, arguments, 0).count);
    return return_buffer(call, result);
}

// Each argument is an array, whose NULL adds nothing, or an element.
static Status join(const Call *call, const Value *arguments, Value *result) {
    ValueList items = {0};
    result->is_null = true;
    for (uint32_t i = 0; i < 2; i++) {
        if (call_type(call, i).kind != TYPE_ARRAY)
            TRY(LIST_APPEND(call->scratch, &items, arguments[i]));
        else if (arguments[i].is_null)
            continue;
        else
            TRY(array_append_items(call->scratch, call_type(call, i), &arguments[i].string,
                                   &items));
        result->is_null = false;
    }
    return return_array(call, result, items);
}

static Status position(const Call *call, const Value *arguments, Value *result) {
    if (arguments[0].is_null) return return_null(result);
    bool has_start = call->argument_count > 2;
    if (has_start && arguments[2].is_null)
        return call_fail(call, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                         "initial position must not be null");
    Array array = array_at(call, arguments, 0);
    uint32_t index = find_element(&array, has_start ? (uint32_t)MAX(arguments[2].int32, 1) - 1 : 0,
                                  &arguments[1]);
    return index < array.count ? return_integer(call, result, index + 1) : return_null(result);
}

static Status positions(const Call *call, const Value *arguments, Value *result) {
    if (arguments[0].is_null) return return_null(result);
    Array array = array_at(call, arguments, 0);
    ValueList items = {0};
    for (uint32_t i = 0; i < array.count; i++) {
        if (element_is(&array, i, &arguments[1]))
            TRY(LIST_APPEND(call->scratch, &items, (Value){.int32 = (int32_t)i + 1}));
    }
    return return_array(call, result, items);
}

// With no replacement, it removes.
static Status replace(const Call *call, const Value *arguments, Value *result) {
    if (arguments[0].is_null) return return_null(result);
    Array array = array_at(call, arguments, 0);
    ValueList items = {0};
    for (uint32_t i = 0; i < array.count; i++) {
        if (!element_is(&array, i, &arguments[1]))
            TRY(LIST_APPEND(call->scratch, &items, array_get(&array, i)));
        else if (call->argument_count > 2)
            TRY(LIST_APPEND(call->scratch, &items, arguments[2]));
    }
    return return_array(call, result, items);
}

static Status reverse(const Call *call, const Value *arguments, Value *result) {
    Array array = array_at(call, arguments, 0);
    ValueList items = {0};
    for (uint32_t i = array.count; i-- > 0;)
        TRY(LIST_APPEND(call->scratch, &items, array_get(&array, i)));
    return return_array(call, result, items);
}

typedef struct {
    Type type;
    Direction direction;
    Effort effort;
    Status status;
} Order;

// qsort cannot be stopped, but is quick to finish once all the items are equal.
static int compare_items(const void *a, const void *b, void *state) {
    Order *order = state;
    if (order->status != STATUS_OK) return 0;
    order->status = effort_spend(&order->effort, sizeof(Value));
    return value_compare(order->type, a, b, order->direction);
}

static Status sort(const Call *call, const Value *arguments, Value *result) {
    Order order = {type_element(call->result_type),
                   {call->argument_count > 1 && arguments[1].boolean},
                   {call->scratch->context}};
    order.direction.nulls_first =
        call->argument_count > 2 ? arguments[2].boolean : order.direction.is_descending;
    ValueList items = {0};
    TRY(array_append_items(call->scratch, call->result_type, &arguments->string, &items));
    if (items.count > 1)
        qsort_r(items.items, items.count, sizeof *items.items, compare_items, &order);
    TRY(order.status);
    return return_array(call, result, items);
}

static Status fill(const Call *call, const Value *arguments, Value *result) {
    if (arguments[1].is_null)
        return call_fail(call, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "dimension array cannot be null");
    Array sizes = array_at(call, arguments, 1);
    if (sizes.count > 1) return array_has_dimensions(call_error(call));
    Value size = sizes.count == 0 ? (Value){.int128 = 0} : array_get(&sizes, 0);
    if (size.is_null)
        return call_fail(call, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "dimension values cannot be null");
    if ((uint32_t)size.int32 > ARRAY_MAX_COUNT)
        return call_fail(call, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "array size exceeds the maximum allowed (%d)", ARRAY_MAX_COUNT);
    ValueList items;
    TRY(LIST_NEW(call->scratch, &items, (uint32_t)size.int32));
    LIST_EACH (item, items) *item = arguments[0];
    return return_array(call, result, items);
}

static uint64_t hash_element(const Array *array, const Value *element) {
    return data_hash(array->element, element);
}

// Indexes each value once, and lists where in the array it is.
typedef struct {
    Array array;
    HashIndex index;
    NumberList places;
} ElementSet;

static bool set_has(const ElementSet *set, const Value *element) {
    HASH_INDEX_EACH (search, &set->index, hash_element(&set->array, element)) {
        if (element_is(&set->array, set->places.items[search.item], element)) return true;
    }
    return false;
}

static Status fill_set(Arena *scratch, Effort *effort, ElementSet *set) {
    for (uint32_t i = 0; i < set->array.count; i++) {
        Value element = array_get(&set->array, i);
        TRY(effort_spend(effort, sizeof element));
        if (element.is_null || set_has(set, &element)) continue;
        TRY(hash_index_add(scratch, &set->index, hash_element(&set->array, &element)));
        TRY(LIST_APPEND(scratch, &set->places, i));
    }
    return STATUS_OK;
}

// Whether some element of one argument is found, or not found, in the other. NULL is never found.
static Status has_element_that(const Call *call, const Value *arguments, uint32_t sought,
                               bool is_found, Value *result) {
    enum { FEW_ELEMENTS = 16 };
    Array part = array_at(call, arguments, sought);
    ElementSet whole = {array_at(call, arguments, 1 - sought)};
    Effort effort = {call->scratch->context};
    ArenaMark mark = arena_mark(call->scratch);
    bool uses_set = MIN(part.count, whole.array.count) > FEW_ELEMENTS;
    if (uses_set) TRY(fill_set(call->scratch, &effort, &whole));
    for (uint32_t i = 0; i < part.count && !result->boolean; i++) {
        Value element = array_get(&part, i);
        TRY(effort_spend(&effort, sizeof element + (uses_set ? 0 : whole.array.count)));
        bool is_there = !element.is_null &&
                        (uses_set ? set_has(&whole, &element)
                                  : find_element(&whole.array, 0, &element) < whole.array.count);
        result->boolean = is_there == is_found;
    }
    arena_rewind(call->scratch, mark);
    return STATUS_OK;
}
static Status contains(const Call *call, const Value *arguments, Value *result) {
    TRY(has_element_that(call, arguments, 1, false, result));
    return return_boolean(result, !result->boolean);
}
static Status is_contained(const Call *call, const Value *arguments, Value *result) {
    TRY(has_element_that(call, arguments, 0, false, result));
    return return_boolean(result, !result->boolean);
}
static Status overlaps(const Call *call, const Value *arguments, Value *result) {
    return has_element_that(call, arguments, 0, true, result);
}

static Status bucket(const Call *call, const Value *arguments, Value *result) {
    Array bounds = array_at(call, arguments, 1);
    for (uint32_t i = 0; i < bounds.count; i++) {
        Value bound = array_get(&bounds, i);
        if (bound.is_null)
            return call_fail(call, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                             "thresholds array must not contain NULLs");
        result->int32 += data_compare(bounds.element, arguments, &bound) >= 0;
    }
    return STATUS_OK;
}

static Status to_string(const Call *call, const Value *arguments, Value *result) {
    if (arguments[0].is_null || arguments[1].is_null) return return_null(result);
    Array array = array_at(call, arguments, 0);
    bool shows_nulls = call->argument_count > 2 && !arguments[2].is_null, is_first = true;
    Effort effort = {call->scratch->context};
    for (uint32_t i = 0; i < array.count; i++) {
        Value element = array_get(&array, i);
        TRY(effort_spend(&effort, sizeof element));
        if (element.is_null && !shows_nulls) continue;
        if (!is_first) text_form_print(call->buffer, type_of(TYPE_TEXT), &arguments[1]);
        text_form_print(call->buffer, element.is_null ? type_of(TYPE_TEXT) : array.element,
                        element.is_null ? &arguments[2] : &element);
        is_first = false;
    }
    return return_buffer(call, result);
}

// A NULL delimiter splits between all characters, and an empty one nowhere.
static Status next_field(const Call *call, const Value *arguments, SetCursor *cursor,
                         Value *columns, bool *is_done) {
    Text text = value_text(arguments), delimiter = value_text(&arguments[1]);
    if ((*is_done = text.size == 0 || cursor->position > text.size - arguments[1].is_null))
        return STATUS_OK;
    Text field = text_after(text, cursor->position);
    const char *found =
        delimiter.size > 0 ? memmem(field.data, field.size, delimiter.data, delimiter.size) : NULL;
    if (found) field.size = (size_t)(found - field.data);
    if (arguments[1].is_null) field.size = utf8_prefix_size(field, 1);
    cursor->position += field.size + (found ? delimiter.size : !arguments[1].is_null);
    if (call->argument_count > 2 && !arguments[2].is_null &&
        text_equal(field, value_text(&arguments[2])))
        return return_null(columns);
    return return_borrowed(columns, field);
}
SET_KERNEL(split_into_rows, next_field, .takes_nulls = true)

static Status split_into_array(const Call *call, const Value *arguments, Value *result) {
    return arguments->is_null ? return_null(result)
                              : set_collect(next_field, call, arguments, result);
}

static Status next_subscript(const Call *call, const Value *arguments, SetCursor *cursor,
                             Value *columns, bool *is_done) {
    uint32_t count = has_dimension(call, arguments) ? array_at(call, arguments, 0).count : 0;
    *is_done = cursor->position++ >= count;
    columns->int32 =
        (int32_t)(call->argument_count > 2 && arguments[2].boolean ? count + 1 - cursor->position
                                                                   : cursor->position);
    columns->int32 += first_subscript(call) - 1;
    return STATUS_OK;
}
SET_KERNEL(subscripts, next_subscript)

#define LAX(kernel) .is_infallible = true, .row = (kernel)

static const Function functions[] = {
    {"array", ARRAY, {ELEMENT}, .is_variadic = true, LAX(construct)},
    {"[]", ELEMENT, {ARRAY, INTEGER}, TOTAL(subscript)},
    {"[:]", ARRAY, {ARRAY, INTEGER, INTEGER}, TOTAL(slice)},
    {"trim_array", ARRAY, {ARRAY, INTEGER}, STRICT(trim_array)},
    {"cardinality", INTEGER, {ARRAY}, TOTAL(cardinality)},
    {"array_length", INTEGER, {ARRAY, INTEGER}, TOTAL(length)},
    {"array_upper", INTEGER, {ARRAY, INTEGER}, TOTAL(upper_bound)},
    {"array_lower", INTEGER, {ARRAY, INTEGER}, TOTAL(lower_bound)},
    {"array_ndims", INTEGER, {ARRAY}, TOTAL(one_if_dimension)},
    {"array_dims", TEXT, {ARRAY}, TOTAL(dimensions)},
    {"||", ARRAY, {ARRAY, ARRAY}, LAX(join)},
    {"||", ARRAY, {ARRAY, ELEMENT}, LAX(join)},
    {"||", ARRAY, {ELEMENT, ARRAY}, LAX(join)},
    {"array_cat", ARRAY, {ARRAY, ARRAY}, LAX(join)},
    {"array_append", ARRAY, {ARRAY, ELEMENT}, LAX(join)},
    {"array_prepend", ARRAY, {ELEMENT, ARRAY}, LAX(join)},
    {"array_position", INTEGER, {ARRAY, ELEMENT}, LAX(position)},
    {"array_position", INTEGER, {ARRAY, ELEMENT, INTEGER}, .row = position},
    {"array_positions", INTEGER_ARRAY, {ARRAY, ELEMENT}, LAX(positions)},
    {"array_remove", ARRAY, {ARRAY, ELEMENT}, LAX(replace)},
    {"array_replace", ARRAY, {ARRAY, ELEMENT, ELEMENT}, LAX(replace)},
    {"array_reverse", ARRAY, {ARRAY}, TOTAL(reverse)},
    {"array_sort", ARRAY, {ARRAY, BOOLEAN, BOOLEAN}, 2, TOTAL(sort)},
    {"array_fill", ARRAY, {ELEMENT, INTEGER_ARRAY}, .row = fill},
    {"@>", BOOLEAN, {ARRAY, ARRAY}, TOTAL(contains)},
    {"<@", BOOLEAN, {ARRAY, ARRAY}, TOTAL(is_contained)},
    {"&&", BOOLEAN, {ARRAY, ARRAY}, TOTAL(overlaps)},
    {"width_bucket", INTEGER, {ELEMENT, ARRAY}, STRICT(bucket)},
    {"array_to_string", TEXT, {ARRAY, TEXT, TEXT}, 1, LAX(to_string), .prints_arguments = true},
    {"string_to_array", TEXT_ARRAY, {TEXT, TEXT, TEXT}, 1, LAX(split_into_array)},
    {"string_to_table", TEXT, {TEXT, TEXT, TEXT}, 1, SET(split_into_rows)},
    {"unnest", ELEMENT, {ARRAY}, SET(set_unnest)},
    {"generate_subscripts", INTEGER, {ARRAY, INTEGER, BOOLEAN}, 1, SET(subscripts)},
};
FUNCTION_TABLE(array_functions, functions);

// Making json and jsonb from SQL values, with PostgreSQL's spacing.
#include <math.h>

#include "data/datetime_text.h"
#include "function/aggregate/collection.h"
#include "function/json/json.h"
#include "function/registry.h"

Status return_json_buffer(const Call *call, Value *result) {
    if (call->result_type.kind != TYPE_JSONB) return return_buffer(call, result);
    TRY(buffer_status(call->buffer));
    Text json = buffer_text(call->buffer);
    call->buffer->size = 0;
    return jsonb_from_json(call->scratch, json, &result->string);
}

static bool is_json(Type type) { return type.kind == TYPE_JSON || type.kind == TYPE_JSONB; }

static bool is_plain_number(Type type, const Value *value) {
    if (type_is_floating(type))
        return isfinite(type.kind == TYPE_REAL ? value->float32 : value->float64);
    return type_is_number(type) && type_alias(type) == ALIAS_NONE;
}

static Status print_as_string(const Call *call, Type type, const Value *value) {
    Buffer *buffer = call->buffer;
    String text = value->string;
    if (type.kind == TYPE_TIMESTAMP || type.kind == TYPE_TIMESTAMPTZ) {
        buffer_append_byte(buffer, '"');
        timestamp_print(buffer, type, value->int64, TIMESTAMP_STYLE_JSON);
        buffer_append_byte(buffer, '"');
        return STATUS_OK;
    }
    if (type.kind == TYPE_BOOLEAN)
        text = value->boolean ? string_of("true", 4) : string_of("false", 5);
    else if (type.kind != TYPE_TEXT)
        TRY(text_form_string(call->scratch, type, value, &text));
    json_print_string(buffer, string_text(&text));
    return STATUS_OK;
}

static Status print_value(const Call *call, Type type, const Value *value);

static Status print_elements(const Call *call, Type type, ValueList items, const char *separator) {
    buffer_append_byte(call->buffer, '[');
    for (uint32_t i = 0; i < items.count; i++) {
        if (i > 0) buffer_print(call->buffer, separator);
        TRY(print_value(call, type, &items.items[i]));
    }
    buffer_append_byte(call->buffer, ']');
    return STATUS_OK;
}

static Status print_value(const Call *call, Type type, const Value *value) {
    if (value->is_null || type.kind == TYPE_BOOLEAN) {
        buffer_print(call->buffer, value->is_null ? "null" : value->boolean ? "true" : "false");
    } else if (type.kind == TYPE_ARRAY) {
        ValueList items = {0};
        TRY(array_append_items(call->scratch, type, &value->string, &items));
        return print_elements(call, type_element(type), items, ",");
    } else if (is_json(type) || is_plain_number(type, value)) {
        text_form_print(call->buffer, type, value);
    } else {
        return print_as_string(call, type, value);
    }
    return STATUS_OK;
}

static Status to_json(const Call *call, const Value *arguments, Value *result) {
    TRY(print_value(call, call_type(call, 0), arguments));
    return return_json_buffer(call, result);
}

static Status array_to_json(const Call *call, const Value *arguments, Value *result) {
    ValueList items = {0};
    TRY(array_append_items(call->scratch, call_type(call, 0), &arguments->string, &items));
    TRY(print_elements(call, type_element(call_type(call, 0)), items,
                       call->argument_count > 1 && arguments[1].boolean ? ",\n " : ","));
    return return_buffer(call, result);
}

static Status build_array(const Call *call, const Value *arguments, Value *result) {
    buffer_append_byte(call->buffer, '[');
    for (uint32_t i = 0; i < call->argument_count; i++) {
        if (i > 0) buffer_print(call->buffer, ", ");
        TRY(print_value(call, call_type(call, i), &arguments[i]));
    }
    buffer_append_byte(call->buffer, ']');
    return return_json_buffer(call, result);
}

// Keys and values alternate. Their types are the call's, over and over.
static Status return_object(const Call *call, ValueList items, const char *padding, Value *result) {
    if (items.count % 2 != 0)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "argument list must have even number of elements");
    buffer_format(call->buffer, "{%s", padding);
    for (uint32_t i = 0; i < items.count; i += 2) {
        Type key_type = call_type(call, i % call->argument_count);
        if (items.items[i].is_null)
            return call_fail(call, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                             "null value not allowed for object key");
        if (is_json(key_type) || key_type.kind == TYPE_ARRAY)
            return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "key value must be scalar, not array, composite, or json");
        if (i > 0) buffer_print(call->buffer, ", ");
        TRY(print_as_string(call, key_type, &items.items[i]));
        buffer_print(call->buffer, " : ");
        TRY(print_value(call, call_type(call, (i + 1) % call->argument_count),
                        &items.items[i + 1]));
    }
    buffer_format(call->buffer, "%s}", padding);
    return return_json_buffer(call, result);
}

static Status build_object(const Call *call, const Value *arguments, Value *result) {
    return return_object(call, (ValueList){(Value *)arguments, call->argument_count}, "", result);
}

static Status object_of_arrays(const Call *call, const Value *arguments, Value *result) {
    Array first = array_open(call_type(call, 0), &arguments[0].string);
    Array last = array_open(call_type(call, 0), &arguments[call->argument_count - 1].string);
    if (call->argument_count == 1 ? first.count % 2 != 0 : first.count != last.count)
        return call_fail(call, SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                         "there must be as many values as keys");
    ValueList items = {0};
    for (uint32_t i = 0; i < first.count; i++) {
        TRY(LIST_APPEND(call->scratch, &items, array_get(&first, i)));
        if (call->argument_count == 2) TRY(LIST_APPEND(call->scratch, &items, array_get(&last, i)));
    }
    Call of_texts = *call;
    of_texts.arguments = &(Vector){type_of(TYPE_TEXT)};
    of_texts.argument_count = 1;
    return return_object(&of_texts, items, "", result);
}

static Status add_row(const Call *call, void *state, Row row, Arena *heap) {
    return collection_add_row(call, state, row, call->argument_count, heap);
}
AGGREGATE_OF_ROWS(rows, add_row)

static Status finish_container(const Call *call, const void *state, Value *result) {
    ValueList items;
    if (((const Collection *)state)->count == 0) return return_null(result);
    TRY(collection_read(call, state, call->argument_count, &items));
    if (call->argument_count == 2) return return_object(call, items, " ", result);
    TRY(print_elements(call, call_type(call, 0), items,
                       call_type(call, 0).kind == TYPE_ARRAY ? ", \n " : ", "));
    return return_json_buffer(call, result);
}
AGGREGATE_FINISH(container, finish_container)

#define BUILDERS(type, prefix)                                                                       \
    {"to_" prefix, type, {ANY}, STRICT(to_json), .prints_arguments = true},                          \
        {prefix "_build_array", type, {ANY}, 1, true, .row = build_array, .prints_arguments = true}, \
        {prefix "_build_object",  type, {ANY}, 1, true, .row = build_object,                         \
         .prints_arguments = true},                                                                  \
        {prefix "_object", type, {TEXT_ARRAY, TEXT_ARRAY}, 1, STRICT(object_of_arrays)},             \
        {prefix "_agg", type, {ANY}, .prints_arguments = true, COLLECTING(rows, container)}, {       \
        prefix "_object_agg", type, {ANY, ANY}, .prints_arguments = true,                            \
                                                COLLECTING(rows, container)                          \
    }

static const Function functions[] = {
    BUILDERS(JSON, "json"),
    BUILDERS(JSONB, "jsonb"),
    {"array_to_json", JSON, {ARRAY, BOOLEAN}, 1, TOTAL(array_to_json), .prints_arguments = true},
};
FUNCTION_TABLE(json_building_functions, functions);

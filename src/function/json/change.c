// Changed copies of jsonb values. Each is printed loosely, and then made canonical.
#include "base/effort.h"
#include "function/json/json.h"
#include "function/registry.h"

static void print(Buffer *buffer, Text json) { buffer_append(buffer, json.data, json.size); }

// Starts a member, with a comma unless it is its container's first.
static void start_member(Buffer *buffer, Text key) {
    if (buffer->size > 0 && !strchr("[{", buffer->data[buffer->size - 1]))
        buffer_append_byte(buffer, ',');
    print(buffer, key);
    if (key.size > 0) buffer_append_byte(buffer, ':');
}

static void print_member(Buffer *buffer, Text key, Text value) {
    start_member(buffer, key);
    print(buffer, value);
}

static void open_like(Buffer *buffer, Text container) {
    buffer_append_byte(buffer, container.data[0]);
}
static void close_like(Buffer *buffer, Text container) {
    buffer_append_byte(buffer, container.data[container.size - 1]);
}

// Two objects merge. Anything else joins as arrays.
static Status concatenate(const Call *call, const Value *arguments, Value *result) {
    bool merges = json_kind(value_json(&arguments[0])) == JSON_OBJECT &&
                  json_kind(value_json(&arguments[1])) == JSON_OBJECT;
    buffer_append_byte(call->buffer, merges ? '{' : '[');
    for (uint32_t i = 0; i < 2; i++) {
        Text json = value_json(&arguments[i]);
        if (merges || json_kind(json) == JSON_ARRAY) json = (Text){json.data + 1, json.size - 2};
        if (json.size > 0) print_member(call->buffer, (Text){0}, json);
    }
    buffer_append_byte(call->buffer, merges ? '}' : ']');
    return return_json_buffer(call, result);
}

static Status require_container(const Call *call, Text json) {
    if (json_kind(json) >= JSON_ARRAY) return STATUS_OK;
    return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot change a part of a scalar");
}

static Status is_among(Arena *scratch, Text json, ValueList names, bool *is_found) {
    *is_found = false;
    if (json_kind(json) != JSON_STRING) return STATUS_OK;
    TRY(context_check_interrupt(scratch->context));
    TRY(json_read_string(scratch, json, &json));
    LIST_EACH (name, names) *is_found |= !name->is_null && text_equal(json, value_text(name));
    return STATUS_OK;
}

static Status remove_names(const Call *call, const Value *arguments, Value *result) {
    Text json = value_json(arguments);
    ValueList names = {0};
    TRY(require_container(call, json));
    TRY(call_type(call, 1).kind == TYPE_ARRAY
            ? array_append_items(call->scratch, call_type(call, 1), &arguments[1].string, &names)
            : LIST_APPEND(call->scratch, &names, arguments[1]));
    open_like(call->buffer, json);
    for (JsonMembers members = json_members(json); json_next_member(&members);) {
        bool is_removed;
        TRY(is_among(call->scratch, members.is_object ? members.key : members.value, names,
                     &is_removed));
        if (!is_removed) print_member(call->buffer, members.key, members.value);
    }
    close_like(call->buffer, json);
    return return_json_buffer(call, result);
}

typedef enum {
    EDIT_REMOVE,
    EDIT_REPLACE,
    EDIT_SET,
    EDIT_INSERT_BEFORE,
    EDIT_INSERT_AFTER
} EditKind;

typedef struct {
    const Call *call;
    EditKind kind;
    Text value;
    ValueList path;
} Edit;

static Status print_edited(const Edit *edit, Text json, uint32_t level);

// Prints the container with the edit made at its member `target`, or else at its start or end.
static Status print_container(const Edit *edit, Text json, uint32_t level, Text target,
                              Text new_key, bool adds_first) {
    Buffer *buffer = edit->call->buffer;
    bool is_last = level + 1 >= edit->path.count,
         adds = is_last && !target.data && edit->kind >= EDIT_SET;
    open_like(buffer, json);
    if (adds && adds_first) print_member(buffer, new_key, edit->value);
    for (JsonMembers members = json_members(json); json_next_member(&members);) {
        if (members.value.data != target.data) {
            print_member(buffer, members.key, members.value);
        } else if (!is_last) {
            start_member(buffer, members.key);
            TRY(print_edited(edit, members.value, level + 1));
        } else if (members.is_object && edit->kind >= EDIT_INSERT_BEFORE) {
            error_describe(call_error(edit->call), 0, SQLSTATE_INVALID_PARAMETER_VALUE,
                           "cannot replace existing key");
            return error_hint(call_error(edit->call),
                              "Try using the function jsonb_set to replace key value.");
        } else {
            if (edit->kind == EDIT_INSERT_AFTER) print_member(buffer, members.key, members.value);
            if (edit->kind != EDIT_REMOVE) print_member(buffer, members.key, edit->value);
            if (edit->kind == EDIT_INSERT_BEFORE) print_member(buffer, members.key, members.value);
        }
    }
    if (adds && !adds_first) print_member(buffer, new_key, edit->value);
    close_like(buffer, json);
    return STATUS_OK;
}

static Status print_edited(const Edit *edit, Text json, uint32_t level) {
    const Call *call = edit->call;
    const Value *step = &edit->path.items[level];
    if (step->is_null)
        return call_fail(call, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                         "path element at position %u is null", level + 1);
    if (json_kind(json) < JSON_ARRAY) {
        print(call->buffer, json);
        return STATUS_OK;
    }
    if (json_kind(json) == JSON_ARRAY) {
        int64_t index;
        if (!json_read_index(value_text(step), &index)) {
            return call_fail(call, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                             "path element at position %u is not an integer: \"%.*s\"", level + 1,
                             TEXT_ARGUMENTS(value_text(step)));
        }
        return print_container(edit, json, level, json_find_index(json, index), (Text){0},
                               index < 0);
    }
    Buffer quoted = {.context = call->scratch->context};
    Text key, target;
    json_print_string(&quoted, value_text(step));
    TRY(buffer_finish(&quoted, call->scratch, &key));
    TRY(json_find_key(call->scratch, json, value_text(step), &target));
    return print_container(edit, json, level, target, key, false);
}

static Status edit_path(const Call *call, const Value *arguments, EditKind kind, Value *result) {
    Edit edit = {call, kind, kind == EDIT_REMOVE ? (Text){0} : value_json(&arguments[2])};
    TRY(require_container(call, value_json(arguments)));
    TRY(array_append_items(call->scratch, call_type(call, 1), &arguments[1].string, &edit.path));
    bool has_nothing_to_change = kind < EDIT_SET && arguments->string.size == strlen("[]");
    if (edit.path.count == 0 || has_nothing_to_change)
        return return_first_argument(call, arguments, result);
    TRY(print_edited(&edit, value_json(arguments), 0));
    return return_json_buffer(call, result);
}

static Status remove_path(const Call *call, const Value *arguments, Value *result) {
    return edit_path(call, arguments, EDIT_REMOVE, result);
}
static Status set_path(const Call *call, const Value *arguments, Value *result) {
    return edit_path(call, arguments,
                     call->argument_count < 4 || arguments[3].boolean ? EDIT_SET : EDIT_REPLACE,
                     result);
}
static Status insert_at_path(const Call *call, const Value *arguments, Value *result) {
    return edit_path(call, arguments,
                     call->argument_count == 4 && arguments[3].boolean ? EDIT_INSERT_AFTER
                                                                       : EDIT_INSERT_BEFORE,
                     result);
}

static Status remove_index(const Call *call, const Value *arguments, Value *result) {
    Text json = value_json(arguments);
    TRY(require_container(call, json));
    if (json_kind(json) == JSON_OBJECT)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "cannot delete from object using integer index");
    TRY(print_container(&(Edit){call, EDIT_REMOVE}, json, 0,
                        json_find_index(json, arguments[1].int32), (Text){0}, false));
    return return_json_buffer(call, result);
}

static Status print_without_nulls(Buffer *buffer, Text json, bool strips_arrays) {
    if (json.size > EFFORT_BETWEEN_CHECKS) TRY(context_check_interrupt(buffer->context));
    if (json_kind(json) < JSON_ARRAY) {
        print(buffer, json);
        return STATUS_OK;
    }
    TRY(context_check_stack(buffer->context));
    open_like(buffer, json);
    for (JsonMembers members = json_members(json); json_next_member(&members);) {
        if (json_kind(members.value) == JSON_NULL && (members.is_object || strips_arrays)) continue;
        start_member(buffer, members.key);
        TRY(print_without_nulls(buffer, members.value, strips_arrays));
    }
    close_like(buffer, json);
    return STATUS_OK;
}

static Status strip_nulls(const Call *call, const Value *arguments, Value *result) {
    TRY(print_without_nulls(call->buffer, value_json(arguments),
                            call->argument_count > 1 && arguments[1].boolean));
    return return_json_buffer(call, result);
}

static void print_indented(Buffer *buffer, Text json, int indent) {
    if (json_kind(json) < JSON_ARRAY) {
        print(buffer, json);
        return;
    }
    const char *separator = "";
    open_like(buffer, json);
    for (JsonMembers members = json_members(json); json_next_member(&members); separator = ",") {
        buffer_format(buffer, "%s\n%*s", separator, indent + 4, "");
        print(buffer, members.key);
        if (members.is_object) buffer_print(buffer, ": ");
        print_indented(buffer, members.value, indent + 4);
    }
    buffer_format(buffer, "\n%*s", indent, "");
    close_like(buffer, json);
}

static Status pretty(const Call *call, const Value *arguments, Value *result) {
    print_indented(call->buffer, value_json(arguments), 0);
    return return_buffer(call, result);
}

static const Function functions[] = {
    {"||", JSONB, {JSONB, JSONB}, STRICT(concatenate)},
    {"jsonb_concat", JSONB, {JSONB, JSONB}, STRICT(concatenate)},
    {"-", JSONB, {JSONB, TEXT}, STRICT(remove_names)},
    {"-", JSONB, {JSONB, TEXT_ARRAY}, STRICT(remove_names)},
    {"-", JSONB, {JSONB, INTEGER}, STRICT(remove_index)},
    {"jsonb_delete", JSONB, {JSONB, TEXT}, STRICT(remove_names)},
    {"jsonb_delete", JSONB, {JSONB, INTEGER}, STRICT(remove_index)},
    {"#-", JSONB, {JSONB, TEXT_ARRAY}, STRICT(remove_path)},
    {"jsonb_delete_path", JSONB, {JSONB, TEXT_ARRAY}, STRICT(remove_path)},
    {"jsonb_set", JSONB, {JSONB, TEXT_ARRAY, JSONB, BOOLEAN}, 1, STRICT(set_path)},
    {"jsonb_insert", JSONB, {JSONB, TEXT_ARRAY, JSONB, BOOLEAN}, 1, STRICT(insert_at_path)},
    {"json_strip_nulls", JSON, {JSON, BOOLEAN}, 1, STRICT(strip_nulls)},
    {"jsonb_strip_nulls", JSONB, {JSONB, BOOLEAN}, 1, STRICT(strip_nulls)},
    {"jsonb_pretty", TEXT, {JSONB}, TOTAL(pretty)},
};
FUNCTION_TABLE(json_changing_functions, functions);

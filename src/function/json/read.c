// Looking into json and jsonb values.
#include "base/effort.h"
#include "data/scanner.h"
#include "function/json/json.h"
#include "function/registry.h"
#include "function/set/set.h"

Status json_find_key(Arena *scratch, Text json, Text key, Text *found) {
    *found = (Text){0};
    if (json_kind(json) != JSON_OBJECT) return STATUS_OK;
    for (JsonMembers members = json_members(json); json_next_member(&members);) {
        Text name;
        if (members.key.size < key.size + 2) continue;
        TRY(json_read_string(scratch, members.key, &name));
        if (text_equal(name, key)) *found = members.value;
    }
    return STATUS_OK;
}

Text json_find_index(Text json, int64_t index) {
    if (json_kind(json) != JSON_ARRAY) return (Text){0};
    if (index < 0) index += json_count_members(json);
    for (JsonMembers members = json_members(json); index >= 0 && json_next_member(&members);
         index--) {
        if (index == 0) return members.value;
    }
    return (Text){0};
}

bool json_read_index(Text step, int64_t *index) {
    Scanner scanner = scanner_of(step);
    scanner_skip_spaces(&scanner);
    int sign = scanner_sign(&scanner);
    bool is_number =
        scanner_number(&scanner, index) && scanner_is_done(&scanner) && *index <= INT32_MAX;
    *index *= sign;
    return is_number;
}

// As JSON, or as text: a string's contents, with NULL for null.
static Status return_member(const Call *call, bool is_text, Text json, Value *result) {
    if (!json.data || (is_text && json_kind(json) == JSON_NULL)) return return_null(result);
    if (is_text && json_kind(json) == JSON_STRING)
        TRY(json_read_string(call->scratch, json, &json));
    return return_borrowed(result, json);
}

static bool wants_text(const Call *call) { return call->result_type.kind == TYPE_TEXT; }

static Status by_key(const Call *call, const Value *arguments, Value *result) {
    Text found;
    TRY(json_find_key(call->scratch, value_json(arguments), value_text(&arguments[1]), &found));
    return return_member(call, wants_text(call), found, result);
}

// A jsonb scalar is also an array of itself.
static Status by_index(const Call *call, const Value *arguments, Value *result) {
    Text json = value_json(arguments);
    int32_t index = arguments[1].int32;
    bool is_itself = call_type(call, 0).kind == TYPE_JSONB && json_kind(json) < JSON_ARRAY &&
                     (index == 0 || index == -1);
    return return_member(call, wants_text(call), is_itself ? json : json_find_index(json, index),
                         result);
}

static Status follow(const Call *call, Text json, ValueList path, Value *result) {
    Effort effort = {call->scratch->context};
    for (uint32_t i = 0; i < path.count && json.data; i++) {
        TRY(effort_spend(&effort, json.size));
        int64_t index;
        if (path.items[i].is_null) return return_null(result);
        if (json_kind(json) == JSON_ARRAY && json_read_index(value_text(&path.items[i]), &index))
            json = json_find_index(json, index);
        else
            TRY(json_find_key(call->scratch, json, value_text(&path.items[i]), &json));
    }
    return return_member(call, wants_text(call), json, result);
}

static Status by_steps(const Call *call, const Value *arguments, Value *result) {
    return follow(call, value_json(arguments),
                  (ValueList){(Value *)arguments + 1, call->argument_count - 1}, result);
}

static Status by_path(const Call *call, const Value *arguments, Value *result) {
    ValueList path = {0};
    TRY(array_append_items(call->scratch, call_type(call, 1), &arguments[1].string, &path));
    return follow(call, value_json(arguments), path, result);
}

static Status kind_of(const Call *call, const Value *arguments, Value *result) {
    return return_borrowed(result, text_of(json_kind_name(json_kind(value_json(arguments)))));
}

static Status require_kind(const Call *call, Text json, JsonKind wanted) {
    if (json_kind(json) == wanted) return STATUS_OK;
    return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "this function needs a JSON %s, and was given a JSON %s",
                     json_kind_name(wanted), json_kind_name(json_kind(json)));
}

static Status array_length(const Call *call, const Value *arguments, Value *result) {
    TRY(require_kind(call, value_json(arguments), JSON_ARRAY));
    return return_integer(call, result, json_count_members(value_json(arguments)));
}

// The cursor counts the bytes that have been passed.
static Status next_member(const Call *call, const Value *arguments, JsonKind kind,
                          SetCursor *cursor, JsonMembers *members, bool *is_done) {
    Text json = value_json(arguments);
    TRY(require_kind(call, json, kind));
    *members = json_members(json);
    members->next += cursor->position;
    *is_done = !json_next_member(members);
    cursor->position = (uint64_t)(members->next - json.data) - 1;
    return STATUS_OK;
}

static Status next_element(const Call *call, const Value *arguments, SetCursor *cursor,
                           Value *columns, bool *is_done) {
    JsonMembers members;
    TRY(next_member(call, arguments, JSON_ARRAY, cursor, &members, is_done));
    return *is_done ? STATUS_OK : return_member(call, wants_text(call), members.value, columns);
}

static Status next_pair(const Call *call, const Value *arguments, SetCursor *cursor, bool is_text,
                        Value *columns, bool *is_done) {
    JsonMembers members;
    TRY(next_member(call, arguments, JSON_OBJECT, cursor, &members, is_done));
    if (*is_done) return STATUS_OK;
    TRY(return_member(call, true, members.key, &columns[0]));
    return return_member(call, is_text, members.value, &columns[1]);
}
static Status next_json_pair(const Call *call, const Value *arguments, SetCursor *cursor,
                             Value *columns, bool *is_done) {
    return next_pair(call, arguments, cursor, false, columns, is_done);
}
static Status next_text_pair(const Call *call, const Value *arguments, SetCursor *cursor,
                             Value *columns, bool *is_done) {
    return next_pair(call, arguments, cursor, true, columns, is_done);
}
SET_KERNEL(elements, next_element)
SET_KERNEL(keys, next_json_pair)
SET_KERNEL(json_pairs, next_json_pair, .second_column = JSON)
SET_KERNEL(jsonb_pairs, next_json_pair, .second_column = JSONB)
SET_KERNEL(text_pairs, next_text_pair, .second_column = TEXT)

static Status name_value(Arena *arena, uint32_t count, const Value *const *constants,
                         Resolution *resolution) {
    bool is_of_pairs = resolution->function->set != elements;
    Type type = resolution->function->set == text_pairs ? type_of(TYPE_TEXT)
                                                        : resolution->argument_types[0];
    if (is_of_pairs) {
        TRY(LIST_APPEND(arena, &resolution->column_names, "key"));
        TRY(LIST_APPEND(arena, &resolution->column_types, type_of(TYPE_TEXT)));
    }
    TRY(LIST_APPEND(arena, &resolution->column_names, "value"));
    return LIST_APPEND(arena, &resolution->column_types,
                       is_of_pairs ? type : resolution->result_type);
}

static Status includes(Effort *effort, Text whole, Text part, bool *is_included);

// Canonical keys are equal when their spellings are. They are also in one order, so the search for
// a key goes on from where the last one was found.
static Status find_including(Effort *effort, JsonMembers *members, Text key, Text part,
                             bool *is_found) {
    for (*is_found = false; !*is_found && json_next_member(members);) {
        TRY(effort_spend(effort, members->key.size + members->value.size + part.size));
        if (text_equal(members->key, key)) TRY(includes(effort, members->value, part, is_found));
    }
    return STATUS_OK;
}

static Status includes(Effort *effort, Text whole, Text part, bool *is_included) {
    JsonKind kind = json_kind(part);
    *is_included =
        kind == json_kind(whole) && (kind >= JSON_ARRAY || jsonb_compare(whole, part) == 0);
    if (!*is_included || kind < JSON_ARRAY) return STATUS_OK;
    JsonMembers members = json_members(whole);
    for (JsonMembers wanted = json_members(part); *is_included && json_next_member(&wanted);) {
        if (kind == JSON_ARRAY) members = json_members(whole);
        TRY(find_including(effort, &members, wanted.key, wanted.value, is_included));
    }
    return STATUS_OK;
}

// Only at the top does an array contain a bare scalar.
static Status includes_at_top(const Call *call, Text whole, Text part, Value *result) {
    Effort effort = {call->scratch->context};
    bool is_included;
    if (json_kind(whole) == JSON_ARRAY && json_kind(part) < JSON_ARRAY) {
        JsonMembers members = json_members(whole);
        TRY(find_including(&effort, &members, members.key, part, &is_included));
    } else {
        TRY(includes(&effort, whole, part, &is_included));
    }
    return return_boolean(result, is_included);
}

static Status contains(const Call *call, const Value *arguments, Value *result) {
    return includes_at_top(call, value_json(&arguments[0]), value_json(&arguments[1]), result);
}
static Status is_contained(const Call *call, const Value *arguments, Value *result) {
    return includes_at_top(call, value_json(&arguments[1]), value_json(&arguments[0]), result);
}

static Status has_string(const Call *call, const Value *arguments, Value *result) {
    Text json = value_json(arguments), found;
    if (json_kind(json) == JSON_OBJECT) {
        TRY(json_find_key(call->scratch, json, value_text(&arguments[1]), &found));
        return return_boolean(result, found.data != NULL);
    }
    call->buffer->size = 0;
    json_print_string(call->buffer, value_text(&arguments[1]));
    TRY(buffer_status(call->buffer));
    return includes_at_top(call, json, buffer_text(call->buffer), result);
}

static Status has_strings(const Call *call, const Value *arguments, bool needs_all, Value *result) {
    Array strings = array_open(call_type(call, 1), &arguments[1].string);
    Effort effort = {call->scratch->context};
    result->boolean = needs_all;
    for (uint32_t i = 0; i < strings.count && result->boolean == needs_all; i++) {
        TRY(effort_spend(&effort, arguments[0].string.size));
        Value pair[2] = {arguments[0], array_get(&strings, i)};
        if (!pair[1].is_null) TRY(has_string(call, pair, result));
    }
    return STATUS_OK;
}
static Status has_any(const Call *call, const Value *arguments, Value *result) {
    return has_strings(call, arguments, false, result);
}
static Status has_all(const Call *call, const Value *arguments, Value *result) {
    return has_strings(call, arguments, true, result);
}

// A json value can hold escapes that text cannot, so only the readers of jsonb never fail.
#define READER(type, kernel) STRICT(kernel), .is_infallible = (type) == JSONB
#define READERS(type, prefix, pairs)                                                               \
    {"->", type, {type, TEXT}, READER(type, by_key)},                                              \
        {"->>", TEXT, {type, TEXT}, READER(type, by_key)},                                         \
        {"->", type, {type, INTEGER}, READER(type, by_index)},                                     \
        {"->>", TEXT, {type, INTEGER}, READER(type, by_index)},                                    \
        {"#>", type, {type, TEXT_ARRAY}, READER(type, by_path)},                                   \
        {"#>>", TEXT, {type, TEXT_ARRAY}, READER(type, by_path)},                                  \
        {prefix "_extract_path", type, {type, TEXT}, .is_variadic = true, READER(type, by_steps)}, \
        {prefix "_extract_path_text",                                                              \
         TEXT,                                                                                     \
         {type, TEXT},                                                                             \
         .is_variadic = true,                                                                      \
         READER(type, by_steps)},                                                                  \
        {prefix "_typeof", TEXT, {type}, TOTAL(kind_of)},                                          \
        {prefix "_array_length", INTEGER, {type}, STRICT(array_length)},                           \
        {prefix "_array_elements", type, {type}, SET(elements), .refine = name_value},             \
        {prefix "_array_elements_text", TEXT, {type}, SET(elements), .refine = name_value},        \
        {prefix "_object_keys", TEXT, {type}, SET(keys)},                                          \
        {prefix "_each", TEXT, {type}, SET(pairs), .refine = name_value}, {                        \
        prefix "_each_text", TEXT, {type}, SET(text_pairs), .refine = name_value                   \
    }

static const Function functions[] = {
    READERS(JSON, "json", json_pairs),
    READERS(JSONB, "jsonb", jsonb_pairs),
    {"@>", BOOLEAN, {JSONB, JSONB}, TOTAL(contains)},
    {"<@", BOOLEAN, {JSONB, JSONB}, TOTAL(is_contained)},
    {"?", BOOLEAN, {JSONB, TEXT}, TOTAL(has_string)},
    {"?|", BOOLEAN, {JSONB, TEXT_ARRAY}, TOTAL(has_any)},
    {"?&", BOOLEAN, {JSONB, TEXT_ARRAY}, TOTAL(has_all)},
    {"jsonb_contains", BOOLEAN, {JSONB, JSONB}, TOTAL(contains)},
    {"jsonb_contained", BOOLEAN, {JSONB, JSONB}, TOTAL(is_contained)},
    {"jsonb_exists", BOOLEAN, {JSONB, TEXT}, TOTAL(has_string)},
    {"jsonb_exists_any", BOOLEAN, {JSONB, TEXT_ARRAY}, TOTAL(has_any)},
    {"jsonb_exists_all", BOOLEAN, {JSONB, TEXT_ARRAY}, TOTAL(has_all)},
};
FUNCTION_TABLE(json_reading_functions, functions);

// The functions of pg_catalog that PostgreSQL's clients call to learn about a database.
#include "data/array.h"
#include "data/session.h"
#include "function/registry.h"
#include "function/set/set.h"

enum { UTF8_ENCODING = 6 };

static Status find_calls(const Call *call, const SessionCalls **calls) {
    const Session *session = call->scratch->context->session;
    *calls = session ? session->calls : NULL;
    return *calls
               ? STATUS_OK
               : call_fail(call, SQLSTATE_FEATURE_NOT_SUPPORTED, "there is no catalog to ask here");
}

// An object is given by its oid, or by text that is its name or its oid.
static Status read_oid(const Call *call, const Value *argument, int64_t *oid) {
    if (type_is_text(call_type(call, 0)))
        return text_form_parse(call->scratch, type_of_alias(ALIAS_REGCLASS), value_text(argument),
                               oid);
    if (!type_is_integer(call_type(call, 0)))
        return call_fail(call, SQLSTATE_DATATYPE_MISMATCH,
                         "an object is named by an oid or by text");
    *oid = (int64_t)call_integer(call, argument, 0);
    return STATUS_OK;
}

static Status ask_about(const Call *call, ObjectFact fact, int64_t oid, const Value *detail,
                        Type type, Value *result) {
    const SessionCalls *calls;
    TRY(find_calls(call, &calls));
    Buffer answer = {.context = call->scratch->context};
    Text text;
    calls->describe_object(&answer, fact, oid, detail);
    TRY(buffer_finish(&answer, call->scratch, &text));
    return text.size == 0 ? return_null(result)
                          : text_form_parse(call->scratch, type, text, result);
}

static Status ask(const Call *call, ObjectFact fact, const Value *arguments, bool has_detail,
                  Value *result) {
    int64_t oid;
    TRY(read_oid(call, arguments, &oid));
    return ask_about(call, fact, oid, has_detail && call->argument_count > 1 ? &arguments[1] : NULL,
                     call->result_type, result);
}

#define QUESTION(name, fact, has_detail)                                          \
    static Status name(const Call *call, const Value *arguments, Value *result) { \
        return ask(call, fact, arguments, has_detail, result);                    \
    }
QUESTION(is_visible, FACT_IS_VISIBLE, false)
QUESTION(index_definition, FACT_INDEX_DEFINITION, true)
QUESTION(constraint_definition, FACT_CONSTRAINT_DEFINITION, false)
QUESTION(view_definition, FACT_VIEW_DEFINITION, false)
QUESTION(partition_key, FACT_PARTITION_KEY, false)
QUESTION(object_comment, FACT_COMMENT, false)
QUESTION(column_comment, FACT_COMMENT, true)
QUESTION(serial_sequence, FACT_SERIAL_SEQUENCE, true)
QUESTION(relation_size, FACT_SIZE, false)

// Every name reaches the one database.
static Status database_size(const Call *call, const Value *arguments, Value *result) {
    return ask_about(call, FACT_DATABASE_SIZE, 0, NULL, call->result_type, result);
}

// The relation itself, if it has to do with partitioning, and then its parents.
static Status next_ancestor(const Call *call, const Value *arguments, SetCursor *cursor,
                            Value *columns, bool *is_done) {
    if (cursor->position++ == 0) TRY(read_oid(call, arguments, &cursor->state.int64));
    columns[0] = cursor->state;
    TRY(ask_about(call, FACT_PARENT, columns[0].int64, NULL, type_of(TYPE_BIGINT), &cursor->state));
    *is_done = cursor->state.is_null;
    return STATUS_OK;
}
SET_KERNEL(ancestors, next_ancestor)

static Status next_numbered(const Call *call, const Value *arguments, SetCursor *cursor,
                            Value *columns, bool *is_done) {
    Array array = array_open(call_type(call, 0), &arguments[0].string);
    *is_done = cursor->position == array.count;
    if (*is_done) return STATUS_OK;
    columns[0] = array_get(&array, (uint32_t)cursor->position++);
    columns[1] = value_from_integer(type_of(TYPE_INTEGER), cursor->position);
    return STATUS_OK;
}
SET_KERNEL(numbered_elements, next_numbered, INTEGER)

static Status name_numbered_columns(Arena *arena, uint32_t count, const Value *const *constants,
                                    Resolution *resolution) {
    TRY(LIST_APPEND(arena, &resolution->column_types, resolution->result_type));
    TRY(LIST_APPEND(arena, &resolution->column_types, type_of(TYPE_INTEGER)));
    TRY(LIST_APPEND(arena, &resolution->column_names, "x"));
    return LIST_APPEND(arena, &resolution->column_names, "n");
}

static Status give_regclass(Arena *arena, uint32_t count, const Value *const *constants,
                            Resolution *resolution) {
    resolution->result_type = type_of_alias(ALIAS_REGCLASS);
    return STATUS_OK;
}

static Status name_ancestors(Arena *arena, uint32_t count, const Value *const *constants,
                             Resolution *resolution) {
    resolution->result_type = type_of_alias(ALIAS_REGCLASS);
    TRY(LIST_APPEND(arena, &resolution->column_types, resolution->result_type));
    return LIST_APPEND(arena, &resolution->column_names, "relid");
}

static Status give_regtype(Arena *arena, uint32_t count, const Value *const *constants,
                           Resolution *resolution) {
    resolution->result_type = type_of_alias(ALIAS_REGTYPE);
    return STATUS_OK;
}

static Status try_lookup(const Call *call, const Value *arguments, Value *result) {
    if (text_form_parse(call->scratch, call->result_type, value_text(arguments), result) ==
        STATUS_OK)
        return STATUS_OK;
    return error_is(call_error(call), "42") || error_is(call_error(call), "0A")
               ? return_null(result)
               : STATUS_FAILED;
}

static Status format_type(const Call *call, const Value *arguments, Value *result) {
    Type type;
    if (arguments[0].is_null) return return_null(result);
    if (!type_from_oid((uint32_t)arguments[0].int64, &type))
        return return_borrowed(result, text_of(arguments[0].int64 == 0 ? "-" : "???"));
    buffer_print(
        call->buffer,
        type_name(arguments[1].is_null ? type : type_with_modifier(type, arguments[1].int32)).text);
    return return_buffer(call, result);
}

static Status return_setting(const Call *call, const char *name, Value *result) {
    const SessionCalls *calls;
    const char *value;
    TRY(find_calls(call, &calls));
    TRY(calls->read_setting(call->scratch, name, &value));
    return value ? text_form_parse(call->scratch, call->result_type, text_of(value), result)
                 : return_null(result);
}

#define SETTING(kernel, name)                                                       \
    static Status kernel(const Call *call, const Value *arguments, Value *result) { \
        return return_setting(call, name, result);                                  \
    }
SETTING(user_name, "session_authorization")
SETTING(database_name, "database_name")
SETTING(schema_name, "current_schema")
SETTING(backend_number, "backend_pid")
SETTING(temporary_schema, "temporary_schema_oid")

static Status schema_names(const Call *call, const Value *arguments, Value *result) {
    return return_setting(call, arguments[0].boolean ? "implicit_schemas" : "current_schemas",
                          result);
}

static Status version_text(const Call *call, const Value *arguments, Value *result) {
    TRY(return_setting(call, "server_version", result));
    buffer_format(call->buffer, "PostgreSQL %.*s", TEXT_ARGUMENTS(value_text(result)));
    *result = (Value){.int128 = 0};
    return return_buffer(call, result);
}

static Status last_sequence_value(const Call *call, const Value *arguments, Value *result) {
    const SessionCalls *calls;
    TRY(find_calls(call, &calls));
    return calls->sequence_current(call->scratch->context, 0, &result->int64);
}

static Status encoding_name(const Call *call, const Value *arguments, Value *result) {
    return return_borrowed(result, text_of(arguments[0].int32 == UTF8_ENCODING ? "UTF8" : ""));
}

static Status pretty_size(const Call *call, const Value *arguments, Value *result) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    Int128 size = arguments[0].int64, magnitude = size < 0 ? -size : size, shown = magnitude;
    size_t unit = 0;
    while (shown >= 10 * 1024 && unit + 1 < COUNT_OF(units))
        shown = ((magnitude >> (10 * ++unit - 1)) + 1) / 2;
    buffer_format(call->buffer, "%s%lld %s", size < 0 ? "-" : "", (long long)shown, units[unit]);
    return return_buffer(call, result);
}

static Status always_true(const Call *call, const Value *arguments, Value *result) {
    return return_boolean(result, true);
}
static Status always_false(const Call *call, const Value *arguments, Value *result) {
    return return_boolean(result, false);
}
static Status always_null(const Call *call, const Value *arguments, Value *result) {
    return return_null(result);
}

#define CONSULTS STABLE, .reads_session = true, .needs_one_thread = true
#define ASKS(kernel) STRICT(kernel), CONSULTS

static const Function functions[] = {
    {"version", TEXT, {}, ASKS(version_text)},
    {"current_user", TEXT, {}, ASKS(user_name)},
    {"session_user", TEXT, {}, ASKS(user_name)},
    {"pg_get_userbyid", TEXT, {BIGINT}, ASKS(user_name)},
    {"current_database", TEXT, {}, ASKS(database_name)},
    {"current_catalog", TEXT, {}, ASKS(database_name)},
    {"current_schema", TEXT, {}, ASKS(schema_name)},
    {"current_schemas", TEXT_ARRAY, {BOOLEAN}, ASKS(schema_names)},
    {"pg_backend_pid", INTEGER, {}, ASKS(backend_number)},
    {"lastval",
     BIGINT,
     {},
     STRICT(last_sequence_value),
     .volatility = VOLATILITY_VOLATILE,
     .needs_one_thread = true},
    {"pg_my_temp_schema", BIGINT, {}, ASKS(temporary_schema)},

    {"to_regclass", BIGINT, {TEXT}, ASKS(try_lookup), .refine = give_regclass},
    {"to_regtype", BIGINT, {TEXT}, STRICT(try_lookup), .refine = give_regtype},
    {"format_type", TEXT, {BIGINT, INTEGER}, .row = format_type},
    {"pg_table_is_visible", BOOLEAN, {ANY_SCALAR}, ASKS(is_visible)},
    {"pg_get_indexdef", TEXT, {ANY_SCALAR, INTEGER, BOOLEAN}, 2, ASKS(index_definition)},
    {"pg_get_constraintdef", TEXT, {ANY_SCALAR, BOOLEAN}, 1, ASKS(constraint_definition)},
    {"pg_get_viewdef", TEXT, {ANY_SCALAR, ANY_SCALAR}, 1, ASKS(view_definition)},
    {"pg_get_partkeydef", TEXT, {ANY_SCALAR}, ASKS(partition_key)},
    {"pg_get_serial_sequence", TEXT, {TEXT, TEXT}, ASKS(serial_sequence)},
    {"obj_description", TEXT, {ANY_SCALAR, TEXT}, 1, ASKS(object_comment)},
    {"col_description", TEXT, {ANY_SCALAR, INTEGER}, ASKS(column_comment)},
    {"pg_relation_size", BIGINT, {ANY_SCALAR}, ASKS(relation_size)},
    {"pg_table_size", BIGINT, {ANY_SCALAR}, ASKS(relation_size)},
    {"pg_total_relation_size", BIGINT, {ANY_SCALAR}, ASKS(relation_size)},
    {"pg_database_size", BIGINT, {ANY_SCALAR}, ASKS(database_size)},
    {"pg_partition_ancestors",
     BIGINT,
     {ANY_SCALAR},
     SET(ancestors),
     CONSULTS,
     .refine = name_ancestors},
    {"_pg_expandarray", ELEMENT, {ARRAY}, SET(numbered_elements), .refine = name_numbered_columns},
    {"pg_encoding_to_char", TEXT, {INTEGER}, TOTAL(encoding_name)},
    {"pg_size_pretty", TEXT, {BIGINT}, TOTAL(pretty_size)},
    // The catalog's expressions are already SQL.
    {"pg_get_expr", TEXT, {TEXT, BIGINT, BOOLEAN}, 1, TOTAL(return_first_argument)},

    // Every type is built in, the one user may do anything, and there are no replicas.
    {"pg_type_is_visible", BOOLEAN, {BIGINT}, TOTAL(always_true)},
    {"pg_function_is_visible", BOOLEAN, {BIGINT}, TOTAL(always_true)},
    {"pg_collation_is_visible", BOOLEAN, {BIGINT}, TOTAL(always_true)},
    {"has_table_privilege", BOOLEAN, {ANY_SCALAR, ANY_SCALAR, TEXT}, 1, TOTAL(always_true)},
    {"has_schema_privilege", BOOLEAN, {ANY_SCALAR, ANY_SCALAR, TEXT}, 1, TOTAL(always_true)},
    {"has_database_privilege", BOOLEAN, {ANY_SCALAR, ANY_SCALAR, TEXT}, 1, TOTAL(always_true)},
    {"pg_has_role", BOOLEAN, {ANY_SCALAR, ANY_SCALAR, TEXT}, 1, TOTAL(always_true)},
    {"pg_is_in_recovery", BOOLEAN, {}, TOTAL(always_false)},
    {"pg_relation_is_publishable", BOOLEAN, {ANY_SCALAR}, TOTAL(always_false)},
    // No lock is ever held, but connection pools release them all.
    {"pg_advisory_unlock_all", TEXT, {}, .row = always_null},
    // As for any oid that names no such thing.
    {"pg_get_triggerdef", TEXT, {BIGINT, BOOLEAN}, 1, .row = always_null},
    {"pg_get_ruledef", TEXT, {BIGINT, BOOLEAN}, 1, .row = always_null},
    {"pg_get_function_result", TEXT, {BIGINT}, .row = always_null},
    {"pg_get_function_arguments", TEXT, {BIGINT}, .row = always_null},
    {"pg_get_statisticsobjdef_columns", TEXT, {BIGINT}, .row = always_null},
    {"shobj_description", TEXT, {BIGINT, TEXT}, .row = always_null},
};
FUNCTION_TABLE(catalog_functions, functions);

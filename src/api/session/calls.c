// What functions such as nextval and current_setting ask of their connection.
#include "api/session/block.h"
#include "api/system/system.h"
#include "data/array.h"
#include "data/text_form.h"

// These run on one thread, but not always under the connection's own Context.
static Status relay(Context *context, Status status) {
    const Error *error = &context_connection(context)->error;
    if (status != STATUS_OK && context->error != error) *context->error = *error;
    return status;
}

static Status add_schema(Arena *arena, ValueList *schemas, const char *name) {
    return LIST_APPEND(arena, schemas, (Value){.string = string_of(name, strlen(name))});
}

// The schemas of the search path that exist, as an array's text.
static Status list_schemas(Arena *arena, bool has_implicit, const char **value) {
    FreshetConnection *connection = context_connection(arena->context);
    const Catalog *catalog = catalog_current(connection->catalog);
    ValueList schemas = {0};
    if (has_implicit && catalog_has_schema(catalog, connection->temporary_schema))
        TRY(add_schema(arena, &schemas, connection->temporary_schema));
    if (has_implicit) TRY(add_schema(arena, &schemas, "pg_catalog"));
    LIST_EACH (name, connection->settings.values[SETTING_SEARCH_PATH]->names) {
        if (schema_oid(catalog, *name)) TRY(add_schema(arena, &schemas, *name));
    }
    String array, text;
    TRY(array_make(arena, type_of(TYPE_TEXT), schemas, &array));
    TRY(text_form_string(arena, type_array_of(type_of(TYPE_TEXT)), &array, &text));
    return ALLOCATED(*value = arena_copy_text(arena, string_data(&text), text.size));
}

// Beside the settings, it knows the facts that current_schema() and its kin give.
static Status read_setting(Arena *arena, const char *name, const char **value) {
    FreshetConnection *connection = context_connection(arena->context);
    if (name_equal(name, "current_schemas") || name_equal(name, "implicit_schemas"))
        return list_schemas(arena, name[0] == 'i', value);
    if (name_equal(name, "backend_pid"))
        return ALLOCATED(*value = arena_format(arena, "%u", connection->id));
    if (name_equal(name, "temporary_schema_oid"))
        return ALLOCATED(*value =
                             arena_format(arena, "%u",
                                          (uint32_t)schema_oid(catalog_current(connection->catalog),
                                                               connection->temporary_schema)));
    const char *text = NULL;
    if (name_equal(name, "current_schema"))
        text = connection_current_schema(connection);
    else if (name_equal(name, "database_name"))
        text = DATABASE_NAME;
    else if (connection_show(connection, name, &text) != STATUS_OK &&
             !error_is(&connection->error, "42"))
        return relay(arena->context, STATUS_FAILED);
    *value = text ? arena_copy_text(arena, text, strlen(text)) : NULL;
    return text ? ALLOCATED(*value) : STATUS_OK;
}

static Status write_setting(Context *context, const char *name, const char *value, bool is_local) {
    FreshetConnection *connection = context_connection(context);
    Status status = connection_set(connection, name, value, is_local);
    if (!connection->block.is_open) block_commit_settings(connection);
    return relay(context, status);
}

static Status find_sequence(FreshetConnection *connection, int64_t oid, const Relation **sequence) {
    *sequence = catalog_latest(connection->catalog, (RelationId)oid);
    if (*sequence && (*sequence)->kind == RELATION_SEQUENCE) return STATUS_OK;
    if (*sequence)
        return error_set(&connection->error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a sequence",
                         (*sequence)->name);
    return error_set(&connection->error, SQLSTATE_UNDEFINED_TABLE,
                     "there is no sequence with OID %lld", (long long)oid);
}

static Status find_to_change(FreshetConnection *connection, const char *function, int64_t oid,
                             const Relation **sequence) {
    TRY(find_sequence(connection, oid, sequence));
    if (!connection->block.is_read_only || (*sequence)->is_temporary) return STATUS_OK;
    return error_set(&connection->error, SQLSTATE_READ_ONLY_TRANSACTION,
                     "cannot execute %s() in a read-only transaction", function);
}

static Status next_value(Context *context, int64_t oid, int64_t *value) {
    FreshetConnection *connection = context_connection(context);
    const Relation *sequence;
    TRY(relay(context, find_to_change(connection, "nextval", oid, &sequence)));
    connection->last_sequence = sequence->id;
    return relay(context, sequence_next(connection->catalog, sequence, value));
}

// An oid of zero asks for lastval().
static Status current_value(Context *context, int64_t oid, int64_t *value) {
    FreshetConnection *connection = context_connection(context);
    if (oid == 0) oid = connection->last_sequence;
    if (oid == 0)
        return error_set(context->error, SQLSTATE_OBJECT_NOT_READY,
                         "lastval is not yet defined in this session");
    const Relation *sequence;
    TRY(relay(context, find_sequence(connection, oid, &sequence)));
    return relay(context, sequence_current(connection->catalog, sequence, value));
}

static Status set_value(Context *context, int64_t oid, int64_t value, bool is_used) {
    FreshetConnection *connection = context_connection(context);
    const Relation *sequence;
    TRY(relay(context, find_to_change(connection, "setval", oid, &sequence)));
    return relay(context, sequence_set(connection->catalog, sequence, value, is_used));
}

static void notify(Context *context, const Error *notice) {
    connection_notify(context_connection(context), notice);
}

const SessionCalls connection_calls = {
    .read_setting = read_setting,
    .write_setting = write_setting,
    .sequence_next = next_value,
    .sequence_current = current_value,
    .sequence_set = set_value,
    .notify = notify,
    .find_object = system_find_object,
    .print_object = system_print_object,
    .describe_object = system_describe_object,
};

// Binding values to parameters.
#include "api/statement/statement.h"
#include "data/text_form.h"

void parameters_release(FreshetStatement *statement) {
    Parameters *parameters = &statement->parameters;
    for (uint32_t i = 0; parameters->rooms && i < parameters->types.count; i++)
        buffer_release(&parameters->rooms[i].bytes);
    *parameters = (Parameters){0};
}

Status parameters_check(FreshetStatement *statement) {
    for (uint32_t i = 0; i < statement->parameters.types.count; i++) {
        if (!statement->parameters.rooms[i].is_set)
            return error_set(&statement->connection->error, SQLSTATE_UNDEFINED_PARAMETER,
                             "no value was bound to parameter $%u", i + 1);
    }
    return STATUS_OK;
}

Status parameter_store(FreshetStatement *statement, uint32_t index, Value value) {
    Parameters *parameters = &statement->parameters;
    ParameterRoom *room = &parameters->rooms[index];
    if (!value.is_null && type_is_string(parameters->types.items[index]) &&
        !string_is_inline(&value.string)) {
        room->bytes.size = 0;
        room->bytes.has_failed = false;
        buffer_append(&room->bytes, value.string.pointer, value.string.size);
        TRY(buffer_status(&room->bytes));
        value.string.pointer = room->bytes.data;
    }
    parameters->values[index] = value;
    parameters->unset_count -= !room->is_set;
    room->is_set = true;
    return STATUS_OK;
}

// What a caller gave for a parameter, and how to make that a value of its type.
typedef Status Converter(Arena *arena, Type type, const void *given, Value *value);

static ALWAYS_INLINE FreshetResult bind(FreshetStatement *statement, int parameter,
                                        Converter *convert, const void *given) {
    if (UNLIKELY(!statement)) return FRESHET_ERROR;
    FreshetConnection *connection = statement->connection;
    Parameters *parameters = &statement->parameters;
    uint32_t index = (uint32_t)parameter - 1;
    if (UNLIKELY(index >= parameters->types.count || statement->shape)) {
        error_set(&connection->error, SQLSTATE_UNDEFINED_PARAMETER, "there is no parameter $%d",
                  parameter);
        return FRESHET_ERROR;
    }
    Value value = {.int128 = 0, .is_null = !given};
    Arena *arena = &connection->call_arena;
    connection->context.interrupt = NULL; // It still tells how the last statement ended.
    Status status =
        given ? convert(arena, parameters->types.items[index], given, &value) : STATUS_OK;
    connection->context.interrupt = &connection->interrupt;
    if (status == STATUS_OK) status = parameter_store(statement, index, value);
    if (UNLIKELY(arena->size > 0)) arena_reset(arena);
    // Only now, because the value may have been one of the statement's own results.
    if (UNLIKELY(statement->state != STATEMENT_IDLE)) freshet_reset(statement);
    if (LIKELY(status == STATUS_OK)) return FRESHET_OK;
    // A step must not run with the value before, which the caller meant to replace.
    parameters->unset_count += parameters->rooms[index].is_set;
    parameters->rooms[index].is_set = false;
    return FRESHET_ERROR;
}

static Status convert_by_cast(Arena *arena, TypeKind from, Value given, Type type, Value *value) {
    if (!cast_is_allowed(type_of(from), type, CAST_ASSIGNMENT))
        return error_set(arena_error(arena), SQLSTATE_DATATYPE_MISMATCH,
                         "cannot bind a value of type %s to a parameter of type %s",
                         type_name(type_of(from)).text, type_name(type).text);
    Vector source = vector_constant(type_of(from), &given), result;
    TRY(cast_vector(arena, &source, 1, type, CAST_ASSIGNMENT, &result));
    *value = vector_get(&result, 0);
    return value_keep(arena, type, value);
}

static Status convert_boolean(Arena *arena, Type type, const void *given, Value *value) {
    value->boolean = *(const bool *)given;
    if (type.kind == TYPE_BOOLEAN) return STATUS_OK;
    return convert_by_cast(arena, TYPE_BOOLEAN, *value, type, value);
}

static ALWAYS_INLINE Status convert_int64(Arena *arena, Type type, const void *given,
                                          Value *value) {
    int64_t number = *(const int64_t *)given;
    if (type.kind == TYPE_INTEGER && number == (int32_t)number) {
        value->int32 = (int32_t)number;
        return STATUS_OK;
    }
    value->int64 = number;
    if (type.kind == TYPE_BIGINT) return STATUS_OK;
    return convert_by_cast(arena, TYPE_BIGINT, *value, type, value);
}

static Status convert_double(Arena *arena, Type type, const void *given, Value *value) {
    value->float64 = *(const double *)given;
    if (type.kind == TYPE_DOUBLE) return STATUS_OK;
    return convert_by_cast(arena, TYPE_DOUBLE, *value, type, value);
}

// Outside a transaction, 'now' and 'today' must not mean the time of the one before.
Status parameter_parse(Arena *arena, Type type, Text text, Value *value) {
    FreshetConnection *connection = context_connection(arena->context);
    if (type.kind >= TYPE_DATE && !connection->block.is_open)
        connection->session.transaction_time = database_now(connection->database);
    return text_form_parse(arena, type, text, value);
}

static Status convert_text(Arena *arena, Type type, const void *given, Value *value) {
    Text text = *(const Text *)given;
    TRY(check_given_text(arena_error(arena), text));
    return parameter_parse(arena, type, text, value);
}

static Status convert_binary(Arena *arena, Type type, const void *given, Value *value) {
    Text bytes = *(const Text *)given;
    TRY(string_check_size(arena_error(arena), bytes.size));
    return binary_form_parse(arena, type, bytes, value);
}

static Status convert_value(Arena *arena, Type type, const void *given, Value *value) {
    Vector vector;
    TRY(vector_from_public(arena, type, &(FreshetVector){given}, 0, 1, &vector));
    *value = vector_get(&vector, 0);
    return STATUS_OK;
}

FreshetResult freshet_bind_null(FreshetStatement *statement, int parameter) {
    return bind(statement, parameter, convert_value, NULL);
}

FreshetResult freshet_bind_boolean(FreshetStatement *statement, int parameter, bool value) {
    return bind(statement, parameter, convert_boolean, &value);
}

FreshetResult freshet_bind_int64(FreshetStatement *statement, int parameter, int64_t value) {
    return bind(statement, parameter, convert_int64, &value);
}

FreshetResult freshet_bind_double(FreshetStatement *statement, int parameter, double value) {
    return bind(statement, parameter, convert_double, &value);
}

FreshetResult freshet_bind_text(FreshetStatement *statement, int parameter, const char *text,
                                size_t size) {
    if (!text) return freshet_bind_null(statement, parameter);
    return bind(statement, parameter, convert_text,
                &(Text){text, size == FRESHET_TERMINATED ? strlen(text) : size});
}

FreshetResult freshet_bind_binary(FreshetStatement *statement, int parameter, const void *bytes,
                                  size_t size) {
    return bind(statement, parameter, convert_binary, bytes ? &(Text){bytes, size} : NULL);
}

FreshetResult freshet_bind_value(FreshetStatement *statement, int parameter, const void *value) {
    return bind(statement, parameter, convert_value, value);
}

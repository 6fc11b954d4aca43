// From text to a statement, and what a statement says about itself.
#include <stdio.h>

#include "api/command/command.h"
#include "syntax/parser.h"

Status statement_create(FreshetConnection *connection, FreshetStatement **created) {
    Context *context = &connection->context;
    FreshetStatement *statement;
    TRY(HEAP_NEW(context, statement, 1));
    statement->connection = connection;
    statement->syntax_arena.context = statement->plan_arena.context = context;
    statement->run_arena.context = statement->row_arena.context = context;
    statement->changed_rows = -1;
    statement->next = connection->statements;
    if (statement->next) statement->next->previous = statement;
    connection->statements = *created = statement;
    return STATUS_OK;
}

static void forget_compiled(FreshetStatement *statement) {
    arena_release(&statement->plan_arena);
    catalog_release(statement->compiled.catalog);
    statement->compiled = (Compiled){0};
}

void freshet_finalize(FreshetStatement *statement) {
    if (!statement) return;
    freshet_reset(statement);
    if (statement->shape) {
        shape_return(statement);
        return;
    }
    if (statement->next) statement->next->previous = statement->previous;
    *(statement->previous ? &statement->previous->next : &statement->connection->statements) =
        statement->next;
    parameters_release(statement);
    arena_release(&statement->row_arena);
    arena_release(&statement->run_arena);
    forget_compiled(statement);
    arena_release(&statement->syntax_arena);
    memory_free(statement);
}

static Status describe_column(Arena *arena, const char *name, Type type, FreshetColumn *column) {
    _Static_assert((int)FRESHET_ARRAY == (int)TYPE_ARRAY, "public types have the same numbers");
    if (type.kind == TYPE_UNKNOWN) type = type_of(TYPE_TEXT);
    TypeName spelled = type_name(type);
    *column = (FreshetColumn){
        .name = name,
        .type_name = arena_copy_text(arena, spelled.text, strlen(spelled.text)),
        .type = (FreshetType)type.kind,
        .element_type = (FreshetType)type.element,
        .precision = type_alias(type) ? 0 : type.precision,
        .scale = type.scale,
        .type_oid = type_oid(type),
        .type_size = type_stored_size(type),
        .type_modifier = type_modifier(type),
    };
    return ALLOCATED(column->type_name);
}

Status statement_set_parameters(FreshetStatement *statement, TypeList types) {
    Parameters *parameters = &statement->parameters;
    if (parameters->values) return STATUS_OK;
    Arena *arena = &statement->syntax_arena;
    uint32_t count = MAX(types.count, statement->syntax ? statement->syntax->parameter_count : 0);
    TRY(LIST_NEW(arena, &parameters->types, count));
    if (count == 0) return STATUS_OK;
    TRY(ARENA_NEW(arena, parameters->descriptions, count));
    TRY(ARENA_NEW(arena, parameters->rooms, count));
    for (uint32_t i = 0; i < count; i++) {
        bool is_known = i < types.count && types.items[i].kind != TYPE_UNKNOWN;
        parameters->types.items[i] = is_known ? types.items[i] : type_of(TYPE_TEXT);
        parameters->rooms[i].bytes.context = arena->context;
        TRY(describe_column(arena, "", parameters->types.items[i], &parameters->descriptions[i]));
    }
    parameters->unset_count = count;
    return ARENA_NEW(arena, parameters->values, count);
}

Status statement_returns_text(FreshetStatement *statement, NameList names) {
    Compiled *compiled = &statement->compiled;
    compiled->kind = FRESHET_QUERY;
    compiled->names = names;
    TRY(LIST_UNSHARE(&statement->plan_arena, &compiled->names));
    TRY(LIST_NEW(&statement->plan_arena, &compiled->types, names.count));
    LIST_EACH (type, compiled->types) *type = type_of(TYPE_TEXT);
    return STATUS_OK;
}

Status statement_describe_columns(FreshetStatement *statement) {
    Compiled *compiled = &statement->compiled;
    if (compiled->types.count == 0) return STATUS_OK;
    TRY(ARENA_NEW(&statement->plan_arena, compiled->columns, compiled->types.count));
    for (uint32_t i = 0; i < compiled->types.count; i++)
        TRY(describe_column(&statement->plan_arena, compiled->names.items[i],
                            compiled->types.items[i], &compiled->columns[i]));
    return STATUS_OK;
}

static Status compile_command(FreshetStatement *statement) {
    if (statement->command->compile) TRY(statement->command->compile(statement));
    TRY(statement_set_parameters(statement, statement->parameters.types));
    return statement_describe_columns(statement);
}

Status statement_compile(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    if (statement->shape) TRY(shape_abandon(statement));
    forget_compiled(statement);
    if (compile_command(statement) != STATUS_OK) {
        forget_compiled(statement);
        return STATUS_FAILED;
    }
    if (statement->command->compile)
        statement->compiled.catalog = catalog_retain(catalog_current(connection->catalog));
    statement->compiled.settings_stamp = connection->settings_stamp;
    return STATUS_OK;
}

static Status compile_if_stale(FreshetStatement *statement) {
    TRY(block_access(statement->connection, ACCESS_CATALOG, statement->tag));
    return statement_is_stale(statement) ? statement_compile(statement) : STATUS_OK;
}

static Status revalidate(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    bool was_open = connection->block.is_open;
    block_enter(connection);
    Status status = compile_if_stale(statement);
    if (!was_open)
        block_rollback(connection);
    else
        catalog_access_end_statement(connection->catalog);
    return status;
}

Status statement_prepare(FreshetStatement *statement) {
    if (!statement->shape) {
        statement->tag = statement->command->tag;
        statement->access = statement->command->access;
    }
    if (!statement->command->ends_failure) TRY(block_refuse_if_failed(statement->connection));
    return statement->command->compile ? revalidate(statement) : statement_compile(statement);
}

FreshetResult freshet_revalidate(FreshetStatement *statement) {
    if (!statement || !statement->command->compile || statement->state != STATEMENT_IDLE)
        return FRESHET_OK;
    if (block_refuse_if_failed(statement->connection) == STATUS_OK &&
        revalidate(statement) == STATUS_OK)
        return FRESHET_OK;
    block_fail(statement->connection);
    return FRESHET_ERROR;
}

// Gives no command if the text holds no more statements.
static Status parse_and_prepare(FreshetStatement *statement, Text sql, size_t *offset,
                                TypeList parameter_types) {
    TRY(parse_statement(&statement->syntax_arena, sql, offset, &statement->syntax));
    if (statement->syntax->kind == SYNTAX_STATEMENT_EMPTY) return STATUS_OK;
    statement->command = command_for(statement->syntax->kind);
    statement->parameters.types = parameter_types;
    return statement_prepare(statement);
}

Status statement_from_text(FreshetConnection *connection, Text sql, size_t *offset,
                           TypeList parameter_types, FreshetStatement **prepared) {
    FreshetStatement *statement;
    size_t size;
    *prepared = NULL;
    connection->interrupt.deadline_microseconds = 0;
    atomic_store_explicit(&connection->interrupt.is_canceled, false, memory_order_relaxed);
    statement =
        *offset == 0 && parameter_types.count == 0 ? shape_borrow(connection, sql, &size) : NULL;
    if (statement)
        *offset = size;
    else
        TRY(statement_create(connection, &statement));
    Status status = statement->shape ? statement_prepare(statement)
                                     : parse_and_prepare(statement, sql, offset, parameter_types);
    if (status == STATUS_OK && statement->command)
        *prepared = statement;
    else
        freshet_finalize(statement);
    return status;
}

// As much of a script as holds its first statement. Measuring all of it for each statement would
// take quadratic time.
static Text first_statement_text(const char *sql) {
    size_t start = 0;
    for (size_t window = 4096;; window *= 4) {
        size_t size = strnlen(sql, window);
        if (size < window) return (Text){sql, size};
        for (size_t next; (next = sql_statement_size((Text){sql + start, size - start}));) {
            if (!sql_is_blank((Text){sql + start, next})) return (Text){sql, start + next};
            start += next;
        }
    }
}

static Status types_from_oids(Arena *arena, const uint32_t *oids, int count, TypeList *types) {
    enum { UNKNOWN_OID = 705 };
    *types = (TypeList){0};
    if (count <= 0) return STATUS_OK;
    TRY(LIST_NEW(arena, types, (uint32_t)count));
    for (int i = 0; i < count; i++) {
        if (oids[i] != 0 && oids[i] != UNKNOWN_OID && !type_from_oid(oids[i], &types->items[i]))
            return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                             "the type of parameter $%d, with OID %u, is not supported", i + 1,
                             oids[i]);
    }
    return STATUS_OK;
}

static Status prepare_first(FreshetConnection *connection, const char *sql, TypeList types,
                            FreshetStatement **statement, const char **tail) {
    Text text = tail ? first_statement_text(sql) : text_of(sql);
    size_t offset = 0;
    TRY(statement_from_text(connection, text, &offset, types, statement));
    if (tail) *tail = sql + offset;
    if (tail || sql_is_blank((Text){sql + offset, text.size - offset})) return STATUS_OK;
    freshet_finalize(*statement);
    *statement = NULL;
    return error_set(&connection->error, SQLSTATE_SYNTAX_ERROR,
                     "cannot insert multiple commands into a prepared statement");
}

FreshetResult freshet_prepare_typed(FreshetConnection *connection, const char *sql,
                                    const uint32_t *type_oids, int type_count,
                                    FreshetStatement **statement, const char **tail) {
    *statement = NULL;
    Arena arena = {.context = &connection->context};
    TypeList types;
    Status status = types_from_oids(&arena, type_oids, type_count, &types);
    if (status == STATUS_OK) status = prepare_first(connection, sql, types, statement, tail);
    arena_release(&arena);
    if (status == STATUS_OK) return FRESHET_OK;
    block_fail(connection);
    return FRESHET_ERROR;
}

FreshetResult freshet_prepare(FreshetConnection *connection, const char *sql,
                              FreshetStatement **statement, const char **tail) {
    return freshet_prepare_typed(connection, sql, NULL, 0, statement, tail);
}

FreshetResult freshet_execute(FreshetConnection *connection, const char *sql) {
    Text text = text_of(sql);
    for (size_t offset = 0; offset < text.size;) {
        FreshetStatement *statement;
        if (statement_from_text(connection, text, &offset, (TypeList){0}, &statement) !=
            STATUS_OK) {
            block_fail(connection);
            return FRESHET_ERROR;
        }
        if (!statement) break;
        FreshetResult result;
        size_t row_count;
        while ((result = freshet_step_batch(statement, &row_count)) == FRESHET_ROW) continue;
        freshet_finalize(statement);
        if (result == FRESHET_ERROR) return FRESHET_ERROR;
    }
    return FRESHET_OK;
}

bool freshet_is_complete(const char *sql) {
    Text rest = text_of(sql);
    for (size_t size; (size = sql_statement_size(rest)) > 0;)
        rest = (Text){rest.data + size, rest.size - size};
    return sql_is_blank(rest);
}

size_t freshet_statement_size(const char *sql, size_t size) {
    return sql_statement_size((Text){sql, size == FRESHET_TERMINATED ? strlen(sql) : size});
}

FreshetStatementKind freshet_statement_kind(const FreshetStatement *statement) {
    return statement ? statement->compiled.kind : FRESHET_COMMAND;
}

int freshet_column_count(const FreshetStatement *statement) {
    return statement && !statement->compiled.hides_columns ? (int)statement->compiled.types.count
                                                           : 0;
}

const FreshetColumn *freshet_column(const FreshetStatement *statement, int column) {
    if (column < 0 || column >= freshet_column_count(statement)) return NULL;
    return &statement->compiled.columns[column];
}

int freshet_parameter_count(const FreshetStatement *statement) {
    return statement && !statement->shape ? (int)statement->parameters.types.count : 0;
}

const FreshetColumn *freshet_parameter(const FreshetStatement *statement, int parameter) {
    if (parameter < 1 || parameter > freshet_parameter_count(statement)) return NULL;
    return &statement->parameters.descriptions[parameter - 1];
}

const char *freshet_command_tag(FreshetStatement *statement) {
    if (!statement) return "";
    if (!statement->tag_has_count) return statement->tag;
    // The zero was once the oid of the inserted row.
    snprintf(statement->tag_text, sizeof statement->tag_text, "%s%s %llu", statement->tag,
             name_equal(statement->tag, "INSERT") ? " 0" : "",
             (unsigned long long)statement->row_count);
    return statement->tag_text;
}

int64_t freshet_changed_rows(const FreshetStatement *statement) {
    return statement ? statement->changed_rows : -1;
}

// PREPARE, EXECUTE and DEALLOCATE.
#include "api/command/command.h"
#include "syntax/parser.h"

static NamedStatement **find_link(FreshetConnection *connection, const char *name) {
    NamedStatement **link = &connection->prepared;
    while (*link && !name_equal((*link)->name, name)) link = &(*link)->next;
    return link;
}

static Status find_prepared(FreshetConnection *connection, const char *name,
                            NamedStatement ***link) {
    if (*(*link = find_link(connection, name))) return STATUS_OK;
    return error_set(&connection->error, SQLSTATE_INVALID_STATEMENT_NAME,
                     "prepared statement \"%s\" does not exist", name);
}

static void forget(FreshetConnection *connection, NamedStatement **link) {
    NamedStatement *named = *link;
    *link = named->next;
    arena_release(&named->arena);
    memory_free(named);
    connection->settings_stamp++; // Its name may come to mean another statement.
}

void prepared_forget_all(FreshetConnection *connection) {
    while (connection->prepared) forget(connection, &connection->prepared);
}

static Status infer_types(Task task, const SyntaxDeclare *declare, TypeList *types) {
    BindEnvironment environment;
    BoundStatement bound;
    TRY(task_environment(task, &environment));
    TRY(LIST_NEW(task.arena, &environment.parameter_types, declare->parameter_types.count));
    for (uint32_t i = 0; i < declare->parameter_types.count; i++)
        TRY(bind_type(task_error(task), &declare->parameter_types.items[i],
                      &environment.parameter_types.items[i]));
    TRY(bind_statement(&environment, declare->statement->query, &bound));
    *types = environment.parameter_types;
    return STATUS_OK;
}

static Status keep_definition(NamedStatement *named, const SyntaxStatement *syntax) {
    TRY(ALLOCATED(named->name = arena_format(&named->arena, "%s", syntax->name)));
    TRY(ALLOCATED(named->sql = arena_format(&named->arena, "%s", syntax->declare.sql)));
    return LIST_UNSHARE(&named->arena, &named->parameter_types);
}

static Status run_prepare(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const SyntaxStatement *syntax = statement->syntax;
    NamedStatement **link = find_link(connection, syntax->name);
    if (*link)
        return error_set(&connection->error, SQLSTATE_DUPLICATE_PREPARED_STATEMENT,
                         "prepared statement \"%s\" already exists", syntax->name);
    TypeList types;
    TRY(infer_types(statement_running(statement), &syntax->declare, &types));
    TRY(HEAP_NEW(&connection->context, *link, 1));
    **link = (NamedStatement){.arena.context = &connection->context,
                              .parameter_types = types,
                              .prepare_time = connection->session.statement_time};
    if (keep_definition(*link, syntax) == STATUS_OK) return STATUS_OK;
    forget(connection, link);
    return STATUS_FAILED;
}

static Status bind_arguments(FreshetStatement *statement, const SyntaxStatement *execute) {
    Compiled *compiled = &statement->compiled;
    Task task = statement_compiling(statement);
    if (execute->arguments.count != compiled->argument_types.count) {
        error_set(task_error(task), SQLSTATE_SYNTAX_ERROR,
                  "wrong number of parameters for prepared statement \"%s\"", execute->name);
        return error_detail(task_error(task), "Expected %u parameters but got %u.",
                            compiled->argument_types.count, execute->arguments.count);
    }
    BindEnvironment environment;
    TRY(task_environment(task, &environment));
    environment.forbids_parameters = true;
    TRY(LIST_NEW(task.arena, &compiled->arguments, execute->arguments.count));
    for (uint32_t i = 0; i < execute->arguments.count; i++) {
        StandaloneRequest request = {"EXECUTE parameters", NULL, compiled->argument_types.items[i]};
        TRY(bind_standalone(&environment, &request, execute->arguments.items[i],
                            &compiled->arguments.items[i]));
    }
    return STATUS_OK;
}

Status prepared_bind(FreshetStatement *statement, const SyntaxStatement *execute) {
    Compiled *compiled = &statement->compiled;
    NamedStatement **link;
    TRY(find_prepared(statement->connection, execute->name, &link));
    compiled->has_arguments = true;
    compiled->argument_types = (*link)->parameter_types;
    TRY(LIST_UNSHARE(&statement->plan_arena, &compiled->argument_types));
    TRY(bind_arguments(statement, execute));
    const SyntaxQuery *query;
    TRY(parse_query_text(&statement->plan_arena, text_of((*link)->sql), &query));
    if (query_bind(statement, query) == STATUS_OK) return STATUS_OK;
    statement->connection->error.position = 0; // It is in the text of the PREPARE.
    return STATUS_FAILED;
}

static Status compile_execute(FreshetStatement *statement) {
    return prepared_bind(statement, statement->syntax);
}

bool prepared_tell_caller(FreshetConnection *connection, const char *name) {
    return connection->deallocator && connection->deallocator(connection->deallocator_user, name);
}

void freshet_on_deallocate(FreshetConnection *connection, FreshetDeallocator *deallocator,
                           void *user) {
    connection->deallocator = deallocator;
    connection->deallocator_user = user;
}

static Status run_deallocate(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const char *name = statement->syntax->name;
    bool was_callers = prepared_tell_caller(connection, name);
    if (!name) {
        statement->tag = "DEALLOCATE ALL";
        prepared_forget_all(connection);
    } else if (!was_callers) {
        NamedStatement **link;
        TRY(find_prepared(connection, name, &link));
        forget(connection, link);
    }
    return STATUS_OK;
}

const Command prepare_command = {"PREPARE", ACCESS_CATALOG, .run = run_prepare};
const Command execute_command = {"EXECUTE", ACCESS_READ, compile_execute, query_run};
const Command deallocate_command = {"DEALLOCATE", .run = run_deallocate};

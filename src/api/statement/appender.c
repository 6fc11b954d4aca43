// The appender: an INSERT whose source is the rows that the caller has added.
#include "api/command/command.h"

typedef struct Appender {
    SyntaxName table;
    NameList columns;
    Arena arena;
    RowStore rows;
} Appender;

void appender_clear(Appender *appender) {
    arena_release(&appender->arena);
    appender->rows = (RowStore){.arena = &appender->arena, .types = appender->rows.types};
}

// The columns and their types are settled once. If the table changes, the values are cast.
static Status settle_columns(FreshetStatement *statement, const Relation *relation) {
    Appender *appender = statement->appender;
    TypeList types;
    TRY(choose_columns((Task){statement->connection, &statement->syntax_arena}, relation,
                       &appender->columns, &types));
    TRY(statement_set_parameters(statement, types));
    appender->rows.types = statement->parameters.types;
    return STATUS_OK;
}

static Status compile_appender(FreshetStatement *statement) {
    Appender *appender = statement->appender;
    Compiled *compiled = &statement->compiled;
    const Relation *relation;
    TRY(task_environment(statement_compiling(statement), &compiled->environment));
    TRY(bind_relation_name(&compiled->environment, appender->table, &relation));
    if (appender->rows.types.count == 0) TRY(settle_columns(statement, relation));
    TableSource *source;
    PlanRoot rows;
    TRY(ARENA_NEW(&statement->plan_arena, source, 1));
    *source = row_store_source(&appender->rows, appender->columns, appender->rows.types);
    TRY(scan_source(compiled->environment.query, source, &rows));
    statement->tag_has_count = true;
    return bind_insert_plan(&compiled->environment, relation, appender->columns, &rows,
                            &compiled->bound);
}

// It is planned again each time, for the rows at hand.
static Status run_appender(FreshetStatement *statement) {
    TRY(statement_compile(statement));
    TRY(query_run(statement));
    appender_clear(statement->appender);
    return STATUS_OK;
}

static const Command appender_command = {"INSERT", ACCESS_WRITE, compile_appender, run_appender};

static Status keep_name(Arena *arena, const char *name, const char **copy) {
    TRY(check_given_text(arena_error(arena), text_of(name)));
    return ALLOCATED(*copy = arena_copy_text(arena, name, strlen(name)));
}

static Status prepare_appender(FreshetStatement *statement, const char *schema, const char *table,
                               const char *const *columns) {
    Arena *arena = &statement->syntax_arena;
    Appender *appender;
    TRY(ARENA_NEW(arena, appender, 1));
    appender->arena.context = arena->context;
    appender->rows.arena = &appender->arena;
    if (schema) TRY(keep_name(arena, schema, &appender->table.schema));
    TRY(keep_name(arena, table, &appender->table.name));
    for (; columns && *columns; columns++) {
        const char *name;
        TRY(keep_name(arena, *columns, &name));
        TRY(LIST_APPEND(arena, &appender->columns, name));
    }
    statement->appender = appender;
    statement->command = &appender_command;
    return statement_prepare(statement);
}

FreshetResult freshet_prepare_appender(FreshetConnection *connection, const char *schema,
                                       const char *table, const char *const *columns,
                                       FreshetStatement **appender) {
    *appender = NULL;
    if (statement_create(connection, appender) == STATUS_OK &&
        prepare_appender(*appender, schema, table, columns) == STATUS_OK)
        return FRESHET_OK;
    freshet_finalize(*appender);
    *appender = NULL;
    block_fail(connection);
    return FRESHET_ERROR;
}

static Status require_appender(FreshetStatement *statement) {
    if (!statement) return STATUS_FAILED;
    if (statement->appender) return STATUS_OK;
    return error_set(&statement->connection->error, SQLSTATE_WRONG_OBJECT_TYPE,
                     "the statement is not an appender");
}

static Status append_row(FreshetStatement *statement) {
    TRY(require_appender(statement));
    if (statement->parameters.unset_count > 0) TRY(parameters_check(statement));
    return row_store_add_row(&statement->appender->rows, statement->parameters.values);
}

FreshetResult freshet_append_row(FreshetStatement *appender) {
    return append_row(appender) == STATUS_OK ? FRESHET_OK : FRESHET_ERROR;
}

static Status append_batches(RowStore *rows, Arena *scratch, const FreshetVector *vectors,
                             size_t row_count) {
    for (size_t offset = 0; offset < row_count; offset += BATCH_ROWS) {
        Batch batch;
        TRY(batch_allocate(scratch, rows->types.count,
                           (uint32_t)MIN(row_count - offset, (size_t)BATCH_ROWS), &batch));
        for (uint32_t i = 0; i < batch.column_count; i++)
            TRY(vector_from_public(scratch, rows->types.items[i], &vectors[i], offset,
                                   batch.row_count, &batch.columns[i]));
        TRY(row_store_add_batch(rows, &batch));
        arena_rewind(scratch, (ArenaMark){0});
    }
    return STATUS_OK;
}

FreshetResult freshet_append_vectors(FreshetStatement *appender, const FreshetVector *vectors,
                                     size_t row_count) {
    if (require_appender(appender) != STATUS_OK) return FRESHET_ERROR;
    RowStore *rows = &appender->appender->rows, before = *rows;
    Arena *scratch = &appender->connection->call_arena;
    scratch->context->interrupt = NULL; // It still tells how the last statement ended.
    Status status = append_batches(rows, scratch, vectors, row_count);
    scratch->context->interrupt = &appender->connection->interrupt;
    arena_reset(scratch);
    if (status == STATUS_OK) return FRESHET_OK;
    *rows = before;
    return FRESHET_ERROR;
}

// The command that runs every definition.
#include "api/define/define.h"

static const char *definition_tag(const SyntaxStatement *syntax) {
    static const char *const alter_tags[] = {
        "ALTER TABLE", "ALTER VIEW",     "ALTER MATERIALIZED VIEW",
        "ALTER INDEX", "ALTER SEQUENCE", "ALTER SCHEMA"};
    static const char *const drop_tags[] = {"DROP TABLE", "DROP VIEW",     "DROP MATERIALIZED VIEW",
                                            "DROP INDEX", "DROP SEQUENCE", "DROP SCHEMA"};
    switch (syntax->kind) {
    case SYNTAX_STATEMENT_CREATE_TABLE:
        return syntax->create_table.query ? "CREATE TABLE AS" : "CREATE TABLE";
    case SYNTAX_STATEMENT_CREATE_VIEW:
        return syntax->create_view.is_materialized ? "CREATE MATERIALIZED VIEW" : "CREATE VIEW";
    case SYNTAX_STATEMENT_CREATE_INDEX: return "CREATE INDEX";
    case SYNTAX_STATEMENT_CREATE_SCHEMA: return "CREATE SCHEMA";
    case SYNTAX_STATEMENT_CREATE_SEQUENCE: return "CREATE SEQUENCE";
    case SYNTAX_STATEMENT_ALTER: return alter_tags[syntax->alter.object];
    case SYNTAX_STATEMENT_COMMENT: return "COMMENT";
    case SYNTAX_STATEMENT_DROP: return drop_tags[syntax->drop.object];
    default: return "TRUNCATE TABLE";
    }
}

static bool is_online(const SyntaxStatement *syntax) {
    return (syntax->kind == SYNTAX_STATEMENT_CREATE_INDEX && syntax->create_index.is_concurrent) ||
           (syntax->kind == SYNTAX_STATEMENT_CREATE_VIEW && syntax->create_view.is_concurrent);
}

static bool replaces_materialized(const SyntaxStatement *syntax) {
    return syntax->kind == SYNTAX_STATEMENT_CREATE_VIEW && syntax->create_view.is_materialized &&
           syntax->create_view.or_replace;
}

static Status compile_definition(FreshetStatement *statement) {
    const SyntaxStatement *syntax = statement->syntax;
    statement->tag = definition_tag(syntax);
    statement->access =
        is_online(syntax) || replaces_materialized(syntax) ? ACCESS_CATALOG : ACCESS_WRITE;
    if (syntax->kind != SYNTAX_STATEMENT_CREATE_TABLE || !syntax->create_table.query ||
        syntax->parameter_count == 0)
        return STATUS_OK;
    BindEnvironment environment;
    BoundStatement bound;
    TRY(task_environment(statement_compiling(statement), &environment));
    environment.parameter_types = statement->parameters.types;
    TRY(LIST_UNSHARE(&statement->plan_arena, &environment.parameter_types));
    TRY(bind_statement(&environment, syntax->create_table.query, &bound));
    return statement_set_parameters(statement, environment.parameter_types);
}

static Status create_index(Definer *definer, const SyntaxCreateIndex *create) {
    RelationId id;
    IndexDefinition index;
    TRY(bind_index(definer, create, &id, &index));
    return id ? add_index(definer, id, &index) : STATUS_OK;
}

static Status define(Definer *definer, const FreshetStatement *statement, int64_t *row_count) {
    const SyntaxStatement *syntax = statement->syntax;
    switch (syntax->kind) {
    case SYNTAX_STATEMENT_CREATE_TABLE:
        if (!syntax->create_table.query) return create_table(definer, &syntax->create_table);
        return create_table_as(definer, &syntax->create_table, &statement->parameters, row_count);
    case SYNTAX_STATEMENT_CREATE_VIEW:
        if (!syntax->create_view.is_materialized)
            return create_plain_view(definer, &syntax->create_view);
        return create_materialized_view(definer, &syntax->create_view, row_count);
    case SYNTAX_STATEMENT_CREATE_INDEX: return create_index(definer, &syntax->create_index);
    case SYNTAX_STATEMENT_CREATE_SCHEMA: return create_schema(definer, &syntax->create);
    case SYNTAX_STATEMENT_CREATE_SEQUENCE: return create_sequence(definer, &syntax->create);
    case SYNTAX_STATEMENT_COMMENT:
    case SYNTAX_STATEMENT_ALTER: return alter_object(definer, &syntax->alter);
    case SYNTAX_STATEMENT_DROP: return drop_objects(definer, &syntax->drop);
    default: return truncate_tables(definer, &syntax->drop);
    }
}

static Status define_with_turn(FreshetStatement *statement, int64_t *row_count) {
    TRY(block_access(statement->connection, ACCESS_WRITE, statement->tag));
    Definer definer = definer_begin(statement_running(statement));
    TRY(drop_abandoned_relations(&definer));
    TRY(define(&definer, statement, row_count));
    return definer_settle(&definer);
}

// The name of what is being built, for the definitions that can take long. Else NULL.
static const char *built_name(const SyntaxStatement *syntax) {
    if (syntax->kind == SYNTAX_STATEMENT_CREATE_VIEW) return syntax->create_view.name.name;
    if (syntax->kind == SYNTAX_STATEMENT_ALTER) return syntax->alter.name.name;
    if (syntax->kind != SYNTAX_STATEMENT_CREATE_INDEX) return NULL;
    return syntax->create_index.name ? syntax->create_index.name : syntax->create_index.table.name;
}

static Status run_definition(FreshetStatement *statement) {
    const SyntaxStatement *syntax = statement->syntax;
    Task task = statement_running(statement);
    int64_t row_count = -1;
    if (built_name(syntax))
        connection_set_activity(task.connection, definition_tag(syntax), built_name(syntax));
    // A replacement is built beside the writers too, unless it must be part of a transaction.
    bool has_steps = is_online(syntax) ||
                     (replaces_materialized(syntax) && !block_goes_on(&task.connection->block));
    Status status = !has_steps ? define_with_turn(statement, &row_count)
                    : syntax->kind == SYNTAX_STATEMENT_CREATE_INDEX
                        ? create_index_online(task, &syntax->create_index)
                        : create_view_online(task, &syntax->create_view, &row_count);
    connection_set_activity(task.connection, NULL, NULL);
    TRY(status);
    statement->tag_has_count = row_count >= 0;
    statement->tag = row_count >= 0 ? "SELECT" : definition_tag(syntax);
    statement->changed_rows = row_count;
    statement->row_count = (uint64_t)MAX(row_count, 0);
    return STATUS_OK;
}

const Command definition_command = {"", ACCESS_WRITE, compile_definition, run_definition};

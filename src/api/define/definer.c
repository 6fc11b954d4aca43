// The command that runs every definition, and the steps that they all share.
#include "api/define/define.h"
#include "plan/build.h"

Definer definer_begin(Task task) {
    FreshetConnection *connection = task.connection;
    Version since = transaction_version(connection->transaction);
    transaction_advance(connection->transaction);
    return (Definer){task, connection, task.arena, &connection->error, connection->catalog, since};
}

Status definer_settle(Definer *definer) {
    TRY(views_check_edits(definer));
    TRY(block_finish_writes(definer->connection, definer->arena, definer->since));
    *definer = definer_begin(definer->task);
    return STATUS_OK;
}

Status definer_edit(Definer *definer, RelationId id, Relation *copy) {
    *copy = *definer_relation(definer, id);
    TRY(LIST_UNSHARE(definer->arena, &copy->columns));
    TRY(LIST_UNSHARE(definer->arena, &copy->indexes));
    TRY(LIST_UNSHARE(definer->arena, &copy->checks));
    return LIST_UNSHARE(definer->arena, &copy->foreign_keys);
}

Status definer_family(Definer *definer, RelationId id, NumberList *family) {
    *family = (NumberList){0};
    TRY(LIST_APPEND(definer->arena, family, id));
    for (uint32_t i = 0; i < family->count; i++)
        TRY(LIST_EXTEND(definer->arena, family,
                        definer_relation(definer, family->items[i])->partitioning.children));
    return STATUS_OK;
}

bool definer_has_rows(const Definer *definer, RelationId id) {
    const Relation *relation = definer_relation(definer, id);
    LIST_EACH (child, relation->partitioning.children) {
        if (definer_has_rows(definer, *child)) return true;
    }
    return relation->table && table_row_count(relation->table) > 0;
}

Relation relation_without_promises(const Relation *relation) {
    Relation bare = *relation;
    bare.bound = (PartitionBound){0};
    bare.checks = (CheckList){0};
    bare.foreign_keys = (ForeignKeyList){0};
    return bare;
}

static Status find_leaf_row(Definer *definer, const Relation *leaf, const Expression *condition,
                            bool *exists) {
    Relation bare = relation_without_promises(leaf);
    Query *query;
    Value *row;
    TRY(task_new_query(definer->task, &query));
    const Plan *scan = plan_scan(query, &bare, bare.name, (NumberList){0});
    TRY(ALLOCATED(scan));
    TRY(read_stored_columns(definer->arena, scan->scan.read, &condition));
    const Plan *plan = plan_where(definer->arena, scan, condition);
    TRY(task_first_row(definer->task, query, plan_keep(definer->arena, plan, (ColumnList){0}),
                       &row));
    *exists = row != NULL;
    return STATUS_OK;
}

Status definer_find_row(Definer *definer, RelationId id, const Expression *condition,
                        bool *exists) {
    NumberList family;
    *exists = false;
    TRY(ALLOCATED(condition));
    TRY(definer_family(definer, id, &family));
    for (uint32_t i = 0; i < family.count && !*exists; i++) {
        const Relation *member = definer_relation(definer, family.items[i]);
        if (!member->table || table_row_count(member->table) == 0) continue;
        ArenaMark mark = arena_mark(definer->arena);
        TRY(find_leaf_row(definer, member, condition, exists));
        arena_rewind(definer->arena, mark);
    }
    return STATUS_OK;
}

Status definer_bind(Definer *definer, const StandaloneRequest *request, const Syntax *syntax,
                    const Expression **expression) {
    BindEnvironment environment;
    TRY(task_environment(definer->task, &environment));
    environment.forbids_parameters = true;
    return bind_standalone(&environment, request, syntax, expression);
}

Status require_immutable(Definer *definer, const Expression *expression, const char *what) {
    if (expression_volatility(expression) == VOLATILITY_IMMUTABLE) return STATUS_OK;
    return error_at(definer->error, expression->position, SQLSTATE_INVALID_OBJECT_DEFINITION,
                    "functions in %s must be marked IMMUTABLE", what);
}

Status require_order(Definer *definer, const Expression *key) {
    if (key->type.kind != TYPE_JSON) return STATUS_OK;
    return error_at(definer->error, key->position, SQLSTATE_UNDEFINED_OBJECT,
                    "data type json has no order, and cannot be a key");
}

static WalkStep stop_at_column(const Expression *expression, void *id) {
    return expression->kind == EXPRESSION_COLUMN && expression->column.id == *(ColumnId *)id
               ? WALK_STOP
               : WALK_CONTINUE;
}

bool expression_reads_position(const Expression *expression, uint32_t position) {
    ColumnId id = stored_column_id(position);
    return expression && expression_walk(expression, stop_at_column, &id);
}

RelationId relation_named_by(const Expression *expression) {
    bool names_one = expression->kind == EXPRESSION_CONSTANT &&
                     type_alias(expression->type) == ALIAS_REGCLASS &&
                     !expression->constant.is_null;
    return names_one ? (RelationId)expression->constant.int64 : 0;
}

// These tune PostgreSQL's heap, of which there is no like here, and change no result.
Status check_storage_options(Definer *definer, SyntaxOptionList options) {
    LIST_EACH (option, options) {
        if (!name_equal(option->name, "fillfactor") && !strstr(option->name, "autovacuum_"))
            return error_at(definer->error, option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                            "unrecognized parameter \"%s\"", option->name);
    }
    return STATUS_OK;
}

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

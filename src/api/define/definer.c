// The steps that all definitions share.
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

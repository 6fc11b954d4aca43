// CREATE VIEW and CREATE MATERIALIZED VIEW. A view is kept as the text of its query.
#include "api/define/define.h"

static Status bind_definition(Task task, const SyntaxCreateView *create,
                              BindEnvironment *environment, BoundStatement *bound,
                              bool *reads_temporary) {
    TRY(task_environment(task, environment));
    environment->forbids_parameters = true;
    TRY(bind_statement(environment, create->query, bound));
    TRY(add_named_dependencies(environment, bound->root.plan));
    *reads_temporary = false;
    LIST_EACH (id, environment->dependencies)
        *reads_temporary |= catalog_relation(task_catalog(task), *id)->is_temporary;
    if (!bound->writes) return STATUS_OK;
    return error_set(task_error(task), SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "views must not contain data-modifying statements");
}

// The views over it were bound with the old columns, so those must stay as they are.
static Status check_replacement(Definer *definer, const Relation *old, const Relation *view) {
    if (view->columns.count < old->columns.count)
        return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                         "cannot drop columns from view");
    for (uint32_t i = 0; i < view->columns.count; i++) {
        ColumnDefinition *column = &view->columns.items[i];
        if (i >= old->columns.count) {
            column->added_at = catalog_new_id(definer->catalog);
            continue;
        }
        const ColumnDefinition *before = &old->columns.items[i];
        if (!name_equal(before->name, column->name))
            return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                             "cannot change name of view column \"%s\" to \"%s\"", before->name,
                             column->name);
        if (!type_equal(before->type, column->type))
            return error_set(definer->error, SQLSTATE_INVALID_TABLE_DEFINITION,
                             "cannot change data type of view column \"%s\" from %s to %s",
                             column->name, type_name(before->type).text,
                             type_name(column->type).text);
        *column = *before;
    }
    return STATUS_OK;
}

// The relation, and the views that read it, directly or through others.
static Status find_readers(Definer *definer, RelationId id, NumberList *readers) {
    RelationList relations = catalog_relations(task_catalog(definer->task));
    *readers = (NumberList){0};
    TRY(LIST_APPEND(definer->arena, readers, id));
    for (uint32_t i = 0; i < readers->count; i++) {
        LIST_EACH (view, relations) {
            if (numbers_contain((*view)->dependencies, readers->items[i]) &&
                !numbers_contain(*readers, (*view)->id))
                TRY(LIST_APPEND(definer->arena, readers, (*view)->id));
        }
    }
    return STATUS_OK;
}

static Status replace_view(Definer *definer, const Relation *old, Relation *view) {
    NumberList readers;
    TRY(check_replacement(definer, old, view));
    TRY(find_readers(definer, old->id, &readers));
    LIST_EACH (id, readers) {
        const Relation *reader = definer_relation(definer, *id);
        if (numbers_contain(view->dependencies, *id))
            return error_set(definer->error, SQLSTATE_INVALID_OBJECT_DEFINITION,
                             "view \"%s\" would read itself", view->name);
        if (reader->kind == RELATION_MATERIALIZED_VIEW)
            return error_set(
                definer->error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "cannot replace view \"%s\" while materialized view \"%s\" is maintained from it",
                view->name, reader->name);
    }
    view->id = old->id;
    view->comment = old->comment;
    return catalog_replace_relation(definer->catalog, view);
}

static Status find_replaced(Task task, const SyntaxCreateView *create, const NewName *name,
                            const Relation **replaced) {
    RelationKind kind = create->is_materialized ? RELATION_MATERIALIZED_VIEW : RELATION_VIEW;
    *replaced =
        create->or_replace ? catalog_find(task_catalog(task), name->schema, name->name) : NULL;
    if (!*replaced || (*replaced)->kind == kind) return STATUS_OK;
    return error_at(task_error(task), create->name.position, SQLSTATE_WRONG_OBJECT_TYPE,
                    "\"%s\" is not a %s", name->name, relation_kind_name(kind));
}

Status create_plain_view(Definer *definer, const SyntaxCreateView *create) {
    if (create->options.count > 0)
        return error_at(definer->error, create->options.items[0].position,
                        SQLSTATE_FEATURE_NOT_SUPPORTED, "a plain view takes no options");
    BindEnvironment environment;
    BoundStatement bound;
    bool is_temporary;
    TRY(bind_definition(definer->task, create, &environment, &bound, &is_temporary));
    if (is_temporary && !create->is_temporary)
        connection_notice(definer->connection, SQLSTATE_SUCCESS,
                          "view \"%s\" will be a temporary view", create->name.name);
    is_temporary |= create->is_temporary;
    NewName name;
    const Relation *replaced;
    TRY(resolve_new_name(definer->task, create->name, is_temporary, &name));
    TRY(find_replaced(definer->task, create, &name, &replaced));
    if (!replaced)
        TRY(claim_name(definer, create->name, is_temporary, create->if_not_exists, &name));
    if (!name.name) return STATUS_OK;
    Relation view = {
        .kind = RELATION_VIEW,
        .schema = name.schema,
        .name = name.name,
        .is_temporary = name.is_temporary,
        .query_sql = create->query_sql,
        .search_path = name.is_temporary ? environment.search_path
                                         : task_view_work(definer->task).binding.search_path,
        .dependencies = environment.dependencies,
    };
    TRY(qualify_view_query(definer->task, view.search_path, &view.query_sql));
    TRY(add_query_columns(definer, &bound, create->column_names, &view));
    return replaced ? replace_view(definer, replaced, &view)
                    : catalog_create_relation(definer->catalog, &view, NULL);
}

// Binding here reports errors at their place, and sees the temporary tables that shadow others.
static Status check_query(Task task, const SyntaxCreateView *create) {
    BindEnvironment environment;
    BoundStatement bound;
    bool reads_temporary;
    ArenaMark mark = arena_mark(task.arena);
    TRY(bind_definition(task, create, &environment, &bound, &reads_temporary));
    arena_rewind(task.arena, mark);
    if (!reads_temporary) return STATUS_OK;
    return error_set(task_error(task), SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "materialized views must not use temporary tables or views");
}

Status view_request_of(Task task, const SyntaxCreateView *create, ViewRequest *request) {
    Error *error = task_error(task);
    NewName name;
    TRY(resolve_new_name(task, create->name, create->is_temporary, &name));
    if (name.is_temporary)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a materialized view cannot be temporary");
    if (create->distribution.kind != SYNTAX_DISTRIBUTED_DEFAULT)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a materialized view takes no DISTRIBUTED clause");
    if (create->has_no_data) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "WITH NO DATA is not supported");
        return error_hint(error,
                          "CREATE MATERIALIZED VIEW CONCURRENTLY fills it beside the writers.");
    }
    TRY(check_query(task, create));
    *request = (ViewRequest){.schema = name.schema,
                             .name = name.name,
                             .column_names = create->column_names,
                             .query_sql = create->query_sql,
                             .query_position = create->query->position};
    TRY(qualify_view_query(task, task_view_work(task).binding.search_path, &request->query_sql));
    LIST_EACH (option, create->options)
        TRY(LIST_APPEND(task.arena, &request->options, (ViewOption){option->name, option->value}));
    return find_replaced(task, create, &name, &request->replaced);
}

Status claim_view(Definer *definer, const SyntaxCreateView *create, ViewRequest *request) {
    TRY(view_request_of(definer->task, create, request));
    if (request->replaced) return STATUS_OK;
    NewName name;
    TRY(claim_name(definer, create->name, false, create->if_not_exists, &name));
    request->name = name.name;
    return STATUS_OK;
}

Status create_materialized_view(Definer *definer, const SyntaxCreateView *create,
                                int64_t *row_count) {
    ViewRequest request;
    TRY(claim_view(definer, create, &request));
    if (!request.name) return STATUS_OK;
    ViewWork work = task_view_work(definer->task);
    uint64_t count;
    TRY(view_create(&work, &request, &count));
    *row_count = (int64_t)count;
    return STATUS_OK;
}

// What a name in FROM stands for: a CTE, a table, a view or a system view.
#include "bind/query/cte.h"
#include "bind/query/from.h"
#include "bind/query/query.h"
#include "bind/scope.h"
#include "syntax/parser.h"

static const Relation *find_relation(const Catalog *catalog, NameList search_path,
                                     SyntaxName name) {
    if (!name.schema) return catalog_search(catalog, search_path, name.name);
    const char *schema = name.schema;
    LIST_EACH (searched, search_path) {
        if (schema_is_temporary(*searched) && name_equal(name.schema, "pg_temp"))
            schema = *searched;
    }
    return catalog_find(catalog, schema, name.name);
}

static Status refuse_name(const Query *query, SyntaxName name) {
    Error *error = arena_error(query->arena);
    error_describe(error, name.position, SQLSTATE_UNDEFINED_TABLE,
                   "relation \"%s%s%s\" does not exist", name.schema ? name.schema : "",
                   name.schema ? "." : "", name.name);
    Suggestion suggestion = {.wanted = name.name};
    RelationList relations = catalog_relations(query->catalog);
    LIST_EACH (relation, relations) {
        if ((*relation)->kind == RELATION_VIEW_STATE || (*relation)->is_temporary) continue;
        if (name_equal((*relation)->name, name.name)) {
            return error_hint(error, "Perhaps you meant \"%s.%s\".", (*relation)->schema,
                              name.name);
        }
        suggestion_consider(&suggestion, (*relation)->name);
    }
    return suggestion.best ? error_hint(error, "Perhaps you meant \"%s\".", suggestion.best)
                           : STATUS_FAILED;
}

Status bind_relation_name(const BindEnvironment *environment, SyntaxName name,
                          const Relation **relation) {
    *relation = find_relation(environment->query->catalog, environment->search_path, name);
    return *relation ? STATUS_OK : refuse_name(environment->query, name);
}

// A view's query sees nothing of the statement that reads it.
static Status expand_view(Binder *binder, const char *sql, NameList search_path,
                          RelationId defined_at, const Plan **plan, FieldList *fields) {
    Binder outer = *binder;
    binder->level = NULL;
    binder->ctes = NULL;
    binder->search_path = search_path;
    binder->defined_at = defined_at;
    binder->view_depth++;
    const SyntaxQuery *query;
    Rows rows;
    if (parse_query_text(binder->arena, text_of(sql), &query) != STATUS_OK ||
        bind_query(binder, query, &rows) != STATUS_OK ||
        rows_to_table(binder, &rows, plan, fields) != STATUS_OK ||
        scope_settle_references(binder, outer.references.count) != STATUS_OK) {
        binder->error->position = 0; // It is in the view's text.
        return STATUS_FAILED;
    }
    binder->level = outer.level;
    binder->ctes = outer.ctes;
    binder->search_path = outer.search_path;
    binder->defined_at = outer.defined_at;
    binder->view_depth--;
    return STATUS_OK;
}

static Status bind_view(Binder *binder, const Relation *view, const Plan **plan, Range *range) {
    *range = (Range){view->name, view->schema};
    TRY(expand_view(binder, view->query_sql, view->search_path, view->defined_at, plan,
                    &range->fields));
    range->fields.count = MIN(range->fields.count, view->columns.count);
    for (uint32_t i = 0; i < range->fields.count; i++)
        range->fields.items[i].name = view->columns.items[i].name;
    return STATUS_OK;
}

static Status note_dependency(Binder *binder, const Relation *relation) {
    NumberList *dependencies = &binder->environment->dependencies;
    if (binder->view_depth > 0) return STATUS_OK;
    LIST_EACH (id, *dependencies) {
        if (*id == relation->id) return STATUS_OK;
    }
    return LIST_APPEND(binder->arena, dependencies, relation->id);
}

static Status note_use(Binder *binder, const SyntaxFrom *syntax, const Relation *relation,
                       const Range *range) {
    TableUses *uses = binder->environment->uses;
    if (!uses || binder->view_depth > 0) return STATUS_OK;
    TableUse use = {syntax, relation->id};
    LIST_EACH (field, range->fields) TRY(LIST_APPEND(binder->arena, &use.columns, field->column));
    return LIST_APPEND(binder->arena, &uses->tables, use);
}

// The scan of a partitioned table emits the row's partition last.
static Status add_table_id(Binder *binder, const Plan **plan, Range *range) {
    Arena *arena = binder->arena;
    ColumnList columns = (*plan)->columns;
    const Expression *id = range->relation->kind == RELATION_PARTITIONED
                               ? expression_column(arena, columns.items[columns.count - 1])
                               : expression_bigint(arena, range->relation->id);
    AssignmentList added = {0};
    TRY(assignment_add(binder->query, &added,
                       expression_cast(arena, id, type_of_alias(ALIAS_OID), CAST_EXPLICIT),
                       "tableoid", &range->table_id));
    return ALLOCATED(*plan = plan_extend(arena, *plan, added));
}

static Status bind_relation(Binder *binder, const SyntaxFrom *syntax, const Relation *relation,
                            const Plan **plan, Range *range) {
    TRY(note_dependency(binder, relation));
    const BindEnvironment *environment = binder->environment;
    bool is_late = environment->is_view_late && relation->kind == RELATION_MATERIALIZED_VIEW &&
                   !relation->is_building && environment->is_view_late(environment->host, relation);
    if (relation->kind == RELATION_VIEW || is_late) return bind_view(binder, relation, plan, range);
    if (relation->kind == RELATION_SEQUENCE) {
        bind_error(binder, 0, SQLSTATE_FEATURE_NOT_SUPPORTED,
                   "cannot read sequence \"%s\" as a table", relation->name);
        return error_hint(binder->error, "Use currval or nextval.");
    }
    if (relation->is_building) {
        return bind_error(binder, 0, SQLSTATE_OBJECT_NOT_READY,
                          "materialized view \"%s\" has not been populated", relation->name);
    }
    bool is_partitioned = relation->kind == RELATION_PARTITIONED;
    NumberList extra = {(uint32_t[]){POSITION_PARTITION}, is_partitioned && binder->tracks_tables};
    TRY(ALLOCATED(*plan = plan_scan(binder->query, relation, syntax->alias.name, extra)));
    // A partitioned table has no rows of its own.
    if (syntax->is_only && is_partitioned)
        TRY(ALLOCATED(*plan = plan_empty(binder->arena, (*plan)->columns)));
    TRY(scope_table_range(binder, relation, (*plan)->columns, NULL, range));
    return binder->tracks_tables ? add_table_id(binder, plan, range) : STATUS_OK;
}

// Leaves `*plan` NULL if there is no such view.
static Status bind_system_view(Binder *binder, const char *schema, const char *name,
                               const Plan **plan, Range *range) {
    const BindEnvironment *environment = binder->environment;
    *range = (Range){name, schema};
    const TableFunction *function =
        environment->find_system_table
            ? environment->find_system_table(environment->host, schema, name)
            : NULL;
    if (function) {
        TRY(ALLOCATED(*plan = plan_table_function(binder, function, (TableArgumentList){0})));
        return fields_from_columns(binder->arena, (*plan)->columns, &range->fields);
    }
    const char *sql = environment->find_system_view
                          ? environment->find_system_view(environment->host, schema, name)
                          : NULL;
    return sql ? expand_view(binder, sql, (NameList){0}, 0, plan, &range->fields) : STATUS_OK;
}

Status bind_named_table(Binder *binder, const SyntaxFrom *syntax, const Plan **plan, Range *range) {
    SyntaxName name = syntax->table;
    *plan = NULL;
    *range = (Range){name.name};
    if (!name.schema) TRY(cte_read(binder, name.name, plan, &range->fields));
    if (*plan) return STATUS_OK;
    const Relation *relation = find_relation(binder->query->catalog, binder->search_path, name);
    if (relation) {
        TRY(bind_relation(binder, syntax, relation, plan, range));
        return note_use(binder, syntax, relation, range);
    }

    TRY(bind_system_view(binder, name.schema ? name.schema : "pg_catalog", name.name, plan, range));
    for (uint32_t i = 0; !*plan && !name.schema && i < binder->search_path.count; i++)
        TRY(bind_system_view(binder, binder->search_path.items[i], name.name, plan, range));
    return *plan ? STATUS_OK : refuse_name(binder->query, name);
}

// The rows that UPDATE and DELETE change, and RETURNING.
#include "bind/write/write.h"

#include "bind/query/from.h"
#include "bind/query/targets.h"
#include "bind/scope.h"

Status check_writable(Binder *binder, const Relation *relation) {
    if (relation->kind == RELATION_TABLE || relation->kind == RELATION_PARTITIONED)
        return STATUS_OK;
    bool is_view = relation->kind == RELATION_VIEW;
    bind_error(binder, 0, is_view ? SQLSTATE_FEATURE_NOT_SUPPORTED : SQLSTATE_WRONG_OBJECT_TYPE,
               "cannot change %s \"%s\"", relation_kind_name(relation->kind), relation->name);
    if (!relation->query_sql) return STATUS_FAILED;
    return error_hint(binder->error, "Write to the tables that it reads.");
}

// Scans the table, whose columns `old` then holds. Its range is the level's first.
static Status find_changed_rows(Binder *binder, const SyntaxWrite *syntax, ModifyNode *modify,
                                const Plan **plan, ColumnList *old) {
    Arena *arena = binder->arena;
    const Relation *relation = modify->relation;
    bool is_partitioned = relation->kind == RELATION_PARTITIONED;
    uint32_t positions[] = {POSITION_ROW_ID, POSITION_PARTITION};
    NumberList extra = {.items = positions, .count = 1U + is_partitioned};
    TRY(ALLOCATED(*plan = plan_scan(binder->query, relation, syntax->alias, extra)));
    *old = (ColumnList){.items = (*plan)->columns.items, .count = relation->columns.count};
    ColumnList identity = {.items = old->items + old->count, .count = extra.count};
    modify->row_id = identity.items[0];
    if (is_partitioned) modify->partition = identity.items[1];
    if (is_partitioned && syntax->is_only)
        TRY(ALLOCATED(*plan = plan_empty(arena, (*plan)->columns)));

    // As in PostgreSQL, not even LATERAL lets the other tables read this one.
    const Plan *others = NULL;
    if (syntax->from.count > 0) TRY(bind_from(binder, syntax->from, &others));
    RangeList ranges;
    TRY(LIST_NEW(arena, &ranges, 1));
    TRY(scope_table_range(binder, relation, *old, syntax->alias, ranges.items));
    TRY(scope_add_ranges(binder, &ranges, binder->level->ranges));
    binder->level->ranges = ranges;
    if (others) TRY(ALLOCATED(*plan = join_items(binder, *plan, others, false)));
    TRY(bind_where(binder, syntax->where, plan));
    // A row that joins several others is changed once.
    return others ? ALLOCATED(*plan = keep_first_rows(binder, *plan, identity, (SortKeyList){0}))
                  : STATUS_OK;
}

static Status bind_new_rows(Binder *binder, const SyntaxWrite *syntax, ColumnList old,
                            ModifyNode *modify, const Plan **plan) {
    Site site = {binder, *plan};
    NewRow row;
    TRY(new_row_start(binder, modify->relation, &row));
    TRY(new_row_assign(binder, &row, syntax->assignments, old));
    TRY(new_row_compute(&site, &row, &modify->values));
    *plan = site.plan;
    return STATUS_OK;
}

static Status add_version(Binder *binder, const Relation *relation, ColumnList columns,
                          const char *alias, const char *usual_name) {
    Range range;
    TRY(scope_table_range(binder, relation, columns, alias ? alias : usual_name, &range));
    range.hides_fields = true;
    LIST_EACH (other, binder->level->ranges) {
        if (!alias && other->name && name_equal(other->name, usual_name)) return STATUS_OK;
    }
    return scope_add_ranges(binder, &binder->level->ranges,
                            (RangeList){.items = &range, .count = 1});
}

// The table's name means the row as it is afterwards, or for a delete, as it was.
static Status name_versions(Binder *binder, const SyntaxWrite *syntax, ModifyNode *modify,
                            ColumnList old, ColumnList *absent) {
    const Relation *relation = modify->relation;
    Level *level = binder->level;
    if (modify->kind != MODIFY_UPDATE) TRY(define_row_columns(binder, relation, absent));
    if (modify->kind != MODIFY_DELETE) {
        TRY(define_row_columns(binder, relation, &modify->written));
        if (modify->kind == MODIFY_INSERT) TRY(LIST_NEW(binder->arena, &level->ranges, 1));
        TRY(scope_table_range(binder, relation, modify->written, syntax->alias,
                              level->ranges.items));
    }
    TRY(add_version(binder, relation, modify->kind == MODIFY_INSERT ? *absent : old,
                    syntax->old_alias, "old"));
    return add_version(binder, relation, modify->kind == MODIFY_DELETE ? *absent : modify->written,
                       syntax->new_alias, "new");
}

// Gives the input the version that the statement itself lacks: NULLs, or what an upsert replaces.
static Status add_absent_version(Binder *binder, const ModifyNode *modify, ColumnList absent,
                                 const Plan **input) {
    if (modify->conflict && modify->conflict->updates)
        return ALLOCATED(*input = join_conflicting_rows(binder, modify, *input, absent));
    AssignmentList nulls = {0};
    LIST_EACH (column, absent) {
        Assignment null = {*column, expression_null(binder->arena, column->type)};
        TRY(ALLOCATED(null.expression));
        TRY(LIST_APPEND(binder->arena, &nulls, null));
    }
    return ALLOCATED(*input = plan_extend(binder->arena, *input, nulls));
}

static Status plan_modify(Binder *binder, const SyntaxWrite *syntax, ModifyNode modify,
                          const Plan *input, ColumnList old, Rows *rows) {
    Arena *arena = binder->arena;
    ColumnList absent = {0};
    modify.is_silent = syntax->returning.count == 0;
    if (!modify.is_silent) TRY(name_versions(binder, syntax, &modify, old, &absent));
    uint32_t start = binder->references.count;
    *rows = (Rows){0};
    binder->level->clause = (Clause){"RETURNING", ALLOW_SUBQUERIES};
    TRY(bind_outputs(binder, syntax->returning, &rows->outputs));
    if (scope_has_read(binder, start, absent))
        TRY(add_absent_version(binder, &modify, absent, &input));

    Plan node = {.kind = PLAN_MODIFY, .inputs = PLANS(input), .modify = modify};
    Site site = {binder, plan_new(arena, node)};
    TRY(ALLOCATED(site.plan));
    LIST_EACH (output, rows->outputs) TRY(site_resolve(arena, &output->value, &site));
    rows->plan = site.plan;
    return STATUS_OK;
}

Status bind_write(Binder *binder, const SyntaxQuery *query, Rows *rows) {
    const SyntaxWrite *syntax = &query->write;
    ModifyNode modify = {query->kind == SYNTAX_QUERY_INSERT   ? MODIFY_INSERT
                         : query->kind == SYNTAX_QUERY_UPDATE ? MODIFY_UPDATE
                                                              : MODIFY_DELETE};
    TRY(bind_relation_name(binder->environment, syntax->table, &modify.relation));
    if (check_writable(binder, modify.relation) != STATUS_OK)
        return binder_locate(binder, syntax->table.position);
    binder->writes = true;

    Level level;
    binder_enter(binder, &level);
    const Plan *input;
    ColumnList old = {0};
    TRY(modify.kind == MODIFY_INSERT ? bind_insert(binder, syntax, &modify, &input)
                                     : find_changed_rows(binder, syntax, &modify, &input, &old));
    if (modify.kind == MODIFY_UPDATE) TRY(bind_new_rows(binder, syntax, old, &modify, &input));
    TRY(plan_modify(binder, syntax, modify, input, old, rows));
    binder->level = level.parent;
    return STATUS_OK;
}

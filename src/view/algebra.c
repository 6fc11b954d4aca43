#include "view/algebra.h"

typedef struct {
    ColumnList columns;
    bool is_member;
} ColumnSearch;

static WalkStep find_column(const Expression *expression, void *state) {
    const ColumnSearch *search = state;
    if (expression->kind != EXPRESSION_COLUMN) return WALK_CONTINUE;
    bool is_member = column_list_find(search->columns, expression->column.id) >= 0;
    return is_member == search->is_member ? WALK_STOP : WALK_CONTINUE;
}

bool reads_only(const Expression *expression, ColumnList columns) {
    return !expression_walk(expression, find_column, &(ColumnSearch){columns, false});
}

bool reads_any(const Expression *expression, ColumnList columns) {
    return expression_walk(expression, find_column, &(ColumnSearch){columns, true});
}

Status columns_read(Arena *arena, ExpressionList expressions, ColumnList columns,
                    ColumnList *read) {
    ColumnSet used = {0};
    LIST_EACH (expression, expressions) TRY(expression_add_columns(arena, *expression, &used));
    *read = (ColumnList){0};
    LIST_EACH (column, columns) {
        if (column_set_contains(used, column->id)) TRY(LIST_APPEND(arena, read, *column));
    }
    return STATUS_OK;
}

Status columns_add_new(Arena *arena, ColumnList *columns, ColumnList more) {
    LIST_EACH (column, more) {
        if (column_list_find(*columns, column->id) < 0) TRY(LIST_APPEND(arena, columns, *column));
    }
    return STATUS_OK;
}

Status columns_as_expressions(Arena *arena, ColumnList columns, ExpressionList *expressions) {
    TRY(LIST_NEW(arena, expressions, columns.count));
    for (uint32_t i = 0; i < columns.count; i++) {
        TRY(ALLOCATED(expressions->items[i] = expression_column(arena, columns.items[i])));
    }
    return STATUS_OK;
}

Status conditions_take(Arena *arena, ExpressionList *conditions, ColumnList columns,
                       ExpressionList *taken) {
    ExpressionList left = {0};
    LIST_EACH (condition, *conditions) {
        TRY(LIST_APPEND(arena, reads_only(*condition, columns) ? taken : &left, *condition));
    }
    *conditions = left;
    return STATUS_OK;
}

Status conditions_substitute(Arena *arena, ExpressionList *conditions, AssignmentList assignments) {
    TRY(LIST_UNSHARE(arena, conditions));
    LIST_EACH (condition, *conditions) TRY(expression_substitute(arena, condition, assignments));
    return STATUS_OK;
}

static Status pair_columns(Arena *arena, ColumnList targets, ColumnList sources,
                           AssignmentList *pairs) {
    TRY(LIST_NEW(arena, pairs, targets.count));
    for (uint32_t i = 0; i < targets.count; i++) {
        pairs->items[i] =
            (Assignment){targets.items[i], expression_column(arena, sources.items[i])};
        TRY(ALLOCATED(pairs->items[i].expression));
    }
    return STATUS_OK;
}

Status conditions_rename(Arena *arena, ExpressionList *conditions, ColumnList from, ColumnList to) {
    AssignmentList pairs;
    TRY(pair_columns(arena, from, to, &pairs));
    return conditions_substitute(arena, conditions, pairs);
}

Status conditions_add_matches(Arena *arena, ExpressionList *conditions, ColumnList left,
                              ColumnList right) {
    for (uint32_t i = 0; i < left.count; i++) {
        const Expression *match =
            comparison_new(arena, COMPARE_NOT_DISTINCT, expression_column(arena, left.items[i]),
                           expression_column(arena, right.items[i]));
        TRY(ALLOCATED(match));
        TRY(LIST_APPEND(arena, conditions, match));
    }
    return STATUS_OK;
}

const Expression *compare_with_zero(Arena *arena, Comparison comparison, const Expression *number) {
    return comparison_new(arena, comparison, number, expression_bigint(arena, 0));
}

const Expression *choose(Arena *arena, const Expression *condition, const Expression *when_true,
                         const Expression *otherwise) {
    if (!condition || !when_true || !otherwise) return NULL;
    return expression_new(arena,
                          (Expression){.kind = EXPRESSION_CASE,
                                       .type = when_true->type,
                                       .children = EXPRESSIONS(condition, when_true, otherwise)});
}

const Expression *negate(Arena *arena, const Expression *number) {
    return expression_call(arena, "-", EXPRESSIONS(number));
}

const Expression *is_not_null(Arena *arena, const Expression *value) {
    return expression_not(arena, expression_is_null(arena, value));
}

const Expression *convert(Arena *arena, const Expression *value, Type type) {
    return expression_cast(arena, value, type, CAST_EXPLICIT);
}

Status plan_copy_with(Query *query, const Plan **plan, ExpressionList *conditions) {
    ColumnList original = (*plan)->columns;
    TRY(plan_copy(query, plan));
    return conditions_rename(query->arena, conditions, original, (*plan)->columns);
}

Status column_holding(Query *query, AssignmentList *assignments, const Expression *expression,
                      Column *column) {
    TRY(ALLOCATED(expression));
    if (expression->kind == EXPRESSION_COLUMN) {
        *column = expression->column;
        return STATUS_OK;
    }
    LIST_EACH (assignment, *assignments) {
        if (!expression_equal(assignment->expression, expression)) continue;
        *column = assignment->column;
        return STATUS_OK;
    }
    return assignment_add(query, assignments, expression, "value", column);
}

Status assign(Arena *arena, AssignmentList *assignments, Column column, const Expression *value) {
    TRY(ALLOCATED(value));
    return LIST_APPEND(arena, assignments, (Assignment){column, value});
}

const Plan *plan_compute(Query *query, const Plan *input, ExpressionList values) {
    AssignmentList assignments = {0};
    LIST_EACH (value, values) {
        Column column;
        if (!*value) return NULL;
        const char *name = (*value)->kind == EXPRESSION_COLUMN ? (*value)->column.name : "value";
        if (assignment_add(query, &assignments, *value, name, &column) != STATUS_OK) return NULL;
    }
    return plan_project(query->arena, input, assignments);
}

const Plan *plan_below_row_wise(const Plan *plan) {
    while (plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT) plan = plan->inputs.items[0];
    return plan;
}

const Plan *plan_rename(Arena *arena, const Plan *input, ColumnList from, ColumnList to) {
    AssignmentList pairs;
    return pair_columns(arena, to, from, &pairs) == STATUS_OK ? plan_project(arena, input, pairs)
                                                              : NULL;
}

const Plan *plan_union_arm(Arena *arena, const Plan *plan, uint32_t arm) {
    return plan_rename(arena, plan->inputs.items[arm], plan->union_all.sources.items[arm],
                       plan->union_all.defined);
}

const Plan *plan_rebase(Arena *arena, const Plan *top, const Plan *bottom, const Plan *replacement,
                        ColumnList kept) {
    if (top == bottom) return replacement;
    Plan fields = *top;
    fields.inputs = PLANS(plan_rebase(arena, top->inputs.items[0], bottom, replacement, kept));
    LIST_EACH (column, kept) {
        if (fields.kind != PLAN_PROJECT || column_list_find(top->columns, column->id) >= 0)
            continue;
        if (assign(arena, &fields.assignments, *column, expression_column(arena, *column)) !=
            STATUS_OK)
            return NULL;
    }
    return plan_new(arena, fields);
}

bool plan_reads_one_stored_row(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT) plan = plan->inputs.items[0];
    if (plan->kind != PLAN_SCAN || plan->scan.filters.count > 0) return false;
    const Relation *relation = plan->scan.relation;
    return relation->is_clustered && relation->indexes.items[0].layout.keys.count == 0;
}

static bool is_join(const Plan *plan, void *state) { return plan->kind == PLAN_JOIN; }

bool plan_has_join(const Plan *plan) { return plan_find(plan, is_join, NULL) != NULL; }

bool plan_only_passes(const Plan *plan) {
    if (plan->kind != PLAN_PROJECT) return false;
    LIST_EACH (assignment, plan->assignments) {
        if (!assignment_is_passing(assignment)) return false;
    }
    return true;
}

Status plan_as_scan(Arena *arena, const Plan *plan, ExpressionList *expressions,
                    const Plan **scan) {
    ExpressionList filters = {0}, rewritten = *expressions;
    for (; plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT; plan = plan->inputs.items[0]) {
        if (plan->kind == PLAN_FILTER) {
            TRY(LIST_EXTEND(arena, &filters, plan->conditions));
        } else {
            TRY(conditions_substitute(arena, &filters, plan->assignments));
            TRY(conditions_substitute(arena, &rewritten, plan->assignments));
        }
    }
    *scan = NULL;
    if (plan->kind != PLAN_SCAN) return STATUS_OK;
    Plan fields = *plan;
    TRY(LIST_EXTEND(arena, &fields.scan.filters, filters));
    *expressions = rewritten;
    return ALLOCATED(*scan = plan_new(arena, fields));
}

Status scan_add_position(Query *query, const Plan **scan, uint32_t position, Column *column) {
    Plan fields = **scan;
    *column = query_new_column(query, type_of(TYPE_BIGINT),
                               position == POSITION_WEIGHT ? "weight" : "row_id");
    TRY(LIST_APPEND(query->arena, &fields.scan.read, *column));
    TRY(LIST_APPEND(query->arena, &fields.scan.positions, position));
    return ALLOCATED(*scan = plan_new(query->arena, fields));
}

Status add_exact_key(Query *query, const Plan **plan, ColumnList *keys) {
    Arena *arena = query->arena;
    ColumnList loose = {0};
    LIST_EACH (key, *keys) {
        if (type_is_floating(key->type) || key->type.kind == TYPE_INTERVAL ||
            !type_orders_by_bytes(key->type))
            TRY(LIST_APPEND(arena, &loose, *key));
    }
    if (loose.count == 0) return STATUS_OK;
    ExpressionList arguments;
    AssignmentList added = {0};
    Column exact;
    TRY(columns_as_expressions(arena, loose, &arguments));
    TRY(assignment_add(query, &added, expression_call(arena, "row_hash", arguments), "spelling",
                       &exact));
    TRY(LIST_APPEND(arena, keys, exact));
    return ALLOCATED(*plan = plan_extend(arena, *plan, added));
}

bool index_can_hold(const Plan *scan, ExpressionList keys) {
    LIST_EACH (key, keys) {
        if (expression_volatility(*key) != VOLATILITY_IMMUTABLE || !reads_any(*key, scan->columns))
            return false;
    }
    LIST_EACH (filter, scan->scan.filters) {
        if (expression_volatility(*filter) != VOLATILITY_IMMUTABLE) return false;
    }
    return true;
}

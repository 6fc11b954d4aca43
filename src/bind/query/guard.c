#include "bind/query/guard.h"

#include "bind/query/site.h"
#include "bind/value/value.h"

bool is_conditional(const Expression *value) {
    return value->kind == EXPRESSION_CASE || value->kind == EXPRESSION_COALESCE ||
           value->kind == EXPRESSION_AND || value->kind == EXPRESSION_OR;
}

static bool can_only_overflow(const Expression *value) {
    if (value->kind == EXPRESSION_CAST) return value->cast == CAST_IMPLICIT;
    if (value->kind != EXPRESSION_CALL) return true;
    const char *name = value->function->name;
    return name_equal(name, "+") || name_equal(name, "-") || name_equal(name, "*");
}

static WalkStep stop_at_hazard(const Expression *value, void *state) {
    if (can_only_overflow(value)) return WALK_CONTINUE;
    return expression_can_fail(value) ? WALK_STOP : WALK_SKIP_CHILDREN;
}

bool is_hazard(const Expression *value) { return expression_walk(value, stop_at_hazard, NULL); }

static WalkStep stop_at_failure(const Expression *value, void *state) {
    if (value->kind >= EXPRESSION_AGGREGATE) return WALK_CONTINUE;
    bool is_varying =
        expression_find(value, EXPRESSION_COLUMN) || expression_find(value, EXPRESSION_PARAMETER);
    return is_varying && expression_can_fail(value) ? WALK_STOP : WALK_SKIP_CHILDREN;
}

static bool is_hazard_or_can_overflow(const Expression *value) {
    return is_hazard(value) || expression_walk(value, stop_at_failure, NULL);
}

// CASE and COALESCE promise to skip a branch. AND and OR do not, and a guard has its cost.
ValueTest *hazards_for_branch(const Branch *branch) {
    for (; branch; branch = branch->outer) {
        ExpressionKind kind = branch->parent->kind;
        if (branch->position > 0 && (kind == EXPRESSION_CASE || kind == EXPRESSION_COALESCE))
            return is_hazard_or_can_overflow;
    }
    return is_hazard;
}

typedef struct {
    ValueTest *test;
    bool *is_found;
} ValueSearch;

static Status note_value(Arena *arena, const Expression **value, void *state) {
    const ValueSearch *search = state;
    *search->is_found = *search->is_found || search->test(*value);
    return STATUS_OK;
}

static Status search_node(Arena *arena, const Plan *plan, ValueSearch search) {
    return plan_visit_node(plan, &(NodeVisitor){arena, &search, note_value});
}

Status plan_find_value(Arena *arena, const Plan *plan, ValueTest *test, bool *is_found) {
    TRY(context_check_stack(arena->context));
    TRY(search_node(arena, plan, (ValueSearch){test, is_found}));
    LIST_EACH (input, plan->inputs) TRY(plan_find_value(arena, *input, test, is_found));
    return STATUS_OK;
}

bool is_volatile(const Expression *value) {
    return expression_volatility(value) == VOLATILITY_VOLATILE;
}

// True where an earlier part settles the whole. NULL if this part never does.
static Status find_exit(Arena *arena, const Branch *branch, uint32_t earlier,
                        const Expression **exit) {
    const Expression *part = branch->parent->children.items[earlier];
    switch (branch->parent->kind) {
    case EXPRESSION_OR: *exit = part; break;
    case EXPRESSION_AND: *exit = expression_not(arena, part); break;
    case EXPRESSION_COALESCE: *exit = expression_not(arena, expression_is_null(arena, part)); break;
    default:
        *exit = NULL;
        if (earlier % 2 == 1) return STATUS_OK;
        bool is_own_condition = earlier + 1 == branch->position;
        *exit = is_own_condition ? expression_compare(arena, COMPARE_DISTINCT, part,
                                                      expression_boolean(arena, true))
                                 : part;
    }
    return ALLOCATED(*exit);
}

static Status add_exits(Arena *arena, const Branch *branch, ExpressionList *cases) {
    if (!branch) return STATUS_OK;
    TRY(add_exits(arena, branch->outer, cases));
    for (uint32_t i = 0; i < branch->position; i++) {
        const Expression *exit;
        TRY(find_exit(arena, branch, i, &exit));
        if (!exit) continue;
        TRY(LIST_APPEND(arena, cases, exit));
        TRY(append_value(arena, cases, expression_boolean(arena, false)));
    }
    return STATUS_OK;
}

static WalkStep stop_at_match_value(const Expression *value, void *state) {
    return value->kind >= EXPRESSION_AGGREGATE ? WALK_STOP : WALK_CONTINUE;
}

bool reads_match(const Expression *value) {
    return expression_walk(value, stop_at_match_value, NULL);
}

Status guard_for_branch(Arena *arena, const Branch *branch, const Expression **guard) {
    ExpressionList cases = {0};
    *guard = NULL;
    TRY(add_exits(arena, branch, &cases));
    if (cases.count == 0) return STATUS_OK;
    TRY(append_value(arena, &cases, expression_boolean(arena, true)));
    TRY(ALLOCATED(*guard = expression_case(arena, cases)));
    if (is_volatile(*guard) || reads_match(*guard)) *guard = NULL;
    return STATUS_OK;
}

const Expression *only_if(Arena *arena, const Expression *condition, const Expression *value) {
    return expression_case(arena,
                           EXPRESSIONS(condition, value, expression_null(arena, value->type)));
}

// A value that reads only the outer row may become a key of the join, which no filter precedes.
static Status guard_outer_values(Arena *arena, const Expression **value, void *state) {
    const Guard *guard = state;
    ColumnSet read = {0};
    if (!guard->is_hazard(*value)) return STATUS_OK;
    TRY(expression_add_columns(arena, *value, &read));
    if (column_set_is_empty(read)) return STATUS_OK;
    if (!column_set_is_subset(read, guard->outer) || reads_match(*value) || is_set_call(*value))
        return expression_rewrite_children(arena, value, guard_outer_values, state);
    return ALLOCATED(*value = only_if(arena, guard->is_reached, *value));
}

Status guard_test(Arena *arena, Guard guard, ColumnList inner, const Expression **test) {
    ColumnSet own = {0};
    TRY(column_set_add_list(arena, &own, inner));
    TRY(expression_add_columns(arena, *test, &guard.outer));
    TRY(column_set_subtract(arena, &guard.outer, own));
    return guard_outer_values(arena, test, &guard);
}

Status guard_plan(Arena *arena, Guard *guard, const Plan **plan) {
    TRY(context_check_stack(arena->context));
    PlanList inputs = (*plan)->inputs;
    bool is_guarded = false;
    TRY(search_node(arena, *plan, (ValueSearch){guard->is_hazard, &is_guarded}));
    TRY(LIST_UNSHARE(arena, &inputs));
    LIST_EACH (input, inputs) {
        TRY(guard_plan(arena, guard, input));
        if (is_guarded) TRY(ALLOCATED(*input = plan_where(arena, *input, guard->is_reached)));
    }
    return plan_rewrite_node(plan, inputs, &(NodeVisitor){arena, guard, guard_outer_values});
}

typedef struct {
    ExpressionList conditions;
    bool has_equality;
} Correlation;

static Status find_correlation(Arena *arena, const Plan *plan, ColumnList outer,
                               Correlation *found) {
    *found = (Correlation){0};
    if (plan->kind != PLAN_FILTER) return STATUS_OK;
    LIST_EACH (item, plan->conditions) {
        const Expression *condition = *item;
        if (!reads_any_column(condition, outer) || is_volatile(condition)) continue;
        TRY(LIST_APPEND(arena, &found->conditions, condition));
        found->has_equality |=
            condition->kind == EXPRESSION_COMPARE && condition->comparison == COMPARE_EQUAL;
    }
    return STATUS_OK;
}

static Status guard_inner_value(Arena *arena, Correlation correlation, ColumnList outer,
                                const Expression **value) {
    if (correlation.conditions.count == 0 || !is_hazard(*value) ||
        !expression_find(*value, EXPRESSION_COLUMN) || reads_any_column(*value, outer))
        return STATUS_OK;
    return ALLOCATED(*value =
                         only_if(arena, expression_and(arena, correlation.conditions), *value));
}

Status guard_filters(Arena *arena, ColumnList outer, const Plan **plan) {
    TRY(context_check_stack(arena->context));
    Plan node = **plan;
    Correlation correlation;
    if (node.inputs.count != 1) return STATUS_OK;
    TRY(find_correlation(arena, *plan, outer, &correlation));
    if (correlation.conditions.count > 0) {
        TRY(LIST_UNSHARE(arena, &node.conditions));
        LIST_EACH (condition, node.conditions)
            TRY(guard_inner_value(arena, correlation, outer, condition));
    }
    const Plan *input = node.inputs.items[0];
    TRY(guard_filters(arena, outer, &input));
    return ALLOCATED(*plan = plan_with_inputs(arena, &node, PLANS(input)));
}

// The outputs are then no key of the join, so it must have another.
Status guard_outputs(Arena *arena, ColumnList outer, const Plan **plan) {
    Plan node = **plan;
    Correlation correlation;
    if (node.kind != PLAN_PROJECT) return STATUS_OK;
    TRY(find_correlation(arena, node.inputs.items[0], outer, &correlation));
    if (!correlation.has_equality) return STATUS_OK;
    TRY(LIST_UNSHARE(arena, &node.assignments));
    LIST_EACH (output, node.assignments)
        TRY(guard_inner_value(arena, correlation, outer, &output->expression));
    return ALLOCATED(*plan = plan_new(arena, node));
}

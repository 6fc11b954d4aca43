// Rules for joins that are not lateral.
#include "optimize/normalize/join_rules.h"

const Plan *join_rebuild(Arena *arena, JoinNode join, const Plan *left, const Plan *right) {
    return plan_new(arena, (Plan){.kind = PLAN_JOIN, .inputs = PLANS(left, right), .join = join});
}

static Status reject_in_input(Optimizer *optimizer, const Plan **plan, void *conditions) {
    return reject_padded_rows(optimizer, plan, *(const ExpressionList *)conditions);
}

static bool reads_padded(ExpressionList conditions, const LogicalProperties *properties) {
    if (column_set_is_empty(properties->padded)) return false;
    return conditions_reject_nulls(conditions, properties->padded);
}

Status reject_padded_rows(Optimizer *optimizer, const Plan **plan, ExpressionList conditions) {
    const Plan *node = *plan;
    if (!reads_padded(conditions, node->properties)) return STATUS_OK;
    TRY(optimizer_check(optimizer));
    if (node->kind == PLAN_FILTER || node->kind == PLAN_PROJECT)
        return plan_map_inputs(optimizer, plan, reject_in_input, &conditions);
    if (node->kind != PLAN_JOIN) return STATUS_OK;
    const Plan *left = plan_left(node), *right = plan_right(node);
    JoinNode join = node->join;
    if (join.kind == JOIN_LEFT && conditions_reject_nulls(conditions, right->properties->output)) {
        join.kind = JOIN_INNER;
    } else if (join.kind == JOIN_FULL) {
        bool needs_left = conditions_reject_nulls(conditions, left->properties->output);
        if (!needs_left && !conditions_reject_nulls(conditions, right->properties->output))
            return STATUS_OK;
        join.kind = JOIN_LEFT;
        left = needs_left ? plan_left(node) : plan_right(node);
        right = needs_left ? plan_right(node) : plan_left(node);
    } else {
        TRY(reject_padded_rows(optimizer, &left, conditions));
        if (join.kind == JOIN_INNER) TRY(reject_padded_rows(optimizer, &right, conditions));
        if (left == plan_left(node) && right == plan_right(node)) return STATUS_OK;
    }
    return ALLOCATED(*plan = join_rebuild(optimizer->arena, join, left, right));
}

static bool drops_unmatched_left(JoinKind kind) { return kind == JOIN_INNER || kind == JOIN_SEMI; }

Status simplify_outer_input(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *left = plan_left(plan), *right = plan_right(plan);
    if (plan->join.kind == JOIN_FULL) return STATUS_OK;
    if (drops_unmatched_left(plan->join.kind))
        TRY(reject_padded_rows(optimizer, &left, plan->join.conditions));
    TRY(reject_padded_rows(optimizer, &right, plan->join.conditions));
    if (left == plan_left(plan) && right == plan_right(plan)) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_over_both(optimizer->arena, plan, left, right));
}

// Filters an input, and carries the conditions through its inner joins at once. A level at a time,
// every rule would look at each of them at each level. Gives NULL on failure.
static const Plan *sink_conditions(Arena *arena, const Plan *plan, ExpressionList conditions) {
    if (conditions.count == 0 || plan->kind != PLAN_JOIN || plan->join.kind != JOIN_INNER ||
        plan->join.is_lateral)
        return plan_filter(arena, plan, conditions);
    if (context_check_stack(arena->context) != STATUS_OK) return NULL;
    ExpressionList to_left = {0}, to_right = {0}, own = {0};
    LIST_EACH (condition, conditions) {
        ExpressionList *place =
            expression_reads_only(*condition, plan_left(plan)->properties->output)    ? &to_left
            : expression_reads_only(*condition, plan_right(plan)->properties->output) ? &to_right
                                                                                      : &own;
        if (LIST_APPEND(arena, place, *condition) != STATUS_OK) return NULL;
    }
    JoinNode join = plan->join;
    if (add_conjuncts(arena, &join.conditions, own) != STATUS_OK) return NULL;
    const Plan *left = sink_conditions(arena, plan_left(plan), to_left);
    return join_rebuild(arena, join, left, sink_conditions(arena, plan_right(plan), to_right));
}

Status push_join_conditions(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *left = plan_left(plan), *right = plan_right(plan);
    JoinNode join = plan->join;
    if (join.kind == JOIN_FULL) return STATUS_OK;
    ExpressionList to_left = {0}, to_right = {0};
    if (drops_unmatched_left(join.kind))
        TRY(take_conjuncts(arena, &join.conditions, left->properties->output, &to_left));
    if (!join.is_lateral)
        TRY(take_conjuncts(arena, &join.conditions, right->properties->output, &to_right));
    if (to_left.count + to_right.count == 0) return STATUS_OK;
    return ALLOCATED(*rewritten = join_rebuild(arena, join, sink_conditions(arena, left, to_left),
                                               sink_conditions(arena, right, to_right)));
}

static Status settle_null_tests(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    JoinNode join = plan->join;
    ColumnSet not_null = plan_left(plan)->properties->not_null;
    TRY(column_set_unite(optimizer->arena, &not_null, plan_right(plan)->properties->not_null));
    bool has_changed;
    TRY(fold_null_tests(optimizer, &join.conditions, not_null, &has_changed));
    if (!has_changed) return STATUS_OK;
    *rewritten = join_rebuild(optimizer->arena, join, plan_left(plan), plan_right(plan));
    return ALLOCATED(*rewritten);
}

static Status pad(Arena *arena, const Plan *kept, ColumnList columns, const Plan **padded) {
    AssignmentList nulls = {0};
    LIST_EACH (column, columns) {
        const Expression *null = expression_null(arena, column->type);
        TRY(ALLOCATED(null));
        TRY(LIST_APPEND(arena, &nulls, (Assignment){*column, null}));
    }
    return ALLOCATED(*padded = plan_extend(arena, kept, nulls));
}

static Status with_mark(Arena *arena, const Plan *join, const Expression *value,
                        const Plan **marked) {
    AssignmentList mark = {0};
    TRY(ALLOCATED(value));
    TRY(LIST_APPEND(arena, &mark, (Assignment){join->join.mark, value}));
    return ALLOCATED(*marked = plan_extend(arena, plan_left(join), mark));
}

static Status join_with_empty(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *left = plan_left(plan), *right = plan_right(plan);
    if (plan->join.kind == JOIN_FULL && plan_is_empty(left))
        return pad(arena, right, left->columns, rewritten);
    if (!plan_is_empty(right)) return STATUS_OK;
    switch (plan->join.kind) {
    case JOIN_LEFT:
    case JOIN_FULL: return pad(arena, left, right->columns, rewritten);
    case JOIN_ANTI: *rewritten = left; return STATUS_OK;
    case JOIN_MARK: return with_mark(arena, plan, expression_boolean(arena, false), rewritten);
    default: return ALLOCATED(*rewritten = plan_empty(arena, plan->columns));
    }
}

Status join_always_matches(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    JoinNode join = plan->join;
    if (join.conditions.count > 0 || join.mark_test || !plan_right(plan)->properties->has_a_row)
        return STATUS_OK;
    switch (join.kind) {
    case JOIN_LEFT:
        join.kind = JOIN_INNER;
        return ALLOCATED(*rewritten = join_rebuild(arena, join, plan_left(plan), plan_right(plan)));
    case JOIN_SEMI: *rewritten = plan_left(plan); return STATUS_OK;
    case JOIN_ANTI: return ALLOCATED(*rewritten = plan_empty(arena, plan->columns));
    case JOIN_MARK: return with_mark(arena, plan, expression_boolean(arena, true), rewritten);
    default: return STATUS_OK;
    }
}

Status inline_one_row(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    if (plan->join.kind != JOIN_INNER) return STATUS_OK;
    for (uint32_t side = 0; side < 2; side++) {
        const Plan *row = plan->inputs.items[side], *other = plan->inputs.items[1 - side];
        if (row->kind != PLAN_VALUES || row->values.row_count != 1) continue;
        if (plan->join.is_lateral ? side == 0 : row->properties->volatility == VOLATILITY_VOLATILE)
            continue;
        AssignmentList cells = {0};
        for (uint32_t i = 0; i < row->columns.count; i++) {
            TRY(LIST_APPEND(arena, &cells,
                            (Assignment){row->columns.items[i], row->values.cells.items[i]}));
        }
        *rewritten = plan_filter(arena, plan_extend(arena, other, cells), plan->join.conditions);
        return ALLOCATED(*rewritten);
    }
    return STATUS_OK;
}

Status join_substitute(Optimizer *optimizer, JoinNode *join, AssignmentList assignments) {
    TRY(substitute_conjuncts(optimizer, &join->conditions, assignments));
    if (!join->mark_test) return STATUS_OK;
    TRY(expression_substitute(optimizer->arena, &join->mark_test, assignments));
    return fold_expression(optimizer, &join->mark_test);
}

bool join_can_substitute(const JoinNode *join, AssignmentList assignments) {
    LIST_EACH (condition, join->conditions) {
        if (!can_substitute(*condition, assignments)) return false;
    }
    return !join->mark_test || can_substitute(join->mark_test, assignments);
}

// Above a left join, a computed column must be NULL in the padded rows by itself.
bool project_survives_padding(const Plan *project) {
    ColumnSet input = plan_input(project)->properties->output;
    LIST_EACH (assignment, project->assignments) {
        if (!expression_propagates_nulls(assignment->expression, input)) return false;
    }
    return true;
}

Status hoist_input_project(Optimizer *optimizer, const Plan *plan, uint32_t side,
                           const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *project = plan->inputs.items[side];
    JoinNode join = plan->join;
    TRY(join_substitute(optimizer, &join, project->assignments));
    const Plan *below = join_rebuild(arena, join, side == 0 ? plan_input(project) : plan_left(plan),
                                     side == 1 ? plan_input(project) : plan_right(plan));
    if (side == 1 && join.kind >= JOIN_SEMI) return ALLOCATED(*rewritten = below);
    AssignmentList assignments = project->assignments;
    LIST_EACH (column, plan->columns) {
        if (!column_set_contains(project->properties->output, column->id))
            TRY(assignment_pass(arena, &assignments, (ColumnList){column, 1}));
    }
    return ALLOCATED(*rewritten = plan_project(arena, below, assignments));
}

static bool is_worth_hoisting(const Plan *project) {
    const Plan *input = plan_input(project);
    while (input->kind == PLAN_FILTER) input = plan_input(input);
    bool is_trivial = true;
    LIST_EACH (assignment, project->assignments) {
        if (expression_is_volatile(assignment->expression)) return false;
        is_trivial &= assignment->expression->kind < EXPRESSION_CALL;
    }
    return is_trivial || input->kind == PLAN_JOIN || input->kind == PLAN_SCAN;
}

// A projection between joins would fix their order, and one over a scan would hide its indexes.
static Status hoist_project(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    JoinKind kind = plan->join.kind;
    for (uint32_t side = 0; side < 2; side++) {
        const Plan *project = plan->inputs.items[side];
        if (project->kind != PLAN_PROJECT || !is_worth_hoisting(project)) continue;
        bool is_padded = kind == JOIN_FULL || (kind == JOIN_LEFT && side == 1);
        if (is_padded && !project_survives_padding(project)) continue;
        if (join_can_substitute(&plan->join, project->assignments))
            return hoist_input_project(optimizer, plan, side, rewritten);
    }
    return STATUS_OK;
}

// A column that no matched row has NULL tells the padded rows from the others. With that guard any
// value can be computed above a left join, which can then probe the table's indexes.
static Status hoist_guarded_project(Optimizer *optimizer, const Plan *plan,
                                    const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *project = plan_right(plan);
    if (plan->join.kind != JOIN_LEFT || project->kind != PLAN_PROJECT ||
        optimizer->settings->is_view_definition)
        return STATUS_OK;
    const Plan *scan = plan_input(project);
    if (scan->kind != PLAN_SCAN || scan->scan.relation->indexes.count == 0 ||
        !is_worth_hoisting(project) || !join_can_substitute(&plan->join, project->assignments))
        return STATUS_OK;
    JoinNode join = plan->join;
    ColumnSet matched = scan->properties->not_null;
    TRY(join_substitute(optimizer, &join, project->assignments));
    LIST_EACH (condition, join.conditions) TRY(condition_add_not_null(arena, *condition, &matched));
    const Column *witness = NULL;
    LIST_EACH (column, scan->columns) {
        if (!witness && column_set_contains(matched, column->id)) witness = column;
    }
    if (!witness) return STATUS_OK;
    const Expression *is_matched =
        expression_not(arena, expression_is_null(arena, expression_column(arena, *witness)));
    AssignmentList assignments = {0};
    TRY(assignment_pass(arena, &assignments, plan_left(plan)->columns));
    LIST_EACH (assignment, project->assignments) {
        const Expression *value = assignment->expression;
        if (!expression_propagates_nulls(value, scan->properties->output))
            TRY(ALLOCATED(value = expression_when(arena, is_matched, value)));
        TRY(LIST_APPEND(arena, &assignments, (Assignment){assignment->column, value}));
    }
    return ALLOCATED(*rewritten = plan_project(
                         arena, join_rebuild(arena, join, plan_left(plan), scan), assignments));
}

// Whether a match exists depends neither on the matches' order nor on their repeats.
Status simplify_existence_input(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *right = plan_right(plan);
    if (plan->join.kind < JOIN_SEMI) return STATUS_OK;
    bool is_idle = right->kind == PLAN_AGGREGATE && right->aggregate.aggregates.count == 0 &&
                   right->aggregate.keys.count > 0;
    if (right->kind == PLAN_LIMIT && !right->limit.offset) {
        const Expression *count = right->limit.count;
        is_idle = !count || (plan->join.conditions.count == 0 && !plan->join.mark_test &&
                             count->kind == EXPRESSION_CONSTANT && !count->constant.is_null &&
                             count->constant.int64 > 0);
    }
    if (!is_idle) return STATUS_OK;
    return ALLOCATED(
        *rewritten = plan_over_both(optimizer->arena, plan, plan_left(plan), plan_input(right)));
}

static Status remove_idle_order(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *inputs[] = {plan_left(plan), plan_right(plan)};
    for (uint32_t side = 0; side < 2; side++) {
        const Plan *input = inputs[side];
        if (input->kind != PLAN_LIMIT || input->limit.count || input->limit.offset) continue;
        inputs[side] = plan_input(input);
        return ALLOCATED(*rewritten = plan_over_both(optimizer->arena, plan, inputs[0], inputs[1]));
    }
    return STATUS_OK;
}

// A mark whose test is never NULL only says whether a row passes it.
static Status mark_test_to_condition(Optimizer *optimizer, const Plan *plan,
                                     const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    JoinNode join = plan->join;
    if (!join.mark_test) return STATUS_OK;
    ColumnSet not_null = plan_left(plan)->properties->not_null;
    TRY(column_set_unite(arena, &not_null, plan_right(plan)->properties->not_null));
    if (!expression_is_never_null(join.mark_test, not_null)) return STATUS_OK;
    TRY(LIST_APPEND(arena, &join.conditions, join.mark_test));
    TRY(fold_conjuncts(optimizer, &join.conditions));
    join.mark_test = NULL;
    return ALLOCATED(*rewritten = join_rebuild(arena, join, plan_left(plan), plan_right(plan)));
}

// An inner join has more orders to choose from.
static Status semi_to_inner_join(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    JoinNode join = plan->join;
    if (join.kind != JOIN_SEMI) return STATUS_OK;
    bool is_once;
    TRY(plan_matches_at_most_once(optimizer->arena, plan_right(plan), join.conditions, &is_once));
    if (!is_once) return STATUS_OK;
    join.kind = JOIN_INNER;
    *rewritten = join_rebuild(optimizer->arena, join, plan_left(plan), plan_right(plan));
    return ALLOCATED(*rewritten);
}

const Rule join_rules[] = {
    {"join_with_empty", ANY_INPUT, join_with_empty},
    {"settle_null_tests", ANY_INPUT, settle_null_tests},
    {"simplify_outer_join", ANY_INPUT, simplify_outer_input},
    {"push_join_conditions", ANY_INPUT, push_join_conditions},
    {"join_always_matches", ANY_INPUT, join_always_matches},
    {"inline_one_row", ANY_INPUT, inline_one_row},
    {"hoist_project", ANY_INPUT, hoist_project},
    {"hoist_guarded_project", ANY_INPUT, hoist_guarded_project},
    {"simplify_existence_input", ANY_INPUT, simplify_existence_input},
    {"remove_idle_order", ANY_INPUT, remove_idle_order},
    {"mark_test_to_condition", ANY_INPUT, mark_test_to_condition},
    {"semi_to_inner_join", ANY_INPUT, semi_to_inner_join},
    {0},
};

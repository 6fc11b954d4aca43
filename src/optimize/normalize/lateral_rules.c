// Rules that end a lateral join by bringing what is correlated up to it. They cover the common
// subqueries with no extra work. All others go through the domain: see domain.c.
#include "optimize/normalize/join_rules.h"

static bool is_correlated(const Plan *plan, ColumnSet outer) {
    return column_set_overlaps(plan->properties->outer, outer);
}

static ColumnSet outer_columns(const Plan *join) { return plan_left(join)->properties->output; }

static Status drop_idle_lateral(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    if (is_correlated(plan_right(plan), outer_columns(plan))) return STATUS_OK;
    JoinNode join = plan->join;
    join.is_lateral = false;
    *rewritten = join_rebuild(optimizer->arena, join, plan_left(plan), plan_right(plan));
    return ALLOCATED(*rewritten);
}

static Status absorb_lateral_filter(Optimizer *optimizer, const Plan *plan,
                                    const Plan **rewritten) {
    const Plan *filter = plan_right(plan);
    if (filter->kind != PLAN_FILTER) return STATUS_OK;
    JoinNode join = plan->join;
    TRY(add_conjuncts(optimizer->arena, &join.conditions, filter->conditions));
    *rewritten = join_rebuild(optimizer->arena, join, plan_left(plan), plan_input(filter));
    return ALLOCATED(*rewritten);
}

static Status hoist_lateral_project(Optimizer *optimizer, const Plan *plan,
                                    const Plan **rewritten) {
    const Plan *project = plan_right(plan);
    if (project->kind != PLAN_PROJECT || !join_can_substitute(&plan->join, project->assignments))
        return STATUS_OK;
    if (plan->join.kind == JOIN_LEFT && !project_survives_padding(project)) return STATUS_OK;
    return hoist_input_project(optimizer, plan, 1, rewritten);
}

static Status hoist_lateral_expand(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    if (plan_right(plan)->kind != PLAN_EXPAND) return STATUS_OK;
    Plan expand = *plan_right(plan);
    const Plan *source = plan_input(&expand);
    if (plan->join.kind == JOIN_LEFT) {
        if (plan->join.conditions.count > 0 || source->kind != PLAN_VALUES ||
            source->values.row_count != 1 || source->columns.count > 0)
            return STATUS_OK;
        expand.expand.keeps_empty = true;
    } else if (plan->join.kind != JOIN_INNER) {
        return STATUS_OK;
    }
    const Plan *below = join_rebuild(arena, (JoinNode){.kind = JOIN_INNER, .is_lateral = true},
                                     plan_left(plan), source);
    *rewritten = plan_filter(arena, plan_over(arena, &expand, below), plan->join.conditions);
    return ALLOCATED(*rewritten);
}

static const Expression *is_true(Arena *arena, const Expression *condition) {
    return comparison_new(arena, COMPARE_NOT_DISTINCT, condition, expression_boolean(arena, true));
}

// Against exactly one row, any join is an inner join and then a test of that row.
static Status test_single_row(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *right = plan_right(plan), *row = right;
    JoinNode join = plan->join;
    if (join.kind == JOIN_INNER || !right->properties->has_a_row ||
        right->properties->max_rows != 1 || expression_list_is_volatile(join.conditions))
        return STATUS_OK;
    AssignmentList computed = {0};
    if (join.kind == JOIN_LEFT) {
        TRY(plan_copy(optimizer->query, &row));
        TRY(assignment_rename(arena, &computed, right->columns, row->columns));
        TRY(join_substitute(optimizer, &join, computed));
    }
    const Plan *both = join_rebuild(arena, (JoinNode){.kind = JOIN_INNER, .is_lateral = true},
                                    plan_left(plan), row);
    const Expression *matches = expression_and(arena, join.conditions);
    TRY(ALLOCATED(matches));
    if (join.kind == JOIN_SEMI || join.kind == JOIN_ANTI) {
        if (join.kind == JOIN_ANTI) matches = expression_not(arena, is_true(arena, matches));
        return ALLOCATED(*rewritten = plan_where(arena, both, matches));
    }
    LIST_EACH (column, computed)
        TRY(ALLOCATED(column->expression = expression_when(arena, matches, column->expression)));
    if (join.kind == JOIN_MARK) {
        const Expression *test = join.mark_test ? join.mark_test : expression_boolean(arena, true);
        const Expression *mark =
            expression_case(arena, EXPRESSIONS(matches, test, expression_boolean(arena, false)));
        TRY(ALLOCATED(mark));
        TRY(fold_expression(optimizer, &mark));
        TRY(LIST_APPEND(arena, &computed, (Assignment){join.mark, mark}));
    }
    return ALLOCATED(*rewritten = plan_extend(arena, both, computed));
}

// Lifting takes the correlated conditions out of a plan, which then yields its rows for all outer
// values at once. `plan` becomes NULL if that cannot be done.
typedef struct {
    const Plan *plan;
    ExpressionList conditions;
} Lifted;

static Status lift(Optimizer *optimizer, const Plan *plan, ColumnSet outer, Lifted *lifted);

// With the conditions gone, these would be computed for rows that no outer row asks for.
static bool can_compute_early(AssignmentList assignments, ColumnSet outer) {
    LIST_EACH (assignment, assignments) {
        const Expression *whole = assignment->expression;
        ExpressionList parts = whole->kind == EXPRESSION_AGGREGATE
                                   ? whole->children
                                   : (ExpressionList){&assignment->expression, 1};
        LIST_EACH (part, parts) {
            if (expression_reads_any(*part, outer) || expression_can_fail(*part) ||
                expression_is_volatile(*part))
                return false;
        }
    }
    return true;
}

static Status lift_conjuncts(Arena *arena, ExpressionList *conjuncts, ColumnSet outer,
                             Lifted *lifted) {
    ExpressionList kept = {0};
    LIST_EACH (conjunct, *conjuncts) {
        bool moves = expression_reads_any(*conjunct, outer);
        TRY(LIST_APPEND(arena, moves ? &lifted->conditions : &kept, *conjunct));
    }
    *conjuncts = kept;
    return STATUS_OK;
}

static Status lift_project(Optimizer *optimizer, const Plan *plan, Lifted *lifted) {
    Arena *arena = optimizer->arena;
    ColumnSet read = {0};
    TRY(expression_list_add_columns(arena, lifted->conditions, &read));
    AssignmentList assignments = plan->assignments;
    LIST_EACH (column, lifted->plan->columns) {
        if (column_set_contains(read, column->id) &&
            !column_set_contains(plan->properties->output, column->id))
            TRY(assignment_pass(arena, &assignments, (ColumnList){column, 1}));
    }
    return ALLOCATED(lifted->plan = plan_project(arena, lifted->plan, assignments));
}

// An equality with an outer value picks whole groups, once its inner side is a key.
static Status lift_aggregate(Optimizer *optimizer, AggregateNode aggregate, Lifted *lifted) {
    Arena *arena = optimizer->arena;
    const Plan *input = lifted->plan;
    TRY(plan_derive(arena, input));
    ColumnSet inner = input->properties->output, hidden = inner;
    LIST_EACH (key, aggregate.keys) TRY(column_set_remove(arena, &hidden, key->id));
    AssignmentList computed = {0};
    lifted->plan = NULL;
    LIST_EACH (condition, lifted->conditions) {
        const Expression *inside, *outside;
        if (!expression_reads_any(*condition, hidden)) continue;
        if (!condition_split_match(*condition, inner, &inside, &outside)) return STATUS_OK;
        Column key;
        TRY(optimizer_column_for(optimizer, inside, &computed, &key));
        if (column_list_find(aggregate.keys, key.id) < 0)
            TRY(LIST_APPEND(arena, &aggregate.keys, key));
        TRY(ALLOCATED(*condition = comparison_new(arena, (*condition)->comparison, outside,
                                                  expression_column(arena, key))));
    }
    lifted->plan = plan_aggregate(arena, plan_extend(arena, input, computed), aggregate.keys,
                                  aggregate.aggregates);
    return ALLOCATED(lifted->plan);
}

static Status lift_join(Optimizer *optimizer, const Plan *plan, ColumnSet outer, Lifted *lifted) {
    Arena *arena = optimizer->arena;
    JoinNode join = plan->join;
    Lifted right = {plan_right(plan)};
    const Plan *left = lifted->plan;
    lifted->plan = NULL;
    if (join.kind == JOIN_INNER) {
        TRY(lift(optimizer, plan_right(plan), outer, &right));
        if (!right.plan) return STATUS_OK;
        TRY(LIST_EXTEND(arena, &lifted->conditions, right.conditions));
        TRY(lift_conjuncts(arena, &join.conditions, outer, lifted));
    } else {
        ColumnSet used = right.plan->properties->outer;
        TRY(plan_add_used_columns(arena, plan, &used));
        if (join.kind == JOIN_FULL || column_set_overlaps(used, outer)) return STATUS_OK;
    }
    return ALLOCATED(lifted->plan = join_rebuild(arena, join, left, right.plan));
}

static bool can_lift_through(const Plan *plan, ColumnSet outer) {
    if (plan->properties->volatility == VOLATILITY_VOLATILE) return false;
    switch (plan->kind) {
    case PLAN_FILTER: return true;
    case PLAN_JOIN: return !plan->join.is_lateral;
    case PLAN_PROJECT: return can_compute_early(plan->assignments, outer);
    case PLAN_AGGREGATE:
        return plan->aggregate.keys.count > 0 &&
               can_compute_early(plan->aggregate.aggregates, outer);
    default: return false;
    }
}

static Status lift(Optimizer *optimizer, const Plan *plan, ColumnSet outer, Lifted *lifted) {
    TRY(optimizer_check(optimizer));
    *lifted = (Lifted){is_correlated(plan, outer) ? NULL : plan};
    if (lifted->plan || !can_lift_through(plan, outer)) return STATUS_OK;
    TRY(lift(optimizer, plan_input(plan), outer, lifted));
    if (!lifted->plan) return STATUS_OK;
    if (plan->kind == PLAN_JOIN) return lift_join(optimizer, plan, outer, lifted);
    if (plan->kind == PLAN_PROJECT) return lift_project(optimizer, plan, lifted);
    if (plan->kind == PLAN_AGGREGATE) return lift_aggregate(optimizer, plan->aggregate, lifted);
    ExpressionList conditions = plan->conditions;
    TRY(lift_conjuncts(optimizer->arena, &conditions, outer, lifted));
    return ALLOCATED(lifted->plan = plan_filter(optimizer->arena, lifted->plan, conditions));
}

static Status lift_correlation(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Lifted lifted;
    TRY(lift(optimizer, plan_right(plan), outer_columns(plan), &lifted));
    if (!lifted.plan) return STATUS_OK;
    JoinNode join = plan->join;
    join.is_lateral = false;
    TRY(add_conjuncts(optimizer->arena, &join.conditions, lifted.conditions));
    *rewritten = join_rebuild(optimizer->arena, join, plan_left(plan), lifted.plan);
    return ALLOCATED(*rewritten);
}

// An ungrouped aggregate has its row even for an outer row that matches nothing.
static Status group_lateral_aggregate(Optimizer *optimizer, const Plan *plan,
                                      const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *right = plan_right(plan);
    if (plan->join.kind != JOIN_INNER || right->kind != PLAN_AGGREGATE) return STATUS_OK;
    AggregateNode aggregate = right->aggregate;
    if (aggregate.keys.count > 0 || !can_compute_early(aggregate.aggregates, outer_columns(plan)))
        return STATUS_OK;
    Lifted lifted;
    TRY(lift(optimizer, plan_input(right), outer_columns(plan), &lifted));
    if (!lifted.plan) return STATUS_OK;
    AssignmentList repairs = {0};
    TRY(aggregate_repair_empty(optimizer, &aggregate.aggregates, &repairs));
    TRY(lift_aggregate(optimizer, aggregate, &lifted));
    if (!lifted.plan) return STATUS_OK;
    const Plan *joined =
        plan_join(arena, JOIN_LEFT, plan_left(plan), lifted.plan, lifted.conditions);
    *rewritten = plan_filter(arena, plan_extend(arena, joined, repairs), plan->join.conditions);
    return ALLOCATED(*rewritten);
}

const Rule lateral_rules[] = {
    {"drop_idle_lateral", ANY_INPUT, drop_idle_lateral},
    {"simplify_outer_join", ANY_INPUT, simplify_outer_input},
    {"push_join_conditions", ANY_INPUT, push_join_conditions},
    {"join_always_matches", ANY_INPUT, join_always_matches},
    {"simplify_existence_input", ANY_INPUT, simplify_existence_input},
    {"absorb_lateral_filter", ANY_INPUT, absorb_lateral_filter},
    {"inline_one_row", ANY_INPUT, inline_one_row},
    {"hoist_lateral_project", ANY_INPUT, hoist_lateral_project},
    {"hoist_lateral_expand", ANY_INPUT, hoist_lateral_expand},
    {"test_single_row", ANY_INPUT, test_single_row},
    {"lift_correlation", ANY_INPUT, lift_correlation},
    {"group_lateral_aggregate", ANY_INPUT, group_lateral_aggregate},
    {"decorrelate_through_domain", ANY_INPUT, decorrelate_through_domain},
    {0},
};

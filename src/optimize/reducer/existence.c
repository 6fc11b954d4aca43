// A semi, anti or mark join asks only whether its right side has a row. Saying so with a DISTINCT
// lets a reducer answer that side.
#include "optimize/reducer/reducer.h"

// The right side must have so many rows, and so many for each distinct one.
static const double least_rows = 10000, least_repeats = 3;

static bool asks_for_existence(const Plan *plan) {
    if (plan->kind != PLAN_JOIN || plan->join.kind < JOIN_SEMI) return false;
    const Plan *right = plan_right(plan);
    if (right->kind == PLAN_PROJECT) right = plan_input(right);
    return right->kind == PLAN_JOIN && plan->properties->volatility != VOLATILITY_VOLATILE;
}

static Status drop_repeats(Optimizer *optimizer, const Plan **plan, void *state) {
    Arena *arena = optimizer->arena;
    TRY(optimizer_check(optimizer));
    TRY(plan_map_inputs(optimizer, plan, drop_repeats, NULL));
    TRY(plan_derive(arena, *plan));
    if (!asks_for_existence(*plan)) return STATUS_OK;
    const Plan *right = plan_right(*plan);
    ColumnSet used = {0};
    ColumnList keys = {0};
    TRY(plan_add_used_columns(arena, *plan, &used));
    LIST_EACH (column, right->columns) {
        if (!column_set_contains(used, column->id)) continue;
        if (!types_are_interchangeable(column->type, column->type)) return STATUS_OK;
        TRY(LIST_APPEND(arena, &keys, *column));
    }
    if (keys.count == 0) return STATUS_OK;
    double rows, distinct;
    TRY(estimate_rows(optimizer, right, &rows));
    TRY(estimate_groups(optimizer, right, keys, &distinct));
    if (rows < MAX(least_rows, least_repeats * distinct) && !optimizer->settings->cost_seed)
        return STATUS_OK;
    right = plan_aggregate(arena, right, keys, (AssignmentList){0});
    return plan_derive(arena, *plan = plan_over_both(arena, *plan, plan_left(*plan), right));
}

Status reducer_expose_existence(const Memo *memo, const Plan **plan) {
    return reducer_is_allowed(memo) ? drop_repeats(memo->optimizer, plan, NULL) : STATUS_OK;
}

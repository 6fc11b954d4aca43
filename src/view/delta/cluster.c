#include "view/delta/cluster.h"

static bool is_inner_join(const Plan *plan) {
    while (plan->kind == PLAN_FILTER || plan_only_passes(plan)) plan = plan->inputs.items[0];
    return plan->kind == PLAN_JOIN && plan->join.kind == JOIN_INNER;
}

Status cluster_add(Arena *arena, Cluster *cluster, const Plan *plan) {
    TRY(context_check_stack(arena->context));
    if (!is_inner_join(plan)) return LIST_APPEND(arena, &cluster->members, plan);
    if (plan->kind == PLAN_FILTER) TRY(LIST_EXTEND(arena, &cluster->conditions, plan->conditions));
    if (plan->kind == PLAN_JOIN)
        TRY(LIST_EXTEND(arena, &cluster->conditions, plan->join.conditions));
    LIST_EACH (input, plan->inputs) TRY(cluster_add(arena, cluster, *input));
    return STATUS_OK;
}

Status cluster_remove(Arena *arena, Cluster *cluster, uint32_t position, const Plan **member) {
    PlanList *members = &cluster->members;
    *member = members->items[position];
    TRY(LIST_UNSHARE(arena, members));
    members->count--;
    for (uint32_t i = position; i < members->count; i++) members->items[i] = members->items[i + 1];
    return STATUS_OK;
}

Status cluster_take_conditions(Arena *arena, Cluster *cluster, const Plan *left, const Plan *right,
                               ExpressionList *conditions) {
    ColumnList both = left->columns;
    TRY(LIST_EXTEND(arena, &both, right->columns));
    *conditions = (ExpressionList){0};
    return conditions_take(arena, &cluster->conditions, both, conditions);
}

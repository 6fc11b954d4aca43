#include "optimize/normalize/normalize.h"

static const Rule *const rules_by_kind[PLAN_KIND_COUNT] = {
    [PLAN_SCAN] = scan_rules,           [PLAN_FILTER] = filter_rules,
    [PLAN_PROJECT] = project_rules,     [PLAN_JOIN] = join_rules,
    [PLAN_AGGREGATE] = aggregate_rules, [PLAN_WINDOW] = window_rules,
    [PLAN_PATTERN] = window_rules,      [PLAN_LIMIT] = limit_rules,
    [PLAN_UNION] = union_rules,         [PLAN_WITH] = with_rules,
};

static Status try_rules(Optimizer *optimizer, const Rule *rule, const Plan *plan,
                        const Plan **rewritten) {
    for (; rule && rule->name && !*rewritten; rule++) {
        if (rule->input != ANY_INPUT && rule->input != plan_input(plan)->kind) continue;
        if (!optimizer_allows_rule(optimizer, rule->name)) continue;
        TRY(rule->apply(optimizer, plan, rewritten));
        if (*rewritten) optimizer_note_rule(optimizer, rule->name);
    }
    return STATUS_OK;
}

static Status rewrite_once(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const LogicalProperties *properties = plan->properties;
    if (properties->max_rows == 0 && !properties->writes && plan->kind != PLAN_VALUES &&
        optimizer_fires(optimizer, "propagate_empty"))
        return ALLOCATED(*rewritten = plan_empty(optimizer->arena, plan->columns));
    if (plan->kind == PLAN_JOIN && plan->join.is_lateral)
        return try_rules(optimizer, lateral_rules, plan, rewritten);
    return try_rules(optimizer, rules_by_kind[plan->kind], plan, rewritten);
}

static bool is_normal(const Optimizer *optimizer, const Plan *plan) {
    const LogicalProperties *properties = plan->properties;
    return properties && properties->is_normal &&
           !(optimizer->uses_domains && properties->has_lateral_join);
}

static Status normalize_node(Optimizer *optimizer, const Plan **plan, void *state) {
    while (!is_normal(optimizer, *plan)) {
        TRY(optimizer_check(optimizer));
        TRY(plan_map_inputs(optimizer, plan, normalize_node, NULL));
        TRY(plan_derive(optimizer->arena, *plan));
        const Plan *rewritten = NULL;
        TRY(rewrite_once(optimizer, *plan, &rewritten));
        if (!rewritten) break;
        *plan = rewritten;
    }
    (*plan)->properties->is_normal = true;
    return STATUS_OK;
}

Status normalize_plan(Optimizer *optimizer, const Plan **plan) {
    return normalize_node(optimizer, plan, NULL);
}

// Pruning lets rules fire, which frees more columns. It settles in a round or two.
enum { MOST_ROUNDS = 4 };

static Status prune_and_normalize(Optimizer *optimizer, const Plan **plan, ColumnSet needed) {
    for (uint32_t round = 0; round < MOST_ROUNDS; round++) {
        TRY(prune_plan(optimizer, plan, needed));
        if (is_normal(optimizer, *plan)) break;
        optimizer->has_changed = false;
        TRY(normalize_plan(optimizer, plan));
        // With no join, what the rules do leaves little to prune.
        if (!optimizer->has_changed || (*plan)->kind == PLAN_SCAN) break;
    }
    return STATUS_OK;
}

Status normalize_root(Optimizer *optimizer, PlanRoot *root) {
    ColumnSet needed = {0};
    TRY(root_add_columns(optimizer->arena, root, &needed));
    TRY(fold_plan(optimizer, &root->plan));
    TRY(cte_inline_many(optimizer, &root->plan));
    TRY(prune_and_normalize(optimizer, &root->plan, needed));
    optimizer->uses_domains = true;
    if (root->plan->properties->has_lateral_join)
        TRY(prune_and_normalize(optimizer, &root->plan, needed));
    if (root->plan->inputs.count > 0) TRY(infer_filters(optimizer, &root->plan));
    TRY(normalize_plan(optimizer, &root->plan));

    SortKeyList order = root->order;
    TRY(plan_reduce_order(optimizer->arena, root->plan, &order));
    if (order.count < root->order.count && optimizer_fires(optimizer, "reduce_sort_keys"))
        root->order = order;
    return STATUS_OK;
}

#include "optimize/explore/explore.h"

#include "optimize/normalize/normalize.h"

// Nested rewrites multiply the memo, so a query gets only so many.
enum { MOST_EXPLORATIONS = 48 };

static Status inline_shared_cte(Memo *memo, const Plan *plan, const Plan **rewritten) {
    enum { MOST_CTES = 200 }; // Each try normalizes all the CTEs within it again.
    if (memo->optimizer->query->last_cte > MOST_CTES || plan->with.must_materialize ||
        plan_left(plan)->properties->volatility == VOLATILITY_VOLATILE)
        return STATUS_OK;
    return cte_inline(memo->optimizer, plan, rewritten);
}

// The least value is the first in an order that an index may have.
static Status read_extreme_in_order(Memo *memo, const Plan *plan, const Plan **rewritten) {
    Arena *arena = memo->arena;
    const Plan *scan = plan_input(plan);
    if (plan->aggregate.keys.count > 0 || plan->aggregate.aggregates.count != 1 ||
        plan->aggregate.is_partial || scan->kind != PLAN_SCAN ||
        scan->scan.relation->indexes.count == 0)
        return STATUS_OK;
    const Expression *call = plan->aggregate.aggregates.items[0].expression;
    bool is_greatest = expression_is_call_of(call, "max");
    if (!is_greatest && !expression_is_call_of(call, "min")) return STATUS_OK;
    const Expression *argument = call->children.items[0];
    if (call->children.count != 1 || argument->kind != EXPRESSION_COLUMN) return STATUS_OK;
    SortKeyList order = {0};
    TRY(LIST_APPEND(arena, &order, (SortKey){argument->column, {is_greatest, is_greatest}}));
    const Plan *values =
        plan_where(arena, scan, expression_not(arena, expression_is_null(arena, argument)));
    return ALLOCATED(*rewritten = plan_over(arena, plan, plan_first_rows(arena, values, order, 1)));
}

static const struct {
    const char *name;
    PlanKind kind;
    Exploration *apply;
} explorations[] = {
    {"inline_shared_cte", PLAN_WITH, inline_shared_cte},
    {"read_extreme_in_order", PLAN_AGGREGATE, read_extreme_in_order},
    {"aggregate_one_input_early", PLAN_AGGREGATE, aggregate_one_input_early},
    {"aggregate_before_dimensions", PLAN_AGGREGATE, aggregate_before_dimensions},
    {"aggregate_on_each_segment", PLAN_AGGREGATE, aggregate_on_each_segment},
};

Status explore(Memo *memo, Group *group) {
    Optimizer *optimizer = memo->optimizer;
    const Plan *plan = group->logical;
    for (size_t i = 0; i < COUNT_OF(explorations) && memo->exploration_count < MOST_EXPLORATIONS;
         i++) {
        if (explorations[i].kind != plan->kind ||
            !optimizer_allows_rule(optimizer, explorations[i].name))
            continue;
        const Plan *rewritten = NULL;
        TRY(explorations[i].apply(memo, plan, &rewritten));
        if (!rewritten) continue;
        memo->exploration_count++;
        optimizer_note_rule(optimizer, explorations[i].name);
        TRY(normalize_plan(optimizer, &rewritten));
        if (plan->kind == PLAN_WITH) {
            TRY(prune_plan(optimizer, &rewritten, plan->properties->output));
            TRY(normalize_plan(optimizer, &rewritten));
        }
        TRY(memo_add_plan(memo, group, rewritten));
    }
    return STATUS_OK;
}

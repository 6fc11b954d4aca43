// The rewrites that pay only sometimes. Each adds another plan to a group, and cost decides.
#include "optimize/normalize/normalize.h"
#include "optimize/search/memo.h"

// Nested rewrites multiply the memo, so a query gets only so many.
enum { MOST_EXPLORATIONS = 64 };

static Status inline_shared_cte(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    if (plan->with.must_materialize ||
        plan_left(plan)->properties->volatility == VOLATILITY_VOLATILE)
        return STATUS_OK;
    return cte_inline(optimizer, plan, rewritten);
}

static const struct {
    const char *name;
    PlanKind kind;
    RuleFunction *apply;
} explorations[] = {
    {"inline_shared_cte", PLAN_WITH, inline_shared_cte},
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
        TRY(explorations[i].apply(optimizer, plan, &rewritten));
        if (!rewritten) continue;
        memo->exploration_count++;
        optimizer_note_rule(optimizer, explorations[i].name);
        TRY(normalize_plan(optimizer, &rewritten));
        TRY(prune_plan(optimizer, &rewritten, plan->properties->output));
        TRY(normalize_plan(optimizer, &rewritten));
        TRY(memo_add_plan(memo, group, rewritten));
    }
    return STATUS_OK;
}

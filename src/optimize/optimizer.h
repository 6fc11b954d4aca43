// optimize/optimizer.h: what every stage of one optimization shares.
#pragma once

#include "base/hash_index.h"
#include "optimize/logical/properties.h"
#include "optimize/logical/scalar.h"
#include "optimize/optimize.h"
#include "plan/build.h"
#include "plan/walk.h"

// It lives in the query's arena, so its address tells one optimization's estimates from another's.
typedef struct Optimizer {
    Query *query;
    Arena *arena;
    const OptimizerSettings *settings;
    bool uses_domains;            // General decorrelation may start: the filters are in place.
    bool has_changed;             // A rule fired since this was last cleared.
    LIST(const Plan *) producers; // By CTE number, for estimates.
    LIST(struct KnownColumn) summaries;
    LIST(struct TracedColumn) traced;
    HashIndex traced_index;
    LIST(struct SourceSample) samples;
    ColumnSet filter_only; // The columns that only their own scan's filters read.
} Optimizer;

static inline bool optimizer_has(const Optimizer *optimizer, Feature feature) {
    return !(optimizer->settings->disabled_features >> feature & 1);
}

bool optimizer_allows_rule(const Optimizer *optimizer, const char *name);
void optimizer_note_rule(Optimizer *optimizer, const char *name);

// For a rewrite inside a pass, once it is known to be valid: whether to make it.
static inline bool optimizer_fires(Optimizer *optimizer, const char *name) {
    if (!optimizer_allows_rule(optimizer, name)) return false;
    optimizer_note_rule(optimizer, name);
    return true;
}

// Every function that recurses on a plan starts with this.
static inline Status optimizer_check(const Optimizer *optimizer) {
    TRY(context_check_stack(optimizer->arena->context));
    return context_check_interrupt(optimizer->arena->context);
}

// Derives the plan's properties, and drops what an earlier optimization left in them.
static inline Status optimizer_adopt(const Optimizer *optimizer, const Plan *plan) {
    TRY(plan_derive(optimizer->arena, plan));
    if (plan->properties->search.optimizer == optimizer) return STATUS_OK;
    memset(&plan->properties->search, 0, sizeof plan->properties->search);
    plan->properties->search.optimizer = optimizer;
    return STATUS_OK;
}

static inline const Plan *plan_input(const Plan *plan) { return plan->inputs.items[0]; }
static inline const Plan *plan_left(const Plan *plan) { return plan->inputs.items[0]; }
static inline const Plan *plan_right(const Plan *plan) { return plan->inputs.items[1]; }

static inline bool plan_is_empty(const Plan *plan) {
    return plan->kind == PLAN_VALUES && plan->values.row_count == 0;
}

// These pass on the NULL of a failed constructor.
static inline const Plan *plan_over(Arena *arena, const Plan *plan, const Plan *input) {
    return input ? plan_with_inputs(arena, plan, PLANS(input)) : NULL;
}
static inline const Plan *plan_over_both(Arena *arena, const Plan *plan, const Plan *left,
                                         const Plan *right) {
    return left && right ? plan_with_inputs(arena, plan, PLANS(left, right)) : NULL;
}

// Applies a change to each input. The node is copied only if one of them changed.
typedef Status PlanMapper(Optimizer *optimizer, const Plan **plan, void *state);
Status plan_map_inputs(Optimizer *optimizer, const Plan **plan, PlanMapper *map, void *state);

// Gives a column that holds the expression: itself, or one that is added to `computed`.
Status optimizer_column_for(Optimizer *optimizer, const Expression *expression,
                            AssignmentList *computed, Column *column);

// Adds the columns that the root emits or is ordered by.
Status root_add_columns(Arena *arena, const PlanRoot *root, ColumnSet *needed);

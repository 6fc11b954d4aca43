// optimize/optimize.h: from a logical plan to the cheapest physical one.
#pragma once

#include "plan/plan.h"

// Each has a setting named "enable_" and its name, which is on by default.
typedef enum {
    FEATURE_INDEX_SCAN,
    FEATURE_INDEX_JOIN,
    FEATURE_HASH_JOIN,
    FEATURE_MERGE_JOIN,
    FEATURE_NESTED_LOOP,
    FEATURE_JOIN_SEARCH,
    FEATURE_HASH_AGGREGATE,
    FEATURE_STREAM_AGGREGATE,
    FEATURE_JOIN_REORDER,
    FEATURE_EAGER_AGGREGATE,
    FEATURE_PARTITION_PRUNING,
    FEATURE_KEY_FILTERS,
    FEATURE_REDUCER,
    FEATURE_COUNT
} Feature;
const char *feature_name(Feature feature);

// Zero is the defaults.
typedef struct {
    uint64_t disabled_features; // A bit for each.
    uint32_t segment_count;
    bool validates;
    uint64_t cost_seed;        // Nonzero perturbs the costs, to test other plans.
    const char *disabled_rule; // For tests, as is the next.
    NameList *fired_rules;

    // For delta plans: how many rows a SCAN_CHANGES yields. A plan for few changes must stay good
    // as the tables grow, so with `assumes_large_tables` no other scan counts as small.
    double change_count;
    bool assumes_large_tables;
    bool is_backfill; // Only covering indexes may be scanned.
    // Keeps to the rewrites whose result can be maintained.
    bool is_view_definition;
    bool leaves_result_spread; // A result with no order may stay on the segments that made it.
    Buffer *memo_text;         // If set, gets the groups and their winners.
} OptimizerSettings;

// The rewrites that always pay, which leave the plan logical and with no lateral join.
// The result depends on the catalog, but on no statistics.
Status optimize_normalize(Query *query, const OptimizerSettings *settings, PlanRoot *root);

// Normalizes, then searches. The plan then emits the root's columns, in the root's order.
Status optimize_plan(Query *query, const OptimizerSettings *settings, PlanRoot *root);

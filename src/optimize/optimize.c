#include "optimize/normalize/normalize.h"
#include "optimize/reducer/reducer.h"
#include "optimize/search/homes.h"
#include "optimize/search/memo.h"
#include "optimize/validate.h"

const char *feature_name(Feature feature) {
    static const char *const names[FEATURE_COUNT] = {
        [FEATURE_INDEX_SCAN] = "indexscan",
        [FEATURE_INDEX_JOIN] = "indexjoin",
        [FEATURE_HASH_JOIN] = "hashjoin",
        [FEATURE_MERGE_JOIN] = "mergejoin",
        [FEATURE_NESTED_LOOP] = "nestloop",
        [FEATURE_JOIN_SEARCH] = "join_search",
        [FEATURE_HASH_AGGREGATE] = "hashagg",
        [FEATURE_STREAM_AGGREGATE] = "streamagg",
        [FEATURE_JOIN_REORDER] = "join_reorder",
        [FEATURE_EAGER_AGGREGATE] = "eager_aggregate",
        [FEATURE_PARTITION_PRUNING] = "partition_pruning",
        [FEATURE_KEY_FILTERS] = "key_filters",
        [FEATURE_REDUCER] = "reducer",
    };
    return names[feature];
}

static Status start(Query *query, const OptimizerSettings *settings, PlanRoot *root,
                    Optimizer **optimizer) {
    TRY(ARENA_NEW(query->arena, *optimizer, 1));
    **optimizer = (Optimizer){query, query->arena, settings};
    return normalize_root(*optimizer, root);
}

Status optimize_normalize(Query *query, const OptimizerSettings *settings, PlanRoot *root) {
    return start(query, settings, root, &(Optimizer *){NULL});
}

Status optimize_plan(Query *query, const OptimizerSettings *settings, PlanRoot *root) {
    Optimizer *optimizer;
    TRY(start(query, settings, root, &optimizer));
    Memo memo = {optimizer, query->arena, MAX(settings->segment_count, 1U)};
    if (root->plan->properties->needs_connection) memo.segment_count = 1;
    if (memo.segment_count > 1) TRY(writes_add_homes(optimizer, &root->plan));
    TRY(estimate_prepare(optimizer, root));
    Required required = {{root->order}, 1};
    if (memo.segment_count > 1) required.properties.distribution.kind = DISTRIBUTION_SINGLETON;
    TRY(reducer_expose_existence(&memo, &root->plan));

    Group *group;
    const Winner *winner;
    TRY(memo_group(&memo, root->plan, &group));
    TRY(memo_search(&memo, group, &required, &winner));
    if (settings->leaves_result_spread && root->order.count == 0) {
        const Winner *unmoved;
        TRY(memo_search(&memo, group, &(Required){.share = 1}, &unmoved));
        if (unmoved->node && distribution_is_spread(unmoved->delivered.distribution))
            winner = unmoved;
    }
    if (settings->memo_text) TRY(memo_describe(&memo, settings->memo_text));
    if (!winner->node)
        return error_set(arena_error(query->arena), SQLSTATE_INTERNAL_ERROR,
                         "the optimizer found no plan");
    ColumnSet needed = {0};
    TRY(column_set_add_list(query->arena, &needed, root->columns));
    TRY(memo_extract(&memo, winner, needed, &root->plan));
    return settings->validates ? validate_plan(query->arena, root, memo.segment_count) : STATUS_OK;
}

#include "optimize/search/memo.h"

#include <math.h>

#include "base/random.h"
#include "optimize/join/graph.h"
#include "optimize/reducer/reducer.h"

Status memo_new_group(Memo *memo, const Plan *logical, Volume volume, Group **group) {
    TRY(optimizer_adopt(memo->optimizer, logical));
    TRY(ARENA_NEW(memo->arena, *group, 1));
    **group = (Group){memo->groups.count + 1, logical, volume, .is_expanded = true};
    logical->properties->search.group = *group;
    logical->properties->search.rows = volume.rows;
    return LIST_APPEND(memo->arena, &memo->groups, *group);
}

Status memo_group(Memo *memo, const Plan *logical, Group **group) {
    TRY(optimizer_adopt(memo->optimizer, logical));
    *group = logical->properties->search.group;
    if (*group) return STATUS_OK;
    Volume volume = {.width = estimate_width(memo->optimizer, logical->columns)};
    TRY(estimate_rows(memo->optimizer, logical, &volume.rows));
    TRY(memo_new_group(memo, logical, volume, group));
    (*group)->is_expanded = false;
    return STATUS_OK;
}

Status memo_add_plan(Memo *memo, Group *group, const Plan *logical) {
    TRY(optimizer_adopt(memo->optimizer, logical));
    if (plan_is_join_region(logical)) return order_joins(memo, group, logical);
    return memo_implement(memo, group, logical);
}

static Status add_own_plans(Memo *memo, Group *group) {
    group->has_only_reducer = false;
    TRY(memo_add_plan(memo, group, group->logical));
    return explore(memo, group);
}

Status memo_expand(Memo *memo, Group *group) {
    if (group->is_expanded) return STATUS_OK;
    group->is_expanded = true;
    if (group->logical->kind == PLAN_AGGREGATE)
        TRY(implement_reducer(memo, group, &group->has_only_reducer));
    return group->has_only_reducer ? STATUS_OK : add_own_plans(memo, group);
}

Status memo_expand_fully(Memo *memo, Group *group) {
    TRY(memo_expand(memo, group));
    return group->has_only_reducer ? add_own_plans(memo, group) : STATUS_OK;
}

double memo_noise(const Memo *memo, uint64_t identity) {
    uint64_t seed = memo->optimizer->settings->cost_seed;
    if (seed == 0) return 1;
    Random random = {hash_combine(hash_integer(seed), identity)};
    return exp2(12 * random_fraction(&random) - 6);
}

static Feature feature_of(const Plan *node) {
    switch (node->kind) {
    case PLAN_INDEX_SCAN: return FEATURE_INDEX_SCAN;
    case PLAN_HASH_JOIN: return FEATURE_HASH_JOIN;
    case PLAN_MERGE_JOIN: return FEATURE_MERGE_JOIN;
    case PLAN_NESTED_LOOP: return FEATURE_NESTED_LOOP;
    case PLAN_HASH_AGGREGATE:
        return node->aggregate.keys.count ? FEATURE_HASH_AGGREGATE : FEATURE_COUNT;
    case PLAN_STREAM_AGGREGATE: return FEATURE_STREAM_AGGREGATE;
    default: return FEATURE_COUNT;
    }
}

Status memo_add_candidate(Memo *memo, Group *group, const Candidate *candidate) {
    Candidate *added = arena_copy(memo->arena, candidate, sizeof *candidate);
    TRY(ALLOCATED(added));
    if (added->node.inputs.count > 0) TRY(LIST_UNSHARE(memo->arena, &added->node.inputs));
    LIST_EACH (input, added->node.inputs) TRY(memo_group(memo, *input, &(Group *){NULL}));
    double noise = memo_noise(memo, (uint64_t)group->number << 32 | group->candidates.count);
    added->cost = (Cost){added->cost.start * noise, added->cost.run * noise};
    if (!optimizer_has(memo->optimizer, feature_of(&added->node)))
        added->cost.start += DISABLED_COST;
    return LIST_APPEND(memo->arena, &group->candidates, added);
}

// view/update/partitions.c: runs an operation again on the partitions whose input changed.
#include "view/update/update.h"

// Emits each changed partition's key once, under new ids.
static Status find_changed_partitions(Rewriter *rewriter, const Stage *stage, const Plan **keys) {
    Arena *arena = rewriter->arena;
    if (stage->keys.count == 0) return ALLOCATED(*keys = plan_one_row(arena));
    Delta delta;
    TRY(delta_of_input(rewriter, stage->input, &delta));
    if (stage->limit == 0) TRY(delta_consolidate(rewriter, &delta));
    TRY(ALLOCATED(*keys = plan_aggregate(arena, delta.plan, stage->keys, (AssignmentList){0})));
    // Threads share the groups of an aggregate sooner than they do shared rows.
    if (!rewriter->bulk_rows || plan_has_join(stage->input)) TRY(plan_share(rewriter, keys));
    return plan_copy(rewriter->query, keys);
}

static Status compute_results(Rewriter *rewriter, const Stage *stage, const Plan *keys,
                              const Plan **results) {
    Arena *arena = rewriter->arena;
    const Plan *operation = stage->operation;
    if (stage->source.scan && (stage->keys.count > 0 || stage->limit > 0 || stage->locality)) {
        OrderedProbe probe = {JOIN_INNER, .limit = stage->limit};
        TRY(columns_as_expressions(arena, keys->columns, &probe.equal));
        TRY(lookup_in_order(rewriter, &keys, &stage->source, &probe));
        operation =
            plan_rebase(arena, operation, stage->source.scan,
                        plan_keep(arena, keys, stage->source.scan->columns), (ColumnList){0});
    }
    const Expression *one = expression_bigint(arena, 1);
    return ALLOCATED(one && (*results = plan_stored_rows(rewriter->query, stage, operation, one)));
}

static Status read_stored_results(Rewriter *rewriter, const Stage *stage, const Plan *keys,
                                  const Plan **results) {
    Arena *arena = rewriter->arena;
    const Plan *scan = plan_scan(rewriter->query, stage->relation, NULL, (NumberList){0});
    ColumnList stored_keys = {0};
    JoinNode join = {JOIN_INNER};
    ExpressionList values;
    TRY(ALLOCATED(scan));
    LIST_EACH (key, stage->keys)
        TRY(LIST_APPEND(arena, &stored_keys, scan->columns.items[stage_position(stage, *key)]));
    TRY(conditions_add_matches(arena, &join.conditions, stored_keys, keys->columns));
    if (stage->keys.count > 0) TRY(lookup_join(rewriter, &keys, scan, join));
    TRY(columns_as_expressions(arena, scan->columns, &values));
    TRY(LIST_APPEND(arena, &values, expression_bigint(arena, -1)));
    return ALLOCATED(
        *results = plan_compute(rewriter->query, stage->keys.count > 0 ? keys : scan, values));
}

Status partitions_update_plan(Rewriter *rewriter, const Stage *stage, const Plan **plan) {
    const Plan *keys, *computed, *stored;
    TRY(find_changed_partitions(rewriter, stage, &keys));
    TRY(compute_results(rewriter, stage, keys, &computed));
    TRY(read_stored_results(rewriter, stage, keys, &stored));
    stored = plan_rename(rewriter->arena, stored, stored->columns, computed->columns);
    return plans_unite(rewriter, computed->columns, PLANS(computed, stored), plan);
}

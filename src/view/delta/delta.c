// view/delta/delta.c: the rule for each stateless operator.
// A join's inputs change one after the other: each meets the earlier ones as they are now, and the
// later ones as they were. A pair whose two sides both changed therefore counts once.
#include "view/delta/delta.h"

static Status delta_of(Rewriter *rewriter, const Plan *plan, Delta *delta);

static Status delta_of_scan(Rewriter *rewriter, const Plan *plan, Delta *delta) {
    Plan changes = *plan;
    changes.scan.time = SCAN_CHANGES;
    const Plan *scan = &changes;
    TRY(scan_add_position(rewriter->query, &scan, POSITION_WEIGHT, &delta->weight));
    delta->plan = scan;
    return STATUS_OK;
}

static Status delta_of_row_wise(Rewriter *rewriter, const Plan *plan, Delta *delta) {
    TRY(delta_of(rewriter, plan->inputs.items[0], delta));
    Plan fields = *plan;
    fields.inputs = PLANS(delta->plan);
    if (plan->kind == PLAN_PROJECT) {
        TRY(assignment_pass(rewriter->arena, &fields.assignments,
                            (ColumnList){.items = &delta->weight, .count = 1}));
        delta->is_consolidated = false;
    }
    return ALLOCATED(delta->plan = plan_new(rewriter->arena, fields));
}

static Status delta_of_union(Rewriter *rewriter, const Plan *plan, Delta *delta) {
    DeltaList terms = {0};
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        if (count_changed_scans(rewriter->changed, plan->inputs.items[i]) == 0) continue;
        Delta term;
        const Plan *arm = plan_union_arm(rewriter->arena, plan, i);
        TRY(ALLOCATED(arm));
        TRY(delta_of(rewriter, arm, &term));
        TRY(LIST_APPEND(rewriter->arena, &terms, term));
    }
    return deltas_unite(rewriter, plan->columns, terms, delta);
}

static Status delta_of_inner_join(Rewriter *rewriter, const Plan *plan, Delta *delta) {
    Arena *arena = rewriter->arena;
    Cluster now = {0};
    DeltaList terms = {0};
    TRY(cluster_add(arena, &now, plan));
    Cluster mixed = now;
    TRY(LIST_UNSHARE(arena, &mixed.members));
    LIST_EACH (member, mixed.members) TRY(read_earlier(rewriter, member));
    for (uint32_t i = 0; i < now.members.count; i++) {
        Cluster others = mixed;
        const Plan *member;
        Delta term;
        mixed.members.items[i] = now.members.items[i];
        TRY(cluster_remove(arena, &others, i, &member));
        TRY(delta_of(rewriter, member, &term));
        if (!term.plan) continue;
        TRY(delta_join_cluster(rewriter, &term, others));
        TRY(LIST_APPEND(arena, &terms, term));
    }
    return deltas_unite(rewriter, plan->columns, terms, delta);
}

static Status add_full_join_terms(Rewriter *rewriter, Matching matching, DeltaList *terms) {
    Delta repairs;
    TRY(plan_share(rewriter, &matching.change.plan));
    Delta joined = matching.change;
    TRY(delta_join(rewriter, &joined, matching.kept, (JoinNode){JOIN_LEFT, matching.conditions}));
    TRY(delta_of_repairs(rewriter, matching, &repairs));
    TRY(LIST_APPEND(rewriter->arena, terms, joined));
    return LIST_APPEND(rewriter->arena, terms, repairs);
}

static Status add_marked(Rewriter *rewriter, Delta flips, Column mark, bool value,
                         DeltaList *terms) {
    Arena *arena = rewriter->arena;
    AssignmentList marked = {0};
    const Expression *weight = expression_column(arena, flips.weight);
    TRY(assign(arena, &marked, mark, expression_boolean(arena, value)));
    TRY(delta_weigh(rewriter, plan_extend(arena, flips.plan, marked),
                    value ? weight : negate(arena, weight), &flips));
    return LIST_APPEND(arena, terms, flips);
}

static Status add_right_terms(Rewriter *rewriter, const JoinNode *join, Matching matching,
                              DeltaList *terms) {
    Arena *arena = rewriter->arena;
    Delta term;
    if (join->kind == JOIN_FULL) return add_full_join_terms(rewriter, matching, terms);
    TRY(join->kind == JOIN_LEFT ? delta_of_null_side(rewriter, matching, &term)
                                : delta_of_flips(rewriter, matching, &term));
    if (join->kind == JOIN_MARK) {
        TRY(plan_share(rewriter, &term.plan));
        TRY(add_marked(rewriter, term, join->mark, true, terms));
        return add_marked(rewriter, term, join->mark, false, terms);
    }
    if (join->kind == JOIN_ANTI)
        TRY(delta_weigh(rewriter, term.plan, negate(arena, expression_column(arena, term.weight)),
                        &term));
    return LIST_APPEND(arena, terms, term);
}

static Status add_left_terms(Rewriter *rewriter, const Plan *plan, Delta change, DeltaList *terms) {
    const Plan *right = plan->inputs.items[1];
    TRY(read_earlier(rewriter, &right));
    if (plan->join.kind == JOIN_FULL) {
        return add_full_join_terms(
            rewriter, (Matching){right, plan->inputs.items[0], change, plan->join.conditions},
            terms);
    }
    TRY(delta_join(rewriter, &change, right, plan->join));
    return LIST_APPEND(rewriter->arena, terms, change);
}

static Status delta_of_join(Rewriter *rewriter, const Plan *plan, Delta *delta) {
    if (plan->join.kind == JOIN_INNER) return delta_of_inner_join(rewriter, plan, delta);
    const Plan *left = plan->inputs.items[0], *right = plan->inputs.items[1];
    DeltaList terms = {0};
    Delta change;
    TRY(delta_of(rewriter, left, &change));
    if (change.plan) TRY(add_left_terms(rewriter, plan, change, &terms));
    TRY(delta_of(rewriter, right, &change));
    if (change.plan)
        TRY(add_right_terms(rewriter, &plan->join,
                            (Matching){left, right, change, plan->join.conditions}, &terms));
    return deltas_unite(rewriter, plan->columns, terms, delta);
}

static Status delta_of(Rewriter *rewriter, const Plan *plan, Delta *delta) {
    TRY(context_check_stack(rewriter->arena->context));
    *delta = (Delta){0};
    if (count_changed_scans(rewriter->changed, plan) == 0) return STATUS_OK;
    switch (plan->kind) {
    case PLAN_SCAN: return delta_of_scan(rewriter, plan, delta);
    case PLAN_FILTER:
    case PLAN_PROJECT:
    case PLAN_EXPAND: return delta_of_row_wise(rewriter, plan, delta);
    case PLAN_UNION: return delta_of_union(rewriter, plan, delta);
    case PLAN_JOIN: return delta_of_join(rewriter, plan, delta);
    default:
        return error_set(arena_error(rewriter->arena), SQLSTATE_INTERNAL_ERROR,
                         "a stage's input holds an operator of kind %d", (int)plan->kind);
    }
}

Status delta_of_input(Rewriter *rewriter, const Plan *plan, Delta *delta) {
    if (!rewriter->subtracts_whole) return delta_of(rewriter, plan, delta);
    Delta terms[2];
    const Plan *earlier = plan;
    TRY(read_earlier(rewriter, &earlier));
    TRY(delta_weigh(rewriter, plan, expression_bigint(rewriter->arena, 1), &terms[0]));
    TRY(delta_weigh(rewriter, earlier, expression_bigint(rewriter->arena, -1), &terms[1]));
    TRY(deltas_unite(rewriter, plan->columns, (DeltaList){.items = terms, .count = 2}, delta));
    return delta_consolidate(rewriter, delta);
}

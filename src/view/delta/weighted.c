// view/delta/weighted.c: the building blocks of plans over weighted rows.
#include "view/delta/delta.h"

static bool is_changed_scan(RelationList changed, const Plan *plan) {
    if (plan->kind != PLAN_SCAN) return false;
    LIST_EACH (relation, changed) {
        if ((*relation)->id == plan->scan.relation->id) return true;
    }
    return false;
}

uint32_t count_changed_scans(RelationList changed, const Plan *plan) {
    uint32_t count = is_changed_scan(changed, plan);
    LIST_EACH (input, plan->inputs) count += count_changed_scans(changed, *input);
    return count;
}

Status read_earlier(Rewriter *rewriter, const Plan **plan) {
    TRY(context_check_stack(rewriter->arena->context));
    Plan fields = **plan;
    if (is_changed_scan(rewriter->changed, &fields)) fields.scan.time = SCAN_EARLIER;
    TRY(LIST_UNSHARE(rewriter->arena, &fields.inputs));
    LIST_EACH (input, fields.inputs) TRY(read_earlier(rewriter, input));
    return ALLOCATED(*plan = plan_new(rewriter->arena, fields));
}

Status plan_share(Rewriter *rewriter, const Plan **plan) {
    const Plan *core = plan_below_row_wise(*plan), *producer = *plan;
    if (core->kind == PLAN_CONSUMER || core->kind == PLAN_VALUES ||
        (core->kind == PLAN_SCAN && core->scan.time == SCAN_CHANGES))
        return STATUS_OK;
    TRY(plan_copy(rewriter->query, &producer));
    ConsumerNode consumer = {++rewriter->query->last_cte, "changes", (*plan)->columns};
    LIST_EACH (column, producer->columns)
        TRY(LIST_APPEND(rewriter->arena, &consumer.sources, column->id));
    TRY(LIST_APPEND(rewriter->arena, &rewriter->shared, (SharedPlan){producer, consumer.cte}));
    return ALLOCATED(
        *plan = plan_new(rewriter->arena, (Plan){.kind = PLAN_CONSUMER, .consumer = consumer}));
}

Status rewriter_finish(Rewriter *rewriter, const Plan *plan, PlanRoot *root) {
    TRY(ALLOCATED(plan));
    for (uint32_t i = rewriter->shared.count; i-- > 0;) {
        const SharedPlan *shared = &rewriter->shared.items[i];
        WithNode with = {shared->cte, "changes", shared->plan->columns, .must_materialize = true};
        TRY(ALLOCATED(plan = plan_new(rewriter->arena,
                                      (Plan){PLAN_WITH, PLANS(shared->plan, plan), .with = with})));
    }
    // The optimizer notes things in the nodes, and the circuit's outlive this plan's arena.
    TRY(plan_copy(rewriter->query, &plan));
    *root = (PlanRoot){plan, plan->columns};
    return STATUS_OK;
}

Status plans_unite(Rewriter *rewriter, ColumnList columns, PlanList arms, const Plan **united) {
    Arena *arena = rewriter->arena;
    if (arms.count == 1) return ALLOCATED(*united = plan_keep(arena, arms.items[0], columns));
    TRY(LIST_UNSHARE(arena, &arms));
    LIST_EACH (arm, arms) {
        TRY(ALLOCATED(*arm = plan_keep(arena, *arm, columns)));
        TRY(plan_copy(rewriter->query, arm));
    }
    return ALLOCATED(*united = plan_union(arena, columns, arms));
}

const Plan *plan_pad(Arena *arena, const Plan *plan, ColumnList columns) {
    AssignmentList nulls = {0};
    LIST_EACH (column, columns) {
        if (assign(arena, &nulls, *column, expression_null(arena, column->type)) != STATUS_OK)
            return NULL;
    }
    return plan_extend(arena, plan, nulls);
}

Status delta_weigh(Rewriter *rewriter, const Plan *plan, const Expression *weight, Delta *delta) {
    AssignmentList added = {0};
    TRY(ALLOCATED(weight));
    *delta = (Delta){0};
    TRY(assignment_add(rewriter->query, &added, weight, "weight", &delta->weight));
    return ALLOCATED(delta->plan = plan_extend(rewriter->arena, plan, added));
}

Status deltas_unite(Rewriter *rewriter, ColumnList columns, DeltaList terms, Delta *delta) {
    Arena *arena = rewriter->arena;
    Column weight = query_new_column(rewriter->query, type_of(TYPE_BIGINT), "weight");
    PlanList arms = {0};
    LIST_EACH (term, terms) {
        AssignmentList renamed = {0};
        TRY(assign(arena, &renamed, weight, expression_column(arena, term->weight)));
        TRY(LIST_APPEND(arena, &arms, plan_extend(arena, term->plan, renamed)));
    }
    *delta = (Delta){.weight = weight,
                     .is_consolidated = terms.count == 1 && terms.items[0].is_consolidated};
    if (arms.count == 0) return STATUS_OK;
    TRY(LIST_APPEND(arena, &columns, weight));
    return plans_unite(rewriter, columns, arms, &delta->plan);
}

Status delta_group(Rewriter *rewriter, ColumnList keys, Delta *delta) {
    Arena *arena = rewriter->arena;
    AssignmentList calls = {0};
    const Expression *weight = expression_column(arena, delta->weight);
    TRY(assignment_add(rewriter->query, &calls,
                       expression_call(arena, "weighted_count", EXPRESSIONS(weight, weight)),
                       "weight", &delta->weight));
    delta->is_consolidated = true;
    const Expression *remains =
        compare_with_zero(arena, COMPARE_NOT_EQUAL, expression_column(arena, delta->weight));
    return ALLOCATED(
        delta->plan = plan_where(arena, plan_aggregate(arena, delta->plan, keys, calls), remains));
}

Status delta_consolidate(Rewriter *rewriter, Delta *delta) {
    if (delta->is_consolidated) return STATUS_OK;
    ColumnList keys = {0};
    LIST_EACH (column, delta->plan->columns) {
        if (column->id != delta->weight.id) TRY(LIST_APPEND(rewriter->arena, &keys, *column));
    }
    TRY(add_exact_key(rewriter->query, &delta->plan, &keys));
    return delta_group(rewriter, keys, delta);
}

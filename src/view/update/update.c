#include "view/update/update.h"

const Plan *plan_stored_rows(Query *query, const Stage *stage, const Plan *input,
                             const Expression *weight) {
    ExpressionList values = stage->stored;
    if (LIST_APPEND(query->arena, &values,
                    expression_call(query->arena, "row_hash", stage->stored)) != STATUS_OK)
        return NULL;
    if (weight && LIST_APPEND(query->arena, &values, weight) != STATUS_OK) return NULL;
    return plan_compute(query, input, values);
}

Status stage_fill_plan(Query *query, const Stage *stage, const Plan **plan) {
    if (stage->kind == STAGE_GROUPS) {
        TRY(groups_fill_plan(query, stage, plan));
    } else if (stage->kind == STAGE_CLOCK) {
        *plan = stage->input;
    } else {
        TRY(ALLOCATED(*plan = plan_stored_rows(
                          query, stage, stage->operation ? stage->operation : stage->input, NULL)));
    }
    return plan_copy(query, plan);
}

static Status rows_update_plan(Rewriter *rewriter, const Stage *stage, const Plan **plan) {
    Delta delta;
    TRY(delta_of_input(rewriter, stage->input, &delta));
    const Expression *weight = expression_column(rewriter->arena, delta.weight);
    TRY(ALLOCATED(weight));
    return ALLOCATED(*plan = plan_stored_rows(rewriter->query, stage, delta.plan, weight));
}

Status stage_update_plan(Rewriter *rewriter, const Stage *stage, PlanRoot *root) {
    const Plan *plan;
    switch (stage->kind) {
    case STAGE_GROUPS: TRY(groups_update_plan(rewriter, stage, &plan)); break;
    case STAGE_PARTITIONS: TRY(partitions_update_plan(rewriter, stage, &plan)); break;
    default: TRY(rows_update_plan(rewriter, stage, &plan)); break;
    }
    return rewriter_finish(rewriter, plan, root);
}

// Rules that inline CTEs where sharing cannot pay. The other cases are settled by cost.
#include "optimize/normalize/normalize.h"

static bool consumes(const Plan *plan, uint32_t cte) {
    return column_set_contains(plan->properties->consumed, cte);
}

Status cte_count_consumers(Optimizer *optimizer, const Plan *plan, uint32_t cte, uint32_t *count) {
    if (!consumes(plan, cte)) return STATUS_OK;
    TRY(optimizer_check(optimizer));
    *count += plan->kind == PLAN_CONSUMER;
    LIST_EACH (input, plan->inputs) TRY(cte_count_consumers(optimizer, *input, cte, count));
    return STATUS_OK;
}

typedef struct {
    const Plan *with;
    bool is_producer_taken; // The first consumer gets the producer itself.
} Inlining;

static Status inline_consumers(Optimizer *optimizer, const Plan **plan, void *state) {
    Inlining *inlining = state;
    Arena *arena = optimizer->arena;
    if (!consumes(*plan, inlining->with->with.cte)) return STATUS_OK;
    TRY(optimizer_check(optimizer));
    if ((*plan)->kind != PLAN_CONSUMER)
        return plan_map_inputs(optimizer, plan, inline_consumers, state);
    const Plan *producer = plan_left(inlining->with), *copy = producer;
    if (inlining->is_producer_taken) TRY(plan_copy(optimizer->query, &copy));
    inlining->is_producer_taken = true;
    ColumnList sources = {0};
    LIST_EACH (source, (*plan)->consumer.sources) {
        TRY(LIST_APPEND(arena, &sources,
                        copy->columns.items[column_list_find(producer->columns, *source)]));
    }
    AssignmentList renames = {0};
    TRY(assignment_rename(arena, &renames, (*plan)->columns, sources));
    return ALLOCATED(*plan = plan_project(arena, copy, renames));
}

Status cte_inline(Optimizer *optimizer, const Plan *with, const Plan **inlined) {
    *inlined = plan_right(with);
    return inline_consumers(optimizer, inlined, &(Inlining){with});
}

static Status remove_unread_cte(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    if (!plan_left(plan)->properties->writes && !consumes(plan_right(plan), plan->with.cte))
        *rewritten = plan_right(plan);
    return STATUS_OK;
}

// Reading it again costs no more than reading a copy would.
static bool is_trivial(const Plan *producer) {
    if (producer->kind == PLAN_PROJECT) {
        LIST_EACH (assignment, producer->assignments) {
            if (assignment->expression->kind >= EXPRESSION_CALL) return false;
        }
        producer = plan_input(producer);
    }
    if (producer->kind == PLAN_VALUES) return producer->values.row_count <= 1;
    return producer->kind == PLAN_CONSUMER ||
           (producer->kind == PLAN_SCAN && producer->scan.filters.count == 0 &&
            producer->scan.time != SCAN_CHANGES);
}

static Status inline_cte(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *producer = plan_left(plan);
    if (plan->with.must_materialize || producer->properties->volatility == VOLATILITY_VOLATILE)
        return STATUS_OK;
    uint32_t count = 0;
    if (!plan->with.must_inline && !is_trivial(producer))
        TRY(cte_count_consumers(optimizer, plan_right(plan), plan->with.cte, &count));
    return count <= 1 ? cte_inline(optimizer, plan, rewritten) : STATUS_OK;
}

const Rule with_rules[] = {
    {"remove_unread_cte", ANY_INPUT, remove_unread_cte},
    {"inline_cte", ANY_INPUT, inline_cte},
    {0},
};

// Rules that inline CTEs where sharing cannot pay. The other cases are settled by cost.
#include "optimize/normalize/normalize.h"

static bool consumes(const Plan *plan, uint32_t cte) {
    return column_set_contains(plan->properties->consumed, cte);
}

// Counts no further than two.
static Status count_consumers(Optimizer *optimizer, const Plan *plan, uint32_t cte,
                              uint32_t *count) {
    if (*count > 1 || !consumes(plan, cte)) return STATUS_OK;
    TRY(optimizer_check(optimizer));
    *count += plan->kind == PLAN_CONSUMER;
    LIST_EACH (input, plan->inputs) TRY(count_consumers(optimizer, *input, cte, count));
    return STATUS_OK;
}

// `copy` is the producer, or has its columns in the same order.
static Status replace_consumer(Arena *arena, const Plan *producer, const Plan *copy,
                               const Plan **consumer) {
    ColumnList sources = {0};
    LIST_EACH (source, (*consumer)->consumer.sources) {
        TRY(LIST_APPEND(arena, &sources,
                        copy->columns.items[column_list_find(producer->columns, *source)]));
    }
    AssignmentList renames = {0};
    TRY(assignment_rename(arena, &renames, (*consumer)->columns, sources));
    return ALLOCATED(*consumer = plan_project(arena, copy, renames));
}

typedef struct {
    const Plan *with;
    bool is_producer_taken; // The first consumer gets the producer itself.
} Inlining;

static Status inline_consumers(Optimizer *optimizer, const Plan **plan, void *state) {
    Inlining *inlining = state;
    if (!consumes(*plan, inlining->with->with.cte)) return STATUS_OK;
    TRY(optimizer_check(optimizer));
    if ((*plan)->kind != PLAN_CONSUMER)
        return plan_map_inputs(optimizer, plan, inline_consumers, state);
    const Plan *producer = plan_left(inlining->with), *copy = producer;
    if (inlining->is_producer_taken) TRY(plan_copy(optimizer->query, &copy));
    inlining->is_producer_taken = true;
    return replace_consumer(optimizer->arena, producer, copy, plan);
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

static bool may_inline(const Plan *with, const Plan *producer) {
    return !with->with.must_materialize && producer->properties->volatility != VOLATILITY_VOLATILE;
}

static Status inline_cte(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *producer = plan_left(plan);
    if (!may_inline(plan, producer)) return STATUS_OK;
    uint32_t count = 0;
    if (!plan->with.must_inline && !is_trivial(producer))
        TRY(count_consumers(optimizer, plan_right(plan), plan->with.cte, &count));
    return count <= 1 ? cte_inline(optimizer, plan, rewritten) : STATUS_OK;
}

typedef struct {
    uint32_t consumer_count;
    const Plan *producer; // Once it is known to be inlined.
} CteUse;

static bool count_use(const Plan *plan, void *uses) {
    if (plan->kind == PLAN_CONSUMER) ((CteUse *)uses)[plan->consumer.cte].consumer_count++;
    return false;
}

static Status inline_single_uses(Optimizer *optimizer, const Plan **plan, void *state) {
    CteUse *uses = state;
    const Plan *node = *plan;
    TRY(optimizer_check(optimizer));
    const Plan *producer = node->kind == PLAN_CONSUMER ? uses[node->consumer.cte].producer : NULL;
    if (producer) return replace_consumer(optimizer->arena, producer, producer, plan);
    if (node->kind != PLAN_WITH || uses[node->with.cte].consumer_count != 1)
        return plan_map_inputs(optimizer, plan, inline_single_uses, uses);
    const Plan *body = plan_right(node);
    producer = plan_left(node);
    TRY(inline_single_uses(optimizer, &producer, uses));
    TRY(plan_derive(optimizer->arena, producer));
    bool inlines = may_inline(node, producer) && optimizer_fires(optimizer, "inline_cte");
    if (inlines) uses[node->with.cte].producer = producer;
    TRY(inline_single_uses(optimizer, &body, uses));
    return ALLOCATED(*plan =
                         inlines ? body : plan_over_both(optimizer->arena, node, producer, body));
}

Status cte_inline_many(Optimizer *optimizer, const Plan **plan) {
    enum { FEW_CTES = 32 };
    if (optimizer->query->last_cte <= FEW_CTES) return STATUS_OK;
    CteUse *uses;
    TRY(ARENA_NEW(optimizer->arena, uses, optimizer->query->last_cte + 1));
    plan_find(*plan, count_use, uses);
    return inline_single_uses(optimizer, plan, uses);
}

const Rule with_rules[] = {
    {"remove_unread_cte", ANY_INPUT, remove_unread_cte},
    {"inline_cte", ANY_INPUT, inline_cte},
    {0},
};

// Materialized CTEs and spools. The rows are computed when they are first read, if ever.
#include "execute/cte/shared_rows.h"

typedef struct {
    Operator base;
    const SharedRows *shared;
} Consumer;

static Status advance_consumer(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    const SharedRows *shared = ((const Consumer *)self)->shared;
    Store *store;
    TRY(shared->fetch(shared->owner, &store));
    return store->row_count > 0 ? holding_phase(self, store, 0, phase) : STATUS_OK;
}

// Only a spool has an input. A CTE's rows are for other consumers too.
static Status push_through_spool(Operator *self, ColumnId column, JoinFilter *filter) {
    return self->inputs.count > 0 ? operator_pass_filter(self, column, filter) : STATUS_OK;
}

static const OperatorClass consumer_class = {
    .size = sizeof(Consumer),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(HoldingLocal),
    .advance = advance_consumer,
    .begin = holding_begin,
    .read = holding_read,
    .push_filter = push_through_spool,
};

static Status add_consumer(Compiler *compiler, const SharedRows *shared, Operator **result) {
    Consumer *consumer = operator_new(compiler, &consumer_class);
    TRY(ALLOCATED(consumer));
    consumer->shared = shared;
    consumer->base.columns = shared->owner->columns;
    *result = &consumer->base;
    return STATUS_OK;
}

static Status add_cte_consumer(Compiler *compiler, const ConsumerNode *node, Operator **result) {
    const SharedRows *shared = compiler->ctes;
    while (shared && shared->cte != node->cte) shared = shared->outer;
    if (shared) return add_consumer(compiler, shared, result);
    return error_set(arena_error(compiler->arena), SQLSTATE_INTERNAL_ERROR,
                     "CTE \"%s\" is read outside of its producer", node->name ? node->name : "");
}

Status compile_consumer(Compiler *compiler, const Plan *plan, Operator **result) {
    Arena *arena = compiler->arena;
    const ConsumerNode *node = &plan->consumer;
    TRY(add_cte_consumer(compiler, node, result));
    NumberList places;
    TRY(compile_positions(compiler, node->defined, plan->columns, &places));
    AssignmentList assignments = {0};
    LIST_EACH (place, places) {
        Column column = node->defined.items[*place], source = column;
        source.id = node->sources.items[*place];
        const Expression *reference = expression_column(arena, source);
        TRY(ALLOCATED(reference));
        TRY(LIST_APPEND(arena, &assignments, (Assignment){column, reference}));
    }
    return compile_assignments(compiler, result, assignments);
}

static Status share_rows(Compiler *compiler, const Plan *plan, ColumnList columns,
                         SharedRows **shared) {
    Operator *producer;
    TRY(compile_arranged(compiler, plan, columns, &producer));
    TRY(ARENA_NEW(compiler->arena, *shared, 1));
    (*shared)->fetch = holder_fill;
    TRY(compile_holder(compiler, producer, &(*shared)->owner));
    return compile_retention(compiler, (*shared)->owner, plan);
}

// It is there to close its second input, the holder, along with the first.
static const OperatorClass with_class = {
    .size = sizeof(Operator),
    .push_filter = operator_pass_filter,
};

Status compile_with(Compiler *compiler, const Plan *plan, Operator **result) {
    SharedRows *shared;
    TRY(share_rows(compiler, plan->inputs.items[0], plan->with.shared, &shared));
    shared->cte = plan->with.cte;
    shared->outer = compiler->ctes;
    TRY(LIST_APPEND(compiler->arena, &compiler->compilation->shared, shared->owner));
    TRY(ALLOCATED(*result = operator_new(compiler, &with_class)));
    compiler->ctes = shared;
    TRY(compile_streamed_input(compiler, *result, plan->inputs.items[1]));
    compiler->ctes = shared->outer;
    (*result)->columns = (*result)->inputs.items[0]->columns;
    return operator_add_input(compiler, *result, shared->owner);
}

static Status spool_rows(Compiler *compiler, const Plan *input, ColumnList columns,
                         Operator **result) {
    SharedRows *shared;
    TRY(share_rows(compiler, input, columns, &shared));
    TRY(add_consumer(compiler, shared, result));
    return operator_add_input(compiler, *result, shared->owner);
}

Status compile_spool(Compiler *compiler, const Plan *plan, Operator **result) {
    return spool_rows(compiler, plan->inputs.items[0], plan->columns, result);
}

// Gives the shared columns the consumer's ids, unless it reads one of them twice.
static Status rename_shared(Arena *arena, const ConsumerNode *node, ColumnList *columns,
                            bool *is_renamed) {
    TRY(LIST_UNSHARE(arena, columns));
    *is_renamed = true;
    for (uint32_t i = 0; i < node->defined.count && *is_renamed; i++) {
        int32_t position = column_list_find(*columns, node->sources.items[i]);
        *is_renamed = position >= 0;
        if (*is_renamed) columns->items[position] = node->defined.items[i];
    }
    return STATUS_OK;
}

Status compile_rewindable(Compiler *compiler, const Plan *plan, Operator **rewindable) {
    if (plan->kind == PLAN_SPOOL) return compile_plan(compiler, plan, rewindable);
    bool is_shared = false;
    if (plan->kind == PLAN_CONSUMER) {
        TRY(add_cte_consumer(compiler, &plan->consumer, rewindable));
        TRY(rename_shared(compiler->arena, &plan->consumer, &(*rewindable)->columns, &is_shared));
    }
    if (!is_shared) return spool_rows(compiler, plan, plan->columns, rewindable);
    return LIST_APPEND(compiler->arena, &compiler->compilation->nodes,
                       (CompiledNode){plan, *rewindable});
}

Status rewindable_fetch(Operator *rewindable, Store **store) {
    const SharedRows *shared = ((const Consumer *)rewindable)->shared;
    operator_open(rewindable);
    TRY(shared->fetch(shared->owner, store));
    if (rewindable->run->options.measures) rewindable->measures.rows += (*store)->row_count;
    return STATUS_OK;
}

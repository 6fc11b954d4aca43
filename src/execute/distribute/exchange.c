#include "execute/distribute/exchange.h"

#include "execute/distribute/route.h"
#include "execute/pipeline.h"

typedef struct {
    Operator base;
    NumberList key_positions;
} Outbox;

typedef struct {
    HoldingLocal holding;
    uint32_t turn;
} OutboxLocal;

// Guarded by the exchange's lock.
typedef struct {
    uint32_t started_count, finished_count;
    bool has_failed;
    Error error;
} ExchangeState;

static Status choose_parts(const Outbox *outbox, Lane *lane, const Batch *batch, uint32_t **parts) {
    const Operator *self = &outbox->base;
    MotionKind kind = self->plan->motion.kind;
    uint32_t part_count = holding_store(self)->part_count;
    Batch keys;
    TRY(batch_pick(&lane->scratch, batch, outbox->key_positions, &keys));
    if (kind == MOTION_REDISTRIBUTE)
        return segments_route(&lane->scratch, &keys, part_count, parts);
    OutboxLocal *local = operator_local(self, lane);
    TRY(ARENA_TAKE(&lane->scratch, *parts, batch->row_count));
    for (Row row = 0; row < batch->row_count; row++) {
        (*parts)[row] = kind == MOTION_ROUTED ? (uint32_t)vector_get(keys.columns, row).int32
                                              : local->turn++ % part_count;
    }
    return STATUS_OK;
}

static Status send_batch(Operator *self, Lane *lane, const Batch *batch) {
    if (holding_store(self)->part_count == 1) return holding_append(self, lane, batch);
    uint32_t *parts;
    TRY(choose_parts((const Outbox *)self, lane, batch, &parts));
    return holding_scatter(self, lane, batch, parts);
}

// The senders that run at one time split the threads and the memory between them.
static Status run_sender(const Exchange *exchange, Operator *outbox, Context context) {
    uint32_t sender_count = exchange->base.inputs.count;
    uint32_t side_by_side = MAX(MIN(sender_count, context.thread_count), 1U);
    Run *run = outbox->run;
    context.thread_count /= side_by_side;
    run->context = &context;
    run->rival_count = side_by_side - 1;
    holding_start(outbox, outbox->columns, exchange->part_count);
    holding_store(outbox)->budget_shares = sender_count / side_by_side;
    Status status = pipeline_drain(outbox->inputs.items[0], &(Sink){outbox, send_batch});
    if (status == STATUS_OK) status = store_seal(holding_store(outbox));
    run->context = run->options.context;
    run->rival_count = 0;
    return status;
}

// A failure is kept for all the receivers, so this never fails itself.
static Status run_senders(Context *context, uint32_t worker, void *shared) {
    Exchange *exchange = shared;
    ExchangeState *state = exchange->base.state;
    OperatorList outboxes = exchange->base.inputs;
    pthread_mutex_lock(&exchange->lock);
    while (state->started_count < outboxes.count && !state->has_failed) {
        Operator *outbox = outboxes.items[state->started_count++];
        pthread_mutex_unlock(&exchange->lock);
        Status status = run_sender(exchange, outbox, *context);
        pthread_mutex_lock(&exchange->lock);
        if (status != STATUS_OK && !state->has_failed) state->error = *context->error;
        state->has_failed |= status != STATUS_OK;
        state->finished_count++;
    }
    pthread_cond_broadcast(&exchange->all_sent);
    pthread_mutex_unlock(&exchange->lock);
    return STATUS_OK;
}

// Waiting cannot deadlock: a sender that has started has a thread, and waits only for lower slices.
static Status await_senders(Exchange *exchange, Error *error) {
    const ExchangeState *state = exchange->base.state;
    pthread_mutex_lock(&exchange->lock);
    while (state->finished_count < state->started_count)
        pthread_cond_wait(&exchange->all_sent, &exchange->lock);
    bool has_failed = state->has_failed;
    if (has_failed) *error = state->error;
    pthread_mutex_unlock(&exchange->lock);
    return has_failed ? STATUS_FAILED : STATUS_OK;
}

Status exchange_fill(Exchange *exchange, Run *receiver) {
    uint64_t start = receiver->options.measures ? measure_now() : 0;
    Context context = *receiver->context;
    context.thread_count = receiver->options.context->thread_count;
    TRY(context_check_stack(&context));
    pthread_mutex_lock(&exchange->lock);
    uint32_t worker_count = exchange->base.is_open ? 1 : exchange->base.inputs.count;
    operator_open(&exchange->base);
    pthread_mutex_unlock(&exchange->lock);
    TRY(thread_pool_run(&context, worker_count, run_senders, exchange));
    TRY(await_senders(exchange, context.error));
    if (start) receiver->timed_nanoseconds += measure_now() - start;
    return STATUS_OK;
}

static const OperatorClass outbox_class = {
    .size = sizeof(Outbox),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(OutboxLocal),
};

static const OperatorClass exchange_class = {
    .size = sizeof(Exchange),
    .state_size = sizeof(ExchangeState),
};

static Status compile_sender(Compiler sender, const Plan *motion, Operator **result) {
    const Plan *slice = motion->inputs.items[0];
    Operator *input;
    sender.recursion = NULL;
    TRY(compile_new_run(&sender));
    TRY(compile_arranged(&sender, slice, slice->columns, &input));
    Outbox *outbox = operator_new(&sender, &outbox_class);
    TRY(ALLOCATED(outbox));
    *result = &outbox->base;
    outbox->base.columns = slice->columns;
    TRY(compile_positions(&sender, slice->columns, motion->motion.keys, &outbox->key_positions));
    return operator_add_input(&sender, *result, input);
}

static void destroy_exchange(void *resource) {
    Exchange *exchange = resource;
    pthread_cond_destroy(&exchange->all_sent);
    pthread_mutex_destroy(&exchange->lock);
}

static Status create_exchange(Compiler *compiler, const Plan *motion, Exchange **result) {
    const MotionNode *node = &motion->motion;
    Compilation *compilation = compiler->compilation;
    Exchange *exchange = *result = operator_new(compiler, &exchange_class);
    TRY(ALLOCATED(exchange));
    pthread_mutex_init(&exchange->lock, NULL);
    pthread_cond_init(&exchange->all_sent, NULL);
    TRY(arena_defer(compiler->arena, destroy_exchange, exchange));
    exchange->base.columns = motion->inputs.items[0]->columns;
    bool divides = node->kind != MOTION_GATHER && node->kind != MOTION_BROADCAST;
    exchange->part_count = divides ? MAX(compiler->place.count, 1U) : 1;
    Compiler sender = *compiler;
    sender.place = (SegmentPlace){0, node->has_one_sender ? 1 : node->segment_count};
    TRY(LIST_NEW(compiler->arena, &exchange->base.inputs, sender.place.count));
    for (; sender.place.number < sender.place.count; sender.place.number++)
        TRY(compile_sender(sender, motion, &exchange->base.inputs.items[sender.place.number]));
    exchange->compiled_before = compilation->last_exchange;
    compilation->last_exchange = exchange;
    return LIST_APPEND(compiler->arena, &compilation->shared, &exchange->base);
}

Status compile_exchange(Compiler *compiler, const Plan *motion, Exchange **exchange) {
    *exchange = compiler->place.number > 0 ? compiler->compilation->last_exchange : NULL;
    while (*exchange && (*exchange)->base.plan != motion) *exchange = (*exchange)->compiled_before;
    return *exchange ? STATUS_OK : create_exchange(compiler, motion, exchange);
}

// Motions within one process. The slice below is compiled once for each sender, and the copies
// share nothing. The first receiver to ask runs them all, each on all the threads, into an exchange
// that holds a part for each receiver.
#include "execute/distribute/segments.h"
#include "execute/pipeline.h"
#include "execute/rows/holder.h"

typedef struct Exchange {
    Operator base; // Its one input yields each sender's rows in turn.
    struct Exchange *compiled_before;
    NumberList key_positions;
    uint32_t part_count;
} Exchange;

typedef struct {
    HoldingLocal holding;
    uint32_t turn;
} ExchangeLocal;

typedef struct {
    Operator base;
    Exchange *exchange;
    uint32_t part;
} Receiver;

static Status send_batch(Operator *self, Lane *lane, const Batch *batch) {
    const Exchange *exchange = (const Exchange *)self;
    if (exchange->part_count == 1) return holding_append(self, lane, batch);
    uint32_t *parts;
    if (self->plan->motion.kind == MOTION_REDISTRIBUTE) {
        Batch keys;
        TRY(batch_pick(&lane->scratch, batch, exchange->key_positions, &keys));
        TRY(segments_route(&lane->scratch, &keys, exchange->part_count, &parts));
    } else {
        ExchangeLocal *local = operator_local(self, lane);
        TRY(ARENA_TAKE(&lane->scratch, parts, batch->row_count));
        for (Row row = 0; row < batch->row_count; row++)
            parts[row] = local->turn++ % exchange->part_count;
    }
    return holding_scatter(self, lane, batch, parts);
}

static Status advance_receiver(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    const Receiver *receiver = (const Receiver *)self;
    Operator *exchange = &receiver->exchange->base;
    Store *store = holding_store(exchange);
    if (!store->parts) {
        holding_start(exchange, exchange->columns, receiver->exchange->part_count);
        TRY(pipeline_drain(exchange->inputs.items[0],
                           &(Sink){.owner = exchange, .consume = send_batch}));
        TRY(store_seal(store));
    }
    return holding_phase(self, store, receiver->part, phase);
}

static const OperatorClass exchange_class = {
    .size = sizeof(Exchange),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(ExchangeLocal),
};

static const OperatorClass receiver_class = {
    .size = sizeof(Receiver),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(HoldingLocal),
    .advance = advance_receiver,
    .begin = holding_begin,
    .read = holding_read,
};

static Status compile_senders(Compiler *compiler, const Plan *plan, Operator **result) {
    const Plan *slice = plan->inputs.items[0];
    uint32_t sender_count = plan->motion.has_one_sender ? 1 : plan->motion.segment_count;
    OperatorList senders;
    TRY(LIST_NEW(compiler->arena, &senders, sender_count));
    for (uint32_t i = 0; i < sender_count; i++) {
        Compiler sender = *compiler;
        sender.place = (SegmentPlace){i, sender_count};
        sender.recursion = NULL;
        TRY(compile_arranged(&sender, slice, slice->columns, &senders.items[i]));
    }
    return compile_concatenation(compiler, senders, slice->columns, result);
}

static Status compile_exchange(Compiler *compiler, const Plan *plan, Exchange **result) {
    const MotionNode *node = &plan->motion;
    Compilation *compilation = compiler->compilation;
    Exchange *exchange = *result = operator_new(compiler, &exchange_class);
    TRY(ALLOCATED(exchange));
    Operator *senders;
    TRY(compile_senders(compiler, plan, &senders));
    exchange->base.columns = senders->columns;
    bool divides = node->kind == MOTION_REDISTRIBUTE || node->kind == MOTION_RANDOM;
    exchange->part_count = divides ? MAX(compiler->place.count, 1U) : 1;
    exchange->compiled_before = compilation->last_exchange;
    compilation->last_exchange = exchange;
    TRY(compile_positions(compiler, senders->columns, node->keys, &exchange->key_positions));
    TRY(operator_add_input(compiler, &exchange->base, senders));
    return LIST_APPEND(compiler->arena, &compilation->shared, &exchange->base);
}

Status compile_motion(Compiler *compiler, const Plan *plan, Operator **result) {
    Exchange *exchange = compiler->place.number > 0 ? compiler->compilation->last_exchange : NULL;
    while (exchange && exchange->base.plan != plan) exchange = exchange->compiled_before;
    if (!exchange) TRY(compile_exchange(compiler, plan, &exchange));
    Receiver *receiver = operator_new(compiler, &receiver_class);
    TRY(ALLOCATED(receiver));
    *result = &receiver->base;
    receiver->base.columns = exchange->base.columns;
    receiver->exchange = exchange;
    receiver->part = exchange->part_count > 1 ? compiler->place.number : 0;
    // A radix sort on all threads merges the senders' runs faster than a heap on one.
    return plan->motion.has_one_sender ? STATUS_OK
                                       : compile_sorting(compiler, result, plan->motion.order, 0);
}

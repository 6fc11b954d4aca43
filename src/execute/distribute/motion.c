// The receiving half of a motion: its own part of each sender's rows, one sender after another.
#include "execute/distribute/exchange.h"

typedef struct {
    Operator base;
    Exchange *exchange;
    uint32_t part;
} Receiver;

static Status advance_receiver(Operator *self, Phase *phase) {
    const Receiver *receiver = (const Receiver *)self;
    uint32_t sender = self->stage++;
    if (sender == 0) TRY(exchange_fill(receiver->exchange, self->run));
    if (sender == receiver->exchange->base.inputs.count) return STATUS_OK;
    return holding_phase(self, exchange_outbox(receiver->exchange, sender), receiver->part, phase);
}

static const OperatorClass receiver_class = {
    .size = sizeof(Receiver),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(HoldingLocal),
    .advance = advance_receiver,
    .begin = holding_begin,
    .read = holding_read,
};

Status compile_motion(Compiler *compiler, const Plan *plan, Operator **result) {
    Exchange *exchange;
    TRY(compile_exchange(compiler, plan, &exchange));
    if (plan->motion.order.count > 0 && !plan->motion.has_one_sender)
        return compile_merging_receiver(compiler, exchange, result);
    Receiver *receiver = operator_new(compiler, &receiver_class);
    TRY(ALLOCATED(receiver));
    *result = &receiver->base;
    receiver->base.columns = exchange->base.columns;
    receiver->exchange = exchange;
    receiver->part = exchange->part_count > 1 ? compiler->place.number : 0;
    return STATUS_OK;
}

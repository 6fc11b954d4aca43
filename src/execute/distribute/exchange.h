// execute/distribute/exchange.h: the sending half of a motion, within one process.
// The slice below is compiled once for each sender, and the copies share nothing. They run side by
// side, each into an outbox that has a part for each receiver.
#pragma once

#include "execute/rows/holder.h"

// Its inputs are the outboxes.
typedef struct Exchange {
    Operator base;
    struct Exchange *compiled_before;
    uint32_t part_count;
    pthread_mutex_t lock;
    pthread_cond_t all_sent;
} Exchange;

// The receivers of one motion all get the same exchange.
Status compile_exchange(Compiler *compiler, const Plan *motion, Exchange **exchange);

// Returns once every outbox is sealed. Receivers may call it at once, and then share the work.
Status exchange_fill(Exchange *exchange, Run *receiver);

static inline const Store *exchange_outbox(const Exchange *exchange, uint32_t sender) {
    return holding_store(exchange->base.inputs.items[sender]);
}

// A source that merges the outboxes, each of which has its rows in the motion's order.
Status compile_merging_receiver(Compiler *compiler, Exchange *exchange, Operator **receiver);

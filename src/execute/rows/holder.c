#include "execute/rows/holder.h"

#include "execute/pipeline.h"

void holding_start(Operator *self, ColumnList columns, uint32_t part_count) {
    Store *store = holding_store(self);
    operator_open(self);
    store->owner = self;
    store->columns = columns;
    store->part_count = part_count;
    store->budget_shares = 1;
}

Status holding_append(Operator *self, Lane *lane, const Batch *batch) {
    HoldingLocal *local = operator_local(self, lane);
    return store_append(holding_store(self), &local->writer, lane, 0, batch);
}

Status holding_scatter(Operator *self, Lane *lane, const Batch *batch, const uint32_t *parts) {
    HoldingLocal *local = operator_local(self, lane);
    return store_scatter(holding_store(self), &local->writer, lane, batch, parts);
}

Status holding_fill(Operator *self) {
    Operator *input = self->inputs.items[0];
    holding_start(self, input->columns, 1);
    TRY(pipeline_drain(input, &(Sink){.owner = self, .consume = holding_append}));
    return store_seal(holding_store(self));
}

Status holding_phase(Operator *self, const Store *store, uint32_t part, Phase *phase) {
    HoldingState *state = self->state;
    state->read_store = store;
    state->read_part = &store->parts[part];
    return operator_phase(self, part_morsel_count(state->read_part), phase);
}

Status holding_begin(Operator *self, Lane *lane, size_t morsel) {
    const HoldingState *state = self->state;
    HoldingLocal *local = operator_local(self, lane);
    local->reader = part_reader_of(state->read_store, state->read_part, morsel);
    return STATUS_OK;
}

Status holding_read(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    HoldingLocal *local = operator_local(self, lane);
    return part_reader_next(&local->reader, &lane->scratch, batch, is_last);
}

Status helper_widen(Operator *helper, size_t morsel_count) {
    uint32_t thread_count = MIN(helper->run->context->thread_count, (uint32_t)MAX_THREADS);
    return morsel_count > 1 ? operator_widen(helper, thread_count) : STATUS_OK;
}

Status holder_fill(Operator *holder, Store **store) {
    *store = holding_store(holder);
    return (*store)->parts ? STATUS_OK : holding_fill(holder);
}

static const OperatorClass holder_class = {
    .size = sizeof(Operator),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(HoldingLocal),
    .push_filter = operator_pass_filter,
};

Status compile_holder(Compiler *compiler, Operator *input, Operator **holder) {
    TRY(ALLOCATED(*holder = operator_new(compiler, &holder_class)));
    (*holder)->columns = input->columns;
    return operator_add_input(compiler, *holder, input);
}

static Status advance_feed(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    TRY(store_seal(holding_store(self)));
    return holding_phase(self, holding_store(self), 0, phase);
}

static const OperatorClass feed_class = {
    .size = sizeof(Operator),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(HoldingLocal),
    .advance = advance_feed,
    .begin = holding_begin,
    .read = holding_read,
};

Status compile_feed(Compiler *compiler, ColumnList columns, Operator **feed) {
    TRY(ALLOCATED(*feed = operator_new(compiler, &feed_class)));
    (*feed)->columns = columns;
    return STATUS_OK;
}

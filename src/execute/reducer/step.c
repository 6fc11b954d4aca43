#include "execute/reducer/step.h"

#include "execute/pipeline.h"
#include "execute/rows/holder.h"

typedef struct {
    HoldingLocal holding;
    Arena *arena;   // The reducer's, because tallies outlast a step that emits.
    int64_t **sums; // For each message that it sends, if that is a tally.
} StepLocal;

static ReducerState *shared_state(const Step *step) { return step->reducer->base.state; }
static Message *message_of(const Step *step, const BatchKey *key) {
    return &shared_state(step)->messages[key->message];
}
static const ReducerMessage *message_plan(const Reducer *reducer, uint32_t message) {
    return &reducer->base.plan->reducer->messages.items[message];
}

static Status apply_tests(const Step *step, Arena *scratch, Batch *batch) {
    if (step->tests.count == 0) return STATUS_OK;
    uint32_t count = batch->row_count;
    Row *rows = arena_copy(scratch, rows_in_order(), count * sizeof *rows);
    TRY(ALLOCATED(rows));
    LIST_EACH (key, step->tests) {
        Vector values;
        TRY(batch_key_read(scratch, key, batch, &values));
        TRY(key_set_select(scratch, message_of(step, key)->keys, &values, rows, &count));
    }
    return count == batch->row_count ? STATUS_OK : batch_select(scratch, batch, rows, count, batch);
}

static Status weigh_rows(const Step *step, Arena *scratch, const Batch *batch, Vector *weights) {
    if (step->weight_position >= 0) {
        TRY(vector_gather(scratch, &batch->columns[step->weight_position], NULL, batch->row_count,
                          weights));
    } else {
        TRY(vector_allocate(scratch, step->plan->weight.type, batch->row_count, weights));
        for (size_t row = 0; row < batch->row_count; row++) ((int64_t *)weights->values)[row] = 1;
    }
    LIST_EACH (key, step->factors)
        TRY(tally_multiply(scratch, message_of(step, key), key, batch, weights->values));
    LIST_EACH (key, step->divisors)
        TRY(tally_divide(scratch, message_of(step, key), key, batch, weights->values));
    return STATUS_OK;
}

static Status add_to_tally(Step *step, Lane *lane, uint32_t send, const Batch *batch,
                           const int64_t *weights) {
    const BatchKey *key = &step->sends.items[send];
    const Message *tally = message_of(step, key);
    StepLocal *local = operator_local(&step->base, lane);
    TRY(operator_arena(&step->reducer->base, lane->context, &local->arena));
    if (!local->sums) TRY(ARENA_NEW(local->arena, local->sums, step->sends.count));
    if (!local->sums[send]) TRY(ARENA_NEW(local->arena, local->sums[send], tally->places.count));
    return tally_add(&lane->scratch, tally, key, batch, weights, local->sums[send]);
}

static Status send_rows(Step *step, Lane *lane, const Batch *batch, const int64_t *weights) {
    for (uint32_t send = 0; send < step->sends.count; send++) {
        const BatchKey *key = &step->sends.items[send];
        KeySetBuilder *builder = message_of(step, key)->builder;
        if (!builder) {
            TRY(add_to_tally(step, lane, send, batch, weights));
            continue;
        }
        Vector values;
        TRY(batch_key_read(&lane->scratch, key, batch, &values));
        TRY(key_set_builder_add(builder, lane->context, lane->index, &values, batch->row_count));
    }
    return STATUS_OK;
}

static Status check_weights(Context *context, const int64_t *weights, size_t count) {
    bool overflows = false;
    for (size_t row = 0; row < count; row++) overflows |= weights[row] == WEIGHT_OVERFLOW;
    if (!overflows) return STATUS_OK;
    error_describe(context->error, 0, SQLSTATE_NUMERIC_OUT_OF_RANGE, "bigint out of range");
    return error_detail(context->error, "The join has more rows than a bigint can count.");
}

static Status transform(Operator *self, Lane *lane, Batch *batch) {
    Step *step = (Step *)self;
    Vector weights = {0};
    TRY(apply_tests(step, &lane->scratch, batch));
    if (batch->row_count == 0) return STATUS_OK;
    step->row_count += batch->row_count;
    if (step->plan->weight.id) TRY(weigh_rows(step, &lane->scratch, batch, &weights));
    if (weights.values && step->plan->emits)
        TRY(check_weights(lane->context, weights.values, batch->row_count));
    TRY(send_rows(step, lane, batch, weights.values));

    Batch source = *batch;
    uint32_t source_count = self->inputs.items[0]->columns.count;
    TRY(batch_allocate(&lane->scratch, step->kept.count, source.row_count, batch));
    for (uint32_t i = 0; i < step->kept.count; i++) {
        uint32_t position = step->kept.items[i];
        batch->columns[i] = position < source_count ? source.columns[position] : weights;
    }
    return STATUS_OK;
}

static Status consume(Operator *self, Lane *lane, const Batch *input) {
    Batch batch = *input;
    TRY(transform(self, lane, &batch));
    if (!((Step *)self)->plan->holds || batch.row_count == 0) return STATUS_OK;
    return holding_append(self, lane, &batch);
}

static Status begin_step(Step *step) {
    ReducerState *state = shared_state(step);
    step->has_run = true;
    step->row_count = 0;
    LIST_EACH (set, step->offered) set->filter.keys = state->messages[set->message].keys;
    LIST_EACH (key, step->sends) {
        const ReducerMessage *plan = message_plan(step->reducer, key->message);
        Message *message = message_of(step, key);
        *message = (Message){.places.count = 1};
        if (!plan->is_tally) {
            KeySetOptions options = {key->type, MAX(step->base.run->context->thread_count, 1U),
                                     true, plan->expected_probes};
            TRY(key_set_builder_create(state->arena, options, &message->builder));
        } else if (plan->domain != REDUCER_NONE) {
            TRY(key_places_create(state->arena, state->messages[plan->domain].keys,
                                  &message->places));
        }
    }
    return STATUS_OK;
}

static Status end_step(Step *step) {
    ReducerState *state = shared_state(step);
    state->is_empty |= step->row_count == 0;
    for (uint32_t send = 0; send < step->sends.count && !state->is_empty; send++) {
        Message *message = message_of(step, &step->sends.items[send]);
        if (message->builder) {
            TRY(key_set_builder_finish(message->builder, state->arena, &message->keys));
            continue;
        }
        for (uint32_t lane = 0; lane < step->base.lane_count; lane++) {
            const StepLocal *local = operator_local_at(&step->base, lane);
            if (local->sums) tally_merge(message, local->sums[send]);
        }
    }
    return STATUS_OK;
}

Status step_run(Step *step) {
    Operator *self = &step->base;
    holding_start(self, self->columns, 1);
    TRY(begin_step(step));
    TRY(pipeline_drain(self->inputs.items[0], &(Sink){.owner = self, .consume = consume}));
    TRY(store_seal(holding_store(self)));
    // Held rows have one reader, and only a leaf may run twice.
    if (step->plan->source != REDUCER_NONE)
        store_clear(holding_store(&step->reducer->steps[step->plan->source]->base));
    return end_step(step);
}

static Status advance_leaf(Operator *self, Phase *phase) {
    Step *step = (Step *)self;
    ReducerState *state = shared_state(step);
    if (self->stage++ == 0) {
        TRY(reducer_catch_up(step->reducer, step));
        if (state->is_empty) return STATUS_OK;
        TRY(begin_step(step));
    }
    TRY(operator_advance(self->inputs.items[0], phase));
    if (phase->source || step->sends.count == 0) return STATUS_OK;
    state->next_step += step->reducer->steps[state->next_step] == step;
    return end_step(step);
}

// A hash join in the body may thin out a leaf, unless others learn their keys from it.
static Status push_filter(Operator *self, ColumnId column, JoinFilter *filter) {
    return ((Step *)self)->sends.count ? STATUS_OK : operator_pass_filter(self, column, filter);
}

static const OperatorClass step_class = {
    .size = sizeof(Step),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(StepLocal),
    .advance = advance_leaf,
    .transform = transform,
    .push_filter = push_filter,
};

// The source of a step that reads held rows.
typedef struct {
    Operator base;
    const Store *store;
} HeldRows;

static Status advance_held(Operator *self, Phase *phase) {
    return self->stage++ == 0 ? holding_phase(self, ((HeldRows *)self)->store, 0, phase)
                              : STATUS_OK;
}

static const OperatorClass held_rows_class = {
    .size = sizeof(HeldRows),
    .state_size = sizeof(HoldingState),
    .local_size = sizeof(HoldingLocal),
    .advance = advance_held,
    .begin = holding_begin,
    .read = holding_read,
};

static Status compile_source(Compiler *compiler, const Step *step, Operator **source) {
    if (step->plan->source == REDUCER_NONE)
        return compile_plan(compiler, step->base.plan->inputs.items[step->plan->relation], source);
    const Operator *holder = &step->reducer->steps[step->plan->source]->base;
    HeldRows *rows = operator_new(compiler, &held_rows_class);
    TRY(ALLOCATED(rows));
    rows->base.columns = holder->columns;
    rows->store = holding_store(holder);
    *source = &rows->base;
    return STATUS_OK;
}

static Status compile_keys(Compiler *compiler, const Step *step, MessageUseList uses,
                           BatchKeyList *keys) {
    LIST_EACH (use, uses) {
        if (use->is_left_to_scan) continue;
        BatchKey key = {use->message, .type = message_key_type(
                                          message_plan(step->reducer, use->message), use->key)};
        TRY(compile_positions(compiler, step->base.inputs.items[0]->columns, use->key,
                              &key.positions));
        TRY(LIST_APPEND(compiler->arena, keys, key));
    }
    return STATUS_OK;
}

static Status offer_sets(Compiler *compiler, Step *step, Operator *source) {
    TRY(LIST_NEW(compiler->arena, &step->offered, step->plan->tests.count));
    step->offered.count = 0;
    LIST_EACH (use, step->plan->tests) {
        if (use->key.count != 1) continue;
        OfferedSet *set = &step->offered.items[step->offered.count++];
        *set = (OfferedSet){use->message, {compiler->arena, .is_required = use->is_left_to_scan}};
        set->filter.allows_lookup = use->is_left_to_scan && step->base.plan->reducer->uses_indexes;
        TRY(operator_push_filter(source, use->key.items[0].id, &set->filter));
    }
    return STATUS_OK;
}

static Status compile_kept(Compiler *compiler, Step *step, ColumnList available) {
    const ReducerStep *plan = step->plan;
    step->base.columns = plan->kept;
    step->weight_position = column_list_find(available, plan->weight.id);
    TRY(LIST_NEW(compiler->arena, &step->kept, plan->kept.count));
    for (uint32_t i = 0; i < plan->kept.count; i++) {
        step->kept.items[i] = available.count;
        if (plan->kept.items[i].id != plan->weight.id)
            TRY(compile_position(compiler, available, plan->kept.items[i].id,
                                 &step->kept.items[i]));
    }
    return STATUS_OK;
}

Status compile_step(Compiler *compiler, Reducer *reducer, uint32_t number) {
    const ReducerStep *plan = &reducer->base.plan->reducer->steps.items[number];
    Step *step = reducer->steps[number] = operator_new(compiler, &step_class);
    Operator *source;
    TRY(ALLOCATED(step));
    step->reducer = reducer;
    step->plan = plan;
    TRY(compile_source(compiler, step, &source));
    TRY((plan->emits ? operator_add_streamed_input : operator_add_input)(compiler, &step->base,
                                                                         source));
    TRY(offer_sets(compiler, step, source));
    TRY(compile_keys(compiler, step, plan->tests, &step->tests));
    TRY(compile_keys(compiler, step, plan->sends, &step->sends));
    TRY(compile_keys(compiler, step, plan->factors, &step->factors));
    TRY(compile_keys(compiler, step, plan->divisors, &step->divisors));
    return compile_kept(compiler, step, source->columns);
}

// Aggregation of input whose equal keys are adjacent. Only the last group outlives its batch.
#include "execute/aggregate/calls.h"
#include "execute/pipeline.h"

typedef struct {
    Operator base;
    NumberList key_positions;
    AggregateCalls calls;
    uint32_t state_size;
} StreamAggregate;

typedef struct {
    Stream stream;
    // The open group lives in the first. The groups that follow it begin in the second.
    Arena *arenas[2];
    char *open_group; // NULL before the first row.
    Batch open_keys;
} StreamState;

static Status advance_stream_aggregate(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    StreamState *state = self->state;
    TRY(stream_start(&state->stream, self, self->inputs.items[0]));
    return operator_phase(self, 1, phase);
}

// Lists the rows that begin a group, and flattens the keys.
static Status find_starts(const StreamState *state, Arena *arena, Batch *keys, Row **starts,
                          uint32_t *count) {
    uint8_t *differs;
    TRY(ARENA_NEW(arena, differs, keys->row_count));
    for (uint32_t i = 0; i < keys->column_count; i++) {
        Vector *key = &keys->columns[i];
        TRY(vector_flatten(arena, key, keys->row_count, key));
        vector_mark_changes(key, 0, keys->row_count, differs);
        differs[0] |=
            !state->open_group || !vector_rows_match(key, 0, &state->open_keys.columns[i], 0);
    }
    TRY(row_list_allocate(arena, keys->row_count, starts));
    *count = 0;
    for (Row row = 0; row < keys->row_count; row++) {
        (*starts)[*count] = row;
        *count += differs[row];
    }
    (*starts)[*count] = keys->row_count;
    return STATUS_OK;
}

static Status update_rows(const StreamAggregate *aggregate, Lane *lane, const Batch *batch,
                          Row start, Row end, GroupTargets targets) {
    if (start == end) return STATUS_OK;
    Batch part = {batch->columns, batch->column_count, end - start};
    if (start > 0)
        TRY(batch_select(&lane->scratch, batch, rows_in_order() + start, end - start, &part));
    return aggregate_calls_update(&aggregate->calls, lane, &part,
                                  &(Batch){.row_count = end - start}, targets);
}

// Yields the open group, if there is one, and then `count` groups with the given keys.
static Status yield_groups(const StreamAggregate *aggregate, Arena *arena, const Batch *later_keys,
                           char **later_groups, Batch *batch) {
    const StreamState *state = aggregate->base.state;
    uint32_t open_count = state->open_group != NULL, count = open_count + later_keys->row_count;
    if (count == 0) return STATUS_OK;
    Batch sources[] = {state->open_keys, *later_keys};
    ColumnList key_columns = aggregate->base.plan->aggregate.keys;
    Rows keys;
    TRY(rows_concatenate(arena, key_columns, sources + !open_count,
                         open_count + (later_keys->row_count > 0), &keys));
    TRY(batch_allocate(arena, aggregate->base.columns.count, count, batch));
    memcpy(batch->columns, keys.columns, keys.column_count * sizeof(Vector));
    later_groups[-1] = state->open_group;
    return aggregate_calls_finish(&aggregate->calls, arena, later_groups - open_count, count,
                                  batch->columns + keys.column_count);
}

static Status begin_groups(Operator *self, Lane *lane, const Batch *input, const Batch *keys,
                           const Row *starts, uint32_t count, Batch *batch) {
    const StreamAggregate *aggregate = (const StreamAggregate *)self;
    StreamState *state = self->state;
    Arena *scratch = &lane->scratch, *arena = state->arenas[1];
    arena_reset(arena);
    char *states, **groups, **targets;
    TRY(ALLOCATED(states = arena_allocate(arena, count, aggregate->state_size)));
    TRY(ARENA_TAKE(scratch, groups, count + 1));
    TRY(ARENA_TAKE(scratch, targets, input->row_count));
    groups++;
    for (uint32_t i = 0; i < count; i++) {
        groups[i] = states + (size_t)i * aggregate->state_size;
        for (Row row = starts[i]; row < starts[i + 1]; row++) targets[row] = groups[i];
    }
    TRY(update_rows(aggregate, lane, input, starts[0], input->row_count,
                    (GroupTargets){targets + starts[0], .heap = arena}));
    Batch finished_keys, open_keys;
    TRY(batch_select(scratch, keys, starts, count - 1, &finished_keys));
    TRY(yield_groups(aggregate, scratch, &finished_keys, groups, batch));
    TRY(batch_select(scratch, keys, starts + count - 1, 1, &open_keys));
    state->open_group = groups[count - 1];
    state->arenas[1] = state->arenas[0];
    state->arenas[0] = arena;
    return batch_keep(arena, &open_keys, &state->open_keys);
}

static Status read_stream_aggregate(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const StreamAggregate *aggregate = (const StreamAggregate *)self;
    StreamState *state = self->state;
    Batch input, keys;
    TRY(stream_next(&state->stream, &input));
    *is_last = input.row_count == 0;
    if (*is_last) {
        char *groups[1];
        return yield_groups(aggregate, &lane->scratch, &input, groups + 1, batch);
    }
    for (uint32_t i = 0; i < 2; i++) TRY(operator_arena(self, lane->context, &state->arenas[i]));
    Row *starts;
    uint32_t count;
    TRY(batch_pick(&lane->scratch, &input, aggregate->key_positions, &keys));
    TRY(find_starts(state, &lane->scratch, &keys, &starts, &count));
    TRY(update_rows(aggregate, lane, &input, 0, starts[0],
                    (GroupTargets){.only_group = state->open_group, .heap = state->arenas[0]}));
    return count > 0 ? begin_groups(self, lane, &input, &keys, starts, count, batch) : STATUS_OK;
}

static const OperatorClass stream_aggregate_class = {
    .size = sizeof(StreamAggregate),
    .state_size = sizeof(StreamState),
    .advance = advance_stream_aggregate,
    .read = read_stream_aggregate,
    .reads_stream = true,
    .push_filter = operator_pass_guarded_filter,
};

Status compile_stream_aggregate(Compiler *compiler, const Plan *plan, Operator **result) {
    const AggregateNode *node = &plan->aggregate;
    if (node->keys.count == 0) return compile_hash_aggregate(compiler, plan, result);
    LIST_EACH (each, node->aggregates) {
        if (aggregate_needs_preparing(each->expression))
            return compile_ordered_hash_aggregate(compiler, plan, result);
    }
    StreamAggregate *aggregate = operator_new(compiler, &stream_aggregate_class);
    TRY(ALLOCATED(aggregate));
    Operator *self = *result = &aggregate->base, *input;
    TRY(compile_plan(compiler, plan->inputs.items[0], &input));
    TRY(operator_add_input(compiler, self, input));
    TRY(aggregate_columns(compiler->arena, node, &self->columns));
    TRY(compile_positions(compiler, input->columns, node->keys, &aggregate->key_positions));
    return aggregate_calls_compile(compiler, self, node->aggregates, input->columns, node->keys,
                                   &aggregate->state_size, &aggregate->calls);
}

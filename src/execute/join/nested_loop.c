// Joining where keys alone do not find the partners. The held input is rewindable. If it is in
// memory it is one block, and if it has spilled, each streamed batch goes through its chunks again.
#include "execute/cte/shared_rows.h"
#include "execute/join/seek.h"

typedef struct {
    Operator base;
    Matcher matcher;
    Seeker seeker;
    Operator *streamed, *held;
} NestedLoop;

typedef enum { STAGE_HOLD, STAGE_STREAM, STAGE_DONE } Stage;

typedef struct {
    Arena *arena;
    Store *store;
    Block whole;          // Unless the store has spilled.
    size_t *chunk_starts; // The number of each chunk's first row. Only with verdicts.
    Verdict *held_verdicts;
} LoopState;

typedef struct {
    Seek seek;
    Verdict *verdicts; // Of the streamed rows. NULL if they are not needed.
    Padding padding;
    size_t chunk;
    Arena *arena; // Of the block at hand, if the store has spilled.
    Block block;
} LoopLocal;

static Status start_held_verdicts(LoopState *state) {
    const StorePart *part = state->store->parts;
    TRY(ARENA_NEW(state->arena, state->held_verdicts, part->row_count + 1));
    TRY(ARENA_NEW(state->arena, state->chunk_starts, part->chunk_count + 1));
    for (size_t i = 0; i < part->chunk_count; i++)
        state->chunk_starts[i + 1] = state->chunk_starts[i] + part->chunks[i]->row_count;
    return STATUS_OK;
}

static Status hold_rows(NestedLoop *loop) {
    Operator *self = &loop->base;
    LoopState *state = self->state;
    TRY(rewindable_fetch(loop->held, &state->store));
    const Store *store = state->store;
    self->stage =
        store->row_count == 0 && !loop->matcher.keeps_streamed ? STAGE_DONE : STAGE_STREAM;
    if (self->stage == STAGE_DONE) return STATUS_OK;
    TRY(operator_arena(self, self->run->context, &state->arena));
    if (loop->matcher.judges_held) TRY(start_held_verdicts(state));
    if (store->has_spilled) return STATUS_OK;
    TRY(store_flatten(store, store->parts, state->arena, &state->whole.rows));
    return block_index(&loop->seeker, self, state->arena, &state->whole);
}

static Status advance_loop(Operator *self, Phase *phase) {
    NestedLoop *loop = (NestedLoop *)self;
    const LoopState *state = self->state;
    if (self->stage == STAGE_HOLD) TRY(hold_rows(loop));
    if (self->stage == STAGE_DONE) return STATUS_OK;
    TRY(operator_advance(loop->streamed, phase));
    if (phase->source) return STATUS_OK;
    operator_close(loop->streamed);
    self->stage = STAGE_DONE;
    if (!loop->matcher.judges_held) return STATUS_OK;
    return operator_phase(self, state->store->parts->chunk_count, phase);
}

static Status enter_chunk(NestedLoop *loop, Lane *lane, size_t chunk) {
    Operator *self = &loop->base;
    const Store *store = ((const LoopState *)self->state)->store;
    LoopLocal *local = operator_local(self, lane);
    TRY(operator_arena(self, lane->context, &local->arena));
    arena_reset(local->arena);
    local->chunk = chunk;
    TRY(store_read(store, store->parts->chunks[chunk], local->arena, &local->block.rows));
    TRY(block_index(&loop->seeker, self, local->arena, &local->block));
    return seek_enter(&local->seek, local->arena, &local->block);
}

static bool judges_only_streamed(const Matcher *matcher) {
    return !join_emits_pairs(matcher->logic.kind) && !matcher->judges_held;
}

static Status accept_streamed(Operator *self, Lane *lane, const Batch *batch) {
    NestedLoop *loop = (NestedLoop *)self;
    const LoopState *state = self->state;
    LoopLocal *local = operator_local(self, lane);
    bool has_spilled = state->store->has_spilled;
    local->padding = (Padding){0};
    local->chunk = 0;
    if (judges_only_streamed(&loop->matcher) || (has_spilled && loop->matcher.keeps_streamed))
        TRY(ARENA_NEW(&lane->scratch, local->verdicts, batch->row_count));
    TRY(seek_start(&local->seek, &loop->seeker, lane, batch));
    return has_spilled ? enter_chunk(loop, lane, 0)
                       : seek_enter(&local->seek, &lane->scratch, &state->whole);
}

// Only the last block pads, and not the rows that had a partner in an earlier one.
static Status pad_unmatched(LoopLocal *local, Arena *arena, Pairs *pairs) {
    TRY(pairs_pad(arena, &local->padding, local->seek.row, pairs));
    if (!local->verdicts || !pairs->is_padded) return STATUS_OK;
    Row *kept;
    uint32_t count = 0;
    TRY(row_list_allocate(arena, pairs->count, &kept));
    for (uint32_t i = 0; i < pairs->count; i++) {
        kept[count] = i;
        count += pairs->held[i] != NO_ROW || local->verdicts[pairs->streamed[i]] == VERDICT_NONE;
    }
    return pairs_narrow(arena, pairs, kept, count);
}

static Status find_partners(const NestedLoop *loop, Lane *lane, const JoinSides *sides,
                            Pairs *pairs) {
    const LoopState *state = loop->base.state;
    LoopLocal *local = operator_local(&loop->base, lane);
    const JoinLogic *logic = &loop->matcher.logic;
    const Verdict *settled = judges_only_streamed(&loop->matcher) ? local->verdicts : NULL;
    TRY(seek_next(&local->seek, &lane->scratch, settled, pairs));
    TRY(pairs_apply_conditions(logic, lane, sides, pairs));
    if (local->verdicts) TRY(pairs_judge(logic, lane, sides, pairs, false, local->verdicts));
    if (!state->held_verdicts) return STATUS_OK;
    return pairs_judge(logic, lane, sides, pairs, true,
                       state->held_verdicts + state->chunk_starts[local->chunk]);
}

static Status emit_joined(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    NestedLoop *loop = (NestedLoop *)self;
    const JoinLogic *logic = &loop->matcher.logic;
    const Store *store = ((const LoopState *)self->state)->store;
    LoopLocal *local = operator_local(self, lane);
    Seek *seek = &local->seek;
    bool is_last_block = !store->has_spilled || local->chunk + 1 == store->parts->chunk_count;
    *is_last = is_last_block && seek_is_done(seek);
    if (seek_is_done(seek)) return *is_last ? STATUS_OK : enter_chunk(loop, lane, local->chunk + 1);
    JoinSides sides = {&seek->streamed, &seek->block->rows, seek->block->dictionary_id};
    Pairs pairs;
    TRY(find_partners(loop, lane, &sides, &pairs));
    *is_last = is_last_block && seek_is_done(seek);
    if (join_emits_pairs(logic->kind)) {
        if (loop->matcher.keeps_streamed && is_last_block)
            TRY(pad_unmatched(local, &lane->scratch, &pairs));
        return pairs_emit(self, logic, lane, &sides, &pairs, batch, is_last);
    }
    if (!*is_last || loop->matcher.judges_held) return STATUS_OK;
    TRY(batch_pick(&lane->scratch, &seek->streamed, logic->output.streamed, batch));
    return join_conclude(logic->kind, &lane->scratch, local->verdicts, batch);
}

static Status begin_held(Operator *self, Lane *lane, size_t morsel) {
    ((LoopLocal *)operator_local(self, lane))->chunk = morsel;
    return STATUS_OK;
}

static Status read_held(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const LoopState *state = self->state;
    size_t chunk = ((const LoopLocal *)operator_local(self, lane))->chunk;
    Rows rows;
    *is_last = true;
    TRY(store_read(state->store, state->store->parts->chunks[chunk], &lane->scratch, &rows));
    return probe_conclude_held(&((const NestedLoop *)self)->matcher, &lane->scratch, &rows,
                               state->held_verdicts + state->chunk_starts[chunk], 0, rows.row_count,
                               batch);
}

static Status push_through_loop(Operator *self, ColumnId column, JoinFilter *filter) {
    const NestedLoop *loop = (const NestedLoop *)self;
    return self->plan->join.holds_left
               ? join_push_filter(self, loop->held, loop->streamed, column, filter)
               : join_push_filter(self, loop->streamed, loop->held, column, filter);
}

static const OperatorClass nested_loop_class = {
    .size = sizeof(NestedLoop),
    .state_size = sizeof(LoopState),
    .local_size = sizeof(LoopLocal),
    .advance = advance_loop,
    .begin = begin_held,
    .read = read_held,
    .accept = accept_streamed,
    .emit = emit_joined,
    .push_filter = push_through_loop,
};

Status compile_nested_loop(Compiler *compiler, const Plan *plan, Operator **result) {
    NestedLoop *loop = operator_new(compiler, &nested_loop_class);
    TRY(ALLOCATED(loop));
    Operator *self = *result = &loop->base;
    bool holds_left = plan->join.holds_left;
    TRY(compile_rewindable(compiler, plan->inputs.items[!holds_left], &loop->held));
    TRY(compile_streamed_input(compiler, self, plan->inputs.items[holds_left]));
    loop->streamed = self->inputs.items[0];
    ColumnList streamed = loop->streamed->columns, held = loop->held->columns;
    TRY(matcher_compile(compiler, self, (JoinKeyList){0}, holds_left, streamed, held,
                        &loop->matcher));
    TRY(seeker_compile(compiler, self, streamed, held, &loop->seeker));
    return operator_add_input(compiler, self, loop->held);
}

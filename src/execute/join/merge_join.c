// Joining inputs that are both in key order, ascending with NULLs last. For each left batch it
// holds only the right rows that match it, so memory does not grow with the inputs.
#include "execute/join/probe.h"
#include "execute/pipeline.h"

typedef struct {
    Operator base;
    Matcher matcher;
} MergeJoin;

// A batch, with its key as plain numbers if it has one narrow key and no NULLs.
typedef struct {
    Batch batch;
    int64_t *numbers;
    Row row;
} MergeSide;

typedef struct {
    Stream stream;
    MergeSide right;
    bool has_right_ended;
    Arena *right_arena;
    Arena *arenas[2]; // Of the rows held for this left batch, and for the last.
    HeldRows held;
    Row last_run; // Where the held rows with the greatest key begin.
    Probe probe;
} MergeState;

// The matching right rows, while they are gathered.
typedef struct {
    Arena *arena;
    BatchList batches;
    NumberList next;
    Row *picked; // In the right batch at hand.
    uint32_t picked_count;
} Gathering;

static Status advance_merge_join(Operator *self, Phase *phase) {
    MergeState *state = self->state;
    if (self->stage++ == 0) TRY(stream_start(&state->stream, self, self->inputs.items[1]));
    return operator_advance(self->inputs.items[0], phase);
}

static Status start_side(KeyPairList keys, bool is_held, Arena *arena, MergeSide *side) {
    side->row = 0;
    side->numbers = NULL;
    if (keys.count != 1 || side->batch.row_count == 0) return STATUS_OK;
    const Vector *key = &side->batch.columns[is_held ? keys.items->held : keys.items->streamed];
    if (key->validity || !type_is_narrow(key->type)) return STATUS_OK;
    TRY(ARENA_TAKE(arena, side->numbers, side->batch.row_count));
    vector_widen(key, side->batch.row_count, side->numbers);
    return STATUS_OK;
}

static inline int compare_sides(KeyPairList keys, const MergeSide *left, const MergeSide *right) {
    if (left->numbers && right->numbers) {
        int64_t a = left->numbers[left->row], b = right->numbers[right->row];
        return (a > b) - (a < b);
    }
    LIST_EACH (key, keys) {
        const Vector *column = &left->batch.columns[key->streamed];
        // Such a row matches nothing, and can be passed over at once.
        if (!key->nulls_match && vector_is_null(column, left->row)) return -1;
        int order = vector_rows_compare(column, left->row, &right->batch.columns[key->held],
                                        right->row, (Direction){0});
        if (order != 0) return order;
    }
    return 0;
}

static Status keep_picked(Gathering *gathering, const Batch *source) {
    if (gathering->picked_count == 0) return STATUS_OK;
    Batch kept;
    TRY(batch_select(gathering->arena, source, gathering->picked, gathering->picked_count, &kept));
    TRY(batch_keep(gathering->arena, &kept, &kept));
    gathering->picked_count = 0;
    return LIST_APPEND(gathering->arena, &gathering->batches, kept);
}

// Afterwards there is a right row, unless the input has ended.
static Status refill_right(const MergeJoin *join, Gathering *gathering) {
    MergeState *state = join->base.state;
    MergeSide *right = &state->right;
    if (right->row < right->batch.row_count || state->has_right_ended) return STATUS_OK;
    TRY(keep_picked(gathering, &right->batch));
    TRY(stream_next(&state->stream, &right->batch));
    state->has_right_ended = right->batch.row_count == 0;
    arena_reset(state->right_arena);
    return start_side(join->matcher.keys, true, state->right_arena, right);
}

static Status add_to_run(Gathering *gathering, Row run) {
    Row row = gathering->next.count;
    if (row > run) gathering->next.items[row - 1] = row;
    return LIST_APPEND(gathering->arena, &gathering->next, NO_ROW);
}

// The last batch's greatest key may go on in this one.
static Status carry_last_run(const MergeJoin *join, Gathering *gathering, MergeSide *left,
                             Row *heads) {
    const MergeState *state = join->base.state;
    MergeSide carried = {state->held.rows, .row = state->last_run};
    if (carried.row == carried.batch.row_count) return STATUS_OK;
    for (; left->row < left->batch.row_count; left->row++) {
        int order = compare_sides(join->matcher.keys, left, &carried);
        if (order > 0) break;
        if (order == 0) heads[left->row] = 0;
    }
    if (left->row == 0) return STATUS_OK;
    Rows run;
    TRY(rows_slice(gathering->arena, &carried.batch, carried.row,
                   carried.batch.row_count - carried.row, &run));
    TRY(batch_keep(gathering->arena, &run, &run));
    for (Row row = 0; row < run.row_count; row++) TRY(add_to_run(gathering, 0));
    return LIST_APPEND(gathering->arena, &gathering->batches, run);
}

static bool repeats_left_key(KeyPairList keys, const MergeSide *left) {
    if (left->numbers) return left->numbers[left->row] == left->numbers[left->row - 1];
    LIST_EACH (key, keys) {
        const Vector *column = &left->batch.columns[key->streamed];
        if (!vector_rows_match(column, left->row, column, left->row - 1)) return false;
    }
    return true;
}

static Status gather_matches(const MergeJoin *join, Gathering *gathering, MergeSide *left,
                             Row *heads) {
    MergeState *state = join->base.state;
    KeyPairList keys = join->matcher.keys;
    state->last_run = 0;
    while (left->row < left->batch.row_count) {
        Row run = gathering->next.count;
        for (;; state->right.row++) {
            TRY(refill_right(join, gathering));
            int order = state->has_right_ended ? -1 : compare_sides(keys, left, &state->right);
            if (order < 0) break;
            if (order > 0) continue;
            gathering->picked[gathering->picked_count++] = state->right.row;
            TRY(add_to_run(gathering, run));
        }
        bool has_run = gathering->next.count > run;
        if (has_run) state->last_run = run;
        do {
            heads[left->row++] = has_run ? run : NO_ROW;
        } while (left->row < left->batch.row_count && repeats_left_key(keys, left));
    }
    return keep_picked(gathering, &state->right.batch);
}

static Status accept_left(Operator *self, Lane *lane, const Batch *batch) {
    const MergeJoin *join = (const MergeJoin *)self;
    MergeState *state = self->state;
    Arena *arena = state->arenas[1];
    TRY(operator_arena(self, lane->context, &arena));
    TRY(operator_arena(self, lane->context, &state->right_arena));
    arena_reset(arena);
    state->arenas[1] = state->arenas[0];
    state->arenas[0] = arena;
    Gathering gathering = {arena};
    MergeSide left = {*batch};
    Row *heads;
    TRY(ARENA_TAKE(&lane->scratch, gathering.picked, BATCH_ROWS));
    TRY(ARENA_TAKE(&lane->scratch, heads, batch->row_count));
    memset(heads, 0xFF, batch->row_count * sizeof *heads);
    TRY(start_side(join->matcher.keys, false, &lane->scratch, &left));
    TRY(carry_last_run(join, &gathering, &left, heads));
    TRY(gather_matches(join, &gathering, &left, heads));
    state->held.table = (JoinTable){.is_exact = true, .next = gathering.next.items};
    state->probe = (Probe){.streamed = *batch, .held = &state->held, .heads = heads};
    return rows_concatenate(arena, self->inputs.items[1]->columns, gathering.batches.items,
                            gathering.batches.count, &state->held.rows);
}

static Status emit_merged(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    MergeState *state = self->state;
    return probe_next(&state->probe, self, &((const MergeJoin *)self)->matcher, lane, batch,
                      is_last);
}

static Status push_through_merge(Operator *self, ColumnId column, JoinFilter *filter) {
    return join_push_filter(self, self->inputs.items[0], self->inputs.items[1], column, filter);
}

static const OperatorClass merge_join_class = {
    .size = sizeof(MergeJoin),
    .state_size = sizeof(MergeState),
    .advance = advance_merge_join,
    .accept = accept_left,
    .emit = emit_merged,
    .push_filter = push_through_merge,
};

Status compile_merge_join(Compiler *compiler, const Plan *plan, Operator **result) {
    MergeJoin *join = operator_new(compiler, &merge_join_class);
    TRY(ALLOCATED(join));
    Operator *self = *result = &join->base, *right;
    self->is_serial = true;
    TRY(compile_streamed_input(compiler, self, plan->inputs.items[0]));
    TRY(compile_plan(compiler, plan->inputs.items[1], &right));
    TRY(operator_add_input(compiler, self, right));
    return matcher_compile(compiler, self, plan->join.keys, false, self->inputs.items[0]->columns,
                           right->columns, &join->matcher);
}

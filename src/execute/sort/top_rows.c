// Sorting for a limit. Each lane keeps its best rows, and drops a row as soon as its first key is
// worse than the last of those. A scan that feeds the lane drops such rows unread.
#include "execute/pipeline.h"
#include "execute/sort/order.h"

typedef struct {
    Operator base;
    // The input's columns and keys, then the morsel, which makes ties fall as in a full sort.
    ColumnList held_columns;
    OrderKeyList keys;
    uint32_t limit;
} TopRows;

typedef struct {
    Arena *arena;
    SortedRows sorted;
} TopState;

typedef struct {
    Arena *arena, *spare;
    BatchList batches;
    size_t row_count;
    bool has_cutoff;
    Cutoff cutoff; // The first key of the last row that is still wanted.
    SortedReader reader;
} TopLocal;

static Status sort_batches(const TopRows *top, Arena *arena, BatchList batches,
                           SortedRows *sorted) {
    TRY(rows_concatenate(arena, top->held_columns, batches.items, batches.count, &sorted->rows));
    sorted->count = MIN(sorted->rows.row_count, top->limit);
    return rows_sort(NULL, arena, &sorted->rows, top->keys, &sorted->order);
}

static Status hold_batch(TopLocal *local, const Batch *batch) {
    Batch kept;
    TRY(batch_keep(local->arena, batch, &kept));
    local->row_count += kept.row_count;
    return LIST_APPEND(local->arena, &local->batches, kept);
}

static Status drop_worst(TopRows *top, TopLocal *local, Lane *lane) {
    SortedRows sorted;
    TRY(sort_batches(top, &lane->scratch, local->batches, &sorted));
    TRY(operator_arena(&top->base, lane->context, &local->spare));
    Arena *old = local->arena;
    *local = (TopLocal){.arena = local->spare, .spare = old, .has_cutoff = true};
    Batch best = {0};
    SortedReader reader = {0, sorted.count};
    for (bool is_last = false; !is_last;) {
        TRY(sorted_reader_next(&reader, &sorted, &lane->scratch, &best, &is_last));
        TRY(hold_batch(local, &best));
    }
    const Batch *last = &local->batches.items[local->batches.count - 1];
    const OrderKey *first = top->keys.items;
    local->cutoff = (Cutoff){vector_get(&last->columns[first->position], last->row_count - 1),
                             first->direction};
    arena_reset(old);
    return STATUS_OK;
}

static Status consider_batch(Operator *self, Lane *lane, const Batch *batch) {
    TopRows *top = (TopRows *)self;
    TopLocal *local = operator_local(self, lane);
    Batch contenders;
    TRY(batch_allocate(&lane->scratch, top->held_columns.count, batch->row_count, &contenders));
    memcpy(contenders.columns, batch->columns, self->columns.count * sizeof(Vector));
    Value morsel = {.int64 = (int64_t)lane->morsel};
    contenders.columns[self->columns.count] = vector_constant(type_of(TYPE_BIGINT), &morsel);
    if (local->has_cutoff) {
        lane->cutoff = &local->cutoff;
        Row *rows;
        TRY(row_list_allocate(&lane->scratch, batch->row_count, &rows));
        uint32_t count = cutoff_select(&local->cutoff, &batch->columns[top->keys.items[0].position],
                                       batch->row_count, rows);
        if (count == 0) return STATUS_OK;
        TRY(batch_select(&lane->scratch, &contenders, rows, count, &contenders));
    }
    TRY(operator_arena(self, lane->context, &local->arena));
    TRY(hold_batch(local, &contenders));
    return local->row_count < (size_t)top->limit * 2 + 256 ? STATUS_OK
                                                           : drop_worst(top, local, lane);
}

static Status advance_top(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    TopState *state = self->state;
    TRY(pipeline_drain(self->inputs.items[0], &(Sink){.owner = self, .consume = consider_batch}));
    TRY(operator_arena(self, self->run->context, &state->arena));
    BatchList batches = {0};
    for (uint32_t i = 0; i < self->lane_count; i++)
        TRY(LIST_EXTEND(state->arena, &batches,
                        ((const TopLocal *)operator_local_at(self, i))->batches));
    if (batches.count == 0) return STATUS_OK;
    TRY(sort_batches((const TopRows *)self, state->arena, batches, &state->sorted));
    state->sorted.rows.column_count--;
    return operator_phase(self, sorted_morsel_count(&state->sorted), phase);
}

static Status begin_top(Operator *self, Lane *lane, size_t morsel) {
    const TopState *state = self->state;
    ((TopLocal *)operator_local(self, lane))->reader = sorted_reader_of(&state->sorted, morsel);
    return STATUS_OK;
}

static Status read_top(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const TopState *state = self->state;
    TopLocal *local = operator_local(self, lane);
    return sorted_reader_next(&local->reader, &state->sorted, &lane->scratch, batch, is_last);
}

static const OperatorClass top_rows_class = {
    .size = sizeof(TopRows),
    .state_size = sizeof(TopState),
    .local_size = sizeof(TopLocal),
    .advance = advance_top,
    .begin = begin_top,
    .read = read_top,
};

Status compile_top_rows(Compiler *compiler, Operator **result, SortKeyList order, uint32_t limit) {
    Operator *input = *result;
    TopRows *top = operator_new(compiler, &top_rows_class);
    TRY(ALLOCATED(top));
    *result = &top->base;
    top->limit = limit;
    top->held_columns = top->base.columns = input->columns;
    TRY(LIST_APPEND(compiler->arena, &top->held_columns, (Column){.type = type_of(TYPE_BIGINT)}));
    TRY(order_keys_compile(compiler, input->columns, order, &top->keys));
    TRY(LIST_APPEND(compiler->arena, &top->keys, (OrderKey){.position = input->columns.count}));
    OrderHint hint = {compiler->arena->context, order.items[0].direction};
    TRY(operator_push_order(input, order.items[0].column.id, hint));
    return operator_add_input(compiler, *result, input);
}

// A gather that keeps its senders' order. It holds one chunk of each, and works in rounds: the
// chunk that ends first bounds what all of them give, and those few rows are put in order together.
#include "execute/distribute/exchange.h"
#include "execute/sort/order.h"

typedef struct {
    Operator base;
    Exchange *exchange;
    OrderKeyList keys;
} Merge;

typedef struct {
    const Store *store;
    size_t next_chunk;
    Arena *arena; // For a chunk that was spilled.
    Batch chunk;
    Row row;
} Cursor;

typedef struct {
    Arena *arena, *round_arena;
    LIST(Cursor) cursors;
    SortedRows round;
    SortedReader reader;
} MergeState;

static Status advance_merge(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    Exchange *exchange = ((const Merge *)self)->exchange;
    MergeState *state = self->state;
    TRY(exchange_fill(exchange, self->run));
    TRY(operator_arena(self, self->run->context, &state->arena));
    TRY(LIST_NEW(state->arena, &state->cursors, exchange->base.inputs.count));
    for (uint32_t i = 0; i < state->cursors.count; i++)
        state->cursors.items[i].store = exchange_outbox(exchange, i);
    return operator_phase(self, 1, phase);
}

static bool has_rows(const Cursor *cursor) { return cursor->row < cursor->chunk.row_count; }

static Status refill(Operator *self, Context *context, Cursor *cursor) {
    const StorePart *part = cursor->store->parts;
    if (has_rows(cursor) || cursor->next_chunk == part->chunk_count) return STATUS_OK;
    TRY(operator_arena(self, context, &cursor->arena));
    arena_reset(cursor->arena);
    cursor->row = 0;
    return store_read(cursor->store, part->chunks[cursor->next_chunk++], cursor->arena,
                      &cursor->chunk);
}

static bool comes_after_all(OrderKeyList keys, const Batch *chunk, Row row, const Batch *bound) {
    return rows_compare(keys, chunk, row, bound, bound->row_count - 1) > 0;
}

// Takes the rows that do not come after the bounding chunk's last.
static Status take_rows(OrderKeyList keys, Arena *arena, Cursor *cursor, const Batch *bound,
                        BatchList *taken) {
    Row low = cursor->row, high = cursor->chunk.row_count;
    while (low < high) {
        Row middle = (low + high) / 2;
        if (comes_after_all(keys, &cursor->chunk, middle, bound)) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    if (low == cursor->row) return STATUS_OK;
    Batch rows;
    TRY(rows_slice(arena, &cursor->chunk, cursor->row, low - cursor->row, &rows));
    cursor->row = low;
    return LIST_APPEND(arena, taken, rows);
}

// The round has no rows once the senders have none.
static Status start_round(Merge *merge, Context *context) {
    Operator *self = &merge->base;
    MergeState *state = self->state;
    const Batch *bound = NULL;
    LIST_EACH (cursor, state->cursors) {
        TRY(refill(self, context, cursor));
        if (has_rows(cursor) &&
            (!bound || comes_after_all(merge->keys, bound, bound->row_count - 1, &cursor->chunk)))
            bound = &cursor->chunk;
    }
    if (!bound) return STATUS_OK;
    TRY(operator_arena(self, context, &state->round_arena));
    Arena *arena = state->round_arena;
    arena_reset(arena);
    BatchList taken = {0};
    LIST_EACH (cursor, state->cursors) TRY(take_rows(merge->keys, arena, cursor, bound, &taken));
    SortedRows *round = &state->round;
    TRY(rows_concatenate(arena, self->columns, taken.items, taken.count, &round->rows));
    round->count = round->rows.row_count;
    state->reader = (SortedReader){0, round->count};
    return rows_sort(NULL, arena, &round->rows, merge->keys, &round->order);
}

static Status read_merged(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    MergeState *state = self->state;
    if (state->reader.next == state->reader.end) TRY(start_round((Merge *)self, lane->context));
    *is_last = state->reader.next == state->reader.end;
    if (*is_last) return STATUS_OK;
    return sorted_reader_next(&state->reader, &state->round, &lane->scratch, batch, &(bool){false});
}

static const OperatorClass merge_class = {
    .size = sizeof(Merge),
    .state_size = sizeof(MergeState),
    .advance = advance_merge,
    .read = read_merged,
};

Status compile_merging_receiver(Compiler *compiler, Exchange *exchange, Operator **receiver) {
    Merge *merge = operator_new(compiler, &merge_class);
    TRY(ALLOCATED(merge));
    *receiver = &merge->base;
    merge->base.columns = exchange->base.columns;
    merge->exchange = exchange;
    return order_keys_compile(compiler, merge->base.columns, compiler->plan->motion.order,
                              &merge->keys);
}

#include "execute/window/partitions.h"

#include "execute/pipeline.h"
#include "execute/rows/holder.h"

enum { MORSEL_ROW_COUNT = 8 * BATCH_ROWS };

typedef struct {
    Operator base;
    NumberList key_positions;
} PartitionHolder;

typedef struct {
    HoldingState holding;
    Arena *arena;
    Partitions partitions;
    // Where the next partition begins, among the store's chunks.
    size_t next_chunk;
    Row next_row;
} PartitionState;

static Status find_partitions(Arena *arena, NumberList keys, Partitions *partitions) {
    uint32_t row_count = partitions->rows.row_count, count = 0;
    uint8_t *is_start;
    TRY(ARENA_NEW(arena, is_start, row_count + 1));
    is_start[0] = true;
    LIST_EACH (key, keys)
        vector_mark_changes(&partitions->rows.columns[*key], 0, row_count, is_start);
    for (Row row = 0; row < row_count; row++) count += is_start[row];
    TRY(ARENA_TAKE(arena, partitions->starts, count + 1));
    for (Row row = 0; row < row_count; row++) {
        partitions->starts[partitions->count] = row;
        partitions->count += is_start[row];
    }
    partitions->starts[count] = row_count;
    return STATUS_OK;
}

static Status find_morsels(Arena *arena, Partitions *partitions) {
    TRY(ARENA_TAKE(arena, partitions->morsel_starts,
                   partitions->rows.row_count / MORSEL_ROW_COUNT + 2));
    size_t full_at = 0;
    for (uint32_t i = 0; i < partitions->count; i++) {
        if (partitions->starts[i] < full_at) continue;
        partitions->morsel_starts[partitions->morsel_count++] = i;
        full_at = (size_t)partitions->starts[i] + MORSEL_ROW_COUNT;
    }
    partitions->morsel_starts[partitions->morsel_count] = partitions->count;
    return STATUS_OK;
}

// Reads about `size` bytes of spilled rows, and keeps the partitions that end among them.
static Status load_partitions(Operator *holder, size_t size) {
    PartitionState *state = holder->state;
    Partitions *partitions = &state->partitions;
    const Store *store = &state->holding.store;
    StorePart part = {.chunks = store->parts->chunks + state->next_chunk};
    size_t left_count = store->parts->chunk_count - state->next_chunk;
    while (part.chunk_count < left_count && part.spilled_size < size) {
        part.spilled_size += part.chunks[part.chunk_count]->size;
        part.row_count += part.chunks[part.chunk_count++]->row_count;
    }
    Rows *rows = &partitions->rows;
    arena_reset(state->arena);
    TRY(store_flatten(store, &part, state->arena, rows));
    TRY(rows_slice(state->arena, rows, state->next_row, rows->row_count - state->next_row, rows));
    TRY(find_partitions(state->arena, ((const PartitionHolder *)holder)->key_positions,
                        partitions));
    if (part.chunk_count < left_count) rows->row_count = partitions->starts[--partitions->count];
    state->next_row += rows->row_count;
    for (size_t i = 0; i < part.chunk_count && state->next_row >= part.chunks[i]->row_count; i++) {
        state->next_row -= part.chunks[i]->row_count;
        state->next_chunk++;
    }
    return STATUS_OK;
}

Status partitions_collect(Operator *holder, const Partitions **partitions) {
    PartitionState *state = holder->state;
    Store *store = &state->holding.store;
    *partitions = &state->partitions;
    state->partitions = (Partitions){0};
    if (!store->parts) TRY(holding_fill(holder));
    if (state->next_chunk >= store->parts->chunk_count) return STATUS_OK;
    TRY(operator_arena(holder, holder->run->context, &state->arena));
    if (store->has_spilled) {
        for (size_t size = operator_memory_budget(holder) / 2 + 1; state->partitions.count == 0;
             size *= 2)
            TRY(load_partitions(holder, size));
    } else {
        state->next_chunk = store->parts->chunk_count;
        TRY(store_take_rows(store, state->arena, &state->partitions.rows));
        TRY(find_partitions(state->arena, ((const PartitionHolder *)holder)->key_positions,
                            &state->partitions));
    }
    return find_morsels(state->arena, &state->partitions);
}

// Whole partitions can go early, and no other rows.
static Status push_through_partitions(Operator *self, ColumnId column, JoinFilter *filter) {
    if (column_list_find(self->plan->window.partition, column) < 0) return STATUS_OK;
    return operator_pass_filter(self, column, filter);
}

static const OperatorClass partition_holder_class = {
    .size = sizeof(PartitionHolder),
    .state_size = sizeof(PartitionState),
    .local_size = sizeof(HoldingLocal),
    .push_filter = push_through_partitions,
};

Status compile_partitions(Compiler *compiler, const Plan *plan, Operator **result) {
    return compile_partitions_of(compiler, plan, plan->inputs.items[0]->columns, result);
}

Status compile_partitions_of(Compiler *compiler, const Plan *plan, ColumnList columns,
                             Operator **result) {
    Operator *input;
    TRY(compile_arranged(compiler, plan->inputs.items[0], columns, &input));
    PartitionHolder *holder = operator_new(compiler, &partition_holder_class);
    TRY(ALLOCATED(holder));
    *result = &holder->base;
    holder->base.columns = input->columns;
    TRY(compile_positions(compiler, input->columns, plan->window.partition,
                          &holder->key_positions));
    return operator_add_input(compiler, *result, input);
}

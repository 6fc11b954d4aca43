// Sorting all rows. If they outgrow memory, a sample cuts them into ranges that each fit, and the
// ranges are sorted and yielded in turn.
#include "execute/pipeline.h"
#include "execute/rows/holder.h"
#include "execute/sort/order.h"

enum {
    MOST_TOP_ROWS = 64 * 1024,
    MOST_RANGES = 1024,
    SAMPLES_PER_RANGE = 32,
    SORTING_BYTES_PER_ROW = 28,
};

typedef struct {
    Operator base;
    OrderKeyList keys;
    Operator *unsorted; // A feed that reads back the spilled input.
    Operator *ranges;   // A feed with a part for each range.
} Sort;

// Equal rows are told apart by the morsel that they came in, so even they can be cut into ranges.
typedef struct {
    Rows samples;
    NumberList morsels; // Of each sample.
    Row *cuts;          // The samples that end each range but the last.
    uint32_t cut_count;
} RangeCuts;

typedef struct {
    HoldingState holding;
    Arena *arena;
    SortedRows sorted;
    RangeCuts cuts;
} SortState;

typedef struct {
    HoldingLocal holding;
    SortedReader reader;
} SortLocal;

typedef struct {
    BatchList batches;
    size_t stride, skipped;
} Sampling;

static Status sample_morsel(const Store *store, size_t morsel, Arena *arena, Arena *scratch,
                            Sampling *sampling, RangeCuts *cuts) {
    PartReader reader = part_reader_of(store, store->parts, morsel);
    for (bool is_last = false; !is_last; arena_reset(scratch)) {
        Batch batch;
        TRY(part_reader_next(&reader, scratch, &batch, &is_last));
        for (; sampling->skipped < batch.row_count; sampling->skipped += sampling->stride) {
            Batch sample;
            TRY(batch_select(scratch, &batch, rows_in_order() + sampling->skipped, 1, &sample));
            TRY(batch_keep(arena, &sample, &sample));
            TRY(LIST_APPEND(arena, &sampling->batches, sample));
            TRY(LIST_APPEND(arena, &cuts->morsels, (uint32_t)morsel));
        }
        sampling->skipped -= batch.row_count;
    }
    return context_check_interrupt(arena->context);
}

static Status choose_cuts(Sort *sort, uint32_t range_count) {
    SortState *state = sort->base.state;
    const Store *store = &state->holding.store;
    RangeCuts *cuts = &state->cuts;
    Arena *arena = state->arena, scratch = {.context = arena->context};
    Sampling sampling = {.stride = store->row_count / range_count / SAMPLES_PER_RANGE + 1};
    Status status = STATUS_OK;
    for (size_t morsel = 0; morsel < part_morsel_count(store->parts) && status == STATUS_OK;
         morsel++)
        status = sample_morsel(store, morsel, arena, &scratch, &sampling, cuts);
    arena_release(&scratch);
    TRY(status);
    TRY(rows_concatenate(arena, store->columns, sampling.batches.items, sampling.batches.count,
                         &cuts->samples));
    TRY(rows_sort(NULL, arena, &cuts->samples, sort->keys, &cuts->cuts));
    cuts->cut_count = MIN(range_count, cuts->samples.row_count) - 1;
    for (size_t i = 0; i < cuts->cut_count; i++)
        cuts->cuts[i] = cuts->cuts[(i + 1) * cuts->samples.row_count / (cuts->cut_count + 1)];
    return STATUS_OK;
}

static Status scatter_to_ranges(Operator *self, Lane *lane, const Batch *batch) {
    const Sort *sort = (const Sort *)self;
    const RangeCuts *cuts = &((const SortState *)self->state)->cuts;
    uint32_t *ranges;
    TRY(ARENA_TAKE(&lane->scratch, ranges, batch->row_count));
    for (Row row = 0; row < batch->row_count; row++) {
        uint32_t low = 0, high = cuts->cut_count;
        while (low < high) {
            uint32_t middle = (low + high) / 2;
            Row cut = cuts->cuts[middle];
            int order = rows_compare(sort->keys, batch, row, &cuts->samples, cut);
            if (order < 0 || (order == 0 && lane->morsel <= cuts->morsels.items[cut])) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        ranges[row] = low;
    }
    return holding_scatter(sort->ranges, lane, batch, ranges);
}

static Status cut_into_ranges(Sort *sort) {
    Operator *self = &sort->base;
    SortState *state = self->state;
    Store *store = &state->holding.store;
    size_t size = store->parts->spilled_size * 2 + store->row_count * SORTING_BYTES_PER_ROW;
    TRY(choose_cuts(sort,
                    (uint32_t)MIN(size / operator_memory_budget(self) + 2, (size_t)MOST_RANGES)));
    holding_start(sort->ranges, self->columns, state->cuts.cut_count + 1);
    TRY(helper_widen(sort->ranges, SIZE_MAX));
    Phase phase;
    operator_open(sort->unsorted);
    TRY(holding_phase(sort->unsorted, store, 0, &phase));
    TRY(pipeline_drain_phase(&phase, &(Sink){.owner = self, .consume = scatter_to_ranges}));
    store_clear(store);
    return store_seal(holding_store(sort->ranges));
}

static Status advance_sort(Operator *self, Phase *phase) {
    Sort *sort = (Sort *)self;
    SortState *state = self->state;
    Store *store = &state->holding.store, *ranges = holding_store(sort->ranges);
    SortedRows *sorted = &state->sorted;
    uint32_t range = self->stage++;
    if (range == 0) {
        TRY(holding_fill(self));
        if (store->row_count == 0) return STATUS_OK;
        TRY(operator_arena(self, self->run->context, &state->arena));
        TRY(store->has_spilled ? cut_into_ranges(sort)
                               : store_take_rows(store, state->arena, &sorted->rows));
    }
    if (range >= MAX(ranges->part_count, 1U)) return STATUS_OK;
    if (ranges->parts) {
        arena_reset(state->arena);
        TRY(store_flatten(ranges, &ranges->parts[range], state->arena, &sorted->rows));
    }
    sorted->count = sorted->rows.row_count;
    TRY(rows_sort(self, state->arena, &sorted->rows, sort->keys, &sorted->order));
    return operator_phase(self, sorted_morsel_count(sorted), phase);
}

static Status begin_sorted(Operator *self, Lane *lane, size_t morsel) {
    const SortState *state = self->state;
    ((SortLocal *)operator_local(self, lane))->reader = sorted_reader_of(&state->sorted, morsel);
    return STATUS_OK;
}

static Status read_sorted(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const SortState *state = self->state;
    SortLocal *local = operator_local(self, lane);
    return sorted_reader_next(&local->reader, &state->sorted, &lane->scratch, batch, is_last);
}

static const OperatorClass sort_class = {
    .size = sizeof(Sort),
    .state_size = sizeof(SortState),
    .local_size = sizeof(SortLocal),
    .advance = advance_sort,
    .begin = begin_sorted,
    .read = read_sorted,
    .push_filter = operator_pass_filter,
};

Status compile_sorting(Compiler *compiler, Operator **top, SortKeyList order, uint64_t limit) {
    if (order.count == 0) return STATUS_OK;
    if (limit > 0 && limit <= MOST_TOP_ROWS)
        return compile_top_rows(compiler, top, order, (uint32_t)limit);
    Operator *input = *top;
    Sort *sort = operator_new(compiler, &sort_class);
    TRY(ALLOCATED(sort));
    *top = &sort->base;
    sort->base.columns = input->columns;
    TRY(order_keys_compile(compiler, input->columns, order, &sort->keys));
    TRY(compile_feed(compiler, input->columns, &sort->unsorted));
    TRY(compile_feed(compiler, input->columns, &sort->ranges));
    TRY(operator_add_input(compiler, *top, input));
    TRY(operator_add_input(compiler, *top, sort->unsorted));
    return operator_add_input(compiler, *top, sort->ranges);
}

Status compile_sort(Compiler *compiler, const Plan *plan, Operator **result) {
    ColumnList columns = plan->columns;
    LIST_EACH (key, plan->sort.order) {
        if (column_list_find(columns, key->column.id) < 0)
            TRY(LIST_APPEND(compiler->arena, &columns, key->column));
    }
    TRY(compile_arranged(compiler, plan->inputs.items[0], columns, result));
    return compile_sorting(compiler, result, plan->sort.order, plan->sort.limit);
}

// Aggregates over frames.
// Frames slide forward, so the rows can be cut at pivots such that every frame is a suffix of one
// stretch and a prefix of the next. A state for each prefix and suffix then gives any frame with
// two combinations, however wide it is. Aggregates whose states grow, or that depend on order,
// instead extend the last row's state when they can, and else start again.
#include "execute/sort/order.h"
#include "execute/window/functions.h"

typedef struct {
    const AggregateParts *parts;
    Arena *arena;
    Rows operands; // Of the rows that pass the filter, which the frames count too.
    Frames frames;
    uint32_t row_count;
    size_t state_size;
} Aggregation;

static Status select_passing(const WindowFunction *function, const WindowRows *window, Row *rows,
                             uint32_t *count) {
    Lane *lane = window->lane;
    *count = 0;
    for (Row start = 0; start < window->rows.row_count; start += BATCH_ROWS) {
        Batch slice;
        uint32_t passed;
        TRY(rows_slice(&lane->scratch, &window->rows, start,
                       MIN(window->rows.row_count - start, (uint32_t)BATCH_ROWS), &slice));
        TRY(program_select(function->filter, &lane->evaluation, &slice, rows + *count, &passed));
        for (; passed > 0; passed--) rows[(*count)++] += start;
    }
    return STATUS_OK;
}

static Status renumber(Arena *arena, Row **places, uint32_t count, const Row *passed_before) {
    const Row *old = *places;
    TRY(ARENA_TAKE(arena, *places, count));
    for (Row row = 0; row < count; row++) (*places)[row] = passed_before[old[row]];
    return STATUS_OK;
}

// Leaves only the rows that pass, and counts the frames in those.
static Status apply_filter(const WindowFunction *function, WindowRows *window, Frames *frames) {
    Arena *arena = &window->lane->scratch;
    Rows all = window->rows;
    Row *rows, *passed_before;
    uint32_t count;
    TRY(row_list_allocate(arena, all.row_count, &rows));
    TRY(select_passing(function, window, rows, &count));
    TRY(ARENA_TAKE(arena, passed_before, all.row_count + 1));
    for (Row row = 0, passed = 0; row <= all.row_count; row++) {
        passed_before[row] = passed;
        passed += passed < count && rows[passed] == row;
    }
    for (Spans *piece = frames->pieces; piece < frames->pieces + frames->count; piece++) {
        TRY(renumber(arena, &piece->starts, all.row_count, passed_before));
        TRY(renumber(arena, &piece->ends, all.row_count, passed_before));
    }
    TRY(batch_allocate(arena, all.column_count, count, &window->rows));
    for (uint32_t i = 0; i < all.column_count; i++)
        TRY(vector_gather(arena, &all.columns[i], rows, count, &window->rows.columns[i]));
    return STATUS_OK;
}

static Status add_rows(const Aggregation *work, Row start, Row end, char *state, Arena *arena) {
    for (; start < end; start += BATCH_ROWS) {
        Batch slice;
        TRY(rows_slice(arena, &work->operands, start, MIN(end - start, (uint32_t)BATCH_ROWS),
                       &slice));
        Call call = aggregate_call(work->parts, arena, slice.columns, slice.row_count);
        TRY(work->parts->kernel->update_one(&call, state, arena));
    }
    return STATUS_OK;
}

// Lists a frame's rows in the call's order, without those that DISTINCT drops.
static Status prepare_frame(const Aggregation *work, Row row, Arena *arena, Rows *prepared) {
    const Expression *expression = work->parts->expression;
    uint32_t argument_count = expression->aggregate.argument_count, count = 0;
    ColumnList columns = {0};
    OrderKeyList keys = {0};
    LIST_EACH (operand, work->parts->operands)
        TRY(LIST_APPEND(arena, &columns, (Column){.type = (*operand)->type}));
    for (uint32_t i = 0; i < expression->aggregate.order_count; i++)
        TRY(LIST_APPEND(arena, &keys,
                        (OrderKey){argument_count + i, expression->aggregate.directions[i]}));
    for (uint32_t i = 0; i < argument_count && expression->aggregate.is_distinct; i++)
        TRY(LIST_APPEND(arena, &keys, (OrderKey){i}));
    BatchList pieces = {0};
    for (const Spans *piece = work->frames.pieces; piece < work->frames.pieces + work->frames.count;
         piece++) {
        if (piece->starts[row] >= piece->ends[row]) continue;
        Rows slice;
        TRY(rows_slice(arena, &work->operands, piece->starts[row],
                       piece->ends[row] - piece->starts[row], &slice));
        TRY(LIST_APPEND(arena, &pieces, slice));
    }
    Row *order;
    TRY(rows_concatenate(arena, columns, pieces.items, pieces.count, prepared));
    TRY(rows_sort(NULL, arena, prepared, keys, &order));
    for (Row i = 0; i < prepared->row_count; i++) {
        bool repeats = expression->aggregate.is_distinct && count > 0 &&
                       rows_compare(keys, prepared, order[i], prepared, order[count - 1]) == 0;
        if (!repeats) order[count++] = order[i];
    }
    prepared->row_count = count;
    for (uint32_t i = 0; i < columns.count; i++)
        TRY(vector_gather(arena, &prepared->columns[i], order, count, &prepared->columns[i]));
    return STATUS_OK;
}

static Status add_frame(const Aggregation *work, Row row, char *state, Arena *arena) {
    if (aggregate_needs_preparing(work->parts->expression)) {
        Aggregation prepared = *work;
        TRY(prepare_frame(work, row, arena, &prepared.operands));
        return add_rows(&prepared, 0, prepared.operands.row_count, state, arena);
    }
    for (const Spans *piece = work->frames.pieces; piece < work->frames.pieces + work->frames.count;
         piece++)
        TRY(add_rows(work, piece->starts[row], piece->ends[row], state, arena));
    return STATUS_OK;
}

static bool repeats_frame(const Frames *frames, Row row) {
    for (const Spans *piece = frames->pieces; row > 0 && piece < frames->pieces + frames->count;
         piece++) {
        if (piece->starts[row] != piece->starts[row - 1] ||
            piece->ends[row] != piece->ends[row - 1])
            return false;
    }
    return row > 0;
}

static bool extends_frame(const Aggregation *work, Row row) {
    const Spans *piece = work->frames.pieces;
    return row > 0 && work->frames.count == 1 &&
           !aggregate_needs_preparing(work->parts->expression) &&
           piece->starts[row] == piece->starts[row - 1] &&
           piece->ends[row - 1] >= piece->starts[row] && piece->ends[row] >= piece->ends[row - 1];
}

static Status compute_each_frame(const Aggregation *work, Arena *heap, Vector *result) {
    char *state = NULL;
    Value value = value_null();
    for (Row row = 0; row < work->row_count; row++) {
        if (!repeats_frame(&work->frames, row)) {
            TRY(context_check_interrupt(heap->context));
            if (extends_frame(work, row)) {
                TRY(add_rows(work, work->frames.pieces->ends[row - 1],
                             work->frames.pieces->ends[row], state, heap));
            } else {
                arena_rewind(heap, (ArenaMark){0});
                TRY(ALLOCATED(state = arena_allocate(heap, 1, work->state_size)));
                TRY(add_frame(work, row, state, heap));
            }
            Call call = aggregate_call(work->parts, work->arena, NULL, 1);
            ArenaMark mark = arena_mark(work->arena);
            Vector finished;
            TRY(work->parts->kernel->finish(&call, &state, 0, &finished));
            value = vector_get(&finished, 0);
            if (!type_is_string(result->type)) arena_rewind(work->arena, mark);
            TRY(value_keep(work->arena, result->type, &value));
        }
        TRY(vector_set(work->arena, result, work->row_count, row, &value));
    }
    return STATUS_OK;
}

// Gathers combinations into batches. They are made in order, so one may read an earlier's target.
typedef struct {
    const Aggregation *work;
    char **sources, **targets;
    uint32_t count, capacity;
} Combiner;

static Status combiner_flush(Combiner *combiner) {
    const Aggregation *work = combiner->work;
    Call call = aggregate_call(work->parts, work->arena, NULL, combiner->count);
    combiner->count = 0;
    TRY(context_check_interrupt(work->arena->context));
    return work->parts->kernel->combine(&call, combiner->sources, combiner->targets, 0,
                                        work->arena);
}

static inline Status combiner_add(Combiner *combiner, char *source, char *target) {
    combiner->sources[combiner->count] = source;
    combiner->targets[combiner->count++] = target;
    return combiner->count == combiner->capacity ? combiner_flush(combiner) : STATUS_OK;
}

// A state for each row that holds it alone.
static Status make_row_states(Combiner *combiner, char **states) {
    const Aggregation *work = combiner->work;
    uint32_t count = work->operands.row_count;
    TRY(combiner_flush(combiner));
    TRY(ALLOCATED(*states = arena_allocate(work->arena, count, work->state_size)));
    for (Row start = 0; start < count; start += combiner->capacity) {
        Batch slice;
        TRY(rows_slice(work->arena, &work->operands, start, MIN(count - start, combiner->capacity),
                       &slice));
        for (Row i = 0; i < slice.row_count; i++)
            combiner->targets[i] = *states + (start + i) * work->state_size;
        Call call = aggregate_call(work->parts, work->arena, slice.columns, slice.row_count);
        TRY(work->parts->kernel->update(&call, combiner->targets, 0, work->arena));
    }
    return STATUS_OK;
}

// Gives each frame a pivot within it or at one of its ends, and no other pivot within it.
static bool choose_pivots(Spans piece, uint32_t count, Row *pivots, uint8_t *is_pivot) {
    bool needs_suffixes = false;
    for (Row row = 0, pivot = 0, last_end = 0; row < count; row++) {
        Row start = piece.starts[row], end = piece.ends[row];
        if (start >= end) continue;
        if (start > pivot) pivot = start >= last_end ? start : end;
        pivots[row] = pivot;
        is_pivot[pivot] = true;
        needs_suffixes |= start < pivot;
        last_end = end;
    }
    return needs_suffixes;
}

static Status add_piece(Combiner *combiner, Spans piece, char *totals) {
    const Aggregation *work = combiner->work;
    size_t size = work->state_size;
    uint32_t operand_count = work->operands.row_count;
    Row *pivots;
    uint8_t *is_pivot;
    char *prefixes, *suffixes = NULL;
    TRY(ARENA_TAKE(work->arena, pivots, work->row_count));
    TRY(ARENA_NEW(work->arena, is_pivot, operand_count + 1));
    if (choose_pivots(piece, work->row_count, pivots, is_pivot))
        TRY(make_row_states(combiner, &suffixes));
    TRY(make_row_states(combiner, &prefixes));
    for (Row row = 1; row < operand_count; row++) {
        if (!is_pivot[row])
            TRY(combiner_add(combiner, prefixes + (row - 1) * size, prefixes + row * size));
    }
    for (Row row = operand_count; suffixes && row-- > 1;) {
        if (!is_pivot[row])
            TRY(combiner_add(combiner, suffixes + row * size, suffixes + (row - 1) * size));
    }
    for (Row row = 0; row < work->row_count; row++) {
        Row start = piece.starts[row], end = piece.ends[row];
        if (start >= end) continue;
        if (start < pivots[row])
            TRY(combiner_add(combiner, suffixes + start * size, totals + row * size));
        if (end > pivots[row])
            TRY(combiner_add(combiner, prefixes + (end - 1) * size, totals + row * size));
    }
    return combiner_flush(combiner);
}

static Status compute_by_pivots(const Aggregation *work, Vector *result) {
    Combiner combiner = {work, .capacity = MIN(work->row_count, (uint32_t)BATCH_ROWS)};
    char *totals;
    TRY(ARENA_TAKE(work->arena, combiner.sources, combiner.capacity));
    TRY(ARENA_TAKE(work->arena, combiner.targets, combiner.capacity));
    TRY(ALLOCATED(totals = arena_allocate(work->arena, work->row_count, work->state_size)));
    for (uint32_t i = 0; i < work->frames.count; i++)
        TRY(add_piece(&combiner, work->frames.pieces[i], totals));
    for (Row start = 0; start < work->row_count; start += combiner.capacity) {
        Call call = aggregate_call(work->parts, work->arena, NULL,
                                   MIN(work->row_count - start, combiner.capacity));
        for (Row i = 0; i < call.row_count; i++)
            combiner.targets[i] = totals + (start + i) * work->state_size;
        Vector finished;
        TRY(work->parts->kernel->finish(&call, combiner.targets, 0, &finished));
        if (finished.validity) TRY(vector_add_validity(work->arena, result, work->row_count));
        vector_copy(&finished, call.row_count, result, start);
    }
    return STATUS_OK;
}

static bool suits_pivots(const Aggregation *work) {
    enum { LARGEST_STATE = 128, ROWS_PER_SHARED_FRAME = 32 };
    const AggregateKernel *kernel = work->parts->kernel;
    if (kernel->is_order_sensitive || (kernel->uses_heap && !kernel->ignores_duplicates))
        return false;
    if (aggregate_needs_preparing(work->parts->expression) || kernel->state_size > LARGEST_STATE)
        return false;
    size_t frame_count = 0, added_count = 0;
    for (const Spans *piece = work->frames.pieces; piece < work->frames.pieces + work->frames.count;
         piece++) {
        Row last_start = 0, last_end = 0;
        for (Row row = 0; row < work->row_count; row++) {
            Row start = piece->starts[row], end = piece->ends[row];
            if (start >= end || (start == last_start && end == last_end)) continue;
            if (start < last_start || end < last_end) return false;
            frame_count++;
            added_count += end - (start == last_start ? last_end : start);
            last_start = start;
            last_end = end;
        }
    }
    // A few frames that many rows share, such as whole partitions, are cheaper taken one by one.
    return work->frames.count > 1 || frame_count * ROWS_PER_SHARED_FRAME > work->row_count ||
           added_count > work->row_count;
}

Status window_compute_aggregate(const WindowFunction *function, WindowRows *window,
                                Vector *result) {
    Aggregation work = {.parts = &function->aggregate,
                        .arena = &window->lane->scratch,
                        .row_count = window->rows.row_count,
                        .state_size =
                            align_up(function->aggregate.kernel->state_size, sizeof(uint64_t))};
    TRY(frames_find(&function->frame, window, &work.frames));
    WindowRows passing = *window;
    if (function->filter) TRY(apply_filter(function, &passing, &work.frames));
    work.operands =
        (Rows){.column_count = function->argument_count, .row_count = passing.rows.row_count};
    TRY(window_rows_evaluate(&passing, function->arguments, function->argument_count,
                             &work.operands.columns));
    TRY(vector_allocate(work.arena, function->expression->type, work.row_count, result));
    if (suits_pivots(&work)) return compute_by_pivots(&work, result);
    Arena heap = {.context = work.arena->context};
    Status status = compute_each_frame(&work, &heap, result);
    arena_release(&heap);
    return status;
}

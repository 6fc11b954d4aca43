#include "execute/window/frame.h"

#include "data/rank.h"

static Status spans_allocate(const WindowRows *window, Spans *spans) {
    TRY(ARENA_TAKE(&window->lane->scratch, spans->starts, window->rows.row_count));
    return ARENA_TAKE(&window->lane->scratch, spans->ends, window->rows.row_count);
}

static Status find_peers(WindowRows *window) {
    uint32_t count = window->rows.row_count;
    uint8_t *is_start;
    TRY(ARENA_TAKE(&window->lane->scratch, is_start, count));
    TRY(spans_allocate(window, &window->peers));
    for (Row row = 0; row < count; row++) is_start[row] = window->partitions.starts[row] == row;
    LIST_EACH (position, window->order_positions)
        vector_mark_changes(&window->rows.columns[*position], 0, count, is_start);
    for (Row row = 0, start = 0; row < count; row++)
        window->peers.starts[row] = start = is_start[row] ? row : start;
    for (Row row = count, end = count; row-- > 0; end = is_start[row] ? row : end)
        window->peers.ends[row] = end;
    return STATUS_OK;
}

Status window_rows_start(WindowRows *window, Lane *lane, const Partitions *partitions,
                         size_t morsel, NumberList order_positions) {
    const Row *first = partitions->starts + partitions->morsel_starts[morsel];
    const Row *last = partitions->starts + partitions->morsel_starts[morsel + 1];
    *window = (WindowRows){.lane = lane, .order_positions = order_positions};
    TRY(rows_slice(&lane->scratch, &partitions->rows, *first, *last - *first, &window->rows));
    TRY(spans_allocate(window, &window->partitions));
    for (const Row *partition = first; partition < last; partition++) {
        Row start = partition[0] - *first, end = partition[1] - *first;
        for (Row row = start; row < end; row++) {
            window->partitions.starts[row] = start;
            window->partitions.ends[row] = end;
        }
    }
    window->peers = window->partitions;
    return order_positions.count > 0 ? find_peers(window) : STATUS_OK;
}

// With `failed`, a row whose evaluation raises a data error is flagged there instead.
static Status evaluate_slices(const WindowRows *window, const Program *program, uint32_t count,
                              Vector **results, uint8_t *failed) {
    Arena *arena = &window->lane->scratch;
    const Evaluation *evaluation = &window->lane->evaluation;
    uint32_t row_count = window->rows.row_count;
    Vector *parts;
    TRY(ARENA_TAKE(arena, *results, count));
    TRY(ARENA_TAKE(arena, parts, count));
    for (Row start = 0; start < row_count && program; start += BATCH_ROWS) {
        Batch slice;
        uint64_t *marks = NULL;
        TRY(context_check_interrupt(arena->context));
        TRY(rows_slice(arena, &window->rows, start, MIN(row_count - start, (uint32_t)BATCH_ROWS),
                       &slice));
        TRY(failed ? program_evaluate_marking(program, evaluation, &slice, parts, &marks)
                   : program_evaluate(program, evaluation, &slice, parts));
        for (Row row = 0; marks && row < slice.row_count; row++)
            failed[start + row] = bitmap_get(marks, row);
        for (uint32_t i = 0; i < count; i++) {
            Vector *result = &(*results)[i];
            if (start == 0) TRY(vector_allocate(arena, parts[i].type, row_count, result));
            if (parts[i].validity) TRY(vector_add_validity(arena, result, row_count));
            vector_copy(&parts[i], slice.row_count, result, start);
        }
    }
    return STATUS_OK;
}

Status window_rows_evaluate(const WindowRows *window, const Program *program, uint32_t count,
                            Vector **results) {
    return evaluate_slices(window, program, count, results, NULL);
}

static Status compile_bound(Compiler *compiler, Operator *self, const FrameBound *bound,
                            ColumnList input, BoundProgram *program) {
    if (!bound->offset) return STATUS_OK;
    TRY(compile_program(compiler, self, EXPRESSIONS(bound->offset), input, &program->offset));
    if (!bound->edge) return STATUS_OK;
    TRY(compile_program(compiler, self, EXPRESSIONS(bound->edge), input, &program->edge));
    return compile_program(compiler, self, EXPRESSIONS(bound->key), input, &program->key);
}

Status frame_compile(Compiler *compiler, Operator *self, const Frame *frame, SortKeyList order,
                     ColumnList input, FrameProgram *program) {
    *program = (FrameProgram){.frame = frame};
    if (order.count > 0) program->direction = order.items[0].direction;
    TRY(compile_bound(compiler, self, &frame->start, input, &program->start));
    return compile_bound(compiler, self, &frame->end, input, &program->end);
}

// One end of every row's frame, while it is being found.
typedef struct {
    WindowRows *window;
    const FrameProgram *program;
    const BoundProgram *own;
    bool is_end, is_preceding;
    Row *rows;
} Edge;

static Status evaluate_offset(const Edge *edge, uint64_t *offset) {
    Lane *lane = edge->window->lane;
    const char *side = edge->is_end ? "ending" : "starting";
    Vector result;
    Batch first_row = edge->window->rows;
    first_row.row_count = 1;
    TRY(program_evaluate(edge->own->offset, &lane->evaluation, &first_row, &result));
    Value value = vector_get(&result, 0);
    if (value.is_null) {
        return error_set(lane->context->error, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                         "frame %s offset must not be null", side);
    }
    Physical physical = type_physical(result.type);
    Int128 rank = data_rank(physical, &value);
    *offset = (uint64_t)MIN(rank, (Int128)UINT32_MAX);
    bool is_nan = type_is_floating(result.type) && rank == INT64_MAX;
    if (rank >= 0 && !is_nan) return STATUS_OK;
    if (edge->program->frame->unit != FRAME_RANGE)
        return error_set(lane->context->error, SQLSTATE_INVALID_FRAME_OFFSET,
                         "frame %s offset must not be negative", side);
    return error_set(lane->context->error, SQLSTATE_INVALID_FRAME_OFFSET,
                     "invalid preceding or following size in window function");
}

static inline Row clamp(int64_t place, Row low, Row high) {
    return (Row)MIN(MAX(place, (int64_t)low), (int64_t)high);
}

static void count_rows(const Edge *edge, int64_t distance) {
    Spans partitions = edge->window->partitions;
    for (Row row = 0; row < edge->window->rows.row_count; row++)
        edge->rows[row] = clamp(row + distance, partitions.starts[row], partitions.ends[row]);
}

static Status count_groups(const Edge *edge, int64_t distance) {
    const WindowRows *window = edge->window;
    uint32_t count = window->rows.row_count, group_count = 0;
    Row *group_starts;
    TRY(ARENA_TAKE(&window->lane->scratch, group_starts, count + 1));
    for (Row row = 0; row < count; row = window->peers.ends[row]) group_starts[group_count++] = row;
    group_starts[group_count] = count;
    for (uint32_t group = 0; group < group_count; group++) {
        Row first = group_starts[group],
            target = group_starts[clamp(group + distance, 0, group_count)];
        target = clamp(target, window->partitions.starts[first], window->partitions.ends[first]);
        for (Row row = first; row < group_starts[group + 1]; row++) edge->rows[row] = target;
    }
    return STATUS_OK;
}

// Infinity less infinity has no value. PostgreSQL then takes every row to be within reach.
static bool is_indeterminate(const Vector *edges, const Vector *keys, Row row) {
    if (!type_is_floating(edges->type)) return false;
    Physical physical = type_physical(edges->type);
    return data_rank(physical, vector_at(edges, row)) == INT64_MAX &&
           data_rank(physical, vector_at(keys, row)) != INT64_MAX;
}

// A NULL key reaches only its peers. An edge that overflows lies beyond every value.
static Status measure_range(const Edge *edge) {
    const WindowRows *window = edge->window;
    uint32_t count = window->rows.row_count;
    uint8_t *failed;
    Vector *edges, *keys;
    TRY(ARENA_NEW(&window->lane->scratch, failed, count));
    TRY(evaluate_slices(window, edge->own->edge, 1, &edges, failed));
    TRY(evaluate_slices(window, edge->own->key, 1, &keys, NULL));
    const Vector *sort_keys = &window->rows.columns[window->order_positions.items[0]];
    for (Row start = 0; start < count; start = window->partitions.ends[start]) {
        Row low = start, high = window->partitions.ends[start];
        if (vector_is_null(sort_keys, low)) low = window->peers.ends[low];
        if (low < high && vector_is_null(sort_keys, high - 1))
            high = window->peers.starts[high - 1];
        for (Row row = start, place = low; row < window->partitions.ends[start]; row++) {
            if (row < low || row >= high) {
                edge->rows[row] = (edge->is_end ? window->peers.ends : window->peers.starts)[row];
            } else if (failed[row]) {
                edge->rows[row] = edge->is_preceding ? low : high;
            } else if (is_indeterminate(edges, keys, row)) {
                edge->rows[row] = edge->is_end ? high : low;
            } else {
                while (place < high &&
                       vector_rows_compare(keys, place, edges, row, edge->program->direction) <
                           (int)edge->is_end)
                    place++;
                edge->rows[row] = place;
            }
        }
    }
    return STATUS_OK;
}

static Status find_edge(Edge edge, BoundKind kind, Row **rows) {
    WindowRows *window = edge.window;
    FrameUnit unit = edge.program->frame->unit;
    if (kind == BOUND_UNBOUNDED_PRECEDING || kind == BOUND_UNBOUNDED_FOLLOWING) {
        *rows =
            kind == BOUND_UNBOUNDED_PRECEDING ? window->partitions.starts : window->partitions.ends;
        return STATUS_OK;
    }
    if (kind == BOUND_CURRENT_ROW && unit != FRAME_ROWS) {
        *rows = edge.is_end ? window->peers.ends : window->peers.starts;
        return STATUS_OK;
    }
    uint64_t offset = 0;
    if (kind != BOUND_CURRENT_ROW) TRY(evaluate_offset(&edge, &offset));
    TRY(ARENA_TAKE(&window->lane->scratch, edge.rows, window->rows.row_count));
    *rows = edge.rows;
    edge.is_preceding = kind == BOUND_PRECEDING;
    int64_t distance = (edge.is_preceding ? -(int64_t)offset : (int64_t)offset) + edge.is_end;
    if (unit == FRAME_RANGE) return measure_range(&edge);
    if (unit == FRAME_GROUPS) return count_groups(&edge, distance);
    count_rows(&edge, distance);
    return STATUS_OK;
}

static Status exclude_rows(WindowRows *window, FrameExclusion exclusion, Frames *frames) {
    Spans whole = frames->pieces[0];
    bool excludes_peers = exclusion != EXCLUDE_CURRENT_ROW;
    frames->count = exclusion == EXCLUDE_TIES ? 3 : 2;
    for (uint32_t i = 0; i < frames->count; i++) TRY(spans_allocate(window, &frames->pieces[i]));
    Spans before = frames->pieces[0], own = frames->pieces[1],
          after = frames->pieces[frames->count - 1];
    for (Row row = 0; row < window->rows.row_count; row++) {
        Row start = whole.starts[row], end = MAX(start, whole.ends[row]);
        before.starts[row] = start;
        before.ends[row] = clamp(excludes_peers ? window->peers.starts[row] : row, start, end);
        own.starts[row] = clamp(row, start, end);
        own.ends[row] = clamp(row + 1, start, end);
        after.starts[row] = clamp(excludes_peers ? window->peers.ends[row] : row + 1, start, end);
        after.ends[row] = end;
    }
    return STATUS_OK;
}

Status frames_find(const FrameProgram *program, WindowRows *window, Frames *frames) {
    const Frame *frame = program->frame;
    frames->count = 1;
    TRY(find_edge((Edge){window, program, &program->start}, frame->start.kind,
                  &frames->pieces[0].starts));
    TRY(find_edge((Edge){window, program, &program->end, true}, frame->end.kind,
                  &frames->pieces[0].ends));
    return frame->exclusion == EXCLUDE_NOTHING ? STATUS_OK
                                               : exclude_rows(window, frame->exclusion, frames);
}

// Window functions that depend on where rows stand.
#include "execute/window/functions.h"

static Status compute_ranks(WindowKind kind, WindowRows *window, Vector *result) {
    Spans partitions = window->partitions, peers = window->peers;
    int64_t *numbers = result->values;
    double *fractions = result->values;
    for (Row row = 0; row < window->rows.row_count; row++) {
        Row first = partitions.starts[row], size = partitions.ends[row] - first;
        switch (kind) {
        case WINDOW_ROW_NUMBER: numbers[row] = row - first + 1; break;
        case WINDOW_RANK: numbers[row] = peers.starts[row] - first + 1; break;
        case WINDOW_DENSE_RANK:
            numbers[row] = row == first ? 1 : numbers[row - 1] + (peers.starts[row] == row);
            break;
        case WINDOW_PERCENT_RANK:
            fractions[row] = size > 1 ? (double)(peers.starts[row] - first) / (size - 1) : 0;
            break;
        default: fractions[row] = (double)(peers.ends[row] - first) / size; break;
        }
    }
    return STATUS_OK;
}

static int64_t integer_at(const Vector *vector, Row row) {
    return (int64_t)integer_load(type_physical(vector->type), vector_at(vector, row));
}

// The first tiles take a row more than the others. A partition's first row says how many there are.
static Status compute_tiles(const WindowRows *window, const Vector *tile_counts, Vector *result) {
    Arena *arena = &window->lane->scratch;
    for (Row row = 0; row < window->rows.row_count; row++) {
        Row first = window->partitions.starts[row];
        Value tile = value_null();
        if (!vector_is_null(tile_counts, first)) {
            int64_t count = integer_at(tile_counts, first),
                    size = window->partitions.ends[row] - first;
            if (count <= 0) {
                return error_set(arena_error(arena), SQLSTATE_INVALID_NTILE_ARGUMENT,
                                 "argument of ntile must be greater than zero");
            }
            int64_t small = size / count, large_count = size % count, place = row - first;
            bool is_large = place < large_count * (small + 1);
            tile = value_from_integer(
                result->type, 1 + (is_large ? place / (small + 1) : (place - large_count) / small));
        }
        TRY(vector_set(arena, result, window->rows.row_count, row, &tile));
    }
    return STATUS_OK;
}

// The rows that a function can land on: all of them, or with IGNORE NULLS, those that have a value.
typedef struct {
    Row *rows;   // NULL for all.
    Row *before; // How many there are before each row, and before the end.
} Landings;

static Status find_landings(Arena *arena, const Vector *values, uint32_t count,
                            Landings *landings) {
    TRY(ARENA_TAKE(arena, landings->rows, count + 1));
    TRY(ARENA_TAKE(arena, landings->before, count + 1));
    landings->before[0] = 0;
    for (Row row = 0; row < count; row++) {
        landings->rows[landings->before[row]] = row;
        landings->before[row + 1] = landings->before[row] + !vector_is_null(values, row);
    }
    return STATUS_OK;
}

static inline int64_t landings_before(Landings landings, Row row) {
    return landings.rows ? landings.before[row] : row;
}
static inline Row landing_row(Landings landings, int64_t number) {
    return landings.rows ? landings.rows[number] : (Row)number;
}

static void find_shifted(const WindowRows *window, Landings landings, const Vector *offsets,
                         bool is_forward, Row *targets) {
    for (Row row = 0; row < window->rows.row_count; row++) {
        int64_t offset = !offsets ? 1 : vector_is_null(offsets, row) ? 0 : integer_at(offsets, row);
        offset =
            MIN(MAX(offset, -(int64_t)UINT32_MAX), (int64_t)UINT32_MAX) * (is_forward ? 1 : -1);
        int64_t number = offset > 0 ? landings_before(landings, row + 1) + offset - 1
                                    : landings_before(landings, row) + offset;
        bool is_inside = number >= landings_before(landings, window->partitions.starts[row]) &&
                         number < landings_before(landings, window->partitions.ends[row]);
        targets[row] = offset == 0 ? row : is_inside ? landing_row(landings, number) : NO_ROW;
    }
}

static Row find_in_frame(const Frames *frames, Landings landings, Row row, int64_t skipped,
                         bool is_from_end) {
    for (uint32_t i = 0; i < frames->count; i++) {
        const Spans *piece = &frames->pieces[is_from_end ? frames->count - 1 - i : i];
        int64_t first = landings_before(landings, piece->starts[row]),
                end = landings_before(landings, piece->ends[row]);
        if (skipped < end - first)
            return landing_row(landings, is_from_end ? end - 1 - skipped : first + skipped);
        skipped -= MAX(end - first, 0);
    }
    return NO_ROW;
}

static Status find_framed(const WindowFunction *function, WindowRows *window, Landings landings,
                          const Vector *places, Row *targets) {
    Frames frames;
    TRY(frames_find(&function->frame, window, &frames));
    bool is_from_end = function->expression->function->window == WINDOW_LAST_VALUE;
    for (Row row = 0; row < window->rows.row_count; row++) {
        int64_t place = !places || vector_is_null(places, row) ? 1 : integer_at(places, row);
        if (place <= 0) {
            return error_set(window->lane->context->error, SQLSTATE_INVALID_NTH_VALUE_ARGUMENT,
                             "argument of nth_value must be greater than zero");
        }
        targets[row] = find_in_frame(&frames, landings, row, place - 1, is_from_end);
    }
    return STATUS_OK;
}

// The arguments are the value, then perhaps an offset or a place, then perhaps a default.
static Status compute_values(const WindowFunction *function, WindowRows *window,
                             const Vector *arguments, Vector *result) {
    Arena *arena = &window->lane->scratch;
    uint32_t count = window->rows.row_count;
    WindowKind kind = function->expression->function->window;
    const Vector *numbers = function->argument_count > 1 ? &arguments[1] : NULL;
    Landings landings = {0};
    Row *targets;
    if (function->expression->window.ignores_nulls)
        TRY(find_landings(arena, arguments, count, &landings));
    TRY(ARENA_TAKE(arena, targets, count));
    if (kind == WINDOW_LAG || kind == WINDOW_LEAD) {
        find_shifted(window, landings, numbers, kind == WINDOW_LEAD, targets);
    } else {
        TRY(find_framed(function, window, landings, numbers, targets));
    }
    TRY(vector_gather_padded(arena, arguments, targets, count, result));
    for (Row row = 0; numbers && row < count; row++) {
        if (vector_is_null(numbers, row)) {
            TRY(vector_set_null(arena, result, count, row));
        } else if (targets[row] == NO_ROW && function->argument_count > 2) {
            Value fallback = vector_get(&arguments[2], row);
            TRY(vector_set(arena, result, count, row, &fallback));
        }
    }
    return STATUS_OK;
}

Status window_compute_positional(const WindowFunction *function, WindowRows *window,
                                 Vector *result) {
    WindowKind kind = function->expression->function->window;
    Vector *arguments;
    TRY(window_rows_evaluate(window, function->arguments, function->argument_count, &arguments));
    if (kind >= WINDOW_LAG) return compute_values(function, window, arguments, result);
    TRY(vector_allocate(&window->lane->scratch, function->expression->type, window->rows.row_count,
                        result));
    return kind == WINDOW_NTILE ? compute_tiles(window, arguments, result)
                                : compute_ranks(kind, window, result);
}

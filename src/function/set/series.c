// generate_series: as a set function of any type, and as a parallel source of integers.
#include "data/numeric.h"
#include "function/cast.h"
#include "function/registry.h"
#include "function/scalar/datetime.h"
#include "function/set/set.h"
#include "function/table_function.h"

enum { MORSEL_ROWS = 32 * BATCH_ROWS };

static Status zero_step(Error *error) {
    return error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE, "step size cannot equal zero");
}

static Status next_number(const Call *call, const Value *arguments, SetCursor *cursor,
                          Value *columns, bool *is_done) {
    Int128 step = call->argument_count > 2 ? call_integer(call, arguments, 2)
                                           : powers_of_ten[call->result_type.scale];
    Int128 stop = call_integer(call, arguments, 1), *number = &cursor->state.int128;
    if (step == 0) return zero_step(call_error(call));
    if (cursor->position++ == 0)
        *number = call_integer(call, arguments, 0);
    else
        *is_done = __builtin_add_overflow(*number, step, number);
    *is_done |= step > 0 ? *number > stop : *number < stop;
    return *is_done ? STATUS_OK : return_integer(call, columns, *number);
}
SET_KERNEL(number_series, next_number)

static Status next_timestamp(const Call *call, const Value *arguments, SetCursor *cursor,
                             Value *columns, bool *is_done) {
    Error *error = call_error(call);
    Int128 span = interval_span(arguments[2].interval);
    int64_t stop = arguments[1].int64, *time = &cursor->state.int64;
    if (span == 0) return zero_step(error);
    if (cursor->position++ == 0)
        *time = arguments[0].int64;
    else
        TRY(timestamp_add_interval(error, call_zone(call, call->result_type), *time,
                                   arguments[2].interval, time));
    *is_done = span > 0 ? *time > stop : *time < stop;
    columns->int64 = *time;
    return STATUS_OK;
}
SET_KERNEL(timestamp_series, next_timestamp)

static Status type_numeric_series(Arena *arena, uint32_t count, const Value *const *constants,
                                  Resolution *resolution) {
    for (uint32_t i = 1; i < count; i++)
        cast_common_type(resolution->result_type, resolution->argument_types[i],
                         &resolution->result_type);
    for (uint32_t i = 0; i < count; i++) resolution->argument_types[i] = resolution->result_type;
    return STATUS_OK;
}

static const Function functions[] = {
    {"generate_series", INTEGER, {INTEGER, INTEGER, INTEGER}, 1, SET(number_series)},
    {"generate_series", BIGINT, {BIGINT, BIGINT, BIGINT}, 1, SET(number_series)},
    {"generate_series",
     NUMERIC,
     {NUMERIC, NUMERIC, NUMERIC},
     1,
     SET(number_series),
     .refine = type_numeric_series},
    {"generate_series", TIMESTAMP, {TIMESTAMP, TIMESTAMP, INTERVAL}, SET(timestamp_series)},
    {"generate_series",
     TIMESTAMPTZ,
     {TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL},
     SET(timestamp_series),
     STABLE},
};
FUNCTION_TABLE(series_functions, functions);

typedef struct {
    Type type;
    int64_t start, step;
    uint64_t count;
    bool is_wanted; // Else only the rows are counted.
} Series;

static Status bind_series(Arena *arena, TableSource *source) {
    Series *series;
    TRY(ARENA_NEW(arena, series, 1));
    int64_t numbers[3] = {0, 0, 1};
    bool has_null = false, is_valid = source->arguments.count == 2 || source->arguments.count == 3;
    series->type = type_of(TYPE_INTEGER);
    for (uint32_t i = 0; is_valid && i < source->arguments.count; i++) {
        const TableArgument *argument = &source->arguments.items[i];
        is_valid = type_is_integer(argument->type) && !argument->name;
        if (argument->type.kind == TYPE_BIGINT) series->type = type_of(TYPE_BIGINT);
        has_null |= argument->value.is_null;
        if (is_valid) numbers[i] = (int64_t)numeric_load(argument->type, &argument->value);
    }
    if (!is_valid)
        return error_set(arena_error(arena), SQLSTATE_UNDEFINED_FUNCTION,
                         "generate_series takes two or three integers here");
    if (!has_null && numbers[2] == 0) return zero_step(arena_error(arena));
    Int128 span = (Int128)numbers[1] - numbers[0];
    if (!has_null && (span == 0 || (span > 0) == (numbers[2] > 0)))
        series->count = (uint64_t)MIN(span / numbers[2] + 1, (Int128)(UINT64_MAX - MORSEL_ROWS));
    series->start = numbers[0];
    series->step = numbers[2];
    source->data = series;
    source->row_estimate = (double)series->count;
    TRY(LIST_APPEND(arena, &source->names, "generate_series"));
    return LIST_APPEND(arena, &source->types, series->type);
}

static Status open_series(Arena *arena, const TableSource *source, const TableRequest *request,
                          void **reading, size_t *morsel_count) {
    Series *series;
    TRY(ALLOCATED(*reading = series = arena_copy(arena, source->data, sizeof *series)));
    series->is_wanted = request->columns.count > 0;
    *morsel_count = (series->count + MORSEL_ROWS - 1) / MORSEL_ROWS;
    return STATUS_OK;
}

static Status next_series(void *reading, size_t morsel, void **cursor, Arena *morsel_arena,
                          Arena *scratch, Batch *batch) {
    const Series *series = reading;
    if (!*cursor) TRY(ALLOCATED(*cursor = arena_allocate(morsel_arena, 1, sizeof(uint64_t))));
    uint64_t *done = *cursor, first = morsel * MORSEL_ROWS + *done;
    size_t count = MIN(MIN(series->count - first, MORSEL_ROWS - *done), (uint64_t)BATCH_ROWS);
    *done += count;
    TRY(batch_allocate(scratch, series->is_wanted, (uint32_t)count, batch));
    if (!series->is_wanted) return STATUS_OK;
    TRY(vector_allocate(scratch, series->type, batch->row_count, batch->columns));
    uint64_t step = (uint64_t)series->step, start = (uint64_t)series->start + first * step;
    void *values = batch->columns[0].values;
    if (series->type.kind == TYPE_INTEGER) {
        for (size_t row = 0; row < count; row++)
            ((uint32_t *)values)[row] = (uint32_t)(start + row * step);
    } else {
        for (size_t row = 0; row < count; row++) ((uint64_t *)values)[row] = start + row * step;
    }
    return STATUS_OK;
}

const TableFunction series_table_function = {"generate_series", bind_series, open_series,
                                             next_series};

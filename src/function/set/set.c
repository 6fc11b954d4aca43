#include "function/set/set.h"

#include "base/effort.h"
#include "data/array.h"
#include "function/registry.h"

// The output starts small and grows, so that a call with few rows touches little memory.
enum { FIRST_CAPACITY = 16 };

typedef struct {
    Arena *scratch;
    Batch *batch;
    Row *source_rows;
    Effort effort;
    uint32_t capacity;
} Output;

static Status grow(Output *output) {
    Batch *batch = output->batch;
    const Row *old_rows = output->source_rows;
    output->capacity =
        MIN(MAX(output->capacity * 8, (uint32_t)FIRST_CAPACITY), (uint32_t)BATCH_ROWS);
    TRY(ARENA_TAKE(output->scratch, output->source_rows, output->capacity));
    copy_bytes(output->source_rows, old_rows, batch->row_count * sizeof *old_rows);
    for (uint32_t i = 0; i < batch->column_count; i++) {
        Vector old = batch->columns[i], *column = &batch->columns[i];
        TRY(vector_allocate(output->scratch, old.type, output->capacity, column));
        if (old.validity) TRY(vector_add_validity(output->scratch, column, output->capacity));
        vector_copy(&old, batch->row_count, column, 0);
    }
    return STATUS_OK;
}

// Stops at the end of the cursor's row, or when the batch is full.
static Status expand_row(const SetSource *source, Call call, SetCursor *cursor, Output *output) {
    Value arguments[MAX_DECLARED_PARAMETERS];
    Batch *batch = output->batch;
    bool is_done = false;
    for (uint32_t i = 0; i < call.argument_count; i++) {
        arguments[i] = vector_get(&call.arguments[i], cursor->row);
        is_done |= arguments[i].is_null && !source->takes_nulls;
        if (type_is_string(call.arguments[i].type))
            TRY(effort_spend(&output->effort, arguments[i].string.size));
    }
    if (!is_done && source->prepare) TRY(source->prepare(&call, arguments, &call.prepared));
    while (!is_done && batch->row_count < BATCH_ROWS) {
        Value columns[MAX_SET_COLUMNS] = {{.int128 = 0}, {.int128 = 0}};
        TRY(source->step(&call, arguments, cursor, columns, &is_done));
        if (is_done) break;
        if (batch->row_count == output->capacity) TRY(grow(output));
        for (uint32_t i = 0; i < batch->column_count; i++)
            TRY(vector_set(call.scratch, &batch->columns[i], output->capacity, batch->row_count,
                           &columns[i]));
        output->source_rows[batch->row_count++] = cursor->row;
    }
    if (is_done) *cursor = (SetCursor){cursor->row + 1};
    return STATUS_OK;
}

Status set_run(const SetSource *source, const Call *given, SetCursor *cursor, Batch *batch,
               Row **source_rows) {
    Buffer buffer = {.context = given->scratch->context};
    Call call = *given;
    call.buffer = &buffer;
    Output output = {call.scratch, batch, .effort = {call.scratch->context}};
    TRY(batch_allocate(call.scratch, source->second_column ? 2 : 1, 0, batch));
    batch->columns[0] = (Vector){.type = call.result_type};
    if (source->second_column)
        batch->columns[1] = (Vector){.type = declared_type(source->second_column)};
    Status status = STATUS_OK;
    while (status == STATUS_OK && cursor->row < call.row_count && batch->row_count < BATCH_ROWS)
        status = expand_row(source, call, cursor, &output);
    buffer_release(&buffer);
    *source_rows = output.source_rows;
    return status;
}

Status set_collect(SetStep *step, const Call *call, const Value *arguments, Value *array) {
    SetCursor cursor = {0};
    ValueList items = {0};
    Effort effort = {call->scratch->context};
    for (bool is_done = false; !is_done;) {
        TRY(effort_spend(&effort, sizeof(Value)));
        Value item = {.int128 = 0};
        TRY(step(call, arguments, &cursor, &item, &is_done));
        if (!is_done) TRY(LIST_APPEND(call->scratch, &items, item));
    }
    return array_make(call->scratch, type_element(call->result_type), items, &array->string);
}

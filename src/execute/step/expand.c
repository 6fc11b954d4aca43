// Set-returning functions. One call streams over a whole batch. Calls that are zipped, or padded
// when empty, go a row at a time.
#include "execute/compile.h"
#include "execute/rows/rows.h"

typedef struct {
    Operator base;
    const Program *arguments; // Of all the calls, in order.
    uint32_t argument_count;
    NumberList passed;
    bool is_zipped;
} Expand;

typedef struct {
    Batch input, arguments;
    SetCursor cursor;
    Row row;          // The input row at hand.
    int64_t position; // How many rows that has given.
    Arena *arena;
    Rows *results;   // Of each zipped call, for that row. NULL until they are made.
    uint32_t length; // Of the longest.
} ExpandLocal;

static Status accept_expand(Operator *self, Lane *lane, const Batch *batch) {
    const Expand *expand = (const Expand *)self;
    ExpandLocal *local = operator_local(self, lane);
    *local = (ExpandLocal){.input = *batch, .arena = local->arena};
    TRY(batch_allocate(&lane->scratch, expand->argument_count, batch->row_count,
                       &local->arguments));
    if (!expand->arguments) return STATUS_OK;
    return program_evaluate(expand->arguments, &lane->evaluation, batch, local->arguments.columns);
}

// Lays out the passed columns and the ordinality, and leaves room for the calls' between them.
static Status start_output(const Expand *expand, ExpandLocal *local, Arena *arena,
                           const Row *sources, uint32_t count, Batch *batch) {
    Batch passed;
    TRY(batch_pick_rows(arena, &local->input, expand->passed, sources, count, &passed));
    TRY(batch_allocate(arena, expand->base.columns.count, count, batch));
    copy_bytes(batch->columns, passed.columns, passed.column_count * sizeof(Vector));
    Column ordinality = expand->base.plan->expand.ordinality;
    if (!ordinality.id) return STATUS_OK;
    Vector *numbers = &batch->columns[batch->column_count - 1];
    TRY(vector_allocate(arena, ordinality.type, count, numbers));
    int64_t position = local->position;
    for (Row row = 0, previous = local->row; row < count; previous = sources[row++]) {
        position = sources[row] == previous ? position + 1 : 1;
        ((int64_t *)numbers->values)[row] = position;
    }
    if (!expand->is_zipped) {
        local->row = sources[count - 1];
        local->position = position;
    }
    return STATUS_OK;
}

static Status call_kernel(const Expression *call, Arena *arena, const Vector *arguments,
                          uint32_t count, SetCursor *cursor, Batch *output, Row **sources) {
    *output = (Batch){0};
    return call->function->set(&(Call){arena, arguments, call->children.count, count, call->type},
                               cursor, output, sources);
}

static Status emit_single(const Expand *expand, ExpandLocal *local, Lane *lane, Batch *batch,
                          bool *is_last) {
    const SetCall *call = expand->base.plan->expand.calls.items;
    Batch output;
    Row *sources;
    TRY(call_kernel(call->call, &lane->scratch, local->arguments.columns, local->input.row_count,
                    &local->cursor, &output, &sources));
    *is_last = output.row_count == 0;
    if (*is_last) return STATUS_OK;
    TRY(start_output(expand, local, &lane->scratch, sources, output.row_count, batch));
    copy_bytes(batch->columns + expand->passed.count, output.columns,
               call->defined.count * sizeof(Vector));
    return STATUS_OK;
}

static Status collect_call(const SetCall *call, Arena *arena, const Vector *arguments, Rows *rows) {
    BatchList batches = {0};
    for (SetCursor cursor = {0};;) {
        Batch output;
        Row *sources;
        TRY(context_check_interrupt(arena->context));
        TRY(call_kernel(call->call, arena, arguments, 1, &cursor, &output, &sources));
        if (output.row_count == 0) break;
        TRY(LIST_APPEND(arena, &batches, output));
    }
    return rows_concatenate(arena, call->defined, batches.items, batches.count, rows);
}

static Status collect_row(Operator *self, ExpandLocal *local, Lane *lane) {
    const ExpandNode *node = &self->plan->expand;
    TRY(operator_arena(self, lane->context, &local->arena));
    arena_reset(local->arena);
    Batch row;
    TRY(batch_select(local->arena, &local->arguments, rows_in_order() + local->row, 1, &row));
    TRY(ARENA_TAKE(local->arena, local->results, node->calls.count));
    local->length = node->keeps_empty;
    const Vector *arguments = row.columns;
    for (uint32_t i = 0; i < node->calls.count; i++) {
        TRY(collect_call(&node->calls.items[i], local->arena, arguments, &local->results[i]));
        arguments += node->calls.items[i].call->children.count;
        local->length = MAX(local->length, local->results[i].row_count);
    }
    return STATUS_OK;
}

static Status zip_results(const Expand *expand, ExpandLocal *local, Arena *arena, uint32_t count,
                          Batch *batch) {
    const ExpandNode *node = &expand->base.plan->expand;
    Row *sources, *rows;
    TRY(ARENA_TAKE(arena, sources, count));
    TRY(ARENA_TAKE(arena, rows, count));
    for (Row row = 0; row < count; row++) sources[row] = local->row;
    TRY(start_output(expand, local, arena, sources, count, batch));
    Vector *column = batch->columns + expand->passed.count;
    bool is_empty = true;
    for (const Rows *result = local->results; result < local->results + node->calls.count;
         result++) {
        for (Row i = 0, row = (Row)local->position; i < count; i++, row++)
            rows[i] = row < result->row_count ? row : NO_ROW;
        for (uint32_t i = 0; i < result->column_count; i++)
            TRY(vector_gather_padded(arena, &result->columns[i], rows, count, column++));
        is_empty &= result->row_count == 0;
    }
    if (is_empty && node->ordinality.id) *column = vector_null(node->ordinality.type);
    return STATUS_OK;
}

static Status emit_expand(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const Expand *expand = (const Expand *)self;
    ExpandLocal *local = operator_local(self, lane);
    if (!expand->is_zipped) return emit_single(expand, local, lane, batch, is_last);
    if (!local->results) TRY(collect_row(self, local, lane));
    uint32_t count = MIN(local->length - (uint32_t)local->position, (uint32_t)BATCH_ROWS);
    if (count > 0) TRY(zip_results(expand, local, &lane->scratch, count, batch));
    local->position += count;
    if (local->position < local->length) return STATUS_OK;
    local->position = 0;
    local->results = NULL;
    *is_last = ++local->row == local->input.row_count;
    return STATUS_OK;
}

static const OperatorClass expand_class = {
    .size = sizeof(Expand),
    .local_size = sizeof(ExpandLocal),
    .accept = accept_expand,
    .emit = emit_expand,
    .push_filter = operator_pass_filter,
};

Status compile_expand(Compiler *compiler, const Plan *plan, Operator **result) {
    Arena *arena = compiler->arena;
    const ExpandNode *node = &plan->expand;
    Expand *expand = operator_new(compiler, &expand_class);
    TRY(ALLOCATED(expand));
    *result = &expand->base;
    TRY(compile_streamed_input(compiler, *result, plan->inputs.items[0]));
    ColumnList input = expand->base.inputs.items[0]->columns, columns = {0};
    for (uint32_t i = 0; i < input.count; i++) {
        if (column_list_find(plan->columns, input.items[i].id) < 0) continue;
        TRY(LIST_APPEND(arena, &columns, input.items[i]));
        TRY(LIST_APPEND(arena, &expand->passed, i));
    }
    ExpressionList arguments = {0};
    LIST_EACH (call, node->calls) {
        TRY(LIST_EXTEND(arena, &arguments, call->call->children));
        TRY(LIST_EXTEND(arena, &columns, call->defined));
        expand->base.is_serial |= call->call->function->needs_one_thread;
    }
    if (node->ordinality.id) TRY(LIST_APPEND(arena, &columns, node->ordinality));
    expand->base.columns = columns;
    expand->argument_count = arguments.count;
    expand->is_zipped = node->calls.count != 1 || node->keeps_empty;
    return compile_program(compiler, *result, arguments, input, &expand->arguments);
}

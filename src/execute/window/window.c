// The window operator. Beginning a morsel computes all its calls, and reading hands out slices.
#include "execute/window/functions.h"

typedef struct {
    Operator base;
    NumberList order_positions;
    LIST(WindowFunction) functions;
} Window;

typedef struct {
    const Partitions *partitions;
} WindowState;

typedef struct {
    Rows output;
    Row next;
} WindowLocal;

static Status advance_window(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    WindowState *state = self->state;
    TRY(partitions_collect(self->inputs.items[0], &state->partitions));
    return operator_phase(self, state->partitions->morsel_count, phase);
}

static Status begin_window(Operator *self, Lane *lane, size_t morsel) {
    const Window *window = (const Window *)self;
    WindowLocal *local = operator_local(self, lane);
    WindowRows rows;
    TRY(window_rows_start(&rows, lane, ((const WindowState *)self->state)->partitions, morsel,
                          window->order_positions));
    TRY(batch_allocate(&lane->scratch, self->columns.count, rows.rows.row_count, &local->output));
    copy_bytes(local->output.columns, rows.rows.columns, rows.rows.column_count * sizeof(Vector));
    local->next = 0;
    Vector *result = local->output.columns + rows.rows.column_count;
    LIST_EACH (function, window->functions) {
        bool is_aggregate = function->expression->kind == EXPRESSION_AGGREGATE;
        TRY((is_aggregate ? window_compute_aggregate : window_compute_positional)(function, &rows,
                                                                                  result++));
    }
    return STATUS_OK;
}

static Status read_window(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    WindowLocal *local = operator_local(self, lane);
    Row start = local->next;
    local->next += MIN(local->output.row_count - start, (uint32_t)BATCH_ROWS);
    *is_last = local->next == local->output.row_count;
    return rows_slice(&lane->scratch, &local->output, start, local->next - start, batch);
}

static const OperatorClass window_class = {
    .size = sizeof(Window),
    .state_size = sizeof(WindowState),
    .local_size = sizeof(WindowLocal),
    .advance = advance_window,
    .begin = begin_window,
    .read = read_window,
    .push_filter = operator_pass_filter,
};

static Status compile_function(Compiler *compiler, Operator *self, const WindowCall *call,
                               ColumnList input, WindowFunction *function) {
    function->expression = call->call;
    ExpressionList arguments = call->call->children;
    if (call->call->kind == EXPRESSION_AGGREGATE) {
        TRY(aggregate_parts_of(compiler->arena, call->call, &function->aggregate));
        arguments = function->aggregate.operands;
        const Expression *filter = function->aggregate.filter;
        if (filter)
            TRY(compile_program(compiler, self, EXPRESSIONS(filter), input, &function->filter));
    }
    function->argument_count = arguments.count;
    TRY(compile_program(compiler, self, arguments, input, &function->arguments));
    return frame_compile(compiler, self, &call->frame, self->plan->window.order, input,
                         &function->frame);
}

Status compile_window(Compiler *compiler, const Plan *plan, Operator **result) {
    const WindowNode *node = &plan->window;
    Window *window = operator_new(compiler, &window_class);
    TRY(ALLOCATED(window));
    Operator *self = *result = &window->base, *holder;
    TRY(compile_partitions(compiler, plan, &holder));
    TRY(operator_add_input(compiler, self, holder));
    TRY(compile_order_positions(compiler, holder->columns, node->order, &window->order_positions));
    TRY(LIST_NEW(compiler->arena, &window->functions, node->calls.count));
    self->columns = holder->columns;
    for (uint32_t i = 0; i < node->calls.count; i++) {
        TRY(compile_function(compiler, self, &node->calls.items[i], holder->columns,
                             &window->functions.items[i]));
        TRY(LIST_APPEND(compiler->arena, &self->columns, node->calls.items[i].column));
    }
    return STATUS_OK;
}

// The window operator. Beginning a morsel computes all its calls, and reading hands out slices.
#include "execute/lane.h"
#include "execute/window/functions.h"
#include "plan/walk.h"

typedef struct {
    Operator base;
    NumberList order_positions;
    LIST(WindowFunction) functions;
} Window;

typedef struct {
    const Partitions *partitions;
} WindowState;

typedef struct {
    Arena *arena; // Of the results, so that each call's working memory can go when it is done.
    Rows output;
    Row next;
} WindowLocal;

static Status advance_window(Operator *self, Phase *phase) {
    WindowState *state = self->state;
    TRY(partitions_collect(self->inputs.items[0], &state->partitions));
    size_t morsel_count = state->partitions->morsel_count;
    return morsel_count > 0 ? operator_phase(self, morsel_count, phase) : STATUS_OK;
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
    TRY(operator_arena(self, lane->context, &local->arena));
    arena_rewind(local->arena, (ArenaMark){0});
    ArenaMark mark = arena_mark(&lane->scratch);
    Vector *result = local->output.columns + rows.rows.column_count;
    LIST_EACH (function, window->functions) {
        bool is_aggregate = function->expression->kind == EXPRESSION_AGGREGATE;
        TRY((is_aggregate ? window_compute_aggregate : window_compute_positional)(function, &rows,
                                                                                  result));
        TRY(vector_keep(local->arena, result, rows.rows.row_count, result));
        lane_rewind(lane, mark);
        result++;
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
    .push_filter = operator_pass_guarded_filter,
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

static bool needs_peers(const WindowCall *call) {
    if (call->call->kind == EXPRESSION_WINDOW) {
        WindowKind kind = call->call->function->window;
        if (kind < WINDOW_FIRST_VALUE) return kind > WINDOW_ROW_NUMBER && kind < WINDOW_NTILE;
    }
    return call->frame.unit != FRAME_ROWS || call->frame.exclusion > EXCLUDE_CURRENT_ROW;
}

// The ordering keys have done their work in the sort, unless some call tells peers apart.
static Status find_held_columns(Arena *arena, const Plan *plan, SortKeyList *order,
                                ColumnList *columns) {
    Plan reading = *plan;
    reading.window.order = reading.window.tie_order = (SortKeyList){0};
    LIST_EACH (call, plan->window.calls) {
        if (needs_peers(call)) reading.window.order = plan->window.order;
    }
    *order = reading.window.order;
    ColumnSet needed = {0};
    TRY(column_set_add_list(arena, &needed, plan->columns));
    TRY(plan_add_used_columns(arena, &reading, &needed));
    LIST_EACH (column, plan->inputs.items[0]->columns) {
        if (column_set_contains(needed, column->id)) TRY(LIST_APPEND(arena, columns, *column));
    }
    return STATUS_OK;
}

Status compile_window(Compiler *compiler, const Plan *plan, Operator **result) {
    const WindowNode *node = &plan->window;
    Window *window = operator_new(compiler, &window_class);
    TRY(ALLOCATED(window));
    Operator *self = *result = &window->base, *holder;
    SortKeyList order;
    ColumnList held = {0};
    TRY(find_held_columns(compiler->arena, plan, &order, &held));
    TRY(compile_partitions_of(compiler, plan, held, &holder));
    TRY(operator_add_input(compiler, self, holder));
    TRY(compile_order_positions(compiler, holder->columns, order, &window->order_positions));
    TRY(LIST_NEW(compiler->arena, &window->functions, node->calls.count));
    self->columns = holder->columns;
    for (uint32_t i = 0; i < node->calls.count; i++) {
        TRY(compile_function(compiler, self, &node->calls.items[i], holder->columns,
                             &window->functions.items[i]));
        TRY(LIST_APPEND(compiler->arena, &self->columns, node->calls.items[i].column));
    }
    return STATUS_OK;
}

#include "execute/compile.h"

// The stack's reserve has room for so many levels of a plan.
enum { UNCHECKED_DEPTH = 12 };

static CompileFunction *const compile_functions[PLAN_KIND_COUNT] = {
    [PLAN_SCAN] = compile_scan,
    [PLAN_INDEX_SCAN] = compile_index_scan,
    [PLAN_FUNCTION_SCAN] = compile_function_scan,
    [PLAN_VALUES] = compile_values,
    [PLAN_FILTER] = compile_filter,
    [PLAN_PROJECT] = compile_project,
    [PLAN_EXPAND] = compile_expand,
    [PLAN_LIMIT] = compile_limit,
    [PLAN_UNION] = compile_union,
    [PLAN_WITH] = compile_with,
    [PLAN_RECURSIVE] = compile_recursive,
    [PLAN_CONSUMER] = compile_consumer,
    [PLAN_SPOOL] = compile_spool,
    [PLAN_MODIFY] = compile_modify,
    [PLAN_INDEX_JOIN] = compile_index_join,
    [PLAN_HASH_JOIN] = compile_hash_join,
    [PLAN_NESTED_LOOP] = compile_nested_loop,
    [PLAN_MERGE_JOIN] = compile_merge_join,
    [PLAN_HASH_AGGREGATE] = compile_hash_aggregate,
    [PLAN_STREAM_AGGREGATE] = compile_stream_aggregate,
    [PLAN_WINDOW] = compile_window,
    [PLAN_PATTERN] = compile_pattern,
    [PLAN_REDUCER] = compile_reducer,
    [PLAN_REDUCED] = compile_reduced,
    [PLAN_MOTION] = compile_motion,
    [PLAN_PARTITION_SELECTOR] = compile_selector,
    [PLAN_SORT] = compile_sort,
};

Status compile_plan(Compiler *compiler, const Plan *plan, Operator **result) {
    Arena *arena = compiler->arena;
    TRY(context_check_stack(arena->context));
    CompileFunction *compile = compile_functions[plan->kind];
    if (!compile) {
        return error_set(arena_error(arena), SQLSTATE_INTERNAL_ERROR,
                         "a plan node of kind %d cannot be run", (int)plan->kind);
    }
    const Plan *parent = compiler->plan;
    compiler->plan = plan;
    compiler->depth++;
    TRY(compile(compiler, plan, result));
    compiler->depth--;
    compiler->plan = parent;
    return LIST_APPEND(arena, &compiler->compilation->nodes, (CompiledNode){plan, *result});
}

void *operator_new(Compiler *compiler, const OperatorClass *class) {
    size_t size = align_up(class->size, 16), state_size = align_up(class->state_size, 16);
    char *memory = arena_allocate(compiler->arena, 1, size + state_size + class->local_size);
    if (!memory) return NULL;
    Operator *self = (Operator *)memory;
    self->class = class;
    self->run = compiler->run;
    self->plan = compiler->plan;
    self->columns = compiler->plan->columns;
    self->state = memory + size;
    self->first_local = memory + size + state_size;
    self->lane_count = 1;
    self->checks_stack = compiler->depth > UNCHECKED_DEPTH;
    self->created_before = compiler->compilation->last_created;
    compiler->compilation->last_created = self;
    return self;
}

Status compile_new_run(Compiler *compiler) {
    Run *first = compiler->compilation->run;
    TRY(ARENA_NEW(compiler->arena, compiler->run, 1));
    *compiler->run = (Run){.next = first->next, .counted_modify = first->counted_modify};
    pthread_mutex_init(&compiler->run->lock, NULL);
    first->next = compiler->run;
    return STATUS_OK;
}

Status operator_add_input(Compiler *compiler, Operator *self, Operator *input) {
    return LIST_APPEND(compiler->arena, &self->inputs, input);
}

Status operator_add_streamed_input(Compiler *compiler, Operator *self, Operator *input) {
    input->consumer = self;
    return operator_add_input(compiler, self, input);
}

Status compile_streamed_input(Compiler *compiler, Operator *self, const Plan *plan) {
    Operator *input;
    TRY(compile_plan(compiler, plan, &input));
    return operator_add_streamed_input(compiler, self, input);
}

Status compile_position(Compiler *compiler, ColumnList layout, ColumnId id, uint32_t *position) {
    int32_t found = column_list_find(layout, id);
    if (found < 0) {
        return error_set(arena_error(compiler->arena), SQLSTATE_INTERNAL_ERROR,
                         "a plan node of kind %d reads column %u, which its input does not emit",
                         (int)compiler->plan->kind, id);
    }
    *position = (uint32_t)found;
    return STATUS_OK;
}

Status compile_positions(Compiler *compiler, ColumnList layout, ColumnList wanted,
                         NumberList *positions) {
    TRY(LIST_NEW(compiler->arena, positions, wanted.count));
    // Columns mostly come in the same order, which keeps wide lists linear.
    uint32_t guess = 0;
    for (uint32_t i = 0; i < wanted.count; i++, guess++) {
        if (guess >= layout.count || layout.items[guess].id != wanted.items[i].id)
            TRY(compile_position(compiler, layout, wanted.items[i].id, &guess));
        positions->items[i] = guess;
    }
    return STATUS_OK;
}

Status compile_program(Compiler *compiler, Operator *self, ExpressionList expressions,
                       ColumnList input, const Program **program) {
    *program = NULL;
    if (expressions.count == 0) return STATUS_OK;
    LIST_EACH (expression, expressions) self->is_serial |= expression_needs_one_thread(*expression);
    return program_compile(compiler->arena, expressions, input, program);
}

Status compile_order_positions(Compiler *compiler, ColumnList layout, SortKeyList order,
                               NumberList *positions) {
    TRY(LIST_NEW(compiler->arena, positions, order.count));
    for (uint32_t i = 0; i < order.count; i++)
        TRY(compile_position(compiler, layout, order.items[i].column.id, &positions->items[i]));
    return STATUS_OK;
}

Status compile_arranged(Compiler *compiler, const Plan *plan, ColumnList columns,
                        Operator **result) {
    TRY(compile_plan(compiler, plan, result));
    return compile_arrangement(compiler, result, columns);
}

Status operator_push_filter(Operator *self, ColumnId column, JoinFilter *filter) {
    // Retained rows outlast the key set that would have thinned them.
    if (!self->class->push_filter || self->is_retained) return STATUS_OK;
    if (column_list_find(self->columns, column) < 0) return STATUS_OK;
    TRY(context_check_stack(filter->arena->context));
    return self->class->push_filter(self, column, filter);
}

Status operator_pass_filter(Operator *self, ColumnId column, JoinFilter *filter) {
    return operator_push_filter(self->inputs.items[0], column, filter);
}

Status operator_push_order(Operator *self, ColumnId column, OrderHint hint) {
    // A serial step has effects, such as a sequence's, that must see every row in its turn.
    if (!self->class->push_order || self->is_serial) return STATUS_OK;
    if (column_list_find(self->columns, column) < 0) return STATUS_OK;
    TRY(context_check_stack(hint.context));
    return self->class->push_order(self, column, hint);
}

Status operator_pass_order(Operator *self, ColumnId column, OrderHint hint) {
    return operator_push_order(self->inputs.items[0], column, hint);
}

Status operator_add_guard(Operator *self, ColumnId column, JoinFilter *filter) {
    PlacedFilter guard = {(uint32_t)column_list_find(self->columns, column), filter};
    return LIST_APPEND(filter->arena, &self->guards, guard);
}

Status operator_pass_guarded_filter(Operator *self, ColumnId column, JoinFilter *filter) {
    double scanned_rows = filter->scanned_rows;
    TRY(operator_pass_filter(self, column, filter));
    return filter->scanned_rows > scanned_rows ? operator_add_guard(self, column, filter)
                                               : STATUS_OK;
}

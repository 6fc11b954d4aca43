// Dropping the rows that fail some conditions.
#include "execute/compile.h"
#include "execute/rows/rows.h"

typedef struct {
    Operator base;
    const Program *conditions;
    NumberList positions;
} Filter;

static Status filter_batch(Operator *self, Lane *lane, Batch *batch) {
    const Filter *filter = (const Filter *)self;
    Row *rows;
    uint32_t count;
    TRY(row_list_allocate(&lane->scratch, batch->row_count, &rows));
    TRY(program_select(filter->conditions, &lane->evaluation, batch, rows, &count));
    if (count == 0) {
        batch->row_count = 0;
        return STATUS_OK;
    }
    return batch_pick_rows(&lane->scratch, batch, filter->positions,
                           count < batch->row_count ? rows : NULL, count, batch);
}

static const OperatorClass filter_class = {
    .size = sizeof(Filter),
    .transform = filter_batch,
    .push_filter = operator_pass_filter,
    .push_order = operator_pass_order,
};

// Keeps the rows for which all the conditions are true.
static Status compile_conditions(Compiler *compiler, Operator **top, ExpressionList conditions,
                                 ColumnList columns) {
    if (conditions.count == 0) return STATUS_OK;
    Operator *input = *top;
    Filter *filter = operator_new(compiler, &filter_class);
    TRY(ALLOCATED(filter));
    filter->base.columns = columns;
    *top = &filter->base;
    TRY(operator_add_streamed_input(compiler, *top, input));
    TRY(compile_positions(compiler, input->columns, columns, &filter->positions));
    return compile_program(compiler, *top, conditions, input->columns, &filter->conditions);
}

Status compile_filter(Compiler *compiler, const Plan *plan, Operator **result) {
    TRY(compile_plan(compiler, plan->inputs.items[0], result));
    return compile_conditions(compiler, result, plan->conditions, plan->columns);
}

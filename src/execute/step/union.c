// UNION ALL: the phases of each input in turn, whose batches pass through unchanged.
#include "execute/compile.h"

static Status advance_union(Operator *self, Phase *phase) {
    for (; self->stage < self->inputs.count; self->stage++) {
        Operator *input = self->inputs.items[self->stage];
        TRY(operator_advance(input, phase));
        if (phase->source) break;
        operator_close(input);
    }
    return STATUS_OK;
}

static Status push_through_union(Operator *self, ColumnId column, JoinFilter *filter) {
    int32_t position = column_list_find(self->columns, column);
    LIST_EACH (input, self->inputs) {
        ColumnList columns = (*input)->columns;
        TRY(operator_push_filter(*input, columns.items[position].id, filter));
    }
    return STATUS_OK;
}

static Status order_through_union(Operator *self, ColumnId column, OrderHint hint) {
    int32_t position = column_list_find(self->columns, column);
    LIST_EACH (input, self->inputs)
        TRY(operator_push_order(*input, (*input)->columns.items[position].id, hint));
    return STATUS_OK;
}

static const OperatorClass union_class = {
    .size = sizeof(Operator),
    .advance = advance_union,
    .push_filter = push_through_union,
    .push_order = order_through_union,
};

Status compile_concatenation(Compiler *compiler, OperatorList inputs, ColumnList columns,
                             Operator **result) {
    TRY(ALLOCATED(*result = operator_new(compiler, &union_class)));
    (*result)->columns = columns;
    LIST_EACH (input, inputs) TRY(operator_add_streamed_input(compiler, *result, *input));
    return STATUS_OK;
}

Status compile_union(Compiler *compiler, const Plan *plan, Operator **result) {
    const UnionNode *node = &plan->union_all;
    NumberList positions;
    TRY(compile_positions(compiler, node->defined, plan->columns, &positions));
    OperatorList inputs;
    TRY(LIST_NEW(compiler->arena, &inputs, plan->inputs.count));
    for (uint32_t i = 0; i < inputs.count; i++) {
        ColumnList sources = {0};
        LIST_EACH (position, positions)
            TRY(LIST_APPEND(compiler->arena, &sources, node->sources.items[i].items[*position]));
        TRY(compile_arranged(compiler, plan->inputs.items[i], sources, &inputs.items[i]));
    }
    return compile_concatenation(compiler, inputs, plan->columns, result);
}

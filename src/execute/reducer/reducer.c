// Runs a reducer's steps in order, as the leaves of its body come to need them.
#include <inttypes.h>

#include "execute/reducer/step.h"

Status reducer_catch_up(Reducer *reducer, const Step *leaf) {
    Operator *self = &reducer->base;
    const ReducerNode *plan = self->plan->reducer;
    ReducerState *state = self->state;
    TRY(operator_arena(self, self->run->context, &state->arena));
    if (!state->messages) {
        TRY(ARENA_NEW(state->arena, state->messages, plan->messages.count));
        for (uint32_t i = 0; i < plan->steps.count; i++) reducer->steps[i]->has_run = false;
    }
    uint32_t end = (uint32_t)(leaf->plan - plan->steps.items);
    for (; state->next_step < end && !state->is_empty; state->next_step++) {
        Step *step = reducer->steps[state->next_step];
        if (!step->plan->emits) {
            TRY(step_run(step));
        } else if (step->sends.count > 0) {
            return error_set(self->run->context->error, SQLSTATE_INTERNAL_ERROR,
                             "a reducer's body did not read the root first");
        }
    }
    return STATUS_OK;
}

static void describe_sweep(const Reducer *reducer, Sweep sweep, const char *label, Buffer *text) {
    const ReducerNode *plan = reducer->base.plan->reducer;
    for (uint32_t i = 0; i < plan->steps.count; i++) {
        const Step *step = reducer->steps[i];
        if (step->plan->sweep != sweep || !step->has_run) continue;
        buffer_format(text, "%s%s=%" PRIu64, label,
                      plan->relations.items[step->plan->relation].name, (uint64_t)step->row_count);
        label = " ";
    }
}

static void describe(const Operator *self, Buffer *text) {
    describe_sweep((const Reducer *)self, SWEEP_EARLY, "; early: ", text);
    describe_sweep((const Reducer *)self, SWEEP_FIRST, "; first sweep: ", text);
    describe_sweep((const Reducer *)self, SWEEP_SECOND, "; second sweep: ", text);
}

// A column that the body passes on is a grouping key, so thinning its relation drops whole groups.
static Status push_filter(Operator *self, ColumnId column, JoinFilter *filter) {
    const Reducer *reducer = (const Reducer *)self;
    for (uint32_t i = 0; i < self->plan->reducer->steps.count; i++) {
        Step *step = reducer->steps[i];
        if (step->plan->source == REDUCER_NONE)
            TRY(operator_pass_filter(&step->base, column, filter));
    }
    // The body's aggregate may now see only a part of some groups.
    for (Operator *top = self; top->inputs.count > 0 && column_list_find(top->columns, column) >= 0;
         top = top->inputs.items[0]) {
        if (top->class->push_filter == operator_pass_guarded_filter)
            return operator_add_guard(top, column, filter);
    }
    return STATUS_OK;
}

static const OperatorClass reducer_class = {
    .size = sizeof(Reducer),
    .state_size = sizeof(ReducerState),
    .push_filter = push_filter,
    .describe = describe,
};

Status compile_reducer(Compiler *compiler, const Plan *plan, Operator **result) {
    uint32_t step_count = plan->reducer->steps.count;
    Reducer *reducer = operator_new(compiler, &reducer_class), *outer = compiler->reducer;
    TRY(ALLOCATED(reducer));
    TRY(ARENA_NEW(compiler->arena, reducer->steps, step_count));
    for (uint32_t i = 0; i < step_count; i++) TRY(compile_step(compiler, reducer, i));
    compiler->reducer = reducer;
    TRY(compile_streamed_input(compiler, &reducer->base, reducer_body(plan)));
    compiler->reducer = outer;
    reducer->base.columns = reducer->base.inputs.items[0]->columns;
    for (uint32_t i = 0; i < step_count; i++) {
        if (!reducer->steps[i]->plan->emits)
            TRY(operator_add_input(compiler, &reducer->base, &reducer->steps[i]->base));
    }
    *result = &reducer->base;
    return STATUS_OK;
}

Status compile_reduced(Compiler *compiler, const Plan *plan, Operator **result) {
    *result = &compiler->reducer->steps[plan->reduced.step]->base;
    (*result)->plan = plan;
    return STATUS_OK;
}

#include "execute/distribute/selector.h"

#include "execute/rows/rows.h"

// The choices outlast the selector's run, since the scan only starts once it has closed.
typedef struct Selector {
    Operator base;
    struct Selector *compiled_before;
    const Program **conditions;
    atomic_bool *is_chosen;
} Selector;

typedef struct {
    Operator base;
    const atomic_bool *is_chosen;
} Gate;

static Status advance_selector(Operator *self, Phase *phase) {
    const Selector *selector = (const Selector *)self;
    for (uint32_t i = 0; self->stage == 0 && i < self->plan->selector.partitions.count; i++)
        atomic_store_explicit(&selector->is_chosen[i], false, memory_order_relaxed);
    self->stage = 1;
    return operator_advance(self->inputs.items[0], phase);
}

static Status choose_partitions(Operator *self, Lane *lane, Batch *batch) {
    const Selector *selector = (const Selector *)self;
    Row *rows;
    TRY(row_list_allocate(&lane->scratch, batch->row_count, &rows));
    ArenaMark mark = arena_mark(&lane->scratch);
    for (uint32_t i = 0; i < self->plan->selector.partitions.count; i++) {
        if (selector->is_chosen[i]) continue;
        uint32_t count;
        TRY(program_select(selector->conditions[i], &lane->evaluation, batch, rows, &count));
        if (count > 0) selector->is_chosen[i] = true;
        arena_rewind(&lane->scratch, mark);
    }
    return STATUS_OK;
}

static void describe_selector(const Operator *self, Buffer *text) {
    uint32_t count = self->plan->selector.partitions.count, chosen_count = 0;
    for (uint32_t i = 0; i < count; i++) chosen_count += ((const Selector *)self)->is_chosen[i];
    buffer_format(text, " partitions=%u/%u", chosen_count, count);
}

static const OperatorClass selector_class = {
    .size = sizeof(Selector),
    .advance = advance_selector,
    .transform = choose_partitions,
    .push_filter = operator_pass_filter,
    .describe = describe_selector,
};

Status compile_selector(Compiler *compiler, const Plan *plan, Operator **result) {
    const SelectorNode *node = &plan->selector;
    Selector *selector = operator_new(compiler, &selector_class);
    TRY(ALLOCATED(selector));
    Operator *self = *result = &selector->base;
    TRY(compile_streamed_input(compiler, self, plan->inputs.items[0]));
    self->columns = self->inputs.items[0]->columns;
    TRY(ARENA_NEW(compiler->arena, selector->conditions, node->partitions.count));
    TRY(ARENA_NEW(compiler->arena, selector->is_chosen, node->partitions.count));
    for (uint32_t i = 0; i < node->partitions.count; i++) {
        TRY(compile_program(compiler, self, EXPRESSIONS(node->conditions.items[i]), self->columns,
                            &selector->conditions[i]));
    }
    selector->compiled_before = compiler->compilation->last_selector;
    compiler->compilation->last_selector = selector;
    return STATUS_OK;
}

static Status advance_gate(Operator *self, Phase *phase) {
    return *((const Gate *)self)->is_chosen ? operator_advance(self->inputs.items[0], phase)
                                            : STATUS_OK;
}

static const OperatorClass gate_class = {
    .size = sizeof(Gate),
    .advance = advance_gate,
    .push_filter = operator_pass_filter,
    .push_order = operator_pass_order,
};

Status compile_partition_gate(Compiler *compiler, Operator **top, uint32_t selection,
                              const Relation *partition) {
    const Selector *selector = compiler->compilation->last_selector;
    while (selector && selector->base.plan->selector.selection != selection)
        selector = selector->compiled_before;
    // A recursion may keep the scan's rows for rounds in which the choice is different.
    if (!selector || compiler->recursion) return STATUS_OK;
    RelationList partitions = selector->base.plan->selector.partitions;
    uint32_t number = 0;
    while (number < partitions.count && partitions.items[number]->id != partition->id) number++;
    if (number == partitions.count) return STATUS_OK;
    Operator *input = *top;
    Gate *gate = operator_new(compiler, &gate_class);
    TRY(ALLOCATED(gate));
    *top = &gate->base;
    gate->base.columns = input->columns;
    gate->is_chosen = &selector->is_chosen[number];
    return operator_add_streamed_input(compiler, *top, input);
}

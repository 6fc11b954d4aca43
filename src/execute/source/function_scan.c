// Reading a table function: a file, a series, a system view.
#include "execute/compile.h"

typedef struct {
    Arena *arena;
    void *reading;
} FunctionScanState;

typedef struct {
    Arena *morsel_arena;
    size_t morsel;
    void *cursor;
} FunctionScanLocal;

static Status advance_function_scan(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    const FunctionScanNode *node = &self->plan->function_scan;
    FunctionScanState *state = self->state;
    Context *context = self->run->context;
    TRY(operator_arena(self, context, &state->arena));
    size_t morsel_count;
    TRY(node->source->function->open(state->arena, node->source, &node->request, &state->reading,
                                     &morsel_count));
    if (context->interrupt) context->interrupt->work_total += morsel_count;
    return operator_phase(self, morsel_count, phase);
}

static Status begin_function_scan(Operator *self, Lane *lane, size_t morsel) {
    FunctionScanLocal *local = operator_local(self, lane);
    TRY(operator_arena(self, lane->context, &local->morsel_arena));
    arena_rewind(local->morsel_arena, (ArenaMark){0});
    local->morsel = morsel;
    local->cursor = NULL;
    if (lane->context->interrupt) lane->context->interrupt->work_done++;
    return STATUS_OK;
}

static Status read_function_scan(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    const FunctionScanState *state = self->state;
    FunctionScanLocal *local = operator_local(self, lane);
    const TableFunction *function = self->plan->function_scan.source->function;
    local->morsel_arena->context = lane->context;
    TRY(function->next(state->reading, local->morsel, &local->cursor, local->morsel_arena,
                       &lane->scratch, batch));
    *is_last = batch->row_count == 0;
    return STATUS_OK;
}

static const OperatorClass function_scan_class = {
    .size = sizeof(Operator),
    .state_size = sizeof(FunctionScanState),
    .local_size = sizeof(FunctionScanLocal),
    .advance = advance_function_scan,
    .begin = begin_function_scan,
    .read = read_function_scan,
};

Status compile_function_scan(Compiler *compiler, const Plan *plan, Operator **result) {
    TRY(ALLOCATED(*result = operator_new(compiler, &function_scan_class)));
    (*result)->columns = plan->function_scan.defined;
    return STATUS_OK;
}

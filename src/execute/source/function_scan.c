// Reading a table function: a file, a series, a system view.
#include "execute/distribute/segments.h"

typedef struct {
    Operator base;
    SegmentPlace place;
} FunctionScan;

typedef struct {
    Arena *arena;
    void *reading;
    size_t first_morsel;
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
    if (node->is_divided) {
        SegmentPlace place = segment_of(self->run, ((const FunctionScan *)self)->place);
        state->first_morsel = (size_t)((UInt128)morsel_count * place.number / place.count);
        morsel_count = (size_t)((UInt128)morsel_count * (place.number + 1) / place.count) -
                       state->first_morsel;
    }
    if (context->interrupt) context->interrupt->work_total += morsel_count;
    return operator_phase(self, morsel_count, phase);
}

static Status begin_function_scan(Operator *self, Lane *lane, size_t morsel) {
    FunctionScanLocal *local = operator_local(self, lane);
    TRY(operator_arena(self, lane->context, &local->morsel_arena));
    arena_rewind(local->morsel_arena, (ArenaMark){0});
    local->morsel = ((const FunctionScanState *)self->state)->first_morsel + morsel;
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
    .size = sizeof(FunctionScan),
    .state_size = sizeof(FunctionScanState),
    .local_size = sizeof(FunctionScanLocal),
    .advance = advance_function_scan,
    .begin = begin_function_scan,
    .read = read_function_scan,
};

Status compile_function_scan(Compiler *compiler, const Plan *plan, Operator **result) {
    FunctionScan *scan = operator_new(compiler, &function_scan_class);
    TRY(ALLOCATED(scan));
    scan->place = compiler->place;
    *result = &scan->base;
    (*result)->columns = plan->function_scan.defined;
    return STATUS_OK;
}

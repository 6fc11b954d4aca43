// Reading ranges of an index, in order. Each morsel is a run of ranges.
#include "execute/source/table_access.h"

typedef struct {
    Operator base;
    const ScanProgram *program;
    LIST(RangeProgram) runs;
} IndexScan;

typedef struct {
    Arena *arena;
    IndexCursor *cursor;
    IndexProbe probe;
    ScanOptions options;
} IndexScanLocal;

static Status advance_index_scan(Operator *self, Phase *phase) {
    if (self->stage++ > 0) return STATUS_OK;
    return operator_phase(self, ((const IndexScan *)self)->runs.count, phase);
}

static Status begin_index_scan(Operator *self, Lane *lane, size_t morsel) {
    const IndexScan *scan = (const IndexScan *)self;
    IndexScanLocal *local = operator_local(self, lane);
    TRY(operator_arena(self, lane->context, &local->arena));
    if (!local->cursor) TRY(index_cursor_create(local->arena, scan->program, &local->cursor));
    TRY(range_program_evaluate(&scan->runs.items[morsel], lane, &(Batch){.row_count = 1},
                               &local->probe));
    local->options = scan_options_for(self->run, &self->plan->scan);
    return index_cursor_start(local->cursor, &local->probe, &local->options);
}

static Status read_index_scan(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    IndexScanLocal *local = operator_local(self, lane);
    Row *ranges;
    local->arena->context = lane->context;
    TRY(index_cursor_next(local->cursor, &lane->scratch, batch, &ranges));
    *is_last = batch->row_count == 0;
    return STATUS_OK;
}

static const OperatorClass index_scan_class = {
    .size = sizeof(IndexScan),
    .local_size = sizeof(IndexScanLocal),
    .advance = advance_index_scan,
    .begin = begin_index_scan,
    .read = read_index_scan,
};

static bool have_same_form(const IndexRange *a, const IndexRange *b) {
    return a->equal.count == b->equal.count && a->nulls_match == b->nulls_match &&
           !a->low == !b->low && !a->high == !b->high && a->excludes_low == b->excludes_low &&
           a->excludes_high == b->excludes_high;
}

static Status compile_table_ranges(Compiler *compiler, const ScanNode *node, const Relation *table,
                                   ColumnSet wanted, Operator **result) {
    IndexScan *scan = operator_new(compiler, &index_scan_class);
    TRY(ALLOCATED(scan));
    *result = &scan->base;
    const IndexDefinition *index;
    TRY(compile_table_index(compiler, node->index, table, &index));
    for (uint32_t start = 0, count; start < node->ranges.count; start += count) {
        const IndexRange *first = &node->ranges.items[start];
        uint32_t most = MIN(node->ranges.count - start, (uint32_t)BATCH_ROWS);
        for (count = 1; count < most && have_same_form(first, first + count);) count++;
        RangeProgram run;
        TRY(compile_ranges(compiler, *result, node, index->index, first, count, (ColumnList){0},
                           &run));
        TRY(LIST_APPEND(compiler->arena, &scan->runs, run));
    }
    return compile_table_read(compiler, *result, node, table, wanted, &scan->program,
                              &scan->base.columns);
}

Status compile_index_scan(Compiler *compiler, const Plan *plan, Operator **result) {
    return compile_each_table(compiler, plan, compile_table_ranges, result);
}

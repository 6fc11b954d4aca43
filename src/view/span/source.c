// view/span/source.c: feeds the rows of spans to a stage's operation.
#include "view/span/spans.h"

typedef struct {
    const TableSource *source;
    NumberList columns;
    uint32_t next;
} Reading;

static Status open_spans(Arena *arena, const TableSource *source, const TableRequest *request,
                         void **reading, size_t *morsel_count) {
    *morsel_count = 1;
    return ALLOCATED(*reading =
                         arena_copy(arena, &(Reading){source, request->columns}, sizeof(Reading)));
}

// The columns are the source's, the span, the weight, and the carried values.
static Value value_of(const Stage *stage, const SpanRow *row, uint32_t column) {
    uint32_t own_count = stage->source.scan->columns.count;
    if (column < own_count)
        return row->values[stage->source.equal.count + stage->source.ordered.count + column];
    if (column < own_count + 2)
        return (Value){.int64 = column == own_count ? row->span : row->weight};
    return row->carried ? row->carried[column - own_count - 2] : value_null();
}

static Status next_spans(void *state, size_t morsel, void **cursor, Arena *morsel_arena,
                         Arena *scratch, Batch *batch) {
    Reading *reading = state;
    const SpanOperation *operation = reading->source->data;
    uint32_t count = MIN(operation->rows.count - reading->next, (uint32_t)BATCH_ROWS);
    TRY(batch_allocate(scratch, reading->columns.count, count, batch));
    for (uint32_t i = 0; i < reading->columns.count && count > 0; i++) {
        uint32_t column = reading->columns.items[i];
        TRY(vector_allocate(scratch, reading->source->types.items[column], count,
                            &batch->columns[i]));
        for (Row row = 0; row < count; row++) {
            Value value =
                value_of(operation->stage, &operation->rows.items[reading->next + row], column);
            TRY(vector_set(scratch, &batch->columns[i], count, row, &value));
        }
    }
    reading->next += count;
    return STATUS_OK;
}

static const TableFunction span_function = {"spans", NULL, open_spans, next_spans};

static Status plan_span_source(SpanOperation *operation, ColumnList columns, const Plan **plan) {
    enum { USUAL_ROWS = 100 };
    Arena *arena = operation->query.arena;
    TableSource source = {&span_function, .row_estimate = USUAL_ROWS, .data = operation};
    FunctionScanNode scan = {.defined = columns};
    for (uint32_t i = 0; i < columns.count; i++) {
        TRY(LIST_APPEND(arena, &source.names, columns.items[i].name));
        TRY(LIST_APPEND(arena, &source.types, columns.items[i].type));
        TRY(LIST_APPEND(arena, &scan.request.columns, i));
    }
    TRY(ALLOCATED(scan.source = arena_copy(arena, &source, sizeof source)));
    return ALLOCATED(*plan = plan_new(arena, (Plan){PLAN_FUNCTION_SCAN, .function_scan = scan}));
}

Status span_operation_create(const Query *query, const Stage *stage, SpanOperation **created) {
    Arena *arena = query->arena;
    SpanOperation *operation = *created =
        arena_copy(arena, &(SpanOperation){*query, stage}, sizeof *operation);
    TRY(ALLOCATED(operation));
    const Plan *open_end = stage->span_operation, *source;
    while (open_end->inputs.count > 0) open_end = open_end->inputs.items[0];
    TRY(plan_span_source(operation, open_end->columns, &source));
    const Plan *results =
        plan_rebase(arena, stage->span_operation, open_end, source, (ColumnList){0});
    const Expression *weight = expression_column(arena, stage->locality->weight);
    TRY(ALLOCATED(weight));
    PlanRoot root;
    TRY(rewriter_finish(&(Rewriter){&operation->query, arena},
                        plan_stored_rows(&operation->query, stage, results, weight), &root));
    return plan_prepare(&operation->query, &(OptimizerSettings){0}, root, &operation->executable);
}

Status span_operation_run(SpanOperation *operation, const RunOptions *options, Arena *arena,
                          SpanRowList rows, BatchList *results) {
    *results = (BatchList){0};
    operation->rows = rows;
    return rows.count > 0 ? executable_run_whole(operation->executable, options, arena, results)
                          : STATUS_OK;
}

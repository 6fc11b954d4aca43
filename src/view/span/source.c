// view/span/source.c: feeds the rows of spans to a stage's operation.
#include "data/slot.h"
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
static Status fill_column(const SpanOperation *operation, const SpanRow *rows, uint32_t count,
                          uint32_t column, Arena *scratch, Vector *vector) {
    const OrderedSource *source = &operation->stage->source;
    uint32_t own_count = source->scan->columns.count,
             key_count = source->equal.count + source->ordered.count,
             width = type_width(vector->type);
    for (Row row = 0; row < count; row++) {
        const void *data = column == own_count ? &rows[row].span : &rows[row].weight;
        if (column < own_count || column >= own_count + 2) {
            const Value *value =
                column < own_count ? &rows[row].values[key_count + column] : rows[row].carried;
            if (value && column >= own_count) value += column - own_count - 2;
            if (!value || value->is_null) {
                TRY(vector_set_null(scratch, vector, count, row));
                continue;
            }
            data = value;
        }
        copy_slot((char *)vector->values + (size_t)row * width, data, width);
    }
    return STATUS_OK;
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
        TRY(fill_column(operation, operation->rows.items + reading->next, count, column, scratch,
                        &batch->columns[i]));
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

Status span_operation_create(const Query *query, const Stage *stage, const Plan *plan,
                             SpanOperation **created) {
    Arena *arena = query->arena;
    SpanOperation *operation = *created =
        arena_copy(arena, &(SpanOperation){*query, stage}, sizeof *operation);
    TRY(ALLOCATED(operation));
    const Plan *open_end = plan, *source;
    while (open_end->inputs.count > 0) open_end = open_end->inputs.items[0];
    TRY(plan_span_source(operation, open_end->columns, &source));
    const Plan *results = plan_rebase(arena, plan, open_end, source, (ColumnList){0});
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

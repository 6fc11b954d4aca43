// Compiles a scan's filters, and applies them to plain batches.
#include "storage/column/filter/conjuncts.h"
#include "storage/column/filter/test.h"

static Status compile_conjunction(Arena *arena, ColumnList columns, Conjunction *conjunction) {
    ColumnSet used = {0};
    ColumnList input = {0};
    LIST_EACH (expression, conjunction->expressions)
        TRY(expression_add_columns(arena, *expression, &used));
    for (uint32_t i = 0; i < columns.count; i++) {
        if (!column_set_contains(used, columns.items[i].id)) continue;
        TRY(LIST_APPEND(arena, &conjunction->columns, i));
        TRY(LIST_APPEND(arena, &input, columns.items[i]));
    }
    return program_compile(arena, conjunction->expressions, input, &conjunction->program);
}

static Status add_conjunct(Arena *arena, RowFilter *filter, const Expression *conjunct) {
    if (expression_volatility(conjunct) == VOLATILITY_VOLATILE || conjunct_can_fail(conjunct))
        return LIST_APPEND(arena, &filter->last.expressions, conjunct);
    Conjunction alone = {0};
    TRY(LIST_APPEND(arena, &alone.expressions, conjunct));
    TRY(compile_conjunction(arena, filter->columns, &alone));
    return LIST_APPEND(arena, &filter->movable, alone);
}

Status row_filter_compile(Arena *arena, ColumnList columns, uint32_t output_count,
                          ExpressionList conjuncts, const RowFilter **compiled) {
    RowFilter *filter;
    TRY(ARENA_NEW(arena, filter, 1));
    *filter = (RowFilter){columns, output_count};
    *compiled = filter;
    if (conjuncts.count == 0) return STATUS_OK;
    TRY(program_compile(arena, conjuncts, columns, &filter->whole));

    ExpressionList split = {0};
    LIST_EACH (conjunct, conjuncts) TRY(expression_add_conjuncts(arena, *conjunct, &split));
    LIST_EACH (conjunct, split) TRY(add_conjunct(arena, filter, *conjunct));
    if (filter->last.expressions.count == 0) return STATUS_OK;
    return compile_conjunction(arena, columns, &filter->last);
}

Status row_filter_select(const RowFilter *filter, const Evaluation *evaluation,
                         KeyFilterList key_filters, const Batch *batch, Row **rows,
                         uint32_t *count) {
    Arena *scratch = evaluation->scratch;
    *count = batch->row_count;
    TRY(ARENA_TAKE(scratch, *rows, *count + 16));
    if (filter->whole && key_filters.count == 0)
        return program_select(filter->whole, evaluation, batch, *rows, count);
    for (Row row = 0; row < *count; row++) (*rows)[row] = row;
    LIST_EACH (key, key_filters)
        TRY(key_set_select(scratch, key->keys, &batch->columns[key->column], *rows, count));
    if (!filter->whole || *count == 0) return STATUS_OK;

    Batch keyed;
    Row *passed;
    TRY(batch_select(scratch, batch, *rows, *count, &keyed));
    TRY(ARENA_TAKE(scratch, passed, *count + 16));
    TRY(program_select(filter->whole, evaluation, &keyed, passed, count));
    for (uint32_t i = 0; i < *count; i++) passed[i] = (*rows)[passed[i]];
    *rows = passed;
    return STATUS_OK;
}

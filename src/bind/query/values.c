// VALUES lists.
#include "bind/query/query.h"
#include "bind/query/site.h"
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"

static Status bind_cell(Binder *binder, const Syntax *syntax, bool allows_default,
                        ExpressionList *cells) {
    Arena *arena = binder->arena;
    if (allows_default && syntax->kind == SYNTAX_DEFAULT) return LIST_APPEND(arena, cells, NULL);
    if (syntax->kind != SYNTAX_STAR && syntax->kind != SYNTAX_FIELD)
        return append_value(arena, cells, bind_value(binder, syntax));
    OutputList outputs = {0};
    TRY(bind_expanding(binder, syntax, &outputs));
    LIST_EACH (output, outputs) TRY(LIST_APPEND(arena, cells, output->value));
    return STATUS_OK;
}

Status bind_cells(Binder *binder, SyntaxRowList syntax, bool allows_default, Cells *cells) {
    *cells = (Cells){0};
    LIST_EACH (row, syntax) {
        uint32_t start = cells->cells.count;
        LIST_EACH (cell, *row) TRY(bind_cell(binder, *cell, allows_default, &cells->cells));
        uint32_t width = cells->cells.count - start;
        if (cells->row_count > 0 && width != cells->width) {
            return bind_error(binder, row->items[0]->position, SQLSTATE_SYNTAX_ERROR,
                              "VALUES lists must all be the same length");
        }
        if (width > MAX_OUTPUT_COLUMNS) {
            return bind_error(binder, row->items[0]->position, SQLSTATE_TOO_MANY_COLUMNS,
                              "target lists can have at most %d entries", MAX_OUTPUT_COLUMNS);
        }
        cells->width = width;
        if (++cells->row_count % 1024 == 0) TRY(context_check_interrupt(binder->arena->context));
    }
    return STATUS_OK;
}

ExpressionList cell_rows(Cells cells, uint32_t first, uint32_t count) {
    return (ExpressionList){.items = cells.cells.items + (size_t)first * cells.width,
                            .count = count * cells.width};
}

static bool needs_plan(const Binder *binder, ExpressionList row) {
    LIST_EACH (cell, row) {
        if (contains_subquery(binder, *cell)) return true;
        if (binder->set_call_count > 0 && contains_set_call(*cell)) return true;
    }
    return false;
}

static Status plan_computed_row(Binder *binder, ExpressionList row, ColumnList columns,
                                const Plan **plan) {
    Arena *arena = binder->arena;
    Site site = {binder, plan_one_row(arena)};
    ValueSlots slots = {0};
    AssignmentList assignments = {0};
    TRY(ALLOCATED(site.plan));
    LIST_EACH (cell, row) TRY(LIST_APPEND(arena, &slots, cell));
    TRY(site_expand_sets(&site, slots));
    for (uint32_t i = 0; i < row.count; i++) {
        TRY(site_resolve(arena, &row.items[i], &site));
        TRY(LIST_APPEND(arena, &assignments, (Assignment){columns.items[i], row.items[i]}));
    }
    return ALLOCATED(*plan = plan_project(arena, site.plan, assignments));
}

// A row with a subquery is a plan of its own, between the runs of plain rows.
static Status plan_runs(Binder *binder, Cells cells, ColumnList columns, PlanList *runs) {
    for (uint32_t first = 0, end = 0; first < cells.row_count; first = end) {
        while (end < cells.row_count && !needs_plan(binder, cell_rows(cells, end, 1))) end++;
        bool is_plain = end > first;
        end += !is_plain;
        ValuesNode values = {columns, end - first, cell_rows(cells, first, end - first)};
        if (values.row_count < cells.row_count)
            TRY(query_new_columns(binder->query, columns, &values.defined));
        const Plan *run;
        if (is_plain) {
            run = plan_new(binder->arena, (Plan){.kind = PLAN_VALUES, .values = values});
            TRY(ALLOCATED(run));
        } else {
            TRY(plan_computed_row(binder, values.cells, values.defined, &run));
        }
        TRY(LIST_APPEND(binder->arena, runs, run));
    }
    return STATUS_OK;
}

const Plan *plan_cells(Binder *binder, Cells cells, ColumnList columns) {
    PlanList runs = {0};
    if (plan_runs(binder, cells, columns, &runs) != STATUS_OK) return NULL;
    return runs.count == 1 ? runs.items[0] : plan_union(binder->arena, columns, runs);
}

typedef struct {
    const char *construct, *name;
    ColumnList *columns;
    LIST(ExpressionList) values; // For each column.
} Unification;

static const Expression *add_column(Binder *binder, ExpressionList values, void *state) {
    Unification *unification = state;
    Type type;
    if (unify_values(binder, unification->construct, values, &type) != STATUS_OK) return NULL;
    Column column = query_new_column(binder->query, type, unification->name);
    if (LIST_APPEND(binder->arena, unification->columns, column) != STATUS_OK) return NULL;
    if (LIST_APPEND(binder->arena, &unification->values, values) != STATUS_OK) return NULL;
    return expression_column(binder->arena, column);
}

Status unify_cells(Binder *binder, const char *construct, Cells *cells, ColumnList *columns,
                   OutputList outputs) {
    Unification unification = {construct, .columns = columns};
    *columns = (ColumnList){0};
    for (uint32_t i = 0; i < cells->width; i++) {
        ExpressionList values;
        TRY(LIST_NEW(binder->arena, &values, cells->row_count));
        for (uint32_t row = 0; row < values.count; row++)
            values.items[row] = cell_rows(*cells, row, 1).items[i];
        unification.name = outputs.items[i].name;
        TRY(ALLOCATED(outputs.items[i].value =
                          combine_values(binder, construct, values, add_column, &unification)));
    }
    cells->width = columns->count;
    TRY(LIST_NEW(binder->arena, &cells->cells, cells->width * cells->row_count));
    for (uint32_t i = 0; i < cells->cells.count; i++)
        cells->cells.items[i] = unification.values.items[i % cells->width].items[i / cells->width];
    return STATUS_OK;
}

Status bind_values(Binder *binder, SyntaxRowList syntax, Rows *rows) {
    Level level;
    binder_enter(binder, &level);
    level.clause = (Clause){"VALUES", ALLOW_SUBQUERIES};
    Cells cells;
    ColumnList columns;
    TRY(bind_cells(binder, syntax, false, &cells));
    binder->level = level.parent;
    *rows = (Rows){0};
    TRY(LIST_NEW(binder->arena, &rows->outputs, cells.width));
    for (uint32_t i = 0; i < cells.width; i++)
        TRY(ALLOCATED(rows->outputs.items[i].name =
                          arena_format(binder->arena, "column%u", i + 1)));
    TRY(unify_cells(binder, "VALUES", &cells, &columns, rows->outputs));
    return ALLOCATED(rows->plan = plan_cells(binder, cells, columns));
}

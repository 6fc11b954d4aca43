#include "bind/query/query.h"

#include "bind/query/cte.h"
#include "bind/query/targets.h"
#include "bind/scope.h"
#include "bind/value/row.h"
#include "bind/value/value.h"
#include "bind/write/write.h"

typedef struct {
    Binder *binder;
    ColumnSet passable; // The input's columns that no output has taken yet.
    AssignmentList assignments;
    const char *name;
} Tabulation;

static Status tabulate_column(Tabulation *table, const Expression *value, Column *column) {
    Arena *arena = table->binder->arena;
    TRY(ALLOCATED(value = coerce_unknown_to_text(table->binder, value)));
    if (value->kind != EXPRESSION_COLUMN || !column_set_contains(table->passable, value->column.id))
        return assignment_add(table->binder->query, &table->assignments, value, table->name,
                              column);
    *column = value->column;
    TRY(column_set_remove(arena, &table->passable, column->id));
    return LIST_APPEND(arena, &table->assignments, (Assignment){*column, value});
}

// Even a row's presence becomes a column, since an outer join may pad it.
static Status tabulate_field(Arena *arena, const Expression **value, void *state) {
    if (is_row_value(*value))
        return expression_rewrite_children(arena, value, tabulate_field, state);
    Column column;
    TRY(tabulate_column(state, *value, &column));
    return ALLOCATED(*value = expression_column(arena, column));
}

static bool passes_everything(const Plan *plan, AssignmentList assignments) {
    if (assignments.count != plan->columns.count) return false;
    for (uint32_t i = 0; i < assignments.count; i++) {
        if (assignments.items[i].column.id != plan->columns.items[i].id) return false;
    }
    return true;
}

Status rows_to_table(Binder *binder, const Rows *rows, const Plan **plan, FieldList *fields) {
    Arena *arena = binder->arena;
    const Plan *input = rows->plan;
    if (rows->order.count > 0 && !rows->is_limited) {
        Plan ordered = {.kind = PLAN_LIMIT, .inputs = PLANS(input), .limit = {rows->order}};
        TRY(ALLOCATED(input = plan_new(arena, ordered)));
    }
    Tabulation table = {binder};
    TRY(column_set_add_list(arena, &table.passable, input->columns));
    TRY(LIST_NEW(arena, fields, rows->outputs.count));
    for (uint32_t i = 0; i < fields->count; i++) {
        const Output *output = &rows->outputs.items[i];
        Field *field = &fields->items[i];
        field->name = table.name = output->name;
        if (is_row_value(output->value)) {
            field->row = row_value_stored(binder, output->value);
            TRY(ALLOCATED(field->row));
            TRY(tabulate_field(arena, &field->row, &table));
        } else {
            TRY(tabulate_column(&table, output->value, &field->column));
        }
    }
    *plan = passes_everything(input, table.assignments)
                ? input
                : plan_project(arena, input, table.assignments);
    return ALLOCATED(*plan);
}

Status rows_from_table(Binder *binder, const Plan *plan, FieldList fields, Rows *rows) {
    TRY(ALLOCATED(plan));
    *rows = (Rows){plan};
    LIST_EACH (field, fields) {
        Output output = {field->name, field_value(binder->arena, field)};
        TRY(ALLOCATED(output.value));
        TRY(LIST_APPEND(binder->arena, &rows->outputs, output));
    }
    return STATUS_OK;
}

Status fields_from_columns(Arena *arena, ColumnList columns, FieldList *fields) {
    TRY(LIST_NEW(arena, fields, columns.count));
    for (uint32_t i = 0; i < columns.count; i++)
        fields->items[i] = (Field){columns.items[i].name, columns.items[i]};
    return STATUS_OK;
}

// ORDER BY and LIMIT after a query that has no FROM of its own, and whose outputs they therefore
// read.
static Status order_outputs(Binder *binder, const SyntaxQuery *query, Rows *rows) {
    Range range = {.name = query->kind == SYNTAX_QUERY_VALUES ? "*VALUES*" : NULL};
    Site site = {binder};
    TRY(rows_to_table(binder, rows, &site.plan, &range.fields));
    TRY(rows_from_table(binder, site.plan, range.fields, rows));

    Level level;
    binder_enter(binder, &level);
    TRY(LIST_APPEND(binder->arena, &level.ranges, range));
    level.clause = (Clause){"ORDER BY", ALLOW_SUBQUERIES};
    Targets targets = {rows->outputs, rows->outputs.count};
    TRY(targets_bind_order(binder, &targets, query->order_by));
    if (query->kind == SYNTAX_QUERY_SET && targets.values.count > targets.visible_count) {
        bind_error(binder, query->order_by.items[0].value->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                   "invalid UNION/INTERSECT/EXCEPT ORDER BY clause");
        return error_detail(binder->error,
                            "Only result column names can be used, not expressions or functions.");
    }
    TRY(targets_finish(&site, &targets, query, rows));
    binder->level = level.parent;
    return STATUS_OK;
}

static Status bind_body(Binder *binder, const SyntaxQuery *query, Rows *rows) {
    switch (query->kind) {
    case SYNTAX_QUERY_SELECT: return bind_select(binder, query, rows);
    case SYNTAX_QUERY_VALUES: TRY(bind_values(binder, query->rows, rows)); break;
    case SYNTAX_QUERY_SET: TRY(bind_set_operation(binder, query, rows)); break;
    default: return bind_write(binder, query, rows);
    }
    if (query->order_by.count == 0 && !query->limit && !query->offset) return STATUS_OK;
    return order_outputs(binder, query, rows);
}

Status bind_query(Binder *binder, const SyntaxQuery *query, Rows *rows) {
    TRY(context_check_stack(binder->arena->context));
    TRY(context_check_interrupt(binder->arena->context));
    binder->locks_rows |= query->locks_rows;
    Level *level = binder->level;
    CteScope ctes, *outer_ctes = binder->ctes;
    bool has_ctes = query->ctes.count > 0;
    if ((!has_ctes || cte_scope_open(binder, query, &ctes) == STATUS_OK) &&
        bind_body(binder, query, rows) == STATUS_OK)
        return has_ctes ? cte_scope_close(binder, &ctes, &rows->plan) : STATUS_OK;
    // A failure leaves these pointing into frames that have ended.
    binder->level = level;
    binder->ctes = outer_ctes;
    return binder_locate(binder, query->position);
}

Status refuse_recursion(Binder *binder, uint32_t earlier_count, const char *construct) {
    if (binder->recursive_read_count == earlier_count) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_INVALID_RECURSION,
                      "recursive reference to a WITH query must not appear within %s", construct);
}

// The values of a row that is about to be written.
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"
#include "bind/write/write.h"

Status new_row_start(Binder *binder, const Relation *relation, NewRow *row) {
    row->relation = relation;
    return LIST_NEW(binder->arena, &row->values, relation->columns.count);
}

const Expression *column_default(Binder *binder, const ColumnDefinition *column) {
    if (!column->default_value || column->is_generated)
        return expression_null(binder->arena, column->type);
    return coerce(binder, column->default_value, column->type, CAST_ASSIGNMENT);
}

Status new_row_add_defaults(Binder *binder, NewRow *row) {
    for (uint32_t i = 0; i < row->values.count; i++) {
        if (row->values.items[i]) continue;
        row->values.items[i] = column_default(binder, &row->relation->columns.items[i]);
        TRY(ALLOCATED(row->values.items[i]));
    }
    return STATUS_OK;
}

static Status read_new_value(Arena *arena, const Expression **value, void *state) {
    const NewRow *row = state;
    if ((*value)->kind == EXPRESSION_COLUMN)
        *value = row->values.items[(*value)->column.id - stored_column_id(0)];
    return STATUS_OK;
}

static Status read_row_column(Arena *arena, const Expression **value, void *state) {
    const ColumnList *row = state;
    if ((*value)->kind != EXPRESSION_COLUMN) return STATUS_OK;
    return ALLOCATED(
        *value = expression_column(arena, row->items[(*value)->column.id - stored_column_id(0)]));
}

const Expression *read_from_row(Arena *arena, const Expression *stored, ColumnList row) {
    return expression_rewrite(arena, &stored, read_row_column, &row) == STATUS_OK ? stored : NULL;
}

Status new_row_generate(Binder *binder, NewRow *row) {
    for (uint32_t i = 0; i < row->values.count; i++) {
        const ColumnDefinition *column = &row->relation->columns.items[i];
        if (!column->is_generated) continue;
        const Expression *value = column->default_value;
        TRY(expression_rewrite(binder->arena, &value, read_new_value, row));
        TRY(ALLOCATED(row->values.items[i] = coerce(binder, value, column->type, CAST_ASSIGNMENT)));
    }
    return STATUS_OK;
}

static Status compute_values(Site *site, NewRow *row, ColumnList *columns) {
    Binder *binder = site->binder;
    ColumnSet unused = {0};
    TRY(LIST_NEW(binder->arena, columns, row->values.count));
    LIST_EACH (value, row->values) TRY(site_resolve(binder->arena, value, site));
    TRY(column_set_add_list(binder->arena, &unused, site->plan->columns));
    for (uint32_t i = 0; i < columns->count; i++) {
        const Expression **value = &row->values.items[i];
        if ((*value)->kind == EXPRESSION_COLUMN &&
            column_set_contains(unused, (*value)->column.id)) {
            columns->items[i] = (*value)->column;
            TRY(column_set_remove(binder->arena, &unused, (*value)->column.id));
            continue;
        }
        TRY(assignment_add(binder->query, &site->pending, *value,
                           row->relation->columns.items[i].name, &columns->items[i]));
        TRY(ALLOCATED(*value = expression_column(binder->arena, columns->items[i])));
    }
    return site_flush(site);
}

Status new_row_compute(Site *site, NewRow *row, ColumnList *columns) {
    TRY(compute_values(site, row, columns));
    LIST_EACH (column, row->relation->columns) {
        if (!column->is_generated) continue;
        TRY(new_row_generate(site->binder, row));
        return compute_values(site, row, columns);
    }
    return STATUS_OK;
}

Status find_written_column(Binder *binder, const Relation *relation, const char *name,
                           uint32_t *position) {
    int32_t found = relation_find_column(relation, name);
    *position = (uint32_t)found;
    if (found >= 0) return STATUS_OK;
    bind_error(binder, 0, SQLSTATE_UNDEFINED_COLUMN,
               "column \"%s\" of relation \"%s\" does not exist", name, relation->name);
    Suggestion suggestion = {.wanted = name};
    LIST_EACH (column, relation->columns) suggestion_consider(&suggestion, column->name);
    return suggestion.best ? error_hint(binder->error, "Perhaps you meant \"%s\".", suggestion.best)
                           : STATUS_FAILED;
}

// `value` is NULL for DEFAULT.
static Status assign_column(Binder *binder, NewRow *row, const char *name,
                            const Expression *value) {
    uint32_t position;
    TRY(find_written_column(binder, row->relation, name, &position));
    const ColumnDefinition *column = &row->relation->columns.items[position];
    if (row->values.items[position]) {
        return bind_error(binder, 0, SQLSTATE_SYNTAX_ERROR,
                          "multiple assignments to same column \"%s\"", name);
    }
    if (value && (column->is_generated || column->identity == IDENTITY_ALWAYS)) {
        return bind_error(binder, 0, SQLSTATE_GENERATED_ALWAYS,
                          "column \"%s\" can only be updated to DEFAULT", name);
    }
    value = value ? coerce_to_column(binder, value, column->type, name)
                  : column_default(binder, column);
    return ALLOCATED(row->values.items[position] = value);
}

static Status apply_assignment(Binder *binder, NewRow *row, const SyntaxAssignment *syntax) {
    const Syntax *source = syntax->value;
    if (source->kind == SYNTAX_DEFAULT)
        return assign_column(binder, row, syntax->columns.items[0], NULL);
    const Expression *value = syntax->is_row && source->kind == SYNTAX_SUBQUERY
                                  ? bind_row_subquery(binder, source)
                                  : bind_value(binder, source);
    TRY(ALLOCATED(value));
    ExpressionList values =
        syntax->is_row && is_row_value(value) ? row_value_fields(value) : EXPRESSIONS(value);
    if (values.count != syntax->columns.count) {
        return bind_error(binder, 0, SQLSTATE_SYNTAX_ERROR,
                          "number of columns does not match number of values");
    }
    for (uint32_t i = 0; i < values.count; i++)
        TRY(assign_column(binder, row, syntax->columns.items[i], values.items[i]));
    return STATUS_OK;
}

Status new_row_assign(Binder *binder, NewRow *row, SyntaxAssignmentList syntax, ColumnList old) {
    binder->level->clause = (Clause){"UPDATE", ALLOW_SUBQUERIES};
    LIST_EACH (assignment, syntax) {
        if (apply_assignment(binder, row, assignment) != STATUS_OK)
            return binder_locate(binder, assignment->position);
    }
    for (uint32_t i = 0; i < row->values.count; i++) {
        if (!row->values.items[i])
            TRY(ALLOCATED(row->values.items[i] = expression_column(binder->arena, old.items[i])));
    }
    return STATUS_OK;
}

Status list_stored_columns(Arena *arena, const Relation *relation, ColumnList *columns) {
    TRY(LIST_NEW(arena, columns, relation->columns.count));
    for (uint32_t i = 0; i < columns->count; i++) columns->items[i] = relation_column(relation, i);
    return STATUS_OK;
}

Status define_row_columns(Binder *binder, const Relation *relation, ColumnList *columns) {
    TRY(list_stored_columns(binder->arena, relation, columns));
    LIST_EACH (column, *columns) column->id = ++binder->query->last_column;
    return STATUS_OK;
}

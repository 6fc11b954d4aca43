// INSERT: which column each value goes to.
#include "bind/query/query.h"
#include "bind/value/value.h"
#include "bind/write/write.h"

typedef struct {
    Binder *binder;
    NameList names;
    SyntaxOverride override;
    NewRow row;
    NumberList positions; // In the table, of each of the source's columns.
} Insertion;

static Status place_columns(Insertion *insertion, uint32_t width) {
    Binder *binder = insertion->binder;
    const Relation *relation = insertion->row.relation;
    NameList names = insertion->names;
    ColumnSet named = {0};
    LIST_EACH (name, names) {
        uint32_t position;
        TRY(find_written_column(binder, relation, *name, &position));
        if (column_set_contains(named, stored_column_id(position))) {
            return bind_error(binder, 0, SQLSTATE_DUPLICATE_COLUMN,
                              "column \"%s\" specified more than once", *name);
        }
        TRY(column_set_add(binder->arena, &named, stored_column_id(position)));
        TRY(LIST_APPEND(binder->arena, &insertion->positions, position));
    }
    for (uint32_t i = 0; names.count == 0 && i < MIN(width, relation->columns.count); i++)
        TRY(LIST_APPEND(binder->arena, &insertion->positions, i));
    if (width == insertion->positions.count) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_SYNTAX_ERROR,
                      width > insertion->positions.count
                          ? "INSERT has more expressions than target columns"
                          : "INSERT has more target columns than expressions");
}

// What is stored for the source's column. `value` is NULL for DEFAULT.
static const Expression *stored_value(const Insertion *insertion, uint32_t source_column,
                                      const Expression *value) {
    Binder *binder = insertion->binder;
    const ColumnDefinition *column =
        &insertion->row.relation->columns.items[insertion->positions.items[source_column]];
    if (!value ||
        (column->identity != IDENTITY_NONE && insertion->override == SYNTAX_OVERRIDE_USER))
        return column_default(binder, column);
    bool is_reserved =
        column->identity == IDENTITY_ALWAYS && insertion->override == SYNTAX_OVERRIDE_NOTHING;
    if (!is_reserved && !column->is_generated)
        return coerce_to_column(binder, value, column->type, column->name);
    bind_error(binder, value->position, SQLSTATE_GENERATED_ALWAYS,
               "cannot insert a non-DEFAULT value into column \"%s\"", column->name);
    if (is_reserved) error_hint(binder->error, "Use OVERRIDING SYSTEM VALUE to override.");
    return NULL;
}

static Status take_rows(Insertion *insertion, Rows rows, const Plan **plan) {
    Binder *binder = insertion->binder;
    TRY(place_columns(insertion, rows.outputs.count));
    TRY(LIST_UNSHARE(binder->arena, &rows.outputs));
    for (uint32_t i = 0; i < rows.outputs.count; i++) {
        Output *output = &rows.outputs.items[i];
        TRY(ALLOCATED(output->value = stored_value(insertion, i, output->value)));
    }
    FieldList fields;
    return rows_to_table(binder, &rows, plan, &fields);
}

// Each cell is cast to its column's type alone, with no regard to the other rows.
static Status take_values(Insertion *insertion, SyntaxRowList syntax, const Plan **plan) {
    Binder *binder = insertion->binder;
    Cells cells;
    binder->level->clause =
        (Clause){"VALUES", syntax.count == 1 ? ALLOW_SUBQUERIES | ALLOW_SETS : ALLOW_SUBQUERIES};
    TRY(bind_cells(binder, syntax, true, &cells));
    TRY(place_columns(insertion, cells.width));
    for (uint32_t i = 0; i < cells.cells.count; i++) {
        cells.cells.items[i] = stored_value(insertion, i % cells.width, cells.cells.items[i]);
        if (cells.cells.items[i]) continue;
        SyntaxList row = syntax.items[i / cells.width];
        return binder_locate(binder, row.items[MIN(i % cells.width, row.count - 1)]->position);
    }
    ColumnList columns = {0};
    LIST_EACH (position, insertion->positions) {
        const ColumnDefinition *column = &insertion->row.relation->columns.items[*position];
        TRY(LIST_APPEND(binder->arena, &columns,
                        query_new_column(binder->query, column->type, column->name)));
    }
    return ALLOCATED(*plan = plan_cells(binder, cells, columns));
}

// The site's plan emits the source's columns, in their stored types.
static Status complete_rows(Insertion *insertion, Site *site, ModifyNode *modify) {
    Binder *binder = insertion->binder;
    for (uint32_t i = 0; i < insertion->positions.count; i++) {
        const Expression *value = expression_column(binder->arena, site->plan->columns.items[i]);
        TRY(ALLOCATED(insertion->row.values.items[insertion->positions.items[i]] = value));
    }
    TRY(new_row_add_defaults(binder, &insertion->row));
    return new_row_compute(site, &insertion->row, &modify->values);
}

static bool is_bare_values(const SyntaxQuery *query) {
    return query->kind == SYNTAX_QUERY_VALUES && query->ctes.count == 0 &&
           query->order_by.count == 0 && !query->limit && !query->offset;
}

Status bind_insert(Binder *binder, const SyntaxWrite *syntax, ModifyNode *modify,
                   const Plan **input) {
    Insertion insertion = {binder, syntax->columns, syntax->override};
    Site site = {binder};
    TRY(new_row_start(binder, modify->relation, &insertion.row));
    if (!syntax->source) {
        TRY(ALLOCATED(site.plan = plan_one_row(binder->arena)));
    } else if (is_bare_values(syntax->source)) {
        TRY(take_values(&insertion, syntax->source->rows, &site.plan));
    } else {
        Rows rows;
        TRY(bind_query(binder, syntax->source, &rows));
        TRY(take_rows(&insertion, rows, &site.plan));
    }
    TRY(complete_rows(&insertion, &site, modify));
    if (syntax->conflict && bind_on_conflict(binder, syntax, modify, &site) != STATUS_OK)
        return binder_locate(binder, syntax->conflict->position);
    *input = site.plan;
    return STATUS_OK;
}

Status bind_insert_rows(Binder *binder, NameList names, const Rows *rows, ModifyNode *modify,
                        const Plan **input) {
    Insertion insertion = {binder, names, SYNTAX_OVERRIDE_SYSTEM};
    Site site = {binder};
    TRY(new_row_start(binder, modify->relation, &insertion.row));
    TRY(take_rows(&insertion, *rows, &site.plan));
    TRY(complete_rows(&insertion, &site, modify));
    *input = site.plan;
    return STATUS_OK;
}

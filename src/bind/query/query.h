// bind/query/query.h: binds queries of each kind into plans.
#pragma once

#include "bind/binder.h"

typedef LIST(Rows) RowsList;

Status bind_query(Binder *binder, const SyntaxQuery *query, Rows *rows);

// Computes the outputs, so that the plan emits them and nothing else, each under its own id.
// An output of unknown type becomes text.
Status rows_to_table(Binder *binder, const Rows *rows, const Plan **plan, FieldList *fields);
Status rows_from_table(Binder *binder, const Plan *plan, FieldList fields, Rows *rows);
Status fields_from_columns(Arena *arena, ColumnList columns, FieldList *fields);

// Each of these leaves the query's WITH to its caller. All but the first leave ORDER BY and LIMIT.
Status bind_select(Binder *binder, const SyntaxQuery *query, Rows *rows);
Status bind_set_operation(Binder *binder, const SyntaxQuery *query, Rows *rows);
Status bind_values(Binder *binder, SyntaxRowList syntax, Rows *rows);

// Binds the first `count` arms of a set operation, as one.
Status bind_leading_arms(Binder *binder, const SyntaxSetOperation *set, uint32_t count, Rows *rows);
Status combine_arms(Binder *binder, const SyntaxSetOperation *set, RowsList arms, Rows *rows);
Status check_arm_width(Binder *binder, const SyntaxSetOperation *set, const Rows *first,
                       const Rows *other);

// The cells of a VALUES list, row by row, in a level that the caller has entered.
typedef struct {
    ExpressionList cells;
    uint32_t row_count, width;
} Cells;
// With `allows_default`, the cell of a DEFAULT is NULL.
Status bind_cells(Binder *binder, SyntaxRowList syntax, bool allows_default, Cells *cells);
// Casts each column's cells to one type, and defines the column. A column of rows becomes one for
// each field. `outputs` comes with the names, and gets the values, over the columns.
Status unify_cells(Binder *binder, const char *construct, Cells *cells, ColumnList *columns,
                   OutputList outputs);
ExpressionList cell_rows(Cells cells, uint32_t first, uint32_t count);
// The cells must have the types of the columns.
const Plan *plan_cells(Binder *binder, Cells cells, ColumnList columns);

// Fails if a recursive CTE has named itself since `recursive_read_count` had this value.
Status refuse_recursion(Binder *binder, uint32_t earlier_count, const char *construct);

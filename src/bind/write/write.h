// bind/write/write.h: INSERT, UPDATE and DELETE. Each gives the modify node whole new rows.
#pragma once

#include "bind/query/site.h"

// The rows are those of RETURNING.
Status bind_write(Binder *binder, const SyntaxQuery *query, Rows *rows);

// A new row in the making: a value for each of the table's columns, or NULL where none is given.
typedef struct {
    const Relation *relation;
    ExpressionList values;
} NewRow;

Status new_row_start(Binder *binder, const Relation *relation, NewRow *row);
// Gives every column that has no value its default. Generated columns are left.
Status new_row_add_defaults(Binder *binder, NewRow *row);
// Computes the generated columns from the others' values.
Status new_row_generate(Binder *binder, NewRow *row);
// Computes the row, in columns that are all different.
Status new_row_compute(Site *site, NewRow *row, ColumnList *columns);
// Applies a SET list. Columns that it leaves out keep their values in `old`.
Status new_row_assign(Binder *binder, NewRow *row, SyntaxAssignmentList syntax, ColumnList old);

const Expression *column_default(Binder *binder, const ColumnDefinition *column);
Status find_written_column(Binder *binder, const Relation *relation, const char *name,
                           uint32_t *position);
// New columns for a whole row of the table, or those that stored expressions read.
Status define_row_columns(Binder *binder, const Relation *relation, ColumnList *columns);
Status list_stored_columns(Arena *arena, const Relation *relation, ColumnList *columns);

// A stored expression, over these columns of a row of its table.
const Expression *read_from_row(Arena *arena, const Expression *stored, ColumnList row);

Status check_writable(Binder *binder, const Relation *relation);
Status bind_insert(Binder *binder, const SyntaxWrite *syntax, ModifyNode *modify,
                   const Plan **input);
// Inserts rows whose outputs go to the named columns, with identity values as they are given.
Status bind_insert_rows(Binder *binder, NameList names, const Rows *rows, ModifyNode *modify,
                        const Plan **input);
Status bind_on_conflict(Binder *binder, const SyntaxWrite *syntax, ModifyNode *modify, Site *site);
// Adds, in `columns`, the stored row that each proposed one collides with, or NULLs.
const Plan *join_conflicting_rows(Binder *binder, const ModifyNode *modify, const Plan *input,
                                  ColumnList columns);

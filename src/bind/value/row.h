// bind/value/row.h: row values.
// The engine has no record type. A row is a stand-in that holds its fields, and whatever uses it
// works on those: comparisons, keys, JSON. Where it must be one value, it is its text form.
#pragma once

#include "bind/binder.h"

// `presence` is true, or NULL when the row itself is NULL. Fields with no name get f1, f2, ...
const Expression *row_value_new(Binder *binder, const Expression *presence, OutputList fields,
                                bool is_constructor);
// The same row as the column of a table, where it no longer compares as a constructor.
const Expression *row_value_stored(Binder *binder, const Expression *row);
bool is_row_value(const Expression *value);

static inline const Expression *row_value_presence(const Expression *row) {
    return row->children.items[0];
}
static inline ExpressionList row_value_fields(const Expression *row) {
    return (ExpressionList){.items = row->children.items + 1, .count = row->children.count - 1};
}

// Makes one value of several. Where they are rows or NULL, it makes a row, field by field.
// `combine` gets a list that it may change and keep.
typedef const Expression *ValueCombiner(Binder *binder, ExpressionList values, void *state);
const Expression *combine_values(Binder *binder, const char *construct, ExpressionList values,
                                 ValueCombiner *combine, void *state);

const Expression *row_value_text(Binder *binder, const Expression *row);
const Expression *row_value_json(Binder *binder, const Expression *row);
const Expression *row_value_test_null(Binder *binder, const Expression *row, bool is_negated);
// The other side may be NULL instead of a row.
const Expression *row_value_compare(Binder *binder, Comparison comparison, const Expression *left,
                                    const Expression *right);

const Expression *bind_row_constructor(Binder *binder, const Syntax *syntax);
const Expression *bind_row_field(Binder *binder, const Syntax *syntax);
Status bind_row_fields(Binder *binder, const Syntax *syntax, OutputList *outputs); // `(row).*`.

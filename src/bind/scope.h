// bind/scope.h: what names mean, and which columns an expression has read.
#pragma once

#include "bind/binder.h"

const Expression *scope_bind_column(Binder *binder, const Syntax *syntax);
// Appends the columns of `*` or `t.*`.
Status scope_expand_star(Binder *binder, const Syntax *syntax, OutputList *outputs);
// `t.*` as one value.
const Expression *scope_bind_whole_row(Binder *binder, const Syntax *syntax);
bool scope_has_column(const Level *level, const char *name);

// The value of a field. It does not count as a reference.
const Expression *field_value(Arena *arena, const Field *field);
Status scope_note_named(Binder *binder, Column column); // For BindEnvironment.uses.
// The fields of a table's scan, without its hidden columns.
Status scope_table_range(Binder *binder, const Relation *relation, ColumnList columns,
                         const char *alias, Range *range);
// Gives the first fields new names. `kind` is for the error when there are too many.
Status scope_rename_fields(Binder *binder, FieldList *fields, NameList names, const char *kind,
                           const char *name);
// Appends ranges, or fails if a name would stand twice.
Status scope_add_ranges(Binder *binder, RangeList *ranges, RangeList more);

// Of the references from `start` on, drops the repeated ones and those to levels that have ended.
Status scope_settle_references(Binder *binder, uint32_t start);
// Whether a reference from `start` on is to one of these columns.
bool scope_has_read(const Binder *binder, uint32_t start, ColumnList columns);

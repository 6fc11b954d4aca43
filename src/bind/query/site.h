// bind/query/site.h: a point in a plan where values are computed. It adds the nodes that their
// subqueries and set functions need, and puts real expressions in the place of their stand-ins.
// It remembers what it added, so it serves only while its plan keeps all its columns.
#pragma once

#include "bind/binder.h"

typedef struct {
    const Expression *stand_in;
    const Expression *guard; // If set, it was computed only for the rows where this is true.
    AssignmentList columns; // From the subquery's own columns to those of the copy that was joined.
    const Expression *result; // Of a stand-in that has only one.
} PlacedSubquery;

typedef struct {
    Binder *binder;
    const Plan *plan;
    AssignmentList pending;  // Columns that the plan does not compute yet.
    HashIndex pending_index; // Of as many of those as there were at the last search.
    LIST(PlacedSubquery) subqueries;
    LIST(SetCall) set_calls;
    HashIndex set_call_index;
    const struct Branch *branch; // Around the part of a value that is being resolved.
} Site;

typedef LIST(const Expression **) ValueSlots;

// Computes the set functions in these values, side by side. Their other stand-ins may remain.
Status site_expand_sets(Site *site, ValueSlots values);
// Leaves no stand-in but rows. An ExpressionRewriter, whose state is the site.
Status site_resolve(Arena *arena, const Expression **value, void *site);
// Makes the value a column of the plan, or a row of such columns.
Status site_compute(Site *site, const Expression **value, const char *name);
// Computes each value, and appends its column unless the list has it.
Status site_compute_columns(Site *site, ExpressionList values, ColumnList *columns);
Status site_compute_order(Site *site, OrderKeyList keys, SortKeyList *order);
// Brings `plan` up to date with all that was computed.
Status site_flush(Site *site);

bool reads_any_column(const Expression *value, ColumnList columns);
// Keeps the rows for which a condition holds.
const Plan *filter_rows(Binder *binder, const Plan *plan, const Expression *condition);
// Keeps the first row, in some order, for each value of the keys.
const Plan *keep_first_rows(Binder *binder, const Plan *plan, ColumnList keys, SortKeyList order);
const Plan *plan_set_call(Binder *binder, const Plan *input, const Expression *call,
                          ColumnList defined);
// New columns for the results of a set function.
Status define_set_columns(Binder *binder, const Expression *call, ColumnList *columns);

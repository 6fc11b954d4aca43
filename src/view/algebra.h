// view/algebra.h: small operations on plans and expressions, shared by staging and by deltas.
#pragma once

#include "optimize/logical/properties.h"
#include "optimize/logical/scalar.h"
#include "plan/build.h"
#include "plan/walk.h"

bool reads_only(const Expression *expression, ColumnList columns); // True of a constant.
bool reads_any(const Expression *expression, ColumnList columns);
// Those of `columns` that any of the expressions reads.
Status columns_read(Arena *arena, ExpressionList expressions, ColumnList columns, ColumnList *read);
Status columns_add_new(Arena *arena, ColumnList *columns, ColumnList more); // Skips those it has.
Status columns_as_expressions(Arena *arena, ColumnList columns, ExpressionList *expressions);

// Moves the conditions that read only `columns` from `conditions` to the end of `taken`.
Status conditions_take(Arena *arena, ExpressionList *conditions, ColumnList columns,
                       ExpressionList *taken);
Status conditions_substitute(Arena *arena, ExpressionList *conditions, AssignmentList assignments);
Status conditions_rename(Arena *arena, ExpressionList *conditions, ColumnList from, ColumnList to);
// Appends `left IS NOT DISTINCT FROM right` for each pair.
Status conditions_add_matches(Arena *arena, ExpressionList *conditions, ColumnList left,
                              ColumnList right);

// Like the expression constructors, these pass on the NULL of a failure.
const Expression *compare_with_zero(Arena *arena, Comparison comparison, const Expression *number);
const Expression *is_not_null(Arena *arena, const Expression *value);
const Expression *convert(Arena *arena, const Expression *value, Type type);
const Expression *choose(Arena *arena, const Expression *condition, const Expression *when_true,
                         const Expression *otherwise);
const Expression *negate(Arena *arena, const Expression *number);

// Replaces `*plan` by a copy under new ids, and makes the conditions read the copy.
Status plan_copy_with(Query *query, const Plan **plan, ExpressionList *conditions);
// Gives the column that holds `expression`, and adds an assignment unless it is a bare column.
Status column_holding(Query *query, AssignmentList *assignments, const Expression *expression,
                      Column *column);
// Appends an assignment to a column that exists. Fails on the NULL of a failed constructor.
Status assign(Arena *arena, AssignmentList *assignments, Column column, const Expression *value);
// Emits a new column for each value.
const Plan *plan_compute(Query *query, const Plan *input, ExpressionList values);
// Emits the input's columns `from` under the ids of `to`.
const Plan *plan_rename(Arena *arena, const Plan *input, ColumnList from, ColumnList to);
const Plan *plan_union_arm(Arena *arena, const Plan *plan, uint32_t arm); // Under the union's ids.
const Plan *plan_below_row_wise(const Plan *plan); // Skips filters and projections.
// In a chain of one-input nodes, puts `replacement` in the place of `bottom`, and makes the
// projections above it pass `kept` on.
const Plan *plan_rebase(Arena *arena, const Plan *top, const Plan *bottom, const Plan *replacement,
                        ColumnList kept);
// Projections over a state table with no keys, which always has one row.
bool plan_reads_one_stored_row(const Plan *plan);
bool plan_has_join(const Plan *plan);
bool plan_only_passes(const Plan *plan); // A projection that computes nothing.

// If the plan is filters and projections over one scan, gives that scan with all the filters in
// it, and rewrites `expressions` to read it. Else gives NULL, and changes nothing.
Status plan_as_scan(Arena *arena, const Plan *plan, ExpressionList *expressions, const Plan **scan);
// Whether there is a scan, and one index could hold all its rows. Partitions each have their own.
static inline bool scan_has_one_order(const Plan *scan) {
    return scan && scan->scan.relation->kind != RELATION_PARTITIONED;
}
// Makes a scan also read a position such as POSITION_WEIGHT.
Status scan_add_position(Query *query, const Plan **scan, uint32_t position, Column *column);

// Equal values that print differently, such as 0 and -0, must stay apart where rows are counted.
// Adds a column that tells them apart to the plan and to `keys`, if any key needs one.
Status add_exact_key(Query *query, const Plan **plan, ColumnList *keys);

// Whether an index on the scan's table can have these keys, with the scan's filters as predicate.
bool index_can_hold(const Plan *scan, ExpressionList keys);

// optimize/reducer/partials.h: aggregates over rows that each stand for several rows of a join.
#pragma once

#include "optimize/optimizer.h"

// What one row of a plan contributes to one of the query's aggregates.
typedef struct {
    Assignment aggregate;
    const Expression *count, *sum; // Already weighted. An average has both.
    const Expression *extreme;     // Of an aggregate that ignores duplicates.
} Partial;

typedef struct {
    const Plan *plan;
    const Expression *weight; // NULL for one.
    LIST(Partial) partials;
} Weighted;

// Whether an aggregate can be computed in parts, and on rows that the join may yet drop.
bool aggregate_can_start_early(const Expression *call);
// Starts an aggregate that can be, and that reads only the plan's columns.
Status weighted_start(Arena *arena, Weighted *rows, Assignment aggregate);
Status weighted_join(Arena *arena, Weighted *left, const Weighted *right,
                     ExpressionList conditions);
// Leaves one row for each key. With `counts`, it is weighted by those that it replaces.
Status weighted_condense(Query *query, Weighted *rows, ColumnList keys, bool counts);
// Aggregates by the keys, and adds to `results` the value of each partial and each of `others`.
Status weighted_finish(Query *query, Weighted *rows, ColumnList keys, AssignmentList others,
                       AssignmentList *results);

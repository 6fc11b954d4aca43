// bind/query/guard.h: keeps a subquery from raising errors for rows that do not reach it.
// Its join runs before the CASE, COALESCE, AND or OR around it, and for all rows. So where it could
// fail on data, it is told which rows take its branch, and finds nothing for the others.
#pragma once

#include "bind/binder.h"

// The way down to a part of an expression. The parts before it hold no stand-ins any more.
typedef struct Branch {
    const struct Branch *outer;
    const Expression *parent;
    uint32_t position;
} Branch;

typedef bool ValueTest(const Expression *value);

bool is_conditional(const Expression *value);
// Whether it can fail other than by overflowing.
bool is_hazard(const Expression *value);
ValueTest *hazards_for_branch(const Branch *branch); // What a subquery there is guarded against.
bool is_volatile(const Expression *value);
// Sets `*is_found` if any expression in the tree passes the test, and else leaves it.
Status plan_find_value(Arena *arena, const Plan *plan, ValueTest *test, bool *is_found);

// Whether it needs the match of a row pattern, which no subquery's join can know.
bool reads_match(const Expression *value);

// True for the rows that reach the part. NULL if all do, or if that cannot be known beforehand.
Status guard_for_branch(Arena *arena, const Branch *branch, const Expression **guard);

// CASE WHEN condition THEN value END.
const Expression *only_if(Arena *arena, const Expression *condition, const Expression *value);

typedef struct {
    const Expression *is_reached;
    ValueTest *is_hazard;
    ColumnSet outer; // What the subquery reads from around it.
} Guard;

// Filters by the guard below each hazard.
Status guard_plan(Arena *arena, Guard *guard, const Plan **plan);
// For the test of an ANY, which also reads the subquery's `inner` columns.
Status guard_test(Arena *arena, Guard guard, ColumnList inner, const Expression **test);

// These keep a correlated subquery's hazards from the rows that no outer row matches.
Status guard_filters(Arena *arena, ColumnList outer, const Plan **plan);
Status guard_outputs(Arena *arena, ColumnList outer, const Plan **plan);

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

bool is_conditional(const Expression *value);
// Whether it can fail other than by overflowing, which no query guards against.
bool is_hazard(const Expression *value);
bool is_volatile(const Expression *value);
// Sets `*is_found` if any expression in the tree passes the test, and else leaves it.
Status plan_find_value(Arena *arena, const Plan *plan, bool (*test)(const Expression *),
                       bool *is_found);

// Whether it needs the match of a row pattern, which no subquery's join can know.
bool reads_match(const Expression *value);

// True for the rows that reach the part. NULL if all do, or if that cannot be known beforehand.
Status guard_for_branch(Arena *arena, const Branch *branch, const Expression **guard);
// Filters by the guard below each hazard.
Status guard_plan(Arena *arena, const Expression *guard, const Plan **plan);

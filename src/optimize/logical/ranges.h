// optimize/logical/ranges.h: the values of one expression for which conditions can be true.
// Contradictions, index ranges and partition pruning all come from these.
#pragma once

#include "expression/expression.h"

// A NULL bound is no bound.
typedef struct {
    const Value *low, *high;
    bool excludes_low, excludes_high;
} ValueRange;

typedef struct {
    LIST(ValueRange) ranges; // Ascending, disjoint, and none empty.
    bool has_null;
    bool is_exact; // The conditions are true for all of these values, and not only for no others.
} RangeSet;

Status ranges_of_condition(Arena *arena, const Expression *condition, const Expression *subject,
                           RangeSet *set);
Status ranges_of_conjuncts(Arena *arena, ExpressionList conjuncts, const Expression *subject,
                           RangeSet *set);
Status ranges_intersect(Arena *arena, Type type, RangeSet *set, RangeSet other);

static inline bool ranges_are_empty(RangeSet set) { return set.ranges.count == 0 && !set.has_null; }
static inline bool ranges_are_unbounded(RangeSet set) {
    return set.ranges.count == 1 && !set.ranges.items[0].low && !set.ranges.items[0].high;
}
bool range_is_point(Type type, const ValueRange *range);

// Whether every row that meets the conjuncts meets the condition.
Status conjuncts_imply(Arena *arena, ExpressionList conjuncts, const Expression *condition,
                       bool *is_implied);

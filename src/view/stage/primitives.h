// view/stage/primitives.h: aggregates in terms of the few that a stage can keep under retractions.
#pragma once

#include "view/circuit.h"

// Rewrites an aggregate node as a projection over one whose calls are primitive where they can be.
// A primitive call has no filter, and at most one argument that varies, which is a bare column.
Status reduce_to_primitives(Query *query, const Plan *aggregate, const Plan **reduced);

// The same for a window's sums and averages, so that none depends on where the adding starts.
Status reduce_window_sums(Query *query, const Plan *window, const Plan **reduced);

// False for a call that is not primitive.
bool primitive_kind(const Expression *call, AccumulatorKind *kind);

// `argument` is NULL to count rows.
const Expression *primitive_call(Arena *arena, AccumulatorKind kind, const Expression *argument);
// Of floating values, or of exact sums of them.
const Expression *weighted_exact_sum(Arena *arena, const Expression *argument,
                                     const Expression *weight);
// Puts partial results together, in their own type. No counts at all give NULL.
const Expression *merging_call(Arena *arena, AccumulatorKind kind, const Expression *partial);

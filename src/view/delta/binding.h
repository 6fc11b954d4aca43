// view/delta/binding.h: comparisons that give one side of a join a value to look up.
#pragma once

#include "view/algebra.h"

// The condition `inner <comparison> outer`.
typedef struct {
    const Expression *inner, *outer;
    Comparison comparison;
} Binding;

// False unless one operand reads the inner columns alone, and the other at most the outer ones.
bool binding_find(const Expression *condition, ColumnList outer, ColumnList inner,
                  Binding *binding);

static inline bool binding_is_equality(const Binding *binding) {
    return binding->comparison == COMPARE_EQUAL || binding->comparison == COMPARE_NOT_DISTINCT;
}
static inline bool binding_is_range(const Binding *binding) {
    return binding->comparison >= COMPARE_LESS && binding->comparison <= COMPARE_GREATER_EQUAL;
}

// Whether the expression is NULL where all its columns are, as in the padding of an outer join.
bool is_null_when_padded(const Expression *expression);

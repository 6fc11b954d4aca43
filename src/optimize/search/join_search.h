// optimize/search/join_search.h: what a nested loop can search by, among its conditions.
#pragma once

#include "optimize/search/memo.h"

static inline bool expression_is_inequality(const Expression *expression) {
    return expression->kind == EXPRESSION_COMPARE && expression->comparison >= COMPARE_LESS &&
           expression->comparison <= COMPARE_GREATER_EQUAL;
}

// Sets the `search` of a nested loop that knows which side it holds, or leaves it NULL. The inputs
// are extended by the columns that the search reads.
Status join_find_search(Optimizer *optimizer, Plan *loop);

// optimize/search/join_search.h: what a nested loop can search by, among its conditions.
#pragma once

#include "optimize/search/memo.h"

// Sets the `search` of a nested loop that knows which side it holds, or leaves it NULL. The inputs
// are extended by the columns that the search reads.
Status join_find_search(Optimizer *optimizer, Plan *loop);

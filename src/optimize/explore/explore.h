// optimize/explore/explore.h: the rewrites that pay only sometimes. Each adds another plan to a
// group of the memo, and cost decides.
#pragma once

#include "optimize/search/memo.h"

// Leaves `*rewritten` NULL if the rewrite does not apply, or clearly cannot pay.
typedef Status Exploration(Memo *memo, const Plan *plan, const Plan **rewritten);
Exploration aggregate_on_each_segment, aggregate_one_input_early, aggregate_before_dimensions;

// optimize/validate.h: checks a finished plan on its own, without trusting the search.
#pragma once

#include "plan/plan.h"

// Fails with XX000, and names the node that is at fault.
Status validate_plan(Arena *arena, const PlanRoot *root, uint32_t segment_count);

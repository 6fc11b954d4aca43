// optimize/search/enforcers.h: sorts, motions, spools and partition selectors.
// Each stands on its own group's winner for the same requirement less one property.
#pragma once

#include "optimize/search/operators.h"

// Offers the property's enforcer, unless that would undo another property that is required.
Status enforce(Memo *memo, Winner *best, Property property);

// Takes the plan if it meets the requirement, and is the cheapest so far.
Status winner_offer(Memo *memo, Winner *best, const Plan *node, const Winner **inputs,
                    PhysicalProperties delivered, double cost);

static inline double cost_on_one_segment(const Memo *memo, Cost cost, double share,
                                         bool is_spread) {
    double total = cost.start + cost.run * share;
    return is_spread ? total / memo->segment_count : total;
}

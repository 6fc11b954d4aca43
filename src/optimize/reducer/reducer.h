// optimize/reducer/reducer.h: the candidate that answers an aggregate over a join by semijoins.
#pragma once

#include "optimize/search/memo.h"

bool reducer_is_allowed(const Memo *memo);

// Comes before the search. Puts a DISTINCT on the joins that are only tested for having a row.
Status reducer_expose_existence(const Memo *memo, const Plan **plan);

// Adds it to the group of an aggregate, if it can serve. Sets `*suffices` if no order of the joins
// could be enough cheaper to pay for looking.
Status implement_reducer(Memo *memo, Group *group, bool *suffices);

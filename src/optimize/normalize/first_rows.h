// optimize/normalize/first_rows.h: a correlated subquery that wants only the first rows in some
// order, such as the latest price before a date, reads just those from an index for each outer
// value. Joining all its rows first could take the product of the two tables.
#pragma once

#include "optimize/normalize/normalize.h"

// For a limit, or a min or max, over a correlated filter of one table. Gives a lookup that yields
// the rows of the filter that the node needs, or NULL if no index can.
Status find_first_rows(Optimizer *optimizer, const Plan *plan, const ScanNode **lookup);

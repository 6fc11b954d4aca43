// optimize/search/access.h: the ways into a table: its indexes, and its partitions.
#pragma once

#include "optimize/search/memo.h"

// Whether a scan may go through the index at all.
Status index_is_usable(Optimizer *optimizer, const ScanNode *scan, const IndexDefinition *index,
                       bool *is_usable);
// The width of the scan's columns that the index lacks. Zero if it covers the scan.
double index_missing_width(const ScanNode *scan, const IndexDefinition *index);

// Moves from `*conditions` into the range those that fix the index's next key, or else bound it,
// by values that read none of the scan's columns. `*is_fixed` says whether a later key can follow.
Status index_extend_range(Arena *arena, const Plan *scan, const Expression *key,
                          ExpressionList *conditions, IndexRange *range, bool *is_fixed);

// A logical plan that scans each of the partitions as a table of its own.
Status partitions_expand(Optimizer *optimizer, const Plan *scan, RelationList partitions,
                         const Plan **plan);
// A logical plan that joins the scan to the one row of the parameters that its partition keys must
// equal, so that they can select partitions as the plan runs. NULL if there are none.
Status partitions_join_parameters(Optimizer *optimizer, const Plan *scan, const Plan **plan);
// A selector for a partitioned scan below the streamed side of a hash join, or NULL.
Status partitions_find_selector(Optimizer *optimizer, const Plan *join,
                                const SelectorNode **selector);

// What it costs to find the partitions of one probe by an index's first keys, and to enter them.
Status partitions_probe_cost(Optimizer *optimizer, const Plan *scan, const IndexLayout *layout,
                             uint32_t key_count, double *cost);

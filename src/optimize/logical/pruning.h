// optimize/logical/pruning.h: what a predicate on its partition keys leaves of a table.
#pragma once

#include "optimize/optimizer.h"

// The partitions that can hold rows which pass the scan's filters.
Status partitions_prune(Optimizer *optimizer, const Plan *scan, RelationList *partitions);
// The conjuncts of a partition's condition that read only the scan's columns, in its terms.
Status partition_conjuncts(Optimizer *optimizer, const ScanNode *scan, const Relation *partition,
                           ExpressionList *conjuncts);

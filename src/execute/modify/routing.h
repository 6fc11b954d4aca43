// execute/modify/routing.h: finds the partition that each new row belongs in.
#pragma once

#include "execute/distribute/router.h"
#include "execute/modify/target.h"

typedef struct {
    const Relation *relation;
    TargetList targets;   // The relation itself, or each of its partitions.
    const Program *bound; // If the relation is itself a partition.
    const Router *router; // If it is partitioned.
} Routing;

Status routing_compile(Compiler *compiler, Operator *self, const Relation *relation,
                       Routing *routing);

// Whether some row might not belong in the first target.
static inline bool routing_is_needed(const Routing *routing) {
    return routing->bound || routing->router;
}

// Gives each row the number of its target, or fails with 23514.
Status routing_find(const Routing *routing, Lane *lane, const Batch *rows, uint32_t **numbers);

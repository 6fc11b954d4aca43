// execute/distribute/router.h: finds the partition that holds a key.
#pragma once

#include "execute/compile.h"

#define NO_PARTITION UINT32_MAX

typedef struct Router Router;

// Gives NULL for a table that is not partitioned.
Status router_compile(Compiler *compiler, Operator *self, const Relation *relation,
                      const Router **router);
// The rows have the table's columns, of which only the keys are read. Each gets a position among
// catalog_leaves, or NO_PARTITION.
Status router_find(const Router *router, Lane *lane, const Batch *rows, uint32_t *numbers);

// execute/modify/conflict.h: INSERT ... ON CONFLICT. Rows go one at a time, since each may conflict
// with the ones before it.
#pragma once

#include "execute/modify/routing.h"

typedef struct {
    const OnConflict *node;
    const Routing *routing;
    const Program *condition, *assignments; // Over the input's columns, then the existing row's.
} Conflict;

Status conflict_compile(Compiler *compiler, Operator *self, ColumnList input,
                        const Routing *routing, Conflict *conflict);

// Inserts a checked row, updates the one that is in its way, or does nothing. `input` and `*row`
// have one row. Afterwards `*row` is what was stored, or has no rows.
Status conflict_write(const Conflict *conflict, const Run *run, const Target *target, Lane *lane,
                      const Batch *input, Batch *row);

// execute/window/partitions.h: sorted input, held in memory and cut into partitions.
// Window and pattern operators collect it in `advance`, then make phases of its morsels. A morsel
// is a run of whole partitions, so lanes share nothing and the rows keep their order.
#pragma once

#include "execute/compile.h"
#include "execute/rows/rows.h"

typedef struct {
    Rows rows;   // With the input's columns.
    Row *starts; // Each partition's first row, then the count of rows.
    uint32_t count;
    uint32_t *morsel_starts; // Each morsel's first partition, then the count of partitions.
    size_t morsel_count;
} Partitions;

// Compiles the input of a window or pattern node. The result is an input to add, and has the
// columns that `Partitions.rows` will have.
Status compile_partitions(Compiler *compiler, const Plan *plan, Operator **holder);
// The same, with only the given columns.
Status compile_partitions_of(Compiler *compiler, const Plan *plan, ColumnList columns,
                             Operator **holder);

// Gives the next partitions, which last until the next call: all of them, unless they do not fit in
// memory. No morsels is the end.
Status partitions_collect(Operator *holder, const Partitions **partitions);

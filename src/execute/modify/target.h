// execute/modify/target.h: the tables that a write can reach, and what their rows must satisfy.
// Here a batch of `rows` has all of a table's columns, in order.
#pragma once

#include "execute/compile.h"
#include "execute/rows/rows.h"

typedef struct {
    const Relation *relation;
    ColumnList columns;
    NumberList not_null;
    CheckList checks;
    const Program *check_program;
    const Program *bound; // True for the rows that belong in it. NULL unless it is a partition.
    struct Arbiters *arbiters;
} Target;
typedef LIST(Target) TargetList;

// The relation itself, or each of its partitions.
Status targets_compile(Compiler *compiler, Operator *self, const Relation *relation,
                       TargetList *targets);

// Enforces NOT NULL and CHECK.
Status target_check(const Target *target, Lane *lane, const Batch *rows);

// Gives each row the number of the target that it belongs in, or fails with 23514.
Status targets_route(TargetList targets, const Relation *relation, Lane *lane, const Batch *rows,
                     uint32_t **numbers);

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
    struct Arbiters *arbiters;
} Target;
typedef LIST(Target) TargetList;

Status target_compile(Compiler *compiler, Operator *self, const Relation *relation, Target *target);

// Enforces NOT NULL and CHECK.
Status target_check(const Target *target, Lane *lane, const Batch *rows);

// Adds a row's values to the error that it caused.
Status show_failing_row(Context *context, const Batch *rows, Row row);

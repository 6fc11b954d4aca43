// optimize/reducer/steps.h: spells a schedule out as a reducer's steps.
#pragma once

#include "optimize/reducer/schedule.h"

// A PLAN_REDUCED, which emits a member's read columns, and in a core its keys.
typedef struct {
    uint32_t member;
    const Plan *plan;
    Column weight; // Its id is zero if every row counts once.
} Leaf;

typedef struct {
    const Plan *plan; // Logical.
    bool is_scan;
    double rows; // That key sets leave of a scan.
} ReducerInput;

typedef struct {
    ReducerNode *node;
    LIST(ReducerInput) inputs;
    LIST(Leaf) leaves; // In the order in which the body is to read them.
} ReducerProgram;

Status reducer_program_build(Optimizer *optimizer, const ReducerGraph *graph,
                             const Schedule *schedule, ReducerProgram *program);

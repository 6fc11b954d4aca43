// execute/reducer/step.h: the operators of a reducer, one for each step of its plan.
// A step that emits stands in the body, and rows stream through it. Any other is a sink, which the
// reducer runs once a leaf asks for rows, and which stays open for as long as the reducer does.
#pragma once

#include "execute/compile.h"
#include "execute/reducer/message.h"

typedef struct Step Step;

typedef struct Reducer {
    Operator base;
    Step **steps;
} Reducer;

typedef struct {
    Arena *arena;
    Message *messages;
    uint32_t next_step; // All before it that others depend on are done.
    bool is_empty;      // A relation is, and so the join is.
} ReducerState;

typedef LIST(BatchKey) BatchKeyList;

// A set that is offered to the scans below the step.
typedef struct {
    uint32_t message;
    JoinFilter filter;
} OfferedSet;

struct Step {
    Operator base;
    Reducer *reducer;
    const ReducerStep *plan;
    BatchKeyList tests, sends, factors, divisors;
    LIST(OfferedSet) offered;
    int32_t weight_position; // In its source, or -1.
    NumberList kept;         // Positions in its source. The one past those is the weight's.
    // In its latest run, for EXPLAIN ANALYZE.
    bool has_run;
    _Atomic uint64_t row_count;
};

// Call it for a step's source first.
Status compile_step(Compiler *compiler, Reducer *reducer, uint32_t number);
// Runs a step that does not emit.
Status step_run(Step *step);

// Runs the steps that a leaf depends on, unless that has been done.
Status reducer_catch_up(Reducer *reducer, const Step *leaf);

// plan/reducer.h: a program of semijoins over the relations of a join (after Yannakakis).
//
// A PLAN_REDUCER has one input for each relation, and then a body, whose rows are its own. The
// body reads what is left of the relations through PLAN_REDUCED leaves.
//
// Join columns fall into classes of equal ones, and the relations form a forest whose edges are
// classes. The first sweep goes from the leaves to the roots, which it reduces fully. The second
// goes down to the relations that the body reads. Where the join has a cycle, or the body needs
// columns of several relations at once, there are several roots, and the body joins them.
//
// The sweeps are spelled out as steps. A step reads one relation, keeps the rows whose keys are in
// the sets of earlier steps, and sends messages of its own. Where duplicates matter, messages also
// tally how many joined rows each key stands for, and a row gets a weight.
#pragma once

#include "plan/plan.h"

#define REDUCER_NONE UINT32_MAX

typedef struct {
    const char *name;
    NumberList classes;
    uint32_t parent; // A later relation, or REDUCER_NONE.
    NumberList edge; // The classes that it shares with its parent. None between two trees.
} ReducerRelation;

typedef struct {
    bool is_tally;
    // Of a tally: an earlier set with all its keys. REDUCER_NONE if its key has no columns.
    uint32_t domain;
    bool packs_key;         // Its key is two integers of at most 32 bits.
    double expected_probes; // Of a set.
} ReducerMessage;

typedef struct {
    uint32_t message;
    ColumnList key;
    bool is_left_to_scan; // The input is a scan, which makes this test.
} MessageUse;
typedef LIST(MessageUse) MessageUseList;

typedef enum {
    SWEEP_EARLY, // Ahead of the relation's turn, because its keys thin out the scans before that.
    SWEEP_FIRST,
    SWEEP_SECOND,
} Sweep;

typedef struct {
    uint32_t relation;
    Sweep sweep;
    uint32_t source; // The earlier step whose rows it reads, or REDUCER_NONE for the input's.
    MessageUseList tests, sends;
    // A row's weight is that of its source, or 1, times `factors` and divided by `divisors`.
    MessageUseList factors, divisors;
    Column weight; // Its id is zero if every row counts once.
    ColumnList kept;
    bool holds; // It stores its `kept` columns for a later step.
    bool emits; // It runs as a leaf of the body. If it sends, the body reads it before any other.
} ReducerStep;

typedef struct ReducerNode {
    uint32_t class_count;
    bool uses_indexes; // A scan may look up the keys of a small set.
    LIST(ReducerRelation) relations;
    LIST(ReducerMessage) messages;
    LIST(ReducerStep) steps;
} ReducerNode;

static inline const Plan *reducer_body(const Plan *reducer) {
    return reducer->inputs.items[reducer->inputs.count - 1];
}

// An index whose first key is the column, and that has every row. NULL if there is none.
const IndexDefinition *relation_index_on(const Relation *relation, uint32_t position);
// In about nanoseconds: testing one row against a key set, and fetching rows by key instead. The
// planner expects a scan to choose by these, and the scan does once it knows the set.
#define KEY_TEST_COST 0.6
static inline double key_lookup_cost(double key_count, double row_count) {
    return 500 * key_count + 300 * row_count;
}

void reducer_describe(Buffer *text, const ReducerNode *reducer);
// Checks the forest, and that each step has the rows, columns and messages that it uses.
Status reducer_validate(Arena *arena, const Plan *plan);

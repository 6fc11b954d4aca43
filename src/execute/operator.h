// execute/operator.h: what every physical operator implements, and what it can call.
//
// Operators form a tree, like the plan. A subtree yields its rows in phases. A phase has one
// source, cut into morsels. Lanes, one a thread, claim the morsels in order and push each batch up
// through the source's consumers until it reaches a sink. An operator plays any of these parts:
// - a source: `advance` starts its phases, then `begin` and `read` yield each morsel;
// - a step: `transform` changes a batch in place, or `accept` and `emit` turn it into several;
// - a sink: it hands a function to pipeline_drain, usually from its own `advance`.
// Rows are in order by phase, then by morsel. Nothing runs until it is asked for, so an operator
// that does not advance an input skips that whole subtree.
//
// An operator's own struct is fixed once compiled. What a run changes lives in its `state`, and in
// one `local` for each lane. Closing zeroes both and frees the arenas that it borrowed, after which
// it can run again.
#pragma once

#include <pthread.h>

#include "data/cutoff.h"
#include "execute/execute.h"

typedef struct Operator Operator;
typedef LIST(Operator *) OperatorList;

// One thread's place in a pipeline. Lane 0 runs on the thread that asked for the rows.
typedef struct Lane {
    Context *context;
    uint32_t index;
    size_t morsel;         // Counted through all the pipeline's phases.
    Arena scratch;         // For batches. Rewound before each `read` or `emit`.
    Evaluation evaluation; // In `scratch`.
    const Cutoff *cutoff;  // Set by a sink that pushed an order down, once it has enough rows.

    // The scheduler's own.
    struct Pending *pending;
    ArenaMark base;
    Arena cache_arena;
    EvaluationCache cache;
    bool is_large;
    struct Lane *next_free;
} Lane;

// What the operators of one executable share. Below a motion, each segment has a run of its own.
typedef struct Run {
    struct Run *next;     // Of the same executable.
    uint32_t rival_count; // How many other segments run beside it, and need as much memory.
    RunOptions options;
    Context *context; // Of the thread that drives the run.
    const Plan *counted_modify;
    uint64_t changed_rows;
    _Atomic uint64_t dictionary_count;

    // The scheduler's own.
    bool is_parallel; // Lanes are running, so the free arenas need the lock.
    pthread_mutex_t lock;
    struct PooledArena *free_arenas;
    Lane *free_lanes;
    uint64_t timed_nanoseconds; // Of the driving thread, already charged to some operator.
} Run;

typedef struct {
    Operator *source; // NULL when there are no more phases.
    size_t morsel_count;
    bool is_backward; // Its morsels are best claimed from the last. Only if an order was pushed.
} Phase;

// That a sink wants only the first rows by some column, and takes morsels in any order.
typedef struct {
    Context *context; // The compiler's.
    Direction direction;
} OrderHint;

// The values that a join holds in one key. Scans that start once they are known skip other rows.
typedef struct {
    Arena *arena;        // The query's.
    double scanned_rows; // How many rows the scans that took the filter have.
    const KeySet *keys;  // NULL while there is no set.
    bool is_required;    // Else a scan may drop the test while it rejects few rows.
    bool allows_lookup;  // A scan may fetch the rows by an index, and so in another order.
} JoinFilter;

typedef struct {
    uint32_t column; // Its position.
    const JoinFilter *filter;
} PlacedFilter;
typedef LIST(PlacedFilter) PlacedFilterList;

// Yields the next batch, which may have no rows. Sets `*is_last` if no more will follow.
typedef Status BatchProducer(Operator *self, Lane *lane, Batch *batch, bool *is_last);

typedef struct {
    size_t size, state_size, local_size; // `size` is of the struct that starts with the Operator.

    // Starts the next phase: its own, or one of an input that streams through it. `*phase` comes
    // zeroed. It is not called again after the end. NULL passes on the phases of input 0.
    Status (*advance)(Operator *self, Phase *phase);
    // What `begin` and `accept` put in the scratch arena lasts until their last batch is done.
    Status (*begin)(Operator *self, Lane *lane, size_t morsel);
    BatchProducer *read;

    Status (*transform)(Operator *self, Lane *lane, Batch *batch);
    Status (*accept)(Operator *self, Lane *lane, const Batch *batch);
    BatchProducer *emit;

    bool reads_stream; // Its `read` pulls from a Stream, whose time is not its own.

    // While compiling: passes a key filter on one of its columns down to the scans, where dropping
    // rows early changes nothing else. May be NULL.
    Status (*push_filter)(Operator *self, ColumnId column, JoinFilter *filter);
    // While compiling: passes a hint about one of its columns down to the scans of its pipeline.
    // For steps that treat each row apart. May be NULL.
    Status (*push_order)(Operator *self, ColumnId column, OrderHint hint);
    // Adds to what EXPLAIN ANALYZE says. It is called after closing. May be NULL.
    void (*describe)(const Operator *self, Buffer *text);
} OperatorClass;

typedef struct {
    _Atomic uint64_t rows, nanoseconds, spilled_bytes;
    uint64_t loops;
} Measures;

struct Operator {
    const OperatorClass *class;
    Run *run;
    const Plan *plan;   // The node that it works for, perhaps as one of several.
    ColumnList columns; // Of its batches. It has at least the plan's, in any order.
    OperatorList inputs;
    Operator *consumer; // The step that its batches go to. NULL if they go to a sink.
    bool is_serial;     // While set, a pipeline through it uses lane 0 alone.
    bool is_retained;   // It outlasts the rounds of a recursion: closing leaves it alone.

    PlacedFilterList guards; // What its `read` or `emit` yields must pass these.

    void *state;
    uint32_t stage; // For `advance` to count with. Zero at the start.
    uint32_t lane_count;
    Measures measures;

    // The scheduler's own.
    bool is_open, is_exhausted, checks_stack;
    void *first_local;
    char *other_locals, *locals_block;
    struct PooledArena *arenas;
    Operator *created_before;
};

enum { CACHE_LINE_SIZE = 64 };

// For any index below `lane_count`.
static inline void *operator_local_at(const Operator *self, uint32_t index) {
    if (index == 0) return self->first_local;
    return self->other_locals + (index - 1) * align_up(self->class->local_size, CACHE_LINE_SIZE);
}
static inline void *operator_local(const Operator *self, const Lane *lane) {
    return operator_local_at(self, lane->index);
}

// Only advancing does this by itself. An operator that is used in another way must be opened.
void operator_open(Operator *self);
Status operator_advance(Operator *self, Phase *phase);
// With its inputs. Harmless if it is not open.
void operator_close(Operator *self);

Arena *operator_take_arena(Operator *self, Context *context); // NULL on failure.
// Makes `*arena`, which starts as NULL in a state or a local, an arena that lasts until the
// operator closes, and points it at the thread that is about to use it.
static inline Status operator_arena(Operator *self, Context *context, Arena **arena) {
    if (!*arena) {
        *arena = operator_take_arena(self, context);
        if (!*arena) return STATUS_FAILED;
    }
    (*arena)->context = context;
    return STATUS_OK;
}

// How many bytes an operator may hold before it spills.
size_t operator_memory_budget(const Operator *self);

// The first of `count` dictionary ids that no other vector has.
uint64_t operator_new_dictionary_ids(const Operator *self, uint32_t count);

// For a `read` or `emit` that made two batches at once: this one follows the one that it returns,
// which must not be its last.
Status lane_postpone(Lane *lane, Operator *producer, const Batch *batch);

// For an `advance` with one phase of its own.
static inline Status operator_phase(Operator *self, size_t morsel_count, Phase *phase) {
    *phase = (Phase){self, morsel_count};
    return STATUS_OK;
}

// For the scheduler.
Status operator_widen(Operator *self, uint32_t lane_count);
void run_release_arenas(Run *run);
uint64_t measure_now(void);

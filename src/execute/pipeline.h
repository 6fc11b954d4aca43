// execute/pipeline.h: the scheduler. It runs a subtree's phases, into a sink or for a reader.
// A phase of one morsel runs on the calling thread, and wakes no other.
#pragma once

#include "base/thread_pool.h"
#include "execute/operator.h"

// Each lane gets its morsels in rising order, unless the sink pushed an order down, and the batches
// of a morsel in theirs.
typedef struct {
    Operator *owner; // It gets a local for each lane.
    Status (*consume)(Operator *owner, Lane *lane, const Batch *batch);
    Status (*end_morsel)(Operator *owner, Lane *lane); // Also of an empty one. May be NULL.
    // Called on the driving thread before each phase's rows. May be NULL.
    Status (*start_phase)(Operator *owner, size_t morsel_count);
} Sink;

// Pushes all the input's rows into the sink, in parallel, then closes the input.
Status pipeline_drain(Operator *input, const Sink *sink);
// The same, but the sink gets every batch in order on lane 0. The input still runs in parallel.
Status pipeline_drain_in_order(Operator *input, const Sink *sink);
// Pushes the rows of one phase into the sink, in parallel.
Status pipeline_drain_phase(const Phase *phase, const Sink *sink);

// Pulls a subtree's rows in order. It works ahead on other threads by a bounded amount, and only
// once the first morsel has not been enough. `(Stream){.input = input}` is ready to read.
typedef struct {
    Operator *input;
    Lane *lane;
    Phase phase;
    size_t next_morsel, morsel_base;
    struct ReadAhead *ahead;
} Stream;

// Starts a stream that stops when its owner closes.
Status stream_start(Stream *stream, Operator *owner, Operator *input);
// Only the driving thread reads. The batch lasts until the next call. No rows is the end.
Status stream_next(Stream *stream, Batch *batch);
void stream_stop(Stream *stream); // Leaves the input open. Harmless when repeated.

// Calls `task` for each item, in parallel unless `row_count` is too small to pay for that.
Status pipeline_each(Operator *owner, size_t item_count, size_t row_count, ItemTask *task,
                     void *shared);

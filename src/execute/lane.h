// execute/lane.h: the scheduler's inner loop, which takes one morsel through a pipeline's steps.
// It can stop after any batch and go on later, even on another thread.
#pragma once

#include "execute/operator.h"

// Only the driving thread takes and returns lanes.
Status lane_take(Run *run, uint32_t index, Lane **lane);
void lane_return(Run *run, Lane *lane); // Takes NULL.
void run_release_lanes(Run *run);

static inline void lane_attach(Lane *lane, Context *context) {
    lane->context = lane->scratch.context = lane->cache_arena.context = context;
}

static inline void lane_rewind(Lane *lane, ArenaMark mark) {
    enum { LARGE_SCRATCH_SIZE = 128 * 1024 };
    lane->is_large |= lane->scratch.size > LARGE_SCRATCH_SIZE;
    arena_rewind(&lane->scratch, mark);
}

// `base` is how many morsels the pipeline's earlier phases had.
Status lane_begin(Lane *lane, const Phase *phase, size_t morsel, size_t base);
// The next batch to come out of the last step. No rows is the morsel's end.
Status lane_pull(Lane *lane, Batch *batch);

// How many lanes the rest of a phase can use. Gives its operators a local for each.
Status phase_widen(const Phase *phase, size_t next_morsel, uint32_t *lane_count);

#include "execute/lane.h"

#include "base/thread_pool.h"
#include "data/bulk.h"

enum { FIRST_SCRATCH_SIZE = 8 * 1024, FEW_ROWS = 8 };

// A source, or a step that has accepted a batch, with more batches to give.
typedef struct Pending {
    struct Pending *below;
    Operator *producer;
    BatchProducer *next;
    ArenaMark mark;
} Pending;

typedef struct {
    Pending pending;
    Batch batch;
} Postponed;

static void destroy_lane(Lane *lane) {
    arena_release(&lane->scratch);
    arena_release(&lane->cache_arena);
    memory_free(lane);
}

// The first block stays in use, so that a small batch never has to look for one.
static Status create_lane(Context *context, Lane **result) {
    Lane *lane;
    TRY(HEAP_NEW(context, lane, 1));
    lane_attach(lane, context);
    char *start = arena_take(&lane->scratch, FIRST_SCRATCH_SIZE);
    if (!start) {
        destroy_lane(lane);
        return STATUS_FAILED;
    }
    lane->scratch.next = start;
    lane->base = arena_mark(&lane->scratch);
    lane->cache.arena = &lane->cache_arena;
    lane->evaluation = (Evaluation){.scratch = &lane->scratch, .cache = &lane->cache};
    *result = lane;
    return STATUS_OK;
}

Status lane_take(Run *run, uint32_t index, Lane **result) {
    Lane *lane = run->free_lanes;
    if (lane) {
        run->free_lanes = lane->next_free;
    } else {
        TRY(create_lane(run->context, &lane));
    }
    lane_attach(lane, run->context);
    lane->index = index;
    lane->morsel = 0;
    lane->cutoff = NULL;
    lane->evaluation.parameters = run->options.parameters;
    *result = lane;
    return STATUS_OK;
}

void lane_return(Run *run, Lane *lane) {
    if (!lane) return;
    lane_attach(lane, run->context);
    lane->pending = NULL;
    lane_rewind(lane, lane->base);
    if (lane->cache_arena.block) {
        arena_reset(&lane->cache_arena);
        lane->cache = (EvaluationCache){.arena = &lane->cache_arena};
    }
    lane->next_free = run->free_lanes;
    run->free_lanes = lane;
}

void run_release_lanes(Run *run) {
    while (run->free_lanes) {
        Lane *lane = run->free_lanes;
        run->free_lanes = lane->next_free;
        destroy_lane(lane);
    }
}

static inline Status push_pending(Lane *lane, Operator *producer, BatchProducer *next) {
    Pending *pending;
    TRY(ARENA_TAKE(&lane->scratch, pending, 1));
    *pending = (Pending){lane->pending, producer, next, arena_mark(&lane->scratch)};
    lane->pending = pending;
    return STATUS_OK;
}

static Status yield_postponed(Operator *self, Lane *lane, Batch *batch, bool *is_last) {
    *batch = ((const Postponed *)lane->pending)->batch;
    *is_last = true;
    return STATUS_OK;
}

Status lane_postpone(Lane *lane, Operator *producer, const Batch *batch) {
    Postponed *postponed;
    TRY(ARENA_TAKE(&lane->scratch, postponed, 1));
    *postponed =
        (Postponed){{lane->pending, producer, yield_postponed, arena_mark(&lane->scratch)}, *batch};
    lane->pending = &postponed->pending;
    return STATUS_OK;
}

Status lane_begin(Lane *lane, const Phase *phase, size_t morsel, size_t base) {
    Operator *source = phase->source;
    lane_rewind(lane, lane->base);
    lane->morsel = base + morsel;
    if (source->class->begin) TRY(source->class->begin(source, lane, morsel));
    return push_pending(lane, source, source->class->read);
}

static void charge(Operator *self, uint32_t row_count, uint64_t *clock) {
    uint64_t now = measure_now();
    self->measures.rows += row_count;
    self->measures.nanoseconds += now - *clock;
    *clock = now;
}

static NEVER_INLINE Status apply_guards(const Operator *producer, Lane *lane, Batch *batch) {
    Row *rows;
    uint32_t count = batch->row_count;
    TRY(ALLOCATED(rows = arena_copy(&lane->scratch, rows_in_order(), (count + 16) * sizeof *rows)));
    LIST_EACH (guard, producer->guards) {
        const KeySet *keys = guard->filter->keys;
        if (keys)
            TRY(key_set_select(&lane->scratch, keys, &batch->columns[guard->column], rows, &count));
    }
    return count < batch->row_count ? batch_select(&lane->scratch, batch, rows, count, batch)
                                    : STATUS_OK;
}

static NEVER_INLINE Status postpone_bulk(Lane *lane, Operator *producer, Batch *batch) {
    uint32_t count = vectors_rows_at_once(batch->columns, batch->column_count, batch->row_count);
    if (count == batch->row_count) return STATUS_OK;
    Batch rest;
    TRY(batch_select(&lane->scratch, batch, rows_in_order() + count, batch->row_count - count,
                     &rest));
    TRY(lane_postpone(lane, producer, &rest));
    return batch_select(&lane->scratch, batch, rows_in_order(), count, batch);
}

// Operators look for an interrupt only between batches, so large values go a few at a time.
static ALWAYS_INLINE Status limit_bulk(Lane *lane, Operator *producer, Batch *batch) {
    return batch->row_count > FEW_ROWS ? postpone_bulk(lane, producer, batch) : STATUS_OK;
}

// Takes a batch up from its producer. If a step keeps it or drops it, it is left with no rows.
static ALWAYS_INLINE Status push_up(Lane *lane, Operator *step, Batch *batch, bool measures) {
    uint64_t clock = measures ? measure_now() : 0;
    for (; step && batch->row_count > 0; step = step->consumer) {
        const OperatorClass *class = step->class;
        if (class->accept) {
            TRY(class->accept(step, lane, batch));
            TRY(push_pending(lane, step, class->emit));
            batch->row_count = 0;
        } else if (class->transform) {
            TRY(class->transform(step, lane, batch));
            TRY(limit_bulk(lane, step, batch));
        }
        if (measures) charge(step, batch->row_count, &clock);
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status pull(Lane *lane, Batch *batch, bool measures) {
    batch->row_count = 0;
    while (lane->pending && batch->row_count == 0) {
        Pending *pending = lane->pending;
        Operator *producer = pending->producer;
        TRY(context_check_interrupt(lane->context));
        lane_rewind(lane, pending->mark);
        uint64_t clock = measures ? measure_now() : 0;
        bool is_last = false;
        TRY(pending->next(producer, lane, batch, &is_last));
        if (UNLIKELY(producer->guards.count > 0) && batch->row_count > 0)
            TRY(apply_guards(producer, lane, batch));
        // A producer that reads a stream would otherwise be charged for its whole input.
        if (measures && producer->class->reads_stream) clock = measure_now();
        if (is_last) lane->pending = pending->below;
        TRY(limit_bulk(lane, producer, batch));
        if (measures) charge(producer, batch->row_count, &clock);
        TRY(push_up(lane, producer->consumer, batch, measures));
    }
    return STATUS_OK;
}

static NEVER_INLINE Status pull_measured(Lane *lane, Batch *batch) {
    return pull(lane, batch, true);
}

Status lane_pull(Lane *lane, Batch *batch) {
    if (lane->pending && UNLIKELY(lane->pending->producer->run->options.measures))
        return pull_measured(lane, batch);
    return pull(lane, batch, false);
}

Status phase_widen(const Phase *phase, size_t next_morsel, uint32_t *lane_count) {
    const Context *context = phase->source->run->context;
    uint32_t thread_count = MIN(context->thread_count, (uint32_t)MAX_THREADS);
    size_t remaining = phase->morsel_count - next_morsel;
    *lane_count = 1;
    if (remaining < 2 || thread_count < 2 || !context->pool) return STATUS_OK;
    for (const Operator *step = phase->source; step; step = step->consumer) {
        if (step->is_serial) return STATUS_OK;
    }
    for (Operator *step = phase->source; step; step = step->consumer)
        TRY(operator_widen(step, thread_count));
    *lane_count = (uint32_t)MIN(remaining, (size_t)thread_count);
    return STATUS_OK;
}

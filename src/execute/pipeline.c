// Draining a subtree into a sink.
#include "execute/pipeline.h"

#include "execute/lane.h"

enum { PARALLEL_ROW_COUNT = 16 * 1024 };

typedef struct {
    const Sink *sink;
    Phase phase;
    size_t base;
    atomic_size_t next_morsel;
    Lane **lanes;
} Drain;

static inline Status deliver(const Sink *sink, Lane *lane, const Batch *batch) {
    Operator *owner = sink->owner;
    if (LIKELY(!owner->run->options.measures)) return sink->consume(owner, lane, batch);
    uint64_t start = measure_now();
    TRY(sink->consume(owner, lane, batch));
    owner->measures.nanoseconds += measure_now() - start;
    return STATUS_OK;
}

static Status drain_morsel(const Drain *drain, Lane *lane, size_t morsel) {
    const Sink *sink = drain->sink;
    if (drain->phase.is_backward) morsel = drain->phase.morsel_count - 1 - morsel;
    TRY(lane_begin(lane, &drain->phase, morsel, drain->base));
    while (lane->pending) {
        Batch batch;
        TRY(lane_pull(lane, &batch));
        if (batch.row_count > 0) TRY(deliver(sink, lane, &batch));
    }
    return sink->end_morsel ? sink->end_morsel(sink->owner, lane) : STATUS_OK;
}

static Status drain_on_thread(Context *context, uint32_t worker, void *shared) {
    Drain *drain = shared;
    Lane *lane = drain->lanes[worker];
    lane_attach(lane, context);
    size_t count = drain->phase.morsel_count;
    for (size_t morsel = drain->next_morsel++; morsel < count; morsel = drain->next_morsel++) {
        if (drain_morsel(drain, lane, morsel) == STATUS_OK) continue;
        drain->next_morsel = count;
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static NEVER_INLINE Status drain_in_parallel(Drain *drain, Lane *first, uint32_t lane_count) {
    Operator *owner = drain->sink->owner;
    Run *run = owner->run;
    Lane *lanes[MAX_THREADS] = {first};
    drain->lanes = lanes;
    Status status = operator_widen(owner, drain->phase.source->lane_count);
    for (uint32_t i = 1; i < lane_count && status == STATUS_OK; i++)
        status = lane_take(run, i, &lanes[i]);
    if (status == STATUS_OK) {
        run->is_parallel = true;
        status = thread_pool_run(run->context, lane_count, drain_on_thread, drain);
        run->is_parallel = false;
    }
    for (uint32_t i = 1; i < lane_count; i++) lane_return(run, lanes[i]);
    drain->lanes = NULL;
    return status;
}

// A step may stop being serial along the way, so each morsel asks again.
static Status drain_phase(Drain *drain, Lane *lane) {
    const Sink *sink = drain->sink;
    size_t count = drain->phase.morsel_count;
    if (sink->start_phase) TRY(sink->start_phase(sink->owner, count));
    for (size_t morsel = 0; morsel < count; morsel++) {
        uint32_t lane_count = 1;
        if (count - morsel > 1 && !sink->owner->is_serial)
            TRY(phase_widen(&drain->phase, morsel, &lane_count));
        if (lane_count > 1) {
            drain->next_morsel = morsel;
            return drain_in_parallel(drain, lane, lane_count);
        }
        TRY(drain_morsel(drain, lane, morsel));
    }
    return STATUS_OK;
}

static Status drain_phases(Operator *input, const Sink *sink, Lane **lane) {
    Run *run = input->run;
    Drain drain = {.sink = sink};
    for (;; drain.base += drain.phase.morsel_count) {
        TRY(operator_advance(input, &drain.phase));
        if (!drain.phase.source) return STATUS_OK;
        if (drain.phase.morsel_count == 0) continue;
        if (!*lane) TRY(lane_take(run, 0, lane));
        uint64_t start = run->options.measures ? measure_now() : 0;
        TRY(drain_phase(&drain, *lane));
        if (start) run->timed_nanoseconds += measure_now() - start;
        // What the last batch left there may belong to an operator that is about to close.
        lane_rewind(*lane, (*lane)->base);
    }
}

Status pipeline_drain(Operator *input, const Sink *sink) {
    Lane *lane = NULL;
    Status status = drain_phases(input, sink, &lane);
    lane_return(input->run, lane);
    operator_close(input);
    return status;
}

Status pipeline_drain_phase(const Phase *phase, const Sink *sink) {
    Run *run = sink->owner->run;
    Lane *lane;
    TRY(lane_take(run, 0, &lane));
    Status status = drain_phase(&(Drain){.sink = sink, .phase = *phase}, lane);
    lane_return(run, lane);
    return status;
}

static Status drain_stream(Stream *stream, const Sink *sink, Lane *lane) {
    for (;;) {
        Batch batch;
        TRY(stream_next(stream, &batch));
        if (batch.row_count == 0) return STATUS_OK;
        TRY(deliver(sink, lane, &batch));
        lane_rewind(lane, lane->base);
    }
}

Status pipeline_drain_in_order(Operator *input, const Sink *sink) {
    Run *run = input->run;
    Stream stream = {.input = input};
    Lane *lane;
    TRY(lane_take(run, 0, &lane));
    uint64_t timed_before = run->timed_nanoseconds;
    uint64_t start = run->options.measures ? measure_now() : 0;
    Status status = drain_stream(&stream, sink, lane);
    if (start) run->timed_nanoseconds = timed_before + measure_now() - start;
    stream_stop(&stream);
    lane_return(run, lane);
    operator_close(input);
    return status;
}

Status pipeline_each(Operator *owner, size_t item_count, size_t row_count, ItemTask *task,
                     void *shared) {
    Run *run = owner->run;
    if (item_count < 2 || row_count < PARALLEL_ROW_COUNT) {
        for (size_t item = 0; item < item_count; item++) TRY(task(run->context, 0, item, shared));
        return STATUS_OK;
    }
    run->is_parallel = true;
    Status status = thread_pool_each(run->context, item_count, task, shared);
    run->is_parallel = false;
    return status;
}

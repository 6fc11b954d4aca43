// Pulling a subtree's rows in order.
// With one lane, a batch goes straight to the reader. With more, the lanes work in rounds: each
// queues copies of its batches until its queue is full, and the reader takes them in morsel order.
// Rounds start small and grow, so a reader that stops early has wasted little.
#include "execute/lane.h"
#include "execute/pipeline.h"

enum { FIRST_QUEUE_SIZE = 256 * 1024, LARGEST_QUEUE_SIZE = 16 * 1024 * 1024 };

typedef struct Queued {
    struct Queued *next;
    size_t morsel;
    Batch batch; // No rows marks the morsel's end.
} Queued;

typedef struct {
    Lane *lane;
    Arena arena;
    Queued *first, *last;
    size_t morsel;
    bool is_in_morsel;
    // A failure waits for its turn, because the reader may never get so far.
    bool has_failed;
    Error error;
} Queue;

typedef struct ReadAhead {
    const Stream *stream;
    size_t head; // The morsel that the reader is at.
    atomic_size_t next_morsel;
    size_t round_end, round_morsel_count, queue_size;
    uint32_t queue_count;
    Queue queues[];
} ReadAhead;

static void stop_reading_ahead(Stream *stream) {
    ReadAhead *ahead = stream->ahead;
    for (uint32_t i = 0; i < ahead->queue_count; i++) {
        lane_return(stream->input->run, ahead->queues[i].lane);
        arena_release(&ahead->queues[i].arena);
    }
    memory_free(ahead);
    stream->ahead = NULL;
}

static Status start_reading_ahead(Stream *stream, uint32_t lane_count) {
    Run *run = stream->input->run;
    ReadAhead *ahead = memory_allocate_zeroed(
        run->context->memory, sizeof *ahead + lane_count * sizeof(Queue), run->context->error);
    TRY(ALLOCATED(stream->ahead = ahead));
    ahead->stream = stream;
    ahead->next_morsel = ahead->head = stream->next_morsel;
    ahead->round_morsel_count = ahead->queue_count = lane_count;
    ahead->queue_size = FIRST_QUEUE_SIZE;
    for (uint32_t i = 0; i < lane_count; i++) TRY(lane_take(run, i, &ahead->queues[i].lane));
    return STATUS_OK;
}

static bool claim_morsel(ReadAhead *ahead, size_t *morsel) {
    *morsel = ahead->next_morsel;
    while (*morsel < ahead->round_end) {
        if (atomic_compare_exchange_weak(&ahead->next_morsel, morsel, *morsel + 1)) return true;
    }
    return false;
}

static Status fill_queue(ReadAhead *ahead, Queue *queue) {
    const Stream *stream = ahead->stream;
    while (queue->arena.size < ahead->queue_size) {
        if (!queue->is_in_morsel) {
            if (!claim_morsel(ahead, &queue->morsel)) break;
            TRY(lane_begin(queue->lane, &stream->phase, queue->morsel, stream->morsel_base));
        }
        Batch batch;
        Queued *queued;
        TRY(lane_pull(queue->lane, &batch));
        TRY(ARENA_NEW(&queue->arena, queued, 1));
        queued->morsel = queue->morsel;
        queue->is_in_morsel = batch.row_count > 0;
        if (queue->is_in_morsel) TRY(batch_keep(&queue->arena, &batch, &queued->batch));
        *(queue->first ? &queue->last->next : &queue->first) = queued;
        queue->last = queued;
    }
    return STATUS_OK;
}

static Status fill_on_thread(Context *context, uint32_t worker, size_t item, void *shared) {
    ReadAhead *ahead = shared;
    Queue *queue = &ahead->queues[item];
    if (queue->has_failed) return STATUS_OK;
    lane_attach(queue->lane, context);
    queue->arena.context = context;
    if (!queue->first) arena_rewind(&queue->arena, (ArenaMark){0});
    if (fill_queue(ahead, queue) == STATUS_OK) return STATUS_OK;
    queue->has_failed = true;
    queue->error = *context->error;
    return STATUS_OK;
}

static Status run_round(ReadAhead *ahead) {
    Operator *input = ahead->stream->input;
    size_t morsel_count = ahead->stream->phase.morsel_count;
    ahead->round_end = MIN(ahead->head + ahead->round_morsel_count, morsel_count);
    TRY(pipeline_each(input, ahead->queue_count, SIZE_MAX, fill_on_thread, ahead));
    size_t largest = operator_memory_budget(input) / 2 / ahead->queue_count;
    largest = MAX(MIN(largest, (size_t)LARGEST_QUEUE_SIZE), (size_t)FIRST_QUEUE_SIZE);
    ahead->queue_size = MIN(ahead->queue_size * 4, largest);
    ahead->round_morsel_count = MIN(ahead->round_morsel_count * 2, morsel_count);
    return STATUS_OK;
}

// Gives NULL if the head morsel has nothing queued.
static Status take_queued(ReadAhead *ahead, const Queued **taken) {
    *taken = NULL;
    for (uint32_t i = 0; i < ahead->queue_count; i++) {
        Queue *queue = &ahead->queues[i];
        if (queue->first && queue->first->morsel == ahead->head) {
            *taken = queue->first;
            queue->first = queue->first->next;
            break;
        }
        if (queue->has_failed && queue->morsel == ahead->head) {
            *ahead->stream->input->run->context->error = queue->error;
            return STATUS_FAILED;
        }
    }
    return STATUS_OK;
}

static NEVER_INLINE Status read_ahead(Stream *stream, Batch *batch) {
    ReadAhead *ahead = stream->ahead;
    while (ahead->head < stream->phase.morsel_count) {
        const Queued *queued;
        TRY(take_queued(ahead, &queued));
        if (!queued) {
            TRY(run_round(ahead));
        } else if (queued->batch.row_count == 0) {
            ahead->head++;
        } else {
            *batch = queued->batch;
            return STATUS_OK;
        }
    }
    stream->next_morsel = ahead->head;
    stop_reading_ahead(stream);
    return STATUS_OK;
}

static Status begin_morsel(Stream *stream) {
    uint32_t lane_count = 1;
    if (stream->next_morsel > 0) TRY(phase_widen(&stream->phase, stream->next_morsel, &lane_count));
    if (lane_count > 1) return start_reading_ahead(stream, lane_count);
    if (!stream->lane) TRY(lane_take(stream->input->run, 0, &stream->lane));
    return lane_begin(stream->lane, &stream->phase, stream->next_morsel++, stream->morsel_base);
}

Status stream_next(Stream *stream, Batch *batch) {
    batch->row_count = 0;
    while (batch->row_count == 0) {
        if (UNLIKELY(stream->ahead)) {
            TRY(read_ahead(stream, batch));
        } else if (stream->lane && stream->lane->pending) {
            TRY(lane_pull(stream->lane, batch));
        } else if (stream->next_morsel < stream->phase.morsel_count) {
            TRY(begin_morsel(stream));
        } else {
            if (stream->lane) lane_rewind(stream->lane, stream->lane->base);
            stream->morsel_base += stream->phase.morsel_count;
            stream->next_morsel = 0;
            TRY(operator_advance(stream->input, &stream->phase));
            if (!stream->phase.source) break;
        }
    }
    return STATUS_OK;
}

void stream_stop(Stream *stream) {
    if (stream->ahead) stop_reading_ahead(stream);
    if (stream->lane) lane_return(stream->input->run, stream->lane);
    *stream = (Stream){.input = stream->input};
}

static void stop_at_close(void *stream) { stream_stop(stream); }

Status stream_start(Stream *stream, Operator *owner, Operator *input) {
    *stream = (Stream){.input = input};
    Arena *arena = operator_take_arena(owner, owner->run->context);
    return arena ? arena_defer(arena, stop_at_close, stream) : STATUS_FAILED;
}

// A step that reads one dictionary column is evaluated once for each slot, and then only looked up.
#include "expression/program.h"

// Of one step, for the dictionary that it saw last.
typedef struct CachedResult {
    struct CachedResult *next;
    const Step *step;
    uint64_t dictionary_id, rows_seen;
    bool has_failed; // Some slot raises an error, though perhaps no row has that slot.
    Vector by_slot;  // Its values are NULL until they are computed.
    Arena arena;
} CachedResult;

static void release_result(void *result) { arena_release(&((CachedResult *)result)->arena); }

static Status find_result(EvaluationCache *cache, const Step *step, CachedResult **found) {
    for (*found = cache->results; *found; *found = (*found)->next) {
        if ((*found)->step == step) return STATUS_OK;
    }
    TRY(ARENA_NEW(cache->arena, *found, 1));
    **found = (CachedResult){cache->results, step, .arena = {cache->arena->context}};
    TRY(arena_defer(cache->arena, release_result, *found));
    cache->results = *found;
    return STATUS_OK;
}

static Status evaluate_slots(CachedResult *cached, const Frame *frame, const Vector *input) {
    Vector all;
    TRY(vector_allocate(&cached->arena, cached->step->expression.type, input->slot_count, &all));
    for (uint32_t first = 0; first < input->slot_count; first += BATCH_ROWS) {
        ArenaMark mark = arena_mark(frame->scratch);
        Vector part = {input->type,
                       .values = (char *)input->values + (size_t)first * type_width(input->type),
                       .validity = input->validity ? input->validity + first / 64 : NULL};
        Frame slots = {frame->program,
                       frame->evaluation,
                       frame->scratch,
                       &part,
                       .count = MIN(input->slot_count - first, (uint32_t)BATCH_ROWS),
                       .is_of_slots = true};
        Vector values;
        TRY(step_evaluate(cached->step, &slots, &values));
        if (type_is_string(values.type))
            TRY(vector_keep(&cached->arena, &values, slots.count, &values));
        if (values.validity) TRY(vector_add_validity(&cached->arena, &all, input->slot_count));
        vector_copy(&values, slots.count, &all, first);
        arena_rewind(frame->scratch, mark);
    }
    cached->by_slot = all;
    return STATUS_OK;
}

Status step_evaluate_by_slot(const Step *step, Frame *frame, const Vector *input, Vector *result,
                             bool *is_done) {
    if (input->shape != VECTOR_DICTIONARY) return STATUS_OK;
    CachedResult *cached;
    TRY(find_result(frame->evaluation->cache, step, &cached));
    cached->arena.context = frame->scratch->context;
    if (cached->dictionary_id != input->dictionary_id) {
        arena_reset(&cached->arena);
        *cached = (CachedResult){cached->next, step, input->dictionary_id, .arena = cached->arena};
    }
    // Waiting until the rows have cost a good part of what the slots will bounds the waste.
    cached->rows_seen += frame->count;
    if (cached->has_failed || cached->rows_seen * 4 < input->slot_count) return STATUS_OK;
    if (!cached->by_slot.values && evaluate_slots(cached, frame, input) != STATUS_OK) {
        cached->has_failed = true;
        return error_is_of_row(arena_error(frame->scratch)) ? STATUS_OK : STATUS_FAILED;
    }
    *is_done = true;
    return vector_select(frame->scratch, &cached->by_slot, input->slots, frame->count, result);
}

// function/aggregate/aggregate.h: the loops that every aggregate kernel is made of.
// An aggregate is three small functions on one state, which these inline.
#pragma once

#include "function/kernel.h"

typedef Status AddValue(const Call *call, void *state, const void *value, Arena *heap);
typedef Status AddRow(const Call *call, void *state, Row row, Arena *heap);
typedef Status MergeStates(const Call *call, const void *source, void *target, Arena *heap);
typedef Status FinishState(const Call *call, const void *state, Value *result);

// Adds the first argument's values that are not NULL. With no `states`, all go to `only`.
static ALWAYS_INLINE Status add_values(AddValue *add, size_t width, const Call *call,
                                       char *const *states, size_t offset, void *only,
                                       Arena *heap) {
    const Vector vector = call->arguments[0];
    const char *values = vector.values;
    size_t count = call->row_count;
    if (!vector.validity && vector.shape == VECTOR_FLAT) {
        for (size_t row = 0; row < count; row++)
            TRY(add(call, only ? only : states[row] + offset, values + row * width, heap));
    } else if (!vector.validity && vector.shape == VECTOR_DICTIONARY) {
        for (size_t row = 0; row < count; row++)
            TRY(add(call, only ? only : states[row] + offset, values + vector.slots[row] * width,
                    heap));
    } else {
        for (Row row = 0; row < count; row++) {
            size_t slot = vector_slot(&vector, row);
            if (validity_get(vector.validity, slot))
                TRY(add(call, only ? only : states[row] + offset, values + slot * width, heap));
        }
    }
    return STATUS_OK;
}

Status aggregate_add_rows(AddRow *add, const Call *call, char *const *states, size_t offset,
                          void *only, Arena *heap);
Status aggregate_finish_states(FinishState *finish, const Call *call, char *const *states,
                               size_t offset, Vector *result);

// These define the members of an AggregateKernel, which AGGREGATE_KERNEL gathers by their prefixes.

// An ungrouped state is worked on as a local copy, so that it can stay in registers.
#define AGGREGATE_OF_VALUES(name, State, add, width)                                  \
    static Status name##_update(const Call *call, char *const *states, size_t offset, \
                                Arena *heap) {                                        \
        return add_values(add, width, call, states, offset, NULL, heap);              \
    }                                                                                 \
    static Status name##_update_one(const Call *call, char *state, Arena *heap) {     \
        State local = *(State *)state;                                                \
        Status status = add_values(add, width, call, NULL, 0, &local, heap);          \
        *(State *)state = local;                                                      \
        return status;                                                                \
    }
#define AGGREGATE_OF_ROWS(name, add)                                                  \
    static Status name##_update(const Call *call, char *const *states, size_t offset, \
                                Arena *heap) {                                        \
        return aggregate_add_rows(add, call, states, offset, NULL, heap);             \
    }                                                                                 \
    static Status name##_update_one(const Call *call, char *state, Arena *heap) {     \
        return aggregate_add_rows(add, call, NULL, 0, state, heap);                   \
    }
#define AGGREGATE_COMBINE(name, merge)                                                         \
    static Status name##_combine(const Call *call, char *const *sources, char *const *targets, \
                                 size_t offset, Arena *heap) {                                 \
        for (size_t row = 0; row < call->row_count; row++)                                     \
            TRY(merge(call, sources[row] + offset, targets[row] + offset, heap));              \
        return STATUS_OK;                                                                      \
    }
#define AGGREGATE_FINISH(name, finish)                                                \
    static Status name##_finish(const Call *call, char *const *states, size_t offset, \
                                Vector *result) {                                     \
        return aggregate_finish_states(finish, call, states, offset, result);         \
    }

#define AGGREGATE_KERNEL(State, updater, combiner, finisher, ...)          \
    .kind = FUNCTION_AGGREGATE, .aggregate = &(const AggregateKernel) {    \
        .state_size = sizeof(State), .update = updater##_update,           \
        .update_one = updater##_update_one, .combine = combiner##_combine, \
        .finish = finisher##_finish, __VA_ARGS__                           \
    }

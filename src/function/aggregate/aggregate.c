#include "function/aggregate/aggregate.h"

Status aggregate_add_rows(AddRow *add, const Call *call, char *const *states, size_t offset,
                          void *only, Arena *heap) {
    for (Row row = 0; row < call->row_count; row++)
        TRY(add(call, only ? only : states[row] + offset, row, heap));
    return STATUS_OK;
}

Status aggregate_finish_states(FinishState *finish, const Call *given, char *const *states,
                               size_t offset, Vector *result) {
    Buffer buffer = {.context = given->scratch->context};
    Call call = *given;
    call.buffer = &buffer;
    Status status = vector_allocate(call.scratch, call.result_type, call.row_count, result);
    for (Row row = 0; row < call.row_count && status == STATUS_OK; row++) {
        Value value = {.int128 = 0};
        status = finish(&call, states[row] + offset, &value);
        if (status == STATUS_OK)
            status = vector_set(call.scratch, result, call.row_count, row, &value);
    }
    buffer_release(&buffer);
    return status;
}

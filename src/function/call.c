// Runs a scalar function over vectors: once if all are constant, else by its fast or row kernel.

#include "base/effort.h"
#include "data/compare.h"
#include "data/numeric.h"
#include "data/slot.h"
#include "function/kernel.h"

enum { FEW_ARGUMENTS = 4, ROW_EFFORT = EFFORT_BETWEEN_CHECKS / 64 };

Status number_out_of_range(Error *error, Type type) {
    if (type.kind == TYPE_NUMERIC) return numeric_overflow(error, type);
    return error_set(error, SQLSTATE_NUMERIC_OUT_OF_RANGE, "%s out of range", type_name(type).text);
}

Status division_by_zero(Error *error) {
    return error_set(error, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
}

Status buffer_move_to_string(Buffer *buffer, Arena *scratch, String *string) {
    Text text = buffer_text(buffer);
    TRY(buffer_status(buffer));
    if (text.size > STRING_MAX_SIZE) return string_check_size(arena_error(scratch), text.size);
    buffer->size = 0;
    if (text.size > STRING_INLINE_SIZE)
        TRY(ALLOCATED(text.data = arena_copy(scratch, text.data, text.size)));
    *string = string_of(text.data, text.size);
    return STATUS_OK;
}

Status return_first_argument(const Call *call, const Value *arguments, Value *result) {
    *result = arguments[0];
    return STATUS_OK;
}

Status vectors_align(Arena *scratch, Vector *vectors, uint32_t count, uint32_t row_count,
                     uint64_t **validity) {
    *validity = NULL;
    for (Vector *vector = vectors; vector < vectors + count; vector++) {
        if (vector->shape == VECTOR_DICTIONARY)
            TRY(vector_flatten(scratch, vector, row_count, vector));
        if (vector->shape == VECTOR_CONSTANT || !vector->validity) continue;
        const uint64_t *earlier = *validity;
        *validity = vector->validity;
        if (!earlier) continue;
        TRY(ARENA_TAKE(scratch, *validity, bitmap_words(row_count)));
        for (size_t word = 0; word < bitmap_words(row_count); word++)
            (*validity)[word] = earlier[word] & vector->validity[word];
    }
    return STATUS_OK;
}

// Returns whether any is NULL.
static bool load_arguments(const Call *call, Row row, Value *arguments) {
    bool has_null = false;
    for (uint32_t i = 0; i < call->argument_count; i++) {
        const Vector *vector = &call->arguments[i];
        if (row > 0 && vector->shape == VECTOR_CONSTANT) {
            has_null |= arguments[i].is_null;
            continue;
        }
        size_t slot = vector_slot(vector, row);
        uint32_t width = type_width(vector->type);
        arguments[i].int128 = 0;
        has_null |= arguments[i].is_null = !validity_get(vector->validity, slot);
        if (!arguments[i].is_null)
            copy_slot(&arguments[i], (const char *)vector->values + slot * width, width);
    }
    return has_null;
}

static bool prepares_from(const Function *function, uint32_t argument) {
    return argument < MAX_DECLARED_PARAMETERS && (function->prepared_mask >> argument & 1);
}

Status function_prepare(const Function *function, Call *call) {
    if (!function->prepare) return STATUS_OK;
    Value arguments[MAX_DECLARED_PARAMETERS] = {0};
    for (uint32_t i = 0; i < call->argument_count; i++) {
        if (!prepares_from(function, i)) continue;
        const Vector *vector = &call->arguments[i];
        if (vector->shape != VECTOR_CONSTANT || vector_is_null(vector, 0)) return STATUS_OK;
        arguments[i] = vector_get(vector, 0);
    }
    if (function->prepare(call, arguments, &call->prepared) == STATUS_OK) return STATUS_OK;
    // A bad argument is an error only if a row reaches the call.
    call->prepared = NULL;
    return error_is_of_row(call_error(call)) ? STATUS_OK : STATUS_FAILED;
}

// Keeps what was prepared for the row before, if its arguments were the same.
static Status prepare_row(const Function *function, Call *call, const Value *arguments,
                          Value *earlier) {
    bool is_same = call->prepared != NULL;
    for (uint32_t i = 0; i < call->argument_count; i++) {
        if (!prepares_from(function, i)) continue;
        is_same = is_same && value_same(call_type(call, i), &arguments[i], &earlier[i]);
        earlier[i] = arguments[i];
    }
    return is_same ? STATUS_OK : function->prepare(call, arguments, &call->prepared);
}

static Status run_rows(const Function *function, Call *call, Vector *result) {
    Value few[FEW_ARGUMENTS], *arguments = few, earlier[MAX_DECLARED_PARAMETERS];
    if (call->argument_count > FEW_ARGUMENTS)
        TRY(ARENA_TAKE(call->scratch, arguments, call->argument_count));
    bool must_prepare = function->prepare && !call->prepared;
    uint32_t width = type_width(call->result_type), size = 0;
    bool makes_strings = type_is_string(call->result_type);
    Effort effort = {call->scratch->context};
    for (Row row = 0; row < call->row_count; row++) {
        TRY(effort_spend(&effort, ROW_EFFORT + size));
        Value value = {.int128 = 0};
        value.is_null = load_arguments(call, row, arguments) && function->is_strict;
        if (!value.is_null) {
            if (must_prepare) TRY(prepare_row(function, call, arguments, earlier));
            call->buffer->size = 0;
            TRY(function->row(call, arguments, &value));
            size = makes_strings ? value.string.size : 0;
        }
        if (value.is_null)
            TRY(vector_set_null(call->scratch, result, call->row_count, row));
        else
            copy_slot((char *)result->values + (size_t)row * width, &value, width);
    }
    return STATUS_OK;
}

static Status run_fast(const Function *function, Call call, Vector *result, bool *is_done) {
    Vector arguments[MAX_DECLARED_PARAMETERS];
    uint64_t *validity;
    if (call.argument_count > COUNT_OF(arguments)) return STATUS_OK;
    memcpy(arguments, call.arguments, call.argument_count * sizeof *arguments);
    TRY(vectors_align(call.scratch, arguments, call.argument_count, call.row_count, &validity));
    TRY(call.prepared ? STATUS_OK : function_prepare(function, &call));
    if (function->prepare && !call.prepared) return STATUS_OK;
    call.arguments = arguments;
    call.validity = validity;
    *is_done = function->fast[call.scratch->context->cpu_level](&call, result->values);
    if (*is_done) result->validity = validity;
    return STATUS_OK;
}

Status function_call(const Function *function, const Call *given, Vector *result) {
    Call call = *given;
    bool is_constant = function->volatility != VOLATILITY_VOLATILE && call.row_count > 0;
    for (uint32_t i = 0; i < call.argument_count; i++) {
        const Vector *argument = &call.arguments[i];
        if (argument->shape != VECTOR_CONSTANT) {
            is_constant = false;
        } else if (function->is_strict && !validity_get(argument->validity, 0)) {
            *result = vector_null(call.result_type);
            return STATUS_OK;
        }
    }
    if (is_constant) call.row_count = 1;
    Vector made;
    bool is_done = false;
    TRY(vector_allocate(call.scratch, call.result_type, call.row_count, &made));
    Buffer buffer = {.context = call.scratch->context};
    call.buffer = &buffer;
    Status status = function->fast && call.row_count > 1 ? run_fast(function, call, &made, &is_done)
                                                         : STATUS_OK;
    if (status == STATUS_OK && !is_done) status = run_rows(function, &call, &made);
    if (buffer.data) buffer_release(&buffer);
    TRY(status);
    if (is_constant) made.shape = VECTOR_CONSTANT;
    *result = made;
    return STATUS_OK;
}

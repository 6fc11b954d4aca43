// function/kernel.h: what the files that define functions share.
// Each file ends in a table of its overloads, which registry.c lists.
#pragma once

#include <math.h>

#include "data/numeric.h"
#include "data/slot.h"
#include "data/text_form.h"
#include "function/function.h"

// The type that a parameter or result is declared with: a TypeKind, or one of the last few.
typedef enum {
    NO_PARAMETER = TYPE_UNKNOWN,
    BOOLEAN = TYPE_BOOLEAN,
    SMALLINT = TYPE_SMALLINT,
    INTEGER = TYPE_INTEGER,
    BIGINT = TYPE_BIGINT,
    REAL = TYPE_REAL,
    DOUBLE = TYPE_DOUBLE,
    NUMERIC = TYPE_NUMERIC, // An argument keeps its scale. A result has the first such argument's.
    TEXT = TYPE_TEXT,
    DATE = TYPE_DATE,
    TIMESTAMP = TYPE_TIMESTAMP,
    TIMESTAMPTZ = TYPE_TIMESTAMPTZ,
    TIME = TYPE_TIME,
    INTERVAL = TYPE_INTERVAL,
    UUID = TYPE_UUID,
    BYTEA = TYPE_BYTEA,
    JSON = TYPE_JSON,
    JSONB = TYPE_JSONB,
    REGCLASS = TYPE_KIND_COUNT,
    TEXT_ARRAY,
    INTEGER_ARRAY,
    DOUBLE_ARRAY,
    INTERVAL_ARRAY,
    ANY,        // Keeps its type.
    ANY_SCALAR, // The same, but no array.
    COMMON,     // All such arguments are cast to their common type.
    ELEMENT,    // The same, but no array.
    ARRAY,      // An array of the common type.
} Declared;

typedef struct {
    const Function *items;
    size_t count;
} FunctionTable;
#define FUNCTION_TABLE(name, array) const FunctionTable name = {array, COUNT_OF(array)}

// These begin a table's entry, after its name, result and parameters.
#define STRICT(kernel) .is_strict = true, .row = (kernel)
#define TOTAL(kernel) .is_strict = true, .is_infallible = true, .row = (kernel)
#define STABLE .volatility = VOLATILITY_STABLE

#define FLATTENED __attribute__((flatten))

// Compiles an expression of `call` and `results` once for each CpuLevel, as an array of kernels.
#if CPU_X86
#define FAST_KERNEL(name, ...)                                                                     \
    static FLATTENED bool name##_portable(const Call *call, void *results) { return __VA_ARGS__; } \
    static FLATTENED TARGET_AVX2 bool name##_avx2(const Call *call, void *results) {               \
        return __VA_ARGS__;                                                                        \
    }                                                                                              \
    static FLATTENED TARGET_AVX512 bool name##_avx512(const Call *call, void *results) {           \
        return __VA_ARGS__;                                                                        \
    }                                                                                              \
    static FastKernel *const name[] = {name##_portable, name##_avx2, name##_avx512}
#else
#define FAST_KERNEL(name, ...) PORTABLE_KERNEL(name, __VA_ARGS__)
#endif
// For a loop that vector instructions do not help.
#define PORTABLE_KERNEL(name, ...)                                                                 \
    static FLATTENED bool name##_portable(const Call *call, void *results) { return __VA_ARGS__; } \
    static FastKernel *const name[] = {name##_portable, name##_portable, name##_portable}

// Computes one row from slot `i` of `a` and slot `j` of `b`. Nonzero means that it needs care.
typedef uint32_t PairStep(const void *a, size_t i, const void *b, size_t j, void *results,
                          size_t row);

static ALWAYS_INLINE bool map_slots(PairStep *step, const void *restrict a, size_t a_stride,
                                    const void *restrict b, size_t b_stride, void *restrict results,
                                    size_t count) {
    uint32_t trouble = 0;
    for (size_t row = 0; row < count; row++)
        trouble |= step(a, row * a_stride, b, row * b_stride, results, row);
    return trouble == 0;
}

// A loop for each pair of shapes, so that each vectorizes.
static ALWAYS_INLINE bool map_pairs(PairStep *step, const Call *call, void *results) {
    const Vector *a = &call->arguments[0], *b = &call->arguments[1];
    size_t count = call->row_count;
    if (b->shape == VECTOR_CONSTANT)
        return map_slots(step, a->values, 1, b->values, 0, results, count);
    if (a->shape == VECTOR_CONSTANT)
        return map_slots(step, a->values, 0, b->values, 1, results, count);
    return map_slots(step, a->values, 1, b->values, 1, results, count);
}

// One loop for all shapes.
static ALWAYS_INLINE bool map_pairs_compactly(PairStep *step, const Call *call, void *results) {
    const Vector *a = &call->arguments[0], *b = &call->arguments[1];
    return map_slots(step, a->values, a->shape == VECTOR_FLAT, b->values, b->shape == VECTOR_FLAT,
                     results, call->row_count);
}

// Flattens the dictionaries among `count` vectors, and finds the rows in which none is NULL.
// No vector is a constant NULL.
Status vectors_align(Arena *scratch, Vector *vectors, uint32_t count, uint32_t row_count,
                     uint64_t **validity);

static inline Error *call_error(const Call *call) { return arena_error(call->scratch); }
static inline Type call_type(const Call *call, uint32_t argument) {
    return call->arguments[argument].type;
}
#define call_fail(call, ...) error_set(call_error(call), __VA_ARGS__)

static inline Text value_text(const Value *value) { return string_text(&value->string); }

static inline Status value_terminate(const Call *call, const Value *value, const char **text) {
    return ALLOCATED(
        *text = arena_copy_text(call->scratch, string_data(&value->string), value->string.size));
}

// An argument of any integer or numeric type.
static inline Int128 call_integer(const Call *call, const Value *arguments, uint32_t argument) {
    return integer_load(type_physical(call_type(call, argument)), &arguments[argument]);
}

// Each of these ends a row kernel.
static inline Status return_null(Value *result) {
    result->is_null = true;
    return STATUS_OK;
}
static inline Status return_boolean(Value *result, bool value) {
    result->boolean = value;
    return STATUS_OK;
}
static inline Status return_double(Value *result, double value) {
    result->float64 = value;
    return STATUS_OK;
}
static inline Status return_borrowed(Value *result, Text text) {
    result->string = string_of(text.data, text.size);
    return STATUS_OK;
}
// Copies `call->buffer`, and empties it.
Status buffer_move_to_string(Buffer *buffer, Arena *scratch, String *string);
static inline Status return_buffer(const Call *call, Value *result) {
    return buffer_move_to_string(call->buffer, call->scratch, &result->string);
}

Status number_out_of_range(Error *error, Type type) __attribute__((cold));
Status division_by_zero(Error *error) __attribute__((cold));

// Fails unless the call's result type, an integer or numeric, holds the number.
static inline Status return_integer(const Call *call, Value *result, Int128 number) {
    Type type = call->result_type;
    bool fits = type.kind != TYPE_NUMERIC || numeric_fits(number, type.precision);
    switch (type_physical(type)) {
    case PHYSICAL_INT16: fits &= (result->int16 = (int16_t)number) == number; break;
    case PHYSICAL_INT32: fits &= (result->int32 = (int32_t)number) == number; break;
    case PHYSICAL_INT64: fits &= (result->int64 = (int64_t)number) == number; break;
    default: result->int128 = number; break;
    }
    return LIKELY(fits) ? STATUS_OK : number_out_of_range(call_error(call), type);
}

// Fails if the call's result type, real or double, makes an infinity or a zero that is not due.
static inline Status return_floating(const Call *call, Value *result, double number,
                                     bool may_be_infinite, bool may_be_zero) {
    if (call->result_type.kind == TYPE_REAL)
        number = result->float32 = (float)number;
    else
        result->float64 = number;
    if ((!isinf(number) || may_be_infinite) && (number != 0 || may_be_zero)) return STATUS_OK;
    return call_fail(call, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value out of range: %s",
                     number == 0 ? "underflow" : "overflow");
}

RowKernel return_first_argument;

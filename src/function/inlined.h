// function/inlined.h: makes a fast kernel out of a strict row kernel, by inlining it into a loop
// in which the compiler knows the types. It suits kernels that seldom return NULL.
#pragma once

#include "function/kernel.h"

enum { MOST_INLINED_ARGUMENTS = 3 };

// A result, then the parameters, as they are declared.
typedef struct {
    Declared result, parameters[MOST_INLINED_ARGUMENTS];
} Signature;

static ALWAYS_INLINE Type known_type(Declared declared, Type actual) {
    return declared == NUMERIC || declared >= REGCLASS ? actual : type_of((TypeKind)declared);
}

static ALWAYS_INLINE bool map_rows(RowKernel *kernel, Signature signature, const Call *given,
                                   char *restrict results) {
    uint32_t count = 1 + !!signature.parameters[1] + !!signature.parameters[2];
    if (given->argument_count != count) return false;
    Vector vectors[MOST_INLINED_ARGUMENTS];
    size_t strides[MOST_INLINED_ARGUMENTS];
#pragma GCC unroll 3
    for (uint32_t i = 0; i < count; i++) {
        const Vector *vector = &given->arguments[i];
        vectors[i] =
            (Vector){known_type(signature.parameters[i], vector->type), .values = vector->values};
        strides[i] = vector->shape == VECTOR_FLAT ? type_width(vectors[i].type) : 0;
    }
    const Call call = {given->scratch,
                       vectors,
                       count,
                       given->row_count,
                       known_type(signature.result, given->result_type),
                       given->prepared,
                       given->buffer};
    const uint64_t *validity = given->validity;
    uint32_t width = type_width(call.result_type);
    for (size_t row = 0; row < call.row_count; row++) {
        Value arguments[MOST_INLINED_ARGUMENTS], result = {.int128 = 0};
#pragma GCC unroll 3
        for (uint32_t i = 0; i < count; i++) {
            arguments[i] = (Value){.int128 = 0};
            copy_slot(&arguments[i], (const char *)vectors[i].values + row * strides[i],
                      type_width(vectors[i].type));
        }
        if (validity_get(validity, row) &&
            (kernel(&call, arguments, &result) != STATUS_OK || result.is_null))
            return false;
        copy_slot(results + row * width, &result, width);
    }
    return true;
}

#define INLINED(kernel, result, ...) \
    map_rows(kernel, (Signature){result, {__VA_ARGS__}}, call, results)
#define INLINED_KERNEL(name, kernel, ...) PORTABLE_KERNEL(name, INLINED(kernel, __VA_ARGS__))

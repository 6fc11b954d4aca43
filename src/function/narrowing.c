#include "function/narrowing.h"

#include "function/kernel.h"

bool function_takes_narrowed(const Function *function) {
    if (function->parameters[0] != NUMERIC) return false;
    const char *name = function->name;
    if (function->kind == FUNCTION_AGGREGATE)
        return name_equal(name, "sum") || name_equal(name, "avg");
    return function->parameters[1] == NUMERIC && name[1] == '\0' && strchr("+-*/", name[0]);
}

bool function_can_narrow(const Function *function, Type result) {
    return type_physical(result) == PHYSICAL_INT128 && !(result.flags & TYPE_FLAG_ROUNDED) &&
           name_equal(function->name, "*");
}

// The bits of all the magnitudes together bound each product.
static ALWAYS_INLINE bool multiply(const int64_t *restrict a, size_t a_stride,
                                   const int64_t *restrict b, size_t b_stride, size_t count,
                                   uint64_t *restrict products) {
    uint64_t a_bits = 1, b_bits = 1;
    for (size_t row = 0; row < count; row++) {
        int64_t x = a[row * a_stride], y = b[row * b_stride];
        a_bits |= (uint64_t)(x ^ -(int64_t)(x < 0));
        b_bits |= (uint64_t)(y ^ -(int64_t)(y < 0));
        products[row] = (uint64_t)x * (uint64_t)y;
    }
    return __builtin_clzll(a_bits) + __builtin_clzll(b_bits) > 65;
}

static ALWAYS_INLINE bool multiply_vectors(const Call *call, uint64_t *products) {
    const Vector *a = &call->arguments[0], *b = &call->arguments[1];
    if (a->shape == VECTOR_CONSTANT)
        return multiply(b->values, 1, a->values, 0, call->row_count, products);
    if (b->shape == VECTOR_CONSTANT)
        return multiply(a->values, 1, b->values, 0, call->row_count, products);
    return multiply(a->values, 1, b->values, 1, call->row_count, products);
}
FAST_KERNEL(multiply_narrowly, multiply_vectors(call, results));

static bool is_narrow(const Vector *vector) {
    return type_physical(vector->type) == PHYSICAL_INT64 &&
           (vector->shape != VECTOR_CONSTANT || !vector->validity);
}

Status function_call_narrowing(const Function *function, const Call *given, Vector *result) {
    Vector factors[2] = {given->arguments[0], given->arguments[1]};
    Call call = *given;
    call.arguments = factors;
    if (is_narrow(&factors[0]) && is_narrow(&factors[1]) &&
        (factors[0].shape != VECTOR_CONSTANT || factors[1].shape != VECTOR_CONSTANT)) {
        TRY(vector_allocate(call.scratch,
                            type_numeric(NUMERIC_NARROW_DIGITS, call.result_type.scale),
                            call.row_count, result));
        TRY(vectors_align(call.scratch, factors, 2, call.row_count, &result->validity));
        if (multiply_narrowly[call.scratch->context->cpu_level](&call, result->values))
            return STATUS_OK;
    }
    return function_call(function, &call, result);
}

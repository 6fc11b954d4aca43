// Every comparison is "equal" or "less", with its operands swapped or its result negated.
#include "function/comparison.h"

#include <math.h>

#include "data/compare.h"
#include "function/kernel.h"

#define COMPARISON_STEP(name, Number, test)                                                     \
    static ALWAYS_INLINE uint32_t name(const void *left, size_t i, const void *right, size_t j, \
                                       void *results, size_t row) {                             \
        Number a = ((const Number *)left)[i], b = ((const Number *)right)[j];                   \
        ((uint8_t *)results)[row] = (test);                                                     \
        return 0;                                                                               \
    }

COMPARISON_STEP(equal_int8, int8_t, a == b)
COMPARISON_STEP(equal_int16, int16_t, a == b)
COMPARISON_STEP(equal_int32, int32_t, a == b)
COMPARISON_STEP(equal_int64, int64_t, a == b)
COMPARISON_STEP(equal_int128, Int128, a == b)
COMPARISON_STEP(equal_float, float, (a == b) | (isunordered(a, a) & isunordered(b, b)))
COMPARISON_STEP(equal_double, double, (a == b) | (isunordered(a, a) & isunordered(b, b)))
COMPARISON_STEP(equal_string, String, string_equal(&a, &b))
COMPARISON_STEP(less_int8, int8_t, a < b)
COMPARISON_STEP(less_int16, int16_t, a < b)
COMPARISON_STEP(less_int32, int32_t, a < b)
COMPARISON_STEP(less_int64, int64_t, a < b)
COMPARISON_STEP(less_int128, Int128, a < b)
COMPARISON_STEP(less_float, float, !(a >= b) & !isunordered(a, a))
COMPARISON_STEP(less_double, double, !(a >= b) & !isunordered(a, a))
COMPARISON_STEP(less_string, String, string_compare(&a, &b) < 0)

PORTABLE_KERNEL(equal_int8s, map_pairs_compactly(equal_int8, call, results));
FAST_KERNEL(equal_int16s, map_pairs(equal_int16, call, results));
FAST_KERNEL(equal_int32s, map_pairs(equal_int32, call, results));
FAST_KERNEL(equal_int64s, map_pairs(equal_int64, call, results));
PORTABLE_KERNEL(equal_int128s, map_pairs_compactly(equal_int128, call, results));
PORTABLE_KERNEL(equal_floats, map_pairs_compactly(equal_float, call, results));
FAST_KERNEL(equal_doubles, map_pairs(equal_double, call, results));
PORTABLE_KERNEL(equal_strings, map_pairs(equal_string, call, results));
PORTABLE_KERNEL(less_int8s, map_pairs_compactly(less_int8, call, results));
FAST_KERNEL(less_int16s, map_pairs(less_int16, call, results));
FAST_KERNEL(less_int32s, map_pairs(less_int32, call, results));
FAST_KERNEL(less_int64s, map_pairs(less_int64, call, results));
PORTABLE_KERNEL(less_int128s, map_pairs_compactly(less_int128, call, results));
PORTABLE_KERNEL(less_floats, map_pairs_compactly(less_float, call, results));
FAST_KERNEL(less_doubles, map_pairs(less_double, call, results));
PORTABLE_KERNEL(less_strings, map_pairs_compactly(less_string, call, results));

static FastKernel *const *const kernels[][2] = {
    [PHYSICAL_INT8] = {equal_int8s, less_int8s},
    [PHYSICAL_INT16] = {equal_int16s, less_int16s},
    [PHYSICAL_INT32] = {equal_int32s, less_int32s},
    [PHYSICAL_INT64] = {equal_int64s, less_int64s},
    [PHYSICAL_INT128] = {equal_int128s, less_int128s},
    [PHYSICAL_FLOAT] = {equal_floats, less_floats},
    [PHYSICAL_DOUBLE] = {equal_doubles, less_doubles},
    [PHYSICAL_STRING] = {equal_strings, less_strings},
};

static const struct {
    bool is_less, is_swapped, is_negated;
} recipes[] = {
    [COMPARE_EQUAL] = {0},
    [COMPARE_NOT_EQUAL] = {.is_negated = true},
    [COMPARE_LESS] = {.is_less = true},
    [COMPARE_LESS_EQUAL] = {.is_less = true, .is_swapped = true, .is_negated = true},
    [COMPARE_GREATER] = {.is_less = true, .is_swapped = true},
    [COMPARE_GREATER_EQUAL] = {.is_less = true, .is_negated = true},
    [COMPARE_NOT_DISTINCT] = {0},
    [COMPARE_DISTINCT] = {.is_negated = true},
};

static void test_rows(const Call *call, bool is_less, const uint64_t *validity, uint8_t *results) {
    const Vector *a = &call->arguments[0], *b = &call->arguments[1];
    FastKernel *const *kernel = kernels[type_physical(a->type)][is_less];
    if (kernel && type_orders_by_bytes(a->type)) {
        kernel[call->row_count < 8 ? CPU_PORTABLE : call->scratch->context->cpu_level](call,
                                                                                       results);
        return;
    }
    for (Row row = 0; row < call->row_count; row++) {
        int order = validity_get(validity, row)
                        ? data_compare(a->type, vector_at(a, row), vector_at(b, row))
                        : 0;
        results[row] = is_less ? order < 0 : order == 0;
    }
}

static bool is_constant_null(const Vector *vector) {
    return vector->shape == VECTOR_CONSTANT && !validity_get(vector->validity, 0);
}

Status comparison_run(Arena *scratch, Comparison comparison, const Vector operands[2],
                      uint32_t count, Vector *result) {
    bool is_swapped = recipes[comparison].is_swapped,
         sees_nulls = comparison >= COMPARE_NOT_DISTINCT;
    Vector pair[2] = {operands[is_swapped], operands[!is_swapped]};
    bool is_constant = pair[0].shape == VECTOR_CONSTANT && pair[1].shape == VECTOR_CONSTANT;
    bool is_all_null = is_constant_null(&pair[0]) || is_constant_null(&pair[1]);
    if (is_all_null && !sees_nulls) {
        *result = vector_null(type_of(TYPE_BOOLEAN));
        return STATUS_OK;
    }
    if (is_constant) count = 1;
    TRY(vector_allocate(scratch, type_of(TYPE_BOOLEAN), count, result));
    uint8_t *truths = result->values;
    if (!is_all_null) {
        TRY(vectors_align(scratch, pair, 2, count, &result->validity));
        test_rows(&(Call){scratch, pair, 2, count}, recipes[comparison].is_less, result->validity,
                  truths);
    }
    if (sees_nulls && (is_all_null || result->validity)) {
        for (Row row = 0; row < count; row++) {
            bool left = vector_is_null(&pair[0], row), right = vector_is_null(&pair[1], row);
            if (left || right) truths[row] = left && right;
        }
        result->validity = NULL;
    }
    if (recipes[comparison].is_negated) {
        for (size_t row = 0; row < count; row++) truths[row] ^= 1;
    }
    if (is_constant) result->shape = VECTOR_CONSTANT;
    return STATUS_OK;
}

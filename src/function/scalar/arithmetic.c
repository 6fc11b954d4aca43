// The operators of integers and floating-point numbers.
#include <math.h>

#include "function/divider.h"
#include "function/inlined.h"
#include "function/registry.h"

#define INTEGER_KERNEL(name, ...)                                                          \
    static Status name(const Call *call, const Value *arguments, Value *result) {          \
        Int128 a = call_integer(call, arguments, 0), b = call_integer(call, arguments, 1); \
        return return_integer(call, result, __VA_ARGS__);                                  \
    }
INTEGER_KERNEL(add_integers, a + b)
INTEGER_KERNEL(subtract_integers, a - b)
INTEGER_KERNEL(multiply_integers, (a) * (b))
INTEGER_KERNEL(and_bits, (a) & (b))
INTEGER_KERNEL(or_bits, a | b)
INTEGER_KERNEL(xor_bits, a ^ b)

static Status divide_integers(const Call *call, const Value *arguments, Value *result) {
    int64_t a = (int64_t)call_integer(call, arguments, 0),
            b = (int64_t)call_integer(call, arguments, 1);
    if (b == 0) return division_by_zero(call_error(call));
    return return_integer(call, result, b == -1 ? -(Int128)a : a / b);
}

static Status take_remainder(const Call *call, const Value *arguments, Value *result) {
    int64_t a = (int64_t)call_integer(call, arguments, 0),
            b = (int64_t)call_integer(call, arguments, 1);
    if (b == 0) return division_by_zero(call_error(call));
    return return_integer(call, result, b == -1 ? 0 : a % b);
}

// The count wraps at the width of the machine's word, as in PostgreSQL.
static int shift_count(const Call *call, const Value *arguments) {
    return arguments[1].int32 & (call->result_type.kind == TYPE_BIGINT ? 63 : 31);
}

static Status shift_left(const Call *call, const Value *arguments, Value *result) {
    result->int64 =
        (int64_t)((uint64_t)call_integer(call, arguments, 0) << shift_count(call, arguments));
    return STATUS_OK;
}

static Status shift_right(const Call *call, const Value *arguments, Value *result) {
    return return_integer(call, result,
                          call_integer(call, arguments, 0) >> shift_count(call, arguments));
}

static Status invert_bits(const Call *call, const Value *arguments, Value *result) {
    return return_integer(call, result, ~call_integer(call, arguments, 0));
}

static Status negate_exact(const Call *call, const Value *arguments, Value *result) {
    return return_integer(call, result, -call_integer(call, arguments, 0));
}

static Status absolute_exact(const Call *call, const Value *arguments, Value *result) {
    Int128 number = call_integer(call, arguments, 0);
    return return_integer(call, result, number < 0 ? -number : number);
}

static double floating_at(const Call *call, const Value *arguments, uint32_t i) {
    return call_type(call, i).kind == TYPE_REAL ? arguments[i].float32 : arguments[i].float64;
}

static Status add_floating(const Call *call, const Value *arguments, Value *result) {
    double a = floating_at(call, arguments, 0), b = floating_at(call, arguments, 1);
    return return_floating(call, result, a + b, isinf(a) || isinf(b), true);
}

static Status subtract_floating(const Call *call, const Value *arguments, Value *result) {
    double a = floating_at(call, arguments, 0), b = floating_at(call, arguments, 1);
    return return_floating(call, result, a - b, isinf(a) || isinf(b), true);
}

static Status multiply_floating(const Call *call, const Value *arguments, Value *result) {
    double a = floating_at(call, arguments, 0), b = floating_at(call, arguments, 1);
    return return_floating(call, result, a * b, isinf(a) || isinf(b), a == 0 || b == 0);
}

static Status divide_floating(const Call *call, const Value *arguments, Value *result) {
    double a = floating_at(call, arguments, 0), b = floating_at(call, arguments, 1);
    if (b == 0 && !isnan(a)) return division_by_zero(call_error(call));
    return return_floating(call, result, a / b, isinf(a), a == 0 || isinf(b));
}

static Status negate_floating(const Call *call, const Value *arguments, Value *result) {
    return return_floating(call, result, -floating_at(call, arguments, 0), true, true);
}

static Status absolute_floating(const Call *call, const Value *arguments, Value *result) {
    return return_floating(call, result, fabs(floating_at(call, arguments, 0)), true, true);
}

// `trouble` may read the operands `a` and `b`, and the result `c`.
#define ARITHMETIC_STEP(name, Number, value, trouble)                                           \
    static ALWAYS_INLINE uint32_t name(const void *left, size_t i, const void *right, size_t j, \
                                       void *results, size_t row) {                             \
        Number a = ((const Number *)left)[i], b = ((const Number *)right)[j];                   \
        Number c = ((Number *)results)[row] = (Number)(value);                                  \
        (void)c;                                                                                \
        return (trouble);                                                                       \
    }

static ALWAYS_INLINE bool is_beyond_32_bits(int64_t number) {
    return (uint64_t)number + 0x80000000U > UINT32_MAX;
}
static ALWAYS_INLINE bool is_not_finite(double number) { return !(fabs(number) <= __DBL_MAX__); }

ARITHMETIC_STEP(add_32, int32_t, (uint32_t)a + (uint32_t)b, (uint32_t)((a ^ c) & (b ^ c)) >> 31)
ARITHMETIC_STEP(add_64, int64_t, (uint64_t)a + (uint64_t)b, (uint64_t)((a ^ c) & (b ^ c)) >> 63)
ARITHMETIC_STEP(subtract_32, int32_t, (uint32_t)a - (uint32_t)b,
                (uint32_t)((a ^ b) & (a ^ c)) >> 31)
ARITHMETIC_STEP(subtract_64, int64_t, (uint64_t)a - (uint64_t)b,
                (uint64_t)((a ^ b) & (a ^ c)) >> 63)
ARITHMETIC_STEP(multiply_32, int32_t, (int64_t)(a) * (b), is_beyond_32_bits((int64_t)(a) * (b)))
ARITHMETIC_STEP(multiply_64, int64_t, (uint64_t)(a) * (uint64_t)(b),
                __builtin_mul_overflow(a, b, &c))
// Doubles hold 32-bit quotients exactly, and divide in vector registers.
ARITHMETIC_STEP(divide_32, int32_t, (double)a / (double)MAX(b, 1), b <= 0)
ARITHMETIC_STEP(remainder_32, int32_t, a - (int32_t)((double)a / (double)MAX(b, 1)) * MAX(b, 1),
                b <= 0)
ARITHMETIC_STEP(divide_64, int64_t, a / MAX(b, 1), b <= 0)
ARITHMETIC_STEP(remainder_64, int64_t, a % MAX(b, 1), b <= 0)
ARITHMETIC_STEP(add_double, double, a + b, is_not_finite(c))
ARITHMETIC_STEP(subtract_double, double, a - b, is_not_finite(c))
ARITHMETIC_STEP(multiply_double, double, (a) * (b),
                is_not_finite(c) | ((c == 0) & (a != 0) & (b != 0)))
ARITHMETIC_STEP(divide_double, double, a / b, is_not_finite(c) | ((c == 0) & (a != 0)))

ARITHMETIC_STEP(negate_32, int32_t, -(uint32_t)a, b == INT32_MIN)
ARITHMETIC_STEP(negate_64, int64_t, -(uint64_t)a, b == INT64_MIN)
ARITHMETIC_STEP(absolute_32, int32_t, a < 0 ? -(uint32_t)a : (uint32_t)a, b == INT32_MIN)
ARITHMETIC_STEP(absolute_64, int64_t, a < 0 ? -(uint64_t)a : (uint64_t)a, b == INT64_MIN)

// The one argument is both operands of the step.
static ALWAYS_INLINE bool map_values(PairStep *of_32, PairStep *of_64, const Call *call,
                                     void *results) {
    const void *values = call->arguments->values;
    uint32_t width = type_width(call->result_type);
    if (width == sizeof(int32_t))
        return map_slots(of_32, values, 1, values, 1, results, call->row_count);
    return width == sizeof(int64_t) &&
           map_slots(of_64, values, 1, values, 1, results, call->row_count);
}

static ALWAYS_INLINE bool divide_by_constant(const Call *call, bool wants_rest,
                                             int64_t *restrict results) {
    const int64_t *numbers = call->arguments[0].values,
                  divisor = *(const int64_t *)call->arguments[1].values;
    if (call->arguments[1].shape != VECTOR_CONSTANT || divisor <= 0) return false;
    Divider divider = divider_of(divisor);
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        int64_t quotient = divider_divide(divider, numbers[row], 0);
        results[row] = wants_rest ? numbers[row] - quotient * divisor : quotient;
    }
    return true;
}

FAST_KERNEL(add_32s, map_pairs(add_32, call, results));
FAST_KERNEL(add_64s, map_pairs(add_64, call, results));
FAST_KERNEL(subtract_32s, map_pairs(subtract_32, call, results));
FAST_KERNEL(subtract_64s, map_pairs(subtract_64, call, results));
FAST_KERNEL(multiply_32s, map_pairs(multiply_32, call, results));
PORTABLE_KERNEL(multiply_64s, map_pairs_compactly(multiply_64, call, results));
FAST_KERNEL(divide_32s, map_pairs(divide_32, call, results));
FAST_KERNEL(remainder_32s, map_pairs(remainder_32, call, results));
PORTABLE_KERNEL(divide_64s, divide_by_constant(call, false, results) ||
                                map_pairs_compactly(divide_64, call, results));
PORTABLE_KERNEL(remainder_64s, divide_by_constant(call, true, results) ||
                                   map_pairs_compactly(remainder_64, call, results));
FAST_KERNEL(add_doubles, map_pairs(add_double, call, results));
FAST_KERNEL(subtract_doubles, map_pairs(subtract_double, call, results));
FAST_KERNEL(multiply_doubles, map_pairs(multiply_double, call, results));
FAST_KERNEL(divide_doubles, map_pairs(divide_double, call, results));

#define BY_WIDTH(kernel)                                                                  \
    (call->result_type.kind == TYPE_INTEGER  ? INLINED(kernel, INTEGER, INTEGER, INTEGER) \
     : call->result_type.kind == TYPE_BIGINT ? INLINED(kernel, BIGINT, BIGINT, BIGINT)    \
                                             : INLINED(kernel, ANY, ANY, ANY))

FAST_KERNEL(negate_exacts, map_values(negate_32, negate_64, call, results));
FAST_KERNEL(absolute_exacts, map_values(absolute_32, absolute_64, call, results));
PORTABLE_KERNEL(and_all_bits, BY_WIDTH(and_bits));
PORTABLE_KERNEL(or_all_bits, BY_WIDTH(or_bits));
PORTABLE_KERNEL(xor_all_bits, BY_WIDTH(xor_bits));
INLINED_KERNEL(negate_doubles, negate_floating, DOUBLE, DOUBLE);
INLINED_KERNEL(absolute_doubles, absolute_floating, DOUBLE, DOUBLE);

#define BINARY(name, type, ...) \
    { name, type, {type, type}, __VA_ARGS__ }
#define UNARY(name, type, ...) \
    { name, type, {type}, __VA_ARGS__ }
#define SHIFT(name, type, ...) \
    { name, type, {type, INTEGER}, __VA_ARGS__ }
#define FOR_INTEGERS(form, name, ...)                                    \
    form(name, SMALLINT, __VA_ARGS__), form(name, INTEGER, __VA_ARGS__), \
        form(name, BIGINT, __VA_ARGS__)
#define INTEGER_OPERATOR(name, kernel, fast_32, fast_64)          \
    BINARY(name, SMALLINT, STRICT(kernel)),                       \
        BINARY(name, INTEGER, STRICT(kernel), .fast = (fast_32)), \
        BINARY(name, BIGINT, STRICT(kernel), .fast = (fast_64))
#define FLOATING_OPERATOR(name, kernel, fast_double) \
    BINARY(name, REAL, STRICT(kernel)), BINARY(name, DOUBLE, STRICT(kernel), .fast = (fast_double))
#define ABSOLUTE(name)                                                          \
    FOR_INTEGERS(UNARY, name, STRICT(absolute_exact), .fast = absolute_exacts), \
        UNARY(name, NUMERIC, TOTAL(absolute_exact), .fast = absolute_exacts),   \
        UNARY(name, REAL, TOTAL(absolute_floating)),                            \
        UNARY(name, DOUBLE, TOTAL(absolute_floating), .fast = absolute_doubles)

static const Function functions[] = {
    INTEGER_OPERATOR("+", add_integers, add_32s, add_64s),
    INTEGER_OPERATOR("-", subtract_integers, subtract_32s, subtract_64s),
    INTEGER_OPERATOR("*", multiply_integers, multiply_32s, multiply_64s),
    INTEGER_OPERATOR("/", divide_integers, divide_32s, divide_64s),
    INTEGER_OPERATOR("%", take_remainder, remainder_32s, remainder_64s),
    INTEGER_OPERATOR("mod", take_remainder, remainder_32s, remainder_64s),
    FLOATING_OPERATOR("+", add_floating, add_doubles),
    FLOATING_OPERATOR("-", subtract_floating, subtract_doubles),
    FLOATING_OPERATOR("*", multiply_floating, multiply_doubles),
    FLOATING_OPERATOR("/", divide_floating, divide_doubles),
    FOR_INTEGERS(UNARY, "-", STRICT(negate_exact), .fast = negate_exacts),
    UNARY("-", NUMERIC, TOTAL(negate_exact), .fast = negate_exacts),
    UNARY("-", REAL, TOTAL(negate_floating)),
    UNARY("-", DOUBLE, TOTAL(negate_floating), .fast = negate_doubles),
    FOR_INTEGERS(UNARY, "+", TOTAL(return_first_argument)),
    UNARY("+", NUMERIC, TOTAL(return_first_argument)),
    UNARY("+", REAL, TOTAL(return_first_argument)),
    UNARY("+", DOUBLE, TOTAL(return_first_argument)),
    ABSOLUTE("abs"),
    ABSOLUTE("@"),
    FOR_INTEGERS(BINARY, "&", TOTAL(and_bits), .fast = and_all_bits),
    FOR_INTEGERS(BINARY, "|", TOTAL(or_bits), .fast = or_all_bits),
    FOR_INTEGERS(BINARY, "#", TOTAL(xor_bits), .fast = xor_all_bits),
    FOR_INTEGERS(UNARY, "~", TOTAL(invert_bits)),
    FOR_INTEGERS(SHIFT, "<<", TOTAL(shift_left)),
    FOR_INTEGERS(SHIFT, ">>", TOTAL(shift_right)),
};
FUNCTION_TABLE(arithmetic_functions, functions);

// Roots, powers, logarithms and trigonometry. Those of numeric work in long double, to 18 digits.
#include <math.h>

#include "function/inlined.h"
#include "function/numeric_types.h"
#include "function/registry.h"

static bool is_numeric(const Call *call) { return call_type(call, 0).kind == TYPE_NUMERIC; }

static long double number_at(const Call *call, const Value *arguments, uint32_t i) {
    if (!is_numeric(call)) return arguments[i].float64;
    return numeric_to_long_double(call_integer(call, arguments, i), call_type(call, i).scale);
}

static Status return_numeric(const Call *call, Value *result, long double number) {
    return numeric_from_long_double(call_error(call), number, call->result_type, &result->int128);
}

static Status type_inexact(Arena *arena, uint32_t count, const Value *const *constants,
                           Resolution *resolution) {
    resolution->result_type = type_rounded_numeric(ROUNDED_SCALE);
    return STATUS_OK;
}

// Only a power of two literals is known to need less room before the point, or more.
static Status type_power(Arena *arena, uint32_t count, const Value *const *constants,
                         Resolution *resolution) {
    int whole_digits = NUMERIC_MAX_DIGITS - NUMERIC_BARE_SCALE;
    if (constants[0] && constants[1]) {
        const Type *types = resolution->argument_types;
        long double base =
            numeric_to_long_double(numeric_load(types[0], constants[0]), types[0].scale);
        long double digits =
            numeric_to_long_double(numeric_load(types[1], constants[1]), types[1].scale) *
            log10l(fabsl(base));
        whole_digits = digits > 0 ? (int)MIN(digits + 2, NUMERIC_MAX_DIGITS) : 0;
    }
    resolution->result_type =
        type_rounded_numeric(MIN(NUMERIC_MAX_DIGITS - whole_digits, ROUNDED_SCALE));
    return STATUS_OK;
}

static Status square_root(const Call *call, const Value *arguments, Value *result) {
    long double number = number_at(call, arguments, 0);
    if (number < 0)
        return call_fail(call, SQLSTATE_INVALID_POWER_ARGUMENT,
                         "cannot take square root of a negative number");
    return is_numeric(call) ? return_numeric(call, result, sqrtl(number))
                            : return_double(result, sqrt(arguments->float64));
}

static Status check_logarithm(const Call *call, long double number) {
    if (!(number <= 0)) return STATUS_OK;
    return call_fail(call, SQLSTATE_INVALID_LOGARITHM_ARGUMENT, "cannot take logarithm of %s",
                     number == 0 ? "zero" : "a negative number");
}

static Status natural_logarithm(const Call *call, const Value *arguments, Value *result) {
    long double number = number_at(call, arguments, 0);
    TRY(check_logarithm(call, number));
    return is_numeric(call) ? return_numeric(call, result, logl(number))
                            : return_double(result, log(arguments->float64));
}

static Status decimal_logarithm(const Call *call, const Value *arguments, Value *result) {
    long double number = number_at(call, arguments, 0);
    TRY(check_logarithm(call, number));
    return is_numeric(call) ? return_numeric(call, result, log10l(number))
                            : return_double(result, log10(arguments->float64));
}

static Status logarithm_in_base(const Call *call, const Value *arguments, Value *result) {
    long double base = number_at(call, arguments, 0), number = number_at(call, arguments, 1);
    TRY(check_logarithm(call, base));
    TRY(check_logarithm(call, number));
    return base == 1 ? division_by_zero(call_error(call))
                     : return_numeric(call, result, logl(number) / logl(base));
}

static Status exponential(const Call *call, const Value *arguments, Value *result) {
    if (is_numeric(call)) return return_numeric(call, result, expl(number_at(call, arguments, 0)));
    double number = arguments->float64;
    return return_floating(call, result, exp(number), isinf(number), isinf(number));
}

// Exact, if the exponent is a small whole number and no step overflows.
static bool raise_exactly(const Call *call, const Value *arguments, long double exponent,
                          Int128 *power) {
    if (exponent < 0 || exponent > 127 || exponent != floorl(exponent)) return false;
    Int128 base = call_integer(call, arguments, 0);
    int scale = call_type(call, 0).scale;
    for (; scale > 0 && base % 10 == 0; scale--) base /= 10;
    *power = 1;
    for (int i = 0; i < (int)exponent; i++) {
        if (__builtin_mul_overflow(*power, base, power)) return false;
    }
    return numeric_rescale(*power, scale * (int)exponent, call->result_type.scale, power);
}

static Status power(const Call *call, const Value *arguments, Value *result) {
    long double base = number_at(call, arguments, 0), exponent = number_at(call, arguments, 1);
    if (base == 0 && exponent < 0)
        return call_fail(call, SQLSTATE_INVALID_POWER_ARGUMENT,
                         "zero raised to a negative power is undefined");
    if (base < 0 && !isnan(exponent) && floorl(exponent) != exponent)
        return call_fail(call, SQLSTATE_INVALID_POWER_ARGUMENT,
                         "a negative number raised to a non-integer power yields a complex result");
    if (is_numeric(call)) {
        Int128 exact;
        if (raise_exactly(call, arguments, exponent, &exact))
            return return_integer(call, result, exact);
        return return_numeric(call, result, powl(base, exponent));
    }
    bool has_infinity = isinf(base) || isinf(exponent);
    return return_floating(call, result, pow((double)base, (double)exponent), has_infinity,
                           has_infinity || base == 0);
}

static Status factorial(const Call *call, const Value *arguments, Value *result) {
    if (arguments->int64 < 0)
        return call_fail(call, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                         "factorial of a negative number is undefined");
    Int128 product = 1;
    for (int64_t factor = 2; factor <= arguments->int64; factor++) {
        if (__builtin_mul_overflow(product, factor, &product))
            return numeric_overflow(call_error(call), call->result_type);
    }
    return return_integer(call, result, product);
}

static Status type_whole(Arena *arena, uint32_t count, const Value *const *constants,
                         Resolution *resolution) {
    resolution->result_type = type_numeric(NUMERIC_MAX_DIGITS, 0);
    return STATUS_OK;
}

static Status bad_bucket(const Call *call, const char *problem) {
    return call_fail(call, SQLSTATE_INVALID_WIDTH_BUCKET_ARGUMENT, "%s", problem);
}

static Status check_buckets(const Call *call, int32_t count, bool has_no_width) {
    if (count <= 0) return bad_bucket(call, "count must be greater than zero");
    return has_no_width ? bad_bucket(call, "lower bound cannot equal upper bound") : STATUS_OK;
}

static Status floating_bucket(const Call *call, const Value *arguments, Value *result) {
    double number = arguments[0].float64, from = arguments[1].float64, to = arguments[2].float64;
    int64_t count = arguments[3].int32;
    if (isnan(number) || isnan(from) || isnan(to))
        return bad_bucket(call, "operand, lower bound, and upper bound cannot be NaN");
    if (isinf(from) || isinf(to)) return bad_bucket(call, "lower and upper bounds must be finite");
    TRY(check_buckets(call, arguments[3].int32, from == to));
    if (from > to) number = -number, from = -from, to = -to;
    if (number < from || number >= to)
        return return_integer(call, result, number < from ? 0 : count + 1);
    double share = isinf(to - from) ? (number / 2 - from / 2) / (to / 2 - from / 2)
                                    : (number - from) / (to - from);
    return return_integer(call, result, MIN((int64_t)((double)count * share), count - 1) + 1);
}

static Status numeric_bucket(const Call *call, const Value *arguments, Value *result) {
    int scale =
        MAX(MAX(call_type(call, 0).scale, call_type(call, 1).scale), call_type(call, 2).scale);
    Int128 numbers[3], offset, width, count = arguments[3].int32;
    bool fits = true;
    for (uint32_t i = 0; i < 3; i++)
        fits &= numeric_rescale(call_integer(call, arguments, i), call_type(call, i).scale, scale,
                                &numbers[i]);
    if (!fits || __builtin_sub_overflow(numbers[0], numbers[1], &offset) ||
        __builtin_sub_overflow(numbers[2], numbers[1], &width))
        return numeric_overflow(call_error(call), type_numeric(NUMERIC_MAX_DIGITS, scale));
    TRY(check_buckets(call, arguments[3].int32, width == 0));
    if (width < 0) offset = -offset, width = -width;
    if (offset < 0 || offset >= width)
        return return_integer(call, result, offset < 0 ? 0 : count + 1);
    if (__builtin_mul_overflow(offset, count, &offset))
        return numeric_overflow(call_error(call), type_numeric(NUMERIC_MAX_DIGITS, scale));
    return return_integer(call, result, offset / width + 1);
}

// Reducing the angle first, and rounding once from long double, makes sind(30) exactly one half.
static long double sine_of_degrees(long double degrees) {
    degrees = remainderl(degrees, 360);
    if (fabsl(degrees) > 90) degrees = copysignl(180, degrees) - degrees;
    return sinl(degrees * (M_PIl / 180)) + 0;
}
static long double cosine_of_degrees(long double degrees) {
    return sine_of_degrees(90 - fabsl(remainderl(degrees, 360)));
}
static double degrees_of(long double radians) { return (double)(radians * (180 / M_PIl)); }

// A result of NaN means that the argument is outside the function's domain.
static Status return_defined(const Call *call, Value *result, double argument, double number) {
    if (isnan(number) && !isnan(argument))
        return call_fail(call, SQLSTATE_NUMERIC_OUT_OF_RANGE, "input is out of range");
    return return_double(result, number);
}

#define OF_DOUBLE(name, ...)                                                           \
    static Status name##_of(const Call *call, const Value *arguments, Value *result) { \
        double x = arguments->float64;                                                 \
        return return_defined(call, result, x, (double)(__VA_ARGS__));                 \
    }
OF_DOUBLE(round, rint(x))
OF_DOUBLE(trunc, trunc(x))
OF_DOUBLE(floor, floor(x))
OF_DOUBLE(ceil, ceil(x))
OF_DOUBLE(sign, (x > 0) - (x < 0))
OF_DOUBLE(cbrt, cbrt(x))
OF_DOUBLE(radians, (x) * (M_PI / 180))
OF_DOUBLE(sin, sin(x))
OF_DOUBLE(cos, cos(x))
OF_DOUBLE(tan, tan(x))
OF_DOUBLE(cot, 1 / tan(x))
OF_DOUBLE(asin, asin(x))
OF_DOUBLE(acos, acos(x))
OF_DOUBLE(atan, atan(x))
OF_DOUBLE(sind, sine_of_degrees(x))
OF_DOUBLE(cosd, cosine_of_degrees(x))
OF_DOUBLE(tand, sine_of_degrees(x) / cosine_of_degrees(x) + 0)
OF_DOUBLE(cotd, cosine_of_degrees(x) / sine_of_degrees(x) + 0)
OF_DOUBLE(asind, degrees_of(asinl(x)))
OF_DOUBLE(acosd, degrees_of(acosl(x)))
OF_DOUBLE(atand, degrees_of(atanl(x)))
OF_DOUBLE(sinh, sinh(x))
OF_DOUBLE(cosh, cosh(x))
OF_DOUBLE(tanh, tanh(x))
OF_DOUBLE(asinh, asinh(x))
OF_DOUBLE(acosh, acosh(x))
OF_DOUBLE(atanh, atanh(x))
OF_DOUBLE(erf, erf(x))
OF_DOUBLE(erfc, erfc(x))

static Status to_degrees(const Call *call, const Value *arguments, Value *result) {
    return return_floating(call, result, arguments->float64 / (M_PI / 180),
                           isinf(arguments->float64), true);
}
static Status angle(const Call *call, const Value *arguments, Value *result) {
    return return_double(result, atan2(arguments[0].float64, arguments[1].float64));
}
static Status angle_in_degrees(const Call *call, const Value *arguments, Value *result) {
    return return_double(result, degrees_of(atan2l(arguments[0].float64, arguments[1].float64)));
}
static Status pi(const Call *call, const Value *arguments, Value *result) {
    return return_double(result, M_PI);
}

FAST_KERNEL(round_all, INLINED(round_of, DOUBLE, DOUBLE));
FAST_KERNEL(trunc_all, INLINED(trunc_of, DOUBLE, DOUBLE));
FAST_KERNEL(floor_all, INLINED(floor_of, DOUBLE, DOUBLE));
FAST_KERNEL(ceil_all, INLINED(ceil_of, DOUBLE, DOUBLE));
INLINED_KERNEL(square_roots, square_root, DOUBLE, DOUBLE);
INLINED_KERNEL(natural_logarithms, natural_logarithm, DOUBLE, DOUBLE);
INLINED_KERNEL(decimal_logarithms, decimal_logarithm, DOUBLE, DOUBLE);
INLINED_KERNEL(exponentials, exponential, DOUBLE, DOUBLE);

#define EVERYWHERE(name) \
    { #name, DOUBLE, {DOUBLE }, TOTAL(name##_of) }
#define IN_DOMAIN(name) \
    { #name, DOUBLE, {DOUBLE }, STRICT(name##_of) }
#define INEXACT(name, kernel)                                            \
    {name, DOUBLE, {DOUBLE}, STRICT(kernel), .fast = kernel##s}, {       \
        name, NUMERIC, {NUMERIC}, STRICT(kernel), .refine = type_inexact \
    }
#define POWER(name)                                                            \
    {name, DOUBLE, {DOUBLE, DOUBLE}, STRICT(power)}, {                         \
        name, NUMERIC, {NUMERIC, NUMERIC}, STRICT(power), .refine = type_power \
    }

static const Function functions[] = {
    INEXACT("sqrt", square_root),
    INEXACT("ln", natural_logarithm),
    INEXACT("log", decimal_logarithm),
    INEXACT("log10", decimal_logarithm),
    INEXACT("exp", exponential),
    {"log", NUMERIC, {NUMERIC, NUMERIC}, STRICT(logarithm_in_base), .refine = type_inexact},
    POWER("power"),
    POWER("pow"),
    POWER("^"),
    {"|/", DOUBLE, {DOUBLE}, STRICT(square_root)},
    {"||/", DOUBLE, {DOUBLE}, TOTAL(cbrt_of)},
    {"factorial", NUMERIC, {BIGINT}, STRICT(factorial), .refine = type_whole},
    {"width_bucket", INTEGER, {DOUBLE, DOUBLE, DOUBLE, INTEGER}, STRICT(floating_bucket)},
    {"width_bucket", INTEGER, {NUMERIC, NUMERIC, NUMERIC, INTEGER}, STRICT(numeric_bucket)},
    {"ceiling", DOUBLE, {DOUBLE}, TOTAL(ceil_of), .fast = ceil_all},
    {"round", DOUBLE, {DOUBLE}, TOTAL(round_of), .fast = round_all},
    {"trunc", DOUBLE, {DOUBLE}, TOTAL(trunc_of), .fast = trunc_all},
    {"floor", DOUBLE, {DOUBLE}, TOTAL(floor_of), .fast = floor_all},
    {"ceil", DOUBLE, {DOUBLE}, TOTAL(ceil_of), .fast = ceil_all},

    EVERYWHERE(sign),
    EVERYWHERE(cbrt),
    EVERYWHERE(radians),
    EVERYWHERE(atan),
    EVERYWHERE(atand),
    EVERYWHERE(sinh),
    EVERYWHERE(cosh),
    EVERYWHERE(tanh),
    EVERYWHERE(asinh),
    EVERYWHERE(erf),
    EVERYWHERE(erfc),
    IN_DOMAIN(sin),
    IN_DOMAIN(cos),
    IN_DOMAIN(tan),
    IN_DOMAIN(cot),
    IN_DOMAIN(asin),
    IN_DOMAIN(acos),
    IN_DOMAIN(sind),
    IN_DOMAIN(cosd),
    IN_DOMAIN(tand),
    IN_DOMAIN(cotd),
    IN_DOMAIN(asind),
    IN_DOMAIN(acosd),
    IN_DOMAIN(acosh),
    IN_DOMAIN(atanh),
    {"degrees", DOUBLE, {DOUBLE}, STRICT(to_degrees)},
    {"atan2", DOUBLE, {DOUBLE, DOUBLE}, TOTAL(angle)},
    {"atan2d", DOUBLE, {DOUBLE, DOUBLE}, TOTAL(angle_in_degrees)},
    {"pi", DOUBLE, {}, TOTAL(pi)},
};
FUNCTION_TABLE(mathematical_functions, functions);

// Arithmetic and rounding of type numeric. A result's type has room for every possible value, up
// to 38 digits. Beyond that the kernels check for overflow.
#include "function/divider.h"
#include "function/numeric_types.h"
#include "function/registry.h"

// A product that cannot have all its decimals keeps this many.
enum { LEAST_PRODUCT_SCALE = 18 };

static int whole_digits(Type type) { return type.precision - type.scale; }

static Status set_result(Resolution *resolution, int whole, int scale) {
    const Type *types = resolution->argument_types;
    resolution->result_type = type_numeric(MAX(MIN(whole + scale, NUMERIC_MAX_DIGITS), 1), scale);
    resolution->result_type.flags = types[0].flags | types[1].flags;
    return STATUS_OK;
}

static Status type_sum(Arena *arena, uint32_t count, const Value *const *constants,
                       Resolution *resolution) {
    Type a = resolution->argument_types[0], b = resolution->argument_types[1];
    return set_result(resolution, MAX(whole_digits(a), whole_digits(b)) + 1, MAX(a.scale, b.scale));
}

static Status type_product(Arena *arena, uint32_t count, const Value *const *constants,
                           Resolution *resolution) {
    Type a = resolution->argument_types[0], b = resolution->argument_types[1];
    int whole = whole_digits(a) + whole_digits(b), exact = a.scale + b.scale;
    bool is_rounded = (a.flags | b.flags) & TYPE_FLAG_ROUNDED;
    int room =
        MAX(NUMERIC_MAX_DIGITS - whole, is_rounded ? NUMERIC_BARE_SCALE : LEAST_PRODUCT_SCALE);
    int scale = MIN(exact, MAX(room, MAX(a.scale, b.scale)));
    set_result(resolution, whole, scale);
    if (scale < exact) resolution->result_type = type_rounded_numeric(scale);
    return STATUS_OK;
}

static Status type_quotient(Arena *arena, uint32_t count, const Value *const *constants,
                            Resolution *resolution) {
    Type a = resolution->argument_types[0], b = resolution->argument_types[1];
    resolution->result_type = type_of_quotient(whole_digits(a) + b.scale, MAX(a.scale, b.scale));
    return STATUS_OK;
}

static Status type_whole_quotient(Arena *arena, uint32_t count, const Value *const *constants,
                                  Resolution *resolution) {
    return set_result(resolution, NUMERIC_MAX_DIGITS, 0);
}

static Status overflow(const Call *call) {
    return numeric_overflow(call_error(call), call->result_type);
}

// Both arguments, at the larger of their scales.
static Status load_aligned(const Call *call, const Value *arguments, Int128 numbers[2]) {
    int scale = MAX(call_type(call, 0).scale, call_type(call, 1).scale);
    for (uint32_t i = 0; i < 2; i++) {
        Int128 factor = powers_of_ten[scale - call_type(call, i).scale];
        numbers[i] = call_integer(call, arguments, i);
        if (factor != 1 && __builtin_mul_overflow(numbers[i], factor, &numbers[i]))
            return overflow(call);
    }
    return STATUS_OK;
}

static Status add(const Call *call, const Value *arguments, Value *result) {
    Int128 numbers[2], sum;
    TRY(load_aligned(call, arguments, numbers));
    return __builtin_add_overflow(numbers[0], numbers[1], &sum) ? overflow(call)
                                                                : return_integer(call, result, sum);
}

static Status subtract(const Call *call, const Value *arguments, Value *result) {
    Int128 numbers[2], rest;
    TRY(load_aligned(call, arguments, numbers));
    return __builtin_sub_overflow(numbers[0], numbers[1], &rest)
               ? overflow(call)
               : return_integer(call, result, rest);
}

static int dropped_decimals(const Call *call) {
    return call_type(call, 0).scale + call_type(call, 1).scale - call->result_type.scale;
}

static Status multiply(const Call *call, const Value *arguments, Value *result) {
    Int128 a = call_integer(call, arguments, 0), b = call_integer(call, arguments, 1), product;
    int dropped = MIN(dropped_decimals(call), NUMERIC_MAX_DIGITS);
    bool fits = dropped <= 0 ? !__builtin_mul_overflow(a, b, &product)
                             : numeric_multiply_divide(a, b, powers_of_ten[dropped], &product);
    return fits ? return_integer(call, result, product) : overflow(call);
}

static Status divide(const Call *call, const Value *arguments, Value *result) {
    Int128 divisor = call_integer(call, arguments, 1), quotient;
    if (divisor == 0) return division_by_zero(call_error(call));
    uint32_t shift = call->result_type.scale + call_type(call, 1).scale - call_type(call, 0).scale;
    if (!numeric_divide(call_integer(call, arguments, 0), shift, divisor, &quotient))
        return overflow(call);
    return return_integer(call, result, quotient);
}

static Status divide_whole(const Call *call, const Value *arguments, Value *result) {
    Int128 numbers[2];
    TRY(load_aligned(call, arguments, numbers));
    if (numbers[1] == 0) return division_by_zero(call_error(call));
    return return_integer(call, result, numbers[0] / numbers[1]);
}

static Status take_remainder(const Call *call, const Value *arguments, Value *result) {
    Int128 numbers[2];
    TRY(load_aligned(call, arguments, numbers));
    if (numbers[1] == 0) return division_by_zero(call_error(call));
    return return_integer(call, result, numbers[0] % numbers[1]);
}

static UInt128 common_divisor(UInt128 a, UInt128 b) {
    while (b != 0) {
        UInt128 rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static Status greatest_common_divisor(const Call *call, const Value *arguments, Value *result) {
    Int128 numbers[2];
    TRY(load_aligned(call, arguments, numbers));
    return return_integer(
        call, result,
        (Int128)common_divisor(numeric_magnitude(numbers[0]), numeric_magnitude(numbers[1])));
}

static Status least_common_multiple(const Call *call, const Value *arguments, Value *result) {
    Int128 numbers[2], multiple;
    TRY(load_aligned(call, arguments, numbers));
    UInt128 a = numeric_magnitude(numbers[0]), b = numeric_magnitude(numbers[1]);
    if (a == 0 || b == 0) return STATUS_OK;
    if (__builtin_mul_overflow(a / common_divisor(a, b), b, &multiple)) return overflow(call);
    return return_integer(call, result, multiple);
}

static Status type_multiple(Arena *arena, uint32_t count, const Value *const *constants,
                            Resolution *resolution) {
    return set_result(
        resolution, NUMERIC_MAX_DIGITS,
        MAX(resolution->argument_types[0].scale, resolution->argument_types[1].scale));
}

// Rounding to a constant number of decimals gives that scale. Otherwise zeros are not printed.
static Status type_rounded(Arena *arena, uint32_t count, const Value *const *constants,
                           Resolution *resolution) {
    Type type = resolution->argument_types[0];
    bool is_known = count == 1 || constants[1];
    int whole = MIN(whole_digits(type) + 1, NUMERIC_MAX_DIGITS), scale = type.scale;
    if (is_known) {
        int greatest = MAX(MAX(NUMERIC_MAX_DIGITS - whole, type.scale), LEAST_PRODUCT_SCALE);
        scale = count == 1 ? 0 : MAX(MIN(constants[1]->int32, greatest), 0);
    }
    resolution->result_type = type_numeric(MIN(whole + scale, NUMERIC_MAX_DIGITS), scale);
    if (!is_known) resolution->result_type.flags = type.flags | TYPE_FLAG_BARE;
    return STATUS_OK;
}

typedef enum { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP } Rounding;

static Status round_with(const Call *call, const Value *arguments, Rounding rounding,
                         Value *result) {
    Int128 number = call_integer(call, arguments, 0);
    int scale = call_type(call, 0).scale;
    int decimals =
        call->argument_count > 1 ? MAX(MIN(arguments[1].int32, scale), -2 * NUMERIC_MAX_DIGITS) : 0;
    if (scale - decimals > NUMERIC_MAX_DIGITS) return STATUS_OK;
    Int128 unit = powers_of_ten[scale - decimals];
    bool is_narrow = number == (int64_t)number && unit <= INT64_MAX;
    Int128 kept = is_narrow ? (int64_t)number / (int64_t)unit : number / unit,
           rest = number - kept * unit;
    if (rounding == ROUND_NEAREST && numeric_magnitude(rest) >= unit - numeric_magnitude(rest))
        kept += rest < 0 ? -1 : 1;
    if (rounding == ROUND_DOWN) kept -= rest < 0;
    if (rounding == ROUND_UP) kept += rest > 0;
    if (!numeric_rescale(kept, decimals, call->result_type.scale, &kept)) return overflow(call);
    return return_integer(call, result, kept);
}

static Status round_nearest(const Call *call, const Value *arguments, Value *result) {
    return round_with(call, arguments, ROUND_NEAREST, result);
}
static Status round_to_zero(const Call *call, const Value *arguments, Value *result) {
    return round_with(call, arguments, ROUND_TO_ZERO, result);
}
static Status round_down(const Call *call, const Value *arguments, Value *result) {
    return round_with(call, arguments, ROUND_DOWN, result);
}
static Status round_up(const Call *call, const Value *arguments, Value *result) {
    return round_with(call, arguments, ROUND_UP, result);
}

static Status take_sign(const Call *call, const Value *arguments, Value *result) {
    Int128 number = call_integer(call, arguments, 0);
    return return_integer(call, result, (number > 0) - (number < 0));
}

static Status least_scale(const Call *call, const Value *arguments, Value *result) {
    Int128 number = call_integer(call, arguments, 0);
    for (result->int32 = call_type(call, 0).scale; result->int32 > 0 && number % 10 == 0;
         number /= 10)
        result->int32--;
    return STATUS_OK;
}

static Status printed_scale(const Call *call, const Value *arguments, Value *result) {
    if (numeric_is_bare(call_type(call, 0))) return least_scale(call, arguments, result);
    return return_integer(call, result, call_type(call, 0).scale);
}

static Status type_trimmed(Arena *arena, uint32_t count, const Value *const *constants,
                           Resolution *resolution) {
    resolution->result_type.flags |= TYPE_FLAG_BARE;
    return STATUS_OK;
}

// An operand of a fast kernel. Its values count only if they fit 64 bits, which nearly all do.
typedef struct {
    const int64_t *words;
    size_t stride; // In words: zero for a constant, and two for a wide type.
} Operand;

static ALWAYS_INLINE bool open_operand(const Call *call, uint32_t position, Operand *operand) {
    const Vector *vector = &call->arguments[position];
    const int64_t *words = vector->values;
    bool is_wide = type_physical(vector->type) == PHYSICAL_INT128,
         is_flat = vector->shape == VECTOR_FLAT;
    *operand = (Operand){words, is_flat ? 1 + is_wide : 0};
    int64_t excess = 0;
    size_t count = !is_wide ? 0 : is_flat ? call->row_count : 1;
    for (size_t row = 0; row < count; row++) excess |= words[2 * row + 1] ^ (words[2 * row] >> 63);
    return excess == 0;
}

// Narrow results cannot overflow, since their type has room. Wrapping covers the NULL slots.
static ALWAYS_INLINE void add_narrow(const int64_t *restrict a, size_t a_stride, uint64_t a_factor,
                                     const int64_t *restrict b, size_t b_stride, uint64_t b_factor,
                                     uint64_t *restrict results, size_t count) {
    for (size_t row = 0; row < count; row++)
        results[row] =
            (uint64_t)a[row * a_stride] * a_factor + (uint64_t)b[row * b_stride] * b_factor;
}

static ALWAYS_INLINE bool add_vectors(const Call *call, int64_t sign, void *results) {
    int scale = call->result_type.scale;
    int a_shift = scale - call_type(call, 0).scale, b_shift = scale - call_type(call, 1).scale;
    Operand a, b;
    if (MAX(a_shift, b_shift) > NUMERIC_NARROW_DIGITS || !open_operand(call, 0, &a) ||
        !open_operand(call, 1, &b))
        return false;
    int64_t a_factor = (int64_t)powers_of_ten[a_shift],
            b_factor = sign * (int64_t)powers_of_ten[b_shift];
    size_t count = call->row_count;
    if (type_physical(call->result_type) == PHYSICAL_INT128) {
        for (size_t row = 0; row < count; row++)
            ((Int128 *)results)[row] = (Int128)a.words[row * a.stride] * a_factor +
                                       (Int128)b.words[row * b.stride] * b_factor;
    } else if (a.stride == 0 && b_shift == 0) {
        add_narrow(a.words, 0, a_factor, b.words, 1, sign, results, count);
    } else if (b.stride == 0 && a_shift == 0) {
        add_narrow(a.words, 1, 1, b.words, 0, b_factor, results, count);
    } else if (a_shift == 0 && b_shift == 0) {
        add_narrow(a.words, 1, 1, b.words, 1, sign, results, count);
    } else {
        add_narrow(a.words, a.stride, a_factor, b.words, b.stride, b_factor, results, count);
    }
    return true;
}

// The product of two 64-bit numbers has at most 38 digits.
static ALWAYS_INLINE bool multiply_vectors(const Call *call, void *results) {
    Operand a, b;
    if (dropped_decimals(call) != 0 || !open_operand(call, 0, &a) || !open_operand(call, 1, &b))
        return false;
    size_t count = call->row_count;
    if (type_physical(call->result_type) == PHYSICAL_INT128) {
        for (size_t row = 0; row < count; row++)
            ((Int128 *)results)[row] = (Int128)a.words[row * a.stride] * b.words[row * b.stride];
    } else {
        for (size_t row = 0; row < count; row++)
            ((uint64_t *)results)[row] =
                (uint64_t)a.words[row * a.stride] * (uint64_t)b.words[row * b.stride];
    }
    return true;
}

FAST_KERNEL(add_quickly, add_vectors(call, 1, results));
FAST_KERNEL(subtract_quickly, add_vectors(call, -1, results));
FAST_KERNEL(multiply_quickly, multiply_vectors(call, results));

// A 64-bit number times a power of ten of 18 digits has at most 37.
static bool divide_vectors(const Call *call, Int128 *restrict results) {
    int shift = call->result_type.scale + call_type(call, 1).scale - call_type(call, 0).scale;
    Operand a, b;
    if (shift > NUMERIC_NARROW_DIGITS || !open_operand(call, 0, &a) || !open_operand(call, 1, &b))
        return false;
    int64_t factor = (int64_t)powers_of_ten[shift];
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        int64_t dividend = a.words[row * a.stride], divisor = b.words[row * b.stride];
        if (divisor == 0 && validity_get(call->validity, row)) return false;
        uint64_t by = divisor == 0 ? 1 : (uint64_t)numeric_magnitude(divisor);
        Int128 quotient = (Int128)((numeric_magnitude((Int128)dividend * factor) + by / 2) / by);
        results[row] = (dividend < 0) != (divisor < 0) ? -quotient : quotient;
    }
    return true;
}
PORTABLE_KERNEL(divide_quickly,
                type_width(call->result_type) == sizeof(Int128) && divide_vectors(call, results));

// Only when the result has just the decimals that are asked for.
static bool round_vector(const Call *call, bool is_to_nearest, void *results) {
    const Vector *decimals = &call->arguments[call->argument_count - 1];
    int dropped = call_type(call, 0).scale - call->result_type.scale;
    Operand a;
    if (call->argument_count > 1 && (decimals->shape != VECTOR_CONSTANT ||
                                     *(const int32_t *)decimals->values != call->result_type.scale))
        return false;
    if (dropped < 0 || dropped > NUMERIC_NARROW_DIGITS || !open_operand(call, 0, &a)) return false;
    Divider divider = divider_of((int64_t)powers_of_ten[dropped]);
    uint64_t bias = is_to_nearest ? divider.divisor / 2 : 0;
    uint32_t width = type_width(call->result_type);
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        Int128 rounded = divider_divide(divider, a.words[row * a.stride], bias);
        copy_slot((char *)results + row * width, &rounded, width);
    }
    return true;
}
PORTABLE_KERNEL(round_quickly, round_vector(call, true, results));
PORTABLE_KERNEL(truncate_quickly, round_vector(call, false, results));

static const Function functions[] = {
    {"+", NUMERIC, {NUMERIC, NUMERIC}, STRICT(add), .fast = add_quickly, .refine = type_sum},
    {"-",
     NUMERIC,
     {NUMERIC, NUMERIC},
     STRICT(subtract),
     .fast = subtract_quickly,
     .refine = type_sum},
    {"*",
     NUMERIC,
     {NUMERIC, NUMERIC},
     STRICT(multiply),
     .fast = multiply_quickly,
     .refine = type_product},
    {"/",
     NUMERIC,
     {NUMERIC, NUMERIC},
     STRICT(divide),
     .fast = divide_quickly,
     .refine = type_quotient},
    {"%", NUMERIC, {NUMERIC, NUMERIC}, STRICT(take_remainder), .refine = type_sum},
    {"mod", NUMERIC, {NUMERIC, NUMERIC}, STRICT(take_remainder), .refine = type_sum},
    {"div", NUMERIC, {NUMERIC, NUMERIC}, STRICT(divide_whole), .refine = type_whole_quotient},
    {"gcd", INTEGER, {INTEGER, INTEGER}, STRICT(greatest_common_divisor)},
    {"gcd", BIGINT, {BIGINT, BIGINT}, STRICT(greatest_common_divisor)},
    {"gcd", NUMERIC, {NUMERIC, NUMERIC}, STRICT(greatest_common_divisor), .refine = type_sum},
    {"lcm", INTEGER, {INTEGER, INTEGER}, STRICT(least_common_multiple)},
    {"lcm", BIGINT, {BIGINT, BIGINT}, STRICT(least_common_multiple)},
    {"lcm", NUMERIC, {NUMERIC, NUMERIC}, STRICT(least_common_multiple), .refine = type_multiple},
    {"round",
     NUMERIC,
     {NUMERIC, INTEGER},
     1,
     STRICT(round_nearest),
     .fast = round_quickly,
     .refine = type_rounded},
    {"trunc",
     NUMERIC,
     {NUMERIC, INTEGER},
     1,
     STRICT(round_to_zero),
     .fast = truncate_quickly,
     .refine = type_rounded},
    {"floor", NUMERIC, {NUMERIC}, TOTAL(round_down), .refine = type_rounded},
    {"ceil", NUMERIC, {NUMERIC}, TOTAL(round_up), .refine = type_rounded},
    {"ceiling", NUMERIC, {NUMERIC}, TOTAL(round_up), .refine = type_rounded},
    {"sign", NUMERIC, {NUMERIC}, TOTAL(take_sign), .refine = type_rounded},
    {"scale", INTEGER, {NUMERIC}, TOTAL(printed_scale)},
    {"min_scale", INTEGER, {NUMERIC}, TOTAL(least_scale)},
    {"trim_scale", NUMERIC, {NUMERIC}, TOTAL(return_first_argument), .refine = type_trimmed},
};
FUNCTION_TABLE(numeric_functions, functions);

// data/numeric.h: exact decimal arithmetic on a value times 10^scale.
// Rounding is half away from zero. A function that returns bool returns false on overflow.
#pragma once

#include "data/value.h"

extern const Int128 powers_of_ten[NUMERIC_MAX_DIGITS + 1];

// Room for a sign, a leading zero, a point and every digit.
enum { NUMERIC_TEXT_SIZE = 48 };

static inline UInt128 numeric_magnitude(Int128 number) {
    return number < 0 ? -(UInt128)number : (UInt128)number;
}
static inline bool numeric_fits(Int128 number, uint32_t precision) {
    return numeric_magnitude(number) < (UInt128)powers_of_ten[precision];
}
static inline bool numeric_is_bare(Type type) { return type.flags & TYPE_FLAG_BARE; }
static inline Int128 numeric_load(Type type, const void *data) {
    return integer_load(type_physical(type), data);
}

// The numeric type that holds every value of an integer type. Any other type is returned as it is.
Type numeric_type_holding(Type type);
// The smallest type for a literal such as "12.50" or "1e-3". False if the text is no finite
// number, or has more than 38 digits before the point. Decimals that do not fit are left out.
bool numeric_type_of_text(Text text, Type *type);

uint32_t numeric_count_digits(Int128 number); // One for zero.
bool numeric_rescale(Int128 number, int32_t from_scale, int32_t to_scale, Int128 *result);
// a * b / divisor, with no overflow in between. The divisor is not zero.
bool numeric_multiply_divide(Int128 a, Int128 b, Int128 divisor, Int128 *result);
// dividend * 10^shift / divisor.
bool numeric_divide(Int128 dividend, uint32_t shift, Int128 divisor, Int128 *result);

double numeric_to_double(Int128 number, uint32_t scale); // Correctly rounded.
long double numeric_to_long_double(Int128 number, uint32_t scale);
Status numeric_from_long_double(Error *error, long double number, Type type, Int128 *result);

Status numeric_overflow(Error *error, Type type);
Status numeric_would_round(Error *error, Type type);

// A bare type refuses to round, unless `may_round`.
Status numeric_parse(Error *error, Type type, Text text, bool may_round, Int128 *number);
// Writes at most NUMERIC_TEXT_SIZE bytes with no terminator, and returns how many.
size_t numeric_format(Int128 number, uint32_t scale, bool trims_zeros, char *text);

// A number's text, taken apart: its value is the digits times 10^exponent.
typedef struct {
    Text digits; // May hold a point and underscores.
    int64_t digit_count, leading_zero_count, exponent;
    bool is_negative;
} Decimal;
bool decimal_scan(Text text, bool allows_underscores, Decimal *decimal);

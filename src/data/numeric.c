#include "data/numeric.h"

#include <math.h>

#include "data/floating.h"

#define E18 ((Int128)INT64_C(1000000000000000000))
const Int128 powers_of_ten[] = {INT64_C(1),
                                INT64_C(10),
                                INT64_C(100),
                                INT64_C(1000),
                                INT64_C(10000),
                                INT64_C(100000),
                                INT64_C(1000000),
                                INT64_C(10000000),
                                INT64_C(100000000),
                                INT64_C(1000000000),
                                INT64_C(10000000000),
                                INT64_C(100000000000),
                                INT64_C(1000000000000),
                                INT64_C(10000000000000),
                                INT64_C(100000000000000),
                                INT64_C(1000000000000000),
                                INT64_C(10000000000000000),
                                INT64_C(100000000000000000),
                                INT64_C(1000000000000000000),
                                INT64_C(10) * E18,
                                INT64_C(100) * E18,
                                INT64_C(1000) * E18,
                                INT64_C(10000) * E18,
                                INT64_C(100000) * E18,
                                INT64_C(1000000) * E18,
                                INT64_C(10000000) * E18,
                                INT64_C(100000000) * E18,
                                INT64_C(1000000000) * E18,
                                INT64_C(10000000000) * E18,
                                INT64_C(100000000000) * E18,
                                INT64_C(1000000000000) * E18,
                                INT64_C(10000000000000) * E18,
                                INT64_C(100000000000000) * E18,
                                INT64_C(1000000000000000) * E18,
                                INT64_C(10000000000000000) * E18,
                                INT64_C(100000000000000000) * E18,
                                INT64_C(1000000000000000000) * E18,
                                10 * E18 *E18,
                                100 * E18 *E18};

Type numeric_type_holding(Type type) {
    switch (type.kind) {
    case TYPE_SMALLINT: return type_numeric(5, 0);
    case TYPE_INTEGER: return type_numeric(10, 0);
    case TYPE_BIGINT: return type_numeric(19, 0);
    default: return type;
    }
}

uint32_t numeric_count_digits(Int128 number) {
    UInt128 magnitude = numeric_magnitude(number) | 1;
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bit_count = high ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude);
    uint32_t least = (uint32_t)bit_count * 1233 >> 12; // 1233 / 4096 is about log10(2).
    return least + (magnitude >= (UInt128)powers_of_ten[least]);
}

static bool finish_quotient(UInt128 quotient, UInt128 remainder, UInt128 divisor, bool is_negative,
                            Int128 *result) {
    UInt128 limit = (UInt128)powers_of_ten[NUMERIC_MAX_DIGITS];
    if (quotient >= limit) return false;
    quotient += remainder >= divisor - remainder;
    *result = is_negative ? -(Int128)quotient : (Int128)quotient;
    return quotient < limit;
}

static UInt128 multiply_high(UInt128 a, UInt128 b) {
    UInt128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    UInt128 first = a_high * b_low + ((a_low * b_low) >> 64);
    UInt128 second = a_low * b_high + (uint64_t)first;
    return a_high * b_high + (first >> 64) + (second >> 64);
}

bool numeric_multiply_divide(Int128 a, Int128 b, Int128 divisor, Int128 *result) {
    bool is_negative = ((a < 0) != (b < 0)) != (divisor < 0);
    UInt128 left = numeric_magnitude(a), right = numeric_magnitude(b);
    UInt128 by = numeric_magnitude(divisor), low;
    if (!__builtin_mul_overflow(left, right, &low)) {
        UInt128 quotient = low / by;
        return finish_quotient(quotient, low - quotient * by, by, is_negative, result);
    }
    UInt128 high = multiply_high(left, right);
    if (high >= by) return false;
    // Long division. The quotient's bits enter `low` as the dividend's leave it.
    for (int bit = 0; bit < 128; bit++) {
        high = high << 1 | low >> 127;
        low <<= 1;
        if (high >= by) {
            high -= by;
            low |= 1;
        }
    }
    return finish_quotient(low, high, by, is_negative, result);
}

bool numeric_divide(Int128 dividend, uint32_t shift, Int128 divisor, Int128 *result) {
    uint32_t last = MIN(shift, (uint32_t)NUMERIC_MAX_DIGITS);
    return numeric_rescale(dividend, (int32_t)last, (int32_t)shift, &dividend) &&
           numeric_multiply_divide(dividend, powers_of_ten[last], divisor, result);
}

bool numeric_rescale(Int128 number, int32_t from_scale, int32_t to_scale, Int128 *result) {
    int64_t shift = (int64_t)to_scale - from_scale;
    if (shift == 0 || number == 0 || shift < -NUMERIC_MAX_DIGITS) {
        *result = shift == 0 ? number : 0;
        return true;
    }
    if (shift < 0 && shift >= -NUMERIC_NARROW_DIGITS &&
        numeric_fits(number, NUMERIC_NARROW_DIGITS)) {
        int64_t unit = (int64_t)powers_of_ten[-shift];
        *result = ((int64_t)number + (number < 0 ? -unit : unit) / 2) / unit;
        return true;
    }
    if (shift < 0) return numeric_multiply_divide(number, 1, powers_of_ten[-shift], result);
    if (shift > NUMERIC_MAX_DIGITS || !numeric_fits(number, (uint32_t)(NUMERIC_MAX_DIGITS - shift)))
        return false;
    *result = number * powers_of_ten[shift];
    return true;
}

double numeric_to_double(Int128 number, uint32_t scale) {
    double magnitude = double_from_decimal(numeric_magnitude(number), -(int32_t)scale);
    return number < 0 ? -magnitude : magnitude;
}

long double numeric_to_long_double(Int128 number, uint32_t scale) {
    return (long double)number / (long double)powers_of_ten[scale];
}

Status numeric_from_long_double(Error *error, long double number, Type type, Int128 *result) {
    if (!(fabsl(number) < (long double)powers_of_ten[type.precision - type.scale]))
        return numeric_overflow(error, type);
    // Scaling the parts apart keeps a whole number exact.
    long double whole = truncl(number);
    Int128 unit = powers_of_ten[type.scale];
    *result = (Int128)whole * unit + (Int128)roundl((number - whole) * (long double)unit);
    // Digits beyond a long double's precision are noise.
    int32_t noise = (int32_t)numeric_count_digits(*result) - 18;
    if (noise > 0 && number != whole && numeric_rescale(*result, noise, 0, result))
        *result *= powers_of_ten[noise];
    return numeric_fits(*result, type.precision) ? STATUS_OK : numeric_overflow(error, type);
}

Status numeric_overflow(Error *error, Type type) {
    error_describe(error, 0, SQLSTATE_NUMERIC_OUT_OF_RANGE, "numeric field overflow");
    return error_detail(error,
                        "A field with precision %d, scale %d must round to an absolute value less "
                        "than 10^%d.",
                        type.precision, type.scale, type.precision - type.scale);
}

Status numeric_would_round(Error *error, Type type) {
    error_describe(error, 0, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                   "value has more than the %d decimals that type numeric keeps", type.scale);
    return error_hint(error, "Round the value, or declare the type as numeric(precision, scale).");
}

static bool scan_exponent(const char *next, const char *end, int64_t *exponent) {
    bool is_negative = next < end && *next == '-';
    if (next < end && (*next == '-' || *next == '+')) next++;
    if (next == end || !ascii_is_digit(*next) || !ascii_is_digit(end[-1])) return false;
    int64_t magnitude = 0;
    for (; next < end; next++) {
        if (*next == '_' && next[-1] != '_') continue;
        if (!ascii_is_digit(*next)) return false;
        magnitude = MIN(magnitude * 10 + (*next - '0'), (int64_t)INT32_MAX);
    }
    *exponent += is_negative ? -magnitude : magnitude;
    return true;
}

bool decimal_scan(Text text, bool allows_underscores, Decimal *decimal) {
    const char *next = text.data, *end = next + text.size;
    *decimal = (Decimal){.is_negative = next < end && *next == '-'};
    if (next < end && (*next == '-' || *next == '+')) next++;
    const char *start = next;
    bool has_point = false;
    for (; next < end && ascii_lower(*next) != 'e'; next++) {
        if (ascii_is_digit(*next)) {
            decimal->leading_zero_count +=
                *next == '0' && decimal->leading_zero_count == decimal->digit_count;
            decimal->digit_count++;
            decimal->exponent -= has_point;
        } else if (*next == '.' && !has_point) {
            has_point = true;
        } else if (*next != '_' || !allows_underscores || next == start || next + 1 == end ||
                   !ascii_is_digit(next[-1]) || !ascii_is_digit(next[1])) {
            return false;
        }
    }
    decimal->digits = (Text){start, (size_t)(next - start)};
    return decimal->digit_count > 0 &&
           (next == end || scan_exponent(next + 1, end, &decimal->exponent));
}

bool numeric_type_of_text(Text text, Type *type) {
    Decimal decimal;
    if (!decimal_scan(text_trim(text), true, &decimal)) return false;
    int64_t significant = decimal.digit_count - decimal.leading_zero_count;
    int64_t whole = significant == 0 ? 0 : MAX(significant + decimal.exponent, 0);
    if (whole > NUMERIC_MAX_DIGITS) return false;
    int64_t scale = MIN(MAX(-decimal.exponent, 0), NUMERIC_MAX_DIGITS - whole);
    *type = type_numeric((uint32_t)MAX(whole + scale, 1), (uint32_t)scale);
    return true;
}

// Keeps the digits down to the type's last place, and rounds by the next.
static Status decimal_to_numeric(Error *error, const Decimal *decimal, Type type, bool may_round,
                                 Int128 *number) {
    int64_t kept = decimal->digit_count + decimal->exponent + type.scale, seen = 0;
    *number = 0;
    if (decimal->leading_zero_count == decimal->digit_count) return STATUS_OK;
    if (kept - decimal->leading_zero_count > type.precision) return numeric_overflow(error, type);
    for (size_t i = 0; i < decimal->digits.size; i++) {
        char digit = decimal->digits.data[i];
        if (!ascii_is_digit(digit)) continue;
        if (seen < kept) *number = *number * 10 + (digit - '0');
        if (seen == kept) *number += digit >= '5';
        if (seen >= kept && digit != '0' && !may_round) return numeric_would_round(error, type);
        seen++;
    }
    if (kept > seen) *number *= powers_of_ten[kept - seen];
    if (decimal->is_negative) *number = -*number;
    return numeric_fits(*number, type.precision) ? STATUS_OK : numeric_overflow(error, type);
}

Status numeric_parse(Error *error, Type type, Text text, bool may_round, Int128 *number) {
    Decimal decimal;
    if (decimal_scan(text_trim(text), true, &decimal)) {
        return decimal_to_numeric(error, &decimal, type, may_round || !numeric_is_bare(type),
                                  number);
    }
    double special;
    if (double_parse_special(text_trim(text), &special)) {
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "type numeric cannot hold \"%.*s\"; double precision can",
                         TEXT_ARGUMENTS(text));
    }
    return error_set(error, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                     "invalid input syntax for type numeric: \"%.*s\"", TEXT_ARGUMENTS(text));
}

// Writes exactly `count` digits before `end`, and returns what is left of the number.
static inline uint64_t write_digits(uint64_t number, size_t count, char *end) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    for (; count >= 2; count -= 2, number /= 100) memcpy(end -= 2, pairs + number % 100 * 2, 2);
    if (count == 0) return number;
    end[-1] = (char)('0' + number % 10);
    return number / 10;
}

// The same. Dividing 128 bits is slow, so it is done once for many digits.
static inline UInt128 write_wide_digits(UInt128 number, size_t count, char *end) {
    while (UNLIKELY(number > UINT64_MAX) && count > 0) {
        size_t part = MIN(count, (size_t)NUMERIC_NARROW_DIGITS);
        write_digits((uint64_t)(number % (UInt128)powers_of_ten[part]), part, end);
        number /= (UInt128)powers_of_ten[part];
        end -= part;
        count -= part;
    }
    return count == 0 ? number : write_digits((uint64_t)number, count, end);
}

size_t numeric_format(Int128 number, uint32_t scale, bool trims_zeros, char *text) {
    uint32_t count = numeric_count_digits(number), whole_count = count > scale ? count - scale : 1;
    UInt128 magnitude = numeric_magnitude(number);
    char *point = text + (number < 0) + whole_count, *end = point;
    *text = '-';
    if (scale > 0) {
        *point = '.';
        end += 1 + scale;
        magnitude = write_wide_digits(magnitude, scale, end);
        while (trims_zeros && end[-1] == '0') end--;
        end -= end[-1] == '.';
    }
    write_wide_digits(magnitude, whole_count, point);
    return (size_t)(end - text);
}

#include "data/floating.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "data/numeric.h"

// The C library is only ever given, and asked for, digits and an exponent: the locale changes
// nothing but the decimal point.

enum {
    EXACT_POWER_LIMIT = 22, // The greatest power of ten that a double holds exactly.
    DECIDING_DIGITS = 780,  // No digit after these can change how a double rounds, but as a tie.
};

static const double exact_powers[EXACT_POWER_LIMIT + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static int count_leading_zeros(UInt128 number) {
    uint64_t high = (uint64_t)(number >> 64);
    return high ? __builtin_clzll(high) : 64 + __builtin_clzll((uint64_t)number);
}

double double_from_decimal(UInt128 digits, int32_t exponent) {
    if (digits == 0) return 0;
    if (digits <= UINT64_C(1) << DBL_MANT_DIG && abs(exponent) <= EXACT_POWER_LIMIT) {
        double exact = (double)(int64_t)digits;
        return exponent < 0 ? exact / exact_powers[-exponent] : exact * exact_powers[exponent];
    }
    if (exponent <= 0 && exponent >= -21) {
        // The quotient has at least 57 bits, so a sticky lowest bit makes it round correctly.
        int shift = count_leading_zeros(digits);
        UInt128 dividend = digits << shift, divisor = (UInt128)powers_of_ten[-exponent];
        UInt128 quotient = dividend / divisor;
        return ldexp((double)(quotient | (quotient * divisor != dividend)), -shift);
    }
    char text[NUMERIC_TEXT_SIZE + 16];
    size_t size = numeric_format((Int128)digits, 0, false, text);
    (void)snprintf(text + size, sizeof text - size, "e%d", exponent);
    return strtod(text, NULL);
}

bool double_parse_special(Text text, double *number) {
    double sign = text.size > 0 && text.data[0] == '-' ? -1 : 1;
    if (text.size > 0 && (text.data[0] == '-' || text.data[0] == '+'))
        text = (Text){text.data + 1, text.size - 1};
    bool is_nan = text_equal_ignoring_case(text, "nan");
    *number = is_nan ? NAN : sign * INFINITY;
    return is_nan || text_equal_ignoring_case(text, "inf") ||
           text_equal_ignoring_case(text, "infinity");
}

static double convert_with_library(const Decimal *decimal, bool is_single) {
    char text[DECIDING_DIGITS + 32];
    size_t size = 0;
    int64_t exponent = decimal->exponent;
    for (size_t i = 0; i < decimal->digits.size; i++) {
        char digit = decimal->digits.data[i];
        if (digit == '.' || (digit == '0' && size == 0)) continue;
        if (size < DECIDING_DIGITS) {
            text[size++] = digit;
        } else {
            exponent++;
            if (digit != '0') text[size - 1] = '1';
        }
    }
    (void)snprintf(text + size, sizeof text - size, "e%lld", (long long)exponent);
    return is_single ? strtof(text, NULL) : strtod(text, NULL);
}

static double convert(const Decimal *decimal, bool is_single) {
    if (decimal->digit_count - decimal->leading_zero_count > 19 || llabs(decimal->exponent) > 400)
        return convert_with_library(decimal, is_single);
    uint64_t digits = 0;
    for (size_t i = 0; i < decimal->digits.size; i++) {
        char digit = decimal->digits.data[i];
        if (digit != '.') digits = digits * 10 + (uint64_t)(digit - '0');
    }
    double number = double_from_decimal(digits, (int32_t)decimal->exponent);
    if (!is_single) return number;
    // Rounding twice goes wrong only from a double that lies halfway between two floats.
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    bool is_safe = (bits & 0x1FFFFFFF) != 0x10000000 && number >= FLT_MIN && number <= FLT_MAX;
    return is_safe ? (float)number : convert_with_library(decimal, true);
}

static Status parse(Error *error, Text text, bool is_single, double *number) {
    const char *name = is_single ? "real" : "double precision";
    Decimal decimal;
    if (!decimal_scan(text_trim(text), false, &decimal)) {
        if (double_parse_special(text_trim(text), number)) return STATUS_OK;
        return error_set(error, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                         "invalid input syntax for type %s: \"%.*s\"", name, TEXT_ARGUMENTS(text));
    }
    bool is_zero = decimal.leading_zero_count == decimal.digit_count;
    double magnitude = is_zero ? 0 : convert(&decimal, is_single);
    if (isinf(magnitude) || (magnitude == 0 && !is_zero)) {
        return error_set(error, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                         "\"%.*s\" is out of range for type %s", TEXT_ARGUMENTS(text), name);
    }
    *number = decimal.is_negative ? -magnitude : magnitude;
    return STATUS_OK;
}

Status double_parse(Error *error, Text text, double *number) {
    return parse(error, text, false, number);
}

Status float_parse(Error *error, Text text, float *number) {
    double wide;
    TRY(parse(error, text, true, &wide));
    *number = (float)wide;
    return STATUS_OK;
}

// A long double has bits to spare for 15 digits, unless the number is very near to a tie.
static bool round_in_long_double(double number, int32_t digit_count, DecimalDigits *result) {
    if (digit_count > DBL_DIG || !(number >= 1e-7 && number < 1e15)) return false;
    int decimals = MIN(digit_count - 1 - (ilogb(number) * 1233 >> 12), (int)EXACT_POWER_LIMIT);
    if (decimals > 0 && number * exact_powers[decimals] >= exact_powers[digit_count]) decimals--;
    if (decimals < 0) return false;
    long double scaled = (long double)number * exact_powers[decimals];
    int64_t digits = (int64_t)((double)scaled + 0.5);
    *result = (DecimalDigits){(uint64_t)digits, -decimals};
    return fabs((double)(scaled - digits)) < 0.499 && scaled >= exact_powers[digit_count - 1] &&
           (double)digits < exact_powers[digit_count];
}

DecimalDigits double_round_to_digits(double number, int32_t digit_count) {
    DecimalDigits result;
    if (round_in_long_double(number, digit_count, &result)) return result;
    char text[64];
    (void)snprintf(text, sizeof text, "%.*e", digit_count - 1, number);
    result = (DecimalDigits){0};
    const char *next = text;
    for (; *next != 'e'; next++) {
        if (ascii_is_digit(*next)) result.digits = result.digits * 10 + (uint64_t)(*next - '0');
    }
    result.exponent = (int32_t)strtol(next + 1, NULL, 10) - (digit_count - 1);
    return result;
}

// For the everyday range, where number * 10^k is exact in 128 bits. Tries more and more decimals
// until the nearest decimal is within half a unit in the last place.
static bool shortest_by_integers(double number, int mantissa_bits, DecimalDigits *result) {
    int binary_exponent;
    uint64_t mantissa = (uint64_t)ldexp(frexp(number, &binary_exponent), mantissa_bits);
    int shift = mantissa_bits - binary_exponent;
    if (shift <= 0 || shift > 100) return false;
    // With this many decimals, the decimals lie farther apart than the binary numbers do.
    int decimals = shift * 30102 / 100000;
    for (; decimals <= EXACT_POWER_LIMIT; decimals++) {
        UInt128 unit = (UInt128)powers_of_ten[decimals], scaled = mantissa * unit;
        UInt128 half = (UInt128)1 << (shift - 1), digits = (scaled + half) >> shift;
        if ((scaled & (2 * half - 1)) == half) digits &= ~(UInt128)1;
        UInt128 back = digits << shift;
        bool is_narrow_side = back < scaled && (mantissa & (mantissa - 1)) == 0;
        UInt128 distance = back < scaled ? scaled - back : back - scaled;
        if (distance * (is_narrow_side ? 4 : 2) >= unit) continue;
        *result = (DecimalDigits){(uint64_t)digits, -decimals};
        return true;
    }
    return false;
}

// A decimal just between two binary numbers reads back right, but PostgreSQL does not print it.
static bool is_halfway(DecimalDigits decimal, bool is_single) {
    if (decimal.exponent < 0 || decimal.exponent > EXACT_POWER_LIMIT + 1) return false;
    UInt128 odd_part = (UInt128)(decimal.digits >> __builtin_ctzll(decimal.digits)) *
                       (UInt128)(powers_of_ten[decimal.exponent] >> decimal.exponent);
    return odd_part >> (is_single ? FLT_MANT_DIG : DBL_MANT_DIG) == 1;
}

static DecimalDigits shortest(double number, bool is_single) {
    DecimalDigits result;
    if (shortest_by_integers(number, is_single ? FLT_MANT_DIG : DBL_MANT_DIG, &result))
        return result;
    int32_t count = is_single ? FLT_DIG : DBL_DIG;
    if (number < (is_single ? FLT_MIN : DBL_MIN)) count = 1;
    for (;; count++) {
        result = double_round_to_digits(number, count);
        char text[NUMERIC_TEXT_SIZE];
        size_t size = numeric_format(result.digits, 0, false, text);
        Decimal decimal = {{text, size}, (int64_t)size, .exponent = result.exponent};
        if (count == DBL_DECIMAL_DIG ||
            (convert(&decimal, is_single) == number && !is_halfway(result, is_single)))
            return result;
    }
}

static size_t format_magnitude(double number, bool is_single, char *text) {
    DecimalDigits decimal = shortest(number, is_single);
    for (; decimal.digits % 10 == 0; decimal.digits /= 10) decimal.exponent++;
    int32_t count = (int32_t)numeric_count_digits(decimal.digits);
    int32_t leading = decimal.exponent + count - 1;
    if (leading >= -4 && leading < (is_single ? FLT_DIG : DBL_DIG)) {
        Int128 digits = decimal.digits * powers_of_ten[MAX(decimal.exponent, 0)];
        return numeric_format(digits, (uint32_t)MAX(-decimal.exponent, 0), false, text);
    }
    size_t size = numeric_format(decimal.digits, (uint32_t)count - 1, false, text);
    return size + (size_t)snprintf(text + size, 8, "e%+03d", leading);
}

static size_t format(double number, bool is_single, char *text) {
    char *next = text;
    if (isnan(number)) return (size_t)(stpcpy(next, "NaN") - text);
    if (signbit(number)) *next++ = '-';
    if (isinf(number) || number == 0)
        return (size_t)(stpcpy(next, number == 0 ? "0" : "Infinity") - text);
    return (size_t)(next - text) + format_magnitude(fabs(number), is_single, next);
}

size_t double_format(double number, char *text) { return format(number, false, text); }
size_t float_format(float number, char *text) { return format(number, true, text); }

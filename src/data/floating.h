// data/floating.h: floating-point numbers to and from decimal text, whatever the host's locale.
// Reading rounds correctly, and printing gives the shortest text that reads back the same.
#pragma once

#include "data/value.h"

double double_from_decimal(UInt128 digits, int32_t exponent); // digits * 10^exponent.
bool double_parse_special(Text text, double *number);         // NaN and the infinities.

Status double_parse(Error *error, Text text, double *number);
Status float_parse(Error *error, Text text, float *number);

// These write at most NUMERIC_TEXT_SIZE bytes with no terminator, and return how many.
size_t double_format(double number, char *text);
size_t float_format(float number, char *text);

// A positive, finite number as digits * 10^exponent.
typedef struct {
    uint64_t digits;
    int32_t exponent;
} DecimalDigits;
DecimalDigits double_round_to_digits(double number, int32_t digit_count); // At most 17.

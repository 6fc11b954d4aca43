// function/numeric_types.h: the types of results that numeric cannot hold exactly, and of sums.
#pragma once

#include "data/numeric.h"

enum { ROUNDED_SCALE = 16 };

static inline Type type_rounded_numeric(uint32_t scale) {
    Type type = type_numeric(NUMERIC_MAX_DIGITS, scale);
    type.flags = TYPE_FLAG_BARE | TYPE_FLAG_ROUNDED;
    return type;
}

// Has 16 decimals or more if they leave room before the point, and always at least 9.
static inline Type type_of_quotient(int whole_digits, int least_scale) {
    int wanted = MAX(least_scale + NUMERIC_BARE_SCALE, ROUNDED_SCALE);
    int scale = MAX(MIN(NUMERIC_MAX_DIGITS - whole_digits, wanted), NUMERIC_BARE_SCALE);
    return type_rounded_numeric((uint32_t)MAX(scale, least_scale));
}

#include "function/cast_kernels.h"

#include <stdlib.h>

#include "data/calendar.h"
#include "function/divider.h"
#include "function/kernel.h"

// Multiplies by a power of ten. Values outside [least, greatest] need care.
#define WIDENING_LOOP(name, From, To)                                                              \
    static ALWAYS_INLINE bool name(const From *restrict source, To *restrict target, size_t count, \
                                   int64_t factor, From least, From greatest) {                    \
        From outside = 0;                                                                          \
        for (size_t row = 0; row < count; row++) {                                                 \
            outside |= (source[row] < least) | (source[row] > greatest);                           \
            target[row] = (To)((UInt128)(Int128)source[row] * (uint64_t)factor);                   \
        }                                                                                          \
        return outside == 0;                                                                       \
    }
WIDENING_LOOP(widen_16_to_32, int16_t, int32_t)
WIDENING_LOOP(widen_32_to_64, int32_t, int64_t)
WIDENING_LOOP(widen_32_to_128, int32_t, Int128)
WIDENING_LOOP(widen_64_to_32, int64_t, int32_t)
WIDENING_LOOP(widen_64_to_64, int64_t, int64_t)
WIDENING_LOOP(widen_64_to_128, int64_t, Int128)
WIDENING_LOOP(widen_128_to_128, Int128, Int128)

static ALWAYS_INLINE bool scale_all(const Call *call, void *results, int64_t factor, Int128 limit) {
    const void *source = call->arguments[0].values;
    size_t count = call->row_count;
    int32_t limit32 = (int32_t)MIN(limit, INT32_MAX);
    int64_t limit64 = (int64_t)MIN(limit, INT64_MAX);
    switch (type_width(call_type(call, 0)) * 100 + type_width(call->result_type)) {
    case 204: return widen_16_to_32(source, results, count, 1, INT16_MIN, INT16_MAX);
    case 408: return widen_32_to_64(source, results, count, factor, -limit32, limit32);
    case 416: return widen_32_to_128(source, results, count, factor, -limit32, limit32);
    case 804: return widen_64_to_32(source, results, count, 1, -limit64, limit64);
    case 808: return widen_64_to_64(source, results, count, factor, -limit64, limit64);
    case 816: return widen_64_to_128(source, results, count, factor, -limit64, limit64);
    case 1616: return widen_128_to_128(source, results, count, factor, -limit, limit);
    default: return false;
    }
}

// One division of two exact doubles is correctly rounded.
static ALWAYS_INLINE bool make_doubles(const Call *call, double *restrict results) {
    const Vector *source = &call->arguments[0];
    size_t count = call->row_count;
    const int64_t limit = INT64_C(1) << 53;
    if (source->type.scale > NUMERIC_NARROW_DIGITS) return false;
    double unit = (double)(int64_t)powers_of_ten[source->type.scale];
    const int64_t *narrow = source->values;
    const Int128 *wide = source->values;
    uint64_t outside = 0;
    switch (type_physical(source->type)) {
    case PHYSICAL_INT32:
        for (size_t row = 0; row < count; row++)
            results[row] = ((const int32_t *)source->values)[row];
        return true;
    case PHYSICAL_FLOAT:
        for (size_t row = 0; row < count; row++)
            results[row] = ((const float *)source->values)[row];
        return true;
    case PHYSICAL_INT64:
        for (size_t row = 0; row < count; row++) {
            outside |= (narrow[row] < -limit) | (narrow[row] > limit);
            results[row] = (double)narrow[row] / unit;
        }
        return outside == 0;
    case PHYSICAL_INT128:
        for (size_t row = 0; row < count; row++) {
            outside |= (wide[row] < -limit) | (wide[row] > limit);
            results[row] = (double)(int64_t)wide[row] / unit;
        }
        return outside == 0;
    default: return false;
    }
}

static bool is_exact_number(Type type) { return type_is_number(type) && !type_is_floating(type); }

static int64_t greatest_of(Type type) {
    return type.kind == TYPE_NUMERIC ? (int64_t)MIN(powers_of_ten[type.precision] - 1, INT64_MAX)
                                     : INT64_MAX >> (64 - 8 * type_width(type));
}

static ALWAYS_INLINE bool store_checked(void *results, size_t row, uint32_t width, int64_t limit,
                                        int64_t number) {
    Int128 wide = number;
    copy_slot((char *)results + row * width, &wide, width);
    return number >= -limit && number <= limit;
}

static bool drop_decimals(const Call *call, void *results) {
    Type from = call_type(call, 0), to = call->result_type;
    Divider divider = divider_of((int64_t)powers_of_ten[from.scale - to.scale]);
    const int64_t *words = call->arguments[0].values, limit = greatest_of(to);
    uint32_t stride = type_width(from) / sizeof *words, width = type_width(to);
    bool fits = true;
    for (size_t row = 0, count = call->row_count; row < count; row++, words += stride) {
        fits &= stride == 1 || words[1] == words[0] >> 63;
        fits &= store_checked(results, row, width, limit,
                              divider_divide(divider, words[0], divider.divisor / 2));
    }
    return fits;
}

// A numeric takes a double's first 15 digits, which can matter only next to a half.
static ALWAYS_INLINE bool round_doubles(const Call *call, void *results) {
    Type to = call->result_type;
    const double *numbers = call->arguments[0].values,
                 unit = (double)(int64_t)powers_of_ten[to.scale];
    int64_t limit = greatest_of(to);
    uint32_t width = type_width(to);
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        double scaled = numbers[row] * unit, rounded = rint(scaled);
        if (!(fabs(scaled) < 1e13)) return false;
        if (to.kind == TYPE_NUMERIC && 0.5 - fabs(scaled - rounded) < 1e-14 * fabs(scaled)) {
            if (fabs(scaled - rounded) != 0.5) return false;
            rounded = scaled + copysign(0.5, scaled);
        }
        if (!store_checked(results, row, width, limit, (int64_t)rounded)) return false;
    }
    return true;
}

static bool take_dates(const int64_t *restrict times, size_t count, int32_t *restrict dates) {
    bool is_finite = true;
    for (size_t row = 0; row < count; row++) {
        is_finite &= timestamp_is_finite(times[row]);
        dates[row] = timestamp_date(times[row]);
    }
    return is_finite;
}

static bool count_truths(const uint8_t *restrict truths, size_t count, int32_t *restrict numbers) {
    for (size_t row = 0; row < count; row++) numbers[row] = truths[row];
    return true;
}

static ALWAYS_INLINE bool convert_all(const Call *call, void *results) {
    Type from = call_type(call, 0), to = call->result_type;
    if (to.kind == TYPE_DOUBLE) return make_doubles(call, results);
    if (to.kind == TYPE_DATE) return take_dates(call->arguments->values, call->row_count, results);
    if (from.kind == TYPE_BOOLEAN)
        return count_truths(call->arguments->values, call->row_count, results);
    if (from.kind == TYPE_DOUBLE) return round_doubles(call, results);
    if (from.scale > to.scale) return drop_decimals(call, results);
    int64_t factor = MICROSECONDS_PER_DAY;
    Int128 limit = -DATE_LEAST;
    if (from.kind != TYPE_DATE) {
        factor = (int64_t)powers_of_ten[to.scale - from.scale];
        limit =
            (to.kind == TYPE_NUMERIC ? powers_of_ten[to.precision] - 1 : greatest_of(to)) / factor;
    }
    return factor == 1 ? scale_all(call, results, 1, limit)
                       : scale_all(call, results, factor, limit);
}
FAST_KERNEL(forms, convert_all(call, results));
FastKernel *const *const cast_fast_forms = forms;

bool cast_has_fast_form(Type from, Type to) {
    if (from.kind == TYPE_DATE) return to.kind == TYPE_TIMESTAMP;
    if (from.kind == TYPE_TIMESTAMP) return to.kind == TYPE_DATE;
    if (from.kind == TYPE_BOOLEAN) return to.kind == TYPE_INTEGER;
    if (to.kind == TYPE_DOUBLE) return type_is_number(from);
    if (!is_exact_number(to) || (from.scale > to.scale && numeric_is_bare(to))) return false;
    return (from.kind == TYPE_DOUBLE || is_exact_number(from)) &&
           abs(to.scale - from.scale) <= NUMERIC_NARROW_DIGITS;
}

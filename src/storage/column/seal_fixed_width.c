// Seals numbers, times and other values of fixed width: packed if they are, or can be scaled to,
// 64-bit integers, and else as they are.
#include <math.h>

#include "data/compare.h"
#include "storage/column/layout.h"

enum { MAX_DECIMAL_PLACES = 9 };

// Stored sketches depend on this function, so it is not shared with hash tables.
static uint64_t sketch_hash(uint64_t bits) {
    bits = (bits + UINT64_C(0x9E3779B97F4A7C15)) * UINT64_C(0xBF58476D1CE4E5B9);
    return (bits ^ (bits >> 32)) * UINT64_C(0x94D049BB133111EB);
}

static const char *value_at(const Sealer *sealer, Row row) {
    return (const char *)sealer->values->values + (size_t)row * type_width(sealer->values->type);
}

static void summarize_values(Sealer *sealer) {
    SegmentSummary *summary = sealer->summary;
    Type type = sealer->values->type;
    const char *least = NULL, *greatest = NULL;
    summary->is_sorted = !sealer->validity;
    for (Row row = 0; row < sealer->row_count; row++) {
        if (!validity_get(sealer->validity, row)) continue;
        const char *value = value_at(sealer, row);
        if (!greatest) least = greatest = value;
        if (data_compare(type, value, greatest) >= 0) {
            greatest = value;
        } else {
            summary->is_sorted = false;
            if (data_compare(type, value, least) < 0) least = value;
        }
        Value loaded = value_load(type, value);
        uint64_t high_bits = (uint64_t)(loaded.int128 >> 64);
        sketch_add(&summary->sketch, sketch_hash((uint64_t)loaded.int128 ^ high_bits * 31));
    }
    summary->minimum = value_load(type, least);
    summary->maximum = value_load(type, greatest);
}

static void summarize_integers(Sealer *sealer, const int64_t *numbers) {
    SegmentSummary *summary = sealer->summary;
    int64_t least = numbers[0], greatest = numbers[0];
    bool is_sorted = !sealer->validity;
    for (Row row = 0; row < sealer->row_count; row++) {
        is_sorted &= numbers[row] >= greatest;
        least = MIN(least, numbers[row]);
        greatest = MAX(greatest, numbers[row]);
        sketch_add(&summary->sketch, sketch_hash((uint64_t)numbers[row]));
    }
    summary->is_sorted = is_sorted;
    summary->minimum = value_from_integer(sealer->values->type, least);
    summary->maximum = value_from_integer(sealer->values->type, greatest);
}

static bool widen_integers(const Sealer *sealer, int64_t *numbers) {
    const void *values = sealer->values->values;
    size_t count = sealer->row_count;
    Physical physical = type_physical(sealer->values->type);
    if (physical == PHYSICAL_INT64) {
        memcpy(numbers, values, count * sizeof *numbers);
    } else if (physical == PHYSICAL_INT32) {
        for (size_t row = 0; row < count; row++) numbers[row] = ((const int32_t *)values)[row];
    } else {
        for (Row row = 0; row < count; row++) {
            if (!validity_get(sealer->validity, row)) continue;
            Int128 number = integer_load(physical, value_at(sealer, row));
            numbers[row] = (int64_t)number;
            if (numbers[row] != number) return false;
        }
    }
    return true;
}

// Whether dividing an integer by the factor gives back the very bits of the value.
static bool scale_float(const Sealer *sealer, Row row, int64_t factor, int64_t *number) {
    Type type = sealer->values->type;
    Value value = value_load(type, value_at(sealer, row));
    double scaled = (type.kind == TYPE_REAL ? value.float32 : value.float64) * (double)factor;
    if (!(fabs(scaled) < 0x1p52)) return false;
    *number = (int64_t)(scaled + copysign(0.5, scaled));
    Value restored = segment_number_value(&(Segment){.factor = factor}, type, *number);
    return restored.int64 == value.int64;
}

// Finds the power of ten that makes every value whole, as it does for prices and measurements.
static bool scale_floats(const Sealer *sealer, int64_t *numbers, int64_t *factor) {
    for (int places = 0; places <= MAX_DECIMAL_PLACES; places++, *factor *= 10) {
        Row row = 0;
        while (row < sealer->row_count && (!validity_get(sealer->validity, row) ||
                                           scale_float(sealer, row, *factor, &numbers[row])))
            row++;
        if (row == sealer->row_count) return true;
    }
    return false;
}

// A NULL takes its neighbour's number, which widens no zone.
static void fill_nulls(const Sealer *sealer, int64_t *numbers) {
    if (!sealer->validity) return;
    Row first = 0;
    while (!bitmap_get(sealer->validity, first)) first++;
    int64_t previous = numbers[first];
    for (Row row = 0; row < sealer->row_count; row++) {
        previous = bitmap_get(sealer->validity, row) ? numbers[row] : previous;
        numbers[row] = previous;
    }
}

static uint64_t magnitude(int64_t number) {
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

// Divides out the greatest common divisor, and returns it: whole amounts in cents, or seconds in
// microseconds, then take fewer bits.
static int64_t divide_common_factor(int64_t *numbers, uint32_t count) {
    uint64_t divisor = 0;
    for (uint32_t i = 0; i < count && divisor != 1; i++) {
        uint64_t larger = magnitude(numbers[i]);
        while (divisor && larger % divisor) {
            uint64_t remainder = larger % divisor;
            larger = divisor;
            divisor = remainder;
        }
        if (!divisor) divisor = larger;
    }
    // Keys keep their own numbers if that costs little, so that key bitmaps apply to them.
    if (divisor < 8 || divisor > INT64_MAX) return 1;
    for (uint32_t i = 0; i < count; i++) numbers[i] /= (int64_t)divisor;
    return (int64_t)divisor;
}

static void append_plain(Sealer *sealer) {
    size_t width = type_width(sealer->values->type);
    seal_header(sealer, ENCODING_PLAIN, 1);
    char *target = buffer_extend(&sealer->bytes, sealer->row_count * width);
    if (!target) return;
    memcpy(target, sealer->values->values, sealer->row_count * width);
    for (Row row = 0; sealer->validity && row < sealer->row_count; row++) {
        if (!bitmap_get(sealer->validity, row)) memset(target + row * width, 0, width);
    }
}

Status seal_fixed_width(Sealer *sealer) {
    Type type = sealer->values->type;
    SegmentSummary *summary = sealer->summary;
    summary->value_bytes = (uint64_t)(sealer->row_count - summary->null_count) * type_width(type);
    summary->has_bounds = true;

    int64_t *numbers, factor = 1;
    TRY(ARENA_TAKE(sealer->scratch, numbers, sealer->row_count));
    if (type_physical(type) <= PHYSICAL_INT128 && widen_integers(sealer, numbers)) {
        fill_nulls(sealer, numbers);
        summarize_integers(sealer, numbers);
        if (summary->minimum.int128 != summary->maximum.int128)
            factor = divide_common_factor(numbers, sealer->row_count);
    } else {
        summarize_values(sealer);
        if (!type_is_floating(type) || !scale_floats(sealer, numbers, &factor)) {
            append_plain(sealer);
            return STATUS_OK;
        }
        fill_nulls(sealer, numbers);
    }
    seal_header(sealer, ENCODING_PACKED, factor);
    packed_append(&sealer->bytes, numbers, sealer->row_count);
    return STATUS_OK;
}

#include "format/foreign.h"

#include <math.h>

#include "data/array.h"
#include "data/calendar.h"
#include "data/json.h"
#include "data/numeric.h"
#include "data/text_form.h"
#include "data/utf8.h"

IntegerForm integer_form_of_time(uint32_t width, int64_t units_per_second) {
    IntegerForm form = {width};
    if (units_per_second < MICROSECONDS_PER_SECOND)
        form.multiplier = MICROSECONDS_PER_SECOND / units_per_second;
    if (units_per_second > MICROSECONDS_PER_SECOND)
        form.divisor = units_per_second / MICROSECONDS_PER_SECOND;
    return form;
}

typedef struct {
    Int128 least, greatest;
} Bounds;

static Bounds bounds_of(Type type) {
    switch (type.kind) {
    case TYPE_NUMERIC:
        return (Bounds){1 - powers_of_ten[type.precision], powers_of_ten[type.precision] - 1};
    case TYPE_DATE: return (Bounds){DATE_LEAST, DATE_GREATEST};
    case TYPE_TIME: return (Bounds){0, MICROSECONDS_PER_DAY};
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return (Bounds){DATE_LEAST * MICROSECONDS_PER_DAY,
                        TIMESTAMP_END_DAY * MICROSECONDS_PER_DAY - 1};
    case TYPE_BOOLEAN: return (Bounds){0, 1};
    case TYPE_SMALLINT: return (Bounds){INT16_MIN, INT16_MAX};
    case TYPE_INTEGER: return (Bounds){INT32_MIN, INT32_MAX};
    default: return (Bounds){INT64_MIN, INT64_MAX};
    }
}

static inline Int128 load_integer(IntegerForm form, const char *data) {
    UInt128 number = 0;
    memcpy(&number, data, form.width);
    uint32_t spare = 128 - 8 * form.width;
    return form.is_unsigned ? (Int128)number : (Int128)(number << spare) >> spare;
}

// The greatest number and its negation stand for the infinities, here and in other engines.
static bool is_infinite(Type type, IntegerForm form, Int128 number) {
    if (type.kind < TYPE_DATE || type.kind > TYPE_TIMESTAMPTZ) return false;
    return numeric_magnitude(number) >= (UInt128)(form.width == 4 ? INT32_MAX : INT64_MAX);
}

static Status convert_integers(Error *error, IntegerForm form, const char *raw, uint32_t count,
                               Vector *vector) {
    Type type = vector->type;
    Bounds bounds = bounds_of(type);
    size_t width = type_width(type);
    for (Row row = 0; row < count; row++) {
        Int128 number = validity_get(vector->validity, row)
                            ? load_integer(form, raw + (size_t)row * form.width)
                            : 0;
        if (is_infinite(type, form, number)) {
            int64_t greatest = type.kind == TYPE_DATE ? INT32_MAX : INT64_MAX;
            number = number > 0 ? greatest : -greatest - 1;
        } else {
            if (form.multiplier) number *= form.multiplier;
            if (form.divisor) number = floor_divide((int64_t)number, form.divisor);
            if (number < bounds.least || number > bounds.greatest) {
                return error_set(error,
                                 type_is_number(type) ? SQLSTATE_NUMERIC_OUT_OF_RANGE
                                                      : SQLSTATE_DATETIME_OVERFLOW,
                                 "value is out of range for type %s", type_name(type).text);
            }
        }
        memcpy((char *)vector->values + row * width, &number, width);
    }
    return STATUS_OK;
}

static bool are_within(const Vector *vector, uint32_t count) {
    if (type_is_integer(vector->type)) return true;
    Bounds bounds = bounds_of(vector->type);
    uint64_t least = (uint64_t)bounds.least, span = (uint64_t)(bounds.greatest - bounds.least);
    uint32_t faults = 0;
    if (type_width(vector->type) == sizeof(int32_t)) {
        const uint32_t *values = vector->values;
        for (Row row = 0; row < count; row++)
            faults |= values[row] - (uint32_t)least > (uint32_t)span;
    } else {
        const uint64_t *values = vector->values;
        for (Row row = 0; row < count; row++) faults |= values[row] - least > span;
    }
    return !faults;
}

// Decimals that are held wider than they need be.
static bool narrow(const char *raw, uint32_t count, Vector *vector) {
    int64_t *values = vector->values, faults = 0;
    for (Row row = 0; row < count; row++) {
        int64_t halves[2];
        memcpy(halves, raw + row * sizeof halves, sizeof halves);
        values[row] = halves[0];
        faults |= halves[1] ^ halves[0] >> 63;
    }
    return !faults;
}

Status foreign_read_integers(Arena *arena, IntegerForm form, const void *raw, uint32_t count,
                             Vector *vector) {
    size_t width = type_width(vector->type);
    TRY(ALLOCATED(vector->values = arena_take(arena, count * width)));
    if (!form.is_unsigned && !form.multiplier && !form.divisor && width <= sizeof(int64_t)) {
        bool is_copied = form.width == width;
        if (is_copied) copy_bytes(vector->values, raw, count * width);
        if (form.width == sizeof(Int128) && width == sizeof(int64_t))
            is_copied = narrow(raw, count, vector);
        if (is_copied && are_within(vector, count)) return STATUS_OK;
    }
    return convert_integers(arena_error(arena), form, raw, count, vector);
}

Status foreign_read_halves(Arena *arena, const void *raw, uint32_t count, Vector *vector) {
    float *values;
    TRY(ARENA_TAKE(arena, values, count));
    for (Row row = 0; row < count; row++) {
        uint16_t half;
        memcpy(&half, (const char *)raw + row * sizeof half, sizeof half);
        int exponent = half >> 10 & 31, fraction = half & 1023;
        float magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                          : exponent == 0 ? ldexpf((float)fraction, -24)
                                          : ldexpf((float)(fraction + 1024), exponent - 25);
        values[row] = half >> 15 ? -magnitude : magnitude;
    }
    vector->values = values;
    return STATUS_OK;
}

Status foreign_read_bits(Arena *arena, const void *bits, size_t first, uint32_t count,
                         Vector *vector) {
    uint8_t *values;
    TRY(ARENA_TAKE(arena, values, count));
    for (size_t row = 0; row < count; row++)
        values[row] = ((const uint8_t *)bits)[(first + row) / 8] >> (first + row) % 8 & 1;
    vector->values = values;
    return STATUS_OK;
}

bool foreign_is_plain_ascii(Text text) {
    uint8_t faults = 0;
    for (size_t i = 0; i < text.size; i++)
        faults |= (uint8_t)text.data[i] | (uint8_t)(text.data[i] - 1);
    return faults < 0x80;
}

Status foreign_check_strings(Arena *arena, uint32_t count, Vector *vector) {
    const String *strings = vector->values;
    for (Row row = 0; row < count && vector->type.kind != TYPE_BYTEA; row++) {
        if (!validity_get(vector->validity, row)) continue;
        TRY(utf8_check(arena_error(arena), string_text(&strings[row])));
        if (vector->type.kind == TYPE_JSON)
            TRY(json_validate(arena->context, string_text(&strings[row])));
    }
    return STATUS_OK;
}

static Status refuse_value(Error *error, Type type) {
    return error_set(error, SQLSTATE_INVALID_BINARY_REPRESENTATION,
                     "a value is not valid for type %s", type_name(type).text);
}

// Turns the error of a check into one about the value, unless the machine is at fault.
static Status require(Error *error, Type type, Status status) {
    bool is_of_value = status != STATUS_OK && error_is(error, "22");
    return is_of_value ? refuse_value(error, type) : status;
}

static Status check_value(Arena *arena, Type type, const Value *value);

// Equal values must have equal bytes, so only the canonical form will do.
static Status make_canonical(Arena *arena, Type type, const String *string, String *canonical) {
    Error *error = arena_error(arena);
    if (type.kind == TYPE_ARRAY) {
        ValueList items = {0};
        if (!array_is_sound(type, string)) return refuse_value(error, type);
        TRY(array_append_items(arena, type, string, &items));
        LIST_EACH (item, items) TRY(check_value(arena, type_element(type), item));
        return array_make(arena, type_element(type), items, canonical);
    }
    Text text = string_text(string);
    TRY(utf8_check(error, text));
    if (type_is_text(type)) return text_fit(error, type, text, false, canonical);
    if (type.kind != TYPE_UNKNOWN) TRY(json_validate(arena->context, text));
    return type.kind == TYPE_JSONB ? jsonb_from_json(arena, text, canonical) : STATUS_OK;
}

static bool is_in_bounds(Type type, Int128 number) {
    Bounds bounds = bounds_of(type);
    if (type.kind == TYPE_DATE && !date_is_finite((int32_t)number)) return true;
    bool is_timestamp = type.kind == TYPE_TIMESTAMP || type.kind == TYPE_TIMESTAMPTZ;
    if (is_timestamp && !timestamp_is_finite((int64_t)number)) return true;
    return number >= bounds.least && number <= bounds.greatest;
}

static bool takes_any_bytes(Type type) {
    return type_is_integer(type) || type_is_floating(type) || type.kind == TYPE_INTERVAL ||
           type.kind == TYPE_UUID || type.kind == TYPE_BYTEA;
}

static Status check_value(Arena *arena, Type type, const Value *value) {
    Error *error = arena_error(arena);
    if (value->is_null || takes_any_bytes(type)) return STATUS_OK;
    if (!type_is_string(type)) {
        bool is_valid = is_in_bounds(type, integer_load(type_physical(type), value));
        return is_valid ? STATUS_OK : refuse_value(error, type);
    }
    ArenaMark mark = arena_mark(arena);
    String canonical = value->string;
    TRY(require(error, type, make_canonical(arena, type, &value->string, &canonical)));
    bool is_canonical = string_equal(&canonical, &value->string);
    arena_rewind(arena, mark);
    return is_canonical ? STATUS_OK : refuse_value(error, type);
}

Status foreign_check_values(Arena *arena, uint32_t count, const Vector *vector) {
    if (takes_any_bytes(vector->type)) return STATUS_OK;
    for (Row row = 0; row < count; row++) {
        Value value = vector_get(vector, row);
        TRY(check_value(arena, vector->type, &value));
    }
    return STATUS_OK;
}

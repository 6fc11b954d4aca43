// Values in the binary format of PostgreSQL's protocol and COPY. Numbers are big-endian.
#include "data/array.h"
#include "data/interval.h"
#include "data/numeric.h"
#include "data/text_form.h"
#include "data/utf8.h"

enum { NUMERIC_NEGATIVE = 0x4000, GROUP_DIGITS = 4, JSONB_VERSION = 1 };

static void put_integer(Buffer *buffer, int64_t number, size_t size) {
    char *target = buffer_extend(buffer, size);
    for (size_t i = 0; target && i < size; i++) target[i] = (char)(number >> (size - 1 - i) * 8);
}

static int64_t take_integer(Reader *reader, size_t size) {
    uint64_t bits = (uint64_t)(int8_t)reader_byte(reader);
    for (size_t i = 1; i < size; i++) bits = bits << 8 | reader_byte(reader);
    return (int64_t)bits;
}

// A numeric is a count of base-10000 groups, the power of the first, a sign, a scale, the groups.
static void put_numeric(Buffer *buffer, Type type, Int128 number) {
    int32_t scale = type.scale;
    for (; numeric_is_bare(type) && scale > 0 && number % 10 == 0; scale--) number /= 10;
    UInt128 magnitude = numeric_magnitude(number);
    int32_t power = -((scale + GROUP_DIGITS - 1) / GROUP_DIGITS) - 1, count = 0;
    uint32_t groups[NUMERIC_MAX_DIGITS / GROUP_DIGITS + 3];
    // The last group is filled out with zeros.
    uint32_t radix = (uint32_t)powers_of_ten[(scale + GROUP_DIGITS - 1) % GROUP_DIGITS + 1];
    for (; magnitude > 0; magnitude /= radix, radix = 10000, power++) {
        groups[count] = (uint32_t)(magnitude % radix) * (10000 / radix);
        count += count > 0 || groups[0] != 0;
    }
    put_integer(buffer, count, 2);
    put_integer(buffer, count == 0 ? 0 : power, 2);
    put_integer(buffer, number < 0 ? NUMERIC_NEGATIVE : 0, 2);
    put_integer(buffer, scale, 2);
    while (count > 0) put_integer(buffer, groups[--count], 2);
}

static Status take_numeric(Arena *arena, Type type, Reader *reader, Value *value) {
    int64_t count = take_integer(reader, 2), power = take_integer(reader, 2);
    int64_t sign = take_integer(reader, 2);
    take_integer(reader, 2);
    Buffer buffer = {.context = arena->context};
    buffer_print(&buffer, sign == NUMERIC_NEGATIVE ? "-0" : "0");
    for (int64_t i = 0; i < count && !reader->has_failed; i++) {
        int64_t group = take_integer(reader, 2);
        reader->has_failed |= group < 0 || group > 9999;
        buffer_format(&buffer, "%04d", (int)group);
    }
    buffer_format(&buffer, "e%d", (int)(power + 1 - count) * GROUP_DIGITS);
    Text text;
    TRY(buffer_finish(&buffer, arena, &text));
    if (sign != 0 && sign != NUMERIC_NEGATIVE) text = text_of("NaN");
    return reader->has_failed ? STATUS_OK : text_form_parse(arena, type, text, value);
}

static void put_array(Buffer *buffer, Array array) {
    bool has_nulls = false;
    for (uint32_t i = 0; i < array.count; i++) has_nulls |= array_get(&array, i).is_null;
    put_integer(buffer, array.count > 0, 4);
    put_integer(buffer, has_nulls, 4);
    put_integer(buffer, type_oid(array.element), 4);
    if (array.count == 0) return;
    put_integer(buffer, array.count, 4);
    put_integer(buffer, 1, 4);
    for (uint32_t i = 0; i < array.count; i++) {
        Value item = array_get(&array, i);
        put_integer(buffer, -1, 4);
        size_t start = buffer->size;
        if (!item.is_null) binary_form_print(buffer, array.element, &item);
        uint32_t size = __builtin_bswap32((uint32_t)(buffer->size - start));
        if (!item.is_null && !buffer->has_failed)
            memcpy(buffer->data + start - sizeof size, &size, sizeof size);
    }
}

static Status take_array(Arena *arena, Type type, Reader *reader, Value *value) {
    Type element = type_element(type);
    int64_t dimension_count = take_integer(reader, 4);
    take_integer(reader, 4);
    int64_t oid = take_integer(reader, 4);
    int64_t count = dimension_count == 0 ? 0 : take_integer(reader, 4);
    int64_t lower_bound = dimension_count == 0 ? 1 : take_integer(reader, 4);
    reader->has_failed |= count < 0 || dimension_count < 0;
    if (reader->has_failed) return STATUS_OK;
    if (dimension_count > 1 || (lower_bound != 1 && count > 0))
        return array_has_dimensions(arena_error(arena));
    if (oid != type_oid(element)) {
        return error_set(arena_error(arena), SQLSTATE_DATATYPE_MISMATCH,
                         "binary data has array element type %u instead of expected %u (%s)",
                         (uint32_t)oid, type_oid(element), type_name(element).text);
    }
    ValueList items = {0};
    for (int64_t i = 0; i < count && !reader->has_failed; i++) {
        int64_t size = take_integer(reader, 4);
        Value item = {.int128 = 0, .is_null = size == -1};
        if (!item.is_null)
            TRY(binary_form_parse(arena, element, reader_take(reader, (size_t)size), &item));
        TRY(LIST_APPEND(arena, &items, item));
    }
    return array_make(arena, element, items, &value->string);
}

// How far PostgreSQL's zero lies after ours.
static int64_t origin_of(Type type) {
    if (type.kind == TYPE_DATE) return DAYS_FROM_1970_TO_2000;
    bool is_timestamp = type.kind == TYPE_TIMESTAMP || type.kind == TYPE_TIMESTAMPTZ;
    return is_timestamp ? DAYS_FROM_1970_TO_2000 * MICROSECONDS_PER_DAY : 0;
}

static bool is_infinite(Type type, int64_t number) {
    return type.kind == TYPE_DATE ? !date_is_finite((int32_t)number) : !timestamp_is_finite(number);
}

static size_t wire_width(Type type) {
    return type_alias(type) >= ALIAS_OID ? sizeof(uint32_t) : type_width(type);
}

// Booleans, integers, floats, dates and times.
static Status take_fixed(Error *error, Type type, Reader *reader, Value *value) {
    int64_t number = take_integer(reader, wire_width(type));
    if (type.kind == TYPE_BOOLEAN) number = number != 0;
    if (type_alias(type) >= ALIAS_OID) number = (uint32_t)number;
    if (type.kind == TYPE_TIME && (number < 0 || number > MICROSECONDS_PER_DAY))
        return error_set(error, SQLSTATE_DATETIME_OVERFLOW, "time out of range");
    if (origin_of(type) != 0 && !is_infinite(type, number)) {
        if (type.kind != TYPE_DATE) {
            TRY(timestamp_check(error, (Int128)number + origin_of(type), &number));
        } else {
            number += origin_of(type);
            if (!date_is_in_range(number)) return date_out_of_range(error);
        }
    }
    *value = value_from_integer(type, microseconds_round(type, number));
    return STATUS_OK;
}

static Status take_value(Arena *arena, Type type, Reader *reader, Value *value) {
    char bytes[sizeof(Int128)];
    switch (type.kind) {
    case TYPE_NUMERIC: return take_numeric(arena, type, reader, value);
    case TYPE_ARRAY: return take_array(arena, type, reader, value);
    case TYPE_INTERVAL:
        value->interval.microseconds = take_integer(reader, 8);
        value->interval.days = (int32_t)take_integer(reader, 4);
        value->interval.months = (int32_t)take_integer(reader, 4);
        value->interval = interval_fit(type, value->interval);
        return STATUS_OK;
    case TYPE_UUID:
        reader_read(reader, bytes, sizeof bytes);
        value->int128 = uuid_from_bytes(bytes);
        return STATUS_OK;
    default: break;
    }
    if (!type_is_string(type)) return take_fixed(arena_error(arena), type, reader, value);
    if (type.kind == TYPE_JSONB && reader_byte(reader) != JSONB_VERSION) reader->has_failed = true;
    Text text = reader_take(reader, reader_remaining(reader));
    if (type.kind == TYPE_BYTEA || reader->has_failed)
        return text_fit(arena_error(arena), type, text, false, &value->string);
    TRY(utf8_check(arena_error(arena), text));
    return text_form_parse(arena, type, text, value);
}

Status binary_form_parse(Arena *arena, Type type, Text bytes, void *data) {
    Reader reader = reader_of(bytes);
    Value value = {.int128 = 0};
    TRY(take_value(arena, type, &reader, &value));
    memcpy(data, &value, type_width(type));
    if (!reader.has_failed && reader_remaining(&reader) == 0) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_INVALID_BINARY_REPRESENTATION,
                     "incorrect binary data format for type %s", type_name(type).text);
}

static void put_fixed(Buffer *buffer, Type type, const void *data) {
    Physical physical = type_physical(type);
    if (type_is_floating(type)) physical = type.kind == TYPE_REAL ? PHYSICAL_INT32 : PHYSICAL_INT64;
    Int128 number = integer_load(physical, data);
    if (!is_infinite(type, (int64_t)number)) number -= origin_of(type);
    put_integer(buffer, (int64_t)number, wire_width(type));
}

void binary_form_print(Buffer *buffer, Type type, const void *data) {
    const Value *value = data;
    char bytes[sizeof(Int128)];
    switch (type.kind) {
    case TYPE_NUMERIC: put_numeric(buffer, type, numeric_load(type, data)); return;
    case TYPE_ARRAY: put_array(buffer, array_open(type, data)); return;
    case TYPE_BYTEA: buffer_append(buffer, string_data(data), value->string.size); return;
    case TYPE_JSONB: buffer_append_byte(buffer, JSONB_VERSION); break;
    case TYPE_INTERVAL:
        put_integer(buffer, value->interval.microseconds, 8);
        put_integer(buffer, value->interval.days, 4);
        put_integer(buffer, value->interval.months, 4);
        return;
    case TYPE_UUID:
        uuid_to_bytes(value->int128, bytes);
        buffer_append(buffer, bytes, sizeof bytes);
        return;
    default: break;
    }
    if (type_alias(type) == ALIAS_CHARACTER && value->string.size == 0)
        buffer_append_byte(buffer, 0);
    else if (type_is_string(type))
        text_form_print(buffer, type, data);
    else
        put_fixed(buffer, type, data);
}

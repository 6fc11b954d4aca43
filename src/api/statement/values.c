// Between the engine's vectors and the C types that freshet.h promises.
#include "api/statement/statement.h"
#include "data/calendar.h"
#include "data/numeric.h"
#include "data/text_form.h"
#include "data/utf8.h"

Status check_given_text(Error *error, Text text) {
    TRY(string_check_size(error, text.size));
    return utf8_check(error, text);
}

static bool is_bytes(Type type) { return type_is_string(type) || type.kind == TYPE_UUID; }

// Whether the engine holds the very bytes that the caller sees.
static bool is_verbatim(Type type) {
    return type_is_text(type) || type.kind == TYPE_BYTEA || type.kind == TYPE_JSON ||
           type.kind == TYPE_UNKNOWN;
}

static size_t public_width(Type type) {
    if (is_bytes(type)) return sizeof(FreshetBytes);
    return type.kind == TYPE_NUMERIC ? sizeof(FreshetInt128) : type_width(type);
}

static Status bytes_to_public(Arena *arena, const Vector *flat, uint32_t count,
                              FreshetBytes *values) {
    Buffer *buffer = &context_connection(arena->context)->text;
    for (Row row = 0; row < count; row++) {
        Text text = {"", 0};
        if (is_verbatim(flat->type)) {
            text = string_text((const String *)flat->values + row);
        } else if (validity_get(flat->validity, row)) {
            text_form_print(connection_text(context_connection(arena->context)), flat->type,
                            vector_at(flat, row));
            TRY(buffer_status(buffer));
            text = (Text){arena_copy_text(arena, buffer->data, buffer->size), buffer->size};
            TRY(ALLOCATED(text.data));
        }
        values[row] = (FreshetBytes){text.data, text.size};
    }
    return STATUS_OK;
}

Status vector_to_public(Arena *arena, const Vector *flat, uint32_t count, FreshetVector *vector) {
    *vector = (FreshetVector){flat->values, flat->validity};
    if (is_bytes(flat->type)) {
        FreshetBytes *values;
        TRY(ARENA_TAKE(arena, values, count));
        vector->values = values;
        return bytes_to_public(arena, flat, count, values);
    }
    if (public_width(flat->type) != type_width(flat->type)) {
        Int128 *values;
        TRY(ARENA_TAKE(arena, values, count));
        for (Row row = 0; row < count; row++) values[row] = ((const int64_t *)flat->values)[row];
        vector->values = values;
    }
    return STATUS_OK;
}

static Status bytes_from_public(Arena *arena, Type type, const FreshetBytes *bytes, void *data) {
    Text text = {bytes->data ? bytes->data : "", bytes->size};
    if (type.kind != TYPE_BYTEA) {
        TRY(check_given_text(arena_error(arena), text));
        return text_form_parse(arena, type, text, data);
    }
    TRY(string_check_size(arena_error(arena), text.size));
    *(String *)data = string_of(text.data, text.size);
    return STATUS_OK;
}

static Status numeric_from_public(Error *error, Type type, const void *given, void *data) {
    Int128 number;
    memcpy(&number, given, sizeof number);
    if (!numeric_fits(number, type.precision))
        return error_set(error, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value is out of range for type %s",
                         type_name(type).text);
    memcpy(data, &number, type_width(type));
    return STATUS_OK;
}

// Beyond the limits, only the infinities are values.
static bool is_in_range(Type type, const void *data) {
    if (type.kind == TYPE_BOOLEAN) return *(const uint8_t *)data <= 1;
    if (type.kind == TYPE_DATE) {
        int32_t day = *(const int32_t *)data;
        return date_is_in_range(day) || !date_is_finite(day);
    }
    int64_t time = *(const int64_t *)data;
    if (type.kind == TYPE_TIME) return time >= 0 && time <= MICROSECONDS_PER_DAY;
    return timestamp_is_in_range(time) || !timestamp_is_finite(time);
}

static Status check_ranges(Error *error, const Vector *vector, uint32_t count) {
    Type type = vector->type;
    if (type.kind != TYPE_BOOLEAN && (type.kind < TYPE_DATE || type.kind > TYPE_TIME))
        return STATUS_OK;
    for (Row row = 0; row < count; row++) {
        if (!is_in_range(type, vector_at(vector, row)) && validity_get(vector->validity, row))
            return error_set(error,
                             type.kind == TYPE_BOOLEAN ? SQLSTATE_NUMERIC_OUT_OF_RANGE
                                                       : SQLSTATE_DATETIME_OVERFLOW,
                             "value is out of range for type %s", type_name(type).text);
    }
    return STATUS_OK;
}

Status vector_from_public(Arena *arena, Type type, const FreshetVector *source, size_t offset,
                          uint32_t count, Vector *vector) {
    size_t given_width = public_width(type), width = type_width(type);
    const char *given = (const char *)source->values + offset * given_width;
    TRY(vector_allocate(arena, type, count, vector));
    if (source->validity)
        TRY(ALLOCATED(vector->validity =
                          arena_copy(arena, source->validity + offset / 64, bitmap_size(count))));
    if (!is_bytes(type) && type.kind != TYPE_NUMERIC) {
        memcpy(vector->values, given, count * width);
        return check_ranges(arena_error(arena), vector, count);
    }
    char *data = vector->values;
    for (Row row = 0; row < count; row++, given += given_width, data += width) {
        if (!validity_get(vector->validity, row))
            memset(data, 0, width);
        else if (type.kind == TYPE_NUMERIC)
            TRY(numeric_from_public(arena_error(arena), type, given, data));
        else
            TRY(bytes_from_public(arena, type, (const FreshetBytes *)given, data));
    }
    return STATUS_OK;
}

// Between the engine's vectors and the C types that freshet.h promises.
#include "api/statement/statement.h"
#include "data/text_form.h"

Status check_utf8(Error *error, Text text) {
    TRY(string_check_size(error, text.size));
    size_t valid = text_valid_utf8_prefix(text);
    if (LIKELY(valid == text.size)) return STATUS_OK;
    return error_set(error, SQLSTATE_INVALID_ENCODING,
                     "invalid byte sequence for encoding \"UTF8\": 0x%02x",
                     (uint8_t)text.data[valid]);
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
        TRY(check_utf8(arena_error(arena), text));
        return text_form_parse(arena, type, text, data);
    }
    TRY(string_check_size(arena_error(arena), text.size));
    *(String *)data = string_of(text.data, text.size);
    return STATUS_OK;
}

static Status numeric_from_public(Error *error, Type type, const void *given, Int128 bound,
                                  void *data) {
    Int128 number;
    memcpy(&number, given, sizeof number);
    if (number >= bound || number <= -bound)
        return error_set(error, SQLSTATE_NUMERIC_OUT_OF_RANGE, "value is out of range for type %s",
                         type_name(type).text);
    memcpy(data, &number, type_width(type));
    return STATUS_OK;
}

// PostgreSQL's limits, counted from 1970. Beyond them, only the infinities are values.
#define FIRST_DAY INT64_C(-2440588)
#define LAST_DAY INT64_C(2145042905)
#define DAY_MICROSECONDS INT64_C(86400000000)

static bool is_in_range(Type type, const void *data) {
    if (type.kind == TYPE_BOOLEAN) return *(const uint8_t *)data <= 1;
    if (type.kind == TYPE_DATE) {
        int32_t day = *(const int32_t *)data;
        return (day >= FIRST_DAY && day <= LAST_DAY) || day == INT32_MIN || day == INT32_MAX;
    }
    int64_t time = *(const int64_t *)data;
    if (type.kind == TYPE_TIME) return time >= 0 && time <= DAY_MICROSECONDS;
    return time >= FIRST_DAY * DAY_MICROSECONDS || time == INT64_MIN;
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
    Int128 bound = 1;
    for (uint32_t digit = 0; type.kind == TYPE_NUMERIC && digit < type.precision; digit++)
        bound *= 10;
    char *data = vector->values;
    for (Row row = 0; row < count; row++, given += given_width, data += width) {
        if (!validity_get(vector->validity, row))
            memset(data, 0, width);
        else if (type.kind == TYPE_NUMERIC)
            TRY(numeric_from_public(arena_error(arena), type, given, bound, data));
        else
            TRY(bytes_from_public(arena, type, (const FreshetBytes *)given, data));
    }
    return STATUS_OK;
}

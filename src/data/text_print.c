// Values to text.
#include "data/array.h"
#include "data/datetime_text.h"
#include "data/floating.h"
#include "data/interval.h"
#include "data/numeric.h"
#include "data/text_form.h"
#include "data/utf8.h"

// Returns whether the OID has a name.
static bool print_object_name(Buffer *buffer, TypeAlias alias, int64_t oid) {
    const Session *session = buffer->context->session;
    size_t start = buffer->size;
    Type type;
    if (oid == 0) {
        buffer_append_byte(buffer, '-');
    } else if (alias == ALIAS_REGTYPE) {
        if (type_from_oid((uint32_t)oid, &type)) buffer_print(buffer, type_name(type).text);
    } else if (session && session->calls && session->calls->print_object) {
        session->calls->print_object(buffer, alias, oid);
    }
    return buffer->size > start;
}

static void print_number(Buffer *buffer, Type type, const void *data) {
    if (type_alias(type) > ALIAS_OID &&
        print_object_name(buffer, type_alias(type), *(const int64_t *)data))
        return;
    char *text = buffer_extend(buffer, NUMERIC_TEXT_SIZE);
    size_t size;
    if (!text) return;
    if (type.kind == TYPE_REAL)
        size = float_format(*(const float *)data, text);
    else if (type.kind == TYPE_DOUBLE)
        size = double_format(*(const double *)data, text);
    else
        size = numeric_format(numeric_load(type, data), type.scale, numeric_is_bare(type), text);
    buffer->size -= NUMERIC_TEXT_SIZE - size;
}

static void print_uuid(Buffer *buffer, Int128 uuid) {
    static const uint8_t group_starts[] = {0, 4, 6, 8, 10, 16};
    char bytes[sizeof uuid];
    uuid_to_bytes(uuid, bytes);
    for (size_t i = 0; i + 1 < COUNT_OF(group_starts); i++) {
        if (i > 0) buffer_append_byte(buffer, '-');
        size_t size = (size_t)(group_starts[i + 1] - group_starts[i]);
        bytes_print_hex(buffer, (Text){bytes + group_starts[i], size});
    }
}

static void print_text(Buffer *buffer, Type type, Text text) {
    buffer_append(buffer, text.data, text.size);
    size_t length = type.kind == TYPE_CHAR ? utf8_length(text) : SIZE_MAX;
    char *padding = length < type.length ? buffer_extend(buffer, type.length - length) : NULL;
    if (padding) memset(padding, ' ', type.length - length);
}

void text_form_print(Buffer *buffer, Type type, const void *data) {
    switch (type.kind) {
    case TYPE_BOOLEAN: buffer_append_byte(buffer, *(const uint8_t *)data ? 't' : 'f'); break;
    case TYPE_SMALLINT ... TYPE_NUMERIC: print_number(buffer, type, data); break;
    case TYPE_DATE: date_print(buffer, *(const int32_t *)data); break;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        timestamp_print(buffer, type, *(const int64_t *)data, TIMESTAMP_STYLE_SQL);
        break;
    case TYPE_TIME: clock_print(buffer, *(const uint64_t *)data); break;
    case TYPE_INTERVAL: interval_print(buffer, *(const Interval *)data); break;
    case TYPE_UUID: print_uuid(buffer, *(const Int128 *)data); break;
    case TYPE_BYTEA:
        buffer_print(buffer, "\\x");
        bytes_print_hex(buffer, string_text(data));
        break;
    case TYPE_ARRAY:
        (type_is_vector(type) ? array_print_spaced : array_print)(buffer, array_open(type, data));
        break;
    default: print_text(buffer, type, string_text(data)); break;
    }
}

Status string_check_size(Error *error, size_t size) {
    if (size <= STRING_MAX_SIZE) return STATUS_OK;
    return error_set(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                     "value is too large: the limit is %d bytes", STRING_MAX_SIZE);
}

Status string_from_buffer(Buffer *buffer, Arena *arena, String *string) {
    Status status = buffer_status(buffer);
    if (status == STATUS_OK) status = string_check_size(arena_error(arena), buffer->size);
    if (status == STATUS_OK) {
        *string = string_of(buffer->data, buffer->size);
        status = string_keep(arena, string);
    }
    buffer_release(buffer);
    return status;
}

Status text_form_string(Arena *arena, Type type, const void *data, String *text) {
    Buffer buffer = {.context = arena->context};
    text_form_print(&buffer, type, data);
    return string_from_buffer(&buffer, arena, text);
}

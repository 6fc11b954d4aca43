#include "storage/row/format.h"

enum { LARGEST_ROW_SIZE = STRING_MAX_SIZE + (1 << 20) };

Status row_format_create(Arena *arena, TypeList types, RowFormat *format) {
    *format = (RowFormat){.count = types.count, .fixed_size = (types.count + 7) / 8};
    TRY(ARENA_NEW(arena, format->fields, types.count));
    uint32_t previous_string = 0;
    for (uint32_t i = 0; i < types.count; i++) {
        Type type = types.items[i];
        uint32_t width = type_is_string(type) ? 0 : type_width(type);
        format->fields[i] = (RowField){type, format->fixed_size, width, previous_string};
        if (width == 0) previous_string = format->fixed_size;
        format->fixed_size += width ? width : sizeof(uint32_t);
    }
    format->has_strings = previous_string != 0;
    return STATUS_OK;
}

static inline uint32_t load_offset(const char *bytes) {
    uint32_t offset;
    memcpy(&offset, bytes, sizeof offset);
    return offset;
}

static inline bool is_null(const char *row, uint32_t position) {
    return (row[position / 8] >> (position % 8)) & 1;
}

static inline Text string_field(const RowFormat *format, const RowField *field, const char *row) {
    uint32_t start =
        field->previous_string ? load_offset(row + field->previous_string) : format->fixed_size;
    return (Text){row + start, load_offset(row + field->offset) - start};
}

static size_t encoded_size(const RowFormat *format, const Batch *batch, Row row) {
    size_t size = format->fixed_size;
    for (uint32_t i = 0; format->has_strings && i < format->count; i++) {
        if (format->fields[i].width > 0) continue;
        const Vector *vector = &batch->columns[i];
        Row slot = vector_slot(vector, row);
        if (validity_get(vector->validity, slot))
            size += ((const String *)vector->values)[slot].size;
    }
    return size;
}

static void encode_row(const RowFormat *format, const Batch *batch, Row row, char *bytes) {
    static const Int128 zero = 0;
    uint32_t end = format->fixed_size;
    for (uint32_t i = 0; i < format->count; i++) {
        const RowField *field = &format->fields[i];
        const Vector *vector = &batch->columns[i];
        size_t slot = vector_slot(vector, row);
        bool is_valid = validity_get(vector->validity, slot);
        bytes[i / 8] = (char)((i % 8 ? bytes[i / 8] : 0) | !is_valid << (i % 8));
        if (field->width > 0) {
            const char *values = vector->values;
            copy_slot(bytes + field->offset,
                      is_valid ? values + slot * field->width : (const char *)&zero, field->width);
            continue;
        }
        if (is_valid) {
            const String *string = (const String *)vector->values + slot;
            copy_bytes(bytes + end, string_data(string), string->size);
            end += string->size;
        }
        memcpy(bytes + field->offset, &end, sizeof end);
    }
}

Status rows_encode(Arena *arena, const RowFormat *format, const Batch *batch, Text **rows) {
    TRY(ARENA_TAKE(arena, *rows, batch->row_count));
    for (Row row = 0; row < batch->row_count; row++) {
        size_t size = encoded_size(format, batch, row);
        if (size > LARGEST_ROW_SIZE) {
            return error_set(arena_error(arena), SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                             "row is too big: size %zu, maximum size %d", size, LARGEST_ROW_SIZE);
        }
        char *bytes = arena_take(arena, size);
        TRY(ALLOCATED(bytes));
        encode_row(format, batch, row, bytes);
        (*rows)[row] = (Text){bytes, size};
    }
    return STATUS_OK;
}

bool row_is_valid(const RowFormat *format, Text row) {
    size_t end = format->fixed_size;
    if (row.size < end) return false;
    for (uint32_t i = 0; format->has_strings && i < format->count; i++) {
        if (format->fields[i].width > 0) continue;
        uint32_t next = load_offset(row.data + format->fields[i].offset);
        if (next < end) return false;
        end = next;
    }
    return end == row.size;
}

bool row_fields_are_same(const RowFormat *format, uint32_t position, const char *a, const char *b) {
    const RowField *field = &format->fields[position];
    if (is_null(a, position) != is_null(b, position)) return false;
    if (field->width > 0) return memcmp(a + field->offset, b + field->offset, field->width) == 0;
    return text_equal(string_field(format, field, a), string_field(format, field, b));
}

static ALWAYS_INLINE Status decode_fields(Arena *arena, const RowFormat *format, uint32_t position,
                                          const Text *rows, uint32_t count, Vector *vector,
                                          uint32_t width) {
    const RowField field = format->fields[position];
    char *values = vector->values;
    for (Row row = 0; row < count; row++) {
        const char *bytes = rows[row].data;
        if (!bytes) continue;
        if (width > 0) {
            memcpy(values + (size_t)row * width, bytes + field.offset, width);
        } else {
            Text text = string_field(format, &field, bytes);
            ((String *)values)[row] = string_of(text.data, text.size);
            TRY(string_keep(arena, (String *)values + row));
        }
        if (UNLIKELY(is_null(bytes, position))) TRY(vector_set_null(arena, vector, count, row));
    }
    return STATUS_OK;
}

Status rows_decode(Arena *arena, const RowFormat *format, uint32_t position, const Text *rows,
                   uint32_t count, Vector *vector) {
    switch (format->fields[position].width) {
    case 0: return decode_fields(arena, format, position, rows, count, vector, 0);
    case 1: return decode_fields(arena, format, position, rows, count, vector, 1);
    case 2: return decode_fields(arena, format, position, rows, count, vector, 2);
    case 4: return decode_fields(arena, format, position, rows, count, vector, 4);
    case 8: return decode_fields(arena, format, position, rows, count, vector, 8);
    default: return decode_fields(arena, format, position, rows, count, vector, 16);
    }
}

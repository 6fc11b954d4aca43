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

static Status measure_rows(const RowFormat *format, const Batch *batch, Error *error, Text *rows,
                           size_t *total) {
    for (Row row = 0; row < batch->row_count; row++) rows[row].size = format->fixed_size;
    *total = (size_t)format->fixed_size * batch->row_count;
    for (uint32_t i = 0; format->has_strings && i < format->count; i++) {
        const Vector *vector = &batch->columns[i];
        for (Row row = 0; format->fields[i].width == 0 && row < batch->row_count; row++) {
            Row slot = vector_slot(vector, row);
            if (!validity_get(vector->validity, slot)) continue;
            rows[row].size += ((const String *)vector->values)[slot].size;
            *total += ((const String *)vector->values)[slot].size;
        }
    }
    for (Row row = 0; *total > LARGEST_ROW_SIZE && row < batch->row_count; row++) {
        if (rows[row].size <= LARGEST_ROW_SIZE) continue;
        return error_set(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "row is too big: size %zu, maximum size %d", rows[row].size,
                         LARGEST_ROW_SIZE);
    }
    return STATUS_OK;
}

// The rows are zeroed, and hold the fields before this one.
static ALWAYS_INLINE void encode_fields(const RowFormat *format, uint32_t position, Vector vector,
                                        const Text *rows, uint32_t count, uint32_t width) {
    const RowField field = format->fields[position];
    for (Row row = 0; row < count; row++) {
        char *bytes = (char *)rows[row].data;
        size_t slot = vector_slot(&vector, row);
        bool is_valid = validity_get(vector.validity, slot);
        if (!is_valid) bytes[position / 8] = (char)(bytes[position / 8] | 1 << (position % 8));
        if (width > 0) {
            if (is_valid) memcpy(bytes + field.offset, (char *)vector.values + slot * width, width);
            continue;
        }
        uint32_t end =
            field.previous_string ? load_offset(bytes + field.previous_string) : format->fixed_size;
        if (is_valid) {
            const String *string = (const String *)vector.values + slot;
            copy_bytes(bytes + end, string_data(string), string->size);
            end += string->size;
        }
        memcpy(bytes + field.offset, &end, sizeof end);
    }
}

static void encode_column(const RowFormat *format, uint32_t position, const Batch *batch,
                          const Text *rows) {
    const Vector *vector = &batch->columns[position];
    uint32_t count = batch->row_count;
    switch (format->fields[position].width) {
    case 0: encode_fields(format, position, *vector, rows, count, 0); break;
    case 1: encode_fields(format, position, *vector, rows, count, 1); break;
    case 2: encode_fields(format, position, *vector, rows, count, 2); break;
    case 4: encode_fields(format, position, *vector, rows, count, 4); break;
    case 8: encode_fields(format, position, *vector, rows, count, 8); break;
    default: encode_fields(format, position, *vector, rows, count, 16); break;
    }
}

Status rows_encode(Arena *arena, const RowFormat *format, const Batch *batch, Text **rows) {
    size_t total;
    char *bytes;
    TRY(ARENA_TAKE(arena, *rows, batch->row_count));
    TRY(measure_rows(format, batch, arena_error(arena), *rows, &total));
    TRY(ARENA_NEW(arena, bytes, total));
    for (Row row = 0; row < batch->row_count; row++) {
        (*rows)[row].data = bytes;
        bytes += (*rows)[row].size;
    }
    for (uint32_t i = 0; i < format->count; i++) encode_column(format, i, batch, *rows);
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
    if (field->width == sizeof(uint32_t))
        return load_offset(a + field->offset) == load_offset(b + field->offset);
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

// Parquet's PLAIN values, which all its other encodings come down to.
#include <math.h>

#include "data/calendar.h"
#include "data/numeric.h"
#include "data/text_form.h"
#include "format/parquet/schema.h"

static Status ends_early(Arena *arena) {
    return parquet_corrupt(arena_error(arena), "a page has fewer values than it says");
}

static Status cut_strings(Arena *arena, const ParquetColumn *column, Reader *bytes, uint32_t count,
                          String **result) {
    const char *next = bytes->next;
    uint32_t size = column->width, prefix_size = size > 0 ? 0 : sizeof size;
    String *strings;
    if ((uint64_t)count * (size + prefix_size) > reader_remaining(bytes)) return ends_early(arena);
    TRY(ARENA_TAKE(arena, strings, count));
    for (Row row = 0; row < count; row++, next += prefix_size + size) {
        if (prefix_size) memcpy(&size, next, sizeof size);
        if (size > STRING_MAX_SIZE || prefix_size + size > (size_t)(bytes->end - next))
            return ends_early(arena);
        strings[row] = string_of_padded((Text){next + prefix_size, size});
    }
    bytes->next = next;
    *result = strings;
    return STATUS_OK;
}

// Big-endian, with any number of bytes. False if it needs more than 128 bits.
static bool read_decimal(Text bytes, Int128 *number) {
    UInt128 bits = bytes.size > 0 && (int8_t)bytes.data[0] < 0 ? ~(UInt128)0 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if ((Int128)(bits << 8) >> 8 != (Int128)bits) return false;
        bits = bits << 8 | (uint8_t)bytes.data[i];
    }
    *number = (Int128)bits;
    return true;
}

static Status read_wide_decimals(Arena *arena, const ParquetColumn *column, Reader *bytes,
                                 uint32_t count, Vector *vector) {
    String *strings;
    TRY(cut_strings(arena, column, bytes, count, &strings));
    Int128 *numbers = (Int128 *)strings;
    for (Row row = 0; row < count; row++) {
        if (!read_decimal(string_text(&strings[row]), &numbers[row]))
            return numeric_overflow(arena_error(arena), vector->type);
    }
    return foreign_read_integers(arena, (IntegerForm){sizeof *numbers}, numbers, count, vector);
}

static Status read_short_decimals(Arena *arena, uint32_t width, const char *raw, uint32_t count,
                                  Vector *vector) {
    int64_t *numbers;
    TRY(ARENA_TAKE(arena, numbers, count));
    for (Row row = 0; row < count; row++) {
        uint64_t word;
        memcpy(&word, raw + (size_t)row * width, sizeof word);
        numbers[row] = (int64_t)__builtin_bswap64(word) >> (64 - 8 * width);
    }
    return foreign_read_integers(arena, (IntegerForm){sizeof *numbers}, numbers, count, vector);
}

// Nanoseconds of the day, and then the Julian day. Spark lets both wrap, and so does this.
static int64_t read_int96(const char *raw) {
    int64_t nanoseconds;
    int32_t day;
    memcpy(&nanoseconds, raw, sizeof nanoseconds);
    memcpy(&day, raw + sizeof nanoseconds, sizeof day);
    return (int64_t)((uint64_t)((int64_t)day - JULIAN_DAY_OF_1970) * MICROSECONDS_PER_DAY +
                     (uint64_t)floor_divide(nanoseconds, 1000));
}

static Status read_composites(Arena *arena, const ParquetColumn *column, const char *raw,
                              uint32_t count, Vector *vector) {
    TRY(vector_allocate(arena, vector->type, count, vector));
    for (Row row = 0; row < count; row++, raw += column->width) {
        uint32_t parts[3];
        memcpy(parts, raw, sizeof parts);
        if (vector->type.kind == TYPE_UUID) {
            ((Int128 *)vector->values)[row] = uuid_from_bytes(raw);
        } else if (vector->type.kind == TYPE_TIMESTAMP) {
            TRY(timestamp_check(arena_error(arena), read_int96(raw),
                                (int64_t *)vector->values + row));
        } else {
            ((Interval *)vector->values)[row] =
                (Interval){parts[2] * INT64_C(1000), (int32_t)parts[1], (int32_t)parts[0]};
        }
    }
    return STATUS_OK;
}

Status parquet_read_plain(Arena *arena, const ParquetColumn *column, PlainValues *values,
                          uint32_t count, Vector *vector) {
    Type type = parquet_leaf_type(column);
    *vector = (Vector){type};
    if (type.kind == TYPE_BOOLEAN) {
        values->bit_count += count;
        if ((values->bit_count + 7) / 8 > reader_remaining(&values->bytes))
            return ends_early(arena);
        return foreign_read_bits(arena, values->bytes.next, values->bit_count - count, count,
                                 vector);
    }
    if (type_is_string(type)) {
        TRY(cut_strings(arena, column, &values->bytes, count, (String **)&vector->values));
        return foreign_check_strings(arena, count, vector);
    }
    if (type.kind == TYPE_NUMERIC && (column->width == 0 || column->width > sizeof(int64_t)))
        return read_wide_decimals(arena, column, &values->bytes, count, vector);
    Text raw = reader_take(&values->bytes, (size_t)count * column->width);
    if (values->bytes.has_failed) return ends_early(arena);
    if (column->stored == STORED_INT32 || column->stored == STORED_INT64)
        return foreign_read_integers(arena, column->form, raw.data, count, vector);
    if (column->stored == STORED_FLOAT || column->stored == STORED_DOUBLE)
        return ALLOCATED(vector->values = arena_copy(arena, raw.data, raw.size));
    if (type.kind == TYPE_REAL) return foreign_read_halves(arena, raw.data, count, vector);
    if (type.kind == TYPE_NUMERIC)
        return read_short_decimals(arena, column->width, raw.data, count, vector);
    return read_composites(arena, column, raw.data, count, vector);
}

Value parquet_read_bound(Arena *arena, const ParquetColumn *column, const ColumnChunk *chunk,
                         bool is_greatest) {
    Text bytes = is_greatest ? chunk->greatest : chunk->least;
    Type type = column->type;
    bool is_signed = column->stored <= STORED_DOUBLE && !column->form.is_unsigned;
    if (!bytes.data || column->is_list || column->obstacle || column->stored == STORED_INT96 ||
        type.kind == TYPE_INTERVAL || (chunk->has_signed_order && !is_signed))
        return value_null();
    // Writers leave NaN out of the statistics, and here it is the greatest number.
    if (type_is_floating(type) && is_greatest) return value_null();
    if (type_is_string(type)) return (Value){.string = string_of(bytes.data, bytes.size)};
    Vector vector;
    PlainValues values = {reader_of(bytes)};
    if (bytes.size != (type.kind == TYPE_BOOLEAN ? 1 : column->width) || bytes.size == 0 ||
        parquet_read_plain(arena, column, &values, 1, &vector) != STATUS_OK)
        return value_null();
    Value value = vector_get(&vector, 0);
    if (type_is_floating(type) && isnan(type.kind == TYPE_REAL ? value.float32 : value.float64))
        return value_null();
    return value;
}

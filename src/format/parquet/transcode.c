// The encodings that are decoded a whole page at a time.
#include "format/parquet/encoding.h"
#include "format/parquet/thrift.h"

typedef struct {
    uint64_t *items;
    size_t count;
} Numbers;

static Status invalid(Arena *arena) {
    return parquet_corrupt(arena_error(arena), "a page's values cannot be decoded");
}

static uint64_t bits_at(const char *bytes, uint64_t bit, uint32_t width) {
    UInt128 word;
    memcpy(&word, bytes + bit / 8, sizeof word);
    return (uint64_t)(word >> bit % 8 & (((UInt128)1 << width) - 1));
}

// Each block has its least difference, and miniblocks of what each difference adds to that.
static Status read_deltas(Arena *arena, Reader *reader, uint32_t most_values, Numbers *numbers) {
    uint64_t block_size = reader_varint(reader), miniblock_count = reader_varint(reader);
    numbers->count = reader_varint(reader);
    uint64_t value = (uint64_t)zigzag_decode(reader_varint(reader));
    if (reader->has_failed || numbers->count > most_values || miniblock_count == 0 ||
        block_size > UINT32_MAX || block_size < miniblock_count || block_size / miniblock_count % 8)
        return invalid(arena);
    uint64_t miniblock_size = block_size / miniblock_count;
    TRY(ARENA_TAKE(arena, numbers->items, numbers->count + 1));
    numbers->items[0] = value;
    for (size_t done = 1; done < numbers->count;) {
        uint64_t least = (uint64_t)zigzag_decode(reader_varint(reader));
        Text widths = reader_take(reader, miniblock_count);
        for (size_t i = 0; i < widths.size && done < numbers->count; i++) {
            uint32_t width = (uint8_t)widths.data[i];
            size_t count = MIN(miniblock_size, numbers->count - done);
            Text bits =
                reader_take(reader, MIN(miniblock_size * width / 8, reader_remaining(reader)));
            if (width > 64 || bits.size * 8 < count * width) return invalid(arena);
            for (size_t j = 0; j < count; j++)
                numbers->items[done++] = value += least + bits_at(bits.data, j * width, width);
        }
        if (reader->has_failed) return invalid(arena);
    }
    return STATUS_OK;
}

static Status decode_integers(Arena *arena, uint32_t width, uint32_t most_values, Text *bytes) {
    Reader reader = reader_of(*bytes);
    Numbers numbers;
    TRY(read_deltas(arena, &reader, most_values, &numbers));
    for (size_t i = 0; width == sizeof(uint32_t) && i < numbers.count; i++)
        ((uint32_t *)numbers.items)[i] = (uint32_t)numbers.items[i];
    *bytes = (Text){(const char *)numbers.items, numbers.count * width};
    return STATUS_OK;
}

// The sizes come first. With `has_prefixes`, each string starts with part of the one before.
static Status decode_strings(Arena *arena, uint32_t width, bool has_prefixes, uint32_t most_values,
                             Text *bytes) {
    Reader reader = reader_of(*bytes);
    Numbers prefixes = {0}, suffixes;
    if (has_prefixes) TRY(read_deltas(arena, &reader, most_values, &prefixes));
    TRY(read_deltas(arena, &reader, most_values, &suffixes));
    if (has_prefixes && prefixes.count != suffixes.count) return invalid(arena);
    uint64_t total = 0, size = 0, suffix_total = 0;
    for (size_t i = 0; i < suffixes.count; i++) {
        uint32_t prefix = has_prefixes ? (uint32_t)prefixes.items[i] : 0;
        suffix_total += (uint32_t)suffixes.items[i];
        if (prefix > size || suffix_total > reader_remaining(&reader)) return invalid(arena);
        size = (uint64_t)prefix + (uint32_t)suffixes.items[i];
        if (width > 0 && size != width) return invalid(arena);
        total += size + (width > 0 ? 0 : sizeof(uint32_t));
    }
    char *target;
    TRY(ARENA_TAKE(arena, target, total));
    *bytes = (Text){target, total};
    for (size_t i = 0, earlier = 0; i < suffixes.count; i++) {
        uint32_t prefix = has_prefixes ? (uint32_t)prefixes.items[i] : 0;
        uint32_t suffix = (uint32_t)suffixes.items[i], whole = prefix + suffix;
        if (width == 0) target = mempcpy(target, &whole, sizeof whole);
        copy_bytes(target, bytes->data + earlier, prefix);
        reader_read(&reader, target + prefix, suffix);
        earlier = (size_t)(target - bytes->data);
        target += whole;
    }
    return STATUS_OK;
}

static Status join_byte_streams(Arena *arena, uint32_t width, Text *bytes) {
    size_t count = bytes->size / width;
    char *values;
    if (bytes->size % width != 0) return invalid(arena);
    TRY(ARENA_TAKE(arena, values, bytes->size));
    for (size_t part = 0; part < width; part++)
        for (size_t i = 0; i < count; i++) values[i * width + part] = bytes->data[part * count + i];
    bytes->data = values;
    return STATUS_OK;
}

static Status decode_booleans(Arena *arena, uint32_t most_values, Text *bytes) {
    Runs runs = {reader_of(*bytes), .width = 1};
    uint64_t *bits;
    uint32_t count = 0, bit;
    reader_take(&runs.bytes, sizeof(uint32_t));
    TRY(ARENA_NEW(arena, bits, bitmap_words(most_values)));
    for (; count < most_values && runs_read(&runs, CPU_PORTABLE, &bit, 1); count++)
        bitmap_put(bits, count, bit & 1);
    *bytes = (Text){(const char *)bits, (count + 7) / 8};
    return STATUS_OK;
}

Status parquet_make_plain(Arena *arena, const ParquetColumn *column, int32_t encoding,
                          uint32_t most_values, Text *bytes) {
    StoredType stored = column->stored;
    if (encoding == PAGE_PLAIN || bytes->size == 0) return STATUS_OK;
    if (encoding == PAGE_RLE && stored == STORED_BOOLEAN)
        return decode_booleans(arena, most_values, bytes);
    if (encoding == PAGE_DELTA_BINARY_PACKED && (stored == STORED_INT32 || stored == STORED_INT64))
        return decode_integers(arena, column->width, most_values, bytes);
    if ((encoding == PAGE_DELTA_LENGTH_BYTE_ARRAY || encoding == PAGE_DELTA_BYTE_ARRAY) &&
        stored >= STORED_BYTES)
        return decode_strings(arena, column->width, encoding == PAGE_DELTA_BYTE_ARRAY, most_values,
                              bytes);
    if (encoding == PAGE_BYTE_STREAM_SPLIT && column->width > 0)
        return join_byte_streams(arena, column->width, bytes);
    return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "Parquet encoding %d is not supported for this type", encoding);
}

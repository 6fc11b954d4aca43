// The compression of pages.
#include <brotli/decode.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#include "format/files/codec.h"
#include "format/parquet/encoding.h"
#include "format/parquet/snappy_decoder.h"

static bool unpack_lz4(Text source, Room target) {
    return LZ4_decompress_safe(source.data, target.data, (int)source.size, (int)target.size) ==
           (int)target.size;
}

// Blocks, each after its two sizes in big-endian.
static bool unpack_hadoop_lz4(Text source, Room target) {
    for (Reader reader = reader_of(source); reader_remaining(&reader) > 0;) {
        uint32_t sizes[2];
        reader_read(&reader, sizes, sizeof sizes);
        size_t size = __builtin_bswap32(sizes[0]);
        Text block = reader_take(&reader, __builtin_bswap32(sizes[1]));
        if (reader.has_failed || size > target.size ||
            !unpack_lz4(block, (Room){target.data, size}))
            return false;
        target = (Room){target.data + size, target.size - size};
    }
    return target.size == 0;
}

// Runs a stream over all of `source`, and moves `target` past the result.
static Status run_stream(Arena *arena, FilterStep *step, void *state, Text source, Room *target) {
    size_t left;
    do {
        left = source.size + target->size;
        TRY(step(state, arena_error(arena), &source, true, target));
    } while (source.size > 0 && source.size + target->size < left);
    return source.size == 0 ? STATUS_OK
                            : parquet_corrupt(arena_error(arena), "a page is larger than it says");
}

static Status unpack(Arena *arena, int32_t codec, Text source, Room target, bool *is_whole) {
    size_t size = target.size;
    FilterStep *step;
    void *state;
    switch (codec) {
    case CODEC_SNAPPY: *is_whole = snappy_decode(source, target.data, size); break;
    case CODEC_GZIP:
        TRY(stream_open_decoder(arena, STREAM_GZIP, &step, &state));
        TRY(run_stream(arena, step, state, source, &target));
        *is_whole = target.size == 0;
        return STATUS_OK;
    case CODEC_BROTLI:
        *is_whole =
            BrotliDecoderDecompress(source.size, (const uint8_t *)source.data, &size,
                                    (uint8_t *)target.data) == BROTLI_DECODER_RESULT_SUCCESS;
        break;
    case CODEC_ZSTD:
        *is_whole = ZSTD_decompress(target.data, size, source.data, source.size) == size;
        break;
    case CODEC_LZ4_HADOOP:
        *is_whole = unpack_hadoop_lz4(source, target) || unpack_lz4(source, target);
        break;
    case CODEC_LZ4_RAW: *is_whole = unpack_lz4(source, target); break;
    default:
        return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "%s compression is not supported", codec == CODEC_LZO ? "LZO" : "this");
    }
    *is_whole = *is_whole && size == target.size;
    return STATUS_OK;
}

Status parquet_decompress(Arena *arena, int32_t codec, size_t unpacked_size, Text *bytes) {
    if (codec == CODEC_NONE) return STATUS_OK;
    Room target = {.size = unpacked_size};
    bool is_whole = true;
    TRY(ARENA_TAKE(arena, target.data, target.size));
    if (target.size > 0) TRY(unpack(arena, codec, *bytes, target, &is_whole));
    *bytes = (Text){target.data, target.size};
    return is_whole ? STATUS_OK
                    : parquet_corrupt(arena_error(arena), "a page cannot be decompressed");
}

Status parquet_compress(Arena *arena, PageCodec codec, Text *bytes) {
    if (codec == CODEC_NONE) return STATUS_OK;
    // Snappy has the loosest bound of them all.
    size_t capacity = snappy_max_compressed_length(bytes->size) + 128, size = capacity;
    char *data;
    TRY(ARENA_TAKE(arena, data, capacity));
    if (codec == CODEC_SNAPPY) {
        if (snappy_compress(bytes->data, bytes->size, data, &size) != SNAPPY_OK) size = 0;
    } else if (codec == CODEC_LZ4_RAW) {
        size = (size_t)LZ4_compress_default(bytes->data, data, (int)bytes->size,
                                            (int)MIN(capacity, (size_t)INT32_MAX));
    } else {
        FilterStep *step;
        void *state;
        Room target = {data, capacity};
        TRY(stream_open_encoder(arena, codec == CODEC_GZIP ? STREAM_GZIP : STREAM_ZSTD, &step,
                                &state));
        TRY(run_stream(arena, step, state, *bytes, &target));
        size -= target.size;
    }
    *bytes = (Text){data, size};
    if (size > 0) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                     "a page cannot be compressed");
}

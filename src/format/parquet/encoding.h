// format/parquet/encoding.h: Parquet's encodings and codecs. Input has padding after it.
#pragma once

#include "format/parquet/schema.h"

// runs.c: numbers of a fixed bit width, as runs that either repeat one or pack groups of eight.
typedef struct {
    Reader bytes;
    uint32_t width; // At most 32.
    uint64_t left;  // Of the current run.
    bool is_packed;
    uint32_t repeated;
    const char *packed;
    uint64_t packed_index;
} Runs;

static inline uint32_t bit_width_of(uint32_t greatest) {
    return greatest == 0 ? 0 : 32 - (uint32_t)__builtin_clz(greatest);
}

bool runs_read(Runs *runs, CpuLevel level, uint32_t *numbers, uint32_t count); // False if short.
// Takes `count` numbers if one run says that they are all `number`.
bool runs_skip_repeats(Runs *runs, uint32_t number, uint32_t count);
void runs_write(Buffer *buffer, uint32_t width, const uint32_t *numbers, uint32_t count);
void runs_write_repeats(Buffer *buffer, uint32_t width, uint32_t number, uint32_t count);

// transcode.c: rewrites a page of at most `most_values` values as PLAIN.
Status parquet_make_plain(Arena *arena, const ParquetColumn *column, int32_t encoding,
                          uint32_t most_values, Text *bytes);

// codec.c. Both replace `bytes` with a result in the arena.
Status parquet_decompress(Arena *arena, int32_t codec, size_t unpacked_size, Text *bytes);
Status parquet_compress(Arena *arena, PageCodec codec, Text *bytes);

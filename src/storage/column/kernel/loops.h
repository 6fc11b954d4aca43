// storage/column/kernel/loops.h: plain loops that each table of kernels compiles for its own
// instruction set, where the compiler does as well as intrinsics would.
#pragma once

#include "storage/column/kernel/kernels.h"

// How far ahead of a run of codes to ask for memory. The hardware stops at each page's end.
enum { PREFETCH_BYTES = 2048 };

static ALWAYS_INLINE uint32_t code_mask(uint32_t width) {
    return (uint32_t)((UINT64_C(1) << width) - 1);
}

static ALWAYS_INLINE uint32_t code_at(Codes codes, size_t index) {
    uint64_t word;
    size_t bit = index * codes.width;
    memcpy(&word, codes.bits + bit / 8, sizeof word);
    return (uint32_t)(word >> (bit % 8)) & code_mask(codes.width);
}

static ALWAYS_INLINE void loop_pick(Codes codes, const Row *rows, Row row_mask, uint32_t count,
                                    uint32_t *picked) {
    for (uint32_t i = 0; i < count; i++) picked[i] = code_at(codes, rows[i] & row_mask);
}

static ALWAYS_INLINE void loop_widen(const uint32_t *restrict codes, size_t count, int64_t base,
                                     int64_t factor, uint32_t size, void *restrict values) {
    uint32_t *narrow = values;
    uint64_t *wide = values;
    uint64_t start = (uint64_t)base * (uint64_t)factor;
    if (size == 4 && factor == 1) {
        for (size_t i = 0; i < count; i++) narrow[i] = (uint32_t)start + codes[i];
    } else if (size == 4) {
        for (size_t i = 0; i < count; i++)
            narrow[i] = (uint32_t)start + codes[i] * (uint32_t)factor;
    } else if (factor == 1) {
        for (size_t i = 0; i < count; i++) wide[i] = start + codes[i];
    } else {
        for (size_t i = 0; i < count; i++) wide[i] = start + codes[i] * (uint64_t)factor;
    }
}

static ALWAYS_INLINE uint32_t loop_count_bits(const uint64_t *mask, uint32_t word_count) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < word_count; i++) count += (uint32_t)__builtin_popcountll(mask[i]);
    return count;
}

static ALWAYS_INLINE uint32_t loop_list_word(uint64_t word, Row first, Row *rows) {
    if (word == UINT64_MAX) {
        for (uint32_t i = 0; i < 64; i++) rows[i] = first + i;
        return 64;
    }
    uint32_t count = 0;
    for (; word; word &= word - 1) rows[count++] = first + (Row)__builtin_ctzll(word);
    return count;
}

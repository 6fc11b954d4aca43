// base/bitmap.h: bits in 64-bit words, lowest first. Bits past a bitmap's count mean nothing.
#pragma once

#include "base/common.h"

static inline size_t bitmap_words(size_t count) { return (count + 63) / 64; }
static inline size_t bitmap_size(size_t count) { return bitmap_words(count) * sizeof(uint64_t); }

static inline bool bitmap_get(const uint64_t *bits, size_t index) {
    return (bits[index / 64] >> (index % 64)) & 1;
}
static inline void bitmap_set(uint64_t *bits, size_t index) {
    bits[index / 64] |= UINT64_C(1) << (index % 64);
}
static inline void bitmap_clear(uint64_t *bits, size_t index) {
    bits[index / 64] &= ~(UINT64_C(1) << (index % 64));
}
static inline void bitmap_put(uint64_t *bits, size_t index, bool value) {
    bitmap_clear(bits, index);
    bits[index / 64] |= (uint64_t)value << (index % 64);
}
static inline void bitmap_fill(uint64_t *bits, size_t count, bool value) {
    memset(bits, value ? 0xFF : 0, bitmap_size(count));
}

static inline size_t bitmap_count(const uint64_t *bits, size_t count) {
    size_t total = 0;
    for (size_t word = 0; word < count / 64; word++)
        total += (size_t)__builtin_popcountll(bits[word]);
    if (count % 64) total += (size_t)__builtin_popcountll(bits[count / 64] << (64 - count % 64));
    return total;
}

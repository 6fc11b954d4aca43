// storage/column/bit_range.h: stretches of a bitmap, from bit `first` to bit `last`, both included.
#pragma once

#include "base/bitmap.h"

static inline bool bitmap_has_any(const uint64_t *bits, size_t first, size_t last) {
    uint64_t word = bits[first / 64] & (UINT64_MAX << (first % 64));
    for (size_t next = first / 64 + 1; next <= last / 64; word = bits[next++]) {
        if (word) return true;
    }
    return word << (63 - last % 64) != 0;
}

static inline void bitmap_put_range(uint64_t *bits, size_t first, size_t last, bool value) {
    for (size_t word = first / 64; word <= last / 64; word++) {
        uint64_t changed = UINT64_MAX;
        if (word == first / 64) changed &= UINT64_MAX << (first % 64);
        if (word == last / 64) changed &= UINT64_MAX >> (63 - last % 64);
        bits[word] = value ? bits[word] | changed : bits[word] & ~changed;
    }
}

// storage/column/kernel/kernels.h: the innermost loops of a scan, in one table for each CpuLevel.
// - Codes are packed lowest bit first. Their width is at most KERNEL_MAX_WIDTH, or exactly 32, so
//   an array of uint32_t is packed codes too.
// - A kernel may read KERNEL_OVERREAD bytes past the last code, and may read and write
//   KERNEL_SLACK items past the end of an array of rows or codes that it fills in.
#pragma once

#include "base/cpu.h"
#include "data/vector.h"

enum { KERNEL_MAX_WIDTH = 25, KERNEL_OVERREAD = 128, KERNEL_SLACK = 64 };

typedef struct {
    const uint8_t *bits;
    uint32_t width;
} Codes;

// Passes the codes from `low` to `low + span`, modulo 2^32, or if negated, all others.
typedef struct {
    uint32_t low, span;
    bool is_negated;
    // Unless NULL, a code in the range counts only if bit `first_member + code - low` is set.
    const uint32_t *members;
    uint32_t first_member; // Below 32.
} CodeTest;

typedef struct {
    void (*unpack)(Codes codes, uint32_t count, uint32_t *unpacked);
    // Reads the codes at `rows[i] & row_mask`.
    void (*pick)(Codes codes, const Row *rows, Row row_mask, uint32_t count, uint32_t *picked);
    // Writes `(base + codes[i]) * factor` as integers of `size` bytes, which is 4 or 8.
    void (*widen)(const uint32_t *codes, uint32_t count, int64_t base, int64_t factor,
                  uint32_t size, void *values);
    // Clears the mask's bit for each code that fails.
    void (*test)(Codes codes, const CodeTest *test, uint32_t word_count, uint64_t *mask);
    // Writes `left[i] - right[i]`.
    void (*subtract)(Codes left, Codes right, uint32_t count, uint32_t *differences);
    uint32_t (*count_bits)(const uint64_t *mask, uint32_t word_count);
    // Lists `first` plus the position of each set bit.
    uint32_t (*list_bits)(const uint64_t *mask, uint32_t word_count, Row first, Row *rows);
    // Keeps the rows whose bits are set. The bits past `count` are clear.
    uint32_t (*keep_rows)(const uint64_t *mask, uint32_t count, Row *rows);
    // Sets bit i where `before[bytes[i - 1]] & after[bytes[i]]` is not zero, and maybe a few
    // others.
    void (*find_pairs)(const uint8_t *bytes, uint32_t word_count, const uint8_t *before,
                       const uint8_t *after, uint64_t *found);
} Kernels;

const Kernels *kernels_for(CpuLevel level);

extern const Kernels kernels_avx2, kernels_avx512;

// storage/column/encoding/packed.h: an array of 64-bit integers, each kept as a short code: its
// distance from a base. All codes have one width, so any of them is found with no search.
// The array lies in a segment as its header, a zone for each block, and then the codes.
#pragma once

#include "storage/column/kernel/kernels.h"

enum { BLOCK_ROWS = 1024, BLOCK_WORDS = BLOCK_ROWS / 64 };

typedef struct {
    int64_t low, high;
} Zone;

typedef struct {
    uint32_t count;
    uint8_t width;           // One that kernels take, or 33 to 56, or 64.
    uint8_t has_block_bases; // The base is the block's least number, and not the array's.
    uint8_t is_periodic;     // All blocks have the same codes, which are kept once.
    uint8_t unused;
    Zone whole;
    Zone zones[];
} Packed;

// Some positions of an array.
typedef struct {
    const Row *rows;
    uint32_t count;
    bool is_ascending; // Strictly.
} RowList;

static inline bool row_list_is_run(RowList list) {
    return list.is_ascending && list.count > 0 &&
           list.rows[list.count - 1] - list.rows[0] == list.count - 1;
}

static inline RowList row_list_part(RowList list, uint32_t start, uint32_t most) {
    return (RowList){list.rows + start, MIN(most, list.count - start), list.is_ascending};
}

static inline uint32_t block_count(uint32_t row_count) {
    return (row_count + BLOCK_ROWS - 1) / BLOCK_ROWS;
}

static inline const uint8_t *packed_bits(const Packed *packed) {
    return (const uint8_t *)(packed->zones + block_count(packed->count));
}

static inline Row packed_row_mask(const Packed *packed) {
    return packed->is_periodic ? BLOCK_ROWS - 1 : UINT32_MAX;
}

static inline int64_t packed_base(const Packed *packed, Row row) {
    return packed->has_block_bases ? packed->zones[row / BLOCK_ROWS].low : packed->whole.low;
}

// From a row that is a multiple of 8, to the end of its block at least.
static inline Codes packed_codes(const Packed *packed, Row row) {
    size_t skipped = (size_t)(row & packed_row_mask(packed)) / 8 * packed->width;
    return (Codes){packed_bits(packed) + skipped, packed->width};
}

static inline int64_t packed_get(const Packed *packed, Row row) {
    size_t bit = (size_t)(row & packed_row_mask(packed)) * packed->width;
    uint64_t code;
    memcpy(&code, packed_bits(packed) + bit / 8, sizeof code);
    if (packed->width < 64) code = (code >> (bit % 8)) & ((UINT64_C(1) << packed->width) - 1);
    return (int64_t)((uint64_t)packed_base(packed, row) + code);
}

// Appends a multiple of 8 bytes. `count` is not zero.
void packed_append(Buffer *buffer, const int64_t *numbers, uint32_t count);
size_t packed_size(const Packed *packed);
// Whether an array of `count` numbers starts here and ends within `size` bytes.
bool packed_is_valid(const Packed *packed, size_t size, uint32_t count);

// Writes each number times `factor` as an integer of `size` bytes, which is 4 or 8.
void packed_read(const Kernels *kernels, const Packed *packed, RowList list, int64_t factor,
                 uint32_t size, void *values);
// The same, for the whole block that starts at `first`. Returns its length.
uint32_t packed_read_block(const Kernels *kernels, const Packed *packed, Row first,
                           int64_t *numbers);

// Passes the numbers from `low` to `high`, or if negated, all others.
typedef struct {
    int64_t low, high;
    bool is_negated;
    // Unless NULL, a number in the range counts only if its bit is set. Bit 0 stands for `origin`.
    const uint64_t *members;
    int64_t origin;
} NumberTest;

// Clears the bit of each row that fails. `first` starts a block, and bit 0 stands for it.
void packed_test_mask(const Kernels *kernels, const Packed *packed, const NumberTest *test,
                      Row first, uint32_t word_count, uint64_t *mask);
// Keeps the rows that pass, and returns their count. The rows ascend.
uint32_t packed_test_rows(const Kernels *kernels, const Packed *packed, const NumberTest *test,
                          Row *rows, uint32_t count);

// The same two, for a test with no members of `left - right`, of arrays that can be subtracted.
bool packed_can_subtract(const Packed *left, const Packed *right);
void packed_test_difference_mask(const Kernels *kernels, const Packed *left, const Packed *right,
                                 const NumberTest *test, Row first, uint32_t word_count,
                                 uint64_t *mask);
uint32_t packed_test_difference_rows(const Kernels *kernels, const Packed *left,
                                     const Packed *right, const NumberTest *test, Row *rows,
                                     uint32_t count);

// Tests packed numbers where they lie, a block's zone first and then its codes.
#include "storage/column/bit_range.h"
#include "storage/column/encoding/packed.h"

// Searching a longer stretch of members for a set bit would cost more than it saves.
enum { MAX_SEARCHED_MEMBERS = 1 << 14 };

typedef enum { PASSES_NONE, PASSES_SOME, PASSES_ALL } Verdict;

static bool number_passes(const NumberTest *test, int64_t number) {
    bool is_inside = number >= test->low && number <= test->high;
    if (is_inside && test->members)
        is_inside = bitmap_get(test->members, (uint64_t)number - (uint64_t)test->origin);
    return is_inside != test->is_negated;
}

// Judges the numbers in a zone. If their codes must decide, restates the test for those.
static Verdict judge_zone(const NumberTest *test, Zone zone, int64_t base, CodeTest *codes) {
    Verdict outside = test->is_negated ? PASSES_ALL : PASSES_NONE;
    Verdict inside = test->is_negated ? PASSES_NONE : PASSES_ALL;
    int64_t low = MAX(test->low, zone.low), high = MIN(test->high, zone.high);
    if (low > high) return outside;
    *codes = (CodeTest){(uint32_t)low - (uint32_t)base, (uint32_t)high - (uint32_t)low,
                        test->is_negated};
    if (!test->members) return low == zone.low && high == zone.high ? inside : PASSES_SOME;

    uint64_t first = (uint64_t)low - (uint64_t)test->origin, span = (uint64_t)high - (uint64_t)low;
    if (span <= MAX_SEARCHED_MEMBERS && !bitmap_has_any(test->members, first, first + span))
        return outside;
    codes->members = (const uint32_t *)test->members + first / 32;
    codes->first_member = first % 32;
    return zone.low == zone.high ? inside : PASSES_SOME;
}

static void test_wide_codes(const Packed *packed, const NumberTest *test, Row first,
                            uint32_t word_count, uint64_t *mask) {
    for (uint32_t word = 0; word < word_count; word++) {
        for (uint64_t left = mask[word]; left; left &= left - 1) {
            uint32_t bit = (uint32_t)__builtin_ctzll(left);
            bool passes = number_passes(test, packed_get(packed, first + word * 64 + bit));
            mask[word] ^= (uint64_t)!passes << bit;
        }
    }
}

void packed_test_mask(const Kernels *kernels, const Packed *packed, const NumberTest *test,
                      Row first, uint32_t word_count, uint64_t *mask) {
    for (uint32_t done = 0; done < word_count; done += BLOCK_WORDS, first += BLOCK_ROWS) {
        uint32_t count = MIN(BLOCK_WORDS, word_count - done);
        CodeTest codes;
        Verdict verdict =
            judge_zone(test, packed->zones[first / BLOCK_ROWS], packed_base(packed, first), &codes);
        if (verdict == PASSES_NONE) memset(mask + done, 0, count * sizeof *mask);
        if (verdict != PASSES_SOME) continue;
        if (packed->width > 32) {
            test_wide_codes(packed, test, first, count, mask + done);
        } else {
            kernels->test(packed_codes(packed, first), &codes, count, mask + done);
        }
    }
}

// Moves the rows whose numbers pass to `kept`, which is not past `rows`. The numbers are known by
// their low 32 bits.
static uint32_t keep_passing(const Kernels *kernels, uint32_t *numbers, const CodeTest *test,
                             const Row *rows, uint32_t count, Row *kept) {
    uint64_t mask[BLOCK_WORDS];
    Row copy[BLOCK_ROWS + KERNEL_SLACK];
    bitmap_fill(mask, count, true);
    if (count % 64) mask[count / 64] >>= 64 - count % 64;
    memset(numbers + count, 0, KERNEL_SLACK * sizeof *numbers);
    kernels->test((Codes){(const uint8_t *)numbers, 32}, test, (uint32_t)bitmap_words(count), mask);
    memcpy(copy, rows, count * sizeof *rows);
    count = kernels->keep_rows(mask, count, copy);
    memcpy(kept, copy, count * sizeof *rows);
    return count;
}

uint32_t packed_test_rows(const Kernels *kernels, const Packed *packed, const NumberTest *test,
                          Row *rows, uint32_t count) {
    uint32_t kept = 0;
    if (count < 16 || (uint64_t)packed->whole.high - (uint64_t)packed->whole.low > UINT32_MAX) {
        for (uint32_t i = 0; i < count; i++) {
            Row row = rows[kept] = rows[i];
            kept += number_passes(test, packed_get(packed, row));
        }
        return kept;
    }
    CodeTest codes;
    Verdict verdict = judge_zone(test, packed->whole, 0, &codes);
    if (verdict != PASSES_SOME) return verdict == PASSES_ALL ? count : 0;
    for (uint32_t done = 0; done < count; done += BLOCK_ROWS) {
        _Alignas(64) uint32_t numbers[BLOCK_ROWS + KERNEL_SLACK];
        RowList part = row_list_part((RowList){rows, count, true}, done, BLOCK_ROWS);
        packed_read(kernels, packed, part, 1, sizeof *numbers, numbers);
        kept += keep_passing(kernels, numbers, &codes, part.rows, part.count, rows + kept);
    }
    return kept;
}

// Differences then neither overflow, nor are ambiguous in 32 bits.
static bool is_small(const Packed *packed) {
    return packed->width <= 32 && packed->whole.low > INT64_MIN / 4 &&
           packed->whole.high < INT64_MAX / 4 && packed->whole.high - packed->whole.low < INT32_MAX;
}

bool packed_can_subtract(const Packed *left, const Packed *right) {
    return is_small(left) && is_small(right);
}

static Zone zone_difference(Zone left, Zone right) {
    return (Zone){left.low - right.high, left.high - right.low};
}

void packed_test_difference_mask(const Kernels *kernels, const Packed *left, const Packed *right,
                                 const NumberTest *test, Row first, uint32_t word_count,
                                 uint64_t *mask) {
    for (uint32_t done = 0; done < word_count; done += BLOCK_WORDS, first += BLOCK_ROWS) {
        uint32_t count = MIN(BLOCK_WORDS, word_count - done), block = first / BLOCK_ROWS;
        CodeTest codes;
        Verdict verdict = judge_zone(test, zone_difference(left->zones[block], right->zones[block]),
                                     packed_base(left, first) - packed_base(right, first), &codes);
        if (verdict == PASSES_NONE) memset(mask + done, 0, count * sizeof *mask);
        if (verdict != PASSES_SOME) continue;
        _Alignas(64) uint32_t differences[BLOCK_ROWS + KERNEL_SLACK];
        kernels->subtract(packed_codes(left, first), packed_codes(right, first), count * 64,
                          differences);
        kernels->test((Codes){(const uint8_t *)differences, 32}, &codes, count, mask + done);
    }
}

uint32_t packed_test_difference_rows(const Kernels *kernels, const Packed *left,
                                     const Packed *right, const NumberTest *test, Row *rows,
                                     uint32_t count) {
    CodeTest codes;
    Verdict verdict = judge_zone(test, zone_difference(left->whole, right->whole), 0, &codes);
    if (verdict != PASSES_SOME) return verdict == PASSES_ALL ? count : 0;
    uint32_t kept = 0;
    for (uint32_t done = 0; done < count; done += BLOCK_ROWS) {
        _Alignas(64) uint32_t numbers[BLOCK_ROWS + KERNEL_SLACK], others[BLOCK_ROWS + KERNEL_SLACK];
        RowList part = row_list_part((RowList){rows, count, true}, done, BLOCK_ROWS);
        packed_read(kernels, left, part, 1, sizeof *numbers, numbers);
        packed_read(kernels, right, part, 1, sizeof *others, others);
        kernels->subtract((Codes){(const uint8_t *)numbers, 32},
                          (Codes){(const uint8_t *)others, 32}, part.count, numbers);
        kept += keep_passing(kernels, numbers, &codes, part.rows, part.count, rows + kept);
    }
    return kept;
}

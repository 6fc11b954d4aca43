// The kernels that run on any processor.
#include "storage/column/kernel/loops.h"

static void unpack(Codes codes, uint32_t count, uint32_t *unpacked) {
    for (uint32_t i = 0; i < count; i++) unpacked[i] = code_at(codes, i);
}

static void pick(Codes codes, const Row *rows, Row row_mask, uint32_t count, uint32_t *picked) {
    loop_pick(codes, rows, row_mask, count, picked);
}

static void widen(const uint32_t *codes, uint32_t count, int64_t base, int64_t factor,
                  uint32_t size, void *values) {
    loop_widen(codes, count, base, factor, size, values);
}

static ALWAYS_INLINE uint64_t test_word(Codes codes, CodeTest test, bool has_members,
                                        size_t first) {
    uint64_t passed = 0;
    for (uint32_t i = 0; i < 64; i++) {
        uint32_t distance = code_at(codes, first + i) - test.low;
        uint32_t passes = distance <= test.span;
        if (has_members) {
            uint32_t bit = (distance & -passes) + test.first_member;
            passes &= test.members[bit / 32] >> (bit % 32);
        }
        passed |= (uint64_t)passes << i;
    }
    return test.is_negated ? ~passed : passed;
}

static void test_codes(Codes codes, const CodeTest *test, uint32_t word_count, uint64_t *mask) {
    for (size_t word = 0; word < word_count; word++) {
        if (!mask[word]) continue;
        mask[word] &= test->members ? test_word(codes, *test, true, word * 64)
                                    : test_word(codes, *test, false, word * 64);
    }
}

static void subtract(Codes left, Codes right, uint32_t count, uint32_t *differences) {
    for (uint32_t i = 0; i < count; i++) differences[i] = code_at(left, i) - code_at(right, i);
}

static uint32_t count_bits(const uint64_t *mask, uint32_t word_count) {
    return loop_count_bits(mask, word_count);
}

static uint32_t list_bits(const uint64_t *mask, uint32_t word_count, Row first, Row *rows) {
    uint32_t count = 0;
    for (uint32_t word = 0; word < word_count; word++)
        count += loop_list_word(mask[word], first + word * 64, rows + count);
    return count;
}

static uint32_t keep_rows(const uint64_t *mask, uint32_t count, Row *rows) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        rows[kept] = rows[i];
        kept += bitmap_get(mask, i);
    }
    return kept;
}

static void find_pairs(const uint8_t *bytes, uint32_t word_count, const uint8_t *before,
                       const uint8_t *after, uint64_t *found) {
    for (uint32_t word = 0; word < word_count; word++) {
        uint64_t bits = 0;
        for (uint32_t part = 0; part < 64; part += 8, bytes += 8) {
            uint32_t any = 0;
#pragma GCC unroll 8
            for (int i = 0; i < 8; i++) any |= before[bytes[i - 1]] & after[bytes[i]];
            if (LIKELY(!any)) continue;
            for (int i = 0; i < 8; i++)
                bits |= (uint64_t)((before[bytes[i - 1]] & after[bytes[i]]) != 0) << (part + i);
        }
        found[word] = bits;
    }
}

const Kernels *kernels_for(CpuLevel level) {
    static const Kernels portable = {unpack,     pick,      widen,     test_codes, subtract,
                                     count_bits, list_bits, keep_rows, find_pairs};
#if CPU_X86
    if (level == CPU_AVX512) return &kernels_avx512;
    if (level == CPU_AVX2) return &kernels_avx2;
#endif
    return &portable;
}

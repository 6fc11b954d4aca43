// The kernels in AVX2, eight codes at a time.
#include "storage/column/kernel/loops.h"

#if CPU_X86
#include <immintrin.h>

#define INLINE_AVX2 static ALWAYS_INLINE TARGET_AVX2

// Byte shuffles stay within a half of the register, so each half loads its own four codes.
typedef struct {
    __m256i bytes, shifts, mask;
    size_t second_half;
} Unpacker;

INLINE_AVX2 Unpacker unpacker_for(uint32_t width) {
    int half = (int)(width / 2);
    __m256i bits =
        _mm256_sub_epi32(_mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                            _mm256_set1_epi32((int)width)),
                         _mm256_setr_epi32(0, 0, 0, 0, half * 8, half * 8, half * 8, half * 8));
    __m256i first = _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101));
    return (Unpacker){_mm256_add_epi32(first, _mm256_set1_epi32(0x03020100)),
                      _mm256_and_si256(bits, _mm256_set1_epi32(7)),
                      _mm256_set1_epi32((int)code_mask(width)), (size_t)half};
}

INLINE_AVX2 __m256i unpack_eight(const Unpacker *unpacker, const uint8_t *bits) {
    __m256i loaded =
        _mm256_loadu2_m128i((const __m128i *)(bits + unpacker->second_half), (const __m128i *)bits);
    __m256i spread = _mm256_shuffle_epi8(loaded, unpacker->bytes);
    return _mm256_and_si256(_mm256_srlv_epi32(spread, unpacker->shifts), unpacker->mask);
}

static TARGET_AVX2 void unpack(Codes codes, uint32_t count, uint32_t *unpacked) {
    Unpacker unpacker = unpacker_for(codes.width);
    for (size_t i = 0; i < count; i += 8, codes.bits += codes.width)
        _mm256_storeu_si256((__m256i *)(unpacked + i), unpack_eight(&unpacker, codes.bits));
}

static TARGET_AVX2 void pick(Codes codes, const Row *rows, Row row_mask, uint32_t count,
                             uint32_t *picked) {
    loop_pick(codes, rows, row_mask, count, picked);
}

static TARGET_AVX2 void widen(const uint32_t *codes, uint32_t count, int64_t base, int64_t factor,
                              uint32_t size, void *values) {
    loop_widen(codes, count, base, factor, size, values);
}

INLINE_AVX2 void test_words(Codes codes, CodeTest test, bool has_members, uint32_t word_count,
                            uint64_t *mask) {
    Unpacker unpacker = unpacker_for(codes.width);
    __m256i low = _mm256_set1_epi32((int)test.low), span = _mm256_set1_epi32((int)test.span);
    __m256i first_member = _mm256_set1_epi32((int)test.first_member);
    for (size_t word = 0; word < word_count; word++) {
        if (!mask[word]) continue;
        const uint8_t *bits = codes.bits + word * 8 * codes.width;
        uint64_t passed = 0;
#pragma GCC unroll 8
        for (int part = 0; part < 64; part += 8, bits += codes.width) {
            __m256i distance = _mm256_sub_epi32(unpack_eight(&unpacker, bits), low);
            __m256i passes = _mm256_cmpeq_epi32(_mm256_min_epu32(distance, span), distance);
            if (has_members) {
                __m256i bit = _mm256_add_epi32(distance, first_member);
                __m256i words =
                    _mm256_mask_i32gather_epi32(_mm256_setzero_si256(), (const int *)test.members,
                                                _mm256_srli_epi32(bit, 5), passes, 4);
                passes = _mm256_sllv_epi32(words, _mm256_andnot_si256(bit, _mm256_set1_epi32(31)));
            }
            passed |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(passes)) << part;
        }
        mask[word] &= test.is_negated ? ~passed : passed;
    }
}

static TARGET_AVX2 void test_codes(Codes codes, const CodeTest *test, uint32_t word_count,
                                   uint64_t *mask) {
    if (test->members) {
        test_words(codes, *test, true, word_count, mask);
    } else {
        test_words(codes, *test, false, word_count, mask);
    }
}

static TARGET_AVX2 void subtract(Codes left, Codes right, uint32_t count, uint32_t *differences) {
    Unpacker of_left = unpacker_for(left.width), of_right = unpacker_for(right.width);
    for (size_t i = 0; i < count; i += 8, left.bits += left.width, right.bits += right.width) {
        _mm256_storeu_si256((__m256i *)(differences + i),
                            _mm256_sub_epi32(unpack_eight(&of_left, left.bits),
                                             unpack_eight(&of_right, right.bits)));
    }
}

static TARGET_AVX2 uint32_t count_bits(const uint64_t *mask, uint32_t word_count) {
    return loop_count_bits(mask, word_count);
}

// The positions of a byte's set bits, one to a lane.
INLINE_AVX2 __m256i positions_of(uint8_t byte) {
    uint64_t lanes = _pdep_u64(byte, UINT64_C(0x0101010101010101)) * 0xFF;
    uint64_t positions = _pext_u64(UINT64_C(0x0706050403020100), lanes);
    return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)positions));
}

static TARGET_AVX2 uint32_t list_bits(const uint64_t *mask, uint32_t word_count, Row first,
                                      Row *rows) {
    uint32_t count = 0;
    for (uint32_t word = 0; word < word_count; word++, first += 64) {
        if (__builtin_popcountll(mask[word]) < 12 || mask[word] == UINT64_MAX) {
            count += loop_list_word(mask[word], first, rows + count);
            continue;
        }
        for (uint32_t part = 0; part < 64; part += 8) {
            uint8_t byte = (uint8_t)(mask[word] >> part);
            __m256i start = _mm256_set1_epi32((int)(first + part));
            _mm256_storeu_si256((__m256i *)(rows + count),
                                _mm256_add_epi32(positions_of(byte), start));
            count += (uint32_t)__builtin_popcount(byte);
        }
    }
    return count;
}

static TARGET_AVX2 uint32_t keep_rows(const uint64_t *mask, uint32_t count, Row *rows) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i += 8) {
        uint8_t byte = ((const uint8_t *)mask)[i / 8];
        __m256i loaded = _mm256_loadu_si256((const __m256i *)(rows + i));
        _mm256_storeu_si256((__m256i *)(rows + kept),
                            _mm256_permutevar8x32_epi32(loaded, positions_of(byte)));
        kept += (uint32_t)__builtin_popcount(byte);
    }
    return kept;
}

static TARGET_AVX2 void find_pairs(const uint8_t *bytes, uint32_t word_count, const uint8_t *before,
                                   const uint8_t *after, uint64_t *found) {
    loop_find_pairs(bytes, word_count, before, after, found);
}

const Kernels kernels_avx2 = {unpack,     pick,      widen,     test_codes, subtract,
                              count_bits, list_bits, keep_rows, find_pairs};
#endif

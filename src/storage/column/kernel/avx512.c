// The kernels in AVX-512, sixteen codes at a time.
#include "storage/column/kernel/loops.h"

#if CPU_X86
#include <immintrin.h>

#define INLINE_AVX512 static ALWAYS_INLINE TARGET_AVX512

typedef struct {
    __m512i bytes, shifts, mask;
} Unpacker;

INLINE_AVX512 __m512i broadcast(uint32_t number) { return _mm512_set1_epi32((int)number); }

// For codes that start at the given bits.
INLINE_AVX512 Unpacker unpacker_at(__m512i bits, uint32_t width) {
    __m512i spread = _mm512_set4_epi32(0x0C0C0C0C, 0x08080808, 0x04040404, 0);
    __m512i first = _mm512_shuffle_epi8(_mm512_srli_epi32(bits, 3), spread);
    return (Unpacker){_mm512_add_epi8(first, broadcast(0x03020100)),
                      _mm512_and_si512(bits, broadcast(7)), broadcast(code_mask(width))};
}

INLINE_AVX512 Unpacker unpacker_for(uint32_t width) {
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    return unpacker_at(_mm512_mullo_epi32(lanes, broadcast(width)), width);
}

INLINE_AVX512 __m512i align_codes(const Unpacker *unpacker, __m512i words) {
    return _mm512_and_si512(_mm512_srlv_epi32(words, unpacker->shifts), unpacker->mask);
}

INLINE_AVX512 __m512i unpack_sixteen(const Unpacker *unpacker, const uint8_t *bits) {
    __builtin_prefetch(bits + PREFETCH_BYTES);
    return align_codes(unpacker,
                       _mm512_permutexvar_epi8(unpacker->bytes, _mm512_loadu_si512(bits)));
}

static TARGET_AVX512 void unpack(Codes codes, uint32_t count, uint32_t *unpacked) {
    Unpacker unpacker = unpacker_for(codes.width);
    for (size_t i = 0; i < count; i += 16, codes.bits += 2 * (size_t)codes.width)
        _mm512_storeu_si512(unpacked + i, unpack_sixteen(&unpacker, codes.bits));
}

// Rows that lie close together are shuffled out of two registers, which beats a gather.
static TARGET_AVX512 void pick(Codes codes, const Row *rows, Row row_mask, uint32_t count,
                               uint32_t *picked) {
    enum { WINDOW_BITS = (KERNEL_OVERREAD - 3) * 8 };
    uint32_t i = 0;
    for (; i + 16 <= count; i += 16) {
        __m512i places = _mm512_and_si512(_mm512_loadu_si512(rows + i), broadcast(row_mask));
        __m512i bits = _mm512_mullo_epi32(places, broadcast(codes.width));
        uint32_t start = (rows[i] & row_mask) * codes.width / 8;
        __m512i in_window = _mm512_sub_epi32(bits, broadcast(start * 8));
        Unpacker unpacker = unpacker_at(in_window, codes.width);
        __m512i words;
        if (_mm512_cmpge_epu32_mask(in_window, broadcast(WINDOW_BITS))) {
            words = _mm512_i32gather_epi32(_mm512_srli_epi32(bits, 3), codes.bits, 1);
        } else {
            const uint8_t *window = codes.bits + start;
            __builtin_prefetch(window + PREFETCH_BYTES);
            words = _mm512_permutex2var_epi8(_mm512_loadu_si512(window), unpacker.bytes,
                                             _mm512_loadu_si512(window + 64));
        }
        _mm512_storeu_si512(picked + i, align_codes(&unpacker, words));
    }
    loop_pick(codes, rows + i, row_mask, count - i, picked + i);
}

static TARGET_AVX512 void widen(const uint32_t *codes, uint32_t count, int64_t base, int64_t factor,
                                uint32_t size, void *values) {
    if (size != 8 || factor > UINT32_MAX) {
        loop_widen(codes, count, base, factor, size, values);
        return;
    }
    __m512i start = _mm512_set1_epi64((int64_t)((uint64_t)base * (uint64_t)factor));
    __m512i factors = _mm512_set1_epi64(factor);
    int64_t *wide = values;
    uint32_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __m512i loaded = _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)(codes + i)));
        _mm512_storeu_si512(wide + i, _mm512_add_epi64(_mm512_mul_epu32(loaded, factors), start));
    }
    loop_widen(codes + i, count - i, base, factor, 8, wide + i);
}

typedef enum { MEMBERS_NONE, MEMBERS_IN_REGISTERS, MEMBERS_IN_MEMORY } MemberPlace;

INLINE_AVX512 void test_words(Codes codes, CodeTest test, MemberPlace place, uint32_t word_count,
                              uint64_t *mask) {
    Unpacker unpacker = unpacker_for(codes.width);
    __m512i lower = _mm512_setzero_si512(), upper = lower;
    if (place == MEMBERS_IN_REGISTERS) {
        uint32_t present = code_mask((test.first_member + test.span) / 32 + 1);
        lower = _mm512_maskz_loadu_epi32((__mmask16)present, test.members);
        upper = _mm512_maskz_loadu_epi32((__mmask16)(present >> 16), test.members + 16);
    }
    uint64_t flip = test.is_negated ? UINT64_MAX : 0;
    for (size_t word = 0; word < word_count; word++) {
        if (!mask[word]) continue;
        const uint8_t *bits = codes.bits + word * 8 * codes.width;
        __mmask16 parts[4];
#pragma GCC unroll 4
        for (int part = 0; part < 4; part++, bits += 2 * (size_t)codes.width) {
            __m512i distance =
                _mm512_sub_epi32(unpack_sixteen(&unpacker, bits), broadcast(test.low));
            parts[part] = _mm512_cmple_epu32_mask(distance, broadcast(test.span));
            if (place == MEMBERS_NONE) continue;
            __m512i bit = _mm512_add_epi32(distance, broadcast(test.first_member));
            __m512i index = _mm512_srli_epi32(bit, 5);
            __m512i words =
                place == MEMBERS_IN_REGISTERS
                    ? _mm512_permutex2var_epi32(lower, index, upper)
                    : _mm512_mask_i32gather_epi32(lower, parts[part], index, test.members, 4);
            parts[part] = _mm512_mask_test_epi32_mask(parts[part], _mm512_rorv_epi32(words, bit),
                                                      broadcast(1));
        }
        uint64_t passed = _mm512_kunpackd(_mm512_kunpackw(parts[3], parts[2]),
                                          _mm512_kunpackw(parts[1], parts[0]));
        mask[word] &= passed ^ flip;
    }
}

static TARGET_AVX512 void test_codes(Codes codes, const CodeTest *test, uint32_t word_count,
                                     uint64_t *mask) {
    if (!test->members) {
        test_words(codes, *test, MEMBERS_NONE, word_count, mask);
    } else if (test->span < 1024 - test->first_member) {
        test_words(codes, *test, MEMBERS_IN_REGISTERS, word_count, mask);
    } else {
        test_words(codes, *test, MEMBERS_IN_MEMORY, word_count, mask);
    }
}

static TARGET_AVX512 void subtract(Codes left, Codes right, uint32_t count, uint32_t *differences) {
    Unpacker of_left = unpacker_for(left.width), of_right = unpacker_for(right.width);
    for (size_t i = 0; i < count; i += 16) {
        __m512i minuends = unpack_sixteen(&of_left, left.bits + i / 8 * left.width);
        __m512i subtrahends = unpack_sixteen(&of_right, right.bits + i / 8 * right.width);
        _mm512_storeu_si512(differences + i, _mm512_sub_epi32(minuends, subtrahends));
    }
}

static TARGET_AVX512 uint32_t count_bits(const uint64_t *mask, uint32_t word_count) {
    return loop_count_bits(mask, word_count);
}

INLINE_AVX512 void store_rows(Row *rows, __m128i positions, __m512i first) {
    _mm512_storeu_si512(rows, _mm512_add_epi32(_mm512_cvtepu8_epi32(positions), first));
}

INLINE_AVX512 uint32_t list_word(uint64_t word, Row first, Row *rows) {
    __m512i bytes = _mm512_setr_epi64(0x0706050403020100, 0x0F0E0D0C0B0A0908, 0x1716151413121110,
                                      0x1F1E1D1C1B1A1918, 0x2726252423222120, 0x2F2E2D2C2B2A2928,
                                      0x3736353433323130, 0x3F3E3D3C3B3A3938);
    __m512i positions = _mm512_maskz_compress_epi8(word, bytes), start = broadcast(first);
    uint32_t count = (uint32_t)__builtin_popcountll(word);
    store_rows(rows, _mm512_castsi512_si128(positions), start);
    if (count > 16) {
        store_rows(rows + 16, _mm512_extracti32x4_epi32(positions, 1), start);
        store_rows(rows + 32, _mm512_extracti32x4_epi32(positions, 2), start);
        store_rows(rows + 48, _mm512_extracti32x4_epi32(positions, 3), start);
    }
    return count;
}

static TARGET_AVX512 uint32_t list_bits(const uint64_t *mask, uint32_t word_count, Row first,
                                        Row *rows) {
    uint32_t count = 0;
    for (uint32_t start = 0; start < word_count; start += 64) {
        // Visiting only the words that have bits saves a mispredicted branch on each.
        uint64_t occupied = 0;
        for (uint32_t i = 0; i < 64 && start + i < word_count; i += 8) {
            __mmask8 present = (__mmask8)code_mask(MIN(8, word_count - start - i));
            __m512i words = _mm512_maskz_loadu_epi64(present, mask + start + i);
            occupied |= (uint64_t)_mm512_test_epi64_mask(words, words) << i;
        }
        for (; occupied; occupied &= occupied - 1) {
            uint32_t word = start + (uint32_t)__builtin_ctzll(occupied);
            count += list_word(mask[word], first + word * 64, rows + count);
        }
    }
    return count;
}

static TARGET_AVX512 uint32_t keep_rows(const uint64_t *mask, uint32_t count, Row *rows) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i += 16) {
        uint16_t part = ((const uint16_t *)mask)[i / 16];
        _mm512_storeu_si512(rows + kept,
                            _mm512_maskz_compress_epi32(part, _mm512_loadu_si512(rows + i)));
        kept += (uint32_t)__builtin_popcount(part);
    }
    return kept;
}

INLINE_AVX512 __m512i look_up(const __m512i table[4], __m512i bytes) {
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes),
                                  _mm512_permutex2var_epi8(table[0], bytes, table[1]),
                                  _mm512_permutex2var_epi8(table[2], bytes, table[3]));
}

static TARGET_AVX512 void find_pairs(const uint8_t *bytes, uint32_t word_count,
                                     const uint8_t *before, const uint8_t *after, uint64_t *found) {
    __m512i before_table[4], after_table[4];
    memcpy(before_table, before, sizeof before_table);
    memcpy(after_table, after, sizeof after_table);
    for (uint32_t word = 0; word < word_count; word++, bytes += 64) {
        __builtin_prefetch(bytes + PREFETCH_BYTES);
        found[word] = _mm512_test_epi8_mask(look_up(before_table, _mm512_loadu_si512(bytes - 1)),
                                            look_up(after_table, _mm512_loadu_si512(bytes)));
    }
}

const Kernels kernels_avx512 = {unpack,     pick,      widen,     test_codes, subtract,
                                count_bits, list_bits, keep_rows, find_pairs};
#endif

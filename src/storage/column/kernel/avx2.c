// The kernels in AVX2, eight codes at a time.
#include "storage/column/kernel/loops.h"

#if CPU_X86
#include <immintrin.h>

#include "base/bit_positions.h"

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

INLINE_AVX2 __m256i load_word(const void *base, uint32_t index, size_t scale) {
    int word;
    memcpy(&word, (const char *)base + index * scale, sizeof word);
    return _mm256_set1_epi32(word);
}

// Eight loads beat the gather instruction on most processors that lack AVX-512.
INLINE_AVX2 __m256i gather_words(const void *base, const uint32_t *indexes, size_t scale) {
    __m256i words[8];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) words[i] = load_word(base, indexes[i], scale);
    __m256i lower = _mm256_blend_epi32(_mm256_blend_epi32(words[0], words[1], 0x02),
                                       _mm256_blend_epi32(words[2], words[3], 0x08), 0x0C);
    __m256i upper = _mm256_blend_epi32(_mm256_blend_epi32(words[4], words[5], 0x20),
                                       _mm256_blend_epi32(words[6], words[7], 0x80), 0xC0);
    return _mm256_blend_epi32(lower, upper, 0xF0);
}

INLINE_AVX2 __m256i first_bits(const Row *rows, Row row_mask, uint32_t width) {
    __m256i places = _mm256_loadu_si256((const __m256i *)rows);
    return _mm256_mullo_epi32(_mm256_and_si256(places, _mm256_set1_epi32((int)row_mask)),
                              _mm256_set1_epi32((int)width));
}

// Shuffles eight codes at a time out of 16 bytes, and stops at the first eight that are not so
// close.
INLINE_AVX2 size_t pick_close(Codes codes, const Row *rows, Row row_mask, size_t count,
                              uint32_t *picked) {
    const __m256i spread = _mm256_setr_epi32(0, 0x04040404, 0x08080808, 0x0C0C0C0C, 0, 0x04040404,
                                             0x08080808, 0x0C0C0C0C);
    __m256i mask = _mm256_set1_epi32((int)code_mask(codes.width));
    size_t done = 0;
    for (; done + 8 <= count; done += 8) {
        int lower = (int)((rows[done] & row_mask) * codes.width / 8);
        int upper = (int)((rows[done + 4] & row_mask) * codes.width / 8);
        __m256i bits = first_bits(rows + done, row_mask, codes.width);
        __m256i bytes = _mm256_srli_epi32(bits, 3);
        bytes = _mm256_sub_epi32(bytes, _mm256_shuffle_epi32(bytes, 0));
        __m256i is_close =
            _mm256_cmpeq_epi32(_mm256_min_epu32(bytes, _mm256_set1_epi32(12)), bytes);
        if (_mm256_movemask_epi8(is_close) != -1) break;
        __builtin_prefetch(codes.bits + lower + PREFETCH_BYTES);
        __m256i loaded = _mm256_loadu2_m128i((const __m128i *)(codes.bits + upper),
                                             (const __m128i *)(codes.bits + lower));
        bytes = _mm256_add_epi32(_mm256_shuffle_epi8(bytes, spread), _mm256_set1_epi32(0x03020100));
        __m256i words = _mm256_srlv_epi32(_mm256_shuffle_epi8(loaded, bytes),
                                          _mm256_and_si256(bits, _mm256_set1_epi32(7)));
        _mm256_storeu_si256((__m256i *)(picked + done), _mm256_and_si256(words, mask));
    }
    return done;
}

// The codes' places pass through `picked`, where the second loop can also see those to come.
INLINE_AVX2 void pick_apart(Codes codes, const Row *rows, Row row_mask, uint32_t count,
                            uint32_t *picked) {
    enum { AHEAD = 64 };
    size_t whole = count & ~7U;
    __m256i mask = _mm256_set1_epi32((int)code_mask(codes.width));
    for (size_t i = 0; i < whole; i += 8) {
        _mm256_storeu_si256((__m256i *)(picked + i),
                            _mm256_srli_epi32(first_bits(rows + i, row_mask, codes.width), 3));
    }
    bool is_sparse = whole > 0 && picked[whole - 1] - picked[0] > 16 * whole;
    for (size_t i = 0; i < whole; i += 8) {
        if (i + AHEAD < whole) {
            for (size_t next = 0; next < (is_sparse ? 8 : 1); next++)
                __builtin_prefetch(codes.bits + picked[i + AHEAD + next] + (is_sparse ? 0 : 512));
        }
        __m256i shifts =
            _mm256_and_si256(first_bits(rows + i, row_mask, codes.width), _mm256_set1_epi32(7));
        __m256i words = _mm256_srlv_epi32(gather_words(codes.bits, picked + i, 1), shifts);
        _mm256_storeu_si256((__m256i *)(picked + i), _mm256_and_si256(words, mask));
    }
    loop_pick(codes, rows + whole, row_mask, count % 8, picked + whole);
}

static TARGET_AVX2 void pick(Codes codes, const Row *rows, Row row_mask, uint32_t count,
                             uint32_t *picked) {
    size_t done = 0;
    bool is_dense = count > 0 && (uint64_t)(rows[count - 1] - rows[0]) * MIN(codes.width, 16) <
                                     (uint64_t)count * 18;
    while (is_dense && done + 8 <= count) {
        done += pick_close(codes, rows + done, row_mask, count - done, picked + done);
        if (done + 8 > count) break;
        loop_pick(codes, rows + done, row_mask, 8, picked + done);
        done += 8;
    }
    pick_apart(codes, rows + done, row_mask, count - (uint32_t)done, picked + done);
}

static TARGET_AVX2 void widen(const uint32_t *codes, uint32_t count, int64_t base, int64_t factor,
                              uint32_t size, void *values) {
    loop_widen(codes, count, base, factor, size, values);
}

typedef enum { MEMBERS_NONE, MEMBERS_IN_REGISTER, MEMBERS_IN_MEMORY } Members;

INLINE_AVX2 uint64_t sign_bits(__m256i lanes) {
    return (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(lanes));
}

// Members are looked up in a second loop, so that their indexes are read back from memory, which
// is faster than taking them out of a register. A code out of range shifts its word to nothing.
INLINE_AVX2 uint64_t test_word(const Unpacker *unpacker, Codes codes, const CodeTest *test,
                               Members members, __m256i in_register) {
    __m256i low = _mm256_set1_epi32((int)test->low), span = _mm256_set1_epi32((int)test->span);
    __m256i first_member = _mm256_set1_epi32((int)test->first_member), shifts[8];
    _Alignas(32) uint32_t indexes[64];
    uint64_t passed = 0;
#pragma GCC unroll 8
    for (int part = 0; part < 64; part += 8, codes.bits += codes.width) {
        __m256i distance = _mm256_sub_epi32(unpack_eight(unpacker, codes.bits), low);
        __m256i nearest = _mm256_min_epu32(distance, span);
        __m256i passes = _mm256_cmpeq_epi32(nearest, distance);
        __m256i bit = _mm256_add_epi32(nearest, first_member), index = _mm256_srli_epi32(bit, 5);
        __m256i shift = _mm256_andnot_si256(bit, _mm256_set1_epi32(31));
        if (members == MEMBERS_IN_MEMORY) {
            _mm256_store_si256((__m256i *)(indexes + part), index);
            shifts[part / 8] =
                _mm256_or_si256(shift, _mm256_andnot_si256(passes, _mm256_set1_epi32(32)));
            continue;
        }
        if (members == MEMBERS_IN_REGISTER) {
            __m256i words = _mm256_permutevar8x32_epi32(in_register, index);
            passes = _mm256_and_si256(passes, _mm256_sllv_epi32(words, shift));
        }
        passed |= sign_bits(passes) << part;
    }
    if (members != MEMBERS_IN_MEMORY) return passed;
    __asm__("" : "+m"(indexes));
#pragma GCC unroll 8
    for (int part = 0; part < 64; part += 8) {
        __m256i words = gather_words(test->members, indexes + part, sizeof(uint32_t));
        passed |= sign_bits(_mm256_sllv_epi32(words, shifts[part / 8])) << part;
    }
    return passed;
}

INLINE_AVX2 void test_words(Codes codes, CodeTest test, Members members, uint32_t word_count,
                            uint64_t *mask) {
    Unpacker unpacker = unpacker_for(codes.width);
    __m256i in_register = members == MEMBERS_IN_REGISTER
                              ? _mm256_loadu_si256((const __m256i *)test.members)
                              : _mm256_setzero_si256();
    for (size_t word = 0; word < word_count; word++, codes.bits += (size_t)8 * codes.width) {
        if (!mask[word]) continue;
        for (size_t line = 0; line < 3; line++)
            __builtin_prefetch(codes.bits + PREFETCH_BYTES + line * 64);
        uint64_t passed = test_word(&unpacker, codes, &test, members, in_register);
        mask[word] &= test.is_negated ? ~passed : passed;
    }
}

static TARGET_AVX2 void test_codes(Codes codes, const CodeTest *test, uint32_t word_count,
                                   uint64_t *mask) {
    if (!test->members) {
        test_words(codes, *test, MEMBERS_NONE, word_count, mask);
    } else if (test->span < 256 - test->first_member) {
        test_words(codes, *test, MEMBERS_IN_REGISTER, word_count, mask);
    } else {
        test_words(codes, *test, MEMBERS_IN_MEMORY, word_count, mask);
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

// Writes four rows whether or not there are so many, which spares a mispredicted branch.
INLINE_AVX2 void list_sparse_word(uint64_t word, Row first, Row *rows) {
    do {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++, word = _blsr_u64(word)) *rows++ = first + (Row)_tzcnt_u64(word);
    } while (word);
}

INLINE_AVX2 uint32_t list_word(uint64_t word, Row first, Row *rows) {
    uint32_t count = (uint32_t)__builtin_popcountll(word);
    if (count == 64) return loop_list_word(UINT64_MAX, first, rows);
    if (count <= 16) {
        list_sparse_word(word, first, rows);
        return count;
    }
    for (; word; word >>= 8, first += 8) {
        __m256i start = _mm256_set1_epi32((int)first);
        _mm256_storeu_si256((__m256i *)rows, _mm256_add_epi32(positions_of((uint8_t)word), start));
        rows += __builtin_popcount((uint8_t)word);
    }
    return count;
}

static TARGET_AVX2 uint32_t list_bits(const uint64_t *mask, uint32_t word_count, Row first,
                                      Row *rows) {
    uint32_t count = 0;
    for (uint32_t start = 0; start < word_count; start += 64) {
        // Visiting only the words that have bits saves a mispredicted branch on each.
        uint64_t empty = 0;
        uint32_t length = MIN(64, word_count - start), i = 0;
        for (; i + 4 <= length; i += 4) {
            __m256i words = _mm256_loadu_si256((const __m256i *)(mask + start + i));
            words = _mm256_cmpeq_epi64(words, _mm256_setzero_si256());
            empty |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(words)) << i;
        }
        for (uint64_t left = _bzhi_u64(~empty, length); left; left &= left - 1) {
            uint32_t word = start + (uint32_t)__builtin_ctzll(left);
            count += list_word(mask[word], first + word * 64, rows + count);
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

// A set of bytes as 256 bits. Each half is in both lanes, where a shuffle can reach it.
typedef struct {
    __m256i lower, upper;
} ByteSet;

// The bytes whose entries in the table have one of the bits.
INLINE_AVX2 ByteSet byte_set_of(const uint8_t *table, uint8_t bits) {
    uint32_t words[8];
    for (size_t i = 0; i < 8; i++) {
        __m256i entries = _mm256_loadu_si256((const __m256i *)table + i);
        entries = _mm256_and_si256(entries, _mm256_set1_epi8((char)bits));
        words[i] =
            ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(entries, _mm256_setzero_si256()));
    }
    return (ByteSet){_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)words)),
                     _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)words + 1))};
}

INLINE_AVX2 uint64_t bytes_in_set(ByteSet set, const uint8_t *bytes) {
    uint64_t found = 0;
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        __m256i loaded = _mm256_loadu_si256((const __m256i *)bytes + half);
        __m256i index = _mm256_and_si256(_mm256_srli_epi16(loaded, 3), _mm256_set1_epi8(15));
        __m256i bit = _mm256_shuffle_epi8(_mm256_set1_epi64x((int64_t)0x8040201008040201),
                                          _mm256_and_si256(loaded, _mm256_set1_epi8(7)));
        __m256i bits = _mm256_blendv_epi8(_mm256_shuffle_epi8(set.lower, index),
                                          _mm256_shuffle_epi8(set.upper, index), loaded);
        found |= (uint64_t)(uint32_t)_mm256_movemask_epi8(
                     _mm256_cmpeq_epi8(_mm256_and_si256(bits, bit), bit))
                 << (32 * half);
    }
    return found;
}

// Treats the seven upper bits as one, which finds a few pairs too many.
static TARGET_AVX2 void find_pairs(const uint8_t *bytes, uint32_t word_count, const uint8_t *before,
                                   const uint8_t *after, uint64_t *found) {
    ByteSet alone = byte_set_of(after, 1), first = byte_set_of(before, 0xFE),
            second = byte_set_of(after, 0xFE);
    uint64_t carry = 1;
    for (uint32_t word = 0; word < word_count; word++, bytes += 64) {
        uint64_t firsts = bytes_in_set(first, bytes);
        found[word] =
            bytes_in_set(alone, bytes) | ((firsts << 1 | carry) & bytes_in_set(second, bytes));
        carry = firsts >> 63;
    }
}

const Kernels kernels_avx2 = {unpack,     pick,      widen,     test_codes, subtract,
                              count_bits, list_bits, keep_rows, find_pairs};
#endif

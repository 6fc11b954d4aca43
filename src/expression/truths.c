#include "expression/truths.h"

#include "base/bit_positions.h"

// Eight bits become eight bytes.
static uint64_t spread_bits(uint8_t bits) {
    uint64_t isolated = (bits * UINT64_C(0x0101010101010101)) & UINT64_C(0x8040201008040201);
    return ((isolated + UINT64_C(0x7F7F7F7F7F7F7F7F)) >> 7) & UINT64_C(0x0101010101010101);
}

Status truths_of(Arena *scratch, const Vector *vector, uint32_t count, bool wanted,
                 uint8_t **truths) {
    Vector flat;
    TRY(vector_flatten(scratch, vector, count, &flat));
    *truths = flat.values;
    if (wanted && !flat.validity) return STATUS_OK;
    uint64_t *words, flip = wanted ? 0 : UINT64_C(0x0101010101010101);
    TRY(ARENA_TAKE(scratch, words, (count + 7) / 8));
    const uint8_t *validity = (const uint8_t *)flat.validity;
    for (size_t i = 0; i < (count + 7) / 8; i++) {
        uint64_t word;
        memcpy(&word, *truths + i * 8, sizeof word);
        words[i] = validity ? (word ^ flip) & spread_bits(validity[i]) : word ^ flip;
    }
    *truths = (uint8_t *)words;
    return STATUS_OK;
}

Status truths_of_nulls(Arena *scratch, const Vector *given, uint32_t count, uint8_t **truths) {
    const Vector vector = *given;
    uint64_t *words;
    TRY(ARENA_TAKE(scratch, words, (count + 7) / 8));
    if (vector.shape == VECTOR_FLAT && vector.validity) {
        for (size_t i = 0; i < (count + 7) / 8; i++)
            words[i] = spread_bits((uint8_t) ~((const uint8_t *)vector.validity)[i]);
    } else {
        for (Row row = 0; row < count; row++)
            ((uint8_t *)words)[row] = vector_is_null(&vector, row);
    }
    *truths = (uint8_t *)words;
    return STATUS_OK;
}

Status truths_negate(Arena *scratch, const uint8_t *truths, uint32_t count, uint8_t **opposites) {
    uint8_t *restrict made;
    TRY(ARENA_TAKE(scratch, made, count));
    for (size_t row = 0; row < count; row++) made[row] = truths[row] == 0;
    *opposites = made;
    return STATUS_OK;
}

void truths_intersect(uint8_t *restrict truths, const uint8_t *restrict others, uint32_t count) {
    for (size_t row = 0; row < count; row++) truths[row] &= others[row];
}

void truths_unite(uint8_t *restrict truths, const uint8_t *restrict others, uint32_t count) {
    for (size_t row = 0; row < count; row++) truths[row] |= others[row];
}

uint32_t truths_count(const uint8_t *truths, uint32_t count) {
    uint16_t total = 0;
    _Static_assert(BATCH_ROWS <= UINT16_MAX, "the total is narrow so that it vectorizes well");
    for (size_t row = 0; row < count; row++) total += truths[row];
    return total;
}

#if CPU_X86
static TARGET_AVX512 uint32_t list_avx512(const uint8_t *truths, uint32_t count, Row *rows) {
    __m512i numbers = _mm512_loadu_si512(rows_in_order());
    uint32_t listed = 0;
    for (uint32_t first = 0; first < count; first += 16) {
        __mmask16 present = (__mmask16)_bzhi_u32(0xFFFF, MIN(count - first, 16U));
        __m128i bytes = _mm_maskz_loadu_epi8(present, truths + first);
        __mmask16 mask = _mm_test_epi8_mask(bytes, bytes);
        _mm512_storeu_si512(rows + listed, _mm512_maskz_compress_epi32(mask, numbers));
        listed += (uint32_t)__builtin_popcount(mask);
        numbers = _mm512_add_epi32(numbers, _mm512_set1_epi32(16));
    }
    return listed;
}

static TARGET_AVX2 uint32_t list_avx2(const uint8_t *truths, uint32_t count, Row *rows) {
    Row *next = rows;
    for (uint32_t first = 0; first < count; first += 32) {
        __m256i bytes = _mm256_slli_epi16(_mm256_loadu_si256((const __m256i *)(truths + first)), 7);
        uint32_t mask = _bzhi_u32((uint32_t)_mm256_movemask_epi8(bytes), MIN(count - first, 32U));
        for (uint32_t start = first; mask != 0; mask >>= 8, start += 8) {
            _mm256_storeu_si256((__m256i *)next, _mm256_add_epi32(positions_of((uint8_t)mask),
                                                                  _mm256_set1_epi32((int)start)));
            next += __builtin_popcount((uint8_t)mask);
        }
    }
    return (uint32_t)(next - rows);
}
#endif

uint32_t truths_list(CpuLevel level, const uint8_t *truths, uint32_t count, Row *rows) {
#if CPU_X86
    if (count >= 16 && level == CPU_AVX512) return list_avx512(truths, count, rows);
    if (count >= 16 && level == CPU_AVX2) return list_avx2(truths, count, rows);
#endif
    uint32_t listed = 0;
    for (Row row = 0; row < count; row++) {
        rows[listed] = row;
        listed += truths[row];
    }
    return listed;
}

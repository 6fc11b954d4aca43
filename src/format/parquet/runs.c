// Parquet's hybrid of repeated and bit-packed runs, which holds levels and dictionary codes.
#include "format/parquet/encoding.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum { GROUP = 8, LONGEST_PACKED_RUN = 63 * GROUP, SHORTEST_REPEAT = 3 * GROUP };

static void unpack_portable(const char *bytes, uint64_t first, uint32_t width, uint32_t *numbers,
                            uint32_t count) {
    uint64_t mask = (UINT64_C(1) << width) - 1, bit = first * width;
    for (uint32_t i = 0; i < count; i++, bit += width) {
        uint64_t word;
        memcpy(&word, bytes + bit / 8, sizeof word);
        numbers[i] = (uint32_t)(word >> bit % 8 & mask);
    }
}

#if CPU_X86
enum { WIDEST_VECTOR_WIDTH = 24 };

// Each half of the register gets the bytes of four numbers, which then go to their lanes.
static TARGET_AVX2 void unpack_avx2(const char *bytes, uint32_t width, uint32_t *numbers,
                                    uint32_t group_count) {
    uint32_t upper = 4 * width / 8;
    __m256i bits = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                      _mm256_set1_epi32((int)width));
    __m256i starts =
        _mm256_sub_epi32(_mm256_srli_epi32(bits, 3),
                         _mm256_set_m128i(_mm_set1_epi32((int)upper), _mm_setzero_si128()));
    __m256i places = _mm256_add_epi32(_mm256_mullo_epi32(starts, _mm256_set1_epi32(0x01010101)),
                                      _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    for (uint32_t i = 0; i < group_count; i++, bytes += width) {
        __m256i raw = _mm256_loadu2_m128i((const __m128i *)(bytes + upper), (const __m128i *)bytes);
        __m256i lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(raw, places), shifts);
        _mm256_storeu_si256((__m256i *)numbers + i, _mm256_and_si256(lanes, mask));
    }
}
#endif

static void unpack(const Runs *runs, CpuLevel level, uint32_t *numbers, uint32_t count) {
    uint64_t first = runs->packed_index;
#if CPU_X86
    uint32_t lead = (uint32_t)(-first % GROUP);
    if (level >= CPU_AVX2 && runs->width <= WIDEST_VECTOR_WIDTH && count >= lead + GROUP) {
        uint32_t done = count - (count - lead) % GROUP;
        unpack_portable(runs->packed, first, runs->width, numbers, lead);
        unpack_avx2(runs->packed + (first + lead) / GROUP * runs->width, runs->width,
                    numbers + lead, (done - lead) / GROUP);
        return unpack_portable(runs->packed, first + done, runs->width, numbers + done,
                               count - done);
    }
#endif
    unpack_portable(runs->packed, first, runs->width, numbers, count);
}

static bool start_run(Runs *runs) {
    uint64_t header = reader_varint(&runs->bytes);
    runs->is_packed = header & 1;
    runs->left = (header >> 1) & UINT32_MAX;
    if (runs->is_packed) {
        // Some writers leave out the last group's padding.
        size_t size = MIN(runs->left * runs->width, reader_remaining(&runs->bytes));
        runs->left = runs->width == 0 ? runs->left * GROUP : size * 8 / runs->width;
        runs->packed = reader_take(&runs->bytes, size).data;
        runs->packed_index = 0;
    } else {
        runs->repeated = 0;
        reader_read(&runs->bytes, &runs->repeated, (runs->width + 7) / 8);
    }
    if (runs->bytes.has_failed) runs->left = 0;
    return !runs->bytes.has_failed;
}

bool runs_read(Runs *runs, CpuLevel level, uint32_t *numbers, uint32_t count) {
    while (count > 0) {
        if (runs->left == 0 && !start_run(runs)) return false;
        uint32_t part = (uint32_t)MIN(count, runs->left), repeated = runs->repeated;
        if (runs->is_packed)
            unpack(runs, level, numbers, part);
        else
            for (uint32_t i = 0; i < part; i++) numbers[i] = repeated;
        runs->packed_index += part;
        runs->left -= part;
        numbers += part;
        count -= part;
    }
    return true;
}

bool runs_skip_repeats(Runs *runs, uint32_t number, uint32_t count) {
    if (runs->left == 0 && !start_run(runs)) return false;
    if (runs->is_packed || runs->repeated != number || runs->left < count) return false;
    runs->left -= count;
    return true;
}

static void write_packed(Buffer *buffer, uint32_t width, const uint32_t *numbers, uint32_t count) {
    size_t group_count = (count + GROUP - 1) / GROUP;
    buffer_append_varint(buffer, group_count << 1 | 1);
    char *target = buffer_extend(buffer, group_count * width);
    if (!target) return;
    // Whole words are stored, for which the buffer has padding.
    uint64_t bits = 0;
    memset(target, 0, group_count * width);
    for (uint32_t i = 0, held = 0; i < count; i++) {
        bits |= (uint64_t)numbers[i] << held;
        held += width;
        memcpy(target, &bits, sizeof bits);
        target += held / 8;
        bits >>= held & ~7U;
        held %= 8;
    }
}

void runs_write_repeats(Buffer *buffer, uint32_t width, uint32_t number, uint32_t count) {
    buffer_append_varint(buffer, (uint64_t)count << 1);
    buffer_append(buffer, &number, (width + 7) / 8);
}

static uint32_t count_repeats(const uint32_t *numbers, uint32_t count) {
    uint32_t length = 1;
    while (length < count && numbers[length] == numbers[0]) length++;
    return length;
}

void runs_write(Buffer *buffer, uint32_t width, const uint32_t *numbers, uint32_t count) {
    for (uint32_t at = 0, end; at < count; at = end) {
        end = at + count_repeats(numbers + at, count - at);
        if (end - at >= SHORTEST_REPEAT || end == count) {
            runs_write_repeats(buffer, width, numbers[at], end - at);
            continue;
        }
        end = at + GROUP;
        while (end < count && end - at < LONGEST_PACKED_RUN &&
               count_repeats(numbers + end, MIN(count - end, (uint32_t)SHORTEST_REPEAT)) <
                   SHORTEST_REPEAT)
            end += GROUP;
        end = MIN(end, count);
        write_packed(buffer, width, numbers + at, end - at);
    }
}

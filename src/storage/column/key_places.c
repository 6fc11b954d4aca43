#include "storage/column/key_places.h"

#include "storage/column/key_table.h"

// Up to so many places for each member, a key's distance from the least is its place.
enum { MAX_SPREAD = 3 };

Status key_places_create(Arena *arena, const KeySet *set, KeyPlaces *places) {
    assert(set->is_exact);
    *places = (KeyPlaces){set};
    if (set->kind == KEY_SET_HASH) {
        places->count = key_table_size(set) + 1; // The last is for the least integer.
        if (places->count <= UINT32_MAX) return STATUS_OK;
        return error_set(arena_error(arena), SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "a join has too many distinct keys to count");
    }
    places->count = (size_t)(set->maximum - set->minimum) + 1;
    if (places->count <= set->count * MAX_SPREAD) return STATUS_OK;
    uint32_t *ranks, rank = 0;
    size_t word_count = bitmap_words(places->count);
    TRY(ARENA_TAKE(arena, ranks, word_count));
    for (size_t word = 0; word < word_count; word++) {
        ranks[word] = rank;
        if (set->words[word]) rank += (uint32_t)__builtin_popcountll(set->words[word]);
    }
    *places = (KeyPlaces){set, set->count, ranks};
    return STATUS_OK;
}

static ALWAYS_INLINE void rank_bits(const KeyPlaces *places, uint32_t count, uint32_t *bits) {
    const uint64_t *words = places->set->words;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t earlier = words[bits[i] / 64] & ((UINT64_C(1) << bits[i] % 64) - 1);
        bits[i] = places->ranks[bits[i] / 64] + (uint32_t)__builtin_popcountll(earlier);
    }
}

static TARGET_AVX2 void rank_bits_avx2(const KeyPlaces *places, uint32_t count, uint32_t *bits) {
    rank_bits(places, count, bits);
}

static void find_values(const KeySet *set, const Vector *keys, uint32_t count, uint32_t *found) {
    uint64_t hashes[BATCH_ROWS];
    vector_hash(keys, count, hashes);
    for (Row row = 0; row < count; row++)
        found[row] = (uint32_t)key_table_find_value(set, hashes[row], vector_at(keys, row));
}

void key_places_find(const KeyPlaces *places, CpuLevel level, const Vector *keys, uint32_t count,
                     uint32_t *found) {
    const KeySet set = *places->set;
    if (!set.is_integer) {
        find_values(&set, keys, count, found);
        return;
    }
    int64_t integers[BATCH_ROWS];
    keys_widen(keys, NULL, 0, count, integers);
    if (set.kind == KEY_SET_HASH) {
        for (size_t i = 0; i < count; i++) {
            if (i + PREFETCHED_KEYS < count)
                key_table_prefetch(&set, integers[i + PREFETCHED_KEYS]);
            found[i] =
                (uint32_t)(integers[i] == INT64_MIN ? places->count - 1
                                                    : key_table_find_integer(&set, integers[i]));
        }
        return;
    }
    for (size_t i = 0; i < count; i++) found[i] = (uint32_t)(integers[i] - set.minimum);
    if (!places->ranks) return;
    if (level >= CPU_AVX2) {
        rank_bits_avx2(places, count, found);
    } else {
        rank_bits(places, count, found);
    }
}

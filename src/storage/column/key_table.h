// storage/column/key_table.h: where keys lie in the words of a hashed KeySet, for the file that
// builds sets and the one that probes them.
#pragma once

#include "storage/column/key_set.h"

enum { KEY_CHUNK_ROWS = 1024, PREFETCHED_KEYS = 16 };

// Zero marks an empty slot. So the least integer is never stored: it is a member if it is the
// minimum.
static inline uint64_t word_of_integer(int64_t key) { return (uint64_t)key ^ UINT64_C(1) << 63; }
static inline int64_t integer_of_word(uint64_t word) {
    return (int64_t)word_of_integer((int64_t)word);
}
static inline uint64_t word_of_hash(uint64_t hash) { return hash | 1; }

static inline size_t key_table_size(const KeySet *set) { return (size_t)1 << (64 - set->shift); }

static inline void key_table_prefetch(const KeySet *set, int64_t key) {
    __builtin_prefetch(&set->words[hash_integer((uint64_t)key) >> set->shift]);
}

// The slot that holds the key, or the empty one where it would go.
static inline size_t key_table_find_integer(const KeySet *set, int64_t key) {
    size_t slot = hash_integer((uint64_t)key) >> set->shift;
    while (set->words[slot] && set->words[slot] != word_of_integer(key))
        slot = (slot + 1) & (key_table_size(set) - 1);
    return slot;
}

static inline size_t key_table_find_value(const KeySet *set, uint64_t hash, const void *value) {
    size_t slot = hash >> set->shift;
    while (set->words[slot] && (set->words[slot] != word_of_hash(hash) ||
                                data_compare(set->type, &set->values[slot], value) != 0))
        slot = (slot + 1) & (key_table_size(set) - 1);
    return slot;
}

// A key's bits all lie in one word, so a probe misses the cache once at most.
static inline uint64_t bloom_bits(uint64_t hash) {
    return UINT64_C(1) << (hash >> 8 & 63) | UINT64_C(1) << (hash >> 14 & 63) |
           UINT64_C(1) << (hash >> 20 & 63) | UINT64_C(1) << (hash >> 26 & 63);
}

// Reads the listed rows of a vector of integers, or if `rows` is NULL, those from `first` on.
void keys_widen(const Vector *keys, const Row *rows, Row first, uint32_t count, int64_t *integers);

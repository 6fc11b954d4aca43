// base/hash_index.h: finds the items of a growing list by their hashes. Zero is empty.
// The list and the test of equality are the caller's. Items are numbered as they are added.
#pragma once

#include "base/list.h"

typedef struct {
    NumberList hashes; // By item.
    uint32_t *slots;   // One more than an item's number. NULL while there are few items.
    uint32_t mask;
} HashIndex;

typedef struct {
    const HashIndex *index;
    uint32_t hash, next;
    uint32_t item;
} HashSearch;

// The high half of a hash must be well mixed.
Status hash_index_add(Arena *arena, HashIndex *index, uint64_t hash);
HashSearch hash_index_search(const HashIndex *index, uint64_t hash);
// Moves `item` to the next that may have the hash, earliest first. False at the end.
bool hash_search_next(HashSearch *search);

// `search.item` is each candidate in turn.
#define HASH_INDEX_EACH(search, index, hash) \
    for (HashSearch search = hash_index_search(index, hash); hash_search_next(&search);)

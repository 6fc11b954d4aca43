#include "base/hash_index.h"

enum { FEW_ITEMS = 16 };

static void place_item(HashIndex *index, uint32_t item) {
    uint32_t slot = index->hashes.items[item];
    while (index->slots[slot & index->mask] != 0) slot++;
    index->slots[slot & index->mask] = item + 1;
}

Status hash_index_add(Arena *arena, HashIndex *index, uint64_t hash) {
    TRY(LIST_APPEND(arena, &index->hashes, (uint32_t)(hash >> 32)));
    uint32_t count = index->hashes.count;
    if (count <= FEW_ITEMS) return STATUS_OK;
    if (count <= index->mask / 2) {
        place_item(index, count - 1);
        return STATUS_OK;
    }
    size_t capacity = next_power_of_two((size_t)count * 4);
    TRY(ARENA_NEW(arena, index->slots, capacity));
    index->mask = (uint32_t)(capacity - 1);
    for (uint32_t item = 0; item < count; item++) place_item(index, item);
    return STATUS_OK;
}

HashSearch hash_index_search(const HashIndex *index, uint64_t hash) {
    uint32_t high = (uint32_t)(hash >> 32);
    return (HashSearch){index, high, index->slots ? high : 0};
}

bool hash_search_next(HashSearch *search) {
    const HashIndex *index = search->index;
    do {
        search->item = index->slots ? index->slots[search->next & index->mask] - 1 : search->next;
        search->next++;
        if (search->item >= index->hashes.count) return false;
    } while (index->hashes.items[search->item] != search->hash);
    return true;
}

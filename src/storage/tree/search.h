// storage/tree/search.h: finding a key's place in one node.
#pragma once

#include "storage/tree/node.h"

// Keys are mostly spread evenly, so the bounds that led to a node tell where in it to look. That
// takes a few cache lines, which can be fetched at once, where bisecting takes one after another.
static inline float share_of_range(uint64_t head, uint64_t low, uint64_t high) {
    float share = (float)(head - low) / ((float)(high - low) + 1);
    return share < 0.999F ? share : 0.999F;
}

// For a node whose bounds are not known.
static inline float share_of_node(const Node *node, uint32_t start, uint64_t head) {
    if (node->count <= start + 1 || head <= node->entries[start].head) return 0;
    return share_of_range(head, node->entries[start].head, node->entries[node->count - 1].head);
}

static inline uint32_t slot_at_share(const Node *node, uint32_t start, float share) {
    return start + (uint32_t)(share * (float)(int32_t)(node->count - start));
}

// The first slot from `start` on whose head is not less. The guess is at most the node's count.
static ALWAYS_INLINE uint32_t search_heads(const Node *node, uint32_t start, uint64_t head,
                                           uint32_t guess) {
    const Entry *first = node->entries + start, *end = node->entries + node->count;
    const Entry *entry = node->entries + guess;
    while (entry < end && entry->head < head) entry++;
    while (entry > first && entry[-1].head >= head) entry--;
    return (uint32_t)(entry - node->entries);
}

uint32_t node_bisect_ties(const Node *node, uint32_t low, const TreeKey *key, int bias);

// Goes on from there to the first entry that comes after the key, or with `bias` 0, equals it.
static ALWAYS_INLINE uint32_t search_ties(const Node *node, uint32_t slot, const TreeKey *key,
                                          int bias) {
    if (slot == node->count || node->entries[slot].head != key->entry.head) return slot;
    return key->is_number ? slot + (uint32_t)bias : node_bisect_ties(node, slot, key, bias);
}

static ALWAYS_INLINE uint32_t search_node(const Node *node, uint32_t start, const TreeKey *key,
                                          int bias, uint32_t guess) {
    return search_ties(node, search_heads(node, start, key->entry.head, guess), key, bias);
}

static inline void note_use(Node *leaf) {
    if (atomic_load_explicit(&leaf->was_used, memory_order_relaxed)) return;
    atomic_store_explicit(&leaf->was_used, true, memory_order_relaxed);
}

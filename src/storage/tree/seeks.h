// storage/tree/seeks.h: seeking many keys at once.
// A seek waits for memory at each step. These take each step for all their keys before the next, so
// that the waits overlap. The tree may change between preparing and taking them, under one lock.
#pragma once

#include "storage/tree/tree.h"

enum { SEEK_COUNT = 32, FEWEST_PREPARED_SEEKS = 3 };

// What will be done at the keys' places, and so which memory is worth fetching.
typedef enum { SEEK_TO_READ, SEEK_TO_INSERT, SEEK_TO_REMOVE } SeekPurpose;

// The caller sets `keys`, and then prepares them or clears `is_prepared`.
typedef struct {
    TreeKey keys[SEEK_COUNT];
    bool is_prepared;
    uint32_t height; // These two are the tree's, when the paths were found.
    uint64_t shape;
    // By level, then by key. A path that leads to disk has no leaf.
    Node *nodes[TREE_MAX_HEIGHT][SEEK_COUNT];
    uint8_t slots[TREE_MAX_HEIGHT][SEEK_COUNT];
} TreeSeeks;

void tree_seeks_find_paths(const Tree *tree, TreeSeeks *seeks, uint32_t count, SeekPurpose purpose);
Status tree_seeks_follow(Tree *tree, Context *context, const TreeSeeks *seeks, uint32_t number,
                         TreeCursor *cursor);

static inline void tree_seeks_prepare(const Tree *tree, TreeSeeks *seeks, uint32_t count,
                                      SeekPurpose purpose) {
    seeks->is_prepared = count >= FEWEST_PREPARED_SEEKS && tree->height > 1;
    if (seeks->is_prepared) tree_seeks_find_paths(tree, seeks, count, purpose);
}

// Does what tree_seek would for one of the keys.
static inline Status tree_seeks_take(Tree *tree, Context *context, const TreeSeeks *seeks,
                                     uint32_t number, TreeCursor *cursor) {
    return seeks->is_prepared ? tree_seeks_follow(tree, context, seeks, number, cursor)
                              : tree_seek(tree, context, &seeks->keys[number], cursor);
}

// storage/tree/tree.h: an ordered map of byte strings, changed in place and loaded on demand.
// - The owner locks it: shared to read or save, and exclusive to change or evict. A cursor is good
//   only while the lock is held, and no other cursor changes the tree.
// - No key is a prefix of another. No node is empty.
// - Inner nodes stay in memory once they are read, and so do leaves with uncommitted values.
//   Undoing an update therefore reads nothing and allocates nothing.
#pragma once

#include "storage/tree/node.h"

enum { TREE_MAX_HEIGHT = 12 };

// What the trees of one database share.
typedef struct {
    Space *space;                // NULL in memory.
    _Atomic size_t changed_size; // Of the nodes that became unsaved since the last checkpoint.
    _Atomic size_t loaded_size;  // Of the leaves read since the last eviction.
} Forest;

// Set `nodes[0]` to NULL before the first seek.
typedef struct {
    Node *nodes[TREE_MAX_HEIGHT]; // From the leaf up.
    uint8_t slots[TREE_MAX_HEIGHT];
    bool is_in_last_leaf;
    float share; // How far into the leaf the sought key is likely to lie.
} TreeCursor;

// `(Tree){.forest = forest}` is empty.
typedef struct {
    Forest *forest;
    Child root;
    uint32_t height;
    uint64_t entry_count;
    uint64_t shape;    // Rises when a node is split, or leaves the tree or memory.
    TreeCursor finger; // All changes go through it, so those that lie close need no descent.
} Tree;

// Goes to the key's place: before the first entry that is not less, or at the end of a leaf.
// It is quicker when the cursor is in the right leaf already.
Status tree_seek(Tree *tree, Context *context, const TreeKey *key, TreeCursor *cursor);
// The two halves of a seek from the root.
Status tree_descend(Tree *tree, Context *context, const TreeKey *key, TreeCursor *cursor);
void tree_search_leaf(const TreeKey *key, TreeCursor *cursor);
bool tree_leaf_covers(const TreeCursor *cursor, const TreeKey *key);

// Whether the cursor is in the last leaf, and the key's head shows that it comes after all others.
static inline bool tree_ends_before(const TreeCursor *cursor, const TreeKey *key) {
    const Node *leaf = cursor->nodes[0];
    return leaf && cursor->is_in_last_leaf && leaf->entries[leaf->count - 1].head < key->entry.head;
}

// Moves to the near end of the next or the previous leaf. With none, it stays.
Status tree_change_leaf(Tree *tree, Context *context, TreeCursor *cursor, bool is_backward,
                        bool *has_moved);

// Makes the cursor stand on the entry after its place, if there is one.
static inline Status tree_settle(Tree *tree, Context *context, TreeCursor *cursor, bool *is_found) {
    *is_found = cursor->nodes[0] && cursor->slots[0] < cursor->nodes[0]->count;
    return *is_found ? STATUS_OK : tree_change_leaf(tree, context, cursor, false, is_found);
}

// Makes the cursor stand on the entry before its place, if there is one.
static inline Status tree_step_back(Tree *tree, Context *context, TreeCursor *cursor,
                                    bool *is_found) {
    *is_found = cursor->nodes[0] && cursor->slots[0] > 0;
    if (!*is_found) TRY(tree_change_leaf(tree, context, cursor, true, is_found));
    if (*is_found) cursor->slots[0]--;
    return STATUS_OK;
}

static inline Entry tree_entry(const TreeCursor *cursor) {
    return cursor->nodes[0]->entries[cursor->slots[0]];
}
static inline const char *tree_heap(const TreeCursor *cursor) { return cursor->nodes[0]->heap; }
static inline Text tree_value(const TreeCursor *cursor) {
    return entry_value(tree_entry(cursor), tree_heap(cursor));
}

// Whether a seek found this very key.
static inline bool tree_is_at(const TreeCursor *cursor, const TreeKey *key) {
    const Node *leaf = cursor->nodes[0];
    return leaf && cursor->slots[0] < leaf->count && node_compare(leaf, cursor->slots[0], key) == 0;
}

// These act where a seek left the cursor, and leave it fit for the next seek. On failure the
// entries are unchanged. `version` is that of the write.
Status tree_insert(Tree *tree, Context *context, TreeCursor *cursor, const TreeKey *key,
                   Text value);
// Appends what fits of the values to the leaf that the last key went into, under the next numbers.
// Returns how many. It needs no memory.
uint32_t tree_append_numbered(Tree *tree, const TreeCursor *cursor, const Text *values,
                              uint32_t count);
Status tree_set_value(Tree *tree, Context *context, TreeCursor *cursor, Text value,
                      uint64_t version);
void tree_remove(Tree *tree, TreeCursor *cursor, uint32_t count); // All in the cursor's leaf.
// Also joins a sparse leaf to its neighbour, when there is memory for that.
void tree_remove_and_merge(Tree *tree, Context *context, TreeCursor *cursor);

// Frees its memory. With a context it also releases its extents, as far as they can be read.
void tree_clear(Tree *tree, Context *context);

Status tree_save(Tree *tree, Context *context);     // Writes the nodes that are only in memory.
void tree_encode(Buffer *buffer, const Tree *tree); // Once it is saved.
Status tree_decode(Tree *tree, Context *context, Reader *reader);
// Frees saved leaves whose last write is no later than `committed`, and says how many bytes.
// A leaf that was used since the last call is spared once.
size_t tree_evict(Tree *tree, uint64_t committed);
// Makes nodes that lie past the boundary unsaved, until `*budget` of them have been.
Status tree_unsave_past(Tree *tree, Context *context, uint64_t boundary, size_t *budget);
// Reads every saved node from disk, and checks the order and the count.
Status tree_check(Tree *tree, Context *context);

#include "storage/tree/tree.h"

#include "storage/tree/search.h"

// Readers may race to load the same node.
static NEVER_INLINE Status load_child(Tree *tree, Context *context, Child *child, uint32_t level,
                                      Node **node) {
    Node *loaded;
    TRY(node_read(tree->forest->space, context, child->extent, level, &loaded));
    *node = NULL;
    if (atomic_compare_exchange_strong(&child->node, node, loaded)) {
        tree->forest->loaded_size += node_size(loaded);
        *node = loaded;
    } else {
        node_destroy(loaded);
    }
    return STATUS_OK;
}

static inline Status enter(Tree *tree, Context *context, Child *child, uint32_t level,
                           TreeCursor *cursor) {
    Node *node = atomic_load_explicit(&child->node, memory_order_acquire);
    if (UNLIKELY(!node) && load_child(tree, context, child, level, &node) != STATUS_OK) {
        cursor->nodes[0] = NULL;
        return STATUS_FAILED;
    }
    cursor->nodes[level] = node;
    return STATUS_OK;
}

// The node's count is not known yet. A leaf has most likely what it was built with.
static ALWAYS_INLINE void prefetch_near(const Node *node, uint32_t level, float share) {
    uint32_t slot = (uint32_t)(share * (level > 0 ? NODE_CAPACITY : BUILT_LEAF_COUNT));
    __builtin_prefetch(node);
#pragma GCC unroll 5
    for (int line = -2; line <= 2; line++) {
        __builtin_prefetch((const char *)&node->entries[slot] + line * CACHE_LINE_SIZE);
        if (level > 0)
            __builtin_prefetch((const char *)&node->children[slot] + line * CACHE_LINE_SIZE);
    }
}

Status tree_descend(Tree *tree, Context *context, const TreeKey *key, TreeCursor *cursor) {
    cursor->nodes[0] = NULL;
    if (tree->height == 0) return STATUS_OK;
    Child *child = &tree->root;
    uint64_t head = key->entry.head, low = 0, high = 0;
    bool is_first = true, is_last = true;
    for (uint32_t level = tree->height - 1;; level--) {
        TRY(enter(tree, context, child, level, cursor));
        Node *node = cursor->nodes[level];
        float share = is_first || is_last ? share_of_node(node, level > 0, head)
                                          : share_of_range(head, low, high);
        prefetch_near(node, level, share);
        if (level == 0) {
            cursor->is_in_last_leaf = is_last;
            cursor->share = share;
            return STATUS_OK;
        }
        uint32_t slot = search_node(node, 1, key, 1, slot_at_share(node, 1, share)) - 1;
        if (slot > 0) low = node->entries[slot].head;
        if (slot + 1 < node->count) high = node->entries[slot + 1].head;
        is_first &= slot == 0;
        is_last &= slot + 1 == node->count;
        cursor->slots[level] = (uint8_t)slot;
        child = &node->children[slot];
    }
}

void tree_search_leaf(const TreeKey *key, TreeCursor *cursor) {
    Node *leaf = cursor->nodes[0];
    if (!leaf) return;
    note_use(leaf);
    cursor->slots[0] = (uint8_t)search_node(leaf, 0, key, 0, slot_at_share(leaf, 0, cursor->share));
}

bool tree_leaf_covers(const TreeCursor *cursor, const TreeKey *key) {
    const Node *leaf = cursor->nodes[0];
    return leaf && node_compare(leaf, 0, key) <= 0 &&
           (cursor->is_in_last_leaf || node_compare(leaf, leaf->count - 1u, key) >= 0);
}

Status tree_seek(Tree *tree, Context *context, const TreeKey *key, TreeCursor *cursor) {
    if (tree_ends_before(cursor, key)) {
        cursor->slots[0] = (uint8_t)cursor->nodes[0]->count;
        return STATUS_OK;
    }
    if (tree_leaf_covers(cursor, key)) {
        cursor->share = share_of_node(cursor->nodes[0], 0, key->entry.head);
    } else {
        TRY(tree_descend(tree, context, key, cursor));
    }
    tree_search_leaf(key, cursor);
    return STATUS_OK;
}

Status tree_change_leaf(Tree *tree, Context *context, TreeCursor *cursor, bool is_backward,
                        bool *has_moved) {
    *has_moved = false;
    if (!cursor->nodes[0]) return STATUS_OK;
    uint32_t level = 1;
    while (level < tree->height &&
           cursor->slots[level] == (is_backward ? 0 : cursor->nodes[level]->count - 1)) {
        level++;
    }
    if (level == tree->height) return STATUS_OK;
    cursor->slots[level] = (uint8_t)(cursor->slots[level] + (is_backward ? -1 : 1));
    for (; level > 0; level--) {
        Child *child = &cursor->nodes[level]->children[cursor->slots[level]];
        TRY(enter(tree, context, child, level - 1, cursor));
        uint32_t last = cursor->nodes[level - 1]->count - (level > 1);
        cursor->slots[level - 1] = (uint8_t)(is_backward ? last : 0);
    }
    note_use(cursor->nodes[0]);
    cursor->is_in_last_leaf = false;
    *has_moved = true;
    return STATUS_OK;
}

static Child *child_at(Tree *tree, const TreeCursor *cursor, uint32_t level) {
    if (level + 1 == tree->height) return &tree->root;
    return &cursor->nodes[level + 1]->children[cursor->slots[level + 1]];
}

static void note_unsaved(Tree *tree, const Node *node) {
    if (!tree->forest->space) return;
    atomic_fetch_add_explicit(&tree->forest->changed_size, node_size(node), memory_order_relaxed);
}

static void mark_changed(Tree *tree, const TreeCursor *cursor) {
    for (uint32_t level = 0; level < tree->height; level++) {
        Child *child = child_at(tree, cursor, level);
        if (child->extent.size == 0) return;
        space_release(tree->forest->space, &child->extent);
        note_unsaved(tree, cursor->nodes[level]);
    }
}

static Status add_root(Tree *tree, Context *context, TreeCursor *cursor) {
    if (tree->height == TREE_MAX_HEIGHT) {
        return error_set(context->error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "index is too deep");
    }
    Node *root;
    TRY(node_create(context, tree->height, &root));
    root->count = 1;
    root->entries[0] = (Entry){0};
    root->children[0] = tree->root;
    tree->root = (Child){.node = root};
    tree->shape++;
    cursor->nodes[tree->height] = root;
    cursor->slots[tree->height++] = 0;
    return STATUS_OK;
}

// The parent has a free slot.
static Status split(Tree *tree, Context *context, const TreeCursor *cursor, uint32_t level) {
    Node *left = cursor->nodes[level], *parent = cursor->nodes[level + 1], *right;
    // Keys that arrive in order leave full nodes behind them.
    bool is_append = cursor->is_in_last_leaf && cursor->slots[0] == cursor->nodes[0]->count;
    uint32_t kept = is_append ? left->count - 1u : left->count / 2u, moved = left->count - kept;
    KeyRoom left_room, right_room;
    Text bytes = node_key(left, kept, &right_room);
    if (level == 0) bytes = separator_between(node_key(left, kept - 1, &left_room), bytes);
    TreeKey separator = tree_key(bytes);
    TRY(node_reserve(parent, context, entry_heap_size(&separator, (Text){0})));
    TRY(node_create(context, level, &right));
    if (node_append_entries(right, context, &left->entries[kept], moved, left->heap) != STATUS_OK) {
        node_destroy(right);
        return STATUS_FAILED;
    }
    if (level > 0) memcpy(right->children, &left->children[kept], moved * sizeof(Child));
    right->last_write = left->last_write;
    right->was_read = left->was_read;
    uint32_t slot = cursor->slots[level + 1] + 1u;
    node_insert(parent, slot, &separator, (Text){0});
    parent->children[slot] = (Child){.node = right};
    left->count = (uint16_t)kept;
    tree->shape++;
    note_unsaved(tree, left);
    return STATUS_OK;
}

// Splits from the top down, so that the tree is whole whichever allocation fails.
static NEVER_INLINE Status make_room(Tree *tree, Context *context, TreeCursor *cursor,
                                     const TreeKey *key) {
    while (leaf_is_full(cursor->nodes[0])) {
        mark_changed(tree, cursor);
        uint32_t level = 0;
        while (level + 1 < tree->height && cursor->nodes[level + 1]->count == NODE_CAPACITY)
            level++;
        if (level + 1 == tree->height) TRY(add_root(tree, context, cursor));
        TRY(split(tree, context, cursor, level));
        cursor->nodes[0] = NULL;
        TRY(tree_seek(tree, context, key, cursor));
    }
    return STATUS_OK;
}

static NEVER_INLINE Status insert_first(Tree *tree, Context *context, const TreeKey *key,
                                        Text value) {
    Node *leaf;
    TRY(node_create(context, 0, &leaf));
    if (node_append(leaf, context, key->bytes, value) != STATUS_OK) {
        node_destroy(leaf);
        return STATUS_FAILED;
    }
    tree->root = (Child){.node = leaf};
    tree->height = 1;
    tree->entry_count = 1;
    return STATUS_OK;
}

Status tree_insert(Tree *tree, Context *context, TreeCursor *cursor, const TreeKey *key,
                   Text value) {
    if (tree->height == 0) return insert_first(tree, context, key, value);
    if (leaf_is_full(cursor->nodes[0])) TRY(make_room(tree, context, cursor, key));
    Node *leaf = cursor->nodes[0];
    size_t size = entry_heap_size(key, value);
    if (size > 0) TRY(node_reserve(leaf, context, size));
    mark_changed(tree, cursor);
    node_insert(leaf, cursor->slots[0], key, value);
    tree->entry_count++;
    return STATUS_OK;
}

uint32_t tree_append_numbered(Tree *tree, const TreeCursor *cursor, const Text *values,
                              uint32_t count) {
    Node *leaf = cursor->nodes[0];
    if (!leaf || !leaf->heap) return 0;
    uint64_t number = leaf->entries[leaf->count - 1].head;
    size_t offset = leaf->heap_size, limit = MIN(leaf->heap_capacity, (size_t)NODE_HEAVY_SIZE);
    Entry *entries = &leaf->entries[leaf->count];
    uint32_t done = 0;
    for (count = MIN(count, NODE_CAPACITY - (uint32_t)leaf->count); done < count; done++) {
        Text value = values[done];
        size_t size = sizeof number + value.size;
        if (offset + record_size(size) > limit) break;
        Record *record = (Record *)(leaf->heap + offset);
        *record = (Record){sizeof number, (uint32_t)value.size, (uint32_t)size};
        store_big_endian(record->bytes, ++number);
        copy_bytes(record->bytes + sizeof number, value.data, value.size);
        entries[done] = (Entry){number, offset << 8 | ENTRY_HAS_RECORD};
        offset += record_size(size);
    }
    leaf->heap_size = offset;
    leaf->count = (uint16_t)(leaf->count + done);
    tree->entry_count += done;
    return done;
}

Status tree_set_value(Tree *tree, Context *context, TreeCursor *cursor, Text value,
                      uint64_t version) {
    TRY(node_set_value(cursor->nodes[0], context, cursor->slots[0], value));
    mark_changed(tree, cursor);
    cursor->nodes[0]->last_write = MAX(version, cursor->nodes[0]->last_write);
    return STATUS_OK;
}

static void lower_root(Tree *tree) {
    for (Node *root; tree->height > 1 && (root = tree->root.node) && root->count == 1;) {
        space_release(tree->forest->space, &tree->root.extent);
        tree->root = root->children[0];
        tree->height--;
        node_destroy(root);
    }
}

static void remove_empty_nodes(Tree *tree, TreeCursor *cursor) {
    for (uint32_t level = 0; level < tree->height && cursor->nodes[level]->count == 0; level++) {
        node_destroy(cursor->nodes[level]);
        if (level + 1 < tree->height) {
            node_remove(cursor->nodes[level + 1], cursor->slots[level + 1], 1);
        } else {
            tree->root = (Child){.extent = {0}};
            tree->height = 0;
        }
    }
    cursor->nodes[0] = NULL;
    tree->shape++;
    lower_root(tree);
}

void tree_remove(Tree *tree, TreeCursor *cursor, uint32_t count) {
    mark_changed(tree, cursor);
    node_remove(cursor->nodes[0], cursor->slots[0], count);
    tree->entry_count -= count;
    if (cursor->nodes[0]->count == 0) remove_empty_nodes(tree, cursor);
}

// Moves the entries of the parent's child after `slot` into that at `slot`, if they fit well.
static bool merge_leaves(Tree *tree, Context *context, Node *parent, uint32_t slot) {
    Child *pair = &parent->children[slot];
    Node *left = pair[0].node, *right = pair[1].node;
    if (!left || !right || left->count + right->count > NODE_CAPACITY - SPARSE_COUNT) return false;
    if (left->heap_size + right->heap_size > (size_t)2 * NODE_HEAVY_SIZE) return false;
    if (node_append_entries(left, context, right->entries, right->count, right->heap) !=
        STATUS_OK) {
        return false;
    }
    left->last_write = MAX(left->last_write, right->last_write);
    left->was_read |= right->was_read;
    space_release(tree->forest->space, &pair[0].extent);
    space_release(tree->forest->space, &pair[1].extent);
    node_destroy(right);
    node_remove(parent, slot + 1, 1);
    tree->shape++;
    return true;
}

void tree_remove_and_merge(Tree *tree, Context *context, TreeCursor *cursor) {
    tree_remove(tree, cursor, 1);
    if (!cursor->nodes[0] || cursor->nodes[0]->count > SPARSE_COUNT || tree->height == 1) return;
    Node *parent = cursor->nodes[1];
    uint32_t slot = cursor->slots[1];
    if ((slot > 0 && merge_leaves(tree, context, parent, slot - 1)) ||
        (slot + 1 < parent->count && merge_leaves(tree, context, parent, slot))) {
        cursor->nodes[0] = NULL;
        lower_root(tree);
    }
}

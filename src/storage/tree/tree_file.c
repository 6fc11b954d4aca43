// Work on a whole tree: saving, evicting, checking and freeing it.
#include "storage/tree/tree.h"

static void clear_child(Space *space, Context *context, Child *child, uint32_t level) {
    Node *node = child->node;
    // A node that cannot be read leaks its children's extents, until the next opening.
    if (!node && level > 0 && context &&
        node_read(space, context, child->extent, level, &node) != STATUS_OK) {
        node = NULL;
    }
    for (uint32_t slot = 0; node && level > 0 && slot < node->count; slot++) {
        clear_child(space, context, &node->children[slot], level - 1);
    }
    node_destroy(node);
    if (context) space_release(space, &child->extent);
}

void tree_clear(Tree *tree, Context *context) {
    if (tree->height > 0) clear_child(tree->forest->space, context, &tree->root, tree->height - 1);
    *tree = (Tree){.forest = tree->forest};
}

static Status save_children(Space *space, Context *context, Child *children, uint32_t count,
                            uint32_t level) {
    for (uint32_t i = 0; level > 0 && i < count; i++) {
        if (children[i].extent.size > 0) continue;
        Node *node = children[i].node;
        TRY(save_children(space, context, node->children, node->count, level - 1));
    }
    return node_write_children(space, context, children, count);
}

Status tree_save(Tree *tree, Context *context) {
    if (tree->height == 0) return STATUS_OK;
    return save_children(tree->forest->space, context, &tree->root, 1, tree->height - 1);
}

void tree_encode(Buffer *buffer, const Tree *tree) {
    buffer_append_varint(buffer, tree->height);
    buffer_append_varint(buffer, tree->entry_count);
    extent_encode(buffer, tree->root.extent);
}

// What lies under a damaged node is out of reach, so its space may as well be reused.
static Status survey_children(Space *space, Context *context, Extent extent, uint32_t level) {
    Node *node;
    if (node_read(space, context, extent, level, &node) != STATUS_OK) {
        return error_is(context->error, SQLSTATE_DATA_CORRUPTED) ? STATUS_OK : STATUS_FAILED;
    }
    Status status = STATUS_OK;
    for (uint32_t slot = 0; slot < node->count && status == STATUS_OK; slot++) {
        Extent child = node->children[slot].extent;
        if (space_mark(space, context, child) == STATUS_OK && level > 1) {
            status = survey_children(space, context, child, level - 1);
        }
    }
    node_destroy(node);
    return status;
}

Status tree_decode(Tree *tree, Context *context, Reader *reader) {
    uint64_t height = reader_varint(reader), entry_count = reader_varint(reader);
    Extent extent = extent_decode(reader);
    if (height > TREE_MAX_HEIGHT || (height == 0) != (extent.size == 0) ||
        (height == 0) != (entry_count == 0)) {
        reader->has_failed = true;
    }
    if (reader->has_failed) return STATUS_OK;
    tree->height = (uint32_t)height;
    tree->entry_count = entry_count;
    tree->root.extent = extent;
    Space *space = tree->forest->space;
    TRY(space_mark(space, context, extent));
    if (height <= 1) return STATUS_OK;
    return space_mark_later(space, context, survey_children, extent, tree->height - 1);
}

static size_t evict_child(Child *child, uint64_t committed) {
    Node *node = child->node;
    if (!node) return 0;
    size_t freed = 0;
    if (node->level > 0) {
        for (uint32_t slot = 0; slot < node->count; slot++) {
            freed += evict_child(&node->children[slot], committed);
        }
    } else if (child->extent.size > 0 && node->last_write <= committed &&
               !atomic_exchange(&node->was_used, false)) {
        freed = node_size(node);
        child->node = NULL;
        node_destroy(node);
    }
    return freed;
}

size_t tree_evict(Tree *tree, uint64_t committed) {
    tree->finger.nodes[0] = NULL;
    tree->shape++;
    return evict_child(&tree->root, committed);
}

static Status unsave_child(Forest *forest, Context *context, Child *child, uint32_t level,
                           uint64_t boundary, size_t *budget) {
    bool moves = extent_passes(child->extent, boundary);
    if (!moves && level == 0) return STATUS_OK;
    Node *node = child->node;
    if (!node) TRY(node_read(forest->space, context, child->extent, level, &node));
    child->node = node;
    Status status = STATUS_OK;
    for (uint32_t slot = 0; level > 0 && slot<node->count && * budget> 0 && status == STATUS_OK;
         slot++) {
        status = unsave_child(forest, context, &node->children[slot], level - 1, boundary, budget);
        moves |= node->children[slot].extent.size == 0;
    }
    if (moves && child->extent.size > 0) {
        space_release(forest->space, &child->extent);
        forest->changed_size += node_size(node);
        *budget -= *budget > 0;
    }
    return status;
}

Status tree_unsave_past(Tree *tree, Context *context, uint64_t boundary, size_t *budget) {
    if (tree->height == 0) return STATUS_OK;
    return unsave_child(tree->forest, context, &tree->root, tree->height - 1, boundary, budget);
}

typedef struct {
    Space *space;
    Context *context;
    uint64_t entry_count;
} TreeCheck;

static bool is_within(const Node *node, const Text *low, const Text *high) {
    for (uint32_t slot = node->level > 0; slot < node->count; slot++) {
        KeyRoom room;
        Text key = node_key(node, slot, &room);
        if (low && bytes_compare(key, *low) < 0) return false;
        if (high && bytes_compare(key, *high) >= 0) return false;
    }
    return true;
}

static Status check_child(TreeCheck *check, const Child *child, uint32_t level, const Text *low,
                          const Text *high);

static Status check_node(TreeCheck *check, const Node *node, const Text *low, const Text *high) {
    if (!is_within(node, low, high)) {
        return error_set(check->context->error, SQLSTATE_INDEX_CORRUPTED, "keys are out of order");
    }
    if (node->level == 0) check->entry_count += node->count;
    for (uint32_t slot = 0; node->level > 0 && slot < node->count; slot++) {
        KeyRoom first_room, next_room;
        bool is_last = slot + 1 == node->count;
        Text first = node_key(node, slot, &first_room);
        Text next = node_key(node, slot + !is_last, &next_room);
        TRY(check_child(check, &node->children[slot], node->level - 1u, slot > 0 ? &first : low,
                        is_last ? high : &next));
    }
    return STATUS_OK;
}

static Status check_child(TreeCheck *check, const Child *child, uint32_t level, const Text *low,
                          const Text *high) {
    if (child->extent.size == 0) return check_node(check, child->node, low, high);
    TRY(context_check_interrupt(check->context));
    Node *node;
    TRY(node_read(check->space, check->context, child->extent, level, &node));
    Status status = check_node(check, node, low, high);
    node_destroy(node);
    return status;
}

Status tree_check(Tree *tree, Context *context) {
    TreeCheck check = {tree->forest->space, context};
    if (tree->height > 0) TRY(check_child(&check, &tree->root, tree->height - 1, NULL, NULL));
    if (check.entry_count == tree->entry_count) return STATUS_OK;
    return error_set(context->error, SQLSTATE_INDEX_CORRUPTED, "the count of entries is wrong");
}

#include "storage/tree/run.h"

Status pile_add_leaf(EntryPile *pile, Context *context, const Node *leaf, const TreeKey *low,
                     const TreeKey *high) {
    uint32_t start = 0, end = leaf->count;
    while (low && start < end && node_compare(leaf, start, low) < 0) start++;
    while (high && start < end && node_compare(leaf, end - 1, high) >= 0) end--;
    if (leaf->heap_size == 0) {
        TRY(window_reserve(&pile->entries, context, sizeof(Entry), end - start));
        memcpy(window_push(&pile->entries, sizeof(Entry), end - start), &leaf->entries[start],
               (end - start) * sizeof(Entry));
        return STATUS_OK;
    }
    for (uint32_t slot = start; slot < end; slot++) {
        KeyRoom room;
        TreeKey key = tree_key(node_key(leaf, slot, &room));
        TRY(pile_add(pile, context, &key, entry_value(leaf->entries[slot], leaf->heap)));
    }
    return STATUS_OK;
}

void pile_release(EntryPile *pile) {
    window_release(&pile->entries);
    window_release(&pile->heap);
    *pile = (EntryPile){0};
}

static uint32_t count_for_leaf(const Entry *entries, size_t available, const char *heap) {
    uint32_t limit = (uint32_t)MIN(available, (size_t)BUILT_LEAF_COUNT), count = 0;
    if (!heap) return limit;
    for (size_t size = 0; count < limit && size < NODE_HEAVY_SIZE; count++) {
        if (!entry_is_inline(entries[count])) size += entry_record(entries[count], heap)->capacity;
    }
    return count;
}

static Status add_bound(LeafRun *run, Context *context, Text bytes) {
    TreeKey key = tree_key(bytes);
    return pile_add(&run->bounds, context, &key, (Text){0});
}

Status run_create(Context *context, const EntryPile *sorted, LeafRun *run) {
    const Entry *entries = pile_entries(sorted);
    const char *heap = sorted->heap.data;
    size_t total = sorted->entries.end;
    KeyRoom room, previous_room;
    for (size_t start = 0; start < total;) {
        Text bound = entry_key(entries[start], heap, &room);
        if (start > 0) {
            bound = separator_between(entry_key(entries[start - 1], heap, &previous_room), bound);
        }
        TRY(add_bound(run, context, bound));
        TRY(window_reserve(&run->leaves, context, sizeof(Child), 1));
        Node *leaf;
        TRY(node_create(context, 0, &leaf));
        *(Child *)window_push(&run->leaves, sizeof(Child), 1) = (Child){.node = leaf};
        uint32_t count = count_for_leaf(entries + start, total - start, heap);
        TRY(node_append_entries(leaf, context, entries + start, count, heap));
        start += count;
    }
    if (total == 0) return STATUS_OK;
    return add_bound(run, context, entry_key(entries[total - 1], heap, &room));
}

Status run_save(LeafRun *run, Context *context, Space *space, bool evicts) {
    if (window_count(&run->leaves) == 0) return STATUS_OK;
    TRY(node_write_children(space, context, run_leaf(run, run->leaves.first),
                            window_count(&run->leaves)));
    for (uint64_t number = run->leaves.first; evicts && number < run->leaves.end; number++) {
        node_destroy(run_leaf(run, number)->node);
        run_leaf(run, number)->node = NULL;
    }
    return STATUS_OK;
}

static int compare_bound(const LeafRun *run, uint64_t number, const TreeKey *key) {
    return entry_compare(pile_entries(&run->bounds)[number], run->bounds.heap.data, key);
}

// The first leaf that may hold this key or a later one.
static uint64_t find_leaf(const LeafRun *run, const TreeKey *key) {
    uint64_t low = run->leaves.first, high = run->leaves.end;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        if (compare_bound(run, middle + 1, key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Status run_read(const LeafRun *run, Context *context, Space *space, const TreeKey *low,
                const TreeKey *high, EntryPile *pile) {
    for (uint64_t number = low ? find_leaf(run, low) : run->leaves.first;
         number < run->leaves.end && (!high || compare_bound(run, number, high) < 0); number++) {
        const Child *child = run_leaf(run, number);
        Node *loaded = NULL;
        if (!child->node) TRY(node_read(space, context, child->extent, 0, &loaded));
        Status status = pile_add_leaf(pile, context, loaded ? loaded : child->node, low, high);
        node_destroy(loaded);
        TRY(status);
    }
    return STATUS_OK;
}

static void discard_child(Space *space, Child *child, uint32_t level) {
    Node *node = child->node;
    for (uint32_t slot = 0; level > 0 && slot < node->count; slot++) {
        discard_child(space, &node->children[slot], level - 1);
    }
    node_destroy(node);
    space_release(space, &child->extent);
}

static void discard_level(LeafRun *run, Space *space, uint32_t level) {
    for (; run->leaves.first < run->leaves.end; run->leaves.first++) {
        discard_child(space, run_leaf(run, run->leaves.first), level);
    }
    window_release(&run->leaves);
    pile_release(&run->bounds);
    *run = (LeafRun){0};
}

void run_discard(LeafRun *run, Space *space, const TreeKey *before) {
    if (!before) {
        discard_level(run, space, 0);
        return;
    }
    for (uint64_t end = find_leaf(run, before); run->leaves.first < end; run->leaves.first++) {
        discard_child(space, run_leaf(run, run->leaves.first), 0);
    }
}

// Moves the run's nodes under the last parent, and under new ones as each fills.
static Status add_to_parents(Context *context, LeafRun *run, uint32_t level, LeafRun *parents) {
    for (; run->leaves.first < run->leaves.end; run->leaves.first++) {
        KeyRoom room;
        Text bound = run_bound(run, run->leaves.first, &room);
        Node *parent =
            parents->leaves.end ? run_leaf(parents, parents->leaves.end - 1)->node : NULL;
        if (!parent || parent->count == NODE_CAPACITY) {
            TRY(add_bound(parents, context, bound));
            TRY(window_reserve(&parents->leaves, context, sizeof(Child), 1));
            TRY(node_create(context, level, &parent));
            *(Child *)window_push(&parents->leaves, sizeof(Child), 1) = (Child){.node = parent};
        }
        TRY(node_append(parent, context, bound, (Text){0}));
        parent->children[parent->count - 1] = *run_leaf(run, run->leaves.first);
    }
    return STATUS_OK;
}

Status tree_assemble(Tree *tree, Context *context, LeafRun *runs, size_t run_count) {
    Space *space = tree->forest->space;
    LeafRun nodes = {0};
    uint32_t level = 1;
    Status status = STATUS_OK;
    for (size_t i = 0; i < run_count && status == STATUS_OK; i++) {
        status = add_to_parents(context, &runs[i], level, &nodes);
    }
    while (status == STATUS_OK && nodes.leaves.end > 1) {
        LeafRun parents = {0};
        status = add_to_parents(context, &nodes, level + 1, &parents);
        discard_level(&nodes, space, level++);
        nodes = parents;
    }
    if (status == STATUS_OK && nodes.leaves.end == 1) {
        tree->root = *run_leaf(&nodes, nodes.leaves.first++);
        tree->height = level + 1;
    }
    discard_level(&nodes, space, level);
    return status;
}

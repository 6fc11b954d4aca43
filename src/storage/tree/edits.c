#include "storage/tree/edits.h"

enum { SAMPLE_COUNT = 4 * MOST_EDIT_PARTS };

static inline bool key_is_less(const TreeKey *a, const TreeKey *b) {
    if (LIKELY(a->entry.head != b->entry.head)) return a->entry.head < b->entry.head;
    return bytes_compare(a->bytes, b->bytes) < 0;
}

// Part p starts at pivot p. The first pivot is not used.
static void choose_pivots(const TreeEdits *edits, TreeKey *pivots) {
    const TreeKey *sample[SAMPLE_COUNT];
    for (uint32_t i = 0; i < SAMPLE_COUNT; i++) {
        const TreeKey *key = &edits->keys[(uint64_t)i * edits->count / SAMPLE_COUNT];
        uint32_t place = i;
        for (; place > 0 && key_is_less(key, sample[place - 1]); place--)
            sample[place] = sample[place - 1];
        sample[place] = key;
    }
    for (uint32_t part = 1; part < edits->part_count; part++) {
        pivots[part] = *sample[part * SAMPLE_COUNT / edits->part_count];
    }
}

Status tree_edits_divide(TreeEdits *edits, Arena *scratch) {
    TreeKey pivots[MOST_EDIT_PARTS];
    choose_pivots(edits, pivots);
    for (uint32_t part = 0; part < edits->part_count; part++) {
        edits->parts[part] = (EditPart){0};
        TRY(ARENA_TAKE(scratch, edits->parts[part].numbers, edits->count));
        if (part == 0) continue;
        TreeCursor cursor;
        TRY(tree_descend(edits->tree, scratch->context, &pivots[part], &cursor));
        edits->parts[part - 1].borders[1] = edits->parts[part].borders[0] = cursor.nodes[0];
    }
    for (uint32_t number = 0; number < edits->count; number++) {
        EditPart *part = edits->parts;
        for (uint32_t i = 1; i < edits->part_count; i++)
            part += !key_is_less(&edits->keys[number], &pivots[i]);
        part->numbers[part->count++] = number;
    }
    return STATUS_OK;
}

// What one round of seeks did that the threads must add up.
typedef struct {
    Extent released[SEEK_COUNT];
    uint32_t released_count, edit_count;
    size_t changed_size;
} Tally;

// A parent that is saved would have to become unsaved too.
static bool stays_in_leaf(const TreeEdits *edits, const EditPart *part, const TreeSeeks *seeks,
                          uint32_t number) {
    const Tree *tree = edits->tree;
    const Node *leaf = seeks->nodes[0][number];
    if (!leaf || leaf == part->borders[0] || leaf == part->borders[1]) return false;
    const Child *parent = tree->height == 2
                              ? &tree->root
                              : &seeks->nodes[2][number]->children[seeks->slots[2][number]];
    if (parent->extent.size > 0) return false;
    return edits->purpose == SEEK_TO_INSERT ? !leaf_is_full(leaf) : leaf->count > SPARSE_COUNT + 1;
}

static Status edit_leaf(const TreeEdits *edits, Context *context, const TreeCursor *cursor,
                        uint32_t number, Tally *tally) {
    const TreeKey *key = &edits->keys[number];
    Node *leaf = cursor->nodes[0];
    if (edits->purpose == SEEK_TO_INSERT) {
        Text value = tree_edits_value(edits, number);
        size_t size = entry_heap_size(key, value);
        if (size > 0) TRY(node_reserve(leaf, context, size));
        node_insert(leaf, cursor->slots[0], key, value);
    } else if (tree_is_at(cursor, key)) {
        node_remove(leaf, cursor->slots[0], 1);
    } else {
        return STATUS_OK;
    }
    tally->edit_count++;
    Extent *extent = &cursor->nodes[1]->children[cursor->slots[1]].extent;
    if (extent->size == 0) return STATUS_OK;
    tally->released[tally->released_count++] = *extent;
    tally->changed_size += node_size(leaf);
    *extent = (Extent){0};
    return STATUS_OK;
}

static void add_tally(const TreeEdits *edits, Tally *tally) {
    Tree *tree = edits->tree;
    uint64_t count = tally->edit_count;
    __atomic_fetch_add(&tree->entry_count, edits->purpose == SEEK_TO_INSERT ? count : -count,
                       __ATOMIC_RELAXED);
    if (tally->released_count == 0) return;
    space_release_many(tree->forest->space, tally->released, tally->released_count);
    atomic_fetch_add_explicit(&tree->forest->changed_size, tally->changed_size,
                              memory_order_relaxed);
}

Status tree_edits_apply(TreeEdits *edits, Context *context, uint32_t part_number) {
    EditPart *part = &edits->parts[part_number];
    uint32_t left_count = 0;
    Status status = STATUS_OK;
    for (uint32_t first = 0; first < part->count && status == STATUS_OK; first += SEEK_COUNT) {
        uint32_t count = MIN(part->count - first, SEEK_COUNT);
        TreeSeeks seeks;
        Tally tally = {.edit_count = 0};
        for (uint32_t i = 0; i < count; i++) seeks.keys[i] = edits->keys[part->numbers[first + i]];
        tree_seeks_find_paths(edits->tree, &seeks, count, edits->purpose);
        for (uint32_t i = 0; i < count && status == STATUS_OK; i++) {
            uint32_t number = part->numbers[first + i];
            if (!stays_in_leaf(edits, part, &seeks, i)) {
                part->numbers[left_count++] = number;
                continue;
            }
            TreeCursor cursor;
            status = tree_seeks_follow(edits->tree, context, &seeks, i, &cursor);
            if (status == STATUS_OK) status = edit_leaf(edits, context, &cursor, number, &tally);
        }
        add_tally(edits, &tally);
    }
    part->count = left_count;
    return status;
}

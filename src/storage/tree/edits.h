// storage/tree/edits.h: many inserts, or many removals, that threads make in one tree at once.
// The keys are divided into ranges. A thread changes only the leaves that lie within its range, and
// no inner node. What needs more than that, such as a split, is left for the owner to do
// afterwards.
#pragma once

#include "storage/tree/seeks.h"

enum { MOST_EDIT_PARTS = 16 };

typedef struct {
    uint32_t *numbers; // Of its keys, in order. Afterwards, of those that are left.
    uint32_t count;
    const Node *borders[2]; // The leaves that it shares with its neighbours.
} EditPart;

typedef struct {
    Tree *tree; // Its root is not a leaf.
    SeekPurpose purpose;
    const TreeKey *keys; // No two are the same.
    const Text *values;  // NULL for none.
    uint32_t count, part_count;
    EditPart parts[MOST_EDIT_PARTS];
} TreeEdits;

static inline Text tree_edits_value(const TreeEdits *edits, uint32_t number) {
    return edits->values ? edits->values[number] : (Text){"", 0};
}

// Fills in the parts.
Status tree_edits_divide(TreeEdits *edits, Arena *scratch);
// Threads may call this at once for different parts, while the owner holds the exclusive lock.
Status tree_edits_apply(TreeEdits *edits, Context *context, uint32_t part);

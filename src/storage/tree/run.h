// storage/tree/run.h: building a tree from the bottom up. Entries are gathered and sorted, cut
// into a run of leaves, and runs that follow each other are put under inner nodes.
#pragma once

#include "storage/tree/tree.h"
#include "storage/window.h"

// Zeroed, it is empty.
typedef struct {
    Window entries, heap;
} EntryPile;

static inline Entry *pile_entries(const EntryPile *pile) { return (Entry *)pile->entries.data; }

static inline Status pile_add(EntryPile *pile, Context *context, const TreeKey *key, Text value) {
    size_t size = entry_heap_size(key, value);
    Entry entry = key->entry;
    if (size > 0) {
        TRY(window_reserve(&pile->heap, context, 1, size));
        entry = entry_make(key, value, pile->heap.data, pile->heap.end);
        pile->heap.end += size;
    }
    return window_append(&pile->entries, context, &entry, sizeof entry);
}

// Adds the leaf's entries from `low` to before `high`. Either may be NULL.
Status pile_add_leaf(EntryPile *pile, Context *context, const Node *leaf, const TreeKey *low,
                     const TreeKey *high);
Status pile_sort(EntryPile *pile, Context *context);
void pile_release(EntryPile *pile);

// Zeroed, it is empty.
typedef struct {
    Window leaves;    // Of Child. Those before `first` are gone.
    EntryPile bounds; // The least key that each leaf may hold, and then the last key of all.
} LeafRun;

static inline Child *run_leaf(const LeafRun *run, uint64_t number) {
    return window_at(&run->leaves, sizeof(Child), number);
}
static inline Text run_bound(const LeafRun *run, uint64_t number, KeyRoom *room) {
    return entry_key(pile_entries(&run->bounds)[number], run->bounds.heap.data, room);
}

Status run_create(Context *context, const EntryPile *sorted, LeafRun *run);
// Writes its leaves, and may take them out of memory.
Status run_save(LeafRun *run, Context *context, Space *space, bool evicts);
// Adds its entries from `low` to before `high` to the pile. Threads may do so at once.
Status run_read(const LeafRun *run, Context *context, Space *space, const TreeKey *low,
                const TreeKey *high, EntryPile *pile);
// Frees the leaves that hold only keys before this one. NULL frees the whole run.
void run_discard(LeafRun *run, Space *space, const TreeKey *before);

// Moves the leaves of runs, which are in order, into an empty tree. The caller sets its count.
Status tree_assemble(Tree *tree, Context *context, LeafRun *runs, size_t run_count);

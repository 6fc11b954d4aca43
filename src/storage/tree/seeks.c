#include "storage/tree/seeks.h"

#include "storage/tree/search.h"

enum { ENTRIES_PER_LINE = CACHE_LINE_SIZE / sizeof(Entry) };

// The keys whose paths are still in memory, each with the heads between which its node lies.
typedef struct {
    uint32_t count;
    uint8_t numbers[SEEK_COUNT];
    Node *nodes[SEEK_COUNT];
    uint64_t heads[SEEK_COUNT], lows[SEEK_COUNT], highs[SEEK_COUNT];
    uint32_t slots[SEEK_COUNT];
} Descents;

// Finds the last child whose least head is less than the key's, with no branch to mispredict.
static void bisect_nodes(Descents *descents) {
    uint32_t lasts[SEEK_COUNT], any_last = 1;
    for (uint32_t i = 0; i < descents->count; i++) {
        any_last |= lasts[i] = descents->nodes[i]->count - 1u;
        descents->slots[i] = 0;
    }
    for (uint32_t step = 1u << (31 - __builtin_clz(any_last)); step > 0; step /= 2) {
        for (uint32_t i = 0; i < descents->count; i++) {
            uint32_t slot = descents->slots[i], probe = MIN(slot + step, lasts[i]);
            uint32_t is_less = descents->nodes[i]->entries[probe].head < descents->heads[i];
            descents->slots[i] = slot + ((probe - slot) & -is_less);
        }
    }
}

static void enter_children(Descents *descents, TreeSeeks *seeks, uint32_t level) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < descents->count; i++) {
        Node *node = descents->nodes[i];
        uint8_t number = descents->numbers[i];
        uint32_t slot = search_ties(node, descents->slots[i] + 1, &seeks->keys[number], 1) - 1;
        Node *child = atomic_load_explicit(&node->children[slot].node, memory_order_acquire);
        __builtin_prefetch(child);
        seeks->nodes[level][number] = node;
        seeks->slots[level][number] = (uint8_t)slot;
        descents->numbers[kept] = number;
        descents->nodes[kept] = child;
        descents->heads[kept] = descents->heads[i];
        descents->lows[kept] = slot > 0 ? node->entries[slot].head : descents->lows[i];
        descents->highs[kept] =
            slot + 1 < node->count ? node->entries[slot + 1].head : descents->highs[i];
        kept += child != NULL;
    }
    descents->count = kept;
}

static void guess_slots(Descents *descents, bool guesses_well) {
    for (uint32_t i = 0; i < descents->count; i++) {
        const Node *leaf = descents->nodes[i];
        uint64_t head = descents->heads[i], low = descents->lows[i], high = descents->highs[i];
        float share = low == 0 || high == UINT64_MAX ? share_of_node(leaf, 0, head)
                                                     : share_of_range(head, low, high);
        uint32_t slot = descents->slots[i] = slot_at_share(leaf, 0, share);
        const char *place = (const char *)&leaf->entries[slot];
        __builtin_prefetch(place);
        __builtin_prefetch(place - (guesses_well ? sizeof(Entry) : CACHE_LINE_SIZE));
        __builtin_prefetch(place + (guesses_well ? sizeof(Entry) : CACHE_LINE_SIZE));
    }
}

static ALWAYS_INLINE void prefetch_for(const Node *leaf, uint32_t slot, SeekPurpose purpose) {
    for (uint32_t moved = slot + ENTRIES_PER_LINE;
         purpose != SEEK_TO_READ && moved < leaf->count + (uint32_t)ENTRIES_PER_LINE;
         moved += ENTRIES_PER_LINE) {
        __builtin_prefetch(&leaf->entries[MIN(moved, NODE_CAPACITY - 1u)], 1);
    }
    if (!leaf->heap) return;
    Entry entry = leaf->entries[MIN(slot, leaf->count - 1u)];
    if (purpose != SEEK_TO_INSERT && entry_is_inline(entry)) return;
    const char *record = purpose == SEEK_TO_INSERT ? leaf->heap + leaf->heap_size
                                                   : (const char *)entry_record(entry, leaf->heap);
    __builtin_prefetch(record);
    __builtin_prefetch(record + CACHE_LINE_SIZE);
}

void tree_seeks_find_paths(const Tree *tree, TreeSeeks *seeks, uint32_t count,
                           SeekPurpose purpose) {
    Node *root = atomic_load_explicit(&tree->root.node, memory_order_acquire);
    Descents descents;
    descents.count = root ? count : 0;
    seeks->shape = tree->shape;
    seeks->height = tree->height;
    for (uint32_t i = 0; i < count; i++) {
        seeks->nodes[0][i] = NULL;
        descents.numbers[i] = (uint8_t)i;
        descents.nodes[i] = root;
        descents.heads[i] = seeks->keys[i].entry.head;
        descents.lows[i] = 0;
        descents.highs[i] = UINT64_MAX;
    }
    for (uint32_t level = tree->height - 1; level > 0; level--) {
        bisect_nodes(&descents);
        enter_children(&descents, seeks, level);
    }
    guess_slots(&descents, seeks->keys[0].is_number);
    for (uint32_t i = 0; i < descents.count; i++) {
        Node *leaf = descents.nodes[i];
        uint32_t slot = search_heads(leaf, 0, descents.heads[i], descents.slots[i]);
        seeks->nodes[0][descents.numbers[i]] = leaf;
        seeks->slots[0][descents.numbers[i]] = (uint8_t)slot;
        prefetch_for(leaf, slot, purpose);
    }
}

// The nodes that were found may be gone, so this follows the slots from the root.
static bool follow_changed_path(const Tree *tree, const TreeSeeks *seeks, uint32_t number,
                                TreeCursor *cursor) {
    Node *node = tree->root.node;
    for (uint32_t level = tree->height; node && level-- > 1;) {
        uint8_t slot = seeks->slots[level][number];
        cursor->nodes[level] = node;
        cursor->slots[level] = slot;
        node = slot < node->count ? node->children[slot].node : NULL;
    }
    cursor->nodes[0] = node;
    return tree_leaf_covers(cursor, &seeks->keys[number]);
}

Status tree_seeks_follow(Tree *tree, Context *context, const TreeSeeks *seeks, uint32_t number,
                         TreeCursor *cursor) {
    const TreeKey *key = &seeks->keys[number];
    if (UNLIKELY(!seeks->nodes[0][number] || tree->height != seeks->height)) {
        return tree_seek(tree, context, key, cursor);
    }
    cursor->is_in_last_leaf = false;
    if (tree->shape == seeks->shape) {
        for (uint32_t level = 0; level < tree->height; level++) {
            cursor->nodes[level] = seeks->nodes[level][number];
            cursor->slots[level] = seeks->slots[level][number];
        }
    } else if (!follow_changed_path(tree, seeks, number, cursor)) {
        return tree_seek(tree, context, key, cursor);
    }
    Node *leaf = cursor->nodes[0];
    note_use(leaf);
    cursor->slots[0] =
        (uint8_t)search_node(leaf, 0, key, 0, MIN(seeks->slots[0][number], leaf->count));
    return STATUS_OK;
}

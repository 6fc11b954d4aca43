// storage/tree/node.h: the nodes of a B+tree whose keys and values are runs of bytes.
// An entry takes 16 bytes. A short key with no value lies inside it, as a big-endian number, so
// that integer keys are searched and sorted with no other memory. Any other has a Record.
#pragma once

#include "storage/disk/space.h"

enum { CACHE_LINE_SIZE = 64 };
enum { NODE_CAPACITY = 64, ENTRY_INLINE_SIZE = 15, ENTRY_HAS_RECORD = 0xFF };

typedef struct {
    uint64_t head; // The key's first 8 bytes, padded with zeros.
    uint64_t tail; // The next 7 and the size; or the record's place, and ENTRY_HAS_RECORD.
} Entry;

typedef struct {
    uint32_t key_size, value_size;
    uint32_t capacity; // Never shrinks, so that undoing an update needs no memory.
    char bytes[];
} Record;

// A key to search for. 16 bytes from its start are readable.
typedef struct {
    Entry entry;
    Text bytes;
    bool is_number; // All the tree's keys are 8 bytes, so heads decide. A search needs no `bytes`.
} TreeKey;

// Where the bytes of a short key are put together.
typedef struct {
    char bytes[sizeof(Entry) + sizeof(uint64_t)]; // A word is loaded from near the key's end.
} KeyRoom;

typedef struct Node Node;

typedef struct {
    Node *_Atomic node; // NULL while it is only on disk.
    Extent extent;      // Empty while it is only in memory, and so then is its parent's.
} Child;

struct Node {
    uint16_t count;
    uint8_t level; // Zero for a leaf.
    bool was_read; // It may hold values that came from a file.
    atomic_bool was_used;
    uint64_t last_write; // Its version. Undo needs a leaf in memory until that is committed.
    char *heap;
    size_t heap_size, heap_capacity;
    // In an inner node, the least key that each child may hold. The first is not consulted.
    Entry entries[NODE_CAPACITY];
    Child children[];
};

static inline uint64_t load_big_endian(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return __builtin_bswap64(word);
}

static inline void store_big_endian(char *bytes, uint64_t number) {
    number = __builtin_bswap64(number);
    memcpy(bytes, &number, sizeof number);
}

// The first `size` of 8 readable bytes, padded with zeros.
static inline uint64_t load_leading_bytes(const char *bytes, size_t size) {
    uint64_t word = load_big_endian(bytes);
    return size >= 8 ? word : word & ~(UINT64_MAX >> (size * 8));
}

static inline TreeKey tree_key(Text bytes) {
    Entry entry = {load_leading_bytes(bytes.data, bytes.size), ENTRY_HAS_RECORD};
    if (bytes.size <= ENTRY_INLINE_SIZE) {
        entry.tail = bytes.size;
        if (bytes.size > 8) entry.tail |= load_leading_bytes(bytes.data + 8, bytes.size - 8);
    }
    return (TreeKey){entry, bytes};
}

static inline bool entry_is_inline(Entry entry) { return (uint8_t)entry.tail != ENTRY_HAS_RECORD; }

static inline Record *entry_record(Entry entry, const char *heap) {
    return (Record *)(heap + (entry.tail >> 8));
}

static inline size_t record_size(size_t capacity) { return align_up(sizeof(Record) + capacity, 4); }

static inline Text entry_key(Entry entry, const char *heap, KeyRoom *room) {
    if (!entry_is_inline(entry)) {
        const Record *record = entry_record(entry, heap);
        return (Text){record->bytes, record->key_size};
    }
    store_big_endian(room->bytes, entry.head);
    store_big_endian(room->bytes + 8, entry.tail);
    return (Text){room->bytes, (uint8_t)entry.tail};
}

static inline Text entry_value(Entry entry, const char *heap) {
    if (entry_is_inline(entry)) return (Text){"", 0};
    const Record *record = entry_record(entry, heap);
    return (Text){record->bytes + record->key_size, record->value_size};
}

// How much heap an entry takes.
static inline size_t entry_heap_size(const TreeKey *key, Text value) {
    if (value.size == 0 && entry_is_inline(key->entry)) return 0;
    return record_size(key->bytes.size + value.size);
}

// Writes the record, if one is needed, at `offset` in the heap.
Entry entry_make(const TreeKey *key, Text value, char *heap, size_t offset);

int bytes_compare(Text a, Text b);
int entry_compare_bytes(Entry entry, const char *heap, Text key);

static inline int entry_compare(Entry entry, const char *heap, const TreeKey *key) {
    if (entry.head != key->entry.head) return entry.head < key->entry.head ? -1 : 1;
    if (key->is_number) return 0;
    if (entry_is_inline(entry) && entry_is_inline(key->entry)) {
        return (entry.tail > key->entry.tail) - (entry.tail < key->entry.tail);
    }
    return entry_compare_bytes(entry, heap, key->bytes);
}

static inline int node_compare(const Node *node, uint32_t slot, const TreeKey *key) {
    return entry_compare(node->entries[slot], node->heap, key);
}

static inline Text node_key(const Node *node, uint32_t slot, KeyRoom *room) {
    return entry_key(node->entries[slot], node->heap, room);
}

Status node_create(Context *context, uint32_t level, Node **node);
void node_destroy(Node *node); // Not its children. Takes NULL.
size_t node_size(const Node *node);

// Makes room for `size` more bytes of records, which may move the others.
Status node_reserve(Node *node, Context *context, size_t size);
// The node has a free slot, and room. An inner node's new child is left for the caller to set.
void node_insert(Node *node, uint32_t slot, const TreeKey *key, Text value);
Status node_append(Node *node, Context *context, Text key, Text value);
void node_remove(Node *node, uint32_t slot, uint32_t count);
// Needs memory only for a value longer than any that the entry has had.
Status node_set_value(Node *node, Context *context, uint32_t slot, Text value);
// Appends copies of entries whose records lie in `heap`, and leaves room to fill the node with more
// like them. It does not copy children.
Status node_append_entries(Node *node, Context *context, const Entry *entries, uint32_t count,
                           const char *heap);
// Whether its records are so large that it should hold no more.
bool node_is_heavy(const Node *node);
enum { NODE_HEAVY_SIZE = 16 * 1024 };
// In full leaves, nearly each of the first scattered writes would cause a split.
enum { BUILT_LEAF_COUNT = NODE_CAPACITY - NODE_CAPACITY / 8 };
enum { SPARSE_COUNT = NODE_CAPACITY / 4 }; // A leaf with no more entries tries to join a neighbour.

static inline bool leaf_is_full(const Node *leaf) {
    return leaf->count == NODE_CAPACITY ||
           (leaf->heap_size > NODE_HEAVY_SIZE && node_is_heavy(leaf));
}

// The shortest prefix of `right` that is greater than `left`.
Text separator_between(Text left, Text right);

// Writes the children that are only in memory. Their own children are on disk.
Status node_write_children(Space *space, Context *context, Child *children, size_t count);
Status node_read(Space *space, Context *context, Extent extent, uint32_t level, Node **node);

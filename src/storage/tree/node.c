#include "storage/tree/node.h"

#include "storage/tree/search.h"

Entry entry_make(const TreeKey *key, Text value, char *heap, size_t offset) {
    if (entry_heap_size(key, value) == 0) return key->entry;
    Record *record = (Record *)(heap + offset);
    record->key_size = (uint32_t)key->bytes.size;
    record->value_size = (uint32_t)value.size;
    record->capacity = record->key_size + record->value_size;
    copy_bytes(record->bytes, key->bytes.data, key->bytes.size);
    copy_bytes(record->bytes + key->bytes.size, value.data, value.size);
    return (Entry){key->entry.head, offset << 8 | ENTRY_HAS_RECORD};
}

int bytes_compare(Text a, Text b) {
    int order = memcmp(a.data, b.data, MIN(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

int entry_compare_bytes(Entry entry, const char *heap, Text key) {
    KeyRoom room;
    return bytes_compare(entry_key(entry, heap, &room), key);
}

uint32_t node_bisect_ties(const Node *node, uint32_t low, const TreeKey *key, int bias) {
    uint32_t high = low + 1;
    while (high < node->count && node->entries[high].head == key->entry.head) high++;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (node_compare(node, middle, key) < bias) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

Text separator_between(Text left, Text right) {
    size_t size = 0;
    while (size < left.size && size < right.size && left.data[size] == right.data[size]) size++;
    return (Text){right.data, MIN(size + 1, right.size)};
}

static size_t bare_size(uint32_t level) {
    return sizeof(Node) + (level > 0 ? NODE_CAPACITY * sizeof(Child) : 0);
}

Status node_create(Context *context, uint32_t level, Node **node) {
    *node = memory_allocate(context->memory, bare_size(level), context->error);
    if (!*node) return STATUS_FAILED;
    memset(*node, 0, offsetof(Node, entries));
    (*node)->level = (uint8_t)level;
    return STATUS_OK;
}

void node_destroy(Node *node) {
    if (!node) return;
    memory_free(node->heap);
    memory_free(node);
}

size_t node_size(const Node *node) { return bare_size(node->level) + node->heap_capacity; }

static size_t stored_size(Entry entry, const char *heap) {
    return entry_is_inline(entry) ? 0 : record_size(entry_record(entry, heap)->capacity);
}

static size_t records_size(const Entry *entries, uint32_t count, const char *heap) {
    size_t size = 0;
    for (uint32_t i = 0; heap && i < count; i++) size += stored_size(entries[i], heap);
    return size;
}

bool node_is_heavy(const Node *node) {
    return node->heap_size > NODE_HEAVY_SIZE && node->count > 1 &&
           records_size(node->entries, node->count, node->heap) > NODE_HEAVY_SIZE;
}

// Copies the records of the entries from `slot` on to the end of the node's own heap.
static void adopt_records(Node *node, uint32_t slot, const char *heap) {
    for (; heap && slot < node->count; slot++) {
        Entry *entry = &node->entries[slot];
        size_t size = stored_size(*entry, heap);
        if (size == 0) continue;
        memcpy(node->heap + node->heap_size, entry_record(*entry, heap), size);
        entry->tail = node->heap_size << 8 | ENTRY_HAS_RECORD;
        node->heap_size += size;
    }
}

static Status repack(Node *node, Context *context, size_t capacity) {
    char *old_heap = node->heap, *heap = memory_allocate(context->memory, capacity, context->error);
    if (!heap) return STATUS_FAILED;
    node->heap = heap;
    node->heap_size = 0;
    node->heap_capacity = capacity;
    adopt_records(node, 0, old_heap);
    memory_free(old_heap);
    return STATUS_OK;
}

Status node_reserve(Node *node, Context *context, size_t size) {
    if (node->heap_size + size <= node->heap_capacity) return STATUS_OK;
    size_t needed = records_size(node->entries, node->count, node->heap) + size;
    size_t full = needed / (node->count + 1u) * NODE_CAPACITY;
    size_t roomy = MIN(MIN(needed * 4, full), (size_t)NODE_HEAVY_SIZE);
    return repack(node, context, MAX(needed + needed / 8, roomy));
}

void node_insert(Node *node, uint32_t slot, const TreeKey *key, Text value) {
    size_t later = node->count++ - slot;
    if (later > 0) memmove(&node->entries[slot + 1], &node->entries[slot], later * sizeof(Entry));
    if (node->level > 0) {
        memmove(&node->children[slot + 1], &node->children[slot], later * sizeof(Child));
    }
    node->entries[slot] = entry_make(key, value, node->heap, node->heap_size);
    node->heap_size += entry_heap_size(key, value);
}

Status node_append(Node *node, Context *context, Text key, Text value) {
    TreeKey made = tree_key(key);
    TRY(node_reserve(node, context, entry_heap_size(&made, value)));
    node_insert(node, node->count, &made, value);
    return STATUS_OK;
}

void node_remove(Node *node, uint32_t slot, uint32_t count) {
    node->count = (uint16_t)(node->count - count);
    size_t later = node->count - slot;
    memmove(&node->entries[slot], &node->entries[slot + count], later * sizeof(Entry));
    if (node->level > 0) {
        memmove(&node->children[slot], &node->children[slot + count], later * sizeof(Child));
    }
}

Status node_set_value(Node *node, Context *context, uint32_t slot, Text value) {
    Entry *entry = &node->entries[slot];
    KeyRoom room;
    size_t size = node_key(node, slot, &room).size + value.size;
    if (entry_is_inline(*entry) || size > entry_record(*entry, node->heap)->capacity) {
        TRY(node_reserve(node, context, record_size(size)));
        TreeKey key = tree_key(node_key(node, slot, &room));
        *entry = entry_make(&key, value, node->heap, node->heap_size);
        node->heap_size += entry_heap_size(&key, value);
        return STATUS_OK;
    }
    Record *record = entry_record(*entry, node->heap);
    record->value_size = (uint32_t)value.size;
    copy_bytes(record->bytes + record->key_size, value.data, value.size);
    return STATUS_OK;
}

Status node_append_entries(Node *node, Context *context, const Entry *entries, uint32_t count,
                           const char *heap) {
    size_t size = records_size(entries, count, heap);
    if (node->heap_size + size > node->heap_capacity) {
        size_t needed = records_size(node->entries, node->count, node->heap) + size;
        size_t full = needed * NODE_CAPACITY / (node->count + count);
        TRY(repack(node, context, MAX(needed, MIN(full, (size_t)NODE_HEAVY_SIZE))));
    }
    uint32_t slot = node->count;
    memcpy(&node->entries[slot], entries, count * sizeof *entries);
    node->count = (uint16_t)(slot + count);
    if (size > 0) adopt_records(node, slot, heap);
    return STATUS_OK;
}

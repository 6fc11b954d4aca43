// Sorts entries by radix, from the highest bits in which their heads differ.
#include <stdlib.h>

#include "storage/tree/run.h"

enum { FEW_ENTRIES = 24, RADIX_BITS = 10, DEEPEST_RADIX = 64 };

// While a range is sorted at some depth, its heads hold the 8 bytes of each key from there on.
static uint64_t head_at(Entry entry, const char *heap, size_t depth) {
    if (entry_is_inline(entry)) return depth == 8 ? entry.tail >> 8 << 8 : 0;
    const Record *record = entry_record(entry, heap);
    if (record->key_size <= depth) return 0;
    return load_leading_bytes(record->bytes + depth, record->key_size - depth);
}

// Of entries whose first 8 bytes are the same.
static int compare_rest(const void *left, const void *right, void *heap) {
    Entry a = *(const Entry *)left, b = *(const Entry *)right;
    if (entry_is_inline(a) && entry_is_inline(b)) return (a.tail > b.tail) - (a.tail < b.tail);
    KeyRoom a_room, b_room;
    Text a_key = entry_key(a, heap, &a_room), b_key = entry_key(b, heap, &b_room);
    if (MIN(a_key.size, b_key.size) <= 8)
        return (a_key.size > b_key.size) - (a_key.size < b_key.size);
    return bytes_compare((Text){a_key.data + 8, a_key.size - 8},
                         (Text){b_key.data + 8, b_key.size - 8});
}

static inline bool is_less(const Entry *a, const Entry *b, char *heap) {
    return a->head != b->head ? a->head < b->head : compare_rest(a, b, heap) < 0;
}

static bool is_sorted(const Entry *entries, size_t count, char *heap) {
    for (size_t i = 1; i < count; i++) {
        if (is_less(&entries[i], &entries[i - 1], heap)) return false;
    }
    return true;
}

static void sort_few(Entry *entries, size_t count, char *heap) {
    for (size_t i = 1; i < count; i++) {
        Entry entry = entries[i];
        size_t at = i;
        for (; at > 0 && is_less(&entry, &entries[at - 1], heap); at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

static void sort_range(Entry *entries, Entry *spare, size_t count, char *heap, size_t depth);

static void sort_equal_heads(Entry *entries, Entry *spare, size_t count, char *heap, size_t depth) {
    if (is_sorted(entries, count, heap)) return;
    if (depth == DEEPEST_RADIX) {
        qsort_r(entries, count, sizeof *entries, compare_rest, heap);
        return;
    }
    uint64_t head = entries[0].head;
    for (size_t i = 0; i < count; i++) entries[i].head = head_at(entries[i], heap, depth + 8);
    sort_range(entries, spare, count, heap, depth + 8);
    for (size_t i = 0; i < count; i++) entries[i].head = head;
}

static void sort_range(Entry *entries, Entry *spare, size_t count, char *heap, size_t depth) {
    if (count <= FEW_ENTRIES) {
        sort_few(entries, count, heap);
        return;
    }
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, entries[i].head);
        greatest = MAX(greatest, entries[i].head);
    }
    if (least == greatest) {
        sort_equal_heads(entries, spare, count, heap, depth);
        return;
    }
    int bits = MIN(RADIX_BITS, 63 - __builtin_clzll(count));
    int shift = MAX(0, 64 - __builtin_clzll(greatest - least) - bits);
    size_t bucket_count = ((greatest - least) >> shift) + 1;
    uint32_t ends[(1 << RADIX_BITS) + 1];
    memset(ends, 0, (bucket_count + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++) ends[((entries[i].head - least) >> shift) + 1]++;
    for (size_t bucket = 1; bucket < bucket_count; bucket++) ends[bucket] += ends[bucket - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[(entries[i].head - least) >> shift]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (size_t bucket = 0, start = 0; bucket < bucket_count; start = ends[bucket++]) {
        size_t size = ends[bucket] - start;
        if (size > 1) sort_range(entries + start, spare + start, size, heap, depth);
    }
}

Status pile_sort(EntryPile *pile, Context *context) {
    size_t count = pile->entries.end;
    if (is_sorted(pile_entries(pile), count, pile->heap.data)) return STATUS_OK;
    Entry *spare = memory_allocate(context->memory, count * sizeof *spare, context->error);
    if (!spare) return STATUS_FAILED;
    sort_range(pile_entries(pile), spare, count, pile->heap.data, 0);
    memory_free(spare);
    return STATUS_OK;
}

// storage/index/index.h: an index is a tree with an entry for each stored row that it covers.
// - The key is the row's keys and then its id, and the value is its included columns.
// - A dead row's entry stays until the row is purged. Whoever reads one asks the table's history.
// - Among the rows with one unique key, only the latest can exist once a statement has ended.
#pragma once

#include "storage/row/key.h"
#include "storage/table/stored.h"
#include "storage/tree/run.h"
#include "storage/tree/seeks.h"

enum { INDEX_MAX_KEYS = 64, ID_SIZE = 6 };
// Set beside the id when the key has a NULL that makes it differ from every other.
#define ID_EXEMPT (UINT64_C(1) << ROW_ID_BITS)
#define KEY_IS_COMPUTED UINT32_MAX

struct Index {
    Tree tree;
    Table *table;
    Index *next;
    IndexLayout layout;
    NumberList positions;    // Of every column that it reads.
    uint32_t *key_positions; // Of each key's column, or KEY_IS_COMPUTED.
    const Program *keys;     // NULL if all are bare columns.
    const Program *predicate;
    RowFormat included;
    // It lacks the rows, and the old values, that were gone when it was built.
    RowId complete_first;
    uint64_t complete_changes;
    atomic_bool has_conflicts;

    ObjectId id;
    Lifetime life;
    Text definition; // The layout, as it is stored.
    Arena arena;
};

// definition.c
Status index_allocate(Table *table, Context *context, const IndexLayout *layout, Index **index);
// Sets `has_failed` on the reader if the definition is malformed.
Status index_decode(Table *table, Context *context, Reader *reader, Index **index);
void index_free(Index *index, Context *context); // With a context, its extents go too.
// Fails with 23505, and names the key that the row has at that version.
Status index_report_duplicate(Index *index, Context *context, Version version, RowId id);

static inline bool index_is_complete_at(const Index *index, const Step *step) {
    return step->change_end >= index->complete_changes && step->first >= index->complete_first;
}

static inline void key_append_id(KeyBuffer *key, uint64_t id) {
    store_big_endian(key->data + key->size, id << (64 - 8 * ID_SIZE));
    key->size += ID_SIZE;
}

// These take an entry's whole key.
static inline Text key_without_id(Text key) {
    return (Text){key.data, key.size - MIN(key.size, (size_t)ID_SIZE)};
}
static inline uint64_t key_id_and_flag(Text key) {
    return load_big_endian(key.data + key_without_id(key).size) >> (64 - 8 * ID_SIZE);
}
static inline RowId key_row_id(Text key) { return (RowId)(key_id_and_flag(key) & (ID_EXEMPT - 1)); }
static inline RowId entry_row_id(Entry entry, const char *heap) {
    if (!entry_is_inline(entry)) {
        const Record *record = entry_record(entry, heap);
        return key_row_id((Text){record->bytes, record->key_size});
    }
    UInt128 bytes = (UInt128)entry.head << 64 | entry.tail;
    return (RowId)((uint64_t)(bytes >> (-8 * entry.tail & 127)) & (ID_EXEMPT - 1));
}
// Whether the entry starts with the key's first `size` bytes.
static inline bool entry_has_prefix(Entry entry, const char *heap, const TreeKey *key,
                                    size_t size) {
    uint64_t difference = entry.head ^ key->entry.head;
    if (size < sizeof difference) return (difference & ~(UINT64_MAX >> (8 * size))) == 0;
    if (difference != 0) return false;
    KeyRoom room;
    Text bytes = entry_key(entry, heap, &room);
    return bytes.size >= size && memcmp(bytes.data, key->bytes.data, size) == 0;
}
static inline bool keys_collide(Text a, Text b) {
    return !(key_id_and_flag(a) & ID_EXEMPT) && text_equal(key_without_id(a), key_without_id(b));
}

// entries.c
// What a batch of the table's rows adds to an index.
typedef struct {
    const Index *index;
    uint32_t count;
    const Row *rows; // Which of the batch's rows each entry is for. NULL for all, in order.
    const Vector *keys[INDEX_MAX_KEYS];
    Text *values;     // NULL if there are no included columns.
    const RowId *ids; // Of the batch's rows. NULL if they count up from `first_id`.
    RowId first_id;
} IndexRows;

// The caller then sets the ids.
Status index_rows_prepare(const Index *index, Arena *scratch, const Batch *batch, IndexRows *rows);
// Makes the keys of `count` entries from `first` on.
Status index_rows_keys(const IndexRows *rows, Context *context, uint32_t first, uint32_t count,
                       KeyBuffer *keys);
static inline Row index_rows_row(const IndexRows *rows, uint32_t number) {
    return rows->rows ? rows->rows[number] : number;
}
static inline Text index_rows_value(const IndexRows *rows, uint32_t number) {
    return rows->values ? rows->values[number] : (Text){"", 0};
}

// The caller holds the table's exclusive lock for the next four, or is building the index.
// The lock keeps others from evicting the tree, so a long write does that itself.
Status index_relieve(Index *index, Context *context);
// `*rival` is the latest other row with this unique key, or -1.
Status index_insert_entry(Index *index, Context *context, Text key, Text value, RowId *rival);
Status index_insert_rows(Transaction *transaction, Index *index, const Batch *batch,
                         RowId first_id);
// Passes over rows that have no entry.
Status index_remove_rows(Index *index, Arena *scratch, const Batch *batch, const RowId *ids);
Status index_note_rival(Transaction *transaction, Index *index, RowId rival);
// Goes through the whole index, and takes the lock itself.
Status index_remove_ids(Index *index, Context *context, RowId first, RowId end);

// build.c
// Makes a tree of the rows that a step sees from an id on, in parallel. The caller holds no lock.
Status index_build_tree(Index *index, Context *context, const Step *step, RowId first, Tree *tree);
// Adds the rows from an id on, which have no entries yet.
Status index_add_range(Transaction *transaction, Index *index, RowId first);

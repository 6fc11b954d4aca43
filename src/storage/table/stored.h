// storage/table/stored.h: what a table consists of.
// - A row lies in the sealed group whose range holds its id, or else in the tail, a tree by id.
//   The two layouts differ only in that a clustered table's tail is never sealed.
// - Rows and index entries carry no versions. The history says which of them a version sees.
// - Undoing an insert only moves the end of the visible ids back. What lies past that end is swept
//   away before the next insert.
// - Only the holder of the turn changes a table, under its exclusive lock. That thread may read all
//   but the trees, which eviction also changes, with no lock.
#pragma once

#include "storage/scan.h"
#include "storage/table/group.h"
#include "storage/table/history.h"
#include "storage/tree/tree.h"

enum { SMALL_GROUP_ROWS = 1 << 13 }; // Fewer rows are not worth a group of their own.

// The versions that see a table or an index.
typedef struct {
    Version created, dropped; // `dropped` is LATEST_VERSION until it is.
    bool is_undone;           // Its creation was rolled back, at version `dropped`.
} Lifetime;

static inline bool lifetime_is_current(const Lifetime *life) {
    return life->dropped == LATEST_VERSION;
}

// Setting or dropping a cursor adds one of these, so older snapshots still find the old place.
typedef struct {
    uint64_t owner;
    Version version; // LATEST_VERSION for a drop.
    Version written;
} CursorRecord;

// A part of the history that is on disk.
typedef struct {
    uint64_t step_end;
    Extent extent;
} HistoryChunk;

struct Table {
    pthread_rwlock_t lock;
    History history;
    Tree tail;
    Window groups; // Of RowGroup pointers, in order of id, numbered from zero.
    RowFormat format;
    Storage *storage;
    Index *indexes, *clustering;
    _Atomic uint64_t row_count, last_change, sealed_size;
    Version readable_from;          // Purging has begun to remove what earlier versions saw.
    uint64_t revision;              // Rises with every write, and with every undo.
    RowId stored_first, stored_end; // Rows and index entries have no id outside these.

    ObjectId id;
    Lifetime life;
    bool is_temporary;
    atomic_bool holds_leaves; // The tail must stay in memory.
    Window chunks;
    Window cursors; // Numbered from zero. The settled ones come first, one for each owner.
    size_t settled_cursor_count;
    bool has_new_cursors;
    Version oldest_cursor;
    uint64_t listing_mark;  // Of the last list of tables that it was put in.
    uint64_t tidied_length; // How many steps and writes there had been when it was last tidied.
    bool was_loaded; // The last commit inserted many rows, so few of them are likely to be hot.
    bool is_untidy, has_purged_groups;
    Table *next_untidy;

    pthread_mutex_t sample_lock;
    struct Sample *sample;
    Arena arena;
};

static inline void table_lock_shared(Table *table) { pthread_rwlock_rdlock(&table->lock); }
static inline void table_lock(Table *table) { pthread_rwlock_wrlock(&table->lock); }
static inline void table_unlock(Table *table) { pthread_rwlock_unlock(&table->lock); }

static inline RowGroup *table_group(const Table *table, size_t number) {
    return ((RowGroup **)table->groups.data)[number];
}
static inline size_t table_group_count(const Table *table) { return table->groups.end; }

enum { FEW_GROUPS = 16 };

// The number of the first group that ends after the id, or the count of groups.
static inline size_t table_search_groups(const Table *table, RowId id) {
    size_t low = 0, high = table_group_count(table);
    if (high == 0 || table_group(table, high - 1)->end <= id) return high;
    // Most groups are of one size, and each that is looked at may miss the cache.
    RowId first = table_group(table, 0)->first, end = table_group(table, high - 1)->end;
    if (high > FEW_GROUPS && id >= first) {
        size_t guess =
            MIN((size_t)((float)(id - first) / (float)(end - first) * (float)high), high - 2);
        guess += table_group(table, guess)->end <= id;
        if (table_group(table, guess)->first <= id && id < table_group(table, guess)->end)
            return guess;
    }
    for (size_t count = high; count > 1; count -= count / 2) {
        low += table_group(table, low + count / 2 - 1)->end <= id ? count / 2 : 0;
    }
    return low;
}

// NULL for an id that belongs in the tail.
static inline RowGroup *table_group_of(const Table *table, RowId id) {
    size_t number = table_search_groups(table, id);
    if (number == table_group_count(table)) return NULL;
    return table_group(table, number)->first <= id ? table_group(table, number) : NULL;
}

static inline TreeKey tail_key(RowId id, KeyRoom *room) {
    store_big_endian(room->bytes, (uint64_t)id);
    return (TreeKey){{(uint64_t)id, sizeof id}, {room->bytes, sizeof id}, true};
}

Status table_find_older_step(const Table *table, Error *error, Version version, Step *step);
// Fails with 72000 if the version has been forgotten.
static inline Status table_find_step(const Table *table, Error *error, Version version,
                                     Step *step) {
    *step = *history_latest(&table->history);
    return step->version <= version ? STATUS_OK
                                    : table_find_older_step(table, error, version, step);
}

// Whether a stored row exists now, or is being inserted.
static inline bool table_has_row(const Table *table, RowId id) {
    return id >= history_latest(&table->history)->first &&
           !history_find_delete(&table->history, id);
}

// table.c
Status table_allocate(Storage *storage, Context *context, TypeList types, Step base, Table **table);
void table_free(Table *table, Context *context); // With a context, its extents go too.
void table_insert_group(Table *table, size_t number, RowGroup *group); // Room was reserved.
void table_retire_groups(Table *table, size_t number, size_t count);
// Keeps only the chunks that lie within these steps, and hold one after the first.
void table_release_chunks(Table *table, uint64_t first_step, uint64_t step_end);
Status table_report_damage(const Table *table, Context *context, const char *what);

// write.c
// A write adds its undo, takes the exclusive lock, opens the step of its version, and closes it.
Status table_add_undo(Transaction *transaction, Table *table);
Status table_open_step(Transaction *transaction, Table *table, Step **step);
void table_close_step(Table *table);
// These two move `stored_end`, under the lock. The rows show once a step's end is moved too.
Status table_claim_ids(Table *table, Context *context, uint64_t count);
Status table_append_rows(Table *table, Context *context, const Text *rows, uint32_t count);
// Updates a row of the tail in place, whatever the indexes hold.
Status table_overwrite(Transaction *transaction, Table *table, RowId id, Text row);
void table_undo(Table *table, Context *context, uint64_t step_end, const Step *step);

// cursor.c
void table_forget_cursors(Table *table, Version horizon);

// purge.c
// Removes what lies past the visible ids. Only the holder of the turn calls these.
Status table_sweep_undone(Table *table, Arena *scratch);
// Forgets the versions before this one, and removes the rows that only they saw.
Status table_purge(Table *table, Arena *scratch, Version horizon);

// seal.c
// Seals a long tail, and rewrites groups that are mostly dead. Every write to it is committed.
Status table_compact(Table *table, Arena *scratch);
bool table_has_long_tail(const Table *table);

// statistics.c
void table_forget_sample(Table *table);

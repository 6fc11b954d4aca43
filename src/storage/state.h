// storage/state.h: a storage and a transaction, as the rest of this folder sees them.
#pragma once

#include "storage/naming.h"
#include "storage/table/stored.h"

typedef struct Disk Disk;

typedef struct {
    ObjectId id;
    Table *table;
    Index *index; // NULL for the table itself.
} StoredObject;

struct Storage {
    const FileSystem *files;
    Memory *memory;
    Disk *disk; // NULL in memory.
    Forest forest;
    GroupCache cache;

    pthread_mutex_t lock; // Guards the pins and the turn.
    pthread_cond_t committed;
    VersionPin pins; // The head of a ring.
    Transaction *writer, *first_waiter;
    uint32_t commit_waiter_count;
    _Atomic Version visible, latest; // Of commits. The latest may still wait for its sync.

    // Only the holder of the turn changes the rest.
    pthread_mutex_t objects_lock;
    Window objects; // In order of id, numbered from zero.
    ObjectId next_id;
    Version last_version;
    uint64_t last_listing;
    Table *untidy;
    bool has_dropped_objects;
    bool is_replaying;
};

typedef enum { UNDO_WRITE, UNDO_CURSOR, UNDO_CREATE, UNDO_DROP } UndoKind;

typedef struct {
    UndoKind kind;
    Version version;
    Table *table;
    Lifetime *life;    // Of what was created or dropped.
    uint64_t step_end; // These two are as they were before a write.
    Step step;
} Undo;

// A row whose unique key a later row has taken. It must be gone when the statement ends.
typedef struct {
    Index *index;
    RowId id;
} Conflict;

struct Transaction {
    Storage *storage;
    Context *context;
    Arena scratch;
    VersionPin snapshot;
    Version version;
    bool is_open, has_turn;
    Transaction *next_waiter;
    pthread_cond_t turn_passed;
    LayoutFinder *find_layout; // May be NULL.
    const void *layout_owner;

    Window undo, conflicts;
    Buffer redo; // What the commit adds to the log.
    const Table *redo_table;
    Version redo_version;
    bool needs_checkpoint; // It has done something that the log does not describe.
};

static inline StoredObject *storage_object(const Storage *storage, size_t number) {
    return (StoredObject *)storage->objects.data + number;
}
Lifetime *object_life(const StoredObject *object);
Tree *object_tree(const StoredObject *object);

// objects.c
Status storage_add_object(Storage *storage, Context *context, StoredObject object);
const StoredObject *storage_find_object(const Storage *storage, ObjectId id);
Status transaction_create_object(Transaction *transaction, Table *table, Index *index);
void storage_free_dropped(Storage *storage, Context *context, Version horizon);
void storage_free_objects(Storage *storage);

// turn.c
void condition_create(pthread_cond_t *condition);
Version storage_horizon(Storage *storage); // No reader can ask for an earlier version.
bool storage_has_pin_between(Storage *storage, Version first, Version last);
// Makes the commit visible unless it is zero, gives up the snapshot, and perhaps the turn.
void transaction_leave(Transaction *transaction, Version commit, bool keeps_turn);

// transaction.c
// Makes room for one Undo, and sees to it that the transaction has a version of its own.
Status transaction_prepare_write(Transaction *transaction);
static inline Undo *transaction_add_undo(Transaction *transaction, UndoKind kind, Table *table) {
    Undo *undo = window_push(&transaction->undo, sizeof *undo, 1);
    undo->kind = kind;
    undo->version = transaction->version;
    undo->table = table;
    return undo;
}
// Commits and keeps the turn. Only a commit that writes a checkpoint, or no log, may do that.
Status transaction_commit_keeping_turn(Transaction *transaction);

// upkeep.c
// Puts a table that a transaction wrote on the list for tidying, if that is worthwhile.
void storage_note_written(Storage *storage, Table *table, bool is_urgent);
// Reclaims what no reader needs. Every write is committed. What fails is left for a later time.
void storage_tidy(Transaction *transaction, bool visits_all);
Status storage_save_trees(Storage *storage, Context *context);
void storage_evict(void *storage, size_t wanted);
void storage_trim_leaves(Storage *storage);

enum { NOTEWORTHY_SIZE = 256 * 1024 };

// How many scattered rows to visit under one lock. Each may bring in leaves, and none of a table's
// can be evicted until its lock is released.
static inline uint32_t storage_rows_per_lock(const Storage *storage) {
    enum { LIMIT_PER_ROW = 64 * 1024, FEWEST_ROWS = 32 };
    if (!storage->disk) return BATCH_ROWS;
    size_t count = memory_limit(storage->memory) / LIMIT_PER_ROW;
    return (uint32_t)MAX(FEWEST_ROWS, MIN(count, BATCH_ROWS));
}

// Keeps the leaves that were read within bounds. No table's lock is held.
static inline void storage_trim(Storage *storage) {
    size_t loaded = atomic_load_explicit(&storage->forest.loaded_size, memory_order_relaxed);
    if (UNLIKELY(loaded > NOTEWORTHY_SIZE)) storage_trim_leaves(storage);
}

// The same for the leaves that were changed. Only the holder of the turn calls it.
static inline Status storage_relieve(Storage *storage, Context *context) {
    size_t changed = atomic_load_explicit(&storage->forest.changed_size, memory_order_relaxed);
    if (UNLIKELY(changed > NOTEWORTHY_SIZE) && changed > memory_limit(storage->memory) / 8) {
        TRY(storage_save_trees(storage, context));
    }
    storage_trim(storage);
    return STATUS_OK;
}

// Savepoints, commit and rollback.
#include "storage/disk/disk.h"
#include "storage/disk/redo.h"
#include "storage/index/index.h"

enum { SAVED_UNDO, SAVED_REDO, SAVED_CONFLICTS };

Status transaction_create(Storage *storage, Context *context, Transaction **transaction) {
    TRY(HEAP_NEW(context, *transaction, 1));
    **transaction = (Transaction){.storage = storage,
                                  .context = context,
                                  .scratch = {.context = context},
                                  .redo = {.context = context}};
    condition_create(&(*transaction)->turn_passed);
    return STATUS_OK;
}

void transaction_destroy(Transaction *transaction) {
    if (!transaction) return;
    transaction_rollback(transaction);
    arena_release(&transaction->scratch);
    window_release(&transaction->undo);
    window_release(&transaction->conflicts);
    buffer_release(&transaction->redo);
    pthread_cond_destroy(&transaction->turn_passed);
    memory_free(transaction);
}

Storage *transaction_storage(const Transaction *transaction) { return transaction->storage; }

void transaction_set_layout_finder(Transaction *transaction, LayoutFinder *find,
                                   const void *owner) {
    transaction->find_layout = find;
    transaction->layout_owner = owner;
}

Version transaction_advance(Transaction *transaction) {
    assert(transaction->has_turn);
    return transaction->version = ++transaction->storage->last_version;
}

Status transaction_prepare_write(Transaction *transaction) {
    if (UNLIKELY(!transaction->has_turn)) {
        return error_set(transaction->context->error, SQLSTATE_INTERNAL_ERROR,
                         "a write needs the writer's turn");
    }
    if (transaction->version == transaction->snapshot.version) transaction_advance(transaction);
    return window_reserve(&transaction->undo, transaction->context, sizeof(Undo), 1);
}

void transaction_request_checkpoint(Transaction *transaction) {
    transaction->needs_checkpoint = transaction->storage->disk != NULL;
}

static Undo *undo_at(const Transaction *transaction, uint64_t number) {
    return window_at(&transaction->undo, sizeof(Undo), number);
}

static void forget_conflicts(Transaction *transaction) {
    Window *conflicts = &transaction->conflicts;
    for (; conflicts->first < conflicts->end; conflicts->first++) {
        const Conflict *conflict = window_at(conflicts, sizeof *conflict, conflicts->first);
        atomic_store_explicit(&conflict->index->has_conflicts, false, memory_order_relaxed);
    }
    window_shrink(conflicts, transaction->storage->memory, sizeof(Conflict));
}

Status transaction_end_statement(Transaction *transaction) {
    const Window *conflicts = &transaction->conflicts;
    if (LIKELY(window_count(conflicts) == 0)) return STATUS_OK;
    for (uint64_t number = conflicts->first; number < conflicts->end; number++) {
        const Conflict *conflict = window_at(conflicts, sizeof *conflict, number);
        Index *index = conflict->index;
        if (lifetime_is_current(&index->life) && table_has_row(index->table, conflict->id)) {
            return index_report_duplicate(index, transaction->context, LATEST_VERSION,
                                          conflict->id);
        }
    }
    forget_conflicts(transaction);
    return STATUS_OK;
}

Savepoint transaction_savepoint(const Transaction *transaction) {
    return (Savepoint){{[SAVED_UNDO] = transaction->undo.end,
                        [SAVED_REDO] = transaction->redo.size,
                        [SAVED_CONFLICTS] = transaction->conflicts.end}};
}

static void undo_one(Transaction *transaction, const Undo *undo) {
    Storage *storage = transaction->storage;
    Table *table = undo->table;
    if (undo->kind == UNDO_WRITE) {
        table_undo(table, transaction->context, undo->step_end, &undo->step);
        storage_note_written(storage, table, table->stored_end > undo->step.end);
    } else if (undo->kind == UNDO_CURSOR) {
        table_lock(table);
        table->cursors.end--;
        table_unlock(table);
        storage_note_written(storage, table, true);
    } else {
        pthread_mutex_lock(&storage->objects_lock);
        undo->life->is_undone = undo->kind == UNDO_CREATE;
        undo->life->dropped = undo->life->is_undone ? transaction->version : LATEST_VERSION;
        pthread_mutex_unlock(&storage->objects_lock);
        storage->has_dropped_objects = true;
    }
}

void transaction_rollback_to(Transaction *transaction, Savepoint savepoint) {
    while (transaction->undo.end > MAX(savepoint.words[SAVED_UNDO], transaction->undo.first)) {
        undo_one(transaction, undo_at(transaction, --transaction->undo.end));
    }
    redo_truncate(transaction, savepoint.words[SAVED_REDO]);
    Window *conflicts = &transaction->conflicts;
    if (savepoint.words[SAVED_CONFLICTS] > conflicts->first) {
        conflicts->end = MIN(conflicts->end, savepoint.words[SAVED_CONFLICTS]);
    } else if (window_count(conflicts) > 0) {
        forget_conflicts(transaction);
    }
}

static void forget_writes(Transaction *transaction) {
    transaction->undo.first = transaction->undo.end;
    window_shrink(&transaction->undo, transaction->storage->memory, sizeof(Undo));
    redo_truncate(transaction, 0);
    transaction->needs_checkpoint = false;
    if (UNLIKELY(transaction->scratch.spare)) arena_reset(&transaction->scratch);
}

static bool needs_upkeep(const Storage *storage) {
    return storage->untidy || storage->has_dropped_objects ||
           (storage->disk && checkpoint_is_due(storage));
}

// A checkpoint that fails here loses nothing, since the log is still whole.
static void do_upkeep(Transaction *transaction) {
    Storage *storage = transaction->storage;
    bool checkpoints = storage->disk && checkpoint_is_due(storage);
    storage_tidy(transaction, checkpoints);
    if (checkpoints) checkpoint_try(storage, transaction->context);
}

// Ends the transaction, and makes the commit visible unless that is zero.
static void leave_tidy(Transaction *transaction, Version commit) {
    if (needs_upkeep(transaction->storage)) {
        transaction_leave(transaction, commit, true);
        do_upkeep(transaction);
    }
    transaction_leave(transaction, commit, false);
}

void transaction_rollback(Transaction *transaction) {
    if (transaction->has_turn) {
        transaction_rollback_to(transaction, (Savepoint){0});
        forget_writes(transaction);
        leave_tidy(transaction, 0);
    } else if (transaction->is_open) {
        transaction_leave(transaction, 0, false);
    }
}

static void mark_commit(Transaction *transaction) {
    Storage *storage = transaction->storage;
    for (uint64_t number = transaction->undo.first; number < transaction->undo.end; number++) {
        const Undo *undo = undo_at(transaction, number);
        Table *table = undo->table;
        storage->has_dropped_objects |= undo->kind == UNDO_DROP;
        if (undo->kind == UNDO_CURSOR) storage_note_written(storage, table, true);
        Step *step = history_latest(&table->history);
        if (undo->kind != UNDO_WRITE || step->commit || step->version < undo->version) continue;
        table_lock(table);
        step->commit = transaction->version;
        table_unlock(table);
        table->was_loaded = step->end - undo->step.end >= SMALL_GROUP_ROWS;
        storage_note_written(storage, table, step->first > table->stored_first);
    }
}

// Puts the writes in the log or in a checkpoint, after which nothing takes them back.
static Status record_commit(Transaction *transaction, bool waits_for_sync) {
    Storage *storage = transaction->storage;
    TRY(transaction_end_statement(transaction));
    bool has_writes = window_count(&transaction->undo) > 0;
    Version commit = has_writes ? transaction->version : storage->latest;
    mark_commit(transaction);
    if (transaction->needs_checkpoint) {
        if (!has_writes) storage_tidy(transaction, true);
        TRY(checkpoint_write(storage, transaction->context, commit));
    } else if (has_writes && storage->disk && !storage->is_replaying) {
        TRY(redo_commit(transaction, waits_for_sync));
    }
    atomic_store_explicit(&storage->latest, commit, memory_order_release);
    forget_writes(transaction);
    return STATUS_OK;
}

// The turn passes on first, so that the commits of other writers can share the sync.
static Status leave_after_sync(Transaction *transaction, Version commit) {
    Storage *storage = transaction->storage;
    transaction_leave(transaction, 0, true);
    if (needs_upkeep(storage)) do_upkeep(transaction);
    bool leaves_garbage = needs_upkeep(storage);
    transaction_leave(transaction, 0, false);
    TRY(log_sync(&storage->disk->log, transaction->context, commit));
    transaction_leave(transaction, commit, false);
    if (leaves_garbage && transaction_take_turn(transaction, 0, false) == STATUS_OK) {
        leave_tidy(transaction, 0);
    }
    return STATUS_OK;
}

// A commit that logs nothing, such as one to temporary tables, still has a number to keep unique.
static bool needs_sync(const Transaction *transaction) {
    Disk *disk = transaction->storage->disk;
    if (!disk || window_count(&transaction->undo) == 0) return false;
    return transaction->redo.size > 0 ||
           transaction->version > disk->log.synced_version + UNSYNCED_VERSIONS;
}

Status transaction_commit(Transaction *transaction, bool waits_for_sync) {
    if (!transaction->has_turn) {
        transaction_rollback(transaction);
        return STATUS_OK;
    }
    Storage *storage = transaction->storage;
    // A commit that has seen an unsynced one cannot become visible before it.
    bool syncs = (waits_for_sync && needs_sync(transaction)) || storage->visible < storage->latest;
    if (record_commit(transaction, syncs) != STATUS_OK) {
        transaction_rollback(transaction);
        return STATUS_FAILED;
    }
    if (syncs) return leave_after_sync(transaction, storage->latest);
    leave_tidy(transaction, storage->latest);
    return STATUS_OK;
}

Status transaction_commit_keeping_turn(Transaction *transaction) {
    TRY(record_commit(transaction, true));
    transaction_leave(transaction, transaction->storage->latest, true);
    return STATUS_OK;
}

Status transaction_changes(Transaction *transaction, Arena *arena, Version since,
                           TableChangeList *changes) {
    *changes = (TableChangeList){0};
    uint64_t number = transaction->undo.end;
    if (number == transaction->undo.first) return STATUS_OK;
    while (number > transaction->undo.first && undo_at(transaction, number - 1)->version > since) {
        number--;
    }
    uint64_t mark = ++transaction->storage->last_listing;
    for (; number < transaction->undo.end; number++) {
        const Undo *undo = undo_at(transaction, number);
        Table *table = undo->table;
        if (undo->kind != UNDO_WRITE || table->listing_mark == mark) continue;
        table->listing_mark = mark;
        uint64_t count = history_latest(&table->history)->write_count - undo->step.write_count;
        if (count == 0 || !lifetime_is_current(&table->life)) continue;
        TRY(LIST_APPEND(arena, changes, (TableChange){table, count}));
    }
    return STATUS_OK;
}

// Free space is reused lowest first, so writing the last extents anew moves them to the front.
#include "storage/disk/disk.h"

enum { NODES_PER_LOCK = 1024, IGNORED_WASTE = 64 << 10 };

static Status move_tree(const StoredObject *object, Context *context, uint64_t boundary) {
    Storage *storage = object->table->storage;
    // A node that finds no gap is saved past the boundary again, so the rounds are counted.
    uint64_t round_count = 2 * object_tree(object)->entry_count / NODES_PER_LOCK + 1;
    round_count = MIN(round_count, boundary / SPACE_GRANULE / NODES_PER_LOCK + 1);
    for (size_t budget = 0; budget == 0 && round_count-- > 0;) {
        TRY(context_check_interrupt(context));
        TRY(storage_relieve(storage, context));
        budget = NODES_PER_LOCK;
        table_lock(object->table);
        Status status = tree_unsave_past(object_tree(object), context, boundary, &budget);
        table_unlock(object->table);
        TRY(status);
    }
    return STATUS_OK;
}

static Status move_table(Table *table, Context *context, uint64_t boundary) {
    for (size_t number = 0; number < table_group_count(table); number++) {
        TRY(context_check_interrupt(context));
        TRY(group_move_before(table_group(table, number), context, boundary));
    }
    table_release_chunks(table, 0, 0);
    return STATUS_OK;
}

Status disk_shrink(Storage *storage, Context *context, uint32_t waste_percent) {
    uint64_t used, size;
    TRY(space_measure(storage->disk->space, context, &used, &size));
    if (size <= used + used / 100 * waste_percent + IGNORED_WASTE) return STATUS_OK;
    // Gaps are never filled exactly, so the front must be somewhat larger than its contents.
    uint64_t boundary = used + used / 16;
    for (size_t number = 0; number < storage->objects.end; number++) {
        const StoredObject *object = storage_object(storage, number);
        if (!lifetime_is_current(object_life(object))) continue;
        if (!object->index) TRY(move_table(object->table, context, boundary));
        TRY(move_tree(object, context, boundary));
    }
    return checkpoint_write(storage, context, storage->latest);
}

static Status vacuum(Transaction *transaction) {
    enum { WASTE_PERCENT = 15 };
    Storage *storage = transaction->storage;
    transaction_request_checkpoint(transaction);
    TRY(transaction_commit_keeping_turn(transaction));
    storage_tidy(transaction, true);
    if (!storage->disk) return STATUS_OK;
    TRY(log_empty(&storage->disk->log, transaction->context));
    return disk_shrink(storage, transaction->context, WASTE_PERCENT);
}

Status transaction_vacuum(Transaction *transaction) {
    Status status = vacuum(transaction);
    transaction_rollback(transaction);
    return status;
}

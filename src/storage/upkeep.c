// Keeping memory within bounds: reclaiming dead versions, and evicting what is also on disk.
#include "base/thread_pool.h"
#include "storage/index/index.h"
#include "storage/state.h"

// Purging a few dozen writes at once costs much less than purging each.
enum { TIDY_LENGTH = 64 };

static uint64_t history_length(const History *history) {
    return history->steps.end + history_latest(history)->write_count;
}

void storage_note_written(Storage *storage, Table *table, bool is_urgent) {
    if (table->is_untidy) return;
    if (!is_urgent && history_length(&table->history) < table->tidied_length + TIDY_LENGTH &&
        !table_has_long_tail(table)) {
        return;
    }
    table->is_untidy = true;
    table->next_untidy = storage->untidy;
    storage->untidy = table;
}

// Returns whether a later horizon would let it reclaim much more.
static bool tidy_table(Table *table, Arena *scratch, Version horizon) {
    const Storage *storage = table->storage;
    const History *history = &table->history;
    if (!lifetime_is_current(&table->life)) return false;
    table->tidied_length = history_length(history);
    table_forget_cursors(table, horizon);
    bool spares_cursors = history_size(history) <= memory_limit(storage->memory) / 4;
    Version limit = spares_cursors ? MIN(horizon, table->oldest_cursor) : horizon;
    bool is_purged = table_sweep_undone(table, scratch) == STATUS_OK &&
                     table_purge(table, scratch, limit) == STATUS_OK;
    arena_rewind(scratch, (ArenaMark){0});
    // Replay must find in the tail the rows that were updated there.
    if (is_purged && !storage->is_replaying) (void)table_compact(table, scratch);
    arena_reset(scratch);
    if (table->has_new_cursors) return true;
    return is_purged && limit == horizon &&
           (history_length(history) - history->steps.first - history_base(history)->write_count >=
                TIDY_LENGTH ||
            history_latest(history)->first > table->stored_first);
}

void storage_tidy(Transaction *transaction, bool visits_all) {
    Storage *storage = transaction->storage;
    Error ignored;
    Context context = *transaction->context;
    context.error = &ignored;
    context.interrupt = NULL;
    Version horizon = storage_horizon(storage);
    if (storage->has_dropped_objects) storage_free_dropped(storage, &context, horizon);
    for (size_t number = 0; visits_all && number < storage->objects.end; number++) {
        storage_note_written(storage, storage_object(storage, number)->table, true);
    }
    transaction->scratch.context = &context;
    for (Table **link = &storage->untidy; *link;) {
        Table *table = *link;
        table->is_untidy = tidy_table(table, &transaction->scratch, horizon);
        if (table->is_untidy) {
            link = &table->next_untidy;
        } else {
            *link = table->next_untidy;
        }
    }
    transaction->scratch.context = transaction->context;
}

static Status save_tree(Context *context, uint32_t worker, size_t number, void *storage) {
    const StoredObject *object = storage_object(storage, number);
    Tree *tree = object_tree(object);
    if (tree->height == 0 || tree->root.extent.size > 0 || object_life(object)->is_undone) {
        return STATUS_OK;
    }
    table_lock_shared(object->table);
    Status status = tree_save(tree, context);
    table_unlock(object->table);
    return status;
}

Status storage_save_trees(Storage *storage, Context *context) {
    Forest *forest = &storage->forest;
    if (forest->changed_size > NOTEWORTHY_SIZE) {
        TRY(thread_pool_each(context, storage->objects.end, save_tree, storage));
    } else {
        for (size_t i = 0; i < storage->objects.end; i++) TRY(save_tree(context, 0, i, storage));
    }
    forest->loaded_size += atomic_exchange(&forest->changed_size, 0);
    return STATUS_OK;
}

// The caller may hold any lock, so a tree that is in use is passed over.
static size_t evict_leaves(Storage *storage, size_t wanted) {
    if (pthread_mutex_trylock(&storage->objects_lock) != 0) return 0;
    size_t freed = 0;
    // The first round may only take away second chances.
    for (size_t i = 0; i < 2 * storage->objects.end && freed < wanted; i++) {
        const StoredObject *object = storage_object(storage, i % storage->objects.end);
        Table *table = object->table;
        if (pthread_rwlock_trywrlock(&table->lock) != 0) continue;
        if (!table->holds_leaves) freed += tree_evict(object_tree(object), storage->latest);
        table_unlock(table);
    }
    pthread_mutex_unlock(&storage->objects_lock);
    return freed;
}

void storage_evict(void *owner, size_t wanted) {
    Storage *storage = owner;
    size_t freed = group_cache_evict(&storage->cache, wanted);
    if (freed < wanted) evict_leaves(storage, wanted - freed);
}

void storage_trim_leaves(Storage *storage) {
    size_t limit = memory_limit(storage->memory), used = memory_used(storage->memory);
    size_t loaded = storage->forest.loaded_size;
    if (loaded < limit / 16) return;
    if (used <= limit / 2 || evict_leaves(storage, MIN(loaded, used - limit / 2)) > 0 ||
        loaded > limit) {
        storage->forest.loaded_size = 0;
    } else {
        storage->forest.loaded_size = limit / 32;
    }
}

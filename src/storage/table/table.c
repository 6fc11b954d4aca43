#include "storage/disk/redo.h"
#include "storage/index/index.h"

Status table_allocate(Storage *storage, Context *context, TypeList types, Step base,
                      Table **created) {
    Table *table;
    TRY(HEAP_NEW(context, table, 1));
    table->storage = storage;
    table->arena.context = context;
    table->tail = (Tree){.forest = &storage->forest};
    table->oldest_cursor = LATEST_VERSION;
    // Readers come and go so quickly that a writer would otherwise never get in.
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&table->lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    pthread_mutex_init(&table->sample_lock, NULL);
    if (row_format_create(&table->arena, types, &table->format) != STATUS_OK ||
        history_create(&table->history, context, base) != STATUS_OK) {
        table_free(table, NULL);
        return STATUS_FAILED;
    }
    *created = table;
    return STATUS_OK;
}

void table_free(Table *table, Context *context) {
    for (size_t number = 0; number < table_group_count(table); number++) {
        (context ? group_retire : group_release)(table_group(table, number));
    }
    if (context) table_release_chunks(table, 0, 0);
    tree_clear(&table->tail, context);
    table_forget_sample(table);
    history_release(&table->history);
    window_release(&table->groups);
    window_release(&table->cursors);
    window_release(&table->chunks);
    arena_release(&table->arena);
    pthread_rwlock_destroy(&table->lock);
    pthread_mutex_destroy(&table->sample_lock);
    memory_free(table);
}

Status table_create(Transaction *transaction, const TableLayout *layout, Table **created) {
    Table *table;
    Step empty = {.change_end = 1};
    TRY(table_allocate(transaction->storage, transaction->context, layout->types, empty, &table));
    table->is_temporary = layout->is_temporary;
    if (transaction_create_object(transaction, table, NULL) != STATUS_OK) {
        table_free(table, NULL);
        return STATUS_FAILED;
    }
    TRY(redo_create_table(transaction, table));
    if (layout->clustering) {
        TRY(index_create(transaction, table, layout->clustering, &table->clustering));
        TRY(redo_cluster(transaction, table));
    }
    *created = table;
    return STATUS_OK;
}

ObjectId table_id(const Table *table) { return table->id; }
Index *table_clustering_index(const Table *table) { return table->clustering; }

uint64_t table_row_count(const Table *table) {
    return atomic_load_explicit(&table->row_count, memory_order_relaxed);
}

Version table_last_change(const Table *table) {
    return atomic_load_explicit(&table->last_change, memory_order_acquire);
}

uint64_t table_size_in_bytes(const Table *shown) {
    Table *table = (Table *)shown;
    table_lock_shared(table);
    // A tree does not know the size of what is on disk, so its entries count at their least.
    uint64_t size = table->sealed_size + history_size(&table->history) +
                    table->tail.entry_count *
                        (sizeof(Entry) + record_size(sizeof(RowId)) + table->format.fixed_size);
    for (const Index *index = table->indexes; index; index = index->next) {
        size += index->tree.entry_count * sizeof(Entry);
    }
    table_unlock(table);
    return size;
}

void table_insert_group(Table *table, size_t number, RowGroup *group) {
    RowGroup **groups = (RowGroup **)table->groups.data;
    memmove(groups + number + 1, groups + number, (table->groups.end++ - number) * sizeof *groups);
    groups[number] = group;
    table->sealed_size += group_size(group);
}

void table_retire_groups(Table *table, size_t number, size_t count) {
    for (size_t i = number; i < number + count; i++) {
        table->sealed_size -= group_size(table_group(table, i));
        group_retire(table_group(table, i));
    }
    window_erase(&table->groups, sizeof(RowGroup *), number, count);
}

void table_release_chunks(Table *table, uint64_t first_step, uint64_t step_end) {
    Window *chunks = &table->chunks;
    Space *space = table->storage->forest.space;
    for (; chunks->first < chunks->end; chunks->end--) {
        HistoryChunk *last = window_at(chunks, sizeof *last, chunks->end - 1);
        if (last->step_end <= step_end) break;
        space_release(space, &last->extent);
    }
    for (; chunks->first < chunks->end; chunks->first++) {
        HistoryChunk *first = window_at(chunks, sizeof *first, chunks->first);
        if (first->step_end > first_step + 1) break;
        space_release(space, &first->extent);
    }
}

Status table_report_damage(const Table *table, Context *context, const char *what) {
    Space *space = table->storage->forest.space;
    if (space) return space_report_damage(space, context, what);
    return error_set(context->error, SQLSTATE_INTERNAL_ERROR, "a table is inconsistent: %s", what);
}

Status table_find_older_step(const Table *table, Error *error, Version version, Step *step) {
    *step = *history_step(&table->history, history_search(&table->history, version));
    if (table->readable_from <= version) return STATUS_OK;
    error_set(error, SQLSTATE_SNAPSHOT_TOO_OLD, "snapshot too old");
    return error_detail(error, "The table's changes up to version %llu are no longer kept.",
                        (unsigned long long)table->readable_from);
}

bool table_is_readable_at(Table *table, Version version) {
    table_lock_shared(table);
    bool is_readable = table->readable_from <= version;
    table_unlock(table);
    return is_readable;
}

Version table_next_commit(Table *table, Version after, Version limit) {
    const History *history = &table->history;
    Version commit = 0;
    table_lock_shared(table);
    for (uint64_t number = history_search(history, after);
         number < history->steps.end && commit <= after; number++) {
        commit = history_step(history, number)->commit;
    }
    table_unlock(table);
    return commit > after && commit <= limit ? commit : 0;
}

// Removes the rows, and their index entries, that no version sees. A purge that fails halfway has
// harmed nothing, and can be done again.
#include "storage/index/index.h"
#include "storage/state.h"
#include "storage/table/fetch.h"

// Reading a whole index beats looking up entries once more than one in this many are to go.
enum { SWEEP_RATIO = 16, ROWS_PER_LOCK = 4096 };

// A dropped index is kept right for as long as a snapshot may read it.
static Status unindex_rows(FetchList *list) {
    for (Index *index = list->table->indexes; index && list->count > 0; index = index->next) {
        if (index->life.is_undone) continue;
        Batch batch;
        TRY(fetch_list_read_sparse(list, index->positions, &batch));
        TRY(index_remove_rows(index, list->scratch, &batch, list->ids));
    }
    return STATUS_OK;
}

static Status unindex_range(Table *table, Arena *scratch, RowId next, RowId end) {
    Status status = STATUS_OK;
    uint32_t most = storage_rows_per_lock(table->storage);
    while (next < end && status == STATUS_OK) {
        ArenaMark mark = arena_mark(scratch);
        FetchList list;
        TRY(fetch_list_create(&list, table, scratch, (uint32_t)MIN(end - next, most)));
        TRY(storage_relieve(table->storage, scratch->context));
        table_lock(table);
        status = fetch_list_add_range(&list, NULL, &next, end);
        if (status == STATUS_OK) status = unindex_rows(&list);
        table_unlock(table);
        arena_rewind(scratch, mark);
    }
    return status;
}

static Status remove_some_of_tail(Tree *tail, Context *context, RowId *next, RowId end) {
    for (uint32_t i = 0; i < ROWS_PER_LOCK && *next < end; i++) {
        KeyRoom room;
        TreeKey key = tail_key(*next, &room);
        bool is_found;
        TRY(tree_seek(tail, context, &key, &tail->finger));
        TRY(tree_settle(tail, context, &tail->finger, &is_found));
        *next = is_found ? MIN((RowId)tree_entry(&tail->finger).head, end) : end;
        if (*next < end) tree_remove(tail, &tail->finger, 1);
    }
    return STATUS_OK;
}

static void clear_table(Table *table, Context *context) {
    table_lock(table);
    for (Index *index = table->indexes; index; index = index->next) {
        tree_clear(&index->tree, context);
    }
    tree_clear(&table->tail, context);
    table_retire_groups(table, 0, table_group_count(table));
    table_unlock(table);
}

// Removes a range at either end of the stored ids.
static Status remove_range(Table *table, Arena *scratch, RowId first, RowId end) {
    Context *context = scratch->context;
    if (first == table->stored_first && end == table->stored_end) {
        clear_table(table, context);
        return STATUS_OK;
    }
    if ((end - first) * SWEEP_RATIO < table->stored_end - table->stored_first) {
        if (table->indexes) TRY(unindex_range(table, scratch, first, end));
    } else {
        for (Index *index = table->indexes; index; index = index->next) {
            if (!index->life.is_undone) TRY(index_remove_ids(index, context, first, end));
        }
    }
    for (RowId next = first; next < end;) {
        TRY(storage_relieve(table->storage, context));
        table_lock(table);
        Status status = remove_some_of_tail(&table->tail, context, &next, end);
        table_unlock(table);
        TRY(status);
    }
    size_t number = first == table->stored_first ? 0 : table_search_groups(table, first);
    table_lock(table);
    table_retire_groups(table, number, table_search_groups(table, end) - number);
    table_unlock(table);
    return STATUS_OK;
}

Status table_sweep_undone(Table *table, Arena *scratch) {
    RowId end = history_latest(&table->history)->end;
    if (table->stored_end == end) return STATUS_OK;
    TRY(remove_range(table, scratch, end, table->stored_end));
    table->stored_end = end;
    return STATUS_OK;
}

static Status list_if_stored(FetchList *list, RowId id) {
    Table *table = list->table;
    RowGroup *group = table_group_of(table, id);
    Text row = {0};
    if (group) {
        Row offset = group_offset(group, id);
        if (offset == group->row_count || group_row_id(group, offset) != id) return STATUS_OK;
        table->has_purged_groups |= ++group->purged_count > group->row_count / 2;
    } else {
        TRY(tail_find(table, list->scratch->context, &table->tail.finger, id, &row));
        if (!row.data) return STATUS_OK;
    }
    fetch_list_add(list, id, row);
    return STATUS_OK;
}

// Goes on from change `*number` for as long as the list has room.
static Status remove_deleted(FetchList *list, uint64_t *number, uint64_t change_end) {
    Table *table = list->table;
    Tree *tail = &table->tail;
    for (; *number < change_end && list->count + DELETE_BLOCK_ROWS <= list->capacity; ++*number) {
        const Change *change = history_change(&table->history, *number);
        if (!change_is_delete(change)) continue;
        ChangedRows rows = change_rows(change);
        for (RowId id; changed_rows_take(&rows, &id);) TRY(list_if_stored(list, id));
    }
    TRY(unindex_rows(list));
    for (uint32_t i = 0; i < list->count; i++) {
        if (!list->images[i].data) continue;
        KeyRoom room;
        TreeKey key = tail_key(list->ids[i], &room);
        TRY(tree_seek(tail, list->scratch->context, &key, &tail->finger));
        if (!tree_is_at(&tail->finger, &key)) continue;
        tree_remove_and_merge(tail, list->scratch->context, &tail->finger);
    }
    return STATUS_OK;
}

Status table_purge(Table *table, Arena *scratch, Version horizon) {
    History *history = &table->history;
    uint64_t base = history_search(history, MAX(horizon, table->readable_from));
    uint64_t change_end = history_step(history, base)->change_end;
    if (base > history->steps.first) {
        table_lock(table);
        table->readable_from = history_step(history, base)->version;
        table_unlock(table);
    }
    uint64_t write_count =
        history_step(history, base)->write_count - history_base(history)->write_count;
    uint64_t most = MIN(write_count, storage_rows_per_lock(table->storage) - 1);
    uint32_t count = (uint32_t)MIN(most + DELETE_BLOCK_ROWS, BATCH_ROWS);
    for (uint64_t number = history->changes.first; number < change_end;) {
        ArenaMark mark = arena_mark(scratch);
        FetchList list;
        TRY(fetch_list_create(&list, table, scratch, count));
        TRY(storage_relieve(table->storage, scratch->context));
        table_lock(table);
        Status status = remove_deleted(&list, &number, change_end);
        table_unlock(table);
        TRY(status);
        arena_rewind(scratch, mark);
    }
    if (base > history->steps.first) {
        table_lock(table);
        history_forget(history, scratch->context, base);
        table_unlock(table);
        table_release_chunks(table, base, history->steps.end);
    }
    RowId first = history_base(history)->first;
    if (first > table->stored_first) TRY(remove_range(table, scratch, table->stored_first, first));
    table->stored_first = first;
    return STATUS_OK;
}

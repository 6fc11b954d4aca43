// Inserts, deletes and updates, and undoing them.
#include "storage/disk/redo.h"
#include "storage/index/shared.h"
#include "storage/table/fetch.h"

Status table_add_undo(Transaction *transaction, Table *table) {
    TRY(transaction_prepare_write(transaction));
    Undo *undo = transaction_add_undo(transaction, UNDO_WRITE, table);
    undo->step_end = table->history.steps.end;
    undo->step = *history_latest(&table->history);
    return STATUS_OK;
}

static Status begin_write(Transaction *transaction, Table *table) {
    TRY(table_add_undo(transaction, table));
    TRY(storage_relieve(transaction->storage, transaction->context));
    if (LIKELY(table->stored_end == history_latest(&table->history)->end)) return STATUS_OK;
    return table_sweep_undone(table, &transaction->scratch);
}

Status table_open_step(Transaction *transaction, Table *table, Step **step) {
    History *history = &table->history;
    if (history_latest(history)->version != transaction->version) {
        Step next = *history_latest(history);
        next.version = transaction->version;
        next.commit = 0;
        TRY(window_append(&history->steps, transaction->context, &next, sizeof next));
        atomic_store_explicit(&table->last_change, next.version, memory_order_release);
    }
    *step = history_latest(history);
    return STATUS_OK;
}

void table_close_step(Table *table) {
    Step *step = history_latest(&table->history);
    step->change_end = table->history.changes.end;
    step->image_end = table->history.images.end;
    table->revision++;
    atomic_store_explicit(&table->row_count, step->row_count, memory_order_relaxed);
}

Status table_claim_ids(Table *table, Context *context, uint64_t count) {
    if (((uint64_t)table->stored_end + count) >> ROW_ID_BITS) {
        return error_set(context->error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "the table has run out of row ids");
    }
    table->stored_end += (RowId)count;
    return STATUS_OK;
}

// The rows have the ids that were claimed last.
static Status fill_tail(Table *table, Context *context, const Text *rows, uint32_t count) {
    Tree *tail = &table->tail;
    RowId first = table->stored_end - count;
    for (Row row = 0; row < count; row++) {
        KeyRoom room;
        TreeKey key = tail_key(first + row, &room);
        TRY(tree_seek(tail, context, &key, &tail->finger));
        TRY(tree_insert(tail, context, &tail->finger, &key, rows[row]));
        if (row + 1 < count)
            row += tree_append_numbered(tail, &tail->finger, rows + row + 1, count - row - 1);
    }
    return STATUS_OK;
}

Status table_append_rows(Table *table, Context *context, const Text *rows, uint32_t count) {
    TRY(table_claim_ids(table, context, count));
    return fill_tail(table, context, rows, count);
}

// The lock is held for the next few.
typedef struct {
    Transaction *transaction;
    Table *table;
    const Batch *batch;
    const Text *rows;
    RowId first_id;
    SharedIndexList shared;
} Insert;

static bool is_shared(const Insert *insert, const Index *index) {
    LIST_EACH (shared, insert->shared) {
        if (shared->index == index) return true;
    }
    return false;
}

static Status insert_unshared(void *state) {
    const Insert *insert = state;
    Transaction *transaction = insert->transaction;
    Table *table = insert->table;
    TRY(fill_tail(table, transaction->context, insert->rows, insert->batch->row_count));
    for (Index *index = table->indexes; index; index = index->next) {
        if (!lifetime_is_current(&index->life) || is_shared(insert, index)) continue;
        TRY(index_insert_rows(transaction, index, insert->batch, insert->first_id));
    }
    return redo_insert(transaction, table, insert->rows, insert->batch->row_count);
}

static Status share_indexes(Insert *insert) {
    Arena *scratch = &insert->transaction->scratch;
    for (Index *index = insert->table->indexes; index; index = index->next) {
        if (!index_can_share(index, scratch->context, insert->batch->row_count, SEEK_TO_INSERT) ||
            !lifetime_is_current(&index->life)) {
            continue;
        }
        IndexRows rows;
        TRY(index_rows_prepare(index, scratch, insert->batch, &rows));
        rows.first_id = insert->first_id;
        TRY(shared_indexes_add(&insert->shared, scratch, index, &rows, SEEK_TO_INSERT));
    }
    return STATUS_OK;
}

static Status insert_rows(Transaction *transaction, Table *table, const Batch *batch,
                          const Text *rows) {
    Step *step;
    TRY(table_open_step(transaction, table, &step));
    Insert insert = {transaction, table, batch, rows, step->end};
    if (batch->row_count > 1) TRY(share_indexes(&insert));
    // The ids come first, since they tell a sweep which entries a failure may have left.
    TRY(table_claim_ids(table, transaction->context, batch->row_count));
    TRY(shared_indexes_apply(insert.shared, transaction->context, insert_unshared, &insert));
    step->end += batch->row_count;
    step->row_count += batch->row_count;
    step->write_count += batch->row_count;
    return STATUS_OK;
}

static bool may_change(const Table *table, RowId id) {
    const History *history = &table->history;
    const Step *step = history_latest(history);
    if (id < step->first || id >= step->end) return false;
    // The latest step is this version's, so the one before says where its changes start.
    return !history_find_delete(history, id) &&
           history_last_update(history, id) < step[-1].change_end;
}

static Status delete_row(Transaction *transaction, Table *table, RowId id) {
    RowGroup *group = table_group_of(table, id);
    if (group) {
        Row offset = group_offset(group, id);
        if (offset == group->row_count) {
            return table_report_damage(table, transaction->context, "a row is missing");
        }
        TRY(group_prepare_deletes(group, transaction->context));
        group_set_deleted(group, offset, true);
        group->delete_end = table->history.changes.end + 1;
    }
    history_add_delete(&table->history, id);
    history_latest(&table->history)->row_count--;
    history_latest(&table->history)->write_count++;
    return redo_delete(transaction, table, id);
}

static Status delete_rows(Transaction *transaction, Table *table, const RowId *ids, uint32_t count,
                          bool *was_done) {
    Step *step;
    TRY(table_open_step(transaction, table, &step));
    TRY(history_reserve(&table->history, transaction->context, count, 0));
    for (uint32_t i = 0; i < count; i++) {
        bool changes = may_change(table, ids[i]);
        if (was_done) was_done[i] = changes;
        if (changes) TRY(delete_row(transaction, table, ids[i]));
    }
    return STATUS_OK;
}

// The tail's finger is on the row.
static Status overwrite_row(Transaction *transaction, Table *table, RowId id, Text old, Text row) {
    Tree *tail = &table->tail;
    History *history = &table->history;
    TRY(history_reserve(history, transaction->context, 1, old.size + 1));
    history_add_update(history, id, old);
    if (old.size > 0 &&
        tree_set_value(tail, transaction->context, &tail->finger, row, transaction->version)) {
        history_remove_last_change(history);
        return STATUS_FAILED;
    }
    history_latest(history)->write_count++;
    return redo_update(transaction, table, id, row);
}

static bool keeps_index_entries(const Table *table, Text old, Text row) {
    for (const Index *index = table->indexes; index; index = index->next) {
        if (!lifetime_is_current(&index->life)) continue;
        for (uint32_t i = 0; i < index->positions.count; i++) {
            uint32_t position = index->positions.items[i];
            if (!row_fields_are_same(&table->format, position, old.data, row.data)) return false;
        }
    }
    return true;
}

// A row in the tail is overwritten if no index minds. Any other is deleted, and inserted anew.
static Status update_rows(Transaction *transaction, Table *table, const RowId *ids,
                          const Batch *batch, Text *rows, bool *was_done) {
    Context *context = transaction->context;
    Step *step;
    Row *moved;
    uint32_t moved_count = 0;
    TRY(table_open_step(transaction, table, &step));
    TRY(ARENA_TAKE(&transaction->scratch, moved, batch->row_count));
    TreeSeeks seeks;
    for (Row row = 0; row < batch->row_count; row++) {
        if (row % SEEK_COUNT == 0)
            tail_seeks_prepare(table, ids + row, MIN(batch->row_count - row, SEEK_COUNT), &seeks);
        RowId id = ids[row];
        bool changes = may_change(table, id);
        if (was_done) was_done[row] = changes;
        if (!changes) continue;
        Text old = {0};
        if (!table_group_of(table, id))
            TRY(tail_seeks_take(table, context, &seeks, row % SEEK_COUNT, &table->tail.finger,
                                &old));
        // A view's group is often written back as it was. Nothing then needs to know.
        if (old.data && table->clustering && text_equal(old, rows[row])) continue;
        if (old.data && keeps_index_entries(table, old, rows[row])) {
            TRY(overwrite_row(transaction, table, id, old, rows[row]));
            continue;
        }
        TRY(history_reserve(&table->history, context, 1, 0));
        TRY(delete_row(transaction, table, id));
        rows[moved_count] = rows[row];
        moved[moved_count++] = row;
    }
    if (moved_count == 0) return STATUS_OK;
    Batch rest = *batch;
    if (moved_count < batch->row_count) {
        TRY(batch_select(&transaction->scratch, batch, moved, moved_count, &rest));
    }
    return insert_rows(transaction, table, &rest, rows);
}

static Status end_write(Transaction *transaction, Table *table, ArenaMark mark, Status status) {
    table_close_step(table);
    table_unlock(table);
    arena_rewind(&transaction->scratch, mark);
    return status;
}

// Keeps the scratch arena's first block in use, so that rewinding it is free.
static inline Status mark_scratch(Transaction *transaction, ArenaMark *mark) {
    if (UNLIKELY(!transaction->scratch.block)) TRY(ALLOCATED(arena_take(&transaction->scratch, 1)));
    *mark = arena_mark(&transaction->scratch);
    return STATUS_OK;
}

Status table_insert(Transaction *transaction, Table *table, const Batch *batch, RowId *ids) {
    if (batch->row_count == 0) return STATUS_OK;
    ArenaMark mark;
    Text *rows;
    TRY(begin_write(transaction, table));
    TRY(mark_scratch(transaction, &mark));
    TRY(rows_encode(&transaction->scratch, &table->format, batch, &rows));
    for (Row row = 0; ids && row < batch->row_count; row++) ids[row] = table->stored_end + row;
    table_lock(table);
    return end_write(transaction, table, mark, insert_rows(transaction, table, batch, rows));
}

Status table_delete(Transaction *transaction, Table *table, const RowId *ids, uint32_t count,
                    bool *was_done) {
    if (count == 0) return STATUS_OK;
    TRY(begin_write(transaction, table));
    ArenaMark mark = arena_mark(&transaction->scratch);
    table_lock(table);
    return end_write(transaction, table, mark,
                     delete_rows(transaction, table, ids, count, was_done));
}

Status table_update(Transaction *transaction, Table *table, const RowId *ids, const Batch *batch,
                    bool *was_done) {
    if (batch->row_count == 0) return STATUS_OK;
    ArenaMark mark;
    Text *rows;
    TRY(begin_write(transaction, table));
    TRY(mark_scratch(transaction, &mark));
    TRY(rows_encode(&transaction->scratch, &table->format, batch, &rows));
    table_lock(table);
    return end_write(transaction, table, mark,
                     update_rows(transaction, table, ids, batch, rows, was_done));
}

static Status overwrite_found(Transaction *transaction, Table *table, RowId id, Text row) {
    Step *step;
    Text old;
    TRY(table_open_step(transaction, table, &step));
    TRY(tail_find(table, transaction->context, &table->tail.finger, id, &old));
    if (!old.data || !may_change(table, id)) {
        return table_report_damage(table, transaction->context, "a row is missing");
    }
    return overwrite_row(transaction, table, id, old, row);
}

Status table_overwrite(Transaction *transaction, Table *table, RowId id, Text row) {
    TRY(begin_write(transaction, table));
    ArenaMark mark = arena_mark(&transaction->scratch);
    table_lock(table);
    return end_write(transaction, table, mark, overwrite_found(transaction, table, id, row));
}

Status table_truncate(Transaction *transaction, Table *table) {
    TRY(begin_write(transaction, table));
    ArenaMark mark = arena_mark(&transaction->scratch);
    Step *step;
    table_lock(table);
    Status status = table_open_step(transaction, table, &step);
    if (status == STATUS_OK) {
        step->first = step->end;
        step->write_count += step->row_count;
        step->row_count = 0;
        status = redo_truncate_table(transaction, table);
    }
    return end_write(transaction, table, mark, status);
}

// An overwritten row's leaf is in memory, and its record has room for the old value.
static void undo_change(Table *table, Context *context, const Change *change) {
    ChangedRows rows = change_rows(change);
    RowId id = rows.base;
    if (change_is_delete(change)) {
        while (changed_rows_take(&rows, &id)) {
            RowGroup *group = table_group_of(table, id);
            if (group) group_set_deleted(group, group_offset(group, id), false);
        }
        return;
    }
    Tree *tail = &table->tail;
    Text image = history_image(&table->history, change), current;
    if (image.size == 0) return;
    (void)tail_find(table, context, &tail->finger, id, &current);
    (void)tree_set_value(tail, context, &tail->finger, image, 0);
}

void table_undo(Table *table, Context *context, uint64_t step_end, const Step *step) {
    History *history = &table->history;
    table_lock(table);
    while (history->changes.end > step->change_end) {
        undo_change(table, context, history_change(history, history->changes.end - 1));
        history_remove_last_change(history);
    }
    history->steps.end = step_end;
    *history_latest(history) = *step;
    table_close_step(table);
    table_unlock(table);
    table_release_chunks(table, history->steps.first, step_end);
}

// Creating an index: it is built from a snapshot, and catches up on the changes since. With the
// turn held throughout, there are none.
#include "storage/disk/redo.h"
#include "storage/index/index.h"
#include "storage/table/fetch.h"

struct IndexBuild {
    Storage *storage;
    Index *index; // NULL once it belongs to its table.
    VersionPin pin;
    Step step; // The state of the table that the index holds.
};

static Status find_snapshot_step(Transaction *transaction, Table *table, Step *step) {
    table_lock_shared(table);
    Status status =
        table_find_step(table, transaction->context->error, transaction_version(transaction), step);
    table_unlock(table);
    return status;
}

Status index_build_start(Transaction *transaction, Table *table, const IndexLayout *layout,
                         IndexBuild **started) {
    Context *context = transaction->context;
    IndexBuild *build;
    TRY(HEAP_NEW(context, build, 1));
    build->storage = transaction->storage;
    storage_pin(build->storage, &build->pin, transaction_version(transaction));
    Step *step = &build->step;
    if (index_allocate(table, context, layout, &build->index) != STATUS_OK ||
        find_snapshot_step(transaction, table, step) != STATUS_OK ||
        index_build_tree(build->index, context, step, step->first, &build->index->tree) !=
            STATUS_OK) {
        index_build_destroy(build, context);
        return STATUS_FAILED;
    }
    *started = build;
    return STATUS_OK;
}

void index_build_destroy(IndexBuild *build, Context *context) {
    if (!build) return;
    Error ignored;
    Context quiet = *context;
    quiet.error = &ignored;
    if (build->index) index_free(build->index, &quiet);
    storage_unpin(build->storage, &build->pin);
    memory_free(build);
}

static Status add_rows(Index *index, Arena *scratch, const Step *step, const Batch *batch,
                       const RowId *ids) {
    Context *context = scratch->context;
    IndexRows rows;
    TRY(index_rows_prepare(index, scratch, batch, &rows));
    rows.ids = ids;
    KeyBuffer key;
    key_initialize(&key);
    Status status = STATUS_OK;
    for (uint32_t i = 0; i < rows.count && status == STATUS_OK; i++) {
        RowId id = ids[index_rows_row(&rows, i)], rival = -1;
        status = index_rows_keys(&rows, context, i, 1, &key);
        if (status == STATUS_OK) {
            status = index_insert_entry(index, context, key_text(&key), index_rows_value(&rows, i),
                                        &rival);
        }
        if (rival >= 0) status = index_report_duplicate(index, context, step->version, id);
    }
    key_release(&key);
    return status;
}

// Reads, as `seen` has them, the old rows that the changes from `*number` on touched first.
static Status read_changed(FetchList *list, const Index *index, const Step *before,
                           const Step *seen, uint64_t *number, uint64_t end, Batch *batch) {
    Table *table = list->table;
    const History *history = &table->history;
    table_lock_shared(table);
    for (; *number < end && list->count + DELETE_BLOCK_ROWS <= list->capacity; ++*number) {
        ChangedRows rows = history_first_changed(history, history_change(history, *number), before);
        for (RowId id; changed_rows_take(&rows, &id);) fetch_list_add_visible(list, seen, id);
    }
    Status status = fetch_list_read_sparse(list, index->positions, batch);
    table_unlock(table);
    return status;
}

static Status apply_changes(Index *index, Arena *scratch, const Step *before, const Step *after,
                            bool removes) {
    for (uint64_t number = before->change_end; number < after->change_end;) {
        FetchList list;
        Batch batch;
        TRY(context_check_interrupt(scratch->context));
        TRY(fetch_list_create(&list, index->table, scratch, BATCH_ROWS));
        TRY(read_changed(&list, index, before, removes ? before : after, &number, after->change_end,
                         &batch));
        if (list.count > 0) {
            TRY(removes ? index_remove_rows(index, scratch, &batch, list.ids)
                        : add_rows(index, scratch, after, &batch, list.ids));
        }
        arena_rewind(scratch, (ArenaMark){0});
    }
    return STATUS_OK;
}

// All removals come first, so that any two entries with one unique key are a true duplicate.
static Status catch_up(Index *index, Arena *scratch, const Step *before, const Step *after) {
    if (after->first > before->first) {
        tree_clear(&index->tree, scratch->context);
        return index_build_tree(index, scratch->context, after, after->first, &index->tree);
    }
    TRY(apply_changes(index, scratch, before, after, true));
    TRY(apply_changes(index, scratch, before, after, false));
    for (RowId next = before->end; next < after->end;) {
        Batch batch;
        RowId *ids;
        TRY(table_read_range(index->table, scratch, after, index->positions, &next, after->end,
                             &batch, &ids));
        TRY(add_rows(index, scratch, after, &batch, ids));
        arena_rewind(scratch, (ArenaMark){0});
    }
    return STATUS_OK;
}

Status index_build_catch_up(Transaction *transaction, IndexBuild *build, uint64_t *row_count) {
    Index *index = build->index;
    Context *context = transaction->context;
    if (!table_find(transaction, index->table->id)) {
        return error_set(context->error, SQLSTATE_UNDEFINED_TABLE,
                         "the table of index \"%s\" was dropped or rewritten", index->layout.name);
    }
    Step before = build->step;
    TRY(find_snapshot_step(transaction, index->table, &build->step));
    *row_count = build->step.write_count - before.write_count;
    Arena scratch = {.context = context};
    Status status = catch_up(index, &scratch, &before, &build->step);
    arena_release(&scratch);
    TRY(status);
    storage_unpin(build->storage, &build->pin);
    storage_pin(build->storage, &build->pin, transaction_version(transaction));
    // What is saved now need not be saved while the turn is held.
    return build->storage->disk && !transaction->has_turn ? tree_save(&index->tree, context)
                                                          : STATUS_OK;
}

Status index_build_finish(Transaction *transaction, IndexBuild *build, Index **index) {
    uint64_t row_count;
    TRY(index_build_catch_up(transaction, build, &row_count));
    build->index->complete_first = build->step.first;
    build->index->complete_changes = build->step.change_end;
    TRY(transaction_create_object(transaction, build->index->table, build->index));
    *index = build->index;
    build->index = NULL;
    return redo_create_index(transaction, *index);
}

Status index_create(Transaction *transaction, Table *table, const IndexLayout *layout,
                    Index **index) {
    IndexBuild *build;
    TRY(index_build_start(transaction, table, layout, &build));
    Status status = index_build_finish(transaction, build, index);
    index_build_destroy(build, transaction->context);
    return status;
}

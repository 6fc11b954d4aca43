// Verifies the files against their checksums, and the tables against their indexes.
#include "base/thread_pool.h"
#include "storage/disk/disk.h"
#include "storage/index/index.h"
#include "storage/table/fetch.h"

static Status check_extent(Space *space, Context *context, Extent extent) {
    char *bytes = NULL;
    if (extent.size > 0) TRY(space_read(space, context, extent, &bytes));
    memory_free(bytes);
    return STATUS_OK;
}

static Status check_group(Context *context, uint32_t worker, size_t number, void *table) {
    const RowGroup *group = table_group(table, number);
    Space *space = group->cache->space;
    TRY(check_extent(space, context, group->descriptor));
    TRY(check_extent(space, context, group->deleted_extent));
    for (uint32_t i = 0; i < group->column_count; i++) {
        const StoredColumn *column = &group->columns[i];
        char *bytes = NULL;
        TRY(context_check_interrupt(context));
        if (column->extent.size > 0) TRY(space_read(space, context, column->extent, &bytes));
        bool is_valid = segment_is_valid(bytes ? bytes : (const char *)group->segments[i],
                                         column->size, column->type, group->row_count);
        memory_free(bytes);
        if (!is_valid) return table_report_damage(table, context, "a column segment is malformed");
    }
    return STATUS_OK;
}

static Status check_tree(Table *table, Tree *tree, Context *context) {
    table_lock_shared(table);
    Status status = tree_check(tree, context);
    table_unlock(table);
    return status;
}

static Status check_table(Table *table, Arena *scratch) {
    Context *context = scratch->context;
    TRY(check_tree(table, &table->tail, context));
    TRY(thread_pool_each(context, table_group_count(table), check_group, table));
    for (uint64_t i = table->chunks.first; i < table->chunks.end; i++) {
        const HistoryChunk *chunk = window_at(&table->chunks, sizeof *chunk, i);
        TRY(check_extent(table->storage->forest.space, context, chunk->extent));
    }
    const Step *step = history_latest(&table->history);
    uint64_t row_count = 0;
    for (RowId next = step->first, *ids; next < step->end;) {
        Batch batch;
        TRY(table_read_range(table, scratch, step, (NumberList){0}, &next, step->end, &batch,
                             &ids));
        row_count += batch.row_count;
        arena_rewind(scratch, (ArenaMark){0});
    }
    return row_count == step->row_count
               ? STATUS_OK
               : table_report_damage(table, context, "a count of rows is wrong");
}

// The order of the entries is checked apart, so a sum of their hashes stands for them all.
typedef struct {
    uint64_t count, sum;
} Digest;

static void digest_add(Digest *digest, Text key, Text value) {
    digest->count++;
    digest->sum += hash_combine(hash_bytes(key.data, key.size), hash_bytes(value.data, value.size));
}

static Status digest_rows(Index *index, Arena *scratch, KeyBuffer *key, Digest *digest) {
    const Step *step = history_latest(&index->table->history);
    for (RowId next = step->first, *ids; next < step->end;) {
        Batch batch;
        IndexRows rows;
        TRY(table_read_range(index->table, scratch, step, index->positions, &next, step->end,
                             &batch, &ids));
        TRY(index_rows_prepare(index, scratch, &batch, &rows));
        rows.ids = ids;
        for (uint32_t i = 0; i < rows.count; i++) {
            TRY(index_rows_keys(&rows, scratch->context, i, 1, key));
            digest_add(digest, key_text(key), index_rows_value(&rows, i));
        }
        arena_rewind(scratch, (ArenaMark){0});
    }
    return STATUS_OK;
}

// Goes on after `*last`, which is the last live key so far.
static Status digest_some_entries(Index *index, Context *context, KeyBuffer *last, Digest *digest,
                                  bool *has_more) {
    const History *history = &index->table->history;
    TreeCursor cursor = {0};
    TreeKey start = tree_key(key_text(last));
    TRY(tree_seek(&index->tree, context, &start, &cursor));
    if (digest->count > 0) cursor.slots[0]++;
    for (uint64_t end = digest->count + BATCH_ROWS; digest->count < end; cursor.slots[0]++) {
        TRY(tree_settle(&index->tree, context, &cursor, has_more));
        if (!*has_more) break;
        KeyRoom room;
        Text key = entry_key(tree_entry(&cursor), tree_heap(&cursor), &room), image;
        if (!history_sees(history, history_latest(history), key_row_id(key), &image)) continue;
        if (index->layout.is_unique && digest->count > 0 && keys_collide(key, key_text(last))) {
            return error_set(context->error, SQLSTATE_INDEX_CORRUPTED,
                             "a unique key is there twice");
        }
        digest_add(digest, key, tree_value(&cursor));
        TRY(key_assign(last, context, key));
    }
    return STATUS_OK;
}

static Status compare_index(Index *index, Arena *scratch, KeyBuffer *key) {
    Context *context = scratch->context;
    Digest wanted = {0}, found = {0};
    TRY(check_tree(index->table, &index->tree, context));
    for (bool has_more = true; has_more;) {
        TRY(context_check_interrupt(context));
        storage_trim(index->table->storage);
        table_lock_shared(index->table);
        Status status = digest_some_entries(index, context, key, &found, &has_more);
        table_unlock(index->table);
        TRY(status);
    }
    TRY(digest_rows(index, scratch, key, &wanted));
    if (found.count == wanted.count && found.sum == wanted.sum) return STATUS_OK;
    return error_set(context->error, SQLSTATE_INDEX_CORRUPTED,
                     "its %llu entries do not match the table's %llu rows",
                     (unsigned long long)found.count, (unsigned long long)wanted.count);
}

static Status check_index(Index *index, Arena *scratch) {
    KeyBuffer key = {0};
    key_initialize(&key);
    Status status = compare_index(index, scratch, &key);
    key_release(&key);
    Error *error = arena_error(scratch);
    if (status == STATUS_OK || !error_is(error, SQLSTATE_INDEX_CORRUPTED)) return status;
    return error_prefix(error, "index \"%s\" is damaged: ", index->layout.name);
}

Status transaction_check_storage(Transaction *transaction) {
    Storage *storage = transaction->storage;
    Arena scratch = {.context = transaction->context};
    Buffer manifest = {.context = transaction->context};
    Status status = storage->disk ? manifest_read(storage, &manifest) : STATUS_OK;
    buffer_release(&manifest);
    for (size_t number = 0; number < storage->objects.end && status == STATUS_OK; number++) {
        const StoredObject *object = storage_object(storage, number);
        if (!lifetime_is_current(object_life(object))) continue;
        status = object->index ? check_index(object->index, &scratch)
                               : check_table(object->table, &scratch);
    }
    arena_release(&scratch);
    return status;
}

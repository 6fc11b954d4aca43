// Adding and removing the entries of rows.
#include "data/text_form.h"
#include "storage/index/index.h"
#include "storage/state.h"
#include "storage/table/fetch.h"

enum { ENTRIES_PER_LOCK = 4096 };

// A dead row that was never indexed may fail to evaluate, and then gets a key that no entry has.
static Status find_keys(IndexRows *rows, Arena *scratch, const Batch *batch, bool ignores_errors) {
    const Index *index = rows->index;
    uint32_t count = index->layout.keys.count;
    if (!index->keys) {
        for (uint32_t i = 0; i < count; i++)
            rows->keys[i] = &batch->columns[index->key_positions[i]];
        return STATUS_OK;
    }
    Evaluation evaluation = {scratch};
    Vector *keys;
    uint64_t *failed;
    TRY(ARENA_TAKE(scratch, keys, count));
    for (uint32_t i = 0; i < count; i++) rows->keys[i] = &keys[i];
    return ignores_errors ? program_evaluate_marking(index->keys, &evaluation, batch, keys, &failed)
                          : program_evaluate(index->keys, &evaluation, batch, keys);
}

static Status encode_included(IndexRows *rows, Arena *scratch, const Batch *batch) {
    NumberList included = rows->index->layout.included;
    Batch values;
    TRY(batch_allocate(scratch, included.count, batch->row_count, &values));
    for (uint32_t i = 0; i < included.count; i++)
        values.columns[i] = batch->columns[included.items[i]];
    return rows_encode(scratch, &rows->index->included, &values, &rows->values);
}

Status index_rows_prepare(const Index *index, Arena *scratch, const Batch *batch, IndexRows *rows) {
    rows->index = index;
    rows->count = batch->row_count;
    rows->rows = NULL;
    rows->values = NULL;
    Batch covered = *batch;
    if (index->predicate && rows->count > 0) {
        Row *selected;
        TRY(ARENA_TAKE(scratch, selected, batch->row_count + 16));
        TRY(program_select(index->predicate, &(Evaluation){scratch}, batch, selected,
                           &rows->count));
        TRY(batch_select(scratch, batch, selected, rows->count, &covered));
        rows->rows = selected;
    }
    if (rows->count == 0) return STATUS_OK;
    TRY(find_keys(rows, scratch, &covered, false));
    return index->included.count > 0 ? encode_included(rows, scratch, &covered) : STATUS_OK;
}

Status index_rows_key(const IndexRows *rows, Context *context, uint32_t number, RowId id,
                      KeyBuffer *key) {
    const IndexLayout *layout = &rows->index->layout;
    bool has_null = false;
    key->size = 0;
    for (uint32_t i = 0; i < layout->keys.count; i++) {
        TRY(key_append(key, context, rows->keys[i], number, layout->keys.items[i].direction));
        has_null |= rows->keys[i]->validity && vector_is_null(rows->keys[i], number);
    }
    key_append_id(key, (uint64_t)id | (has_null && !layout->nulls_collide ? ID_EXEMPT : 0));
    return STATUS_OK;
}

static Status find_neighbour(Tree *tree, Context *context, Text key, bool is_before, RowId *rival) {
    TreeCursor cursor = tree->finger;
    bool is_found;
    TRY(is_before ? tree_step_back(tree, context, &cursor, &is_found)
                  : tree_settle(tree, context, &cursor, &is_found));
    if (!is_found) return STATUS_OK;
    KeyRoom room;
    Text other = entry_key(tree_entry(&cursor), tree_heap(&cursor), &room);
    if (keys_collide(key, other)) *rival = key_row_id(other);
    return STATUS_OK;
}

// The lock keeps others from evicting this tree, so a long write does that itself.
static Status relieve(Tree *tree, Context *context) {
    size_t limit = memory_limit(context->memory);
    if (memory_used(context->memory) < limit - limit / 4 ||
        tree->forest->changed_size < limit / 8) {
        return STATUS_OK;
    }
    TRY(tree_save(tree, context));
    for (int round = 0; round < 2; round++) tree_evict(tree, 0);
    return STATUS_OK;
}

Status index_insert_entry(Index *index, Context *context, Text bytes, Text value, RowId *rival) {
    Tree *tree = &index->tree;
    TreeKey key = tree_key(bytes);
    *rival = -1;
    if (tree->forest->space && tree->entry_count % NODE_CAPACITY == 0) TRY(relieve(tree, context));
    TRY(tree_seek(tree, context, &key, &tree->finger));
    if (index->layout.is_unique) {
        TRY(find_neighbour(tree, context, bytes, true, rival));
        // Only an index that is catching up is given rows out of order.
        if (!index->id && *rival < 0) TRY(find_neighbour(tree, context, bytes, false, rival));
    }
    return tree_insert(tree, context, &tree->finger, &key, value);
}

Status index_note_rival(Transaction *transaction, Index *index, RowId rival) {
    if (rival < 0 || !table_has_row(index->table, rival)) return STATUS_OK;
    Conflict conflict = {index, rival};
    TRY(window_append(&transaction->conflicts, transaction->context, &conflict, sizeof conflict));
    atomic_store_explicit(&index->has_conflicts, true, memory_order_relaxed);
    return STATUS_OK;
}

static Status prefetch_entries(const IndexRows *rows, Context *context, uint32_t first,
                               KeyBuffer *key) {
    uint64_t heads[PREFETCH_KEYS];
    uint32_t count = MIN(rows->count - first, PREFETCH_KEYS);
    for (uint32_t i = 0; i < count; i++) {
        TRY(index_rows_key(rows, context, first + i, 0, key));
        heads[i] = load_leading_bytes(key->data, key->size);
    }
    tree_prefetch(&rows->index->tree, heads, count);
    return STATUS_OK;
}

static Status insert_each(Transaction *transaction, Index *index, const IndexRows *rows,
                          RowId first_id, KeyBuffer *key) {
    Context *context = transaction->context;
    for (uint32_t i = 0; i < rows->count; i++) {
        RowId rival;
        if (tree_wants_prefetch(&index->tree, i, rows->count))
            TRY(prefetch_entries(rows, context, i, key));
        TRY(index_rows_key(rows, context, i, first_id + index_rows_row(rows, i), key));
        TRY(index_insert_entry(index, context, key_text(key), index_rows_value(rows, i), &rival));
        TRY(index_note_rival(transaction, index, rival));
    }
    return STATUS_OK;
}

Status index_insert_rows(Transaction *transaction, Index *index, const Batch *batch,
                         RowId first_id) {
    IndexRows rows;
    TRY(index_rows_prepare(index, &transaction->scratch, batch, &rows));
    KeyBuffer key;
    key_initialize(&key);
    Status status = insert_each(transaction, index, &rows, first_id, &key);
    key_release(&key);
    return status;
}

static Status remove_each(Index *index, Context *context, const IndexRows *rows, const RowId *ids,
                          KeyBuffer *buffer) {
    Tree *tree = &index->tree;
    for (uint32_t i = 0; i < rows->count; i++) {
        if (tree_wants_prefetch(tree, i, rows->count))
            TRY(prefetch_entries(rows, context, i, buffer));
        TRY(index_rows_key(rows, context, i, ids[i], buffer));
        TreeKey key = tree_key(key_text(buffer));
        TRY(tree_seek(tree, context, &key, &tree->finger));
        if (tree_is_at(&tree->finger, &key)) tree_remove_and_merge(tree, context, &tree->finger);
    }
    return STATUS_OK;
}

Status index_remove_rows(Index *index, Arena *scratch, const Batch *batch, const RowId *ids) {
    IndexRows rows;
    rows.index = index;
    rows.count = batch->row_count;
    TRY(find_keys(&rows, scratch, batch, true));
    KeyBuffer key;
    key_initialize(&key);
    Status status = remove_each(index, scratch->context, &rows, ids, &key);
    key_release(&key);
    return status;
}

// Goes on from `*place`, and leaves that empty at the end of the index.
static Status remove_some(Tree *tree, Context *context, KeyBuffer *place, RowId first, RowId end) {
    TreeCursor *cursor = &tree->finger;
    bool needs_seek = true;
    for (uint32_t visited = 0;; visited++) {
        bool is_found;
        if (needs_seek) {
            TreeKey key = tree_key(key_text(place));
            TRY(tree_seek(tree, context, &key, cursor));
        }
        TRY(tree_settle(tree, context, cursor, &is_found));
        if (!is_found) return key_assign(place, context, (Text){0});
        KeyRoom room;
        Text key = entry_key(tree_entry(cursor), tree_heap(cursor), &room);
        if (visited == ENTRIES_PER_LOCK) return key_assign(place, context, key);
        needs_seek = key_row_id(key) >= first && key_row_id(key) < end;
        if (needs_seek) {
            TRY(key_assign(place, context, key));
            tree_remove_and_merge(tree, context, cursor);
        } else {
            cursor->slots[0]++;
        }
    }
}

Status index_remove_ids(Index *index, Context *context, RowId first, RowId end) {
    KeyBuffer place = {0};
    key_initialize(&place);
    Status status;
    do {
        status = storage_relieve(index->table->storage, context);
        table_lock(index->table);
        if (status == STATUS_OK) status = remove_some(&index->tree, context, &place, first, end);
        table_unlock(index->table);
    } while (status == STATUS_OK && place.size > 0);
    key_release(&place);
    return status;
}

// An index that belongs to a table is written only on behalf of the holder of the turn.
static const IndexLayout *find_names(const Index *index) {
    const Transaction *writer = index->id ? index->table->storage->writer : NULL;
    const IndexLayout *layout =
        writer && writer->find_layout ? writer->find_layout(writer->layout_owner, index) : NULL;
    return layout ? layout : &index->layout;
}

static Status describe_key(Index *index, const IndexLayout *names, Arena *scratch, Version version,
                           RowId id, Buffer *text) {
    Table *table = index->table;
    Step step;
    table_lock_shared(table);
    Status status = table_find_step(table, arena_error(scratch), version, &step);
    table_unlock(table);
    TRY(status);
    Batch batch;
    RowId *ids;
    IndexRows rows;
    TRY(table_read_range(table, scratch, &step, index->positions, &id, id + 1, &batch, &ids));
    TRY(index_rows_prepare(index, scratch, &batch, &rows));
    if (rows.count == 0) return STATUS_FAILED;
    for (uint32_t i = 0; i < index->layout.keys.count; i++) {
        const Expression *key = names->keys.items[i].expression;
        if (i > 0) buffer_print(text, ", ");
        expression_print(text, key);
    }
    buffer_print(text, ")=(");
    for (uint32_t i = 0; i < index->layout.keys.count; i++) {
        if (i > 0) buffer_print(text, ", ");
        if (vector_is_null(rows.keys[i], 0)) {
            buffer_print(text, "null");
        } else {
            text_form_print(text, rows.keys[i]->type, vector_at(rows.keys[i], 0));
        }
    }
    return buffer_status(text);
}

Status index_report_duplicate(Index *index, Context *context, Version version, RowId id) {
    Arena scratch = {.context = context};
    Buffer key = {.context = context};
    const IndexLayout *names = find_names(index);
    bool is_described = describe_key(index, names, &scratch, version, id, &key) == STATUS_OK;
    error_set(context->error, SQLSTATE_UNIQUE_VIOLATION,
              index->id ? "duplicate key value violates unique constraint \"%s\""
                        : "could not create unique index \"%s\"",
              names->name);
    if (is_described) {
        error_detail(context->error, "Key (%.*s) %s.", TEXT_ARGUMENTS(buffer_text(&key)),
                     index->id ? "already exists" : "is duplicated");
    }
    buffer_release(&key);
    arena_release(&scratch);
    return STATUS_FAILED;
}

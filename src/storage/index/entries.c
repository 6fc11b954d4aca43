// Adding and removing the entries of rows.
#include "data/text_form.h"
#include "storage/index/shared.h"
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
    rows->ids = NULL;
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

static bool is_exempt(const IndexRows *rows, uint32_t number) {
    for (uint32_t i = 0; i < rows->index->layout.keys.count; i++) {
        if (rows->keys[i]->validity && vector_is_null(rows->keys[i], number)) return true;
    }
    return false;
}

Status index_rows_keys(const IndexRows *rows, Context *context, uint32_t first, uint32_t count,
                       KeyBuffer *keys) {
    const IndexLayout *layout = &rows->index->layout;
    bool may_be_exempt = false;
    for (uint32_t i = 0; i < count; i++) keys[i].size = 0;
    for (uint32_t i = 0; i < layout->keys.count; i++) {
        TRY(keys_append(keys, count, context, rows->keys[i], rows_in_order() + first,
                        layout->keys.items[i].direction));
        may_be_exempt |= rows->keys[i]->validity && !layout->nulls_collide;
    }
    for (uint32_t i = 0; i < count; i++) {
        Row row = index_rows_row(rows, first + i);
        uint64_t id = (uint64_t)(rows->ids ? rows->ids[row] : rows->first_id + row);
        key_append_id(&keys[i], may_be_exempt && is_exempt(rows, first + i) ? id | ID_EXEMPT : id);
    }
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

// The finger is at the key's place.
static inline Status find_rival(Index *index, Context *context, const TreeKey *key, RowId *rival) {
    Tree *tree = &index->tree;
    const Node *leaf = tree->finger.nodes[0];
    *rival = -1;
    if (!index->layout.is_unique || !leaf) return STATUS_OK;
    uint32_t slot = tree->finger.slots[0];
    if (slot == 0 || entry_has_prefix(leaf->entries[slot - 1], leaf->heap, key,
                                      key_without_id(key->bytes).size)) {
        TRY(find_neighbour(tree, context, key->bytes, true, rival));
    }
    // Only an index that is catching up is given rows out of order.
    if (index->id || *rival >= 0) return STATUS_OK;
    return find_neighbour(tree, context, key->bytes, false, rival);
}

Status index_relieve(Index *index, Context *context) {
    Tree *tree = &index->tree;
    if (!tree->forest->space) return STATUS_OK;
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
    if (tree->entry_count % NODE_CAPACITY == 0) TRY(index_relieve(index, context));
    TRY(tree_seek(tree, context, &key, &tree->finger));
    TRY(find_rival(index, context, &key, rival));
    return tree_insert(tree, context, &tree->finger, &key, value);
}

Status index_note_rival(Transaction *transaction, Index *index, RowId rival) {
    if (rival < 0 || !table_has_row(index->table, rival)) return STATUS_OK;
    Conflict conflict = {index, rival};
    TRY(window_append(&transaction->conflicts, transaction->context, &conflict, sizeof conflict));
    atomic_store_explicit(&index->has_conflicts, true, memory_order_relaxed);
    return STATUS_OK;
}

static Status prepare_seeks(const IndexRows *rows, Context *context, uint32_t first, uint32_t count,
                            KeyBuffer *keys, SeekPurpose purpose, TreeSeeks *seeks) {
    const Tree *tree = &rows->index->tree;
    TRY(index_rows_keys(rows, context, first, count, keys));
    for (uint32_t i = 0; i < count; i++) seeks->keys[i] = tree_key(key_text(&keys[i]));
    // Keys that are appended need no descent.
    bool appends = tree_ends_before(&tree->finger, &seeks->keys[0]) &&
                   tree_ends_before(&tree->finger, &seeks->keys[count - 1]);
    tree_seeks_prepare(tree, seeks, appends ? 0 : count, purpose);
    return STATUS_OK;
}

static Status insert_each(Transaction *transaction, Index *index, const IndexRows *rows,
                          KeyBuffer *keys) {
    Context *context = transaction->context;
    Tree *tree = &index->tree;
    TreeSeeks seeks;
    for (uint32_t first = 0; first < rows->count; first += SEEK_COUNT) {
        uint32_t count = MIN(rows->count - first, SEEK_COUNT);
        if (tree->entry_count % NODE_CAPACITY < count) TRY(index_relieve(index, context));
        TRY(prepare_seeks(rows, context, first, count, keys, SEEK_TO_INSERT, &seeks));
        for (uint32_t i = 0; i < count; i++) {
            RowId rival;
            TRY(tree_seeks_take(tree, context, &seeks, i, &tree->finger));
            TRY(find_rival(index, context, &seeks.keys[i], &rival));
            TRY(tree_insert(tree, context, &tree->finger, &seeks.keys[i],
                            index_rows_value(rows, first + i)));
            if (rival >= 0) TRY(index_note_rival(transaction, index, rival));
        }
    }
    return STATUS_OK;
}

Status index_insert_rows(Transaction *transaction, Index *index, const Batch *batch,
                         RowId first_id) {
    IndexRows rows;
    TRY(index_rows_prepare(index, &transaction->scratch, batch, &rows));
    rows.first_id = first_id;
    KeyBuffer keys[SEEK_COUNT];
    keys_initialize(keys, MIN(rows.count, SEEK_COUNT));
    Status status = insert_each(transaction, index, &rows, keys);
    keys_release(keys, MIN(rows.count, SEEK_COUNT));
    return status;
}

static Status remove_each(Index *index, Context *context, const IndexRows *rows, KeyBuffer *keys) {
    Tree *tree = &index->tree;
    TreeSeeks seeks;
    for (uint32_t first = 0; first < rows->count; first += SEEK_COUNT) {
        uint32_t count = MIN(rows->count - first, SEEK_COUNT);
        TRY(prepare_seeks(rows, context, first, count, keys, SEEK_TO_REMOVE, &seeks));
        for (uint32_t i = 0; i < count; i++) {
            TRY(tree_seeks_take(tree, context, &seeks, i, &tree->finger));
            if (tree_is_at(&tree->finger, &seeks.keys[i]))
                tree_remove_and_merge(tree, context, &tree->finger);
        }
    }
    return STATUS_OK;
}

Status index_remove_rows(Index *index, Arena *scratch, const Batch *batch, const RowId *ids) {
    IndexRows rows;
    rows.index = index;
    rows.count = batch->row_count;
    rows.rows = NULL;
    rows.values = NULL;
    rows.ids = ids;
    TRY(find_keys(&rows, scratch, batch, true));
    if (index_can_share(index, scratch->context, rows.count, SEEK_TO_REMOVE)) {
        SharedIndexList shared = {0};
        TRY(shared_indexes_add(&shared, scratch, index, &rows, SEEK_TO_REMOVE));
        return shared_indexes_apply(shared, scratch->context, NULL, NULL);
    }
    KeyBuffer keys[SEEK_COUNT];
    keys_initialize(keys, MIN(rows.count, SEEK_COUNT));
    Status status = remove_each(index, scratch->context, &rows, keys);
    keys_release(keys, MIN(rows.count, SEEK_COUNT));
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

#include "storage/index/shared.h"

#include "base/thread_pool.h"

// In a smaller tree, seeks hit the cache, and too many keys would meet a border or a full leaf.
enum { FEWEST_SHARED_ROWS = 512, FEWEST_SHARED_ENTRIES = 1 << 15, PARTS_PER_THREAD = 4 };

bool index_can_share(const Index *index, const Context *context, uint32_t row_count,
                     SeekPurpose purpose) {
    return row_count >= FEWEST_SHARED_ROWS && context->thread_count > 1 &&
           index->tree.entry_count >= FEWEST_SHARED_ENTRIES && index->tree.height > 1 &&
           !(index->layout.is_unique && purpose == SEEK_TO_INSERT);
}

static Status list_keys(const IndexRows *rows, Arena *scratch, KeyBuffer *buffers, TreeKey *keys) {
    for (uint32_t first = 0; first < rows->count; first += SEEK_COUNT) {
        uint32_t count = MIN(rows->count - first, SEEK_COUNT);
        TRY(index_rows_keys(rows, scratch->context, first, count, buffers));
        for (uint32_t i = 0; i < count; i++) {
            size_t size = buffers[i].size;
            char *bytes = arena_take(scratch, MAX(size, sizeof(Entry)));
            TRY(ALLOCATED(bytes));
            memcpy(bytes, buffers[i].data, sizeof(Entry));
            if (size > sizeof(Entry)) memcpy(bytes, buffers[i].data, size);
            keys[first + i] = tree_key((Text){bytes, size});
        }
    }
    return STATUS_OK;
}

Status shared_indexes_add(SharedIndexList *list, Arena *scratch, Index *index,
                          const IndexRows *rows, SeekPurpose purpose) {
    if (rows->count == 0) return STATUS_OK;
    TreeKey *keys;
    KeyBuffer buffers[SEEK_COUNT];
    TRY(ARENA_TAKE(scratch, keys, rows->count));
    keys_initialize(buffers, SEEK_COUNT);
    Status status = list_keys(rows, scratch, buffers, keys);
    keys_release(buffers, SEEK_COUNT);
    TRY(status);
    TRY(index_relieve(index, scratch->context));
    uint32_t part_count = MIN(scratch->context->thread_count * PARTS_PER_THREAD, MOST_EDIT_PARTS);
    SharedIndex shared = {index,
                          {&index->tree, purpose, keys, rows->values, rows->count, part_count}};
    TRY(tree_edits_divide(&shared.edits, scratch));
    return LIST_APPEND(scratch, list, shared);
}

typedef struct {
    SharedIndexList list;
    OwnWork *own;
    void *state;
    atomic_uint next_part;
} Work;

static Status apply_parts(Context *context, uint32_t worker, void *shared) {
    Work *work = shared;
    if (worker == 0 && work->own) TRY(work->own(work->state));
    uint32_t part_count = work->list.items->edits.part_count;
    for (uint32_t part; (part = work->next_part++) < work->list.count * part_count;) {
        TRY(tree_edits_apply(&work->list.items[part / part_count].edits, context,
                             part % part_count));
    }
    return STATUS_OK;
}

static Status apply_rest(Index *index, Context *context, const TreeEdits *edits,
                         const EditPart *part) {
    Tree *tree = &index->tree;
    for (uint32_t i = 0; i < part->count; i++) {
        const TreeKey *key = &edits->keys[part->numbers[i]];
        if (edits->purpose == SEEK_TO_INSERT) {
            RowId no_rival;
            TRY(index_insert_entry(index, context, key->bytes,
                                   tree_edits_value(edits, part->numbers[i]), &no_rival));
            continue;
        }
        TRY(tree_seek(tree, context, key, &tree->finger));
        if (tree_is_at(&tree->finger, key)) tree_remove_and_merge(tree, context, &tree->finger);
    }
    return STATUS_OK;
}

Status shared_indexes_apply(SharedIndexList list, Context *context, OwnWork *own, void *state) {
    if (list.count == 0) return own ? own(state) : STATUS_OK;
    Work work = {list, own, state};
    TRY(thread_pool_run(context, list.count * list.items->edits.part_count, apply_parts, &work));
    LIST_EACH (shared, list) {
        for (uint32_t part = 0; part < shared->edits.part_count; part++)
            TRY(apply_rest(shared->index, context, &shared->edits, &shared->edits.parts[part]));
    }
    return STATUS_OK;
}

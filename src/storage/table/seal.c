// Turns a stretch of a table into one new group: the tail when it is long, and groups that are
// small or mostly dead. Rows keep their ids, and readers go on meanwhile.
#include "base/thread_pool.h"
#include "storage/state.h"
#include "storage/table/fetch.h"

enum { LONG_TAIL_ROWS = 1 << 15, LARGEST_TAIL_PART = 32 << 20 };

bool table_has_long_tail(const Table *table) {
    return table->tail.entry_count >= (table->was_loaded ? SMALL_GROUP_ROWS : LONG_TAIL_ROWS) &&
           !table->clustering;
}

static uint32_t kept_rows(const RowGroup *group) {
    return group->row_count - MIN(group->purged_count, group->row_count);
}
static bool is_mostly_dead(const RowGroup *group) {
    return group->purged_count > group->row_count / 2;
}
static bool is_poor(const RowGroup *group) {
    return is_mostly_dead(group) ||
           (kept_rows(group) < SMALL_GROUP_ROWS && group_size(group) < LARGEST_TAIL_PART / 8);
}

typedef struct {
    FetchList rows;
    size_t first_group, group_count; // Those that it replaces.
} Stretch;

// Takes rows of the tail from `*next` to before `end`, and says whether all of them fitted.
static Status take_tail(FetchList *rows, RowId *next, RowId end, size_t *size, bool *has_room) {
    uint32_t capacity = rows->capacity;
    size_t limit = MIN((size_t)LARGEST_TAIL_PART, memory_limit(rows->table->storage->memory) / 16);
    Status status = STATUS_OK;
    while (*next < end && rows->count < capacity && *size < limit && status == STATUS_OK) {
        uint32_t start = rows->count;
        rows->capacity = MIN(capacity, start + NODE_CAPACITY);
        status = fetch_list_add_range(rows, NULL, next, end);
        for (uint32_t i = start; i < rows->count; i++) *size += rows->images[i].size;
    }
    rows->capacity = capacity;
    *has_room = *next == end;
    return status;
}

static Status gather(Stretch *stretch, RowId next, RowId end) {
    FetchList *rows = &stretch->rows;
    const Table *table = rows->table;
    end = MIN(end, next + UINT32_MAX);
    stretch->first_group = table_search_groups(table, next);
    size_t tail_size = 0;
    for (size_t number = stretch->first_group;; number++) {
        const RowGroup *group =
            number < table_group_count(table) ? table_group(table, number) : NULL;
        bool has_room = true;
        if (!group || next < group->first) {
            TRY(take_tail(rows, &next, group ? MIN(group->first, end) : end, &tail_size,
                          &has_room));
        }
        if (!has_room || !group || group->end > end || !is_poor(group) ||
            (rows->count > 0 && rows->count + group->row_count > rows->capacity)) {
            return STATUS_OK;
        }
        TRY(fetch_list_add_range(rows, NULL, &next, group->end));
        stretch->group_count++;
    }
}

typedef struct {
    const FetchList *rows;
    RowGroup *group;
} Sealing;

static Status seal_column(Context *context, uint32_t worker, size_t number, void *shared) {
    const Sealing *sealing = shared;
    Arena scratch = {.context = context};
    FetchList rows = *sealing->rows;
    rows.scratch = &scratch;
    uint32_t position = number < rows.table->format.count ? (uint32_t)number : POSITION_ROW_ID;
    Vector values;
    Status status = fetch_list_read(&rows, (NumberList){&position, 1}, &values);
    if (status == STATUS_OK)
        status = group_seal_column(sealing->group, &scratch, (uint32_t)number, &values);
    arena_release(&scratch);
    return status;
}

static Status fill_group(FetchList *rows, RowGroup *group) {
    Context *context = rows->scratch->context;
    const History *history = &rows->table->history;
    group->first = rows->ids[0];
    group->end = rows->ids[rows->count - 1] + 1;
    TRY(thread_pool_each(context, group->column_count, seal_column, &(Sealing){rows, group}));
    if (group->column_count > rows->table->format.count) TRY(group_list_distances(group, context));
    for (Row row = 0; row < rows->count; row++) {
        TRY(group_note_history(group, context, history, rows->ids[row]));
    }
    Space *space = group->cache->space;
    return space ? group_save_segments(group, context) : STATUS_OK;
}

static Status build_group(Stretch *stretch, RowId first, RowId end, RowGroup **group) {
    FetchList *rows = &stretch->rows;
    Table *table = rows->table;
    TRY(gather(stretch, first, end));
    if (rows->count == 0) return STATUS_OK;
    bool is_sparse = rows->ids[rows->count - 1] - rows->ids[0] >= rows->count;
    TRY(group_create(&table->storage->cache, rows->scratch->context, &table->format, rows->count,
                     is_sparse, group));
    return fill_group(rows, *group);
}

// The leaves are all in memory, so only making room for the group can fail.
static Status replace_stretch(const Stretch *stretch, RowGroup *group) {
    const FetchList *rows = &stretch->rows;
    Context *context = rows->scratch->context;
    Table *table = rows->table;
    TRY(window_reserve(&table->groups, context, sizeof group, 1));
    table_retire_groups(table, stretch->first_group, stretch->group_count);
    if (group) table_insert_group(table, stretch->first_group, group);
    TreeCursor *cursor = &table->tail.finger;
    for (uint32_t i = 0, count; i < rows->count; i += count) {
        count = 1;
        if (!rows->images[i].data) continue;
        KeyRoom room;
        TreeKey key = tail_key(rows->ids[i], &room);
        (void)tree_seek(&table->tail, context, &key, cursor);
        const Entry *entries = &cursor->nodes[0]->entries[cursor->slots[0]];
        uint32_t most = MIN(rows->count - i, (uint32_t)cursor->nodes[0]->count - cursor->slots[0]);
        while (count < most && entries[count].head == (uint64_t)rows->ids[i + count]) count++;
        tree_remove(&table->tail, cursor, count);
    }
    return STATUS_OK;
}

static Status rewrite(Table *table, Arena *scratch, RowId first, RowId end) {
    ArenaMark mark = arena_mark(scratch);
    Stretch stretch = {0};
    RowGroup *group = NULL;
    first = MAX(first, table->stored_first);
    TRY(fetch_list_create(&stretch.rows, table, scratch,
                          (uint32_t)MIN(end - first, ROW_GROUP_MAX_ROWS)));
    table_lock_shared(table);
    table->holds_leaves = true;
    Status status = build_group(&stretch, first, end, &group);
    table_unlock(table);
    table_lock(table);
    if (status == STATUS_OK) status = replace_stretch(&stretch, group);
    table->holds_leaves = false;
    table_unlock(table);
    if (status != STATUS_OK) group_retire(group);
    arena_rewind(scratch, mark);
    return status;
}

// A small group just before the stretch joins it.
static RowId extend_back(const Table *table, RowId id) {
    size_t number = table_search_groups(table, id);
    const RowGroup *before = number > 0 ? table_group(table, number - 1) : NULL;
    bool joins = before && before->row_count < SMALL_GROUP_ROWS && is_poor(before) &&
                 id - before->first < INT32_MAX;
    return joins ? before->first : id;
}

static Status find_first_of_tail(Table *table, Context *context, RowId *id) {
    TreeCursor cursor = {0};
    KeyRoom room;
    TreeKey key = tail_key(0, &room);
    table_lock_shared(table);
    Status status = tree_seek(&table->tail, context, &key, &cursor);
    if (status == STATUS_OK) *id = (RowId)tree_entry(&cursor).head;
    table_unlock(table);
    return status;
}

Status table_compact(Table *table, Arena *scratch) {
    while (table_has_long_tail(table)) {
        RowId first;
        uint64_t before = table->tail.entry_count;
        TRY(find_first_of_tail(table, scratch->context, &first));
        TRY(rewrite(table, scratch, extend_back(table, first), table->stored_end));
        if (table->tail.entry_count == before) break;
        storage_trim(table->storage);
    }
    for (size_t number = 0; table->has_purged_groups && number < table_group_count(table);) {
        const RowGroup *group = table_group(table, number);
        RowId next = group->end;
        if (is_mostly_dead(group)) {
            RowId first = extend_back(table, group->first);
            if (group->row_count + SMALL_GROUP_ROWS > ROW_GROUP_MAX_ROWS) first = group->first;
            TRY(rewrite(table, scratch, first,
                        table_group(table, table_group_count(table) - 1)->end));
        }
        number = table_search_groups(table, next);
    }
    table->has_purged_groups = false;
    return STATUS_OK;
}

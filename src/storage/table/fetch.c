#include "storage/table/fetch.h"

#include "storage/state.h"

Status fetch_list_reserve(FetchList *list, uint32_t capacity) {
    FetchList grown;
    TRY(fetch_list_create(&grown, list->table, list->scratch, capacity));
    copy_bytes(grown.ids, list->ids, list->count * sizeof *list->ids);
    copy_bytes(grown.images, list->images, list->count * sizeof *list->images);
    grown.count = list->count;
    *list = grown;
    return STATUS_OK;
}

Vector weight_vector(int64_t weight) {
    static const int64_t weights[2 + MEMORY_PADDING / sizeof(int64_t)] = {1, -1};
    return (Vector){.type = type_of(TYPE_BIGINT),
                    .shape = VECTOR_CONSTANT,
                    .values = (void *)&weights[weight < 0]};
}

static inline Status read_tail_value(Table *table, Context *context, const Node *leaf,
                                     uint32_t slot, Text *row) {
    *row = entry_value(leaf->entries[slot], leaf->heap);
    if (!leaf->was_read || row_is_valid(&table->format, *row)) return STATUS_OK;
    return table_report_damage(table, context, "a row is malformed");
}

static inline Status read_sought_row(Table *table, Context *context, const TreeCursor *cursor,
                                     const TreeKey *key, Text *row) {
    *row = (Text){0};
    return tree_is_at(cursor, key)
               ? read_tail_value(table, context, cursor->nodes[0], cursor->slots[0], row)
               : STATUS_OK;
}

static inline TreeKey sought_key(RowId id) {
    return (TreeKey){.entry.head = (uint64_t)id, .is_number = true};
}

Status tail_find(Table *table, Context *context, TreeCursor *cursor, RowId id, Text *row) {
    TreeKey key = sought_key(id);
    TRY(tree_seek(&table->tail, context, &key, cursor));
    return read_sought_row(table, context, cursor, &key, row);
}

void tail_seeks_prepare(const Table *table, const RowId *ids, uint32_t count, TreeSeeks *seeks) {
    for (uint32_t i = 0; i < count; i++) seeks->keys[i] = sought_key(ids[i]);
    bool are_close = (uint64_t)(ids[count - 1] - ids[0]) < NODE_CAPACITY;
    tree_seeks_prepare(&table->tail, seeks, are_close ? 0 : count, SEEK_TO_READ);
}

Status tail_seeks_take(Table *table, Context *context, const TreeSeeks *seeks, uint32_t number,
                       TreeCursor *cursor, Text *row) {
    TRY(tree_seeks_take(&table->tail, context, seeks, number, cursor));
    return read_sought_row(table, context, cursor, &seeks->keys[number], row);
}

static void add_from_group(FetchList *list, const Step *step, const RowGroup *group, RowId *next,
                           RowId end) {
    const History *history = &list->table->history;
    Row offset = group_offset(group, *next), limit = group_offset(group, end);
    for (; offset < limit && list->count < list->capacity; offset++) {
        RowId id = group_row_id(group, offset);
        if (group_is_deleted(group, offset) && !history_find_delete(history, id)) continue;
        if (step) {
            fetch_list_add_visible(list, step, id);
        } else {
            fetch_list_add(list, id, (Text){0});
        }
    }
    *next = offset < limit ? group_row_id(group, offset) : end;
}

// Goes on from the cursor's slot, and says whether it got to the leaf's end.
static Status add_from_leaf(FetchList *list, const Step *step, const TreeCursor *cursor,
                            RowId *next, RowId end, bool *is_exhausted) {
    Table *table = list->table;
    const Node *leaf = cursor->nodes[0];
    *is_exhausted = false;
    for (uint32_t slot = cursor->slots[0]; slot < leaf->count; slot++) {
        RowId id = (RowId)leaf->entries[slot].head;
        if (id < *next)
            return table_report_damage(table, list->scratch->context, "rows are out of order");
        *next = MIN(id, end);
        if (id >= end || list->count == list->capacity) return STATUS_OK;
        Text row;
        TRY(read_tail_value(table, list->scratch->context, leaf, slot, &row));
        if (!step || history_sees(&table->history, step, id, &row)) fetch_list_add(list, id, row);
    }
    *is_exhausted = true;
    return STATUS_OK;
}

static Status add_from_tail(FetchList *list, const Step *step, RowId *next, RowId end) {
    Tree *tail = &list->table->tail;
    Context *context = list->scratch->context;
    TreeCursor cursor;
    TreeKey key = sought_key(*next);
    TRY(tree_descend(tail, context, &key, &cursor));
    tree_search_leaf(&key, &cursor);
    for (bool goes_on = cursor.nodes[0]; goes_on;) {
        // A leaf's records were written one after another, and will all be read.
        const Node *leaf = cursor.nodes[0];
        for (size_t offset = 0;
             end - *next > NODE_CAPACITY && offset < MIN(leaf->heap_size, (size_t)NODE_HEAVY_SIZE);
             offset += CACHE_LINE_SIZE)
            __builtin_prefetch(leaf->heap + offset);
        TRY(add_from_leaf(list, step, &cursor, next, end, &goes_on));
        if (!goes_on) return STATUS_OK;
        TRY(tree_change_leaf(tail, context, &cursor, false, &goes_on));
    }
    *next = end;
    return STATUS_OK;
}

Status fetch_list_add_range(FetchList *list, const Step *step, RowId *next, RowId end) {
    const Table *table = list->table;
    while (*next < end && list->count < list->capacity) {
        size_t number = table_search_groups(table, *next);
        const RowGroup *group =
            number < table_group_count(table) ? table_group(table, number) : NULL;
        if (group && group->first <= *next) {
            add_from_group(list, step, group, next, MIN(end, group->end));
        } else {
            TRY(add_from_tail(list, step, next, group ? MIN(end, group->first) : end));
        }
    }
    return STATUS_OK;
}

// The listed rows that lie in groups.
typedef struct {
    uint32_t count;
    uint32_t *groups;
    Row *offsets, *rows;
    bool is_ordered; // By group.
} SealedRows;

static Status report_missing(const FetchList *list) {
    return table_report_damage(list->table, list->scratch->context, "a row is missing");
}

static Status add_sealed(FetchList *list, SealedRows *sealed, Row row, size_t number) {
    if (sealed->count == 0) {
        size_t room = list->count - row;
        TRY(ARENA_TAKE(list->scratch, sealed->groups, 3 * room));
        sealed->offsets = sealed->groups + room;
        sealed->rows = sealed->offsets + room;
    }
    const RowGroup *group = table_group(list->table, number);
    Row offset = group_offset(group, list->ids[row]);
    if (offset == group->row_count || group_row_id(group, offset) != list->ids[row]) {
        return report_missing(list);
    }
    if (sealed->count > 0 && sealed->groups[sealed->count - 1] > number) sealed->is_ordered = false;
    sealed->groups[sealed->count] = (uint32_t)number;
    sealed->offsets[sealed->count] = offset;
    sealed->rows[sealed->count++] = row;
    return STATUS_OK;
}

// Rows of the list that must lie in the tail, and wait to be sought together.
typedef struct {
    uint32_t count;
    Row rows[SEEK_COUNT];
    RowId ids[SEEK_COUNT];
} TailRows;

static Status find_tail_rows(FetchList *list, TailRows *waiting, TreeCursor *cursor) {
    TreeSeeks seeks;
    tail_seeks_prepare(list->table, waiting->ids, waiting->count, &seeks);
    for (uint32_t i = 0; i < waiting->count; i++) {
        Text *image = &list->images[waiting->rows[i]];
        TRY(tail_seeks_take(list->table, list->scratch->context, &seeks, i, cursor, image));
        if (!image->data) return report_missing(list);
    }
    waiting->count = 0;
    return STATUS_OK;
}

// `sealed` may be NULL.
static Status locate_rows(FetchList *list, SealedRows *sealed) {
    Table *table = list->table;
    TailRows waiting;
    TreeCursor cursor;
    waiting.count = 0;
    cursor.nodes[0] = NULL;
    for (Row row = 0; row < list->count; row++) {
        if (list->images[row].data) continue;
        RowId id = list->ids[row];
        size_t number = table_search_groups(table, id);
        if (number < table_group_count(table) && table_group(table, number)->first <= id) {
            if (sealed) TRY(add_sealed(list, sealed, row, number));
            continue;
        }
        waiting.rows[waiting.count] = row;
        waiting.ids[waiting.count++] = id;
        if (waiting.count == SEEK_COUNT) TRY(find_tail_rows(list, &waiting, &cursor));
    }
    return waiting.count > 0 ? find_tail_rows(list, &waiting, &cursor) : STATUS_OK;
}

Status fetch_list_find_in_tail(FetchList *list) { return locate_rows(list, NULL); }

static Status order_by_group(const FetchList *list, SealedRows *sealed) {
    size_t group_count = table_group_count(list->table);
    uint32_t *starts;
    SealedRows ordered = {.count = sealed->count};
    TRY(ARENA_NEW(list->scratch, starts, group_count + 1));
    TRY(ARENA_TAKE(list->scratch, ordered.groups, (size_t)3 * sealed->count));
    ordered.offsets = ordered.groups + sealed->count;
    ordered.rows = ordered.offsets + sealed->count;
    for (uint32_t i = 0; i < sealed->count; i++) starts[sealed->groups[i] + 1]++;
    for (size_t number = 1; number < group_count; number++) starts[number] += starts[number - 1];
    for (uint32_t i = 0; i < sealed->count; i++) {
        uint32_t place = starts[sealed->groups[i]]++;
        ordered.groups[place] = sealed->groups[i];
        ordered.offsets[place] = sealed->offsets[i];
        ordered.rows[place] = sealed->rows[i];
    }
    *sealed = ordered;
    return STATUS_OK;
}

static Status read_segment(FetchList *list, RowGroup *group, uint32_t position, SealedRows part,
                           Vector *column) {
    Arena *scratch = list->scratch;
    const Segment *segment;
    Vector values;
    TRY(group_segment(group, scratch->context, position, &segment));
    TRY(segment_fetch(scratch, segment, column->type, part.offsets, part.count, &values));
    if (values.validity) TRY(vector_add_validity(scratch, column, list->count));
    vector_scatter(&values, part.count, column, part.rows);
    for (uint32_t i = 0; type_is_string(column->type) && i < part.count; i++) {
        TRY(string_keep(scratch, (String *)column->values + part.rows[i]));
    }
    return STATUS_OK;
}

// One row is not worth the kernels that read many.
static Status read_sealed_row(FetchList *list, RowGroup *group, SealedRows part,
                              NumberList positions, Vector *columns) {
    Arena *scratch = list->scratch;
    const Segment *segment;
    // A row that is read alone is often about to be updated or deleted.
    if (group->deleted) __builtin_prefetch(&group->deleted[part.offsets[0] / 64]);
    for (uint32_t i = 0; i < positions.count; i++) {
        if (positions.items[i] >= POSITION_WEIGHT) continue;
        TRY(group_segment(group, scratch->context, positions.items[i], &segment));
        __builtin_prefetch(segment);
        __builtin_prefetch((const char *)segment + CACHE_LINE_SIZE);
    }
    for (uint32_t i = 0; i < positions.count; i++) {
        if (positions.items[i] >= POSITION_WEIGHT) continue;
        TRY(group_segment(group, scratch->context, positions.items[i], &segment));
        segment_prefetch(segment, columns[i].type, part.offsets[0]);
    }
    for (uint32_t i = 0; i < positions.count; i++) {
        if (positions.items[i] >= POSITION_WEIGHT) continue;
        Vector *column = &columns[i];
        Value value;
        TRY(group_segment(group, scratch->context, positions.items[i], &segment));
        TRY(segment_fetch_one(scratch, segment, column->type, part.offsets[0], &value));
        uint32_t width = type_width(column->type);
        copy_slot((char *)column->values + (size_t)part.rows[0] * width, &value, width);
        if (value.is_null) TRY(vector_set_null(scratch, column, list->count, part.rows[0]));
    }
    return STATUS_OK;
}

static Status read_sealed(FetchList *list, const SealedRows *sealed, NumberList positions,
                          Vector *columns) {
    for (uint32_t start = 0, end = 0; start < sealed->count; start = end) {
        while (end < sealed->count && sealed->groups[end] == sealed->groups[start]) end++;
        RowGroup *group = table_group(list->table, sealed->groups[start]);
        SealedRows part = {end - start, NULL, sealed->offsets + start, sealed->rows + start};
        Status status = STATUS_OK;
        group_pin(group);
        if (part.count == 1) status = read_sealed_row(list, group, part, positions, columns);
        for (uint32_t i = 0; part.count > 1 && i < positions.count && status == STATUS_OK; i++) {
            if (positions.items[i] >= POSITION_WEIGHT) continue;
            status = read_segment(list, group, positions.items[i], part, &columns[i]);
        }
        group_unpin(group);
        TRY(status);
    }
    return STATUS_OK;
}

Status fetch_list_read(FetchList *list, NumberList positions, Vector *columns) {
    const RowFormat *format = &list->table->format;
    SealedRows sealed = {.is_ordered = true};
    bool is_located = false;
    for (uint32_t i = 0; i < positions.count; i++) {
        uint32_t position = positions.items[i];
        if (position >= POSITION_WEIGHT) {
            columns[i] = position == POSITION_WEIGHT
                             ? weight_vector(1)
                             : (Vector){.type = type_of(TYPE_BIGINT), .values = list->ids};
            continue;
        }
        if (!is_located) TRY(locate_rows(list, &sealed));
        is_located = true;
        TRY(vector_allocate(list->scratch, format->fields[position].type, list->count,
                            &columns[i]));
        if (sealed.count == list->count) continue;
        TRY(rows_decode(list->scratch, format, position, list->images, list->count, &columns[i]));
    }
    if (!sealed.is_ordered) TRY(order_by_group(list, &sealed));
    return read_sealed(list, &sealed, positions, columns);
}

Status fetch_list_read_sparse(FetchList *list, NumberList positions, Batch *batch) {
    const RowFormat *format = &list->table->format;
    Vector *columns;
    TRY(ARENA_TAKE(list->scratch, columns, positions.count));
    TRY(fetch_list_read(list, positions, columns));
    TRY(batch_allocate(list->scratch, format->count, list->count, batch));
    for (uint32_t i = 0; i < format->count; i++) {
        batch->columns[i] = vector_null(format->fields[i].type);
    }
    for (uint32_t i = 0; i < positions.count; i++) batch->columns[positions.items[i]] = columns[i];
    return STATUS_OK;
}

Status table_read_range(Table *table, Arena *scratch, const Step *step, NumberList positions,
                        RowId *next, RowId end, Batch *batch, RowId **ids) {
    FetchList list;
    TRY(context_check_interrupt(scratch->context));
    TRY(fetch_list_create(&list, table, scratch, (uint32_t)MIN(end - *next, BATCH_ROWS)));
    storage_trim(table->storage);
    table_lock_shared(table);
    Status status = fetch_list_add_range(&list, step, next, end);
    if (status == STATUS_OK) status = fetch_list_read_sparse(&list, positions, batch);
    table_unlock(table);
    *ids = list.ids;
    return status;
}

// Reading through an index. The table's lock is held for one batch at a time, so a range that
// spans batches is found again by the key at which it stopped.
#include "storage/index/index.h"
#include "storage/scan_program.h"
#include "storage/state.h"

enum { SPARE_ROWS = 7, FEWEST_FILTERED_ROWS = 16 };

typedef enum { FROM_TABLE, FROM_KEY, FROM_INCLUDED } SourceKind;

typedef struct {
    SourceKind kind;
    uint32_t number; // Among the keys, the included columns, or those that are fetched.
} Source;

struct IndexCursor {
    const ScanProgram *program;
    ScanOptions options;
    IndexProbe probe;
    const Index *planned; // What the sources were chosen for.
    ObjectId planned_id;
    Source *sources;
    NumberList fetched;
    uint32_t decoded_key_count;
    bool reads_included;

    uint32_t range;
    bool is_in_range;
    bool is_single;     // At most one row has the range's key.
    uint64_t remaining; // Of the range's limit.
    KeyBuffer start, stop;
    // Stands in for an index that was built too late to serve the version.
    Tree *past;
    bool reads_past;
    Version past_version;
    Context past_context;
};

// The entries found for one batch.
typedef struct {
    FetchList list;
    Row *ranges;
    Entry *entries;
    const char **heaps;
    TreeCursor cursor;
    Step step;
    Tree *tree;
} Matches;

static void release_past(IndexCursor *cursor) {
    if (!cursor->past) return;
    Error ignored;
    cursor->past_context.error = &ignored;
    tree_clear(cursor->past, &cursor->past_context);
    memory_free(cursor->past);
    cursor->past = NULL;
}

static void release_cursor(void *resource) {
    IndexCursor *cursor = resource;
    key_release(&cursor->start);
    key_release(&cursor->stop);
    release_past(cursor);
}

Status index_cursor_create(Arena *arena, const ScanProgram *program, IndexCursor **created) {
    IndexCursor *cursor;
    TRY(ARENA_TAKE(arena, cursor, 1));
    cursor->program = program;
    cursor->probe.range_count = cursor->range = 0;
    cursor->planned = NULL;
    cursor->past = NULL;
    key_initialize(&cursor->start);
    key_initialize(&cursor->stop);
    TRY(ARENA_TAKE(arena, cursor->sources, program->positions.count));
    TRY(ARENA_TAKE(arena, cursor->fetched.items, program->positions.count));
    *created = cursor;
    return arena_defer(arena, release_cursor, cursor);
}

static Source choose_source(const Index *index, uint32_t position) {
    if (position >= POSITION_WEIGHT) return (Source){FROM_TABLE};
    const IndexLayout *layout = &index->layout;
    for (uint32_t i = 0; i < layout->included.count; i++) {
        if (layout->included.items[i] == position) return (Source){FROM_INCLUDED, i};
    }
    for (uint32_t i = 0; i < layout->keys.count; i++) {
        if (!key_is_decodable(layout->keys.items[i].expression->type)) break;
        if (index->key_positions[i] == position) return (Source){FROM_KEY, i};
    }
    return (Source){FROM_TABLE};
}

static void plan_sources(IndexCursor *cursor, const Index *index) {
    NumberList positions = cursor->program->positions;
    release_past(cursor);
    cursor->planned = index;
    cursor->planned_id = index->id;
    cursor->fetched.count = cursor->decoded_key_count = 0;
    cursor->reads_included = false;
    bool visits_rows = false;
    for (uint32_t i = 0; i < positions.count; i++) {
        cursor->sources[i] = choose_source(index, positions.items[i]);
        visits_rows |=
            cursor->sources[i].kind == FROM_TABLE && positions.items[i] < POSITION_WEIGHT;
    }
    for (uint32_t i = 0; i < positions.count; i++) {
        Source *source = &cursor->sources[i];
        // A clustered table's row is in one piece, and is easier to read than a key.
        if (source->kind == FROM_TABLE || (visits_rows && index->table->clustering)) {
            *source = (Source){FROM_TABLE, cursor->fetched.count};
            cursor->fetched.items[cursor->fetched.count++] = positions.items[i];
        } else if (source->kind == FROM_KEY) {
            cursor->decoded_key_count = MAX(cursor->decoded_key_count, source->number + 1);
        } else {
            cursor->reads_included = true;
        }
    }
}

Status index_cursor_start(IndexCursor *cursor, const IndexProbe *probe,
                          const ScanOptions *options) {
    const Index *index = probe->index;
    if (index != cursor->planned || index->id != cursor->planned_id) plan_sources(cursor, index);
    cursor->probe = *probe;
    cursor->options = *options;
    cursor->range = 0;
    cursor->is_in_range = false;
    return STATUS_OK;
}

// A missing bound still leaves out the NULLs.
static Status append_bound(KeyBuffer *key, Context *context, const Vector *bound, Row row,
                           Direction direction, bool lies_after, uint8_t if_missing) {
    if (!bound) {
        key_append_byte(key, if_missing);
        return STATUS_OK;
    }
    TRY(key_append(key, context, bound, row, direction));
    if (lies_after) key_append_byte(key, KEY_AFTER_ALL);
    return STATUS_OK;
}

static Status append_bounds(IndexCursor *cursor, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    Direction direction = probe->index->layout.keys.items[probe->equal_count].direction;
    bool flips = direction.is_descending;
    TRY(append_bound(&cursor->start, context, flips ? probe->high : probe->low, cursor->range,
                     direction, flips ? probe->excludes_high : probe->excludes_low,
                     KEY_LEAST_VALUE));
    return append_bound(&cursor->stop, context, flips ? probe->low : probe->high, cursor->range,
                        direction, !(flips ? probe->excludes_low : probe->excludes_high),
                        KEY_NULL_LAST);
}

static Status append_place(IndexCursor *cursor, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    KeyBuffer *key = probe->is_backward ? &cursor->stop : &cursor->start;
    for (uint32_t i = probe->equal_count; i < probe->equal_count + probe->place_count; i++) {
        TRY(key_append(key, context, &probe->equal[i], cursor->range,
                       probe->index->layout.keys.items[i].direction));
    }
    return STATUS_OK;
}

// The range's entries lie from `start` to before `stop`. It is not entered if it must be empty.
static Status enter_range(IndexCursor *cursor, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    const IndexLayout *layout = &probe->index->layout;
    Row range = cursor->range;
    bool has_null = false;
    cursor->start.size = 0;
    for (uint32_t i = 0; i < probe->equal_count; i++) {
        if (probe->equal[i].validity && vector_is_null(&probe->equal[i], range)) {
            if (!(probe->nulls_match >> i & 1)) return STATUS_OK;
            has_null = true;
        }
        TRY(key_append(&cursor->start, context, &probe->equal[i], range,
                       layout->keys.items[i].direction));
    }
    TRY(key_assign(&cursor->stop, context, key_text(&cursor->start)));
    cursor->remaining = probe->limit ? probe->limit : UINT64_MAX;
    cursor->is_single = layout->is_unique && probe->equal_count == layout->keys.count &&
                        (!has_null || layout->nulls_collide) && !cursor->reads_past &&
                        !atomic_load_explicit(&probe->index->has_conflicts, memory_order_relaxed);
    if (probe->low || probe->high) {
        if (probe->low && vector_is_null(probe->low, range)) return STATUS_OK;
        if (probe->high && vector_is_null(probe->high, range)) return STATUS_OK;
        TRY(append_bounds(cursor, context));
    } else if (!cursor->is_single) {
        if (probe->place_count > 0) TRY(append_place(cursor, context));
        if (probe->place_count == 0 || !probe->is_backward)
            key_append_byte(&cursor->stop, KEY_AFTER_ALL);
    }
    cursor->is_in_range = true;
    return STATUS_OK;
}

static Status grow_matches(Matches *matches, uint32_t capacity) {
    Arena *scratch = matches->list.scratch;
    size_t count = matches->list.count;
    Entry *entries = arena_take(scratch, capacity * (sizeof(Entry) + sizeof(char *) + sizeof(Row)));
    TRY(ALLOCATED(entries));
    const char **heaps = (const char **)(entries + capacity);
    Row *ranges = (Row *)(heaps + capacity);
    if (count > 0) {
        memcpy(entries, matches->entries, count * sizeof *entries);
        memcpy(heaps, matches->heaps, count * sizeof *heaps);
        memcpy(ranges, matches->ranges, count * sizeof *ranges);
    }
    matches->entries = entries;
    matches->heaps = heaps;
    matches->ranges = ranges;
    return fetch_list_reserve(&matches->list, capacity);
}

static inline Status add_if_visible(Matches *matches, Row range, RowId id) {
    FetchList *list = &matches->list;
    uint32_t number = list->count;
    if (number == list->capacity) TRY(grow_matches(matches, MIN(number * 4, BATCH_ROWS)));
    if (!fetch_list_add_visible(list, &matches->step, id)) return STATUS_OK;
    matches->ranges[number] = range;
    matches->entries[number] = tree_entry(&matches->cursor);
    matches->heaps[number] = tree_heap(&matches->cursor);
    return STATUS_OK;
}

// Only the last row that took the key before the step can have it then.
static Status find_single(IndexCursor *cursor, Matches *matches, Context *context) {
    key_append_id(&cursor->stop, (uint64_t)matches->step.end);
    TreeKey stop = tree_key(key_text(&cursor->stop));
    bool is_found;
    cursor->is_in_range = false;
    TRY(tree_seek(matches->tree, context, &stop, &matches->cursor));
    TRY(tree_step_back(matches->tree, context, &matches->cursor, &is_found));
    if (!is_found) return STATUS_OK;
    KeyRoom room;
    Text key = entry_key(tree_entry(&matches->cursor), tree_heap(&matches->cursor), &room);
    if (!text_equal(key_without_id(key), key_text(&cursor->start))) return STATUS_OK;
    return add_if_visible(matches, cursor->range, key_row_id(key));
}

// Stops when the list has `most` rows, with the range narrowed to what is left of it.
static Status find_many(IndexCursor *cursor, Matches *matches, Context *context, uint32_t most) {
    bool is_backward = cursor->probe.is_backward;
    TreeCursor *place = &matches->cursor;
    TreeKey start = tree_key(key_text(&cursor->start)), stop = tree_key(key_text(&cursor->stop));
    TRY(tree_seek(matches->tree, context, is_backward ? &stop : &start, place));
    for (;; place->slots[0] += !is_backward) {
        bool is_found;
        TRY(is_backward ? tree_step_back(matches->tree, context, place, &is_found)
                        : tree_settle(matches->tree, context, place, &is_found));
        if (!is_found) break;
        Entry entry = tree_entry(place);
        const char *heap = tree_heap(place);
        if (is_backward ? entry_compare(entry, heap, &start) < 0
                        : entry_compare(entry, heap, &stop) >= 0) {
            break;
        }
        KeyRoom room;
        Text key = entry_key(entry, heap, &room);
        TRY(add_if_visible(matches, cursor->range, key_row_id(key)));
        if (matches->list.count < most) continue;
        if (is_backward) return key_assign(&cursor->stop, context, key);
        TRY(key_assign(&cursor->start, context, key));
        key_append_byte(&cursor->start, 0);
        return STATUS_OK;
    }
    cursor->is_in_range = false;
    return STATUS_OK;
}

static Status prefetch_ranges(IndexCursor *cursor, const Tree *tree, Context *context) {
    const IndexProbe *probe = &cursor->probe;
    KeyBuffer *key = &cursor->start;
    uint64_t heads[PREFETCH_KEYS];
    uint32_t count = MIN(probe->range_count - cursor->range, PREFETCH_KEYS);
    for (uint32_t i = 0; i < count; i++) {
        key->size = 0;
        for (uint32_t k = 0; k < probe->equal_count && key->size < sizeof *heads; k++) {
            TRY(key_append(key, context, &probe->equal[k], cursor->range + i,
                           probe->index->layout.keys.items[k].direction));
        }
        heads[i] = key->size ? load_leading_bytes(key->data, key->size) : 0;
    }
    tree_prefetch(tree, heads, count);
    return STATUS_OK;
}

// With filters and a limit, a batch holds one range, since only filtering tells if it has enough.
static Status find_matches(IndexCursor *cursor, Matches *matches, Context *context) {
    bool counts_later = cursor->probe.limit && scan_has_filters(cursor->program, &cursor->options);
    FetchList *list = &matches->list;
    uint32_t room = storage_rows_per_lock(list->table->storage);
    for (uint32_t visited = 0;
         cursor->range < cursor->probe.range_count && MAX(visited, list->count) < room; visited++) {
        uint32_t before = list->count;
        if (!cursor->is_in_range) {
            if (tree_wants_prefetch(matches->tree, cursor->range, cursor->probe.range_count)) {
                TRY(prefetch_ranges(cursor, matches->tree, context));
            }
            TRY(enter_range(cursor, context));
        }
        if (cursor->is_in_range) {
            uint64_t wanted = MAX(cursor->remaining, counts_later ? FEWEST_FILTERED_ROWS : 1u);
            uint32_t most = before + (uint32_t)MIN(wanted, room - before);
            TRY(cursor->is_single ? find_single(cursor, matches, context)
                                  : find_many(cursor, matches, context, most));
        }
        if (counts_later && list->count > 0) return STATUS_OK;
        cursor->remaining -= list->count - before;
        if (cursor->remaining == 0) cursor->is_in_range = false;
        cursor->range += !cursor->is_in_range;
    }
    return STATUS_OK;
}

static Status decode_keys(const IndexCursor *cursor, const Matches *matches, Vector *keys) {
    const IndexKey *layout = cursor->probe.index->layout.keys.items;
    Arena *scratch = matches->list.scratch;
    uint32_t count = matches->list.count;
    for (uint32_t i = 0; i < cursor->decoded_key_count; i++) {
        TRY(vector_allocate(scratch, layout[i].expression->type, count, &keys[i]));
    }
    for (Row row = 0; row < count; row++) {
        KeyRoom room;
        Text key = entry_key(matches->entries[row], matches->heaps[row], &room);
        for (uint32_t i = 0; i < cursor->decoded_key_count; i++) {
            TRY(key_decode(scratch, &key, layout[i].direction, &keys[i], count, row));
        }
    }
    return STATUS_OK;
}

static Status list_included(const Index *index, const Matches *matches, Text **values) {
    Arena *scratch = matches->list.scratch;
    TRY(ARENA_TAKE(scratch, *values, matches->list.count));
    for (Row row = 0; row < matches->list.count; row++) {
        (*values)[row] = entry_value(matches->entries[row], matches->heaps[row]);
        if (row_is_valid(&index->included, (*values)[row])) continue;
        return table_report_damage(index->table, scratch->context, "an index entry is malformed");
    }
    return STATUS_OK;
}

static Status read_columns(const IndexCursor *cursor, Matches *matches, Batch *batch) {
    const Index *index = cursor->probe.index;
    Arena *scratch = matches->list.scratch;
    uint32_t count = matches->list.count;
    TRY(batch_allocate(scratch, cursor->program->positions.count, count, batch));
    if (cursor->fetched.count == batch->column_count) {
        return fetch_list_read(&matches->list, cursor->fetched, batch->columns);
    }
    Vector *fetched;
    Text *values = NULL;
    TRY(ARENA_TAKE(scratch, fetched, cursor->fetched.count + cursor->decoded_key_count));
    Vector *keys = fetched + cursor->fetched.count;
    TRY(fetch_list_read(&matches->list, cursor->fetched, fetched));
    if (cursor->decoded_key_count > 0) TRY(decode_keys(cursor, matches, keys));
    if (cursor->reads_included) TRY(list_included(index, matches, &values));
    for (uint32_t i = 0; i < batch->column_count; i++) {
        Source source = cursor->sources[i];
        Vector *column = &batch->columns[i];
        if (source.kind == FROM_INCLUDED) {
            TRY(vector_allocate(scratch, index->included.fields[source.number].type, count,
                                column));
            TRY(rows_decode(scratch, &index->included, source.number, values, count, column));
        } else {
            *column = (source.kind == FROM_KEY ? keys : fetched)[source.number];
        }
    }
    return STATUS_OK;
}

// The lock is held, but not while the work is done.
static NEVER_INLINE Status build_past(IndexCursor *cursor, Context *context, const Step *step) {
    if (cursor->past && cursor->past_version == step->version) return STATUS_OK;
    Index *index = (Index *)cursor->probe.index;
    release_past(cursor);
    TRY(HEAP_NEW(context, cursor->past, 1));
    cursor->past->forest = index->tree.forest;
    cursor->past_context = (Context){.memory = context->memory, .thread_count = 1};
    Context alone = *context;
    alone.thread_count = 1;
    table_unlock(index->table);
    // Rows that were gone before a unique index was made may share a key.
    Index lenient = {.table = index->table,
                     .layout = index->layout,
                     .positions = index->positions,
                     .key_positions = index->key_positions,
                     .keys = index->keys,
                     .predicate = index->predicate,
                     .included = index->included};
    lenient.layout.is_unique = false;
    Status status = index_build_tree(&lenient, &alone, step, step->first, cursor->past);
    table_lock_shared(index->table);
    cursor->past_version = step->version;
    if (status != STATUS_OK) release_past(cursor);
    return status;
}

static Status read_batch(IndexCursor *cursor, Arena *scratch, Batch *batch, Row **ranges) {
    const Index *index = cursor->probe.index;
    Context *context = scratch->context;
    Matches matches;
    matches.list = (FetchList){.table = index->table, .scratch = scratch};
    matches.tree = (Tree *)&index->tree;
    matches.cursor.nodes[0] = NULL;
    TRY(table_find_step(index->table, context->error, cursor->options.version, &matches.step));
    cursor->reads_past = !index_is_complete_at(index, &matches.step);
    if (UNLIKELY(cursor->reads_past)) {
        TRY(build_past(cursor, context, &matches.step));
        matches.tree = cursor->past;
    }
    uint32_t expected = cursor->probe.range_count - cursor->range + SPARE_ROWS;
    TRY(grow_matches(&matches, MIN(expected, BATCH_ROWS)));
    TRY(find_matches(cursor, &matches, context));
    *ranges = matches.ranges;
    return matches.list.count > 0 ? read_columns(cursor, &matches, batch) : STATUS_OK;
}

static Status filter_batch(IndexCursor *cursor, Arena *scratch, Batch *batch, Row *ranges) {
    Row *rows;
    uint32_t count;
    TRY(scan_select(cursor->program, &cursor->options, scratch, batch, &rows, &count));
    if (cursor->probe.limit) {
        count = (uint32_t)MIN(count, cursor->remaining);
        cursor->remaining -= count;
        if (cursor->remaining == 0) cursor->is_in_range = false;
        cursor->range += !cursor->is_in_range;
    }
    if (count == batch->row_count) return STATUS_OK;
    for (uint32_t i = 0; i < count; i++) ranges[i] = ranges[rows[i]];
    batch->column_count = cursor->program->output_count;
    return batch_select(scratch, batch, rows, count, batch);
}

Status index_cursor_next(IndexCursor *cursor, Arena *scratch, Batch *batch, Row **ranges) {
    const ScanProgram *program = cursor->program;
    *batch = (Batch){0};
    while (cursor->range < cursor->probe.range_count) {
        ArenaMark mark = arena_mark(scratch);
        storage_trim(program->table->storage);
        table_lock_shared(program->table);
        Status status = read_batch(cursor, scratch, batch, ranges);
        table_unlock(program->table);
        TRY(status);
        if (batch->row_count > 0 && scan_has_filters(program, &cursor->options)) {
            TRY(filter_batch(cursor, scratch, batch, *ranges));
        }
        batch->column_count = program->output_count;
        if (batch->row_count > 0 || cursor->range == cursor->probe.range_count) break;
        arena_rewind(scratch, mark);
        TRY(context_check_interrupt(scratch->context));
    }
    return STATUS_OK;
}

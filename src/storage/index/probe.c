// Reading through an index. The table's lock is held for one batch at a time, so a range that
// spans batches is found again by the key at which it stopped.
#include "storage/index/matches.h"
#include "storage/state.h"

enum { SPARE_ROWS = 7 };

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
    TRY(matches_reserve(&matches, MIN(expected, BATCH_ROWS)));
    TRY(matches_find(cursor, &matches, context));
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

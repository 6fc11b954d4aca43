// A morsel is a range of row ids or of changes. Where its rows lie is looked up as they are read,
// so sealing and compaction go on beside a scan.
#include "storage/column/group_scan.h"
#include "storage/scan_program.h"
#include "storage/state.h"

enum {
    SMALLEST_MORSEL_ROWS = 1 << 14,
    MORSELS_PER_THREAD = 8,
    FEW_ROWS = 64, // Not worth setting up a group's filters for.
    CHANGES_PER_BATCH = BATCH_ROWS / 2,
    // A changed row leads to probes, which cost far more than scanning it.
    SMALLEST_CHANGES_MORSEL_ROWS = BATCH_ROWS / 2,
};

typedef enum {
    MORSEL_ROWS,      // Those that exist at the scan's version.
    MORSEL_TRUNCATED, // Those that existed at `since`.
    MORSEL_CHANGES,
    MORSEL_FEW_CHANGES, // All of them, with the inserted rows, in one batch.
} MorselKind;

typedef struct {
    MorselKind kind;
    int64_t next, end;
} Morsel;

struct Scan {
    const ScanProgram *program;
    ScanOptions options;
    Morsel *morsels;
    size_t morsel_count, morsel_capacity;
    Morsel first_morsel;
    bool is_best_last;
};

struct ScanCursor {
    const Scan *scan;
    Morsel morsel;
    Arena *owner;
    struct GroupReader *reader; // NULL until the cursor meets a group.
    ColumnCutoff limit;
};

typedef struct GroupReader {
    Arena arena;
    GroupScanner *scanner;
    ColumnSource *sources;
    RowGroup *group; // Referenced and pinned.
    Row start, end;
    bool sees_all;
    uint64_t visible[ROW_GROUP_MAX_ROWS / 64 + MEMORY_PADDING / sizeof(uint64_t)];
} GroupReader;

Status scan_compile(Arena *arena, const ScanShape *shape, const ScanProgram **compiled) {
    ScanProgram *program;
    TRY(ARENA_NEW(arena, program, 1));
    *program = (ScanProgram){shape->table, shape->positions, shape->output_count,
                             .has_conjuncts = shape->filters.count > 0};
    TRY(LIST_UNSHARE(arena, &program->positions));
    LIST_EACH (position, shape->positions) program->reads_weight |= *position == POSITION_WEIGHT;
    *compiled = program;
    return row_filter_compile(arena, shape->columns, shape->output_count, shape->filters,
                              &program->filter);
}

static Status add_morsel(Arena *arena, Scan *scan, Morsel morsel) {
    if (scan->morsel_count == scan->morsel_capacity) {
        Morsel *morsels;
        scan->morsel_capacity *= 4;
        TRY(ARENA_TAKE(arena, morsels, scan->morsel_capacity));
        scan->morsels = memcpy(morsels, scan->morsels, scan->morsel_count * sizeof morsel);
    }
    scan->morsels[scan->morsel_count++] = morsel;
    return STATUS_OK;
}

// Cuts a range that holds about `row_count` rows into equal morsels.
static Status add_range(Arena *arena, Scan *scan, Morsel range, uint64_t row_count,
                        uint64_t morsel_rows) {
    uint64_t count = (row_count + morsel_rows - 1) / morsel_rows;
    uint64_t span = (uint64_t)(range.end - range.next);
    int64_t stride =
        (int64_t)align_up((span + count - 1) / MAX(count, 1), MIN(morsel_rows, BATCH_ROWS));
    for (int64_t next = range.next; count > 0 && next < range.end; next += stride) {
        TRY(add_morsel(arena, scan, (Morsel){range.kind, next, MIN(next + stride, range.end)}));
    }
    return STATUS_OK;
}

static uint64_t choose_morsel_rows(const Scan *scan, const Context *context, uint64_t row_count) {
    // Each thread reads the whole of its first morsel, since the rows in it get better and better.
    if (scan->is_best_last) return SMALLEST_MORSEL_ROWS;
    uint64_t wanted_count = (uint64_t)MORSELS_PER_THREAD * MAX(context->thread_count, 1);
    uint64_t smallest = scan->options.reads_changes && context->thread_count > 1
                            ? SMALLEST_CHANGES_MORSEL_ROWS
                            : SMALLEST_MORSEL_ROWS;
    return MIN(MAX(next_power_of_two(row_count / wanted_count), smallest), ROW_GROUP_MAX_ROWS);
}

static Status add_rows(Arena *arena, Scan *scan, MorselKind kind, RowId next, RowId end) {
    const Table *table = scan->program->table;
    if (next >= end) return STATUS_OK;
    uint64_t morsel_rows = choose_morsel_rows(scan, arena->context,
                                              MIN((uint64_t)(end - next), table_row_count(table)));
    if ((uint64_t)(end - next) <= morsel_rows)
        return add_morsel(arena, scan, (Morsel){kind, next, end});
    for (size_t number = table_search_groups(table, next); next < end;) {
        const RowGroup *group =
            number < table_group_count(table) ? table_group(table, number) : NULL;
        bool is_sealed = group && group->first <= next;
        Morsel range = {kind, next, MIN(end, is_sealed ? group->end : group ? group->first : end)};
        uint64_t stored = is_sealed ? group->row_count : table->tail.entry_count;
        TRY(add_range(arena, scan, range, MIN(stored, (uint64_t)(range.end - next)),
                      is_sealed ? morsel_rows : MIN(morsel_rows, SMALLEST_MORSEL_ROWS)));
        number += is_sealed;
        next = range.end;
    }
    return STATUS_OK;
}

// Whether all the last group's values come before all the first one's, as the latest times do.
static bool find_best_last(const Scan *scan) {
    const Table *table = scan->program->table;
    const ScanOrder *order = scan->options.order;
    size_t count = table_group_count(table);
    uint32_t position = scan->program->positions.items[order->column];
    if (count < 2 || position >= POSITION_WEIGHT) return false;
    bool is_descending = order->direction.is_descending;
    const StoredColumn *low = &table_group(table, is_descending ? 0 : count - 1)->columns[position],
                       *high =
                           &table_group(table, is_descending ? count - 1 : 0)->columns[position];
    return low->summary.has_bounds && high->summary.has_bounds &&
           data_compare(low->type, &low->summary.maximum, &high->summary.minimum) <= 0;
}

static Status plan_morsels(Arena *arena, Scan *scan) {
    const Table *table = scan->program->table;
    Step before, after;
    TRY(table_find_step(table, arena_error(arena), scan->options.version, &after));
    if (!scan->options.reads_changes) {
        scan->is_best_last = scan->options.order && find_best_last(scan);
        return add_rows(arena, scan, MORSEL_ROWS, after.first, after.end);
    }
    if (scan->options.since >= scan->options.version) return STATUS_OK;
    TRY(table_find_step(table, arena_error(arena), scan->options.since, &before));
    uint64_t total = after.write_count - before.write_count;
    Morsel changes = {MORSEL_CHANGES, (int64_t)before.change_end, (int64_t)after.change_end};
    if (after.first == before.first && total <= CHANGES_PER_BATCH) {
        return total ? add_morsel(arena, scan, (Morsel){MORSEL_FEW_CHANGES, 0, 1}) : STATUS_OK;
    }
    TRY(add_rows(arena, scan, MORSEL_TRUNCATED, before.first, MIN(after.first, before.end)));
    TRY(add_range(arena, scan, changes, total,
                  MIN(choose_morsel_rows(scan, arena->context, total), SMALLEST_MORSEL_ROWS)));
    return add_rows(arena, scan, MORSEL_ROWS, MAX(before.end, after.first), after.end);
}

Status scan_open(Arena *arena, const ScanProgram *program, const ScanOptions *options,
                 Scan **opened, size_t *morsel_count) {
    Scan *scan;
    TRY(ARENA_TAKE(arena, scan, 1));
    *scan = (Scan){program, *options, &scan->first_morsel, 0, 1};
    *opened = scan;
    *morsel_count = 0;
    if (options->reads_changes && table_last_change(program->table) <= options->since)
        return STATUS_OK;
    table_lock_shared(program->table);
    Status status = plan_morsels(arena, scan);
    table_unlock(program->table);
    *morsel_count = scan->morsel_count;
    return status;
}

bool scan_is_best_last(const Scan *scan) { return scan->is_best_last; }

Status scan_cursor_create(Arena *arena, Scan *scan, ScanCursor **cursor) {
    TRY(ARENA_TAKE(arena, *cursor, 1));
    **cursor = (ScanCursor){.scan = scan, .owner = arena};
    return STATUS_OK;
}

static void leave_group(GroupReader *reader) {
    if (!reader || !reader->group) return;
    group_unpin(reader->group);
    group_release(reader->group);
    reader->group = NULL;
}

static void release_reader(void *resource) {
    GroupReader *reader = resource;
    leave_group(reader);
    arena_release(&reader->arena);
}

static Status create_reader(ScanCursor *cursor, Context *context) {
    const Scan *scan = cursor->scan;
    Arena arena = {.context = context};
    GroupReader *reader;
    TRY(ARENA_TAKE(&arena, reader, 1));
    reader->arena = arena;
    reader->group = NULL;
    cursor->owner->context = context;
    TRY(arena_defer(cursor->owner, release_reader, reader));
    TRY(ARENA_NEW(&reader->arena, reader->sources, scan->program->positions.count));
    TRY(group_scanner_create(&reader->arena, scan->program->filter, scan->options.parameters,
                             scan->options.key_filters, &reader->scanner));
    cursor->reader = reader;
    return STATUS_OK;
}

Status scan_cursor_seek(ScanCursor *cursor, size_t morsel) {
    leave_group(cursor->reader);
    cursor->morsel = cursor->scan->morsels[morsel];
    return STATUS_OK;
}

void scan_cursor_limit(ScanCursor *cursor, const Cutoff *cutoff) {
    const ScanOrder *order = cursor->scan->options.order;
    if (order) cursor->limit = (ColumnCutoff){cutoff, order->column};
}

// Shows again the rows that were deleted after the step, by whichever way is shorter.
static void revive_rows(GroupReader *reader, const History *history, const Step *step) {
    const RowGroup *group = reader->group;
    uint64_t end = MIN(group->delete_end, history->changes.end);
    if (end <= step->change_end) return;
    if (history_latest(history)->write_count - step->write_count < reader->end - reader->start) {
        for (uint64_t number = step->change_end; number < end; number++) {
            const Change *change = history_change(history, number);
            ChangedRows rows = change_rows(change);
            for (RowId id; change_is_delete(change) && changed_rows_take(&rows, &id);) {
                if (id >= group->first && id < group->end)
                    bitmap_set(reader->visible, group_offset(group, id));
            }
        }
        return;
    }
    for (Row offset = reader->start; offset < reader->end; offset++) {
        if (!bitmap_get(group->deleted, offset)) continue;
        uint64_t number = history_find_delete(history, group_row_id(group, offset));
        if (number >= step->change_end) bitmap_set(reader->visible, offset);
    }
}

static Status enter_group(ScanCursor *cursor, Context *context, RowGroup *group, const Step *step,
                          RowId end) {
    if (!cursor->reader) TRY(create_reader(cursor, context));
    GroupReader *reader = cursor->reader;
    group->references++;
    group_pin(group);
    reader->group = group;
    reader->start = group_offset(group, cursor->morsel.next);
    reader->end = group_offset(group, end);
    reader->sees_all = !group->deleted;
    cursor->morsel.next = end;
    if (reader->sees_all) return STATUS_OK;
    for (size_t word = reader->start / 64; word < bitmap_words(reader->end); word++) {
        reader->visible[word] = ~group->deleted[word];
    }
    revive_rows(reader, &cursor->scan->program->table->history, step);
    return STATUS_OK;
}

// Which of the group's segments holds the position, or none.
static uint32_t stored_position(const RowGroup *group, uint32_t position) {
    return position == POSITION_ROW_ID && group->distances ? group->column_count - 1 : position;
}

static Status start_group(ScanCursor *cursor, Context *context) {
    GroupReader *reader = cursor->reader;
    RowGroup *group = reader->group;
    NumberList positions = cursor->scan->program->positions;
    for (uint32_t i = 0; i < positions.count; i++) {
        uint32_t position = stored_position(group, positions.items[i]);
        ColumnSource *source = &reader->sources[i];
        *source = (ColumnSource){.counts_up = position == POSITION_ROW_ID};
        if (position < POSITION_WEIGHT) {
            source->summary = &group->columns[position].summary;
            source->identity = group->identity + position;
        }
        int64_t weight = cursor->morsel.kind == MORSEL_TRUNCATED ? -1 : 1;
        source->constant.int64 = source->counts_up ? group->first : weight;
    }
    reader->arena.context = context;
    if (reader->start == reader->end ||
        !group_scanner_may_match(reader->scanner, reader->sources, cursor->limit)) {
        leave_group(reader);
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < positions.count; i++) {
        if (!reader->sources[i].summary) continue;
        TRY(group_segment(group, context, stored_position(group, positions.items[i]),
                          &reader->sources[i].segment));
    }
    return group_scanner_start(reader->scanner, reader->sources, reader->start, reader->end,
                               reader->sees_all ? NULL : reader->visible);
}

static Status read_list(const ScanProgram *program, FetchList *list, Vector weights, Batch *batch) {
    TRY(batch_allocate(list->scratch, program->positions.count, list->count, batch));
    if (list->count == 0) return STATUS_OK;
    TRY(fetch_list_read(list, program->positions, batch->columns));
    for (uint32_t i = 0; program->reads_weight && i < program->positions.count; i++) {
        if (program->positions.items[i] == POSITION_WEIGHT) batch->columns[i] = weights;
    }
    return STATUS_OK;
}

// Either reads a batch, or enters a group.
static Status read_rows(ScanCursor *cursor, Arena *scratch, Batch *batch) {
    const Scan *scan = cursor->scan;
    Table *table = scan->program->table;
    Morsel *morsel = &cursor->morsel;
    bool is_truncated = morsel->kind == MORSEL_TRUNCATED;
    Step step;
    TRY(table_find_step(table, arena_error(scratch),
                        is_truncated ? scan->options.since : scan->options.version, &step));
    morsel->end = MIN(morsel->end, step.end);
    if (morsel->next >= morsel->end) return STATUS_OK;
    size_t number = table_search_groups(table, morsel->next);
    RowGroup *group = number < table_group_count(table) ? table_group(table, number) : NULL;
    bool is_sealed = group && group->first <= morsel->next;
    RowId end = group ? MIN(morsel->end, is_sealed ? group->end : group->first) : morsel->end;
    if (is_sealed && end - morsel->next > FEW_ROWS && step.change_end >= group->update_end) {
        return enter_group(cursor, scratch->context, group, &step, end);
    }
    FetchList list;
    uint64_t stored = is_sealed ? group->row_count : table->tail.entry_count + 1;
    uint64_t most = MIN(stored, (uint64_t)(end - morsel->next));
    TRY(fetch_list_create(&list, table, scratch, (uint32_t)MIN(most, BATCH_ROWS)));
    TRY(fetch_list_add_range(&list, &step, &morsel->next, end));
    return read_list(scan->program, &list, weight_vector(is_truncated ? -1 : 1), batch);
}

// Drops both versions of a row that was updated to what it had been.
static Status cancel_same_rows(FetchList *list, int64_t *weights) {
    TRY(fetch_list_find_in_tail(list));
    uint32_t count = list->count;
    list->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        const Text *image = &list->images[i];
        if (i + 1 < count && weights[i + 1] > 0 && image[1].data && text_equal(*image, image[1])) {
            i++;
            continue;
        }
        weights[list->count] = weights[i];
        fetch_list_add(list, list->ids[i], *image);
    }
    return STATUS_OK;
}

// Lists the rows that this change was the first to touch, as they were and as they are.
static void add_change(FetchList *list, int64_t *weights, const Step *before, const Step *after,
                       const Change *change, bool *has_updates) {
    const History *history = &list->table->history;
    bool is_delete = change_is_delete(change);
    ChangedRows rows = history_first_changed(history, change, before);
    for (RowId id; changed_rows_take(&rows, &id);) {
        if (id < after->first) continue;
        weights[list->count] = -1;
        fetch_list_add(list, id, is_delete ? (Text){0} : history_image(history, change));
        if (is_delete || !fetch_list_add_visible(list, after, id)) continue;
        weights[list->count - 1] = 1;
        *has_updates = true;
    }
}

static Status read_changes(ScanCursor *cursor, Arena *scratch, Batch *batch) {
    const Scan *scan = cursor->scan;
    Table *table = scan->program->table;
    Morsel *morsel = &cursor->morsel;
    Step before, after;
    TRY(table_find_step(table, arena_error(scratch), scan->options.since, &before));
    TRY(table_find_step(table, arena_error(scratch), scan->options.version, &after));
    bool takes_all = morsel->kind == MORSEL_FEW_CHANGES;
    uint64_t number = takes_all ? before.change_end : (uint64_t)morsel->next;
    uint64_t end = takes_all ? after.change_end : MIN(after.change_end, (uint64_t)morsel->end);
    uint32_t capacity =
        takes_all ? 2 * (uint32_t)(after.write_count - before.write_count) : BATCH_ROWS;
    FetchList list;
    int64_t *weights;
    bool has_updates = false;
    TRY(fetch_list_create(&list, table, scratch, capacity));
    TRY(ARENA_TAKE(scratch, weights, capacity));
    for (; number < end && (takes_all || list.count + DELETE_BLOCK_ROWS <= capacity); number++) {
        add_change(&list, weights, &before, &after, history_change(&table->history, number),
                   &has_updates);
    }
    if (has_updates) TRY(cancel_same_rows(&list, weights));
    morsel->next = number < end ? (int64_t)number : morsel->end;
    for (RowId id = before.end; takes_all && id < after.end; id++) {
        if (fetch_list_add_visible(&list, &after, id)) weights[list.count - 1] = 1;
    }
    return read_list(scan->program, &list, (Vector){type_of(TYPE_BIGINT), .values = weights},
                     batch);
}

static Status filter_batch(const Scan *scan, Arena *scratch, Batch *batch) {
    Row *rows = NULL;
    uint32_t count = batch->row_count;
    if (count > 0 && scan_has_filters(scan->program, &scan->options)) {
        TRY(scan_select(scan->program, &scan->options, scratch, batch, &rows, &count));
    }
    batch->column_count = scan->program->output_count;
    if (count > 0 && count < batch->row_count)
        return batch_select(scratch, batch, rows, count, batch);
    batch->row_count = count;
    return STATUS_OK;
}

Status scan_cursor_next(ScanCursor *cursor, Arena *scratch, Batch *batch) {
    const ScanProgram *program = cursor->scan->program;
    Morsel *morsel = &cursor->morsel;
    for (;;) {
        if (cursor->reader && cursor->reader->group) {
            TRY(group_scanner_next(cursor->reader->scanner, cursor->limit, scratch, batch, NULL));
            if (batch->row_count > 0) return STATUS_OK;
            leave_group(cursor->reader);
        }
        *batch = (Batch){0};
        if (morsel->next >= morsel->end) return STATUS_OK;
        storage_trim(program->table->storage);
        table_lock_shared(program->table);
        Status status = morsel->kind >= MORSEL_CHANGES ? read_changes(cursor, scratch, batch)
                                                       : read_rows(cursor, scratch, batch);
        table_unlock(program->table);
        TRY(status);
        if (cursor->reader && cursor->reader->group) {
            TRY(start_group(cursor, scratch->context));
            continue;
        }
        TRY(filter_batch(cursor->scan, scratch, batch));
        if (batch->row_count > 0) return STATUS_OK;
    }
}

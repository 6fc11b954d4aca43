// Builds an index from the bottom up. Each stretch of the table is sorted into a run of leaves. If
// the runs do not already follow each other, they are cut at common keys and sorted again.
#include "base/thread_pool.h"
#include "storage/index/index.h"
#include "storage/state.h"
#include "storage/table/fetch.h"

enum { RUN_ROWS = 1 << 17, SMALLEST_RUN_ROWS = 1 << 12, BYTES_PER_SORTED_ROW = 256 };

typedef struct {
    Index *index;
    const Step *step;
    RowId first;
    uint64_t stride; // Of ids, for each run.
    size_t run_rows;
    Space *space;
    LeafRun *runs, *parts;
    size_t run_count, part_count;
    EntryPile splitters; // One fewer than the parts.
    _Atomic uint64_t entry_count;
} Build;

static Status check_unique(const Build *build, Context *context, const EntryPile *sorted) {
    const Entry *entries = pile_entries(sorted);
    for (size_t i = 1; build->index->layout.is_unique && i < sorted->entries.end; i++) {
        KeyRoom room, previous_room;
        Text key = entry_key(entries[i], sorted->heap.data, &room);
        size_t size = key_without_id(key).size;
        uint64_t difference = entries[i].head ^ entries[i - 1].head;
        if (difference && (size_t)__builtin_clzll(difference) / 8 < size) continue;
        if (keys_collide(key, entry_key(entries[i - 1], sorted->heap.data, &previous_room))) {
            return index_report_duplicate(build->index, context, build->step->version,
                                          key_row_id(key));
        }
    }
    return STATUS_OK;
}

static bool is_short_of_memory(const Context *context) {
    return memory_used(context->memory) > memory_limit(context->memory) / 2;
}

static Status finish_run(Build *build, Context *context, EntryPile *pile, LeafRun *run) {
    TRY(pile_sort(pile, context));
    TRY(check_unique(build, context, pile));
    TRY(run_create(context, pile, run));
    if (!build->space || !is_short_of_memory(context)) return STATUS_OK;
    return run_save(run, context, build->space, true);
}

static Status gather_batch(Build *build, Arena *scratch, RowId *next, RowId end, KeyBuffer *keys,
                           EntryPile *pile) {
    Index *index = build->index;
    Batch batch;
    RowId *ids;
    IndexRows rows;
    TRY(table_read_range(index->table, scratch, build->step, index->positions, next, end, &batch,
                         &ids));
    TRY(index_rows_prepare(index, scratch, &batch, &rows));
    rows.ids = ids;
    for (uint32_t first = 0; first < rows.count; first += SEEK_COUNT) {
        uint32_t count = MIN(rows.count - first, SEEK_COUNT);
        TRY(index_rows_keys(&rows, scratch->context, first, count, keys));
        for (uint32_t i = 0; i < count; i++) {
            TreeKey key = tree_key(key_text(&keys[i]));
            TRY(pile_add(pile, scratch->context, &key, index_rows_value(&rows, first + i)));
        }
    }
    build->entry_count += rows.count;
    return STATUS_OK;
}

static Status make_run(Context *context, uint32_t worker, size_t number, void *shared) {
    Build *build = shared;
    RowId next = build->first + (RowId)(number * build->stride);
    RowId end = MIN(next + (RowId)build->stride, build->step->end);
    Arena scratch = {.context = context};
    EntryPile pile = {0};
    KeyBuffer keys[SEEK_COUNT];
    keys_initialize(keys, SEEK_COUNT);
    Status status = window_reserve(&pile.entries, context, sizeof(Entry),
                                   MIN(build->run_rows, (size_t)(end - next)));
    while (next < end && status == STATUS_OK) {
        status = gather_batch(build, &scratch, &next, end, keys, &pile);
        arena_rewind(&scratch, (ArenaMark){0});
    }
    keys_release(keys, SEEK_COUNT);
    arena_release(&scratch);
    if (status == STATUS_OK) status = finish_run(build, context, &pile, &build->runs[number]);
    pile_release(&pile);
    if (context->interrupt) context->interrupt->work_done++;
    return status;
}

static bool runs_are_in_order(const Build *build) {
    const LeafRun *previous = NULL;
    for (const LeafRun *run = build->runs; run < build->runs + build->run_count; run++) {
        if (run->leaves.end == 0) continue;
        if (previous) {
            KeyRoom last_room, first_room;
            Text last = run_bound(previous, previous->leaves.end, &last_room);
            Text first = run_bound(run, 0, &first_room);
            if (bytes_compare(last, first) > 0) return false;
            if (build->index->layout.is_unique && keys_collide(first, last)) return false;
        }
        previous = run;
    }
    return true;
}

// The bounds of leaves are an even sample of the keys. All but a run's first lie between different
// unique keys, so they end before the id, and never part the rows that share a key.
static Status choose_splitters(Build *build, Context *context, EntryPile *sample) {
    for (const LeafRun *run = build->runs; run < build->runs + build->run_count; run++) {
        for (uint64_t number = 1; number < run->leaves.end; number += 4) {
            KeyRoom room;
            TreeKey key = tree_key(run_bound(run, number, &room));
            TRY(pile_add(sample, context, &key, (Text){0}));
        }
    }
    TRY(pile_sort(sample, context));
    size_t count = sample->entries.end;
    build->part_count = MIN(build->entry_count / build->run_rows + 1, count + 1);
    for (size_t part = 1; part < build->part_count; part++) {
        KeyRoom room;
        Entry entry = pile_entries(sample)[part * count / build->part_count];
        TreeKey key = tree_key(entry_key(entry, sample->heap.data, &room));
        TRY(pile_add(&build->splitters, context, &key, (Text){0}));
    }
    return HEAP_NEW(context, build->parts, build->part_count);
}

static const TreeKey *splitter_before(const Build *build, size_t part, KeyRoom *room,
                                      TreeKey *key) {
    if (part == 0 || part == build->part_count) return NULL;
    const EntryPile *splitters = &build->splitters;
    *key = tree_key(entry_key(pile_entries(splitters)[part - 1], splitters->heap.data, room));
    return key;
}

typedef struct {
    Build *build;
    size_t first_part;
} Round;

static Status make_part(Context *context, uint32_t worker, size_t number, void *shared) {
    const Round *round = shared;
    Build *build = round->build;
    size_t part = round->first_part + number;
    KeyRoom low_room, high_room;
    TreeKey low_key, high_key;
    const TreeKey *low = splitter_before(build, part, &low_room, &low_key);
    const TreeKey *high = splitter_before(build, part + 1, &high_room, &high_key);
    EntryPile pile = {0};
    Status status = context_check_interrupt(context);
    for (size_t i = 0; i < build->run_count && status == STATUS_OK; i++) {
        status = run_read(&build->runs[i], context, build->space, low, high, &pile);
    }
    if (status == STATUS_OK) status = finish_run(build, context, &pile, &build->parts[part]);
    pile_release(&pile);
    if (context->interrupt) context->interrupt->work_done++;
    return status;
}

static void discard_runs(LeafRun *runs, size_t count, Space *space, const TreeKey *before) {
    for (size_t i = 0; runs && i < count; i++) run_discard(&runs[i], space, before);
}

// The runs shrink as the parts grow, so the entries are in memory only once.
static Status merge_runs(Build *build, Context *context) {
    EntryPile sample = {0};
    Status status = choose_splitters(build, context, &sample);
    pile_release(&sample);
    TRY(status);
    size_t per_round = (size_t)4 * MAX(context->thread_count, 1);
    for (Round round = {build}; round.first_part < build->part_count;) {
        size_t count = MIN(per_round, build->part_count - round.first_part);
        TRY(thread_pool_each(context, count, make_part, &round));
        round.first_part += count;
        KeyRoom room;
        TreeKey key;
        discard_runs(build->runs, build->run_count, build->space,
                     splitter_before(build, round.first_part, &room, &key));
    }
    memory_free(build->runs);
    build->runs = build->parts;
    build->run_count = build->part_count;
    build->parts = NULL;
    return STATUS_OK;
}

// Leaves the entries in runs that follow each other.
static Status sort_entries(Build *build, Context *context) {
    Table *table = build->index->table;
    build->space = table->storage->forest.space;
    size_t share = memory_limit(context->memory) / 4 / MAX(context->thread_count, 1);
    build->run_rows = MAX(MIN(share / BYTES_PER_SORTED_ROW, RUN_ROWS), SMALLEST_RUN_ROWS);
    uint64_t span = (uint64_t)(build->step->end - build->first);
    uint64_t most_rows = MIN(span, build->step->row_count);
    if (most_rows == 0) return STATUS_OK;
    build->stride = span / most_rows * build->run_rows;
    build->run_count = (span + build->stride - 1) / build->stride;
    TRY(HEAP_NEW(context, build->runs, build->run_count));
    // There may be as many parts again, and one more.
    if (context->interrupt) context->interrupt->work_total += 2 * build->run_count + 1;
    TRY(thread_pool_each(context, build->run_count, make_run, build));
    return runs_are_in_order(build) ? STATUS_OK : merge_runs(build, context);
}

static Status release_build(Build *build, Status status) {
    discard_runs(build->runs, build->run_count, build->space, NULL);
    discard_runs(build->parts, build->part_count, build->space, NULL);
    memory_free(build->runs);
    memory_free(build->parts);
    pile_release(&build->splitters);
    return status;
}

static Status save_run(Context *context, uint32_t worker, size_t number, void *shared) {
    Build *build = shared;
    return run_save(&build->runs[number], context, build->space, is_short_of_memory(context));
}

Status index_build_tree(Index *index, Context *context, const Step *step, RowId first, Tree *tree) {
    Build build = {index, step, first};
    Status status = sort_entries(&build, context);
    // Recovery should work on a full disk.
    if (status == STATUS_OK && build.space && build.run_count > 0 &&
        !index->table->storage->is_replaying) {
        status = thread_pool_each(context, build.run_count, save_run, &build);
    }
    if (status == STATUS_OK) status = tree_assemble(tree, context, build.runs, build.run_count);
    if (status == STATUS_OK) tree->entry_count = build.entry_count;
    return release_build(&build, status);
}

static Status insert_pile(Transaction *transaction, Index *index, const EntryPile *pile,
                          size_t start, size_t end) {
    for (size_t i = start; i < end; i++) {
        Entry entry = pile_entries(pile)[i];
        KeyRoom room;
        RowId rival;
        TRY(index_insert_entry(index, transaction->context,
                               entry_key(entry, pile->heap.data, &room),
                               entry_value(entry, pile->heap.data), &rival));
        TRY(index_note_rival(transaction, index, rival));
    }
    return STATUS_OK;
}

static Status insert_run(Transaction *transaction, const Build *build, LeafRun *run) {
    Context *context = transaction->context;
    EntryPile pile = {0};
    Status status = run_read(run, context, build->space, NULL, NULL, &pile);
    run_discard(run, build->space, NULL);
    for (size_t start = 0; start < pile.entries.end && status == STATUS_OK; start += BATCH_ROWS) {
        status = context_check_interrupt(context);
        if (status == STATUS_OK) status = storage_relieve(transaction->storage, context);
        if (status != STATUS_OK) break;
        table_lock(build->index->table);
        status = insert_pile(transaction, build->index, &pile, start,
                             MIN(start + BATCH_ROWS, pile.entries.end));
        table_unlock(build->index->table);
    }
    pile_release(&pile);
    return status;
}

Status index_add_range(Transaction *transaction, Index *index, RowId first) {
    Step step = *history_latest(&index->table->history);
    if (index->tree.entry_count == 0) {
        Tree tree = {.forest = index->tree.forest};
        TRY(index_build_tree(index, transaction->context, &step, first, &tree));
        table_lock(index->table);
        index->tree = tree;
        table_unlock(index->table);
        return STATUS_OK;
    }
    Build build = {index, &step, first};
    Status status = sort_entries(&build, transaction->context);
    for (size_t i = 0; i < build.run_count && status == STATUS_OK; i++) {
        status = insert_run(transaction, &build, &build.runs[i]);
    }
    return release_build(&build, status);
}

// Runs random transactions on a table and on an array, and compares every way of reading them.
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "storage/scan.h"
#include "support/simulated_disk.h"
#include "support/unit.h"

// The table has a unique key, a rank with a descending index that includes the label, and a value.
enum { KEY, RANK, LABEL, VALUE, ROW_ID, WEIGHT, SCANNED_COUNT, COLUMN_COUNT = ROW_ID };
enum { RANK_COUNT = 50, NULL_RANK = 0, SNAPSHOT_COUNT = 3, CURSOR_OWNER = 7 };

typedef struct {
    bool exists;
    int32_t rank;
    int64_t value;
} ModelRow;

typedef struct {
    ModelRow *rows; // By key.
    Version version;
    VersionPin pin;
    bool is_held;
} State;

typedef struct {
    uint32_t key_count, largest_write, round_count;
    bool is_clustered, is_on_disk;
    size_t memory_limit;
} Scenario;

typedef struct {
    Fixture *fixture;
    Scenario scenario;
    Random random;
    Arena scratch;
    SimulatedDisk *disk;
    Storage *storage;
    Transaction *transaction;
    Table *table;
    Index *by_key, *by_rank;
    uint64_t commits[2048];
    Version last_write; // The last commit that changed a row.
    IndexBuild *build;  // Of the next index by rank.
    State now, committed, saved, cursor, snapshots[SNAPSHOT_COUNT];
} World;

#define OK(call) ASSERT_OK(world->fixture, call)

static const TypeKind kinds[SCANNED_COUNT] = {TYPE_INTEGER, TYPE_INTEGER, TYPE_TEXT,
                                              TYPE_BIGINT,  TYPE_BIGINT,  TYPE_BIGINT};

static uint32_t pick(World *world, uint32_t bound) {
    return (uint32_t)random_below(&world->random, bound);
}

static Column column_at(uint32_t position) {
    return (Column){stored_column_id(position), type_of(kinds[position]), "column"};
}

static void copy_state(const World *world, State *target, const State *source) {
    size_t size = world->scenario.key_count * sizeof(ModelRow);
    if (!target->rows) target->rows = malloc(size);
    memcpy(target->rows, source->rows, size);
    target->version = source->version;
}

static bool rows_are_same(ModelRow a, ModelRow b) {
    return a.exists == b.exists && a.rank == b.rank && a.value == b.value;
}

static Text label_of(int32_t key, int32_t rank, char room[64]) {
    return (Text){room, (size_t)snprintf(room, 64, "%.*s%d", rank % 25, "a label of varying length",
                                         key % 97)};
}

static void assert_row(const Batch *batch, Row row, const State *state) {
    int32_t key = vector_get(&batch->columns[KEY], row).int32;
    const ModelRow *expected = &state->rows[key];
    Value rank = vector_get(&batch->columns[RANK], row),
          label = vector_get(&batch->columns[LABEL], row);
    char room[64];
    bool is_right = expected->exists && rank.is_null == (expected->rank == NULL_RANK) &&
                    rank.int32 == expected->rank &&
                    text_equal(string_text(&label.string), label_of(key, expected->rank, room)) &&
                    (batch->column_count <= VALUE ||
                     vector_get(&batch->columns[VALUE], row).int64 == expected->value);
    if (!is_right) fail_msg("row %d is wrong at version %d", key, (int)state->version);
}

static const ScanProgram *compile(World *world, uint32_t count, const Expression *filter) {
    ScanShape shape = {.table = world->table, .output_count = count};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t position = i == ROW_ID ? POSITION_ROW_ID : i == WEIGHT ? POSITION_WEIGHT : i;
        OK(LIST_APPEND(&world->scratch, &shape.positions, position));
        OK(LIST_APPEND(&world->scratch, &shape.columns, column_at(i)));
    }
    if (filter) OK(LIST_APPEND(&world->scratch, &shape.filters, filter));
    const ScanProgram *program;
    OK(scan_compile(&world->scratch, &shape, &program));
    return program;
}

// With `before`, scans the changes since. Adds each row's weight to its key's.
static void scan(World *world, const State *before, const State *state, int8_t *weights,
                 RowId *ids) {
    ScanOptions options = {state->version, before != NULL, before ? before->version : 0};
    Arena scratch = {.context = &world->fixture->context};
    Scan *run;
    ScanCursor *cursor;
    size_t morsel_count;
    OK(scan_open(&world->scratch, compile(world, SCANNED_COUNT, NULL), &options, &run,
                 &morsel_count));
    OK(scan_cursor_create(&world->scratch, run, &cursor));
    for (size_t morsel = 0; morsel < morsel_count; morsel++) {
        OK(scan_cursor_seek(cursor, morsel));
        for (Batch batch = {.row_count = 1}; batch.row_count > 0; arena_reset(&scratch)) {
            OK(scan_cursor_next(cursor, &scratch, &batch));
            for (Row row = 0; row < batch.row_count; row++) {
                int32_t key = vector_get(&batch.columns[KEY], row).int32;
                bool is_deleted = vector_get(&batch.columns[WEIGHT], row).int64 < 0;
                assert_row(&batch, row, is_deleted ? before : state);
                weights[key] += is_deleted ? 16 : 1;
                if (ids) ids[key] = vector_get(&batch.columns[ROW_ID], row).int64;
            }
        }
    }
    arena_release(&scratch);
}

static void check_scan(World *world, const State *before, const State *state) {
    int8_t *weights = calloc(world->scenario.key_count, 1);
    scan(world, before, state, weights, NULL);
    for (uint32_t key = 0; key < world->scenario.key_count; key++) {
        ModelRow old = before ? before->rows[key] : (ModelRow){0}, row = state->rows[key];
        bool is_same = rows_are_same(old, row);
        if (weights[key] == old.exists * 16 + row.exists || (is_same && weights[key] == 0))
            continue;
        fail_msg("row %u has weights %d at version %d", key, weights[key], (int)state->version);
    }
    free(weights);
}

// Gives -1 for a key that is not there.
static RowId *find_ids(World *world, const State *state, int32_t *keys, uint32_t count) {
    Vector vector = {type_of(TYPE_INTEGER), .values = keys};
    IndexProbe probe = {world->by_key, count, 1, &vector};
    ScanOptions options = {state->version};
    IndexCursor *cursor;
    RowId *ids =
        memset(arena_take(&world->scratch, count * sizeof *ids), 0xFF, count * sizeof *ids);
    OK(index_cursor_create(&world->scratch, compile(world, WEIGHT, NULL), &cursor));
    OK(index_cursor_start(cursor, &probe, &options));
    for (Batch batch = {.row_count = 1}; batch.row_count > 0;) {
        Row *ranges;
        OK(index_cursor_next(cursor, &world->scratch, &batch, &ranges));
        for (Row row = 0; row < batch.row_count; row++) {
            assert_row(&batch, row, state);
            assert_true(vector_get(&batch.columns[KEY], row).int32 == keys[ranges[row]] &&
                        ids[ranges[row]] < 0);
            ids[ranges[row]] = vector_get(&batch.columns[ROW_ID], row).int64;
        }
    }
    for (uint32_t i = 0; i < count; i++) assert_int_equal(ids[i] >= 0, state->rows[keys[i]].exists);
    return ids;
}

static void check_range(World *world, const State *state) {
    int32_t low = 1 + (int32_t)pick(world, RANK_COUNT), high = low + (int32_t)pick(world, 3);
    int32_t least_key = pick(world, 2) ? (int32_t)pick(world, world->scenario.key_count) : 0;
    Vector from = {type_of(TYPE_INTEGER), .values = &low},
           to = {type_of(TYPE_INTEGER), .values = &high};
    IndexProbe probe = {world->by_rank,
                        1,
                        .low = pick(world, 8) ? &from : NULL,
                        .high = &to,
                        .excludes_low = pick(world, 2),
                        .excludes_high = pick(world, 2),
                        .is_backward = pick(world, 2),
                        .limit = pick(world, 2) ? 0 : pick(world, 40)};
    int32_t least = probe.low ? low + probe.excludes_low : 1, greatest = high - probe.excludes_high;
    Arena *arena = &world->scratch;
    const Expression *filter = expression_compare(
        arena, COMPARE_GREATER_EQUAL, expression_column(arena, column_at(KEY)),
        expression_constant(arena, type_of(TYPE_INTEGER), (Value){.int32 = least_key}));
    uint64_t expected = 0, found = 0;
    for (uint32_t key = (uint32_t)least_key; key < world->scenario.key_count; key++) {
        const ModelRow *row = &state->rows[key];
        expected += row->exists && row->rank >= least && row->rank <= greatest;
    }
    ScanOptions options = {state->version};
    IndexCursor *cursor;
    OK(index_cursor_create(arena, compile(world, VALUE + pick(world, 2), least_key ? filter : NULL),
                           &cursor));
    OK(index_cursor_start(cursor, &probe, &options));
    Arena scratch = {.context = &world->fixture->context};
    for (Batch batch = {.row_count = 1}; batch.row_count > 0; found += batch.row_count) {
        Row *ranges;
        arena_reset(&scratch);
        OK(index_cursor_next(cursor, &scratch, &batch, &ranges));
        for (Row row = 0; row < batch.row_count; row++) {
            assert_row(&batch, row, state);
            int32_t rank = vector_get(&batch.columns[RANK], row).int32;
            assert_in_range(rank, least, greatest);
            *(probe.is_backward ? &least : &greatest) = rank;
        }
    }
    arena_release(&scratch);
    assert_int_equal(found, probe.limit ? MIN(probe.limit, expected) : expected);
}

// Distinct keys, in a run or spread out.
static int32_t *pick_keys(World *world, uint32_t count) {
    int32_t *keys = arena_take(&world->scratch, count * sizeof *keys);
    uint32_t total = world->scenario.key_count, first = pick(world, total);
    uint64_t stride = pick(world, 2) ? 1 : 7919;
    for (uint32_t i = 0; i < count; i++) keys[i] = (int32_t)((first + i * stride) % total);
    return keys;
}

static void check_state(World *world, const State *state) {
    uint32_t count = MIN(world->scenario.key_count, 100);
    check_scan(world, NULL, state);
    find_ids(world, state, pick_keys(world, count), count);
    check_range(world, state);
    if (state != &world->now) check_scan(world, state, &world->now);
    arena_reset(&world->scratch);
}

static Batch make_batch(World *world, const int32_t *keys, uint32_t count) {
    Batch batch;
    OK(batch_allocate(&world->scratch, COLUMN_COUNT, count, &batch));
    for (uint32_t i = 0; i < COLUMN_COUNT; i++) {
        OK(vector_allocate(&world->scratch, type_of(kinds[i]), count, &batch.columns[i]));
    }
    for (Row row = 0; row < count; row++) {
        const ModelRow *model = &world->now.rows[keys[row]];
        Text label = label_of(keys[row], model->rank, arena_take(&world->scratch, 64));
        ((int32_t *)batch.columns[KEY].values)[row] = keys[row];
        ((int32_t *)batch.columns[RANK].values)[row] = model->rank;
        ((String *)batch.columns[LABEL].values)[row] = string_of(label.data, label.size);
        ((int64_t *)batch.columns[VALUE].values)[row] = model->value;
        if (model->rank == NULL_RANK)
            OK(vector_set_null(&world->scratch, &batch.columns[RANK], count, row));
    }
    return batch;
}

static uint32_t keep_keys(const World *world, int32_t *keys, uint32_t count, bool exists) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (world->now.rows[keys[i]].exists == exists) keys[kept++] = keys[i];
    }
    return kept;
}

static void insert_rows(World *world, int32_t *keys, uint32_t count) {
    Context *context = &world->fixture->context;
    TableLoader *loader = NULL;
    if (pick(world, 2)) OK(table_loader_create(world->transaction, world->table, &loader));
    count = keep_keys(world, keys, count, false);
    for (uint32_t i = 0; i < count; i++) {
        world->now.rows[keys[i]] =
            (ModelRow){true, (int32_t)pick(world, RANK_COUNT), pick(world, 1000)};
    }
    for (uint32_t done = 0; done < count; done += BATCH_ROWS) {
        ArenaMark mark = arena_mark(&world->scratch);
        Batch batch = make_batch(world, keys + done, MIN(count - done, BATCH_ROWS));
        OK(loader ? table_loader_append(loader, context, pick(world, 3), &batch)
                  : table_insert(world->transaction, world->table, &batch, NULL));
        arena_rewind(&world->scratch, mark);
    }
    for (size_t morsel = 0; loader && morsel < 3; morsel++)
        OK(table_loader_end_morsel(loader, context, morsel));
    if (loader) OK(table_loader_finish(loader));
    table_loader_destroy(loader);
}

typedef enum { CHANGE_DELETE, CHANGE_VALUE, CHANGE_RANK, CHANGE_KEYS } ChangeKind;

static void change_rows(World *world, const State *before, ChangeKind kind, int32_t *keys,
                        uint32_t count) {
    RowId *ids = find_ids(world, before, keys, count);
    for (uint32_t i = 0; i < count; i++) {
        ModelRow *row = &world->now.rows[keys[i]];
        if (kind == CHANGE_DELETE) *row = (ModelRow){0};
        if (kind == CHANGE_VALUE) row->value += pick(world, 3);
        if (kind == CHANGE_RANK && pick(world, 2)) row->rank = (int32_t)pick(world, RANK_COUNT);
    }
    // Each row takes the place of another, so the keys are unique only once all have moved.
    for (uint32_t i = 0; kind == CHANGE_KEYS && i < count / 2; i++) {
        RowId id = ids[i];
        ids[i] = ids[count - 1 - i];
        ids[count - 1 - i] = id;
    }
    Batch batch = make_batch(world, keys, count);
    bool was_done[BATCH_ROWS];
    // A clustered table does not remember an update that changed nothing.
    int attempt_count = world->scenario.is_clustered && kind != CHANGE_DELETE ? 1 : 2;
    for (int attempt = 0; attempt < attempt_count; attempt++) {
        OK(kind == CHANGE_DELETE
               ? table_delete(world->transaction, world->table, ids, count, was_done)
               : table_update(world->transaction, world->table, ids, &batch, was_done));
        for (uint32_t i = 0; i < count; i++) assert_int_equal(was_done[i], attempt == 0);
    }
}

static void start_rank_index(World *world) {
    IndexKey keys[] = {
        {expression_column(&world->scratch, column_at(RANK)), {true, pick(world, 2)}},
        {expression_column(&world->scratch, column_at(KEY))}};
    IndexLayout layout = {"by_rank", {keys, 1 + pick(world, 2)}, {(uint32_t[]){LABEL}, 1}};
    layout.is_unique = layout.keys.count == 2;
    OK(index_build_start(world->transaction, world->table, &layout, &world->build));
}

static void end_build(World *world) {
    index_build_destroy(world->build, &world->fixture->context);
    world->build = NULL;
}

static void finish_rank_index(World *world) {
    if (!world->build) start_rank_index(world);
    OK(index_build_finish(world->transaction, world->build, &world->by_rank));
    end_build(world);
}

static void advance_build(World *world) {
    uint64_t row_count;
    transaction_take_snapshot(world->transaction);
    if (world->build) {
        OK(index_build_catch_up(world->transaction, world->build, &row_count));
    } else {
        start_rank_index(world);
    }
    transaction_rollback(world->transaction);
}

// Every commit that changed the table is found, up to the latest.
static void check_commits(World *world, const State *since) {
    Version last = since->version;
    for (Version next; (next = table_next_commit(world->table, last, world->now.version));
         last = next) {
        assert_true(next > last && bitmap_get(world->commits, next));
    }
    assert_true(last >= world->last_write);
}

static void refuse_duplicate(World *world, int32_t *keys, uint32_t count) {
    if (keep_keys(world, keys, count, true) == 0) return;
    Savepoint savepoint = transaction_savepoint(world->transaction);
    Batch batch = make_batch(world, keys, 1);
    OK(table_insert(world->transaction, world->table, &batch, NULL));
    ASSERT_FAILS(world->fixture, transaction_end_statement(world->transaction),
                 SQLSTATE_UNIQUE_VIOLATION);
    transaction_rollback_to(world->transaction, savepoint);
}

static void run_statement(World *world) {
    uint32_t count = 1 + pick(world, pick(world, 3) ? 4 : world->scenario.largest_write);
    int32_t *keys = pick_keys(world, count);
    uint32_t choice = pick(world, 100);
    State before = {0};
    copy_state(world, &before, &world->now);
    world->now.version = transaction_advance(world->transaction);
    if (choice < 1) {
        OK(table_truncate(world->transaction, world->table));
        memset(world->now.rows, 0, world->scenario.key_count * sizeof(ModelRow));
    } else if (choice < 6) {
        refuse_duplicate(world, keys, count);
    } else if (choice < 45) {
        insert_rows(world, keys, count);
    } else {
        count = keep_keys(world, keys, count, true);
        for (uint32_t done = 0; done < count; done += BATCH_ROWS) {
            ArenaMark mark = arena_mark(&world->scratch);
            change_rows(world, &before, choice % 4, keys + done, MIN(count - done, BATCH_ROWS));
            arena_rewind(&world->scratch, mark);
        }
    }
    OK(transaction_end_statement(world->transaction));
    check_scan(world, &before, &world->now);
    free(before.rows);
    arena_reset(&world->scratch);
}

static void run_transaction(World *world) {
    Transaction *transaction = world->transaction;
    OK(transaction_take_turn(transaction, 0, false));
    world->now.version = transaction_version(transaction);
    Savepoint savepoint = transaction_savepoint(transaction);
    copy_state(world, &world->saved, &world->now);
    for (uint32_t left = 1 + pick(world, 4); left > 0; left--) {
        run_statement(world);
        if (pick(world, 8) == 0) {
            transaction_rollback_to(transaction, savepoint);
            copy_state(world, &world->now, &world->saved);
            world->now.version = transaction_version(transaction);
        } else if (pick(world, 3) == 0) {
            savepoint = transaction_savepoint(transaction);
            copy_state(world, &world->saved, &world->now);
        }
    }
    if (pick(world, 6) == 0) {
        transaction_rollback(transaction);
        copy_state(world, &world->now, &world->committed);
        return;
    }
    // A cursor that falls far behind is given up when memory is short.
    if (pick(world, 10) == 0 && !world->scenario.memory_limit) {
        world->cursor.is_held = pick(world, 3) > 0;
        copy_state(world, &world->cursor, &world->now);
        OK(world->cursor.is_held
               ? table_set_cursor(transaction, world->table, CURSOR_OWNER, world->now.version)
               : table_drop_cursor(transaction, world->table, CURSOR_OWNER));
    }
    if (pick(world, 25) == 0) {
        OK(index_drop(transaction, world->by_rank));
        finish_rank_index(world);
    }
    if (pick(world, 15) == 0) transaction_request_checkpoint(transaction);
    if (pick(world, 15) == 0) OK(transaction_check_storage(transaction));
    OK(transaction_commit(transaction, true));
    world->now.version = storage_visible_version(world->storage);
    bitmap_set(world->commits, world->now.version);
    for (uint32_t key = 0; key < world->scenario.key_count; key++) {
        if (!rows_are_same(world->now.rows[key], world->committed.rows[key]))
            world->last_write = world->now.version;
    }
    copy_state(world, &world->committed, &world->now);
}

static void release_snapshot(World *world, State *snapshot) {
    if (snapshot->is_held) storage_unpin(world->storage, &snapshot->pin);
    snapshot->is_held = false;
}

static void open_storage(World *world) {
    Context *context = &world->fixture->context;
    OK(storage_open(context, simulated_disk_files(world->disk),
                    world->scenario.is_on_disk ? "db" : NULL, &world->storage));
    OK(transaction_create(world->storage, context, &world->transaction));
}

static void close_storage(World *world, bool crashes) {
    for (size_t i = 0; i < SNAPSHOT_COUNT; i++) release_snapshot(world, &world->snapshots[i]);
    end_build(world);
    if (crashes) simulated_disk_plan(world->disk, FAULT_CRASH, 1);
    transaction_destroy(world->transaction);
    Status status = storage_close(world->storage, &world->fixture->context);
    if (!crashes) OK(status);
    simulated_disk_reboot(world->disk);
}

static void reopen(World *world) {
    ObjectId table = table_id(world->table), by_key = index_id(world->by_key),
             by_rank = index_id(world->by_rank);
    close_storage(world, pick(world, 3) > 0);
    open_storage(world);
    OK(transaction_take_turn(world->transaction, 0, false));
    assert_in_range(transaction_version(world->transaction), world->last_write, world->now.version);
    assert_true(transaction_advance(world->transaction) > world->now.version);
    transaction_rollback(world->transaction);
    world->committed.version = world->now.version = storage_visible_version(world->storage);
    world->table = table_find(world->transaction, table);
    world->by_key = index_find(world->transaction, by_key);
    world->by_rank = index_find(world->transaction, by_rank);
    Version version = 0;
    assert_int_equal(table_find_cursor(world->transaction, world->table, CURSOR_OWNER, &version),
                     world->cursor.is_held);
    if (world->cursor.is_held) assert_int_equal(version, world->cursor.version);
}

static void create_table(World *world) {
    Type types[COLUMN_COUNT];
    for (uint32_t i = 0; i < COLUMN_COUNT; i++) types[i] = type_of(kinds[i]);
    IndexKey key = {expression_column(&world->scratch, column_at(KEY))};
    IndexLayout unique = {"by_key", {&key, 1}, .is_unique = true};
    TableLayout layout = {{types, COLUMN_COUNT}, world->scenario.is_clustered ? &unique : NULL};
    OK(transaction_take_turn(world->transaction, 0, false));
    OK(table_create(world->transaction, &layout, &world->table));
    world->by_key = table_clustering_index(world->table);
    if (!world->by_key) OK(index_create(world->transaction, world->table, &unique, &world->by_key));
    finish_rank_index(world);
    OK(transaction_commit(world->transaction, true));
    world->now.rows = calloc(world->scenario.key_count, sizeof(ModelRow));
    world->now.version = storage_visible_version(world->storage);
    copy_state(world, &world->committed, &world->now);
}

static void run_round(World *world) {
    run_transaction(world);
    if (world->scenario.is_on_disk && pick(world, 12) == 0) reopen(world);
    uint64_t row_count = 0;
    for (uint32_t key = 0; key < world->scenario.key_count; key++)
        row_count += world->now.rows[key].exists;
    assert_int_equal(table_row_count(world->table), row_count);
    check_state(world, &world->now);
    if (pick(world, 12) == 0 && !world->scenario.memory_limit) advance_build(world);
    if (world->cursor.is_held) check_commits(world, &world->cursor);
    Batch sample;
    OK(table_sample(&world->scratch, world->table,
                    (NumberList){(uint32_t[]){pick(world, COLUMN_COUNT)}, 1}, &sample));
    if (world->cursor.is_held && pick(world, 3) == 0) check_state(world, &world->cursor);
    State *snapshot = &world->snapshots[pick(world, SNAPSHOT_COUNT)];
    if (snapshot->is_held) check_state(world, snapshot);
    if (pick(world, 2) || world->scenario.memory_limit) release_snapshot(world, snapshot);
    if (snapshot->is_held || pick(world, 4) > 0) return;
    copy_state(world, snapshot, &world->now);
    storage_pin(world->storage, &snapshot->pin, snapshot->version);
    snapshot->is_held = true;
}

// FRESHET_SEEDS multiplies the number of runs.
static void run_scenario(Fixture *fixture, Scenario scenario, uint64_t seed_count) {
    const char *factor = getenv("FRESHET_SEEDS");
    if (scenario.memory_limit) memory_set_limit(fixture->context.memory, scenario.memory_limit);
    for (uint64_t seed = 0; seed < seed_count * (factor ? strtoull(factor, NULL, 10) : 1); seed++) {
        scenario.is_clustered = seed % 2;
        World *world =
            &(World){fixture, scenario, {seed}, {&fixture->context}, simulated_disk_create(seed)};
        open_storage(world);
        create_table(world);
        for (uint32_t round = 0; round < scenario.round_count; round++) run_round(world);
        close_storage(world, false);
        simulated_disk_destroy(world->disk);
        arena_release(&world->scratch);
        State *states[] = {&world->now, &world->committed, &world->saved, &world->cursor};
        for (size_t i = 0; i < COUNT_OF(states); i++) free(states[i]->rows);
        for (size_t i = 0; i < SNAPSHOT_COUNT; i++) free(world->snapshots[i].rows);
    }
}

static void small_table_in_memory(void **state) {
    run_scenario(*state, (Scenario){300, 200, 300}, 4);
}

static void small_table_through_crashes(void **state) {
    run_scenario(*state, (Scenario){300, 200, 300, .is_on_disk = true}, 6);
}

static void sealed_table_in_memory(void **state) {
    run_scenario(*state, (Scenario){50000, 50000, 30}, 1);
}

static void sealed_table_through_crashes(void **state) {
    run_scenario(*state, (Scenario){50000, 50000, 30, .is_on_disk = true}, 2);
}

static void table_larger_than_memory(void **state) {
    run_scenario(*state,
                 (Scenario){150000, 15000, 25, .is_on_disk = true, .memory_limit = 12 << 20}, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(small_table_in_memory),    UNIT_TEST(small_table_through_crashes),
        UNIT_TEST(sealed_table_in_memory),   UNIT_TEST(sealed_table_through_crashes),
        UNIT_TEST(table_larger_than_memory),
    };
    return UNIT_RUN(tests);
}

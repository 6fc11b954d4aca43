// view/update/write.c: writes an update plan's results to the stage's table.
#include "base/thread_pool.h"
#include "view/update/results.h"

Status stage_writer_create(Arena *arena, const Stage *stage, StageWriter *writer) {
    *writer = (StageWriter){stage};
    if (stage_is_clustered(stage)) return STATUS_OK;
    ScanShape shape = {stage->relation->table, .output_count = stage->stored.count + 1};
    for (uint32_t i = 0; i < stage->stored.count; i++) {
        TRY(LIST_APPEND(arena, &shape.positions, i));
        TRY(LIST_APPEND(arena, &shape.columns, relation_column(stage->relation, i)));
    }
    TRY(LIST_APPEND(arena, &shape.positions, POSITION_ROW_ID));
    TRY(LIST_APPEND(
        arena, &shape.columns,
        (Column){stored_column_id(stage->stored.count), type_of(TYPE_BIGINT), "row_id"}));
    return scan_compile(arena, &shape, &writer->finder);
}

typedef struct {
    const StageWriter *writer;
    Arena *arena;
    Transaction *transaction;
    const Batch *results;
    Row *rows; // The results at hand.
    uint32_t count;
    uint64_t *written;
    MissingRows *missing;
} Write;

static Table *table_of(const Write *write) { return write->writer->stage->relation->table; }

static Status select_table_columns(const Write *write, Batch *selected) {
    *selected = *write->results;
    selected->column_count = write->writer->stage->relation->columns.count;
    *write->written += write->count;
    bool is_whole = write->count == selected->row_count &&
                    memcmp(write->rows, rows_in_order(), write->count * sizeof(Row)) == 0;
    return is_whole ? STATUS_OK
                    : batch_select(write->arena, selected, write->rows, write->count, selected);
}

static Status insert_rows(Write *write) {
    Batch rows;
    if (write->count == 0) return STATUS_OK;
    TRY(select_table_columns(write, &rows));
    write->count = 0;
    return table_insert(write->transaction, table_of(write), &rows, NULL);
}

typedef enum { GROUP_GOES, GROUP_CHANGES, GROUP_COMES } GroupFate;

static Status write_groups(Write *write) {
    const Batch *results = write->results;
    const Vector *stored = &results->columns[results->column_count - 2];
    const Vector *lives = &results->columns[results->column_count - 1];
    RowId *ids;
    TRY(ARENA_TAKE(write->arena, ids, results->row_count));
    for (GroupFate fate = GROUP_GOES; fate <= GROUP_COMES; fate++) {
        write->count = 0;
        for (Row row = 0; row < results->row_count; row++) {
            bool is_stored = !vector_is_null(stored, row);
            if (is_stored != (fate != GROUP_COMES) ||
                *(const uint8_t *)vector_at(lives, row) != (fate != GROUP_GOES))
                continue;
            ids[write->count] = *(const RowId *)vector_at(stored, row);
            write->rows[write->count++] = row;
        }
        if (write->count == 0 || fate == GROUP_COMES) continue;
        Batch rows;
        TRY(select_table_columns(write, &rows));
        TRY(fate == GROUP_GOES
                ? table_delete(write->transaction, table_of(write), ids, write->count, NULL)
                : table_update(write->transaction, table_of(write), ids, &rows, NULL));
    }
    return insert_rows(write);
}

// The table's first index has the partition's keys, then the hash.
static Status describe_probe(const Write *write, IndexProbe *probe) {
    const IndexDefinition *index = &write->writer->stage->relation->indexes.items[0];
    Vector *keys;
    TRY(ARENA_TAKE(write->arena, keys, index->layout.keys.count));
    for (uint32_t i = 0; i < index->layout.keys.count; i++) {
        const Vector *column =
            &write->results->columns[index->layout.keys.items[i].expression->column.id - 1];
        TRY(vector_select(write->arena, column, write->rows, write->count, &keys[i]));
    }
    *probe = (IndexProbe){index->index, write->count, index->layout.keys.count, keys, UINT64_MAX};
    return STATUS_OK;
}

typedef LIST(RowId) RowIdList;

// Lists stored rows that equal the results at hand, as many of each as its weight still asks, and
// counts them off the weights.
static Status find_matches(const Write *write, uint64_t limit, RowIdList *ids) {
    const StageWriter *writer = write->writer;
    uint32_t width = writer->stage->stored.count;
    int64_t *weights = weights_of(write->results);
    ScanOptions options = {.version = transaction_version(write->transaction)};
    IndexProbe probe;
    IndexCursor *cursor;
    Batch found;
    Row *ranges;
    TRY(describe_probe(write, &probe));
    probe.limit = limit;
    TRY(index_cursor_create(write->arena, writer->finder, &cursor));
    TRY(index_cursor_start(cursor, &probe, &options));
    do {
        TRY(index_cursor_next(cursor, write->arena, &found, &ranges));
        for (Row row = 0; row < found.row_count; row++) {
            Row wanted = write->rows[ranges[row]];
            if (weights[wanted] == 0 || !rows_are_same(&found, row, write->results, wanted, width))
                continue;
            weights[wanted]++;
            TRY(LIST_APPEND(write->arena, ids, vector_get(&found.columns[width], row).int64));
        }
    } while (found.row_count > 0);
    return STATUS_OK;
}

static Status delete_matches(const Write *write, uint64_t limit) {
    RowIdList ids = {0};
    TRY(find_matches(write, limit, &ids));
    *write->written += ids.count;
    for (uint32_t done = 0; done < ids.count; done += BATCH_ROWS) {
        TRY(table_delete(write->transaction, table_of(write), ids.items + done,
                         MIN(ids.count - done, (uint32_t)BATCH_ROWS), NULL));
    }
    return STATUS_OK;
}

// Returns the most copies of one row that must go.
static uint64_t select_retractions(Write *write) {
    const int64_t *weights = weights_of(write->results);
    int64_t least = 0;
    write->count = 0;
    for (Row row = 0; row < write->results->row_count; row++) {
        if (weights[row] < 0) write->rows[write->count++] = row;
        least = MIN(least, weights[row]);
    }
    return (uint64_t)-least;
}

static Status set_aside(Write *write) {
    Batch rows;
    TRY(batch_select(write->arena, write->results, write->rows, write->count, &rows));
    TRY(batch_keep(write->missing->arena, &rows, &rows));
    write->count = 0;
    return LIST_APPEND(write->missing->arena, &write->missing->batches, rows);
}

static Status retract_rows(Write *write) {
    uint64_t most = select_retractions(write);
    if (most == 0) return STATUS_OK;
    TRY(delete_matches(write, most));
    if (select_retractions(write) == 0) return STATUS_OK;
    // Other rows with the same hash came first.
    TRY(delete_matches(write, 0));
    if (select_retractions(write) == 0) return STATUS_OK;
    if (write->missing) return set_aside(write);
    error_set(arena_error(write->arena), SQLSTATE_DATA_CORRUPTED,
              "a row that must leave is not there");
    return error_hint(arena_error(write->arena), "Check the database, and create the view again.");
}

static Status write_rows(Write *write) {
    const int64_t *weights = weights_of(write->results);
    TRY(retract_rows(write));
    for (Row row = 0; row < write->results->row_count; row++) {
        for (int64_t copy = 0; copy < weights[row]; copy++) {
            if (write->count == write->results->row_count) TRY(insert_rows(write));
            write->rows[write->count++] = row;
        }
    }
    return insert_rows(write);
}

Status stage_write(const StageWriter *writer, Arena *arena, Transaction *transaction,
                   const Batch *results, MissingRows *missing, uint64_t *written) {
    Write write = {writer, arena, transaction, results, .written = written, .missing = missing};
    ArenaMark mark = arena_mark(arena);
    TRY(context_check_interrupt(arena->context));
    TRY(ARENA_TAKE(arena, write.rows, results->row_count + 16));
    TRY(stage_is_clustered(writer->stage) ? write_groups(&write) : write_rows(&write));
    arena_rewind(arena, mark);
    return STATUS_OK;
}

typedef struct {
    Write write;
    BatchList batches;
    RowIdList *found; // For each batch, with room for one id a row.
} Retraction;

// Takes only the first row with each hash, which is nearly always the one.
static Status find_first_matches(Context *context, uint32_t worker, size_t number, void *shared) {
    const Retraction *retraction = shared;
    Arena arena = {.context = context};
    Write write = retraction->write;
    RowIdList ids = {0}, *found = &retraction->found[number];
    write.arena = &arena;
    write.results = &retraction->batches.items[number];
    write.rows = (Row *)rows_in_order();
    write.count = write.results->row_count;
    Status status = find_matches(&write, 1, &ids);
    copy_bytes(found->items, ids.items, ids.count * sizeof(RowId));
    found->count = ids.count;
    arena_release(&arena);
    return status;
}

static Status retract_in_parallel(Write write, BatchList batches) {
    Retraction retraction = {write, batches};
    TRY(ARENA_NEW(write.arena, retraction.found, batches.count));
    for (uint32_t i = 0; i < batches.count; i++)
        TRY(ARENA_TAKE(write.arena, retraction.found[i].items, batches.items[i].row_count));
    TRY(thread_pool_each(write.arena->context, batches.count, find_first_matches, &retraction));
    for (uint32_t i = 0; i < batches.count; i++) {
        RowIdList ids = retraction.found[i];
        *write.written += ids.count;
        TRY(table_delete(write.transaction, table_of(&write), ids.items, ids.count, NULL));
    }
    return STATUS_OK;
}

Status stage_write_many(const StageWriter *writer, Arena *arena, Transaction *transaction,
                        BatchList results, MissingRows *missing, uint64_t *written) {
    enum { RETRACTIONS_A_TASK = 256 };
    if (!stage_is_clustered(writer->stage)) {
        BatchList retractions, additions;
        TRY(results_pack(arena, results, -1, RETRACTIONS_A_TASK, &retractions));
        TRY(results_pack(arena, results, 1, BATCH_ROWS, &additions));
        TRY(retract_in_parallel((Write){writer, arena, transaction, .written = written},
                                retractions));
        results = retractions;
        TRY(LIST_EXTEND(arena, &results, additions));
    }
    LIST_EACH (batch, results)
        TRY(stage_write(writer, arena, transaction, batch, missing, written));
    return STATUS_OK;
}

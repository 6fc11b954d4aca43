// All that a worker receives. The target schedules every task of a statement as it should be done,
// but for the faults that its input lists. The input is the SQL, a zero byte, and then the faults.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "arrow_rows.h"

enum { SEGMENT_COUNT = 3, MOST_SLICES = 12 };

typedef enum {
    FAULT_SIGNATURE,
    FAULT_TIME, // The end of the signature.
    FAULT_SLICE,
    FAULT_TASK,
    FAULT_SENDER,
    FAULT_REPEAT, // How often a call is made.
    FAULT_OTHER_CALL,
    FAULT_FORM,
    FAULT_COLUMN_COUNT,
    FAULT_OFFSET,
    FAULT_STREAM,
    FAULT_BYTE,
    FAULT_CELL_SIZE,
    FAULT_NULL,
    FAULT_KIND_COUNT
} FaultKind;

// It flips the bits of `mask` in something that every call from `first_call` on passes, for
// `call_count` calls. With an empty mask it does nothing.
typedef struct {
    uint8_t kind, first_call, call_count, column, row, place, mask;
} Fault;

typedef struct {
    FreshetConnection *connection;
    FreshetStatement *statement;
    const FreshetCut *cut;
    const Fault *faults;
    size_t fault_count, call_number;
    Piece *pieces;
    ArrowRows parts[MOST_SLICES][SEGMENT_COUNT][SEGMENT_COUNT]; // By slice, task and part.
    bool has_failed;
} Schedule;

static FreshetConnection *shared_connection(void) {
    static FreshetDatabase *database;
    static FreshetConnection *connection;
    if (connection) return connection;
    fuzz_require(fuzz_open(NULL, &database, &connection) && mkdir("worker", 0700) == 0, "opening");
    const char *sql = "COPY t TO 'worker/t' (FORMAT parquet, ROW_GROUP_SIZE 4);"
                      "COPY s TO 'worker/s' (FORMAT csv, HEADER); DROP TABLE t, s CASCADE;"
                      "CREATE VIEW t AS SELECT a, b, c, d, e, f, g, ARRAY[a, NULL] AS h, u, w,"
                      "    jsonb_build_object(b, ARRAY[c]) AS j, c * INTERVAL '1 day' AS x"
                      "    FROM read_parquet('worker/t');"
                      "CREATE VIEW s AS SELECT * FROM read_csv('worker/s'); SET segments = 3";
    fuzz_require(fuzz_run_sql(connection, sql), "making the files");
    fuzz_require(freshet_confine(connection, (const char *[]){"worker", NULL}) == FRESHET_OK,
                 "confining");
    return connection;
}

static bool is_due(const Schedule *schedule, const Fault *fault) {
    return schedule->call_number - fault->first_call < fault->call_count;
}

static int disturb(const Schedule *schedule, FaultKind kind, int number) {
    for (size_t i = 0; i < schedule->fault_count; i++) {
        const Fault *fault = &schedule->faults[i];
        if (is_due(schedule, fault) && fault->kind % FAULT_KIND_COUNT == kind)
            number ^= (int8_t)fault->mask;
    }
    return number;
}

static void note_result(Schedule *schedule, bool is_fine) {
    if (!is_fine) fuzz_check_error(schedule->connection);
    schedule->has_failed |= !is_fine;
}

// Gives how often to make the next call, after any that comes out of turn.
static int begin_call(Schedule *schedule) {
    const FreshetCut *cut;
    schedule->call_number++;
    switch (disturb(schedule, FAULT_OTHER_CALL, 0) & 7) {
    case 1: note_result(schedule, freshet_step(schedule->statement) != FRESHET_ERROR); break;
    case 2: freshet_reset(schedule->statement); break;
    case 3: note_result(schedule, freshet_cut(schedule->statement, &cut) == FRESHET_OK); break;
    case 4: note_result(schedule, freshet_revalidate(schedule->statement) == FRESHET_OK); break;
    case 5: fuzz_run_sql(schedule->connection, "CREATE VIEW z AS TABLE s; DROP VIEW z"); break;
    case 6: freshet_part_rows(schedule->statement, disturb(schedule, FAULT_TASK, 0)); break;
    default: break;
    }
    return disturb(schedule, FAULT_REPEAT, 1) & 3;
}

static void select_task(Schedule *schedule, int slice, int task) {
    int count = begin_call(schedule);
    char signature[256] = {0};
    const char *honest = schedule->cut->signature;
    int stem_size = (int)(strrchr(honest, ' ') + 1 - honest);
    // The clock would make a finding unrepeatable.
    uint64_t time = (uint64_t)disturb(schedule, FAULT_TIME, 0) << 56;
    (void)snprintf(signature, sizeof signature, "%.*s%lld", stem_size, honest, (long long)time);
    for (size_t i = 0; i < schedule->fault_count; i++) {
        const Fault *fault = &schedule->faults[i];
        if (is_due(schedule, fault) && fault->kind % FAULT_KIND_COUNT == FAULT_SIGNATURE)
            ((uint8_t *)signature)[fault->place % (sizeof signature - 1)] ^= fault->mask;
    }
    slice = disturb(schedule, FAULT_SLICE, slice);
    task = disturb(schedule, FAULT_TASK, task);
    while (count-- > 0)
        note_result(schedule,
                    freshet_select_task(schedule->statement, signature, slice, task) == FRESHET_OK);
}

static void disturb_cell(Schedule *schedule, const Fault *fault, Text *cell) {
    FaultKind kind = fault->kind % FAULT_KIND_COUNT;
    if (kind == FAULT_NULL && fault->mask) *cell = cell->data ? (Text){0} : text_of("");
    if (!cell->data) return;
    if (kind == FAULT_BYTE && cell->size > 0)
        ((uint8_t *)cell->data)[fault->place % cell->size] ^= fault->mask;
    if (kind != FAULT_CELL_SIZE) return;
    size_t size = cell->size ^ fault->mask;
    char *data = memset(pieces_allocate(&schedule->pieces, size), fault->place, size);
    *cell = (Text){memcpy(data, cell->data, MIN(size, cell->size)), size};
}

static void disturb_rows(Schedule *schedule, ArrowRows *rows) {
    for (size_t i = 0; i < schedule->fault_count && rows->column_count > 0; i++) {
        const Fault *fault = &schedule->faults[i];
        RowsColumn *column = &rows->columns[fault->column % rows->column_count];
        if (!is_due(schedule, fault)) continue;
        if (fault->kind % FAULT_KIND_COUNT == FAULT_FORM) column->form ^= fault->mask;
        if (rows->row_count > 0)
            disturb_cell(schedule, fault, &column->cells[fault->row % rows->row_count]);
    }
    rows->column_count -=
        (size_t)disturb(schedule, FAULT_COLUMN_COUNT, 0) % (rows->column_count + 1);
    rows->skipped_count = (size_t)disturb(schedule, FAULT_OFFSET, 0) % (rows->row_count + 1);
    rows->is_broken = disturb(schedule, FAULT_STREAM, 0) != 0;
}

static void feed_task(Schedule *schedule, int sender, ArrowRows part) {
    int count = begin_call(schedule);
    ArrowRows rows = arrow_rows_copy(&schedule->pieces, part, 0, part.row_count);
    disturb_rows(schedule, &rows);
    sender = disturb(schedule, FAULT_SENDER, sender);
    while (count-- > 0) {
        struct ArrowArrayStream *stream = arrow_rows_stream(&schedule->pieces, rows);
        note_result(schedule, freshet_feed_task(schedule->statement, sender, stream) == FRESHET_OK);
    }
}

static void keep_parts(Schedule *schedule, int slice, int task) {
    ArrowRows rows;
    bool has_run = arrow_rows_read(&schedule->pieces, schedule->statement, &rows);
    note_result(schedule, has_run);
    size_t first = 0;
    for (int part = 0; has_run && part < SEGMENT_COUNT; part++) {
        size_t count = freshet_part_rows(schedule->statement, part);
        count = MIN(count, rows.row_count - first);
        schedule->parts[slice][task][part] = arrow_rows_copy(&schedule->pieces, rows, first, count);
        first += count;
    }
}

static void run_task(Schedule *schedule, int slice, int task) {
    const FreshetSlice *const *slices = schedule->cut->slices;
    select_task(schedule, slice, task);
    for (int sender = 0; sender < slice; sender++) {
        int part = slices[sender]->part_count > 1 ? task : 0;
        for (int i = 0; slices[sender]->reader == slice && i < slices[sender]->task_count; i++)
            feed_task(schedule, sender, schedule->parts[sender][i][part]);
    }
    for (int count = begin_call(schedule); count > 0; count--) {
        if (slices[slice]->reader >= 0 && arrow_rows_can_read(schedule->statement))
            keep_parts(schedule, slice, task);
        else
            note_result(schedule, fuzz_read_rows(schedule->statement));
    }
}

static bool run_slices(Text input) {
    Schedule schedule = {shared_connection()};
    char *sql = strndup(input.data, input.size);
    fuzz_require(sql != NULL, "memory");
    size_t start = MIN(strlen(sql) + 1, input.size);
    schedule.faults = (const Fault *)(input.data + start);
    schedule.fault_count = (input.size - start) / sizeof(Fault);
    freshet_set(schedule.connection, "segments", "3");
    freshet_set(schedule.connection, "statement_timeout", "500ms");
    fuzz_require(mkdir("worker/out", 0700) == 0, "making a directory");
    note_result(&schedule, freshet_prepare(schedule.connection, sql, &schedule.statement, NULL) ==
                                   FRESHET_OK &&
                               freshet_cut(schedule.statement, &schedule.cut) == FRESHET_OK);
    int slice_count = schedule.has_failed ? 0 : MIN(schedule.cut->slice_count, MOST_SLICES);
    for (int slice = 0; slice < slice_count; slice++) {
        for (int task = 0; task < schedule.cut->slices[slice]->task_count; task++)
            run_task(&schedule, slice, task);
    }
    freshet_finalize(schedule.statement);
    pieces_free(schedule.pieces);
    fuzz_remove("worker/out");
    free(sql);
    return !schedule.has_failed;
}

static void make_slice_seeds(SeedSink *sink, void *user) {
    static const char *const statements[] = {
        "SELECT *, now(), b::char(20), j::json, g::time, ARRAY[b], ARRAY[j], ARRAY[f] FROM t",
        "SELECT f, avg(c), sum(w), count(*), max(d), min(x), max(h) FROM t GROUP BY f ORDER BY 2",
        "SELECT j, h, k, upper(b), d + x FROM t FULL JOIN s USING (a) ORDER BY j, h LIMIT 9",
        "SELECT j -> b, unnest(h), sum(c) OVER (PARTITION BY b ORDER BY g), u FROM t",
        "SELECT count(*) FROM t WHERE a NOT IN (SELECT a FROM s WHERE k > b)",
        "COPY (SELECT b, j, stddev(e), array_agg(d) FROM t GROUP BY 1, 2) TO 'worker/out'",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        char seed[512];
        size_t size = strlen(statements[i]) + 1;
        memcpy(seed, statements[i], size);
        for (int kind = 0; kind < FAULT_KIND_COUNT; kind++, size += sizeof(Fault)) {
            Fault idle = {(uint8_t)kind, 7, 9, (uint8_t)(kind + i), 1, (uint8_t)(3 * i)};
            memcpy(seed + size, &idle, sizeof idle);
        }
        sink(user, (Text){seed, size});
    }
}

const FuzzTarget slice_target = {"slice", run_slices, make_slice_seeds};

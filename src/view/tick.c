// view/tick.c: reads and sets the clocks of time windows.
#include "view/opened.h"

Status clock_read(const ViewWork *work, const Relation *clock, int64_t *time, RowId *id) {
    Arena *arena = work->arena;
    uint32_t positions[] = {0, POSITION_ROW_ID};
    Column columns[] = {relation_column(clock, 0),
                        {stored_column_id(1), type_of(TYPE_BIGINT), "row_id"}};
    ScanShape shape = {
        clock->table, {.items = positions, .count = 2}, {.items = columns, .count = 2}, 2};
    IndexProbe probe = {table_clustering_index(clock->table), 1};
    ScanOptions options = {.version = transaction_version(work->transaction)};
    const ScanProgram *program;
    IndexCursor *cursor;
    Batch row;
    Row *ranges;
    ArenaMark mark = arena_mark(arena);
    TRY(scan_compile(arena, &shape, &program));
    TRY(index_cursor_create(arena, program, &cursor));
    TRY(index_cursor_start(cursor, &probe, &options));
    TRY(index_cursor_next(cursor, arena, &row, &ranges));
    if (row.row_count != 1)
        return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                         "the clock \"%s\" holds no time", clock->name);
    *time = vector_get(&row.columns[0], 0).int64;
    if (id) *id = vector_get(&row.columns[1], 0).int64;
    arena_rewind(arena, mark);
    return STATUS_OK;
}

Status clock_set(const ViewWork *work, const Relation *clock, int64_t time) {
    int64_t earlier;
    RowId id;
    TRY(clock_read(work, clock, &earlier, &id));
    Vector column = {type_of(TYPE_TIMESTAMPTZ), .values = &time};
    return table_update(work->transaction, clock->table, &id, &(Batch){&column, 1, 1}, NULL);
}

typedef struct {
    const Relation *clock;
    int64_t time, tick;
} Clock;
typedef LIST(Clock) ClockList;

// A deferred view's clock moves only when it is refreshed.
static Status list_clocks(const ViewWork *work, ClockList *clocks) {
    const Catalog *catalog = catalog_current(work->catalog);
    *clocks = (ClockList){0};
    LIST_EACH (view, catalog_relations(catalog)) {
        ViewRecord record;
        if ((*view)->kind != RELATION_MATERIALIZED_VIEW || (*view)->is_building) continue;
        TRY(record_decode(work->arena, *view, &record));
        if (!record.has_clock || record.is_deferred) continue;
        Clock clock = {catalog_relation(catalog, record.states.items[0]),
                       .tick = record.tick_microseconds};
        TRY(clock_read(work, clock.clock, &clock.time, NULL));
        TRY(LIST_APPEND(work->arena, clocks, clock));
    }
    return STATUS_OK;
}

static int64_t due_time(const Clock *clock) {
    int64_t due;
    return __builtin_add_overflow(clock->time, clock->tick, &due) ? INT64_MAX - 1 : due;
}

Status view_advance_clocks(ViewWork *work, int64_t now) {
    ClockList clocks;
    TRY(list_clocks(work, &clocks));
    transaction_advance(work->transaction);
    LIST_EACH (clock, clocks) {
        if (now >= due_time(clock)) TRY(clock_set(work, clock->clock, now));
    }
    return STATUS_OK;
}

Status view_next_tick(ViewWork *work, int64_t *time) {
    ClockList clocks;
    TRY(list_clocks(work, &clocks));
    *time = INT64_MAX;
    LIST_EACH (clock, clocks) *time = MIN(*time, due_time(clock));
    return STATUS_OK;
}

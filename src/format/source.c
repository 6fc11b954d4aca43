#include "format/source.h"

#include <inttypes.h>

#include "data/compare.h"

typedef struct {
    const Source *source;
    NumberList columns;
    LIST(Morsel) morsels;
    atomic_bool *is_read; // By morsel.
    Rejects rejects;
    Arena *arena;
} Pass;

static bool constant_may_match(Type type, const Value *value, const RangeHint *range) {
    if (value->is_null) return true;
    return (range->low.is_null || data_compare(type, value, &range->low) >= 0) &&
           (range->high.is_null || data_compare(type, value, &range->high) <= 0);
}

static bool may_match(Arena *arena, const Source *source, Morsel morsel, const RangeHint *range) {
    uint32_t column = range->column;
    if (column >= source->stored_count) {
        return constant_may_match(source->types.items[column], &morsel.file->constants[column],
                                  range);
    }
    return !source->format->may_match || morsel.file->places[column] < 0 ||
           source->format->may_match(arena, source, morsel, range);
}

// Runs when the pass is released, which is on the statement's own thread.
static void report_rejects(void *resource) {
    const Pass *pass = resource;
    uint64_t count = pass->rejects.count;
    for (uint32_t i = 0; i < pass->morsels.count; i++)
        if (!pass->is_read[i]) return;
    if (count == 0 || pass->source->options.log_verbosity == LOG_SILENT) return;
    format_notify(pass->arena->context, "",
                  "%" PRIu64 " %s skipped due to data type incompatibility", count,
                  count == 1 ? "row was" : "rows were");
}

Status source_open(Arena *arena, const Source *source, const TableRequest *request, void **reading,
                   size_t *morsel_count) {
    Pass *pass;
    TRY(ARENA_NEW(arena, pass, 1));
    *pass = (Pass){.source = source, .columns = request->columns, .arena = arena};
    TRY(LIST_UNSHARE(arena, &pass->columns));
    pass->rejects.limit = (uint64_t)source->options.reject_limit;
    LIST_EACH (morsel, source->morsels) {
        bool is_wanted = true;
        LIST_EACH (range, request->ranges)
            is_wanted = is_wanted && may_match(arena, source, *morsel, range);
        if (is_wanted) TRY(LIST_APPEND(arena, &pass->morsels, *morsel));
    }
    TRY(ARENA_NEW(arena, pass->is_read, pass->morsels.count));
    *reading = pass;
    *morsel_count = pass->morsels.count;
    return arena_defer(arena, report_rejects, pass);
}

static bool is_stored(const Scan *scan, uint32_t column) {
    return column < scan->source->stored_count && scan->morsel.file->places[column] >= 0;
}

static Status start_scan(Pass *pass, size_t morsel, Arena *arena, Scan **result) {
    Scan *scan;
    TRY(ARENA_NEW(arena, scan, 1));
    *scan = (Scan){pass->source, pass->morsels.items[morsel], .arena = arena};
    if (pass->source->options.ignores_errors == SWITCH_ON) scan->rejects = &pass->rejects;
    LIST_EACH (column, pass->columns)
        if (is_stored(scan, *column)) TRY(LIST_APPEND(arena, &scan->columns, *column));
    *result = scan;
    return pass->source->format->start(scan);
}

static Status read_batch(const Pass *pass, Scan *scan, Arena *scratch, Batch *batch) {
    const Source *source = pass->source;
    Batch stored;
    TRY(batch_allocate(scratch, scan->columns.count, 0, &stored));
    TRY(source->format->read(scan, scratch, &stored));
    TRY(batch_allocate(scratch, pass->columns.count, stored.row_count, batch));
    for (uint32_t i = 0, taken = 0; i < pass->columns.count && stored.row_count > 0; i++) {
        uint32_t column = pass->columns.items[i];
        Type type = source->types.items[column];
        batch->columns[i] = is_stored(scan, column) ? stored.columns[taken++]
                            : column < source->stored_count
                                ? vector_null(type)
                                : vector_constant(type, &scan->morsel.file->constants[column]);
    }
    return STATUS_OK;
}

static Status read_for_errors(Pass *pass, size_t morsel, Arena *arena, Arena *scratch) {
    Scan *scan;
    Batch batch;
    TRY(start_scan(pass, morsel, arena, &scan));
    do {
        arena_reset(scratch);
        TRY(read_batch(pass, scan, scratch, &batch));
    } while (batch.row_count > 0);
    return STATUS_OK;
}

// Threads reach faults in any order, and the first in the file is the one to report.
static Status prefer_earlier_error(Pass *pass, size_t morsel, Context *context) {
    if (!error_is(context->error, "22") || pass->source->options.ignores_errors == SWITCH_ON)
        return STATUS_FAILED;
    Error own = *context->error;
    for (size_t earlier = 0; earlier < morsel; earlier++) {
        if (pass->is_read[earlier]) continue;
        Arena arena = {.context = context}, scratch = {.context = context};
        Status status = read_for_errors(pass, earlier, &arena, &scratch);
        arena_release(&scratch);
        arena_release(&arena);
        TRY(status);
    }
    *context->error = own;
    return STATUS_FAILED;
}

Status source_next(void *reading, size_t morsel, void **cursor, Arena *morsel_arena, Arena *scratch,
                   Batch *batch) {
    Pass *pass = reading;
    if (!*cursor) TRY(start_scan(pass, morsel, morsel_arena, (Scan **)cursor));
    if (read_batch(pass, *cursor, scratch, batch) != STATUS_OK)
        return prefer_earlier_error(pass, morsel, scratch->context);
    if (batch->row_count == 0) pass->is_read[morsel] = true;
    return STATUS_OK;
}

Status scan_reject_rows(const Scan *scan, Arena *scratch, const uint64_t *rejected, Batch *batch) {
    uint64_t count = bitmap_count(rejected, batch->row_count);
    if (count == 0) return STATUS_OK;
    if (atomic_fetch_add(&scan->rejects->count, count) + count > scan->rejects->limit) {
        return error_set(arena_error(scratch), SQLSTATE_INVALID_TEXT_REPRESENTATION,
                         "skipped more than REJECT_LIMIT (%" PRIu64
                         ") rows due to data type incompatibility",
                         scan->rejects->limit);
    }
    Row *kept;
    uint32_t kept_count = 0;
    TRY(ARENA_TAKE(scratch, kept, batch->row_count));
    for (Row row = 0; row < batch->row_count; row++)
        if (!bitmap_get(rejected, row)) kept[kept_count++] = row;
    return batch_select(scratch, batch, kept, kept_count, batch);
}

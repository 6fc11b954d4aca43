// Files have no statistics, so their first rows stand in for them.
#include <stdlib.h>

#include "optimize/estimate/estimate.h"

typedef struct SourceSample {
    const TableSource *source;
    uint32_t position;
    Vector values;
    uint32_t count;
} SourceSample;

Status estimate_forgive_error(Arena *arena, Status status) {
    Error *error = arena_error(arena);
    if (status == STATUS_OK || error_is(error, "53") || error_is(error, "54") ||
        error_is(error, "57"))
        return status;
    memset(error, 0, sizeof *error);
    return STATUS_OK;
}

static Status read_first_rows(Arena *arena, Arena *scratch, SourceSample *sample) {
    const TableFunction *function = sample->source->function;
    TableRequest request = {{&sample->position, 1}};
    void *reading, *cursor = NULL;
    size_t morsel_count;
    Batch batch = {0};
    TRY(function->open(scratch, sample->source, &request, &reading, &morsel_count));
    if (morsel_count > 0) TRY(function->next(reading, 0, &cursor, scratch, scratch, &batch));
    if (batch.row_count > 0)
        TRY(vector_keep(arena, &batch.columns[0], batch.row_count, &sample->values));
    sample->count = batch.row_count;
    return STATUS_OK;
}

// A source with no arguments may be a stream, which can be read only once.
Status source_sample_column(Optimizer *optimizer, const FunctionScanNode *scan, ColumnId id,
                            Vector *values, uint32_t *count) {
    SourceSample sample = {scan->source,
                           scan->request.columns.items[column_list_find(scan->defined, id)]};
    const SourceSample *found = NULL;
    LIST_EACH (known, optimizer->samples) {
        if (known->source == sample.source && known->position == sample.position) found = known;
    }
    if (!found && scan->source->arguments.count > 0) {
        Arena scratch = {.context = optimizer->arena->context};
        Status status = read_first_rows(optimizer->arena, &scratch, &sample);
        arena_release(&scratch);
        TRY(estimate_forgive_error(optimizer->arena, status));
        TRY(LIST_APPEND(optimizer->arena, &optimizer->samples, sample));
    }
    *values = (found ? found : &sample)->values;
    *count = (found ? found : &sample)->count;
    return STATUS_OK;
}

typedef struct {
    double present, runs, falls; // The last counts the values that are less than the one before.
    double distinct, seen_once, seen_twice;
    double low, high;
} Tally;

static int by_number(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static Tally tally_values(const Vector *values, uint32_t count, uint64_t *hashes) {
    Tally tally = {0};
    uint32_t present = 0;
    double last = 0, position;
    for (Row row = 0; row < count; row++) {
        Value value = vector_get(values, row);
        if (value.is_null) continue;
        hashes[present] = data_hash(values->type, &value);
        tally.runs += present == 0 || hashes[present] != hashes[present - 1];
        if (estimate_position(values->type, &value, &position)) {
            tally.falls += present > 0 && position < last;
            tally.low = present > 0 ? MIN(tally.low, position) : position;
            tally.high = present > 0 ? MAX(tally.high, position) : position;
            last = position;
        }
        present++;
    }
    qsort(hashes, present, sizeof *hashes, by_number);
    for (uint32_t start = 0, end = 0; start < present; start = end) {
        while (end < present && hashes[end] == hashes[start]) end++;
        tally.distinct++;
        tally.seen_once += end - start == 1;
        tally.seen_twice += end - start == 2;
    }
    tally.present = present;
    return tally;
}

// Values that come in runs go on as they began. For the others, this is Chao's estimate.
Status estimate_source_values(Optimizer *optimizer, const FunctionScanNode *scan, ColumnId id,
                              ColumnEstimate *result) {
    Vector values;
    uint32_t count;
    uint64_t *hashes;
    TRY(source_sample_column(optimizer, scan, id, &values, &count));
    TRY(ARENA_TAKE(optimizer->arena, hashes, count));
    Tally tally = tally_values(&values, count, hashes);
    double rows = MAX(scan->source->row_estimate, count), distinct = tally.distinct;
    bool is_whole = count >= rows;
    if (tally.present == 0 || (!is_whole && distinct == 1)) return STATUS_OK;
    if (!is_whole && tally.runs == distinct) {
        distinct *= rows / count;
    } else if (!is_whole) {
        distinct += tally.seen_once * tally.seen_once / (2 * tally.seen_twice + 2);
    }
    *result = (ColumnEstimate){.null_fraction = 1 - tally.present / count};
    if (is_whole || tally.falls > 0) {
        result->low = tally.low;
        result->high = tally.high;
        if (type_is_integer(values.type)) distinct = MIN(distinct, tally.high - tally.low + 1);
    }
    result->distinct = result->domain = rows_clamp(MIN(distinct, rows));
    return STATUS_OK;
}

// Estimates for the planner, from the groups' summaries and from a sample of the rows.
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "storage/table/fetch.h"

typedef struct {
    Vector values; // With NULL `values` until they are read.
    ColumnSummary summary;
    bool has_summary;
} SampledColumn;

typedef struct Sample {
    Arena arena;
    uint64_t revision, write_count, row_count; // Of the table, when the rows were picked.
    uint32_t count;
    RowId *ids;
    SampledColumn *columns;
} Sample;

void table_forget_sample(Table *table) {
    if (table->sample) arena_release(&table->sample->arena);
    table->sample = NULL;
}

// Takes one row at random from each of equal stretches of ids, so that no period is mistaken.
static Status pick_rows(FetchList *list, const Step *step) {
    RowId next = step->first;
    if (step->row_count <= list->capacity)
        return fetch_list_add_range(list, step, &next, step->end);
    uint64_t span = (uint64_t)(step->end - step->first);
    Random random = {0};
    for (uint64_t i = 0; i < BATCH_ROWS; i++) {
        RowId start = step->first + (RowId)(span * i / BATCH_ROWS);
        RowId end = step->first + (RowId)(span * (i + 1) / BATCH_ROWS);
        start += (RowId)random_below(&random, (uint64_t)(end - start));
        next = MAX(next, start);
        list->capacity = list->count + 1;
        TRY(fetch_list_add_range(list, step, &next, step->end));
    }
    return STATUS_OK;
}

static Status create_sample(Table *table, Context *context) {
    const Step *step = history_latest(&table->history);
    Arena arena = {.context = context}, scratch = {.context = context};
    table_forget_sample(table);
    Sample *sample;
    TRY(ARENA_NEW(&arena, sample, 1));
    *sample = (Sample){arena, table->revision, step->write_count, step->row_count};
    table->sample = sample;
    FetchList list;
    Status status =
        fetch_list_create(&list, table, &scratch, (uint32_t)MIN(step->row_count, BATCH_ROWS));
    if (status == STATUS_OK) status = pick_rows(&list, step);
    if (status == STATUS_OK) {
        sample->count = list.count;
        sample->ids = arena_copy(&sample->arena, list.ids, list.count * sizeof *list.ids);
        status = sample->ids ? ARENA_NEW(&sample->arena, sample->columns, table->format.count)
                             : STATUS_FAILED;
    }
    arena_release(&scratch);
    if (status != STATUS_OK) table_forget_sample(table);
    return status;
}

static bool is_read(const Sample *sample, uint32_t position) {
    return position >= POSITION_WEIGHT || sample->columns[position].values.values;
}

static bool is_stale(const Table *table, NumberList positions) {
    const Sample *sample = table->sample;
    if (!sample) return true;
    if (sample->revision == table->revision) return false;
    uint64_t writes = history_latest(&table->history)->write_count;
    // Its rows may be gone, so no further column can be read from them.
    LIST_EACH (position, positions) {
        if (!is_read(sample, *position)) return true;
    }
    return writes - sample->write_count > sample->row_count / 8;
}

static Status read_column(Table *table, Arena *scratch, uint32_t position) {
    Sample *sample = table->sample;
    FetchList list;
    Vector values, kept;
    TRY(fetch_list_create(&list, table, scratch, sample->count));
    for (uint32_t i = 0; i < sample->count; i++) fetch_list_add(&list, sample->ids[i], (Text){0});
    TRY(fetch_list_read(&list, (NumberList){&position, 1}, &values));
    TRY(vector_keep(&sample->arena, &values, sample->count, &kept));
    sample->columns[position].values = kept;
    return STATUS_OK;
}

// Both locks are held.
static Status refresh_sample(Table *table, Context *context, NumberList positions) {
    if (is_stale(table, positions)) TRY(create_sample(table, context));
    table->sample->arena.context = context;
    Arena scratch = {.context = context};
    Status status = STATUS_OK;
    for (uint32_t i = 0; i < positions.count && status == STATUS_OK; i++) {
        uint32_t position = positions.items[i];
        if (!is_read(table->sample, position)) status = read_column(table, &scratch, position);
    }
    arena_release(&scratch);
    return status;
}

static Status copy_sample(Arena *arena, Table *table, NumberList positions, Batch *batch) {
    TRY(refresh_sample(table, arena->context, positions));
    const Sample *sample = table->sample;
    TRY(batch_allocate(arena, positions.count, sample->count, batch));
    for (uint32_t i = 0; i < positions.count; i++) {
        uint32_t position = positions.items[i];
        Vector values = position == POSITION_WEIGHT ? weight_vector(1)
                        : position == POSITION_ROW_ID
                            ? (Vector){type_of(TYPE_BIGINT), .values = sample->ids}
                            : sample->columns[position].values;
        TRY(vector_keep(arena, &values, sample->count, &batch->columns[i]));
    }
    return STATUS_OK;
}

static void lock_sample(Table *table) {
    pthread_mutex_lock(&table->sample_lock);
    table_lock_shared(table);
}

static Status unlock_sample(Table *table, Status status) {
    table_unlock(table);
    pthread_mutex_unlock(&table->sample_lock);
    return status;
}

Status table_sample(Arena *arena, Table *table, NumberList positions, Batch *sample) {
    lock_sample(table);
    return unlock_sample(table, copy_sample(arena, table, positions, sample));
}

static void widen(ColumnSummary *summary, Type type, const Value *low, const Value *high) {
    if (summary->minimum.is_null || data_compare(type, low, &summary->minimum) < 0) {
        summary->minimum = *low;
    }
    if (summary->maximum.is_null || data_compare(type, high, &summary->maximum) > 0) {
        summary->maximum = *high;
    }
}

static int compare_hashes(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// Haas and Stokes's estimator, which scales by how many values the sample holds just once.
static double estimate_distinct(uint64_t *hashes, uint32_t count, double total) {
    qsort(hashes, count, sizeof *hashes, compare_hashes);
    double distinct = 0, single = 0;
    for (uint32_t start = 0, end = 0; start < count; start = end) {
        while (end < count && hashes[end] == hashes[start]) end++;
        distinct++;
        single += end == start + 1;
    }
    return count == 0 ? 0
                      : count * distinct / (count - single + single * count / fmax(total, count));
}

static void summarize_sample(const Sample *sample, const Vector *values, ColumnSummary *summary) {
    uint64_t hashes[BATCH_ROWS];
    uint32_t count = 0;
    for (Row row = 0; row < sample->count; row++) {
        Value value = vector_get(values, row);
        if (value.is_null) continue;
        hashes[count++] = data_hash(values->type, &value);
        widen(summary, values->type, &value, &value);
    }
    double share = sample->count ? (double)count / sample->count : 1;
    summary->null_fraction = 1 - share;
    summary->distinct_count = estimate_distinct(hashes, count, share * (double)sample->row_count);
}

static void summarize_groups(const Table *table, uint32_t position, ColumnSummary *summary) {
    Type type = table->format.fields[position].type;
    Sketch sketch = {0};
    double rows = 0, nulls = 0;
    size_t count = table_group_count(table), ordered = 0;
    const SegmentSummary *previous = NULL;
    for (size_t number = 0; number < count; number++) {
        const SegmentSummary *part = &table_group(table, number)->columns[position].summary;
        sketch_merge(&sketch, &part->sketch);
        rows += part->row_count;
        nulls += part->null_count;
        if (!part->has_bounds) continue;
        widen(summary, type, &part->minimum, &part->maximum);
        ordered += previous ? data_compare(type, &previous->maximum, &part->minimum) <= 0
                            : part->is_sorted;
        previous = part;
    }
    double distinct = fmin(sketch_estimate(&sketch), rows - nulls);
    // The tail adds new values about as often as the groups' rows differ.
    double added = (double)table->tail.entry_count * pow(distinct / rows, 2);
    summary->distinct_count = fmin(distinct + added, (double)table_row_count(table));
    summary->null_fraction = nulls / rows;
    summary->is_clustered = 2 * ordered > count;
}

static Status summarize(Arena *arena, Table *table, uint32_t position, ColumnSummary *summary) {
    uint64_t tail_count = table->tail.entry_count;
    const Step *step = history_latest(&table->history);
    *summary = (ColumnSummary){.minimum = value_null(), .maximum = value_null()};
    if (position >= POSITION_WEIGHT) {
        summary->distinct_count = position == POSITION_WEIGHT ? 1 : (double)step->row_count;
        return STATUS_OK;
    }
    bool is_mostly_sealed = table_group_count(table) > 0 && step->row_count > 2 * tail_count;
    if (!is_mostly_sealed || tail_count > step->row_count / 64) {
        TRY(refresh_sample(table, arena->context, (NumberList){&position, 1}));
        SampledColumn *column = &table->sample->columns[position];
        if (!column->has_summary) {
            column->summary = *summary;
            summarize_sample(table->sample, &column->values, &column->summary);
            column->has_summary = true;
        }
        *summary = column->summary;
    }
    if (is_mostly_sealed) summarize_groups(table, position, summary);
    Type type = table->format.fields[position].type;
    TRY(value_keep(arena, type, &summary->minimum));
    return value_keep(arena, type, &summary->maximum);
}

Status table_summarize(Arena *arena, Table *table, uint32_t position, ColumnSummary *summary) {
    lock_sample(table);
    return unlock_sample(table, summarize(arena, table, position, summary));
}

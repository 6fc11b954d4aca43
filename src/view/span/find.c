// view/span/find.c: cuts a span around each cluster of changed rows.
// The rows before a span's first change are read as they are now, for both runs, so the spans of a
// partition apply one after the other. Each read that falls short is repeated at twice the length.
#include "view/span/spans.h"

enum { FIRST_READ = 8, FIRST_CHECKPOINT_READ = 24 };

typedef struct {
    const SpanFinder *finder;
    const Locality *locality;
    const RunOptions *options;
    Arena *arena;
    RowList changes; // Those of one partition that no span has taken yet.
    int64_t span_count;
    SpanRowList *rows;
} Search;

typedef struct {
    RowList before;       // Nearest first.
    uint32_t carry_count; // The first so many of those are from the checkpoint on.
    const Value *carried;
} Lead;

// A walk along a run. It is stuck once a margin needs more rows than there are.
typedef struct {
    RowList rows;
    const Value *last;
    uint32_t count;
    bool is_stuck;
} Walk;

static int compare(const Search *search, const Value *a, const Value *b) {
    return rows_compare(&search->finder->source, a, b, search->finder->source.ordered_count);
}

static bool is_beyond(const RowReader *reader, const Value *a, const Value *b, double distance) {
    Type type = reader->index->layout.keys.items[reader->partition_count].expression->type;
    long double places[2];
    for (uint32_t i = 0; i < 2; i++) {
        const Value *key = &(i ? b : a)[reader->partition_count];
        if (key->is_null || type.kind == TYPE_INTERVAL) return false;
        if (type_is_floating(type)) {
            places[i] = type.kind == TYPE_REAL ? key->float32 : key->float64;
        } else {
            places[i] = (long double)integer_load(type_physical(type), key);
        }
    }
    long double rounding =
        (type_is_floating(type) ? 1e-6L : 1e-15L) * (__builtin_fabsl(places[0]) + distance);
    return __builtin_fabsl(places[0] - places[1]) > distance + rounding;
}

static void cover(const Search *search, Walk *walk, const Margin *margin) {
    const RowReader *reader = &search->finder->source;
    const Value *anchor = walk->last;
    for (uint64_t rows = 0, groups = 0; !walk->is_stuck; rows++) {
        bool is_far =
            !margin->has_distance || is_beyond(reader, anchor, walk->last, margin->distance);
        if (rows >= margin->rows && is_far && (!margin->has_groups || groups > margin->groups))
            return;
        walk->is_stuck = walk->count == walk->rows.count;
        if (walk->is_stuck) return;
        const Value *row = walk->rows.items[walk->count++];
        groups += margin->has_groups &&
                  rows_compare(reader, walk->last, row, search->locality->peer_key_count) != 0;
        walk->last = row;
    }
}

// Takes the rows whose keys are those of the last.
static void finish_equals(const Search *search, Walk *walk) {
    while (walk->count < walk->rows.count &&
           compare(search, walk->rows.items[walk->count], walk->last) == 0)
        walk->count++;
}

static const Value *carried_by(const Search *search, const Value *checkpoint) {
    return checkpoint + search->finder->checkpoints.partition_count +
           search->finder->checkpoints.ordered_count;
}

// Walks back to the nearest checkpoint whose earlier attempts did not look as far as the change.
static Status reach_checkpoint(const Search *search, Walk *walk, uint64_t limit, Lead *lead) {
    RowRun checkpoints;
    RowRequest request = {search->changes.items[0], .is_backward = true,
                          .limit = limit / FIRST_READ + 1, .version = search->options->state_since};
    TRY(rows_read(&search->finder->checkpoints, search->arena, &request, &checkpoints));
    LIST_EACH (checkpoint, checkpoints.rows) {
        while (walk->count < walk->rows.count &&
               compare(search, walk->rows.items[walk->count], *checkpoint) >= 0)
            walk->last = walk->rows.items[walk->count++];
        const Value *carried = carried_by(search, *checkpoint);
        if (walk->count == 0 || compare(search, walk->last, *checkpoint) != 0) continue;
        if (search->locality->is_pattern &&
            (uint64_t)carried[0].int64 + search->locality->after.rows > walk->count)
            continue;
        *lead = (Lead){.carry_count = walk->count, .carried = carried};
        if (search->locality->is_pattern) cover(search, walk, &search->locality->before);
        return STATUS_OK;
    }
    walk->count = walk->rows.count;
    walk->is_stuck = true;
    return STATUS_OK;
}

static uint64_t first_limit(const Locality *locality) {
    return locality->before.rows + locality->after.rows +
           (locality->checkpoints ? FIRST_CHECKPOINT_READ : FIRST_READ);
}

static Status find_lead(const Search *search, Lead *lead) {
    const Locality *locality = search->locality;
    for (uint64_t limit = first_limit(locality);; limit *= 2) {
        RowRun run;
        RowRequest request = {search->changes.items[0], .is_backward = true, .limit = limit,
                              .version = search->options->version};
        TRY(rows_read(&search->finder->source, search->arena, &request, &run));
        Walk walk = {run.rows, request.from};
        *lead = (Lead){0};
        cover(search, &walk, &locality->after);
        cover(search, &walk, &locality->before);
        if (locality->checkpoints && !walk.is_stuck)
            TRY(reach_checkpoint(search, &walk, limit, lead));
        lead->before = (RowList){.items = run.rows.items, .count = walk.count};
        if (!walk.is_stuck || run.is_whole) return STATUS_OK;
    }
}

static Status add_span(Search *search, const Lead *lead, RowList rows, int64_t weight,
                       SpanRowList *spans) {
    SpanRow row = {.span = search->span_count++, .weight = weight};
    for (uint32_t i = lead->before.count; i-- > 0;) {
        row.values = lead->before.items[i];
        row.carried = i < lead->carry_count ? lead->carried : NULL;
        TRY(LIST_APPEND(search->arena, spans, row));
    }
    row.carried = lead->carried;
    LIST_EACH (values, rows) {
        row.values = *values;
        TRY(LIST_APPEND(search->arena, spans, row));
    }
    return STATUS_OK;
}

// The rows up to and including those with the keys of `end`, or all if that is NULL.
static RowList rows_through(const Search *search, RowList rows, const Value *end) {
    uint32_t low = end ? 0 : rows.count, high = rows.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (compare(search, rows.items[middle], end) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (RowList){.items = rows.items, .count = low};
}

// The rows from the first change on, as they are and as they were, up to the same key.
typedef struct {
    RowRun now, earlier;
    int64_t
        *in_step; // For each row of `now`: one more than its lookahead, if the runs agree there.
} Tail;

static Status read_tail(const Search *search, uint64_t limit, Tail *tail) {
    const RunOptions *options = search->options;
    const RowReader *source = &search->finder->source;
    RowRequest request = {search->changes.items[0], .limit = limit, .version = options->version};
    *tail = (Tail){0};
    TRY(rows_read(source, search->arena, &request, &tail->now));
    request.version = search->finder->reads_state ? options->state_since : options->since;
    TRY(rows_read(source, search->arena, &request, &tail->earlier));
    RowRun *runs[] = {&tail->now, &tail->earlier};
    for (uint32_t i = 0; i < 2; i++) {
        RowList *rows = &runs[i]->rows, *other = &runs[1 - i]->rows;
        if (!runs[i]->is_whole)
            *other = rows->count ? rows_through(search, *other, rows->items[rows->count - 1])
                                 : (RowList){0};
    }
    tail->now.is_whole &= tail->earlier.is_whole;
    return STATUS_OK;
}

static Status mark_steps(Search *search, const Lead *lead, Tail *tail) {
    Arena *arena = search->arena;
    // A later span of the partition starts at a stored checkpoint, so this one must end at one.
    RowList changes = search->changes;
    bool is_last = compare(search, changes.items[0], changes.items[changes.count - 1]) == 0;
    SpanOperation *trace = is_last ? search->finder->trace : search->finder->sample;
    SpanRowList spans = {0};
    BatchList results;
    TRY(ARENA_NEW(arena, tail->in_step, tail->now.rows.count));
    TRY(add_span(search, lead, tail->now.rows, 1, &spans));
    TRY(add_span(search, lead, tail->earlier.rows, -1, &spans));
    TRY(span_operation_run(trace, search->options, arena, spans, &results));
    TRY(stage_consolidate(arena, trace->stage, results));
    LIST_EACH (batch, results) {
        RowList rows = {0};
        TRY(rows_add_batch(arena, batch, search->finder->checkpoints.layout, &rows));
        for (Row row = 0; row < batch->row_count; row++) {
            if (vector_get(&batch->columns[batch->column_count - 1], row).int64 != 0) continue;
            uint32_t count = rows_through(search, tail->now.rows, rows.items[row]).count;
            if (count > 0)
                tail->in_step[count - 1] =
                    1 +
                    (search->locality->is_pattern ? carried_by(search, rows.items[row])->int64 : 0);
        }
    }
    return STATUS_OK;
}

// Walks from a change to where nothing more can differ because of it.
static void leave_change(const Search *search, const Tail *tail, const Value *change, Walk *walk) {
    const Locality *locality = search->locality;
    *walk = (Walk){tail->now.rows, change, rows_through(search, tail->now.rows, change).count};
    cover(search, walk, &locality->before);
    if (locality->checkpoints) {
        // One more row, so that the checkpoint has no duplicate among those just covered.
        cover(search, walk, &(Margin){1});
        if (!walk->is_stuck) finish_equals(search, walk);
        do {
            cover(search, walk, &(Margin){1});
        } while (!walk->is_stuck && !tail->in_step[walk->count - 1]);
        if (!walk->is_stuck)
            cover(search, walk, &(Margin){(uint64_t)tail->in_step[walk->count - 1]});
        cover(search, walk, &locality->before);
    }
    cover(search, walk, &locality->after);
    finish_equals(search, walk);
}

// Gives the number of changes that the span takes, or zero if the tail is too short to tell.
static uint32_t find_end(const Search *search, const Tail *tail, const Value **end) {
    RowList changes = search->changes;
    for (uint32_t taken = 1;;) {
        Walk walk;
        leave_change(search, tail, changes.items[taken - 1], &walk);
        bool is_known =
            !walk.is_stuck && tail->now.rows.count > 0 &&
            compare(search, walk.last, tail->now.rows.items[tail->now.rows.count - 1]) <= 0;
        *end = is_known ? walk.last : NULL;
        if (!is_known) return tail->now.is_whole ? changes.count : 0;
        uint32_t reached = rows_through(search, changes, walk.last).count;
        if (reached <= taken) return taken;
        taken = reached;
    }
}

static Status cut_span(Search *search) {
    Lead lead;
    TRY(find_lead(search, &lead));
    for (uint64_t limit = first_limit(search->locality);; limit *= 2) {
        Tail tail;
        const Value *end = NULL;
        ArenaMark mark = arena_mark(search->arena);
        TRY(read_tail(search, limit, &tail));
        if (search->locality->checkpoints && !tail.now.is_whole)
            TRY(mark_steps(search, &lead, &tail));
        uint32_t taken = tail.now.is_whole ? search->changes.count : find_end(search, &tail, &end);
        if (taken == 0) {
            arena_rewind(search->arena, mark);
            continue;
        }
        search->changes = (RowList){.items = search->changes.items + taken,
                                    .count = search->changes.count - taken};
        TRY(add_span(search, &lead, rows_through(search, tail.now.rows, end), 1, search->rows));
        return add_span(search, &lead, rows_through(search, tail.earlier.rows, end), -1,
                        search->rows);
    }
}

static Status read_prefix(const Search *search, Version version, RowList *rows, bool *is_reached) {
    for (uint64_t limit = first_limit(search->locality);; limit *= 2) {
        RowRun run;
        TRY(rows_read(
            &search->finder->source, search->arena,
            &(RowRequest){search->changes.items[0], true, .limit = limit, .version = version},
            &run));
        Walk walk = {run.rows, run.rows.count ? run.rows.items[0] : NULL,
                     .is_stuck = run.rows.count == 0};
        cover(search, &walk, &search->locality->before);
        cover(search, &walk, &search->locality->after);
        *rows = (RowList){.items = run.rows.items, .count = walk.count};
        *is_reached = walk.is_stuck || compare(search, search->changes.items[0], walk.last) <= 0;
        if (!walk.is_stuck || run.is_whole) return STATUS_OK;
    }
}

static Status cut_prefix(Search *search) {
    const RunOptions *options = search->options;
    RowList now, earlier;
    bool is_reached;
    TRY(read_prefix(search, options->version, &now, &is_reached));
    if (is_reached) {
        TRY(read_prefix(search, search->finder->reads_state ? options->state_since : options->since,
                        &earlier, &is_reached));
        TRY(add_span(search, &(Lead){0}, now, 1, search->rows));
        TRY(add_span(search, &(Lead){0}, earlier, -1, search->rows));
    }
    search->changes.count = 0;
    return STATUS_OK;
}

static bool share_partition(const RowReader *reader, const Value *a, const Value *b) {
    for (uint32_t i = 0; i < reader->partition_count; i++) {
        if (value_compare(reader->index->layout.keys.items[i].expression->type, &a[i], &b[i],
                          (Direction){0}) != 0)
            return false;
    }
    return true;
}

Status spans_find(const SpanFinder *finder, const RunOptions *options, Arena *arena,
                  BatchList changes, SpanRowList *rows) {
    RunOptions of_source = *options;
    if (finder->reads_state) of_source.version = options->state_version;
    Search search = {finder, finder->locality, &of_source, arena, .rows = rows};
    RowList keys = {0};
    *rows = (SpanRowList){0};
    LIST_EACH (batch, changes)
        TRY(rows_add_batch(
            arena, batch,
            (NumberList){.items = (uint32_t *)rows_in_order(), .count = batch->column_count},
            &keys));
    for (uint32_t first = 0, end = 0; first < keys.count; first = end) {
        while (end < keys.count &&
               share_partition(&finder->source, keys.items[first], keys.items[end]))
            end++;
        search.changes = (RowList){.items = keys.items + first, .count = end - first};
        while (search.changes.count > 0)
            TRY(finder->locality->is_prefix ? cut_prefix(&search) : cut_span(&search));
    }
    return STATUS_OK;
}

Status span_finder_create(const Query *query, const Stage *stage, SpanFinder **finder) {
    const Stage *checkpoints = stage->locality->checkpoints;
    TRY(ARENA_NEW(query->arena, *finder, 1));
    (*finder)->locality = stage->locality;
    (*finder)->reads_state = stage->source.scan->scan.relation->kind == RELATION_VIEW_STATE;
    TRY(row_reader_for_source(query->arena, &stage->source, &(*finder)->source));
    if (!checkpoints) return STATUS_OK;
    TRY(row_reader_for_checkpoints(query->arena, checkpoints, &(*finder)->checkpoints));
    TRY(span_operation_create(query, checkpoints, checkpoints->span_operation, &(*finder)->sample));
    return span_operation_create(query, checkpoints, stage->locality->trace, &(*finder)->trace);
}

Status span_changes_plan(Rewriter *rewriter, const Stage *stage, PlanRoot *root) {
    const OrderedSource *source = &stage->source;
    ExpressionList keys = source->equal;
    Delta delta;
    TRY(LIST_EXTEND(rewriter->arena, &keys, source->ordered));
    TRY(delta_of_input(rewriter, source->scan, &delta));
    TRY(delta_consolidate(rewriter, &delta));
    TRY(rewriter_finish(rewriter, plan_compute(rewriter->query, delta.plan, keys), root));
    for (uint32_t i = 0; i < keys.count; i++) {
        Direction direction =
            i < source->equal.count ? (Direction){0} : source->directions[i - source->equal.count];
        TRY(LIST_APPEND(rewriter->arena, &root->order,
                        (SortKey){root->columns.items[i], direction}));
    }
    return STATUS_OK;
}

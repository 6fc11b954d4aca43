#include "view/maintainer.h"

#include "view/span/spans.h"

// From BULK_ROWS changes on, planning afresh costs less than it can save.
enum { BULK_ROWS = 1024, FEW_ROWS = 16, KEPT_VARIANTS = 16, BATCHES_A_PART = 64 };
// Finding a span costs about as much as computing so many rows of a whole partition.
enum { ROWS_PER_SPAN = 256 };

// A stage's update plan for one set of changed tables.
typedef struct {
    Arena arena;
    Query query;
    RelationList changed;
    Executable *executable;
} Variant;

typedef struct {
    StageWriter writer;
    Variant *variants[KEPT_VARIANTS];
    uint32_t made_count;
    // Of a stage with a locality. Its variants then only list the changed rows.
    SpanFinder *finder;
    SpanOperation *operation;
} Runner;

struct Maintainer {
    Arena arena;
    OpenView open;
    RelationList relations; // All that its plans point to.
    Runner *runners;
};

static Status create_runners(Maintainer *maintainer) {
    Arena *arena = &maintainer->arena;
    OpenView *open = &maintainer->open;
    TRY(view_reach(arena, open->query.catalog, open->view, &maintainer->relations));
    TRY(ARENA_NEW(arena, maintainer->runners, open->circuit.stages.count));
    for (uint32_t i = 0; i < open->circuit.stages.count; i++) {
        const Stage *stage = open->circuit.stages.items[i];
        TRY(LIST_APPEND(arena, &maintainer->relations,
                        catalog_relation(open->query.catalog, stage->relation->id)));
        Runner *runner = &maintainer->runners[i];
        TRY(stage_writer_create(arena, stage, &runner->writer));
        if (!stage->locality) continue;
        TRY(span_finder_create(&open->query, stage, &runner->finder));
        runner->operation = runner->finder->sample;
        if (stage != stage->locality->checkpoints)
            TRY(span_operation_create(&open->query, stage, stage->span_operation,
                                      &runner->operation));
    }
    return STATUS_OK;
}

static Status compile(const ViewWork *work, const Relation *view, Maintainer *maintainer,
                      bool *is_as_recorded) {
    Arena *arena = &maintainer->arena;
    OpenView *open = &maintainer->open;
    TRY(open_view_start(work, arena, view, NULL, open));
    TRY(open_view_recall(work, open, is_as_recorded));
    if (!*is_as_recorded) return STATUS_OK;
    ViewScope scope;
    view_scope_enter(&scope, arena->context, open);
    return view_scope_leave(&scope, create_runners(maintainer));
}

Status maintainer_create(const ViewWork *work, const Relation *view, Maintainer **maintainer) {
    Context *context = work->arena->context;
    bool is_as_recorded = false;
    TRY(HEAP_NEW(context, *maintainer, 1));
    (*maintainer)->arena.context = context;
    Status status = compile(work, view, *maintainer, &is_as_recorded);
    if (status == STATUS_OK && is_as_recorded) return STATUS_OK;
    maintainer_destroy(*maintainer, context);
    *maintainer = NULL;
    return status;
}

static void destroy_variant(Variant *variant, Context *context) {
    if (!variant) return;
    variant->arena.context = context;
    arena_release(&variant->arena);
    memory_free(variant);
}

void maintainer_destroy(Maintainer *maintainer, Context *context) {
    if (!maintainer) return;
    for (uint32_t i = 0; maintainer->runners && i < maintainer->open.circuit.stages.count; i++) {
        for (uint32_t slot = 0; slot < KEPT_VARIANTS; slot++)
            destroy_variant(maintainer->runners[i].variants[slot], context);
    }
    maintainer->arena.context = context;
    arena_release(&maintainer->arena);
    memory_free(maintainer);
}

bool maintainer_adopt(Maintainer *maintainer, const Catalog *catalog) {
    LIST_EACH (relation, maintainer->relations) {
        if (catalog_relation(catalog, (*relation)->id) != *relation) return false;
    }
    maintainer->open.query.catalog = catalog;
    return true;
}

OptimizerSettings update_settings(uint64_t bulk_rows) {
    return (OptimizerSettings){.change_count = bulk_rows ? (double)bulk_rows : FEW_ROWS,
                               .assumes_large_tables = bulk_rows == 0};
}

// One stage's part of a pass.
typedef struct {
    const Maintainer *maintainer;
    Runner *runner;
    Pass *pass;
    RelationList changed; // Those that it reads, in the order of its sources.
    uint64_t row_count;
    RunOptions options;
    struct FoundSpans *found;
    uint64_t *written; // If it is set, results may be written as they come, and are counted here.
} Step;

// A stage of checkpoints and the one after it have the same spans.
typedef struct FoundSpans {
    const Locality *locality;
    SpanRowList rows;
} FoundSpans;

static Status compile_variant(const Step *step, uint64_t bulk_rows, bool is_wholesale,
                              Variant *variant) {
    Arena *arena = &variant->arena;
    variant->query = step->maintainer->open.query;
    variant->query.arena = arena;
    variant->changed = step->changed;
    TRY(LIST_UNSHARE(arena, &variant->changed));
    Rewriter rewriter = {&variant->query, arena, variant->changed, bulk_rows,

                         is_wholesale && !step->runner->finder};
    PlanRoot root;
    const Stage *stage = step->runner->writer.stage;
    TRY(stage->locality && !is_wholesale ? span_changes_plan(&rewriter, stage, &root)
                                         : stage_update_plan(&rewriter, stage, &root));
    if (rewriter.lacks_order)
        return error_set(arena_error(arena), SQLSTATE_DATA_CORRUPTED,
                         "an index that it needs is missing");
    OptimizerSettings settings = update_settings(bulk_rows);
    settings.validates = step->pass->work->settings->validates;
    return plan_prepare(&variant->query, &settings, root, &variant->executable);
}

static Status make_variant(const Step *step, uint64_t bulk_rows, bool is_wholesale,
                           Variant **variant) {
    Context *context = step->pass->work->arena->context;
    TRY(HEAP_NEW(context, *variant, 1));
    (*variant)->arena.context = context;
    if (compile_variant(step, bulk_rows, is_wholesale, *variant) == STATUS_OK) return STATUS_OK;
    destroy_variant(*variant, context);
    *variant = NULL;
    return STATUS_FAILED;
}

static bool is_variant_for(const Variant *variant, RelationList changed) {
    if (!variant || variant->changed.count != changed.count) return false;
    for (uint32_t i = 0; i < changed.count; i++) {
        if (variant->changed.items[i] != changed.items[i]) return false;
    }
    return true;
}

static Status find_variant(const Step *step, Variant **variant) {
    Runner *runner = step->runner;
    for (uint32_t i = 0; i < KEPT_VARIANTS; i++) {
        if (is_variant_for(*variant = runner->variants[i], step->changed)) return STATUS_OK;
    }
    TRY(make_variant(step, 0, false, variant));
    Variant **slot = &runner->variants[runner->made_count++ % KEPT_VARIANTS];
    destroy_variant(*slot, step->pass->work->arena->context);
    *slot = *variant;
    return STATUS_OK;
}

// A plan for few changes probes each stored group once, so one can be written before the next is
// read.
static Status stream_groups(const Step *step, Executable *executable) {
    const ViewWork *work = step->pass->work;
    for (;;) {
        Batch batch;
        TRY(executable_next(executable, &batch));
        if (batch.row_count == 0) return STATUS_OK;
        TRY(stage_write(&step->runner->writer, work->arena, work->transaction, &batch, NULL,
                        step->written));
    }
}

static Status write_part(const Step *step, Executable *executable, Arena *arena,
                         MissingRows *missing, bool *is_last) {
    const StageWriter *writer = &step->runner->writer;
    BatchList part = {0};
    TRY(executable_collect(executable, arena, BATCHES_A_PART, &part));
    TRY(stage_consolidate(arena, writer->stage, part));
    *is_last = part.count < BATCHES_A_PART;
    return stage_write_many(writer, arena, step->options.transaction, part, missing, step->written);
}

// Many results are written a part at a time, under a version that the plan does not see.
static Status stream_parts(const Step *step, Executable *executable) {
    Arena *arena = step->pass->work->arena, part_arena = {arena->context};
    MissingRows missing = {arena};
    Status status = STATUS_OK;
    transaction_advance(step->options.transaction);
    for (bool is_last = false; status == STATUS_OK && !is_last; arena_release(&part_arena)) {
        status = write_part(step, executable, &part_arena, &missing, &is_last);
    }
    TRY(status);
    LIST_EACH (batch, missing.batches)
        TRY(stage_write(&step->runner->writer, arena, step->options.transaction, batch, NULL,
                        step->written));
    return STATUS_OK;
}

typedef Status Streamer(const Step *step, Executable *executable);

// Gives the results, unless it can leave them to the streamer.
static Status run_variant(const Step *step, Variant *variant, Streamer *stream,
                          BatchList *results) {
    variant->arena.context = step->options.context;
    variant->query.catalog = step->maintainer->open.query.catalog;
    if (!stream || !step->written)
        return executable_run_whole(variant->executable, &step->options, step->pass->work->arena,
                                    results);
    *results = (BatchList){0};
    Status status = executable_start(variant->executable, &step->options);
    if (status == STATUS_OK) status = stream(step, variant->executable);
    executable_stop(variant->executable);
    return status;
}

static Status run_once(const Step *step, bool is_wholesale, BatchList *results) {
    Variant *variant;
    TRY(make_variant(step, MAX(step->row_count, 1U), is_wholesale, &variant));
    bool lists_changes = step->runner->finder && !is_wholesale;
    Savepoint start = transaction_savepoint(step->options.transaction);
    Status status = run_variant(step, variant, lists_changes ? NULL : stream_parts, results);
    if (status != STATUS_OK && step->written) {
        transaction_rollback_to(step->options.transaction, start);
        *step->written = 0;
    }
    destroy_variant(variant, step->pass->work->arena->context);
    return status;
}

static Status run_plan(const Step *step, BatchList *results) {
    if (step->row_count >= BULK_ROWS) return run_once(step, false, results);
    Variant *variant;
    TRY(find_variant(step, &variant));
    return run_variant(step, variant,
                       step->runner->writer.stage->kind == STAGE_GROUPS ? stream_groups : NULL,
                       results);
}

static Status run_on_spans(const Step *step, BatchList *results) {
    Arena *arena = step->pass->work->arena;
    const SpanFinder *finder = step->runner->finder;
    FoundSpans *found = step->found;
    if (found->locality != finder->locality) {
        TRY(run_plan(step, results));
        TRY(spans_find(finder, &step->options, arena, *results, &found->rows));
        found->locality = finder->locality;
    }
    return span_operation_run(step->runner->operation, &step->options, arena, found->rows, results);
}

// A delta pairs a new row of one changed input with an old row of another, and a span's edges cut
// results short. An error there may be about a row that never existed, so the slow way decides: it
// subtracts whole results, or redoes whole partitions.
static Status compute_results(const Step *step, BatchList *results) {
    const Stage *stage = step->runner->writer.stage;
    if (stage->locality && step->row_count >= BULK_ROWS &&
        step->row_count * ROWS_PER_SPAN > table_row_count(step->changed.items[0]->table)) {
        return run_once(step, true, results);
    }
    if ((stage->locality ? run_on_spans(step, results) : run_plan(step, results)) == STATUS_OK)
        return STATUS_OK;
    const Error *error = arena_error(step->pass->work->arena);
    bool is_about_data = error_is(error, "22") || error_is(error, SQLSTATE_CARDINALITY_VIOLATION);
    bool may_be_unreal = stage->kind == STAGE_PARTITIONS
                             ? stage->locality != NULL
                             : count_changed_scans(step->changed, stage->input) > 1;
    bool has_written = step->written && *step->written > 0;
    return is_about_data && may_be_unreal && !has_written ? run_once(step, true, results)
                                                          : STATUS_FAILED;
}

static RunOptions options_for(const Maintainer *maintainer, const Pass *pass) {
    RunOptions options = run_options_of(pass->work);
    options.since = pass->since;
    options.view = maintainer->open.view->id;
    options.state_since = pass->state_since;
    options.state_version = options.version;
    if (pass->until) options.version = pass->until;
    return options;
}

// Says whether the source is among the changes.
static bool add_changed_rows(const StageSource *source, TableChangeList changes, uint64_t *count) {
    bool is_changed = false;
    LIST_EACH (change, changes) {
        LIST_EACH (table, source->tables) {
            if (*table != change->table) continue;
            is_changed = true;
            *count += change->row_count;
            break;
        }
    }
    return is_changed;
}

static Status run_step(Step *step, uint64_t *written) {
    Pass *pass = step->pass;
    Arena *arena = pass->work->arena;
    const StageWriter *writer = &step->runner->writer;
    LIST_EACH (source, writer->stage->sources) {
        if (add_changed_rows(source, pass->changes, &step->row_count))
            TRY(LIST_APPEND(arena, &step->changed, source->relation));
    }
    if (step->changed.count == 0) return STATUS_OK;
    BatchList results;
    step->options = options_for(step->maintainer, pass);
    if (!pass->write) step->written = written;
    TRY(compute_results(step, &results));
    TRY(stage_consolidate(arena, writer->stage, results));
    if (pass->write) return pass->write(pass->host, writer, results, written);
    LIST_EACH (batch, results)
        TRY(stage_write(writer, arena, pass->work->transaction, batch, NULL, written));
    return STATUS_OK;
}

static Status run_steps(Maintainer *maintainer, Pass *pass) {
    Arena *arena = pass->work->arena;
    FoundSpans found = {0};
    maintainer->arena.context = arena->context;
    for (uint32_t i = 0; i < maintainer->open.circuit.stages.count; i++) {
        Step step = {maintainer, &maintainer->runners[i], pass, .found = &found};
        TableChange change = {step.runner->writer.stage->relation->table};
        ArenaMark mark = arena_mark(arena);
        TRY(run_step(&step, &change.row_count));
        if (step.runner->writer.stage->sorted.count == 0) arena_rewind(arena, mark);
        if (change.row_count > 0) TRY(LIST_APPEND(arena, &pass->changes, change));
    }
    return STATUS_OK;
}

Status maintainer_run(Maintainer *maintainer, Pass *pass) {
    ViewScope scope;
    view_scope_enter(&scope, pass->work->arena->context, &maintainer->open);
    return view_scope_leave(&scope, run_steps(maintainer, pass));
}

static Status count_changes(Arena *arena, const ScanOptions *options, TableChange *change) {
    const ScanProgram *program;
    Scan *scan;
    ScanCursor *cursor;
    size_t morsel_count;
    TRY(scan_compile(arena, &(ScanShape){change->table}, &program));
    TRY(scan_open(arena, program, options, &scan, &morsel_count));
    TRY(scan_cursor_create(arena, scan, &cursor));
    for (size_t morsel = 0; morsel < morsel_count; morsel++) {
        Batch batch;
        TRY(scan_cursor_seek(cursor, morsel));
        do {
            TRY(scan_cursor_next(cursor, arena, &batch));
            change->row_count += batch.row_count;
        } while (batch.row_count > 0);
    }
    return STATUS_OK;
}

Status find_changes(const ViewWork *work, NumberList relations, Version since, Version until,
                    TableChangeList *changes) {
    ScanOptions options = {.version = until, .reads_changes = true, .since = since};
    LIST_EACH (id, relations) {
        TableChange change = {catalog_latest(work->catalog, *id)->table};
        if (table_last_change(change.table) <= since) continue;
        ArenaMark mark = arena_mark(work->arena);
        TRY(count_changes(work->arena, &options, &change));
        arena_rewind(work->arena, mark);
        if (change.row_count > 0) TRY(LIST_APPEND(work->arena, changes, change));
    }
    return STATUS_OK;
}

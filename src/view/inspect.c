// view/inspect.c: ways to look at a view that change nothing.
#include "view/build.h"
#include "view/maintainer.h"
#include "view/registry.h"

// The relation's first columns, and a weight.
static Status scan_weighted(Query *query, const Relation *relation, uint32_t count, ScanTime time,
                            Delta *delta) {
    const Plan *scan = plan_scan(query, relation, NULL, (NumberList){0});
    TRY(ALLOCATED(scan));
    Plan fields = *scan;
    fields.scan.time = time;
    fields.scan.read = (ColumnList){.items = fields.scan.read.items, .count = count};
    fields.scan.positions = (NumberList){.items = fields.scan.positions.items, .count = count};
    *delta = (Delta){&fields};
    return scan_add_position(query, &delta->plan, POSITION_WEIGHT, &delta->weight);
}

static uint32_t count_visible(const Relation *view) {
    uint32_t count = 0;
    while (count < view->columns.count && !view->columns.items[count].is_hidden) count++;
    return count;
}

Status view_changes_plan(Query *query, const Relation *view, bool is_snapshot, PlanRoot *root) {
    Rewriter rewriter = {query, query->arena};
    Delta delta;
    TRY(scan_weighted(query, view, count_visible(view), is_snapshot ? SCAN_CURRENT : SCAN_CHANGES,
                      &delta));
    ColumnList visible = {.items = delta.plan->columns.items, .count = count_visible(view)};
    if (!is_snapshot) TRY(delta_consolidate(&rewriter, &delta));
    *root = (PlanRoot){delta.plan};
    TRY(LIST_APPEND(query->arena, &root->columns, delta.weight));
    // Retractions come first, so that a subscriber can apply the changes by key.
    if (!is_snapshot) TRY(LIST_APPEND(query->arena, &root->order, (SortKey){delta.weight}));
    return LIST_EXTEND(query->arena, &root->columns, visible);
}

typedef struct {
    ViewWork *work;
    OpenView open;
    RunOptions options;
    Value time;
} Verification;

// The rows that the relation has more or fewer of than the plan.
static Status plan_difference(Query *query, const Plan *expected, const Relation *relation,
                              PlanRoot *root) {
    Rewriter rewriter = {query, query->arena};
    ColumnList columns = expected->columns;
    Delta terms[2], difference;
    TRY(delta_weigh(&rewriter, expected, expression_bigint(query->arena, -1), &terms[0]));
    TRY(scan_weighted(query, relation, columns.count, SCAN_CURRENT, &terms[1]));
    ColumnList renamed = columns;
    TRY(LIST_APPEND(query->arena, &renamed, terms[1].weight));
    TRY(ALLOCATED(terms[1].plan =
                      plan_rename(query->arena, terms[1].plan, terms[1].plan->columns, renamed)));
    TRY(deltas_unite(&rewriter, columns, (DeltaList){.items = terms, .count = 2}, &difference));
    TRY(delta_group(&rewriter, columns, &difference));
    return rewriter_finish(&rewriter,
                           plan_keep(query->arena, difference.plan,
                                     (ColumnList){.items = &difference.weight, .count = 1}),
                           root);
}

static Status compare(Verification *verification, const Plan *expected, const Relation *relation) {
    Query *query = &verification->open.query;
    PlanRoot root;
    Executable *executable;
    BatchList differences;
    TRY(ALLOCATED(expected));
    if (verification->open.record.is_deferred) TRY(read_sources_earlier(query->arena, &expected));
    TRY(plan_difference(query, expected, relation, &root));
    TRY(plan_prepare(query, verification->work->settings, root, &executable));
    TRY(executable_run_whole(executable, &verification->options, query->arena, &differences));
    uint64_t counts[2] = {0};
    LIST_EACH (batch, differences) {
        for (Row row = 0; row < batch->row_count; row++) {
            int64_t weight = vector_get(batch->columns, row).int64;
            counts[weight > 0] += (uint64_t)(weight > 0 ? weight : -weight);
        }
    }
    if (differences.count == 0) return STATUS_OK;
    return error_set(
        arena_error(query->arena), SQLSTATE_DATA_CORRUPTED,
        "\"%s\" differs from its query: %llu rows are missing, and %llu should not be there",
        relation->name, (unsigned long long)counts[0], (unsigned long long)counts[1]);
}

// The query as a whole is the judge of the view. Each stage is the judge of its own table, which
// finds a fault in the state before it shows.
static Status verify_tables(Verification *verification) {
    OpenView *open = &verification->open;
    Definition definition;
    ExpressionList values;
    TRY(definition_prepare(verification->work, &open->query, open->view, &open->record,
                           &definition));
    TRY(columns_as_expressions(open->query.arena, definition.columns, &values));
    TRY(compare(verification, plan_compute(&open->query, definition.plan, values), open->view));
    LIST_EACH (stage, open->circuit.stages) {
        const Plan *rows;
        if (!stage_is_clustered(*stage) && (*stage)->relation->id == open->view->id) continue;
        TRY(stage_fill_plan(&open->query, *stage, &rows));
        if (!stage_is_clustered(*stage))
            rows = plan_keep(
                open->query.arena, rows,
                (ColumnList){.items = rows->columns.items, .count = (*stage)->stored.count});
        TRY(compare(verification, rows, (*stage)->relation));
    }
    return STATUS_OK;
}

Status view_verify(ViewWork *work, const Relation *view) {
    Verification verification = {work, .options = run_options_of(work)};
    OpenView *open = &verification.open;
    bool is_as_recorded;
    TRY(open_view_start(work, work->arena, view, NULL, open));
    TRY(open_view_recall(work, open, &is_as_recorded));
    // State in another release's layout means nothing to this one, but the rows still do.
    if (!is_as_recorded) open->circuit.stages.count = 0;
    if (view->is_building) return STATUS_OK;
    if (open->record.is_deferred &&
        !find_refresh_version(work, view->id, open->record.sources, &verification.options.since))
        return STATUS_OK;
    if (open->record.has_clock)
        TRY(clock_read(work, catalog_latest(work->catalog, open->record.states.items[0]),
                       &verification.time.int64, NULL));
    verification.options.parameters = &verification.time;
    ViewScope scope;
    view_scope_enter(&scope, work->arena->context, open);
    return view_scope_leave(&scope, verify_tables(&verification)) == STATUS_OK
               ? STATUS_OK
               : blame_view(arena_error(work->arena), view);
}

static Status explain_indented(Query *query, const OptimizerSettings *settings, PlanRoot root,
                               Buffer *text) {
    Buffer lines = {.context = query->arena->context};
    TRY(optimize_plan(query, settings, &root));
    Status status = plan_explain(&lines, root.plan, &(ExplainOptions){0});
    for (size_t i = 0; i < lines.size; i++) {
        if (i == 0 || lines.data[i - 1] == '\n') buffer_print(text, "  ");
        buffer_append_byte(text, lines.data[i]);
    }
    buffer_release(&lines);
    return status == STATUS_OK ? buffer_status(text) : status;
}

static Status explain_stages(OpenView *open, Buffer *text) {
    static const char *const actions[] = {[STAGE_ROWS] = "Change rows",
                                          [STAGE_GROUPS] = "Merge groups",
                                          [STAGE_PARTITIONS] = "Replace results"};
    OptimizerSettings settings = update_settings(0);
    LIST_EACH (stage, open->circuit.stages) {
        LIST_EACH (source, (*stage)->sources) {
            Rewriter rewriter = {&open->query, open->query.arena, {&source->relation, 1}};
            PlanRoot root;
            buffer_format(text, "%s of %s when %s changes\n", actions[(*stage)->kind],
                          (*stage)->relation->name, source->relation->name);
            TRY(stage_update_plan(&rewriter, *stage, &root));
            TRY(explain_indented(&open->query, &settings, root, text));
        }
    }
    return STATUS_OK;
}

Status view_explain_maintenance(ViewWork *work, const Relation *view, Buffer *text) {
    OpenView open;
    ViewScope scope;
    TRY(open_view(work, view, &open));
    view_scope_enter(&scope, work->arena->context, &open);
    return view_scope_leave(&scope, explain_stages(&open, text));
}

Status view_explain_create(ViewWork *work, const ViewRequest *request, Buffer *text) {
    Build build;
    Definition definition;
    ViewRequest fresh = *request;
    OptimizerSettings settings = *work->settings;
    fresh.replaced = NULL;
    settings.is_backfill = true;
    TRY(build_start(work, &fresh, &build));
    TRY(definition_prepare(work, &build.open.query, build.open.view, &build.open.record,
                           &definition));
    buffer_format(text, "Fill %s (state tables: %u)\n", request->name,
                  build.open.circuit.stages.count - 1);
    return explain_indented(&build.open.query, &settings,
                            (PlanRoot){definition.plan, definition.columns}, text);
}

static void add_state_sizes(const ViewWork *work, const ViewRecord *record, ViewStatus *status) {
    LIST_EACH (id, record->states) {
        const Table *table = catalog_latest(work->catalog, *id)->table;
        status->state_row_count += table_row_count(table);
        status->state_bytes += table_size_in_bytes(table);
    }
}

Status view_status(ViewWork *work, const Relation *view, ViewStatus *status) {
    ViewRecord record;
    TRY(record_decode(work->arena, view, &record));
    *status = (ViewStatus){record.is_deferred, view->is_building, record.retained_commits,
                           .row_count = table_row_count(view->table)};
    add_state_sizes(work, &record, status);
    registry_read_counters(work->registry, view->id, status);
    if (record.has_clock) {
        status->tick_microseconds = record.tick_microseconds;
        TRY(clock_read(work, catalog_latest(work->catalog, record.states.items[0]),
                       &status->current_as_of, NULL));
    }
    if (!record.is_deferred || view->is_building) return STATUS_OK;
    Version since;
    TableChangeList changes = {0};
    status->is_stale = !find_refresh_version(work, view->id, record.sources, &since);
    if (!status->is_stale)
        TRY(find_changes(work, record.sources, since, transaction_version(work->transaction),
                         &changes));
    LIST_EACH (change, changes) status->pending_row_count += change->row_count;
    status->is_stale |= changes.count > 0;
    return STATUS_OK;
}

// view/online.c: builds a view while writers go on.
// The view is in the catalog from the start, marked as building. Its rows are computed from a
// snapshot without the turn, and written in transactions so small that no writer waits long. It
// then catches up the same way, until what is left is small enough for one last transaction.
#include "view/build.h"
#include "view/maintainer.h"

// Catching up ends after so many rounds even if the writers are faster.
enum { LAST_STEP_ROWS = 256, MOST_ROUNDS = 16 };
// Writers wait for a checkpoint. Rows that come in key order cost no more to save in small ones.
enum { VALUES_A_CHECKPOINT = 1 << 20 };

typedef struct {
    ViewWork *work;
    const BuildSteps *steps;
    Build build;
    RelationId id, replaced;
    const char *name;
    VersionPin as_of; // The sources' version that the view's tables reflect.
    VersionPin state; // Keeps what the plan at hand reads of the view's own tables.
    bool is_pinned;
} Online;

// Plans outlive the transaction in which they were made.
static Status keep_catalog(const ViewWork *work) {
    return catalog_hold(work->arena, catalog_current(work->catalog));
}

static void move_pin(const Online *online, VersionPin *pin, Version version) {
    Storage *storage = transaction_storage(online->work->transaction);
    VersionPin bridge;
    storage_pin(storage, &bridge, version);
    storage_unpin(storage, pin);
    storage_pin(storage, pin, version);
    storage_unpin(storage, &bridge);
}

static Status check_unchanged(const Online *online) {
    const ViewWork *work = online->work;
    const Relation *view = catalog_latest(work->catalog, online->id);
    uint64_t stamp = 0;
    RelationList reached;
    ArenaMark mark = arena_mark(work->arena);
    if (view) TRY(view_reach(work->arena, catalog_current(work->catalog), view, &reached));
    if (view) TRY(schema_stamp(work->arena, reached, &stamp));
    arena_rewind(work->arena, mark);
    if (view && stamp == online->build.open.record.schema_stamp) return STATUS_OK;
    return error_set(
        arena_error(work->arena), SQLSTATE_SERIALIZATION_FAILURE,
        "materialized view \"%s\" or what it reads was altered while it was being built",
        online->name);
}

static Status begin_step(const Online *online, bool takes_turn) {
    TRY(online->steps->begin(online->steps->host, takes_turn));
    if (takes_turn) transaction_advance(online->work->transaction);
    return check_unchanged(online);
}

static Status end_step(const Online *online) {
    return online->steps->commit(online->steps->host, false);
}

static Status announce(Online *online, const ViewRequest *request) {
    ViewWork *work = online->work;
    ViewRequest latest = *request;
    Build *build = &online->build;
    TRY(online->steps->begin(online->steps->host, true));
    transaction_advance(work->transaction);
    latest.replaced = catalog_latest(work->catalog, online->replaced);
    if (!latest.replaced &&
        catalog_name_is_taken(catalog_current(work->catalog), request->schema, request->name)) {
        return error_set(arena_error(work->arena), SQLSTATE_DUPLICATE_TABLE,
                         "relation \"%s\" already exists", request->name);
    }
    TRY(keep_catalog(work));
    TRY(build_start(work, &latest, build));
    if (latest.replaced)
        TRY(ALLOCATED(build->description.name = automatic_name(work, latest.replaced, "next")));
    build->description.is_building = true;
    TRY(build_tables(build, false));
    TRY(keep_catalog(work));
    online->id = build->description.id;
    Storage *storage = transaction_storage(work->transaction);
    storage_pin(storage, &online->as_of, transaction_version(work->transaction));
    storage_pin(storage, &online->state, online->as_of.version);
    online->is_pinned = true;
    return end_step(online);
}

static Status copy_rows(Online *online, Executable *executable, Table *table) {
    Arena *arena = online->work->arena;
    for (uint64_t unsaved_values = 0;;) {
        Batch rows;
        TRY(executable_next(executable, &rows));
        if (rows.row_count == 0) return STATUS_OK;
        TRY(begin_step(online, true));
        TRY(table_insert(online->work->transaction, table, &rows, NULL));
        unsaved_values += (uint64_t)rows.row_count * rows.column_count;
        if (unsaved_values >= VALUES_A_CHECKPOINT) {
            transaction_request_checkpoint(online->work->transaction);
            unsaved_values = 0;
        }
        TRY(end_step(online));
        TRY(context_check_interrupt(arena->context));
    }
}

static Status fill_stage(Online *online, const Stage *stage) {
    Query *query = &online->build.open.query;
    OptimizerSettings settings = *online->work->settings;
    const Plan *rows;
    Executable *executable;
    settings.is_backfill = true;
    TRY(begin_step(online, false));
    RunOptions options = run_options_of(online->work);
    options.view = online->id;
    options.state_version = options.version;
    options.version = online->as_of.version;
    move_pin(online, &online->state, options.state_version);
    TRY(stage_fill_plan(query, stage, &rows));
    PlanRoot root = {rows, rows->columns};
    // In key order, each small transaction touches few pages of the tree.
    LIST_EACH (key, stage->relation->indexes.items[0].layout.keys) {
        TRY(LIST_APPEND(
            query->arena, &root.order,
            (SortKey){rows->columns.items[key->expression->column.id - 1], key->direction}));
    }
    TRY(plan_prepare(query, &settings, root, &executable));
    TRY(end_step(online));
    Status status = executable_start(executable, &options);
    if (status == STATUS_OK) status = copy_rows(online, executable, stage->relation->table);
    executable_stop(executable);
    return status;
}

static Status fill_stages(Online *online) {
    LIST_EACH (stage, online->build.open.circuit.stages) {
        if ((*stage)->kind == STAGE_CLOCK) continue;
        ViewScope scope;
        view_scope_enter(&scope, online->work->arena->context, &online->build.open);
        TRY(view_scope_leave(&scope, fill_stage(online, *stage)));
    }
    return STATUS_OK;
}

static Status create_index(Online *online, const Relation *relation, IndexDefinition index) {
    ViewWork *work = online->work;
    TRY(begin_step(online, false));
    relation = catalog_latest(work->catalog, relation->id);
    bool exists = false;
    LIST_EACH (other, relation->indexes)
        exists |= index.users.count > 0 && layout_starts_with(&other->layout, &index.layout);
    RelationId id = relation->id;
    TRY(name_automatic_index(work, relation, &index));
    TRY(end_step(online));
    return exists ? STATUS_OK : online->steps->create_index(online->steps->host, id, &index);
}

static Status create_indexes(Online *online) {
    IndexNeedList needs;
    TRY(indexes_needed(&online->build.open, &needs));
    LIST_EACH (need, needs) {
        if (!need->index)
            TRY(create_index(online, need->relation,
                             (IndexDefinition){.layout = need->layout,
                                               .users = {.items = &online->id, .count = 1}}));
    }
    LIST_EACH (index, online->build.user_indexes)
        TRY(create_index(online, &online->build.description, *index));
    TRY(begin_step(online, true));
    TRY(indexes_acquire(online->work, online->id, needs));
    return end_step(online);
}

static Status write_in_steps(void *host, const StageWriter *writer, BatchList results,
                             uint64_t *written) {
    const Online *online = host;
    TRY(end_step(online));
    LIST_EACH (batch, results) {
        TRY(begin_step(online, true));
        TRY(stage_write(writer, online->work->arena, online->work->transaction, batch, NULL,
                        written));
        TRY(end_step(online));
    }
    return begin_step(online, false);
}

// Applies the changes up to the open transaction's version.
static Status apply_changes(Online *online, bool has_turn, uint64_t *row_count) {
    ViewWork *work = online->work;
    Version until = transaction_version(work->transaction);
    Pass pass = {work,
                 online->as_of.version,
                 has_turn ? 0 : until,
                 until,
                 .write = has_turn ? NULL : write_in_steps,
                 .host = online};
    Maintainer *maintainer;
    if (!has_turn) move_pin(online, &online->state, until);
    if (has_turn) transaction_advance(work->transaction);
    TRY(keep_catalog(work));
    TRY(find_changes(work, online->build.open.record.sources, pass.since, until, &pass.changes));
    *row_count = 0;
    LIST_EACH (change, pass.changes) *row_count += change->row_count;
    if (*row_count == 0) return STATUS_OK;
    TRY(maintainer_create(work, catalog_latest(work->catalog, online->id), &maintainer));
    if (!maintainer)
        return error_set(arena_error(work->arena), SQLSTATE_INTERNAL_ERROR,
                         "the layout of \"%s\" changed while it was being built", online->name);
    Status status = maintainer_run(maintainer, &pass);
    maintainer_destroy(maintainer, work->arena->context);
    if (status == STATUS_OK && !has_turn) move_pin(online, &online->as_of, until);
    return status;
}

static Status catch_up(Online *online) {
    uint64_t row_count = UINT64_MAX;
    for (uint32_t round = 0; round < MOST_ROUNDS && row_count > LAST_STEP_ROWS; round++) {
        TRY(begin_step(online, false));
        TRY(apply_changes(online, false, &row_count));
        TRY(end_step(online));
    }
    return STATUS_OK;
}

static Status publish(Online *online, uint64_t *row_count) {
    ViewWork *work = online->work;
    const ViewRecord *record = &online->build.open.record;
    TRY(begin_step(online, true));
    Version since = transaction_version(work->transaction);
    TRY(apply_changes(online, true, row_count));
    Relation view = *catalog_latest(work->catalog, online->id);
    *row_count = table_row_count(view.table);
    view.is_building = false;
    TRY(catalog_replace_relation(work->catalog, &view));
    if (online->replaced) TRY(view_take_place(&online->build, online->replaced));
    if (record->is_deferred)
        TRY(build_set_cursors(work, online->replaced ? online->replaced : online->id,
                              record->sources, since));
    TRY(view_maintain_all(work, transaction_version(work->transaction)));
    return online->steps->commit(online->steps->host, true);
}

static Status run(Online *online, const ViewRequest *request, uint64_t *row_count) {
    TRY(announce(online, request));
    TRY(fill_stages(online));
    TRY(create_indexes(online));
    TRY(catch_up(online));
    return publish(online, row_count);
}

// If even this fails, the view stays marked as building, and goes when the database is next opened.
static void abandon(const Online *online) {
    const BuildSteps *steps = online->steps;
    Context *context = online->work->arena->context;
    Error cause = *context->error;
    Interrupt *interrupt = context->interrupt;
    context->interrupt = NULL;
    steps->roll_back(steps->host);
    if (online->id && steps->begin(steps->host, true) == STATUS_OK) {
        const Relation *view = catalog_latest(online->work->catalog, online->id);
        transaction_advance(online->work->transaction);
        if (!view || view_drop(online->work, view) != STATUS_OK ||
            steps->commit(steps->host, true) != STATUS_OK)
            steps->roll_back(steps->host);
    }
    context->interrupt = interrupt;
    *context->error = cause;
}

Status view_create_online(ViewWork *work, const ViewRequest *request, const BuildSteps *steps,
                          uint64_t *row_count) {
    Online online = {work, steps, .replaced = request->replaced ? request->replaced->id : 0,
                     .name = request->name};
    Status status = run(&online, request, row_count);
    if (online.is_pinned) {
        storage_unpin(transaction_storage(work->transaction), &online.as_of);
        storage_unpin(transaction_storage(work->transaction), &online.state);
    }
    online.build.description.name = request->name;
    if (status == STATUS_OK) build_notify(&online.build);
    if (status != STATUS_OK) abandon(&online);
    return status;
}

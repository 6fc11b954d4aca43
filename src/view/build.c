#include "view/build.h"

static Status design(Build *build, const ViewRecord *record) {
    OpenView *open = &build->open;
    ViewScope scope;
    TRY(open_view_start(build->work, build->work->arena, &build->description, record, open));
    view_scope_enter(&scope, build->work->arena->context, open);
    return view_scope_leave(&scope, circuit_design(build->work, &open->query, open->view,
                                                   &open->record, false, &open->circuit));
}

static Stage *last_stage(const Build *build) {
    return build->open.circuit.stages.items[build->open.circuit.stages.count - 1];
}

static Status name_columns(Build *build, NameList given) {
    Arena *arena = build->work->arena;
    NameList names = build->open.circuit.names;
    Relation *view = &build->description;
    if (given.count > names.count)
        return error_set(arena_error(arena), SQLSTATE_SYNTAX_ERROR,
                         "too many column names were specified");
    view->columns = last_stage(build)->relation->columns;
    TRY(LIST_UNSHARE(arena, &view->columns));
    for (uint32_t i = 0; i < view->columns.count; i++) view->columns.items[i].is_hidden = true;
    for (uint32_t i = 0; i < names.count; i++) {
        const char *name = i < given.count ? given.items[i] : names.items[i];
        if (relation_find_column(view, name) >= 0)
            return error_set(arena_error(arena), SQLSTATE_DUPLICATE_COLUMN,
                             "column \"%s\" specified more than once", name);
        view->columns.items[i] = (ColumnDefinition){name, view->columns.items[i].type};
    }
    return STATUS_OK;
}

static bool has_dependents(const Catalog *catalog, RelationId id) {
    LIST_EACH (relation, catalog_relations(catalog)) {
        LIST_EACH (dependency, (*relation)->dependencies) {
            if (*dependency == id) return true;
        }
    }
    return false;
}

// Other views and the user's indexes rely on the columns, so with any of those, they can only be
// added to.
static Status inherit_columns(Build *build, const Relation *old) {
    Relation *view = &build->description;
    LIST_EACH (index, old->indexes) {
        if (index->users.count == 0)
            TRY(LIST_APPEND(build->work->arena, &build->user_indexes, *index));
    }
    if (build->user_indexes.count == 0 && !has_dependents(build->open.query.catalog, old->id))
        return STATUS_OK;
    uint32_t position = 0;
    for (; position < old->columns.count && !old->columns.items[position].is_hidden; position++) {
        const ColumnDefinition *column = &old->columns.items[position];
        if (relation_find_column(view, column->name) != (int32_t)position ||
            !type_equal(column->type, view->columns.items[position].type)) {
            error_set(arena_error(build->work->arena), SQLSTATE_INVALID_TABLE_DEFINITION,
                      "cannot change column \"%s\" of materialized view \"%s\"", column->name,
                      old->name);
            return error_hint(
                arena_error(build->work->arena),
                "Other views or indexes depend on it. New columns can be added at the end.");
        }
        view->columns.items[position] = *column;
    }
    for (; position < build->open.circuit.names.count; position++)
        view->columns.items[position].added_at = catalog_new_id(build->work->catalog);
    return STATUS_OK;
}

// Through plain and materialized views alike.
static bool depends_on(const Catalog *catalog, NumberList dependencies, RelationId id) {
    LIST_EACH (dependency, dependencies) {
        const Relation *relation = catalog_relation(catalog, *dependency);
        if (*dependency == id || (relation && depends_on(catalog, relation->dependencies, id)))
            return true;
    }
    return false;
}

Status build_start(ViewWork *work, const ViewRequest *request, Build *build) {
    Error *error = arena_error(work->arena);
    const Relation *old = request->replaced;
    ViewRecord record;
    *build = (Build){work,
                     {.kind = RELATION_MATERIALIZED_VIEW,
                      .schema = request->schema,
                      .name = request->name,
                      .query_sql = request->query_sql,
                      .search_path = work->binding.search_path,
                      .comment = old ? old->comment : NULL}};
    TRY(record_start(work->arena, request, &record));
    if (design(build, &record) != STATUS_OK) {
        if (error->position)
            error->position =
                request->query_position ? error->position + request->query_position - 1 : 0;
        return STATUS_FAILED;
    }
    build->description.dependencies = build->open.circuit.dependencies;
    TRY(name_columns(build, request->column_names));
    if (old && depends_on(build->open.query.catalog, build->description.dependencies, old->id)) {
        return error_set(error, SQLSTATE_INVALID_OBJECT_DEFINITION,
                         "materialized view \"%s\" would read itself", old->name);
    }
    return old ? inherit_columns(build, old) : STATUS_OK;
}

static Status fill_stage(Build *build, const Stage *stage) {
    const ViewWork *work = build->work;
    Query *query = &build->open.query;
    const Plan *rows;
    TRY(stage_fill_plan(query, stage, &rows));
    ModifyNode insert = {MODIFY_INSERT, stage->relation, .values = rows->columns,
                         .is_silent = true};
    PlanRoot root = {plan_new(query->arena, (Plan){PLAN_MODIFY, PLANS(rows), .modify = insert})};
    TRY(ALLOCATED(root.plan));
    OptimizerSettings settings = *work->settings;
    settings.is_backfill = true;
    Value now = {.int64 = query->arena->context->session->transaction_time};
    Executable *executable;
    BatchList none;
    ViewScope scope;
    transaction_advance(work->transaction);
    RunOptions options = run_options_of(work);
    options.parameters = &now;
    view_scope_enter(&scope, options.context, &build->open);
    Status status = plan_prepare(query, &settings, root, &executable);
    if (status == STATUS_OK)
        status = executable_run_whole(executable, &options, work->arena, &none);
    return view_scope_leave(&scope, status);
}

// A table of rows gets its index once it is full, since sorting beats inserting.
static Status build_stage(Build *build, Stage *stage, Relation description, bool fills) {
    const ViewWork *work = build->work;
    IndexDefinition index = stage->relation->indexes.items[0];
    index.users = (NumberList){.items = &build->description.id, .count = 1};
    TRY(name_automatic_index(work, &description, &index));
    description.is_clustered = stage->relation->is_clustered;
    description.indexes = (IndexList){.items = &index, .count = description.is_clustered};
    TRY(catalog_rebuild_relation(work->catalog, &description));
    *stage->relation = *catalog_latest(work->catalog, description.id);
    if (fills || stage->kind == STAGE_CLOCK) TRY(fill_stage(build, stage));
    if (!description.is_clustered) TRY(catalog_create_index(work->catalog, description.id, &index));
    *stage->relation = *catalog_latest(work->catalog, description.id);
    return STATUS_OK;
}

static Status describe_state(Build *build, const Stage *stage, Relation *state) {
    const ViewWork *work = build->work;
    *state = *stage->relation;
    state->id = catalog_new_id(work->catalog);
    state->owner = build->description.id;
    state->schema = build->description.schema;
    TRY(LIST_APPEND(work->arena, &build->open.record.states, state->id));
    return ALLOCATED(state->name = automatic_name(work, &build->description, "state"));
}

static Status save_record(const ViewWork *work, RelationId id, OpenView *open) {
    Relation view = *catalog_latest(work->catalog, id);
    RelationList reached;
    open->record.fingerprint = open->circuit.fingerprint;
    open->record.sources = (NumberList){0};
    LIST_EACH (source, open->circuit.sources)
        TRY(LIST_APPEND(work->arena, &open->record.sources, (*source)->id));
    TRY(view_reach(work->arena, catalog_current(work->catalog), &view, &reached));
    TRY(schema_stamp(work->arena, reached, &open->record.schema_stamp));
    TRY(record_encode(work->arena, &open->record, &view.maintenance));
    return catalog_replace_relation(work->catalog, &view);
}

Status build_tables(Build *build, bool fills) {
    const Circuit *circuit = &build->open.circuit;
    ViewRecord *record = &build->open.record;
    if (!build->description.id) build->description.id = catalog_new_id(build->work->catalog);
    record->choices = circuit->choices;
    record->has_clock = circuit->clock != NULL;
    record->states = (NumberList){0};
    LIST_EACH (stage, circuit->stages) {
        Relation description = build->description;
        if (*stage != last_stage(build)) TRY(describe_state(build, *stage, &description));
        TRY(build_stage(build, *stage, description, fills));
    }
    TRY(save_record(build->work, build->description.id, &build->open));
    build->open.query.catalog = catalog_current(build->work->catalog);
    return circuit_attach(&build->open.circuit,
                          catalog_latest(build->work->catalog, build->description.id), record);
}

Status build_set_cursors(const ViewWork *work, RelationId view, NumberList sources,
                         Version version) {
    LIST_EACH (source, sources)
        TRY(table_set_cursor(work->transaction, catalog_latest(work->catalog, *source)->table, view,
                             version));
    return STATUS_OK;
}

Status build_drop_cursors(const ViewWork *work, RelationId view, NumberList sources) {
    LIST_EACH (source, sources) {
        const Relation *relation = catalog_latest(work->catalog, *source);
        Version unused;
        if (relation && table_find_cursor(work->transaction, relation->table, view, &unused))
            TRY(table_drop_cursor(work->transaction, relation->table, view));
    }
    return STATUS_OK;
}

static Status settle_indexes(const ViewWork *work, RelationId id, OpenView *open) {
    IndexNeedList needs;
    ViewScope scope;
    view_scope_enter(&scope, work->arena->context, open);
    Status status = indexes_needed(open, &needs);
    TRY(view_scope_leave(&scope, status));
    TRY(indexes_acquire(work, id, needs));
    return save_record(work, id, open);
}

Status build_finish(Build *build) {
    const ViewWork *work = build->work;
    RelationId id = build->description.id;
    LIST_EACH (index, build->user_indexes) TRY(catalog_create_index(work->catalog, id, index));
    TRY(settle_indexes(work, id, &build->open));
    if (!build->open.record.is_deferred) return STATUS_OK;
    return build_set_cursors(work, id, build->open.record.sources,
                             transaction_version(work->transaction));
}

void build_notify(const Build *build) {
    Context *context = build->work->arena->context;
    const char *recomputed = build->open.circuit.recomputed;
    if (!recomputed || !context->session->calls) return;
    Error notice = {0};
    error_describe(&notice, 0, SQLSTATE_SUCCESS,
                   "materialized view \"%s\" is kept current, but each change recomputes %s",
                   build->description.name, recomputed);
    context->session->calls->notify(context, &notice);
}

static Status release_sources(const ViewWork *work, const Relation *view, ViewRecord *record) {
    TRY(record_decode(work->arena, view, record));
    TRY(indexes_release(work, view->id, record->sources));
    return build_drop_cursors(work, view->id, record->sources);
}

// The new tables go under the old view's id.
static Status build_in_place(Build *build, const Relation *old) {
    ViewRecord record;
    TRY(release_sources(build->work, old, &record));
    LIST_EACH (state, record.states) TRY(catalog_drop_relation(build->work->catalog, *state));
    build->description.id = old->id;
    TRY(build_tables(build, true));
    return table_drop(build->work->transaction, old->table);
}

// Releasing the old view's indexes outdates the relations that the design was made from.
static Status refresh_sources(Build *build) {
    bool is_as_recorded;
    OpenView *open = &build->open;
    open->view = catalog_latest(build->work->catalog, build->description.id);
    open->query.catalog = catalog_current(build->work->catalog);
    return open_view_recall(build->work, open, &is_as_recorded);
}

static Status build_whole(Build *build, const Relation *old) {
    TRY(old ? build_in_place(build, old) : build_tables(build, true));
    if (old) TRY(refresh_sources(build));
    return build_finish(build);
}

Status view_create(ViewWork *work, const ViewRequest *request, uint64_t *row_count) {
    Build build;
    TRY(build_start(work, request, &build));
    if (build_whole(&build, request->replaced) != STATUS_OK) {
        arena_error(work->arena)->position = 0;
        return STATUS_FAILED;
    }
    *row_count = table_row_count(catalog_latest(work->catalog, build.description.id)->table);
    build_notify(&build);
    return STATUS_OK;
}

Status view_drop(ViewWork *work, const Relation *view) {
    ViewRecord record;
    TRY(release_sources(work, view, &record));
    return catalog_drop_relation(work->catalog, view->id);
}

static Status rebuild(ViewWork *work, const Relation *view, const ViewRecord *record) {
    Build build = {work, *view};
    NameList names = {0};
    LIST_EACH (column, view->columns) {
        if (!column->is_hidden) TRY(LIST_APPEND(work->arena, &names, column->name));
    }
    TRY(design(&build, record));
    build.description.dependencies = build.open.circuit.dependencies;
    TRY(name_columns(&build, names));
    TRY(inherit_columns(&build, view));
    return build_whole(&build, view);
}

Status view_revise(ViewWork *work, const Relation *view, bool must_rebuild, bool *is_rebuilt) {
    OpenView open;
    bool is_as_recorded = false;
    TRY(open_view_start(work, work->arena, view, NULL, &open));
    if (!must_rebuild) TRY(open_view_recall(work, &open, &is_as_recorded));
    *is_rebuilt = !is_as_recorded;
    return is_as_recorded ? settle_indexes(work, view->id, &open)
                          : rebuild(work, view, &open.record);
}

#include "view/opened.h"

Status open_view_start(const ViewWork *work, Arena *arena, const Relation *view,
                       const ViewRecord *record, OpenView *open) {
    *open = (OpenView){{arena, catalog_current(work->catalog)}, view};
    if (record) open->record = *record;
    if (!record) TRY(record_decode(arena, view, &open->record));
    return open->record.time_zone[0]
               ? time_zone_load(arena, open->record.time_zone, &open->time_zone)
               : STATUS_OK;
}

Status open_view_recall(const ViewWork *work, OpenView *open, bool *is_as_recorded) {
    ViewScope scope;
    view_scope_enter(&scope, work->arena->context, open);
    TRY(view_scope_leave(&scope, circuit_design(work, &open->query, open->view, &open->record, true,
                                                &open->circuit)));
    TRY(circuit_fits_record(&open->circuit, &open->record, is_as_recorded));
    return *is_as_recorded ? circuit_attach(&open->circuit, open->view, &open->record) : STATUS_OK;
}

Status open_view(const ViewWork *work, const Relation *view, OpenView *open) {
    bool is_as_recorded;
    TRY(open_view_start(work, work->arena, view, NULL, open));
    TRY(open_view_recall(work, open, &is_as_recorded));
    if (is_as_recorded && !view->is_building) return STATUS_OK;
    error_set(arena_error(work->arena), SQLSTATE_OBJECT_NOT_READY,
              "the state of materialized view \"%s\" is not ready", view->name);
    return error_hint(arena_error(work->arena),
                      "It is being built, or was laid out by another release and will be built "
                      "again by the next write to its tables.");
}

void view_scope_enter(ViewScope *scope, Context *context, const OpenView *open) {
    Session *outer = context->session;
    int64_t time = open->record.creation_time;
    *scope = (ViewScope){
        context,
        outer,
        {time, time, open->time_zone, .calls = outer->calls, .connection = outer->connection}};
    context->session = &scope->session;
}

Status view_scope_leave(ViewScope *scope, Status status) {
    scope->context->session = scope->outer;
    return status;
}

Status blame_view(Error *error, const Relation *view) {
    error->position = 0;
    return error_prefix(error, "in materialized view \"%s\": ", view->name);
}

RunOptions run_options_of(const ViewWork *work) {
    return (RunOptions){work->arena->context, work->transaction,
                        transaction_version(work->transaction)};
}

Status plan_prepare(Query *query, const OptimizerSettings *settings, PlanRoot root,
                    Executable **executable) {
    TRY(optimize_plan(query, settings, &root));
    return executable_create(query, &root, executable);
}

Status executable_collect(Executable *executable, Arena *arena, uint32_t most, BatchList *batches) {
    for (uint32_t count = 0; count < most; count++) {
        Batch batch;
        TRY(executable_next(executable, &batch));
        if (batch.row_count == 0) break;
        TRY(batch_keep(arena, &batch, &batch));
        TRY(LIST_APPEND(arena, batches, batch));
    }
    return STATUS_OK;
}

Status executable_run_whole(Executable *executable, const RunOptions *options, Arena *arena,
                            BatchList *batches) {
    *batches = (BatchList){0};
    Status status = executable_start(executable, options);
    if (status == STATUS_OK) status = executable_collect(executable, arena, UINT32_MAX, batches);
    executable_stop(executable);
    return status;
}

Status read_sources_earlier(Arena *arena, const Plan **plan) {
    TRY(context_check_stack(arena->context));
    Plan fields = **plan;
    if (fields.kind == PLAN_SCAN && fields.scan.relation->kind != RELATION_VIEW_STATE)
        fields.scan.time = SCAN_EARLIER;
    TRY(LIST_UNSHARE(arena, &fields.inputs));
    LIST_EACH (input, fields.inputs) TRY(read_sources_earlier(arena, input));
    return ALLOCATED(*plan = plan_new(arena, fields));
}

// Cutting a statement, and choosing a task of it.
#include <inttypes.h>
#include <stdlib.h>

#include "api/slice/slice.h"
#include "data/calendar.h"
#include "data/utf8.h"
#include "plan/walk.h"

static Status refuse(FreshetStatement *statement, const char *message) {
    return error_set(&statement->connection->error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s", message);
}

static Status misuse(FreshetStatement *statement, const char *message) {
    return error_set(&statement->connection->error, SQLSTATE_OBJECT_NOT_READY, "%s", message);
}

static bool reads_table(const Plan *plan, void *state) { return plan->kind == PLAN_SCAN; }

static Status check_subject(FreshetStatement *statement) {
    const SyntaxStatement *syntax = statement->syntax;
    const BoundStatement *bound = &statement->compiled.bound;
    bool is_export = syntax && syntax->kind == SYNTAX_STATEMENT_COPY && !syntax->copy.is_from &&
                     syntax->copy.path;
    if (!is_export && !(syntax && syntax->kind == SYNTAX_STATEMENT_QUERY))
        return refuse(statement, "only a query, or COPY to a directory, can run in slices");
    if (statement->compiled.executable || !bound->root.plan)
        return misuse(statement, "a statement that has run cannot be cut into slices");
    if (statement->parameters.types.count > 0)
        return refuse(statement, "a statement with parameters cannot run in slices");
    if (!bound->writes && !plan_find(bound->root.plan, reads_table, NULL)) return STATUS_OK;
    refuse(statement, "slices read only files, since a stored table is in one process");
    return error_hint(&statement->connection->error,
                      "Use read_parquet or read_csv, or views of them.");
}

static Status hash_plan(Context *context, const Plan *plan, Cut *cut) {
    Buffer text = {.context = context};
    Status status = plan_explain(&text, plan, &(ExplainOptions){.shows_estimates = true});
    cut->plan_hash =
        hash_combine(hash_bytes(text.data, text.size), hash_integer(cut->segment_count));
    buffer_release(&text);
    return status;
}

static const char *signature_stem(Arena *arena, const Cut *cut) {
    return arena_format(arena, "%s %016" PRIx64 " ", FRESHET_VERSION, cut->plan_hash);
}

static FreshetSlice describe_slice(const Cut *cut, const Slice *slice) {
    const MotionNode *motion = slice->motion ? &slice->motion->motion : NULL;
    const PhysicalProperties *delivered = slice->top->delivered;
    bool is_spread = delivered && distribution_is_spread(delivered->distribution);
    bool is_parted =
        motion && (motion->kind == MOTION_REDISTRIBUTE || motion->kind == MOTION_RANDOM);
    return (FreshetSlice){.task_count = is_spread ? (int)cut->segment_count : 1,
                          .part_count = is_parted ? (int)cut->segment_count : 1,
                          .reader = slice->reader < cut->slices.count ? (int)slice->reader : -1};
}

static Status describe_cut(FreshetStatement *statement, Cut *cut) {
    Arena *arena = &statement->plan_arena;
    const FreshetSlice **slices;
    TRY(ARENA_NEW(arena, slices, cut->slices.count));
    for (uint32_t i = 0; i < cut->slices.count; i++) {
        FreshetSlice slice = describe_slice(cut, &cut->slices.items[i]);
        TRY(ALLOCATED(slices[i] = arena_copy(arena, &slice, sizeof slice)));
    }
    const char *stem = signature_stem(arena, cut);
    TRY(ALLOCATED(stem));
    cut->described.slices = slices;
    cut->described.slice_count = (int)cut->slices.count;
    cut->described.signature =
        arena_format(arena, "%s%" PRId64, stem, database_now(statement->connection->database));
    return ALLOCATED(cut->described.signature);
}

static void release_inputs(void *cut) { arena_release(&((Cut *)cut)->input_arena); }

static Status cut_statement(FreshetStatement *statement) {
    Arena *arena = &statement->plan_arena;
    Compiled *compiled = &statement->compiled;
    TRY(check_subject(statement));
    Cut *cut;
    TRY(ARENA_NEW(arena, cut, 1));
    OptimizerSettings settings = statement->connection->optimizer;
    *cut = (Cut){.segment_count = MAX(settings.segment_count, 1U),
                 .names = compiled->names,
                 .types = compiled->types,
                 .input_arena.context = arena->context};
    TRY(arena_defer(arena, release_inputs, cut));
    if (statement->syntax->kind == SYNTAX_STATEMENT_COPY)
        cut->described.directory = statement->syntax->copy.path;
    settings.leaves_result_spread = cut->described.directory != NULL;

    PlanRoot root = compiled->bound.root;
    TRY(optimize_plan(compiled->environment.query, &settings, &root));
    TRY(hash_plan(arena->context, root.plan, cut));
    TRY(plan_cut(arena, root.plan, &cut->slices));
    if (!cut->described.directory) {
        const Plan *result = arena_copy(arena, &(Plan){.kind = PLAN_VALUES}, sizeof(Plan));
        TRY(ALLOCATED(result));
        cut->slices.items[cut->slices.count - 1].reader = cut->slices.count;
        TRY(LIST_APPEND(arena, &cut->slices, (Slice){result, NULL, UINT32_MAX}));
    }
    TRY(describe_cut(statement, cut));
    TRY(ARENA_NEW(arena, cut->part_sizes, cut->segment_count));
    compiled->bound.root = root;
    compiled->detail = cut;
    statement->command = &slice_command;
    return STATUS_OK;
}

static Status find_cut(FreshetStatement *statement, Cut **cut) {
    if (statement->command != &slice_command) TRY(cut_statement(statement));
    *cut = (Cut *)statement->compiled.detail;
    return STATUS_OK;
}

FreshetResult freshet_cut(FreshetStatement *statement, const FreshetCut **described) {
    Cut *cut;
    *described = NULL;
    if (!statement || find_cut(statement, &cut) != STATUS_OK) return FRESHET_ERROR;
    *described = &cut->described;
    return FRESHET_OK;
}

static Status read_signature(FreshetStatement *statement, Cut *cut, const char *signature) {
    Error *error = &statement->connection->error;
    size_t version_size = strcspn(signature, " ");
    TRY(utf8_check(error, text_of(signature)));
    if (!text_equal((Text){signature, version_size}, text_of(FRESHET_VERSION)))
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "the slice was planned by Freshet %.*s, but this is Freshet %s",
                         (int)utf8_prefix_size((Text){signature, version_size}, 40), signature,
                         FRESHET_VERSION);
    const char *stem = signature_stem(&cut->input_arena, cut);
    TRY(ALLOCATED(stem));
    if (strncmp(signature, stem, strlen(stem)) != 0) {
        misuse(statement, "the slice is of another plan than this process makes for the statement");
        return error_hint(
            error, "Every process must have the same settings and views, and see the same files.");
    }
    char *end;
    cut->time = strtoll(signature + strlen(stem), &end, 10);
    bool is_time = end > signature + strlen(stem) && *end == 0 && timestamp_is_in_range(cut->time);
    return is_time ? STATUS_OK
                   : error_set(error, SQLSTATE_INVALID_PARAMETER_VALUE,
                               "the signature of the slice does not end in a time");
}

Type slice_carrier_type(Type type) {
    static const TypeKind carriers[] = {
        [PHYSICAL_INT8] = TYPE_BOOLEAN,  [PHYSICAL_INT16] = TYPE_SMALLINT,
        [PHYSICAL_INT32] = TYPE_INTEGER, [PHYSICAL_INT64] = TYPE_BIGINT,
        [PHYSICAL_INT128] = TYPE_UUID,   [PHYSICAL_FLOAT] = TYPE_REAL,
        [PHYSICAL_DOUBLE] = TYPE_DOUBLE, [PHYSICAL_INTERVAL] = TYPE_UUID,
        [PHYSICAL_STRING] = TYPE_BYTEA,
    };
    return type_of(carriers[type_physical(type)]);
}

// Rows with no columns travel with one that means nothing.
static Status describe_carried(Arena *arena, ColumnList columns, Compiled *compiled) {
    compiled->names = (NameList){0};
    compiled->types = (TypeList){0};
    for (uint32_t i = 0; i < MAX(columns.count, 1U); i++) {
        const char *name = arena_format(arena, "column%u", i);
        TRY(ALLOCATED(name));
        TRY(LIST_APPEND(arena, &compiled->names, name));
        TRY(LIST_APPEND(arena, &compiled->types,
                        columns.count ? slice_carrier_type(columns.items[i].type)
                                      : type_of(TYPE_BOOLEAN)));
    }
    return STATUS_OK;
}

static Status select_task(FreshetStatement *statement, const char *signature, int slice, int task) {
    Compiled *compiled = &statement->compiled;
    Cut *cut;
    freshet_reset(statement);
    TRY(find_cut(statement, &cut));
    cut->has_task = false;
    arena_release(&cut->input_arena);
    TRY(read_signature(statement, cut, signature));
    if (slice < 0 || slice >= cut->described.slice_count || task < 0 ||
        task >= cut->described.slices[slice]->task_count)
        return error_set(&statement->connection->error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the plan has no task %d of slice %d", task, slice);
    cut->slice = (uint32_t)slice;
    cut->task = (uint32_t)task;
    TRY(ARENA_NEW(&cut->input_arena, cut->inputs, cut->slices.count));

    compiled->names = cut->names;
    compiled->types = cut->types;
    if (cut_sends_rows(cut))
        TRY(describe_carried(&statement->plan_arena, cut->slices.items[slice].top->columns,
                             compiled));
    compiled->hides_columns = cut->described.directory && !cut_sends_rows(cut);
    compiled->kind = compiled->hides_columns ? FRESHET_COMMAND : FRESHET_QUERY;
    TRY(statement_describe_columns(statement));
    cut->has_task = true;
    return STATUS_OK;
}

FreshetResult freshet_select_task(FreshetStatement *statement, const char *signature, int slice,
                                  int task) {
    return statement && select_task(statement, signature, slice, task) == STATUS_OK ? FRESHET_OK
                                                                                    : FRESHET_ERROR;
}

size_t freshet_part_rows(const FreshetStatement *statement, int part) {
    if (!statement || statement->command != &slice_command) return 0;
    const Cut *cut = statement->compiled.detail;
    return part >= 0 && (uint32_t)part < cut->segment_count ? cut->part_sizes[part] : 0;
}

// SELECT, INSERT, UPDATE and DELETE.
#include "api/command/command.h"
#include "expression/evaluate.h"
#include "format/format.h"
#include "plan/walk.h"

static const char *query_tag(SyntaxQueryKind kind) {
    switch (kind) {
    case SYNTAX_QUERY_INSERT: return "INSERT";
    case SYNTAX_QUERY_UPDATE: return "UPDATE";
    case SYNTAX_QUERY_DELETE: return "DELETE";
    default: return "SELECT";
    }
}

static bool reads_file(const Plan *plan, void *state) {
    if (plan->kind != PLAN_FUNCTION_SCAN) return false;
    const TableFunction *function = plan->function_scan.source->function;
    return format_find_table_function(function->name) == function;
}

// Whether the view has a time window, or is maintained from one that has.
static bool is_view_late(void *host, const Relation *view) {
    FreshetConnection *connection = host;
    Arena arena = {.context = &connection->context};
    ViewWork work = task_view_work((Task){connection, &arena});
    ViewStatus status = {0};
    bool is_late = view->kind == RELATION_MATERIALIZED_VIEW &&
                   (view_status(&work, view, &status) != STATUS_OK || status.tick_microseconds > 0);
    arena_release(&arena);
    LIST_EACH (id, view->dependencies)
        is_late = is_late || is_view_late(host, catalog_latest(connection->catalog, *id));
    return is_late && !status.is_deferred;
}

static Status describe_result(FreshetStatement *statement) {
    Compiled *compiled = &statement->compiled;
    ColumnList columns = compiled->bound.root.columns;
    compiled->names = compiled->bound.names;
    TRY(LIST_NEW(&statement->plan_arena, &compiled->types, columns.count));
    for (uint32_t i = 0; i < columns.count; i++) compiled->types.items[i] = columns.items[i].type;
    return STATUS_OK;
}

Status query_bind(FreshetStatement *statement, const SyntaxQuery *query) {
    Compiled *compiled = &statement->compiled;
    BindEnvironment *environment = &compiled->environment;
    TRY(task_environment(statement_compiling(statement), environment));
    if (statement->connection->has_late_clocks) environment->is_view_late = is_view_late;
    environment->parameter_types =
        compiled->has_arguments ? compiled->argument_types : statement->parameters.types;
    TRY(LIST_UNSHARE(&statement->plan_arena, &environment->parameter_types));
    TRY(bind_statement(environment, query, &compiled->bound));
    if (!compiled->has_arguments)
        TRY(statement_set_parameters(statement, environment->parameter_types));
    TRY(describe_result(statement));

    statement->tag = query_tag(query->kind);
    statement->tag_has_count = true;
    compiled->counts_results = name_equal(statement->tag, "SELECT");
    compiled->kind =
        compiled->counts_results || compiled->types.count > 0 ? FRESHET_QUERY : FRESHET_COMMAND;
    compiled->is_single_use = statement->connection->has_late_clocks ||
                              plan_find(compiled->bound.root.plan, reads_file, NULL);
    // With one writer at a time, locking some rows is taking the turn.
    statement->access =
        compiled->bound.writes || compiled->bound.locks_rows ? ACCESS_WRITE : ACCESS_READ;
    return STATUS_OK;
}

// A plan is made again once a table that it reads has grown or shrunk by this factor.
enum { SIZE_DRIFT = 4, NEGLIGIBLE_ROWS = 16 };

typedef struct {
    FreshetStatement *statement;
    Status status;
} SizeNotes;

static Status note_size(FreshetStatement *statement, const Relation *relation) {
    if (!relation->table) return STATUS_OK;
    uint64_t rows = table_row_count(relation->table);
    SizeRange range = {relation->table, rows / SIZE_DRIFT, MAX(rows, NEGLIGIBLE_ROWS) * SIZE_DRIFT};
    if (range.fewest_rows < NEGLIGIBLE_ROWS) range.fewest_rows = 0;
    return LIST_APPEND(&statement->plan_arena, &statement->compiled.sizes, range);
}

static Status note_scan_sizes(FreshetStatement *statement, const ScanNode *scan) {
    LIST_EACH (partition, scan->partitions) TRY(note_size(statement, *partition));
    return note_size(statement, scan->relation);
}

static bool note_sizes(const Plan *plan, void *state) {
    SizeNotes *notes = state;
    if (plan->kind == PLAN_SCAN || plan->kind == PLAN_INDEX_SCAN)
        notes->status = note_scan_sizes(notes->statement, &plan->scan);
    else if (plan->kind == PLAN_INDEX_JOIN)
        notes->status = note_scan_sizes(notes->statement, plan->join.lookup);
    return notes->status != STATUS_OK;
}

static Status make_executable(FreshetStatement *statement) {
    Compiled *compiled = &statement->compiled;
    TRY(task_compile(statement_compiling(statement), compiled->environment.query,
                     &compiled->bound.root, &compiled->executable));
    SizeNotes notes = {statement, STATUS_OK};
    plan_find(compiled->bound.root.plan, note_sizes, &notes);
    return notes.status;
}

Status query_plan(FreshetStatement *statement) {
    Compiled *compiled = &statement->compiled;
    if (LIKELY(compiled->executable) || make_executable(statement) == STATUS_OK) return STATUS_OK;
    compiled->executable = NULL;
    compiled->settings_stamp = 0; // The plan may be half optimized, so it must be bound again.
    return STATUS_FAILED;
}

Status query_parameters(FreshetStatement *statement, const Value **values) {
    const Compiled *compiled = &statement->compiled;
    *values = statement->parameters.values;
    if (LIKELY(!compiled->has_arguments)) return STATUS_OK;
    Value *arguments;
    TRY(ARENA_NEW(&statement->run_arena, arguments, compiled->arguments.count));
    for (uint32_t i = 0; i < compiled->arguments.count; i++)
        TRY(expression_evaluate_once(&statement->run_arena, compiled->arguments.items[i], *values,
                                     &arguments[i]));
    *values = arguments;
    return STATUS_OK;
}

// The rows of RETURNING are held back until the constraints and the views have had their say.
static Status run_write(FreshetStatement *statement, const RunOptions *options) {
    Compiled *compiled = &statement->compiled;
    bool has_rows = compiled->counts_results || compiled->bound.root.columns.count > 0;
    RowStore *rows = has_rows ? statement_store_rows(statement) : NULL;
    TRY(executable_drain(compiled->executable, options, rows ? row_store_consume : NULL, rows));
    if (!compiled->counts_results) {
        statement->row_count = executable_changed_rows(compiled->executable);
        statement->changed_rows = (int64_t)statement->row_count;
    }
    return block_finish_writes(statement->connection, &statement->run_arena, options->version);
}

static Status next_result(FreshetStatement *statement, Batch *batch) {
    return executable_next(statement->compiled.executable, batch);
}

Status query_run(FreshetStatement *statement) {
    Compiled *compiled = &statement->compiled;
    TRY(query_plan(statement));
    RunOptions options = task_run_options(statement_running(statement), compiled->bound.writes);
    TRY(query_parameters(statement, &options.parameters));
    if (compiled->bound.writes) return run_write(statement, &options);
    statement_pin(statement, options.version);
    statement->run.next = next_result;
    return executable_start(compiled->executable, &options);
}

static Status compile_query(FreshetStatement *statement) {
    return query_bind(statement, statement->syntax->query);
}

const Command query_command = {"SELECT", ACCESS_READ, compile_query, query_run};

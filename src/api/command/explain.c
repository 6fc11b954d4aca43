// EXPLAIN.
#include <strings.h>

#include "api/command/command.h"
#include "api/define/define.h"
#include "syntax/parser.h"

typedef struct {
    ExplainOptions options;
    bool analyzes, shows_summary;
    bool shows_logical, shows_memo; // Each in place of the physical plan.
} Request;

static Status read_format(Error *error, const SyntaxOption *option, ExplainFormat *format) {
    static const char *const names[] = {
        [EXPLAIN_TEXT] = "text", [EXPLAIN_JSON] = "json", [EXPLAIN_DOT] = "dot"};
    for (*format = 0; option->value && *format < COUNT_OF(names); (*format)++) {
        if (strcasecmp(option->value, names[*format]) == 0) return STATUS_OK;
    }
    return error_at(error, option->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "EXPLAIN has the formats text, json and dot");
}

static Status read_option(Error *error, const SyntaxOption *option, Request *request) {
    bool has_no_effect; // PostgreSQL's tools ask for details that these plans do not have.
    const struct {
        const char *name;
        bool *value;
    } flags[] = {
        {"analyze", &request->analyzes},
        {"costs", &request->options.shows_estimates},
        {"properties", &request->options.shows_properties},
        {"summary", &request->shows_summary},
        {"logical", &request->shows_logical},
        {"memo", &request->shows_memo},
        {"verbose", &has_no_effect},
        {"buffers", &has_no_effect},
        {"timing", &has_no_effect},
        {"settings", &has_no_effect},
    };
    if (name_equal(option->name, "format"))
        return read_format(error, option, &request->options.format);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (name_equal(option->name, flags[i].name))
            return syntax_option_boolean(error, option, flags[i].value);
    }
    return error_at(error, option->position, SQLSTATE_SYNTAX_ERROR,
                    "unrecognized EXPLAIN option \"%s\"", option->name);
}

static Status read_options(Error *error, SyntaxOptionList options, Request *request) {
    *request = (Request){.options.shows_estimates = true};
    bool names_summary = false;
    LIST_EACH (option, options) {
        TRY(read_option(error, option, request));
        names_summary |= name_equal(option->name, "summary");
    }
    if (!names_summary) request->shows_summary = request->analyzes;
    if (request->analyzes + request->shows_logical + request->shows_memo > 1)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "EXPLAIN takes only one of ANALYZE, LOGICAL and MEMO");
    if (request->shows_memo && request->options.format != EXPLAIN_TEXT)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "the memo is explained only as text");
    return STATUS_OK;
}

static bool is_about_view(const SyntaxStatement *subject) {
    return !subject ||
           (subject->kind == SYNTAX_STATEMENT_CREATE_VIEW && subject->create_view.is_materialized);
}

static Status bind_subject(FreshetStatement *statement, const SyntaxStatement *subject,
                           const Request *request) {
    Error *error = &statement->connection->error;
    if (subject && subject->kind == SYNTAX_STATEMENT_QUERY)
        return query_bind(statement, subject->query);
    if (subject && subject->kind == SYNTAX_STATEMENT_EXECUTE)
        return prepared_bind(statement, subject);
    if (subject && subject->kind == SYNTAX_STATEMENT_DECLARE)
        return bind_subject(statement, subject->declare.statement, request);
    if (request->analyzes)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "EXPLAIN ANALYZE runs only SELECT, INSERT, UPDATE and DELETE");
    if (is_about_view(subject)) {
        if (request->options.format == EXPLAIN_TEXT && !request->shows_logical &&
            !request->shows_memo)
            return STATUS_OK;
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a materialized view is explained only as its plans, in text");
    }
    if (subject->kind == SYNTAX_STATEMENT_CREATE_TABLE && subject->create_table.query)
        return query_bind(statement, subject->create_table.query);
    return error_at(error, subject->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "this statement has no plan to explain");
}

static Status compile_explain(FreshetStatement *statement) {
    const SyntaxExplain *explain = &statement->syntax->explain;
    Compiled *compiled = &statement->compiled;
    Request *request;
    TRY(ARENA_NEW(&statement->plan_arena, request, 1));
    TRY(read_options(&statement->connection->error, explain->options, request));
    TRY(bind_subject(statement, explain->statement, request));
    compiled->detail = request;
    compiled->is_single_use = true;
    if (!request->analyzes) statement->access = ACCESS_READ;
    statement->tag = "EXPLAIN";
    statement->tag_has_count = false;
    return statement_returns_text(statement, (NameList){(const char *[]){"QUERY PLAN"}, 1});
}

static Status measure(FreshetStatement *statement, ExplainOptions *explain) {
    Compiled *compiled = &statement->compiled;
    RunOptions options = task_run_options(statement_running(statement), compiled->bound.writes);
    options.measures = true;
    TRY(query_parameters(statement, &options.parameters));
    TRY(executable_drain(compiled->executable, &options, NULL, NULL));
    explain->describe_run = executable_describe_run;
    explain->run = compiled->executable;
    if (!compiled->bound.writes) return STATUS_OK;
    return block_finish_writes(statement->connection, &statement->run_arena, options.version);
}

static Status explain_stage(FreshetStatement *statement, const Request *request, Buffer *text) {
    OptimizerSettings settings = statement->connection->optimizer;
    Query *query = statement->compiled.environment.query;
    PlanRoot root = statement->compiled.bound.root;
    if (request->shows_memo) {
        settings.memo_text = text;
        return optimize_plan(query, &settings, &root);
    }
    TRY(optimize_normalize(query, &settings, &root));
    return plan_explain(text, root.plan, &(ExplainOptions){request->options.format});
}

static Status explain_query(FreshetStatement *statement, const Request *request, Buffer *text) {
    if (request->shows_logical || request->shows_memo)
        return explain_stage(statement, request, text);
    ExplainOptions options = request->options;
    int64_t start = clock_monotonic_microseconds();
    TRY(query_plan(statement));
    int64_t planned = clock_monotonic_microseconds();
    if (request->analyzes) TRY(measure(statement, &options));
    int64_t finished = clock_monotonic_microseconds();
    TRY(plan_explain(text, statement->compiled.bound.root.plan, &options));
    if (!request->shows_summary || options.format != EXPLAIN_TEXT) return STATUS_OK;
    buffer_format(text, "Planning Time: %.3f ms\n", (double)(planned - start) / 1000);
    if (request->analyzes)
        buffer_format(text, "Execution Time: %.3f ms\n", (double)(finished - planned) / 1000);
    return STATUS_OK;
}

static Status explain_view(FreshetStatement *statement, Buffer *text) {
    const SyntaxExplain *explain = &statement->syntax->explain;
    Task task = statement_running(statement);
    ViewWork work = task_view_work(task);
    if (explain->statement) {
        ViewRequest request;
        TRY(view_request_of(task, &explain->statement->create_view, &request));
        return view_explain_create(&work, &request, text);
    }
    const Relation *view;
    TRY(task_find_materialized_view(task, explain->view, &view));
    return view_explain_maintenance(&work, view, text);
}

// A document, unlike text, stays in one row.
static Status store_lines(RowStore *rows, Text text, bool splits) {
    while (text.size > 0) {
        const char *end = splits ? memchr(text.data, '\n', text.size) : NULL;
        size_t size =
            end ? (size_t)(end - text.data) : text.size - (text.data[text.size - 1] == '\n');
        TRY(row_store_add_row(rows, &(Value){.string = string_of(text.data, size)}));
        size = MIN(size + 1, text.size);
        text = (Text){text.data + size, text.size - size};
    }
    return STATUS_OK;
}

static Status run_explain(FreshetStatement *statement) {
    const Request *request = statement->compiled.detail;
    Buffer text = {.context = &statement->connection->context};
    Status status = is_about_view(statement->syntax->explain.statement)
                        ? explain_view(statement, &text)
                        : explain_query(statement, request, &text);
    if (status == STATUS_OK) status = buffer_status(&text);
    if (status == STATUS_OK)
        status = store_lines(statement_store_rows(statement), buffer_text(&text),
                             request->options.format == EXPLAIN_TEXT);
    buffer_release(&text);
    return status;
}

const Command explain_command = {"EXPLAIN", ACCESS_READ, compile_explain, run_explain};

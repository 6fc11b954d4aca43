// SUBSCRIBE: a view's rows, and then each commit's net changes to them.
// It reads through a transaction of its own, so it sees only what is committed, whatever its
// connection is in the middle of.
#include "api/command/command.h"
#include "api/feed/feed.h"
#include "data/text_form.h"
#include "expression/evaluate.h"
#include "syntax/parser.h"

enum {
    LEADING_COLUMNS = 2,        // The commit and the weight.
    RETRY_MICROSECONDS = 10000, // After a tick that found the turn taken.
};

typedef struct {
    const Relation *view;
    const Expression *after; // NULL unless it resumes.
    bool has_snapshot, marks_progress;
    int64_t timeout_microseconds; // Negative for none.
} Request;

typedef struct {
    const Request *request;
    Transaction *transaction;
    CatalogAccess *catalog;
    Feed feed;
    Executable *snapshot, *changes; // The first is NULL once it is read.
    VersionPin snapshot_pin;
    bool is_snapshot_pinned, owes_mark;
    int64_t commit; // Of the rows at hand.
    Arena arena;    // Holds the rows of the commits that were read last.
    RowStore rows;
    uint32_t next_batch;
    int64_t next_tick;
} Subscription;

static const SyntaxSubscribe *syntax_of(const FreshetStatement *statement) {
    const SyntaxStatement *syntax = statement->syntax;
    if (syntax->kind == SYNTAX_STATEMENT_COPY) return &syntax->copy.source->subscribe;
    return &(syntax->kind == SYNTAX_STATEMENT_DECLARE ? syntax->declare.statement : syntax)
                ->subscribe;
}

static Status read_option(Arena *arena, const SyntaxOption *option, Request *request) {
    Error *error = arena_error(arena);
    if (name_equal(option->name, "snapshot"))
        return syntax_option_boolean(error, option, &request->has_snapshot);
    if (name_equal(option->name, "progress"))
        return syntax_option_boolean(error, option, &request->marks_progress);
    if (!name_equal(option->name, "timeout") || !option->value) {
        error_at(error, option->position, SQLSTATE_INVALID_PARAMETER_VALUE,
                 "invalid SUBSCRIBE option \"%s\"", option->name);
        return error_hint(error, "It takes snapshot, progress, and timeout with an interval.");
    }
    Interval timeout;
    TRY(text_form_parse(arena, type_of(TYPE_INTERVAL), text_of(option->value), &timeout));
    request->timeout_microseconds = (int64_t)MIN(MAX(interval_span(timeout), 0), INT64_MAX / 2);
    return STATUS_OK;
}

static Status bind_after(FreshetStatement *statement, const Syntax *after, Request *request) {
    BindEnvironment environment;
    TRY(task_environment(statement_compiling(statement), &environment));
    environment.parameter_types = statement->parameters.types;
    TRY(LIST_UNSHARE(&statement->plan_arena, &environment.parameter_types));
    TRY(bind_standalone(&environment, &(StandaloneRequest){"AFTER", NULL, type_of(TYPE_BIGINT)},
                        after, &request->after));
    return statement_set_parameters(statement, environment.parameter_types);
}

static Status add_result_column(FreshetStatement *statement, const char *name, Type type) {
    TRY(LIST_APPEND(&statement->plan_arena, &statement->compiled.names, name));
    return LIST_APPEND(&statement->plan_arena, &statement->compiled.types, type);
}

static Status compile_subscribe(FreshetStatement *statement) {
    const SyntaxSubscribe *syntax = syntax_of(statement);
    Request *request;
    TRY(ARENA_NEW(&statement->plan_arena, request, 1));
    *request = (Request){.has_snapshot = !syntax->after, .timeout_microseconds = -1};
    TRY(task_find_materialized_view(statement_compiling(statement), syntax->view, &request->view));
    LIST_EACH (option, syntax->options) TRY(read_option(&statement->plan_arena, option, request));
    if (syntax->after && request->has_snapshot)
        return error_set(&statement->connection->error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "SUBSCRIBE takes AFTER or a snapshot, but not both");
    if (syntax->after) TRY(bind_after(statement, syntax->after, request));
    TRY(add_result_column(statement, "commit", type_of(TYPE_BIGINT)));
    TRY(add_result_column(statement, "weight", type_of(TYPE_BIGINT)));
    LIST_EACH (column, request->view->columns) {
        if (!column->is_hidden) TRY(add_result_column(statement, column->name, column->type));
    }
    statement->compiled.kind = FRESHET_QUERY;
    statement->compiled.detail = request;
    statement->compiled.is_subscription = true;
    return STATUS_OK;
}

// ---- Reading ----

// Sees the latest commit, in which the view must still be the same table.
static Status take_snapshot(FreshetStatement *statement, Subscription *subscription) {
    const Relation *subscribed = subscription->request->view;
    transaction_take_snapshot(subscription->transaction);
    TRY(catalog_access_refresh(subscription->catalog));
    const Relation *view = catalog_relation(catalog_current(subscription->catalog), subscribed->id);
    if (view && view->table == subscribed->table) return STATUS_OK;
    Error *error = &statement->connection->error;
    error_set(error, SQLSTATE_OBJECT_NOT_READY,
              "materialized view \"%s\" was dropped or rebuilt, or is not committed",
              subscribed->name);
    return error_hint(error, "Subscribe again, with a snapshot.");
}

static void end_snapshot(Subscription *subscription) {
    transaction_rollback(subscription->transaction);
    catalog_access_end_statement(subscription->catalog);
}

static Status label_rows(Subscription *subscription, const Batch *rows, Batch *batch) {
    TRY(batch_allocate(&subscription->arena, rows->column_count + 1, rows->row_count, batch));
    batch->columns[0] =
        (Vector){type_of(TYPE_BIGINT), VECTOR_CONSTANT, .values = &subscription->commit};
    memcpy(batch->columns + 1, rows->columns, rows->column_count * sizeof(Vector));
    return STATUS_OK;
}

static Status store_changes(const Batch *rows, void *state) {
    Subscription *subscription = state;
    Batch batch;
    TRY(label_rows(subscription, rows, &batch));
    subscription->owes_mark = subscription->request->marks_progress;
    return row_store_add_batch(&subscription->rows, &batch);
}

// A row of weight zero says that its commit is complete.
static Status store_mark(Subscription *subscription) {
    if (!subscription->owes_mark) return STATUS_OK;
    subscription->owes_mark = false;
    Value *values;
    TRY(ARENA_NEW(&subscription->arena, values, subscription->rows.types.count));
    values[0].int64 = subscription->commit;
    for (uint32_t i = LEADING_COLUMNS; i < subscription->rows.types.count; i++)
        values[i] = value_null();
    return row_store_add_row(&subscription->rows, values);
}

static RunOptions run_options(FreshetStatement *statement, const Subscription *subscription,
                              Version since, Version version) {
    return (RunOptions){&statement->connection->context, subscription->transaction, version, since};
}

static Status read_commits(FreshetStatement *statement, Subscription *subscription,
                           Version *reached, bool *has_caught_up) {
    TRY(take_snapshot(statement, subscription));
    Version latest = transaction_version(subscription->transaction);
    while (subscription->rows.row_count < BATCH_ROWS) {
        Version commit = table_next_commit(subscription->feed.table, *reached, latest);
        if (commit == 0) {
            *reached = MAX(*reached, latest);
            *has_caught_up = true;
            break;
        }
        RunOptions options = run_options(statement, subscription, *reached, commit);
        subscription->commit = (int64_t)commit;
        TRY(executable_drain(subscription->changes, &options, store_changes, subscription));
        TRY(store_mark(subscription));
        *reached = commit;
    }
    if (subscription->next_tick == INT64_MAX) return STATUS_OK;
    ViewWork work = task_view_work((Task){statement->connection, &subscription->arena});
    work.transaction = subscription->transaction;
    work.catalog = subscription->catalog;
    return view_next_tick(&work, &subscription->next_tick);
}

// Leaves no rows if there is nothing new up to `*reached`.
static Status poll_feed(FreshetStatement *statement, Subscription *subscription, Version *reached) {
    FreshetConnection *connection = statement->connection;
    if (database_now(connection->database) >= subscription->next_tick)
        clocks_tick(connection->database);
    FeedReading reading;
    if (!feed_begin_reading(&subscription->feed, &reading)) {
        error_set(&connection->error, SQLSTATE_SNAPSHOT_TOO_OLD,
                  "the subscriber to \"%s\" fell more than %llu changes behind",
                  subscription->request->view->name, (unsigned long long)subscription->feed.limit);
        return error_hint(&connection->error,
                          "Subscribe again, and read faster or raise subscription_buffer.");
    }
    bool has_caught_up = false;
    *reached = reading.pin.version;
    Status status = read_commits(statement, subscription, reached, &has_caught_up);
    feed_end_reading(&subscription->feed, &reading, *reached, has_caught_up);
    end_snapshot(subscription);
    return status;
}

// Negative if no clock is running.
static int64_t time_to_tick(const FreshetStatement *statement, const Subscription *subscription) {
    if (subscription->next_tick == INT64_MAX) return -1;
    int64_t wait = subscription->next_tick - database_now(statement->connection->database);
    return wait > 0 ? wait : RETRY_MICROSECONDS;
}

static Status await_rows(FreshetStatement *statement, Subscription *subscription) {
    FreshetConnection *connection = statement->connection;
    int64_t timeout = subscription->request->timeout_microseconds;
    int64_t deadline = timeout < 0 ? 0 : clock_monotonic_microseconds() + timeout;
    for (;;) {
        Version reached;
        TRY(poll_feed(statement, subscription, &reached));
        if (subscription->rows.row_count > 0) return STATUS_OK;
        statement->run.wait_microseconds = time_to_tick(statement, subscription);
        int64_t wait = wait_until(statement->run.wait_microseconds, deadline);
        statement->run.is_waiting = statement->polls || wait == 0;
        if (statement->run.is_waiting) return STATUS_OK;
        TRY(storage_wait_for_commit(connection->database->storage, &connection->context, reached,
                                    wait));
        arena_reset(&subscription->arena);
    }
}

static void unpin_snapshot(Subscription *subscription) {
    if (subscription->is_snapshot_pinned)
        storage_unpin(subscription->feed.database->storage, &subscription->snapshot_pin);
    subscription->is_snapshot_pinned = false;
}

static Status next_changes(FreshetStatement *statement, Batch *batch) {
    Subscription *subscription = statement->run.state;
    RowStore *rows = &subscription->rows;
    statement->run.is_waiting = false;
    if (subscription->next_batch == rows->batches.count) {
        arena_reset(&subscription->arena);
        *rows = (RowStore){.arena = &subscription->arena, .types = statement->compiled.types};
        subscription->next_batch = 0;
        if (subscription->snapshot) {
            Batch snapshot;
            TRY(executable_next(subscription->snapshot, &snapshot));
            if (snapshot.row_count > 0) return label_rows(subscription, &snapshot, batch);
            executable_stop(subscription->snapshot);
            subscription->snapshot = NULL;
            unpin_snapshot(subscription);
        }
        TRY(store_mark(subscription));
        if (rows->row_count == 0) TRY(await_rows(statement, subscription));
    }
    *batch = rows->row_count > 0 ? rows->batches.items[subscription->next_batch++] : (Batch){0};
    return STATUS_OK;
}

// ---- Starting ----

static void release_subscription(void *state) {
    Subscription *subscription = state;
    unpin_snapshot(subscription);
    arena_release(&subscription->arena);
    catalog_access_destroy(subscription->catalog);
    if (subscription->transaction) transaction_destroy(subscription->transaction);
}

static Status compile_reader(FreshetStatement *statement, const Relation *view, bool is_snapshot,
                             Executable **executable) {
    OptimizerSettings settings = {.change_count = 1};
    Query *query;
    PlanRoot root;
    TRY(task_new_query(statement_running(statement), &query));
    TRY(view_changes_plan(query, view, is_snapshot, &root));
    TRY(optimize_plan(query, &settings, &root));
    return executable_create(query, &root, executable);
}

static Status find_start(FreshetStatement *statement, const Subscription *subscription,
                         Version *start) {
    const Request *request = subscription->request;
    *start = transaction_version(subscription->transaction);
    if (!request->after) return STATUS_OK;
    Value after;
    TRY(expression_evaluate_once(&statement->run_arena, request->after,
                                 statement->parameters.values, &after));
    if (after.is_null || after.int64 < 0 || (Version)after.int64 > *start)
        return error_set(&statement->connection->error, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "AFTER takes the number of a commit, and the latest is %llu",
                         (unsigned long long)*start);
    *start = (Version)after.int64;
    return STATUS_OK;
}

static Status open_feed(FreshetStatement *statement, Subscription *subscription) {
    FreshetConnection *connection = statement->connection;
    const Relation *view = subscription->request->view;
    Version start;
    TRY(take_snapshot(statement, subscription));
    TRY(find_start(statement, subscription, &start));
    subscription->feed = (Feed){
        .database = connection->database,
        .view = view->id,
        .table = view->table,
        .limit = (uint64_t)setting_number(&connection->settings, SETTING_SUBSCRIPTION_BUFFER),
        .wake = connection->waker,
        .wake_user = connection->waker_user};
    feed_open(&subscription->feed, start);
    TRY(arena_defer(&statement->run_arena, feed_close, &subscription->feed));
    subscription->commit = (int64_t)start;
    subscription->owes_mark = subscription->request->marks_progress;
    if (retention_covers(subscription->transaction, view, start)) return STATUS_OK;
    error_set(&connection->error, SQLSTATE_SNAPSHOT_TOO_OLD,
              "the changes of \"%s\" after commit %llu are no longer retained", view->name,
              (unsigned long long)start);
    return error_hint(
        &connection->error,
        "Subscribe with a snapshot. The view's retain option sets how many commits are kept.");
}

static Status start_snapshot(FreshetStatement *statement, Subscription *subscription) {
    Version start = (Version)subscription->commit;
    storage_pin(subscription->feed.database->storage, &subscription->snapshot_pin, start);
    subscription->is_snapshot_pinned = true;
    TRY(compile_reader(statement, subscription->request->view, true, &subscription->snapshot));
    RunOptions options = run_options(statement, subscription, 0, start);
    return executable_start(subscription->snapshot, &options);
}

static Status run_subscribe(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    FreshetDatabase *database = connection->database;
    Subscription *subscription;
    TRY(ARENA_NEW(&statement->run_arena, subscription, 1));
    subscription->request = statement->compiled.detail;
    subscription->arena.context = &connection->context;
    subscription->next_tick = connection->next_tick;
    TRY(arena_defer(&statement->run_arena, release_subscription, subscription));
    TRY(transaction_create(database->storage, &connection->context, &subscription->transaction));
    TRY(catalog_access_create(database->catalogs, &connection->context, subscription->transaction,
                              &subscription->catalog));
    TRY(open_feed(statement, subscription));
    TRY(compile_reader(statement, subscription->request->view, false, &subscription->changes));
    if (subscription->request->has_snapshot) TRY(start_snapshot(statement, subscription));
    end_snapshot(subscription);
    statement->run.timeout_microseconds = subscription->request->timeout_microseconds;
    statement->run.state = subscription;
    statement->run.next = next_changes;
    return STATUS_OK;
}

const Command subscribe_command = {"SUBSCRIBE", ACCESS_READ, compile_subscribe, run_subscribe};

bool freshet_is_subscription(const FreshetStatement *statement) {
    return statement && statement->compiled.is_subscription;
}

void freshet_set_polling(FreshetStatement *statement, bool polls) {
    if (statement) statement->polls = polls;
}

int64_t freshet_poll_timeout(const FreshetStatement *statement) {
    if (!statement || !statement->run.is_waiting) return -1;
    return wait_until(statement->run.wait_microseconds, statement->run.deadline);
}

void freshet_on_change(FreshetConnection *connection, FreshetWaker *waker, void *user) {
    connection->waker = waker;
    connection->waker_user = user;
}

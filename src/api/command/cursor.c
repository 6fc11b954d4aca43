// DECLARE, FETCH and CLOSE. A cursor is a statement of its own, which FETCH steps.
#include "api/command/command.h"

static Cursor **find_link(FreshetConnection *connection, const char *name) {
    Cursor **link = &connection->cursors;
    while (*link && !name_equal((*link)->name, name)) link = &(*link)->next;
    return link;
}

static Status find_cursor(FreshetConnection *connection, const char *name, Cursor ***link) {
    if (*(*link = find_link(connection, name))) return STATUS_OK;
    return error_set(&connection->error, SQLSTATE_INVALID_CURSOR_NAME,
                     "cursor \"%s\" does not exist", name);
}

static void close_cursor(Cursor **link) {
    Cursor *cursor = *link;
    *link = cursor->next;
    freshet_finalize(cursor->statement);
}

void cursors_close_since(FreshetConnection *connection, uint64_t statement_number) {
    // The newest come first.
    while (connection->cursors && connection->cursors->statement_number >= statement_number)
        close_cursor(&connection->cursors);
}

void cursors_close_all(FreshetConnection *connection) { cursors_close_since(connection, 0); }

void cursors_close_unheld(FreshetConnection *connection) {
    for (Cursor **link = &connection->cursors; *link;) {
        if ((*link)->is_held)
            link = &(*link)->next;
        else
            close_cursor(link);
    }
}

// Binding here settles the parameters' types, and reports errors at their place in the text.
static Status compile_declare(FreshetStatement *statement) {
    const SyntaxDeclare *declare = &statement->syntax->declare;
    Error *error = &statement->connection->error;
    if (declare->is_binary)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "BINARY cursors are not supported: ask FETCH for binary results");
    if (declare->statement->kind == SYNTAX_STATEMENT_SUBSCRIBE)
        TRY(subscribe_command.compile(statement));
    else
        TRY(query_bind(statement, declare->statement->query));
    if (statement->compiled.bound.writes)
        return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "a cursor's query cannot write");
    statement->compiled.kind = FRESHET_COMMAND;
    statement->compiled.hides_columns = true;
    statement->compiled.is_subscription = false;
    statement->tag = declare_command.tag;
    statement->tag_has_count = false;
    return STATUS_OK;
}

static Status start_cursor(const FreshetStatement *declaration, FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const SyntaxStatement *syntax = declaration->syntax;
    Arena *arena = &statement->syntax_arena;
    Cursor *cursor;
    TRY(ARENA_NEW(arena, cursor, 1));
    TRY(ALLOCATED(cursor->name = arena_format(arena, "%s", syntax->name)));
    TRY(ALLOCATED(cursor->sql = arena_format(arena, "%s", syntax->declare.sql)));
    for (uint32_t i = 0; i < declaration->parameters.types.count; i++)
        TRY(parameter_store(statement, i, declaration->parameters.values[i]));
    statement->polls = true;
    TRY(statement_start(statement));
    cursor->statement = statement;
    cursor->statement_number = connection->statement_count;
    cursor->is_held = syntax->declare.is_held;
    cursor->has_ended = statement->run.batch.row_count == 0 && !statement->run.is_waiting;
    cursor->next = connection->cursors;
    connection->cursors = cursor;
    return STATUS_OK;
}

static Status run_declare(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const SyntaxStatement *syntax = statement->syntax;
    if (!syntax->declare.is_held && !block_goes_on(&connection->block))
        return error_set(&connection->error, SQLSTATE_NO_ACTIVE_TRANSACTION,
                         "DECLARE CURSOR can only be used in transaction blocks");
    if (*find_link(connection, syntax->name))
        return error_set(&connection->error, SQLSTATE_DUPLICATE_CURSOR,
                         "cursor \"%s\" already exists", syntax->name);
    FreshetStatement *query;
    size_t offset = 0;
    TRY(statement_from_text(connection, text_of(syntax->declare.sql), &offset,
                            statement->parameters.types, &query));
    if (start_cursor(statement, query) == STATUS_OK) return STATUS_OK;
    freshet_finalize(query);
    connection->error.position = 0; // It is in the cursor's own text.
    return STATUS_FAILED;
}

static Status compile_fetch(FreshetStatement *statement) {
    Compiled *compiled = &statement->compiled;
    Cursor **link;
    TRY(find_cursor(statement->connection, statement->syntax->name, &link));
    compiled->is_single_use = statement->tag_has_count = true;
    if (statement->syntax->fetch.is_move) {
        statement->tag = "MOVE";
        return STATUS_OK;
    }
    const Compiled *source = &(*link)->statement->compiled;
    compiled->kind = FRESHET_QUERY;
    compiled->names = source->names;
    compiled->types = source->types;
    TRY(LIST_UNSHARE(&statement->plan_arena, &compiled->types));
    TRY(LIST_UNSHARE(&statement->plan_arena, &compiled->names));
    LIST_EACH (name, compiled->names)
        TRY(ALLOCATED(*name = arena_format(&statement->plan_arena, "%s", *name)));
    return STATUS_OK;
}

typedef struct {
    uint64_t cursor_number;
    int64_t deadline; // For the first row of a subscription. Zero for none.
    ArenaMark mark;
} Fetch;

// A FETCH from a subscription waits for its first row, and then takes what there is.
static Status refill(FreshetStatement *statement, Cursor *cursor) {
    const Fetch *fetch = statement->run.state;
    FreshetStatement *source = cursor->statement;
    bool has_rows = source->run.row < source->run.batch.row_count;
    if (source->state != STATEMENT_BROKEN && (has_rows || cursor->has_ended)) return STATUS_OK;
    source->polls = statement->polls || statement->row_count > 0;
    source->run.deadline = statement->connection->interrupt.deadline_microseconds;
    TRY(statement_fetch(source)); // A failure may close the cursor.
    cursor->has_ended = source->run.batch.row_count == 0 && !source->run.is_waiting;
    int64_t wait = wait_until(source->run.wait_microseconds, fetch->deadline);
    statement->run.wait_microseconds = wait;
    statement->run.is_waiting =
        source->run.is_waiting && statement->polls && statement->row_count == 0 && wait != 0;
    return STATUS_OK;
}

// The rows are copied, because another statement may move or close the cursor while they are read.
static Status next_fetched(FreshetStatement *statement, Batch *batch) {
    FreshetConnection *connection = statement->connection;
    const Fetch *fetch = statement->run.state;
    uint64_t wanted = (uint64_t)statement->syntax->fetch.count - statement->row_count;
    Cursor *cursor = *find_link(connection, statement->syntax->name);
    *batch = (Batch){0};
    statement->run.is_waiting = false;
    if (wanted == 0 || !cursor || cursor->statement_number != fetch->cursor_number)
        return STATUS_OK;
    TRY(refill(statement, cursor));
    Run *source = &cursor->statement->run;
    uint32_t count = (uint32_t)MIN(wanted, source->batch.row_count - source->row);
    if (count == 0) return STATUS_OK;
    Arena *arena = &statement->run_arena;
    arena_rewind(arena, fetch->mark);
    TRY(batch_select(arena, &source->batch, rows_in_order() + source->row, count, batch));
    source->row += count;
    statement->row_count += count;
    return batch_keep(arena, batch, batch);
}

static Status run_fetch(FreshetStatement *statement) {
    Cursor **link;
    Fetch *fetch;
    TRY(statement_compile(statement)); // The name may have come to mean another cursor.
    TRY(find_cursor(statement->connection, statement->syntax->name, &link));
    TRY(ARENA_NEW(&statement->run_arena, fetch, 1));
    const FreshetStatement *source = (*link)->statement;
    int64_t timeout = source->compiled.is_subscription ? source->run.timeout_microseconds : -1;
    *fetch = (Fetch){(*link)->statement_number,
                     timeout < 0 ? 0 : clock_monotonic_microseconds() + timeout,
                     arena_mark(&statement->run_arena)};
    statement->run.state = fetch;
    if (!statement->syntax->fetch.is_move) {
        statement->run.next = next_fetched;
        return STATUS_OK;
    }
    Batch skipped;
    do TRY(next_fetched(statement, &skipped));
    while (skipped.row_count > 0);
    statement->run.is_waiting = false;
    return STATUS_OK;
}

static Status run_close(FreshetStatement *statement) {
    if (!statement->syntax->name) {
        statement->tag = "CLOSE CURSOR ALL";
        cursors_close_all(statement->connection);
        return STATUS_OK;
    }
    Cursor **link;
    TRY(find_cursor(statement->connection, statement->syntax->name, &link));
    close_cursor(link);
    return STATUS_OK;
}

const Command declare_command = {"DECLARE CURSOR", ACCESS_READ, compile_declare, run_declare};
const Command fetch_command = {"FETCH", ACCESS_NONE, compile_fetch, run_fetch};
const Command close_command = {"CLOSE CURSOR", .run = run_close};

// A statement's run: starting it inside a transaction, and moving through its rows.
#include "api/statement/statement.h"

bool statement_is_stale(const FreshetStatement *statement) {
    const FreshetConnection *connection = statement->connection;
    const Compiled *compiled = &statement->compiled;
    if (!statement->command->compile) return false;
    if (!compiled->catalog || compiled->settings_stamp != connection->settings_stamp) return true;
    if (UNLIKELY(connection->has_late_clocks) && statement->access == ACCESS_READ) return true;
    if (statement->access != ACCESS_NONE &&
        catalog_stamp(compiled->catalog) != catalog_stamp(catalog_current(connection->catalog)))
        return true;
    LIST_EACH (size, compiled->sizes) {
        uint64_t rows = table_row_count(size->table);
        if (rows < size->fewest_rows || rows > size->most_rows) return true;
    }
    return false;
}

static void end_run(FreshetStatement *statement) {
    Run *run = &statement->run;
    Compiled *compiled = &statement->compiled;
    if (run->next && compiled->executable) executable_stop(compiled->executable);
    if (statement->run_arena.size > 0) arena_reset(&statement->run_arena);
    if (statement->row_arena.size > 0) arena_reset(&statement->row_arena);
    if (run->is_pinned) storage_unpin(statement->connection->database->storage, &run->pin);
    if (compiled->is_single_use) compiled->settings_stamp = 0;
    run->next = NULL;
    run->is_pinned = run->is_waiting = false;
    run->batch = (Batch){0};
    run->row = run->row_span = 0;
    statement->state = STATEMENT_IDLE;
}

void statement_pin(FreshetStatement *statement, Version version) {
    storage_pin(statement->connection->database->storage, &statement->run.pin, version);
    statement->run.is_pinned = true;
}

static Status next_stored(FreshetStatement *statement, Batch *batch) {
    Run *run = &statement->run;
    bool has_more = run->next_stored < run->rows.batches.count;
    *batch = has_more ? run->rows.batches.items[run->next_stored++] : (Batch){0};
    return STATUS_OK;
}

RowStore *statement_store_rows(FreshetStatement *statement) {
    Run *run = &statement->run;
    run->rows = (RowStore){.arena = &statement->run_arena, .types = statement->compiled.types};
    run->next_stored = 0;
    run->next = next_stored;
    return &run->rows;
}

static Status read_batch(FreshetStatement *statement) {
    Run *run = &statement->run;
    run->row = run->row_span = 0;
    TRY(run->next(statement, &run->batch));
    if (statement->compiled.counts_results && statement->compiled.kind == FRESHET_QUERY)
        statement->row_count += run->batch.row_count;
    return STATUS_OK;
}

static Status gain_access(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    Access access = statement->access;
    TRY(block_access(connection, access, statement->tag));
    if (LIKELY(!statement_is_stale(statement))) return STATUS_OK;
    if (access == ACCESS_NONE) TRY(block_access(connection, ACCESS_CATALOG, statement->tag));
    TRY(statement_compile(statement));
    // EXECUTE may have come to name a statement that writes.
    return statement->access > access ? gain_access(statement) : STATUS_OK;
}

static Status run_command(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    Run *run = &statement->run;
    if (!statement->command->ends_failure) TRY(block_refuse_if_failed(connection));
    if (UNLIKELY(statement->parameters.unset_count > 0) && !statement->appender)
        TRY(parameters_check(statement));
    TRY(gain_access(statement));
    statement->row_count = 0;
    statement->changed_rows = -1;
    TRY(statement->command->run(statement));
    if (run->next) {
        run->transaction_time = connection->session.transaction_time;
        run->statement_time = connection->session.statement_time;
        run->deadline = connection->interrupt.deadline_microseconds;
        // A subscription must not wait inside the transaction that started it.
        bool polls = statement->polls;
        statement->polls |= statement->compiled.is_subscription;
        Status status = read_batch(statement);
        statement->polls = polls;
        TRY(status);
    }
    return block_leave(connection);
}

static Status fail(FreshetStatement *statement) {
    end_run(statement);
    if (statement->appender) appender_clear(statement->appender);
    if (statement->shape) shape_place_error(statement);
    block_fail(statement->connection);
    return STATUS_FAILED;
}

Status statement_start(FreshetStatement *statement) {
    block_enter(statement->connection);
    if (UNLIKELY(run_command(statement) != STATUS_OK)) return fail(statement);
    statement->state = STATEMENT_RUNNING;
    return STATUS_OK;
}

// Rows that stream after their transaction has ended can still draw from sequences.
static Status save_sequences(FreshetConnection *connection) {
    if (connection->block.is_open || !sequences_need_saving(connection->catalog)) return STATUS_OK;
    block_enter(connection);
    return block_commit(connection);
}

// Other statements may have run since the last batch, and now() must not change within this one.
static Status resume(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    Session *session = &connection->session;
    const Run *run = &statement->run;
    int64_t transaction_time = session->transaction_time;
    session->transaction_time = run->transaction_time;
    session->statement_time = run->statement_time;
    connection->interrupt.deadline_microseconds = run->deadline;
    Status status = context_check_interrupt(&connection->context);
    if (status == STATUS_OK) status = read_batch(statement);
    session->transaction_time = transaction_time;
    TRY(status);
    return save_sequences(connection);
}

static Status report_pending_error(FreshetStatement *statement) {
    Error *error = &statement->connection->error;
    if (statement->pending_error)
        *error = *statement->pending_error;
    else
        error_set(error, SQLSTATE_INVALID_CURSOR_STATE,
                  "the statement was ended, by a rollback or for lack of memory");
    freshet_reset(statement);
    return STATUS_FAILED;
}

Status statement_fetch(FreshetStatement *statement) {
    if (UNLIKELY(statement->state == STATEMENT_BROKEN)) return report_pending_error(statement);
    statement->state = STATEMENT_IDLE; // A rollback from within must not end it under our feet.
    if (resume(statement) != STATUS_OK) return fail(statement);
    statement->state = STATEMENT_RUNNING;
    return STATUS_OK;
}

void statement_break(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    if (statement->state != STATEMENT_RUNNING) return;
    statement->pending_error = memory_allocate(connection->context.memory, sizeof(Error), NULL);
    if (statement->pending_error) *statement->pending_error = connection->error;
    statement->state = STATEMENT_BROKEN;
}

void statements_end_after(FreshetConnection *connection, Version version) {
    for (FreshetStatement *each = connection->statements; each; each = each->next) {
        if (each->state == STATEMENT_IDLE || !each->run.is_pinned ||
            each->run.pin.version <= version)
            continue;
        end_run(each);
        each->state = STATEMENT_BROKEN;
    }
}

void freshet_reset(FreshetStatement *statement) {
    if (!statement) return;
    if (statement->appender) appender_clear(statement->appender);
    if (statement->state == STATEMENT_IDLE) return;
    memory_free(statement->pending_error);
    statement->pending_error = NULL;
    end_run(statement);
}

// Moves to the first row that the caller has not seen.
static inline FreshetResult advance(FreshetStatement *statement) {
    if (UNLIKELY(!statement)) return FRESHET_DONE;
    Run *run = &statement->run;
    if (statement->state == STATEMENT_IDLE) {
        if (statement_start(statement) != STATUS_OK) return FRESHET_ERROR;
        if (UNLIKELY(run->is_waiting && !statement->polls) &&
            statement_fetch(statement) != STATUS_OK)
            return FRESHET_ERROR;
    } else {
        run->row += run->row_span;
        if (statement->row_arena.size > 0) arena_reset(&statement->row_arena);
        if ((run->row >= run->batch.row_count || statement->state == STATEMENT_BROKEN) &&
            statement_fetch(statement) != STATUS_OK)
            return FRESHET_ERROR;
    }
    if (run->batch.row_count > 0) return FRESHET_ROW;
    if (UNLIKELY(run->is_waiting)) return FRESHET_WAITING;
    end_run(statement);
    return FRESHET_DONE;
}

FreshetResult freshet_step(FreshetStatement *statement) {
    FreshetResult result = advance(statement);
    if (result == FRESHET_ROW) statement->run.row_span = 1;
    return result;
}

FreshetResult freshet_step_batch(FreshetStatement *statement, size_t *row_count) {
    FreshetResult result = advance(statement);
    *row_count = 0;
    if (result == FRESHET_ROW)
        *row_count = statement->run.row_span = statement->run.batch.row_count - statement->run.row;
    return result;
}

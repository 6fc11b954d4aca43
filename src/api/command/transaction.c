// BEGIN, COMMIT, ROLLBACK and savepoints.
#include "api/command/command.h"

Status refuse_in_transaction(FreshetConnection *connection, const char *command) {
    const Block *block = &connection->block;
    if (block->status == FRESHET_IDLE &&
        block->first_statement_number == connection->statement_count)
        return STATUS_OK;
    return error_set(&connection->error, SQLSTATE_ACTIVE_TRANSACTION,
                     "%s cannot run inside a transaction block", command);
}

static Isolation isolation_of(SyntaxIsolation isolation) {
    if (isolation == SYNTAX_SERIALIZABLE) return SERIALIZABLE;
    return isolation == SYNTAX_REPEATABLE_READ ? REPEATABLE_READ : READ_COMMITTED;
}

static Status apply_modes(FreshetConnection *connection, const SyntaxTransaction *modes) {
    if (modes->isolation) TRY(block_set_isolation(connection, isolation_of(modes->isolation)));
    if (modes->is_read_only || modes->is_read_write)
        TRY(block_set_read_only(connection, modes->is_read_only));
    return STATUS_OK;
}

static Status run_begin(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const SyntaxTransaction *modes = &statement->syntax->transaction;
    if (modes->is_start) statement->tag = "START TRANSACTION";
    if (connection->block.status != FRESHET_IDLE)
        connection_notice(connection, SQLSTATE_ACTIVE_TRANSACTION,
                          "there is already a transaction in progress");
    connection->block.status = FRESHET_IN_TRANSACTION;
    return apply_modes(connection, modes);
}

static Status end_transaction(FreshetStatement *statement, bool commits) {
    FreshetConnection *connection = statement->connection;
    Block ended = connection->block;
    bool is_chained = statement->syntax->transaction.is_chained;
    if (ended.status == FRESHET_IDLE && is_chained)
        return error_set(&connection->error, SQLSTATE_NO_ACTIVE_TRANSACTION,
                         "%s AND CHAIN can only be used in transaction blocks",
                         statement->command->tag);
    if (ended.status == FRESHET_IDLE)
        connection_notice(connection, SQLSTATE_NO_ACTIVE_TRANSACTION,
                          "there is no transaction in progress");
    statement->tag = commits ? "COMMIT" : "ROLLBACK";
    if (commits)
        TRY(block_commit(connection));
    else
        block_rollback(connection);
    if (!is_chained) return STATUS_OK;
    block_enter(connection);
    connection->block.status = FRESHET_IN_TRANSACTION;
    connection->block.isolation = ended.isolation;
    connection->block.is_read_only = ended.is_read_only;
    return STATUS_OK;
}

static Status run_commit(FreshetStatement *statement) {
    return end_transaction(statement,
                           statement->connection->block.status != FRESHET_IN_FAILED_TRANSACTION);
}

static Status run_rollback(FreshetStatement *statement) {
    return end_transaction(statement, false);
}

static Status set_session_modes(FreshetConnection *connection, const SyntaxTransaction *modes) {
    if (modes->isolation)
        TRY(connection_set(connection, "default_transaction_isolation",
                           isolation_name(isolation_of(modes->isolation)), false));
    if (!modes->is_read_only && !modes->is_read_write) return STATUS_OK;
    return connection_set(connection, "default_transaction_read_only",
                          modes->is_read_only ? "on" : "off", false);
}

static Status run_set_transaction(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    const SyntaxTransaction *modes = &statement->syntax->transaction;
    if (modes->is_for_session) return set_session_modes(connection, modes);
    if (!block_goes_on(&connection->block))
        connection_notice(connection, SQLSTATE_NO_ACTIVE_TRANSACTION,
                          "SET TRANSACTION can only be used in transaction blocks");
    return apply_modes(connection, modes);
}

static Status run_savepoint(FreshetStatement *statement) {
    return block_savepoint(statement->connection, statement->syntax->name);
}

static Status run_release(FreshetStatement *statement) {
    return block_release(statement->connection, statement->syntax->name);
}

static Status run_rollback_to(FreshetStatement *statement) {
    return block_rollback_to(statement->connection, statement->syntax->name);
}

// The statement's access has taken the turn, which locks every table against writers.
static Status run_lock(FreshetStatement *statement) {
    if (!block_goes_on(&statement->connection->block))
        return error_set(&statement->connection->error, SQLSTATE_NO_ACTIVE_TRANSACTION,
                         "LOCK TABLE can only be used in transaction blocks");
    LIST_EACH (name, statement->syntax->drop.names) {
        const Relation *relation;
        TRY(task_find_relation(statement_running(statement), *name, &relation));
    }
    return STATUS_OK;
}

const Command lock_command = {"LOCK TABLE", ACCESS_WRITE, .run = run_lock};
const Command begin_command = {"BEGIN", .run = run_begin};
const Command commit_command = {"COMMIT", .run = run_commit, .ends_failure = true};
const Command rollback_command = {"ROLLBACK", .run = run_rollback, .ends_failure = true};
const Command set_transaction_command = {"SET", .run = run_set_transaction};
const Command savepoint_command = {"SAVEPOINT", .run = run_savepoint};
const Command release_command = {"RELEASE", .run = run_release};
const Command rollback_to_command = {"ROLLBACK", .run = run_rollback_to, .ends_failure = true};

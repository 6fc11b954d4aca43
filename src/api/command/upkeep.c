// REFRESH, ANALYZE, VACUUM, CHECKPOINT, BACKUP, and the check of a whole database.
#include "api/command/command.h"
#include "api/define/define.h"

static Status run_refresh(FreshetStatement *statement) {
    const SyntaxUpkeep *upkeep = &statement->syntax->upkeep;
    Definer definer = definer_begin(statement_running(statement));
    const Relation *view;
    TRY(task_find_materialized_view(definer.task, upkeep->tables.items[0], &view));
    if (upkeep->has_no_data)
        return error_set(definer.error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "a materialized view cannot be emptied");
    ViewWork work = task_view_work(definer.task);
    TRY(view_refresh(&work, view));
    return definer_settle(&definer);
}

// Statistics follow the data, and space is reclaimed, unasked. What is left is to plan afresh.
static Status run_analyze(FreshetStatement *statement) {
    LIST_EACH (name, statement->syntax->upkeep.tables) {
        const Relation *relation;
        TRY(task_find_relation(statement_running(statement), *name, &relation));
    }
    statement->connection->settings_stamp++;
    return STATUS_OK;
}

static Status run_vacuum(FreshetStatement *statement) {
    TRY(refuse_in_transaction(statement->connection, "VACUUM"));
    TRY(run_analyze(statement));
    TRY(block_take_turn(statement->connection));
    return transaction_vacuum(statement->connection->transaction);
}

static Status run_checkpoint(FreshetStatement *statement) {
    TRY(block_take_turn(statement->connection));
    transaction_request_checkpoint(statement->connection->transaction);
    return STATUS_OK;
}

static Status run_backup(FreshetStatement *statement) {
    FreshetConnection *connection = statement->connection;
    TRY(refuse_in_transaction(connection, "BACKUP"));
    TRY(block_take_turn(connection));
    return transaction_back_up(connection->transaction, connection->context.files,
                               statement->syntax->name);
}

const Command refresh_command = {"REFRESH MATERIALIZED VIEW", ACCESS_WRITE, .run = run_refresh};
const Command analyze_command = {"ANALYZE", ACCESS_CATALOG, .run = run_analyze};
const Command vacuum_command = {"VACUUM", ACCESS_CATALOG, .run = run_vacuum};
const Command checkpoint_command = {"CHECKPOINT", .run = run_checkpoint};
const Command backup_command = {"BACKUP", .run = run_backup};

// Damage is reported, and the check goes on. Any other failure ends it.
static Status note_fault(FreshetConnection *connection, Status status, uint32_t *fault_count) {
    if (status == STATUS_OK) return STATUS_OK;
    if (!error_is(&connection->error, "XX")) return STATUS_FAILED;
    connection_notify(connection, &connection->error);
    ++*fault_count;
    return STATUS_OK;
}

static Status check_database(Task task) {
    FreshetConnection *connection = task.connection;
    uint32_t fault_count = 0;
    TRY(block_refuse_if_failed(connection));
    TRY(block_take_turn(connection));
    TRY(note_fault(connection, transaction_check_storage(connection->transaction), &fault_count));
    ViewWork work = task_view_work(task);
    RelationList relations = catalog_relations(task_catalog(task));
    LIST_EACH (view, relations) {
        if ((*view)->kind != RELATION_MATERIALIZED_VIEW || (*view)->is_building) continue;
        TRY(note_fault(connection, view_verify(&work, *view), &fault_count));
        arena_reset(task.arena);
    }
    if (fault_count == 0) return block_leave(connection);
    Error last = connection->error;
    if (fault_count == 1)
        return error_set(&connection->error, SQLSTATE_DATA_CORRUPTED, "%s", last.message);
    return error_set(&connection->error, SQLSTATE_DATA_CORRUPTED,
                     "the check found %u faults, the last being: %s", fault_count, last.message);
}

FreshetResult freshet_check(FreshetConnection *connection) {
    Arena arena = {.context = &connection->context};
    block_enter(connection);
    Status status = check_database((Task){connection, &arena});
    arena_release(&arena);
    if (status == STATUS_OK) return FRESHET_OK;
    block_fail(connection);
    return FRESHET_ERROR;
}

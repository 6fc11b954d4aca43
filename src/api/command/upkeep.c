// REFRESH, ANALYZE, VACUUM, CHECKPOINT and BACKUP.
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

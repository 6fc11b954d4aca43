#include "api/session/block.h"

#include "api/command/command.h"
#include "api/feed/feed.h"
#include "api/reference/foreign_key.h"

void block_enter(FreshetConnection *connection) {
    Interrupt *interrupt = &connection->interrupt;
    const Settings *settings = &connection->settings;
    atomic_store_explicit(&interrupt->is_canceled, false, memory_order_relaxed);
    atomic_store_explicit(&interrupt->work_total, 0, memory_order_relaxed);
    atomic_store_explicit(&interrupt->work_done, 0, memory_order_relaxed);
    int64_t timeout = setting_number(settings, SETTING_STATEMENT_TIMEOUT);
    interrupt->deadline_microseconds = timeout ? clock_monotonic_microseconds() + timeout : 0;
    connection->session.statement_time = database_now(connection->database);
    connection->statement_count++;
    block_open(connection);
}

void block_open(FreshetConnection *connection) {
    const Settings *settings = &connection->settings;
    Block *block = &connection->block;
    if (block->is_open) return;
    block->is_open = true;
    block->first_statement_number = connection->statement_count;
    block->isolation = (Isolation)setting_number(settings, SETTING_DEFAULT_ISOLATION);
    block->is_read_only = setting_number(settings, SETTING_DEFAULT_READ_ONLY);
    connection->session.transaction_time = connection->session.statement_time;
}

Status block_refuse_if_failed(FreshetConnection *connection) {
    if (LIKELY(connection->block.status != FRESHET_IN_FAILED_TRANSACTION)) return STATUS_OK;
    return error_set(&connection->error, SQLSTATE_IN_FAILED_TRANSACTION,
                     "current transaction is aborted, commands ignored until end of transaction "
                     "block");
}

static void mark_storage(FreshetConnection *connection, NamedSavepoint *savepoint) {
    savepoint->storage = transaction_savepoint(connection->transaction);
    savepoint->version = transaction_version(connection->transaction);
}

static int64_t lock_timeout(const FreshetConnection *connection) {
    int64_t timeout = setting_number(&connection->settings, SETTING_LOCK_TIMEOUT);
    return timeout ? timeout : -1;
}

static bool is_repeating(const Block *block) {
    return block->has_snapshot && block->isolation != READ_COMMITTED;
}

static Status take_turn(FreshetConnection *connection, int64_t timeout, bool keeps_snapshot) {
    Transaction *transaction = connection->transaction;
    if (transaction_has_turn(transaction)) return STATUS_OK;
    TRY(transaction_take_turn(transaction, timeout, keeps_snapshot));
    Block *block = &connection->block;
    block->turn_version = transaction_version(transaction);
    for (NamedSavepoint *each = block->savepoints; each; each = each->earlier)
        mark_storage(connection, each);
    return STATUS_OK;
}

Status block_take_turn(FreshetConnection *connection) {
    TRY(take_turn(connection, lock_timeout(connection), is_repeating(&connection->block)));
    return catalog_access_refresh(connection->catalog);
}

Status block_try_turn(FreshetConnection *connection) {
    TRY(take_turn(connection, 0, false));
    return catalog_access_refresh(connection->catalog);
}

Status block_access(FreshetConnection *connection, Access access, const char *tag) {
    if (access == ACCESS_NONE) return STATUS_OK;
    Block *block = &connection->block;
    bool keeps_snapshot = is_repeating(block);
    if (access == ACCESS_WRITE) {
        if (UNLIKELY(block->is_read_only))
            return error_set(&connection->error, SQLSTATE_READ_ONLY_TRANSACTION,
                             "cannot execute %s in a read-only transaction", tag);
        TRY(take_turn(connection, lock_timeout(connection), keeps_snapshot));
    } else if (!keeps_snapshot) {
        transaction_take_snapshot(connection->transaction);
    }
    TRY(catalog_access_refresh(connection->catalog));
    connection->has_late_clocks = false;
    if (access == ACCESS_CATALOG) return STATUS_OK;
    block->has_snapshot = true;
    if (LIKELY(connection->session.statement_time < connection->next_tick &&
               connection->tick_stamp == catalog_stamp(catalog_current(connection->catalog))))
        return STATUS_OK;
    return clocks_catch_up(connection, keeps_snapshot);
}

static void pop_savepoints(Block *block, const NamedSavepoint *kept) {
    while (block->savepoints != kept) {
        NamedSavepoint *savepoint = block->savepoints;
        block->savepoints = savepoint->earlier;
        memory_free(savepoint);
    }
}

static void restore_settings(FreshetConnection *connection, const SettingValue *newest) {
    if (LIKELY(connection->settings.newest == newest)) return;
    settings_pop_to(&connection->settings, newest);
    connection_apply_settings(connection);
}

void block_commit_settings(FreshetConnection *connection) {
    Settings *settings = &connection->settings;
    if (LIKELY(settings->newest == settings->committed)) return;
    bool changes = false;
    for (const SettingValue *each = settings->newest; each != settings->committed;
         each = each->earlier)
        changes |= each->is_local && each->id != SETTING_CUSTOM;
    settings_commit(settings);
    if (changes) connection_apply_settings(connection);
}

static void close_block(FreshetConnection *connection) {
    Block *block = &connection->block;
    pop_savepoints(block, NULL);
    block->status = FRESHET_IDLE;
    block->is_open = block->has_snapshot = false;
    catalog_access_end_statement(connection->catalog);
}

static void undo_everything(FreshetConnection *connection) {
    Block *block = &connection->block;
    if (block->is_open) cursors_close_since(connection, block->first_statement_number);
    if (transaction_has_turn(connection->transaction))
        statements_end_after(connection, block->turn_version);
    transaction_rollback(connection->transaction);
    catalog_access_rolled_back(connection->catalog);
    restore_settings(connection, connection->settings.committed);
}

void block_rollback(FreshetConnection *connection) {
    undo_everything(connection);
    close_block(connection);
}

static Status commit_storage(FreshetConnection *connection, bool waits_for_sync) {
    Transaction *transaction = connection->transaction;
    if (UNLIKELY(sequences_need_saving(connection->catalog))) {
        TRY(take_turn(connection, lock_timeout(connection), false));
        TRY(sequences_save(connection->catalog));
        TRY(transaction_end_statement(transaction));
    }
    bool has_turn = transaction_has_turn(transaction);
    if (has_turn) TRY(retention_advance(connection));
    if (UNLIKELY(has_turn && connection->database->feeds)) TRY(feeds_note_writes(connection));
    catalog_access_end_statement(connection->catalog);
    if (transaction_commit(transaction, waits_for_sync) != STATUS_OK) {
        if (has_turn) statements_end_after(connection, connection->block.turn_version);
        return STATUS_FAILED;
    }
    if (UNLIKELY(has_turn && connection->database->feeds)) feeds_wake(connection->database);
    return STATUS_OK;
}

Status block_commit(FreshetConnection *connection) { return block_commit_step(connection, true); }

Status block_commit_step(FreshetConnection *connection, bool may_wait) {
    bool waits = may_wait && setting_number(&connection->settings, SETTING_SYNCHRONOUS_COMMIT);
    if (UNLIKELY(commit_storage(connection, waits) != STATUS_OK)) {
        block_rollback(connection);
        return STATUS_FAILED;
    }
    catalog_access_committed(connection->catalog);
    if (UNLIKELY(connection->cursors)) cursors_close_unheld(connection);
    block_commit_settings(connection);
    close_block(connection);
    return STATUS_OK;
}

Status block_leave(FreshetConnection *connection) {
    if (!block_goes_on(&connection->block)) return block_commit(connection);
    // The next statement takes a new snapshot, so this one need not hold back reclamation.
    if (!is_repeating(&connection->block) && !transaction_has_turn(connection->transaction))
        transaction_rollback(connection->transaction);
    catalog_access_end_statement(connection->catalog);
    return STATUS_OK;
}

static void undo_to(FreshetConnection *connection, const NamedSavepoint *savepoint) {
    cursors_close_since(connection, savepoint->statement_number);
    if (transaction_has_turn(connection->transaction)) {
        statements_end_after(connection, savepoint->version);
        transaction_rollback_to(connection->transaction, savepoint->storage);
        catalog_access_rolled_back(connection->catalog);
    }
    restore_settings(connection, savepoint->settings);
    connection->block.is_read_only = savepoint->is_read_only;
}

void block_fail(FreshetConnection *connection) {
    Block *block = &connection->block;
    if (block->status == FRESHET_IDLE) {
        block_rollback(connection);
        return;
    }
    if (block->savepoints)
        undo_to(connection, block->savepoints);
    else
        undo_everything(connection);
    block->status = FRESHET_IN_FAILED_TRANSACTION;
    catalog_access_end_statement(connection->catalog);
}

Status block_set_isolation(FreshetConnection *connection, Isolation isolation) {
    Block *block = &connection->block;
    if (isolation != block->isolation && (block->has_snapshot || block->savepoints))
        return error_set(&connection->error, SQLSTATE_ACTIVE_TRANSACTION,
                         "SET TRANSACTION ISOLATION LEVEL must be called before any query");
    block->isolation = isolation;
    return STATUS_OK;
}

Status block_set_read_only(FreshetConnection *connection, bool is_read_only) {
    Block *block = &connection->block;
    if (block->is_read_only && !is_read_only && (block->has_snapshot || block->savepoints))
        return error_set(&connection->error, SQLSTATE_ACTIVE_TRANSACTION,
                         "transaction read-write mode must be set before any query");
    block->is_read_only = is_read_only;
    return STATUS_OK;
}

static Status require_block(FreshetConnection *connection, const char *command) {
    if (connection->block.status != FRESHET_IDLE) return STATUS_OK;
    return error_set(&connection->error, SQLSTATE_NO_ACTIVE_TRANSACTION,
                     "%s can only be used in transaction blocks", command);
}

Status block_savepoint(FreshetConnection *connection, const char *name) {
    TRY(require_block(connection, "SAVEPOINT"));
    Block *block = &connection->block;
    size_t size = strlen(name) + 1;
    NamedSavepoint *savepoint =
        memory_allocate(connection->context.memory, sizeof *savepoint + size, &connection->error);
    TRY(ALLOCATED(savepoint));
    *savepoint = (NamedSavepoint){.earlier = block->savepoints,
                                  .settings = connection->settings.newest,
                                  .statement_number = connection->statement_count,
                                  .is_read_only = block->is_read_only};
    memcpy(savepoint->name, name, size);
    if (transaction_has_turn(connection->transaction)) mark_storage(connection, savepoint);
    block->savepoints = savepoint;
    return STATUS_OK;
}

static Status find_savepoint(FreshetConnection *connection, const char *name,
                             const NamedSavepoint **savepoint) {
    for (*savepoint = connection->block.savepoints; *savepoint;
         *savepoint = (*savepoint)->earlier) {
        if (name_equal((*savepoint)->name, name)) return STATUS_OK;
    }
    return error_set(&connection->error, SQLSTATE_INVALID_SAVEPOINT,
                     "savepoint \"%s\" does not exist", name);
}

Status block_release(FreshetConnection *connection, const char *name) {
    const NamedSavepoint *savepoint;
    TRY(require_block(connection, "RELEASE SAVEPOINT"));
    TRY(find_savepoint(connection, name, &savepoint));
    pop_savepoints(&connection->block, savepoint->earlier);
    return STATUS_OK;
}

Status block_rollback_to(FreshetConnection *connection, const char *name) {
    const NamedSavepoint *savepoint;
    TRY(require_block(connection, "ROLLBACK TO SAVEPOINT"));
    TRY(find_savepoint(connection, name, &savepoint));
    pop_savepoints(&connection->block, savepoint);
    undo_to(connection, savepoint);
    connection->block.status = FRESHET_IN_TRANSACTION;
    return STATUS_OK;
}

Status block_finish_writes(FreshetConnection *connection, Arena *arena, Version since) {
    Task task = {connection, arena};
    TRY(transaction_end_statement(connection->transaction));
    if (catalog_has_foreign_keys(catalog_current(connection->catalog)))
        TRY(foreign_keys_enforce(task, since));
    ViewWork work = task_view_work(task);
    return view_maintain_all(&work, since);
}

FreshetTransactionStatus freshet_transaction_status(const FreshetConnection *connection) {
    return connection->block.status;
}

void freshet_group_begin(FreshetConnection *connection) { connection->block.is_grouping = true; }

FreshetResult freshet_group_end(FreshetConnection *connection) {
    connection->block.is_grouping = false;
    if (!connection->block.is_open) return FRESHET_OK;
    connection->interrupt.deadline_microseconds = 0;
    return block_leave(connection) == STATUS_OK ? FRESHET_OK : FRESHET_ERROR;
}

void freshet_fail_transaction(FreshetConnection *connection) { block_fail(connection); }

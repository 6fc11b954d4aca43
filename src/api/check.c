// The check of a whole database: storage, and each materialized view against its query.
#include "api/command/command.h"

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

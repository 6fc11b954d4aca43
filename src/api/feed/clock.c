// Moves the clocks of time windows. There is no thread for it: whoever is about to read a view, or
// waits on one, first commits the ticks that are due.
#include "api/feed/feed.h"
#include "api/session/block.h"
#include "api/task.h"

static Status find_next_tick(FreshetConnection *connection) {
    Arena arena = {.context = &connection->context};
    ViewWork work = task_view_work((Task){connection, &arena});
    Status status = view_next_tick(&work, &connection->next_tick);
    arena_release(&arena);
    connection->tick_stamp =
        status == STATUS_OK ? catalog_stamp(catalog_current(connection->catalog)) : 0;
    return status;
}

static Status advance_clocks(FreshetConnection *connection, int64_t now) {
    Arena arena = {.context = &connection->context};
    ViewWork work = task_view_work((Task){connection, &arena});
    Version since = transaction_version(connection->transaction);
    transaction_advance(connection->transaction);
    Status status = view_advance_clocks(&work, now);
    if (status == STATUS_OK) status = block_finish_writes(connection, &arena, since);
    arena_release(&arena);
    return status;
}

static Status commit_tick(FreshetConnection *keeper) {
    TRY(block_try_turn(keeper));
    TRY(find_next_tick(keeper));
    int64_t now = keeper->session.statement_time;
    if (now >= keeper->next_tick) TRY(advance_clocks(keeper, now));
    return block_commit(keeper);
}

// The database's own connection commits, since the caller may be inside a transaction. If a writer
// has the turn, or the tick fails, the clocks stay behind.
void clocks_tick(FreshetDatabase *database) {
    pthread_mutex_lock(&database->keeper_lock);
    block_enter(database->keeper);
    if (commit_tick(database->keeper) != STATUS_OK) block_rollback(database->keeper);
    pthread_mutex_unlock(&database->keeper_lock);
}

Status clocks_catch_up(FreshetConnection *connection, bool keeps_snapshot) {
    int64_t now = connection->session.statement_time;
    TRY(find_next_tick(connection));
    if (now >= connection->next_tick && transaction_has_turn(connection->transaction)) {
        TRY(advance_clocks(connection, now));
        TRY(find_next_tick(connection));
        connection->tick_stamp = 0; // A rollback would put the clocks back.
    } else if (now >= connection->next_tick && !keeps_snapshot) {
        clocks_tick(connection->database);
        transaction_take_snapshot(connection->transaction);
        TRY(catalog_access_refresh(connection->catalog));
        TRY(find_next_tick(connection));
    }
    // A repeatable transaction sees the windows as they were at its snapshot.
    connection->has_late_clocks = now >= connection->next_tick && !keeps_snapshot;
    return STATUS_OK;
}

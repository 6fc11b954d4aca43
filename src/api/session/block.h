// session/block.h: transactions as SQL sees them, above storage's.
// Every statement lies between block_enter and either block_leave or block_fail. An error undoes
// all since the latest savepoint at once, so a statement needs no savepoint of its own, and a
// failed transaction with no savepoint frees the writer's turn.
#pragma once

#include "api/session/connection.h"

typedef enum {
    ACCESS_NONE,
    ACCESS_CATALOG, // To prepare: it does not fix the snapshot of a repeatable transaction.
    ACCESS_READ,
    ACCESS_WRITE,
} Access;

// Starts the clock of a statement, and opens a transaction if there is none.
void block_enter(FreshetConnection *connection);
void block_open(FreshetConnection *connection); // Only the second half of that.
// Gets the snapshot, the turn and the catalog. `tag` names the statement in errors.
Status block_access(FreshetConnection *connection, Access access, const char *tag);
// For upkeep, which needs the turn but changes no data. Trying does not wait.
Status block_take_turn(FreshetConnection *connection);
Status block_try_turn(FreshetConnection *connection);
// Commits, unless a transaction or group goes on. After a failure, the caller calls block_fail.
Status block_leave(FreshetConnection *connection);
void block_fail(FreshetConnection *connection);
Status block_refuse_if_failed(FreshetConnection *connection);
// Whether the transaction outlasts the present statement.
static inline bool block_goes_on(const Block *block) {
    return block->status != FRESHET_IDLE || block->is_grouping;
}

// These end the transaction, even when they fail.
Status block_commit(FreshetConnection *connection);
Status block_commit_step(FreshetConnection *connection, bool may_wait); // False skips the sync.
void block_rollback(FreshetConnection *connection);
void block_commit_settings(FreshetConnection *connection);

Status block_set_isolation(FreshetConnection *connection, Isolation isolation);
Status block_set_read_only(FreshetConnection *connection, bool is_read_only);

Status block_savepoint(FreshetConnection *connection, const char *name);
Status block_release(FreshetConnection *connection, const char *name);
Status block_rollback_to(FreshetConnection *connection, const char *name);

// Ends a statement's writes, which came after `since`: checks keys, applies the actions of foreign
// keys, and brings the views up to date.
Status block_finish_writes(FreshetConnection *connection, Arena *arena, Version since);

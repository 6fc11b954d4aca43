// storage/storage.h: a database's stored state, and transactions on it.
// - One writer at a time holds the turn. Readers never wait.
// - Every write carries a Version from one rising counter, and a transaction may use several.
//   Reading at a version sees exactly the writes up to it. Snapshots, "before and after the
//   pending changes" and change cursors are therefore all just versions.
// - Rolling back undoes writes in place, needs no memory, and cannot fail.
#pragma once

#include "base/file.h"

typedef uint64_t Version;
typedef struct Storage Storage;
typedef struct Transaction Transaction;

// A NULL path keeps everything in memory. `context->memory` must outlive the storage.
Status storage_open(Context *context, const FileSystem *files, const char *path, Storage **storage);
// Whether the path holds a database, for callers that must not create one.
Status storage_exists(Context *context, const FileSystem *files, const char *path, bool *exists);
// Checkpoints if that is worthwhile. The storage is gone even on failure.
Status storage_close(Storage *storage, Context *context);
const char *storage_temporary_directory(const Storage *storage);
const FileSystem *storage_files(const Storage *storage);

// A connection keeps one of these for all its transactions, so that starting one allocates nothing.
Status transaction_create(Storage *storage, Context *context, Transaction **transaction);
void transaction_destroy(Transaction *transaction); // Rolls back.
Storage *transaction_storage(const Transaction *transaction);

// Starts a transaction if none is open, and moves its snapshot to the latest visible commit.
// Does nothing while it holds the turn.
void transaction_take_snapshot(Transaction *transaction);

// What to read at, to see the snapshot and all the transaction's own writes.
Version transaction_version(const Transaction *transaction);

// Waits for the turn (55P03 after the timeout; zero only tries, negative waits for ever), then
// moves the snapshot to the latest commit. With `keeps_snapshot`, having to move it is 40001.
Status transaction_take_turn(Transaction *transaction, int64_t timeout_microseconds,
                             bool keeps_snapshot);
bool transaction_has_turn(const Transaction *transaction);

// Later writes get a new version, so reads at the old one do not see them. Needs the turn, and
// comes before the first write.
Version transaction_advance(Transaction *transaction);

// Checks what only a whole statement can satisfy: unique keys, which an UPDATE may swap.
Status transaction_end_statement(Transaction *transaction);

typedef struct {
    uint64_t words[4];
} Savepoint;
Savepoint transaction_savepoint(const Transaction *transaction);
void transaction_rollback_to(Transaction *transaction, Savepoint savepoint);

// Both end the transaction, and free its snapshot and the turn. A failed commit rolls back.
Status transaction_commit(Transaction *transaction, bool waits_for_sync);
void transaction_rollback(Transaction *transaction);

// Keeps a version that is readable now readable until it is unpinned, whatever transactions do.
// Open results and subscriptions hold one. The caller owns the struct, which must not move.
typedef struct VersionPin {
    Version version;
    struct VersionPin *previous, *next;
} VersionPin;
void storage_pin(Storage *storage, VersionPin *pin, Version version);
void storage_unpin(Storage *storage, VersionPin *pin);
Version storage_visible_version(const Storage *storage); // Of the latest commit that readers see.

// Returns once a commit later than `after` is visible, or at the timeout (negative for none).
// Fails only if the statement is interrupted.
Status storage_wait_for_commit(Storage *storage, Context *context, Version after,
                               int64_t timeout_microseconds);

// The rest need the turn.
// Makes the commit write a checkpoint, which empties the log.
void transaction_request_checkpoint(Transaction *transaction);
// Verifies every checksum, and each index against its table. Fails with XX001 or XX002.
Status transaction_check_storage(Transaction *transaction);
// Commits, reclaims all that no reader needs, and gives the free space back to the file system.
// It ends the transaction even on failure.
Status transaction_vacuum(Transaction *transaction);
// Commits, and copies the database as of then into a directory that is new or empty. Others may
// write while it copies. It ends the transaction even on failure.
Status transaction_back_up(Transaction *transaction, const FileSystem *files, const char *path);

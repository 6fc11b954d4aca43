// storage/disk/redo.h: a transaction's writes, as records that the log keeps and recovery repeats.
// A large change is committed by a checkpoint instead, so that what it wrote is written once.
#pragma once

#include "storage/state.h"

// These numbers are stored in database files.
typedef enum {
    REDO_TARGET = 1, // The table and the version of the records that follow.
    REDO_INSERT,
    REDO_DELETE,
    REDO_UPDATE,
    REDO_TRUNCATE,
    REDO_CURSOR,
    REDO_CREATE_TABLE, // A target that is new.
    REDO_CREATE_INDEX,
    REDO_CLUSTER,
    REDO_DROP,
} RedoKind;

Status redo_insert(Transaction *transaction, const Table *table, const Text *rows, uint32_t count);
Status redo_delete(Transaction *transaction, const Table *table, RowId id);
Status redo_update(Transaction *transaction, const Table *table, RowId id, Text row);
Status redo_truncate_table(Transaction *transaction, const Table *table);
Status redo_cursor(Transaction *transaction, const Table *table, uint64_t owner, Version version);
Status redo_create_table(Transaction *transaction, const Table *table);
Status redo_create_index(Transaction *transaction, const Index *index);
Status redo_cluster(Transaction *transaction, const Table *table);           // On its only index.
Status redo_drop(Transaction *transaction, const Table *table, ObjectId id); // It, or an index.

void redo_truncate(Transaction *transaction, size_t size);    // Forgets the records past this size.
Status redo_commit(Transaction *transaction, bool will_sync); // Appends them to the log.

// Repeats and commits the records of one frame.
Status redo_replay(Transaction *transaction, Version commit, Text records);

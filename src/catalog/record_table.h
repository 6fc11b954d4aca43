// catalog/record_table.h: a stored table of byte strings by integer key, for one connection's use.
// It reads at the transaction's version, and writes like any other table.
#pragma once

#include "storage/scan.h"

typedef struct {
    Transaction *transaction;
    Table *table;
    Arena *arena;        // Holds the cursor.
    IndexCursor *cursor; // Starts as NULL.
} RecordTable;

Status record_table_create(Arena *arena, Transaction *transaction, Table **table);
bool record_table_is_sound(const Table *table); // Whether it is such a table. Takes NULL.

// The record lasts until the visitor returns.
typedef Status RecordVisitor(int64_t key, Text record, void *state);
// Visits the keys from `low` to `high` inclusive, in order. A row that is not where the index
// says is damage, as is one with a NULL.
Status record_table_visit(RecordTable *records, int64_t low, int64_t high, RecordVisitor *visit,
                          void *state);
Status record_table_put(RecordTable *records, int64_t key, Text record);
Status record_table_delete(RecordTable *records, int64_t key); // The key may be missing.

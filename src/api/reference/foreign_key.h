// reference/foreign_key.h: enforces foreign keys, from the changes that a statement made.
// The actions run first, each a statement of its own. Then plans over the net changes look for a
// row that lacks its referenced row. With one writer at a time, nothing needs a lock.
#pragma once

#include "api/task.h"

// A scan of changes cannot tell an update from a delete and an insert, so writes report theirs.
void foreign_keys_begin_write(FreshetConnection *connection);
Status foreign_keys_observe_updates(void *connection, const Relation *leaf, const RowId *old_ids,
                                    const Batch *new_rows);

Status foreign_keys_enforce(Task task, Version since);
// Checks all the rows.
Status foreign_key_validate(Task task, const Relation *relation, const ForeignKey *key);
void foreign_keys_forget(FreshetConnection *connection);

// Whether a partition has the key only because its parent does.
bool foreign_key_is_inherited(const Catalog *catalog, const Relation *relation,
                              const ForeignKey *key);

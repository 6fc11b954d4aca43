// catalog/store.h: where a database keeps its catalogs, and how a connection gets the right one.
// Storage is the authority: each change writes a new stamp there, and a transaction's catalog is
// the one with the stamp that it reads. Snapshots, rollback and recovery then need no other help.
#pragma once

#include "catalog/catalog.h"

typedef struct CatalogStore CatalogStore;

// Loads the catalog, or gives a new database its first. Temporary relations do not survive this.
Status catalog_store_open(Context *context, Storage *storage, CatalogStore **store);
void catalog_store_close(CatalogStore *store); // After every access and catalog is released.

// The context and transaction are the connection's own, and outlast the access.
Status catalog_access_create(CatalogStore *store, Context *context, Transaction *transaction,
                             CatalogAccess **access);
void catalog_access_destroy(CatalogAccess *access);

// Makes catalog_current what the transaction sees now. It follows every move of the snapshot and
// every rollback, and costs two loads when nothing has changed.
Status catalog_access_refresh(CatalogAccess *access);
void catalog_access_end_statement(CatalogAccess *access);
void catalog_access_committed(CatalogAccess *access);
void catalog_access_rolled_back(CatalogAccess *access); // Wholly, or to a savepoint.

// A sequence's value is shared by all transactions at once, and never rolls back. It is made
// durable with the commit of a transaction that used it.
Status sequence_next(CatalogAccess *access, const Relation *sequence, int64_t *value);
Status sequence_set(CatalogAccess *access, const Relation *sequence, int64_t value, bool is_used);
// The value that this connection last got from it. Fails with 55000 if there is none.
Status sequence_current(CatalogAccess *access, const Relation *sequence, int64_t *value);
// Gives the last value, and returns whether it was handed out.
bool sequence_peek(CatalogAccess *access, const Relation *sequence, int64_t *value);
void sequences_forget_values(CatalogAccess *access); // Those that sequence_current gives.
bool sequences_need_saving(const CatalogAccess *access);
Status sequences_save(CatalogAccess *access); // Just before a commit. Needs the turn.

// storage/table.h: stored tables and their indexes, in either layout, and writes to them.
// Creating and dropping are transactional. A handle lasts as long as any snapshot that sees it.
// Writes need the turn, come from the transaction's thread, and carry its current version. After
// a failed write, the caller rolls back to a savepoint.
#pragma once

#include "expression/expression.h"
#include "storage/storage.h"

typedef struct Table Table;
typedef struct Index Index;
typedef uint64_t ObjectId; // Of a table or an index. Never reused after a commit.
typedef int64_t RowId;     // Survives sealing and compaction. An update may or may not change it.

// The catalog's own table is the first that a new database creates.
enum { FIRST_OBJECT_ID = 1 };

// A table's column at position p has id p + 1 in stored expressions.
static inline ColumnId stored_column_id(uint32_t position) { return position + 1; }

typedef struct {
    const Expression *expression; // Most often a bare column.
    Direction direction;
} IndexKey;

typedef struct {
    const char *name; // For errors.
    LIST(IndexKey) keys;
    NumberList included;
    const Expression *predicate; // Of a partial index, else NULL.
    bool is_unique;
    bool nulls_collide; // NULLS NOT DISTINCT.
} IndexLayout;

typedef struct {
    TypeList types;
    // NULL for sealed row groups with a tail. Else the rows lie in a tree on this unique key of
    // bare columns, which may be empty, and are updated in place. That suits tables that churn.
    const IndexLayout *clustering;
    bool is_temporary; // Never logged or checkpointed.
} TableLayout;

Status table_create(Transaction *transaction, const TableLayout *layout, Table **table);
Status table_drop(Transaction *transaction, Table *table); // With its indexes.
Table *table_find(Transaction *transaction, ObjectId id);  // NULL if there is none.
ObjectId table_id(const Table *table);
Index *table_clustering_index(const Table *table); // NULL unless it is clustered.

// Builds from the table's rows, in parallel. It serves reads at any version that is still readable,
// though slowly if rows were deleted or updated between that version and its creation.
Status index_create(Transaction *transaction, Table *table, const IndexLayout *layout,
                    Index **index);
Status index_drop(Transaction *transaction, Index *index);
Index *index_find(Transaction *transaction, ObjectId id);
ObjectId index_id(const Index *index);

// Whether an object that was found by a stored id is what the finder takes it for.
bool table_has_column(const Table *table, uint32_t position, Type type);
uint32_t table_column_count(const Table *table);
bool index_has_layout(const Index *index, const Table *table,
                      const IndexLayout *layout); // Takes NULL.

// Builds an index while others write. The first two need a snapshot that sees the table, and no
// turn. Catching up moves the index on to the snapshot, and says how many rows that took. Finishing
// needs the turn, catches up once more, and is then like index_create.
typedef struct IndexBuild IndexBuild;
Status index_build_start(Transaction *transaction, Table *table, const IndexLayout *layout,
                         IndexBuild **build);
Status index_build_catch_up(Transaction *transaction, IndexBuild *build, uint64_t *row_count);
Status index_build_finish(Transaction *transaction, IndexBuild *build, Index **index);
void index_build_destroy(IndexBuild *build, Context *context); // Finished or not. Takes NULL.

// `rows` has all the table's columns. A duplicate key fails with 23505, here or at the statement's
// end. `ids` may be NULL.
Status table_insert(Transaction *transaction, Table *table, const Batch *rows, RowId *ids);
// A row that the current version already deleted or updated is skipped. `was_done` says which were
// not, and may be NULL.
Status table_delete(Transaction *transaction, Table *table, const RowId *ids, uint32_t count,
                    bool *was_done);
Status table_update(Transaction *transaction, Table *table, const RowId *ids, const Batch *rows,
                    bool *was_done);
Status table_truncate(Transaction *transaction, Table *table); // Its changes can still be scanned.

// Inserts from many threads, sealing row groups as it goes, and keeps the rows in morsel order.
// Morsels are numbered from zero, begun in order, and each is ended even if it has no rows.
typedef struct TableLoader TableLoader;
Status table_loader_create(Transaction *transaction, Table *table, TableLoader **loader);
Status table_loader_append(TableLoader *loader, Context *context, size_t morsel, const Batch *rows);
Status table_loader_end_morsel(TableLoader *loader, Context *context, size_t morsel);
Status table_loader_finish(TableLoader *loader); // On the transaction's thread.
void table_loader_destroy(TableLoader *loader);

// These take constant time, and the counts include uncommitted writes.
uint64_t table_row_count(const Table *table);
Version table_last_change(const Table *table); // No write to it has a later version.
uint64_t table_size_in_bytes(const Table *table);

// The tables that the transaction wrote after `since`, each once, with how many rows it wrote.
typedef struct {
    Table *table;
    uint64_t row_count;
} TableChange;
typedef LIST(TableChange) TableChangeList;
Status transaction_changes(Transaction *transaction, Arena *arena, Version since,
                           TableChangeList *changes);

// A cursor keeps a table readable at a version, and its changes since, also across a restart.
// Cursors are transactional. `owner` names one among the table's.
// Once a table's history takes a quarter of memory_limit, its cursors hold nothing back, and reads
// at their versions fail with 72000.
Status table_set_cursor(Transaction *transaction, Table *table, uint64_t owner, Version version);
Status table_drop_cursor(Transaction *transaction, Table *table, uint64_t owner);
bool table_find_cursor(Transaction *transaction, const Table *table, uint64_t owner,
                       Version *version);
bool table_is_readable_at(Table *table, Version version);

// The first commit after a readable version that wrote to the table, or zero if there is none up to
// `limit`. A commit's number is the last version of its transaction.
Version table_next_commit(Table *table, Version after, Version limit);

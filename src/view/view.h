// view/view.h: materialized views: creating them, and keeping them current.
// Every call that writes needs the writer's turn. After a failure, the caller rolls back.
#pragma once

#include "bind/bind.h"
#include "optimize/optimize.h"

// A database's compiled maintenance plans. Only the holder of the turn uses them.
typedef struct ViewRegistry ViewRegistry;
Status view_registry_create(Context *context, ViewRegistry **registry);
void view_registry_destroy(ViewRegistry *registry, Context *context);

// What a statement lends to the work on views.
typedef struct {
    Arena *arena; // The statement's, with its Context.
    Transaction *transaction;
    CatalogAccess *catalog;
    ViewRegistry *registry;
    const OptimizerSettings *settings;
    BindEnvironment binding; // With no query.
} ViewWork;

typedef struct {
    const char *name, *value; // The value is NULL for an option that was only named.
} ViewOption;

typedef struct {
    const char *schema, *name;
    NameList column_names; // May be shorter than the query's.
    const char *query_sql;
    Position query_position; // Where that starts in the statement, for errors.
    LIST(ViewOption) options;
    const Relation *replaced; // For OR REPLACE: the view whose place it takes. Else NULL.
} ViewRequest;

// Creates and fills the view. The caller has checked that the name is free, or is `replaced`'s.
Status view_create(ViewWork *work, const ViewRequest *request, uint64_t *row_count);
// Also drops the indexes that only this view needed. The caller has dealt with its dependents.
Status view_drop(ViewWork *work, const Relation *view);

// How an online build steps in and out of transactions. `work` follows the connection's.
typedef struct {
    void *host;
    Status (*begin)(void *host, bool takes_turn); // With a new snapshot, and the latest catalog.
    Status (*commit)(void *host, bool is_last);   // Only the last commit need wait for its sync.
    void (*roll_back)(void *host);
    // Builds an index without stopping writers. Called between transactions.
    Status (*create_index)(void *host, RelationId relation, const IndexDefinition *index);
} BuildSteps;
// Like view_create, but holds the turn only for short steps. Starts and ends outside a transaction,
// and leaves nothing behind on failure. `replaced` need only last until the first step.
Status view_create_online(ViewWork *work, const ViewRequest *request, const BuildSteps *steps,
                          uint64_t *row_count);

// Brings the views up to date with the transaction's writes after `since`, at which version they
// were current. Comes after each statement that writes or changes the catalog, and costs next to
// nothing with no views. A view whose tables were rewritten or repartitioned is built anew.
Status view_maintain_all(ViewWork *work, Version since);
Status view_refresh(ViewWork *work, const Relation *view);

// Time windows move when their clocks are set, which is a write like any other: view_maintain_all
// comes after it. Times are timestamptz.
Status view_advance_clocks(ViewWork *work, int64_t now);
// Only reads. When the first clock will lag by its tick, or INT64_MAX if no view has one.
Status view_next_tick(ViewWork *work, int64_t *time);

// These only read. Verifying compares the view with its query, and fails with XX001.
Status view_verify(ViewWork *work, const Relation *view);
Status view_explain_maintenance(ViewWork *work, const Relation *view, Buffer *text);
Status view_explain_create(ViewWork *work, const ViewRequest *request, Buffer *text);

typedef struct {
    bool is_deferred, is_stale;
    int64_t retained_commits;
    int64_t tick_microseconds;  // Zero unless it has a time window.
    int64_t current_as_of;      // Of a time window, as a timestamptz. Else zero.
    uint64_t pending_row_count; // The changes that a deferred view has yet to apply.
    uint64_t row_count, state_row_count, state_bytes;
    uint64_t maintenance_count, maintenance_nanoseconds; // Since the database was opened.
} ViewStatus;
// Fails if a view from a file names tables that the catalog lacks.
Status view_check_record(Arena *arena, const Catalog *catalog, const Relation *view);
Status view_status(ViewWork *work, const Relation *view, ViewStatus *status); // Only reads.

// A logical plan of (weight, the view's columns): its rows with weight 1, or else the net changes
// between a run's `since` and its version.
Status view_changes_plan(Query *query, const Relation *view, bool is_snapshot, PlanRoot *root);

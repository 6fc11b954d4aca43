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
} ViewRequest;

// Creates and fills the view. The caller has checked that the name is free.
Status view_create(ViewWork *work, const ViewRequest *request, uint64_t *row_count);
// Also drops the indexes that only this view needed. The caller has dealt with its dependents.
Status view_drop(ViewWork *work, const Relation *view);

// Brings the views up to date with the transaction's writes after `since`, at which version they
// were current. Comes after each statement that writes, and costs next to nothing with no views.
Status view_maintain_all(ViewWork *work, Version since);
Status view_refresh(ViewWork *work, const Relation *view);

// These only read. Verifying compares the view with its query, and fails with XX001.
Status view_verify(ViewWork *work, const Relation *view);
Status view_explain_maintenance(ViewWork *work, const Relation *view, Buffer *text);
Status view_explain_create(ViewWork *work, const ViewRequest *request, Buffer *text);

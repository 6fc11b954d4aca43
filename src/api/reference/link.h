// reference/link.h: a foreign key as one table at either of its ends sees it, and its plans.
#pragma once

#include "api/reference/foreign_key.h"
#include "api/row_store.h"

typedef enum {
    // The key's values in a row that breaks it, among the table's changes.
    LINK_VIOLATIONS,
    // At the referenced end: the old values, the new values, and a value that is NULL for a delete.
    LINK_LOST_KEYS,
    LINK_PLAN_COUNT
} LinkPlan;

typedef struct {
    const Relation *leaf; // The table whose changes matter.
    const Relation *referencing, *referenced;
    const ForeignKey *key;
    bool is_referenced_end;
    RowStore updates; // The old row id and the new key, of each row that the last write updated.
    Executable *executables[LINK_PLAN_COUNT]; // For few changes.
} Link;

// With SCAN_CURRENT, violations are sought among all rows of the referencing table.
Status link_plan(Query *query, const Link *link, LinkPlan kind, ScanTime time, PlanRoot *root);
// The keys in `lost` that a row still references.
Status link_plan_restricted(Query *query, const Link *link, const RowStore *lost, PlanRoot *root);
// The statement that applies the action to the rows that reference the keys in `lost`.
Status link_bind_action(Task task, const Link *link, bool is_update, const RowStore *lost,
                        Query **query, PlanRoot *root);

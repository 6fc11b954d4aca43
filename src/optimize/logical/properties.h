// optimize/logical/properties.h: what is true of a logical plan's rows, whatever the data.
// - Properties are derived bottom-up on demand, and cached in the node. Once a node has them, so
//   has every node below it.
// - They may speak of columns that the node no longer emits, as if it still carried them.
// - A scan of changes has no key: a row may stand there as both deleted and inserted.
#pragma once

#include "plan/plan.h"

#define ROWS_UNBOUNDED UINT64_MAX

// Rows that agree on `from` agree on `to`, with NULLs equal. A lax dependency holds only among the
// rows with no NULL in `from`.
typedef struct {
    ColumnSet from, to;
    bool is_lax;
    bool is_equality; // One column on each side, with the same value. It then holds both ways.
} Dependency;

typedef struct {
    LIST(Dependency) list;
    bool has_key;
    ColumnSet key; // Any other key determines this one.
} Dependencies;

// What one optimization has required of a node, and learned about it.
typedef struct {
    const void *optimizer;                    // The rest holds for this one only.
    double rows;                              // Zero until it is estimated.
    LIST(struct ColumnStatistics) statistics; // Of just the columns that nodes above asked about.
    RelationList partitions; // Of a scan: those that its filters leave, once it `is_pruned`.
    bool is_pruned;
    struct JoinGraph *graph;
    struct Group *group;
} Searched;

typedef struct LogicalProperties {
    ColumnSet output; // Of a lateral join, those of its right side that can be used above it too.
    ColumnSet outer;  // Read here or below, and defined by neither.
    ColumnSet not_null;
    ColumnSet padded;   // Those that an outer join may fill with NULLs.
    ColumnSet consumed; // The numbers of the CTEs that it reads but does not produce.
    uint64_t max_rows;
    bool has_a_row;
    bool has_lateral_join;
    bool writes;
    bool needs_connection; // It calls up into the connection, from that thread.
    Volatility volatility;
    uint32_t join_depth;        // How many relations it joins.
    uint32_t partitioned_count; // How many partitioned tables it scans.
    const Relation *base_table; // If it only filters and projects one table.

    // The optimizer's own caches.
    const Dependencies *dependencies;
    bool is_normal;
    Searched search;
} LogicalProperties;

Status plan_derive_properties(Arena *arena, const Plan *plan);
static inline Status plan_derive(Arena *arena, const Plan *plan) {
    if (!plan) return STATUS_FAILED;
    return plan->properties ? STATUS_OK : plan_derive_properties(arena, plan);
}

// Adds every column that `columns` determine.
Status plan_add_determined(Arena *arena, const Plan *plan, ColumnSet *columns);
// Adds every column that always has the same value as one of `columns`.
Status plan_add_equivalent(Arena *arena, const Plan *plan, ColumnSet *columns);
// Whether no two rows agree on the columns, with NULLs equal.
Status plan_is_unique_on(Arena *arena, const Plan *plan, ColumnSet columns, bool *is_unique);
// Drops the columns that the others determine, last ones first, but none of `kept`.
Status plan_reduce_columns(Arena *arena, const Plan *plan, ColumnSet kept, ColumnList *columns);
// A key among the emitted columns, from which no column can be dropped.
Status plan_find_key(Arena *arena, const Plan *plan, ColumnList *key, bool *is_found);
// Drops the keys that those before them determine.
Status plan_reduce_order(Arena *arena, const Plan *plan, SortKeyList *order);
// Whether the conditions let a row of any other relation meet at most one row of `side`.
Status plan_matches_at_most_once(Arena *arena, const Plan *side, ExpressionList conditions,
                                 bool *is_once);

// Renames a stored expression's columns to the scan's. Gives NULL if it does not read them all.
Status scan_translate(Arena *arena, const ScanNode *scan, const Expression **expression);

// Whether a limit is known to read only so many rows, those that it skips included.
bool limit_reads_at_most(const LimitNode *limit, uint64_t *count);
// The aggregate below only filters and projections that has this column as a key, or NULL.
const Plan *plan_find_grouping(const Plan *plan, ColumnId key);

// optimize/estimate/estimate.h: how many rows a logical plan yields, and what its columns hold.
// A scan's filters are tried on a sample of its table. All else assumes independence.
#pragma once

#include "optimize/optimizer.h"

// Estimates stay below this, so that no product of them overflows.
#define MOST_ESTIMATED_ROWS 1e30

typedef struct {
    double distinct;
    // How many values it draws from. A filter on another column leaves fewer, but of the same kind.
    double domain;
    double null_fraction;
    double low, high; // Equal when they are unknown.
    bool is_guess;
} ColumnEstimate;

typedef struct ColumnStatistics {
    ColumnId id;
    ColumnEstimate estimate;
} ColumnStatistics;

// Where the columns of an expression come from: a table before its filters, or else some plans.
typedef struct {
    const ScanNode *scan;
    PlanList plans;
} ColumnSource;

static inline double rows_clamp(double rows) {
    return rows > MOST_ESTIMATED_ROWS ? MOST_ESTIMATED_ROWS : rows >= 1 ? rows : 1;
}

// Comes first. Notes the plan's CTEs, and which columns never leave their scans.
Status estimate_prepare(Optimizer *optimizer, const PlanRoot *root);

Status estimate_rows(Optimizer *optimizer, const Plan *plan, double *rows); // At least one.
Status estimate_groups(Optimizer *optimizer, const Plan *plan, ColumnList keys, double *count);
double estimate_width(const Optimizer *optimizer, ColumnList columns);        // In bytes.
double estimate_table_rows(const Optimizer *optimizer, const ScanNode *scan); // Before its filters.

// Requires statistics of one column, and so of whichever columns below that one comes from.
Status estimate_column(Optimizer *optimizer, const Plan *plan, ColumnId id, ColumnEstimate *column);
Status estimate_expression(Optimizer *optimizer, ColumnSource source, const Expression *expression,
                           ColumnEstimate *estimate);
// A function scan's first values of one column. There may be none.
Status source_sample_column(Optimizer *optimizer, const FunctionScanNode *scan, ColumnId id,
                            Vector *values, uint32_t *count);
// Leaves the result alone if they say nothing.
Status estimate_source_values(Optimizer *optimizer, const FunctionScanNode *scan, ColumnId id,
                              ColumnEstimate *result);
// A sampled row's error is not the query's, which may never meet that row. Running out of some
// resource, or being canceled, still fails.
Status estimate_forgive_error(Arena *arena, Status status);
// False for a type that has no place on a line.
bool estimate_position(Type type, const Value *value, double *position);

// The share of the source's rows, or of their product, that meets all the conjuncts.
Status estimate_selectivity(Optimizer *optimizer, ColumnSource source, ExpressionList conjuncts,
                            double *share);
// The same for some of a scan's filters. It looks at the table's rows where that helps.
Status estimate_scan_selectivity(Optimizer *optimizer, const ScanNode *scan,
                                 ExpressionList conjuncts, double *share);
// The same for a filter, which may stand on a file.
Status estimate_filter_selectivity(Optimizer *optimizer, const Plan *filter, double *share);
// How many of the right rows one left row meets on average, and how many left rows meet any.
typedef struct {
    double fan_out, matched_share;
} MatchEstimate;
Status estimate_matches(Optimizer *optimizer, PlanList lefts, const Plan *right,
                        ExpressionList conditions, MatchEstimate *matches);
// How many rows a join of this kind emits for each left row.
double join_rows_per_left_row(JoinKind kind, MatchEstimate matches);

// The plan that fills a CTE or starts a recursion, or NULL.
const Plan *optimizer_producer(const Optimizer *optimizer, uint32_t cte);
Status optimizer_note_producer(Optimizer *optimizer, const Plan *plan);

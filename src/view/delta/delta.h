// view/delta/delta.h: from a stateless plan to a plan of its changes, as rows with a signed weight.
// - A delta emits its plan's columns under their own ids, and a weight.
// - A delta starts from the changed rows, and reaches all else by index probes that it places
//   itself, so its cost does not depend on statistics that were true when it was compiled.
// - A piece that stands twice in one tree must be copied under new ids. Uniting does that.
#pragma once

#include "view/circuit.h"
#include "view/delta/binding.h"
#include "view/delta/cluster.h"

// An index that a probe uses or, if `index` is NULL, would have used.
typedef struct {
    const Relation *relation;
    const IndexDefinition *index;
    IndexLayout layout;
} IndexNeed;
typedef LIST(IndexNeed) IndexNeedList;

typedef struct {
    const Plan *plan;
    uint32_t cte;
} SharedPlan;

typedef struct {
    Query *query;
    Arena *arena;
    RelationList changed;
    uint64_t bulk_rows;   // Zero in a plan for few changes. Else the plan is for this many, once.
    bool subtracts_whole; // The delta is the new result less the old. Slow, but pairs no rows that
                          // never met.
    IndexNeedList needs;
    bool lacks_order; // A missing index is one that the plan cannot do without.
    LIST(SharedPlan) shared;
} Rewriter;

typedef struct {
    const Plan *plan; // NULL if nothing changed.
    Column weight;
    bool is_consolidated; // No two of its rows cancel.
} Delta;
typedef LIST(Delta) DeltaList;

Status delta_of_input(Rewriter *rewriter, const Plan *plan, Delta *delta);
uint32_t count_changed_scans(RelationList changed, const Plan *plan);

// weighted.c

// Makes the plan read the changed tables as they were before.
Status read_earlier(Rewriter *rewriter, const Plan **plan);
// Makes the plan cheap to use several times.
Status plan_share(Rewriter *rewriter, const Plan **plan);
// Puts the shared plans above the whole, which is then on its own and ready for the optimizer.
Status rewriter_finish(Rewriter *rewriter, const Plan *plan, PlanRoot *root);
// Each arm has at least these columns.
Status plans_unite(Rewriter *rewriter, ColumnList columns, PlanList arms, const Plan **united);
// Adds the columns, as NULLs. Passes on the NULL of a failure.
const Plan *plan_pad(Arena *arena, const Plan *plan, ColumnList columns);

Status delta_weigh(Rewriter *rewriter, const Plan *plan, const Expression *weight, Delta *delta);
Status deltas_unite(Rewriter *rewriter, ColumnList columns, DeltaList terms, Delta *delta);
// Sums the weights for each value of the keys, and drops the sums of zero.
Status delta_group(Rewriter *rewriter, ColumnList keys, Delta *delta);
Status delta_consolidate(Rewriter *rewriter, Delta *delta);

// lookup.c: probes of one table.

typedef enum { REACH_CROSS, REACH_SCAN, REACH_RANGE, REACH_EQUAL, REACH_ONE_ROW } Reach;
// How narrowly the conditions lead from a row of the driver into the plan.
Status find_reach(Rewriter *rewriter, const Plan *driver, const Plan *plan,
                  ExpressionList conditions, Reach *reach);
// These replace `*driver` by its join. For many changes, the first may scan the table instead.
Status lookup_join(Rewriter *rewriter, const Plan **driver, const Plan *scan, JoinNode join);
Status lookup_always(Rewriter *rewriter, const Plan **driver, const Plan *scan, JoinNode join);

typedef struct {
    JoinKind kind;
    ExpressionList equal; // NULLs match.
    const Expression *low, *high;
    bool excludes_low, excludes_high;
    bool is_backward;
    uint64_t limit;
} OrderedProbe;
Status lookup_in_order(Rewriter *rewriter, const Plan **driver, const OrderedSource *source,
                       const OrderedProbe *probe);
// Finds the index that keeps the source in order.
Status find_ordered_index(Arena *arena, const OrderedSource *source, IndexNeed *need);

// probe.c: probes of any stateless plan.

Status probe_join(Rewriter *rewriter, const Plan **driver, const Plan *plan, JoinNode join);
// Like these, but where a row may find many partners, rows that cancel are dropped first.
Status delta_join(Rewriter *rewriter, Delta *delta, const Plan *plan, JoinNode join);
Status delta_join_cluster(Rewriter *rewriter, Delta *delta, Cluster cluster);

// matches.c: what a change on one side of a join does to the other side's rows.

typedef struct {
    const Plan *kept;  // At the time that it is to be read.
    const Plan *other; // As it is now.
    Delta change;      // Of `other`.
    ExpressionList conditions;
} Matching;
// The kept rows that gained their first match, and with negative weight those that lost their last.
Status delta_of_flips(Rewriter *rewriter, Matching matching, Delta *flips);
// The padded rows that come and go.
Status delta_of_repairs(Rewriter *rewriter, Matching matching, Delta *repairs);
// Those, and the joined rows.
Status delta_of_null_side(Rewriter *rewriter, Matching matching, Delta *delta);

// threshold.c: the flips when the other side is one row, and the binding is the only condition.
Status delta_of_threshold(Rewriter *rewriter, const Matching *matching, const Binding *binding,
                          Delta *flips);

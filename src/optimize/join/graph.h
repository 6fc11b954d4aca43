// optimize/join/graph.h: a region of joins, taken apart so that they can run in any valid order.
// - Its leaves are joined by equivalence classes of columns, and by other predicates.
// - The right side of a left, semi, anti or mark join is an attached leaf. Such a join treats each
//   left row alone, so it can come at any point where the leaves that it reads are present.
// - A full join, or one with a volatile condition, ends the region.
#pragma once

#include "optimize/estimate/estimate.h"

typedef UInt128 LeafSet;
enum { MOST_LEAVES = 128 };

static inline LeafSet leaf_bit(uint32_t leaf) { return (LeafSet)1 << leaf; }
static inline bool leaves_contain(LeafSet whole, LeafSet part) { return (part & ~whole) == 0; }
static inline bool leaves_are_one(LeafSet set) { return (set & (set - 1)) == 0; }
static inline uint32_t leaves_first(LeafSet set) {
    return (uint64_t)set ? (uint32_t)__builtin_ctzll((uint64_t)set)
                         : 64 + (uint32_t)__builtin_ctzll((uint64_t)(set >> 64));
}

typedef struct {
    const Plan *plan;
    double rows;
    LeafSet neighbors;
    const JoinNode *attachment; // NULL if it is joined as by an inner join. Else the next are set.
    LeafSet needs;
    MatchEstimate matches;
    bool has_key;
} JoinLeaf;

typedef struct {
    Column column;
    uint32_t leaf;
    double domain, present_share; // The latter is of the rows in which it is not NULL.
} ClassMember;

// Columns that `=` ties together, smallest domain first. None is of an attached leaf.
typedef struct {
    LIST(ClassMember) members;
    LeafSet leaves;
    uint32_t *first_of_leaf; // By leaf, the position of its first member.
} JoinClass;

typedef struct {
    const Expression *condition; // NULL for one that only corrects the estimate.
    LeafSet leaves;
    LeafSet operands[2]; // Of an equality, which can be a key if a join parts them. Else empty.
    double share;
} JoinPredicate;

typedef struct JoinGraph {
    LIST(JoinLeaf) leaves; // In the query's order, which is a valid one.
    LIST(JoinClass) classes;
    LIST(JoinPredicate) predicates;
    LeafSet attached;
} JoinGraph;

bool plan_is_join_region(const Plan *plan);
Status join_graph_of(Optimizer *optimizer, const Plan *region, const JoinGraph **graph);
double join_graph_rows(const JoinGraph *graph);
// The leaves whose columns the expression reads.
LeafSet join_graph_leaves_read(const JoinGraph *graph, const Expression *expression);

static inline LeafSet join_graph_all(const JoinGraph *graph) {
    return ~(LeafSet)0 >> (MOST_LEAVES - graph->leaves.count);
}
static inline LeafSet join_graph_neighbors(const JoinGraph *graph, LeafSet set) {
    LeafSet neighbors = 0;
    for (; set; set &= set - 1) neighbors |= graph->leaves.items[leaves_first(set)].neighbors;
    return neighbors;
}
// The set, and all that is connected to it through leaves of `allowed`.
static inline LeafSet join_graph_reach(const JoinGraph *graph, LeafSet set, LeafSet allowed) {
    for (LeafSet added = set; added; set |= added)
        added = join_graph_neighbors(graph, added) & allowed & ~set;
    return set;
}
static inline const JoinLeaf *join_graph_lone_attached(const JoinGraph *graph, LeafSet set) {
    return (set & graph->attached) && leaves_are_one(set) ? &graph->leaves.items[leaves_first(set)]
                                                          : NULL;
}

// The rest take two disjoint sets, of which only the right one may be a lone attached leaf.
typedef struct {
    double share; // Of the product of the two sides, or of the left rows if it attaches.
    bool has_key;
} JoinStep;
JoinStep join_graph_step(const JoinGraph *graph, LeafSet left, LeafSet right);
// The logical join of plans for the two sets, under a filter if the join cannot test everything.
Status join_graph_plan(Arena *arena, const JoinGraph *graph, LeafSet left, LeafSet right,
                       PlanList inputs, const Plan **plan);

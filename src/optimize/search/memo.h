// optimize/search/memo.h: groups of equivalent plans, and the cheapest for each requirement.
// - A group stands for one logical plan, whose properties are the group's. A candidate is one
//   physical node that yields the group's rows. Its inputs are logical plans, and so name groups.
// - A group gets its candidates only when it is searched.
// - Sorts, motions, spools and partition selectors are no candidates: the search adds them.
#pragma once

#include "optimize/estimate/estimate.h"
#include "optimize/search/cost.h"

// A hash join's keys will drop all but a share of the rows at the scans that yield this column.
// That changes what the plans below the join cost, and not what they must deliver.
typedef struct {
    ColumnId column; // Zero for none.
    double share;
} Thinning;

typedef struct {
    Plan node;         // Its `columns` are not set.
    Cost cost;         // Of the node alone, on one segment that has all the rows.
    SortKeyList order; // Of an index scan.
    // Of a hash join that can choose the partitions of a scan on its streamed side.
    const SelectorNode *selector;
    Thinning thinning; // Of a hash join whose keys spare an aggregate below it most of its work.
} Candidate;

typedef struct {
    PhysicalProperties properties;
    double share; // Of the group's rows that will be read: less than one under a limit.
    Thinning thinning;
} Required;

typedef struct Winner {
    struct Group *group;
    Required required;
    const Plan *node; // NULL if no plan can meet the requirement.
    const struct Winner **inputs;
    PhysicalProperties delivered;
    double cost; // With its inputs.
    struct Winner *next;
} Winner;

typedef struct Group {
    uint32_t number;
    const Plan *logical;
    Volume volume;
    bool is_expanded;
    bool has_only_reducer; // It seemed so good that the other candidates were put off.
    LIST(const Candidate *) candidates;
    Winner *winners;
} Group;

typedef struct {
    Optimizer *optimizer;
    Arena *arena;
    uint32_t segment_count;
    LIST(Group *) groups;
    uint32_t exploration_count;
    ColumnSet
        split_results; // Of the aggregates that were split around a join. They stay as they are.
} Memo;

Status memo_group(Memo *memo, const Plan *logical, Group **group);
// For a plan whose size is known, and which the caller gives its candidates with memo_implement.
Status memo_new_group(Memo *memo, const Plan *logical, Volume volume, Group **group);
Status memo_expand(Memo *memo, Group *group);
Status memo_expand_fully(Memo *memo, Group *group);
// Adds the candidates for another logical plan that has the group's rows and at least its columns.
Status memo_add_plan(Memo *memo, Group *group, const Plan *logical);
// Copies the candidate. It costs DISABLED_COST more if a setting turned its method off.
Status memo_add_candidate(Memo *memo, Group *group, const Candidate *candidate);
// A factor near one, or far from it when tests ask for other plans.
double memo_noise(const Memo *memo, uint64_t identity);

static inline Group *candidate_input(const Candidate *candidate, uint32_t input) {
    return candidate->node.inputs.items[input]->properties->search.group;
}

// Each of these adds candidates to a group.
Status memo_implement(Memo *memo, Group *group, const Plan *logical); // For the top node as it is.
Status implement_scan(Memo *memo, Group *group, const Plan *scan);
Status implement_join(Memo *memo, Group *group, const Plan *join);
Status order_joins(Memo *memo, Group *group, const Plan *region);
Status explore(Memo *memo, Group *group); // For the rewrites that pay only sometimes.

Status memo_search(Memo *memo, Group *group, const Required *required, const Winner **winner);
// Builds the winner's plan, in which each node emits only what is read above it.
Status memo_extract(Memo *memo, const Winner *winner, ColumnSet needed, const Plan **plan);
Status memo_describe(const Memo *memo, Buffer *text);

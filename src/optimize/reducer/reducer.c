#include "optimize/reducer/reducer.h"

#include <math.h>

#include "optimize/reducer/body.h"

// The reducer's work is linear in its inputs whatever the estimates miss, which is not true of
// joins. So it is taken unopposed if it costs at most this many times what they cannot avoid.
static const double unopposed_factor = 4;

static Bits find_indexed_classes(const Member *member) {
    const ScanNode *scan = &member->plan->scan;
    Bits indexed = 0;
    BITS_EACH (class, member->plan->kind == PLAN_SCAN ? member->classes : 0) {
        int32_t place = column_list_find(scan->read, member->keys[class].id);
        if (relation_index_on(scan->relation, scan->positions.items[place])) indexed |= bit(class);
    }
    return indexed;
}

static bool uses_indexes(const Optimizer *optimizer) {
    return optimizer_has(optimizer, FEATURE_INDEX_SCAN) && !optimizer->settings->is_backfill;
}

// Adds what reading the member costs to `*unavoidable`, if every plan must.
static Status plan_member(Memo *memo, Member *member, double *unavoidable) {
    Group *group;
    const Winner *winner;
    TRY(memo_group(memo, member->plan, &group));
    TRY(memo_search(memo, group, &(Required){.share = 1}, &winner));
    member->is_scan = member->plan->kind == PLAN_SCAN && winner->node &&
                      winner->node->kind == PLAN_SCAN && member->plan->scan.relation->table;
    member->stored_rows = member->is_scan
                              ? estimate_table_rows(memo->optimizer, &member->plan->scan)
                              : group->volume.rows;
    Bits indexed = find_indexed_classes(member);
    bool is_partitioned = member->plan->properties->partitioned_count > 0;
    if (!indexed && !is_partitioned) *unavoidable += winner->cost;
    if (member->is_scan && uses_indexes(memo->optimizer)) member->indexed_classes = indexed;
    return STATUS_OK;
}

// The schedule has the cost of a thinned scan, so that gets a group of its own, which adds none.
static Status add_input(Memo *memo, const ReducerInput *input, PlanList *inputs) {
    const Plan *plan = input->plan;
    if (input->is_scan) {
        Group *group;
        TRY(ALLOCATED(plan = plan_new(memo->arena, *plan)));
        TRY(memo_new_group(memo, plan, (Volume){rows_clamp(input->rows)}, &group));
        TRY(memo_add_candidate(memo, group, &(Candidate){*plan}));
    }
    return LIST_APPEND(memo->arena, inputs, plan);
}

static Status add_candidate(Memo *memo, Group *group, const ReducerGraph *graph,
                            const Schedule *schedule) {
    ReducerProgram program;
    const Plan *body;
    TRY(reducer_program_build(memo->optimizer, graph, schedule, &program));
    program.node->uses_indexes = uses_indexes(memo->optimizer);
    TRY(reducer_body_build(memo->optimizer, graph, &program, &body));
    Candidate candidate = {{.kind = PLAN_REDUCER, .reducer = program.node}, {schedule->cost}};
    LIST_EACH (input, program.inputs) TRY(add_input(memo, input, &candidate.node.inputs));
    TRY(LIST_APPEND(memo->arena, &candidate.node.inputs, body));
    return memo_add_candidate(memo, group, &candidate);
}

// Whether some two members can each meet many rows of the other.
static Status can_multiply_rows(Arena *arena, const ReducerGraph *graph, bool *can_multiply) {
    *can_multiply = false;
    LIST_EACH (member, graph->members) {
        for (const Member *other = graph->members.items; other < member && !*can_multiply;
             other++) {
            Bits shared = member->classes & other->classes;
            bool is_unique = !shared;
            if (!is_unique) TRY(member_is_unique_on(arena, member, shared, &is_unique));
            if (!is_unique) TRY(member_is_unique_on(arena, other, shared, &is_unique));
            *can_multiply = !is_unique;
        }
    }
    return STATUS_OK;
}

static bool is_reduced(const Plan *plan, void *state) { return plan->kind == PLAN_REDUCED; }

// Its parts share memory, so it cannot span segments. Plans for a view's changes probe indexes.
bool reducer_is_allowed(const Memo *memo) {
    const OptimizerSettings *settings = memo->optimizer->settings;
    return optimizer_has(memo->optimizer, FEATURE_REDUCER) && memo->segment_count == 1 &&
           settings->change_count == 0 && !settings->assumes_large_tables;
}

static bool may_suit_reducer(const Plan *aggregate) {
    return aggregate->properties->join_depth > 1 &&
           column_set_is_empty(aggregate->properties->consumed) &&
           !plan_find(aggregate, is_reduced, NULL);
}

Status implement_reducer(Memo *memo, Group *group, bool *suffices) {
    ReducerGraph *graph = NULL;
    *suffices = false;
    if (reducer_is_allowed(memo) && may_suit_reducer(group->logical))
        TRY(reducer_graph_of(memo->optimizer, group->logical, &graph));
    if (!graph) return STATUS_OK;
    // Along foreign keys, hash joins thin out their scans as well as a reducer would, and hold
    // less.
    bool is_worthwhile = !graph->core || memo->optimizer->settings->cost_seed;
    if (!is_worthwhile) TRY(can_multiply_rows(memo->arena, graph, &is_worthwhile));
    if (!is_worthwhile) return STATUS_OK;
    double unavoidable = 0;
    Schedule *schedule;
    LIST_EACH (member, graph->members) TRY(plan_member(memo, member, &unavoidable));
    TRY(ARENA_NEW(memo->arena, schedule, 1));
    TRY(schedule_choose(memo->optimizer, graph, schedule));
    double most_bytes = (double)memory_limit(memo->arena->context->memory) / 4;
    if (!isfinite(schedule->cost) || schedule->bytes > most_bytes) return STATUS_OK;
    *suffices = !graph->core && schedule->cost <= unopposed_factor * unavoidable;
    return add_candidate(memo, group, graph, schedule);
}

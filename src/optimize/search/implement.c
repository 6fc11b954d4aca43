// The candidates for each kind of logical node, but for scans and joins.
#include "optimize/logical/ranges.h"
#include "optimize/search/memo.h"

static Status add_as_it_is(Memo *memo, Group *group, const Plan *plan, Cost cost) {
    return memo_add_candidate(memo, group, &(Candidate){*plan, cost});
}

static Status implement_function_scan(Memo *memo, Group *group, const Plan *plan) {
    Candidate candidate = {*plan,
                           cost_scan(group->volume.rows * 4, (ExpressionList){0}, group->volume)};
    TRY(memo_add_candidate(memo, group, &candidate));
    candidate.node.function_scan.is_divided = true;
    return memo->segment_count > 1 ? memo_add_candidate(memo, group, &candidate) : STATUS_OK;
}

// Tells a source what its filter will drop, so that it can skip whole parts of a file.
static Status add_range_hints(Arena *arena, ExpressionList conditions, const Plan **source) {
    Plan fields = **source;
    FunctionScanNode *scan = &fields.function_scan;
    for (uint32_t i = 0; i < scan->defined.count; i++) {
        const Expression *subject = expression_column(arena, scan->defined.items[i]);
        RangeSet set;
        TRY(ALLOCATED(subject));
        TRY(ranges_of_conjuncts(arena, conditions, subject, &set));
        if (set.has_null || set.ranges.count == 0) continue;
        const Value *low = set.ranges.items[0].low,
                    *high = set.ranges.items[set.ranges.count - 1].high;
        if (!low && !high) continue;
        TRY(LIST_APPEND(arena, &scan->request.ranges,
                        (RangeHint){scan->request.columns.items[i], low ? *low : value_null(),
                                    high ? *high : value_null()}));
    }
    return ALLOCATED(*source = plan_new(arena, fields));
}

static Status implement_filter(Memo *memo, Group *group, const Plan *plan, Volume input) {
    Candidate candidate = {*plan, {.run = input.rows * cost_per_row(plan->conditions)}};
    const Plan *source = plan_input(plan);
    if (source->kind == PLAN_FUNCTION_SCAN)
        TRY(add_range_hints(memo->arena, plan->conditions, &source));
    candidate.node.inputs = PLANS(source);
    return memo_add_candidate(memo, group, &candidate);
}

static double assignments_cost(AssignmentList assignments) {
    double cost = 0;
    LIST_EACH (assignment, assignments) {
        if (assignment->expression->kind != EXPRESSION_COLUMN)
            cost += cost_per_row((ExpressionList){&assignment->expression, 1});
    }
    return cost;
}

// A key that the others determine need not be hashed or compared: any row of the group has it.
static Status carry_dependent_keys(Optimizer *optimizer, const Plan *input,
                                   AggregateNode *aggregate) {
    Arena *arena = optimizer->arena;
    ColumnList keys = aggregate->keys;
    if (keys.count < 2) return STATUS_OK;
    TRY(plan_reduce_columns(arena, input, (ColumnSet){0}, &keys));
    if (keys.count == 0 || keys.count == aggregate->keys.count ||
        !optimizer_fires(optimizer, "carry_dependent_keys"))
        return STATUS_OK;
    LIST_EACH (key, aggregate->keys) {
        if (column_list_find(keys, key->id) >= 0) continue;
        const Expression *value =
            expression_call(arena, "any_value", EXPRESSIONS(expression_column(arena, *key)));
        TRY(ALLOCATED(value));
        TRY(LIST_APPEND(arena, &aggregate->aggregates, (Assignment){*key, value}));
    }
    aggregate->keys = keys;
    return STATUS_OK;
}

// In units of a plain sum. A string must be compared or copied, and a DISTINCT has a table of its
// own.
static uint32_t aggregate_effort(AssignmentList aggregates) {
    uint32_t effort = 0;
    LIST_EACH (aggregate, aggregates)
        effort +=
            aggregate->expression->aggregate.is_distinct || type_is_string(aggregate->column.type)
                ? 10
                : 1;
    return effort;
}

static Status implement_aggregate(Memo *memo, Group *group, const Plan *plan, Volume input) {
    const AggregateNode *aggregate = &plan->aggregate;
    Candidate candidate = {*plan};
    AggregateNode *hashed = &candidate.node.aggregate;
    candidate.node.kind = PLAN_HASH_AGGREGATE;
    TRY(carry_dependent_keys(memo->optimizer, plan_input(plan), hashed));
    candidate.cost =
        cost_hash_aggregate((Volume){input.rows, estimate_width(memo->optimizer, hashed->keys)},
                            group->volume, aggregate_effort(hashed->aggregates));
    TRY(memo_add_candidate(memo, group, &candidate));
    // Sorting by the keys would lose an order that the aggregates can see.
    if (aggregate->keys.count == 0 || aggregate->is_partial ||
        aggregates_see_order(aggregate->aggregates))
        return STATUS_OK;
    candidate.node.kind = PLAN_STREAM_AGGREGATE;
    candidate.node.aggregate = *aggregate;
    candidate.cost = cost_stream_aggregate(input, aggregate_effort(aggregate->aggregates));
    return memo_add_candidate(memo, group, &candidate);
}

Status memo_implement(Memo *memo, Group *group, const Plan *logical) {
    Volume input = group->volume;
    TRY(optimizer_note_producer(memo->optimizer, logical));
    if (logical->inputs.count > 0) {
        Group *first;
        TRY(memo_group(memo, plan_input(logical), &first));
        input = first->volume;
    }
    switch (logical->kind) {
    case PLAN_SCAN: return implement_scan(memo, group, logical);
    case PLAN_FUNCTION_SCAN: return implement_function_scan(memo, group, logical);
    case PLAN_JOIN: return implement_join(memo, group, logical);
    case PLAN_FILTER: return implement_filter(memo, group, logical, input);
    case PLAN_AGGREGATE: return implement_aggregate(memo, group, logical, input);
    case PLAN_PROJECT:
        return add_as_it_is(memo, group, logical,
                            (Cost){.run = input.rows * assignments_cost(logical->assignments)});
    case PLAN_INDEX_JOIN:
        return add_as_it_is(memo, group, logical,
                            cost_index(input.rows,
                                       estimate_table_rows(memo->optimizer, logical->join.lookup),
                                       group->volume));
    case PLAN_WITH:
    case PLAN_WINDOW:
    case PLAN_PATTERN:
    case PLAN_MODIFY: return add_as_it_is(memo, group, logical, cost_copy(input));
    default: return add_as_it_is(memo, group, logical, (Cost){.run = 0.2 * group->volume.rows});
    }
}

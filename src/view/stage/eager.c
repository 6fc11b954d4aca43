// view/stage/eager.c: aggregates below a join, so that a changed row on its other side meets a few
// groups and not all their rows. It costs each write one more stage, so the rows must shrink well.
#include "view/delta/binding.h"
#include "view/delta/cluster.h"
#include "view/stage/primitives.h"
#include "view/stage/staging.h"

enum { LEAST_SHRINKAGE = 16 };

// An aggregate, with the filters and projections between it and its join folded into expressions.
typedef struct {
    const Plan *aggregate, *join;
    ExpressionList keys, calls, filters;
} Flattened;

// The join, as the side to aggregate first and the side that is peeled off.
typedef struct {
    const Plan *inner, *peeled;
    JoinKind kind;
    bool pads_inner;
    ExpressionList conditions, filters;
} Split;
typedef LIST(Split) SplitList;

static Status flatten(Arena *arena, const Plan *aggregate, Flattened *flat) {
    *flat = (Flattened){aggregate, aggregate->inputs.items[0]};
    TRY(columns_as_expressions(arena, aggregate->aggregate.keys, &flat->keys));
    LIST_EACH (call, aggregate->aggregate.aggregates)
        TRY(LIST_APPEND(arena, &flat->calls, call->expression));
    for (; flat->join->kind != PLAN_JOIN; flat->join = flat->join->inputs.items[0]) {
        if (flat->join->kind == PLAN_FILTER) {
            TRY(LIST_EXTEND(arena, &flat->filters, flat->join->conditions));
            continue;
        }
        TRY(conditions_substitute(arena, &flat->keys, flat->join->assignments));
        TRY(conditions_substitute(arena, &flat->calls, flat->join->assignments));
        TRY(conditions_substitute(arena, &flat->filters, flat->join->assignments));
    }
    return STATUS_OK;
}

// Leaves `*joined` NULL if the members do not hang together by equalities.
static Status join_members(Arena *arena, Cluster *cluster, const Plan **joined) {
    TRY(cluster_remove(arena, cluster, 0, joined));
    for (uint32_t i = 0; i < cluster->members.count;) {
        Cluster rest = *cluster;
        const Plan *member;
        ExpressionList conditions;
        TRY(cluster_remove(arena, &rest, i++, &member));
        TRY(cluster_take_conditions(arena, &rest, *joined, member, &conditions));
        bool connects = false;
        LIST_EACH (condition, conditions) {
            Binding binding;
            connects |= binding_find(*condition, (*joined)->columns, member->columns, &binding) &&
                        binding_is_equality(&binding) &&
                        reads_any(binding.outer, (*joined)->columns);
        }
        if (!connects) continue;
        TRY(ALLOCATED(*joined = plan_join(arena, JOIN_INNER, *joined, member, conditions)));
        *cluster = rest;
        i = 0;
    }
    if (cluster->members.count > 0) *joined = NULL;
    return STATUS_OK;
}

// A numeric's type grows to hold any sum or product, until it reaches the most digits.
static bool can_fail(const Expression *value) {
    bool is_arithmetic = expression_is_call_of(value, "+") || expression_is_call_of(value, "-") ||
                         expression_is_call_of(value, "*");
    if (!is_arithmetic || value->type.kind != TYPE_NUMERIC ||
        value->type.precision == NUMERIC_MAX_DIGITS)
        return expression_can_fail(value);
    LIST_EACH (operand, value->children) {
        if (can_fail(*operand)) return true;
    }
    return false;
}

// The arguments are then computed for rows that may have no partner, so they must not fail.
static Status offer_split(Arena *arena, const Flattened *flat, Split split, SplitList *splits) {
    LIST_EACH (call, flat->calls) {
        if ((*call)->children.count == 0) continue;
        const Expression *argument = (*call)->children.items[0];
        if (!reads_only(argument, split.inner->columns) || can_fail(argument)) return STATUS_OK;
        if (split.pads_inner && !is_null_when_padded(argument)) return STATUS_OK;
    }
    ColumnList joined_on;
    TRY(columns_read(arena, split.conditions, split.inner->columns, &joined_on));
    return joined_on.count > 0 ? LIST_APPEND(arena, splits, split) : STATUS_OK;
}

static Status list_splits(Arena *arena, const Flattened *flat, SplitList *splits) {
    const Plan *join = flat->join, *left = join->inputs.items[0], *right = join->inputs.items[1];
    if (join->join.kind == JOIN_LEFT) {
        TRY(offer_split(
            arena, flat,
            (Split){left, right, JOIN_LEFT, false, join->join.conditions, flat->filters}, splits));
        return offer_split(
            arena, flat,
            (Split){right, left, JOIN_LEFT, true, join->join.conditions, flat->filters}, splits);
    }
    Cluster cluster = {.conditions = flat->filters};
    if (join->join.kind == JOIN_INNER) TRY(cluster_add(arena, &cluster, join));
    for (uint32_t i = 0; i < cluster.members.count; i++) {
        Cluster rest = cluster;
        Split split = {.kind = JOIN_INNER};
        TRY(cluster_remove(arena, &rest, i, &split.peeled));
        TRY(join_members(arena, &rest, &split.inner));
        split.conditions = rest.conditions;
        if (split.inner) TRY(offer_split(arena, flat, split, splits));
    }
    return STATUS_OK;
}

// Groups the inner side by all that is read of it above, and rewrites `keys` to read the groups.
static Status group_inner_side(Query *query, const Flattened *flat, const Split *split,
                               ExpressionList *keys, const Plan **groups) {
    Arena *arena = query->arena;
    AssignmentList computed = {0}, calls = {0};
    ExpressionList above = split->conditions;
    TRY(LIST_UNSHARE(arena, keys));
    LIST_EACH (key, *keys) {
        Column column;
        if (split->pads_inner || !reads_only(*key, split->inner->columns) ||
            expression_can_fail(*key))
            continue;
        TRY(column_holding(query, &computed, *key, &column));
        TRY(ALLOCATED(*key = expression_column(arena, column)));
    }
    LIST_EACH (call, flat->calls) {
        Expression partial = **call;
        Column column;
        if (partial.children.count > 0) {
            TRY(column_holding(query, &computed, partial.children.items[0], &column));
            TRY(LIST_UNSHARE(arena, &partial.children));
            TRY(ALLOCATED(partial.children.items[0] = expression_column(arena, column)));
        }
        TRY(assignment_add(query, &calls, expression_new(arena, partial), "partial", &column));
    }
    const Plan *input = plan_extend(arena, split->inner, computed);
    ColumnList group_keys;
    TRY(ALLOCATED(input));
    TRY(LIST_EXTEND(arena, &above, split->filters));
    TRY(LIST_EXTEND(arena, &above, *keys));
    TRY(columns_read(arena, above, input->columns, &group_keys));
    TRY(add_exact_key(query, &input, &group_keys));
    return ALLOCATED(*groups = plan_aggregate(arena, input, group_keys, calls));
}

static Status guess_row_count(Query *query, const Plan *plan, double *rows) {
    TRY(plan_copy(query, &plan));
    PlanRoot root = {plan, plan->columns};
    TRY(optimize_plan(query, &(OptimizerSettings){0}, &root));
    *rows = root.plan->rows;
    return STATUS_OK;
}

static bool has_no_estimate(const Plan *plan, void *state) {
    return plan->kind == PLAN_CONSUMER ||
           (plan->kind == PLAN_SCAN && plan->scan.relation->kind == RELATION_VIEW_STATE);
}

static uint64_t count_stored_rows(const Catalog *catalog, const Plan *plan) {
    uint64_t count = plan->kind == PLAN_SCAN ? catalog_row_count(catalog, plan->scan.relation) : 0;
    LIST_EACH (input, plan->inputs) count += count_stored_rows(catalog, *input);
    return count;
}

// Zero for none, else one more than the split's position.
static Status choose_split(Staging *staging, const Flattened *flat, SplitList splits,
                           uint32_t *choice) {
    NumberList *made = &staging->circuit->choices;
    const NumberList *given = staging->given_choices;
    *choice = given && made->count < given->count && given->items[made->count] <= splits.count
                  ? given->items[made->count]
                  : 0;
    double best = LEAST_SHRINKAGE, joined_count = 0;
    if (!given && splits.count > 0 && !plan_find(flat->join, has_no_estimate, NULL))
        TRY(guess_row_count(staging->query, flat->join, &joined_count));
    for (uint32_t i = 0; !given && i < splits.count; i++) {
        ExpressionList keys = flat->keys;
        const Plan *groups;
        double row_count, group_count;
        if (plan_find(splits.items[i].inner, has_no_estimate, NULL)) continue;
        TRY(group_inner_side(staging->query, flat, &splits.items[i], &keys, &groups));
        TRY(guess_row_count(staging->query, splits.items[i].inner, &row_count));
        TRY(guess_row_count(staging->query, groups, &group_count));
        // Without the side that is peeled off, the rest might join to far more rows than the whole.
        bool explodes =
            row_count > 2 * MAX(joined_count, (double)count_stored_rows(staging->query->catalog,
                                                                        splits.items[i].inner));
        if (explodes || row_count < best * MAX(group_count, 1.0)) continue;
        best = row_count / MAX(group_count, 1.0);
        *choice = i + 1;
    }
    return LIST_APPEND(staging->arena, made, *choice);
}

static const Expression *finish_call(Query *query, const Assignment *partial, bool is_padded,
                                     AssignmentList *arguments, AssignmentList *calls) {
    Arena *arena = query->arena;
    AccumulatorKind kind = ACCUMULATE_COUNT;
    Column column;
    primitive_kind(partial->expression, &kind);
    const Expression *value = expression_column(arena, partial->column);
    if (is_padded && partial->expression->children.count == 0)
        value = expression_coalesce(arena, EXPRESSIONS(value, expression_bigint(arena, 1)));
    if (column_holding(query, arguments, value, &column) != STATUS_OK ||
        !(value = expression_column(arena, column)))
        return NULL;
    if (column_holding(query, calls, merging_call(arena, kind, value), &column) != STATUS_OK)
        return NULL;
    value = expression_column(arena, column);
    return kind == ACCUMULATE_COUNT
               ? expression_coalesce(arena, EXPRESSIONS(value, expression_bigint(arena, 0)))
               : value;
}

static Status apply_split(Staging *staging, const Flattened *flat, const Split *split,
                          const Plan **plan) {
    Arena *arena = staging->arena;
    const AggregateNode *whole = &flat->aggregate->aggregate;
    ExpressionList keys = flat->keys;
    AssignmentList arguments = {0}, calls = {0}, results = {0};
    ColumnList group_keys = {0};
    const Plan *groups;
    TRY(group_inner_side(staging->query, flat, split, &keys, &groups));
    for (uint32_t i = 0; i < keys.count; i++) {
        Column key;
        TRY(column_holding(staging->query, &arguments, keys.items[i], &key));
        TRY(columns_add_new(arena, &group_keys, (ColumnList){.items = &key, .count = 1}));
        TRY(assign(arena, &results, whole->keys.items[i], expression_column(arena, key)));
    }
    for (uint32_t i = 0; i < whole->aggregates.count; i++) {
        const Expression *result =
            finish_call(staging->query, &groups->aggregate.aggregates.items[i], split->pads_inner,
                        &arguments, &calls);
        TRY(assign(arena, &results, whole->aggregates.items[i].column, result));
    }
    TRY(aggregate_eagerly(staging, &groups));
    const Plan *peeled = split->peeled;
    TRY(aggregate_eagerly(staging, &peeled));
    const Plan *joined = split->pads_inner
                             ? plan_join(arena, split->kind, peeled, groups, split->conditions)
                             : plan_join(arena, split->kind, groups, peeled, split->conditions);
    const Plan *input = plan_extend(arena, plan_filter(arena, joined, split->filters), arguments);
    return ALLOCATED(
        *plan = plan_project(arena, plan_aggregate(arena, input, group_keys, calls), results));
}

static bool can_split(const Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || !groups_can_accumulate(plan)) return false;
    LIST_EACH (call, plan->aggregate.aggregates) {
        if (call->expression->aggregate.is_distinct) return false;
    }
    return plan_below_row_wise(plan->inputs.items[0])->kind == PLAN_JOIN;
}

Status aggregate_eagerly(Staging *staging, const Plan **plan) {
    Arena *arena = staging->arena;
    TRY(context_check_stack(arena->context));
    if ((*plan)->kind == PLAN_RECURSIVE) return STATUS_OK;
    if (can_split(*plan)) {
        Flattened flat;
        SplitList splits = {0};
        uint32_t choice;
        TRY(flatten(arena, *plan, &flat));
        TRY(list_splits(arena, &flat, &splits));
        TRY(choose_split(staging, &flat, splits, &choice));
        if (choice > 0) return apply_split(staging, &flat, &splits.items[choice - 1], plan);
    }
    PlanList inputs = (*plan)->inputs;
    TRY(LIST_UNSHARE(arena, &inputs));
    LIST_EACH (input, inputs) TRY(aggregate_eagerly(staging, input));
    return ALLOCATED(*plan = plan_with_inputs(arena, *plan, inputs));
}

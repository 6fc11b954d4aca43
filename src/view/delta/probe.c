// view/delta/probe.c: joins a few rows, the driver, to a stateless plan, by pushing them down to
// the plan's tables. The result has the driver's columns and the plan's, and maybe more.
#include "view/delta/delta.h"

static Status probe_inner(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                          ExpressionList conditions);

static Status join_plainly(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                           JoinNode join) {
    return ALLOCATED(
        *driver = plan_new(rewriter->arena, (Plan){PLAN_JOIN, PLANS(*driver, plan), .join = join}));
}

static Status pick_member(Rewriter *rewriter, const Plan *driver, const Cluster *cluster,
                          uint32_t *best, Reach *best_reach) {
    for (uint32_t i = 0; i < cluster->members.count && (i == 0 || *best_reach < REACH_ONE_ROW);
         i++) {
        Cluster rest = *cluster;
        ExpressionList conditions;
        Reach reach;
        TRY(cluster_take_conditions(rewriter->arena, &rest, driver, rest.members.items[i],
                                    &conditions));
        TRY(find_reach(rewriter, driver, rest.members.items[i], conditions, &reach));
        if (i > 0 && reach <= *best_reach) continue;
        *best = i;
        *best_reach = reach;
    }
    return STATUS_OK;
}

// The narrowest probe goes first, so that rows multiply as late as they can.
Status delta_join_cluster(Rewriter *rewriter, Delta *delta, Cluster cluster) {
    Arena *arena = rewriter->arena;
    ExpressionList conditions = {0};
    TRY(conditions_take(arena, &cluster.conditions, delta->plan->columns, &conditions));
    TRY(ALLOCATED(delta->plan = plan_filter(arena, delta->plan, conditions)));
    while (cluster.members.count > 0) {
        const Plan *member;
        uint32_t position = 0;
        Reach reach = REACH_CROSS;
        TRY(context_check_interrupt(arena->context));
        TRY(pick_member(rewriter, delta->plan, &cluster, &position, &reach));
        TRY(cluster_remove(arena, &cluster, position, &member));
        if (reach < REACH_ONE_ROW) TRY(delta_consolidate(rewriter, delta));
        TRY(cluster_take_conditions(arena, &cluster, delta->plan, member, &conditions));
        TRY(probe_inner(rewriter, &delta->plan, member, conditions));
    }
    return STATUS_OK;
}

static Status probe_cluster(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                            ExpressionList conditions) {
    Cluster cluster = {.conditions = conditions};
    Delta unweighted = {*driver, .is_consolidated = true};
    TRY(ALLOCATED(plan));
    TRY(cluster_add(rewriter->arena, &cluster, plan));
    TRY(delta_join_cluster(rewriter, &unweighted, cluster));
    *driver = unweighted.plan;
    return STATUS_OK;
}

static Status add_computed(Arena *arena, const Plan **driver, AssignmentList assignments) {
    AssignmentList computed = {0};
    LIST_EACH (assignment, assignments) {
        if (!assignment_is_passing(assignment)) TRY(LIST_APPEND(arena, &computed, *assignment));
    }
    return ALLOCATED(*driver = plan_extend(arena, *driver, computed));
}

static Status probe_projection(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                               ExpressionList conditions) {
    TRY(conditions_substitute(rewriter->arena, &conditions, plan->assignments));
    TRY(probe_inner(rewriter, driver, plan->inputs.items[0], conditions));
    return add_computed(rewriter->arena, driver, plan->assignments);
}

static Status probe_union(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                          ExpressionList conditions) {
    Arena *arena = rewriter->arena;
    ColumnList defined = plan->union_all.defined;
    PlanList arms = {0};
    TRY(plan_share(rewriter, driver));
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        const Plan *joined = *driver, *arm = plan_union_arm(arena, plan, i);
        TRY(ALLOCATED(arm));
        TRY(probe_inner(rewriter, &joined, arm, conditions));
        TRY(LIST_APPEND(arena, &arms, joined));
    }
    TRY(LIST_EXTEND(arena, &defined, (*driver)->columns));
    return plans_unite(rewriter, defined, arms, driver);
}

// Whether the conditions give the side something to look up. If `rejects_padding`, only what is
// false for a padded row counts.
static bool binds_side(ExpressionList conditions, const Plan *driver, const Plan *side,
                       bool rejects_padding) {
    LIST_EACH (condition, conditions) {
        Binding binding;
        if (!binding_find(*condition, driver->columns, side->columns, &binding) ||
            !reads_any(binding.outer, driver->columns))
            continue;
        if (!binding_is_equality(&binding) && !binding_is_range(&binding)) continue;
        if (!rejects_padding ||
            (binding.comparison != COMPARE_NOT_DISTINCT && is_null_when_padded(binding.inner)))
            return true;
    }
    return false;
}

// Probes the first input, applies the node, and tests what is left of the conditions.
static Status probe_first_input(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                                ExpressionList conditions) {
    Arena *arena = rewriter->arena;
    Cluster rest = {.conditions = conditions};
    TRY(cluster_take_conditions(arena, &rest, *driver, plan->inputs.items[0], &conditions));
    TRY(probe_inner(rewriter, driver, plan->inputs.items[0], conditions));
    if (plan->kind == PLAN_JOIN) {
        TRY(probe_join(rewriter, driver, plan->inputs.items[1], plan->join));
    } else {
        *driver = plan_with_inputs(arena, plan, PLANS(*driver));
    }
    return ALLOCATED(*driver = plan_filter(arena, *driver, rest.conditions));
}

static bool equates(ExpressionList conditions, const Expression *a, const Expression *b) {
    LIST_EACH (condition, conditions) {
        if ((*condition)->kind != EXPRESSION_COMPARE || (*condition)->comparison != COMPARE_EQUAL)
            continue;
        const Expression *const *sides = (*condition)->children.items;
        if ((expression_equal(sides[0], a) && expression_equal(sides[1], b)) ||
            (expression_equal(sides[0], b) && expression_equal(sides[1], a)))
            return true;
    }
    return false;
}

// The merged key of a FULL JOIN USING equals each side's own key, wherever that side has a row.
static Status bind_merged_keys(Arena *arena, const Plan *driver, const Plan *join,
                               ExpressionList conditions, ExpressionList implied[2]) {
    LIST_EACH (condition, conditions) {
        Binding binding;
        if (!binding_find(*condition, driver->columns, join->columns, &binding)) continue;
        ExpressionList keys = binding.inner->children;
        if (binding.inner->kind != EXPRESSION_COALESCE || keys.count != 2 ||
            !equates(join->join.conditions, keys.items[0], keys.items[1]))
            continue;
        uint32_t first_side = reads_only(keys.items[0], join->inputs.items[0]->columns) ? 0 : 1;
        bool is_merged = true;
        for (uint32_t i = 0; i < 2; i++) {
            is_merged &= is_null_when_padded(keys.items[i]) &&
                         reads_only(keys.items[i], join->inputs.items[first_side ^ i]->columns);
        }
        for (uint32_t i = 0; i < 2 && is_merged; i++) {
            const Expression *own =
                comparison_new(arena, binding.comparison, keys.items[i], binding.outer);
            TRY(ALLOCATED(own));
            TRY(LIST_APPEND(arena, &implied[first_side ^ i], own));
        }
    }
    return STATUS_OK;
}

static Status probe_full_join(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                              ExpressionList conditions) {
    Arena *arena = rewriter->arena;
    const Plan *left = plan->inputs.items[0], *right = plan->inputs.items[1];
    const Plan *with_left = plan_join(arena, JOIN_LEFT, left, right, plan->join.conditions);
    if (binds_side(conditions, *driver, left, true))
        return probe_inner(rewriter, driver, with_left, conditions);
    if (binds_side(conditions, *driver, right, true)) {
        return probe_inner(rewriter, driver,
                           plan_join(arena, JOIN_LEFT, right, left, plan->join.conditions),
                           conditions);
    }
    ExpressionList implied[2] = {conditions, conditions};
    TRY(bind_merged_keys(arena, *driver, plan, conditions, implied));
    if (implied[0].count == conditions.count)
        return join_plainly(rewriter, driver, plan, (JoinNode){JOIN_INNER, conditions});

    ExpressionList unmatched = plan->join.conditions;
    const Plan *partner = left;
    TRY(plan_copy_with(rewriter->query, &partner, &unmatched));
    TRY(plan_share(rewriter, driver));
    const Plan *first = *driver, *second = *driver;
    TRY(probe_inner(rewriter, &first, with_left, implied[0]));
    TRY(probe_inner(
        rewriter, &second,
        plan_pad(arena, plan_join(arena, JOIN_ANTI, right, partner, unmatched), left->columns),
        implied[1]));
    ColumnList columns = plan->columns;
    TRY(LIST_EXTEND(arena, &columns, (*driver)->columns));
    return plans_unite(rewriter, columns, PLANS(first, second), driver);
}

// The position of an OR whose every arm gives the plan something to look up, if nothing else does.
static Status find_alternatives(Arena *arena, const Plan *driver, const Plan *plan,
                                ExpressionList conditions, int32_t *position) {
    *position = -1;
    for (uint32_t i = 0;
         i < conditions.count && *position < 0 && !binds_side(conditions, driver, plan, false);
         i++) {
        bool all_bind = conditions.items[i]->kind == EXPRESSION_OR;
        LIST_EACH (arm, conditions.items[i]->children) {
            ExpressionList conjuncts = {0};
            if (all_bind) TRY(expression_add_conjuncts(arena, *arm, &conjuncts));
            all_bind = all_bind && binds_side(conjuncts, driver, plan, false);
        }
        if (all_bind) *position = (int32_t)i;
    }
    return STATUS_OK;
}

// One probe for each arm of the OR, which leaves out the pairs that an earlier arm found.
static Status probe_alternatives(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                                 ExpressionList conditions, int32_t position) {
    Arena *arena = rewriter->arena;
    ExpressionList alternatives = conditions.items[position]->children;
    ColumnList columns = plan->columns;
    PlanList arms = {0};
    TRY(LIST_UNSHARE(arena, &conditions));
    conditions.items[position] = conditions.items[--conditions.count];
    TRY(plan_share(rewriter, driver));
    LIST_EACH (alternative, alternatives) {
        const Plan *joined = *driver;
        ExpressionList own = conditions;
        TRY(expression_add_conjuncts(arena, *alternative, &own));
        TRY(probe_inner(rewriter, &joined, plan, own));
        TRY(LIST_APPEND(arena, &arms, joined));
        const Expression *missed =
            comparison_new(arena, COMPARE_DISTINCT, *alternative, expression_boolean(arena, true));
        TRY(ALLOCATED(missed));
        TRY(LIST_APPEND(arena, &conditions, missed));
    }
    TRY(LIST_EXTEND(arena, &columns, (*driver)->columns));
    return plans_unite(rewriter, columns, arms, driver);
}

static Status probe_any_join(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                             ExpressionList conditions) {
    const Plan *left = plan->inputs.items[0], *right = plan->inputs.items[1];
    JoinKind kind = plan->join.kind;
    if (kind == JOIN_FULL) return probe_full_join(rewriter, driver, plan, conditions);
    if (kind == JOIN_INNER || (kind == JOIN_LEFT && binds_side(conditions, *driver, right, true))) {
        return probe_cluster(
            rewriter, driver,
            plan_join(rewriter->arena, JOIN_INNER, left, right, plan->join.conditions), conditions);
    }
    return probe_first_input(rewriter, driver, plan, conditions);
}

static Status probe_inner(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                          ExpressionList conditions) {
    Arena *arena = rewriter->arena;
    TRY(ALLOCATED(plan));
    TRY(context_check_stack(arena->context));
    int32_t alternatives;
    TRY(find_alternatives(arena, *driver, plan, conditions, &alternatives));
    if (alternatives >= 0)
        return probe_alternatives(rewriter, driver, plan, conditions, alternatives);
    switch (plan->kind) {
    case PLAN_SCAN: {
        Plan scan = *plan;
        TRY(conditions_take(arena, &conditions, plan->columns, &scan.scan.filters));
        TRY(ALLOCATED(plan = plan_new(arena, scan)));
        return lookup_join(rewriter, driver, plan, (JoinNode){JOIN_INNER, conditions});
    }
    case PLAN_FILTER:
        TRY(LIST_EXTEND(arena, &conditions, plan->conditions));
        return probe_inner(rewriter, driver, plan->inputs.items[0], conditions);
    case PLAN_PROJECT: return probe_projection(rewriter, driver, plan, conditions);
    case PLAN_UNION: return probe_union(rewriter, driver, plan, conditions);
    case PLAN_JOIN: return probe_any_join(rewriter, driver, plan, conditions);
    case PLAN_EXPAND: return probe_first_input(rewriter, driver, plan, conditions);
    default: return join_plainly(rewriter, driver, plan, (JoinNode){JOIN_INNER, conditions});
    }
}

// The plan's values are computed above the join, and only where it found a row.
static Status left_join_scan(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                             const Plan *scan, JoinNode join) {
    Arena *arena = rewriter->arena;
    ExpressionList values;
    AssignmentList assignments = {0};
    Column row_id = {0};
    const Plan *unused;
    TRY(columns_as_expressions(arena, plan->columns, &values));
    TRY(plan_as_scan(arena, plan, &values, &unused));
    for (uint32_t i = 0; i < values.count; i++) {
        const Expression *value = values.items[i];
        if (!is_null_when_padded(value) || expression_can_fail(value)) {
            if (!row_id.id)
                TRY(scan_add_position(rewriter->query, &scan, POSITION_ROW_ID, &row_id));
            value =
                expression_when(arena, is_not_null(arena, expression_column(arena, row_id)), value);
        }
        TRY(assign(arena, &assignments, plan->columns.items[i], value));
    }
    TRY(lookup_join(rewriter, driver, scan, join));
    return add_computed(arena, driver, assignments);
}

// Finds the partners of each distinct value that the conditions read of the driver, then joins the
// driver to those.
static Status probe_by_values(Rewriter *rewriter, const Plan **driver, const Plan *plan,
                              JoinNode join) {
    Arena *arena = rewriter->arena;
    ColumnList keys;
    TRY(columns_read(arena, join.conditions, (*driver)->columns, &keys));
    if (keys.count == 0) return join_plainly(rewriter, driver, plan, join);
    TRY(add_exact_key(rewriter->query, driver, &keys));
    TRY(plan_share(rewriter, driver));
    const Plan *partners = plan_aggregate(arena, *driver, keys, (AssignmentList){0});
    TRY(ALLOCATED(partners));
    TRY(plan_copy_with(rewriter->query, &partners, &join.conditions));
    ColumnList found = partners->columns;
    ExpressionList matches = {0};
    TRY(conditions_add_matches(arena, &matches, keys, found));
    TRY(probe_cluster(rewriter, &partners, plan, join.conditions));
    if (join.kind == JOIN_LEFT) TRY(LIST_EXTEND(arena, &found, plan->columns));
    join.conditions = matches;
    return join_plainly(rewriter, driver, plan_keep(arena, partners, found), join);
}

Status probe_join(Rewriter *rewriter, const Plan **driver, const Plan *plan, JoinNode join) {
    if (join.kind == JOIN_INNER) return probe_cluster(rewriter, driver, plan, join.conditions);
    const Plan *scan = NULL;
    int32_t alternatives;
    TRY(find_alternatives(rewriter->arena, *driver, plan, join.conditions, &alternatives));
    if (alternatives < 0) TRY(plan_as_scan(rewriter->arena, plan, &join.conditions, &scan));
    if (!scan) return probe_by_values(rewriter, driver, plan, join);
    if (join.kind == JOIN_LEFT) return left_join_scan(rewriter, driver, plan, scan, join);
    return lookup_join(rewriter, driver, scan, join);
}

Status delta_join(Rewriter *rewriter, Delta *delta, const Plan *plan, JoinNode join) {
    if (join.kind == JOIN_INNER) {
        Cluster cluster = {.conditions = join.conditions};
        TRY(cluster_add(rewriter->arena, &cluster, plan));
        return delta_join_cluster(rewriter, delta, cluster);
    }
    Reach reach;
    TRY(find_reach(rewriter, delta->plan, plan, join.conditions, &reach));
    if (join.kind == JOIN_LEFT && reach < REACH_ONE_ROW) TRY(delta_consolidate(rewriter, delta));
    return probe_join(rewriter, &delta->plan, plan, join);
}

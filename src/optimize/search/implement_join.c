// The candidates for one join of two given inputs.
#include "optimize/logical/pruning.h"
#include <math.h>

#include "optimize/search/access.h"
#include "optimize/search/join_search.h"

typedef struct {
    Memo *memo;
    Group *group;
    const Plan *logical;
    Volume volumes[2];
    Plan keyed;           // With its keys split off, and inputs that compute them.
    double crowded_pairs; // How many pairs agree on the keys, if inequalities thin out many. Else
                          // zero.
} Join;

// Splits `left side = right side` into two columns, which `computed` defines where it must.
static Status split_key(Join *join, const Expression *condition, AssignmentList computed[2],
                        JoinKey *key, bool *is_key) {
    const Expression *left, *right;
    *is_key = condition_split_match(condition, plan_right(join->logical)->properties->output,
                                    &right, &left) &&
              !expression_reads_no_column(left);
    if (!*is_key) return STATUS_OK;
    key->nulls_match = condition->comparison == COMPARE_NOT_DISTINCT;
    TRY(optimizer_column_for(join->memo->optimizer, left, &computed[0], &key->left));
    return optimizer_column_for(join->memo->optimizer, right, &computed[1], &key->right);
}

static Status find_keys(Join *join) {
    Arena *arena = join->memo->arena;
    JoinNode *node = &join->keyed.join;
    AssignmentList computed[2] = {0};
    JoinKey key;
    bool is_key;
    node->conditions = (ExpressionList){0};
    LIST_EACH (condition, join->logical->join.conditions) {
        TRY(split_key(join, *condition, computed, &key, &is_key));
        TRY(is_key ? LIST_APPEND(arena, &node->keys, key)
                   : LIST_APPEND(arena, &node->conditions, *condition));
    }
    if (node->mark_test && expression_is_equality(node->mark_test)) {
        TRY(split_key(join, node->mark_test, computed, &key, &is_key));
        if (is_key)
            TRY(ALLOCATED(node->mark_test =
                              comparison_of_columns(arena, COMPARE_EQUAL, key.left, key.right)));
    }
    TRY(LIST_UNSHARE(arena, &join->keyed.inputs));
    for (uint32_t side = 0; side < 2; side++) {
        const Plan **input = &join->keyed.inputs.items[side];
        *input = plan_extend(arena, *input, computed[side]);
        TRY(plan_derive(arena, *input));
    }
    return STATUS_OK;
}

static Status count_crowded_pairs(Join *join) {
    enum { FEWEST_CROWDED_PARTNERS = 32 };
    const JoinNode *keyed = &join->keyed.join;
    bool has_inequality = false;
    LIST_EACH (condition, keyed->conditions) has_inequality |= expression_is_inequality(*condition);
    if (keyed->keys.count == 0 || !has_inequality) return STATUS_OK;
    ExpressionList equalities = {0};
    LIST_EACH (condition, join->logical->join.conditions) {
        if (expression_is_match(*condition))
            TRY(LIST_APPEND(join->memo->arena, &equalities, *condition));
    }
    MatchEstimate matches;
    TRY(estimate_matches(join->memo->optimizer, PLANS(plan_left(join->logical)),
                         plan_right(join->logical), equalities, &matches));
    double pairs = matches.fan_out * join->volumes[0].rows;
    if (pairs >= FEWEST_CROWDED_PARTNERS * MAX(join->volumes[0].rows, join->volumes[1].rows))
        join->crowded_pairs = pairs;
    return STATUS_OK;
}

static bool consumes_recursion(const Optimizer *optimizer, const Plan *plan) {
    for (uint32_t cte = 0; (cte = column_set_next(plan->properties->consumed, cte));) {
        const Plan *producer = optimizer_producer(optimizer, cte);
        if (producer && producer->kind == PLAN_RECURSIVE) return true;
    }
    return false;
}

// An input that is the same in every round of a recursion is read once if it is held.
static double rereading_cost(const Join *join, uint32_t streamed) {
    enum { ASSUMED_ROUNDS = 50 };
    const Optimizer *optimizer = join->memo->optimizer;
    PlanList inputs = join->logical->inputs;
    if (consumes_recursion(optimizer, inputs.items[streamed]) ||
        !consumes_recursion(optimizer, inputs.items[1 - streamed]))
        return 0;
    return ASSUMED_ROUNDS * (1000 + join->volumes[streamed].rows);
}

// What a key filter saves in a plain scan, the join's own cost allows for.
static Status find_thinning(const Join *join, Candidate *candidate) {
    const JoinNode *node = &candidate->node.join;
    const Plan *streamed = candidate->node.inputs.items[node->holds_left];
    const Plan *held = candidate->node.inputs.items[!node->holds_left];
    LIST_EACH (key, node->keys) {
        ColumnId own = (node->holds_left ? key->right : key->left).id;
        ColumnEstimate values, partners;
        if (!plan_find_grouping(streamed, own)) continue;
        TRY(estimate_column(join->memo->optimizer, streamed, own, &values));
        TRY(estimate_column(join->memo->optimizer, held,
                            (node->holds_left ? key->left : key->right).id, &partners));
        double share = partners.distinct / MAX(values.domain, partners.domain);
        if (share < (candidate->thinning.column ? candidate->thinning.share : 0.5))
            candidate->thinning = (Thinning){own, share};
    }
    return STATUS_OK;
}

static Cost searching_cost(const Join *join, const JoinNode *node) {
    enum { ASSUMED_TRIES = 16 };
    static const double interval_share = 0.02, inequality_share = 0.4;
    const JoinSearch *search = node->search;
    Volume held = join->volumes[!node->holds_left], streamed = join->volumes[node->holds_left];
    bool has_both = search->floor.value && search->ceiling.value;
    double steps = search->alternatives.count ? search->alternatives.count
                                              : log2(held.rows + 1) * (has_both ? 2 : 1);
    double peers = node->keys.count ? join->crowded_pairs / streamed.rows : held.rows;
    double partners = search->alternatives.count
                          ? steps * MAX(1, held.rows / streamed.rows)
                          : peers * (has_both ? interval_share : inequality_share);
    if (node->kind >= JOIN_SEMI && !node->holds_left) partners = MIN(partners, ASSUMED_TRIES);
    return cost_searching_loop(held, streamed, steps, streamed.rows * partners,
                               join->group->volume);
}

static Status add_searching_loop(Join *join, Candidate candidate) {
    if (!optimizer_has(join->memo->optimizer, FEATURE_JOIN_SEARCH)) return STATUS_OK;
    TRY(join_find_search(join->memo->optimizer, &candidate.node));
    if (!candidate.node.join.search) return STATUS_OK;
    candidate.node.kind = PLAN_NESTED_LOOP;
    candidate.cost = searching_cost(join, &candidate.node.join);
    candidate.cost.start += rereading_cost(join, candidate.node.join.holds_left);
    return memo_add_candidate(join->memo, join->group, &candidate);
}

static Status add_holding(Join *join, const Plan *node, PlanKind kind, bool holds_left) {
    Optimizer *optimizer = join->memo->optimizer;
    JoinKind join_kind = node->join.kind;
    Candidate candidate = {*node};
    Volume held = join->volumes[!holds_left], streamed = join->volumes[holds_left];
    bool drops_streamed = join_kind != JOIN_FULL && !node->join.mark_test &&
                          (holds_left || join_kind == JOIN_INNER || join_kind == JOIN_SEMI);
    candidate.node.join.holds_left = holds_left;
    if (kind == PLAN_NESTED_LOOP || join->crowded_pairs > 0)
        TRY(add_searching_loop(join, candidate));
    candidate.node.kind = kind;
    if (kind == PLAN_HASH_JOIN) {
        bool filters_keys = drops_streamed && optimizer_has(optimizer, FEATURE_KEY_FILTERS);
        candidate.cost = cost_hash_join(held, streamed, join->group->volume, filters_keys);
        candidate.cost.run += cost_of_pairs(join->crowded_pairs);
        if (filters_keys) TRY(find_thinning(join, &candidate));
        if (drops_streamed)
            TRY(partitions_find_selector(optimizer, &candidate.node, &candidate.selector));
    } else {
        candidate.cost = cost_nested_loop(held, streamed, join->group->volume);
    }
    candidate.cost.start += rereading_cost(join, holds_left);
    return memo_add_candidate(join->memo, join->group, &candidate);
}

static Status add_holding_either(Join *join, const Plan *node, PlanKind kind) {
    TRY(add_holding(join, node, kind, false));
    return node->join.mark_test ? STATUS_OK : add_holding(join, node, kind, true);
}

static Status add_merge_join(Join *join) {
    const JoinNode *node = &join->keyed.join;
    if (node->keys.count == 0 || node->kind == JOIN_FULL || node->kind == JOIN_MARK)
        return STATUS_OK;
    Candidate candidate = {
        join->keyed, cost_merge_join(join->volumes[0], join->volumes[1], join->group->volume)};
    candidate.node.kind = PLAN_MERGE_JOIN;
    candidate.cost.run += cost_of_pairs(join->crowded_pairs);
    candidate.cost.start += rereading_cost(join, 0) + rereading_cost(join, 1);
    return memo_add_candidate(join->memo, join->group, &candidate);
}

// Leaves the conditions that the range does not settle, and the share of the table in one range.
static Status find_lookup_range(Optimizer *optimizer, const Plan *scan, const IndexLayout *layout,
                                ExpressionList *conditions, IndexRange *range, double *share) {
    bool is_fixed = true;
    *share = 1;
    for (uint32_t i = 0; i < layout->keys.count && is_fixed; i++) {
        const Expression *key = layout->keys.items[i].expression;
        ColumnEstimate estimate;
        TRY(scan_translate(optimizer->arena, &scan->scan, &key));
        if (!key) break;
        TRY(index_extend_range(optimizer->arena, scan, key, conditions, range, &is_fixed));
        if (!is_fixed) break;
        TRY(estimate_expression(optimizer, (ColumnSource){&scan->scan}, key, &estimate));
        *share /= estimate.distinct;
    }
    if (range->low || range->high) *share *= range->low && range->high ? 0.02 : 0.3;
    return STATUS_OK;
}

static Status add_index_join(Join *join, uint32_t side, const IndexDefinition *index) {
    Optimizer *optimizer = join->memo->optimizer;
    Arena *arena = optimizer->arena;
    const Plan *scan = join->logical->inputs.items[side];
    ExpressionList conditions = join->logical->join.conditions;
    IndexRange range = {0};
    double share, table_rows = estimate_table_rows(optimizer, &scan->scan);
    TRY(LIST_EXTEND(arena, &conditions, scan->scan.filters));
    TRY(find_lookup_range(optimizer, scan, &index->layout, &conditions, &range, &share));

    ScanNode lookup = scan->scan;
    Candidate candidate = {*join->logical};
    JoinNode *node = &candidate.node.join;
    lookup.filters = node->conditions = (ExpressionList){0};
    LIST_EACH (condition, conditions) {
        bool is_filter = expression_list_contains(scan->scan.filters, *condition);
        TRY(LIST_APPEND(arena, is_filter ? &lookup.filters : &node->conditions, *condition));
    }
    if (node->conditions.count == join->logical->join.conditions.count) return STATUS_OK;
    lookup.index = index;
    if (!lookup.relation->table) TRY(partitions_prune(optimizer, scan, &lookup.partitions));
    TRY(LIST_APPEND(arena, &lookup.ranges, range));
    TRY(ALLOCATED(node->lookup = arena_copy(arena, &lookup, sizeof lookup)));
    candidate.node.kind = PLAN_INDEX_JOIN;
    candidate.node.inputs = PLANS(join->logical->inputs.items[1 - side]);
    double probes = join->volumes[1 - side].rows, entry_cost;
    TRY(partitions_probe_cost(optimizer, scan, &index->layout, range.equal.count, &entry_cost));
    candidate.cost = cost_index(
        probes, table_rows,
        (Volume){probes * rows_clamp(table_rows * share), index_missing_width(&lookup, index)});
    candidate.cost.run += probes * entry_cost;
    return memo_add_candidate(join->memo, join->group, &candidate);
}

static Status add_index_joins(Join *join, uint32_t side) {
    Optimizer *optimizer = join->memo->optimizer;
    const Plan *scan = join->logical->inputs.items[side];
    if (scan->kind != PLAN_SCAN || !optimizer_has(optimizer, FEATURE_INDEX_JOIN)) return STATUS_OK;
    // A lookup does not say which segment it found a row on.
    if (scan_find_position(&scan->scan, POSITION_SEGMENT)) return STATUS_OK;
    LIST_EACH (index, scan->scan.relation->indexes) {
        bool is_usable;
        TRY(index_is_usable(optimizer, &scan->scan, index, &is_usable));
        if (is_usable &&
            !(optimizer->settings->is_backfill && index_missing_width(&scan->scan, index) > 0))
            TRY(add_index_join(join, side, index));
    }
    return STATUS_OK;
}

// With no condition, one right row settles whether there is a match.
static Status limit_existence_test(Arena *arena, const Plan **plan) {
    const JoinNode *join = &(*plan)->join;
    const Plan *right = plan_right(*plan);
    if (join->kind < JOIN_SEMI || join->conditions.count > 0 || join->mark_test ||
        right->properties->max_rows <= 1)
        return STATUS_OK;
    *plan = plan_over_both(arena, *plan, plan_left(*plan),
                           plan_first_rows(arena, right, (SortKeyList){0}, 1));
    return plan_derive(arena, *plan);
}

static bool has_extremes(Type type) {
    return type_is_integer(type) || type_is_floating(type) || type.kind == TYPE_NUMERIC ||
           type.kind == TYPE_TEXT || type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP ||
           type.kind == TYPE_TIMESTAMPTZ;
}

// In `x < ANY (...)` only the greatest value counts, and whether there is a NULL.
static Status keep_only_extreme(Optimizer *optimizer, const Plan **plan) {
    Arena *arena = optimizer->arena;
    Plan fields = **plan;
    const Expression *test = fields.join.mark_test;
    const Plan *right = plan_right(*plan);
    if (!test || fields.join.conditions.count > 0 || !expression_is_inequality(test) ||
        expression_is_volatile(test) || right->properties->max_rows <= 1)
        return STATUS_OK;
    ColumnSet side = right->properties->output;
    uint32_t at = expression_reads_any(test->children.items[1], side);
    const Expression *operands[] = {test->children.items[0], test->children.items[1]};
    if (!expression_reads_only(operands[at], side) ||
        expression_reads_any(operands[1 - at], side) || !has_extremes(operands[at]->type) ||
        !optimizer_fires(optimizer, "keep_only_extreme"))
        return STATUS_OK;
    bool is_greatest = (test->comparison <= COMPARE_LESS_EQUAL) == at;
    AssignmentList flag = {0}, extreme = {0};
    ColumnList keys = {0};
    Column is_null, value;
    const Expression *call =
        expression_call(arena, is_greatest ? "max" : "min", EXPRESSIONS(operands[at]));
    TRY(assignment_add(optimizer->query, &flag, expression_is_null(arena, operands[at]), "is_null",
                       &is_null));
    TRY(assignment_add(optimizer->query, &extreme, call, "extreme", &value));
    TRY(LIST_APPEND(arena, &keys, is_null));
    TRY(ALLOCATED(operands[at] = expression_column(arena, value)));
    TRY(ALLOCATED(fields.join.mark_test =
                      comparison_new(arena, test->comparison, operands[0], operands[1])));
    *plan = plan_over_both(arena, &fields, plan_left(*plan),
                           plan_aggregate(arena, plan_extend(arena, right, flag), keys, extreme));
    return plan_derive(arena, *plan);
}

// As in NOT IN, of one value or a row of them. The hash join makes keys of these itself.
static bool tests_equalities(const Plan *join) {
    const Expression *test = join->join.mark_test, *inside, *outside;
    if (!test) return false;
    if (test->kind != EXPRESSION_AND) return expression_matches_columns(test);
    LIST_EACH (conjunct, test->children) {
        if (!expression_is_equality(*conjunct) ||
            !condition_split_match(*conjunct, plan_right(join)->properties->output, &inside,
                                   &outside))
            return false;
    }
    return true;
}

Status implement_join(Memo *memo, Group *group, const Plan *logical) {
    TRY(limit_existence_test(memo->arena, &logical));
    TRY(keep_only_extreme(memo->optimizer, &logical));
    Join join = {memo, group, logical, .keyed = *logical};
    for (uint32_t side = 0; side < 2; side++) {
        Group *input;
        TRY(memo_group(memo, logical->inputs.items[side], &input));
        join.volumes[side] = input->volume;
    }
    TRY(find_keys(&join));
    TRY(count_crowded_pairs(&join));
    const JoinNode *keyed = &join.keyed.join;
    bool can_hash = keyed->keys.count > 0 || tests_equalities(&join.keyed);
    if (can_hash) TRY(add_holding_either(&join, &join.keyed, PLAN_HASH_JOIN));
    if (!can_hash || !optimizer_has(memo->optimizer, FEATURE_HASH_JOIN) ||
        memo->optimizer->settings->cost_seed)
        TRY(add_holding_either(&join, logical, PLAN_NESTED_LOOP));
    if (keyed->kind == JOIN_INNER) TRY(add_index_joins(&join, 0));
    if (keyed->kind != JOIN_FULL && !keyed->mark_test) TRY(add_index_joins(&join, 1));
    return add_merge_join(&join);
}

// The candidates for a scan: the whole table, and each index that narrows or orders its rows.
#include "optimize/logical/pruning.h"
#include "optimize/logical/ranges.h"
#include "optimize/normalize/normalize.h"
#include "optimize/search/access.h"

enum {
    MOST_PRODUCT_RANGES = 10000, // Of several keys together. One key's list may be of any length.
    MOST_LISTED_INTEGERS = 16,   // A range of so few integers is taken as a list of them.
    MOST_BRANCHES = 64,
    FEW_PARTITIONS = 16,
    PARTITION_PLANNING_COST = 10000,
};

// What the filters make of one index.
typedef struct {
    IndexRangeList ranges; // In the index's order. All have the same number of equalities.
    ExpressionList residual;
    ExpressionList used; // The filters that shaped the ranges.
    bool is_narrowed, is_bounded;
} IndexPath;

Status index_is_usable(Optimizer *optimizer, const ScanNode *scan, const IndexDefinition *index,
                       bool *is_usable) {
    *is_usable = (index->index || scan->relation->kind == RELATION_PARTITIONED) &&
                 scan->time != SCAN_CHANGES && index->layout.keys.count > 0;
    const Expression *predicate = index->layout.predicate;
    if (!*is_usable || !predicate) return STATUS_OK;
    TRY(scan_translate(optimizer->arena, scan, &predicate));
    *is_usable = false;
    if (predicate) TRY(fold_expression(optimizer, &predicate));
    return predicate ? conjuncts_imply(optimizer->arena, scan->filters, predicate, is_usable)
                     : STATUS_OK;
}

static bool index_holds(const IndexLayout *layout, uint32_t position) {
    LIST_EACH (key, layout->keys) {
        if (expression_is_column(key->expression, stored_column_id(position))) return true;
    }
    LIST_EACH (included, layout->included) {
        if (*included == position) return true;
    }
    return false;
}

double index_missing_width(const ScanNode *scan, const IndexDefinition *index) {
    const Relation *relation = scan->relation;
    double width = 0;
    if (relation->is_clustered && index == relation->indexes.items) return 0;
    for (uint32_t i = 0; i < scan->read.count; i++) {
        uint32_t position = scan->positions.items[i];
        if (position < relation->columns.count && !index_holds(&index->layout, position))
            width += type_width(scan->read.items[i].type);
    }
    return width;
}

// Gives the value that the condition compares the key with, and how, or NULL.
static const Expression *compared_value(const Plan *scan, const Expression *key,
                                        const Expression *condition, Comparison *comparison) {
    if (condition->kind != EXPRESSION_COMPARE) return NULL;
    for (uint32_t side = 0; side < 2; side++) {
        const Expression *value = condition->children.items[1 - side];
        if (!expression_equal(condition->children.items[side], key) ||
            expression_reads_any(value, scan->properties->output) || expression_is_volatile(value))
            continue;
        *comparison = side == 0 ? condition->comparison : comparison_commute(condition->comparison);
        return value;
    }
    return NULL;
}

static Status remove_condition(Arena *arena, ExpressionList *conditions, uint32_t position) {
    TRY(LIST_UNSHARE(arena, conditions));
    conditions->count--;
    memmove((void *)(conditions->items + position),
            (const void *)(conditions->items + position + 1),
            (conditions->count - position) * sizeof *conditions->items);
    return STATUS_OK;
}

static bool add_bound(IndexRange *range, Comparison comparison, const Expression *value) {
    if (!range->high && (comparison == COMPARE_LESS || comparison == COMPARE_LESS_EQUAL)) {
        range->high = value;
        range->excludes_high = comparison == COMPARE_LESS;
        return true;
    }
    if (range->low || (comparison != COMPARE_GREATER && comparison != COMPARE_GREATER_EQUAL))
        return false;
    range->low = value;
    range->excludes_low = comparison == COMPARE_GREATER;
    return true;
}

Status index_extend_range(Arena *arena, const Plan *scan, const Expression *key,
                          ExpressionList *conditions, IndexRange *range, bool *is_fixed) {
    Comparison comparison;
    *is_fixed = false;
    for (uint32_t i = 0; i < conditions->count && range->equal.count < 64; i++) {
        const Expression *value = compared_value(scan, key, conditions->items[i], &comparison);
        if (!value || !expression_is_match(conditions->items[i])) continue;
        range->nulls_match |= (uint64_t)(comparison == COMPARE_NOT_DISTINCT) << range->equal.count;
        *is_fixed = true;
        TRY(LIST_APPEND(arena, &range->equal, value));
        return remove_condition(arena, conditions, i);
    }
    for (uint32_t i = conditions->count; i-- > 0;) {
        const Expression *value = compared_value(scan, key, conditions->items[i], &comparison);
        if (value && add_bound(range, comparison, value))
            TRY(remove_condition(arena, conditions, i));
    }
    return STATUS_OK;
}

static Status list_short_ranges(Arena *arena, Type type, RangeSet *set) {
    if (!type_is_integer(type)) return STATUS_OK;
    RangeSet listed = {.has_null = set->has_null, .is_exact = set->is_exact};
    LIST_EACH (range, set->ranges) {
        if (!range->low || !range->high) return STATUS_OK;
        Int128 low = integer_load(type_physical(type), range->low) + range->excludes_low;
        Int128 high = integer_load(type_physical(type), range->high) - range->excludes_high;
        if (high - low >= MOST_LISTED_INTEGERS) return STATUS_OK;
        for (Int128 number = low; number <= high; number++) {
            Value *value;
            TRY(ARENA_NEW(arena, value, 1));
            *value = value_from_integer(type, number);
            TRY(LIST_APPEND(arena, &listed.ranges, (ValueRange){value, value}));
        }
    }
    *set = listed;
    return STATUS_OK;
}

static Status bound_of(Arena *arena, Type type, const Value *value, const Expression **bound) {
    return value ? ALLOCATED(*bound = expression_constant(arena, type, *value)) : STATUS_OK;
}

// A NULL `values` stands for the key being NULL.
static Status add_range(Arena *arena, Type type, IndexRange range, const ValueRange *values,
                        bool is_point, IndexRangeList *ranges) {
    if (is_point) {
        const Expression *point =
            expression_constant(arena, type, values ? *values->low : value_null());
        TRY(ALLOCATED(point));
        range.nulls_match |= (uint64_t)!values << range.equal.count;
        TRY(LIST_APPEND(arena, &range.equal, point));
    } else {
        TRY(bound_of(arena, type, values->low, &range.low));
        TRY(bound_of(arena, type, values->high, &range.high));
        range.excludes_low = values->excludes_low;
        range.excludes_high = values->excludes_high;
    }
    return LIST_APPEND(arena, ranges, range);
}

static Status multiply_ranges(Arena *arena, Type type, Direction direction, RangeSet set,
                              bool are_points, IndexRangeList *ranges) {
    IndexRangeList product = {0};
    LIST_EACH (prefix, *ranges) {
        if (set.has_null && direction.nulls_first)
            TRY(add_range(arena, type, *prefix, NULL, true, &product));
        for (uint32_t i = 0; i < set.ranges.count; i++) {
            uint32_t at = direction.is_descending ? set.ranges.count - 1 - i : i;
            TRY(add_range(arena, type, *prefix, &set.ranges.items[at], are_points, &product));
        }
        if (set.has_null && !direction.nulls_first)
            TRY(add_range(arena, type, *prefix, NULL, true, &product));
    }
    *ranges = product;
    return STATUS_OK;
}

// Drops the filters that the key's ranges say all of.
static Status settle_filters(Arena *arena, const Expression *key, IndexPath *path) {
    ExpressionList residual = {0};
    LIST_EACH (filter, path->residual) {
        RangeSet set;
        TRY(ranges_of_condition(arena, *filter, key, &set));
        if (!set.is_exact) TRY(LIST_APPEND(arena, &residual, *filter));
        if (set.is_exact || (!ranges_are_unbounded(set) && expression_only_column(*filter)))
            TRY(LIST_APPEND(arena, &path->used, *filter));
    }
    path->residual = residual;
    return STATUS_OK;
}

// Narrows the path by the constants that the key is compared with, if it has only some values.
static Status extend_by_constants(Optimizer *optimizer, const Expression *key, Direction direction,
                                  bool needs_points, IndexPath *path, bool *is_extended) {
    Arena *arena = optimizer->arena;
    RangeSet set;
    *is_extended = false;
    TRY(ranges_of_conjuncts(arena, path->residual, key, &set));
    if (ranges_are_unbounded(set)) return STATUS_OK;
    if (optimizer->settings->is_backfill) TRY(list_short_ranges(arena, key->type, &set));
    bool are_points = true;
    LIST_EACH (range, set.ranges) are_points &= range_is_point(key->type, range);
    uint64_t count = (uint64_t)path->ranges.count * (set.ranges.count + set.has_null);
    if (count == 0 || (!are_points && (needs_points || set.has_null))) return STATUS_OK;
    if (path->ranges.count > 1 && count > MAX(MOST_PRODUCT_RANGES, path->ranges.count))
        return STATUS_OK;
    *is_extended = true;
    path->is_bounded = !are_points;
    TRY(multiply_ranges(arena, key->type, direction, set, are_points, &path->ranges));
    return settle_filters(arena, key, path);
}

// Narrows the path by parameters, and by other values that are known only when the plan runs.
static Status extend_by_values(Arena *arena, const Plan *scan, const Expression *key,
                               bool needs_points, IndexPath *path, bool *is_extended) {
    IndexRange step = {0};
    ExpressionList residual = path->residual;
    bool is_fixed;
    TRY(index_extend_range(arena, scan, key, &residual, &step, &is_fixed));
    *is_extended = is_fixed || (!needs_points && residual.count < path->residual.count);
    if (!*is_extended) return STATUS_OK;
    LIST_EACH (filter, path->residual) {
        if (!expression_list_contains(residual, *filter))
            TRY(LIST_APPEND(arena, &path->used, *filter));
    }
    path->residual = residual;
    path->is_bounded = !is_fixed;
    LIST_EACH (range, path->ranges) {
        IndexRange extended = step;
        extended.equal = range->equal;
        extended.nulls_match = range->nulls_match | step.nulls_match << range->equal.count;
        TRY(LIST_EXTEND(arena, &extended.equal, step.equal));
        *range = extended;
    }
    return STATUS_OK;
}

static bool has_runtime_bound(const Plan *scan, const Expression *key, ExpressionList filters) {
    LIST_EACH (filter, filters) {
        Comparison comparison;
        const Expression *value = compared_value(scan, key, *filter, &comparison);
        if (value && value->kind != EXPRESSION_CONSTANT) return true;
    }
    return false;
}

static Status find_path(Optimizer *optimizer, const Plan *scan, const IndexLayout *layout,
                        IndexPath *path) {
    Arena *arena = optimizer->arena;
    *path = (IndexPath){.residual = scan->scan.filters};
    TRY(LIST_APPEND(arena, &path->ranges, (IndexRange){0}));
    for (uint32_t i = 0;
         i < MIN(layout->keys.count, 64U) && path->residual.count > 0 && !path->is_bounded; i++) {
        const Expression *key = layout->keys.items[i].expression;
        Direction direction = layout->keys.items[i].direction;
        bool is_extended;
        TRY(scan_translate(arena, &scan->scan, &key));
        if (!key) break;
        TRY(extend_by_values(arena, scan, key, true, path, &is_extended));
        if (!is_extended)
            TRY(extend_by_constants(optimizer, key, direction,
                                    has_runtime_bound(scan, key, path->residual), path,
                                    &is_extended));
        if (!is_extended) TRY(extend_by_values(arena, scan, key, false, path, &is_extended));
        if (!is_extended) break;
        path->is_narrowed = true;
    }
    return STATUS_OK;
}

static Status find_order(Arena *arena, const ScanNode *scan, const IndexLayout *layout,
                         SortKeyList *order) {
    LIST_EACH (key, layout->keys) {
        if (key->expression->kind != EXPRESSION_COLUMN) break;
        const Column *column =
            scan_find_position(scan, key->expression->column.id - stored_column_id(0));
        if (!column) break;
        TRY(LIST_APPEND(arena, order, (SortKey){*column, key->direction}));
    }
    return STATUS_OK;
}

static Status add_backward(Memo *memo, Group *group, Candidate candidate) {
    IndexRangeList forward = candidate.node.scan.ranges;
    TRY(LIST_UNSHARE(memo->arena, &candidate.order));
    LIST_EACH (key, candidate.order)
        key->direction = (Direction){!key->direction.is_descending, !key->direction.nulls_first};
    TRY(LIST_NEW(memo->arena, &candidate.node.scan.ranges, forward.count));
    for (uint32_t i = 0; i < forward.count; i++)
        candidate.node.scan.ranges.items[i] = forward.items[forward.count - 1 - i];
    candidate.node.scan.is_backward = true;
    candidate.cost.run *= 1.01;
    return memo_add_candidate(memo, group, &candidate);
}

static Status range_conditions(Arena *arena, const ScanNode *scan, const IndexRange *range,
                               ExpressionList *conditions) {
    for (uint32_t i = 0; i < range->equal.count; i++) {
        const Expression *key = scan->index->layout.keys.items[i].expression;
        TRY(scan_translate(arena, scan, &key));
        Comparison comparison = range->nulls_match >> i & 1 ? COMPARE_NOT_DISTINCT : COMPARE_EQUAL;
        const Expression *condition = comparison_new(arena, comparison, key, range->equal.items[i]);
        TRY(ALLOCATED(condition));
        TRY(LIST_APPEND(arena, conditions, condition));
    }
    return STATUS_OK;
}

// A branch has its own equalities and the whole residual, so any row belongs to at most one.
static Status add_branches(Memo *memo, Group *group, const Plan *scan, const Candidate *whole) {
    Arena *arena = memo->arena;
    uint32_t count = whole->node.scan.ranges.count;
    PlanList branches = {0};
    LIST_EACH (range, whole->node.scan.ranges) {
        Plan fields = whole->node;
        fields.scan.ranges = (IndexRangeList){range, 1};
        const Plan *physical = plan_new(arena, fields);
        TRY(ALLOCATED(physical));
        TRY(plan_copy(memo->optimizer->query, &physical));
        Plan logical = {.kind = PLAN_SCAN, .scan = physical->scan};
        TRY(range_conditions(arena, &physical->scan, range, &logical.scan.filters));
        Group *branch;
        TRY(memo_new_group(memo, plan_new(arena, logical),
                           (Volume){rows_clamp(group->volume.rows / count), group->volume.width},
                           &branch));
        TRY(memo_add_candidate(
            memo, branch,
            &(Candidate){*physical, {whole->cost.start / count, whole->cost.run / count}}));
        TRY(LIST_APPEND(arena, &branches, branch->logical));
    }
    const Plan *all = plan_union(arena, scan->columns, branches);
    TRY(ALLOCATED(all));
    return memo_add_candidate(memo, group, &(Candidate){*all});
}

static double entry_width(const Relation *relation, const IndexLayout *layout) {
    double width = 0;
    LIST_EACH (key, layout->keys) width += type_width(key->expression->type);
    LIST_EACH (position, layout->included)
        width += type_width(relation->columns.items[*position].type);
    return width;
}

static Status add_index(Memo *memo, Group *group, const Plan *table, const Plan *scan,
                        const IndexDefinition *index, bool *is_point) {
    Optimizer *optimizer = memo->optimizer;
    IndexPath path;
    Candidate candidate = {*table};
    TRY(find_path(optimizer, scan, &index->layout, &path));
    const IndexRange *first = &path.ranges.items[0];
    *is_point = index->layout.is_unique && path.ranges.count == 1 && !first->nulls_match &&
                first->equal.count == index->layout.keys.count;
    // A backfill reads through an index only if that spares it the table, or finds one row.
    if (optimizer->settings->is_backfill && !(*is_point && index->is_primary) &&
        index_missing_width(&scan->scan, index) > 0) {
        *is_point = false;
        return STATUS_OK;
    }
    TRY(find_order(memo->arena, &scan->scan, &index->layout, &candidate.order));
    if (!path.is_narrowed && !index->layout.predicate && candidate.order.count == 0)
        return STATUS_OK;
    double table_rows = estimate_table_rows(optimizer, &scan->scan), share = 1;
    Volume fetched = {group->volume.rows, index_missing_width(&scan->scan, index)};
    if (!*is_point && path.residual.count > 0) {
        if (index->layout.predicate) {
            const Expression *predicate = index->layout.predicate;
            TRY(scan_translate(memo->arena, &scan->scan, &predicate));
            TRY(LIST_APPEND(memo->arena, &path.used, predicate));
        }
        TRY(estimate_scan_selectivity(optimizer, &scan->scan, path.used, &share));
        fetched.rows = MAX(fetched.rows, table_rows * share);
    }
    candidate.node.kind = PLAN_INDEX_SCAN;
    candidate.node.scan.index = index;
    candidate.node.scan.ranges = path.ranges;
    candidate.node.scan.filters = path.residual;
    candidate.cost = cost_index(path.ranges.count, table_rows, fetched);
    candidate.cost.run += fetched.rows * 0.1 * entry_width(scan->scan.relation, &index->layout);
    if (*is_point) group->candidates.count = 0;
    if (optimizer->settings->is_backfill && !path.is_bounded && path.ranges.count > 1 &&
        path.ranges.count <= MOST_BRANCHES)
        return add_branches(memo, group, scan, &candidate);
    TRY(memo_add_candidate(memo, group, &candidate));
    return *is_point || candidate.order.count == 0 ? STATUS_OK
                                                   : add_backward(memo, group, candidate);
}

static bool has_an_index(RelationList relations) {
    LIST_EACH (relation, relations) {
        if ((*relation)->indexes.count > 0) return true;
    }
    return false;
}

static Status implement_partitioned(Memo *memo, Group *group, const Plan *scan, Candidate *whole) {
    RelationList *partitions = &whole->node.scan.partitions;
    TRY(partitions_prune(memo->optimizer, scan, partitions));
    if (partitions->count == 0)
        return memo_add_plan(memo, group, plan_empty(memo->arena, scan->columns));
    double rows = 0;
    LIST_EACH (partition, *partitions)
        rows +=
            estimate_table_rows(memo->optimizer, &(ScanNode){*partition, .time = scan->scan.time});
    whole->cost = cost_scan(rows, scan->scan.filters, group->volume);
    const Plan *joined = NULL;
    if (partitions->count > 1) TRY(partitions_join_parameters(memo->optimizer, scan, &joined));
    TRY(joined ? memo_implement(memo, group, joined) : memo_add_candidate(memo, group, whole));
    // Each partition can choose among its own indexes.
    bool is_worth_planning =
        partitions->count <= FEW_PARTITIONS ||
        (!joined && whole->cost.run > (double)partitions->count * PARTITION_PLANNING_COST);
    if (!is_worth_planning || scan->scan.filters.count == 0 || !has_an_index(*partitions) ||
        memo->segment_count > 1)
        return STATUS_OK;
    const Plan *expanded;
    TRY(partitions_expand(memo->optimizer, scan, *partitions, &expanded));
    return memo_add_plan(memo, group, expanded);
}

// A lookup by a unique key is never weighed against anything: it stays right as the table grows.
Status implement_scan(Memo *memo, Group *group, const Plan *scan) {
    Optimizer *optimizer = memo->optimizer;
    const Relation *relation = scan->scan.relation;
    Candidate whole = {*scan};
    whole.node.scan.is_divided =
        memo->segment_count > 1 && relation->placement.kind != PLACEMENT_REPLICATED;
    if (relation->kind == RELATION_PARTITIONED)
        return implement_partitioned(memo, group, scan, &whole);
    whole.cost =
        cost_scan(estimate_table_rows(optimizer, &scan->scan), scan->scan.filters, group->volume);
    if (relation->is_clustered) whole.cost.run *= 8;
    TRY(memo_add_candidate(memo, group, &whole));
    if (!optimizer_has(optimizer, FEATURE_INDEX_SCAN)) return STATUS_OK;
    LIST_EACH (index, relation->indexes) {
        bool is_usable, is_point = false;
        TRY(index_is_usable(optimizer, &scan->scan, index, &is_usable));
        if (is_usable) TRY(add_index(memo, group, &whole.node, scan, index, &is_point));
        if (is_point) break;
    }
    return STATUS_OK;
}

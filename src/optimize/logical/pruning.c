#include "optimize/logical/pruning.h"

#include "optimize/logical/ranges.h"
#include "optimize/normalize/normalize.h"

enum { MOST_TRIED_POINTS = 64 };

Status partition_conjuncts(Optimizer *optimizer, const ScanNode *scan, const Relation *partition,
                           ExpressionList *conjuncts) {
    Arena *arena = optimizer->arena;
    const Expression *condition;
    ExpressionList stored = {0};
    TRY(catalog_partition_condition(arena, optimizer->query->catalog, partition, &condition));
    *conjuncts = (ExpressionList){0};
    if (condition) TRY(expression_add_conjuncts(arena, condition, &stored));
    LIST_EACH (conjunct, stored) {
        const Expression *translated = *conjunct;
        TRY(scan_translate(arena, scan, &translated));
        if (translated) TRY(LIST_APPEND(arena, conjuncts, translated));
    }
    return fold_conjuncts(optimizer, conjuncts);
}

// What the filters allow of one partition key.
typedef struct {
    const Expression *key;
    RangeSet values;
} KeyValues;
typedef LIST(KeyValues) KeyValuesList;

static bool has_few_points(const KeyValues *known) {
    if (known->key->kind != EXPRESSION_COLUMN || known->values.ranges.count > MOST_TRIED_POINTS)
        return false;
    LIST_EACH (range, known->values.ranges) {
        if (!range_is_point(known->key->type, range)) return false;
    }
    return true;
}

// Tries each combination of the keys' few values, which also settles a hash.
static Status admits_points(Optimizer *optimizer, ExpressionList conjuncts, KeyValuesList keys,
                            uint32_t *budget, bool *admits) {
    *admits = !conjuncts_are_false(conjuncts);
    if (!*admits || keys.count == 0) return STATUS_OK;
    const KeyValues *first = keys.items;
    KeyValuesList rest = {keys.items + 1, keys.count - 1};
    uint32_t count = first->values.ranges.count + first->values.has_null;
    if (!has_few_points(first) || count > *budget)
        return admits_points(optimizer, conjuncts, rest, budget, admits);
    *budget -= count;
    *admits = false;
    for (uint32_t i = 0; i < count && !*admits; i++) {
        Value value =
            i < first->values.ranges.count ? *first->values.ranges.items[i].low : value_null();
        Assignment point = {first->key->column,
                            expression_constant(optimizer->arena, first->key->type, value)};
        ExpressionList settled = conjuncts;
        TRY(ALLOCATED(point.expression));
        TRY(substitute_conjuncts(optimizer, &settled, (AssignmentList){&point, 1}));
        TRY(admits_points(optimizer, settled, rest, budget, admits));
    }
    return STATUS_OK;
}

static Status can_hold_rows(Optimizer *optimizer, const ScanNode *scan, const Relation *partition,
                            KeyValuesList keys, bool *can_hold) {
    ExpressionList conjuncts;
    TRY(partition_conjuncts(optimizer, scan, partition, &conjuncts));
    LIST_EACH (known, keys) {
        RangeSet held;
        TRY(ranges_of_conjuncts(optimizer->arena, conjuncts, known->key, &held));
        TRY(ranges_intersect(optimizer->arena, known->key->type, &held, known->values));
        *can_hold = !ranges_are_empty(held);
        if (!*can_hold) return STATUS_OK;
    }
    return admits_points(optimizer, conjuncts, keys, &(uint32_t){4 * MOST_TRIED_POINTS}, can_hold);
}

// Whether the bound lies beyond a value, on the side that `sign` names. NULL is no value.
static bool lies_beyond(const BoundValue *bound, const Value *value, int sign) {
    return value && !bound->infinity && !bound->value->constant.is_null &&
           sign * value_compare(bound->value->type, &bound->value->constant, value,
                                (Direction){0}) >
               0;
}

// A quick test on the first key, which spares most partitions the full one.
static bool is_far_from(PartitionMethod method, const PartitionBound *bound, RangeSet values) {
    if (bound->is_default || method == PARTITION_HASH || values.ranges.count == 0) return false;
    const Value *least = values.ranges.items[0].low,
                *greatest = values.ranges.items[values.ranges.count - 1].high;
    if (method == PARTITION_RANGE)
        return lies_beyond(bound->upper.items, least, -1) ||
               lies_beyond(bound->lower.items, greatest, 1);
    LIST_EACH (listed, bound->lower) {
        if (!lies_beyond(listed, least, -1) && !lies_beyond(listed, greatest, 1)) return false;
    }
    return true;
}

// The hash of the keys if each has one value, and else -1.
static Status find_only_hash(Optimizer *optimizer, const Partitioning *partitioning,
                             KeyValuesList keys, int64_t *hash) {
    ExpressionList points = {0};
    *hash = -1;
    if (partitioning->method != PARTITION_HASH || keys.count < partitioning->keys.count)
        return STATUS_OK;
    LIST_EACH (known, keys) {
        RangeSet values = known->values;
        if (values.has_null || values.ranges.count != 1 || !has_few_points(known)) return STATUS_OK;
        const Expression *point =
            expression_constant(optimizer->arena, known->key->type, *values.ranges.items[0].low);
        TRY(ALLOCATED(point));
        TRY(LIST_APPEND(optimizer->arena, &points, point));
    }
    const Expression *call = expression_call(optimizer->arena, "partition_hash", points);
    TRY(ALLOCATED(call));
    TRY(fold_expression(optimizer, &call));
    if (call->kind == EXPRESSION_CONSTANT) *hash = call->constant.int64;
    return STATUS_OK;
}

static Status prune_below(Optimizer *optimizer, const ScanNode *scan, const Relation *relation,
                          RelationList *partitions) {
    Arena *arena = optimizer->arena;
    if (relation->kind != RELATION_PARTITIONED) return LIST_APPEND(arena, partitions, relation);
    TRY(optimizer_check(optimizer));
    KeyValuesList keys = {0};
    RangeSet first = {0};
    LIST_EACH (stored, relation->partitioning.keys) {
        KeyValues known = {*stored};
        TRY(scan_translate(arena, scan, &known.key));
        if (!known.key || !optimizer_has(optimizer, FEATURE_PARTITION_PRUNING)) continue;
        TRY(ranges_of_conjuncts(arena, scan->filters, known.key, &known.values));
        if (stored == relation->partitioning.keys.items) first = known.values;
        if (!known.values.has_null || !ranges_are_unbounded(known.values))
            TRY(LIST_APPEND(arena, &keys, known));
    }
    int64_t hash;
    TRY(find_only_hash(optimizer, &relation->partitioning, keys, &hash));
    LIST_EACH (id, relation->partitioning.children) {
        const Relation *child = catalog_relation(optimizer->query->catalog, *id);
        if (hash >= 0 && hash % child->bound.modulus != child->bound.remainder) continue;
        bool can_hold = !is_far_from(relation->partitioning.method, &child->bound, first);
        if (can_hold && keys.count > 0) TRY(can_hold_rows(optimizer, scan, child, keys, &can_hold));
        if (can_hold) TRY(prune_below(optimizer, scan, child, partitions));
    }
    return STATUS_OK;
}

Status partitions_prune(Optimizer *optimizer, const Plan *scan, RelationList *partitions) {
    TRY(optimizer_adopt(optimizer, scan));
    Searched *known = &scan->properties->search;
    if (!known->is_pruned)
        TRY(prune_below(optimizer, &scan->scan, scan->scan.relation, &known->partitions));
    known->is_pruned = true;
    *partitions = known->partitions;
    return STATUS_OK;
}

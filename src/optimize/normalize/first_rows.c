#include "optimize/normalize/first_rows.h"

#include "optimize/search/access.h"

typedef struct {
    const Plan *filter, *scan;
    SortKeyList order;
    uint64_t count;
    bool skips_nulls; // As min and max do.
} Wanted;

static Status describe_extreme(Arena *arena, const AggregateNode *aggregate, Wanted *wanted) {
    if (aggregate->keys.count > 0 || aggregate->aggregates.count != 1) return STATUS_OK;
    const Expression *call = aggregate->aggregates.items[0].expression;
    bool is_max = expression_is_call_of(call, "max");
    if ((!is_max && !expression_is_call_of(call, "min")) || call->children.count != 1 ||
        call->children.items[0]->kind != EXPRESSION_COLUMN)
        return STATUS_OK;
    wanted->count = 1;
    wanted->skips_nulls = true;
    return LIST_APPEND(arena, &wanted->order, (SortKey){call->children.items[0]->column, {is_max}});
}

// Whether reading on from the fixed keys, in the lookup's direction, gives the order.
static bool gives_order(const Wanted *wanted, const ScanNode *lookup, ColumnSet fixed) {
    const IndexLayout *layout = &lookup->index->layout;
    uint32_t next = lookup->ranges.items[0].equal.count;
    LIST_EACH (key, wanted->order) {
        if (column_set_contains(fixed, key->column.id)) continue;
        if (next == layout->keys.count) return false;
        const Expression *stored = layout->keys.items[next].expression;
        Direction direction = layout->keys.items[next++].direction;
        int32_t at = column_list_find(lookup->read, key->column.id);
        if (at < 0 ||
            !expression_is_column(stored, stored_column_id(lookup->positions.items[at])) ||
            (direction.is_descending != lookup->is_backward) != key->direction.is_descending)
            return false;
        if (column_set_contains(wanted->filter->properties->not_null, key->column.id)) continue;
        if (wanted->skips_nulls ||
            (direction.nulls_first != lookup->is_backward) != key->direction.nulls_first)
            return false;
    }
    return true;
}

// Leaves in `filters` the conditions that the range does not cover.
static Status find_range(Arena *arena, const Plan *scan, ScanNode *lookup, ColumnSet *fixed) {
    IndexRange range = {0};
    LIST_EACH (stored, lookup->index->layout.keys) {
        const Expression *key = stored->expression;
        bool is_fixed = false;
        TRY(scan_translate(arena, lookup, &key));
        if (key) TRY(index_extend_range(arena, scan, key, &lookup->filters, &range, &is_fixed));
        if (!is_fixed) break;
        if (key->kind == EXPRESSION_COLUMN) TRY(column_set_add(arena, fixed, key->column.id));
    }
    return LIST_APPEND(arena, &lookup->ranges, range);
}

static Status try_index(Arena *arena, const Wanted *wanted, const IndexDefinition *index,
                        const ScanNode **found) {
    ScanNode lookup = wanted->scan->scan;
    ColumnSet fixed = {0};
    lookup.index = index;
    lookup.limit = wanted->count;
    TRY(LIST_EXTEND(arena, &lookup.filters, wanted->filter->conditions));
    TRY(find_range(arena, wanted->scan, &lookup, &fixed));
    LIST_EACH (filter, lookup.filters) {
        if (!expression_list_contains(wanted->scan->scan.filters, *filter)) return STATUS_OK;
    }
    if (!gives_order(wanted, &lookup, fixed)) lookup.is_backward = true;
    if (!gives_order(wanted, &lookup, fixed)) return STATUS_OK;
    return ALLOCATED(*found = arena_copy(arena, &lookup, sizeof lookup));
}

static bool may_place_lookup(const Optimizer *optimizer) {
    const OptimizerSettings *settings = optimizer->settings;
    return optimizer_has(optimizer, FEATURE_INDEX_JOIN) && settings->segment_count <= 1 &&
           !settings->is_view_definition && !settings->is_backfill;
}

Status find_first_rows(Optimizer *optimizer, const Plan *plan, const ScanNode **lookup) {
    Wanted wanted = {plan_input(plan)};
    *lookup = NULL;
    if (!may_place_lookup(optimizer) || wanted.filter->kind != PLAN_FILTER) return STATUS_OK;
    wanted.scan = plan_input(wanted.filter);
    // Partitions have no order in common.
    if (wanted.scan->kind != PLAN_SCAN || !wanted.scan->scan.relation->table) return STATUS_OK;
    if (plan->kind == PLAN_AGGREGATE)
        TRY(describe_extreme(optimizer->arena, &plan->aggregate, &wanted));
    if (plan->kind == PLAN_LIMIT && limit_reads_at_most(&plan->limit, &wanted.count))
        wanted.order = plan->limit.order;
    if (wanted.count == 0) return STATUS_OK;
    LIST_EACH (index, wanted.scan->scan.relation->indexes) {
        bool is_usable;
        TRY(index_is_usable(optimizer, &wanted.scan->scan, index, &is_usable));
        if (is_usable && !*lookup) TRY(try_index(optimizer->arena, &wanted, index, lookup));
    }
    if (*lookup && !optimizer_fires(optimizer, "look_up_first_rows")) *lookup = NULL;
    return STATUS_OK;
}

#include "optimize/validate.h"

#include "optimize/optimizer.h"
#include "plan/describe.h"
#include "plan/reducer.h"

// What holds at one place in the plan.
typedef struct {
    Arena *arena;
    uint32_t segment_count;
    bool is_on_every_segment;
    bool is_repeated;    // By a recursion, with no spool between.
    ColumnSet ctes;      // Those whose producers are above, in this slice.
    ColumnSet selectors; // Likewise.
} Place;

static Status reject(const Place *place, const Plan *plan, const char *fault) {
    Buffer text = {.context = place->arena->context};
    plan_describe(&text, plan);
    Status status = error_set(arena_error(place->arena), SQLSTATE_INTERNAL_ERROR,
                              "invalid plan: \"%s\" %s", buffer_terminated(&text), fault);
    buffer_release(&text);
    return status;
}

static Status note_defined(Arena *arena, Column *column, void *columns) {
    return column_set_add(arena, columns, column->id);
}

static Status check_columns(const Place *place, const Plan *plan) {
    Arena *arena = place->arena;
    ColumnSet available = {0}, used = {0};
    LIST_EACH (input, plan->inputs) TRY(column_set_add_list(arena, &available, (*input)->columns));
    TRY(plan_visit_node(plan, &(NodeVisitor){arena, &available, .defined_column = note_defined}));
    TRY(plan_add_used_columns(arena, plan, &used));
    TRY(column_set_add_list(arena, &used, plan->columns));
    return column_set_is_subset(used, available)
               ? STATUS_OK
               : reject(place, plan, "reads a column that it is not given");
}

static const char *find_scan_fault(const Place *place, const ScanNode *scan) {
    if (scan->selection && !column_set_contains(place->selectors, scan->selection))
        return "has no partition selector in its slice";
    if (scan->is_divided !=
        (place->segment_count > 1 && scan->relation->placement.kind != PLACEMENT_REPLICATED))
        return "does not follow its table's placement";
    return scan->is_divided && !place->is_on_every_segment ? "would read only one segment's rows"
                                                           : NULL;
}

static const char *find_fault(const Place *place, const Plan *plan) {
    switch (plan->kind) {
    case PLAN_JOIN:
    case PLAN_AGGREGATE: return "is not physical";
    case PLAN_SCAN:
    case PLAN_INDEX_SCAN: return find_scan_fault(place, &plan->scan);
    case PLAN_FUNCTION_SCAN:
        return plan->function_scan.is_divided != place->is_on_every_segment
                   ? "would lose or repeat rows"
                   : NULL;
    case PLAN_CONSUMER:
        return column_set_contains(place->ctes, plan->consumer.cte)
                   ? NULL
                   : "has no producer in its slice";
    case PLAN_MOTION:
        if (place->is_repeated) return "would run again in each round of a recursion";
        return plan->motion.kind != MOTION_BROADCAST &&
                       (plan->motion.kind == MOTION_GATHER) == place->is_on_every_segment
                   ? "sends to segments that do not receive"
                   : NULL;
    case PLAN_HASH_AGGREGATE:
        if (plan->aggregate.keys.count > 0 || plan->aggregate.is_partial) return NULL;
        __attribute__((fallthrough));
    case PLAN_LIMIT: return place->is_on_every_segment ? "must run on one segment" : NULL;
    case PLAN_HASH_JOIN:
    case PLAN_MERGE_JOIN:
        LIST_EACH (key, plan->join.keys) {
            if (!type_same_representation(key->left.type, key->right.type))
                return "has keys of different types";
        }
        return NULL;
    default: return NULL;
    }
}

static Distribution placement_of(const Plan *plan, uint32_t input) {
    return plan->inputs.items[input]->delivered->distribution;
}

static const char *find_join_placement_fault(const Plan *plan) {
    Distribution left = placement_of(plan, 0), right = placement_of(plan, 1);
    bool is_left_spread = distribution_is_spread(left),
         is_right_spread = distribution_is_spread(right);
    if (is_left_spread && is_right_spread)
        return left.kind == DISTRIBUTION_HASHED && right.kind == DISTRIBUTION_HASHED &&
                       left.keys.count == right.keys.count && plan->join.keys.count > 0
                   ? NULL
                   : "has partners on different segments";
    bool keeps_copies = is_right_spread ? plan->join.kind != JOIN_INNER
                                        : is_left_spread && plan->join.kind == JOIN_FULL;
    return keeps_copies ? "would keep an unmatched row on every segment" : NULL;
}

static const char *find_write_placement_fault(const Plan *plan) {
    const ModifyNode *modify = &plan->modify;
    const Placement *placement = &modify->relation->placement;
    Distribution rows = placement_of(plan, 0);
    bool is_at_home =
        modify->kind != MODIFY_INSERT
            ? modify->home.id && rows.home.id == modify->home.id
            : placement->kind != PLACEMENT_REPLICATED && distribution_is_spread(rows) &&
                  (placement->columns.count == 0 || rows.keys.count == placement->columns.count);
    return is_at_home ? NULL : "writes rows that belong on other segments";
}

static const char *find_group_placement_fault(const Plan *plan, ColumnList keys) {
    Distribution rows = placement_of(plan, 0);
    bool is_together = !distribution_is_spread(rows) || rows.kind == DISTRIBUTION_HASHED ||
                       column_list_find(keys, rows.home.id) >= 0;
    return is_together ? NULL : "has groups that span segments";
}

// For a node that runs on every segment.
static const char *find_placement_fault(const Plan *plan) {
    switch (plan->kind) {
    case PLAN_HASH_JOIN:
    case PLAN_MERGE_JOIN:
    case PLAN_NESTED_LOOP: return find_join_placement_fault(plan);
    case PLAN_MODIFY: return find_write_placement_fault(plan);
    case PLAN_HASH_AGGREGATE:
    case PLAN_STREAM_AGGREGATE:
        return plan->aggregate.is_partial ? NULL
                                          : find_group_placement_fault(plan, plan->aggregate.keys);
    case PLAN_WINDOW:
    case PLAN_PATTERN: return find_group_placement_fault(plan, plan->window.partition);
    default: return NULL;
    }
}

// The search knows when another order is as good, so this asks what the input was held to.
static bool is_ordered_by(const Plan *input, uint32_t position, SortKey key) {
    SortKeyList order = input->required->order;
    return position < order.count && sort_key_equal(order.items[position], key);
}

static bool has_order(const Plan *input, uint32_t first, SortKeyList order) {
    for (uint32_t i = 0; i < order.count; i++) {
        if (!is_ordered_by(input, first + i, order.items[i])) return false;
    }
    return true;
}

static bool has_groups_adjacent(const Plan *input, ColumnList keys) {
    SortKeyList order = input->required->order;
    for (uint32_t i = 0; i < keys.count; i++) {
        if (i == order.count || column_list_find(keys, order.items[i].column.id) < 0) return false;
    }
    return true;
}

static bool has_merge_order(const Plan *join) {
    for (uint32_t i = 0; i < join->join.keys.count; i++) {
        const JoinKey *key = &join->join.keys.items[i];
        if (!is_ordered_by(plan_left(join), i, (SortKey){key->left}) ||
            !is_ordered_by(plan_right(join), i, (SortKey){key->right}))
            return false;
    }
    return true;
}

static bool has_searchable_input(const Plan *loop) {
    const JoinSearch *search = loop->join.search;
    const Plan *held = loop->inputs.items[!loop->join.holds_left];
    return !search ||
           (held->kind == PLAN_SPOOL &&
            (search->alternatives.count > 0 ||
             is_ordered_by(held, loop->join.keys.count, (SortKey){join_search_order(search)})));
}

static bool has_inputs_in_order(const Plan *plan) {
    switch (plan->kind) {
    case PLAN_LIMIT: return has_order(plan_input(plan), 0, plan->limit.order);
    case PLAN_MOTION: return has_order(plan_input(plan), 0, plan->motion.order);
    case PLAN_STREAM_AGGREGATE: return has_groups_adjacent(plan_input(plan), plan->aggregate.keys);
    case PLAN_MERGE_JOIN: return has_merge_order(plan);
    case PLAN_NESTED_LOOP: return has_searchable_input(plan);
    case PLAN_WINDOW:
    case PLAN_PATTERN:
        return has_groups_adjacent(plan_input(plan), plan->window.partition) &&
               has_order(plan_input(plan), plan->window.partition.count, plan->window.order);
    default: return true;
    }
}

static Status enter_input(const Plan *plan, uint32_t input, Place *place) {
    switch (plan->kind) {
    case PLAN_MOTION:
        place->is_on_every_segment = !plan->motion.has_one_sender;
        place->ctes = place->selectors = (ColumnSet){0};
        return STATUS_OK;
    case PLAN_SPOOL: place->is_repeated = false; return STATUS_OK;
    case PLAN_WITH:
        return input == 1 ? column_set_add(place->arena, &place->ctes, plan->with.cte) : STATUS_OK;
    case PLAN_RECURSIVE:
        place->is_repeated |= input == 1;
        return input == 1 ? column_set_add(place->arena, &place->ctes, plan->union_all.cte)
                          : STATUS_OK;
    case PLAN_HASH_JOIN: {
        const Plan *held = plan->inputs.items[!plan->join.holds_left];
        if (input != plan->join.holds_left || held->kind != PLAN_PARTITION_SELECTOR)
            return STATUS_OK;
        return column_set_add(place->arena, &place->selectors, held->selector.selection);
    }
    default: return STATUS_OK;
    }
}

static Status check_node(const Place *place, const Plan *plan) {
    TRY(context_check_stack(place->arena->context));
    const char *fault = find_fault(place, plan);
    if (!fault && place->is_on_every_segment) fault = find_placement_fault(plan);
    if (!fault && !has_inputs_in_order(plan)) fault = "reads rows out of order";
    if (fault) return reject(place, plan, fault);
    TRY(check_columns(place, plan));
    if (plan->kind == PLAN_REDUCER) TRY(reducer_validate(place->arena, plan));
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        Place below = *place;
        TRY(enter_input(plan, i, &below));
        TRY(check_node(&below, plan->inputs.items[i]));
    }
    return STATUS_OK;
}

Status validate_plan(Arena *arena, const PlanRoot *root, uint32_t segment_count) {
    Place top = {arena, segment_count, distribution_is_spread(root->plan->delivered->distribution)};
    LIST_EACH (column, root->columns) {
        if (column_list_find(root->plan->columns, column->id) < 0)
            return reject(&top, root->plan, "lacks a column of the result");
    }
    return check_node(&top, root->plan);
}

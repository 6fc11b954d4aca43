// The required and derived properties of all operators but the joins.
#include "optimize/search/operators.h"

static const Distribution singleton = {DISTRIBUTION_SINGLETON};

static const Plan *node_of(const Request *request) { return &request->candidate->node; }

static void require_singleton(const Request *request, Required *wanted) {
    if (request_is_distributed(request)) wanted->properties.distribution = singleton;
}

// How a scan's rows lie on the segments.
static Status scan_distribution(Arena *arena, const ScanNode *scan, Distribution *distribution) {
    const Placement *placement = &scan->relation->placement;
    *distribution = (Distribution){placement->kind == PLACEMENT_REPLICATED ? DISTRIBUTION_REPLICATED
                                                                           : DISTRIBUTION_RANDOM};
    const Column *home = scan_find_position(scan, POSITION_SEGMENT);
    if (home) distribution->home = *home;
    if (placement->kind != PLACEMENT_HASHED) return STATUS_OK;
    ColumnList keys = {0};
    LIST_EACH (position, placement->columns) {
        const Column *column = scan_find_position(scan, *position);
        if (!column) return STATUS_OK;
        TRY(LIST_APPEND(arena, &keys, *column));
    }
    distribution->kind = DISTRIBUTION_HASHED;
    distribution->keys = keys;
    return STATUS_OK;
}

static Status scan_derive(const Request *request, PhysicalProperties *delivered) {
    const ScanNode *scan = &node_of(request)->scan;
    const SelectorNode *selected = request->required->properties.selected;
    delivered->order = request->candidate->order;
    if (selected && selected->relation == scan->relation) delivered->selected = selected;
    if (!request_is_distributed(request)) return STATUS_OK;
    return scan_distribution(request->memo->arena, scan, &delivered->distribution);
}

static Status source_derive(const Request *request, PhysicalProperties *delivered) {
    const Plan *node = node_of(request);
    if (node->kind == PLAN_CONSUMER) delivered->rewindability = REWIND_REWINDABLE;
    if (!request_is_distributed(request)) return STATUS_OK;
    delivered->distribution.kind = node->kind == PLAN_VALUES        ? DISTRIBUTION_UNIVERSAL
                                   : node->kind == PLAN_CONSUMER    ? DISTRIBUTION_SINGLETON
                                   : node->function_scan.is_divided ? DISTRIBUTION_RANDOM
                                                                    : DISTRIBUTION_SINGLETON;
    return STATUS_OK;
}

// For the operators that treat each row alone.
static Status step_require(const Request *request, uint32_t input, Required *wanted) {
    wanted->share = request->required->share;
    require_same_selection(request, input, wanted);
    TRY(require_same_order(request, input, wanted));
    return require_same_distribution(request, input, wanted);
}

static Status keep_order(const Request *request, PhysicalProperties *delivered) {
    delivered->order = request->inputs[node_of(request)->inputs.count - 1]->delivered.order;
    return STATUS_OK;
}

// Each segment's copy of replicated rows could come to another result, so only one may work on
// them.
static Status settle_on_one_segment(const Request *request, PhysicalProperties *delivered) {
    if (delivered->distribution.kind == DISTRIBUTION_UNIVERSAL) delivered->distribution = singleton;
    return STATUS_OK;
}

static Status ordered_derive(const Request *request, PhysicalProperties *delivered) {
    TRY(keep_order(request, delivered));
    return settle_on_one_segment(request, delivered);
}

static Status limit_require(const Request *request, uint32_t input, Required *wanted) {
    const LimitNode *limit = &node_of(request)->limit;
    double read = request->group->volume.rows * request->required->share;
    if (limit->offset && limit->offset->kind == EXPRESSION_CONSTANT)
        read += MAX((double)limit->offset->constant.int64, 0);
    wanted->share = MIN(1, read / candidate_input(request->candidate, 0)->volume.rows);
    wanted->properties.order = limit->order;
    require_singleton(request, wanted);
    return STATUS_OK;
}

// An operator that works on groups has them all on one segment, or each on the one that it hashes
// to.
enum { GROUPED_ON_ONE, GROUPED_BY_HASH, GROUPED_AS_REQUIRED, GROUPED_LAYOUTS };

static uint32_t count_layouts(const Request *request) {
    return request_is_distributed(request) ? GROUPED_LAYOUTS : 1;
}

static Status require_groups_together(const Request *request, ColumnList keys, Required *wanted) {
    uint32_t layout = request->choice % count_layouts(request);
    if (layout == GROUPED_ON_ONE) {
        require_singleton(request, wanted);
        return STATUS_OK;
    }
    if (keys.count == 0) return require_nothing_possible(wanted);
    wanted->properties.distribution = (Distribution){DISTRIBUTION_HASHED, keys};
    if (layout == GROUPED_BY_HASH) return STATUS_OK;
    Distribution required = request->required->properties.distribution;
    ColumnList placing = required.home.id ? (ColumnList){&required.home, 1} : required.keys;
    if (placing.count == 0) return require_nothing_possible(wanted);
    LIST_EACH (key, placing) {
        if (column_list_find(keys, key->id) < 0) return require_nothing_possible(wanted);
    }
    wanted->properties.distribution = required;
    return STATUS_OK;
}

// Any order of the keys brings each group together. This one starts as `model` does.
static Status order_keys_like(Arena *arena, ColumnList keys, SortKeyList model,
                              SortKeyList *order) {
    TRY(LIST_NEW(arena, order, keys.count));
    for (uint32_t i = 0; i < keys.count; i++) order->items[i].column = keys.items[i];
    uint32_t placed = 0;
    LIST_EACH (key, model) {
        if (column_list_find(keys, key->column.id) < 0) break;
        uint32_t at = placed;
        while (at < keys.count && order->items[at].column.id != key->column.id) at++;
        if (at == keys.count) continue;
        memmove(order->items + placed + 1, order->items + placed, (at - placed) * sizeof *key);
        order->items[placed++] = *key;
    }
    return STATUS_OK;
}

// The orders that an input may have for free: those of the index scans or the window below it.
static Status find_natural_order(Memo *memo, const Plan *plan, ColumnList keys,
                                 SortKeyList *order) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER) plan = plan_input(plan);
    if (plan->kind == PLAN_LIMIT) *order = plan->limit.order;
    if (plan->kind == PLAN_WINDOW) {
        TRY(order_keys_like(memo->arena, plan->window.partition, (SortKeyList){0}, order));
        return LIST_EXTEND(memo->arena, order, plan->window.order);
    }
    if (plan->kind != PLAN_SCAN) return STATUS_OK;
    Group *group;
    TRY(memo_group(memo, plan, &group));
    TRY(memo_expand(memo, group));
    LIST_EACH (candidate, group->candidates) {
        SortKeyList offered = (*candidate)->order;
        if (order->count == 0 && offered.count > 0 &&
            column_list_find(keys, offered.items[0].column.id) >= 0)
            *order = offered;
    }
    return STATUS_OK;
}

static uint32_t count_sorted_choices(const Request *request) { return 2 * count_layouts(request); }

static Status require_groups_adjacent(const Request *request, ColumnList keys, Required *wanted) {
    SortKeyList model = request->required->properties.order;
    if (request->choice >= count_layouts(request)) {
        model = (SortKeyList){0};
        TRY(find_natural_order(request->memo, plan_input(node_of(request)), keys, &model));
        if (model.count == 0) return require_nothing_possible(wanted);
    }
    TRY(order_keys_like(request->memo->arena, keys, model, &wanted->properties.order));
    return require_groups_together(request, keys, wanted);
}

static Status window_require(const Request *request, uint32_t input, Required *wanted) {
    const WindowNode *window = &node_of(request)->window;
    TRY(require_groups_adjacent(request, window->partition, wanted));
    TRY(LIST_EXTEND(request->memo->arena, &wanted->properties.order, window->order));
    return LIST_EXTEND(request->memo->arena, &wanted->properties.order, window->tie_order);
}

// A pattern may emit a row again for a later match, so only the partitions keep their order.
static Status pattern_derive(const Request *request, PhysicalProperties *delivered) {
    delivered->order = request->inputs[0]->required.properties.order;
    delivered->order.count = MIN(delivered->order.count, node_of(request)->window.partition.count);
    return settle_on_one_segment(request, delivered);
}

static Status hash_aggregate_require(const Request *request, uint32_t input, Required *wanted) {
    const AggregateNode *aggregate = &node_of(request)->aggregate;
    if (aggregate->is_partial && request_is_distributed(request)) {
        wanted->properties.distribution.kind = DISTRIBUTION_NON_SINGLETON;
        if (request->choice == GROUPED_BY_HASH) return STATUS_OK;
        if (request->choice == GROUPED_AS_REQUIRED) return require_nothing_possible(wanted);
    }
    bool must_stay = aggregates_see_order(aggregate->aggregates);
    return require_groups_together(request, must_stay ? (ColumnList){0} : aggregate->keys, wanted);
}

static Status stream_aggregate_require(const Request *request, uint32_t input, Required *wanted) {
    wanted->share = request->required->share;
    return require_groups_adjacent(request, node_of(request)->aggregate.keys, wanted);
}

static Status stream_aggregate_derive(const Request *request, PhysicalProperties *delivered) {
    delivered->order = request->inputs[0]->required.properties.order;
    return settle_on_one_segment(request, delivered);
}

// Only the same hashing of every arm makes a hashed whole.
static Status union_require(const Request *request, uint32_t input, Required *wanted) {
    const UnionNode *node = &node_of(request)->union_all;
    Distribution required = request->required->properties.distribution;
    Distribution *distribution = &wanted->properties.distribution;
    wanted->share = request->required->share;
    if (request->choice == GROUPED_ON_ONE) require_singleton(request, wanted);
    if (request->choice == GROUPED_BY_HASH) distribution->kind = DISTRIBUTION_NON_SINGLETON;
    if (request->choice != GROUPED_AS_REQUIRED) return STATUS_OK;
    if (required.kind != DISTRIBUTION_HASHED) return require_nothing_possible(wanted);
    *distribution = (Distribution){DISTRIBUTION_HASHED, .is_exact = true};
    LIST_EACH (key, required.keys) {
        int32_t position = column_list_find(node->defined, key->id);
        if (position < 0) return require_nothing_possible(wanted);
        TRY(LIST_APPEND(request->memo->arena, &distribution->keys,
                        node->sources.items[input].items[position]));
    }
    return STATUS_OK;
}

static Status union_derive(const Request *request, PhysicalProperties *delivered) {
    if (!request_is_distributed(request)) return STATUS_OK;
    delivered->distribution = request->choice == GROUPED_ON_ONE ? singleton
                              : request->choice == GROUPED_BY_HASH
                                  ? (Distribution){DISTRIBUTION_RANDOM}
                                  : request->required->properties.distribution;
    return STATUS_OK;
}

// A producer and its consumers share one slice.
static Status gathered_require(const Request *request, uint32_t input, Required *wanted) {
    PlanKind kind = node_of(request)->kind;
    require_singleton(request, wanted);
    if (input == 0) return STATUS_OK;
    if (kind == PLAN_RECURSIVE) {
        wanted->properties.rewindability = REWIND_RESCANNABLE;
        return STATUS_OK;
    }
    wanted->share = request->required->share;
    return require_same_order(request, input, wanted);
}

enum { WRITTEN_ON_ONE, WRITTEN_AT_HOME, WRITTEN_LAYOUTS };

static uint32_t count_write_layouts(const Request *request) {
    return request_is_distributed(request) ? WRITTEN_LAYOUTS : 1;
}

static Status require_new_homes(Arena *arena, const ModifyNode *modify, Required *wanted) {
    const Placement *placement = &modify->relation->placement;
    Distribution *distribution = &wanted->properties.distribution;
    // Which of two rows meets the conflict depends on their order.
    if (modify->conflict || placement->kind == PLACEMENT_REPLICATED)
        return require_nothing_possible(wanted);
    distribution->is_exact = placement->kind == PLACEMENT_HASHED;
    distribution->kind = distribution->is_exact ? DISTRIBUTION_HASHED : DISTRIBUTION_NON_SINGLETON;
    LIST_EACH (position, placement->columns)
        TRY(LIST_APPEND(arena, &distribution->keys, modify->values.items[*position]));
    return STATUS_OK;
}

// Each segment writes its own rows. One may write for all if the rows are new, or cannot go home.
static Status modify_require(const Request *request, uint32_t input, Required *wanted) {
    const ModifyNode *modify = &node_of(request)->modify;
    if (request->choice == WRITTEN_ON_ONE) {
        if (modify->home.id && column_set_is_empty(request->group->logical->properties->consumed))
            return require_nothing_possible(wanted);
        require_singleton(request, wanted);
        return STATUS_OK;
    }
    if (modify->kind == MODIFY_INSERT)
        return require_new_homes(request->memo->arena, modify, wanted);
    if (!modify->home.id) return require_nothing_possible(wanted);
    wanted->properties.distribution = (Distribution){DISTRIBUTION_ROUTED, .home = modify->home};
    return STATUS_OK;
}

static Enforcing gathered_enforcing(const PhysicalProperties *required, Property property) {
    if (property != PROPERTY_DISTRIBUTION) return ENFORCER_OPTIONAL;
    return required->distribution.kind == DISTRIBUTION_SINGLETON ? ENFORCER_UNNECESSARY
                                                                 : ENFORCER_REQUIRED;
}

static Enforcing consumer_enforcing(const PhysicalProperties *required, Property property) {
    if (property != PROPERTY_REWINDABILITY) return ENFORCER_OPTIONAL;
    return required->rewindability <= REWIND_REWINDABLE ? ENFORCER_UNNECESSARY : ENFORCER_REQUIRED;
}

// The sweeps read all their rows. A sort stands better above, where a limit can reach it.
static Status reducer_require(const Request *request, uint32_t input, Required *wanted) {
    return STATUS_OK;
}

const OperatorProperties *operator_properties(PlanKind kind) {
    static const OperatorProperties table[PLAN_KIND_COUNT] = {
        [PLAN_SCAN] = {.derive = scan_derive, .loses_order = true},
        [PLAN_INDEX_SCAN] = {.derive = scan_derive},
        [PLAN_FUNCTION_SCAN] = {.derive = source_derive, .loses_order = true},
        [PLAN_VALUES] = {.derive = source_derive, .loses_order = true},
        [PLAN_CONSUMER] = {.derive = source_derive,
                           .loses_order = true,
                           .enforcing = consumer_enforcing},
        [PLAN_REDUCED] = {.derive = source_derive, .loses_order = true},
        [PLAN_REDUCER] = {.require = reducer_require, .derive = keep_order},
        [PLAN_FILTER] = {.require = step_require, .derive = keep_order},
        [PLAN_PROJECT] = {.require = step_require, .derive = keep_order},
        [PLAN_EXPAND] = {.require = step_require, .derive = keep_order},
        [PLAN_LIMIT] = {.require = limit_require,
                        .derive = ordered_derive,
                        .enforcing = gathered_enforcing},
        [PLAN_WINDOW] = {count_sorted_choices, NULL, window_require, ordered_derive},
        [PLAN_PATTERN] = {count_sorted_choices, NULL, window_require, pattern_derive},
        [PLAN_HASH_AGGREGATE] = {count_layouts, NULL, hash_aggregate_require, settle_on_one_segment,
                                 .loses_order = true},
        [PLAN_STREAM_AGGREGATE] = {count_sorted_choices, NULL, stream_aggregate_require,
                                   stream_aggregate_derive},
        [PLAN_UNION] = {count_layouts, NULL, union_require, union_derive, .loses_order = true},
        [PLAN_WITH] = {.require = gathered_require,
                       .derive = ordered_derive,
                       .enforcing = gathered_enforcing},
        [PLAN_RECURSIVE] = {.require = gathered_require,
                            .derive = settle_on_one_segment,
                            .loses_order = true,
                            .enforcing = gathered_enforcing},
        [PLAN_MODIFY] = {count_write_layouts, NULL, modify_require, settle_on_one_segment,
                         .loses_order = true},
    };
    switch (kind) {
    case PLAN_HASH_JOIN: return &hash_join_properties;
    case PLAN_NESTED_LOOP: return &nested_loop_properties;
    case PLAN_MERGE_JOIN: return &merge_join_properties;
    case PLAN_INDEX_JOIN: return &index_join_properties;
    default: return &table[kind];
    }
}

Enforcing operator_enforcing(const Group *group, const Candidate *candidate,
                             const PhysicalProperties *required, Property property) {
    const OperatorProperties *rules = operator_properties(candidate->node.kind);
    // A motion would part a consumer from its producer.
    if (property == PROPERTY_DISTRIBUTION &&
        !column_set_is_empty(group->logical->properties->consumed))
        return ENFORCER_PROHIBITED;
    Enforcing own = rules->enforcing ? rules->enforcing(required, property) : ENFORCER_OPTIONAL;
    if (own != ENFORCER_OPTIONAL) return own;
    bool is_beyond =
        property == PROPERTY_PARTITIONS || (property == PROPERTY_ORDER && rules->loses_order) ||
        (property == PROPERTY_REWINDABILITY && required->rewindability > REWIND_RESCANNABLE);
    return is_beyond ? ENFORCER_REQUIRED : ENFORCER_OPTIONAL;
}

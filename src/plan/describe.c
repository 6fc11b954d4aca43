#include "plan/describe.h"

#include "pattern/pattern.h"
#include "plan/build.h"
#include "plan/reducer.h"

enum { MOST_RANGES_SHOWN = 8 };

const char *plan_kind_name(PlanKind kind) {
    static const char *const names[PLAN_KIND_COUNT] = {
        [PLAN_SCAN] = "Scan",
        [PLAN_FUNCTION_SCAN] = "Function Scan",
        [PLAN_VALUES] = "Values",
        [PLAN_FILTER] = "Filter",
        [PLAN_PROJECT] = "Project",
        [PLAN_EXPAND] = "Expand",
        [PLAN_WINDOW] = "Window",
        [PLAN_PATTERN] = "Pattern",
        [PLAN_LIMIT] = "Limit",
        [PLAN_UNION] = "Union All",
        [PLAN_WITH] = "CTE Producer",
        [PLAN_RECURSIVE] = "Recursive Union",
        [PLAN_CONSUMER] = "CTE Consumer",
        [PLAN_MODIFY] = "Modify",
        [PLAN_JOIN] = "Join",
        [PLAN_AGGREGATE] = "Aggregate",
        [PLAN_INDEX_SCAN] = "Index Scan",
        [PLAN_INDEX_JOIN] = "Index Join",
        [PLAN_HASH_JOIN] = "Hash Join",
        [PLAN_MERGE_JOIN] = "Merge Join",
        [PLAN_NESTED_LOOP] = "Nested Loop",
        [PLAN_HASH_AGGREGATE] = "Hash Aggregate",
        [PLAN_STREAM_AGGREGATE] = "Stream Aggregate",
        [PLAN_SORT] = "Sort",
        [PLAN_SPOOL] = "Spool",
        [PLAN_MOTION] = "Motion",
        [PLAN_PARTITION_SELECTOR] = "Partition Selector",
        [PLAN_REDUCER] = "Reducer",
    };
    return names[kind];
}

void plan_describe_columns(Buffer *text, ColumnList columns) {
    buffer_print(text, "(");
    for (uint32_t i = 0; i < columns.count; i++)
        buffer_format(text, "%s%s", i ? ", " : "", columns.items[i].name);
    buffer_print(text, ")");
}

static void plan_describe_order(Buffer *text, SortKeyList order) {
    buffer_print(text, "(");
    for (uint32_t i = 0; i < order.count; i++) {
        Direction direction = order.items[i].direction;
        buffer_format(text, "%s%s", i ? ", " : "", order.items[i].column.name);
        if (direction.is_descending) buffer_print(text, " DESC");
        if (direction.nulls_first == direction.is_descending) continue;
        buffer_print(text, direction.nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    buffer_print(text, ")");
}

static void describe_expression(Buffer *text, const char *label, const Expression *expression) {
    if (!expression) return;
    buffer_print(text, label);
    expression_print(text, expression);
}

static void describe_conditions(Buffer *text, const char *label, ExpressionList conditions) {
    for (uint32_t i = 0; i < conditions.count; i++) {
        bool needs_parentheses = conditions.count > 1 && conditions.items[i]->kind == EXPRESSION_OR;
        buffer_print(text, i ? " AND " : label);
        describe_expression(text, needs_parentheses ? "(" : "", conditions.items[i]);
        if (needs_parentheses) buffer_print(text, ")");
    }
}

static void describe_assignments(Buffer *text, const char *label, AssignmentList assignments) {
    buffer_format(text, "%s(", label);
    for (uint32_t i = 0; i < assignments.count; i++) {
        const Assignment *assignment = &assignments.items[i];
        buffer_format(text, "%s%s", i ? ", " : "", assignment->column.name);
        if (!assignment_is_passing(assignment))
            describe_expression(text, " := ", assignment->expression);
    }
    buffer_print(text, ")");
}

static void describe_range(Buffer *text, const IndexRange *range) {
    buffer_print(text, " [");
    for (uint32_t i = 0; i < range->equal.count; i++)
        describe_expression(text, i ? ", " : "", range->equal.items[i]);
    if (range->equal.count > 0 && (range->low || range->high)) buffer_print(text, ", ");
    describe_expression(text, range->excludes_low ? "> " : ">= ", range->low);
    if (range->low && range->high) buffer_print(text, " and ");
    describe_expression(text, range->excludes_high ? "< " : "<= ", range->high);
    buffer_print(text, "]");
}

static void describe_index(Buffer *text, const ScanNode *scan) {
    if (scan->ranges.count > MOST_RANGES_SHOWN) {
        buffer_format(text, " in %u ranges", scan->ranges.count);
    } else {
        LIST_EACH (range, scan->ranges) describe_range(text, range);
    }
    if (scan->is_backward) buffer_print(text, " backward");
    if (scan->limit) buffer_format(text, " limit %llu", (unsigned long long)scan->limit);
}

static void describe_scan(Buffer *text, const ScanNode *scan) {
    static const char *const times[] = {"", " before changes", " changes"};
    if (scan->index) buffer_format(text, "Index Scan using %s on", scan->index->layout.name);
    buffer_format(text, "%s %s", scan->index ? "" : "Scan", scan->relation->name);
    if (scan->alias && !name_equal(scan->alias, scan->relation->name))
        buffer_format(text, " %s", scan->alias);
    buffer_format(text, "%s ", times[scan->time]);
    plan_describe_columns(text, scan->read);
    if (scan->index) describe_index(text, scan);
    for (uint32_t i = 0; i < scan->partitions.count; i++) {
        buffer_format(text, "%s%s", i ? ", " : " partitions ", scan->partitions.items[i]->name);
    }
    if (scan->selection) buffer_print(text, " as selected");
    describe_conditions(text, " where ", scan->filters);
}

static void describe_join_name(Buffer *text, const Plan *plan) {
    static const char *const kinds[] = {"Inner", "Left", "Full", "Semi", "Anti", "Mark"};
    const JoinNode *join = &plan->join;
    if (plan->kind == PLAN_JOIN) {
        buffer_format(text, "%s%s Join", join->is_lateral ? "Lateral " : "", kinds[join->kind]);
        return;
    }
    if (join->kind != JOIN_INNER) buffer_format(text, "%s ", kinds[join->kind]);
    buffer_print(text, plan_kind_name(plan->kind));
    if (join->holds_left) buffer_print(text, " holding left");
}

static void describe_keys(Buffer *text, const char *label, JoinKeyList keys) {
    for (uint32_t i = 0; i < keys.count; i++) {
        const JoinKey *key = &keys.items[i];
        buffer_format(text, "%s%s %s %s", i ? " AND " : label, key->left.name,
                      key->nulls_match ? "IS NOT DISTINCT FROM" : "=", key->right.name);
    }
}

static void describe_search(Buffer *text, const JoinSearch *search) {
    for (uint32_t i = 0; i < search->alternatives.count; i++)
        describe_keys(text, i ? " or " : " hashing ", search->alternatives.items[i]);
    if (search->floor.value) buffer_format(text, " seeking %s", search->floor.held.name);
    describe_expression(text, " from ", search->floor.value);
    if (!search->ceiling.value) return;
    if (search->ceiling.held.id != search->floor.held.id)
        buffer_format(text, " %s %s", search->floor.value ? "and" : "seeking",
                      search->ceiling.held.name);
    describe_expression(text, " up to ", search->ceiling.value);
}

static void describe_join(Buffer *text, const Plan *plan) {
    const JoinNode *join = &plan->join;
    describe_join_name(text, plan);
    if (join->search) describe_search(text, join->search);
    describe_keys(text, " on ", join->keys);
    describe_conditions(text, join->keys.count ? " AND " : " on ", join->conditions);
    describe_expression(text, " testing ", join->mark_test);
    if (!join->lookup) return;
    buffer_print(text, " by ");
    describe_scan(text, join->lookup);
}

static void describe_aggregate(Buffer *text, const char *name, const AggregateNode *aggregate) {
    buffer_format(text, "%s%s", aggregate->is_partial ? "Partial " : "", name);
    if (aggregate->keys.count > 0) {
        buffer_print(text, " by ");
        plan_describe_columns(text, aggregate->keys);
    }
    if (aggregate->aggregates.count > 0) describe_assignments(text, " ", aggregate->aggregates);
}

static void describe_window(Buffer *text, const WindowNode *window) {
    buffer_print(text, window->pattern ? "Pattern " : "Window");
    if (window->pattern) pattern_print(text, window->pattern);
    if (window->partition.count > 0) {
        buffer_print(text, " partition by ");
        plan_describe_columns(text, window->partition);
    }
    if (window->order.count > 0) {
        buffer_print(text, " order by ");
        plan_describe_order(text, window->order);
    }
    for (uint32_t i = 0; i < window->calls.count; i++) {
        buffer_format(text, "%s%s", i ? ", " : " (", window->calls.items[i].column.name);
        describe_expression(text, " := ", window->calls.items[i].call);
    }
    if (window->calls.count > 0) buffer_print(text, ")");
    for (uint32_t i = 0; i < window->definitions.count; i++) {
        describe_expression(text, i ? ", " : " define ", window->definitions.items[i]);
    }
    if (window->measures.count > 0) describe_assignments(text, " measures ", window->measures);
}

static void describe_limit(Buffer *text, const LimitNode *limit) {
    buffer_print(text, "Limit");
    describe_expression(text, " ", limit->count);
    describe_expression(text, " offset ", limit->offset);
    if (limit->keeps_ties) buffer_print(text, " with ties");
    if (limit->order.count == 0) return;
    buffer_print(text, " by ");
    plan_describe_order(text, limit->order);
}

static void describe_values(Buffer *text, const ValuesNode *values) {
    buffer_print(text, values->row_count ? "Values " : "Empty ");
    plan_describe_columns(text, values->defined);
    if (values->row_count > 1) buffer_format(text, " %u rows", values->row_count);
}

static void describe_modify(Buffer *text, const ModifyNode *modify) {
    static const char *const kinds[] = {"Insert into", "Update", "Delete from"};
    buffer_format(text, "%s %s", kinds[modify->kind], modify->relation->name);
    if (modify->conflict)
        buffer_format(text, " on conflict do %s", modify->conflict->updates ? "update" : "nothing");
}

static void describe_motion(Buffer *text, const MotionNode *motion) {
    static const char *const kinds[] = {"Gather", "Redistribute", "Broadcast", "Random", "Routed"};
    buffer_format(text, "%s Motion", kinds[motion->kind]);
    if (motion->keys.count > 0) {
        buffer_print(text, " by ");
        plan_describe_columns(text, motion->keys);
    }
    if (motion->order.count > 0) {
        buffer_print(text, " merging ");
        plan_describe_order(text, motion->order);
    }
    if (motion->has_one_sender) buffer_print(text, " from one segment");
}

void plan_describe_properties(Buffer *text, const PhysicalProperties *properties) {
    static const char *const distributions[] = {"any",     "non-singleton", "singleton", "random",
                                                "hashed ", "replicated",    "universal", "routed"};
    static const char *const rewindabilities[] = {"", ", rescannable", ", rewindable",
                                                  ", mark and restore"};
    const Distribution *distribution = &properties->distribution;
    buffer_format(text, "{%s", distributions[distribution->kind]);
    if (distribution->kind == DISTRIBUTION_HASHED) plan_describe_columns(text, distribution->keys);
    if (distribution->is_exact) buffer_print(text, " exactly");
    if (distribution->home.id)
        buffer_format(text, "%s by %s", distribution->kind == DISTRIBUTION_ROUTED ? "" : ", routed",
                      distribution->home.name);
    if (properties->order.count > 0) {
        buffer_print(text, ", order ");
        plan_describe_order(text, properties->order);
    }
    buffer_print(text, rewindabilities[properties->rewindability]);
    if (properties->selector)
        buffer_format(text, ", selects for %s", properties->selector->relation->name);
    if (properties->selected)
        buffer_format(text, ", reads selected %s", properties->selected->relation->name);
    buffer_print(text, "}");
}

void plan_describe(Buffer *text, const Plan *plan) {
    switch (plan->kind) {
    case PLAN_SCAN:
    case PLAN_INDEX_SCAN: describe_scan(text, &plan->scan); break;
    case PLAN_FUNCTION_SCAN:
        buffer_format(text, "Function Scan %s ", plan->function_scan.source->function->name);
        plan_describe_columns(text, plan->function_scan.defined);
        break;
    case PLAN_VALUES: describe_values(text, &plan->values); break;
    case PLAN_FILTER: describe_conditions(text, "Filter ", plan->conditions); break;
    case PLAN_PROJECT: describe_assignments(text, "Project ", plan->assignments); break;
    case PLAN_EXPAND:
        buffer_print(text, "Expand");
        LIST_EACH (call, plan->expand.calls) describe_expression(text, " ", call->call);
        break;
    case PLAN_WINDOW:
    case PLAN_PATTERN: describe_window(text, &plan->window); break;
    case PLAN_LIMIT: describe_limit(text, &plan->limit); break;
    case PLAN_UNION: buffer_print(text, "Union All"); break;
    case PLAN_RECURSIVE:
        buffer_print(text, plan->union_all.is_distinct ? "Recursive Union" : "Recursive Union All");
        break;
    case PLAN_WITH: buffer_format(text, "CTE Producer %s", plan->with.name); break;
    case PLAN_CONSUMER:
        buffer_format(text, "CTE Consumer %s ", plan->consumer.name);
        plan_describe_columns(text, plan->consumer.defined);
        break;
    case PLAN_MODIFY: describe_modify(text, &plan->modify); break;
    case PLAN_JOIN:
    case PLAN_INDEX_JOIN:
    case PLAN_HASH_JOIN:
    case PLAN_MERGE_JOIN:
    case PLAN_NESTED_LOOP: describe_join(text, plan); break;
    case PLAN_AGGREGATE:
    case PLAN_HASH_AGGREGATE:
    case PLAN_STREAM_AGGREGATE:
        describe_aggregate(text,
                           plan_kind_name(plan->aggregate.keys.count ? plan->kind : PLAN_AGGREGATE),
                           &plan->aggregate);
        break;
    case PLAN_SORT:
        buffer_print(text, "Sort ");
        plan_describe_order(text, plan->sort.order);
        if (plan->sort.limit)
            buffer_format(text, " top %llu", (unsigned long long)plan->sort.limit);
        break;
    case PLAN_SPOOL: buffer_print(text, "Spool"); break;
    case PLAN_MOTION: describe_motion(text, &plan->motion); break;
    case PLAN_PARTITION_SELECTOR:
        buffer_format(text, "Partition Selector for %s", plan->selector.relation->name);
        break;
    case PLAN_REDUCER: reducer_describe(text, plan->reducer); break;
    case PLAN_REDUCED:
        buffer_format(text, "Reduced %s ", plan->reduced.name);
        plan_describe_columns(text, plan->reduced.columns);
        break;
    case PLAN_KIND_COUNT: break;
    }
}

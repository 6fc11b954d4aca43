// Rules for the nodes that order their rows: limits, windows and patterns.
#include "optimize/normalize/normalize.h"

static Status reduce_limit_keys(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Plan fields = *plan;
    if (plan->limit.keeps_ties) return STATUS_OK;
    TRY(plan_reduce_order(optimizer->arena, plan_input(plan), &fields.limit.order));
    if (fields.limit.order.count == plan->limit.order.count) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_new(optimizer->arena, fields));
}

static bool is_at_least(const Expression *count, uint64_t rows) {
    return count->kind == EXPRESSION_CONSTANT &&
           (count->constant.is_null ||
            (count->constant.int64 >= 0 && (uint64_t)count->constant.int64 >= rows));
}

static Status remove_idle_limit(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const LimitNode *limit = &plan->limit;
    if (limit->order.count > 0 || limit->offset) return STATUS_OK;
    if (!limit->count || is_at_least(limit->count, plan_input(plan)->properties->max_rows))
        *rewritten = plan_input(plan);
    return STATUS_OK;
}

static Status remove_idle_order(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *lower = plan_input(plan);
    if (plan->limit.order.count == 0 || lower->limit.count || lower->limit.offset) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_over(optimizer->arena, plan, plan_input(lower)));
}

// Values that the order does not read are then computed only for the rows that are kept.
static Status push_limit_through_project(Optimizer *optimizer, const Plan *plan,
                                         const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *project = plan_input(plan), *input = plan_input(project);
    LIST_EACH (key, plan->limit.order) {
        if (!column_set_contains(input->properties->output, key->column.id)) return STATUS_OK;
    }
    return ALLOCATED(*rewritten = plan_over(arena, project, plan_over(arena, plan, input)));
}

// Limits an input, each of whose rows gives the node above it at least one.
static Status limit_input(Optimizer *optimizer, const Plan *plan, SortKeyList order,
                          const Plan **input) {
    uint64_t count;
    if (!limit_reads_at_most(&plan->limit, &count) || count > INT64_MAX ||
        (*input)->properties->max_rows <= count || optimizer->settings->is_view_definition)
        return STATUS_OK;
    return ALLOCATED(*input = plan_first_rows(optimizer->arena, *input, order, (int64_t)count));
}

static Status push_limit_through_join(Optimizer *optimizer, const Plan *plan,
                                      const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *join = plan_input(plan), *left = plan_left(join);
    if (join->join.kind != JOIN_LEFT && join->join.kind != JOIN_MARK) return STATUS_OK;
    LIST_EACH (key, plan->limit.order) {
        if (!column_set_contains(left->properties->output, key->column.id)) return STATUS_OK;
    }

    TRY(limit_input(optimizer, plan, plan->limit.order, &left));
    if (left == plan_left(join)) return STATUS_OK;
    return ALLOCATED(
        *rewritten = plan_over(arena, plan, plan_over_both(arena, join, left, plan_right(join))));
}

// With no order, a union stops by itself once it has given enough rows.
static Status push_limit_through_union(Optimizer *optimizer, const Plan *plan,
                                       const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *node = plan_input(plan);
    PlanList arms = node->inputs;
    bool has_changed = false;
    if (plan->limit.order.count == 0) return STATUS_OK;
    TRY(LIST_UNSHARE(arena, &arms));
    for (uint32_t i = 0; i < arms.count; i++) {
        SortKeyList order = plan->limit.order;
        TRY(LIST_UNSHARE(arena, &order));
        LIST_EACH (key, order)
            key->column = node->union_all.sources.items[i]
                              .items[column_list_find(node->columns, key->column.id)];
        TRY(limit_input(optimizer, plan, order, &arms.items[i]));
        has_changed |= arms.items[i] != node->inputs.items[i];
    }
    if (!has_changed) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_over(arena, plan, plan_with_inputs(arena, node, arms)));
}

static bool have_same_rows(const WindowNode *a, const WindowNode *b) {
    if (a->tie_order.count > 0 || b->tie_order.count > 0) return false;
    if (a->partition.count != b->partition.count || a->order.count != b->order.count) return false;
    LIST_EACH (column, a->partition) {
        if (column_list_find(b->partition, column->id) < 0) return false;
    }
    LIST_EACH (column, b->partition) {
        if (column_list_find(a->partition, column->id) < 0) return false;
    }
    for (uint32_t i = 0; i < a->order.count; i++) {
        if (!sort_key_equal(a->order.items[i], b->order.items[i])) return false;
    }
    return true;
}

static Status reads_calls(Arena *arena, const Plan *upper, bool *reads) {
    ColumnSet used = {0};
    TRY(plan_add_used_columns(arena, upper, &used));
    *reads = !column_set_is_subset(used, plan_input(plan_input(upper))->properties->output);
    return STATUS_OK;
}

static Status merge_windows(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Plan lower = *plan_input(plan);
    if (plan->window.pattern || lower.window.pattern ||
        !have_same_rows(&plan->window, &lower.window))
        return STATUS_OK;
    bool reads;
    TRY(reads_calls(optimizer->arena, plan, &reads));
    if (reads) return STATUS_OK;
    TRY(LIST_EXTEND(optimizer->arena, &lower.window.calls, plan->window.calls));
    return ALLOCATED(*rewritten = plan_new(optimizer->arena, lower));
}

static uint32_t sorted_count(const WindowNode *window) {
    return window->partition.count + window->order.count;
}

static SortKey sorted_key(const WindowNode *window, uint32_t i) {
    return i < window->partition.count ? (SortKey){window->partition.items[i]}
                                       : window->order.items[i - window->partition.count];
}

// A total order in which each window comes just before those whose keys begin its own.
static bool comes_before(const WindowNode *a, const WindowNode *b) {
    for (uint32_t i = 0; i < MIN(sorted_count(a), sorted_count(b)); i++) {
        SortKey x = sorted_key(a, i), y = sorted_key(b, i);
        if (x.column.id != y.column.id) return x.column.id < y.column.id;
        int order = memcmp(&x.direction, &y.direction, sizeof x.direction);
        if (order != 0) return order < 0;
    }
    return sorted_count(a) > sorted_count(b);
}

// Windows that one sort can serve become neighbours, the one that needs most first.
static Status order_windows(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *lower = plan_input(plan);
    if (plan->kind != PLAN_WINDOW || !comes_before(&plan->window, &lower->window)) return STATUS_OK;
    bool reads;
    TRY(reads_calls(arena, plan, &reads));
    if (reads) return STATUS_OK;
    return ALLOCATED(*rewritten =
                         plan_over(arena, lower, plan_over(arena, plan, plan_input(lower))));
}

const Rule limit_rules[] = {
    {"reduce_sort_keys", ANY_INPUT, reduce_limit_keys},
    {"remove_idle_limit", ANY_INPUT, remove_idle_limit},
    {"remove_idle_order", PLAN_LIMIT, remove_idle_order},
    {"push_limit_through_project", PLAN_PROJECT, push_limit_through_project},
    {"push_limit_through_join", PLAN_JOIN, push_limit_through_join},
    {"push_limit_through_union", PLAN_UNION, push_limit_through_union},
    {0},
};

const Rule window_rules[] = {
    {"merge_windows", PLAN_WINDOW, merge_windows},
    {"order_windows", PLAN_WINDOW, order_windows},
    {0},
};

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
    {0},
};

const Rule window_rules[] = {
    {"merge_windows", PLAN_WINDOW, merge_windows},
    {"order_windows", PLAN_WINDOW, order_windows},
    {0},
};

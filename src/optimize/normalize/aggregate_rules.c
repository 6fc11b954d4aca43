// Rules for aggregates, and what decorrelation needs to know of them.
#include "optimize/normalize/normalize.h"

// What an aggregate gives for no rows.
static Status aggregate_of_nothing(Arena *arena, const Expression *aggregate,
                                   const Expression **value) {
    const AggregateKernel *kernel = aggregate->function->aggregate;
    Call call = {arena, NULL, aggregate->aggregate.argument_count, 1, aggregate->type};
    Vector *arguments, result;
    char *state;
    TRY(ARENA_NEW(arena, arguments, call.argument_count));
    for (uint32_t i = 0; i < call.argument_count; i++)
        arguments[i] = vector_null(aggregate->children.items[i]->type);
    call.arguments = arguments;
    TRY(ARENA_NEW(arena, state, kernel->state_size));
    TRY(kernel->finish(&call, &state, 0, &result));
    return ALLOCATED(*value = expression_constant(arena, aggregate->type, vector_get(&result, 0)));
}

// An aggregate that has a value for no rows has one for any rows, so NULL means "no group".
Status aggregate_repair_empty(Optimizer *optimizer, AssignmentList *aggregates,
                              AssignmentList *repairs) {
    Arena *arena = optimizer->arena;
    TRY(LIST_UNSHARE(arena, aggregates));
    LIST_EACH (aggregate, *aggregates) {
        const Expression *empty;
        TRY(aggregate_of_nothing(arena, aggregate->expression, &empty));
        if (empty->constant.is_null) continue;
        Column column = aggregate->column;
        aggregate->column = query_new_column(optimizer->query, column.type, column.name);
        const Expression *repaired = expression_coalesce(
            arena, EXPRESSIONS(expression_column(arena, aggregate->column), empty));
        TRY(ALLOCATED(repaired));
        TRY(LIST_APPEND(arena, repairs, (Assignment){column, repaired}));
    }
    return STATUS_OK;
}

// Gives NULL for an aggregate whose result for one row is not that simple.
static Status aggregate_of_one_row(Arena *arena, const Expression *call, const Expression **value) {
    *value = NULL;
    if (call->aggregate.has_filter || call->aggregate.order_count > 0) return STATUS_OK;
    const Expression *argument = call->children.count == 1 ? call->children.items[0] : NULL;
    if (expression_is_call_of(call, "count")) {
        *value = expression_bigint(arena, 1);
        if (argument) {
            *value = expression_case(arena, EXPRESSIONS(expression_is_null(arena, argument),
                                                        expression_bigint(arena, 0), *value));
        }
        return ALLOCATED(*value);
    }
    if (expression_is_call_of(call, "min") || expression_is_call_of(call, "max") ||
        expression_is_call_of(call, "any_value") || expression_is_call_of(call, "sum"))
        return ALLOCATED(*value = expression_cast(arena, argument, call->type, CAST_ASSIGNMENT));
    return STATUS_OK;
}

// Groups of one row each need no grouping. That also removes a DISTINCT over a key.
static Status remove_idle_grouping(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const Plan *input = plan_input(plan);
    if (plan->aggregate.keys.count == 0 && !input->properties->has_a_row) return STATUS_OK;
    ColumnSet keys = {0};
    bool is_unique;
    TRY(column_set_add_list(arena, &keys, plan->aggregate.keys));
    TRY(plan_is_unique_on(arena, input, keys, &is_unique));
    if (!is_unique) return STATUS_OK;
    AssignmentList assignments = {0};
    TRY(assignment_pass(arena, &assignments, plan->aggregate.keys));
    LIST_EACH (aggregate, plan->aggregate.aggregates) {
        const Expression *value;
        TRY(aggregate_of_one_row(arena, aggregate->expression, &value));
        if (!value) return STATUS_OK;
        TRY(LIST_APPEND(arena, &assignments, (Assignment){aggregate->column, value}));
    }
    return ALLOCATED(*rewritten = plan_project(arena, input, assignments));
}

static Status simplify_call(Arena *arena, const Plan *input, const Expression **call) {
    Expression fields = **call;
    if (fields.aggregate.is_distinct && fields.function->aggregate->ignores_duplicates) {
        fields.aggregate.is_distinct = false;
        return ALLOCATED(*call = expression_new(arena, fields));
    }
    if (!expression_is_call_of(*call, "count") || fields.aggregate.is_distinct ||
        fields.aggregate.argument_count != 1 || fields.children.count != 1)
        return STATUS_OK;
    const Expression *argument = fields.children.items[0];
    if (argument->kind >= EXPRESSION_CALL ||
        !expression_is_never_null(argument, input->properties->not_null))
        return STATUS_OK;
    return ALLOCATED(*call = expression_call(arena, "count", (ExpressionList){0}));
}

// min(DISTINCT x) is min(x), and count(x) is count(*) if x is never NULL.
static Status simplify_aggregates(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Plan fields = *plan;
    bool has_changed = false;
    TRY(LIST_UNSHARE(optimizer->arena, &fields.aggregate.aggregates));
    LIST_EACH (aggregate, fields.aggregate.aggregates) {
        const Expression *before = aggregate->expression;
        TRY(simplify_call(optimizer->arena, plan_input(plan), &aggregate->expression));
        has_changed |= aggregate->expression != before;
    }
    return has_changed ? ALLOCATED(*rewritten = plan_new(optimizer->arena, fields)) : STATUS_OK;
}

static Status remove_empty_aggregate(Optimizer *optimizer, const Plan *plan,
                                     const Plan **rewritten) {
    if (plan->columns.count > 0 || plan->properties->writes) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_one_row(optimizer->arena));
}

static Status remove_idle_order(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *limit = plan_input(plan);
    if (limit->limit.count || limit->limit.offset) return STATUS_OK;
    if (aggregates_see_order(plan->aggregate.aggregates)) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_over(optimizer->arena, plan, plan_input(limit)));
}

const Rule aggregate_rules[] = {
    {"remove_empty_aggregate", ANY_INPUT, remove_empty_aggregate},
    {"simplify_aggregates", ANY_INPUT, simplify_aggregates},
    {"remove_idle_order", PLAN_LIMIT, remove_idle_order},
    {"remove_idle_grouping", ANY_INPUT, remove_idle_grouping},
    {0},
};

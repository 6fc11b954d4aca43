#include "optimize/reducer/partials.h"

#include "optimize/reducer/graph.h"

static const Expression *convert(Arena *arena, const Expression *value, Type type) {
    return expression_cast(arena, value, type, CAST_EXPLICIT);
}

// The product has a type in which it overflows only if the sum would.
static Status scale(Arena *arena, const Expression **value, const Expression *weight) {
    if (!*value || !weight) return STATUS_OK;
    Type type = (*value)->type;
    if (type.kind == TYPE_NUMERIC) type = type_numeric(NUMERIC_NARROW_DIGITS + 1, 0);
    return ALLOCATED(
        *value = expression_call(arena, "*", EXPRESSIONS(*value, convert(arena, weight, type))));
}

static const Expression *summand_of(Arena *arena, const Expression *value) {
    if (!type_is_integer(value->type)) return value;
    return convert(arena, value,
                   value->type.kind == TYPE_BIGINT ? type_numeric(NUMERIC_NARROW_DIGITS + 1, 0)
                                                   : type_of(TYPE_BIGINT));
}

static Status apply_filter(Arena *arena, const Expression *call, const Expression **value) {
    if (!*value || !call->aggregate.has_filter) return STATUS_OK;
    return ALLOCATED(
        *value = expression_when(arena, call->children.items[call->children.count - 1], *value));
}

bool aggregate_can_start_early(const Expression *call) {
    if (call->aggregate.is_distinct || call->aggregate.order_count > 0) return false;
    LIST_EACH (operand, call->children) {
        if (expression_can_fail(*operand)) return false;
    }
    return !aggregate_ignores_duplicates(call) ||
           (call->aggregate.argument_count == 1 &&
            type_same_representation(call->children.items[0]->type, call->type));
}

Status weighted_start(Arena *arena, Weighted *rows, Assignment aggregate) {
    const Expression *call = aggregate.expression;
    const Expression *argument = call->aggregate.argument_count ? call->children.items[0] : NULL;
    Partial partial = {aggregate};
    if (aggregate_ignores_duplicates(call)) {
        partial.extreme = argument;
    } else if (!expression_is_call_of(call, "sum")) {
        partial.count = rows->weight ? rows->weight : expression_bigint(arena, 1);
        if (argument) {
            partial.count = expression_when(
                arena, expression_not(arena, expression_is_null(arena, argument)), partial.count);
        }
        TRY(ALLOCATED(partial.count));
    }
    if (argument && !partial.extreme && !expression_is_call_of(call, "count")) {
        TRY(ALLOCATED(partial.sum = summand_of(arena, argument)));
        TRY(scale(arena, &partial.sum, rows->weight));
    }
    TRY(apply_filter(arena, call, &partial.count));
    TRY(apply_filter(arena, call, &partial.sum));
    TRY(apply_filter(arena, call, &partial.extreme));
    return LIST_APPEND(arena, &rows->partials, partial);
}

static Status scale_partial(Arena *arena, Partial *partial, const Expression *weight) {
    TRY(scale(arena, &partial->count, weight));
    return scale(arena, &partial->sum, weight);
}

Status weighted_join(Arena *arena, Weighted *left, const Weighted *right,
                     ExpressionList conditions) {
    LIST_EACH (partial, left->partials) TRY(scale_partial(arena, partial, right->weight));
    LIST_EACH (partial, right->partials) {
        Partial scaled = *partial;
        TRY(scale_partial(arena, &scaled, left->weight));
        TRY(LIST_APPEND(arena, &left->partials, scaled));
    }
    TRY(scale(arena, &left->weight, right->weight));
    if (!left->weight) left->weight = right->weight;
    return ALLOCATED(left->plan =
                         plan_join(arena, JOIN_INNER, left->plan, right->plan, conditions));
}

// Replaces a call by the column that holds its result.
static Status add_call(Query *query, AssignmentList *calls, const Expression **call) {
    Column column;
    TRY(ALLOCATED(*call));
    TRY(assignment_add(query, calls, *call, (*call)->function->name, &column));
    return ALLOCATED(*call = expression_column(query->arena, column));
}

static Status combine(Query *query, AssignmentList *calls, const char *name,
                      const Expression **value) {
    if (!*value) return STATUS_OK;
    *value = expression_call(query->arena, name, EXPRESSIONS(*value));
    return add_call(query, calls, value);
}

static Status combine_counts(Query *query, AssignmentList *calls, const Expression **count) {
    if (!*count) return STATUS_OK;
    TRY(combine(query, calls, "sum", count));
    return ALLOCATED(*count = convert(query->arena, *count, type_of(TYPE_BIGINT)));
}

static Status combine_partials(Query *query, Weighted *rows, AssignmentList *calls) {
    LIST_EACH (partial, rows->partials) {
        TRY(combine_counts(query, calls, &partial->count));
        TRY(combine(query, calls, "sum", &partial->sum));
        TRY(combine(query, calls, partial->aggregate.expression->function->name,
                    &partial->extreme));
    }
    return STATUS_OK;
}

Status weighted_condense(Query *query, Weighted *rows, ColumnList keys, bool counts) {
    AssignmentList calls = {0};
    TRY(combine_partials(query, rows, &calls));
    TRY(combine_counts(query, &calls, &rows->weight));
    if (counts && !rows->weight) {
        rows->weight = expression_call(query->arena, "count", (ExpressionList){0});
        TRY(add_call(query, &calls, &rows->weight));
    }
    return ALLOCATED(rows->plan = plan_aggregate(query->arena, rows->plan, keys, calls));
}

static const Expression *result_of(Arena *arena, const Partial *partial) {
    const Expression *call = partial->aggregate.expression;
    if (partial->extreme) return convert(arena, partial->extreme, call->type);
    if (!partial->sum)
        return expression_coalesce(arena, EXPRESSIONS(partial->count, expression_bigint(arena, 0)));
    // An average's scale follows from the type of its sum.
    const Expression *plain = expression_call(arena, "sum", EXPRESSIONS(call->children.items[0]));
    const Expression *sum = plain ? convert(arena, partial->sum, plain->type) : NULL;
    return partial->count ? expression_call(arena, "average_of", EXPRESSIONS(sum, partial->count))
                          : sum;
}

Status weighted_finish(Query *query, Weighted *rows, ColumnList keys, AssignmentList others,
                       AssignmentList *results) {
    Arena *arena = query->arena;
    AssignmentList calls = {0};
    LIST_EACH (aggregate, others) {
        Assignment result = *aggregate;
        if (rows->weight && !aggregate_ignores_duplicates(result.expression)) {
            TRY(weighted_start(arena, rows, result));
            continue;
        }
        TRY(add_call(query, &calls, &result.expression));
        TRY(LIST_APPEND(arena, results, result));
    }
    TRY(combine_partials(query, rows, &calls));
    LIST_EACH (partial, rows->partials) {
        Assignment result = {partial->aggregate.column, result_of(arena, partial)};
        TRY(ALLOCATED(result.expression));
        TRY(LIST_APPEND(arena, results, result));
    }
    return ALLOCATED(rows->plan = plan_aggregate(arena, rows->plan, keys, calls));
}

#include "view/stage/primitives.h"

#include "data/numeric.h"

static const char *const primitive_names[] = {
    [ACCUMULATE_COUNT] = "count",
    [ACCUMULATE_SUM] = "sum",
    [ACCUMULATE_EXACT_SUM] = "exact_sum",
    [ACCUMULATE_LEAST] = "least_value",
    [ACCUMULATE_GREATEST] = "greatest_value",
};

// Sums of sums have their own functions. Extremes use the usual ones for the types that have them,
// since the optimizer knows those.
static const char *const other_names[] = {
    [ACCUMULATE_LEAST] = "min",
    [ACCUMULATE_GREATEST] = "max",
    [ACCUMULATE_SUM] = "sum_merge",
    [ACCUMULATE_EXACT_SUM] = "exact_sum_merge",
};

typedef struct {
    Query *query;
    Arena *arena;
    AssignmentList arguments, calls;
    const Expression *filter; // Of the call at hand, as is the next.
    bool is_distinct;
} Reduction;

bool primitive_kind(const Expression *call, AccumulatorKind *kind) {
    if (call->aggregate.has_filter || call->aggregate.order_count > 0) return false;
    if (call->children.count > 0 && call->children.items[0]->kind != EXPRESSION_COLUMN)
        return false;
    for (*kind = 0; *kind < COUNT_OF(primitive_names); ++*kind) {
        const char *other = other_names[*kind];
        if (!(other && name_equal(call->function->name, other)) &&
            !name_equal(call->function->name, primitive_names[*kind]))
            continue;
        if (*kind != ACCUMULATE_EXACT_SUM) return true;
        const Expression *weight = call->children.items[1];
        return weight->kind == EXPRESSION_CONSTANT && weight->constant.int64 == 1;
    }
    return false;
}

const Expression *weighted_exact_sum(Arena *arena, const Expression *argument,
                                     const Expression *weight) {
    bool merges = argument && argument->type.kind == TYPE_BYTEA;
    return expression_call(arena, (merges ? other_names : primitive_names)[ACCUMULATE_EXACT_SUM],
                           EXPRESSIONS(argument, weight));
}

const Expression *primitive_call(Arena *arena, AccumulatorKind kind, const Expression *argument) {
    if (kind == ACCUMULATE_EXACT_SUM)
        return weighted_exact_sum(arena, argument, expression_bigint(arena, 1));
    ExpressionList arguments = EXPRESSIONS(argument);
    arguments.count = argument != NULL;
    bool is_usual = kind >= ACCUMULATE_LEAST && argument &&
                    (type_is_number(argument->type) || argument->type.kind == TYPE_TEXT ||
                     argument->type.kind == TYPE_DATE);
    return expression_call(arena, (is_usual ? other_names : primitive_names)[kind], arguments);
}

const Expression *merging_call(Arena *arena, AccumulatorKind kind, const Expression *partial) {
    if (kind > ACCUMULATE_SUM) return primitive_call(arena, kind, partial);
    return expression_call(arena, other_names[ACCUMULATE_SUM], EXPRESSIONS(partial));
}

// The result of a primitive over the rows that pass the filter. NULL on failure.
static const Expression *accumulate(Reduction *reduction, AccumulatorKind kind,
                                    const Expression *argument) {
    Arena *arena = reduction->arena;
    Column column;
    if (reduction->filter) argument = expression_when(arena, reduction->filter, argument);
    if (column_holding(reduction->query, &reduction->arguments, argument, &column) != STATUS_OK)
        return NULL;
    const Expression *call = expression_column(arena, column);
    if (call) call = primitive_call(arena, kind, call);
    if (call && reduction->is_distinct && kind < ACCUMULATE_LEAST) {
        Expression fields = *call;
        fields.aggregate.is_distinct = true;
        call = expression_new(arena, fields);
    }
    if (column_holding(reduction->query, &reduction->calls, call, &column) != STATUS_OK)
        return NULL;
    return expression_column(arena, column);
}

static const Expression *reduce_count(Reduction *reduction, ExpressionList arguments) {
    Arena *arena = reduction->arena;
    if (arguments.count > 0) return accumulate(reduction, ACCUMULATE_COUNT, arguments.items[0]);
    if (reduction->filter)
        return accumulate(reduction, ACCUMULATE_COUNT, expression_boolean(arena, true));
    Column column;
    const Expression *call = primitive_call(arena, ACCUMULATE_COUNT, NULL);
    if (column_holding(reduction->query, &reduction->calls, call, &column) != STATUS_OK)
        return NULL;
    return expression_column(arena, column);
}

static const Expression *reduce_sum(Reduction *reduction, ExpressionList arguments) {
    Arena *arena = reduction->arena;
    const Expression *value = arguments.items[0];
    if (!type_is_floating(value->type)) return accumulate(reduction, ACCUMULATE_SUM, value);
    const Expression *sum =
        accumulate(reduction, ACCUMULATE_EXACT_SUM, convert(arena, value, type_of(TYPE_DOUBLE)));
    const Expression *has_values =
        compare_with_zero(arena, COMPARE_GREATER, reduce_count(reduction, arguments));
    return expression_when(arena, has_values,
                           expression_call(arena, "exact_sum_value", EXPRESSIONS(sum)));
}

static const Expression *reduce_average(Reduction *reduction, ExpressionList arguments) {
    const char *division = type_is_floating(arguments.items[0]->type) ? "/" : "average_of";
    const Expression *sum = reduce_sum(reduction, arguments),
                     *count = reduce_count(reduction, arguments);
    return expression_call(reduction->arena, division, EXPRESSIONS(sum, count));
}

static const Expression *reduce_least(Reduction *reduction, ExpressionList arguments) {
    return accumulate(reduction, ACCUMULATE_LEAST, arguments.items[0]);
}

static const Expression *reduce_greatest(Reduction *reduction, ExpressionList arguments) {
    return accumulate(reduction, ACCUMULATE_GREATEST, arguments.items[0]);
}

// Compares the number of rows where `counted` is true with zero. NULL if there are no values.
static const Expression *count_truths(Reduction *reduction, const Expression *counted,
                                      Comparison comparison) {
    Arena *arena = reduction->arena;
    const Expression *values = accumulate(reduction, ACCUMULATE_COUNT, counted);
    const Expression *truths =
        accumulate(reduction, ACCUMULATE_COUNT, expression_when(arena, counted, counted));
    return expression_when(arena, compare_with_zero(arena, COMPARE_GREATER, values),
                           compare_with_zero(arena, comparison, truths));
}

static const Expression *reduce_all(Reduction *reduction, ExpressionList arguments) {
    reduction->is_distinct = false;
    return count_truths(reduction, expression_not(reduction->arena, arguments.items[0]),
                        COMPARE_EQUAL);
}

static const Expression *reduce_any(Reduction *reduction, ExpressionList arguments) {
    reduction->is_distinct = false;
    return count_truths(reduction, arguments.items[0], COMPARE_GREATER);
}

// Counts the values that have each bit.
static const Expression *reduce_bits(Reduction *reduction, const char *name,
                                     const Expression *value) {
    Arena *arena = reduction->arena;
    Type type = value->type;
    reduction->is_distinct = false;
    const Expression *count = accumulate(reduction, ACCUMULATE_COUNT, value);
    const Expression *zero = expression_constant(arena, type, value_from_integer(type, 0));
    const Expression *result = zero;
    uint32_t bit_count = 8 * type_width(type);
    for (uint32_t bit = 0; bit < bit_count; bit++) {
        Int128 number = bit + 1 < bit_count ? (Int128)1 << bit : -((Int128)1 << bit);
        const Expression *mask = expression_constant(arena, type, value_from_integer(type, number));
        const Expression *has_bit = compare_with_zero(
            arena, COMPARE_NOT_EQUAL, expression_call(arena, "&", EXPRESSIONS(value, mask)));
        const Expression *ones =
            accumulate(reduction, ACCUMULATE_COUNT,
                       expression_when(arena, has_bit, expression_boolean(arena, true)));
        if (name_equal(name, "bit_xor"))
            ones = expression_call(arena, "&", EXPRESSIONS(ones, expression_bigint(arena, 1)));
        const Expression *is_set = name_equal(name, "bit_and")
                                       ? comparison_new(arena, COMPARE_EQUAL, ones, count)
                                       : compare_with_zero(arena, COMPARE_GREATER, ones);
        result =
            expression_call(arena, "|", EXPRESSIONS(result, choose(arena, is_set, mask, zero)));
    }
    return expression_when(arena, compare_with_zero(arena, COMPARE_GREATER, count), result);
}

// Each count is a column of the stage's table, which can have only so many.
static bool reduces_to_bits(const Reduction *reduction, const Expression *call) {
    enum { MOST_CALLS = 512 };
    const char *name = call->function->name;
    return reduction->calls.count < MOST_CALLS &&
           (name_equal(name, "bit_and") || name_equal(name, "bit_or") ||
            (name_equal(name, "bit_xor") && !call->aggregate.is_distinct));
}

static const Expression *sum_products(Reduction *reduction, const Expression *a,
                                      const Expression *b) {
    return accumulate(reduction, ACCUMULATE_EXACT_SUM,
                      expression_call(reduction->arena, "exact_product", EXPRESSIONS(a, b)));
}

// Distinct values have distinct squares only if they have the same sign.
static const Expression *sum_squares(Reduction *reduction, const Expression *value) {
    Arena *arena = reduction->arena;
    if (!reduction->is_distinct) return sum_products(reduction, value, value);
    const Expression *sums[2];
    for (int i = 0; i < 2; i++) {
        const Expression *has_sign =
            compare_with_zero(arena, i ? COMPARE_GREATER_EQUAL : COMPARE_LESS, value);
        sums[i] = sum_products(reduction, expression_when(arena, has_sign, value), value);
    }
    const Expression *both = expression_call(arena, "exact_sum_add", (ExpressionList){sums, 2});
    return expression_coalesce(arena, EXPRESSIONS(both, sums[0], sums[1]));
}

// Variances and regressions see only the rows in which no argument is NULL.
static const Expression *reduce_statistic(Reduction *reduction, const char *name,
                                          ExpressionList arguments) {
    Arena *arena = reduction->arena;
    const Expression *y = arguments.items[0], *x = arguments.items[arguments.count - 1];
    if (arguments.count == 1) y = x = convert(arena, y, numeric_type_holding(y->type));
    if (arguments.count == 2) {
        const Expression *is_missing = expression_or(
            arena, EXPRESSIONS(expression_is_null(arena, y), expression_is_null(arena, x)));
        y = expression_when(arena, expression_not(arena, is_missing), y);
        x = expression_when(arena, expression_not(arena, is_missing), x);
    }
    if (!y || !x) return NULL;
    const Expression *count = accumulate(reduction, ACCUMULATE_COUNT, y);
    if (name_equal(name, "regr_count")) return count;
    const Expression *one = expression_bigint(arena, 1);
    const Expression *parts[8] = {expression_text(arena, name), expression_null(arena, y->type),
                                  count};
    uint32_t part_count = 3;
    for (uint32_t i = 0; i < arguments.count; i++) {
        parts[part_count++] = sum_products(reduction, i ? x : y, one);
        parts[part_count++] = sum_squares(reduction, i ? x : y);
    }
    if (arguments.count == 2) parts[part_count++] = sum_products(reduction, x, y);
    return expression_call(arena, "exact_statistic", (ExpressionList){parts, part_count});
}

// Distinct pairs can share a value, so there DISTINCT does not carry over to the sums.
static bool is_statistic(const Expression *call) {
    static const char *const prefixes[] = {"var", "stddev", "covar_", "corr", "regr_"};
    if (call->aggregate.is_distinct && call->aggregate.argument_count > 1) return false;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(call->function->name, prefixes[i], strlen(prefixes[i])) == 0) return true;
    }
    return false;
}

static const struct {
    const char *name;
    const Expression *(*reduce)(Reduction *, ExpressionList arguments);
} reducers[] = {
    {"count", reduce_count},  {"sum", reduce_sum},      {"avg", reduce_average},
    {"min", reduce_least},    {"max", reduce_greatest}, {"any_value", reduce_least},
    {"bool_and", reduce_all}, {"every", reduce_all},    {"bool_or", reduce_any},
};

static Status reduce_call(Reduction *reduction, const Assignment *aggregate,
                          const Expression **result) {
    const Expression *call = aggregate->expression;
    ExpressionList arguments = {.items = call->children.items,
                                .count = call->aggregate.argument_count};
    reduction->filter =
        call->aggregate.has_filter ? call->children.items[call->children.count - 1] : NULL;
    reduction->is_distinct = call->aggregate.is_distinct;
    if (is_statistic(call))
        return ALLOCATED(*result = reduce_statistic(reduction, call->function->name, arguments));
    if (reduces_to_bits(reduction, call))
        return ALLOCATED(*result =
                             reduce_bits(reduction, call->function->name, arguments.items[0]));
    for (size_t i = 0; i < COUNT_OF(reducers); i++) {
        if (!name_equal(call->function->name, reducers[i].name)) continue;
        return ALLOCATED(*result = convert(reduction->arena,
                                           reducers[i].reduce(reduction, arguments), call->type));
    }
    Column column;
    TRY(assignment_add(reduction->query, &reduction->calls, call, aggregate->column.name, &column));
    return ALLOCATED(*result = expression_column(reduction->arena, column));
}

Status reduce_to_primitives(Query *query, const Plan *aggregate, const Plan **reduced) {
    Arena *arena = query->arena;
    Reduction reduction = {query, arena};
    AssignmentList results = {0};
    TRY(assignment_pass(arena, &results, aggregate->aggregate.keys));
    LIST_EACH (call, aggregate->aggregate.aggregates) {
        Assignment result = {call->column};
        TRY(reduce_call(&reduction, call, &result.expression));
        TRY(LIST_APPEND(arena, &results, result));
    }
    const Plan *input = plan_extend(arena, aggregate->inputs.items[0], reduction.arguments);
    const Plan *groups = plan_aggregate(arena, input, aggregate->aggregate.keys, reduction.calls);
    return ALLOCATED(*reduced = plan_project(arena, groups, results));
}

static bool is_reduced_in_window(const Expression *call) {
    if (call->kind != EXPRESSION_AGGREGATE) return false;
    return name_equal(call->function->name, "avg") ||
           (name_equal(call->function->name, "sum") && type_is_floating(call->type));
}

// Adding zero turns -0 into 0, so that it does not matter which of the two an extreme meets first.
static Status unify_zeros(Arena *arena, const Expression **call) {
    Expression fields = **call;
    bool is_extreme =
        fields.kind == EXPRESSION_AGGREGATE &&
        (name_equal(fields.function->name, "min") || name_equal(fields.function->name, "max"));
    if (!is_extreme || !type_is_floating(fields.type)) return STATUS_OK;
    TRY(LIST_UNSHARE(arena, &fields.children));
    const Expression *zero = expression_constant(arena, fields.type, (Value){.int128 = 0});
    fields.children.items[0] =
        expression_call(arena, "+", EXPRESSIONS(fields.children.items[0], zero));
    return ALLOCATED(*call = expression_new(arena, fields));
}

Status reduce_window_sums(Query *query, const Plan *window, const Plan **reduced) {
    Arena *arena = query->arena;
    Reduction reduction = {query, arena};
    AssignmentList results = {0};
    Plan fields = *window;
    fields.window.calls.count = 0;
    TRY(LIST_UNSHARE(arena, &fields.window.calls));
    LIST_EACH (call, window->window.calls) {
        Assignment result = {call->column};
        if (!is_reduced_in_window(call->call)) {
            WindowCall kept = *call;
            TRY(unify_zeros(arena, &kept.call));
            TRY(LIST_APPEND(arena, &fields.window.calls, kept));
            continue;
        }
        reduction.calls = (AssignmentList){0};
        TRY(reduce_call(&reduction, &(Assignment){call->column, call->call}, &result.expression));
        TRY(LIST_APPEND(arena, &results, result));
        LIST_EACH (part, reduction.calls)
            TRY(LIST_APPEND(arena, &fields.window.calls,
                            (WindowCall){part->column, part->expression, call->frame}));
    }
    fields.inputs = PLANS(plan_extend(arena, window->inputs.items[0], reduction.arguments));
    return ALLOCATED(*reduced = plan_extend(arena, plan_new(arena, fields), results));
}

#include "optimize/reducer/body.h"

typedef struct {
    Optimizer *optimizer;
    Arena *arena;
    const ReducerGraph *graph;
    AssignmentList results; // The aggregate's columns, from those of the aggregates made here.
} Body;

// The aggregates over one input, whose rows each stand for `weight` joined rows.
typedef struct {
    const Expression *weight; // NULL for one.
    AssignmentList calls;
} Summing;

static const Expression *convert(Arena *arena, const Expression *value, Type type) {
    return expression_cast(arena, value, type, CAST_EXPLICIT);
}

static const Expression *add_call(Body *body, Summing *summing, const Expression *call) {
    Column column;
    if (!call || assignment_add(body->optimizer->query, &summing->calls, call, call->function->name,
                                &column) != STATUS_OK)
        return NULL;
    return expression_column(body->arena, column);
}

static const Expression *filter_of(const Expression *call) {
    return call->aggregate.has_filter ? call->children.items[call->children.count - 1] : NULL;
}

static const Expression *add_sum(Body *body, Summing *summing, const Expression *value,
                                 const Expression *filter) {
    if (filter) value = expression_when(body->arena, filter, value);
    return add_call(body, summing, expression_call(body->arena, "sum", EXPRESSIONS(value)));
}

static const Expression *weighted_count(Body *body, Summing *summing, const Expression *call) {
    Arena *arena = body->arena;
    const Expression *weight = summing->weight;
    if (call->aggregate.argument_count > 0) {
        weight = expression_when(
            arena, expression_not(arena, expression_is_null(arena, call->children.items[0])),
            weight);
    }
    const Expression *sum = add_sum(body, summing, weight, filter_of(call));
    return expression_coalesce(
        arena, EXPRESSIONS(convert(arena, sum, type_of(TYPE_BIGINT)), expression_bigint(arena, 0)));
}

// The product has a type in which it overflows only if the sum would.
static const Expression *weighted_sum(Body *body, Summing *summing, const Expression *call) {
    Arena *arena = body->arena;
    const Expression *value = call->children.items[0];
    Type type = value->type.kind <= TYPE_INTEGER ? type_of(TYPE_BIGINT)
                : type_is_floating(value->type)  ? value->type
                                                 : type_numeric(NUMERIC_NARROW_DIGITS + 1, 0);
    if (value->type.kind != TYPE_NUMERIC) value = convert(arena, value, type);
    const Expression *product =
        expression_call(arena, "*", EXPRESSIONS(value, convert(arena, summing->weight, type)));
    return add_sum(body, summing, product, filter_of(call));
}

static const Expression *weighted_call(Body *body, Summing *summing, const Expression *call) {
    Arena *arena = body->arena;
    if (name_equal(call->function->name, "count")) return weighted_count(body, summing, call);
    // An average's scale follows from the type of its sum.
    const Expression *plain = expression_call(arena, "sum", EXPRESSIONS(call->children.items[0]));
    if (!plain) return NULL;
    const Expression *sum = convert(arena, weighted_sum(body, summing, call), plain->type);
    if (name_equal(call->function->name, "sum")) return sum;
    return expression_call(arena, "average_of",
                           EXPRESSIONS(sum, weighted_count(body, summing, call)));
}

static Status restate(Body *body, Summing *summing, const Assignment *aggregate) {
    const Expression *call = aggregate->expression;
    const Expression *result = summing->weight && !aggregate_ignores_duplicates(call)
                                   ? weighted_call(body, summing, call)
                                   : add_call(body, summing, call);
    TRY(ALLOCATED(result));
    return LIST_APPEND(body->arena, &body->results, (Assignment){aggregate->column, result});
}

static Status multiply_weight(Arena *arena, Summing *summing, Column weight) {
    if (!weight.id) return STATUS_OK;
    const Expression *factor = expression_column(arena, weight);
    summing->weight = summing->weight
                          ? expression_call(arena, "*", EXPRESSIONS(summing->weight, factor))
                          : factor;
    return ALLOCATED(summing->weight);
}

// Each class is one chain of equalities, from which the join order infers the others.
static Status join_leaves(Body *body, const ReducerProgram *program, const Plan **joined) {
    Arena *arena = body->arena;
    const ReducerGraph *graph = body->graph;
    const Column *earlier[MAX_CLASSES] = {0};
    *joined = NULL;
    LIST_EACH (leaf, program->leaves) {
        const Member *member = &graph->members.items[leaf->member];
        ExpressionList conditions = {0};
        BITS_EACH (class, member->classes) {
            if (earlier[class]) {
                const Expression *equality = expression_compare(
                    arena, COMPARE_EQUAL, expression_column(arena, *earlier[class]),
                    expression_column(arena, member->keys[class]));
                TRY(ALLOCATED(equality));
                TRY(LIST_APPEND(arena, &conditions, equality));
            }
            earlier[class] = &member->keys[class];
        }
        *joined =
            *joined ? plan_join(arena, JOIN_INNER, *joined, leaf->plan, conditions) : leaf->plan;
        TRY(ALLOCATED(*joined));
    }
    return ALLOCATED(*joined = plan_filter(arena, *joined, graph->residuals));
}

static Status aggregate_together(Body *body, const ReducerProgram *program, const Plan **plan) {
    Arena *arena = body->arena;
    Summing summing = {0};
    ColumnList keys = {0};
    AssignmentList computed = {0};
    TRY(join_leaves(body, program, plan));
    LIST_EACH (leaf, program->leaves) TRY(multiply_weight(arena, &summing, leaf->weight));
    LIST_EACH (key, body->graph->keys) {
        TRY(LIST_APPEND(arena, &keys, key->column));
        if (!assignment_is_passing(key)) TRY(LIST_APPEND(arena, &computed, *key));
    }
    TRY(assignment_pass(arena, &body->results, keys));
    LIST_EACH (aggregate, body->graph->aggregates) TRY(restate(body, &summing, aggregate));
    return ALLOCATED(
        *plan = plan_aggregate(arena, plan_extend(arena, *plan, computed), keys, summing.calls));
}

static Status aggregate_leaf(Body *body, const Leaf *leaf, bool is_first, const Plan **plan) {
    Summing summing = {0};
    TRY(multiply_weight(body->arena, &summing, leaf->weight));
    LIST_EACH (aggregate, body->graph->aggregates) {
        const Expression *column = expression_find(aggregate->expression, EXPRESSION_COLUMN);
        if (column ? column_list_find(leaf->plan->columns, column->column.id) >= 0 : is_first)
            TRY(restate(body, &summing, aggregate));
    }
    return ALLOCATED(*plan =
                         plan_aggregate(body->arena, leaf->plan, (ColumnList){0}, summing.calls));
}

static Status pad_row(Body *body, ColumnList all, const Plan **row) {
    AssignmentList cells = {0};
    LIST_EACH (column, all) {
        Column cell;
        const Expression *value = column_list_find((*row)->columns, column->id) >= 0
                                      ? expression_column(body->arena, *column)
                                      : expression_null(body->arena, column->type);
        TRY(ALLOCATED(value));
        TRY(assignment_add(body->optimizer->query, &cells, value, column->name, &cell));
    }
    return ALLOCATED(*row = plan_project(body->arena, *row, cells));
}

// Lays the leaves' one-row results side by side. A join could do that, but a union reads its
// inputs in order, and the root must come first.
static Status aggregate_apart(Body *body, const ReducerProgram *program, const Plan **plan) {
    Arena *arena = body->arena;
    PlanList rows = {0};
    ColumnList all = {0}, united;
    LIST_EACH (leaf, program->leaves) {
        TRY(aggregate_leaf(body, leaf, rows.count == 0, plan));
        TRY(LIST_APPEND(arena, &rows, *plan));
        TRY(LIST_EXTEND(arena, &all, (*plan)->columns));
    }
    LIST_EACH (row, rows) TRY(pad_row(body, all, row));
    TRY(query_new_columns(body->optimizer->query, all, &united));
    Summing picks = {0};
    AssignmentList picked = {0};
    for (uint32_t i = 0; i < all.count; i++) {
        const Expression *value = expression_column(arena, united.items[i]);
        value = add_call(body, &picks, expression_call(arena, "any_value", EXPRESSIONS(value)));
        TRY(ALLOCATED(value = convert(arena, value, all.items[i].type)));
        TRY(LIST_APPEND(arena, &picked, (Assignment){all.items[i], value}));
    }
    LIST_EACH (result, body->results)
        TRY(expression_substitute(arena, &result->expression, picked));
    return ALLOCATED(*plan = plan_aggregate(arena, plan_union(arena, united, rows), (ColumnList){0},
                                            picks.calls));
}

Status reducer_body_build(Optimizer *optimizer, const ReducerGraph *graph,
                          const ReducerProgram *program, const Plan **plan) {
    Body body = {optimizer, optimizer->arena, graph};
    bool is_apart = graph->is_separable && program->leaves.count > 1;
    TRY((is_apart ? aggregate_apart : aggregate_together)(&body, program, plan));
    return ALLOCATED(*plan = plan_project(body.arena, *plan, body.results));
}

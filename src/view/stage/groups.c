// view/stage/groups.c: stages for aggregates.
// Counts and sums are adjusted by weight. An extreme has ordered values to fall back on when it
// leaves. A DISTINCT aggregate reads an earlier stage that holds each value once.
#include "view/stage/primitives.h"
#include "view/stage/staging.h"

bool groups_can_accumulate(const Plan *aggregate) {
    AccumulatorKind kind;
    LIST_EACH (call, aggregate->aggregate.aggregates) {
        if (!primitive_kind(call->expression, &kind)) return false;
    }
    return true;
}

static Column argument_of(const Expression *call) {
    return call->children.count ? call->children.items[0]->column : (Column){0};
}

static Status find_count(Staging *staging, Stage *stage, Column argument, uint32_t *number) {
    for (*number = 0; *number < stage->accumulators.count; ++*number) {
        const Accumulator *other = &stage->accumulators.items[*number];
        if (other->kind == ACCUMULATE_COUNT && other->argument.id == argument.id) return STATUS_OK;
    }
    Column column = query_new_column(staging->query, type_of(TYPE_BIGINT), "count");
    return LIST_APPEND(staging->arena, &stage->accumulators,
                       (Accumulator){ACCUMULATE_COUNT, column, argument});
}

static Status add_groups(Staging *staging, Stage stage, const Direction *directions,
                         ColumnList read, const Plan **reader) {
    LIST_EACH (key, stage.keys) TRY(stage_store_column(staging->arena, &stage, *key));
    LIST_EACH (accumulator, stage.accumulators)
        TRY(stage_store_column(staging->arena, &stage, accumulator->column));
    return staging_add(staging, stage, directions, read, reader);
}

Status stage_distinct(Staging *staging, const Plan **plan, ColumnList keys,
                      const Direction *directions, Column *count) {
    Stage stage = {.kind = STAGE_GROUPS, .input = *plan, .keys = keys};
    uint32_t number;
    TRY(find_count(staging, &stage, (Column){0}, &number));
    if (count) {
        *count = stage.accumulators.items[number].column;
        TRY(LIST_APPEND(staging->arena, &keys, *count));
    }
    return add_groups(staging, stage, directions, keys, plan);
}

// The distinct values of one argument in each group, stored once however many calls want them.
typedef struct {
    ColumnId argument;
    const Plan *reader; // Emits the keys, then the argument unless it is one of them.
} ValueSet;
typedef LIST(ValueSet) ValueSetList;

static Status find_values(Staging *staging, const Plan *aggregate, Column argument,
                          ValueSetList *sets, const Plan **reader) {
    LIST_EACH (set, *sets) {
        if (set->argument == argument.id) return ALLOCATED(*reader = set->reader);
    }
    ColumnList keys = aggregate->aggregate.keys;
    TRY(columns_add_new(staging->arena, &keys, (ColumnList){.items = &argument, .count = 1}));
    *reader = plan_where(staging->arena, aggregate->inputs.items[0],
                         is_not_null(staging->arena, expression_column(staging->arena, argument)));
    TRY(ALLOCATED(*reader));
    TRY(stage_distinct(staging, reader, keys, NULL, NULL));
    return LIST_APPEND(staging->arena, sets, (ValueSet){argument.id, *reader});
}

static bool any_can_fail(ExpressionList expressions) {
    LIST_EACH (expression, expressions) {
        if (expression_can_fail(*expression)) return true;
    }
    return false;
}

// An index on the table itself is the cheapest order. Anything more complex is stored first.
static Status find_ordered_source(Staging *staging, const Plan *aggregate, Column argument,
                                  ValueSetList *sets, OrderedSource *source) {
    static const Direction ascending = {0};
    ColumnList columns = aggregate->aggregate.keys;
    ExpressionList keys, on_scan;
    TRY(LIST_APPEND(staging->arena, &columns, argument));
    TRY(columns_as_expressions(staging->arena, columns, &keys));
    on_scan = keys;
    TRY(plan_as_scan(staging->arena, aggregate->inputs.items[0], &on_scan, &source->scan));
    if (scan_has_one_order(source->scan) && !any_can_fail(on_scan) &&
        index_can_hold(source->scan, on_scan)) {
        keys = on_scan;
    } else {
        TRY(find_values(staging, aggregate, argument, sets, &source->scan));
    }
    source->equal = (ExpressionList){.items = keys.items, .count = keys.count - 1};
    source->ordered = (ExpressionList){.items = keys.items + keys.count - 1, .count = 1};
    source->directions = &ascending;
    return STATUS_OK;
}

// One arm of the union: its own columns where it has them, and NULL for the other arms'.
static Status add_arm(Staging *staging, const Plan *input, ColumnList all, AssignmentList own,
                      PlanList *arms) {
    Arena *arena = staging->arena;
    AssignmentList values = {0};
    LIST_EACH (column, all) {
        Column unused;
        const Expression *value = expression_null(arena, column->type);
        LIST_EACH (assignment, own) {
            if (assignment->column.id == column->id) value = assignment->expression;
        }
        TRY(assignment_add(staging->query, &values, value, column->name, &unused));
    }
    const Plan *arm = plan_project(arena, input, values);
    TRY(ALLOCATED(arm));
    TRY(plan_copy(staging->query, &arm));
    return LIST_APPEND(arena, arms, arm);
}

// The input becomes a union of its own rows and of each set of distinct values, which has a column
// to itself. Counting the input's rows then needs a column that only they fill.
static Status unite_distinct_values(Staging *staging, const Plan *aggregate, ValueSetList *sets,
                                    Stage *stage) {
    Arena *arena = staging->arena;
    ColumnList all = stage->keys;
    AssignmentList keys = {0}, plain, distinct = {0};
    TRY(assignment_pass(arena, &keys, stage->keys));
    plain = keys;
    for (uint32_t i = 0; i < aggregate->aggregate.aggregates.count; i++) {
        Accumulator *accumulator = &stage->accumulators.items[i + 1];
        bool is_distinct =
            aggregate->aggregate.aggregates.items[i].expression->aggregate.is_distinct;
        const Expression *value = accumulator->argument.id
                                      ? expression_column(arena, accumulator->argument)
                                      : expression_boolean(arena, true);
        TRY(assignment_add(staging->query, is_distinct ? &distinct : &plain, value, "value",
                           &accumulator->argument));
        TRY(LIST_APPEND(arena, &all, accumulator->argument));
    }
    PlanList arms = {0};
    TRY(add_arm(staging, stage->input, all, plain, &arms));
    LIST_EACH (value, distinct) {
        const Plan *reader;
        AssignmentList own = keys;
        TRY(find_values(staging, aggregate, value->expression->column, sets, &reader));
        TRY(LIST_APPEND(arena, &own, *value));
        TRY(add_arm(staging, reader, all, own, &arms));
    }
    return ALLOCATED(stage->input = plan_union(arena, all, arms));
}

static Status list_accumulators(Staging *staging, const Plan *aggregate, Stage *stage) {
    ValueSetList sets = {0};
    bool has_distinct = false;
    uint32_t number;
    TRY(find_count(staging, stage, (Column){0}, &number));
    LIST_EACH (call, aggregate->aggregate.aggregates) {
        Accumulator accumulator = {.column = call->column,
                                   .argument = argument_of(call->expression)};
        primitive_kind(call->expression, &accumulator.kind);
        has_distinct |= call->expression->aggregate.is_distinct;
        if (accumulator.kind >= ACCUMULATE_LEAST) {
            TRY(find_ordered_source(staging, aggregate, accumulator.argument, &sets,
                                    &accumulator.source));
        }
        TRY(LIST_APPEND(staging->arena, &stage->accumulators, accumulator));
    }
    if (has_distinct) TRY(unite_distinct_values(staging, aggregate, &sets, stage));
    return STATUS_OK;
}

// The query's own count(*) can be the count of the group's rows.
static void merge_row_counts(AccumulatorList *accumulators) {
    for (uint32_t i = 1; i < accumulators->count; i++) {
        if (accumulators->items[i].argument.id != 0) continue;
        accumulators->items[0] = accumulators->items[i];
        accumulators->items[i] = accumulators->items[--accumulators->count];
        return;
    }
}

Status stage_groups(Staging *staging, const Plan **aggregate, const ExpressionList *visible) {
    Stage stage = {.kind = STAGE_GROUPS,
                   .input = (*aggregate)->inputs.items[0],
                   .keys = (*aggregate)->aggregate.keys};
    TRY(list_accumulators(staging, *aggregate, &stage));
    merge_row_counts(&stage.accumulators);
    for (uint32_t i = 0; i < stage.accumulators.count; i++) {
        AccumulatorKind kind = stage.accumulators.items[i].kind;
        if (kind != ACCUMULATE_SUM && kind != ACCUMULATE_EXACT_SUM) continue;
        Column argument = stage.accumulators.items[i].argument;
        uint32_t count = 0;
        TRY(plan_derive(staging->arena, stage.input));
        if (!column_set_contains(stage.input->properties->not_null, argument.id))
            TRY(find_count(staging, &stage, argument, &count));
        stage.accumulators.items[i].count = count;
    }
    if (visible) stage.stored = *visible;
    return add_groups(staging, stage, NULL, (*aggregate)->columns, aggregate);
}

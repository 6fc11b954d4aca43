// view/update/groups.c: sums up the changes of each group, and merges them into the stored group.
#include "view/stage/primitives.h"
#include "view/update/update.h"

// A sum is NULL while nothing is in it, so that equal groups are stored alike.
static const Expression *while_counted(Arena *arena, const Expression *count,
                                       const Expression *sum) {
    return expression_when(arena, compare_with_zero(arena, COMPARE_GREATER, count), sum);
}

// `partials` are the results of the same calls over parts of the input, or NULL.
static Status aggregate_all(Query *query, const Stage *stage, const Plan *input,
                            const Column *partials, const Plan **groups) {
    Arena *arena = query->arena;
    AssignmentList calls = {0};
    for (uint32_t i = 0; i < stage->accumulators.count; i++) {
        const Accumulator *accumulator = &stage->accumulators.items[i];
        Column result, column = partials ? partials[i] : accumulator->argument;
        const Expression *argument = column.id ? expression_column(arena, column) : NULL;
        bool merges = partials || (accumulator->kind == ACCUMULATE_SUM &&
                                   type_equal(column.type, accumulator->column.type));
        TRY(ALLOCATED(argument || !column.id));
        TRY(assignment_add(
            query, &calls,
            (merges ? merging_call : primitive_call)(arena, accumulator->kind, argument),
            accumulator->column.name, &result));
    }
    return ALLOCATED(*groups = plan_aggregate(arena, input, stage->keys, calls));
}

// An aggregate straight over a join may never have to run it, so each arm of a union gets its own.
static Status aggregate_arms(Query *query, const Stage *stage, const Plan **groups) {
    Arena *arena = query->arena;
    ColumnList columns = stage->keys, partials;
    PlanList arms = {0};
    for (uint32_t i = 0; i < stage->input->inputs.count; i++) {
        TRY(aggregate_all(query, stage, plan_union_arm(arena, stage->input, i), NULL, groups));
        TRY(plan_copy(query, groups));
        TRY(LIST_APPEND(arena, &arms, *groups));
    }
    TRY(query_new_columns(query,
                          (ColumnList){.items = arms.items[0]->columns.items + columns.count,
                                       .count = stage->accumulators.count},
                          &partials));
    TRY(LIST_EXTEND(arena, &columns, partials));
    return aggregate_all(query, stage, plan_union(arena, columns, arms), partials.items, groups);
}

Status groups_fill_plan(Query *query, const Stage *stage, const Plan **plan) {
    Arena *arena = query->arena;
    AssignmentList values = {0};
    const Plan *groups = NULL;
    bool has_joined_arms = stage->input->kind == PLAN_UNION && plan_has_join(stage->input);
    TRY(has_joined_arms ? aggregate_arms(query, stage, &groups)
                        : aggregate_all(query, stage, stage->input, NULL, &groups));
    const Assignment *calls = groups->aggregate.aggregates.items;
    TRY(assignment_pass(arena, &values, stage->keys));
    for (uint32_t i = 0; i < stage->accumulators.count; i++) {
        const Accumulator *accumulator = &stage->accumulators.items[i];
        const Expression *value = expression_column(arena, calls[i].column);
        if (accumulator->kind == ACCUMULATE_EXACT_SUM)
            value = while_counted(arena, expression_column(arena, calls[accumulator->count].column),
                                  value);
        TRY(assign(arena, &values, accumulator->column, value));
    }
    return ALLOCATED(*plan =
                         plan_compute(query, plan_project(arena, groups, values), stage->stored));
}

// One accumulator on its way from the old value to the new.
typedef struct {
    const Expression *change; // Of an extreme, the best value that came.
    const Expression *loss;   // Of an extreme, the best that left.
    const Expression *old, *merged;
} Merge;

typedef struct {
    Rewriter *rewriter;
    Arena *arena;
    const Stage *stage;
    const Plan *plan;
    AssignmentList calls;
    Merge *merges;
    Column row_id;
} Update;

static Status add_call(Update *update, const Expression *call, const Expression **result) {
    Column column;
    TRY(column_holding(update->rewriter->query, &update->calls, call, &column));
    return ALLOCATED(*result = expression_column(update->arena, column));
}

static Status add_extreme(Update *update, const Accumulator *accumulator, const Expression *weight,
                          Comparison sign, const Expression **result) {
    Arena *arena = update->arena;
    const Expression *value = expression_when(arena, compare_with_zero(arena, sign, weight),
                                              expression_column(arena, accumulator->argument));
    TRY(ALLOCATED(value));
    return add_call(update, primitive_call(arena, accumulator->kind, value), result);
}

static bool is_exact_number(const Accumulator *accumulator) {
    return accumulator->kind <= ACCUMULATE_SUM && accumulator->column.type.kind != TYPE_INTERVAL;
}

static Status sum_changes(Update *update, const Accumulator *accumulator, const Expression *weight,
                          Merge *merge) {
    Arena *arena = update->arena;
    const Expression *argument =
        accumulator->argument.id ? expression_column(arena, accumulator->argument) : weight;
    if (is_exact_number(accumulator)) {
        const char *name =
            accumulator->kind == ACCUMULATE_COUNT ? "weighted_count" : "weighted_sum";
        return add_call(update, expression_call(arena, name, EXPRESSIONS(argument, weight)),
                        &merge->change);
    }
    if (accumulator->kind == ACCUMULATE_SUM) {
        const Expression *term = expression_call(arena, "*", EXPRESSIONS(argument, weight));
        return add_call(update, expression_call(arena, "sum", EXPRESSIONS(term)), &merge->change);
    }
    if (accumulator->kind == ACCUMULATE_EXACT_SUM)
        return add_call(update, weighted_exact_sum(arena, argument, weight), &merge->change);
    TRY(add_extreme(update, accumulator, weight, COMPARE_GREATER, &merge->change));
    return add_extreme(update, accumulator, weight, COMPARE_LESS, &merge->loss);
}

static Status group_changes(Update *update) {
    const Stage *stage = update->stage;
    Delta delta;
    TRY(delta_of_input(update->rewriter, stage->input, &delta));
    const Expression *weight = expression_column(update->arena, delta.weight);
    for (uint32_t i = 0; i < stage->accumulators.count; i++) {
        TRY(sum_changes(update, &stage->accumulators.items[i], weight, &update->merges[i]));
    }
    return ALLOCATED(update->plan =
                         plan_aggregate(update->arena, delta.plan, stage->keys, update->calls));
}

static Status join_stored_groups(Update *update) {
    Arena *arena = update->arena;
    const Stage *stage = update->stage;
    const Plan *scan = plan_scan(update->rewriter->query, stage->relation, NULL, (NumberList){0});
    ColumnList keys = {0};
    JoinNode join = {JOIN_LEFT};
    TRY(ALLOCATED(scan));
    TRY(scan_add_position(update->rewriter->query, &scan, POSITION_ROW_ID, &update->row_id));
    LIST_EACH (key, stage->keys)
        TRY(LIST_APPEND(arena, &keys, scan->columns.items[stage_position(stage, *key)]));
    for (uint32_t i = 0; i < stage->accumulators.count; i++) {
        Column old =
            scan->columns.items[stage_position(stage, stage->accumulators.items[i].column)];
        TRY(ALLOCATED(update->merges[i].old = expression_column(arena, old)));
    }
    TRY(conditions_add_matches(arena, &join.conditions, keys, stage->keys));
    // However many rows changed, this probes each group once at most, where a scan reads them all.
    return lookup_always(update->rewriter, &update->plan, scan, join);
}

// Adds a column to the plan, so that what follows computes it once.
static Status hold(Update *update, const Expression **value) {
    AssignmentList added = {0};
    Column column;
    TRY(column_holding(update->rewriter->query, &added, *value, &column));
    TRY(ALLOCATED(update->plan = plan_extend(update->arena, update->plan, added)));
    return ALLOCATED(*value = expression_column(update->arena, column));
}

static Status copy_source(Query *query, OrderedSource *source) {
    ColumnList original = source->scan->columns;
    TRY(plan_copy_with(query, &source->scan, &source->equal));
    return conditions_rename(query->arena, &source->ordered, original, source->scan->columns);
}

// Nothing is beyond the better of the old extreme and the values that came. Only if that very value
// also left is the index asked for the first one from there on.
static Status merge_extreme(Update *update, const Accumulator *accumulator, Merge *merge) {
    Arena *arena = update->arena;
    bool is_least = accumulator->kind == ACCUMULATE_LEAST;
    Comparison reaches = is_least ? COMPARE_LESS_EQUAL : COMPARE_GREATER_EQUAL;
    const Expression *either = expression_coalesce(arena, EXPRESSIONS(merge->old, merge->change));
    const Expression *best = choose(
        arena, comparison_new(arena, reaches, merge->change, merge->old), merge->change, either);
    TRY(hold(update, &best));
    const Expression *has_left = comparison_new(arena, reaches, merge->loss, best),
                     *bound = expression_when(arena, has_left, best);
    TRY(ALLOCATED(bound));
    OrderedSource source = accumulator->source;
    OrderedProbe probe = {JOIN_LEFT, .low = is_least ? bound : NULL,
                          .high = is_least ? NULL : bound, .is_backward = !is_least, .limit = 1};
    TRY(copy_source(update->rewriter->query, &source));
    TRY(columns_as_expressions(arena, update->stage->keys, &probe.equal));
    const Expression *next = source.ordered.items[0];
    if (!is_null_when_padded(next)) {
        Column row_id;
        TRY(scan_add_position(update->rewriter->query, &source.scan, POSITION_ROW_ID, &row_id));
        next = expression_when(arena, is_not_null(arena, expression_column(arena, row_id)), next);
    }
    TRY(lookup_in_order(update->rewriter, &update->plan, &source, &probe));
    return ALLOCATED(merge->merged =
                         choose(arena, has_left, convert(arena, next, best->type), best));
}

static Status merge_total(Update *update, const Accumulator *accumulator, Merge *merge) {
    Arena *arena = update->arena;
    const Expression *count = update->merges[accumulator->count].merged;
    if (is_exact_number(accumulator)) {
        ExpressionList arguments = EXPRESSIONS(merge->old, merge->change, count);
        arguments.count -= accumulator->kind == ACCUMULATE_COUNT;
        return ALLOCATED(merge->merged = expression_call(arena, "add_change", arguments));
    }
    const char *addition = accumulator->kind == ACCUMULATE_EXACT_SUM ? "exact_sum_add" : "+";
    const Expression *total =
        expression_call(arena, addition, EXPRESSIONS(merge->old, merge->change));
    total = while_counted(
        arena, count, expression_coalesce(arena, EXPRESSIONS(total, merge->change, merge->old)));
    return ALLOCATED(merge->merged = convert(arena, total, accumulator->column.type));
}

static Status merge_accumulators(Update *update) {
    AccumulatorList accumulators = update->stage->accumulators;
    for (uint32_t i = 0; i < accumulators.count; i++) {
        if (accumulators.items[i].kind == ACCUMULATE_COUNT)
            TRY(merge_total(update, &accumulators.items[i], &update->merges[i]));
    }
    for (uint32_t i = 0; i < accumulators.count; i++) {
        const Accumulator *accumulator = &accumulators.items[i];
        if (accumulator->kind == ACCUMULATE_COUNT) continue;
        TRY((accumulator->kind >= ACCUMULATE_LEAST ? merge_extreme : merge_total)(
            update, accumulator, &update->merges[i]));
    }
    return STATUS_OK;
}

// A group that comes out as it was is written all the same, and storage notices.
static Status define_accumulators(Update *update) {
    AccumulatorList accumulators = update->stage->accumulators;
    AssignmentList merged = {0};
    for (uint32_t i = 0; i < accumulators.count; i++)
        TRY(assign(update->arena, &merged, accumulators.items[i].column, update->merges[i].merged));
    return ALLOCATED(update->plan = plan_extend(update->arena, update->plan, merged));
}

static Status emit_groups(const Update *update, const Plan **plan) {
    Arena *arena = update->arena;
    const Stage *stage = update->stage;
    const Expression *lives = expression_boolean(arena, true);
    if (stage->keys.count > 0)
        lives = compare_with_zero(arena, COMPARE_GREATER,
                                  expression_column(arena, stage->accumulators.items[0].column));
    ExpressionList values = {0};
    LIST_EACH (value, stage->stored) {
        TRY(LIST_APPEND(arena, &values,
                        expression_can_fail(*value) ? expression_when(arena, lives, *value)
                                                    : *value));
    }
    TRY(LIST_APPEND(arena, &values, expression_column(arena, update->row_id)));
    TRY(LIST_APPEND(arena, &values, lives));
    return ALLOCATED(*plan = plan_compute(update->rewriter->query, update->plan, values));
}

Status groups_update_plan(Rewriter *rewriter, const Stage *stage, const Plan **plan) {
    Update update = {rewriter, rewriter->arena, stage};
    TRY(ARENA_NEW(update.arena, update.merges, stage->accumulators.count));
    TRY(group_changes(&update));
    TRY(join_stored_groups(&update));
    TRY(merge_accumulators(&update));
    TRY(define_accumulators(&update));
    return emit_groups(&update, plan);
}

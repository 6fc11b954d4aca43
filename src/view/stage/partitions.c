// view/stage/partitions.c: stages for operations that look at a partition's rows together.
#include "expression/evaluate.h"
#include "view/stage/primitives.h"
#include "view/stage/staging.h"

// A partition is read in one probe, so its first rows must be few.
static const int64_t largest_limit = INT64_C(1) << 40;

static Status read_bound(Arena *arena, const Expression *expression, int64_t *number,
                         bool *is_known) {
    Value value = value_null();
    TRY(ALLOCATED(expression = convert(arena, expression, type_of(TYPE_BIGINT))));
    TRY(expression_evaluate_once(arena, expression, NULL, &value));
    *is_known = !value.is_null && value.int64 >= 0 && value.int64 < largest_limit;
    *number = *is_known ? value.int64 : 0;
    return STATUS_OK;
}

static Status find_row_limit(Arena *arena, const LimitNode *node, uint64_t *limit) {
    int64_t count = 0, offset = 0;
    bool has_count = false, has_offset = true;
    if (node->count && !node->keeps_ties) TRY(read_bound(arena, node->count, &count, &has_count));
    if (node->offset) TRY(read_bound(arena, node->offset, &offset, &has_offset));
    if (has_count && has_offset) *limit = (uint64_t)MAX(count + offset, 1);
    return STATUS_OK;
}

static bool only_numbers_rows(const Plan *core) {
    if (core->kind != PLAN_WINDOW || core->window.pattern || core->window.calls.count != 1)
        return false;
    const Expression *call = core->window.calls.items[0].call;
    return call->kind == EXPRESSION_WINDOW && call->function->window == WINDOW_ROW_NUMBER;
}

// Looks for `row_number() <= k` and its kin among the filters above a window.
static Status find_rank_limit(Arena *arena, const Plan *top, const Plan *core, uint64_t *limit) {
    ExpressionList filters = {0};
    for (; top != core; top = top->inputs.items[0]) {
        TRY(top->kind == PLAN_FILTER ? LIST_EXTEND(arena, &filters, top->conditions)
                                     : conditions_substitute(arena, &filters, top->assignments));
    }
    LIST_EACH (filter, filters) {
        if ((*filter)->kind != EXPRESSION_COMPARE) continue;
        const Expression *rank = (*filter)->children.items[0],
                         *bound = (*filter)->children.items[1];
        Comparison comparison = (*filter)->comparison;
        bool is_upper = comparison == COMPARE_EQUAL || comparison == COMPARE_LESS ||
                        comparison == COMPARE_LESS_EQUAL,
             is_known;
        if (!is_upper || bound->kind != EXPRESSION_CONSTANT || rank->kind != EXPRESSION_COLUMN ||
            rank->column.id != core->window.calls.items[0].column.id) {
            continue;
        }
        int64_t count;
        TRY(read_bound(arena, bound, &count, &is_known));
        if (is_known) *limit = (uint64_t)MAX(count, 1);
    }
    return STATUS_OK;
}

static Status find_keys(Arena *arena, const Plan *core, ColumnList *partition, SortKeyList *order) {
    *partition = (ColumnList){0};
    *order = (SortKeyList){0};
    if (core->kind == PLAN_AGGREGATE)
        return columns_add_new(arena, partition, core->aggregate.keys);
    SortKeyList given = core->kind == PLAN_LIMIT ? core->limit.order : core->window.order;
    if (core->kind != PLAN_LIMIT) {
        TRY(columns_add_new(arena, partition, core->window.partition));
        TRY(LIST_EXTEND(arena, &given, core->window.tie_order));
    }
    ColumnList seen = *partition;
    LIST_EACH (key, given) {
        if (column_list_find(seen, key->column.id) >= 0) continue;
        TRY(LIST_APPEND(arena, &seen, key->column));
        TRY(LIST_APPEND(arena, order, *key));
    }
    return STATUS_OK;
}

// Stores the input's distinct rows in order, and reads them back as often as each occurs.
static Status store_in_order(Staging *staging, Stage *stage, ColumnList keys,
                             const Direction *known) {
    Arena *arena = staging->arena;
    ColumnList columns = stage->input->columns;
    uint32_t known_count = keys.count;
    Direction *directions;
    TRY(columns_add_new(arena, &keys, columns));
    TRY(add_exact_key(staging->query, &stage->input, &keys));
    TRY(ARENA_NEW(arena, directions, keys.count));
    copy_bytes(directions, known, known_count * sizeof *directions);
    Column count;
    TRY(stage_distinct(staging, &stage->input, keys, directions, &count));
    stage->source.scan = stage->input;

    SetCall copies = {
        expression_call(arena, "generate_series",
                        EXPRESSIONS(expression_bigint(arena, 1), expression_column(arena, count)))};
    Plan repeat = {.kind = PLAN_EXPAND, .inputs = PLANS(stage->input)};
    TRY(ALLOCATED(copies.call));
    TRY(LIST_APPEND(arena, &copies.defined,
                    query_new_column(staging->query, type_of(TYPE_BIGINT), "copy")));
    TRY(LIST_APPEND(arena, &repeat.expand.calls, copies));
    return ALLOCATED(stage->input = plan_keep(arena, plan_new(arena, repeat), columns));
}

static bool are_columns(ExpressionList expressions) {
    LIST_EACH (expression, expressions) {
        if ((*expression)->kind != EXPRESSION_COLUMN) return false;
    }
    return true;
}

// Afterwards the input is one-input nodes over the source's scan, and the keys are columns of it.
static Status order_input(Staging *staging, Stage *stage, SortKeyList order) {
    Arena *arena = staging->arena;
    ColumnList columns = stage->keys;
    Direction *directions;
    TRY(ARENA_NEW(arena, directions, columns.count + order.count));
    LIST_EACH (key, order) {
        directions[columns.count] = key->direction;
        TRY(LIST_APPEND(arena, &columns, key->column));
    }
    ExpressionList keys, values, all;
    TRY(columns_as_expressions(arena, columns, &keys));
    TRY(columns_as_expressions(arena, stage->input->columns, &values));
    all = keys;
    TRY(LIST_EXTEND(arena, &all, values));
    TRY(plan_as_scan(arena, stage->input, &all, &stage->source.scan));
    ExpressionList on_scan = {.items = all.items, .count = keys.count};
    if (stage->source.scan && are_columns(on_scan) && index_can_hold(stage->source.scan, on_scan)) {
        AssignmentList restored = {0};
        for (uint32_t i = 0; i < values.count; i++) {
            TRY(LIST_APPEND(
                arena, &restored,
                (Assignment){stage->input->columns.items[i], all.items[keys.count + i]}));
        }
        TRY(ALLOCATED(stage->input = plan_project(arena, stage->source.scan, restored)));
        keys = on_scan;
    } else {
        TRY(store_in_order(staging, stage, columns, directions));
    }
    stage->source.equal = (ExpressionList){.items = keys.items, .count = stage->keys.count};
    stage->source.ordered =
        (ExpressionList){.items = keys.items + stage->keys.count, .count = order.count};
    stage->source.directions = directions + stage->keys.count;
    return STATUS_OK;
}

// Rebuilds the chain on the stage's input, and makes its projections keep the partition columns.
static Status rebuild_operation(Arena *arena, const Stage *stage, const Plan *core,
                                const Plan **plan) {
    if (*plan == core) return ALLOCATED(*plan = plan_with_inputs(arena, core, PLANS(stage->input)));
    Plan fields = **plan;
    const Plan *input = fields.inputs.items[0];
    TRY(rebuild_operation(arena, stage, core, &input));
    fields.inputs = PLANS(input);
    LIST_EACH (key, stage->keys) {
        if (fields.kind != PLAN_PROJECT || column_list_find(fields.columns, key->id) >= 0) continue;
        TRY(assignment_pass(arena, &fields.assignments, (ColumnList){.items = key, .count = 1}));
    }
    return ALLOCATED(*plan = plan_new(arena, fields));
}

static Status add_partitions(Staging *staging, Stage stage, const ExpressionList *visible,
                             const Plan **plan) {
    Arena *arena = staging->arena;
    ColumnList read = visible ? (ColumnList){0} : (*plan)->columns;
    if (visible) {
        stage.stored = *visible;
    } else {
        TRY(columns_as_expressions(arena, read, &stage.stored));
    }
    LIST_EACH (key, stage.keys) TRY(stage_store_column(arena, &stage, *key));
    return staging_add(staging, stage, NULL, read, plan);
}

static const char *name_holistic_call(Arena *arena, const Plan *aggregate) {
    AccumulatorKind kind;
    const Assignment *call = aggregate->aggregate.aggregates.items;
    while (primitive_kind(call->expression, &kind)) call++;
    return arena_format(arena, "%s for each group that it touches",
                        call->expression->function->name);
}

Status stage_partitions(Staging *staging, const Plan **top, const ExpressionList *visible) {
    Arena *arena = staging->arena;
    const Plan *core = plan_below_row_wise(*top);
    Stage stage = {.kind = STAGE_PARTITIONS, .input = core->inputs.items[0], .operation = *top};
    SortKeyList order;
    TRY(find_keys(arena, core, &stage.keys, &order));
    if (core->kind == PLAN_LIMIT) TRY(find_row_limit(arena, &core->limit, &stage.limit));
    if (only_numbers_rows(core)) TRY(find_rank_limit(arena, *top, core, &stage.limit));
    if (core->kind == PLAN_AGGREGATE)
        TRY(ALLOCATED(staging->circuit->recomputed = name_holistic_call(arena, core)));
    if (stage.keys.count > 0 || order.count > 0) TRY(order_input(staging, &stage, order));
    TRY(rebuild_operation(arena, &stage, core, &stage.operation));
    return add_partitions(staging, stage, visible, top);
}

Status stage_recomputed(Staging *staging, const Plan **plan) {
    return add_partitions(
        staging, (Stage){.kind = STAGE_PARTITIONS, .input = *plan, .operation = *plan}, NULL, plan);
}

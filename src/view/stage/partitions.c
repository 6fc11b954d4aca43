// view/stage/partitions.c: stages for operations that look at a partition's rows together.
#include "view/stage/primitives.h"
#include "view/stage/staging.h"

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
    if (scan_has_one_order(stage->source.scan) && are_columns(on_scan) &&
        index_can_hold(stage->source.scan, on_scan)) {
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
    if (core->kind == PLAN_AGGREGATE)
        TRY(ALLOCATED(staging->circuit->recomputed = name_holistic_call(arena, core)));
    if (stage.keys.count > 0 || order.count > 0) TRY(order_input(staging, &stage, order));
    TRY(ALLOCATED(stage.operation =
                      plan_rebase(arena, *top, core,
                                  plan_with_inputs(arena, core, PLANS(stage.input)), stage.keys)));
    if (core->kind != PLAN_AGGREGATE) TRY(stage_localize(staging, &stage, order));
    return add_partitions(staging, stage, visible, top);
}

Status stage_recomputed(Staging *staging, const Plan **plan) {
    return add_partitions(
        staging, (Stage){.kind = STAGE_PARTITIONS, .input = *plan, .operation = *plan}, NULL, plan);
}

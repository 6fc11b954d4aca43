// view/stage/locality.c: lets a limit, a window or a pattern redo less than a whole partition.
#include "view/span/carry.h"
#include "view/span/reach.h"
#include "view/stage/staging.h"

// So few first rows are simply computed again, by one plan for all the changed partitions.
enum { FEW_FIRST_ROWS = 16 };
// One in so many rows where a span can start is a checkpoint.
enum { CHECKPOINT_SPACING = 4 };

// A limit has no partitions to keep spans apart, so over spans it is a ranking and a filter.
static Status rank_for_limit(Query *query, const Plan *limit, const SpanCutoff *cutoff,
                             Plan *window, ExpressionList *conditions) {
    Arena *arena = query->arena;
    WindowCall call = {query_new_column(query, type_of(TYPE_BIGINT), "rank"),
                       expression_call(arena, limit->limit.keeps_ties ? "rank" : "row_number",
                                       (ExpressionList){0})};
    call.frame = (Frame){FRAME_RANGE, {BOUND_UNBOUNDED_PRECEDING}, {BOUND_CURRENT_ROW}};
    *window = (Plan){PLAN_WINDOW, limit->inputs, .window = {.order = limit->limit.order}};
    const Expression *rank = expression_column(arena, call.column);
    const Expression *is_late =
        comparison_new(arena, COMPARE_GREATER, rank, expression_bigint(arena, cutoff->skipped));
    const Expression *is_early =
        comparison_new(arena, COMPARE_LESS_EQUAL, rank, expression_bigint(arena, cutoff->last));
    TRY(ALLOCATED(call.call && is_late && is_early));
    TRY(LIST_APPEND(arena, &window->window.calls, call));
    TRY(LIST_APPEND(arena, conditions, is_late));
    return LIST_APPEND(arena, conditions, is_early);
}

// Puts the window over the rows of spans, each of which is a partition to it. The rows' source is
// left open until the plan is compiled.
static Status put_over_spans(Arena *arena, const Stage *stage, const Locality *locality,
                             Plan *window) {
    ColumnList added = {0}, all = stage->source.scan->columns;
    TRY(LIST_APPEND(arena, &added, locality->span));
    TRY(LIST_APPEND(arena, &added, locality->weight));
    ColumnList partition = added;
    TRY(LIST_EXTEND(arena, &partition, window->window.partition));
    TRY(LIST_EXTEND(arena, &added, locality->carried));
    TRY(LIST_EXTEND(arena, &all, added));
    window->window.partition = partition;
    window->inputs = (PlanList){0};
    const Plan *input =
        plan_rebase(arena, stage->input, stage->source.scan, plan_empty(arena, all), added);
    TRY(ALLOCATED(input));
    return LIST_APPEND(arena, &window->inputs, input);
}

// Sampled by their keys, so that filling and maintaining pick the same rows.
static const Plan *keep_sample(Arena *arena, const Plan *rows, ColumnList keys) {
    ExpressionList values;
    if (keys.count == 0) return rows;
    if (columns_as_expressions(arena, keys, &values) != STATUS_OK) return NULL;
    const Expression *lot =
        expression_call(arena, "%",
                        EXPRESSIONS(expression_call(arena, "row_hash", values),
                                    expression_bigint(arena, CHECKPOINT_SPACING)));
    return plan_where(arena, rows, compare_with_zero(arena, COMPARE_EQUAL, lot));
}

static Status add_checkpoints(Staging *staging, const Stage *owner, SortKeyList order,
                              const Plan *over_spans, Locality *locality) {
    Arena *arena = staging->arena;
    Stage stage = {STAGE_PARTITIONS, .input = owner->input, .keys = owner->keys,
                   .source = owner->source, .locality = locality};
    ColumnList outgoing, stored = stage.keys, sampled = {0};
    bool keeps_peers = locality->before.has_groups;
    TRY(query_new_columns(staging->query, locality->carried, &outgoing));
    LIST_EACH (key, order) {
        TRY(LIST_APPEND(arena, &stage.sorted, key->column));
        // Keys that tie can differ in their bytes, and either may come first.
        if (types_are_interchangeable(key->column.type, key->column.type))
            TRY(LIST_APPEND(arena, &sampled, key->column));
    }
    TRY(LIST_EXTEND(arena, &stored, stage.sorted));
    TRY(LIST_EXTEND(arena, &stored, outgoing));
    TRY(columns_as_expressions(arena, stored, &stage.stored));
    stage.operation =
        keep_sample(arena,
                    carry_trace(staging->query, *plan_below_row_wise(owner->operation),
                                (ColumnList){0}, outgoing, keeps_peers),
                    sampled);
    locality->trace =
        carry_trace(staging->query, *over_spans, locality->carried, outgoing, keeps_peers);
    stage.span_operation = keep_sample(arena, locality->trace, sampled);
    TRY(ALLOCATED(stage.operation && stage.span_operation));
    const Plan *unused;
    TRY(staging_add(staging, stage, owner->source.directions - owner->keys.count, (ColumnList){0},
                    &unused));
    locality->checkpoints = staging->circuit->stages.items[staging->circuit->stages.count - 1];
    return STATUS_OK;
}

static void cover_prefix(const SpanCutoff *cutoff, Locality *locality) {
    locality->is_prefix = true;
    locality->before = (Margin){(uint64_t)MAX(cutoff->last, 1)};
    if (cutoff->ranking == WINDOW_DENSE_RANK)
        locality->before = (Margin){.has_groups = true, .groups = (uint64_t)cutoff->last};
    locality->after.has_groups = cutoff->ranking == WINDOW_RANK;
}

static uint32_t count_peer_keys(SortKeyList given, SortKeyList order) {
    uint32_t count = 0;
    LIST_EACH (key, given)
        count += count < order.count && order.items[count].column.id == key->column.id;
    return count;
}

static Status find_reach(Staging *staging, const Plan *core, Locality *locality,
                         const char **culprit) {
    *culprit = "its offset";
    if (core->kind == PLAN_LIMIT) return STATUS_OK;
    TRY((core->window.pattern ? find_pattern_reach : find_window_reach)(
        staging->arena, &core->window, locality, culprit));
    return carry_describe(staging->query, &core->window, &locality->carried);
}

static Status add_spans(Staging *staging, Stage *stage, SortKeyList order, const SpanCutoff *cutoff,
                        Locality *locality) {
    Arena *arena = staging->arena;
    const Plan *core = plan_below_row_wise(stage->operation);
    Plan window = *core;
    ExpressionList conditions = {0};
    ColumnList kept = stage->keys;
    if (core->kind == PLAN_LIMIT)
        TRY(rank_for_limit(staging->query, core, cutoff, &window, &conditions));
    locality->peer_key_count = count_peer_keys(window.window.order, order);
    locality->span = query_new_column(staging->query, type_of(TYPE_BIGINT), "span");
    locality->weight = query_new_column(staging->query, type_of(TYPE_BIGINT), "weight");
    TRY(put_over_spans(arena, stage, locality, &window));
    if (locality->carried.count > 0) TRY(add_checkpoints(staging, stage, order, &window, locality));
    TRY(LIST_APPEND(arena, &kept, locality->weight));
    const Plan *resumed =
        plan_filter(arena, carry_resume(staging->query, window, locality->carried), conditions);
    stage->locality = locality;
    return ALLOCATED(stage->span_operation =
                         plan_rebase(arena, stage->operation, core, resumed, kept));
}

Status stage_localize(Staging *staging, Stage *stage, SortKeyList order) {
    Arena *arena = staging->arena;
    Locality *locality;
    SpanCutoff cutoff;
    const char *culprit = NULL;
    TRY(ARENA_NEW(arena, locality, 1));
    TRY(find_cutoff(arena, stage->operation, &cutoff));
    if (cutoff.is_known && cutoff.ranking == WINDOW_ROW_NUMBER) {
        stage->limit = (uint64_t)MAX(cutoff.last, 1);
        if (cutoff.last <= FEW_FIRST_ROWS) return STATUS_OK;
    }
    if (cutoff.is_known) {
        cover_prefix(&cutoff, locality);
    } else {
        TRY(find_reach(staging, plan_below_row_wise(stage->operation), locality, &culprit));
    }
    if (culprit)
        return ALLOCATED(staging->circuit->recomputed =
                             arena_format(arena, "%s for each partition that it touches", culprit));
    return order.count > 0 ? add_spans(staging, stage, order, &cutoff, locality) : STATUS_OK;
}

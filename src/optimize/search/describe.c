// The text of EXPLAIN (MEMO).
#include "plan/describe.h"

#include <inttypes.h>

#include "optimize/search/memo.h"

static Status describe_among(Arena *arena, Buffer *text, const char *label, const Plan *plan,
                             ColumnSet columns) {
    ColumnList named = {0};
    LIST_EACH (column, plan->columns) {
        if (column_set_contains(columns, column->id)) TRY(LIST_APPEND(arena, &named, *column));
    }
    if (named.count == 0) return STATUS_OK;
    buffer_print(text, label);
    plan_describe_columns(text, named);
    return STATUS_OK;
}

static Status describe_derived(Arena *arena, Buffer *text, const Plan *plan) {
    static const char *const volatilities[] = {"immutable", "stable", "volatile"};
    const LogicalProperties *derived = plan->properties;
    ColumnList key;
    bool has_key;
    buffer_format(text, "  Derived: %s", volatilities[derived->volatility]);
    TRY(describe_among(arena, text, ", not null ", plan, derived->not_null));
    TRY(plan_find_key(arena, plan, &key, &has_key));
    if (has_key) {
        buffer_print(text, ", key ");
        plan_describe_columns(text, key);
    }
    if (derived->max_rows != ROWS_UNBOUNDED)
        buffer_format(text, ", most rows %" PRIu64, derived->max_rows);
    if (derived->join_depth > 1) buffer_format(text, ", join depth %u", derived->join_depth);
    if (derived->partitioned_count > 0)
        buffer_format(text, ", partitioned tables %u", derived->partitioned_count);
    if (!column_set_is_empty(derived->consumed))
        buffer_format(text, ", CTEs consumed %u", (uint32_t)column_set_count(derived->consumed));
    if (derived->base_table) buffer_format(text, ", base table %s", derived->base_table->name);
    buffer_print(text, "\n");
    return STATUS_OK;
}

static Status describe_statistics(Arena *arena, Buffer *text, const Plan *plan) {
    const Searched *required = &plan->properties->search;
    ColumnSet columns = {0};
    if (required->statistics.count == 0 && !required->is_pruned) return STATUS_OK;
    LIST_EACH (statistics, required->statistics)
        TRY(column_set_add(arena, &columns, statistics->id));
    buffer_print(text, "  Statistics");
    TRY(describe_among(arena, text, " of ", plan, columns));
    if (required->is_pruned)
        buffer_format(text, ", partitions left %u", required->partitions.count);
    buffer_print(text, "\n");
    return STATUS_OK;
}

static void describe_candidate(Buffer *text, const Candidate *candidate) {
    buffer_print(text, "  ");
    plan_describe(text, &candidate->node);
    for (uint32_t i = 0; i < candidate->node.inputs.count; i++)
        buffer_format(text, "%s%u", i ? ", " : " from groups ",
                      candidate_input(candidate, i)->number);
    buffer_print(text, "\n");
}

static void describe_winner(Buffer *text, const Winner *winner) {
    buffer_print(text, "  For ");
    plan_describe_properties(text, &winner->required.properties);
    if (!winner->node) {
        buffer_print(text, ": none\n");
        return;
    }
    buffer_print(text, ": ");
    plan_describe(text, winner->node);
    buffer_format(text, "  (cost=%.0f)\n", winner->cost);
}

Status memo_describe(const Memo *memo, Buffer *text) {
    LIST_EACH (item, memo->groups) {
        const Group *group = *item;
        buffer_format(text, "Group %u ", group->number);
        plan_describe_columns(text, group->logical->columns);
        buffer_format(text, "  (rows=%.0f)\n", group->volume.rows);
        TRY(describe_derived(memo->arena, text, group->logical));
        TRY(describe_statistics(memo->arena, text, group->logical));
        LIST_EACH (candidate, group->candidates) describe_candidate(text, *candidate);
        for (const Winner *winner = group->winners; winner; winner = winner->next)
            describe_winner(text, winner);
    }
    return STATUS_OK;
}

// Turns winners into a plan.
#include "optimize/search/memo.h"

// Tells a node, and those that pass on its rows one for one, that only so many are read.
static void pass_limit(Plan *plan, uint64_t count) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_REDUCER || plan->kind == PLAN_WITH ||
           (plan->kind == PLAN_MOTION && plan->motion.kind == MOTION_GATHER))
        plan = (Plan *)plan->inputs.items[plan->inputs.count - 1];
    if (plan->kind == PLAN_SORT) plan->sort.limit = count;
    if (plan->kind == PLAN_INDEX_SCAN && !plan->scan.is_divided) plan->scan.limit = count;
}

static Status keep_needed(Arena *arena, ColumnList *columns, ColumnSet needed) {
    ColumnList kept = {0};
    TRY(ARENA_TAKE(arena, kept.items, columns->count));
    LIST_EACH (column, *columns) {
        if (column_set_contains(needed, column->id)) kept.items[kept.count++] = *column;
    }
    *columns = kept;
    return STATUS_OK;
}

static Status drop_idle_assignments(Arena *arena, AssignmentList *assignments, ColumnSet needed) {
    AssignmentList kept = {0};
    LIST_EACH (assignment, *assignments) {
        if (column_set_contains(needed, assignment->column.id))
            TRY(LIST_APPEND(arena, &kept, *assignment));
    }
    *assignments = kept;
    return STATUS_OK;
}

Status memo_extract(Memo *memo, const Winner *winner, ColumnSet needed, const Plan **plan) {
    Arena *arena = memo->arena;
    TRY(optimizer_check(memo->optimizer));
    Plan fields = *winner->node;
    if (fields.kind == PLAN_PROJECT) TRY(drop_idle_assignments(arena, &fields.assignments, needed));
    if (fields.kind == PLAN_SCAN && winner->delivered.selected)
        fields.scan.selection = winner->delivered.selected->selection;
    ColumnSet below = needed;
    if (fields.inputs.count > 0) {
        TRY(plan_add_used_columns(arena, &fields, &below));
        TRY(LIST_NEW(arena, &fields.inputs, fields.inputs.count));
    }
    for (uint32_t i = 0; i < fields.inputs.count; i++)
        TRY(memo_extract(memo, winner->inputs[i], below, &fields.inputs.items[i]));
    fields.rows = winner->group->volume.rows;
    fields.cost = winner->cost;
    fields.required = &winner->required.properties;
    fields.delivered = &winner->delivered;
    Plan *built = plan_new(arena, fields);
    TRY(ALLOCATED(*plan = built));
    uint64_t count;
    if (built->kind == PLAN_LIMIT && limit_reads_at_most(&built->limit, &count))
        pass_limit((Plan *)plan_input(built), count);
    return keep_needed(arena, &built->columns, needed);
}

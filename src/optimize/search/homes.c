#include "optimize/search/homes.h"

static bool passes_rows_on(PlanKind kind) {
    return kind == PLAN_PROJECT || kind == PLAN_FILTER || kind == PLAN_JOIN || kind == PLAN_LIMIT ||
           kind == PLAN_WINDOW;
}

static Status read_home(Arena *arena, Column home, const Plan **plan) {
    Plan fields = **plan;
    TRY(LIST_APPEND(arena, &fields.scan.read, home));
    TRY(LIST_APPEND(arena, &fields.scan.positions, POSITION_SEGMENT));
    return ALLOCATED(*plan = plan_new(arena, fields));
}

// Brings `home` up beside the row's id. The plan becomes NULL if something stands in the way.
static Status carry_home(Optimizer *optimizer, ColumnId row_id, Column home, const Plan **plan) {
    Arena *arena = optimizer->arena;
    TRY(optimizer_check(optimizer));
    if ((*plan)->kind == PLAN_SCAN) return read_home(arena, home, plan);
    Plan fields = **plan;
    *plan = NULL;
    if (!passes_rows_on(fields.kind)) return STATUS_OK;
    TRY(LIST_UNSHARE(arena, &fields.inputs));
    LIST_EACH (input, fields.inputs) {
        if (!column_set_contains((*input)->properties->output, row_id)) continue;
        TRY(carry_home(optimizer, row_id, home, input));
        if (!*input) return STATUS_OK;
        if (fields.kind == PLAN_PROJECT)
            TRY(assignment_pass(arena, &fields.assignments, (ColumnList){&home, 1}));
        // This changes no partition, and says that each is whole at its home.
        if (fields.kind == PLAN_WINDOW && column_list_find(fields.window.partition, row_id) >= 0)
            TRY(LIST_APPEND(arena, &fields.window.partition, home));
        return ALLOCATED(*plan = plan_new(arena, fields));
    }
    return STATUS_OK;
}

static Status add_homes(Optimizer *optimizer, const Plan **plan, void *state) {
    if (!(*plan)->properties->writes) return STATUS_OK;
    TRY(optimizer_check(optimizer));
    if ((*plan)->kind != PLAN_MODIFY) return plan_map_inputs(optimizer, plan, add_homes, state);
    Plan fields = **plan;
    ModifyNode *modify = &fields.modify;
    if (modify->kind == MODIFY_INSERT || modify->relation->placement.kind == PLACEMENT_REPLICATED)
        return STATUS_OK;
    const Plan *input = plan_input(*plan);
    modify->home = query_new_column(optimizer->query, type_of(TYPE_INTEGER), "segment");
    TRY(carry_home(optimizer, modify->row_id.id, modify->home, &input));
    return input ? ALLOCATED(*plan = plan_over(optimizer->arena, &fields, input)) : STATUS_OK;
}

Status writes_add_homes(Optimizer *optimizer, const Plan **plan) {
    TRY(plan_derive(optimizer->arena, *plan));
    TRY(add_homes(optimizer, plan, NULL));
    return plan_derive(optimizer->arena, *plan);
}

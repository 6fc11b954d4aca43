#include "optimize/optimizer.h"

bool optimizer_allows_rule(const Optimizer *optimizer, const char *name) {
    const char *disabled = optimizer->settings->disabled_rule;
    return !disabled || !name_equal(disabled, name);
}

void optimizer_note_rule(Optimizer *optimizer, const char *name) {
    optimizer->has_changed = true;
    NameList *fired = optimizer->settings->fired_rules;
    // Only tests read the trace, and they notice a missing name.
    if (fired) (void)LIST_APPEND(optimizer->arena, fired, name);
}

Status plan_map_inputs(Optimizer *optimizer, const Plan **plan, PlanMapper *map, void *state) {
    PlanList inputs = (*plan)->inputs;
    bool has_changed = false;
    for (uint32_t i = 0; i < inputs.count; i++) {
        const Plan *input = inputs.items[i];
        TRY(map(optimizer, &input, state));
        if (input == inputs.items[i]) continue;
        if (!has_changed) TRY(LIST_UNSHARE(optimizer->arena, &inputs));
        has_changed = true;
        inputs.items[i] = input;
    }
    if (!has_changed) return STATUS_OK;
    return ALLOCATED(*plan = plan_with_inputs(optimizer->arena, *plan, inputs));
}

Status optimizer_column_for(Optimizer *optimizer, const Expression *expression,
                            AssignmentList *computed, Column *column) {
    if (expression->kind == EXPRESSION_COLUMN) {
        *column = expression->column;
        return STATUS_OK;
    }
    const Expression *source = expression_find(expression, EXPRESSION_COLUMN);
    return assignment_add(optimizer->query, computed, expression,
                          source ? source->column.name : "value", column);
}

Status root_add_columns(Arena *arena, const PlanRoot *root, ColumnSet *needed) {
    LIST_EACH (key, root->order) TRY(column_set_add(arena, needed, key->column.id));
    return column_set_add_list(arena, needed, root->columns);
}

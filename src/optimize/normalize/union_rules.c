// Rules for unions.
#include "optimize/normalize/normalize.h"

static Status add_arm(Arena *arena, Plan *fields, const Plan *arm, ColumnList sources) {
    TRY(LIST_APPEND(arena, &fields->inputs, arm));
    return LIST_APPEND(arena, &fields->union_all.sources, sources);
}

static Status add_nested_arms(Arena *arena, Plan *fields, const Plan *nested, ColumnList picked) {
    for (uint32_t arm = 0; arm < nested->inputs.count; arm++) {
        ColumnList sources;
        TRY(LIST_NEW(arena, &sources, picked.count));
        for (uint32_t i = 0; i < picked.count; i++) {
            int32_t position = column_list_find(nested->columns, picked.items[i].id);
            sources.items[i] = nested->union_all.sources.items[arm].items[position];
        }
        TRY(add_arm(arena, fields, nested->inputs.items[arm], sources));
    }
    return STATUS_OK;
}

// Drops the empty arms, and takes over those of a union below.
static Status flatten_union(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    bool is_flat = true;
    LIST_EACH (arm, plan->inputs) is_flat &= (*arm)->kind != PLAN_UNION && !plan_is_empty(*arm);
    if (is_flat) return STATUS_OK;
    Plan fields = {.kind = PLAN_UNION, .union_all.defined = plan->columns};
    for (uint32_t i = 0; i < plan->inputs.count; i++) {
        const Plan *arm = plan->inputs.items[i];
        ColumnList sources = plan->union_all.sources.items[i];
        if (arm->kind == PLAN_UNION) {
            TRY(add_nested_arms(arena, &fields, arm, sources));
        } else if (!plan_is_empty(arm)) {
            TRY(add_arm(arena, &fields, arm, sources));
        }
    }
    *rewritten =
        fields.inputs.count > 0 ? plan_new(arena, fields) : plan_empty(arena, plan->columns);
    return ALLOCATED(*rewritten);
}

static Status remove_idle_union(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    if (plan->inputs.count != 1) return STATUS_OK;
    AssignmentList renames = {0};
    TRY(assignment_rename(optimizer->arena, &renames, plan->columns,
                          plan->union_all.sources.items[0]));
    return ALLOCATED(*rewritten = plan_project(optimizer->arena, plan_input(plan), renames));
}

static Status merge_values(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    if (plan->properties->volatility == VOLATILITY_VOLATILE) return STATUS_OK;
    LIST_EACH (arm, plan->inputs) {
        if ((*arm)->kind != PLAN_VALUES) return STATUS_OK;
    }
    ValuesNode merged = {.defined = plan->columns};
    for (uint32_t arm = 0; arm < plan->inputs.count; arm++) {
        const ValuesNode *values = &plan->inputs.items[arm]->values;
        for (uint32_t row = 0; row < values->row_count; row++) {
            const Expression **cells = values->cells.items + (size_t)row * values->defined.count;
            LIST_EACH (source, plan->union_all.sources.items[arm]) {
                TRY(LIST_APPEND(arena, &merged.cells,
                                cells[column_list_find(values->defined, source->id)]));
            }
        }
        merged.row_count += values->row_count;
    }
    return ALLOCATED(*rewritten = plan_new(arena, (Plan){.kind = PLAN_VALUES, .values = merged}));
}

const Rule union_rules[] = {
    {"flatten_union", ANY_INPUT, flatten_union},
    {"remove_idle_union", ANY_INPUT, remove_idle_union},
    {"merge_values", PLAN_VALUES, merge_values},
    {0},
};

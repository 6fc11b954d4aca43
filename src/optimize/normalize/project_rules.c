// Rules for projections.
#include "optimize/normalize/normalize.h"

// Columns go by id, so it does no harm that the input emits more.
static Status remove_idle_project(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    LIST_EACH (assignment, plan->assignments) {
        if (!assignment_is_passing(assignment)) return STATUS_OK;
    }
    if (column_set_is_subset(plan->properties->output, plan_input(plan)->properties->output))
        *rewritten = plan_input(plan);
    return STATUS_OK;
}

typedef struct {
    Arena *arena;
    ColumnCollector once, again;
    Status status;
} Uses;

static WalkStep count_use(const Expression *expression, void *state) {
    Uses *uses = state;
    if (expression->kind != EXPRESSION_COLUMN) return WALK_CONTINUE;
    ColumnId id = expression->column.id;
    uses->status = column_collector_add(
        uses->arena, column_set_contains(uses->once.set, id) ? &uses->again : &uses->once, id);
    return uses->status == STATUS_OK ? WALK_CONTINUE : WALK_STOP;
}

// Inlines the lower values, unless that would compute one twice, or a volatile one only sometimes.
static Status inline_values(Optimizer *optimizer, AssignmentList upper, AssignmentList lower,
                            AssignmentList *merged, bool *is_merged) {
    Arena *arena = optimizer->arena;
    Uses uses = {arena};
    ColumnCollector nested = {0};
    *is_merged = false;
    LIST_EACH (assignment, upper) {
        expression_walk(assignment->expression, count_use, &uses);
        TRY(uses.status);
        if (assignment->expression->kind != EXPRESSION_COLUMN)
            TRY(expression_collect_columns(arena, assignment->expression, &nested));
    }
    AssignmentList computed = {0};
    LIST_EACH (assignment, lower) {
        if (assignment_is_passing(assignment)) continue;
        TRY(LIST_APPEND(arena, &computed, *assignment));
        if (assignment->expression->kind < EXPRESSION_CALL) continue;
        if (column_set_contains(uses.again.set, assignment->column.id)) return STATUS_OK;
        if (column_set_contains(nested.set, assignment->column.id) &&
            (expression_is_volatile(assignment->expression) ||
             expression_size(assignment->expression, MOST_SUBSTITUTED_NODES) ==
                 MOST_SUBSTITUTED_NODES))
            return STATUS_OK;
    }
    *merged = upper;
    TRY(LIST_UNSHARE(arena, merged));
    LIST_EACH (assignment, *merged) {
        const Expression *before = assignment->expression;
        TRY(expression_substitute(arena, &assignment->expression, computed));
        if (before->kind != EXPRESSION_COLUMN && assignment->expression != before)
            TRY(fold_expression(optimizer, &assignment->expression));
    }
    *is_merged = true;
    return STATUS_OK;
}

static Status merge_projects(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    const Plan *lower = plan_input(plan);
    AssignmentList merged;
    bool is_merged;
    TRY(inline_values(optimizer, plan->assignments, lower->assignments, &merged, &is_merged));
    if (!is_merged) return STATUS_OK;
    return ALLOCATED(*rewritten = plan_project(optimizer->arena, plan_input(lower), merged));
}

// One row of values is the simplest form, which a union or a join can then absorb.
static Status project_one_row(Optimizer *optimizer, const Plan *plan, const Plan **rewritten) {
    Arena *arena = optimizer->arena;
    const ValuesNode *row = &plan_input(plan)->values;
    if (row->row_count != 1) return STATUS_OK;
    AssignmentList cells = {0}, merged;
    for (uint32_t i = 0; i < row->defined.count; i++)
        TRY(LIST_APPEND(arena, &cells, (Assignment){row->defined.items[i], row->cells.items[i]}));
    bool is_merged;
    TRY(inline_values(optimizer, plan->assignments, cells, &merged, &is_merged));
    if (!is_merged) return STATUS_OK;
    ValuesNode values = {.defined = plan->columns, .row_count = 1};
    LIST_EACH (assignment, merged) TRY(LIST_APPEND(arena, &values.cells, assignment->expression));
    return ALLOCATED(*rewritten = plan_new(arena, (Plan){.kind = PLAN_VALUES, .values = values}));
}

const Rule project_rules[] = {
    {"remove_idle_project", ANY_INPUT, remove_idle_project},
    {"merge_projects", PLAN_PROJECT, merge_projects},
    {"project_one_row", PLAN_VALUES, project_one_row},
    {0},
};

// view/stage/clock.c: time windows. The time is a table of one row, so that moving it is a write
// like any other, and each comparison with it is a semi join.
#include "view/stage/staging.h"

static bool reads_clock(const Expression *expression) {
    return expression_find(expression, EXPRESSION_PARAMETER) != NULL;
}

static Status refuse_clock(Arena *arena, const Expression **expression, void *state) {
    if (!reads_clock(*expression)) return STATUS_OK;
    error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
              "the current time cannot be used this way in a materialized view");
    return error_hint(arena_error(arena), "A view may compare a column with it in WHERE, as in: "
                                          "created_at > now() - interval '1 hour'. "
                                          "For any other use, apply it when you read the view.");
}

static Status read_time(Arena *arena, const Expression **expression, void *time) {
    if ((*expression)->kind != EXPRESSION_PARAMETER) return STATUS_OK;
    return ALLOCATED(*expression = expression_column(arena, *(const Column *)time));
}

static Status join_clock(Staging *staging, const Plan *clock, const Expression *condition,
                         const Plan **plan) {
    Arena *arena = staging->arena;
    if (condition->kind != EXPRESSION_COMPARE || condition->comparison == COMPARE_NOT_EQUAL ||
        condition->comparison >= COMPARE_NOT_DISTINCT) {
        return refuse_clock(arena, &condition, NULL);
    }
    bool is_reversed = reads_clock(condition->children.items[0]);
    const Expression *value = condition->children.items[is_reversed],
                     *edge = condition->children.items[!is_reversed];
    if (reads_clock(value) || !reads_any(value, (*plan)->columns) ||
        reads_any(edge, (*plan)->columns))
        return refuse_clock(arena, &condition, NULL);
    TRY(plan_copy(staging->query, &clock));
    TRY(expression_rewrite(arena, &edge, read_time, clock->columns.items));
    ExpressionList conditions = {0};
    TRY(ALLOCATED(condition = comparison_new(arena,
                                             is_reversed ? comparison_commute(condition->comparison)
                                                         : condition->comparison,
                                             value, edge)));
    TRY(LIST_APPEND(arena, &conditions, condition));
    return ALLOCATED(*plan = plan_join(arena, JOIN_SEMI, *plan, clock, conditions));
}

static ExpressionList *filters_of(Plan *plan) {
    if (plan->kind == PLAN_SCAN) return &plan->scan.filters;
    if (plan->kind == PLAN_FILTER) return &plan->conditions;
    return plan->kind == PLAN_JOIN && plan->join.kind == JOIN_INNER ? &plan->join.conditions : NULL;
}

static Status join_clocks(Staging *staging, const Plan *clock, const Plan **plan) {
    Arena *arena = staging->arena;
    TRY(context_check_stack(arena->context));
    Plan fields = **plan;
    ExpressionList timed = {0}, others = {0}, *filters = filters_of(&fields);
    TRY(LIST_UNSHARE(arena, &fields.inputs));
    LIST_EACH (input, fields.inputs) TRY(join_clocks(staging, clock, input));
    if (filters) {
        LIST_EACH (filter, *filters)
            TRY(LIST_APPEND(arena, reads_clock(*filter) ? &timed : &others, *filter));
        *filters = others;
    }
    TRY(plan_visit_node(&fields, &(NodeVisitor){arena, .expression = refuse_clock}));
    TRY(ALLOCATED(*plan = fields.kind == PLAN_FILTER
                              ? plan_filter(arena, fields.inputs.items[0], others)
                              : plan_new(arena, fields)));
    LIST_EACH (condition, timed) TRY(join_clock(staging, clock, *condition, plan));
    return STATUS_OK;
}

Status stage_clock(Staging *staging, const Plan **plan) {
    Arena *arena = staging->arena;
    AssignmentList values = {0};
    Column time;
    TRY(column_holding(staging->query, &values,
                       expression_parameter(arena, type_of(TYPE_TIMESTAMPTZ), 0), &time));
    Stage stage = {.kind = STAGE_CLOCK, .input = plan_project(arena, plan_one_row(arena), values)};
    const Plan *clock;
    TRY(ALLOCATED(stage.input));
    TRY(stage_store_column(arena, &stage, time));
    TRY(staging_add(staging, stage, NULL, stage.input->columns, &clock));
    staging->circuit->clock = clock->scan.relation;
    return join_clocks(staging, clock, plan);
}

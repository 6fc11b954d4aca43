// UNION, INTERSECT and EXCEPT. All are a UNION ALL: the last two then count, for each distinct
// row, how often each side has it.
#include "bind/query/cte.h"
#include "bind/query/query.h"
#include "bind/query/site.h"
#include "bind/value/value.h"

static const char *operation_name(const SyntaxSetOperation *set) {
    return set->kind == SYNTAX_UNION       ? "UNION"
           : set->kind == SYNTAX_INTERSECT ? "INTERSECT"
                                           : "EXCEPT";
}

Status check_arm_width(Binder *binder, const SyntaxSetOperation *set, const Rows *first,
                       const Rows *other) {
    if (first->outputs.count == other->outputs.count) return STATUS_OK;
    return bind_error(binder, 0, SQLSTATE_SYNTAX_ERROR,
                      "each %s query must have the same number of columns", operation_name(set));
}

// Afterwards the arms' outputs are one for each column.
static Status unify_arms(Binder *binder, const SyntaxSetOperation *set, RowsList arms,
                         ColumnList *columns, OutputList *outputs) {
    Arena *arena = binder->arena;
    *outputs = arms.items[0].outputs;
    TRY(LIST_UNSHARE(arena, outputs));
    Cells cells = {.row_count = arms.count, .width = outputs->count};
    LIST_EACH (arm, arms) {
        TRY(check_arm_width(binder, set, arms.items, arm));
        LIST_EACH (output, arm->outputs) TRY(LIST_APPEND(arena, &cells.cells, output->value));
    }
    TRY(unify_cells(binder, operation_name(set), &cells, columns, *outputs));
    for (uint32_t i = 0; i < arms.count; i++) {
        TRY(LIST_NEW(arena, &arms.items[i].outputs, cells.width));
        for (uint32_t j = 0; j < cells.width; j++)
            arms.items[i].outputs.items[j] =
                (Output){columns->items[j].name, cell_rows(cells, i, 1).items[j]};
    }
    if (set->kind == SYNTAX_UNION && set->is_all) return STATUS_OK;
    LIST_EACH (column, *columns) TRY(check_comparable(binder, column->type));
    return STATUS_OK;
}

static const Plan *distinct_rows(Arena *arena, const Plan *plan) {
    if (!plan) return NULL;
    if (plan->columns.count > 0)
        return plan_aggregate(arena, plan, plan->columns, (AssignmentList){0});
    LimitNode one = {.count = expression_bigint(arena, 1)};
    if (!one.count) return NULL;
    return plan_new(arena, (Plan){.kind = PLAN_LIMIT, .inputs = PLANS(plan), .limit = one});
}

static const char *const side_names[] = {"in_left", "in_right"};

// Groups the rows of all inputs, and counts those of the first and those of the others.
static Status count_sides(Binder *binder, PlanList inputs, ColumnList columns, const Plan **plan,
                          const Expression *counts[2]) {
    Arena *arena = binder->arena;
    Column column;
    for (uint32_t i = 0; i < inputs.count; i++) {
        AssignmentList flags = {0};
        for (uint32_t side = 0; side < 2; side++) {
            const Expression *flag = side == (i > 0)
                                         ? expression_boolean(arena, true)
                                         : expression_null(arena, type_of(TYPE_BOOLEAN));
            TRY(assignment_add(binder->query, &flags, flag, side_names[side], &column));
        }
        inputs.items[i] = plan_extend(arena, inputs.items[i], flags);
    }
    ColumnList defined = columns;
    AssignmentList aggregates = {0};
    for (uint32_t side = 0; side < 2; side++) {
        Column flag = query_new_column(binder->query, type_of(TYPE_BOOLEAN), side_names[side]);
        TRY(LIST_APPEND(arena, &defined, flag));
        const Expression *count =
            expression_call(arena, "count", EXPRESSIONS(expression_column(arena, flag)));
        TRY(assignment_add(binder->query, &aggregates, count, side_names[side], &column));
        TRY(ALLOCATED(counts[side] = expression_column(arena, column)));
    }
    return ALLOCATED(
        *plan = plan_aggregate(arena, plan_union(arena, defined, inputs), columns, aggregates));
}

static const Plan *compare_sides(Binder *binder, const SyntaxSetOperation *set, PlanList inputs,
                                 ColumnList columns) {
    Arena *arena = binder->arena;
    const Plan *plan;
    const Expression *counts[2], *zero = expression_bigint(arena, 0);
    if (count_sides(binder, inputs, columns, &plan, counts) != STATUS_OK) return NULL;
    bool intersects = set->kind == SYNTAX_INTERSECT;
    if (set->is_all) {
        const Expression *copies =
            expression_call(arena, intersects ? "least" : "-", EXPRESSIONS(counts[0], counts[1]));
        const Expression *series = expression_call(
            arena, "generate_series", EXPRESSIONS(expression_bigint(arena, 1), copies));
        ColumnList defined;
        if (!series || define_set_columns(binder, series, &defined) != STATUS_OK) return NULL;
        return plan_keep(arena, plan_set_call(binder, plan, series, defined), columns);
    }
    const Expression *in_left = expression_compare(arena, COMPARE_GREATER, counts[0], zero);
    const Expression *by_right =
        expression_compare(arena, intersects ? COMPARE_GREATER : COMPARE_EQUAL, counts[1], zero);
    plan = plan_where(arena, plan, expression_and(arena, EXPRESSIONS(in_left, by_right)));
    return plan_keep(arena, plan, columns);
}

static const Plan *plan_operation(Binder *binder, const SyntaxSetOperation *set, PlanList inputs,
                                  ColumnList columns) {
    if (set->kind == SYNTAX_UNION) {
        const Plan *all = plan_union(binder->arena, columns, inputs);
        return set->is_all ? all : distinct_rows(binder->arena, all);
    }
    if (set->kind == SYNTAX_EXCEPT) return compare_sides(binder, set, inputs, columns);
    // Halving keeps the plan of a long run shallow.
    if (inputs.count == 1) return inputs.items[0];
    uint32_t half = inputs.count / 2;
    PlanList halves[] = {{inputs.items, half}, {inputs.items + half, inputs.count - half}};
    const Plan *sides[2];
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        ColumnList own;
        if (query_new_columns(binder->query, columns, &own) != STATUS_OK) return NULL;
        sides[i] = plan_operation(binder, set, halves[i], own);
    }
    return compare_sides(binder, set, (PlanList){sides, 2}, columns);
}

Status combine_arms(Binder *binder, const SyntaxSetOperation *set, RowsList arms, Rows *rows) {
    ColumnList columns;
    PlanList inputs;
    FieldList fields;
    *rows = (Rows){0};
    TRY(unify_arms(binder, set, arms, &columns, &rows->outputs));
    TRY(LIST_NEW(binder->arena, &inputs, arms.count));
    for (uint32_t i = 0; i < arms.count; i++)
        TRY(rows_to_table(binder, &arms.items[i], &inputs.items[i], &fields));
    return ALLOCATED(rows->plan = plan_operation(binder, set, inputs, columns));
}

Status bind_leading_arms(Binder *binder, const SyntaxSetOperation *set, uint32_t count,
                         Rows *rows) {
    if (count == 1) return bind_query(binder, set->arms.items[0], rows);
    RowsList arms;
    TRY(LIST_NEW(binder->arena, &arms, count));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t recursive_read_count = binder->recursive_read_count;
        TRY(bind_query(binder, set->arms.items[i], &arms.items[i]));
        if (set->kind != SYNTAX_UNION && (set->is_all || (set->kind == SYNTAX_EXCEPT && i > 0)))
            TRY(refuse_recursion(binder, recursive_read_count, operation_name(set)));
    }
    return combine_arms(binder, set, arms, rows);
}

Status bind_set_operation(Binder *binder, const SyntaxQuery *query, Rows *rows) {
    Cte *cte = cte_defined_by(binder, query);
    if (cte) return bind_recursive_union(binder, cte, rows);
    return bind_leading_arms(binder, &query->set, query->set.arms.count, rows);
}

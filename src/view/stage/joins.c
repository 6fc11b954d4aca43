// view/stage/joins.c: makes "is there a match?" a question that one index probe answers.
#include "view/delta/binding.h"
#include "view/stage/staging.h"

// A whole table that is probed by equalities alone needs only an index. Any other right side is
// reduced to the distinct values that the conditions read, with the equalities' first.
static Status reduce_right_side(Staging *staging, Plan *join) {
    Arena *arena = staging->arena;
    const Plan *left = join->inputs.items[0], *right = join->inputs.items[1], *scan;
    ExpressionList conditions = join->join.conditions, filters = {0}, equal = {0};
    TRY(conditions_take(arena, &conditions, right->columns, &filters));
    TRY(ALLOCATED(right = plan_filter(arena, right, filters)));
    AssignmentList computed = {0};
    LIST_EACH (condition, conditions) {
        Binding binding;
        if (!binding_find(*condition, left->columns, right->columns, &binding) ||
            !binding_is_equality(&binding))
            continue;
        Column key;
        TRY(column_holding(staging->query, &computed, binding.inner, &key));
        TRY(ALLOCATED(*condition = comparison_new(arena, binding.comparison,
                                                  expression_column(arena, key), binding.outer)));
        TRY(LIST_APPEND(arena, &equal, (*condition)->children.items[0]));
    }
    TRY(ALLOCATED(right = plan_extend(arena, right, computed)));
    ExpressionList on_scan = equal;
    TRY(plan_as_scan(arena, right, &on_scan, &scan));
    if (!scan || scan->scan.filters.count > 0 || equal.count == 0 ||
        !index_can_hold(scan, on_scan)) {
        ColumnList keys, others;
        TRY(columns_read(arena, equal, right->columns, &keys));
        TRY(columns_read(arena, conditions, right->columns, &others));
        TRY(columns_add_new(arena, &keys, others));
        if (keys.count == 0) {
            // A group with no keys would exist even with no rows.
            AssignmentList constant = {0};
            TRY(LIST_NEW(arena, &keys, 1));
            TRY(assignment_add(staging->query, &constant, expression_boolean(arena, true), "exists",
                               keys.items));
            TRY(ALLOCATED(right = plan_extend(arena, right, constant)));
        }
        TRY(stage_distinct(staging, &right, keys, NULL, NULL));
    }
    join->inputs.items[1] = right;
    join->join.conditions = conditions;
    return STATUS_OK;
}

// Marks `*left` with whether a copy of the right side has a row that also meets `extra`.
static Status mark_existence(Staging *staging, const Plan *join, const Expression *extra,
                             const Plan **left, const Expression **mark) {
    Arena *arena = staging->arena;
    Plan fields = {.kind = PLAN_JOIN, .inputs = PLANS(*left, join->inputs.items[1])};
    fields.join =
        (JoinNode){JOIN_MARK, join->join.conditions,
                   .mark = query_new_column(staging->query, type_of(TYPE_BOOLEAN), "exists")};
    if (extra) TRY(expression_add_conjuncts(arena, extra, &fields.join.conditions));
    TRY(plan_copy_with(staging->query, &fields.inputs.items[1], &fields.join.conditions));
    TRY(reduce_right_side(staging, &fields));
    TRY(ALLOCATED(*left = plan_new(arena, fields)));
    return ALLOCATED(*mark = expression_column(arena, fields.join.mark));
}

// For `x = y` and its kin, the test is unknown if y is NULL, or if x is and there is any y at all.
// Asked that way, neither question joins every left row with every right one.
static Status mark_unknown(Staging *staging, const Plan *join, const Plan **left,
                           const Expression **is_unknown) {
    Arena *arena = staging->arena;
    const Expression *test = join->join.mark_test, *extra, *has_null, *has_any;
    ColumnList left_columns = join->inputs.items[0]->columns;
    Binding binding;
    if (!binding_find(test, left_columns, join->inputs.items[1]->columns, &binding) ||
        binding.comparison >= COMPARE_NOT_DISTINCT) {
        TRY(ALLOCATED(extra = expression_is_null(arena, test)));
        return mark_existence(staging, join, extra, left, is_unknown);
    }
    TRY(ALLOCATED(extra = expression_is_null(arena, binding.inner)));
    TRY(mark_existence(staging, join, extra, left, &has_null));
    TRY(mark_existence(staging, join, NULL, left, &has_any));
    const Expression *lacks_value =
        expression_and(arena, EXPRESSIONS(has_any, expression_is_null(arena, binding.outer)));
    return ALLOCATED(*is_unknown = expression_or(arena, EXPRESSIONS(has_null, lacks_value)));
}

// A three-valued mark is put together from two-valued ones.
static Status split_mark(Staging *staging, const Plan **plan) {
    Arena *arena = staging->arena;
    const Plan *join = *plan, *left = join->inputs.items[0];
    const Expression *is_true, *is_unknown;
    AssignmentList result = {0};
    TRY(assignment_pass(arena, &result, left->columns));
    TRY(mark_existence(staging, join, join->join.mark_test, &left, &is_true));
    TRY(mark_unknown(staging, join, &left, &is_unknown));
    const Expression *is_known =
        expression_or(arena, EXPRESSIONS(is_true, expression_not(arena, is_unknown)));
    Assignment mark = {join->join.mark, expression_when(arena, is_known, is_true)};
    TRY(ALLOCATED(mark.expression));
    TRY(LIST_APPEND(arena, &result, mark));
    return ALLOCATED(*plan = plan_project(arena, left, result));
}

Status stage_join(Staging *staging, const Plan **join) {
    if ((*join)->join.kind < JOIN_SEMI) return STATUS_OK;
    if ((*join)->join.mark_test) return split_mark(staging, join);
    if (plan_reads_one_stored_row((*join)->inputs.items[1])) return STATUS_OK;
    Plan fields = **join;
    TRY(LIST_UNSHARE(staging->arena, &fields.inputs));
    TRY(reduce_right_side(staging, &fields));
    return ALLOCATED(*join = plan_new(staging->arena, fields));
}

Status stage_threshold(Staging *staging, const Plan **plan, ExpressionList used) {
    Arena *arena = staging->arena;
    if ((*plan)->kind != PLAN_JOIN || (*plan)->join.kind != JOIN_INNER) return STATUS_OK;
    for (uint32_t side = 0; side < 2; side++) {
        const Plan *scalar = (*plan)->inputs.items[side];
        ColumnList read;
        TRY(columns_read(arena, used, scalar->columns, &read));
        if (read.count > 0 || !plan_reads_one_stored_row(scalar)) continue;
        return ALLOCATED(*plan = plan_join(arena, JOIN_SEMI, (*plan)->inputs.items[1 - side],
                                           scalar, (*plan)->join.conditions));
    }
    return STATUS_OK;
}

#include "optimize/logical/scalar.h"

static WalkStep stop_outside(const Expression *expression, void *columns) {
    return expression->kind == EXPRESSION_COLUMN &&
                   !column_set_contains(*(const ColumnSet *)columns, expression->column.id)
               ? WALK_STOP
               : WALK_CONTINUE;
}

static WalkStep stop_inside(const Expression *expression, void *columns) {
    return expression->kind == EXPRESSION_COLUMN &&
                   column_set_contains(*(const ColumnSet *)columns, expression->column.id)
               ? WALK_STOP
               : WALK_CONTINUE;
}

bool expression_reads_only(const Expression *expression, ColumnSet columns) {
    return !expression_walk(expression, stop_outside, &columns);
}

bool expression_reads_any(const Expression *expression, ColumnSet columns) {
    return expression_walk(expression, stop_inside, &columns);
}

bool expression_is_call_of(const Expression *expression, const char *name) {
    return (expression->kind == EXPRESSION_CALL || expression->kind == EXPRESSION_AGGREGATE ||
            expression->kind == EXPRESSION_WINDOW) &&
           name_equal(expression->function->name, name);
}

static WalkStep stop_at_second_column(const Expression *expression, void *state) {
    const Expression **first = state;
    if (expression->kind != EXPRESSION_COLUMN) return WALK_CONTINUE;
    if (*first && (*first)->column.id != expression->column.id) return WALK_STOP;
    *first = expression;
    return WALK_CONTINUE;
}

const Expression *expression_only_column(const Expression *expression) {
    const Expression *column = NULL;
    return expression_walk(expression, stop_at_second_column, &column) ? NULL : column;
}

static WalkStep count_down(const Expression *expression, void *remaining) {
    return --*(uint32_t *)remaining == 0 ? WALK_STOP : WALK_CONTINUE;
}

uint32_t expression_size(const Expression *expression, uint32_t limit) {
    uint32_t remaining = limit;
    expression_walk(expression, count_down, &remaining);
    return limit - remaining;
}

bool expression_list_contains(ExpressionList list, const Expression *expression) {
    LIST_EACH (item, list) {
        if (*item == expression || expression_equal(*item, expression)) return true;
    }
    return false;
}

bool expression_list_is_volatile(ExpressionList list) {
    LIST_EACH (item, list) {
        if (expression_is_volatile(*item)) return true;
    }
    return false;
}

Status expression_list_add_columns(Arena *arena, ExpressionList list, ColumnSet *columns) {
    LIST_EACH (item, list) TRY(expression_add_columns(arena, *item, columns));
    return STATUS_OK;
}

// How many leading operands make the expression NULL by being NULL.
static uint32_t count_strict_operands(const Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_CALL: return expression->function->is_strict ? expression->children.count : 0;
    case EXPRESSION_COMPARE: return expression->comparison < COMPARE_NOT_DISTINCT ? 2 : 0;
    case EXPRESSION_CAST:
    case EXPRESSION_NOT:
    case EXPRESSION_IN: return 1;
    default: return 0;
    }
}

static bool is_case_result(const Expression *expression, uint32_t child) {
    return child % 2 == 1 || child + 1 == expression->children.count;
}

bool expression_propagates_nulls(const Expression *expression, ColumnSet nulls) {
    ExpressionList children = expression->children;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT: return expression->constant.is_null;
    case EXPRESSION_COLUMN: return column_set_contains(nulls, expression->column.id);
    case EXPRESSION_AND:
    case EXPRESSION_OR:
    case EXPRESSION_COALESCE:
    case EXPRESSION_CASE:
        for (uint32_t i = 0; i < children.count; i++) {
            if (expression->kind == EXPRESSION_CASE && !is_case_result(expression, i)) continue;
            if (!expression_propagates_nulls(children.items[i], nulls)) return false;
        }
        return true;
    default:
        for (uint32_t i = 0; i < count_strict_operands(expression); i++) {
            if (expression_propagates_nulls(children.items[i], nulls)) return true;
        }
        return false;
    }
}

// The operand of IS NOT NULL, or NULL for any other expression.
static const Expression *not_null_operand(const Expression *condition) {
    if (condition->kind != EXPRESSION_NOT) return NULL;
    const Expression *negated = condition->children.items[0];
    return negated->kind == EXPRESSION_IS_NULL ? negated->children.items[0] : NULL;
}

bool condition_rejects_nulls(const Expression *condition, ColumnSet nulls) {
    if (condition->kind == EXPRESSION_AND)
        return conditions_reject_nulls(condition->children, nulls);
    if (condition->kind == EXPRESSION_OR) {
        LIST_EACH (child, condition->children) {
            if (!condition_rejects_nulls(*child, nulls)) return false;
        }
        return true;
    }
    const Expression *operand = not_null_operand(condition);
    return expression_propagates_nulls(operand ? operand : condition, nulls);
}

bool conditions_reject_nulls(ExpressionList conditions, ColumnSet nulls) {
    LIST_EACH (condition, conditions) {
        if (condition_rejects_nulls(*condition, nulls)) return true;
    }
    return false;
}

static Status add_strict_columns(Arena *arena, const Expression *expression, ColumnSet *columns) {
    if (expression->kind == EXPRESSION_COLUMN)
        return column_set_add(arena, columns, expression->column.id);
    for (uint32_t i = 0; i < count_strict_operands(expression); i++)
        TRY(add_strict_columns(arena, expression->children.items[i], columns));
    return STATUS_OK;
}

Status condition_add_not_null(Arena *arena, const Expression *condition, ColumnSet *not_null) {
    if (condition->kind == EXPRESSION_AND) {
        LIST_EACH (child, condition->children) TRY(condition_add_not_null(arena, *child, not_null));
        return STATUS_OK;
    }
    if (condition->kind == EXPRESSION_OR) {
        ColumnSet common = {0};
        TRY(condition_add_not_null(arena, condition->children.items[0], &common));
        for (uint32_t i = 1; i < condition->children.count && !column_set_is_empty(common); i++) {
            ColumnSet columns = {0};
            TRY(condition_add_not_null(arena, condition->children.items[i], &columns));
            TRY(column_set_intersect(arena, &common, columns));
        }
        return column_set_unite(arena, not_null, common);
    }
    const Expression *operand = not_null_operand(condition);
    return add_strict_columns(arena, operand ? operand : condition, not_null);
}

static bool is_arithmetic(const Expression *call) {
    const char *name = call->function->name;
    return type_is_number(call->type) && strchr("+-*/", name[0]) && name[1] == '\0';
}

bool expression_is_never_null(const Expression *expression, ColumnSet not_null) {
    ExpressionList children = expression->children;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT: return !expression->constant.is_null;
    case EXPRESSION_COLUMN: return column_set_contains(not_null, expression->column.id);
    case EXPRESSION_IS_NULL: return true;
    case EXPRESSION_AGGREGATE: return expression_is_call_of(expression, "count");
    case EXPRESSION_WINDOW: return expression->function->window <= WINDOW_CUME_DIST;
    case EXPRESSION_COALESCE:
        LIST_EACH (child, children) {
            if (expression_is_never_null(*child, not_null)) return true;
        }
        return false;
    case EXPRESSION_COMPARE:
        if (expression->comparison >= COMPARE_NOT_DISTINCT) return true;
        break;
    case EXPRESSION_CALL:
        if (!is_arithmetic(expression)) return false;
        break;
    case EXPRESSION_CAST:
        // JSON's null casts to SQL's.
        if (!type_is_number(children.items[0]->type) && !type_is_text(children.items[0]->type))
            return false;
        break;
    case EXPRESSION_AND:
    case EXPRESSION_OR:
    case EXPRESSION_NOT:
    case EXPRESSION_IN:
    case EXPRESSION_CASE: break;
    default: return false;
    }
    for (uint32_t i = 0; i < children.count; i++) {
        if (expression->kind == EXPRESSION_CASE && !is_case_result(expression, i)) continue;
        if (!expression_is_never_null(children.items[i], not_null)) return false;
    }
    return true;
}

bool condition_split_match(const Expression *condition, ColumnSet side, const Expression **inside,
                           const Expression **outside) {
    if (!expression_is_match(condition)) return false;
    for (uint32_t i = 0; i < 2; i++) {
        *inside = condition->children.items[i];
        *outside = condition->children.items[1 - i];
        if (expression_reads_any(*inside, side) && expression_reads_only(*inside, side) &&
            !expression_reads_any(*outside, side))
            return !expression_is_volatile(condition);
    }
    return false;
}

bool types_are_interchangeable(Type a, Type b) {
    if (type_is_floating(a) || a.kind == TYPE_INTERVAL || !type_orders_by_bytes(a)) return false;
    if (a.kind == TYPE_CHAR || b.kind == TYPE_CHAR) return type_equal(a, b);
    return type_same_representation(a, b) && a.flags == b.flags;
}

const Expression *comparison_new(Arena *arena, Comparison comparison, const Expression *left,
                                 const Expression *right) {
    return expression_new(arena, (Expression){.kind = EXPRESSION_COMPARE,
                                              .type = type_of(TYPE_BOOLEAN),
                                              .children = EXPRESSIONS(left, right),
                                              .comparison = comparison});
}

const Expression *comparison_of_columns(Arena *arena, Comparison comparison, Column left,
                                        Column right) {
    return comparison_new(arena, comparison, expression_column(arena, left),
                          expression_column(arena, right));
}

const Expression *expression_when(Arena *arena, const Expression *condition,
                                  const Expression *value) {
    if (!value) return NULL;
    const Expression *otherwise = expression_null(arena, value->type);
    return expression_new(arena,
                          (Expression){.kind = EXPRESSION_CASE,
                                       .type = value->type,
                                       .children = EXPRESSIONS(condition, value, otherwise)});
}

bool aggregates_see_order(AssignmentList aggregates) {
    LIST_EACH (aggregate, aggregates) {
        const Expression *call = aggregate->expression;
        if (call->function->aggregate->is_order_sensitive && call->aggregate.order_count == 0)
            return true;
    }
    return false;
}

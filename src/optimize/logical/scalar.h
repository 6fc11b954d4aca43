// optimize/logical/scalar.h: the properties of scalar expressions that rewrites depend on.
// Every answer errs on the safe side: "false" may mean "not known".
#pragma once

#include "expression/expression.h"

bool expression_reads_only(const Expression *expression, ColumnSet columns);
bool expression_reads_any(const Expression *expression, ColumnSet columns);
static inline bool expression_reads_no_column(const Expression *expression) {
    return !expression_find(expression, EXPRESSION_COLUMN);
}
static inline bool expression_is_volatile(const Expression *expression) {
    return expression_volatility(expression) == VOLATILITY_VOLATILE;
}
static inline bool expression_is_column(const Expression *expression, ColumnId id) {
    return expression->kind == EXPRESSION_COLUMN && expression->column.id == id;
}
static inline bool expression_is_null_constant(const Expression *expression) {
    return expression->kind == EXPRESSION_CONSTANT && expression->constant.is_null;
}
static inline bool expression_is_truth(const Expression *expression, bool truth) {
    return expression->kind == EXPRESSION_CONSTANT && !expression->constant.is_null &&
           expression->constant.boolean == truth;
}
static inline bool expression_is_equality(const Expression *expression) {
    return expression->kind == EXPRESSION_COMPARE && expression->comparison == COMPARE_EQUAL;
}
// `=` or IS NOT DISTINCT FROM.
static inline bool expression_is_match(const Expression *expression) {
    return expression->kind == EXPRESSION_COMPARE &&
           (expression->comparison == COMPARE_EQUAL ||
            expression->comparison == COMPARE_NOT_DISTINCT);
}
static inline bool expression_matches_columns(const Expression *expression) {
    return expression_is_match(expression) &&
           expression->children.items[0]->kind == EXPRESSION_COLUMN &&
           expression->children.items[1]->kind == EXPRESSION_COLUMN;
}
bool expression_is_call_of(const Expression *expression, const char *name);

// The one column that the expression reads, or NULL if it reads none or several.
const Expression *expression_only_column(const Expression *expression);
// Counts nodes, but no further than `limit`.
uint32_t expression_size(const Expression *expression, uint32_t limit);
bool expression_list_contains(ExpressionList list, const Expression *expression);
bool expression_list_is_volatile(ExpressionList list);
Status expression_list_add_columns(Arena *arena, ExpressionList list, ColumnSet *columns);

// Whether it is NULL for a row in which all of `nulls` are.
bool expression_propagates_nulls(const Expression *expression, ColumnSet nulls);
// Whether it is NULL or false for such a row.
bool condition_rejects_nulls(const Expression *condition, ColumnSet nulls);
bool conditions_reject_nulls(ExpressionList conditions, ColumnSet nulls);
// Adds the columns that are not NULL wherever the condition is true.
Status condition_add_not_null(Arena *arena, const Expression *condition, ColumnSet *not_null);
bool expression_is_never_null(const Expression *expression, ColumnSet not_null);

// Splits a deterministic `=` or IS NOT DISTINCT FROM into an operand that reads some of `side` and
// nothing else, and one that reads none of it.
bool condition_split_match(const Expression *condition, ColumnSet side, const Expression **inside,
                           const Expression **outside);

// Whether no expression can tell two equal values of these types apart, as one can 0.0 and -0.0.
bool types_are_interchangeable(Type a, Type b);

// For operands that already have the same representation.
const Expression *comparison_new(Arena *arena, Comparison comparison, const Expression *left,
                                 const Expression *right);
const Expression *comparison_of_columns(Arena *arena, Comparison comparison, Column left,
                                        Column right);
// CASE WHEN condition THEN value END.
const Expression *expression_when(Arena *arena, const Expression *condition,
                                  const Expression *value);

// Whether some aggregate's result depends on the order of its rows, which it does not set itself.
bool aggregates_see_order(AssignmentList aggregates);

// Operators, and the predicates that are made of comparisons.
#include "bind/value/row.h"
#include "bind/value/subquery.h"
#include "bind/value/value.h"

static bool find_comparison(const char *name, Comparison *comparison) {
    static const char symbols[][3] = {
        [COMPARE_EQUAL] = "=",       [COMPARE_NOT_EQUAL] = "<>", [COMPARE_LESS] = "<",
        [COMPARE_LESS_EQUAL] = "<=", [COMPARE_GREATER] = ">",    [COMPARE_GREATER_EQUAL] = ">=",
    };
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        *comparison = (Comparison)i;
        if (name[0] == symbols[i][0] && name_equal(name, symbols[i])) return true;
    }
    return false;
}

static const Expression *compare_values(Binder *binder, Comparison comparison,
                                        const Expression *left, const Expression *right) {
    if (!left || !right) return NULL;
    if (!is_row_value(left) && !is_row_value(right))
        return expression_compare(binder->arena, comparison, left, right);
    return check_repeatable(binder, row_value_compare(binder, comparison, left, right));
}

const Expression *apply_operator(Binder *binder, const char *name, const Expression *left,
                                 const Expression *right) {
    Comparison comparison;
    if (find_comparison(name, &comparison)) return compare_values(binder, comparison, left, right);
    if (!left || !right) return NULL;
    if (!is_row_value(left) && !is_row_value(right))
        return expression_call(binder->arena, name, EXPRESSIONS(left, right));
    if (name_equal(name, "||") && is_row_value(left) != is_row_value(right)) {
        return apply_operator(binder, name,
                              is_row_value(left) ? row_value_text(binder, left) : left,
                              is_row_value(right) ? row_value_text(binder, right) : right);
    }
    return bind_refuse(binder, 0, SQLSTATE_UNDEFINED_FUNCTION,
                       "operator %s does not exist for type record", name);
}

const Expression *negate_test(Arena *arena, const Expression *test) {
    if (!test) return NULL;
    if (test->kind == EXPRESSION_NOT) return test->children.items[0];
    if (test->kind != EXPRESSION_COMPARE) return expression_not(arena, test);
    Expression negated = *test;
    negated.comparison = comparison_negate(test->comparison);
    return expression_new(arena, negated);
}

// After a row, a subquery may have several columns.
static const Expression *bind_beside(Binder *binder, const Expression *left, const Syntax *right) {
    if (!left) return NULL;
    return is_row_value(left) && right->kind == SYNTAX_SUBQUERY ? bind_row_subquery(binder, right)
                                                                : bind_value(binder, right);
}

const Expression *bind_operator(Binder *binder, const Syntax *syntax) {
    if (syntax->arguments.count == 1) {
        const Expression *operand = bind_scalar(binder, syntax->arguments.items[0]);
        return operand ? expression_call(binder->arena, syntax->name, EXPRESSIONS(operand)) : NULL;
    }
    const Expression *left = bind_value(binder, syntax->arguments.items[0]);
    const Expression *right = bind_beside(binder, left, syntax->arguments.items[1]);
    return apply_operator(binder, syntax->name, left, right);
}

const Expression *bind_is_distinct(Binder *binder, const Syntax *syntax) {
    const Expression *left = bind_value(binder, syntax->arguments.items[0]);
    const Expression *right = bind_beside(binder, left, syntax->arguments.items[1]);
    return compare_values(binder, syntax->is_negated ? COMPARE_NOT_DISTINCT : COMPARE_DISTINCT,
                          left, right);
}

static const Expression *test_range(Binder *binder, bool is_negated, const Expression *value,
                                    const Expression *low, const Expression *high) {
    const Expression *from_low =
        compare_values(binder, is_negated ? COMPARE_LESS : COMPARE_GREATER_EQUAL, value, low);
    if (!from_low) return NULL;
    const Expression *to_high =
        compare_values(binder, is_negated ? COMPARE_GREATER : COMPARE_LESS_EQUAL, value, high);
    return is_negated ? expression_or(binder->arena, EXPRESSIONS(from_low, to_high))
                      : expression_and(binder->arena, EXPRESSIONS(from_low, to_high));
}

const Expression *bind_between(Binder *binder, const Syntax *syntax) {
    const Expression *value = bind_value(binder, syntax->arguments.items[0]);
    const Expression *first = bind_beside(binder, value, syntax->arguments.items[1]);
    const Expression *second = bind_beside(binder, first, syntax->arguments.items[2]);
    if (!second || !check_repeatable(binder, value)) return NULL;
    const Expression *test = test_range(binder, syntax->is_negated, value, first, second);
    if (!syntax->is_symmetric || !test) return test;
    if (!check_repeatable(binder, test)) return NULL;
    const Expression *reversed = test_range(binder, syntax->is_negated, value, second, first);
    return syntax->is_negated ? expression_and(binder->arena, EXPRESSIONS(test, reversed))
                              : expression_or(binder->arena, EXPRESSIONS(test, reversed));
}

// Rows are compared one by one, as are values that have no type in common.
static bool can_form_one_list(ExpressionList operands) {
    Type common = type_of(TYPE_UNKNOWN);
    LIST_EACH (operand, operands) {
        if (is_row_value(*operand) || !cast_common_type(common, (*operand)->type, &common))
            return false;
    }
    return operands.count > 2;
}

const Expression *test_membership(Binder *binder, ExpressionList operands) {
    if (can_form_one_list(operands)) return expression_in(binder->arena, operands);
    if (!check_repeatable(binder, operands.items[0])) return NULL;
    ExpressionList tests = {0};
    for (uint32_t i = 1; i < operands.count; i++) {
        const Expression *test =
            compare_values(binder, COMPARE_EQUAL, operands.items[0], operands.items[i]);
        if (append_value(binder->arena, &tests, test) != STATUS_OK) return NULL;
    }
    return expression_or(binder->arena, tests);
}

const Expression *bind_in_list(Binder *binder, const Syntax *syntax) {
    ExpressionList operands;
    if (bind_each(binder, syntax->arguments, &operands) != STATUS_OK) return NULL;
    const Expression *test = test_membership(binder, operands);
    return syntax->is_negated ? negate_test(binder->arena, test) : test;
}

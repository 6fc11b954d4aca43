// The constructors that check no types.
#include "expression/expression.h"

const Expression *expression_new(Arena *arena, Expression fields) {
    LIST_EACH (child, fields.children) {
        if (!*child) return NULL;
    }
    size_t children_size = fields.children.count * sizeof *fields.children.items;
    Expression *expression = arena_take(arena, sizeof *expression + children_size);
    if (!expression) return NULL;
    *expression = fields;
    expression->children.items = (const Expression **)(expression + 1);
    expression->children.room = NULL;
    copy_bytes(expression->children.items, fields.children.items, children_size);
    return expression;
}

const Expression *expression_constant(Arena *arena, Type type, Value value) {
    value = value.is_null ? value_null() : value_load(type, &value);
    if (value_keep(arena, type, &value) != STATUS_OK) return NULL;
    return expression_new(arena,
                          (Expression){EXPRESSION_CONSTANT, .type = type, .constant = value});
}

const Expression *expression_null(Arena *arena, Type type) {
    return expression_constant(arena, type, value_null());
}

const Expression *expression_boolean(Arena *arena, bool value) {
    return expression_constant(arena, type_of(TYPE_BOOLEAN), (Value){.boolean = value});
}

const Expression *expression_bigint(Arena *arena, int64_t value) {
    return expression_constant(arena, type_of(TYPE_BIGINT), (Value){.int64 = value});
}

const Expression *expression_text(Arena *arena, const char *text) {
    return expression_constant(arena, type_of(TYPE_TEXT),
                               (Value){.string = string_of(text, strlen(text))});
}

const Expression *expression_column(Arena *arena, Column column) {
    return expression_new(arena,
                          (Expression){EXPRESSION_COLUMN, .type = column.type, .column = column});
}

const Expression *expression_parameter(Arena *arena, Type type, uint32_t number) {
    return expression_new(arena,
                          (Expression){EXPRESSION_PARAMETER, .type = type, .parameter = number});
}

static const Expression *new_test(Arena *arena, ExpressionKind kind, ExpressionList operands) {
    return expression_new(arena,
                          (Expression){kind, .type = type_of(TYPE_BOOLEAN), .children = operands});
}

const Expression *expression_not(Arena *arena, const Expression *operand) {
    return new_test(arena, EXPRESSION_NOT, EXPRESSIONS(operand));
}

const Expression *expression_is_null(Arena *arena, const Expression *operand) {
    return new_test(arena, EXPRESSION_IS_NULL, EXPRESSIONS(operand));
}

static const Expression *new_junction(Arena *arena, ExpressionKind kind, ExpressionList operands) {
    if (operands.count == 0) return expression_boolean(arena, kind == EXPRESSION_AND);
    return operands.count == 1 ? operands.items[0] : new_test(arena, kind, operands);
}

const Expression *expression_and(Arena *arena, ExpressionList operands) {
    return new_junction(arena, EXPRESSION_AND, operands);
}

const Expression *expression_or(Arena *arena, ExpressionList operands) {
    return new_junction(arena, EXPRESSION_OR, operands);
}

Comparison comparison_commute(Comparison comparison) {
    switch (comparison) {
    case COMPARE_LESS: return COMPARE_GREATER;
    case COMPARE_LESS_EQUAL: return COMPARE_GREATER_EQUAL;
    case COMPARE_GREATER: return COMPARE_LESS;
    case COMPARE_GREATER_EQUAL: return COMPARE_LESS_EQUAL;
    default: return comparison;
    }
}

Comparison comparison_negate(Comparison comparison) {
    static const Comparison opposites[] = {
        [COMPARE_EQUAL] = COMPARE_NOT_EQUAL,       [COMPARE_NOT_EQUAL] = COMPARE_EQUAL,
        [COMPARE_LESS] = COMPARE_GREATER_EQUAL,    [COMPARE_LESS_EQUAL] = COMPARE_GREATER,
        [COMPARE_GREATER] = COMPARE_LESS_EQUAL,    [COMPARE_GREATER_EQUAL] = COMPARE_LESS,
        [COMPARE_NOT_DISTINCT] = COMPARE_DISTINCT, [COMPARE_DISTINCT] = COMPARE_NOT_DISTINCT,
    };
    return opposites[comparison];
}

// Expressions as SQL, with only the parentheses that a reader needs.
#include "data/text_form.h"
#include "expression/node.h"

typedef enum {
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_TEST,
    BINDS_OPERATOR,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_TIGHTLY,
} Precedence;

const char *comparison_symbol(Comparison comparison) {
    static const char *const symbols[] = {
        "=", "<>", "<", "<=", ">", ">=", "IS NOT DISTINCT FROM", "IS DISTINCT FROM"};
    return symbols[comparison];
}

static bool is_operator(const Expression *expression) {
    const char *name = expression->kind == EXPRESSION_CALL ? expression->function->name : "f";
    return !ascii_is_letter(name[0]) && name[0] != '_' && name[0] != '[';
}

static Precedence precedence_of(const Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_OR: return BINDS_OR;
    case EXPRESSION_AND: return BINDS_AND;
    case EXPRESSION_NOT:
        return expression->children.items[0]->kind == EXPRESSION_IS_NULL ? BINDS_TEST : BINDS_NOT;
    case EXPRESSION_COMPARE:
    case EXPRESSION_IS_NULL:
    case EXPRESSION_IN: return BINDS_TEST;
    default: break;
    }
    if (!is_operator(expression)) return BINDS_TIGHTLY;
    const char *name = expression->function->name;
    if (name[1] != '\0' || expression->children.count != 2) return BINDS_OPERATOR;
    return strchr("+-", name[0])    ? BINDS_SUM
           : strchr("*/%", name[0]) ? BINDS_PRODUCT
                                    : BINDS_OPERATOR;
}

static void print_operand(Buffer *buffer, const Expression *operand, Precedence least) {
    bool needs_parentheses = precedence_of(operand) < least;
    if (needs_parentheses) buffer_append_byte(buffer, '(');
    expression_print(buffer, operand);
    if (needs_parentheses) buffer_append_byte(buffer, ')');
}

static void print_list(Buffer *buffer, const Expression *const *items, uint32_t count,
                       const char *separator, Precedence least) {
    for (uint32_t i = 0; i < count; i++) {
        if (i > 0) buffer_print(buffer, separator);
        print_operand(buffer, items[i], least);
    }
}

static void print_call(Buffer *buffer, const char *name, const Expression *const *items,
                       uint32_t count) {
    buffer_format(buffer, "%s(", name);
    print_list(buffer, items, count, ", ", BINDS_OR);
    buffer_append_byte(buffer, ')');
}

static void print_constant(Buffer *buffer, Type type, const Value *value) {
    if (value->is_null || type.kind == TYPE_BOOLEAN) {
        buffer_print(buffer, value->is_null ? "NULL" : value->boolean ? "true" : "false");
        return;
    }
    Buffer text = {.context = buffer->context};
    text_form_print(&text, type, value);
    bool is_bare = type_is_number(type) && text.size > 0 &&
                   ascii_is_digit(text.data[text.size - 1]) && type_alias(type) <= ALIAS_OID;
    if (!is_bare) buffer_append_byte(buffer, '\'');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'') buffer_append_byte(buffer, '\'');
        buffer_append_byte(buffer, text.data[i]);
    }
    if (!is_bare) buffer_append_byte(buffer, '\'');
    if (!is_bare && !type_is_text(type) && type.kind != TYPE_UNKNOWN)
        buffer_format(buffer, "::%s", type_name(type).text);
    buffer->has_failed |= text.has_failed;
    buffer_release(&text);
}

static void print_function(Buffer *buffer, const Expression *call) {
    const Expression *const *operands = call->children.items;
    const char *name = call->function->name;
    if (name[0] == '[') {
        print_operand(buffer, operands[0], BINDS_TIGHTLY);
        buffer_append_byte(buffer, '[');
        print_list(buffer, operands + 1, call->children.count - 1, ":", BINDS_OR);
        buffer_append_byte(buffer, ']');
    } else if (!is_operator(call)) {
        print_call(buffer, name, operands, call->children.count);
    } else if (call->children.count == 1) {
        buffer_print(buffer, name);
        print_operand(buffer, operands[0], BINDS_TIGHTLY);
    } else {
        print_operand(buffer, operands[0], precedence_of(call));
        buffer_format(buffer, " %s ", name);
        print_operand(buffer, operands[1], precedence_of(call) + 1);
    }
}

static void print_aggregate(Buffer *buffer, const Expression *call) {
    const Expression *const *children = call->children.items;
    uint32_t count = call->aggregate.argument_count;
    buffer_format(buffer, "%s(%s", call->function->name,
                  call->aggregate.is_distinct ? "DISTINCT "
                  : count == 0                ? "*"
                                              : "");
    print_list(buffer, children, count, ", ", BINDS_OR);
    for (uint32_t i = 0; i < call->aggregate.order_count; i++) {
        Direction direction = call->aggregate.directions[i];
        buffer_print(buffer, i == 0 ? " ORDER BY " : ", ");
        expression_print(buffer, children[count + i]);
        if (direction.is_descending) buffer_print(buffer, " DESC");
        if (direction.nulls_first != direction.is_descending)
            buffer_print(buffer, direction.nulls_first ? " NULLS FIRST" : " NULLS LAST");
    }
    buffer_append_byte(buffer, ')');
    if (call->aggregate.has_filter) {
        buffer_print(buffer, " FILTER (WHERE ");
        expression_print(buffer, children[call->children.count - 1]);
        buffer_append_byte(buffer, ')');
    }
}

static void print_case(Buffer *buffer, ExpressionList operands) {
    buffer_print(buffer, "CASE");
    for (uint32_t i = 0; i < operands.count; i++) {
        buffer_print(buffer, i + 1 == operands.count ? " ELSE " : i % 2 == 0 ? " WHEN " : " THEN ");
        expression_print(buffer, operands.items[i]);
    }
    buffer_print(buffer, " END");
}

static void print_navigation(Buffer *buffer, const Expression *navigation) {
    buffer_print(buffer, navigation->navigation.is_forward ? "NEXT(" : "PREV(");
    print_call(buffer, navigation->navigation.is_from_first ? "FIRST" : "LAST",
               navigation->children.items, 2);
    buffer_print(buffer, ", ");
    expression_print(buffer, navigation->children.items[2]);
    buffer_append_byte(buffer, ')');
}

void expression_print(Buffer *buffer, const Expression *expression) {
    const Expression *const *children = expression->children.items;
    uint32_t count = expression->children.count;
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        print_constant(buffer, expression->type, &expression->constant);
        break;
    case EXPRESSION_COLUMN:
        if (expression->column.name)
            buffer_print(buffer, expression->column.name);
        else
            buffer_format(buffer, "#%u", expression->column.id);
        break;
    case EXPRESSION_PARAMETER: buffer_format(buffer, "$%u", expression->parameter + 1); break;
    case EXPRESSION_CALL:
    case EXPRESSION_WINDOW: print_function(buffer, expression); break;
    case EXPRESSION_CAST:
        print_operand(buffer, children[0], BINDS_TIGHTLY);
        buffer_format(buffer, "::%s", type_name(expression->type).text);
        break;
    case EXPRESSION_COMPARE:
        print_operand(buffer, children[0], BINDS_OPERATOR);
        buffer_format(buffer, " %s ", comparison_symbol(expression->comparison));
        print_operand(buffer, children[1], BINDS_OPERATOR);
        break;
    case EXPRESSION_AND: print_list(buffer, children, count, " AND ", BINDS_NOT); break;
    case EXPRESSION_OR: print_list(buffer, children, count, " OR ", BINDS_NOT); break;
    case EXPRESSION_NOT:
        if (children[0]->kind == EXPRESSION_IS_NULL) {
            print_operand(buffer, children[0]->children.items[0], BINDS_OPERATOR);
            buffer_print(buffer, " IS NOT NULL");
        } else {
            buffer_print(buffer, "NOT ");
            print_operand(buffer, children[0], BINDS_TIGHTLY);
        }
        break;
    case EXPRESSION_IS_NULL:
        print_operand(buffer, children[0], BINDS_OPERATOR);
        buffer_print(buffer, " IS NULL");
        break;
    case EXPRESSION_CASE: print_case(buffer, expression->children); break;
    case EXPRESSION_COALESCE: print_call(buffer, "COALESCE", children, count); break;
    case EXPRESSION_IN:
        print_operand(buffer, children[0], BINDS_OPERATOR);
        print_call(buffer, " IN ", children + 1, count - 1);
        break;
    case EXPRESSION_AGGREGATE: print_aggregate(buffer, expression); break;
    case EXPRESSION_NAVIGATION: print_navigation(buffer, expression); break;
    case EXPRESSION_CLASSIFIER: buffer_print(buffer, "CLASSIFIER()"); break;
    case EXPRESSION_MATCH_NUMBER: buffer_print(buffer, "MATCH_NUMBER()"); break;
    }
}

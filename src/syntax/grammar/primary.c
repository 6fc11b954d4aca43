// The operands of operators: literals, names, parentheses, and their subscripts and casts.
#include "syntax/grammar/grammar.h"

enum { MAX_PARAMETERS = 65535 };

// Makes a node for the current token, and moves past it.
static Status take_node(Parser *parser, SyntaxKind kind, Syntax **node, const Syntax **result) {
    *result = *node = syntax_new(parser, kind, here(parser));
    parser->token++;
    return ALLOCATED(*node);
}

static Status parse_parameter(Parser *parser, const Syntax **result) {
    const Token *token = parser->token;
    bool is_question_mark = token->kind != TOKEN_PARAMETER;
    if (parser->parameter_count > 0 && is_question_mark != parser->has_question_marks)
        return malformed(parser, here(parser), "cannot mix ? with numbered parameters");
    parser->has_question_marks = is_question_mark;
    uint32_t number = is_question_mark ? parser->parameter_count + 1 : 0;
    for (uint32_t i = 1; i < token->size && number <= MAX_PARAMETERS; i++)
        number = number * 10 + (uint32_t)(token->text[i] - '0');
    if (number == 0)
        return error_at(parser->error, here(parser), SQLSTATE_UNDEFINED_PARAMETER,
                        "there is no parameter $0");
    if (number > MAX_PARAMETERS)
        return error_at(parser->error, here(parser), SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                        "a statement can have at most %d parameters", MAX_PARAMETERS);
    parser->parameter_count = MAX(parser->parameter_count, number);
    Syntax *node;
    TRY(take_node(parser, SYNTAX_PARAMETER, &node, result));
    node->integer = number;
    return STATUS_OK;
}

static Status parse_query_operand(Parser *parser, SyntaxKind kind, const Syntax **result) {
    Syntax *node = syntax_new(parser, kind, here(parser));
    TRY(ALLOCATED(*result = node));
    parser->token += kind != SYNTAX_SUBQUERY;
    return parse_subquery(parser, &node->query);
}

static Status parse_parenthesized(Parser *parser, const Syntax **result) {
    if (parser->token->opens_query) return parse_query_operand(parser, SYNTAX_SUBQUERY, result);
    Position position = here(parser);
    parser->token++;
    TRY(parse_expression(parser, result));
    if (skip(parser, ",")) {
        Syntax *row = syntax_new_with(parser, SYNTAX_ROW, position, result, 1);
        TRY(ALLOCATED(*result = row));
        TRY(parse_expression_list(parser, &row->arguments));
    }
    return expect(parser, ")");
}

static Status parse_row(Parser *parser, const Syntax **result) {
    Syntax *row;
    TRY(take_node(parser, SYNTAX_ROW, &row, result));
    return skip(parser, "( )") ? STATUS_OK : parse_enclosed_list(parser, &row->arguments);
}

static Status parse_array_elements(Parser *parser, Position position, const Syntax **result) {
    TRY(context_check_stack(parser->arena->context));
    Syntax *array = syntax_new(parser, SYNTAX_ARRAY, position);
    TRY(ALLOCATED(*result = array));
    TRY(expect(parser, "["));
    if (skip(parser, "]")) return STATUS_OK;
    do {
        const Syntax *element;
        TRY(looking_at(parser, "[") ? parse_array_elements(parser, here(parser), &element)
                                    : parse_expression(parser, &element));
        TRY(LIST_APPEND(parser->arena, &array->arguments, element));
    } while (skip(parser, ","));
    return expect(parser, "]");
}

static Status parse_array(Parser *parser, const Syntax **result) {
    if (looking_at(parser, "array ("))
        return parse_query_operand(parser, SYNTAX_ARRAY_QUERY, result);
    Position position = here(parser);
    parser->token++;
    return parse_array_elements(parser, position, result);
}

static Status parse_case(Parser *parser, const Syntax **result) {
    Syntax *node;
    TRY(take_node(parser, SYNTAX_CASE, &node, result));
    const Syntax *operand = NULL, *otherwise = NULL;
    if (!looking_at(parser, "when")) TRY(parse_expression(parser, &operand));
    TRY(LIST_APPEND(parser->arena, &node->arguments, operand));
    do {
        TRY(expect(parser, "when"));
        TRY(parse_expression_onto(parser, &node->arguments));
        TRY(expect(parser, "then"));
        TRY(parse_expression_onto(parser, &node->arguments));
    } while (looking_at(parser, "when"));
    TRY(parse_optional_clause(parser, "else", &otherwise));
    TRY(LIST_APPEND(parser->arena, &node->arguments, otherwise));
    return expect(parser, "end");
}

static Status parse_cast(Parser *parser, const Syntax **result) {
    Position position = here(parser);
    SyntaxType type;
    TRY(expect(parser, "cast ("));
    TRY(parse_expression(parser, result));
    TRY(expect(parser, "as"));
    TRY(parse_type(parser, &type));
    TRY(ALLOCATED(*result = syntax_new_cast(parser, *result, type, position)));
    return expect(parser, ")");
}

static Status parse_measure(Parser *parser, Syntax *node) {
    SyntaxCall *call;
    TRY(ARENA_NEW(parser->arena, call, 1));
    *node = (Syntax){.kind = SYNTAX_MEASURE,
                     .position = node->position,
                     .name = node->names.items[0],
                     .call = call};
    return parse_over(parser, &call->over);
}

static Status parse_column_or_call(Parser *parser, const Syntax **result) {
    const Token *first = parser->token;
    if (token_is(first + 1, "(")) {
        if (first->word_class == WORD_RESERVED) return syntax_error(parser);
        parser->token++;
        return parse_call(parser, (SyntaxName){NULL, first->text, first->start + 1}, result);
    }
    if (!token_is_name(first)) return syntax_error(parser);
    Syntax *node;
    TRY(take_node(parser, SYNTAX_COLUMN, &node, result));
    node->is_quoted = first->kind == TOKEN_QUOTED_NAME;
    while (looking_at(parser, ".") && token_is_label(parser->token + 1)) parser->token += 2;
    uint32_t count = (uint32_t)(parser->token - first + 1) / 2;
    if (count > 4)
        return malformed(parser, node->position, "improper qualified name (too many dotted names)");
    TRY(LIST_NEW(parser->arena, &node->names, count));
    const char **names = node->names.items;
    for (size_t i = 0; i < count; i++) names[i] = first[2 * i].text;

    if (count > 1 && looking_at(parser, "("))
        return parse_call(parser, (SyntaxName){names[count - 2], names[count - 1], node->position},
                          result);
    if (skip(parser, ". *")) node->kind = SYNTAX_STAR;
    return node->kind == SYNTAX_COLUMN && count == 1 && skip(parser, "over")
               ? parse_measure(parser, node)
               : STATUS_OK;
}

static bool looking_at_semantics(const Parser *parser) {
    return (looking_at(parser, "running") || looking_at(parser, "final")) &&
           parser->token[1].kind == TOKEN_WORD && parser->token[1].word_class == WORD_FREE &&
           token_is(parser->token + 2, "(");
}

static Status parse_call_with_semantics(Parser *parser, const Syntax **result) {
    SyntaxSemantics semantics = looking_at(parser, "final") ? SYNTAX_FINAL : SYNTAX_RUNNING;
    parser->token++;
    TRY(parse_column_or_call(parser, result));
    // parse_call made these details just now, and nothing shares them.
    ((SyntaxCall *)(*result)->call)->semantics = semantics;
    return STATUS_OK;
}

static Status parse_keyword_operand(Parser *parser, const Syntax **result) {
    Syntax *node;
    if (looking_at(parser, "null")) return take_node(parser, SYNTAX_NULL, &node, result);
    if (looking_at(parser, "default")) return take_node(parser, SYNTAX_DEFAULT, &node, result);
    bool is_true = looking_at(parser, "true");
    if (is_true || looking_at(parser, "false")) {
        TRY(take_node(parser, SYNTAX_BOOLEAN, &node, result));
        node->integer = is_true;
        return STATUS_OK;
    }
    if (looking_at(parser, "case")) return parse_case(parser, result);
    if (looking_at(parser, "cast")) return parse_cast(parser, result);
    if (looking_at(parser, "array")) return parse_array(parser, result);
    if (looking_at(parser, "row (")) return parse_row(parser, result);
    if (looking_at(parser, "exists (")) return parse_query_operand(parser, SYNTAX_EXISTS, result);
    return parse_optional_special_call(parser, result);
}

static Status parse_word_operand(Parser *parser, const Syntax **result) {
    *result = NULL;
    if (parser->token->word_class != WORD_FREE) TRY(parse_keyword_operand(parser, result));
    if (*result) return STATUS_OK;
    if (looking_at_typed_literal(parser)) return parse_typed_literal(parser, result);
    if (looking_at_semantics(parser)) return parse_call_with_semantics(parser, result);
    return parse_column_or_call(parser, result);
}

static Status parse_operand(Parser *parser, const Syntax **result) {
    const Token *token = parser->token;
    Syntax *node;
    switch (token->kind) {
    case TOKEN_INTEGER:
    case TOKEN_NUMBER: return parse_number(parser, result);
    case TOKEN_STRING:
        TRY(take_node(parser, SYNTAX_STRING, &node, result));
        node->text = (Text){token->text, token->size};
        return parser_refuse(parser, "uescape");
    case TOKEN_BIT_STRING: return unsupported(parser, "type bit");
    case TOKEN_PARAMETER: return parse_parameter(parser, result);
    case TOKEN_WORD:
    case TOKEN_QUOTED_NAME: return parse_word_operand(parser, result);
    default:
        if (token_is(token, "?")) return parse_parameter(parser, result);
        return token_is(token, "(") ? parse_parenthesized(parser, result) : syntax_error(parser);
    }
}

static Status parse_subscript(Parser *parser, Position position, const Syntax **value) {
    const Syntax *parts[3] = {*value};
    if (!looking_at(parser, ":")) TRY(parse_expression(parser, &parts[1]));
    bool is_slice = skip(parser, ":");
    if (is_slice && !looking_at(parser, "]")) TRY(parse_expression(parser, &parts[2]));
    SyntaxKind kind = is_slice ? SYNTAX_SLICE : SYNTAX_SUBSCRIPT;
    TRY(ALLOCATED(*value = syntax_new_with(parser, kind, position, parts, 2 + is_slice)));
    return expect(parser, "]");
}

Status parse_primary(Parser *parser, const Syntax **result) {
    TRY(parse_operand(parser, result));
    for (;;) {
        Position position = here(parser);
        if (skip(parser, "::")) {
            SyntaxType type;
            TRY(parse_type(parser, &type));
            TRY(ALLOCATED(*result = syntax_new_cast(parser, *result, type, position)));
        } else if (skip(parser, "[")) {
            TRY(parse_subscript(parser, position, result));
        } else if (skip(parser, ".")) {
            Syntax *field = syntax_new_with(parser, SYNTAX_FIELD, position, result, 1);
            TRY(ALLOCATED(*result = field));
            if (!skip(parser, "*")) TRY(parse_label(parser, &field->name));
        } else {
            return STATUS_OK;
        }
    }
}

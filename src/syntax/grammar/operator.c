// Operators, by precedence climbing. Each infix rule takes its left operand in `*value`, and
// leaves its result there.
#include "syntax/grammar/grammar.h"

Status parse_expression_onto(Parser *parser, SyntaxList *list) {
    const Syntax *item;
    TRY(parse_expression(parser, &item));
    return LIST_APPEND(parser->arena, list, item);
}

Status parse_expression_list(Parser *parser, SyntaxList *list) {
    do {
        TRY(parse_expression_onto(parser, list));
    } while (skip(parser, ","));
    return STATUS_OK;
}

Status parse_enclosed_list(Parser *parser, SyntaxList *list) {
    TRY(expect(parser, "("));
    TRY(parse_expression_list(parser, list));
    return expect(parser, ")");
}

Status parse_collation(Parser *parser, const char **name) {
    skip(parser, "pg_catalog .");
    return parse_label(parser, name);
}

static Precedence symbol_precedence(const Token *token) {
    if (token->size == 1) {
        switch (token->first) {
        case '+':
        case '-': return PRECEDENCE_SUM;
        case '*':
        case '/':
        case '%': return PRECEDENCE_PRODUCT;
        case '^': return PRECEDENCE_POWER;
        case '<':
        case '>':
        case '=': return PRECEDENCE_COMPARISON;
        default: return PRECEDENCE_OTHER;
        }
    }
    if (token_is_one_of(token, "<= >= <> !=")) return PRECEDENCE_COMPARISON;
    return token_is(token, "=>") ? PRECEDENCE_NONE : PRECEDENCE_OTHER;
}

static Precedence infix_precedence(const Token *token) {
    if (token->kind == TOKEN_OPERATOR) return symbol_precedence(token);
    if (token->kind != TOKEN_WORD) return PRECEDENCE_NONE;
    if (token_is(token, "and")) return PRECEDENCE_AND;
    if (token_is(token, "or")) return PRECEDENCE_OR;
    if (token_is_one_of(token, "is isnull notnull")) return PRECEDENCE_IS;
    if (token_is_one_of(token + token_is(token, "not"), "between in like ilike similar"))
        return PRECEDENCE_MEMBERSHIP;
    if (token_is(token, "operator (")) return PRECEDENCE_OTHER;
    if (token_is(token, "at time") || token_is(token, "at local")) return PRECEDENCE_TIME_ZONE;
    if (token_is(token, "collate")) return PRECEDENCE_COLLATE;
    return token_is(token, "overlaps") ? PRECEDENCE_SIGN : PRECEDENCE_NONE;
}

static Status parse_operator_name(Parser *parser, const char **name) {
    bool is_wrapped = skip(parser, "operator (");
    if (is_wrapped) skip(parser, "pg_catalog .");
    const Token *token = parser->token;
    if (token->kind != TOKEN_OPERATOR) return syntax_error(parser);
    *name = token_is(token, "!=") ? "<>" : arena_copy_text(parser->arena, token->text, token->size);
    TRY(ALLOCATED(*name));
    parser->token++;
    return is_wrapped ? expect(parser, ")") : STATUS_OK;
}

static Status make_operator(Parser *parser, const char *name, Position position,
                            const Syntax *const *operands, uint32_t count, const Syntax **result) {
    Syntax *node = syntax_new_with(parser, SYNTAX_OPERATOR, position, operands, count);
    TRY(ALLOCATED(*result = node));
    node->name = name;
    return STATUS_OK;
}

static Status wrap(Parser *parser, SyntaxKind kind, Position position, const Syntax **value,
                   Syntax **node) {
    *node = syntax_new_with(parser, kind, position, value, 1);
    return ALLOCATED(*value = *node);
}

static Status parse_operand_onto(Parser *parser, Precedence floor, Syntax *node) {
    const Syntax *operand;
    TRY(parse_above(parser, floor, &operand));
    return LIST_APPEND(parser->arena, &node->arguments, operand);
}

// Comparisons do not associate: a < b < c is an error.
static Status refuse_chain(Parser *parser, Precedence precedence) {
    return infix_precedence(parser->token) == precedence ? syntax_error(parser) : STATUS_OK;
}

static bool looking_at_quantifier(const Parser *parser) {
    return parser->token->word_class == WORD_RESERVED &&
           token_is_one_of(parser->token, "any some all");
}

static Status parse_quantified(Parser *parser, const char *name, Position position,
                               const Syntax **value) {
    Syntax *node;
    TRY(wrap(parser, looking_at(parser, "all") ? SYNTAX_ALL : SYNTAX_ANY, position, value, &node));
    node->name = name;
    if ((++parser->token)->opens_query) return parse_subquery(parser, &node->query);
    TRY(expect(parser, "("));
    TRY(parse_expression_onto(parser, &node->arguments));
    return expect(parser, ")");
}

static Status parse_binary(Parser *parser, Precedence precedence, const Syntax **value) {
    Position position = here(parser);
    const char *name;
    TRY(parse_operator_name(parser, &name));
    if (looking_at_quantifier(parser)) return parse_quantified(parser, name, position, value);
    const Syntax *operands[2] = {*value};
    TRY(parse_above(parser, precedence, &operands[1]));
    if (precedence == PRECEDENCE_COMPARISON) TRY(refuse_chain(parser, precedence));
    return make_operator(parser, name, position, operands, 2, value);
}

static Status parse_connective(Parser *parser, Precedence precedence, const Syntax **value) {
    bool is_and = precedence == PRECEDENCE_AND;
    Syntax *node;
    TRY(wrap(parser, is_and ? SYNTAX_AND : SYNTAX_OR, here(parser), value, &node));
    while (skip(parser, is_and ? "and" : "or")) TRY(parse_operand_onto(parser, precedence, node));
    return STATUS_OK;
}

static Status parse_is(Parser *parser, const Syntax **value) {
    const Token *first = parser->token;
    Syntax *node;
    TRY(wrap(parser, SYNTAX_IS_NULL, here(parser), value, &node));
    node->is_negated = skip(parser, "notnull");
    if (node->is_negated || skip(parser, "isnull")) return STATUS_OK;
    parser->token++;
    node->is_negated = skip(parser, "not");
    if (skip(parser, "true")) {
        node->kind = SYNTAX_IS_TRUE;
    } else if (skip(parser, "false")) {
        node->kind = SYNTAX_IS_FALSE;
    } else if (skip(parser, "unknown")) {
        node->kind = SYNTAX_IS_UNKNOWN;
    } else if (skip(parser, "distinct")) {
        node->kind = SYNTAX_IS_DISTINCT;
        TRY(expect(parser, "from"));
        TRY(parse_operand_onto(parser, PRECEDENCE_IS, node));
        return refuse_chain(parser, PRECEDENCE_IS);
    } else if (token_is_one_of(parser->token, "json document normalized nfc nfd nfkc nfkd")) {
        return parser_refuse_from(parser, first);
    } else if (!skip(parser, "null")) {
        return syntax_error(parser);
    }
    return STATUS_OK;
}

static Status parse_between(Parser *parser, Syntax *node) {
    node->is_symmetric = !skip(parser, "asymmetric") && skip(parser, "symmetric");
    TRY(parse_operand_onto(parser, PRECEDENCE_NOT, node));
    TRY(expect(parser, "and"));
    TRY(parse_operand_onto(parser, PRECEDENCE_MEMBERSHIP, node));
    return refuse_chain(parser, PRECEDENCE_MEMBERSHIP);
}

static Status parse_in(Parser *parser, bool is_negated, Position position, const Syntax **value) {
    Syntax *node;
    if (!parser->token->opens_query) {
        TRY(wrap(parser, SYNTAX_IN_LIST, position, value, &node));
        node->is_negated = is_negated;
        return parse_enclosed_list(parser, &node->arguments);
    }
    TRY(wrap(parser, SYNTAX_ANY, position, value, &node));
    node->name = "=";
    TRY(parse_subquery(parser, &node->query));
    return is_negated ? wrap(parser, SYNTAX_NOT, position, value, &node) : STATUS_OK;
}

static Status parse_like(Parser *parser, bool is_negated, Position position, const Syntax **value) {
    bool is_similar = skip(parser, "similar to");
    const char *name = is_similar ? "!~" : skip(parser, "like") ? "!~~" : "!~~*";
    if (name_equal(name, "!~~*")) TRY(expect(parser, "ilike"));
    name += !is_negated;
    if (!is_similar && looking_at_quantifier(parser))
        return parse_quantified(parser, name, position, value);

    const Syntax *pattern[2] = {NULL};
    TRY(parse_above(parser, PRECEDENCE_MEMBERSHIP, &pattern[0]));
    if (skip(parser, "escape")) TRY(parse_above(parser, PRECEDENCE_MEMBERSHIP, &pattern[1]));
    const Syntax *operands[2] = {*value, pattern[0]};
    if (is_similar || pattern[1]) {
        const char *function = is_similar ? "similar_to_escape" : "like_escape";
        operands[1] = syntax_new_call(parser, function, position, pattern, pattern[1] ? 2 : 1);
        TRY(ALLOCATED(operands[1]));
    }
    TRY(refuse_chain(parser, PRECEDENCE_MEMBERSHIP));
    return make_operator(parser, name, position, operands, 2, value);
}

static Status parse_membership(Parser *parser, const Syntax **value) {
    Position position = here(parser);
    bool is_negated = skip(parser, "not");
    if (skip(parser, "in")) return parse_in(parser, is_negated, position, value);
    if (!skip(parser, "between")) return parse_like(parser, is_negated, position, value);
    Syntax *node;
    TRY(wrap(parser, SYNTAX_BETWEEN, position, value, &node));
    node->is_negated = is_negated;
    return parse_between(parser, node);
}

static Status parse_time_zone(Parser *parser, const Syntax **value) {
    Position position = here(parser);
    if (skip(parser, "at local"))
        return ALLOCATED(*value = syntax_new_call(parser, "timezone", position, value, 1));
    const Syntax *arguments[2] = {NULL, *value};
    TRY(expect(parser, "at time zone"));
    TRY(parse_above(parser, PRECEDENCE_TIME_ZONE, &arguments[0]));
    return ALLOCATED(*value = syntax_new_call(parser, "timezone", position, arguments, 2));
}

static Status parse_collate(Parser *parser, const Syntax **value) {
    Syntax *node;
    TRY(wrap(parser, SYNTAX_COLLATE, here(parser), value, &node));
    parser->token++;
    return parse_collation(parser, &node->name);
}

static Status parse_overlaps(Parser *parser, const Syntax **value) {
    Position position = here(parser);
    const Syntax *sides[2] = {*value}, *arguments[4];
    parser->token++;
    TRY(parse_primary(parser, &sides[1]));
    for (int i = 0; i < 4; i++) {
        const Syntax *side = sides[i / 2];
        if (side->kind != SYNTAX_ROW || side->arguments.count != 2)
            return malformed(parser, side->position, "each side of OVERLAPS must be a pair");
        arguments[i] = side->arguments.items[i % 2];
    }
    return ALLOCATED(*value = syntax_new_call(parser, "overlaps", position, arguments, 4));
}

static Status parse_infix(Parser *parser, Precedence precedence, const Syntax **value) {
    switch (precedence) {
    case PRECEDENCE_OR:
    case PRECEDENCE_AND: return parse_connective(parser, precedence, value);
    case PRECEDENCE_IS: return parse_is(parser, value);
    case PRECEDENCE_MEMBERSHIP: return parse_membership(parser, value);
    case PRECEDENCE_TIME_ZONE: return parse_time_zone(parser, value);
    case PRECEDENCE_COLLATE: return parse_collate(parser, value);
    case PRECEDENCE_SIGN: return parse_overlaps(parser, value);
    default: return parse_binary(parser, precedence, value);
    }
}

static Status parse_prefixed(Parser *parser, const Syntax **result) {
    Position position = here(parser);
    const Syntax *operand;
    if (skip(parser, "not")) {
        TRY(parse_above(parser, PRECEDENCE_NOT, &operand));
        return ALLOCATED(*result = syntax_new_with(parser, SYNTAX_NOT, position, &operand, 1));
    }
    bool is_symbol = parser->token->kind == TOKEN_OPERATOR && parser->token->first != '?';
    if (!is_symbol && !looking_at(parser, "operator (")) return parse_primary(parser, result);

    Precedence precedence = infix_precedence(parser->token);
    if (precedence != PRECEDENCE_SUM && precedence != PRECEDENCE_OTHER) return syntax_error(parser);
    const char *name;
    TRY(parse_operator_name(parser, &name));
    TRY(parse_above(parser, precedence == PRECEDENCE_SUM ? PRECEDENCE_COLLATE : precedence,
                    &operand));
    bool is_number = operand->kind == SYNTAX_INTEGER || operand->kind == SYNTAX_NUMBER;
    if (is_number && name_equal(name, "-"))
        return syntax_negate_number(parser, operand, position, result);
    return make_operator(parser, name, position, &operand, 1, result);
}

// SUBSTRING(a SIMILAR b ESCAPE c) has the word with no TO, and there it ends the operand.
static bool ends_operand(const Parser *parser) {
    return looking_at(parser, "similar") && !looking_at(parser, "similar to");
}

Status parse_above(Parser *parser, Precedence floor, const Syntax **result) {
    TRY(context_check_stack(parser->arena->context));
    TRY(parse_prefixed(parser, result));
    for (;;) {
        Precedence precedence = infix_precedence(parser->token);
        if (precedence <= floor || ends_operand(parser)) return STATUS_OK;
        TRY(parse_infix(parser, precedence, result));
    }
}

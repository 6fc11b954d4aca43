// Row pattern recognition: the clauses of both forms, and the pattern language.
#include "syntax/grammar/grammar.h"

// The lexer joins symbols such as `+|` into one operator, so a pattern takes a byte at a time.
static bool looking_at_symbol(const Parser *parser, char symbol) {
    return parser->token->first == symbol;
}

static bool skip_symbol(Parser *parser, char symbol) {
    Token *token = parser->token;
    if (token->first != symbol) return false;
    if (token->size == 1) {
        parser->token++;
    } else {
        token->first = *++token->text;
        token->size--;
        token->start++;
    }
    return true;
}

static Status new_pattern(Parser *parser, SyntaxPatternKind kind, SyntaxPattern **pattern) {
    TRY(ARENA_NEW(parser->arena, *pattern, 1));
    (*pattern)->kind = kind;
    (*pattern)->position = here(parser);
    return STATUS_OK;
}

static Status parse_variable(Parser *parser, SyntaxVariable *variable) {
    variable->position = here(parser);
    variable->is_quoted = parser->token->kind == TOKEN_QUOTED_NAME;
    return parse_name(parser, &variable->name);
}

static Status parse_alternation(Parser *parser, const SyntaxPattern **result);

static Status parse_child(Parser *parser, SyntaxPattern *parent) {
    const SyntaxPattern *child;
    TRY(parse_alternation(parser, &child));
    return LIST_APPEND(parser->arena, &parent->children, child);
}

static Status parse_atom(Parser *parser, const SyntaxPattern **result) {
    if (!looking_at(parser, "( )") && skip(parser, "(")) {
        TRY(parse_alternation(parser, result));
        return expect(parser, ")");
    }
    SyntaxPattern *atom;
    TRY(new_pattern(parser, SYNTAX_PATTERN_VARIABLE, &atom));
    *result = atom;
    if (skip(parser, "( )")) {
        atom->kind = SYNTAX_PATTERN_SEQUENCE;
    } else if (skip_symbol(parser, '^')) {
        atom->kind = SYNTAX_PATTERN_START;
    } else if (skip_symbol(parser, '$')) {
        atom->kind = SYNTAX_PATTERN_END;
    } else if (skip(parser, "{")) {
        atom->kind = SYNTAX_PATTERN_EXCLUSION;
        if (!skip_symbol(parser, '-')) return syntax_error(parser);
        TRY(parse_child(parser, atom));
        return expect(parser, "- }");
    } else if (skip(parser, "permute (")) {
        atom->kind = SYNTAX_PATTERN_PERMUTE;
        do {
            TRY(parse_child(parser, atom));
        } while (skip(parser, ","));
        return expect(parser, ")");
    } else {
        return parse_variable(parser, &atom->variable);
    }
    return STATUS_OK;
}

static Status parse_repeat_bounds(Parser *parser, SyntaxPattern *repeat) {
    int64_t minimum = 0, maximum = SYNTAX_REPEAT_UNBOUNDED;
    if (!looking_at(parser, ",")) TRY(parse_integer(parser, 0, INT32_MAX, &minimum));
    if (!skip(parser, ","))
        maximum = minimum;
    else if (!looking_at(parser, "}"))
        TRY(parse_integer(parser, 0, INT32_MAX, &maximum));
    if (maximum != SYNTAX_REPEAT_UNBOUNDED && minimum > maximum)
        return malformed(parser, repeat->position,
                         "quantifier minimum bound must not exceed maximum");
    repeat->minimum = (int32_t)minimum;
    repeat->maximum = (int32_t)maximum;
    return expect(parser, "}");
}

static Status parse_factor(Parser *parser, const SyntaxPattern **result) {
    TRY(parse_atom(parser, result));
    char symbol = parser->token->first;
    bool has_bounds = symbol == '{' && parser->token[1].first != '-';
    if (symbol != '*' && symbol != '+' && symbol != '?' && !has_bounds) return STATUS_OK;
    SyntaxPattern *repeat;
    TRY(new_pattern(parser, SYNTAX_PATTERN_REPEAT, &repeat));
    TRY(LIST_APPEND(parser->arena, &repeat->children, *result));
    *result = repeat;
    skip_symbol(parser, symbol);
    repeat->minimum = symbol == '+';
    repeat->maximum = symbol == '?' ? 1 : SYNTAX_REPEAT_UNBOUNDED;
    if (has_bounds) TRY(parse_repeat_bounds(parser, repeat));
    repeat->is_reluctant = skip_symbol(parser, '?');
    return STATUS_OK;
}

static bool ends_sequence(const Parser *parser) {
    return looking_at_symbol(parser, '|') || token_is_one_of(parser->token, ") , -");
}

static Status parse_sequence(Parser *parser, const SyntaxPattern **result) {
    SyntaxPattern *sequence;
    TRY(new_pattern(parser, SYNTAX_PATTERN_SEQUENCE, &sequence));
    do {
        TRY(parse_factor(parser, result));
        TRY(LIST_APPEND(parser->arena, &sequence->children, *result));
    } while (!ends_sequence(parser));
    if (sequence->children.count > 1) *result = sequence;
    return STATUS_OK;
}

static Status parse_alternation(Parser *parser, const SyntaxPattern **result) {
    TRY(context_check_stack(parser->arena->context));
    SyntaxPattern *alternation;
    TRY(new_pattern(parser, SYNTAX_PATTERN_ALTERNATION, &alternation));
    do {
        TRY(parse_sequence(parser, result));
        TRY(LIST_APPEND(parser->arena, &alternation->children, *result));
    } while (skip_symbol(parser, '|'));
    if (alternation->children.count > 1) *result = alternation;
    return STATUS_OK;
}

static Status parse_alias(Parser *parser, SyntaxTarget *target) {
    target->is_alias_quoted = parser->token->kind == TOKEN_QUOTED_NAME;
    return parse_label(parser, &target->alias);
}

Status parse_measures(Parser *parser, SyntaxMatch *match) {
    if (!skip(parser, "measures")) return STATUS_OK;
    do {
        SyntaxTarget measure = {.position = here(parser)};
        TRY(parse_expression(parser, &measure.value));
        TRY(expect(parser, "as"));
        TRY(parse_alias(parser, &measure));
        TRY(LIST_APPEND(parser->arena, &match->measures, measure));
    } while (skip(parser, ","));
    return STATUS_OK;
}

static Status parse_skip(Parser *parser, SyntaxMatch *match) {
    TRY(expect(parser, "match skip"));
    if (looking_at(parser, "past")) return expect(parser, "past last row");
    TRY(expect(parser, "to"));
    if (skip(parser, "next row")) {
        match->skip = SYNTAX_SKIP_TO_NEXT_ROW;
        return STATUS_OK;
    }
    match->skip = SYNTAX_SKIP_TO_LAST;
    // A variable may itself be called FIRST or LAST.
    if (!token_is(next_token(parser), "pattern (") && !skip(parser, "last") &&
        skip(parser, "first"))
        match->skip = SYNTAX_SKIP_TO_FIRST;
    return parse_variable(parser, &match->skip_target);
}

static Status parse_subset(Parser *parser, SyntaxMatch *match) {
    SyntaxSubset subset = {0};
    TRY(parse_variable(parser, &subset.name));
    TRY(expect(parser, "= ("));
    do {
        SyntaxVariable member;
        TRY(parse_variable(parser, &member));
        TRY(LIST_APPEND(parser->arena, &subset.members, member));
    } while (skip(parser, ","));
    TRY(LIST_APPEND(parser->arena, &match->subsets, subset));
    return expect(parser, ")");
}

bool looking_at_match_rules(const Parser *parser) {
    return looking_at(parser, "after match") || looking_at(parser, "pattern (") ||
           looking_at(parser, "initial pattern") || looking_at(parser, "seek pattern");
}

Status parse_match_rules(Parser *parser, SyntaxMatch *match) {
    if (skip(parser, "after")) TRY(parse_skip(parser, match));
    match->is_initial = skip(parser, "initial");
    match->is_seek = !match->is_initial && skip(parser, "seek");
    TRY(expect(parser, "pattern ("));
    TRY(parse_alternation(parser, &match->pattern));
    TRY(expect(parser, ")"));
    for (bool has_more = skip(parser, "subset"); has_more; has_more = skip(parser, ","))
        TRY(parse_subset(parser, match));
    TRY(expect(parser, "define"));
    do {
        SyntaxTarget definition = {.position = here(parser)};
        TRY(parse_alias(parser, &definition));
        TRY(expect(parser, "as"));
        TRY(parse_expression(parser, &definition.value));
        TRY(LIST_APPEND(parser->arena, &match->definitions, definition));
    } while (skip(parser, ","));
    return STATUS_OK;
}

static Status parse_rows_per_match(Parser *parser, SyntaxRowsPerMatch *rows) {
    if (looking_at(parser, "one")) return expect(parser, "one row per match");
    if (!looking_at(parser, "all")) return STATUS_OK;
    TRY(expect(parser, "all rows per match"));
    *rows = skip(parser, "omit empty matches")    ? SYNTAX_ALL_ROWS_OMIT_EMPTY
            : skip(parser, "with unmatched rows") ? SYNTAX_ALL_ROWS_WITH_UNMATCHED
                                                  : SYNTAX_ALL_ROWS;
    if (*rows == SYNTAX_ALL_ROWS) skip(parser, "show empty matches");
    return STATUS_OK;
}

Status parse_match_recognize(Parser *parser, const SyntaxMatch **result) {
    SyntaxMatch *match;
    TRY(ARENA_NEW(parser->arena, match, 1));
    *result = match;
    match->position = here(parser);
    TRY(expect(parser, "match_recognize ("));
    if (skip(parser, "partition by")) TRY(parse_expression_list(parser, &match->partition_by));
    TRY(parse_optional_order_by(parser, &match->order_by));
    TRY(parse_measures(parser, match));
    TRY(parse_rows_per_match(parser, &match->rows_per_match));
    TRY(parse_match_rules(parser, match));
    return expect(parser, ")");
}

// Function calls, and the standard's special forms that become calls.
#include "syntax/grammar/grammar.h"

static Status parse_argument(Parser *parser, Syntax *node, SyntaxCall *call) {
    Position position = here(parser);
    const char *name = NULL;
    if (token_is_label(parser->token) && token_is_one_of(parser->token + 1, "=> :=")) {
        name = parser->token->text;
        parser->token += 2;
    }
    if (!name && call->argument_names.count > 0)
        return malformed(parser, position, "positional argument cannot follow named argument");
    if (name) {
        while (call->argument_names.count < node->arguments.count)
            TRY(LIST_APPEND(parser->arena, &call->argument_names, NULL));
        TRY(LIST_APPEND(parser->arena, &call->argument_names, name));
    }
    return parse_expression_onto(parser, &node->arguments);
}

static void skip_null_treatment(Parser *parser, SyntaxCall *call) {
    if (!skip(parser, "respect nulls") && skip(parser, "ignore nulls")) call->ignores_nulls = true;
}

static Status parse_arguments(Parser *parser, Syntax *node, SyntaxCall *call) {
    call->has_star = skip(parser, "( * )");
    if (call->has_star || skip(parser, "( )")) return STATUS_OK;
    TRY(expect(parser, "("));
    call->is_distinct = !skip(parser, "all") && skip(parser, "distinct");
    do {
        call->is_variadic = skip(parser, "variadic");
        TRY(parse_argument(parser, node, call));
    } while (!call->is_variadic && skip(parser, ","));
    skip_null_treatment(parser, call);
    TRY(parse_optional_order_by(parser, &call->order_by));
    return expect(parser, ")");
}

static Status parse_within_group(Parser *parser, SyntaxCall *call) {
    if (call->order_by.count > 0)
        return malformed(parser, here(parser),
                         "cannot use multiple ORDER BY clauses with WITHIN GROUP");
    if (call->is_distinct)
        return malformed(parser, here(parser), "cannot use DISTINCT with WITHIN GROUP");
    call->is_within_group = true;
    TRY(expect(parser, "within group ("));
    if (!looking_at(parser, "order by")) return expect(parser, "order by");
    TRY(parse_optional_order_by(parser, &call->order_by));
    return expect(parser, ")");
}

static bool has_unsupported_syntax(SyntaxName name, const Token *token) {
    if (name.schema || (token->first != 'j' && token->first != 'x')) return false;
    return token_is_one_of(token, "json_array json_arrayagg json_objectagg json_exists json_query "
                                  "json_scalar json_serialize json_table json_value xmlelement "
                                  "xmlexists xmlforest xmlparse xmlpi xmlroot xmlserialize "
                                  "xmltable");
}

Status parse_call(Parser *parser, SyntaxName name, const Syntax **result) {
    if (has_unsupported_syntax(name, parser->token - 1)) {
        parser->token--;
        return parser_refuse_from(parser, parser->token);
    }
    SyntaxCall *call;
    TRY(ARENA_NEW(parser->arena, call, 1));
    Syntax *node = syntax_new(parser, SYNTAX_CALL, name.position);
    TRY(ALLOCATED(*result = node));
    node->name = name.name;
    node->call = call;
    call->schema = name.schema;
    TRY(parse_arguments(parser, node, call));
    if (looking_at(parser, "within group")) TRY(parse_within_group(parser, call));
    if (skip(parser, "filter (")) {
        TRY(expect(parser, "where"));
        TRY(parse_expression(parser, &call->filter));
        TRY(expect(parser, ")"));
    }
    skip_null_treatment(parser, call);
    return skip(parser, "over") ? parse_over(parser, &call->over) : STATUS_OK;
}

// Each of these reads what stands between the parentheses.
typedef Status SpecialForm(Parser *parser, Syntax *call);

static Status parse_plain(Parser *parser, Syntax *call) {
    return parse_expression_list(parser, &call->arguments);
}

static Status parse_nullif(Parser *parser, Syntax *call) {
    TRY(parse_expression_onto(parser, &call->arguments));
    TRY(expect(parser, ","));
    return parse_expression_onto(parser, &call->arguments);
}

static Status parse_extract(Parser *parser, Syntax *call) {
    if (!token_is_name(parser->token) && parser->token->kind != TOKEN_STRING)
        return syntax_error(parser);
    const Syntax *field = syntax_new_string(parser, parser->token->text, here(parser));
    TRY(ALLOCATED(field));
    TRY(LIST_APPEND(parser->arena, &call->arguments, field));
    parser->token++;
    TRY(expect(parser, "from"));
    return parse_expression_onto(parser, &call->arguments);
}

static Status parse_position(Parser *parser, Syntax *call) {
    TRY(LIST_NEW(parser->arena, &call->arguments, 2));
    TRY(parse_above(parser, PRECEDENCE_MEMBERSHIP, &call->arguments.items[1]));
    TRY(expect(parser, "in"));
    return parse_expression(parser, &call->arguments.items[0]);
}

static Status parse_substring(Parser *parser, Syntax *call) {
    TRY(parse_expression_onto(parser, &call->arguments));
    if (skip(parser, ",")) return parse_plain(parser, call);
    if (skip(parser, "similar")) {
        TRY(parse_expression_onto(parser, &call->arguments));
        TRY(expect(parser, "escape"));
        return parse_expression_onto(parser, &call->arguments);
    }
    const Syntax *start = NULL, *length = NULL;
    TRY(parse_optional_clause(parser, "from", &start));
    TRY(parse_optional_clause(parser, "for", &length));
    if (!start) TRY(parse_optional_clause(parser, "from", &start));
    if (!start && length) {
        Syntax *one = syntax_new(parser, SYNTAX_INTEGER, call->position);
        TRY(ALLOCATED(start = one));
        one->integer = 1;
        SyntaxType integer = {.name = "int4", .position = length->position};
        TRY(ALLOCATED(length = syntax_new_cast(parser, length, integer, length->position)));
    }
    if (start) TRY(LIST_APPEND(parser->arena, &call->arguments, start));
    return length ? LIST_APPEND(parser->arena, &call->arguments, length) : STATUS_OK;
}

static Status parse_overlay(Parser *parser, Syntax *call) {
    TRY(parse_expression_onto(parser, &call->arguments));
    if (skip(parser, ",")) return parse_plain(parser, call);
    TRY(expect(parser, "placing"));
    TRY(parse_expression_onto(parser, &call->arguments));
    TRY(expect(parser, "from"));
    TRY(parse_expression_onto(parser, &call->arguments));
    return skip(parser, "for") ? parse_expression_onto(parser, &call->arguments) : STATUS_OK;
}

static Status parse_trim(Parser *parser, Syntax *call) {
    call->name = looking_at(parser, "leading")    ? "ltrim"
                 : looking_at(parser, "trailing") ? "rtrim"
                                                  : "btrim";
    skip_one_of(parser, "leading trailing both");
    if (skip(parser, "from")) return parse_plain(parser, call);
    const Syntax *first;
    TRY(parse_expression(parser, &first));
    if (skip(parser, "from")) TRY(parse_plain(parser, call));
    TRY(LIST_APPEND(parser->arena, &call->arguments, first));
    return call->arguments.count == 1 && skip(parser, ",") ? parse_plain(parser, call) : STATUS_OK;
}

static Status parse_normalize(Parser *parser, Syntax *call) {
    static const char *const forms[][2] = {
        {", nfc", "NFC"}, {", nfd", "NFD"}, {", nfkc", "NFKC"}, {", nfkd", "NFKD"}};
    TRY(parse_expression_onto(parser, &call->arguments));
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!skip(parser, forms[i][0])) continue;
        const Syntax *form = syntax_new_string(parser, forms[i][1], call->position);
        TRY(ALLOCATED(form));
        return LIST_APPEND(parser->arena, &call->arguments, form);
    }
    return STATUS_OK;
}

static Status parse_session_value(Parser *parser, const Syntax **result) {
    bool is_user = token_is_one_of(parser->token, "user current_role");
    bool has_precision = strstr(parser->token->text, "time") != NULL;
    Syntax *call = syntax_new_call(parser, is_user ? "current_user" : parser->token->text,
                                   here(parser), NULL, 0);
    TRY(ALLOCATED(*result = call));
    if (skip(parser, "current_schema ( )")) return STATUS_OK;
    parser->token++;
    if (!has_precision || !skip(parser, "(")) return STATUS_OK;
    if (parser->token->kind != TOKEN_INTEGER) return syntax_error(parser);
    TRY(parse_expression_onto(parser, &call->arguments));
    return expect(parser, ")");
}

Status parse_optional_special_call(Parser *parser, const Syntax **result) {
    static const struct {
        const char *opening;
        SpecialForm *parse;
    } forms[] = {
        {"coalesce (", parse_plain},      {"greatest (", parse_plain},
        {"least (", parse_plain},         {"grouping (", parse_plain},
        {"nullif (", parse_nullif},       {"extract (", parse_extract},
        {"position (", parse_position},   {"substring (", parse_substring},
        {"overlay (", parse_overlay},     {"trim (", parse_trim},
        {"normalize (", parse_normalize},
    };
    const Token *first = parser->token;
    if (token_is_one_of(first, "current_date current_time current_timestamp localtime "
                               "localtimestamp current_user current_role session_user user "
                               "system_user current_schema current_catalog"))
        return parse_session_value(parser, result);
    TRY(parser_refuse(parser, "collation for"));
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (!skip(parser, forms[i].opening)) continue;
        Syntax *call = syntax_new_call(parser, first->text, first->start + 1, NULL, 0);
        TRY(ALLOCATED(*result = call));
        TRY(forms[i].parse(parser, call));
        return expect(parser, ")");
    }
    return STATUS_OK;
}

// COPY, in its present and its older syntax.
#include "syntax/grammar/grammar.h"

static Status parse_forced_columns(Parser *parser, SyntaxOptionList *options) {
    SyntaxOption option = {.position = here(parser)};
    option.name = skip(parser, "quote")      ? "force_quote"
                  : skip(parser, "not null") ? "force_not_null"
                  : skip(parser, "null")     ? "force_null"
                                             : NULL;
    if (!option.name) return syntax_error(parser);
    if (skip(parser, "*")) option.value = "*";
    for (bool has_more = !option.value; has_more; has_more = skip(parser, ",")) {
        const char *column;
        TRY(parse_name(parser, &column));
        TRY(LIST_APPEND(parser->arena, &option.columns, column));
    }
    return LIST_APPEND(parser->arena, options, option);
}

static Status parse_bare_options(Parser *parser, SyntaxOptionList *options) {
    for (;;) {
        const char *word = parser->token->text, *value;
        if (skip_one_of(parser, "csv binary")) {
            TRY(parser_add_option(parser, options, "format", word));
        } else if (skip_one_of(parser, "header freeze")) {
            TRY(parser_add_option(parser, options, word, NULL));
        } else if (skip_one_of(parser, "delimiter null quote escape encoding")) {
            skip(parser, "as");
            TRY(parse_string(parser, &value));
            TRY(parser_add_option(parser, options, word, value));
        } else if (skip(parser, "force")) {
            TRY(parse_forced_columns(parser, options));
        } else {
            return STATUS_OK;
        }
    }
}

static Status parse_copied_query(Parser *parser, SyntaxCopy *copy) {
    if (!token_starts_query(parser->token) &&
        !token_is_one_of(parser->token, "insert update delete merge subscribe"))
        return syntax_error(parser);
    TRY(parse_inner_statement(parser, &copy->source));
    return expect(parser, ") to");
}

Status parse_copy(Parser *parser, SyntaxStatement *statement) {
    SyntaxCopy *copy = &statement->copy;
    if (skip(parser, "(")) {
        TRY(parse_copied_query(parser, copy));
    } else {
        if (skip(parser, "binary"))
            TRY(parser_add_option(parser, &copy->options, "format", "binary"));
        TRY(parse_qualified_name(parser, &copy->table));
        TRY(parse_optional_name_list(parser, &copy->columns));
        copy->is_from = skip(parser, "from");
        if (!copy->is_from) TRY(expect(parser, "to"));
    }
    if (looking_at(parser, "program")) return unsupported(parser, "COPY with PROGRAM");
    if (!skip_one_of(parser, "stdin stdout")) TRY(parse_string(parser, &copy->path));
    skip(parser, "with");
    TRY(looking_at(parser, "(") ? parse_options(parser, &copy->options)
                                : parse_bare_options(parser, &copy->options));
    if (!copy->is_from && looking_at(parser, "where"))
        return malformed(parser, here(parser), "WHERE clause not allowed with COPY TO");
    return parse_optional_clause(parser, "where", &copy->where);
}

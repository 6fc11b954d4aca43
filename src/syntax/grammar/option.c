// Lists of options, whose meaning is left to the statement that has them.
#include <inttypes.h>

#include "syntax/grammar/grammar.h"

Status parser_add_option(Parser *parser, SyntaxOptionList *options, const char *name,
                         const char *value) {
    SyntaxOption option = {name, value, .position = parser->token[-1].start + 1};
    return LIST_APPEND(parser->arena, options, option);
}

static Status parse_number_as_text(Parser *parser, const char **value) {
    const char *sign = !skip(parser, "+") && skip(parser, "-") ? "-" : "";
    if (parser->token->kind != TOKEN_INTEGER && parser->token->kind != TOKEN_NUMBER)
        return syntax_error(parser);
    const Syntax *number;
    TRY(parse_number(parser, &number));
    *value = number->kind == SYNTAX_INTEGER
                 ? arena_format(parser->arena, "%s%" PRId64, sign, number->integer)
                 : arena_format(parser->arena, "%s%s", sign, number->text.data);
    return ALLOCATED(*value);
}

Status parse_option_value(Parser *parser, const char **value) {
    if (parser->token->kind == TOKEN_STRING) return parse_string(parser, value);
    if (token_is_label(parser->token)) return parse_label(parser, value);
    return parse_number_as_text(parser, value);
}

static Status parse_option(Parser *parser, SyntaxOption *option) {
    *option = (SyntaxOption){.position = here(parser)};
    TRY(parse_label(parser, &option->name));
    if (skip(parser, ".")) {
        const char *name;
        TRY(parse_label(parser, &name));
        TRY(ALLOCATED(option->name = arena_format(parser->arena, "%s.%s", option->name, name)));
    }
    if (!skip(parser, "=") && token_is_one_of(parser->token, ", )")) return STATUS_OK;
    if (looking_at(parser, "(")) return parse_name_list(parser, &option->columns);
    if (!skip(parser, "*")) return parse_option_value(parser, &option->value);
    option->value = "*";
    return STATUS_OK;
}

Status parse_options(Parser *parser, SyntaxOptionList *options) {
    TRY(expect(parser, "("));
    do {
        SyntaxOption option;
        TRY(parse_option(parser, &option));
        TRY(LIST_APPEND(parser->arena, options, option));
    } while (skip(parser, ","));
    return expect(parser, ")");
}

Status parse_optional_with_options(Parser *parser, SyntaxOptionList *options) {
    if (!looking_at(parser, "with (")) return STATUS_OK;
    parser->token++;
    return parse_options(parser, options);
}

static Status parse_owner(Parser *parser, SyntaxOption *option) {
    option->name = "owned_by";
    for (bool has_more = !skip(parser, "none"); has_more; has_more = skip(parser, ".")) {
        const char *name;
        TRY(parse_label(parser, &name));
        TRY(LIST_APPEND(parser->arena, &option->columns, name));
    }
    return STATUS_OK;
}

static Status parse_sequence_option(Parser *parser, SyntaxOption *option) {
    bool is_negated = skip(parser, "no");
    *option = (SyntaxOption){.name = parser->token->text, .position = here(parser)};
    if (skip(parser, "cycle")) {
        option->value = is_negated ? "false" : "true";
        return STATUS_OK;
    }
    if (is_negated)
        return skip_one_of(parser, "minvalue maxvalue") ? STATUS_OK : syntax_error(parser);
    if (skip(parser, "owned by")) return parse_owner(parser, option);
    if (skip(parser, "as")) {
        SyntaxType type;
        TRY(parse_type(parser, &type));
        option->value = type.name;
        return STATUS_OK;
    }
    if (skip(parser, "restart")) {
        bool has_value =
            skip(parser, "with") || parser->token->kind == TOKEN_INTEGER || looking_at(parser, "-");
        return has_value ? parse_number_as_text(parser, &option->value) : STATUS_OK;
    }
    if (!skip(parser, "increment by") && !skip(parser, "start with") &&
        !skip_one_of(parser, "increment start minvalue maxvalue cache"))
        return syntax_error(parser);
    return parse_number_as_text(parser, &option->value);
}

Status parse_sequence_options(Parser *parser, SyntaxOptionList *options) {
    while (parser->token->kind == TOKEN_WORD) {
        TRY(parser_refuse(parser, "sequence name"));
        SyntaxOption option;
        TRY(parse_sequence_option(parser, &option));
        LIST_EACH (earlier, *options)
            if (name_equal(earlier->name, option.name))
                return malformed(parser, option.position, "conflicting or redundant options");
        TRY(LIST_APPEND(parser->arena, options, option));
    }
    return STATUS_OK;
}

Status syntax_option_boolean(Error *error, const SyntaxOption *option, bool *value) {
    static const char *const words[] = {"false", "true", "off", "on", "0", "1"};
    *value = true;
    if (!option->value && option->columns.count == 0) return STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(words) && option->value; i++) {
        *value = i % 2 == 1;
        if (text_equal_ignoring_case(text_of(option->value), words[i])) return STATUS_OK;
    }
    return error_at(error, option->position, SQLSTATE_SYNTAX_ERROR, "%s requires a Boolean value",
                    option->name);
}

// The items of a FROM clause, and the joins between them.
#include "syntax/grammar/grammar.h"

static Status parse_joined(Parser *parser, SyntaxFrom **result);

static Status new_item(Parser *parser, SyntaxFromKind kind, SyntaxFrom **item) {
    TRY(ARENA_NEW(parser->arena, *item, 1));
    (*item)->kind = kind;
    (*item)->position = here(parser);
    return STATUS_OK;
}

Status parse_relation(Parser *parser, SyntaxName *name, bool *is_only) {
    *is_only = skip(parser, "only");
    bool is_enclosed = *is_only && skip(parser, "(");
    TRY(parse_qualified_name(parser, name));
    if (!*is_only) skip(parser, "*");
    return is_enclosed ? expect(parser, ")") : STATUS_OK;
}

static Status parse_column_definitions(Parser *parser, SyntaxAlias *alias) {
    TRY(expect(parser, "("));
    do {
        const char *name;
        SyntaxType type;
        TRY(parse_name(parser, &name));
        TRY(parse_type(parser, &type));
        TRY(LIST_APPEND(parser->arena, &alias->columns, name));
        TRY(LIST_APPEND(parser->arena, &alias->column_types, type));
    } while (skip(parser, ","));
    return expect(parser, ")");
}

static Status parse_optional_alias(Parser *parser, SyntaxFrom *item) {
    SyntaxAlias *alias = &item->alias;
    bool is_function = item->kind == SYNTAX_FROM_FUNCTION;
    if (!skip(parser, "as") && (!token_is_name(parser->token) || looking_at_added_clause(parser)))
        return STATUS_OK;
    *alias = (SyntaxAlias){.position = here(parser)};
    if (is_function && looking_at(parser, "(")) return parse_column_definitions(parser, alias);
    TRY(parse_name(parser, &alias->name));
    if (is_function && looking_at(parser, "(") && token_is_label(parser->token + 1) &&
        token_is_label(parser->token + 2))
        return parse_column_definitions(parser, alias);
    return parse_optional_name_list(parser, &alias->columns);
}

static bool strip_suffix(Text *text, const char *suffix) {
    size_t size = strlen(suffix);
    bool has_suffix =
        text->size >= size &&
        text_equal_ignoring_case((Text){text->data + text->size - size, size}, suffix);
    if (has_suffix) text->size -= size;
    return has_suffix;
}

static const char *choose_reader(Text *path) {
    static const char *const readers[][2] = {
        {".csv", "read_csv"},         {".tsv", "read_csv"},    {".txt", "read_csv"},
        {".json", "read_json"},       {".jsonl", "read_json"}, {".ndjson", "read_json"},
        {".parquet", "read_parquet"},
    };
    if (!strip_suffix(path, ".gz")) strip_suffix(path, ".zst");
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (strip_suffix(path, readers[i][0])) return readers[i][1];
    return NULL;
}

static Status parse_file(Parser *parser, SyntaxFrom *item) {
    const char *path = parser->token++->text;
    Text stem = text_of(path);
    const char *reader = choose_reader(&stem);
    if (!reader) {
        (void)error_at(parser->error, item->position, SQLSTATE_SYNTAX_ERROR,
                       "cannot tell the format of file \"%s\" from its name", path);
        return error_hint(parser->error, "Call read_csv, read_json or read_parquet. The name of a "
                                         "table takes double quotes.");
    }
    const char *slash = memrchr(stem.data, '/', stem.size);
    if (slash) stem = (Text){slash + 1, (size_t)(stem.data + stem.size - slash - 1)};
    TRY(ALLOCATED(item->alias.name = arena_copy_text(parser->arena, stem.data, stem.size)));
    item->alias.position = item->position;
    const Syntax *argument = syntax_new_string(parser, path, item->position), *call;
    TRY(ALLOCATED(argument));
    TRY(ALLOCATED(call = syntax_new_call(parser, reader, item->position, &argument, 1)));
    return LIST_APPEND(parser->arena, &item->calls, call);
}

static Status parse_function(Parser *parser, SyntaxFrom *item) {
    const Syntax *call;
    TRY(parse_primary(parser, &call));
    if (call->kind != SYNTAX_CALL && call->kind != SYNTAX_CAST)
        return malformed(parser, call->position, "expected a table or a function call in FROM");
    return LIST_APPEND(parser->arena, &item->calls, call);
}

static Status parse_functions(Parser *parser, SyntaxFrom *item) {
    item->kind = SYNTAX_FROM_FUNCTION;
    if (parser->token->kind == TOKEN_STRING) {
        TRY(parse_file(parser, item));
    } else if (skip(parser, "rows from (")) {
        do {
            TRY(parse_function(parser, item));
            if (looking_at(parser, "as"))
                return unsupported(parser, "a column definition list in ROWS FROM");
        } while (skip(parser, ","));
        TRY(expect(parser, ")"));
    } else {
        TRY(parse_function(parser, item));
    }
    item->has_ordinality = skip(parser, "with ordinality");
    return STATUS_OK;
}

static bool looking_at_function(const Parser *parser) {
    const Token *token = parser->token;
    if (token->kind == TOKEN_STRING || token_is(token, "rows from (")) return true;
    if (!token_is_label(token) || token_is(token, "only")) return false;
    if (token->word_class > WORD_COLUMN_NAME)
        return token_is(token + 1, "(") || strncmp(token->text, "current_", 8) == 0;
    while (token_is(token + 1, ".") && token_is_label(token + 2)) token += 2;
    return token_is(token + 1, "(");
}

static Status parse_enclosed_join(Parser *parser, SyntaxFrom **result) {
    TRY(parse_joined(parser, result));
    if ((*result)->kind != SYNTAX_FROM_JOIN || (*result)->alias.name) return syntax_error(parser);
    return expect(parser, ")");
}

static Status parse_source(Parser *parser, SyntaxFrom **result) {
    if (!parser->token->opens_query && skip(parser, "("))
        return parse_enclosed_join(parser, result);
    TRY(new_item(parser, SYNTAX_FROM_TABLE, result));
    SyntaxFrom *item = *result;
    item->is_lateral = skip(parser, "lateral");
    if (looking_at(parser, "(")) {
        item->kind = SYNTAX_FROM_QUERY;
        return parse_subquery(parser, &item->query);
    }
    if (looking_at_function(parser)) return parse_functions(parser, item);
    if (item->is_lateral) return syntax_error(parser);
    return parse_relation(parser, &item->table, &item->is_only);
}

static Status parse_item(Parser *parser, SyntaxFrom **result) {
    TRY(parse_source(parser, result));
    TRY(parse_optional_alias(parser, *result));
    TRY(parser_refuse(parser, "tablesample"));
    while (looking_at(parser, "match_recognize (")) {
        const SyntaxFrom *input = *result;
        TRY(new_item(parser, SYNTAX_FROM_MATCH, result));
        (*result)->input = input;
        TRY(parse_match_recognize(parser, &(*result)->match));
        TRY(parse_optional_alias(parser, *result));
    }
    return STATUS_OK;
}

static Status parse_join_kind(Parser *parser, SyntaxJoin *join) {
    join->is_natural = skip(parser, "natural");
    join->kind = skip(parser, "left")                         ? SYNTAX_JOIN_LEFT
                 : skip(parser, "right")                      ? SYNTAX_JOIN_RIGHT
                 : skip(parser, "full")                       ? SYNTAX_JOIN_FULL
                 : !join->is_natural && skip(parser, "cross") ? SYNTAX_JOIN_CROSS
                                                              : SYNTAX_JOIN_INNER;
    if (join->kind != SYNTAX_JOIN_CROSS)
        skip(parser, join->kind == SYNTAX_JOIN_INNER ? "inner" : "outer");
    return expect(parser, "join");
}

static Status parse_join_condition(Parser *parser, SyntaxJoin *join) {
    if (skip(parser, "using")) {
        TRY(parse_name_list(parser, &join->using_columns));
        return skip(parser, "as") ? parse_name(parser, &join->using_alias) : STATUS_OK;
    }
    TRY(expect(parser, "on"));
    return parse_expression(parser, &join->condition);
}

// A join that awaits its condition takes further joins as its right side: a JOIN b JOIN c ON x ON
// y.
static Status parse_joined(Parser *parser, SyntaxFrom **result) {
    TRY(context_check_stack(parser->arena->context));
    TRY(parse_item(parser, result));
    while (token_is_one_of(parser->token, "join inner left right full cross natural")) {
        SyntaxFrom *left = *result, *right;
        TRY(new_item(parser, SYNTAX_FROM_JOIN, result));
        SyntaxJoin *join = &(*result)->join;
        TRY(parse_join_kind(parser, join));
        bool has_condition = !join->is_natural && join->kind != SYNTAX_JOIN_CROSS;
        TRY(has_condition ? parse_joined(parser, &right) : parse_item(parser, &right));
        join->left = left;
        join->right = right;
        if (has_condition) TRY(parse_join_condition(parser, join));
    }
    return STATUS_OK;
}

Status parse_from_list(Parser *parser, SyntaxFromList *list) {
    do {
        SyntaxFrom *item;
        TRY(parse_joined(parser, &item));
        TRY(LIST_APPEND(parser->arena, list, item));
    } while (skip(parser, ","));
    return STATUS_OK;
}

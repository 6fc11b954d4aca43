// Picks a statement's rule by its first word, and holds the rules that are short.
#include "syntax/grammar/grammar.h"

static Status parse_nothing(Parser *parser, SyntaxStatement *statement) { return STATUS_OK; }

static Status parse_statement_name(Parser *parser, SyntaxStatement *statement) {
    return parse_name(parser, &statement->name);
}

static Status parse_name_or_all(Parser *parser, SyntaxStatement *statement) {
    return skip(parser, "all") ? STATUS_OK : parse_name(parser, &statement->name);
}

static Status parse_release(Parser *parser, SyntaxStatement *statement) {
    if (next_token(parser)->kind != TOKEN_END) skip(parser, "savepoint");
    return parse_name(parser, &statement->name);
}

static Status parse_deallocate(Parser *parser, SyntaxStatement *statement) {
    if (next_token(parser)->kind != TOKEN_END) skip(parser, "prepare");
    return parse_name_or_all(parser, statement);
}

static Status parse_discard(Parser *parser, SyntaxStatement *statement) {
    statement->name = looking_at(parser, "temporary") ? "temp" : parser->token->text;
    if (!skip_one_of(parser, "all plans sequences temp temporary")) return syntax_error(parser);
    return STATUS_OK;
}

static Status parse_backup(Parser *parser, SyntaxStatement *statement) {
    TRY(expect(parser, "to"));
    return parse_string(parser, &statement->name);
}

// Options in parentheses, or else any of `words` with none.
static Status parse_leading_options(Parser *parser, const char *words, SyntaxOptionList *options) {
    if (looking_at(parser, "(") && !parser->token->opens_query) TRY(parse_options(parser, options));
    while (skip_one_of(parser, words))
        TRY(parser_add_option(parser, options, parser->token[-1].text, NULL));
    LIST_EACH (option, *options)
        if (name_equal(option->name, "analyse")) option->name = "analyze";
    return STATUS_OK;
}

static Status parse_explain(Parser *parser, SyntaxStatement *statement) {
    SyntaxExplain *explain = &statement->explain;
    TRY(parse_leading_options(parser, "analyze analyse verbose", &explain->options));
    if (skip(parser, "maintenance")) return parse_qualified_name(parser, &explain->view);
    if (!token_starts_query(parser->token) &&
        !token_is_one_of(parser->token,
                         "insert update delete merge create refresh execute declare"))
        return syntax_error(parser);
    return parse_inner_statement(parser, &explain->statement);
}

static Status parse_upkeep(Parser *parser, SyntaxStatement *statement) {
    SyntaxUpkeep *upkeep = &statement->upkeep;
    bool is_vacuum = statement->kind == SYNTAX_STATEMENT_VACUUM;
    TRY(parse_leading_options(parser, is_vacuum ? "full freeze verbose analyze analyse" : "verbose",
                              &upkeep->options));
    for (bool has_more = parser->token->kind != TOKEN_END; has_more; has_more = skip(parser, ",")) {
        SyntaxName table;
        bool is_only;
        NameList columns = {0}; // Statistics are gathered for all columns at once.
        TRY(parse_relation(parser, &table, &is_only));
        TRY(parse_optional_name_list(parser, &columns));
        TRY(LIST_APPEND(parser->arena, &upkeep->tables, table));
    }
    return STATUS_OK;
}

static Status parse_refresh(Parser *parser, SyntaxStatement *statement) {
    TRY(expect(parser, "materialized view"));
    skip(parser, "concurrently"); // A refresh never blocks readers.
    TRY(LIST_NEW(parser->arena, &statement->upkeep.tables, 1));
    TRY(parse_qualified_name(parser, statement->upkeep.tables.items));
    statement->upkeep.has_no_data = skip_with_no_data(parser);
    return STATUS_OK;
}

static Status parse_subscribe(Parser *parser, SyntaxStatement *statement) {
    SyntaxSubscribe *subscribe = &statement->subscribe;
    skip(parser, "to");
    TRY(parse_qualified_name(parser, &subscribe->view));
    TRY(parse_optional_with_options(parser, &subscribe->options));
    TRY(parse_optional_clause(parser, "after", &subscribe->after));
    return parse_optional_with_options(parser, &subscribe->options);
}

static Status parse_held_statement(Parser *parser, const char *words, SyntaxDeclare *declare) {
    const Token *first = parser->token;
    if (!token_starts_query(first) && !token_is_one_of(first, words)) return syntax_error(parser);
    TRY(parse_inner_statement(parser, &declare->statement));
    return parser_copy_source(parser, first, &declare->sql);
}

static Status parse_declare(Parser *parser, SyntaxStatement *statement) {
    SyntaxDeclare *declare = &statement->declare;
    TRY(parse_name(parser, &statement->name));
    do {
        TRY(parser_refuse(parser, "scroll"));
        declare->is_binary |= looking_at(parser, "binary");
    } while (skip_one_of(parser, "binary insensitive asensitive") || skip(parser, "no scroll"));
    TRY(expect(parser, "cursor"));
    declare->is_held = !skip(parser, "without hold") && skip(parser, "with hold");
    TRY(expect(parser, "for"));
    return parse_held_statement(parser, "subscribe", declare);
}

static Status parse_fetch(Parser *parser, SyntaxStatement *statement) {
    SyntaxFetch *fetch = &statement->fetch;
    *fetch = (SyntaxFetch){.count = 1, .is_move = token_is(parser->token - 1, "move")};
    if (next_token(parser)->kind != TOKEN_END && !skip(parser, "next")) {
        skip(parser, "forward");
        if (token_is_one_of(parser->token, "prior first last absolute relative backward -") &&
            next_token(parser)->kind != TOKEN_END)
            return unsupported(parser, "moving a cursor other than forward");
        if (skip(parser, "all"))
            fetch->count = INT64_MAX;
        else if (parser->token->kind == TOKEN_INTEGER || looking_at(parser, "+"))
            TRY(parse_integer(parser, 0, INT64_MAX, &fetch->count));
    }
    skip_one_of(parser, "from in");
    return parse_name(parser, &statement->name);
}

static Status parse_prepare(Parser *parser, SyntaxStatement *statement) {
    if (looking_at(parser, "transaction") && parser->token[1].kind == TOKEN_STRING)
        return unsupported(parser, "two-phase commit");
    TRY(parse_name(parser, &statement->name));
    if (skip(parser, "(")) {
        do {
            SyntaxType type;
            TRY(parse_type(parser, &type));
            TRY(LIST_APPEND(parser->arena, &statement->declare.parameter_types, type));
        } while (skip(parser, ","));
        TRY(expect(parser, ")"));
    }
    TRY(expect(parser, "as"));
    TRY(parse_held_statement(parser, "insert update delete merge", &statement->declare));
    parser->parameter_count = 0; // They are the prepared statement's, and not those of PREPARE.
    return STATUS_OK;
}

static Status parse_execute(Parser *parser, SyntaxStatement *statement) {
    TRY(parse_name(parser, &statement->name));
    return looking_at(parser, "(") ? parse_enclosed_list(parser, &statement->arguments) : STATUS_OK;
}

// There is no LISTEN, but connection pools send this to reset a session.
static Status parse_unlisten(Parser *parser, SyntaxStatement *statement) {
    const char *channel;
    statement->name = "channels";
    return skip(parser, "*") ? STATUS_OK : parse_name(parser, &channel);
}

static const struct {
    const char *word;
    SyntaxStatementKind kind;
    StatementRule *parse;
} rules[] = {
    {"abort", SYNTAX_STATEMENT_ROLLBACK, parse_commit},
    {"alter", SYNTAX_STATEMENT_ALTER, parse_alter},
    {"analyse", SYNTAX_STATEMENT_ANALYZE, parse_upkeep},
    {"analyze", SYNTAX_STATEMENT_ANALYZE, parse_upkeep},
    {"backup", SYNTAX_STATEMENT_BACKUP, parse_backup},
    {"begin", SYNTAX_STATEMENT_BEGIN, parse_begin},
    {"checkpoint", SYNTAX_STATEMENT_CHECKPOINT, parse_nothing},
    {"close", SYNTAX_STATEMENT_CLOSE, parse_name_or_all},
    {"comment", SYNTAX_STATEMENT_COMMENT, parse_comment},
    {"commit", SYNTAX_STATEMENT_COMMIT, parse_commit},
    {"copy", SYNTAX_STATEMENT_COPY, parse_copy},
    {"create", SYNTAX_STATEMENT_CREATE_TABLE, parse_create},
    {"deallocate", SYNTAX_STATEMENT_DEALLOCATE, parse_deallocate},
    {"declare", SYNTAX_STATEMENT_DECLARE, parse_declare},
    {"discard", SYNTAX_STATEMENT_DISCARD, parse_discard},
    {"drop", SYNTAX_STATEMENT_DROP, parse_drop},
    {"end", SYNTAX_STATEMENT_COMMIT, parse_commit},
    {"execute", SYNTAX_STATEMENT_EXECUTE, parse_execute},
    {"explain", SYNTAX_STATEMENT_EXPLAIN, parse_explain},
    {"fetch", SYNTAX_STATEMENT_FETCH, parse_fetch},
    {"lock", SYNTAX_STATEMENT_LOCK, parse_lock},
    {"move", SYNTAX_STATEMENT_FETCH, parse_fetch},
    {"prepare", SYNTAX_STATEMENT_PREPARE, parse_prepare},
    {"refresh", SYNTAX_STATEMENT_REFRESH, parse_refresh},
    {"release", SYNTAX_STATEMENT_RELEASE, parse_release},
    {"reset", SYNTAX_STATEMENT_RESET, parse_setting_reference},
    {"rollback", SYNTAX_STATEMENT_ROLLBACK, parse_rollback},
    {"savepoint", SYNTAX_STATEMENT_SAVEPOINT, parse_statement_name},
    {"set", SYNTAX_STATEMENT_SET, parse_set},
    {"show", SYNTAX_STATEMENT_SHOW, parse_setting_reference},
    {"start", SYNTAX_STATEMENT_BEGIN, parse_begin},
    {"subscribe", SYNTAX_STATEMENT_SUBSCRIBE, parse_subscribe},
    {"truncate", SYNTAX_STATEMENT_TRUNCATE, parse_truncate},
    {"unlisten", SYNTAX_STATEMENT_DISCARD, parse_unlisten},
    {"vacuum", SYNTAX_STATEMENT_VACUUM, parse_upkeep},
};

static Status parse_query_statement(Parser *parser, bool may_create, SyntaxStatement *statement) {
    SyntaxCreateTable table = {0};
    parser->into = may_create ? &table : NULL;
    Status status = parse_query_or_write(parser, &table.query);
    parser->into = NULL;
    if (table.name.name) {
        statement->kind = SYNTAX_STATEMENT_CREATE_TABLE;
        statement->create_table = table;
    } else {
        statement->kind = SYNTAX_STATEMENT_QUERY;
        statement->query = table.query;
    }
    return status;
}

static Status parse_by_first_word(Parser *parser, bool is_whole, SyntaxStatement *statement) {
    if (token_starts_query(parser->token) ||
        token_is_one_of(parser->token, "insert update delete merge values ("))
        return parse_query_statement(parser, is_whole, statement);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!skip(parser, rules[i].word)) continue;
        statement->kind = rules[i].kind;
        return rules[i].parse(parser, statement);
    }
    if (token_is_one_of(parser->token, "call cluster do grant import listen load "
                                       "notify reassign reindex revoke security"))
        return parser_refuse_from(parser, parser->token);
    return syntax_error(parser);
}

static Status parse_any_statement(Parser *parser, bool is_whole, const SyntaxStatement **result) {
    SyntaxStatement *statement;
    TRY(ARENA_NEW(parser->arena, statement, 1));
    *result = statement;
    statement->position = here(parser);
    if (parser->token->kind == TOKEN_END) return STATUS_OK;
    TRY(parse_by_first_word(parser, is_whole, statement));
    statement->parameter_count = parser->parameter_count;
    return STATUS_OK;
}

Status parse_inner_statement(Parser *parser, const SyntaxStatement **result) {
    return parse_any_statement(parser, false, result);
}

Status parse_whole_statement(Parser *parser, const SyntaxStatement **result) {
    return parse_any_statement(parser, true, result);
}

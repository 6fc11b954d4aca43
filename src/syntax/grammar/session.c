// Transactions and settings.
#include "syntax/grammar/grammar.h"

static Status parse_isolation(Parser *parser, SyntaxIsolation *isolation) {
    if (skip(parser, "serializable"))
        *isolation = SYNTAX_SERIALIZABLE;
    else if (skip(parser, "repeatable read"))
        *isolation = SYNTAX_REPEATABLE_READ;
    else if (skip(parser, "read committed") || skip(parser, "read uncommitted"))
        *isolation = SYNTAX_READ_COMMITTED;
    else
        return syntax_error(parser);
    return STATUS_OK;
}

static Status parse_modes(Parser *parser, SyntaxTransaction *transaction) {
    do {
        if (skip(parser, "isolation level")) {
            TRY(parse_isolation(parser, &transaction->isolation));
        } else if (skip(parser, "read")) {
            transaction->is_read_only = skip(parser, "only");
            transaction->is_read_write = !transaction->is_read_only;
            if (transaction->is_read_write) TRY(expect(parser, "write"));
        } else if (!skip(parser, "deferrable") && !skip(parser, "not deferrable")) {
            return syntax_error(parser);
        }
    } while (skip(parser, ",") || parser->token->kind != TOKEN_END);
    return STATUS_OK;
}

Status parse_begin(Parser *parser, SyntaxStatement *statement) {
    statement->transaction.is_start = token_is(parser->token - 1, "start");
    if (statement->transaction.is_start)
        TRY(expect(parser, "transaction"));
    else
        skip_one_of(parser, "work transaction");
    if (parser->token->kind == TOKEN_END) return STATUS_OK;
    return parse_modes(parser, &statement->transaction);
}

Status parse_commit(Parser *parser, SyntaxStatement *statement) {
    if (looking_at(parser, "prepared")) return unsupported(parser, "two-phase commit");
    skip_one_of(parser, "work transaction");
    statement->transaction.is_chained = !skip(parser, "and no chain") && skip(parser, "and chain");
    return STATUS_OK;
}

Status parse_rollback(Parser *parser, SyntaxStatement *statement) {
    TRY(parse_commit(parser, statement));
    if (statement->transaction.is_chained || !skip(parser, "to")) return STATUS_OK;
    statement->kind = SYNTAX_STATEMENT_ROLLBACK_TO;
    if (next_token(parser)->kind != TOKEN_END) skip(parser, "savepoint");
    return parse_name(parser, &statement->name);
}

// Returns the setting that a phrase of the standard stands for, or NULL.
static const char *skip_setting_phrase(Parser *parser) {
    if (skip(parser, "time zone")) return "timezone";
    if (skip(parser, "transaction isolation level")) return "transaction_isolation";
    return skip(parser, "session authorization") ? "session_authorization" : NULL;
}

static Status parse_setting_name(Parser *parser, const char **name) {
    TRY(parse_name(parser, name));
    if (!skip(parser, ".")) return STATUS_OK;
    const char *member;
    TRY(parse_label(parser, &member));
    return ALLOCATED(*name = arena_format(parser->arena, "%s.%s", *name, member));
}

static Status parse_setting_values(Parser *parser, NameList *values) {
    if (skip(parser, "default")) return STATUS_OK;
    do {
        const char *value;
        TRY(parse_option_value(parser, &value));
        TRY(LIST_APPEND(parser->arena, values, value));
    } while (skip(parser, ","));
    return STATUS_OK;
}

Status parse_set(Parser *parser, SyntaxStatement *statement) {
    const Token *verb = parser->token - 1;
    bool is_for_session = skip(parser, "session characteristics as");
    bool is_local = skip(parser, "local");
    if (!is_local && !looking_at(parser, "session authorization")) skip(parser, "session");
    TRY(parser_refuse(parser, "transaction snapshot"));
    if (is_for_session || looking_at(parser, "transaction")) {
        statement->kind = SYNTAX_STATEMENT_SET_TRANSACTION;
        statement->transaction.is_for_session = is_for_session;
        TRY(expect(parser, "transaction"));
        return parse_modes(parser, &statement->transaction);
    }
    SyntaxSetting *setting = &statement->setting;
    setting->is_local = is_local;
    if (skip(parser, "time zone")) {
        setting->name = "timezone";
        if (skip(parser, "local")) return STATUS_OK;
        if (looking_at(parser, "interval")) return unsupported(parser, "an interval as time zone");
    } else if (token_is_one_of(next_token(parser), "to = . from")) {
        TRY(parse_setting_name(parser, &setting->name));
        TRY(parser_refuse(parser, "from current"));
        if (!skip(parser, "=")) TRY(expect(parser, "to"));
    } else if (skip(parser, "names")) {
        setting->name = "client_encoding";
        if (parser->token->kind == TOKEN_END) return STATUS_OK;
    } else if (skip(parser, "schema")) {
        setting->name = "search_path";
    } else if (token_is_one_of(parser->token, "role session constraints xml catalog")) {
        return parser_refuse_from(parser, verb);
    } else {
        TRY(parse_setting_name(parser, &setting->name));
        return expect(parser, "to");
    }
    return parse_setting_values(parser, &setting->values);
}

Status parse_setting_reference(Parser *parser, SyntaxStatement *statement) {
    if (skip(parser, "all")) return STATUS_OK;
    statement->setting.name = skip_setting_phrase(parser);
    if (statement->setting.name) return STATUS_OK;
    return parse_setting_name(parser, &statement->setting.name);
}

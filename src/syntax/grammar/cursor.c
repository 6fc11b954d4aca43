#include "syntax/grammar/cursor.h"

#include "syntax/grammar/grammar.h"

enum { MAX_STATEMENT_SIZE = 1 << 30, QUOTED_TOKEN_SIZE = 60, TOKENS_BETWEEN_CHECKS = 1 << 16 };

static Text source_of(const Parser *parser, const Token *token) {
    return (Text){parser->sql.data + token->start, token->end - token->start};
}

static Status fail_near(Parser *parser, const Token *token, const char *problem) {
    Text text = source_of(parser, token);
    if (text.size == 0)
        return error_at(parser->error, token->start + 1, SQLSTATE_SYNTAX_ERROR,
                        "%s at end of input", problem);
    text.size = text_valid_utf8_prefix((Text){text.data, MIN(text.size, QUOTED_TOKEN_SIZE)});
    return error_at(parser->error, token->start + 1, SQLSTATE_SYNTAX_ERROR,
                    "%s at or near \"%.*s\"", problem, TEXT_ARGUMENTS(text));
}

static const char *describe_unterminated(Text text) {
    if (text.data[0] == '/') return "unterminated /* comment";
    if (text.data[0] == '$') return "unterminated dollar-quoted string";
    bool is_name = text.data[0] == '"' || (ascii_lower(text.data[0]) == 'u' && text.data[2] == '"');
    return is_name ? "unterminated quoted identifier" : "unterminated quoted string";
}

static Status fill_word(Parser *parser, Token *token) {
    char *folded;
    TRY(ARENA_TAKE(parser->arena, folded, token->size + 1));
    for (uint32_t i = 0; i < token->size; i++) folded[i] = ascii_lower(token->text[i]);
    folded[token->size] = '\0';
    token->text = folded;
    token->first = folded[0];
    token->word_class = (uint8_t)word_classify((Text){folded, token->size});
    return STATUS_OK;
}

static Status fill_quoted(Parser *parser, Token *token) {
    Text contents;
    if (lexer_decode(parser->arena, source_of(parser, token), &contents) != STATUS_OK) {
        parser->error->position = token->start + 1;
        return STATUS_FAILED;
    }
    if (contents.size == 0 && token->kind == TOKEN_QUOTED_NAME)
        return fail_near(parser, token, "zero-length delimited identifier");
    token->text = contents.data;
    token->size = (uint32_t)contents.size;
    return STATUS_OK;
}

static Status fill_token(Parser *parser, Lexeme lexeme, Token *token) {
    *token = (Token){.text = parser->sql.data + lexeme.start,
                     .size = (uint32_t)(lexeme.end - lexeme.start),
                     .start = (uint32_t)lexeme.start,
                     .end = (uint32_t)lexeme.end,
                     .kind = (uint8_t)lexeme.kind};
    switch (lexeme.kind) {
    case TOKEN_WORD: return fill_word(parser, token);
    case TOKEN_STRING:
    case TOKEN_QUOTED_NAME: return fill_quoted(parser, token);
    case TOKEN_OPERATOR:
    case TOKEN_PUNCTUATION: token->first = token->text[0]; return STATUS_OK;
    case TOKEN_JUNK: return fail_near(parser, token, "trailing junk after numeric literal");
    case TOKEN_UNTERMINATED:
        return fail_near(parser, token, describe_unterminated(source_of(parser, token)));
    default: return STATUS_OK;
    }
}

bool token_starts_query(const Token *token) {
    return token->opens_query || token_is(token, "select") || token_is(token, "with") ||
           token_is(token, "values (") || token_is(token, "table");
}

// ((SELECT 1) UNION SELECT 2) holds a query, but ((SELECT 1) + 2) does not.
static bool holds_query(const Token *open) {
    const Token *first = open + 1;
    if (!first->opens_query) return token_starts_query(first);
    return first->partner == 0 ||
           token_is_one_of(first + first->partner + 1,
                           ") union intersect except order limit offset fetch for");
}

// Goes backward, so that inner parentheses are settled first. Closing parentheses that wait for
// their partners form a stack, linked through `partner`.
static void pair_parentheses(Token *tokens, uint32_t count) {
    uint32_t waiting = 0;
    for (uint32_t i = count; i-- > 0;) {
        if (tokens[i].first == ')') {
            tokens[i].partner = waiting;
            waiting = i;
        } else if (tokens[i].first == '(') {
            if (waiting > 0) {
                tokens[i].partner = waiting - i;
                waiting = tokens[waiting].partner;
            }
            tokens[i].opens_query = holds_query(&tokens[i]);
        }
    }
}

static Status check_encoding(Parser *parser, size_t start, size_t end) {
    size_t bad = start + text_valid_utf8_prefix((Text){parser->sql.data + start, end - start});
    if (bad == end) return STATUS_OK;
    return error_at(parser->error, (Position)bad + 1, SQLSTATE_INVALID_ENCODING,
                    "invalid byte sequence for encoding \"UTF8\": 0x%02x",
                    (uint8_t)parser->sql.data[bad]);
}

Status parser_start(Parser *parser, Arena *arena, Text sql, size_t *offset, Buffer *tokens) {
    *parser = (Parser){.arena = arena, .error = arena_error(arena), .sql = sql};
    if (sql.size > MAX_STATEMENT_SIZE)
        return error_set(parser->error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
                         "SQL text is longer than the limit of 1 GB");
    uint32_t count = 0;
    Lexeme lexeme = {.end = *offset};
    do {
        lexeme = lexer_scan(sql, lexeme.end);
        if (lexeme.kind == TOKEN_PUNCTUATION && sql.data[lexeme.start] == ';') {
            if (count == 0) continue;
            lexeme.kind = TOKEN_END;
        }
        Token *token = (Token *)buffer_extend(tokens, sizeof(Token));
        TRY(ALLOCATED(token));
        TRY(fill_token(parser, lexeme, token));
        if (++count % TOKENS_BETWEEN_CHECKS == 0) TRY(context_check_interrupt(arena->context));
    } while (lexeme.kind != TOKEN_END);
    TRY(check_encoding(parser, *offset, lexeme.end));
    *offset = lexeme.end;
    parser->token = (Token *)tokens->data;
    pair_parentheses(parser->token, count);
    return STATUS_OK;
}

// Returns the end of the phrase's first word if the token is that word, and otherwise NULL.
static inline const char *match_word(const Token *token, const char *phrase) {
    if (token->first != phrase[0]) return NULL;
    for (uint32_t i = 1; i < token->size; i++)
        if (token->text[i] != phrase[i]) return NULL;
    const char *end = phrase + token->size;
    return *end == '\0' || *end == ' ' ? end : NULL;
}

uint32_t phrase_match(const Token *token, const char *phrase) {
    for (uint32_t count = 1;; count++, token++, phrase++) {
        phrase = match_word(token, phrase);
        if (!phrase) return 0;
        if (*phrase == '\0') return count;
    }
}

bool token_is_one_of(const Token *token, const char *words) {
    if (token->first == 0) return false;
    for (const char *word = words; (word = strchr(word, token->first)); word++)
        if ((word == words || word[-1] == ' ') && match_word(token, word)) return true;
    return false;
}

static void copy_upper_case(char *target, size_t capacity, Text text) {
    size_t size = MIN(text.size, capacity - 1);
    for (size_t i = 0; i < size; i++) target[i] = ascii_upper(text.data[i]);
    target[text_valid_utf8_prefix((Text){target, size})] = '\0';
}

void parser_describe_mismatch(Parser *parser, const char *expected) {
    for (const char *end; expected && (end = match_word(parser->token, expected));) {
        expected = end + 1;
        parser->token++;
    }
    (void)fail_near(parser, parser->token, "syntax error");
    if (!expected) return;
    char shown[QUOTED_TOKEN_SIZE];
    copy_upper_case(shown, sizeof shown, text_of(expected));
    const char *quote = ascii_is_letter(shown[0]) ? "" : "\"";
    (void)error_hint(parser->error, "Expected %s%s%s.", quote, shown, quote);
}

static Status refuse_words(Parser *parser, Position position, Text words) {
    char shown[QUOTED_TOKEN_SIZE];
    copy_upper_case(shown, sizeof shown, words);
    return error_at(parser->error, position, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported",
                    shown);
}

Status parser_refuse(Parser *parser, const char *phrase) {
    if (!looking_at(parser, phrase)) return STATUS_OK;
    return refuse_words(parser, here(parser), text_of(phrase));
}

Status parser_refuse_from(Parser *parser, const Token *first) {
    Text words = {parser->sql.data + first->start, parser->token->end - first->start};
    return refuse_words(parser, first->start + 1, words);
}

Status parse_name(Parser *parser, const char **name) {
    if (token_is_name(parser->token) || parser->token->kind != TOKEN_WORD)
        return parse_label(parser, name);
    parser_describe_mismatch(parser, NULL);
    return error_hint(parser->error, "To use this reserved word as a name, write \"%s\" in quotes.",
                      parser->token->text);
}

Status parse_label(Parser *parser, const char **label) {
    if (!token_is_label(parser->token)) return syntax_error(parser);
    *label = parser->token++->text;
    return STATUS_OK;
}

Status parse_string(Parser *parser, const char **text) {
    if (parser->token->kind != TOKEN_STRING) return syntax_error(parser);
    *text = parser->token++->text;
    return STATUS_OK;
}

// Every database name reaches the one database, so a third part in front says nothing.
Status parse_qualified_name(Parser *parser, SyntaxName *name) {
    *name = (SyntaxName){.position = here(parser)};
    TRY(parse_name(parser, &name->name));
    for (int part_count = 1; skip(parser, "."); part_count++) {
        if (part_count == 3)
            return malformed(parser, name->position,
                             "improper qualified name (too many dotted names)");
        name->schema = name->name;
        TRY(parse_label(parser, &name->name));
    }
    return STATUS_OK;
}

Status parse_name_list(Parser *parser, NameList *names) {
    TRY(expect(parser, "("));
    do {
        const char *name;
        TRY(parse_name(parser, &name));
        TRY(LIST_APPEND(parser->arena, names, name));
    } while (skip(parser, ","));
    return expect(parser, ")");
}

Status parse_optional_name_list(Parser *parser, NameList *names) {
    return looking_at(parser, "(") ? parse_name_list(parser, names) : STATUS_OK;
}

Status parse_integer(Parser *parser, int64_t low, int64_t high, int64_t *value) {
    bool is_negative = !skip(parser, "+") && skip(parser, "-");
    if (parser->token->kind != TOKEN_INTEGER) return syntax_error(parser);
    const Syntax *number;
    TRY(parse_number(parser, &number));
    *value = number->kind != SYNTAX_INTEGER ? 0 : is_negative ? -number->integer : number->integer;
    if (number->kind == SYNTAX_INTEGER && *value >= low && *value <= high) return STATUS_OK;
    parser->token--;
    return fail_near(parser, parser->token, "number out of range");
}

Status parser_copy_source(Parser *parser, const Token *first, const char **sql) {
    size_t size = parser->token[-1].end - first->start;
    return ALLOCATED(*sql = arena_copy_text(parser->arena, parser->sql.data + first->start, size));
}

// syntax/grammar/cursor.h: the tokens of one statement, and the steps that all rules take on them.
// - The statement is cut into tokens before it is parsed, so rules look ahead and never go back.
// - The last token is TOKEN_END, and no rule moves past it.
// - A phrase is lower-case keywords or symbols with single spaces between: "if not exists", "( )".
#pragma once

#include "syntax/lexer.h"
#include "syntax/parser.h"

typedef struct {
    const char *text; // Terminated for a word, which is folded, and for what was quoted.
    uint32_t size;
    uint32_t start, end; // In the SQL text.
    uint32_t partner;    // Of an opening parenthesis: how many tokens later it closes, or zero.
    uint8_t kind;        // A TokenKind.
    uint8_t word_class;  // A WordClass.
    char first;          // The first byte of a word or symbol, and otherwise zero.
    bool opens_query;    // A parenthesis that holds a whole query, and not just a value with one.
} Token;

typedef struct {
    Arena *arena;
    Error *error;
    Text sql;
    Token *token;
    uint32_t parameter_count;
    bool has_question_marks;
    uint32_t select_depth; // How many SELECTs are open.
    // Where SELECT INTO puts its table. NULL where it is not allowed.
    SyntaxCreateTable *into;
} Parser;

// Cuts the statement at `*offset` into `tokens`, and moves `*offset` past its semicolon.
Status parser_start(Parser *parser, Arena *arena, Text sql, size_t *offset, Buffer *tokens);

// How many tokens the phrase takes, or zero if they differ from it.
uint32_t phrase_match(const Token *token, const char *phrase);
// `words` has single spaces between the alternatives.
bool token_is_one_of(const Token *token, const char *words);

static inline bool token_is(const Token *token, const char *phrase) {
    return token->first == phrase[0] && phrase_match(token, phrase) > 0;
}
static inline bool looking_at(const Parser *parser, const char *phrase) {
    return token_is(parser->token, phrase);
}

static inline bool skip(Parser *parser, const char *phrase) {
    if (parser->token->first != phrase[0]) return false;
    uint32_t count = phrase_match(parser->token, phrase);
    parser->token += count;
    return count > 0;
}
static inline bool skip_one_of(Parser *parser, const char *words) {
    bool is_there = token_is_one_of(parser->token, words);
    parser->token += is_there;
    return is_there;
}

static inline Position here(const Parser *parser) { return parser->token->start + 1; }
static inline const Token *next_token(const Parser *parser) {
    return parser->token + (parser->token->kind != TOKEN_END);
}

void parser_describe_mismatch(Parser *parser, const char *expected);
static inline Status syntax_error(Parser *parser) {
    parser_describe_mismatch(parser, NULL);
    return STATUS_FAILED;
}
static inline Status expect(Parser *parser, const char *phrase) {
    if (LIKELY(skip(parser, phrase))) return STATUS_OK;
    parser_describe_mismatch(parser, phrase);
    return STATUS_FAILED;
}
// For a rule of the grammar that the tokens break, though they are in a possible order.
static inline Status malformed(Parser *parser, Position position, const char *message) {
    return error_at(parser->error, position, SQLSTATE_SYNTAX_ERROR, "%s", message);
}
static inline Status unsupported(Parser *parser, const char *feature) {
    return error_at(parser->error, here(parser), SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "%s is not supported", feature);
}
// Fails with 0A000 if the phrase is next.
Status parser_refuse(Parser *parser, const char *phrase);
// Fails with 0A000, naming the words from `first` to the current one.
Status parser_refuse_from(Parser *parser, const Token *first);

static inline bool token_is_label(const Token *token) {
    return token->kind == TOKEN_WORD || token->kind == TOKEN_QUOTED_NAME;
}
static inline bool token_is_name(const Token *token) {
    return token_is_label(token) && token->word_class <= WORD_COLUMN_NAME;
}
bool token_starts_query(const Token *token);

Status parse_name(Parser *parser, const char **name);
Status parse_label(Parser *parser, const char **label); // Reserved words too.
Status parse_string(Parser *parser, const char **text);
Status parse_qualified_name(Parser *parser, SyntaxName *name);
Status parse_name_list(Parser *parser, NameList *names);          // In parentheses.
Status parse_optional_name_list(Parser *parser, NameList *names); // If a parenthesis is next.
Status parse_integer(Parser *parser, int64_t low, int64_t high, int64_t *value); // With any sign.

// Copies the SQL from `first` to the last token taken.
Status parser_copy_source(Parser *parser, const Token *first, const char **sql);

// syntax/lexer.h: cuts SQL text into tokens by PostgreSQL's rules, and decodes their contents.
// Scanning never allocates or fails: what is malformed becomes a token that says so.
#pragma once

#include "base/arena.h"
#include "base/text.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_BIT_STRING,
    TOKEN_INTEGER,
    TOKEN_NUMBER,
    TOKEN_PARAMETER,
    TOKEN_OPERATOR,
    TOKEN_PUNCTUATION,
    TOKEN_UNTERMINATED, // A quote or comment that runs to the end of the text.
    TOKEN_JUNK,         // A number that runs into a word.
} TokenKind;

typedef struct {
    TokenKind kind;
    size_t start, end;
} Lexeme;

// The first token at or after `offset`.
Lexeme lexer_scan(Text sql, size_t offset);

// The terminated contents of a TOKEN_STRING or TOKEN_QUOTED_NAME. Errors have no position.
Status lexer_decode(Arena *arena, Text token, Text *contents);

// Where a word can stand as a name.
typedef enum {
    WORD_FREE,
    WORD_COLUMN_NAME,   // Anywhere but as the name of a function or type.
    WORD_FUNCTION_NAME, // Only as the name of a function or type.
    WORD_RESERVED,      // Only after AS or a dot.
} WordClass;

WordClass word_classify(Text lower_case);

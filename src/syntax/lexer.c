#include "syntax/lexer.h"

#include "syntax/parser.h"

enum { UNTERMINATED = 0 }; // No token ends at offset zero.

static inline char byte_at(Text sql, size_t at) { return (char)(at < sql.size ? sql.data[at] : 0); }

static inline bool starts_word(char c) { return ascii_is_letter(c) || c == '_' || (c & 0x80); }
static inline bool continues_tag(char c) { return starts_word(c) || ascii_is_digit(c); }
static inline bool continues_word(char c) { return continues_tag(c) || c == '$'; }

static inline bool is_operator_byte(char c) {
    switch (c) {
    case '+':
    case '-':
    case '*':
    case '/':
    case '<':
    case '>':
    case '=':
    case '~':
    case '!':
    case '@':
    case '#':
    case '%':
    case '^':
    case '&':
    case '|':
    case '`': return true;
    default: return false;
    }
}

static inline bool has_pair(Text sql, size_t at, const char *pair) {
    return byte_at(sql, at) == pair[0] && byte_at(sql, at + 1) == pair[1];
}

static size_t skip_line(Text sql, size_t at) {
    while (at < sql.size && sql.data[at] != '\n' && sql.data[at] != '\r') at++;
    return at;
}

static size_t skip_block_comment(Text sql, size_t at) {
    size_t depth = 0;
    while (at < sql.size) {
        if (has_pair(sql, at, "/*")) {
            depth++;
            at += 2;
        } else if (has_pair(sql, at, "*/")) {
            at += 2;
            if (--depth == 0) return at;
        } else {
            at++;
        }
    }
    return UNTERMINATED;
}

// A string goes on at a quote that follows it across a line end. Returns that quote's offset.
static size_t find_continuation(Text sql, size_t at) {
    bool has_line_end = false;
    for (;;) {
        char c = byte_at(sql, at);
        if (has_pair(sql, at, "--")) {
            at = skip_line(sql, at);
        } else if (ascii_is_space(c)) {
            has_line_end |= c == '\n' || c == '\r';
            at++;
        } else {
            return c == '\'' && has_line_end ? at : UNTERMINATED;
        }
    }
}

static size_t skip_quoted(Text sql, size_t at, bool has_escapes) {
    char quote = sql.data[at];
    for (at++; at < sql.size; at++) {
        if (sql.data[at] == '\\' && has_escapes) {
            at++;
        } else if (sql.data[at] == quote) {
            if (byte_at(sql, ++at) == quote) continue;
            size_t resumed = quote == '\'' ? find_continuation(sql, at) : UNTERMINATED;
            if (resumed == UNTERMINATED) return at;
            at = resumed;
        }
    }
    return UNTERMINATED;
}

static Lexeme quoted(Text sql, TokenKind kind, size_t start, size_t end) {
    return end == UNTERMINATED ? (Lexeme){TOKEN_UNTERMINATED, start, sql.size}
                               : (Lexeme){kind, start, end};
}

static Lexeme scan_word(Text sql, size_t start) {
    char first = ascii_lower(sql.data[start]), second = byte_at(sql, start + 1);
    if (second == '\'' && (first == 'e' || first == 'n'))
        return quoted(sql, TOKEN_STRING, start, skip_quoted(sql, start + 1, first == 'e'));
    if (second == '\'' && (first == 'b' || first == 'x'))
        return quoted(sql, TOKEN_BIT_STRING, start, skip_quoted(sql, start + 1, false));
    if (second == '&' && first == 'u') {
        char quote = byte_at(sql, start + 2);
        if (quote == '\'' || quote == '"')
            return quoted(sql, quote == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING, start,
                          skip_quoted(sql, start + 2, false));
    }
    size_t end = start + 1;
    while (end < sql.size && continues_word(sql.data[end])) end++;
    return (Lexeme){TOKEN_WORD, start, end};
}

static bool is_digit_in(char c, int base) {
    if (ascii_is_digit(c)) return c - '0' < base;
    return base == 16 && ascii_lower(c) >= 'a' && ascii_lower(c) <= 'f';
}

static size_t skip_digits(Text sql, size_t at, int base) {
    for (;; at++) {
        char c = byte_at(sql, at);
        if (!is_digit_in(c, base) && !(c == '_' && is_digit_in(byte_at(sql, at + 1), base)))
            return at;
    }
}

static Lexeme finish_number(Text sql, TokenKind kind, size_t start, size_t end) {
    if (!continues_tag(byte_at(sql, end))) return (Lexeme){kind, start, end};
    while (continues_word(byte_at(sql, end))) end++;
    return (Lexeme){TOKEN_JUNK, start, end};
}

static Lexeme scan_number(Text sql, size_t start) {
    if (sql.data[start] == '0') {
        char letter = ascii_lower(byte_at(sql, start + 1));
        int base = letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 0;
        size_t end = base ? skip_digits(sql, start + 2, base) : start;
        if (end > start + 2) return finish_number(sql, TOKEN_INTEGER, start, end);
    }
    TokenKind kind = TOKEN_INTEGER;
    size_t end = skip_digits(sql, start, 10);
    if (byte_at(sql, end) == '.' && byte_at(sql, end + 1) != '.') {
        kind = TOKEN_NUMBER;
        if (ascii_is_digit(byte_at(sql, ++end))) end = skip_digits(sql, end, 10);
    }
    if (ascii_lower(byte_at(sql, end)) == 'e') {
        char sign = byte_at(sql, end + 1);
        size_t digits = end + 1 + (sign == '+' || sign == '-');
        if (ascii_is_digit(byte_at(sql, digits))) {
            kind = TOKEN_NUMBER;
            end = skip_digits(sql, digits, 10);
        }
    }
    return finish_number(sql, kind, start, end);
}

static Lexeme scan_dollar(Text sql, size_t start) {
    size_t end = start + 1;
    if (ascii_is_digit(byte_at(sql, end))) {
        while (ascii_is_digit(byte_at(sql, end))) end++;
        return finish_number(sql, TOKEN_PARAMETER, start, end);
    }
    while (continues_tag(byte_at(sql, end))) end++;
    if (byte_at(sql, end) != '$') return (Lexeme){TOKEN_PUNCTUATION, start, start + 1};
    size_t tag_size = ++end - start;
    const char *close = memmem(sql.data + end, sql.size - end, sql.data + start, tag_size);
    return quoted(sql, TOKEN_STRING, start,
                  close ? (size_t)(close - sql.data) + tag_size : UNTERMINATED);
}

// A question mark is also a parameter, so it joins only the JSON operators ?|, ?& and @?.
static Lexeme scan_question_mark(Text sql, size_t start) {
    char next = byte_at(sql, start + 1);
    bool is_pair = (next == '|' || next == '&') && byte_at(sql, start + 2) != next;
    return (Lexeme){TOKEN_OPERATOR, start, start + 1 + is_pair};
}

static Lexeme scan_operator(Text sql, size_t start) {
    // Bounding the look ahead keeps a long run of signs linear.
    enum { MAX_OPERATOR_SIZE = 63 };
    if (has_pair(sql, start, "@?")) return (Lexeme){TOKEN_OPERATOR, start, start + 2};
    size_t end = start;
    bool is_standard = true;
    do {
        is_standard &= strchr("+-*/<>=", sql.data[end++]) != NULL;
    } while (is_operator_byte(byte_at(sql, end)) && end - start < MAX_OPERATOR_SIZE &&
             !has_pair(sql, end, "--") && !has_pair(sql, end, "/*"));
    // So that a<-1 is a comparison with a negative number.
    while (is_standard && end > start + 1 && (sql.data[end - 1] == '+' || sql.data[end - 1] == '-'))
        end--;
    return (Lexeme){TOKEN_OPERATOR, start, end};
}

Lexeme lexer_scan(Text sql, size_t offset) {
    size_t at = offset;
    for (;;) {
        while (at < sql.size && ascii_is_space(sql.data[at])) at++;
        if (at >= sql.size) return (Lexeme){TOKEN_END, sql.size, sql.size};
        if (has_pair(sql, at, "--")) {
            at = skip_line(sql, at);
        } else if (has_pair(sql, at, "/*")) {
            size_t end = skip_block_comment(sql, at);
            if (end == UNTERMINATED) return (Lexeme){TOKEN_UNTERMINATED, at, sql.size};
            at = end;
        } else {
            break;
        }
    }
    char c = sql.data[at], next = byte_at(sql, at + 1);
    if (starts_word(c)) return scan_word(sql, at);
    if (ascii_is_digit(c) || (c == '.' && ascii_is_digit(next))) return scan_number(sql, at);
    if (c == '\'') return quoted(sql, TOKEN_STRING, at, skip_quoted(sql, at, false));
    if (c == '"') return quoted(sql, TOKEN_QUOTED_NAME, at, skip_quoted(sql, at, false));
    if (c == '$') return scan_dollar(sql, at);
    if (c == '?') return scan_question_mark(sql, at);
    if (is_operator_byte(c)) return scan_operator(sql, at);
    return (Lexeme){TOKEN_PUNCTUATION, at, at + 1 + (c == ':' && (next == ':' || next == '='))};
}

static char punctuation_of(Text sql, Lexeme token) {
    return (char)(token.kind == TOKEN_PUNCTUATION ? sql.data[token.start] : 0);
}

size_t sql_statement_size(Text sql) {
    size_t depth = 0;
    for (Lexeme token = lexer_scan(sql, 0); token.kind != TOKEN_END;
         token = lexer_scan(sql, token.end)) {
        char c = punctuation_of(sql, token);
        if (c == ';' && depth == 0) return token.end;
        depth += c == '(';
        depth -= c == ')' && depth > 0;
    }
    return 0;
}

bool sql_is_blank(Text sql) {
    Lexeme token = lexer_scan(sql, 0);
    while (punctuation_of(sql, token) == ';') token = lexer_scan(sql, token.end);
    return token.kind == TOKEN_END;
}

// data/scanner.h: a cursor over text, for the small hand-written parsers of dates and the like.
#pragma once

#include "base/text.h"

typedef struct {
    const char *next, *end;
} Scanner;

static inline Scanner scanner_of(Text text) { return (Scanner){text.data, text.data + text.size}; }
static inline bool scanner_is_done(const Scanner *scanner) { return scanner->next == scanner->end; }

// Zero past the end.
static inline char scanner_peek_at(const Scanner *scanner, size_t ahead) {
    return (char)(ahead < (size_t)(scanner->end - scanner->next) ? scanner->next[ahead] : '\0');
}
static inline char scanner_peek(const Scanner *scanner) { return scanner_peek_at(scanner, 0); }

static inline bool scanner_accept(Scanner *scanner, char wanted) {
    if (scanner_is_done(scanner) || *scanner->next != wanted) return false;
    scanner->next++;
    return true;
}

static inline Text scanner_take_while(Scanner *scanner, bool (*test)(char)) {
    const char *start = scanner->next;
    while (!scanner_is_done(scanner) && test(*scanner->next)) scanner->next++;
    return (Text){start, (size_t)(scanner->next - start)};
}

static inline void scanner_skip_spaces(Scanner *scanner) {
    scanner_take_while(scanner, ascii_is_space);
}

// -1 after a minus sign, else 1.
static inline int scanner_sign(Scanner *scanner) {
    return !scanner_accept(scanner, '+') && scanner_accept(scanner, '-') ? -1 : 1;
}

// Reads up to `limit` digits and returns how many. A number too large becomes INT64_MAX.
static inline size_t scanner_digits(Scanner *scanner, size_t limit, int64_t *number) {
    size_t count = 0;
    for (*number = 0; count < limit && ascii_is_digit(scanner_peek(scanner)); count++) {
        int digit = *scanner->next++ - '0';
        *number = *number > (INT64_MAX - digit) / 10 ? INT64_MAX : *number * 10 + digit;
    }
    return count;
}
static inline bool scanner_number(Scanner *scanner, int64_t *number) {
    return scanner_digits(scanner, SIZE_MAX, number) > 0;
}

// Reads a point and the digits after it, if they are there.
static inline double scanner_fraction(Scanner *scanner) {
    if (!scanner_accept(scanner, '.')) return 0;
    int64_t digits;
    double unit = 1;
    for (size_t count = scanner_digits(scanner, 15, &digits); count > 0; count--) unit *= 10;
    scanner_take_while(scanner, ascii_is_digit);
    return (double)digits / unit;
}

// From a field as it is written to its value.
#include "data/scanner.h"
#include "data/utf8.h"
#include "format/csv/tokens.h"

enum { QUICK_FIELD_SIZE = 56 }; // The bits that one unaligned load of the bitmap gives.

static inline bool is_blank(char c) { return c == ' ' || c == '\t'; }

static Text trim(Text text) {
    while (text.size > 0 && is_blank(text.data[0])) text = text_after(text, 1);
    while (text.size > 0 && is_blank(text.data[text.size - 1])) text.size--;
    return text;
}

static char read_digits(Scanner *scanner, int radix, int most_digits) {
    int value = 0;
    for (; most_digits > 0; most_digits--, scanner->next++) {
        int digit = hex_digit_value(scanner_peek(scanner));
        if (digit < 0 || digit >= radix) break;
        value = value * radix + digit;
    }
    return (char)value;
}

static Status decode_backslashes(Error *error, Text raw, char *value, size_t *size) {
    static const char letters[] = "bfnrtv", controls[] = "\b\f\n\r\t\v";
    for (Scanner scanner = scanner_of(raw); !scanner_is_done(&scanner);) {
        char c = *scanner.next++;
        if (c == '\\') {
            if (scanner_is_done(&scanner)) break;
            c = *scanner.next;
            if (c == '.') {
                return error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                                 "end-of-copy marker is not alone on the last line");
            }
            bool is_octal = c >= '0' && c <= '7';
            scanner.next += !is_octal;
            const char *letter = strchr(letters, c);
            if (is_octal)
                c = read_digits(&scanner, 8, 3);
            else if (c == 'x' && hex_digit_value(scanner_peek(&scanner)) >= 0)
                c = read_digits(&scanner, 16, 2);
            else if (letter)
                c = controls[letter - letters];
        }
        value[(*size)++] = c;
    }
    return utf8_check(error, (Text){value, *size});
}

static Status decode_quotes(Error *error, const Dialect *dialect, Text raw, char *value,
                            size_t *size) {
    char quote = dialect->quote, escape = (char)(dialect->escape ? dialect->escape : quote);
    bool is_inside = false;
    for (Scanner scanner = scanner_of(raw); !scanner_is_done(&scanner);) {
        char c = *scanner.next++, next = scanner_peek(&scanner);
        bool is_doubled = c == quote && next == quote && dialect->is_lenient;
        if (is_inside && (is_doubled || (c == escape && (next == escape || next == quote)))) {
            value[(*size)++] = *scanner.next++;
        } else if (c != quote) {
            value[(*size)++] = c;
        } else {
            is_inside = !is_inside;
            if (is_inside || !dialect->is_lenient || scanner_is_done(&scanner)) continue;
            (void)error_set(error, SQLSTATE_BAD_COPY_FILE_FORMAT,
                            "text follows the closing quote of a value");
            return error_hint(error,
                              "Quotes inside a value are doubled. Pass escape => '\\' if they "
                              "follow a backslash, or quote => '' if none are special.");
        }
    }
    return STATUS_OK;
}

Status tokens_decode_field(const Tokens *tokens, Arena *scratch, uint32_t field, Text *cell) {
    const Dialect *dialect = &tokens->dialect;
    Text raw = tokens_raw_field(tokens, field), trimmed = trim(raw);
    bool is_quoted = dialect->quote && trimmed.size > 0 && trimmed.data[0] == dialect->quote &&
                     !memchr(raw.data, '\t', (size_t)(trimmed.data - raw.data));
    if (dialect->is_lenient && (dialect->trims || is_quoted)) raw = trimmed;
    *cell = raw;
    if (text_equal(raw, dialect->null) || (dialect->is_lenient && raw.size == 0)) {
        *cell = (Text){0};
        return STATUS_OK;
    }
    if (dialect->is_lenient && !is_quoted) return STATUS_OK;
    char *value;
    TRY(ARENA_TAKE(scratch, value, raw.size));
    *cell = (Text){value, 0};
    if (!dialect->quote) return decode_backslashes(arena_error(scratch), raw, value, &cell->size);
    return decode_quotes(arena_error(scratch), dialect, raw, value, &cell->size);
}

static inline uint64_t specials_at(const Tokens *tokens, size_t start, size_t size) {
    uint64_t bits;
    memcpy(&bits, (const char *)tokens->specials + start / 8, sizeof bits);
    return bits >> start % 8 & ((UINT64_C(1) << size) - 1);
}

static inline bool has_specials(const Tokens *tokens, size_t start, size_t size) {
    for (; UNLIKELY(size > QUICK_FIELD_SIZE); start += QUICK_FIELD_SIZE, size -= QUICK_FIELD_SIZE)
        if (specials_at(tokens, start, QUICK_FIELD_SIZE)) return true;
    return specials_at(tokens, start, size) != 0;
}

Status tokens_decode_column(const Tokens *shared, Arena *scratch, const Record *records,
                            uint32_t count, uint32_t place, const char *name, Text *cells) {
    const Tokens tokens = *shared;
    const Dialect *dialect = &tokens.dialect;
    const char *text = tokens.window->bytes.data;
    for (uint32_t row = 0; row < count; row++) {
        cells[row] = (Text){0};
        if (UNLIKELY(place >= records[row].field_count)) continue;
        uint32_t field = records[row].first_field + place;
        size_t start = (uint32_t)(tokens.marks[field] + 1), size = tokens.marks[field + 1] - start;
        if (size == 0 && dialect->null.size == 0) continue;
        if (LIKELY(size > 0)) {
            char first = text[start], last = text[start + size - 1];
            size_t rim = first == dialect->quote && last == first && size >= 2;
            bool is_doubtful = (dialect->trims && (is_blank(first) || is_blank(last))) ||
                               (size == dialect->null.size && first == dialect->null.data[0]);
            cells[row] = (Text){text + start + rim, size - 2 * rim};
            if (LIKELY(!is_doubtful && !has_specials(&tokens, start + rim, size - 2 * rim)))
                continue;
        }
        if (tokens_decode_field(shared, scratch, field, &cells[row]) != STATUS_OK)
            return window_locate_error(tokens.window, scratch->context, start, name);
    }
    return STATUS_OK;
}

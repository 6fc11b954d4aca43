// Quoted names and strings, in both directions.
#include <utf8proc.h>

#include "syntax/lexer.h"
#include "syntax/parser.h"

// No escape is shorter than what it stands for, so the output needs no bound of its own.
typedef struct {
    const char *next, *end;
    char *output;
    Error *error;
} Decoder;

static int digit_value(char c) {
    if (ascii_is_digit(c)) return c - '0';
    return ascii_is_letter(c) ? ascii_lower(c) - 'a' + 10 : INT8_MAX;
}

// Returns how many digits it took.
static int read_digits(Decoder *decoder, int base, int limit, uint32_t *value) {
    int count = 0;
    *value = 0;
    for (; count < limit && decoder->next < decoder->end; count++) {
        int digit = digit_value(*decoder->next);
        if (digit >= base) break;
        *value = *value * (uint32_t)base + (uint32_t)digit;
        decoder->next++;
    }
    return count;
}

static bool take_byte(Decoder *decoder, char byte) {
    bool is_there = decoder->next < decoder->end && *decoder->next == byte;
    decoder->next += is_there;
    return is_there;
}

// Reads what follows the backslash: uXXXX or UXXXXXXXX in E'', and XXXX or +XXXXXX in U&''.
static Status read_code_unit(Decoder *decoder, bool is_standard, uint32_t *unit) {
    int wanted = 4;
    if (is_standard) {
        if (take_byte(decoder, '+')) wanted = 6;
    } else if (!take_byte(decoder, 'u')) {
        wanted = take_byte(decoder, 'U') ? 8 : 0;
    }
    if (read_digits(decoder, 16, wanted, unit) == wanted && wanted > 0) return STATUS_OK;
    return error_set(decoder->error,
                     is_standard ? SQLSTATE_SYNTAX_ERROR : SQLSTATE_INVALID_ESCAPE_SEQUENCE,
                     "invalid Unicode escape");
}

static Status decode_code_point(Decoder *decoder, bool is_standard) {
    uint32_t point, low = 0;
    TRY(read_code_unit(decoder, is_standard, &point));
    if (point >= 0xD800 && point <= 0xDFFF) {
        if (point < 0xDC00 && take_byte(decoder, '\\'))
            TRY(read_code_unit(decoder, is_standard, &low));
        if (low < 0xDC00 || low > 0xDFFF)
            return error_set(decoder->error, SQLSTATE_SYNTAX_ERROR,
                             "invalid Unicode surrogate pair");
        point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00);
    }
    if (point == 0 || point > 0x10FFFF)
        return error_set(decoder->error, SQLSTATE_SYNTAX_ERROR, "invalid Unicode escape value");
    decoder->output += utf8proc_encode_char((int32_t)point, (uint8_t *)decoder->output);
    return STATUS_OK;
}

static Status decode_backslash(Decoder *decoder) {
    if (ascii_lower(*decoder->next) == 'u') return decode_code_point(decoder, false);
    uint32_t byte;
    if (take_byte(decoder, 'x')) {
        if (read_digits(decoder, 16, 2, &byte) == 0) byte = 'x';
    } else if (read_digits(decoder, 8, 3, &byte) == 0) {
        static const char letters[] = "bfnrtv", controls[] = "\b\f\n\r\t\v";
        const char *letter = memchr(letters, *decoder->next, sizeof letters - 1);
        byte = (uint8_t)(letter ? controls[letter - letters] : *decoder->next);
        decoder->next++;
    }
    *decoder->output++ = (char)byte;
    return STATUS_OK;
}

// Moves past the white space and comments between the parts of a string, and the next quote.
static void skip_to_next_part(Decoder *decoder) {
    while (!take_byte(decoder, '\'')) {
        if (*decoder->next++ != '-') continue;
        while (*decoder->next != '\n' && *decoder->next != '\r') decoder->next++;
    }
}

static Status decode_quoted(Decoder *decoder, char prefix, char quote) {
    while (decoder->next < decoder->end) {
        char c = *decoder->next++;
        if (c == quote && !take_byte(decoder, quote)) {
            skip_to_next_part(decoder);
        } else if (c == '\\' && prefix == 'e') {
            TRY(decode_backslash(decoder));
        } else if (c == '\\' && prefix == 'u' && !take_byte(decoder, '\\')) {
            TRY(decode_code_point(decoder, true));
        } else {
            *decoder->output++ = c;
        }
    }
    return STATUS_OK;
}

Status lexer_decode(Arena *arena, Text token, Text *contents) {
    char prefix = ascii_lower(token.data[0]), quote = token.data[token.size - 1];
    if (prefix == '$') {
        const char *tag_end = memchr(token.data + 1, '$', token.size - 1);
        size_t tag_size = (size_t)(tag_end - token.data) + 1;
        contents->size = token.size - 2 * tag_size;
        return ALLOCATED(contents->data = arena_copy_text(arena, tag_end + 1, contents->size));
    }
    char *start;
    TRY(ARENA_TAKE(arena, start, token.size));
    const char *opening = memchr(token.data, quote, token.size);
    Decoder decoder = {opening + 1, token.data + token.size - 1, start, arena_error(arena)};
    TRY(decode_quoted(&decoder, prefix, quote));
    *decoder.output = '\0';
    *contents = (Text){start, (size_t)(decoder.output - start)};
    size_t valid_size = prefix == 'e' ? text_valid_utf8_prefix(*contents) : contents->size;
    if (valid_size == contents->size) return STATUS_OK;
    return error_set(decoder.error, SQLSTATE_INVALID_ENCODING,
                     "invalid byte sequence for encoding \"UTF8\": 0x%02x",
                     (uint8_t)start[valid_size]);
}

static bool sql_name_needs_quotes(Text name) {
    if (name.size == 0 || ascii_is_digit(name.data[0])) return true;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        if (!(c >= 'a' && c <= 'z') && !ascii_is_digit(c) && c != '_') return true;
    }
    return word_classify(name) != WORD_FREE;
}

static void append_quoted(Buffer *buffer, Text text, char quote) {
    buffer_append_byte(buffer, quote);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == quote) buffer_append_byte(buffer, quote);
        buffer_append_byte(buffer, text.data[i]);
    }
    buffer_append_byte(buffer, quote);
}

void sql_append_name(Buffer *buffer, const char *name) {
    if (sql_name_needs_quotes(text_of(name)))
        append_quoted(buffer, text_of(name), '"');
    else
        buffer_print(buffer, name);
}

#include "data/json.h"

#include <utf8proc.h>

#include "data/scanner.h"
#include "data/utf8.h"

static const char escape_letters[] = "\"\\bfnrt/", escaped_bytes[] = "\"\\\b\f\n\r\t/";

JsonKind json_kind(Text json) {
    switch (json.data[0]) {
    case '{': return JSON_OBJECT;
    case '[': return JSON_ARRAY;
    case '"': return JSON_STRING;
    case 'n': return JSON_NULL;
    case 't':
    case 'f': return JSON_BOOLEAN;
    default: return JSON_NUMBER;
    }
}

const char *json_kind_name(JsonKind kind) {
    static const char *const names[] = {"null", "string", "number", "boolean", "array", "object"};
    return names[kind];
}

static bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
static bool is_between_values(char c) { return is_json_space(c) || c == ',' || c == ':'; }

// From the opening quote to past the closing one.
static const char *skip_string(const char *next, const char *end) {
    for (next++; next < end && *next != '"'; next++) next += *next == '\\';
    return MIN(next + 1, end);
}

static const char *skip_value(const char *next, const char *end) {
    if (*next == '"') return skip_string(next, end);
    if (*next != '{' && *next != '[') {
        while (next < end && !is_between_values(*next)) next++;
        return next;
    }
    size_t depth = 0;
    do {
        char c = *next;
        next = c == '"' ? skip_string(next, end) : next + 1;
        depth += (size_t)((c == '{' || c == '[') - (c == '}' || c == ']'));
    } while (depth > 0 && next < end);
    return next;
}

JsonMembers json_members(Text container) {
    return (JsonMembers){container.data + 1, container.data + container.size - 1,
                         container.data[0] == '{'};
}

static bool take_value(JsonMembers *members, Text *value) {
    while (members->next < members->end && is_between_values(*members->next)) members->next++;
    if (members->next >= members->end) return false;
    value->data = members->next;
    members->next = skip_value(members->next, members->end);
    value->size = (size_t)(members->next - value->data);
    return true;
}

bool json_next_member(JsonMembers *members) {
    return (!members->is_object || take_value(members, &members->key)) &&
           take_value(members, &members->value);
}

uint32_t json_count_members(Text container) {
    uint32_t count = 0;
    for (JsonMembers members = json_members(container); json_next_member(&members);) count++;
    return count;
}

static bool scan_code_unit(Scanner *scanner, int32_t *unit) {
    *unit = 0;
    for (int i = 0; i < 4; i++, scanner->next++) {
        int digit = hex_digit_value(scanner_peek(scanner));
        if (digit < 0) return false;
        *unit = *unit * 16 + digit;
    }
    return true;
}

// These return what is wrong, or NULL.

static const char *check_string(Scanner *scanner) {
    if (!scanner_accept(scanner, '"')) return "Expected a string";
    while (!scanner_accept(scanner, '"')) {
        int32_t unit;
        if ((uint8_t)scanner_peek(scanner) < ' ')
            return "A string must be closed, and its control characters escaped";
        if (*scanner->next++ != '\\') continue;
        if (scanner_accept(scanner, 'u')) {
            if (!scan_code_unit(scanner, &unit)) return "Expected four hexadecimal digits";
        } else if (scanner_peek(scanner) && strchr(escape_letters, *scanner->next)) {
            scanner->next++;
        } else {
            return "The escape sequence is invalid";
        }
    }
    return NULL;
}

static bool skip_digits(Scanner *scanner) {
    return scanner_take_while(scanner, ascii_is_digit).size > 0;
}

static const char *check_scalar(Scanner *scanner) {
    if (scanner_peek(scanner) == '"') return check_string(scanner);
    Text word = scanner_take_while(scanner, ascii_is_letter);
    if (text_equal(word, text_of("true")) || text_equal(word, text_of("false")) ||
        text_equal(word, text_of("null")))
        return NULL;
    scanner->next = word.data;
    scanner_accept(scanner, '-');
    if (!scanner_accept(scanner, '0') && !skip_digits(scanner)) return "Expected a value";
    if (scanner_accept(scanner, '.') && !skip_digits(scanner)) return "Expected a digit";
    if (!scanner_accept(scanner, 'e') && !scanner_accept(scanner, 'E')) return NULL;
    scanner_sign(scanner);
    return skip_digits(scanner) ? NULL : "Expected a digit";
}

static bool accept_token(Scanner *scanner, char token) {
    scanner_take_while(scanner, is_json_space);
    bool is_there = scanner_accept(scanner, token);
    scanner_take_while(scanner, is_json_space);
    return is_there;
}

// `closers` is a stack of the brackets that are still to come.
static const char *check_document(Scanner *scanner, Buffer *closers) {
    while (!closers->has_failed) {
        const char *problem = NULL;
        if (closers->size > 0 && closers->data[closers->size - 1] == '}') {
            problem = check_string(scanner);
            if (problem || !accept_token(scanner, ':')) return problem ? problem : "Expected \":\"";
        }
        char closer = accept_token(scanner, '{') ? '}' : accept_token(scanner, '[') ? ']' : '\0';
        if (closer && !accept_token(scanner, closer)) {
            buffer_append_byte(closers, closer);
            continue;
        }
        if (!closer) problem = check_scalar(scanner);
        if (problem) return problem;
        while (closers->size > 0 && accept_token(scanner, closers->data[closers->size - 1]))
            closers->size--;
        scanner_take_while(scanner, is_json_space);
        if (closers->size == 0) return scanner_is_done(scanner) ? NULL : "Expected the end";
        if (!accept_token(scanner, ',')) return "Expected \",\" or a closing bracket";
    }
    return NULL;
}

Status json_validate(Context *context, Text text) {
    Scanner scanner = scanner_of(text);
    Buffer closers = {.context = context};
    const char *problem = check_document(&scanner, &closers);
    Status status = buffer_status(&closers);
    buffer_release(&closers);
    if (!problem) return status;
    error_describe(context->error, 0, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                   "invalid input syntax for type json");
    Text rest = text_after(text, (size_t)(scanner.next - text.data));
    if (rest.size == 0) return error_detail(context->error, "The input string ended unexpectedly.");
    return error_detail(context->error, "%s at \"%.*s\".", problem, (int)utf8_prefix_size(rest, 20),
                        rest.data);
}

static Status read_code_point(Error *error, Scanner *scanner, int32_t *point) {
    int32_t low;
    scan_code_unit(scanner, point);
    if (*point == 0) {
        error_describe(error, 0, SQLSTATE_UNTRANSLATABLE_CHARACTER,
                       "unsupported Unicode escape sequence");
        return error_detail(error, "\\u0000 cannot be converted to text.");
    }
    if (*point < 0xD800 || *point > 0xDFFF) return STATUS_OK;
    if (*point < 0xDC00 && scanner_accept(scanner, '\\') && scanner_accept(scanner, 'u') &&
        scan_code_unit(scanner, &low) && low >= 0xDC00 && low <= 0xDFFF) {
        *point = 0x10000 + ((*point - 0xD800) << 10) + (low - 0xDC00);
        return STATUS_OK;
    }
    error_describe(error, 0, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                   "invalid input syntax for type json");
    return error_detail(error, "Unicode surrogates must come in pairs.");
}

Status json_read_string(Arena *arena, Text json, Text *text) {
    *text = (Text){json.data + 1, json.size - 2};
    if (!memchr(text->data, '\\', text->size)) return STATUS_OK;
    Scanner scanner = scanner_of(*text);
    char *next;
    TRY(ARENA_TAKE(arena, next, json.size));
    text->data = next;
    while (!scanner_is_done(&scanner)) {
        int32_t point;
        if (!scanner_accept(&scanner, '\\')) {
            *next++ = *scanner.next++;
        } else if (!scanner_accept(&scanner, 'u')) {
            *next++ = escaped_bytes[strchr(escape_letters, *scanner.next++) - escape_letters];
        } else {
            TRY(read_code_point(arena_error(arena), &scanner, &point));
            next += utf8proc_encode_char(point, (uint8_t *)next);
        }
    }
    text->size = (size_t)(next - text->data);
    return STATUS_OK;
}

void json_print_string(Buffer *buffer, Text text) {
    size_t start = 0;
    buffer_append_byte(buffer, '"');
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if ((uint8_t)c >= ' ' && c != '"' && c != '\\') continue;
        buffer_append(buffer, text.data + start, i - start);
        start = i + 1;
        const char *known = c ? strchr(escaped_bytes, c) : NULL;
        if (known)
            buffer_format(buffer, "\\%c", escape_letters[known - escaped_bytes]);
        else
            buffer_format(buffer, "\\u%04x", c);
    }
    buffer_append(buffer, text.data + start, text.size - start);
    buffer_append_byte(buffer, '"');
}

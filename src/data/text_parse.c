// Text to values. Each parser tries the everyday spelling first, since files hold little else.
#include "data/array.h"
#include "data/datetime_text.h"
#include "data/floating.h"
#include "data/interval.h"
#include "data/json.h"
#include "data/numeric.h"
#include "data/scanner.h"
#include "data/text_form.h"
#include "data/utf8.h"

enum { NAME_MAX_SIZE = 63 };

static Status syntax_error(Arena *arena, Type type, Text text) {
    return error_set(arena_error(arena), SQLSTATE_INVALID_TEXT_REPRESENTATION,
                     "invalid input syntax for type %s: \"%.*s\"", type_name(type).text,
                     TEXT_ARGUMENTS(text));
}

static bool abbreviates(Text text, const char *word, size_t least_size) {
    if (text.size < least_size || text.size > strlen(word)) return false;
    for (size_t i = 0; i < text.size; i++) {
        if (ascii_lower(text.data[i]) != word[i]) return false;
    }
    return true;
}

static Status parse_boolean(Arena *arena, Type type, Text text, void *data) {
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *(uint8_t *)data = i % 2;
        if (abbreviates(text_trim(text), words[i], words[i][0] == 'o' ? 2 : 1)) return STATUS_OK;
    }
    return syntax_error(arena, type, text);
}

// An optional minus sign, then at most 18 digits, among which there may be a point.
typedef struct {
    uint64_t digits;
    uint32_t decimals;
    bool is_negative;
} PlainNumber;

static ALWAYS_INLINE bool read_plain(Text text, bool allows_point, PlainNumber *number) {
    if (UNLIKELY(text.size - 1 >= NUMERIC_NARROW_DIGITS)) return false;
    *number = (PlainNumber){.is_negative = text.data[0] == '-'};
    const uint8_t *next = (const uint8_t *)text.data + number->is_negative;
    const uint8_t *start = next, *end = (const uint8_t *)text.data + text.size;
    for (; next < end && *next - (uint32_t)'0' <= 9; next++)
        number->digits = number->digits * 10 + (*next - (uint32_t)'0');
    if (next == start) return false;
    if (!allows_point || next == end || *next != '.') return next == end;
    number->decimals = (uint32_t)(end - ++next);
    for (; next < end && *next - (uint32_t)'0' <= 9; next++)
        number->digits = number->digits * 10 + (*next - (uint32_t)'0');
    return next == end;
}

static int radix_of(Scanner *scanner) {
    char letter = ascii_lower(scanner_peek_at(scanner, 1));
    if (scanner_peek(scanner) != '0' || (letter != 'x' && letter != 'o' && letter != 'b'))
        return 10;
    scanner->next += 2;
    scanner_accept(scanner, '_');
    return letter == 'x' ? 16 : letter == 'o' ? 8 : 2;
}

static NEVER_INLINE Status parse_any_integer(Arena *arena, Type type, Text text, int64_t greatest,
                                             int64_t *number) {
    Scanner scanner = scanner_of(text_trim(text));
    int sign = scanner_sign(&scanner), radix = radix_of(&scanner);
    Int128 magnitude = 0;
    do {
        int digit = hex_digit_value(scanner_peek(&scanner));
        if (digit < 0 || digit >= radix) return syntax_error(arena, type, text);
        magnitude = MIN(magnitude * radix + digit, (Int128)UINT64_MAX);
        scanner.next++;
    } while (scanner_accept(&scanner, '_') || !scanner_is_done(&scanner));
    *number = (int64_t)(sign * magnitude);
    if (magnitude <= (Int128)greatest + (sign < 0)) return STATUS_OK;
    return error_set(arena_error(arena), SQLSTATE_NUMERIC_OUT_OF_RANGE,
                     "value \"%.*s\" is out of range for type %s", TEXT_ARGUMENTS(text),
                     type_name(type).text);
}

static ALWAYS_INLINE Status parse_integer(Arena *arena, Type type, Text text, size_t width,
                                          void *data) {
    int64_t greatest = INT64_MAX >> (64 - 8 * width), number;
    PlainNumber plain;
    if (LIKELY(read_plain(text, false, &plain) && plain.digits <= (uint64_t)greatest))
        number = plain.is_negative ? -(int64_t)plain.digits : (int64_t)plain.digits;
    else
        TRY(parse_any_integer(arena, type, text, greatest, &number));
    memcpy(data, &number, width);
    return STATUS_OK;
}

static Status parse_smallint(Arena *arena, Type type, Text text, void *data) {
    return parse_integer(arena, type, text, sizeof(int16_t), data);
}
static Status parse_int(Arena *arena, Type type, Text text, void *data) {
    return parse_integer(arena, type, text, sizeof(int32_t), data);
}
static Status parse_bigint(Arena *arena, Type type, Text text, void *data) {
    return parse_integer(arena, type, text, sizeof(int64_t), data);
}

static Status find_type_oid(Arena *arena, char *name, int64_t *oid) {
    size_t size = strcspn(name, "[(");
    bool is_array = strchr(name, '[') != NULL;
    Type type;
    name[size] = '\0';
    if (strncmp(name, "pg_catalog.", strlen("pg_catalog.")) == 0) name += strlen("pg_catalog.");
    for (char *next = name; *next; next++) *next = ascii_lower(*next);
    TRY(type_resolve(arena_error(arena), name, NULL, 0, &type));
    *oid = type_oid(is_array ? type_array_of(type) : type);
    return STATUS_OK;
}

static Status parse_oid(Arena *arena, Type type, Text text, void *data) {
    TypeAlias alias = type_alias(type);
    const Session *session = arena->context->session;
    bool can_find = alias == ALIAS_REGTYPE || (alias != ALIAS_OID && session && session->calls &&
                                               session->calls->find_object);
    if (!can_find || (text.size > 0 && ascii_is_digit(text.data[0])))
        return parse_any_integer(arena, type, text, UINT32_MAX, data);
    char *name;
    TRY(ALLOCATED(name = arena_copy_text(arena, text.data, text.size)));
    if (alias == ALIAS_REGTYPE) return find_type_oid(arena, name, data);
    return session->calls->find_object(arena, alias, name, data);
}

static Status parse_real(Arena *arena, Type type, Text text, void *data) {
    return float_parse(arena_error(arena), text, data);
}

static Status parse_double(Arena *arena, Type type, Text text, void *data) {
    PlainNumber plain;
    if (!read_plain(text, true, &plain)) return double_parse(arena_error(arena), text, data);
    double magnitude = double_from_decimal(plain.digits, -(int32_t)plain.decimals);
    *(double *)data = plain.is_negative ? -magnitude : magnitude;
    return STATUS_OK;
}

static bool has_radix(Text text) {
    Scanner scanner = scanner_of(text_trim(text));
    scanner_sign(&scanner);
    return radix_of(&scanner) != 10;
}

static Status parse_numeric(Arena *arena, Type type, Text text, void *data) {
    PlainNumber plain;
    Int128 number;
    if (LIKELY(read_plain(text, true, &plain) && plain.decimals <= type.scale &&
               plain.digits < powers_of_ten[type.precision - type.scale + plain.decimals])) {
        number = plain.digits * powers_of_ten[type.scale - plain.decimals];
        if (plain.is_negative) number = -number;
    } else if (has_radix(text)) {
        int64_t whole;
        TRY(parse_any_integer(arena, type, text, INT64_MAX, &whole));
        if (!numeric_rescale(whole, 0, type.scale, &number) ||
            !numeric_fits(number, type.precision))
            return numeric_overflow(arena_error(arena), type);
    } else {
        TRY(numeric_parse(arena_error(arena), type, text, false, &number));
    }
    if (type.precision <= NUMERIC_NARROW_DIGITS)
        *(int64_t *)data = (int64_t)number;
    else
        *(Int128 *)data = number;
    return STATUS_OK;
}

static size_t size_without_padding(Text text) {
    while (text.size > 0 && text.data[text.size - 1] == ' ') text.size--;
    return text.size;
}

Status text_fit(Error *error, Type type, Text text, bool may_truncate, String *fitted) {
    if (type.length > 0 && text.size > type.length) {
        size_t size = utf8_prefix_size(text, type.length);
        if (!may_truncate && size_without_padding(text) > size) {
            return error_set(error, SQLSTATE_STRING_TOO_LONG, "value too long for type %s",
                             type_name(type).text);
        }
        text.size = size;
    }
    if (type.kind == TYPE_CHAR) text.size = size_without_padding(text);
    if (UNLIKELY(type.precision != ALIAS_NONE)) {
        size_t size = MIN(text.size, type.precision == ALIAS_NAME ? (size_t)NAME_MAX_SIZE : 1);
        while (size < text.size && utf8_is_continuation(text.data[size])) size--;
        text.size = size;
    }
    if (UNLIKELY(text.size > STRING_MAX_SIZE)) return string_check_size(error, text.size);
    *fitted = string_of(text.data, text.size);
    return STATUS_OK;
}

static Status parse_text(Arena *arena, Type type, Text text, void *data) {
    return text_fit(arena_error(arena), type, text, false, data);
}

static Status parse_interval(Arena *arena, Type type, Text text, void *data) {
    return interval_parse(arena_error(arena), type, text, data);
}

// A hyphen may follow any group of four digits.
static Status parse_uuid(Arena *arena, Type type, Text text, void *data) {
    Scanner scanner = scanner_of(text);
    bool has_braces = scanner_accept(&scanner, '{');
    uint8_t bytes[sizeof(Int128)];
    for (size_t i = 0; i < sizeof bytes; i++, scanner.next += 2) {
        if (i > 0 && i % 2 == 0) scanner_accept(&scanner, '-');
        int high = hex_digit_value(scanner_peek(&scanner));
        int low = hex_digit_value(scanner_peek_at(&scanner, 1));
        if (high < 0 || low < 0) return syntax_error(arena, type, text);
        bytes[i] = (uint8_t)(high * 16 + low);
    }
    if ((has_braces && !scanner_accept(&scanner, '}')) || !scanner_is_done(&scanner))
        return syntax_error(arena, type, text);
    *(Int128 *)data = uuid_from_bytes(bytes);
    return STATUS_OK;
}

static Status parse_bytea(Arena *arena, Type type, Text text, void *data) {
    TRY(string_check_size(arena_error(arena), text.size / 2));
    if (text.size >= 2 && text.data[0] == '\\' && text.data[1] == 'x')
        return bytes_from_hex(arena, text_after(text, 2), data);
    return bytes_from_escapes(arena, text, data);
}

static Status parse_json(Arena *arena, Type type, Text text, void *data) {
    TRY(json_validate(arena->context, text));
    if (type.kind == TYPE_JSONB) return jsonb_from_json(arena, text, data);
    return parse_text(arena, type, text, data);
}

TextParser *text_form_parser(Type type) {
    switch (type.kind) {
    case TYPE_BOOLEAN: return parse_boolean;
    case TYPE_SMALLINT: return parse_smallint;
    case TYPE_INTEGER: return parse_int;
    case TYPE_BIGINT: return type_alias(type) == ALIAS_NONE ? parse_bigint : parse_oid;
    case TYPE_REAL: return parse_real;
    case TYPE_DOUBLE: return parse_double;
    case TYPE_NUMERIC: return parse_numeric;
    case TYPE_DATE: return date_parse;
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ: return timestamp_parse;
    case TYPE_TIME: return time_parse;
    case TYPE_INTERVAL: return parse_interval;
    case TYPE_UUID: return parse_uuid;
    case TYPE_BYTEA: return parse_bytea;
    case TYPE_JSON:
    case TYPE_JSONB: return parse_json;
    case TYPE_ARRAY: return array_parse;
    default: return parse_text;
    }
}

Status text_form_parse(Arena *arena, Type type, Text text, void *data) {
    return text_form_parser(type)(arena, type, text, data);
}

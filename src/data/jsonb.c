// The canonical form of jsonb, and its order.
#include <stdlib.h>

#include "base/effort.h"
#include "data/json.h"
#include "data/numeric.h"
#include "data/text_form.h"
#include "data/utf8.h"

// The limits of PostgreSQL's numbers, which bound what an exponent can expand to.
enum { MOST_WHOLE_DIGITS = 131072, MOST_DECIMALS = 16383 };

static void print_zeros(Buffer *buffer, int64_t count) {
    char *target = count > 0 ? buffer_extend(buffer, (size_t)count) : NULL;
    if (target) memset(target, '0', (size_t)count);
}

static Status print_number(Buffer *buffer, Text json) {
    Decimal decimal;
    decimal_scan(json, false, &decimal);
    int64_t remaining = decimal.digit_count - decimal.leading_zero_count;
    int64_t decimals = MAX(-decimal.exponent, 0);
    if (remaining + decimal.exponent > MOST_WHOLE_DIGITS || decimals > MOST_DECIMALS) {
        return error_set(buffer->context->error, SQLSTATE_NUMERIC_OUT_OF_RANGE,
                         "value overflows numeric format");
    }
    bool is_zero = remaining == 0, has_whole_part = remaining > decimals;
    if (decimal.is_negative && !is_zero) buffer_append_byte(buffer, '-');
    if (!has_whole_part) buffer_print(buffer, decimals > 0 ? "0." : "0");
    print_zeros(buffer, decimals - remaining);
    int64_t skipped = 0;
    for (size_t i = 0; i < decimal.digits.size; i++) {
        char digit = decimal.digits.data[i];
        if (digit == '.' || skipped++ < decimal.leading_zero_count) continue;
        if (remaining-- == decimals && has_whole_part) buffer_append_byte(buffer, '.');
        buffer_append_byte(buffer, digit);
    }
    if (!is_zero) print_zeros(buffer, decimal.exponent);
    return STATUS_OK;
}

typedef struct {
    Text key, value;
} Member;

// Shorter keys come first. Equal keys stay in the order that they were written in.
static int compare_members(const void *first, const void *second) {
    const Member *a = first, *b = second;
    if (a->key.size != b->key.size) return a->key.size < b->key.size ? -1 : 1;
    int order = memcmp(a->key.data, b->key.data, a->key.size);
    return order != 0 ? order : (a->value.data > b->value.data) - (a->value.data < b->value.data);
}

static Status print_canonical(Buffer *buffer, Arena *arena, Text json, uint32_t depth);

static Status print_object(Buffer *buffer, Arena *arena, Text json, uint32_t depth) {
    LIST(Member) list = {0};
    for (JsonMembers members = json_members(json); json_next_member(&members);) {
        Member member = {.value = members.value};
        TRY(json_read_string(arena, members.key, &member.key));
        TRY(LIST_APPEND(arena, &list, member));
    }
    if (list.count > 1) qsort(list.items, list.count, sizeof *list.items, compare_members);
    const char *separator = "";
    buffer_append_byte(buffer, '{');
    for (uint32_t i = 0; i < list.count; i++) {
        if (i + 1 < list.count && text_equal(list.items[i].key, list.items[i + 1].key)) continue;
        buffer_print(buffer, separator);
        separator = ", ";
        json_print_string(buffer, list.items[i].key);
        buffer_print(buffer, ": ");
        TRY(print_canonical(buffer, arena, list.items[i].value, depth + 1));
    }
    buffer_append_byte(buffer, '}');
    return STATUS_OK;
}

static Status print_array(Buffer *buffer, Arena *arena, Text json, uint32_t depth) {
    const char *separator = "";
    buffer_append_byte(buffer, '[');
    for (JsonMembers members = json_members(json); json_next_member(&members); separator = ", ") {
        buffer_print(buffer, separator);
        TRY(print_canonical(buffer, arena, members.value, depth + 1));
    }
    buffer_append_byte(buffer, ']');
    return STATUS_OK;
}

static Status print_canonical(Buffer *buffer, Arena *arena, Text json, uint32_t depth) {
    TRY(context_check_stack(arena->context));
    if (json.size > EFFORT_BETWEEN_CHECKS) TRY(context_check_interrupt(arena->context));
    if (depth > JSONB_MAX_DEPTH) {
        return error_set(arena_error(arena), SQLSTATE_STATEMENT_TOO_COMPLEX,
                         "jsonb is nested more than %d levels deep", JSONB_MAX_DEPTH);
    }
    switch (json_kind(json)) {
    case JSON_OBJECT: return print_object(buffer, arena, json, depth);
    case JSON_ARRAY: return print_array(buffer, arena, json, depth);
    case JSON_NUMBER: return print_number(buffer, json);
    case JSON_STRING:
        TRY(json_read_string(arena, json, &json));
        json_print_string(buffer, json);
        return STATUS_OK;
    default: buffer_append(buffer, json.data, json.size); return STATUS_OK;
    }
}

Status jsonb_from_json(Arena *arena, Text json, String *jsonb) {
    Buffer buffer = {.context = arena->context};
    ArenaMark mark = arena_mark(arena);
    Status status = print_canonical(&buffer, arena, text_trim(json), 0);
    arena_rewind(arena, mark);
    buffer.has_failed |= status != STATUS_OK;
    return string_from_buffer(&buffer, arena, jsonb);
}

// The next byte of a canonical string's contents, or zero at its closing quote.
static uint8_t take_string_byte(const char **cursor) {
    const char *at = *cursor;
    *cursor += *at != '\\' ? 1 : at[1] == 'u' ? 6 : 2;
    if (*at != '\\') return *at == '"' ? 0 : (uint8_t)*at;
    switch (at[1]) {
    case 'u': return (uint8_t)(hex_digit_value(at[4]) * 16 + hex_digit_value(at[5]));
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return (uint8_t)at[1];
    }
}

static int compare_strings(Text a, Text b) {
    for (const char *left = a.data + 1, *right = b.data + 1;;) {
        int first = take_string_byte(&left), second = take_string_byte(&right);
        if (first != second || first == 0) return first - second;
    }
}

// Numbers of one sign order by their count of whole digits, and then by their digits.
typedef struct {
    bool is_negative;
    size_t whole_count;
    Text digits; // With no trailing zeros after the point.
} Number;

static Number read_number(Text json) {
    Number number = {json.data[0] == '-', .digits = text_after(json, json.data[0] == '-')};
    const char *point = memchr(number.digits.data, '.', number.digits.size);
    number.whole_count = point ? (size_t)(point - number.digits.data) : number.digits.size;
    while (number.digits.size > number.whole_count &&
           number.digits.data[number.digits.size - 1] <= '0')
        number.digits.size--;
    return number;
}

static int compare_numbers(Number a, Number b) {
    if (a.is_negative != b.is_negative) return a.is_negative ? -1 : 1;
    int order = (a.whole_count > b.whole_count) - (a.whole_count < b.whole_count);
    if (order == 0) order = memcmp(a.digits.data, b.digits.data, MIN(a.digits.size, b.digits.size));
    if (order == 0) order = (a.digits.size > b.digits.size) - (a.digits.size < b.digits.size);
    return a.is_negative ? -order : order;
}

static int compare_values(Text a, Text b);

static int compare_containers(Text a, Text b) {
    uint32_t left_count = json_count_members(a), right_count = json_count_members(b);
    int order = (left_count > right_count) - (left_count < right_count);
    JsonMembers left = json_members(a), right = json_members(b);
    while (order == 0 && json_next_member(&left) && json_next_member(&right)) {
        if (left.is_object) order = compare_strings(left.key, right.key);
        if (order == 0) order = compare_values(left.value, right.value);
    }
    return order;
}

static int compare_values(Text a, Text b) {
    JsonKind kind = json_kind(a);
    if (kind != json_kind(b)) return kind < json_kind(b) ? -1 : 1;
    if (kind == JSON_STRING) return compare_strings(a, b);
    if (kind == JSON_NUMBER) return compare_numbers(read_number(a), read_number(b));
    return kind >= JSON_ARRAY ? compare_containers(a, b) : a.data[0] - b.data[0];
}

// PostgreSQL sorts an empty array before everything, but only at the top.
static bool sorts_first(Text jsonb) { return jsonb.size == 0 || text_equal(jsonb, text_of("[]")); }

int jsonb_compare(Text a, Text b) {
    if (sorts_first(a) || sorts_first(b)) return sorts_first(b) - sorts_first(a);
    return compare_values(a, b);
}

static void append_count(Buffer *key, size_t count) {
    uint32_t big_endian = __builtin_bswap32((uint32_t)count);
    buffer_append(key, &big_endian, sizeof big_endian);
}

static void append_number(Buffer *key, Number number) {
    buffer_append_byte(key, (char)!number.is_negative);
    size_t start = key->size;
    append_count(key, number.whole_count);
    buffer_append(key, number.digits.data, number.digits.size);
    buffer_append_byte(key, 0);
    for (size_t i = start; number.is_negative && i < key->size; i++)
        key->data[i] = (char)~key->data[i];
}

static void append_value(Buffer *key, Text json) {
    JsonKind kind = json_kind(json);
    buffer_append_byte(key, (char)(kind + 1));
    if (kind == JSON_BOOLEAN) buffer_append_byte(key, json.data[0]);
    if (kind == JSON_NUMBER) append_number(key, read_number(json));
    const char *cursor = json.data + 1;
    for (uint8_t byte = 1; kind == JSON_STRING && byte != 0;) {
        byte = take_string_byte(&cursor);
        buffer_append_byte(key, (char)byte);
    }
    if (kind < JSON_ARRAY) return;
    append_count(key, json_count_members(json));
    for (JsonMembers members = json_members(json); json_next_member(&members);) {
        if (members.is_object) append_value(key, members.key);
        append_value(key, members.value);
    }
}

void jsonb_append_sort_key(Buffer *key, Text jsonb) {
    if (sorts_first(jsonb))
        buffer_append_byte(key, 0);
    else
        append_value(key, jsonb);
}

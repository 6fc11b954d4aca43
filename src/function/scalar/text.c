// Measuring, cutting and searching text and bytea. Text counts in characters, and bytea in bytes.
#include "base/effort.h"
#include "data/utf8.h"
#include "function/inlined.h"
#include "function/registry.h"
#include "function/scalar/case_folding.h"

static bool is_binary(const Call *call) { return call_type(call, 0).kind == TYPE_BYTEA; }

static size_t length_of(const Call *call, Text text) {
    return is_binary(call) ? text.size : utf8_length(text);
}

static size_t prefix_size(const Call *call, Text text, int64_t length) {
    if (length <= 0) return 0;
    return is_binary(call) ? MIN((size_t)length, text.size)
                           : utf8_prefix_size(text, (size_t)length);
}

static void print(const Call *call, Text text) {
    buffer_append(call->buffer, text.data, text.size);
}

static Status length(const Call *call, const Value *arguments, Value *result) {
    result->int32 = (int32_t)length_of(call, value_text(arguments));
    return STATUS_OK;
}

static Status octet_length(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments);
    Type type = call_type(call, 0);
    size_t padding =
        type.kind == TYPE_CHAR && type.length > 0 ? type.length - utf8_length(text) : 0;
    return return_integer(call, result, text.size + padding);
}

static Status bit_length(const Call *call, const Value *arguments, Value *result) {
    return return_integer(call, result, (Int128)arguments[0].string.size * 8);
}

static Status lower(const Call *call, const Value *arguments, Value *result) {
    text_print_lower(call->buffer, value_text(arguments));
    return return_buffer(call, result);
}

static Status upper(const Call *call, const Value *arguments, Value *result) {
    text_print_upper(call->buffer, value_text(arguments));
    return return_buffer(call, result);
}

static Status capitalize(const Call *call, const Value *arguments, Value *result) {
    text_print_capitalized(call->buffer, value_text(arguments));
    return return_buffer(call, result);
}

static Status negative_length(const Call *call) {
    return call_fail(call, SQLSTATE_SUBSTRING_ERROR, "negative substring length not allowed");
}

static Status substring(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments);
    int64_t start = arguments[1].int32;
    text = text_after(text, prefix_size(call, text, start - 1));
    if (call->argument_count < 3) return return_borrowed(result, text);
    if (arguments[2].int32 < 0) return negative_length(call);
    text.size = prefix_size(call, text, arguments[2].int32 + MIN(start - 1, 0));
    return return_borrowed(result, text);
}

// The first characters of a string lie in its view, and are bytes if they are ASCII.
static bool take_short_prefixes(const Call *call, int32_t start, const Vector *length,
                                String *results) {
    if (length->shape != VECTOR_CONSTANT) return false;
    uint32_t size = *(const uint32_t *)length->values, all = 0;
    if (start != 1 || size > STRING_PREFIX_SIZE) return false;
    const String *strings = call->arguments[0].values;
    uint32_t mask = (uint32_t)((UINT64_C(1) << 8 * size) - 1);
    for (size_t row = 0, count = call->row_count; row < count; row++) {
        uint32_t prefix;
        memcpy(&prefix, strings[row].prefix, sizeof prefix);
        all |= prefix &= mask;
        results[row] = (String){MIN(strings[row].size, size)};
        memcpy(results[row].prefix, &prefix, sizeof prefix);
    }
    return (all & 0x80808080U) == 0;
}
PORTABLE_KERNEL(substring_quickly,
                call->argument_count == 3 && call->arguments[1].shape == VECTOR_CONSTANT &&
                        take_short_prefixes(call, *(const int32_t *)call->arguments[1].values,
                                            &call->arguments[2], results)
                    ? true
                    : call->result_type.kind == TYPE_TEXT &&
                          INLINED(substring, TEXT, TEXT, INTEGER, INTEGER));

static Status left(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments);
    int64_t count = arguments[1].int32;
    text.size = prefix_size(call, text, count < 0 ? (int64_t)utf8_length(text) + count : count);
    return return_borrowed(result, text);
}

static Status right(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments);
    int64_t count = arguments[1].int32;
    return return_borrowed(
        result,
        text_after(text, prefix_size(call, text,
                                     count < 0 ? -count : (int64_t)utf8_length(text) - count)));
}

static Status overlay(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments), piece = value_text(&arguments[1]);
    int64_t start = arguments[2].int32;
    int64_t count = call->argument_count > 3 ? arguments[3].int32 : (int64_t)length_of(call, piece);
    if (start <= 0) return negative_length(call);
    if (start + count > INT32_MAX)
        return number_out_of_range(call_error(call), type_of(TYPE_INTEGER));
    print(call, (Text){text.data, prefix_size(call, text, start - 1)});
    print(call, piece);
    print(call, text_after(text, prefix_size(call, text, start + count - 1)));
    return return_buffer(call, result);
}

// In short text, looking for the first byte beats the set-up that memmem does.
static const char *find(Text text, Text wanted) {
    enum { SHORT_TEXT = 256 };
    if (text.size > SHORT_TEXT || wanted.size == 0)
        return memmem(text.data, text.size, wanted.data, wanted.size);
    while (text.size >= wanted.size) {
        const char *start = memchr(text.data, wanted.data[0], text.size - wanted.size + 1);
        if (!start || wanted.size == 1 || memcmp(start, wanted.data, wanted.size) == 0)
            return start;
        text = text_after(text, (size_t)(start - text.data) + 1);
    }
    return NULL;
}

static Status position(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments);
    const char *found = find(text, value_text(&arguments[1]));
    if (found)
        result->int32 =
            (int32_t)length_of(call, (Text){text.data, (size_t)(found - text.data)}) + 1;
    return STATUS_OK;
}

static Status starts_with(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments), prefix = value_text(&arguments[1]);
    return return_boolean(result, text.size >= prefix.size &&
                                      text_equal((Text){text.data, prefix.size}, prefix));
}

// Takes what comes before the next delimiter off `*rest`, and returns whether there was one.
static bool take_field(Text *rest, Text delimiter, Text *field) {
    const char *found = delimiter.size > 0 ? find(*rest, delimiter) : NULL;
    *field = (Text){rest->data, found ? (size_t)(found - rest->data) : rest->size};
    *rest = text_after(*rest, found ? field->size + delimiter.size : rest->size);
    return found != NULL;
}

static Status replace(const Call *call, const Value *arguments, Value *result) {
    Text rest = value_text(arguments), field;
    Effort effort = {call->scratch->context};
    while (take_field(&rest, value_text(&arguments[1]), &field)) {
        TRY(effort_spend(&effort, field.size + 1));
        print(call, field);
        print(call, value_text(&arguments[2]));
        TRY(string_check_size(call_error(call), call->buffer->size));
    }
    print(call, field);
    return return_buffer(call, result);
}

static Status split_part(const Call *call, const Value *arguments, Value *result) {
    Text rest = value_text(arguments), delimiter = value_text(&arguments[1]), field;
    int64_t number = arguments[2].int32;
    if (number == 0)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE, "field position must not be zero");
    if (number < 0) {
        Text counted = rest;
        for (number += 2; take_field(&counted, delimiter, &field);) number++;
    }
    for (bool has_more = true; has_more && number > 0; number--) {
        has_more = take_field(&rest, delimiter, &field);
        if (number == 1) return return_borrowed(result, field);
    }
    return STATUS_OK;
}

static Text first_character(const Call *call, Text text) {
    return (Text){text.data, prefix_size(call, text, 1)};
}

static Text last_character(const Call *call, Text text) {
    size_t start = text.size - 1;
    while (!is_binary(call) && start > 0 && utf8_is_continuation(text.data[start])) start--;
    return text_after(text, start);
}

static Status trim(const Call *call, const Value *arguments, bool at_start, bool at_end,
                   Value *result) {
    Text text = value_text(arguments),
         set = call->argument_count > 1 ? value_text(&arguments[1]) : text_of(" ");
    Effort effort = {call->scratch->context};
    while (at_start && text.size > 0 && find(set, first_character(call, text))) {
        text = text_after(text, first_character(call, text).size);
        TRY(effort_spend(&effort, set.size));
    }
    while (at_end && text.size > 0 && find(set, last_character(call, text))) {
        text.size -= last_character(call, text).size;
        TRY(effort_spend(&effort, set.size));
    }
    return return_borrowed(result, text);
}
static Status trim_both(const Call *call, const Value *arguments, Value *result) {
    return trim(call, arguments, true, true, result);
}
static Status trim_start(const Call *call, const Value *arguments, Value *result) {
    return trim(call, arguments, true, false, result);
}
static Status trim_end(const Call *call, const Value *arguments, Value *result) {
    return trim(call, arguments, false, true, result);
}

static Status print_repeated(const Call *call, Text text, size_t count) {
    TRY(string_check_size(call_error(call), text.size * count));
    char *target = buffer_extend(call->buffer, text.size * count);
    TRY(ALLOCATED(target));
    size_t size = text.size * count;
    copy_bytes(target, text.data, MIN(text.size, size));
    for (size_t done = text.size; done < size; done *= 2)
        memcpy(target + done, target, MIN(done, size - done));
    return STATUS_OK;
}

static Status pad(const Call *call, const Value *arguments, bool at_start, Value *result) {
    Text text = value_text(arguments),
         fill = call->argument_count > 2 ? value_text(&arguments[2]) : text_of(" ");
    text.size = prefix_size(call, text, arguments[1].int32);
    size_t missing = (size_t)MAX(arguments[1].int32, 0) - utf8_length(text),
           fill_length = utf8_length(fill);
    if (!at_start) print(call, text);
    if (fill_length > 0) {
        TRY(print_repeated(call, fill, missing / fill_length));
        print(call, (Text){fill.data, utf8_prefix_size(fill, missing % fill_length)});
    }
    if (at_start) print(call, text);
    return return_buffer(call, result);
}
static Status pad_start(const Call *call, const Value *arguments, Value *result) {
    return pad(call, arguments, true, result);
}
static Status pad_end(const Call *call, const Value *arguments, Value *result) {
    return pad(call, arguments, false, result);
}

static Status repeat(const Call *call, const Value *arguments, Value *result) {
    TRY(print_repeated(call, value_text(arguments), (size_t)MAX(arguments[1].int32, 0)));
    return return_buffer(call, result);
}

static Status reverse(const Call *call, const Value *arguments, Value *result) {
    Effort effort = {call->scratch->context};
    for (Text text = value_text(arguments); text.size > 0;
         text.size -= last_character(call, text).size) {
        TRY(effort_spend(&effort, 1));
        print(call, last_character(call, text));
    }
    return return_buffer(call, result);
}

static Status translate(const Call *call, const Value *arguments, Value *result) {
    Text from = value_text(&arguments[1]), to = value_text(&arguments[2]);
    Effort effort = {call->scratch->context};
    for (Text text = value_text(arguments); text.size > 0;) {
        TRY(effort_spend(&effort, from.size + 1));
        Text character = first_character(call, text);
        const char *found = find(from, character);
        text = text_after(text, character.size);
        if (found) {
            size_t place = utf8_length((Text){from.data, (size_t)(found - from.data)});
            character = first_character(call, text_after(to, utf8_prefix_size(to, place)));
        }
        print(call, character);
    }
    return return_buffer(call, result);
}

PORTABLE_KERNEL(left_quickly, take_short_prefixes(call, 1, &call->arguments[1], results) ||
                                  INLINED(left, TEXT, TEXT, INTEGER));
INLINED_KERNEL(lengths, length, INTEGER, TEXT);
INLINED_KERNEL(positions, position, INTEGER, TEXT, TEXT);
INLINED_KERNEL(all_lower, lower, TEXT, TEXT);
INLINED_KERNEL(all_upper, upper, TEXT, TEXT);
INLINED_KERNEL(all_start_with, starts_with, BOOLEAN, TEXT, TEXT);

#define TEXT_AND_BYTEA(entry, ...) entry(TEXT, __VA_ARGS__), entry(BYTEA, __VA_ARGS__)
#define MEASURE(type, name, kernel) \
    { name, INTEGER, {type}, TOTAL(kernel) }
#define SUBSTRING(type, name) \
    { name, type, {type, INTEGER, INTEGER}, 1, STRICT(substring), .fast = substring_quickly }
#define TRIM(type, name, kernel) \
    { name, type, {type, type}, (type) == TEXT, TOTAL(kernel) }

static const Function functions[] = {
    MEASURE(BYTEA, "length", length),
    {"length", INTEGER, {TEXT}, TOTAL(length), .fast = lengths},
    {"char_length", INTEGER, {TEXT}, TOTAL(length), .fast = lengths},
    MEASURE(TEXT, "character_length", length),
    TEXT_AND_BYTEA(MEASURE, "octet_length", octet_length),
    {"bit_length", INTEGER, {TEXT}, STRICT(bit_length)},
    {"bit_length", INTEGER, {BYTEA}, STRICT(bit_length)},
    {"lower", TEXT, {TEXT}, TOTAL(lower), .fast = all_lower},
    {"upper", TEXT, {TEXT}, TOTAL(upper), .fast = all_upper},
    {"initcap", TEXT, {TEXT}, TOTAL(capitalize)},
    TEXT_AND_BYTEA(SUBSTRING, "substring"),
    TEXT_AND_BYTEA(SUBSTRING, "substr"),
    {"left", TEXT, {TEXT, INTEGER}, TOTAL(left), .fast = left_quickly},
    {"right", TEXT, {TEXT, INTEGER}, TOTAL(right)},
    {"overlay", TEXT, {TEXT, TEXT, INTEGER, INTEGER}, 1, STRICT(overlay)},
    {"overlay", BYTEA, {BYTEA, BYTEA, INTEGER, INTEGER}, 1, STRICT(overlay)},
    {"position", INTEGER, {TEXT, TEXT}, TOTAL(position), .fast = positions},
    {"position", INTEGER, {BYTEA, BYTEA}, TOTAL(position)},
    {"strpos", INTEGER, {TEXT, TEXT}, TOTAL(position), .fast = positions},
    {"starts_with", BOOLEAN, {TEXT, TEXT}, TOTAL(starts_with), .fast = all_start_with},
    {"^@", BOOLEAN, {TEXT, TEXT}, TOTAL(starts_with), .fast = all_start_with},
    {"replace", TEXT, {TEXT, TEXT, TEXT}, TOTAL(replace)},
    {"split_part", TEXT, {TEXT, TEXT, INTEGER}, STRICT(split_part)},
    TEXT_AND_BYTEA(TRIM, "btrim", trim_both),
    TEXT_AND_BYTEA(TRIM, "ltrim", trim_start),
    TEXT_AND_BYTEA(TRIM, "rtrim", trim_end),
    {"lpad", TEXT, {TEXT, INTEGER, TEXT}, 1, STRICT(pad_start)},
    {"rpad", TEXT, {TEXT, INTEGER, TEXT}, 1, STRICT(pad_end)},
    {"repeat", TEXT, {TEXT, INTEGER}, STRICT(repeat)},
    {"reverse", TEXT, {TEXT}, TOTAL(reverse)},
    {"reverse", BYTEA, {BYTEA}, TOTAL(reverse)},
    {"translate", TEXT, {TEXT, TEXT, TEXT}, TOTAL(translate)},
};
FUNCTION_TABLE(text_functions, functions);

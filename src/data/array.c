#include "data/array.h"

#include "data/scanner.h"
#include "data/text_form.h"

static uint32_t load_number(const char *bytes, size_t index) {
    uint32_t number;
    memcpy(&number, bytes + index * sizeof number, sizeof number);
    return number;
}

bool array_is_sound(Type type, const String *array) {
    Array opened = array_open(type, array);
    if (opened.count == 0) return array->size == 0;
    uint32_t end = 0;
    for (uint32_t i = 0; type_is_string(opened.element) && i < opened.count; i++) {
        if (load_number(opened.slots, i) < end) return false;
        end = load_number(opened.slots, i);
    }
    return end == opened.byte_count;
}

static inline String string_at(const Array *array, uint32_t index) {
    uint32_t end = MIN(load_number(array->slots, index), array->byte_count);
    uint32_t start = index == 0 ? 0 : MIN(load_number(array->slots, index - 1), end);
    return string_of(array->bytes + start, end - start);
}

Value array_get(const Array *array, uint32_t index) {
    if (array_is_null(array, index)) return value_null();
    if (type_is_string(array->element)) return (Value){.string = string_at(array, index)};
    return value_load(array->element, array->slots + index * array_slot_width(array->element));
}

void array_copy_out(const Array *array, uint32_t start, uint32_t count, void *values) {
    if (count == 0) return;
    if (type_is_string(array->element)) {
        for (uint32_t i = 0; i < count; i++) ((String *)values)[i] = string_at(array, start + i);
    } else {
        size_t width = array_slot_width(array->element);
        memcpy(values, array->slots + start * width, count * width);
    }
}

Status array_make(Arena *arena, Type element, ValueList items, String *array) {
    *array = (String){0};
    if (items.count == 0) return STATUS_OK;
    bool has_strings = type_is_string(element);
    size_t width = array_slot_width(element),
           slots_start = sizeof items.count + (items.count + 7) / 8;
    size_t bytes_start = slots_start + items.count * width, size = bytes_start;
    LIST_EACH (item, items) size += has_strings && !item->is_null ? item->string.size : 0;
    TRY(string_check_size(arena_error(arena), size));
    char *data;
    TRY(ARENA_NEW(arena, data, size));
    memcpy(data, &items.count, sizeof items.count);
    uint32_t end = 0;
    for (uint32_t i = 0; i < items.count; i++) {
        const Value *item = &items.items[i];
        char *slot = data + slots_start + i * width;
        if (item->is_null) {
            data[sizeof items.count + i / 8] |= (char)(1 << i % 8);
        } else if (has_strings) {
            copy_bytes(data + bytes_start + end, string_data(&item->string), item->string.size);
            end += item->string.size;
        } else {
            copy_slot(slot, item, width);
        }
        if (has_strings) memcpy(slot, &end, sizeof end);
    }
    *array = string_of(data, size);
    return STATUS_OK;
}

Status array_append_items(Arena *arena, Type type, const String *array, ValueList *items) {
    Array opened = array_open(type, array);
    for (uint32_t i = 0; i < opened.count; i++)
        TRY(LIST_APPEND(arena, items, array_get(&opened, i)));
    return STATUS_OK;
}

Status array_has_dimensions(Error *error) {
    return error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "arrays have one dimension, whose subscripts start at 1");
}

typedef struct {
    Arena *arena;
    Text whole;
    Scanner scanner;
    char *spare; // Room for the elements' text, with their escapes removed.
} ArrayParser;

static Status malformed(const ArrayParser *parser, const char *detail) {
    Error *error = arena_error(parser->arena);
    error_describe(error, 0, SQLSTATE_INVALID_TEXT_REPRESENTATION,
                   "malformed array literal: \"%.*s\"", TEXT_ARGUMENTS(parser->whole));
    return error_detail(error, "%s", detail);
}

static Status scan_element(ArrayParser *parser, Text *text, bool *is_null) {
    Scanner *scanner = &parser->scanner;
    bool is_quoted = scanner_accept(scanner, '"'), has_escapes = false;
    char *next = parser->spare, *kept_end = next;
    for (;;) {
        if (scanner_is_done(scanner)) return malformed(parser, "Unexpected end of input.");
        char c = *scanner->next;
        if (is_quoted ? scanner_accept(scanner, '"') : c == ',' || c == '}') break;
        if (!is_quoted && (c == '"' || c == '{'))
            return malformed(parser, "An element that holds a quote or a brace must be quoted.");
        bool is_escaped = scanner_accept(scanner, '\\');
        if (scanner_is_done(scanner)) continue;
        *next++ = *scanner->next++;
        has_escapes |= is_escaped;
        if (is_quoted || !ascii_is_space(c)) kept_end = next;
    }
    *text = (Text){parser->spare, (size_t)(kept_end - parser->spare)};
    parser->spare = kept_end;
    *is_null = !is_quoted && !has_escapes && text_equal_ignoring_case(*text, "null");
    return text->size > 0 || is_quoted ? STATUS_OK : malformed(parser, "An element is missing.");
}

// Reads "[1:3]=" or "[3]=". The count is -1 when there is neither.
static Status scan_bounds(ArrayParser *parser, int64_t *count) {
    Scanner *scanner = &parser->scanner;
    *count = -1;
    if (!scanner_accept(scanner, '[')) return STATUS_OK;
    int sign = scanner_sign(scanner);
    bool is_valid = scanner_number(scanner, count);
    if (is_valid && scanner_accept(scanner, ':')) {
        if (sign * *count != 1) return array_has_dimensions(arena_error(parser->arena));
        is_valid = scanner_number(scanner, count);
    }
    is_valid = is_valid && sign > 0 && *count > 0 && scanner_accept(scanner, ']');
    scanner_skip_spaces(scanner);
    if (scanner_peek(scanner) == '[') return array_has_dimensions(arena_error(parser->arena));
    is_valid = is_valid && scanner_accept(scanner, '=');
    scanner_skip_spaces(scanner);
    return is_valid ? STATUS_OK : malformed(parser, "The array's bounds are not valid.");
}

static Status parse_elements(ArrayParser *parser, Type element, ValueList *items) {
    Scanner *scanner = &parser->scanner;
    scanner_skip_spaces(scanner);
    if (scanner_accept(scanner, '}')) return STATUS_OK;
    if (scanner_peek(scanner) == '{') return array_has_dimensions(arena_error(parser->arena));
    do {
        Text text;
        Value item = {.int128 = 0};
        scanner_skip_spaces(scanner);
        TRY(scan_element(parser, &text, &item.is_null));
        scanner_skip_spaces(scanner);
        if (!item.is_null) TRY(text_form_parse(parser->arena, element, text, &item));
        TRY(LIST_APPEND(parser->arena, items, item));
    } while (scanner_accept(scanner, ','));
    return scanner_accept(scanner, '}')
               ? STATUS_OK
               : malformed(parser, "Expected \",\" or \"}\" after an element.");
}

Status array_parse(Arena *arena, Type type, Text text, void *data) {
    ArrayParser parser = {arena, text, scanner_of(text_trim(text))};
    ValueList items = {0};
    int64_t declared_count;
    TRY(ARENA_TAKE(arena, parser.spare, text.size));
    TRY(scan_bounds(&parser, &declared_count));
    if (!scanner_accept(&parser.scanner, '{'))
        return malformed(&parser, "Array value must start with \"{\" or dimension information.");
    TRY(parse_elements(&parser, type_element(type), &items));
    if (!scanner_is_done(&parser.scanner))
        return malformed(&parser, "Junk after closing right brace.");
    if (declared_count >= 0 && declared_count != items.count)
        return malformed(&parser, "Specified array dimensions do not match array contents.");
    return array_make(arena, type_element(type), items, data);
}

// Quotes the text from `start` on, in place, if it could be misread.
static void quote_element(Buffer *buffer, size_t start) {
    if (buffer->has_failed) return;
    Text text = {buffer->data + start, buffer->size - start};
    bool needs_quotes = text.size == 0 || text_equal_ignoring_case(text, "null");
    size_t escape_count = 0;
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        escape_count += c == '"' || c == '\\';
        needs_quotes |= c == ',' || c == '{' || c == '}' || ascii_is_space(c);
    }
    if ((!needs_quotes && escape_count == 0) || !buffer_extend(buffer, escape_count + 2)) return;
    char *target = buffer->data + buffer->size;
    *--target = '"';
    for (size_t i = text.size; i-- > 0;) {
        char c = buffer->data[start + i];
        *--target = c;
        if (c == '"' || c == '\\') *--target = '\\';
    }
    *--target = '"';
}

void array_print(Buffer *buffer, Array array) {
    buffer_append_byte(buffer, '{');
    for (uint32_t i = 0; i < array.count; i++) {
        if (i > 0) buffer_append_byte(buffer, ',');
        Value item = array_get(&array, i);
        size_t start = buffer->size;
        if (item.is_null) {
            buffer_print(buffer, "NULL");
            continue;
        }
        text_form_print(buffer, array.element, &item);
        quote_element(buffer, start);
    }
    buffer_append_byte(buffer, '}');
}

void array_print_spaced(Buffer *buffer, Array numbers) {
    for (uint32_t i = 0; i < numbers.count; i++)
        buffer_format(buffer, "%s%d", i > 0 ? " " : "", array_get(&numbers, i).int16);
}

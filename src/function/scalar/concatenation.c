// Building text from values of any type: ||, concat, format and the quoting functions.
#include "data/scanner.h"
#include "data/utf8.h"
#include "function/cast.h"
#include "function/inlined.h"
#include "function/registry.h"
#include "syntax/parser.h"

static Status concatenate(const Call *call, const Value *arguments, Value *result) {
    Text first = value_text(&arguments[0]), second = value_text(&arguments[1]);
    char *bytes;
    if (first.size + second.size > STRING_MAX_SIZE)
        return string_check_size(call_error(call), first.size + second.size);
    TRY(ARENA_TAKE(call->scratch, bytes, first.size + second.size));
    memcpy(bytes, first.data, first.size);
    memcpy(bytes + first.size, second.data, second.size);
    return return_borrowed(result, (Text){bytes, first.size + second.size});
}
INLINED_KERNEL(concatenate_all, concatenate, TEXT, TEXT, TEXT);

// The operator casts its other operand to text, which unlike the text form spells booleans out.
static Status concatenate_any(const Call *call, const Value *arguments, Value *result) {
    Value texts[2];
    for (uint32_t i = 0; i < 2; i++) {
        Vector source = vector_constant(call_type(call, i), &arguments[i]), text;
        TRY(cast_vector(call->scratch, &source, 1, type_of(TYPE_TEXT), CAST_EXPLICIT, &text));
        texts[i] = vector_get(&text, 0);
    }
    return concatenate(call, texts, result);
}

static Status join_values(const Call *call, const Value *arguments, uint32_t first, Text separator,
                          Value *result) {
    bool is_first = true;
    for (uint32_t i = first; i < call->argument_count; i++) {
        if (arguments[i].is_null) continue;
        if (!is_first) buffer_append(call->buffer, separator.data, separator.size);
        text_form_print(call->buffer, call_type(call, i), &arguments[i]);
        is_first = false;
    }
    return return_buffer(call, result);
}

static Status concat(const Call *call, const Value *arguments, Value *result) {
    return join_values(call, arguments, 0, text_of(""), result);
}

static Status concat_with_separator(const Call *call, const Value *arguments, Value *result) {
    return arguments[0].is_null ? return_null(result)
                                : join_values(call, arguments, 1, value_text(arguments), result);
}

static void print_literal(Buffer *buffer, Text text) {
    buffer_print(buffer, memchr(text.data, '\\', text.size) ? "E'" : "'");
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\'' || text.data[i] == '\\') buffer_append_byte(buffer, text.data[i]);
        buffer_append_byte(buffer, text.data[i]);
    }
    buffer_append_byte(buffer, '\'');
}

// `style` is one of format's letters: s, I or L.
static Status print_styled(const Call *call, char style, Type type, const Value *value) {
    if (value->is_null) {
        if (style == 'L') buffer_print(call->buffer, "NULL");
        if (style != 'I') return STATUS_OK;
        return call_fail(call, SQLSTATE_NULL_VALUE_NOT_ALLOWED,
                         "null values cannot be formatted as an SQL identifier");
    }
    size_t start = call->buffer->size;
    text_form_print(call->buffer, type, value);
    if (style == 's') return STATUS_OK;
    Text text = text_after(buffer_text(call->buffer), start);
    TRY(ALLOCATED(text.data = arena_copy_text(call->scratch, text.data, text.size)));
    call->buffer->size = start;
    if (style == 'L')
        print_literal(call->buffer, text);
    else
        sql_append_name(call->buffer, text.data);
    return STATUS_OK;
}

static Status quote_name(const Call *call, const Value *arguments, Value *result) {
    TRY(print_styled(call, 'I', call_type(call, 0), arguments));
    return return_buffer(call, result);
}

static Status quote_literal(const Call *call, const Value *arguments, Value *result) {
    if (call_type(call, 0).kind == TYPE_BOOLEAN && !arguments->is_null)
        return return_borrowed(result, text_of(arguments->boolean ? "'true'" : "'false'"));
    TRY(print_styled(call, 'L', call_type(call, 0), arguments));
    return return_buffer(call, result);
}

typedef struct {
    const Call *call;
    const Value *arguments;
    Scanner scanner;
    int64_t next_argument;
} Formatter;

static Status bad_format(const Formatter *formatter, const char *problem) {
    return call_fail(formatter->call, SQLSTATE_INVALID_PARAMETER_VALUE, "%s", problem);
}

// Reads "n$" if it is there. Otherwise `*position` is zero.
static Status scan_position(Formatter *formatter, int64_t *position) {
    Scanner scanner = formatter->scanner;
    if (!scanner_number(&scanner, position) || !scanner_accept(&scanner, '$')) {
        *position = 0;
        return STATUS_OK;
    }
    formatter->scanner = scanner;
    return *position > 0
               ? STATUS_OK
               : bad_format(formatter,
                            "format specifies argument 0, but arguments are numbered from 1");
}

static Status take_argument(Formatter *formatter, int64_t position, uint32_t *taken) {
    if (position == 0) position = formatter->next_argument;
    if (position >= formatter->call->argument_count)
        return bad_format(formatter, "too few arguments for format()");
    *taken = (uint32_t)position;
    formatter->next_argument = position + 1;
    return STATUS_OK;
}

static Status scan_width(Formatter *formatter, int64_t *width) {
    const Call *call = formatter->call;
    if (!scanner_accept(&formatter->scanner, '*')) {
        scanner_number(&formatter->scanner, width);
        return *width <= INT32_MAX ? STATUS_OK
                                   : number_out_of_range(call_error(call), type_of(TYPE_INTEGER));
    }
    uint32_t taken = 0;
    Value number = {.int128 = 0};
    String text;
    TRY(scan_position(formatter, width));
    TRY(take_argument(formatter, *width, &taken));
    if (!formatter->arguments[taken].is_null) {
        TRY(text_form_string(call->scratch, call_type(call, taken), &formatter->arguments[taken],
                             &text));
        TRY(text_form_parse(call->scratch, type_of(TYPE_INTEGER), string_text(&text), &number));
    }
    *width = number.int32;
    return STATUS_OK;
}

static Status pad_field(const Call *call, size_t start, size_t width, bool is_left_aligned) {
    Buffer *buffer = call->buffer;
    size_t size = buffer->size - start,
           length = utf8_length(text_after(buffer_text(buffer), start));
    if (length >= width) return STATUS_OK;
    TRY(string_check_size(call_error(call), start + width));
    TRY(ALLOCATED(buffer_extend(buffer, width - length)));
    if (!is_left_aligned)
        memmove(buffer->data + start + width - length, buffer->data + start, size);
    memset(buffer->data + start + (is_left_aligned ? size : 0), ' ', width - length);
    return STATUS_OK;
}

static Status format_field(Formatter *formatter) {
    const Call *call = formatter->call;
    Scanner *scanner = &formatter->scanner;
    int64_t position, width;
    uint32_t taken = 0;
    bool is_left_aligned = false;
    TRY(scan_position(formatter, &position));
    while (scanner_accept(scanner, '-')) is_left_aligned = true;
    TRY(scan_width(formatter, &width));
    if (scanner_is_done(scanner))
        return bad_format(formatter, "unterminated format() type specifier");
    char style = *scanner->next++;
    if (!strchr("sIL", style)) {
        bad_format(formatter, "unrecognized format() type specifier");
        return error_hint(call_error(call),
                          "Use %%s, %%I or %%L. For a single \"%%\" use \"%%%%\".");
    }
    size_t start = call->buffer->size;
    TRY(take_argument(formatter, position, &taken));
    TRY(print_styled(call, style, call_type(call, taken), &formatter->arguments[taken]));
    return pad_field(call, start, (size_t)(width < 0 ? -width : width),
                     is_left_aligned || width < 0);
}

static Status format(const Call *call, const Value *arguments, Value *result) {
    if (arguments[0].is_null) return return_null(result);
    Formatter formatter = {call, arguments, scanner_of(value_text(arguments)), 1};
    while (!scanner_is_done(&formatter.scanner)) {
        char c = *formatter.scanner.next++;
        if (c == '%' && !scanner_accept(&formatter.scanner, '%'))
            TRY(format_field(&formatter));
        else
            buffer_append_byte(call->buffer, c);
    }
    return return_buffer(call, result);
}

static const Function functions[] = {
    {"||", TEXT, {TEXT, TEXT}, TOTAL(concatenate), .fast = concatenate_all},
    {"||", BYTEA, {BYTEA, BYTEA}, TOTAL(concatenate), .fast = concatenate_all},
    {"||", TEXT, {TEXT, ANY_SCALAR}, TOTAL(concatenate_any), .prints_arguments = true},
    {"||", TEXT, {ANY_SCALAR, TEXT}, TOTAL(concatenate_any), .prints_arguments = true},
    {"concat",
     TEXT,
     {ANY},
     .is_variadic = true,
     .is_infallible = true,
     .row = concat,
     .prints_arguments = true},
    {"concat_ws",
     TEXT,
     {TEXT, ANY},
     .is_variadic = true,
     .is_infallible = true,
     .row = concat_with_separator,
     .prints_arguments = true},
    {"format", TEXT, {TEXT, ANY}, 1, .is_variadic = true, .row = format, .prints_arguments = true},
    {"quote_ident", TEXT, {TEXT}, TOTAL(quote_name)},
    {"quote_literal", TEXT, {ANY}, TOTAL(quote_literal), .prints_arguments = true},
    {"quote_nullable",
     TEXT,
     {ANY},
     .is_infallible = true,
     .row = quote_literal,
     .prints_arguments = true},
};
FUNCTION_TABLE(concatenation_functions, functions);

#include "format/copy/encode.h"

#include <math.h>

#include "data/array.h"
#include "data/datetime_text.h"
#include "data/json.h"
#include "data/text_form.h"
#include "format/copy/binary.h"
#include "format/source.h"

struct CopyEncoder {
    FormatOptions options;
    NameList names;
    Text null;
    Text *json_keys;      // With their quotes and colons.
    bool *is_quoted;      // By column.
    bool *is_safe;        // By column: no value of its type could need quotes or a backslash.
    bool is_special[256]; // The bytes that call for quotes, or for a backslash.
    bool has_rows;
};

static void append_big_endian(Buffer *output, int32_t number, size_t size) {
    uint32_t swapped = __builtin_bswap32((uint32_t)number);
    buffer_append(output, (const char *)&swapped + sizeof swapped - size, size);
}

static void add_binary_row(const Batch *batch, Row row, Buffer *output) {
    append_big_endian(output, (int32_t)batch->column_count, sizeof(int16_t));
    for (uint32_t i = 0; i < batch->column_count; i++) {
        const Vector *vector = &batch->columns[i];
        append_big_endian(output, -1, sizeof(int32_t));
        if (vector_is_null(vector, row)) continue;
        size_t start = output->size;
        binary_form_print(output, vector->type, vector_at(vector, row));
        uint32_t size = __builtin_bswap32((uint32_t)(output->size - start));
        if (!output->has_failed) memcpy(output->data + start - sizeof size, &size, sizeof size);
    }
}

// Makes room for `extra` more bytes by moving the text from `start` on to the buffer's end.
static char *shift_right(Buffer *output, size_t start, size_t extra) {
    size_t size = output->size - start;
    if (!buffer_extend(output, extra)) return NULL;
    return memmove(output->data + start + extra, output->data + start, size);
}

static void add_backslashes(const CopyEncoder *encoder, Buffer *output, size_t start,
                            size_t count) {
    static const char controls[] = "\b\f\n\r\t\v", letters[] = "bfnrtv";
    const char *next = shift_right(output, start, count);
    if (!next) return;
    for (char *target = output->data + start; target < next; next++) {
        char c = *next;
        if (encoder->is_special[(uint8_t)c]) {
            const char *control = strchr(controls, c);
            *target++ = '\\';
            if (control) c = letters[control - controls];
        }
        *target++ = c;
    }
}

static void add_quotes(const CopyEncoder *encoder, Buffer *output, size_t start) {
    char quote = encoder->options.quote[0], escape = encoder->options.escape[0];
    size_t size = output->size - start, extra = 2;
    for (size_t i = start; i < output->size; i++)
        extra += output->data[i] == quote || output->data[i] == escape;
    const char *text = shift_right(output, start, extra);
    if (!text) return;
    char *target = output->data + start;
    *target++ = quote;
    for (size_t i = 0; i < size; i++) {
        char c = text[i];
        if (c == quote || c == escape) *target++ = escape;
        *target++ = c;
    }
    *target = quote;
}

// Spaces at the ends are quoted too, since read_csv and spreadsheets drop them otherwise.
static bool could_be_misread(const CopyEncoder *encoder, Text text) {
    if (text_equal(text, encoder->null)) return true;
    if (text.size == 0) return false;
    return ascii_is_space(text.data[0]) || ascii_is_space(text.data[text.size - 1]) ||
           text_equal(text, text_of("\\.")) ||
           (text.size >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0);
}

static void guard_formula(Buffer *output, size_t start) {
    size_t first = start;
    while (first < output->size && output->data[first] == ' ') first++;
    if (first < output->size && strchr("=+-@\t\r\n", output->data[first]) &&
        shift_right(output, start, 1))
        output->data[start] = '\'';
}

// Protects the field that has just been printed from `start` on.
static void finish_field(const CopyEncoder *encoder, Buffer *output, size_t start, bool is_text,
                         bool is_quoted) {
    if (is_text && encoder->options.guards_formulas == SWITCH_ON) guard_formula(output, start);
    if (output->has_failed) return;
    Text text = buffer_text(output);
    text = (Text){text.data + start, text.size - start};
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) count += encoder->is_special[(uint8_t)text.data[i]];
    if (encoder->options.kind == FORMAT_TEXT) {
        if (count > 0) add_backslashes(encoder, output, start, count);
    } else if (count > 0 || is_quoted || could_be_misread(encoder, text)) {
        add_quotes(encoder, output, start);
    }
}

static void add_delimited_row(const CopyEncoder *encoder, const Batch *batch, Row row,
                              Buffer *output) {
    for (uint32_t i = 0; i < batch->column_count; i++) {
        const Vector *vector = &batch->columns[i];
        if (i > 0) buffer_append_byte(output, encoder->options.delimiter[0]);
        if (vector_is_null(vector, row)) {
            buffer_append(output, encoder->null.data, encoder->null.size);
            continue;
        }
        size_t start = output->size;
        text_form_print(output, vector->type, vector_at(vector, row));
        if (!encoder->is_safe[i])
            finish_field(encoder, output, start, type_is_string(vector->type),
                         encoder->is_quoted[i]);
    }
    buffer_append_byte(output, '\n');
}

static void add_json_value(Buffer *output, Type type, const Value *value);

static void add_json_array(Buffer *output, Array array) {
    buffer_append_byte(output, '[');
    for (uint32_t i = 0; i < array.count; i++) {
        Value element = array_get(&array, i);
        if (i > 0) buffer_append_byte(output, ',');
        add_json_value(output, array.element, &element);
    }
    buffer_append_byte(output, ']');
}

// A line end in JSON text can only be white space, and would break the line.
static void add_json_document(Buffer *output, Text json) {
    char *target = buffer_extend(output, json.size);
    for (size_t i = 0; target && i < json.size; i++)
        target[i] = (char)(json.data[i] == '\n' || json.data[i] == '\r' ? ' ' : json.data[i]);
}

static void add_json_value(Buffer *output, Type type, const Value *value) {
    if (value->is_null) return buffer_print(output, "null");
    if (type.kind == TYPE_BOOLEAN) return buffer_print(output, value->boolean ? "true" : "false");
    if (type.kind == TYPE_ARRAY) return add_json_array(output, array_open(type, &value->string));
    if (type.kind == TYPE_JSON || type.kind == TYPE_JSONB)
        return add_json_document(output, string_text(&value->string));
    if (type.kind == TYPE_TEXT || type.kind == TYPE_VARCHAR)
        return json_print_string(output, string_text(&value->string));
    bool is_finite = !type_is_floating(type) ||
                     isfinite(type.kind == TYPE_REAL ? value->float32 : value->float64);
    if (type_is_number(type) && is_finite && type_alias(type) == ALIAS_NONE)
        return text_form_print(output, type, value);
    Buffer text = {.context = output->context};
    if (type.kind == TYPE_TIMESTAMP || type.kind == TYPE_TIMESTAMPTZ)
        timestamp_print(&text, type, value->int64, TIMESTAMP_STYLE_JSON);
    else
        text_form_print(&text, type, value);
    json_print_string(output, buffer_text(&text));
    output->has_failed |= text.has_failed;
    buffer_release(&text);
}

static void add_json_row(const CopyEncoder *encoder, const Batch *batch, Row row, bool is_first,
                         Buffer *output) {
    if (encoder->options.is_array == SWITCH_ON) buffer_append_byte(output, is_first ? ' ' : ',');
    buffer_append_byte(output, '{');
    for (uint32_t i = 0; i < batch->column_count; i++) {
        Value value = vector_get(&batch->columns[i], row);
        buffer_append(output, encoder->json_keys[i].data, encoder->json_keys[i].size);
        add_json_value(output, batch->columns[i].type, &value);
    }
    buffer_print(output, "}\n");
}

void encoder_add_row(const CopyEncoder *encoder, const Batch *batch, Row row, bool is_first,
                     Buffer *output) {
    switch (encoder->options.kind) {
    case FORMAT_BINARY: return add_binary_row(batch, row, output);
    case FORMAT_JSON: return add_json_row(encoder, batch, row, is_first, output);
    default: return add_delimited_row(encoder, batch, row, output);
    }
}

void copy_encode_row(CopyEncoder *encoder, const Batch *batch, Row row, Buffer *output) {
    encoder_add_row(encoder, batch, row, !encoder->has_rows, output);
    encoder->has_rows = true;
}

void copy_encode_header(CopyEncoder *encoder, Buffer *output) {
    const FormatOptions *options = &encoder->options;
    encoder->has_rows = false;
    if (options->kind == FORMAT_BINARY)
        buffer_append(output, BINARY_COPY_HEADER, BINARY_COPY_HEADER_SIZE);
    if (options->is_array == SWITCH_ON) buffer_print(output, "[\n");
    if (options->header == HEADER_ABSENT) return;
    for (uint32_t i = 0; i < encoder->names.count; i++) {
        if (i > 0) buffer_append_byte(output, options->delimiter[0]);
        size_t start = output->size;
        buffer_print(output, encoder->names.items[i]);
        finish_field(encoder, output, start, true, false);
    }
    buffer_append_byte(output, '\n');
}

void copy_encode_trailer(CopyEncoder *encoder, Buffer *output) {
    if (encoder->options.kind == FORMAT_BINARY) append_big_endian(output, -1, sizeof(int16_t));
    if (encoder->options.is_array == SWITCH_ON) buffer_print(output, "]\n");
}

static Status make_json_keys(Arena *arena, CopyEncoder *encoder) {
    NameList unique = {0};
    TRY(ARENA_NEW(arena, encoder->json_keys, encoder->names.count));
    for (uint32_t i = 0; i < encoder->names.count; i++) {
        TRY(names_append_unique(arena, &unique, text_of(encoder->names.items[i])));
        Buffer key = {.context = arena->context};
        if (i > 0) buffer_append_byte(&key, ',');
        json_print_string(&key, text_of(unique.items[i]));
        buffer_append_byte(&key, ':');
        TRY(buffer_finish(&key, arena, &encoder->json_keys[i]));
    }
    return STATUS_OK;
}

static bool needs_no_protection(const CopyEncoder *encoder, Type type) {
    // All that a boolean, a number, a date or a time can hold. None starts or ends with a space.
    static const char alphabet[] = "0123456789+-.: tfeNaInfinityBC";
    bool is_moment = type.kind >= TYPE_DATE && type.kind <= TYPE_TIME;
    if (type_alias(type) || !(type.kind == TYPE_BOOLEAN || type_is_number(type) || is_moment))
        return false;
    for (const char *next = alphabet; *next; next++) {
        if (encoder->is_special[(uint8_t)*next]) return false;
    }
    return encoder->null.size == 0 || strspn(encoder->null.data, alphabet) < encoder->null.size;
}

Status encoder_create(Arena *arena, const CopyRequest *request, const FormatOptions *options,
                      CopyEncoder **result) {
    CopyEncoder *encoder;
    TRY(ARENA_NEW(arena, encoder, 1));
    *encoder = (CopyEncoder){*options, request->names, text_of(options->null)};
    bool is_csv = options->kind == FORMAT_CSV;
    for (const char *next = is_csv ? "\r\n" : "\\\b\f\n\r\t\v"; *next; next++)
        encoder->is_special[(uint8_t)*next] = true;
    encoder->is_special[(uint8_t)options->delimiter[0]] = true;
    if (is_csv) encoder->is_special[(uint8_t)options->quote[0]] = true;
    TRY(ARENA_NEW(arena, encoder->is_quoted, request->names.count));
    TRY(ARENA_NEW(arena, encoder->is_safe, request->names.count));
    for (uint32_t i = 0; i < request->names.count; i++) {
        encoder->is_quoted[i] = column_is_chosen(options->force_quote, request->names.items[i]);
        encoder->is_safe[i] =
            !encoder->is_quoted[i] && needs_no_protection(encoder, request->types.items[i]);
    }
    *result = encoder;
    return options->kind == FORMAT_JSON ? make_json_keys(arena, encoder) : STATUS_OK;
}

Status copy_encoder_create(Arena *arena, const CopyRequest *request, CopyEncoder **encoder) {
    FormatOptions options;
    TRY(options_for_copy(arena, request->options, USE_COPY_TO, NULL, request->names, &options));
    if (options.kind == FORMAT_PARQUET || options.compression ||
        !encoding_is_utf8(options.encoding)) {
        return error_set(arena_error(arena), SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "Parquet, compression and encodings other than UTF8 are only supported "
                         "with COPY TO a file");
    }
    return encoder_create(arena, request, &options, encoder);
}

// Between bytes, text and numbers: encode, decode, character codes and other bases.
#include <utf8proc.h>

#include "data/utf8.h"
#include "function/registry.h"

static const char base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

enum { BASE64_LINE_BYTES = 57 };

static void print_base64(Buffer *buffer, Text bytes) {
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t size = MIN(bytes.size - at, (size_t)3);
        uint32_t group = 0;
        for (size_t i = 0; i < size; i++)
            group |= (uint32_t)(uint8_t)bytes.data[at + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_append_byte(buffer, i <= size ? base64_digits[group >> (18 - 6 * i) & 63] : '=');
        if (size == 3 && (at + 3) % BASE64_LINE_BYTES == 0) buffer_append_byte(buffer, '\n');
    }
}

static Status read_base64(const Call *call, Text text, Value *result) {
    uint32_t group = 0, count = 0, padding = 0;
    for (size_t at = 0; at < text.size; at++) {
        char c = text.data[at];
        const char *digit = strchr(base64_digits, c);
        if (ascii_is_space(c)) continue;
        if (c == '=' ? count < 2 : !digit || padding > 0) {
            return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "invalid symbol \"%.*s\" found while decoding base64 sequence",
                             (int)utf8_character_size(c), text.data + at);
        }
        padding += c == '=';
        group = group << 6 | (digit ? (uint32_t)(digit - base64_digits) : 0);
        if (++count < 4) continue;
        for (uint32_t i = 0; i + padding < 3; i++)
            buffer_append_byte(call->buffer, (char)(group >> (16 - 8 * i)));
        count = padding = 0;
    }
    if (count == 0) return return_buffer(call, result);
    return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid base64 end sequence");
}

static void print_escaped(Buffer *buffer, Text bytes) {
    for (size_t at = 0; at < bytes.size; at++) {
        uint8_t byte = (uint8_t)bytes.data[at];
        if (byte == '\\') buffer_append_byte(buffer, '\\');
        if (byte == 0 || byte >= 0x80)
            buffer_format(buffer, "\\%03o", byte);
        else
            buffer_append_byte(buffer, (char)byte);
    }
}

static Status unknown_encoding(const Call *call, Text name) {
    error_describe(call_error(call), 0, SQLSTATE_INVALID_PARAMETER_VALUE,
                   "unrecognized encoding: \"%.*s\"", TEXT_ARGUMENTS(name));
    return error_hint(call_error(call), "The encodings are base64, escape and hex.");
}

static Status encode(const Call *call, const Value *arguments, Value *result) {
    Text bytes = value_text(arguments), name = value_text(&arguments[1]);
    if (text_equal_ignoring_case(name, "hex"))
        bytes_print_hex(call->buffer, bytes);
    else if (text_equal_ignoring_case(name, "base64"))
        print_base64(call->buffer, bytes);
    else if (text_equal_ignoring_case(name, "escape"))
        print_escaped(call->buffer, bytes);
    else
        return unknown_encoding(call, name);
    return return_buffer(call, result);
}

static Status decode(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments), name = value_text(&arguments[1]);
    if (text_equal_ignoring_case(name, "hex"))
        return bytes_from_hex(call->scratch, text, &result->string);
    if (text_equal_ignoring_case(name, "escape"))
        return bytes_from_escapes(call->scratch, text, &result->string);
    return text_equal_ignoring_case(name, "base64") ? read_base64(call, text, result)
                                                    : unknown_encoding(call, name);
}

static Status convert_utf8(const Call *call, const Value *arguments, Value *result) {
    Text name = value_text(&arguments[1]);
    if (!text_equal_ignoring_case(name, "utf8") && !text_equal_ignoring_case(name, "utf-8"))
        return call_fail(call, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "encoding \"%.*s\" is not supported; UTF8 is", TEXT_ARGUMENTS(name));
    *result = arguments[0];
    return utf8_check(call_error(call), value_text(arguments));
}

static Status check_index(const Call *call, int64_t index, int64_t count) {
    if (index >= 0 && index < count) return STATUS_OK;
    return call_fail(call, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "index %lld out of valid range, 0..%lld",
                     (long long)index, (long long)count - 1);
}

static Status get_byte(const Call *call, const Value *arguments, Value *result) {
    TRY(check_index(call, arguments[1].int32, arguments->string.size));
    return return_integer(call, result,
                          (uint8_t)string_data(&arguments->string)[arguments[1].int32]);
}

static Status get_bit(const Call *call, const Value *arguments, Value *result) {
    int64_t index = arguments[1].int64;
    TRY(check_index(call, index, (int64_t)arguments->string.size * 8));
    return return_integer(call, result,
                          string_data(&arguments->string)[index / 8] >> index % 8 & 1);
}

static Status set_bits(const Call *call, const Value *bytes, int64_t index, uint32_t mask,
                       uint32_t bits, Value *result) {
    buffer_append(call->buffer, string_data(&bytes->string), bytes->string.size);
    TRY(buffer_status(call->buffer));
    call->buffer->data[index] =
        (char)(((uint8_t)call->buffer->data[index] & ~mask) | (bits & mask));
    return return_buffer(call, result);
}

static Status set_byte(const Call *call, const Value *arguments, Value *result) {
    TRY(check_index(call, arguments[1].int32, arguments->string.size));
    return set_bits(call, arguments, arguments[1].int32, 0xFF, (uint32_t)arguments[2].int32,
                    result);
}

static Status set_bit(const Call *call, const Value *arguments, Value *result) {
    int64_t index = arguments[1].int64;
    uint32_t bit = (uint32_t)arguments[2].int32;
    TRY(check_index(call, index, (int64_t)arguments->string.size * 8));
    if (bit > 1) return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE, "new bit must be 0 or 1");
    return set_bits(call, arguments, index / 8, 1U << index % 8, bit << index % 8, result);
}

static Status first_code(const Call *call, const Value *arguments, Value *result) {
    Text text = value_text(arguments);
    if (text.size > 0)
        utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, &result->int32);
    return STATUS_OK;
}

static Status character_of_code(const Call *call, const Value *arguments, Value *result) {
    int32_t code = arguments->int32;
    if (code < 0)
        return call_fail(call, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "character number must be positive");
    if (code == 0 || !utf8proc_codepoint_valid(code))
        return call_fail(call, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "character %d cannot be in text",
                         code);
    uint8_t bytes[4];
    buffer_append(call->buffer, bytes, (size_t)utf8proc_encode_char(code, bytes));
    return return_buffer(call, result);
}

// A negative number shows its two's complement.
static Status print_in_base(const Call *call, const Value *arguments, uint32_t digit_bits,
                            Value *result) {
    uint64_t number = call_type(call, 0).kind == TYPE_INTEGER ? (uint32_t)arguments->int32
                                                              : (uint64_t)arguments->int64;
    char digits[64], *start = digits + sizeof digits;
    do *--start = "0123456789abcdef"[number & ((1U << digit_bits) - 1)];
    while (number >>= digit_bits);
    buffer_append(call->buffer, start, (size_t)(digits + sizeof digits - start));
    return return_buffer(call, result);
}
static Status to_binary(const Call *call, const Value *arguments, Value *result) {
    return print_in_base(call, arguments, 1, result);
}
static Status to_octal(const Call *call, const Value *arguments, Value *result) {
    return print_in_base(call, arguments, 3, result);
}
static Status to_hex(const Call *call, const Value *arguments, Value *result) {
    return print_in_base(call, arguments, 4, result);
}

static const Function functions[] = {
    {"encode", TEXT, {BYTEA, TEXT}, STRICT(encode)},
    {"decode", BYTEA, {TEXT, TEXT}, STRICT(decode)},
    {"convert_from", TEXT, {BYTEA, TEXT}, STRICT(convert_utf8)},
    {"convert_to", BYTEA, {TEXT, TEXT}, STRICT(convert_utf8)},
    {"get_byte", INTEGER, {BYTEA, INTEGER}, STRICT(get_byte)},
    {"set_byte", BYTEA, {BYTEA, INTEGER, INTEGER}, STRICT(set_byte)},
    {"get_bit", INTEGER, {BYTEA, BIGINT}, STRICT(get_bit)},
    {"set_bit", BYTEA, {BYTEA, BIGINT, INTEGER}, STRICT(set_bit)},
    {"ascii", INTEGER, {TEXT}, TOTAL(first_code)},
    {"chr", TEXT, {INTEGER}, STRICT(character_of_code)},
    {"to_bin", TEXT, {INTEGER}, TOTAL(to_binary)},
    {"to_bin", TEXT, {BIGINT}, TOTAL(to_binary)},
    {"to_oct", TEXT, {INTEGER}, TOTAL(to_octal)},
    {"to_oct", TEXT, {BIGINT}, TOTAL(to_octal)},
    {"to_hex", TEXT, {INTEGER}, TOTAL(to_hex)},
    {"to_hex", TEXT, {BIGINT}, TOTAL(to_hex)},
};
FUNCTION_TABLE(encoding_functions, functions);

// data/utf8.h: characters in text that is known to be valid UTF-8.
#pragma once

#include "data/value.h"

static inline bool utf8_is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

static inline size_t utf8_character_size(char lead) {
    uint8_t byte = (uint8_t)lead;
    return byte < 0xC0 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

static inline size_t utf8_length(Text text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++) length += !utf8_is_continuation(text.data[i]);
    return length;
}

// The size of the first `length` characters, or of the whole text if it has fewer.
static inline size_t utf8_prefix_size(Text text, size_t length) {
    if (length >= text.size) return text.size;
    size_t size = 0;
    for (; length > 0 && size < text.size; length--) size += utf8_character_size(text.data[size]);
    return MIN(size, text.size);
}

static inline Text text_after(Text text, size_t size) {
    return (Text){text.data + size, text.size - size};
}

static inline Status utf8_check(Error *error, Text text) {
    size_t valid = text_valid_utf8_prefix(text);
    if (valid == text.size) return STATUS_OK;
    return error_set(error, SQLSTATE_INVALID_ENCODING,
                     "invalid byte sequence for encoding \"UTF8\": 0x%02x",
                     (uint8_t)text.data[valid]);
}

// The value of a hexadecimal digit, or -1.
static inline int hex_digit_value(char c) {
    if (ascii_is_digit(c)) return c - '0';
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'f' ? ascii_lower(c) - 'a' + 10 : -1;
}

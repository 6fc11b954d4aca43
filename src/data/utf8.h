// data/utf8.h: characters in text that is known to be valid UTF-8.
#pragma once

#include "data/value.h"

static inline bool utf8_is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

static inline size_t utf8_character_size(char lead) {
    uint8_t byte = (uint8_t)lead;
    return byte < 0xC0 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

#define UTF8_HIGH_BITS UINT64_C(0x8080808080808080)

static inline size_t utf8_length(Text text) {
    size_t length = text.size;
    for (size_t at = 0; at < text.size; at += sizeof(uint64_t)) {
        uint64_t word = load_few_bytes(text.data + at, MIN(text.size - at, sizeof word));
        uint64_t continuations = (word & ~(word << 1) & UTF8_HIGH_BITS) >> 7;
        length -= continuations * (UTF8_HIGH_BITS >> 7) >> 56;
    }
    return length;
}

// The size of the first `length` characters, or of the whole text if it has fewer.
static inline size_t utf8_prefix_size(Text text, size_t length) {
    if (length >= text.size) return text.size;
    size_t size = 0;
    for (size_t step; length > 0; length -= step, size += step) {
        step = MIN(length, sizeof(uint64_t));
        if (load_few_bytes(text.data + size, step) & UTF8_HIGH_BITS) break;
    }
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

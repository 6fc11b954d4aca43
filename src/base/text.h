// base/text.h: a borrowed run of bytes with no terminator, and small helpers on names.
#pragma once

#include "base/common.h"

typedef struct {
    const char *data;
    size_t size;
} Text;

// For "%.*s".
#define TEXT_ARGUMENTS(text) (int)MIN((text).size, (size_t)INT32_MAX), (text).data

static inline Text text_of(const char *terminated) {
    return (Text){terminated, strlen(terminated)};
}

static inline bool text_equal(Text a, Text b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool name_equal(const char *a, const char *b) { return strcmp(a, b) == 0; }

// Unlike <ctype.h>, these ignore the host program's locale.
static inline bool ascii_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool ascii_is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
static inline bool ascii_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static inline char ascii_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + 32 : c); }
static inline char ascii_upper(char c) { return (char)(c >= 'a' && c <= 'z' ? c - 32 : c); }

Text text_trim(Text text); // Of ASCII white space, at both ends.
bool text_equal_ignoring_case(Text text, const char *lower_case);
// The size of the longest prefix that is well-formed UTF-8 with no zero byte.
size_t text_valid_utf8_prefix(Text text);

// Finds the name that a misspelling most likely meant. Start from `{.wanted = name}`.
typedef struct {
    const char *wanted;
    const char *best; // NULL while no candidate is near enough.
    uint32_t best_distance;
} Suggestion;
void suggestion_consider(Suggestion *suggestion, const char *candidate);

#include "base/text.h"

enum { LONGEST_SUGGESTED_NAME = 64 };

Text text_trim(Text text) {
    while (text.size > 0 && ascii_is_space(text.data[0])) text.data++, text.size--;
    while (text.size > 0 && ascii_is_space(text.data[text.size - 1])) text.size--;
    return text;
}

bool text_equal_ignoring_case(Text text, const char *lower_case) {
    for (size_t i = 0; i < text.size; i++) {
        if (lower_case[i] == '\0' || ascii_lower(text.data[i]) != lower_case[i]) return false;
    }
    return lower_case[text.size] == '\0';
}

// Zero for a malformed sequence. The second byte's range excludes overlong forms, surrogates and
// code points past U+10FFFF (RFC 3629, section 4).
static size_t sequence_size(const uint8_t *bytes, size_t available) {
    uint8_t lead = bytes[0];
    if (lead < 0x80) return lead != 0;
    size_t size = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || size > available) return 0;
    uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    if (bytes[1] < low || bytes[1] > high) return 0;
    for (size_t i = 2; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
    }
    return size;
}

static bool is_plain_word(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return (((word - UINT64_C(0x0101010101010101)) | word) & UINT64_C(0x8080808080808080)) == 0;
}

size_t text_valid_utf8_prefix(Text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t at = 0;
    while (at < text.size) {
        size_t left = text.size - at;
        size_t size = left >= 8 && is_plain_word(bytes + at) ? 8 : sequence_size(bytes + at, left);
        if (size == 0) break;
        at += size;
    }
    return at;
}

static uint32_t edit_distance(Text a, Text b) {
    uint32_t row[LONGEST_SUGGESTED_NAME + 1];
    for (uint32_t j = 0; j <= b.size; j++) row[j] = j;
    for (uint32_t i = 1; i <= a.size; i++) {
        uint32_t diagonal = row[0];
        row[0] = i;
        for (uint32_t j = 1; j <= b.size; j++) {
            uint32_t replace =
                diagonal + (ascii_lower(a.data[i - 1]) != ascii_lower(b.data[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.size];
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    Text wanted = text_of(suggestion->wanted), other = text_of(candidate);
    if (MAX(wanted.size, other.size) > LONGEST_SUGGESTED_NAME) return;
    uint32_t distance = edit_distance(wanted, other);
    if (distance > 3 || distance > wanted.size / 2) return;
    if (suggestion->best && distance >= suggestion->best_distance) return;
    suggestion->best = candidate;
    suggestion->best_distance = distance;
}

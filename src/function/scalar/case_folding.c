#include "function/scalar/case_folding.h"

#include <utf8proc.h>

#include "data/utf8.h"

typedef enum { CASE_LOWER, CASE_UPPER, CASE_CAPITALIZED } Casing;

static bool is_in_word(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND;
}

// The library maps the sharp s to a capital that Unicode's own mapping does not use.
static int32_t to_upper(int32_t code) { return code == 0xDF ? code : utf8proc_toupper(code); }

static void print_characters(Buffer *buffer, Text text, Casing casing) {
    bool starts_word = true;
    for (size_t at = 0; at < text.size;) {
        int32_t code;
        uint8_t bytes[4];
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)text.data + at,
                                                 (utf8proc_ssize_t)(text.size - at), &code);
        if (size <= 0) return;
        at += (size_t)size;
        bool is_upper = casing == CASE_UPPER || (casing == CASE_CAPITALIZED && starts_word);
        starts_word = !is_in_word(code);
        buffer_append(buffer, bytes,
                      (size_t)utf8proc_encode_char(
                          is_upper ? to_upper(code) : utf8proc_tolower(code), bytes));
    }
}

// Works on eight bytes at a time, which may write into the buffer's padding.
static ALWAYS_INLINE void print_cased(Buffer *buffer, Text text, Casing casing) {
    const uint64_t ones = UTF8_HIGH_BITS >> 7, first = casing == CASE_UPPER ? 'a' : 'A';
    char *target = buffer_extend(buffer, text.size);
    uint64_t all = 0;
    for (size_t at = 0; target && at < text.size; at += sizeof all) {
        uint64_t word = load_few_bytes(text.data + at, MIN(text.size - at, sizeof word));
        uint64_t changed =
            (word + (0x80 - first) * ones) & ~(word + (0x80 - first - 26) * ones) & UTF8_HIGH_BITS;
        all |= word;
        word ^= changed >> 2;
        memcpy(target + at, &word, sizeof word);
    }
    if (!(all & UTF8_HIGH_BITS)) return;
    buffer->size -= text.size;
    print_characters(buffer, text, casing);
}

void text_print_lower(Buffer *buffer, Text text) { print_cased(buffer, text, CASE_LOWER); }
void text_print_upper(Buffer *buffer, Text text) { print_cased(buffer, text, CASE_UPPER); }
void text_print_capitalized(Buffer *buffer, Text text) {
    print_characters(buffer, text, CASE_CAPITALIZED);
}

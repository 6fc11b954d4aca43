#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

void *checked(void *allocation) {
    if (allocation) return allocation;
    (void)fputs("freshet: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static char *extend(Chars *chars, size_t size) {
    if (size >= chars->capacity - chars->size) {
        chars->capacity = 2 * (chars->size + size) + 64;
        chars->data = checked(realloc(chars->data, chars->capacity));
    }
    chars->size += size;
    chars->data[chars->size] = '\0';
    return chars->data + chars->size - size;
}

void chars_append(Chars *chars, const void *data, size_t size) {
    char *target = extend(chars, size);
    if (size > 0) memcpy(target, data, size);
}

void chars_print(Chars *chars, const char *terminated) {
    chars_append(chars, terminated, strlen(terminated));
}

void chars_repeat(Chars *chars, char c, size_t count) { memset(extend(chars, count), c, count); }

void chars_drop_front(Chars *chars, size_t size) {
    if (size == 0) return;
    chars->size -= size;
    memmove(chars->data, chars->data + size, chars->size + 1);
}

void chars_write(Chars *chars, FILE *file) {
    if (chars->size > 0) (void)fwrite(chars->data, 1, chars->size, file);
    chars->size = 0;
}

void chars_release(Chars *chars) {
    free(chars->data);
    *chars = (Chars){0};
}

// The size of the first character. A byte that is not UTF-8 counts as one, with a negative code.
static size_t decode(const char *data, size_t size, utf8proc_int32_t *code) {
    utf8proc_ssize_t used =
        utf8proc_iterate((const utf8proc_uint8_t *)data, (utf8proc_ssize_t)size, code);
    return used > 0 ? (size_t)used : 1;
}

bool character_is_obeyed(int32_t code) {
    return code < ' ' || (code >= 0x7F && code <= 0x9F) || (code >= 0x202A && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

void chars_append_visible(Chars *chars, const char *data, size_t size, const char *kept) {
    size_t start = 0;
    for (size_t at = 0, used; at < size; at += used) {
        utf8proc_int32_t code;
        used = decode(data + at, size - at, &code);
        if (!character_is_obeyed(code) || (code > 0 && code < ' ' && strchr(kept, code))) continue;
        char spelled[16];
        if (code == '\r' || code == '\t' || code == '\n')
            (void)snprintf(spelled, sizeof spelled, "\\%c",
                           code == '\r'   ? 'r'
                           : code == '\t' ? 't'
                                          : 'n');
        else if (code < 0x80)
            (void)snprintf(spelled, sizeof spelled, "\\x%02X", (unsigned char)data[at]);
        else
            (void)snprintf(spelled, sizeof spelled, "\\u%04X", (unsigned)code);
        chars_append(chars, data + start, at - start);
        chars_print(chars, spelled);
        start = at + used;
    }
    chars_append(chars, data + start, size - start);
}

void print_visible(FILE *file, const char *terminated) {
    Chars visible = {0};
    chars_append_visible(&visible, terminated, strlen(terminated), "\n");
    chars_write(&visible, file);
    chars_release(&visible);
}

size_t display_width(const char *data, size_t size) {
    size_t width = 0;
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t code;
        at += decode(data + at, size - at, &code);
        width += code < 0x80 ? 1 : (size_t)utf8proc_charwidth(code);
    }
    return width;
}

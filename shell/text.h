// shell/text.h: growing text, and text made safe for a terminal.
// The shell is a program, so it simply ends when it runs out of memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Zeroed, it is empty. Once anything has been appended, `data` has a terminator.
typedef struct {
    char *data;
    size_t size, capacity;
} Chars;

void *checked(void *allocation);

void chars_append(Chars *chars, const void *data, size_t size);
void chars_print(Chars *chars, const char *terminated);
void chars_repeat(Chars *chars, char c, size_t count);
void chars_drop_front(Chars *chars, size_t size);
void chars_write(Chars *chars, FILE *file); // Leaves it empty.
void chars_release(Chars *chars);

// Spells out what a terminal would obey: control characters, overrides of the text's direction, and
// bytes that are not UTF-8. Only the characters of `kept` pass as they are.
void chars_append_visible(Chars *chars, const char *data, size_t size, const char *kept);
void print_visible(FILE *file, const char *terminated);
bool character_is_obeyed(int32_t code); // A negative code is a stray byte.

size_t display_width(const char *data, size_t size);

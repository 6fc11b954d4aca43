#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

// Clients reject invalid UTF-8, so a cut never leaves half a character.
static void drop_last_character(char *field, size_t size) {
    size_t end = size - 2;
    while (end > 0 && ((unsigned char)field[end] & 0xC0) == 0x80) end--;
    field[end] = '\0';
}

PRINTF_LIKE(3, 0)
static void format_field(char *field, size_t size, const char *format, va_list arguments) {
    int wanted = vsnprintf(field, size, format, arguments);
    if (wanted >= (int)size) drop_last_character(field, size);
}

void error_describe(Error *error, Position position, const char *state, const char *format, ...) {
    // The arguments may point into the error that is being replaced.
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    format_field(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    memmove(error->state, state, sizeof error->state);
    error->position = position;
    error->detail[0] = '\0';
    error->hint[0] = '\0';
}

void error_format_field(char *field, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_field(field, size, format, arguments);
    va_end(arguments);
}

void error_prepend(Error *error, const char *format, ...) {
    char prefix[sizeof error->message], cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    format_field(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    memcpy(cause, error->message, strlen(error->message) + 1);
    error_format_field(error->message, sizeof error->message, "%s%s", prefix, cause);
}

#include "log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void log_event(const char *format, ...) {
    char message[1024], line[4 * sizeof message + 64];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    time_t now = time(NULL);
    struct tm fields;
    size_t size = strftime(line, sizeof line, "%Y-%m-%dT%H:%M:%SZ ", gmtime_r(&now, &fields));
    for (const unsigned char *next = (const unsigned char *)message; *next; next++) {
        if (*next < ' ' || *next == 0x7F)
            size += (size_t)snprintf(line + size, sizeof line - size, "\\x%02x", *next);
        else
            line[size++] = (char)*next;
    }
    line[size++] = '\n';
    (void)fwrite(line, 1, size, stderr);
}

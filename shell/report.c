// Errors and notices, on standard error.
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "shell.h"

enum { EXCERPT_BEFORE = 60, EXCERPT_AFTER = 40 };

static bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }

static void print_caret(const char *sql, size_t offset) {
    size_t number = 1, start = 0, end = offset + strcspn(sql + offset, "\r\n");
    for (size_t i = 0; i < offset; i++) {
        if (sql[i] != '\n') continue;
        number++;
        start = i + 1;
    }
    bool cuts_start = offset - start > EXCERPT_BEFORE, cuts_end = end - offset > EXCERPT_AFTER;
    if (cuts_start) start = offset - EXCERPT_BEFORE;
    if (cuts_end) end = offset + EXCERPT_AFTER;
    while (start < offset && is_continuation(sql[start])) start++;
    while (end > offset && is_continuation(sql[end])) end--;

    char label[48];
    Chars line = {0};
    (void)snprintf(label, sizeof label, "LINE %zu: %s", number, cuts_start ? "..." : "");
    chars_print(&line, label);
    chars_append_visible(&line, sql + start, offset - start, "\t");
    size_t indent = display_width(line.data, line.size);
    chars_append_visible(&line, sql + offset, end - offset, "\t");
    for (char *tab = line.data; (tab = strchr(tab, '\t'));) *tab = ' ';
    chars_print(&line, cuts_end ? "...\n" : "\n");
    chars_repeat(&line, ' ', indent);
    chars_print(&line, "^\n");
    chars_write(&line, stderr);
    chars_release(&line);
}

static void print_field(const char *label, const char *text) {
    if (!*text) return;
    (void)fprintf(stderr, "%s:  ", label);
    print_visible(stderr, text);
    (void)fputc('\n', stderr);
}

void shell_report(const Shell *shell, const FreshetError *error, const char *sql) {
    watch_show_progress(false);
    (void)fflush(stdout);
    if (shell && shell->script && shell->script->name) {
        print_visible(stderr, shell->script->name);
        (void)fprintf(stderr, ":%zu: ", shell->statement_line);
    }
    (void)fprintf(stderr, "%s:  ", error->severity);
    if (strcmp(error->severity, "ERROR") == 0) (void)fprintf(stderr, "%s: ", error->sqlstate);
    print_visible(stderr, error->message);
    (void)fputc('\n', stderr);
    if (sql && error->position > 0 && error->position - 1 <= strlen(sql))
        print_caret(sql, error->position - 1);
    print_field("DETAIL", error->detail);
    print_field("HINT", error->hint);
}

bool shell_report_failure(const Shell *shell, const char *sql) {
    shell_report(shell, freshet_error(shell->connection), sql);
    return false;
}

void shell_report_notice(void *shell, const FreshetError *notice) {
    shell_report(shell, notice, NULL);
}

bool shell_complain(const char *format, ...) {
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&message, format, arguments) < 0) message = NULL;
    va_end(arguments);
    (void)fflush(stdout);
    (void)fputs("freshet: ", stderr);
    print_visible(stderr, checked(message));
    (void)fputc('\n', stderr);
    free(message);
    return false;
}

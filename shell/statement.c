// Runs one statement, and shows what comes of it.
#include <errno.h>
#include <string.h>
#include <time.h>

#include "shell.h"

// The data of COPY FROM STDIN.
typedef struct {
    Script *script;
    bool is_inline; // It stands in the script, up to a line that holds \. alone.
    bool is_done;
    const char *rest;
    size_t rest_size;
} CopyInput;

static bool is_end_marker(const char *line) {
    return strcmp(line, "\\.") == 0 || strcmp(line, "\\.\n") == 0 || strcmp(line, "\\.\r\n") == 0;
}

static ptrdiff_t read_copy_input(void *user, void *buffer, size_t capacity) {
    CopyInput *input = user;
    size_t size = 0;
    if (!input->is_inline) {
        size = fread(buffer, 1, capacity, stdin);
        return ferror(stdin) ? -1 : (ptrdiff_t)size;
    }
    while (size < capacity && !input->is_done) {
        if (input->rest_size == 0) {
            input->rest = script_read_line(input->script, ">> ", &input->rest_size);
            input->is_done = !input->rest || is_end_marker(input->rest);
            if (!input->rest && watch_take_interrupt()) return -1;
            continue;
        }
        size_t part = input->rest_size < capacity - size ? input->rest_size : capacity - size;
        memcpy((char *)buffer + size, input->rest, part);
        input->rest += part;
        input->rest_size -= part;
        size += part;
    }
    return (ptrdiff_t)size;
}

static FreshetResult copy_in(Shell *shell, FreshetStatement *statement) {
    CopyInput input = {shell->script, shell->script && !freshet_copy_is_binary(statement)};
    if (shell->script && shell->script->editor) {
        watch_show_progress(false);
        puts("Enter the rows, and then \\. on a line of its own.");
    }
    freshet_copy_source(statement, read_copy_input, &input);
    return freshet_step(statement);
}

// A subscription's rows are flushed before it waits for more.
static FreshetResult step(FreshetStatement *statement, Printer *printer) {
    FreshetResult result = freshet_step(statement);
    if (result != FRESHET_WAITING) return result;
    watch_show_progress(false);
    if (printer) printer_flush(printer);
    (void)fflush(stdout);
    freshet_set_polling(statement, false);
    result = freshet_step(statement);
    freshet_set_polling(statement, true);
    return result;
}

static FreshetResult copy_out(const Shell *shell, FreshetStatement *statement) {
    Chars visible = {0};
    FreshetResult result = step(statement, NULL);
    watch_show_progress(false);
    for (; result == FRESHET_ROW && !ferror(stdout); result = step(statement, NULL)) {
        size_t size;
        const char *data = freshet_copy_data(statement, &size);
        if (shell->style.is_terminal) chars_append_visible(&visible, data, size, "\n\t");
        if (shell->style.is_terminal)
            chars_write(&visible, stdout);
        else
            (void)fwrite(data, 1, size, stdout);
    }
    chars_release(&visible);
    return result;
}

static FreshetResult print_rows(const Shell *shell, FreshetStatement *statement) {
    Printer printer;
    FreshetResult result = step(statement, NULL);
    watch_show_progress(false);
    if (result == FRESHET_ERROR) return result;
    printer_start(&printer, shell->style, statement);
    for (; result == FRESHET_ROW && !ferror(stdout); result = step(statement, &printer))
        printer_add_row(&printer);
    printer_finish(&printer, result == FRESHET_DONE);
    return result;
}

bool shell_run_prepared(Shell *shell, FreshetStatement *statement, const char *sql) {
    FreshetStatementKind kind = freshet_statement_kind(statement);
    freshet_set_polling(statement, true);
    FreshetResult result = kind == FRESHET_QUERY      ? print_rows(shell, statement)
                           : kind == FRESHET_COPY_OUT ? copy_out(shell, statement)
                           : kind == FRESHET_COPY_IN  ? copy_in(shell, statement)
                                                      : freshet_step(statement);
    watch_show_progress(false);
    if (result == FRESHET_ERROR) return shell_report_failure(shell, sql);
    bool has_tag = kind == FRESHET_COMMAND || kind == FRESHET_COPY_IN ||
                   (kind == FRESHET_QUERY && freshet_changed_rows(statement) >= 0);
    if (has_tag && !shell->is_quiet && shell->style.layout != LAYOUT_JSON)
        puts(freshet_command_tag(statement));
    if (fflush(stdout) == 0 && !ferror(stdout)) return true;
    int cause = errno;
    clearerr(stdout);
    return shell_complain("could not write the output: %s", strerror(cause));
}

static double now_in_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

bool shell_run_statement(Shell *shell, const char *sql) {
    double start = now_in_milliseconds();
    FreshetStatement *statement;
    watch_show_progress(true);
    if (freshet_prepare(shell->connection, sql, &statement, NULL) != FRESHET_OK)
        return shell_report_failure(shell, sql);
    bool is_fine = !statement || shell_run_prepared(shell, statement, sql);
    watch_show_progress(false);
    if (statement && shell->is_timing) printf("Time: %.3f ms\n", now_in_milliseconds() - start);
    freshet_finalize(statement);
    return is_fine;
}

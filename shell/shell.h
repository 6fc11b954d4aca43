// shell/shell.h: the command-line shell. It uses only the public interface.
// A function that returns bool has reported its failure on standard error.
#pragma once

#include "printer.h"

typedef struct Editor Editor;

// Where statements come from, a line at a time. COPY FROM STDIN reads on from there.
typedef struct {
    FILE *file; // NULL with an editor.
    Editor *editor;
    const char *name; // NULL for standard input.
    size_t line_number;
    char *line;
    size_t capacity;
} Script;

typedef struct {
    FreshetConnection *connection;
    PrintStyle style;
    bool is_quiet, is_timing, is_quitting;
    Script *script;
    size_t statement_line; // Where in the script the running statement starts.
    int depth;             // Of scripts within scripts.
} Shell;

// script.c
bool shell_run_script(Shell *shell, Script *script);
bool shell_run_file(Shell *shell, const char *path); // "-" is standard input.
bool shell_run_argument(Shell *shell, const char *text);
// The next line, with its line end. NULL at the end, and after Ctrl-C at a prompt.
const char *script_read_line(Script *script, const char *prompt, size_t *size);

// statement.c
bool shell_run_statement(Shell *shell, const char *sql);
bool shell_run_prepared(Shell *shell, FreshetStatement *statement, const char *sql);

// report.c
void shell_report(const Shell *shell, const FreshetError *error, const char *sql);
bool shell_report_failure(const Shell *shell, const char *sql); // The connection's. False.
bool shell_complain(const char *format, ...) __attribute__((format(printf, 1, 2))); // False.
void shell_report_notice(void *shell, const FreshetError *notice);

// commands.c
bool shell_run_command(Shell *shell, const char *line); // It starts with a backslash.

// describe.c
// `kinds` are letters of pg_class.relkind. `pattern` may be empty, and takes * and ?.
bool shell_list_relations(Shell *shell, const char *kinds, const char *pattern);
bool shell_describe_relation(Shell *shell, const char *name);

// watch.c: Ctrl-C, and the progress bar.
void watch_start(FreshetConnection *connection, bool shows_progress);
void watch_stop(void);
bool watch_take_interrupt(void); // Whether Ctrl-C came since the last call.
void watch_show_progress(bool is_running);

// editor.c
Editor *editor_open(void);
void editor_close(Editor *editor);
const char *editor_read_line(Editor *editor, const char *prompt);
void editor_remember(Editor *editor, const char *entry);

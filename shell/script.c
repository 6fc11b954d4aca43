// Cuts input into statements and backslash commands. Only a terminal goes on after an error.
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "shell.h"

enum { MAX_SCRIPT_DEPTH = 32 };
static const char spaces[] = " \t\r\n";

const char *script_read_line(Script *script, const char *prompt, size_t *size) {
    script->line_number++;
    if (script->editor) {
        const char *line = editor_read_line(script->editor, prompt);
        *size = line ? strlen(line) : 0;
        return line;
    }
    ssize_t count = getline(&script->line, &script->capacity, script->file);
    size_t mark_size = strlen("\uFEFF");
    if (count < 0 || ferror(script->file)) return NULL;
    if (script->line_number > 1 || strncmp(script->line, "\uFEFF", mark_size) != 0) mark_size = 0;
    *size = (size_t)count - mark_size;
    return script->line + mark_size;
}

static size_t count_lines(const char *text, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) count += text[i] == '\n';
    return count;
}

// Runs the whole statements, and if `is_last` what follows them too. Leaves what it did not run.
static bool run_statements(Shell *shell, Chars *pending, bool is_last) {
    size_t done = 0;
    bool is_fine = true;
    while (is_fine && done < pending->size) {
        char *sql = pending->data + done;
        size_t blank = strspn(sql, spaces),
               size = freshet_statement_size(sql, pending->size - done);
        if (size == 0 && !is_last) break;
        if (size == 0) size = pending->size - done;
        shell->statement_line += count_lines(sql, blank);
        char following = sql[size];
        sql[size] = '\0';
        is_fine = shell_run_statement(shell, sql + blank);
        sql[size] = following;
        shell->statement_line += count_lines(sql + blank, size - blank);
        done += size;
        if (watch_take_interrupt() && is_fine) is_fine = shell_complain("interrupted");
    }
    chars_drop_front(pending, is_fine ? done : pending->size);
    return is_fine;
}

static const char *choose_prompt(const Shell *shell, const Chars *pending) {
    static const char *const prompts[][2] = {
        [FRESHET_IDLE] = {"freshet=> ", "freshet-> "},
        [FRESHET_IN_TRANSACTION] = {"freshet=*> ", "freshet-*> "},
        [FRESHET_IN_FAILED_TRANSACTION] = {"freshet=!> ", "freshet-!> "},
    };
    return prompts[freshet_transaction_status(shell->connection)][pending->size > 0];
}

static bool is_word(const char *line, const char *word) {
    size_t size = strlen(word);
    return strncasecmp(line, word, size) == 0 && !line[size + strspn(line + size, "; \t\r\n")];
}

static const char *as_command(const Script *script, const char *line) {
    line += strspn(line, spaces);
    if (script->editor && (is_word(line, "exit") || is_word(line, "quit"))) return "\\q";
    if (script->editor && is_word(line, "help")) return "\\?";
    return line[0] == '\\' ? line : NULL;
}

static bool take_line(Shell *shell, Chars *pending, const char *line, size_t size) {
    Script *script = shell->script;
    if (memchr(line, '\0', size))
        return shell_complain("line %zu holds a zero byte; SQL must be UTF-8", script->line_number);
    // Nothing but comments may be pending, since whole statements have run.
    const char *command = as_command(script, line);
    if (command && (pending->size == 0 || freshet_is_complete(pending->data))) {
        pending->size = 0;
        shell->statement_line = script->line_number;
        if (script->editor) editor_remember(script->editor, line);
        return shell_run_command(shell, command);
    }
    if (pending->size == 0) shell->statement_line = script->line_number;
    chars_append(pending, line, size);
    bool may_end = memchr(line, ';', size) != NULL;
    if (script->editor && may_end && freshet_statement_size(pending->data, pending->size) > 0)
        editor_remember(script->editor, pending->data);
    bool is_fine = !may_end || run_statements(shell, pending, false);
    if (!pending->data[strspn(pending->data, spaces)]) pending->size = 0;
    return is_fine;
}

static bool run_lines(Shell *shell, Script *script, Chars *pending) {
    while (!shell->is_quitting) {
        size_t size;
        const char *line = script_read_line(script, choose_prompt(shell, pending), &size);
        bool is_interrupted = watch_take_interrupt();
        if (is_interrupted && !script->editor) return shell_complain("interrupted");
        if (is_interrupted && !line) {
            pending->size = 0;
        } else if (!line) {
            if (script->editor) return true;
            if (!ferror(script->file)) return run_statements(shell, pending, true);
            return shell_complain("could not read \"%s\": %s", script->name ? script->name : "-",
                                  strerror(errno));
        } else if (!take_line(shell, pending, line, size) && !script->editor) {
            return false;
        }
    }
    return true;
}

bool shell_run_script(Shell *shell, Script *script) {
    if (shell->depth == MAX_SCRIPT_DEPTH) return shell_complain("scripts are nested too deeply");
    Script *outer = shell->script;
    Chars pending = {0};
    shell->script = script;
    shell->depth++;
    bool is_fine = run_lines(shell, script, &pending);
    shell->depth--;
    shell->script = outer;
    chars_release(&pending);
    free(script->line);
    return is_fine;
}

bool shell_run_file(Shell *shell, const char *path) {
    if (strcmp(path, "-") == 0) return shell_run_script(shell, &(Script){.file = stdin});
    FILE *file = fopen(path, "re");
    if (!file) return shell_complain("could not open \"%s\": %s", path, strerror(errno));
    bool is_fine = shell_run_script(shell, &(Script){.file = file, .name = path});
    (void)fclose(file);
    return is_fine;
}

// As in psql, the statements of one argument commit together.
bool shell_run_argument(Shell *shell, const char *text) {
    text += strspn(text, spaces);
    if (text[0] == '\\') return shell_run_command(shell, text);
    size_t first_size = freshet_statement_size(text, FRESHET_TERMINATED);
    const char *rest = text + first_size;
    bool is_group = first_size > 0 && (!freshet_is_complete(rest) ||
                                       freshet_statement_size(rest, FRESHET_TERMINATED) > 0);
    Chars pending = {0};
    chars_print(&pending, text);
    if (is_group) freshet_group_begin(shell->connection);
    bool is_fine = run_statements(shell, &pending, true);
    if (is_group && !is_fine) freshet_fail_transaction(shell->connection);
    if (is_group && freshet_group_end(shell->connection) != FRESHET_OK && is_fine)
        is_fine = shell_report_failure(shell, NULL);
    chars_release(&pending);
    return is_fine;
}

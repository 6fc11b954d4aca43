// Line editing and history, through libedit.
#include <histedit.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "shell.h"

enum { HISTORY_SIZE = 2000 };

struct Editor {
    EditLine *line;
    History *history;
    Chars history_path;
    const char *prompt;
};

static char *current_prompt(EditLine *line) {
    Editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    return (char *)editor->prompt;
}

static void find_history_path(Chars *path) {
    const char *chosen = getenv("FRESHET_HISTORY"), *home = getenv("HOME");
    chars_print(path, chosen ? chosen : home ? home : "");
    if (!chosen && home) chars_print(path, "/.freshet_history");
}

Editor *editor_open(void) {
    Editor *editor = checked(calloc(1, sizeof *editor));
    HistEvent event;
    // SQL is UTF-8, and in the plain C locale the editor would drop what is not ASCII.
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) (void)setlocale(LC_CTYPE, "C.UTF-8");
    editor->history = checked(history_init());
    history(editor->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(editor->history, &event, H_SETUNIQUE, 1);
    find_history_path(&editor->history_path);
    history(editor->history, &event, H_LOAD, editor->history_path.data);

    editor->line = checked(el_init("freshet", stdin, stdout, stderr));
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_PROMPT, current_prompt);
    el_set(editor->line, EL_EDITOR, "emacs");
    el_set(editor->line, EL_SIGNAL, 1);
    el_set(editor->line, EL_HIST, history, editor->history);
    el_set(editor->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor->line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor->line, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
    el_source(editor->line, NULL);
    return editor;
}

void editor_close(Editor *editor) {
    el_end(editor->line);
    history_end(editor->history);
    chars_release(&editor->history_path);
    free(editor);
}

const char *editor_read_line(Editor *editor, const char *prompt) {
    int count;
    editor->prompt = prompt;
    const char *line = el_gets(editor->line, &count);
    if (line && count > 0) return line;
    putchar('\n');
    return NULL;
}

void editor_remember(Editor *editor, const char *entry) {
    size_t size = strlen(entry);
    while (size > 0 && strchr(" \t\r\n", entry[size - 1])) size--;
    if (size == 0) return;
    HistEvent event;
    char *trimmed = checked(strndup(entry, size));
    history(editor->history, &event, H_ENTER, trimmed);
    history(editor->history, &event, H_SAVE, editor->history_path.data);
    free(trimmed);
}

// Backslash commands.
#include <stdlib.h>
#include <string.h>

#include "shell.h"

typedef struct Command {
    const char *name, *arguments, *help;
    bool (*run)(Shell *shell, const struct Command *command, const char *argument);
    const char *kinds; // Of the relations that it lists.
} Command;

static bool describe(Shell *shell, const Command *command, const char *argument) {
    if (argument[0] && !strpbrk(argument, "*?")) return shell_describe_relation(shell, argument);
    return shell_list_relations(shell, command->kinds, argument);
}

static bool list(Shell *shell, const Command *command, const char *argument) {
    return shell_list_relations(shell, command->kinds, argument);
}

static bool toggle(const Shell *shell, const char *what, const char *argument, bool *setting) {
    if (argument[0] && strcmp(argument, "on") != 0 && strcmp(argument, "off") != 0)
        return shell_complain("\"%s\" is neither on nor off", argument);
    *setting = argument[0] ? strcmp(argument, "on") == 0 : !*setting;
    if (!shell->is_quiet) printf("%s is %s.\n", what, *setting ? "on" : "off");
    return true;
}

static bool set_timing(Shell *shell, const Command *command, const char *argument) {
    return toggle(shell, "Timing", argument, &shell->is_timing);
}

static bool set_expanded(Shell *shell, const Command *command, const char *argument) {
    return toggle(shell, "Expanded display", argument, &shell->style.is_expanded);
}

static bool set_tuples_only(Shell *shell, const Command *command, const char *argument) {
    return toggle(shell, "Tuples only", argument, &shell->style.is_tuples_only);
}

static bool set_format(Shell *shell, const Command *command, const char *argument) {
    static const char *const names[] = {[LAYOUT_ALIGNED] = "format aligned",
                                        [LAYOUT_UNALIGNED] = "format unaligned",
                                        [LAYOUT_CSV] = "format csv",
                                        [LAYOUT_JSON] = "format json"};
    for (Layout layout = LAYOUT_ALIGNED; layout <= LAYOUT_JSON; layout++) {
        if (strcmp(argument, names[layout]) != 0) continue;
        shell->style.layout = layout;
        return true;
    }
    return shell_complain("\\pset takes \"format\", and then aligned, unaligned, csv or json");
}

static bool include(Shell *shell, const Command *command, const char *argument) {
    size_t size = strlen(argument);
    bool is_quoted = size >= 2 && argument[0] == '\'' && argument[size - 1] == '\'';
    char *path = checked(strndup(argument + is_quoted, size - 2 * is_quoted));
    bool is_fine = size > 0 ? shell_run_file(shell, path) : shell_complain("\\i needs a file");
    free(path);
    return is_fine;
}

// The shell's files are the database's, so this is just COPY.
static bool copy(Shell *shell, const Command *command, const char *argument) {
    Chars sql = {0};
    chars_print(&sql, "COPY ");
    chars_print(&sql, argument);
    bool is_fine = shell_run_statement(shell, sql.data);
    chars_release(&sql);
    return is_fine;
}

static bool echo(Shell *shell, const Command *command, const char *argument) {
    print_visible(stdout, argument);
    putchar('\n');
    return true;
}

static bool quit(Shell *shell, const Command *command, const char *argument) {
    shell->is_quitting = true;
    return true;
}

static bool help(Shell *shell, const Command *command, const char *argument);

static const Command commands[] = {
    {"d", "[NAME]", "describe a relation, or list them all", describe, "rpvmS"},
    {"dt", "[PATTERN]", "list tables", list, "rp"},
    {"dv", "[PATTERN]", "list views", list, "v"},
    {"dm", "[PATTERN]", "list materialized views", list, "m"},
    {"di", "[PATTERN]", "list indexes", list, "iI"},
    {"ds", "[PATTERN]", "list sequences", list, "S"},
    {"timing", "[on|off]", "show how long each statement takes", set_timing},
    {"x", "[on|off]", "show each value on a line of its own", set_expanded},
    {"t", "[on|off]", "show only the rows", set_tuples_only},
    {"pset", "format NAME", "print as aligned, unaligned, csv or json", set_format},
    {"i", "FILE", "run a script", include},
    {"copy", "...", "the same as COPY", copy},
    {"echo", "TEXT", "print a line", echo},
    {"?", "", "show this help", help},
    {"q", "", "quit", quit},
    {NULL},
};

static bool help(Shell *shell, const Command *command, const char *argument) {
    puts("End a statement with a semicolon. Ctrl-C cancels it, and Ctrl-D quits.");
    for (command = commands; command->name; command++)
        printf("  \\%-6s %-12s %s\n", command->name, command->arguments, command->help);
    return true;
}

bool shell_run_command(Shell *shell, const char *line) {
    const char *name = line + 1, *start = name + strcspn(name, " \t\r\n+;");
    size_t name_size = (size_t)(start - name);
    start += *start == '+';
    start += strspn(start, " \t");
    size_t size = strlen(start);
    while (size > 0 && strchr(" \t\r\n;", start[size - 1])) size--;
    for (const Command *command = commands; command->name; command++) {
        if (strlen(command->name) != name_size || strncmp(command->name, name, name_size) != 0)
            continue;
        char *argument = checked(strndup(start, size));
        bool is_fine = command->run(shell, command, argument);
        free(argument);
        return is_fine;
    }
    return shell_complain("invalid command \\%.*s; try \\? for help", (int)name_size, name);
}

// Runs plan tests: `plans_test [--rewrite] [FILE...]`. With no files, it runs all in its folder.
//
// A file is blocks parted by empty lines. Lines that start with '#' come before a block.
//   setup                                      Statements to run.
//   normalize|optimize|properties [OPTION...]  A statement, "----", and its expected plan.
// The options:
//   fires=RULE  The plan differs with the rule turned off.
//   skips=RULE  It does not.
//   NAME=VALUE  A setting, for this block alone.
// A query's rows must be the same as with the rule turned off, and with default settings.
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "freshet.h"

enum { MOST_OPTIONS = 8 };

typedef struct {
    const char *name, *value;
} Option;

typedef struct {
    const char *kind, *sql, *expected;
    const char *rule;
    bool should_fire;
    Option settings[MOST_OPTIONS];
    int setting_count;
} Case;

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void *checked(void *memory) {
    if (!memory) abort();
    return memory;
}

static char *read_row(FreshetStatement *statement) {
    char *row;
    size_t size;
    FILE *text = checked(open_memstream(&row, &size));
    for (int column = 0; column < freshet_column_count(statement); column++) {
        const char *value = freshet_column_text(statement, column, NULL);
        fprintf(text, "%s%s", column ? "|" : "", value ? value : "NULL");
    }
    fclose(text);
    return row;
}

// A line for each row, or for the error. The caller frees it.
static char *run_query(FreshetConnection *connection, const char *prefix, const char *sql,
                       bool sorts) {
    char *result, *whole, **rows = NULL;
    size_t size, count = 0;
    FreshetStatement *statement = NULL;
    if (asprintf(&whole, "%s%s", prefix, sql) < 0) abort();
    FreshetResult step = freshet_prepare(connection, whole, &statement, NULL);
    while (step != FRESHET_ERROR && (step = freshet_step(statement)) == FRESHET_ROW) {
        rows = (char **)checked(realloc((void *)rows, (count + 1) * sizeof *rows));
        rows[count++] = read_row(statement);
    }
    if (sorts && count > 0) qsort((void *)rows, count, sizeof *rows, by_text);
    FILE *text = checked(open_memstream(&result, &size));
    for (size_t i = 0; i < count; i++) {
        fprintf(text, "%s\n", rows[i]);
        free(rows[i]);
    }
    if (step == FRESHET_ERROR) fprintf(text, "ERROR: %s\n", freshet_error(connection)->message);
    fclose(text);
    freshet_finalize(statement);
    free((void *)rows);
    free(whole);
    return result;
}

typedef struct {
    char *plan, *rows;
} Outcome;

static Outcome run_case(FreshetDatabase *database, const Case *test, const char *disabled_rule,
                        int setting_count) {
    FreshetConnection *connection;
    if (freshet_connect(database, &connection) != FRESHET_OK) abort();
    bool is_set = freshet_set(connection, "validate_plans", "on") == FRESHET_OK;
    if (disabled_rule)
        is_set &= freshet_set(connection, "disable_rule", disabled_rule) == FRESHET_OK;
    for (int i = 0; i < setting_count; i++)
        is_set &=
            freshet_set(connection, test->settings[i].name, test->settings[i].value) == FRESHET_OK;
    const char *prefix = strcmp(test->kind, "normalize") == 0 ? "EXPLAIN (LOGICAL) "
                         : strcmp(test->kind, "properties") == 0
                             ? "EXPLAIN (COSTS off, PROPERTIES) "
                             : "EXPLAIN (COSTS off) ";
    bool is_query = strncmp(test->sql, "SELECT", 6) == 0 || strncmp(test->sql, "WITH", 4) == 0;
    Outcome outcome;
    outcome.plan = is_set ? run_query(connection, prefix, test->sql, false)
                          : checked(strdup("ERROR: bad setting\n"));
    outcome.rows = is_query ? run_query(connection, "", test->sql, !strstr(test->sql, "\nORDER BY"))
                            : checked(strdup(""));
    freshet_disconnect(connection);
    return outcome;
}

static const char *find_fault(const Case *test, Outcome actual, Outcome other, bool rewrites) {
    if (strncmp(actual.plan, "ERROR", 5) == 0) return actual.plan;
    if (strstr(actual.rows, "ERROR")) return strstr(actual.rows, "ERROR");
    if (strcmp(actual.rows, other.rows) != 0)
        return "the rows differ from those of the other plan\n";
    if (test->rule && test->should_fire != (strcmp(actual.plan, other.plan) != 0))
        return test->should_fire ? "the rule did not fire\n" : "the rule fired\n";
    return rewrites || strcmp(actual.plan, test->expected) == 0 ? NULL : "the plan differs\n";
}

// Cuts the block up in place.
static Case parse_case(char *block) {
    Case test = {.expected = ""};
    char *header = strsep(&block, "\n"), *separator = strstr(block, "----\n");
    test.kind = strsep(&header, " ");
    test.sql = block;
    if (separator) {
        *separator = '\0';
        test.expected = separator + strlen("----\n");
    }
    while (header && test.setting_count < MOST_OPTIONS) {
        char *value = strsep(&header, " ");
        const char *name = strsep(&value, "=");
        if (strcmp(name, "fires") == 0 || strcmp(name, "skips") == 0) {
            test.rule = value;
            test.should_fire = name[0] == 'f';
        } else {
            test.settings[test.setting_count++] = (Option){name, value ? value : ""};
        }
    }
    return test;
}

typedef struct {
    bool rewrites;
    int passed, failed;
    const char *path;
    FreshetDatabase *database;
    FILE *copy; // The file as it would be with the actual plans.
} Runner;

static void run_setup(Runner *runner, const char *sql) {
    FreshetConnection *connection;
    if (freshet_connect(runner->database, &connection) != FRESHET_OK) abort();
    if (freshet_execute(connection, sql) != FRESHET_OK) {
        printf("%s: setup: %s\n", runner->path, freshet_error(connection)->message);
        runner->failed++;
    }
    freshet_disconnect(connection);
}

static void run_block(Runner *runner, char *block) {
    const char *separator = strstr(block, "----\n");
    fprintf(runner->copy, "%.*s", (int)(separator ? (size_t)(separator - block) : strlen(block)),
            block);
    while (block && block[0] == '#') strsep(&block, "\n");
    if (!block || !strchr(block, '\n')) return;
    Case test = parse_case(block);
    if (strcmp(test.kind, "setup") == 0) {
        run_setup(runner, test.sql);
        return;
    }
    Outcome actual = run_case(runner->database, &test, NULL, test.setting_count);
    Outcome other =
        run_case(runner->database, &test, test.rule, test.rule ? test.setting_count : 0);
    const char *fault = find_fault(&test, actual, other, runner->rewrites);
    if (fault) printf("%s: %s%s%s\n", runner->path, fault, test.sql, actual.plan);
    *(fault ? &runner->failed : &runner->passed) += 1;
    fprintf(runner->copy, "----\n%s", actual.plan);
    free(actual.plan);
    free(actual.rows);
    free(other.plan);
    free(other.rows);
}

static void run_file(Runner *runner, const char *path) {
    char *text = NULL, *copy;
    size_t size = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &size, '\0', file) < 0 ||
        freshet_open(NULL, NULL, &runner->database, NULL) != FRESHET_OK) {
        fprintf(stderr, "cannot run %s\n", path);
        exit(2);
    }
    fclose(file);
    runner->path = path;
    runner->copy = checked(open_memstream(&copy, &size));
    for (char *block = text, *end; block; block = end ? end + 2 : NULL) {
        end = strstr(block, "\n\n");
        if (end) end[1] = '\0';
        run_block(runner, block);
        if (end) fputc('\n', runner->copy);
    }
    fclose(runner->copy);
    if (runner->rewrites) {
        file = checked(fopen(path, "w"));
        fputs(copy, file);
        fclose(file);
    }
    freshet_close(runner->database, NULL);
    free(copy);
    free(text);
}

int main(int count, char **arguments) {
    Runner runner = {.rewrites = count > 1 && strcmp(arguments[1], "--rewrite") == 0};
    int first = 1 + runner.rewrites;
    for (int i = first; i < count; i++) run_file(&runner, arguments[i]);
    glob_t found;
    if (first == count && glob(CASES_DIRECTORY "/*.plans", 0, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++) run_file(&runner, found.gl_pathv[i]);
        globfree(&found);
    }
    printf("%d passed, %d failed\n", runner.passed, runner.failed);
    return runner.failed > 0 || runner.passed == 0;
}

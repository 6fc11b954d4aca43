// slt/runner.c: runs one file's records on a new database.
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "freshet.h"
#include "slt.h"

enum { CONNECTION_COUNT = 4, SHOWN_ROWS = 12 };

typedef struct {
    const char *path;
    const Options *options;
    char directory[32]; // Empty in memory.
    FreshetDatabase *database;
    FreshetConnection *connections[CONNECTION_COUNT], *connection;
    char last_notice[512];
    Tally tally;
} Runner;

static void keep_notice(void *user, const FreshetError *notice) {
    Runner *runner = user;
    (void)snprintf(runner->last_notice, sizeof runner->last_notice, "%s %s", notice->message,
                   notice->detail);
}

static bool use_connection(Runner *runner, size_t number) {
    if (number >= CONNECTION_COUNT) return false;
    FreshetConnection **connection = &runner->connections[number];
    if (!*connection && freshet_connect(runner->database, connection) != FRESHET_OK) return false;
    freshet_on_notice(*connection, keep_notice, runner);
    runner->connection = *connection;
    return true;
}

static void stop_on_error(const Runner *runner, FreshetResult result,
                          const FreshetError *const *error) {
    if (result == FRESHET_OK) return;
    printf("%s: %s\n0 passed, 1 failed\n", runner->path, (*error)->message);
    exit(EXIT_FAILURE);
}

static void open_database(Runner *runner) {
    const FreshetError *error = NULL;
    const char *path = runner->directory[0] ? runner->directory : NULL;
    stop_on_error(runner, freshet_open(path, runner->options->settings, &runner->database, &error),
                  &error);
    memset(runner->connections, 0, sizeof runner->connections);
    if (!use_connection(runner, 0)) must(NULL);
}

static void close_database(Runner *runner) {
    const FreshetError *error = NULL;
    stop_on_error(runner, freshet_close(runner->database, &error), &error);
}

// Counts the failure, and says whether it is among those to show.
static bool fail(Runner *runner, const Record *record) {
    if (runner->tally.failed++ >= runner->options->shown_failures) return false;
    printf("%s:%zu: %s\n", runner->path, record->line_number, record->command);
    for (size_t i = 0; i < record->sql.count; i++) printf("    %s\n", record->sql.items[i]);
    return true;
}

static void fail_with_error(Runner *runner, const Record *record) {
    const FreshetError *error = freshet_error(runner->connection);
    if (fail(runner, record))
        printf("  got %s: %s %s\n", error->sqlstate, error->message, runner->last_notice);
}

static void show_rows(const char *title, const Lines *rows) {
    printf("  %s %zu rows\n", title, rows->count);
    for (size_t i = 0; i < rows->count && i < SHOWN_ROWS; i++) printf("    %s\n", rows->items[i]);
}

static char *read_row(FreshetStatement *statement) {
    Lines values = {0};
    for (int column = 0; column < freshet_column_count(statement); column++) {
        const char *text = freshet_column_text(statement, column, NULL);
        lines_add(&values, strdup(!text ? "NULL" : text[0] ? text : "(empty)"));
    }
    char *row = lines_join(&values, "\t");
    lines_free(&values);
    return row;
}

static void run_query(Runner *runner, Record *record, const char *sql) {
    char types[1024] = "", mode[16] = "";
    (void)sscanf(record->command, "query %1023s %15s", types, mode);
    FreshetStatement *statement = NULL;
    Lines rows = {0};
    FreshetResult result = freshet_prepare(runner->connection, sql, &statement, NULL);
    while (result != FRESHET_ERROR && (result = freshet_step(statement)) == FRESHET_ROW)
        lines_add(&rows, read_row(statement));
    if (result == FRESHET_ERROR) {
        fail_with_error(runner, record);
    } else if (rows_match(types, strcmp(mode, "rowsort") == 0, &rows, &record->expected) &&
               (size_t)freshet_column_count(statement) == strlen(types)) {
        runner->tally.passed++;
    } else if (fail(runner, record)) {
        show_rows("expected", &record->expected);
        show_rows("got", &rows);
    }
    lines_free(&rows);
    freshet_finalize(statement);
}

static void run_success(Runner *runner, const Record *record, const char *sql) {
    FreshetResult result = freshet_execute(runner->connection, sql);
    if (result == FRESHET_OK && runner->options->checks_writes)
        result = freshet_check(runner->connection);
    if (result == FRESHET_OK) {
        runner->tally.passed++;
    } else {
        fail_with_error(runner, record);
    }
}

// The lines after "----", if there are any, must each occur in the message.
static bool message_matches(const Record *record, const char *message) {
    for (size_t i = 0; i < record->expected.count; i++) {
        if (!strstr(message, record->expected.items[i])) return false;
    }
    return true;
}

static void run_failure(Runner *runner, const Record *record, const char *sql) {
    char code[8] = "";
    (void)sscanf(record->command, "statement error %7s", code);
    if (freshet_execute(runner->connection, sql) == FRESHET_OK) {
        if (fail(runner, record)) printf("  got no error\n");
        return;
    }
    const FreshetError *error = freshet_error(runner->connection);
    if (strncmp(error->sqlstate, code, strlen(code)) == 0 &&
        strncmp(error->sqlstate, "XX", 2) != 0 && message_matches(record, error->message)) {
        runner->tally.passed++;
    } else {
        fail_with_error(runner, record);
    }
}

static void run_notice(Runner *runner, const Record *record, const char *sql) {
    if (freshet_execute(runner->connection, sql) != FRESHET_OK) {
        fail_with_error(runner, record);
    } else if (runner->last_notice[0] && message_matches(record, runner->last_notice)) {
        runner->tally.passed++;
    } else if (fail(runner, record)) {
        printf("  got the notice \"%s\"\n", runner->last_notice);
    }
}

static void run_check(Runner *runner, const Record *record) {
    if (freshet_check(runner->connection) == FRESHET_OK) {
        runner->tally.passed++;
    } else {
        fail_with_error(runner, record);
    }
}

static bool is_command(const Record *record, const char *prefix) {
    return strncmp(record->command, prefix, strlen(prefix)) == 0;
}

static void run_record(Runner *runner, Record *record) {
    char *sql = lines_join(&record->sql, "\n");
    runner->last_notice[0] = '\0';
    if (is_command(record, "query ")) {
        run_query(runner, record, sql);
    } else if (is_command(record, "statement ok")) {
        run_success(runner, record, sql);
    } else if (is_command(record, "statement error")) {
        run_failure(runner, record, sql);
    } else if (is_command(record, "statement notice")) {
        run_notice(runner, record, sql);
    } else if (is_command(record, "check")) {
        run_check(runner, record);
    } else if (is_command(record, "restart")) {
        close_database(runner);
        open_database(runner);
    } else if (!is_command(record, "connection ") ||
               !use_connection(runner, strtoul(strchr(record->command, ' '), NULL, 10))) {
        if (fail(runner, record)) printf("  is not a known record\n");
    }
    free(sql);
}

static bool needs_disk(const Records *records) {
    for (size_t i = 0; i < records->count; i++) {
        if (is_command(&records->items[i], "restart")) return true;
    }
    return false;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

Tally run_file(const char *path, const Options *options) {
    Runner runner = {.path = path, .options = options};
    Records records;
    if (!records_read(path, &records)) {
        perror(path);
        return (Tally){.failed = 1};
    }
    if (options->is_on_disk || needs_disk(&records)) {
        (void)snprintf(runner.directory, sizeof runner.directory, "/tmp/freshet-slt-XXXXXX");
        must(mkdtemp(runner.directory));
    }
    open_database(&runner);
    for (size_t i = 0; i < records.count; i++) run_record(&runner, &records.items[i]);
    close_database(&runner);
    if (runner.directory[0]) nftw(runner.directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    records_free(&records);
    return runner.tally;
}

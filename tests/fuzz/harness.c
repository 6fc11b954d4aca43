#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz.h"

enum { MOST_ROWS = 3000 };

const FuzzTarget *const fuzz_targets[] = {
    &sql_target,    &pattern_target,  &csv_target,      &json_target,  &parquet_target,
    &binary_target, &protocol_target, &database_target, &slice_target, NULL};

void fuzz_require(bool condition, const char *what) {
    if (condition) return;
    (void)fprintf(stderr, "failed: %s\n", what);
    abort();
}

void fuzz_fill(FreshetConnection *connection) {
    static const char sql[] =
        "CREATE TABLE t (a int PRIMARY KEY, b text, c numeric(9,2), d date, e float8, f bool,"
        "    g timestamptz, h int[], j jsonb, u uuid, w numeric(30,1), x interval, y text[]);"
        "INSERT INTO t SELECT i, repeat('é,\"', i % 7), nullif(i % 5, 0) * 1.25, DATE '2024-01-01' "
        "+ i,"
        "    i / 7.0, i % 3 = 0, to_timestamp(i), ARRAY[i, NULL], '{\"k\": [1]}',"
        "    'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', -i, '1 day', ARRAY['a', i::text] FROM "
        "generate_series(1, 12) i;"
        "CREATE TABLE s (a int, k text); INSERT INTO s VALUES (1, 'x'), (1, NULL), (NULL, 'y');"
        "CREATE MATERIALIZED VIEW v AS SELECT k, sum(c) FROM t JOIN s USING (a) GROUP BY k";
    fuzz_require(fuzz_run_sql(connection, sql), "making the sample tables");
}

bool fuzz_open(const char *path, FreshetDatabase **database, FreshetConnection **connection) {
    const char *options[] = {"memory_limit", "64MB",           "threads", "1", "synchronous_commit",
                             "off",          "validate_plans", "on",      NULL};
    if (freshet_open(path, options, database, NULL) != FRESHET_OK) return false;
    fuzz_require(freshet_connect(*database, connection) == FRESHET_OK, "connecting");
    if (!path) fuzz_fill(*connection);
    return true;
}

void fuzz_check_error(FreshetConnection *connection) {
    const FreshetError *error = freshet_error(connection);
    Text message = text_of(error->message);
    fuzz_require(!name_equal(error->sqlstate, "XX000"), error->message);
    fuzz_require(text_valid_utf8_prefix(message) == message.size, "a message is UTF-8");
}

bool fuzz_read_rows(FreshetStatement *statement) {
    freshet_set_polling(statement, true);
    for (int i = 1; i <= freshet_parameter_count(statement); i++) freshet_bind_null(statement, i);
    FreshetResult result = FRESHET_ROW;
    for (int row = 0; row < MOST_ROWS && (result = freshet_step(statement)) == FRESHET_ROW; row++) {
        for (int i = 0; i < freshet_column_count(statement); i++) {
            Text text = {0};
            text.data = freshet_column_text(statement, i, &text.size);
            fuzz_require(!text.data || text_valid_utf8_prefix(text) == text.size, "text is UTF-8");
        }
    }
    return result != FRESHET_ERROR;
}

bool fuzz_run_sql(FreshetConnection *connection, const char *sql) {
    bool is_fine = true;
    for (bool has_more = true; has_more;) {
        FreshetStatement *statement = NULL;
        freshet_set(connection, "statement_timeout", "2s");
        bool has_run = freshet_prepare(connection, sql, &statement, &sql) == FRESHET_OK &&
                       (!statement || fuzz_read_rows(statement));
        if (!has_run) fuzz_check_error(connection);
        is_fine &= has_run;
        has_more = statement != NULL;
        freshet_finalize(statement);
    }
    return is_fine;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

void fuzz_remove(const char *path) { nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static char scratch[] = "/tmp/freshet-fuzz-XXXXXX";
static void remove_scratch(void) { fuzz_remove(scratch); }

void fuzz_enter_scratch(void) {
    fuzz_require(mkdtemp(scratch) && chdir(scratch) == 0 && atexit(remove_scratch) == 0,
                 "making a scratch directory");
}

void fuzz_write_file(const char *path, Text bytes) {
    (void)remove(path); // Some file systems sync a file that is emptied and written again.
    FILE *file = fopen(path, "wb");
    fuzz_require(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
                 path);
}

Text fuzz_read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    fuzz_require(file && fseek(file, 0, SEEK_END) == 0, path);
    size_t size = (size_t)ftell(file);
    char *data = malloc(size + 1);
    fuzz_require(data && fseek(file, 0, SEEK_SET) == 0 && fread(data, 1, size, file) == size &&
                     fclose(file) == 0,
                 path);
    return (Text){data, size};
}

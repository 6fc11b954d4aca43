// Files through SQL: what needs no peer. tests/python checks the formats against other programs.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/embed.h"
#include "support/simulated_disk.h"
#include "support/sql.h"

typedef struct {
    Fixture *fixture;
    SimulatedDisk *disk; // NULL where the files are real.

    FreshetDatabase *database;
    FreshetConnection *connection;
} Files;

static int set_up_on(SimulatedDisk *disk, void **state) {
    Files *files = *state = calloc(1, sizeof *files);
    if (fixture_set_up((void **)&files->fixture) || chdir(fixture_directory(files->fixture)))
        return -1;
    files->disk = disk;
    files->fixture->context.files = disk ? simulated_disk_files(disk) : &posix_file_system;
    Embedding embedding = {files->fixture->context.memory, files->fixture->context.files};
    const char *options[] = {"threads", "2", NULL};
    return database_open_embedded(&embedding, NULL, options, &files->database, NULL) ||
                   freshet_connect(files->database, &files->connection)
               ? -1
               : 0;
}

static int set_up(void **state) { return set_up_on(NULL, state); }
static int set_up_simulated(void **state) { return set_up_on(simulated_disk_create(1), state); }

static int tear_down(void **state) {
    Files *files = *state;
    freshet_close(files->database, NULL);
    if (files->disk) simulated_disk_destroy(files->disk);
    int result = fixture_tear_down((void **)&files->fixture);
    free(files);
    return result;
}

static void write_file(Files *files, const char *path, const char *text) {
    Context context = files->fixture->context;
    const FileSystem *system = context.files;
    File *file;
    assert_int_equal(system->open(system, &context, path, FILE_REPLACE, &file), STATUS_OK);
    assert_int_equal(file_write(file, &context, 0, text, strlen(text)), STATUS_OK);
    file_close(file);
}

static void run(Files *files, const char *sql) {
    if (freshet_execute(files->connection, sql) != FRESHET_OK)
        fail_msg("%s: %s", sql, freshet_error(files->connection)->message);
}

static void copy_is_as_strict_as_postgresql(void **state) {
    static const char *const cases[][3] = {
        {"FORMAT csv", "1,\"\"\n2,\n3,a\"b,c\"d\n", "1,[]\n2,NULL\n3,[ab,cd]\n"},
        {"FORMAT csv", " 1 , a \r\n", "1,[ a ]\n"},
        {"FORMAT csv, FORCE_NULL (b)", "1,\"\"", "1,NULL\n"},
        {"FORMAT csv, FORCE_NOT_NULL *, NULL '7'", "7,7", "7,[7]\n"},
        {"FORMAT csv, ESCAPE '\\'", "1,\"a\\\"\\\\\\x\"\\\n", "1,[a\"\\\\x\\]\n"},
        {"FORMAT text", "1\t\\N\n2\t\\\\N\\x41\\101\\q\\\t\n\\.\n", "1,NULL\n2,[\\NAAq\t]\n"},
        {"FORMAT csv, ON_ERROR ignore", "x,a\n2,b\n", "2,[b]\n"},
        {"FORMAT csv, ON_ERROR ignore", "1\n", "error 22P04"},
        {"FORMAT csv", "1,a,\n", "error 22P04"},
        {"FORMAT csv", "1,a\n\n", "error 22P04"},
        {"FORMAT csv", "1,a\n2,b\r\n", "error 22P04"},
        {"FORMAT csv", "1,3/4\" pipe\n", "error 22P04"},
        {"FORMAT csv", "1.5,a\n", "error 22P02"},
        {"FORMAT csv", "1,\xE9\n", "error 22021"},
        {"FORMAT csv, ENCODING 'WIN1252'", "1,\xE9\n", "1,[é]\n"},
        {"FORMAT text", "1\t\\0\n", "error 22021"},
        {"FORMAT csv, HEADER match", "a,B\n", "error 22P04"},
        {"FORMAT csv, DELIMITER '\"'", "", "error 22023"},
        {"QUOTE '\"'", "", "error 0A000"},
        {"FORMAT csv, FORMAT csv", "", "error 42601"},
    };
    Files *files = *state;
    run(files, "CREATE TABLE t (a int, b text)");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char sql[128];
        (void)snprintf(sql, sizeof sql, "COPY t FROM 'f' (%s)", cases[i][0]);
        write_file(files, "f", cases[i][1]);
        if (strncmp(cases[i][2], "error", strlen("error")) == 0) {
            assert_sql_answer(files->connection, sql, cases[i][2]);
            continue;
        }
        run(files, sql);
        assert_sql_answer(files->connection,
                          "SELECT a, coalesce('[' || b || ']', 'NULL') FROM t ORDER BY a",
                          cases[i][2]);
        run(files, "TRUNCATE t");
    }
}

static void a_prepared_query_sees_the_file_as_it_now_is(void **state) {
    Files *files = *state;
    write_file(files, "f.csv", "a\n1\n");
    run(files, "PREPARE total AS SELECT sum(a) FROM 'f.csv'");
    assert_sql_answer(files->connection, "EXECUTE total", "1\n");
    write_file(files, "f.csv", "a\n20\n300\n");
    assert_sql_answer(files->connection, "EXECUTE total", "320\n");
}

static const char *const paths[] = {"f.csv", "f.csv.gz", "f.jsonl.zst", "f.parquet"};

static void make_awkward_table(Files *files, int row_count) {
    char sql[256];
    (void)snprintf(
        sql, sizeof sql,
        "CREATE TABLE t AS SELECT i::bigint, nullif(repeat(E'\"},\\n{é ', i %% 9), '') AS b,"
        "DATE '2000-01-01' + i %% 999 AS d FROM generate_series(1, %d) i",
        row_count);
    run(files, sql);
}

static void large_files_come_back_the_same(void **state) {
    Files *files = *state;
    make_awkward_table(files, 60000);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char sql[256];
        (void)snprintf(sql, sizeof sql, "COPY t TO '%s'", paths[i]);
        run(files, sql);
        (void)snprintf(
            sql, sizeof sql,
            "SELECT count(*), count(*) FILTER (WHERE (f.b, f.d) IS NOT DISTINCT FROM (t.b, t.d)) "
            "FROM '%s' f FULL JOIN t USING (i)",
            paths[i]);
        assert_sql_answer(files->connection, sql, "60000,60000\n");
    }
}

static void long_rows_keep_their_order(void **state) {
    Files *files = *state;
    run(files, "COPY (SELECT i, repeat('x', CASE WHEN i % 1000 < 4 THEN 200000 ELSE 1 END) AS b "
               "FROM generate_series(1, 5000) i) TO 'f.json' (ARRAY)");
    assert_sql_answer(
        files->connection,
        "SELECT count(*), sum(length(b)) FROM (SELECT *, row_number() OVER () AS place "
        "FROM read_json('f.json')) WHERE i = place",
        "5000,4004980\n");
}

static void numbers_are_quoted_where_they_could_be_misread(void **state) {
    static const char *const options[] = {"DELIMITER '.'", "DELIMITER '-'", "DELIMITER ' '",
                                          "QUOTE '1'", "NULL '-1.5'"};
    Files *files = *state;
    run(files, "CREATE TABLE t (n float, at timestamp)");
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        char sql[256];
        (void)snprintf(sql, sizeof sql,
                       "COPY (SELECT -1.5, timestamp '2001-01-01') TO 'f' (FORMAT csv, %s);"
                       "TRUNCATE t; COPY t FROM 'f' (FORMAT csv, %s)",
                       options[i], options[i]);
        run(files, sql);
        assert_sql_answer(files->connection, "TABLE t", "-1.5,2001-01-01 00:00:00\n");
    }
}

// Fails the first allocation, then the second, and so on, until none is left to fail.
static void sweep_allocations(Files *files, const char *sql) {
    Memory *memory = files->fixture->context.memory;
    for (int64_t count = 1;; count++) {
        memory_fail_allocation(memory, count);
        FreshetResult result = freshet_execute(files->connection, sql);
        bool is_done = memory_failure_is_pending(memory);
        memory_fail_allocation(memory, 0);
        if (is_done) return assert_int_equal(result, FRESHET_OK);
        if (result != FRESHET_OK)
            assert_string_equal(freshet_error(files->connection)->sqlstate, "53200");
    }
}

static void any_allocation_may_fail(void **state) {
    Files *files = *state;
    make_awkward_table(files, 50);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        char sql[128];
        (void)snprintf(sql, sizeof sql, "COPY t TO '%s'", paths[i]);
        sweep_allocations(files, sql);
        (void)snprintf(sql, sizeof sql, "SELECT * FROM '%s'", paths[i]);
        sweep_allocations(files, sql);
    }
}

static void a_full_disk_leaves_the_old_file(void **state) {
    Files *files = *state;
    make_awkward_table(files, 50);
    write_file(files, "f.csv", "old\n7\n");
    simulated_disk_plan(files->disk, FAULT_DISK_FULL, 1);
    assert_sql_answer(files->connection, "COPY t TO 'f.csv'", "error 53100");
    simulated_disk_plan(files->disk, FAULT_NONE, 0);
    assert_sql_answer(files->connection, "SELECT old FROM 'f.csv'", "7\n");
}

#define FILES_TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        FILES_TEST(copy_is_as_strict_as_postgresql),
        FILES_TEST(a_prepared_query_sees_the_file_as_it_now_is),
        FILES_TEST(large_files_come_back_the_same),
        FILES_TEST(long_rows_keep_their_order),
        FILES_TEST(numbers_are_quoted_where_they_could_be_misread),
        FILES_TEST(any_allocation_may_fail),
        cmocka_unit_test_setup_teardown(a_full_disk_leaves_the_old_file, set_up_simulated,
                                        tear_down),
    };
    return UNIT_RUN(tests);
}

// The public interface: preparing, binding, stepping, appending and COPY streams.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "api/embed.h"
#include "base/random.h"
#include "support/sql.h"

static FreshetConnection *connection_of(void **state) { return ((SqlFixture *)*state)->connection; }

static void assert_failed_with(FreshetConnection *connection, FreshetResult result,
                               const char *sqlstate) {
    assert_int_equal(result, FRESHET_ERROR);
    assert_string_equal(freshet_error(connection)->sqlstate, sqlstate);
}

static void parameters_take_the_types_of_their_use(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(connection, "CREATE TABLE t (a smallint, b numeric(6,2), c date, d text)");
    FreshetStatement *insert =
        sql_prepare(connection, "INSERT INTO t VALUES (?, ?, ?, ?) RETURNING b * 2 AS twice, c");
    assert_int_equal(freshet_parameter(insert, 3)->type, FRESHET_DATE);
    assert_string_equal(freshet_column(insert, 0)->name, "twice");
    assert_failed_with(connection, freshet_bind_int64(insert, 1, 40000), "22003");
    assert_failed_with(connection, freshet_bind_text(insert, 4, "\xff", 1), "22021");
    assert_failed_with(connection, freshet_bind_null(insert, 5), "42P02");
    assert_failed_with(connection, freshet_step(insert), "42P02");
    freshet_bind_int64(insert, 1, 7);
    freshet_bind_double(insert, 2, 1.25);
    freshet_bind_text(insert, 3, "1970-01-11", FRESHET_TERMINATED);
    freshet_bind_null(insert, 4);
    assert_int_equal(freshet_step(insert), FRESHET_ROW);
    assert_string_equal(freshet_column_text(insert, 0, NULL), "2.50");
    assert_int_equal(freshet_column_int64(insert, 1), 10);
    assert_int_equal(freshet_step(insert), FRESHET_DONE);
    assert_string_equal(freshet_command_tag(insert), "INSERT 0 1");
    assert_int_equal(freshet_changed_rows(insert), 1);
}

static void raw_values_must_be_in_range(void **state) {
    FreshetConnection *connection = connection_of(state);
    FreshetStatement *query =
        sql_prepare(connection, "SELECT $1::timestamp, $2::date, $3::numeric(3,1)");
    assert_failed_with(connection, freshet_bind_value(query, 1, &(int64_t){INT64_MAX - 1}),
                       "22008");
    assert_failed_with(connection, freshet_bind_value(query, 2, &(int32_t){INT32_MAX - 1}),
                       "22008");
    assert_int_equal(freshet_bind_value(query, 1, &(int64_t){INT64_MAX}), FRESHET_OK);
    assert_int_equal(freshet_bind_value(query, 2, &(int32_t){INT32_MIN}), FRESHET_OK);
    freshet_bind_text(query, 3, "-99.9", FRESHET_TERMINATED);
    assert_int_equal(freshet_step(query), FRESHET_ROW);
    assert_string_equal(freshet_column_text(query, 0, NULL), "infinity");
    assert_true(freshet_column_double(query, 2) == -99.9);
}

static void keep_severity(void *kept, const FreshetError *notice) {
    (void)snprintf(kept, sizeof "WARNING", "%s", notice->severity);
}

static void notices_say_how_severe_they_are(void **state) {
    FreshetConnection *connection = connection_of(state);
    char severity[sizeof "WARNING"] = "";
    freshet_on_notice(connection, keep_severity, severity);
    sql_execute(connection, "DROP TABLE IF EXISTS nothing");
    assert_string_equal(severity, "NOTICE");
    sql_execute(connection, "COMMIT");
    assert_string_equal(severity, "WARNING");
    assert_int_equal(freshet_execute(connection, "DROP TABLE nothing"), FRESHET_ERROR);
    assert_string_equal(freshet_error(connection)->severity, "ERROR");
}

static void the_version_has_its_number(void **state) {
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d.%d", FRESHET_VERSION_NUMBER / 10000,
                   FRESHET_VERSION_NUMBER / 100 % 100, FRESHET_VERSION_NUMBER % 100);
    assert_string_equal(freshet_version(), version);
}

static void scripts_are_split_and_errors_placed(void **state) {
    FreshetConnection *connection = connection_of(state);
    FreshetStatement *statement;
    const char *tail;
    assert_int_equal(freshet_prepare(connection, "SELECT ';'; SELECT nothing", &statement, &tail),
                     FRESHET_OK);
    assert_string_equal(tail, " SELECT nothing");
    assert_failed_with(connection, freshet_prepare(connection, tail, &statement, &tail), "42703");
    assert_int_equal(freshet_error(connection)->position, 9);
    assert_failed_with(
        connection, freshet_prepare(connection, "SELECT 1; SELECT 2", &statement, NULL), "42601");
    assert_int_equal(freshet_prepare(connection, "; -- nothing", &statement, NULL), FRESHET_OK);
    assert_null(statement);
}

static void a_statement_follows_the_schema(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(connection, "CREATE TABLE t AS SELECT 1 AS a");
    FreshetStatement *query = sql_prepare(connection, "SELECT * FROM t");
    sql_execute(connection, "ALTER TABLE t ADD b text DEFAULT 'new'");
    assert_int_equal(freshet_step(query), FRESHET_ROW);
    assert_string_equal(freshet_column_text(query, 1, NULL), "new");
    freshet_reset(query);
    sql_execute(connection, "DROP TABLE t");
    assert_failed_with(connection, freshet_step(query), "42P01");
    sql_execute(connection, "CREATE TABLE t AS SELECT 5 AS a");
    assert_int_equal(freshet_step(query), FRESHET_ROW);
    assert_int_equal(freshet_column_int64(query, 0), 5);
}

static void rows_stream_from_one_snapshot(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(connection, "CREATE TABLE t AS SELECT g FROM generate_series(1, 300000) g");
    FreshetStatement *query = sql_prepare(connection, "SELECT g FROM t");
    int64_t sum = 0;
    size_t count;
    for (bool is_first = true; freshet_step_batch(query, &count) == FRESHET_ROW; is_first = false) {
        if (is_first) sql_execute(connection, "DELETE FROM t WHERE g % 2 = 0; DROP TABLE t");
        FreshetVector vector;
        assert_int_equal(freshet_column_vector(query, 0, &vector), FRESHET_OK);
        for (size_t row = 0; row < count; row++) sum += ((const int32_t *)vector.values)[row];
    }
    assert_int_equal(sum, INT64_C(300000) * 300001 / 2);
}

static void a_rollback_ends_the_queries_that_saw_it(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(connection, "BEGIN; CREATE TABLE t AS SELECT g FROM generate_series(1, 9000) g");
    FreshetStatement *query = sql_prepare(connection, "SELECT g FROM t");
    assert_int_equal(freshet_step(query), FRESHET_ROW);
    sql_execute(connection, "ROLLBACK");
    assert_failed_with(connection, freshet_step(query), "24000");
}

static void assert_same_answers(FreshetConnection *const *connections, const char *sql) {
    char *expected = sql_answer(connections[1], sql);
    size_t position = expected[0] == 'e' ? freshet_error(connections[1])->position : 0;
    assert_sql_answer(connections[0], sql, expected);
    if (expected[0] == 'e' && freshet_error(connections[0])->position != position)
        fail_msg("%s: the error is at %zu, not %zu", sql, freshet_error(connections[0])->position,
                 position);
    free(expected);
}

static void shared_plans_change_no_result(void **state) {
    static const char *const literals[] = {
        "1",       "2",      "40000",  "-3",      "2147483648",
        "1.5",     "2.125",  "0.005",  "1e2",     "'1'",
        "'2.125'", "'abcd'", "'ab  '", "'it''s'", "'2024-02-29 12:00'",
        "NULL",
    };
    static const char *const columns[] = {"s", "n", "f", "v", "c", "d"};
    static const char *const forms[] = {
        "INSERT INTO t (%s) VALUES (%s) -- %s",
        "UPDATE t SET %s = %s WHERE id = %s",
        "UPDATE t SET %s = n * %s - 1 WHERE id = %s;",
        "UPDATE t SET %s = %s / 3 WHERE s = %s",
        "UPDATE t SET s = s + 1 WHERE %s = %s AND id = %s",
    };
    FreshetConnection *connections[2] = {connection_of(state)};
    assert_int_equal(freshet_connect(((SqlFixture *)*state)->database, &connections[1]),
                     FRESHET_OK);
    sql_execute(connections[1], "SET enable_plan_cache = off");
    assert_same_answers(connections,
                        "CREATE TEMP TABLE t (id serial PRIMARY KEY, s smallint DEFAULT 1, n "
                        "numeric(8, 2) DEFAULT 2.13, f real, v varchar(3), c char(2), d date)");
    Random random = {7};
    for (int round = 0; round < 600; round++) {
        const char *column = columns[random_next(&random) % COUNT_OF(columns)],
                   *form = forms[random_next(&random) % COUNT_OF(forms)];
        for (int repeat = 0; repeat < 12; repeat++) {
            char sql[128];
            (void)snprintf(sql, sizeof sql, form, column,
                           literals[random_next(&random) % COUNT_OF(literals)],
                           literals[repeat % 3]);
            assert_same_answers(connections, sql);
            assert_same_answers(connections, "SELECT * FROM t WHERE id <= 2 ORDER BY id");
        }
        if (round == 300) assert_same_answers(connections, "ALTER TABLE t ALTER d TYPE timestamp");
    }
    assert_same_answers(connections, "SELECT * FROM t ORDER BY id");
}

static void a_shared_plan_is_not_seen_by_its_holder(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(connection, "CREATE TABLE t (d date)");
    sql_execute(connection, "INSERT INTO t VALUES ('2020-01-01')");
    FreshetStatement *held = sql_prepare(connection, "INSERT INTO t VALUES ('2020-01-02 12:00')");
    assert_int_equal(freshet_parameter_count(held), 0);
    assert_failed_with(connection, freshet_bind_null(held, 1), "42P02");
    sql_execute(connection,
                "INSERT INTO t VALUES ('2020-01-03'); ALTER TABLE t ALTER d TYPE timestamp");
    assert_int_equal(freshet_step(held), FRESHET_DONE);
    assert_sql_answer(connection, "SELECT d FROM t ORDER BY d OFFSET 1",
                      "2020-01-02 12:00:00\n2020-01-03 00:00:00\n");
}

static void a_group_commits_together(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(connection, "CREATE TABLE t (a int PRIMARY KEY)");
    freshet_group_begin(connection);
    assert_failed_with(
        connection,
        freshet_execute(connection, "INSERT INTO t VALUES (1); INSERT INTO t VALUES (1)"), "23505");
    sql_execute(connection, "INSERT INTO t VALUES (2)");
    assert_int_equal(freshet_group_end(connection), FRESHET_OK);
    assert_sql_answer(connection, "TABLE t", "2\n");
}

static void an_appender_applies_defaults_constraints_and_views(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(
        connection,
        "CREATE TABLE t (id serial, a int CHECK (a >= 0), b text);"
        "CREATE MATERIALIZED VIEW v AS SELECT count(*) AS n, sum(a), count(b), max(id) FROM t");
    FreshetStatement *appender;
    assert_int_equal(freshet_prepare_appender(connection, NULL, "t",
                                              (const char *[]){"a", "b", NULL}, &appender),
                     FRESHET_OK);
    freshet_bind_int64(appender, 1, 10);
    freshet_bind_text(appender, 2, "longer than twelve bytes", FRESHET_TERMINATED);
    assert_int_equal(freshet_append_row(appender), FRESHET_OK);
    FreshetVector vectors[] = {{(int32_t[]){1, 2, 3}},
                               {(FreshetBytes[]){{"x", 1}, {NULL, 0}, {"z", 1}}, (uint64_t[]){5}}};
    assert_int_equal(freshet_append_vectors(appender, vectors, 3), FRESHET_OK);
    assert_int_equal(freshet_step(appender), FRESHET_DONE);
    freshet_bind_int64(appender, 1, -1);
    assert_int_equal(freshet_append_row(appender), FRESHET_OK);
    assert_failed_with(connection, freshet_step(appender), "23514");
    assert_int_equal(freshet_step(appender), FRESHET_DONE);
    assert_sql_answer(connection, "TABLE v", "4,16,3,4\n");
}

static ptrdiff_t read_one_byte(void *user, void *buffer, size_t capacity) {
    const char **next = user;
    if (!**next) return 0;
    *(char *)buffer = *(*next)++;
    return 1;
}

static void copy_streams_both_ways(void **state) {
    FreshetConnection *connection = connection_of(state);
    sql_execute(connection, "CREATE TABLE t (a int, b text)");
    FreshetStatement *in = sql_prepare(connection, "COPY t FROM STDIN WHERE a < 3");
    const char *data = "1\tx,y\n2\t\\N\n3\tz\n";
    freshet_copy_source(in, read_one_byte, (void *)&data);
    assert_int_equal(freshet_step(in), FRESHET_DONE);
    assert_string_equal(freshet_command_tag(in), "COPY 2");
    FreshetStatement *out = sql_prepare(connection, "COPY t TO STDOUT (FORMAT csv, HEADER)");
    const char *const lines[] = {"a,b\n", "1,\"x,y\"\n", "2,\n"};
    for (size_t i = 0, size; i < COUNT_OF(lines); i++) {
        assert_int_equal(freshet_step(out), FRESHET_ROW);
        const void *line = freshet_copy_data(out, &size);
        assert_int_equal(size, strlen(lines[i]));
        assert_memory_equal(line, lines[i], size);
    }
    assert_int_equal(freshet_step(out), FRESHET_DONE);
    assert_string_equal(freshet_command_tag(out), "COPY 2");
}

static void assert_path_answer(FreshetConnection *connection, const char *before,
                               const char *directory, const char *after, const char *expected) {
    char sql[256];
    (void)snprintf(sql, sizeof sql, "%s'%s/%s", before, directory, after);
    assert_sql_answer(connection, sql, expected);
}

static void a_confined_connection_stays_in_its_directories(void **state) {
    const char *root = fixture_directory(*state);
    const FileSystem *files = &posix_file_system;
    char inside[96], link[128];
    (void)snprintf(inside, sizeof inside, "%s/in", root);
    (void)snprintf(link, sizeof link, "%s/link.csv", inside);
    assert_int_equal(files->make_directory(files, &((Fixture *)*state)->context, inside),
                     STATUS_OK);
    assert_int_equal(symlink("../in2.csv", link), 0);
    FreshetDatabase *database;
    FreshetConnection *connection;
    assert_int_equal(freshet_open(NULL, NULL, &database, NULL), FRESHET_OK);
    assert_int_equal(freshet_connect(database, &connection), FRESHET_OK);
    assert_path_answer(connection, "COPY (SELECT 1 AS a) TO ", root,
                       "in2.csv' (FORMAT csv, HEADER)", "");
    assert_int_equal(freshet_confine(connection, (const char *[]){inside, NULL}), FRESHET_OK);
    assert_path_answer(connection, "COPY (SELECT 2 AS a) TO ", inside,
                       "own.csv' (FORMAT csv, HEADER)", "");
    assert_path_answer(connection, "SELECT * FROM read_csv(", inside, "own.csv')", "2\n");
    assert_path_answer(connection, "SELECT * FROM read_csv(", root, "in2.csv')", "error 42501");
    assert_path_answer(connection, "SELECT * FROM read_csv(", inside, "../in2.csv')",
                       "error 42501");
    assert_path_answer(connection, "SELECT * FROM read_csv(", inside, "link.csv')", "error 42501");
    assert_path_answer(connection, "COPY (SELECT 3) TO ", root, "new.csv'", "error 42501");
    assert_sql_answer(connection, "SET memory_limit = '1GB'", "error 42501");
    assert_int_equal(freshet_close(database, NULL), FRESHET_OK);
}

static void a_backup_opens_with_its_views(void **state) {
    const char *root = fixture_directory(*state);
    char path[96];
    (void)snprintf(path, sizeof path, "%s/original", root);
    FreshetDatabase *database;
    FreshetConnection *connection;
    const FreshetError *error;
    assert_int_equal(freshet_open(path, (const char *[]){"create", "off", NULL}, &database, &error),
                     FRESHET_ERROR);
    assert_string_equal(error->sqlstate, "58P01");
    freshet_error_free(error);
    assert_int_equal(freshet_open(path, NULL, &database, NULL), FRESHET_OK);
    assert_int_equal(freshet_connect(database, &connection), FRESHET_OK);
    sql_execute(connection, "CREATE TABLE t (a int); CREATE MATERIALIZED VIEW v AS SELECT sum(a) "
                            "FROM t; INSERT INTO t VALUES (1), (2)");
    assert_path_answer(connection, "BACKUP TO ", root, "copy'", "");
    sql_execute(connection, "INSERT INTO t VALUES (100)");
    assert_int_equal(freshet_close(database, NULL), FRESHET_OK);

    (void)snprintf(path, sizeof path, "%s/copy", root);
    assert_int_equal(freshet_open(path, NULL, &database, NULL), FRESHET_OK);
    assert_int_equal(freshet_connect(database, &connection), FRESHET_OK);
    sql_execute(connection, "INSERT INTO t VALUES (4)");
    assert_sql_answer(connection, "TABLE v", "7\n");
    assert_int_equal(freshet_check(connection), FRESHET_OK);
    assert_int_equal(freshet_close(database, NULL), FRESHET_OK);
}

static void *add_many(void *database) {
    FreshetConnection *connection;
    if (freshet_connect(database, &connection) != FRESHET_OK) return database;
    FreshetResult result = freshet_execute(connection, "CREATE TEMP TABLE own (a int)");
    for (int i = 0; i < 100 && result == FRESHET_OK; i++)
        result = freshet_execute(
            connection,
            "UPDATE counter SET n = n + 1; INSERT INTO log DEFAULT VALUES; SELECT * FROM total");
    freshet_disconnect(connection);
    return result == FRESHET_OK ? NULL : database;
}

static void writers_take_turns(void **state) {
    SqlFixture *fixture = *state;
    sql_execute(fixture->connection,
                "CREATE TABLE counter AS SELECT 0 AS n; CREATE TABLE log (id serial PRIMARY KEY);"
                "CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM log");
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add_many, fixture->database), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    sql_execute(fixture->connection, "CREATE TABLE later ()");
    assert_sql_answer(
        fixture->connection,
        "SELECT *, (SELECT count(*) FROM pg_class WHERE relname = 'own') FROM counter, total",
        "400,400,0\n");
}

// Each statement either succeeds or changes nothing, wherever memory runs out, and nothing leaks.
static void definitions_survive_any_failed_allocation(void **state) {
    static const char *const script[] = {
        "CREATE TABLE p (id serial PRIMARY KEY, label text DEFAULT 'x' CHECK (label <> ''))",
        "CREATE TABLE c (p int REFERENCES p ON UPDATE CASCADE, n int) PARTITION BY LIST (n)",
        "CREATE TABLE c1 PARTITION OF c DEFAULT",
        "INSERT INTO p VALUES (1), (2)",
        "INSERT INTO c VALUES (1, 5), (2, 6)",
        "CREATE MATERIALIZED VIEW v WITH (retain = 2) AS SELECT p, sum(n) FROM c GROUP BY p",
        "UPDATE p SET id = id + 10",
        "ALTER TABLE c ADD d int DEFAULT 1",
        "ALTER TABLE c RENAME TO renamed",
        "CREATE INDEX CONCURRENTLY ON p (label)",
        "DECLARE feed CURSOR WITH HOLD FOR SUBSCRIBE v",
        "PREPARE q AS SELECT * FROM information_schema.schemata",
        "EXECUTE q",
        "SET search_path = public, other",
        "DROP TABLE p CASCADE",
    };
    Memory *memory = memory_create(SIZE_MAX);
    FreshetDatabase *database;
    FreshetConnection *connection;
    assert_int_equal(database_open_embedded(&(Embedding){memory}, NULL,
                                            (const char *[]){"threads", "1", NULL}, &database,
                                            NULL),
                     FRESHET_OK);
    assert_int_equal(freshet_connect(database, &connection), FRESHET_OK);
    for (size_t i = 0; i < COUNT_OF(script); i++) {
        for (int64_t count = 1;; count++) {
            memory_fail_allocation(memory, count);
            FreshetResult result = freshet_execute(connection, script[i]);
            memory_fail_allocation(memory, 0);
            if (result == FRESHET_OK) break;
            if (strcmp(freshet_error(connection)->sqlstate, "53200") != 0)
                fail_msg("%s: %s", script[i], freshet_error(connection)->message);
        }
    }
    assert_sql_answer(connection, "SELECT * FROM v ORDER BY p", "11,5\n12,6\n");
    assert_int_equal(freshet_check(connection), FRESHET_OK);
    assert_int_equal(freshet_close(database, NULL), FRESHET_OK);
    assert_int_equal(memory_used(memory), 0);
    memory_destroy(memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(parameters_take_the_types_of_their_use),
        SQL_TEST(raw_values_must_be_in_range),
        SQL_TEST(notices_say_how_severe_they_are),
        UNIT_TEST(the_version_has_its_number),
        SQL_TEST(scripts_are_split_and_errors_placed),
        SQL_TEST(a_statement_follows_the_schema),
        SQL_TEST(rows_stream_from_one_snapshot),
        SQL_TEST(a_rollback_ends_the_queries_that_saw_it),
        SQL_TEST(shared_plans_change_no_result),
        SQL_TEST(a_shared_plan_is_not_seen_by_its_holder),
        SQL_TEST(a_group_commits_together),
        SQL_TEST(an_appender_applies_defaults_constraints_and_views),
        SQL_TEST(copy_streams_both_ways),
        UNIT_TEST(a_confined_connection_stays_in_its_directories),
        UNIT_TEST(a_backup_opens_with_its_views),
        SQL_TEST(writers_take_turns),
        UNIT_TEST(definitions_survive_any_failed_allocation),
    };
    return UNIT_RUN(tests);
}

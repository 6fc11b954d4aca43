// SUBSCRIBE: order, resuming, slow subscribers, waiting, and time windows.
#include <pthread.h>
#include <stdio.h>

#include "api/embed.h"
#include "support/sql.h"

#define SCHEMA(options)                                              \
    "CREATE TABLE t (k text, n int); INSERT INTO t VALUES ('a', 1);" \
    "CREATE MATERIALIZED VIEW v " options " AS SELECT k, sum(n) FROM t GROUP BY k"

static FreshetStatement *subscribe(FreshetConnection *connection, const char *sql) {
    FreshetStatement *statement = sql_prepare(connection, sql);
    freshet_set_polling(statement, true);
    return statement;
}

// The rows that are ready, with a bar between commits. Gives the last commit's number.
static int64_t assert_ready(FreshetStatement *feed, const char *expected) {
    char text[512] = "";
    size_t size = 0;
    int64_t commit = 0;
    FreshetResult result;
    while ((result = freshet_step(feed)) == FRESHET_ROW) {
        assert_true(freshet_column_int64(feed, 0) >= commit);
        const char *separator = commit == 0                               ? ""
                                : freshet_column_int64(feed, 0) == commit ? " "
                                                                          : " | ";
        commit = freshet_column_int64(feed, 0);
        size += (size_t)snprintf(text + size, sizeof text - size, "%s%s", separator,
                                 freshet_column_text(feed, 1, NULL));
        for (int i = 2; i < freshet_column_count(feed) && !freshet_column_is_null(feed, i); i++)
            size += (size_t)snprintf(text + size, sizeof text - size, ":%s",
                                     freshet_column_text(feed, i, NULL));
    }
    assert_string_equal(text, expected);
    assert_int_equal(result, FRESHET_WAITING);
    return commit;
}

static void assert_ends_with(FreshetConnection *connection, FreshetStatement *feed,
                             const char *sqlstate) {
    assert_int_equal(freshet_step(feed), FRESHET_ERROR);
    assert_string_equal(freshet_error(connection)->sqlstate, sqlstate);
}

static void count_wake(void *count) { ++*(int *)count; }

static void a_feed_outlasts_a_new_partition(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    sql_execute(connection,
                "CREATE TABLE t (day int, n int) PARTITION BY LIST (day);"
                "CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); INSERT INTO t VALUES (1, 5);"
                "CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t");
    FreshetStatement *feed = subscribe(connection, "SUBSCRIBE v");
    assert_ready(feed, "1:5");
    sql_execute(connection,
                "CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (2, 1)");
    assert_ready(feed, "-1:5 1:6");
    freshet_finalize(feed);
}

static void each_commit_comes_netted_and_in_order(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    int wake_count = 0;
    freshet_on_change(connection, count_wake, &wake_count);
    sql_execute(connection, SCHEMA("") "; CREATE TABLE other (a int)");
    FreshetStatement *feed = subscribe(connection, "SUBSCRIBE v");
    FreshetStatement *marked =
        subscribe(connection, "SUBSCRIBE v WITH (snapshot = false, progress)");
    assert_ready(feed, "1:a:1");
    assert_ready(marked, "0");
    sql_execute(connection, "INSERT INTO other VALUES (1); BEGIN; INSERT INTO t VALUES ('a', 2); "
                            "INSERT INTO t VALUES ('a', 3)");
    assert_ready(feed, "");
    assert_int_equal(wake_count, 0);
    sql_execute(connection, "COMMIT");
    assert_int_equal(wake_count, 2);
    sql_execute(connection,
                "BEGIN; DELETE FROM t; ROLLBACK;"
                "BEGIN; INSERT INTO t VALUES ('gone', 1); DELETE FROM t WHERE k = 'gone'; COMMIT;"
                "INSERT INTO t VALUES ('a', 0); INSERT INTO t VALUES ('b', 1)");
    assert_ready(feed, "-1:a:1 1:a:6 | 1:b:1");
    assert_ready(marked, "-1:a:1 1:a:6 0 | 1:b:1 0");
    sql_execute(connection, "DROP MATERIALIZED VIEW v");
    assert_ends_with(connection, feed, "55000");
}

static void a_slow_subscriber_gets_an_error(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    sql_execute(connection,
                SCHEMA("") "; CREATE TABLE other (a int); SET subscription_buffer = 50");
    FreshetStatement *slow = subscribe(connection, "SUBSCRIBE v"),
                     *quick = subscribe(connection, "SUBSCRIBE v");
    assert_ready(slow, "1:a:1");
    assert_ready(quick, "1:a:1");
    for (int i = 0; i < 100; i++) sql_execute(connection, "INSERT INTO other VALUES (1)");
    assert_ready(slow, "");
    for (int i = 1; i <= 100; i++) {
        char expected[64];
        (void)snprintf(expected, sizeof expected, "-1:a:%d 1:a:%d", i, i + 1);
        sql_execute(connection, "UPDATE t SET n = n + 1");
        assert_ready(quick, expected);
    }
    assert_ends_with(connection, slow, "72000");
    assert_ready(slow, "1:a:101");
}

static void *write_rows(void *database) {
    FreshetConnection *connection;
    if (freshet_connect(database, &connection) != FRESHET_OK) return NULL;
    for (int i = 0; i < 300; i++) freshet_execute(connection, "UPDATE t SET n = n + 1");
    freshet_disconnect(connection);
    return NULL;
}

static void a_step_waits_for_the_writer(void **state) {
    SqlFixture *fixture = *state;
    sql_execute(fixture->connection, SCHEMA("") "; SET statement_timeout = '60s'");
    FreshetStatement *feed = sql_prepare(fixture->connection, "SUBSCRIBE v");
    assert_int_equal(freshet_step(feed), FRESHET_ROW);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, write_rows, fixture->database), 0);
    for (int i = 2; i <= 601; i++) {
        assert_int_equal(freshet_step(feed), FRESHET_ROW);
        assert_int_equal(freshet_column_int64(feed, 1), i % 2 ? 1 : -1);
        assert_int_equal(freshet_column_int64(feed, 3), (i + 1) / 2);
    }
    pthread_join(writer, NULL);
    freshet_cancel(fixture->connection);
    assert_ends_with(fixture->connection, feed, "57014");
    assert_int_equal(
        freshet_step(sql_prepare(fixture->connection,
                                 "SUBSCRIBE v WITH (snapshot = false, timeout = '5 ms')")),
        FRESHET_WAITING);
}

static SqlFixture open_with(const Embedding *embedding, const char *path) {
    SqlFixture opened;
    assert_int_equal(database_open_embedded(embedding, path,
                                            (const char *[]){"synchronous_commit", "off", NULL},
                                            &opened.database, NULL),
                     FRESHET_OK);
    assert_int_equal(freshet_connect(opened.database, &opened.connection), FRESHET_OK);
    return opened;
}

static FreshetStatement *resume(FreshetConnection *connection, int64_t commit) {
    FreshetStatement *feed = subscribe(connection, "SUBSCRIBE v AFTER $1");
    assert_int_equal(freshet_bind_int64(feed, 1, commit), FRESHET_OK);
    return feed;
}

static void a_subscriber_resumes_across_restarts(void **state) {
    const char *path = fixture_directory(*state);
    SqlFixture sql = open_with(&(Embedding){0}, path);
    sql_execute(sql.connection, SCHEMA("WITH (retain = 3)"));
    int64_t first = assert_ready(subscribe(sql.connection, "SUBSCRIBE v"), "1:a:1");
    sql_execute(sql.connection,
                "INSERT INTO t VALUES ('b', 2); CHECKPOINT; INSERT INTO t VALUES ('c', 3)");
    assert_int_equal(freshet_close(sql.database, NULL), FRESHET_OK);

    sql = open_with(&(Embedding){0}, path);
    sql_execute(sql.connection, "DELETE FROM t WHERE k = 'b'");
    int64_t second = assert_ready(resume(sql.connection, first), "1:b:2 | 1:c:3 | -1:b:2");
    sql_execute(sql.connection, "INSERT INTO t VALUES ('d', 4)");
    assert_int_equal(freshet_close(sql.database, NULL), FRESHET_OK);

    sql = open_with(&(Embedding){0}, path);
    assert_ready(resume(sql.connection, second), "1:d:4");
    assert_ends_with(sql.connection, resume(sql.connection, first), "72000");
    assert_ends_with(sql.connection, resume(sql.connection, INT64_MAX), "22023");
    assert_int_equal(freshet_close(sql.database, NULL), FRESHET_OK);
}

static int64_t read_clock(void *seconds) { return *(int64_t *)seconds * 1000000; }

static void rows_expire_as_the_clock_moves(void **state) {
    int64_t seconds = 1000;
    Embedding embedding = {.read_clock = read_clock, .clock = &seconds};
    const char *path = fixture_directory(*state);
    SqlFixture sql = open_with(&embedding, path);
    sql_execute(
        sql.connection,
        "CREATE TABLE events (at timestamptz);"
        "CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM events WHERE at > now() - interval '1 "
        "minute';"
        "INSERT INTO events SELECT now() + g * interval '10 s' FROM generate_series(0, 4) g");
    FreshetStatement *feed = subscribe(sql.connection, "SUBSCRIBE v");
    assert_ready(feed, "1:5");
    assert_in_range(freshet_poll_timeout(feed), 1, 60000000);
    seconds = 1065;
    assert_ready(feed, "-1:5 1:4");

    // A reader neither waits for a writer, nor sees what has expired meanwhile.
    FreshetConnection *writer;
    assert_int_equal(freshet_connect(sql.database, &writer), FRESHET_OK);
    sql_execute(writer, "BEGIN; LOCK events");
    seconds = 1075;
    assert_sql_answer(sql.connection, "TABLE v", "3\n");
    assert_sql_answer(writer, "TABLE v", "3\n");
    sql_execute(writer, "ROLLBACK");
    assert_sql_answer(writer, "TABLE v", "3\n");
    assert_ready(feed, "-1:4 1:3");
    assert_int_equal(freshet_close(sql.database, NULL), FRESHET_OK);

    seconds = 1095;
    sql = open_with(&embedding, path);
    assert_sql_answer(sql.connection, "TABLE v", "1\n");
    assert_int_equal(freshet_check(sql.connection), FRESHET_OK);
    assert_int_equal(freshet_close(sql.database, NULL), FRESHET_OK);
}

static void the_literal_now_is_never_stale(void **state) {
    int64_t seconds = 0;
    SqlFixture sql = open_with(&(Embedding){.read_clock = read_clock, .clock = &seconds}, NULL);
    sql_execute(sql.connection, "CREATE TABLE t (at timestamptz)");
    for (seconds = 1; seconds <= 4; seconds++)
        sql_execute(sql.connection, "INSERT INTO t VALUES ('now')");
    assert_sql_answer(sql.connection, "SELECT sum(extract(epoch FROM at))::int FROM t", "10\n");
    assert_int_equal(freshet_close(sql.database, NULL), FRESHET_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(each_commit_comes_netted_and_in_order), SQL_TEST(a_feed_outlasts_a_new_partition),
        SQL_TEST(a_slow_subscriber_gets_an_error),       SQL_TEST(a_step_waits_for_the_writer),
        UNIT_TEST(a_subscriber_resumes_across_restarts), UNIT_TEST(rows_expire_as_the_clock_moves),
        UNIT_TEST(the_literal_now_is_never_stale),
    };
    return UNIT_RUN(tests);
}

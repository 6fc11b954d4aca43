// The server, as libpq sees it.
#include <poll.h>
#include <signal.h>
#include <stdlib.h>

#include "launch.h"

#define ENDLESS                                                                                   \
    "SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000000) b WHERE a " \
    "+ b = 0"

static void finish(Server *server, PGconn *connection) {
    PQfinish(connection);
    assert_int_equal(server_stop(server, SIGTERM), 0);
}

static void keep_notice(void *text, const PGresult *notice) {
    (void)snprintf(text, 64, "%s", PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

static void simple_queries(void **state) {
    Server server = LAUNCH(state, NULL);
    PGconn *client = server_try_connect(
        &server, "application_name=test options='-c statement_timeout=9s --TimeZone=Asia/Tokyo'");
    assert_int_equal(PQserverVersion(client), 180000);
    assert_string_equal(PQparameterStatus(client, "TimeZone"), "Asia/Tokyo");
    assert_answer(client, "SET application_name = other", "SET");
    assert_string_equal(PQparameterStatus(client, "application_name"), "other");
    assert_answer(client,
                  "RESET ALL; SELECT current_user, current_setting('statement_timeout'), "
                  "current_setting('application_name')",
                  "anyone,9s,test\n");
    assert_answer(client, "CREATE TABLE t (a int PRIMARY KEY); INSERT INTO t VALUES (1), (2)",
                  "INSERT 0 2");
    assert_answer(client, "INSERT INTO t VALUES (3); INSERT INTO t VALUES (1)", "error 23505");
    assert_answer(client, "SELECT a, NULL FROM t ORDER BY a; -- done", "1,NULL\n2,NULL\n");
    PGresult *result = PQexec(client, "SELECT 'é'; SELECT nothing");
    assert_string_equal(PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION), "20");
    PQclear(result);
    result = PQexec(client, " ;");
    assert_int_equal(PQresultStatus(result), PGRES_EMPTY_QUERY);
    PQclear(result);
    char notice[64] = "";
    PQsetNoticeReceiver(client, keep_notice, notice);
    assert_answer(client, "BEGIN; DROP TABLE IF EXISTS u; SELECT 1 / 0", "error 22012");
    assert_string_equal(notice, "table \"u\" does not exist, skipping");
    assert_int_equal(PQtransactionStatus(client), PQTRANS_INERROR);
    assert_answer(client, "COMMIT", "ROLLBACK");
    assert_answer(client, "COPY t TO 'anywhere.csv'", "error 42501");
    finish(&server, client);
}

static void prepared_statements(void **state) {
    Server server = LAUNCH(state, NULL);
    PGconn *client = server_connect(&server);
    assert_answer(client, "CREATE TABLE t (a int, b text)", "CREATE TABLE");
    assert_result(PQprepare(client, "add", "INSERT INTO t VALUES ($1, $2) RETURNING *", 0, NULL),
                  "");
    PGresult *result = PQdescribePrepared(client, "add");
    assert_int_equal(PQparamtype(result, 0), 23);
    assert_int_equal(PQftype(result, 1), 25);
    PQclear(result);
    result = PQexecPrepared(client, "add", 2, (const char *[]){"\0\0\1\2", NULL}, (int[]){4, 0},
                            (int[]){1, 0}, 1);
    assert_memory_equal(PQgetvalue(result, 0, 0), "\0\0\1\2", 4);
    assert_true(PQgetisnull(result, 0, 1));
    PQclear(result);
    assert_result(PQexecPrepared(client, "add", 2, (const char *[]){"x", "y"}, NULL, NULL, 0),
                  "error 22P02");
    assert_result(PQexecPrepared(client, "add", 1, (const char *[]){"1"}, NULL, NULL, 0),
                  "error 08P01");
    assert_answer(client, "ALTER TABLE t ADD c int", "ALTER TABLE");
    assert_result(PQexecPrepared(client, "add", 2, (const char *[]){"1", "y"}, NULL, NULL, 0),
                  "error 0A000");
    assert_answer(client, "DEALLOCATE add; SELECT a FROM t", "258\n");
    assert_result(PQexecPrepared(client, "add", 0, NULL, NULL, NULL, 0), "error 26000");
    finish(&server, client);
}

static void assert_next_result(PGconn *client, const char *expected) {
    assert_result(PQgetResult(client), expected);
    assert_null(PQgetResult(client));
}

static void a_pipeline_is_one_transaction_up_to_each_sync(void **state) {
    Server server = LAUNCH(state, NULL);
    PGconn *client = server_connect(&server);
    assert_answer(client, "CREATE TABLE t (a int PRIMARY KEY)", "CREATE TABLE");
    assert_true(PQenterPipelineMode(client));
    const char *const values[] = {"1", "1", "2", "3"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_true(PQsendQueryParams(client, "INSERT INTO t VALUES ($1)", 1, NULL, &values[i],
                                      NULL, NULL, 0));
        if (i >= 2) assert_true(PQpipelineSync(client));
    }
    assert_next_result(client, "INSERT 0 1");
    assert_next_result(client, "error 23505");
    assert_next_result(client, ""); // Skipped.
    PQclear(PQgetResult(client));
    assert_next_result(client, "INSERT 0 1");
    PQclear(PQgetResult(client));
    assert_true(PQexitPipelineMode(client));
    assert_answer(client, "TABLE t", "3\n");
    finish(&server, client);
}

static void copy_in(PGconn *client, const char *data, const char *failure, const char *expected) {
    PQclear(PQexec(client, "COPY t FROM STDIN (FORMAT csv); SELECT count(*) FROM t"));
    for (; *data; data++) assert_int_equal(PQputCopyData(client, data, 1), 1);
    assert_int_equal(PQputCopyEnd(client, failure), 1);
    assert_result(PQgetResult(client), expected);
    for (PGresult *rest; (rest = PQgetResult(client));) PQclear(rest);
}

// Gives the commit's number, and checks the rest.
static long long assert_change(PGconn *client, const char *expected) {
    char *line, *rest;
    assert_true(PQgetCopyData(client, &line, false) > 0);
    long long commit = strtoll(line, &rest, 10);
    assert_string_equal(rest + 1, expected);
    PQfreemem(line);
    return commit;
}

static void cancel(PGconn *client) {
    char message[256];
    PGcancel *request = PQgetCancel(client);
    assert_true(PQcancel(request, message, sizeof message));
    PQfreeCancel(request);
}

static void copy_and_subscriptions(void **state) {
    Server server = LAUNCH(state, NULL);
    PGconn *writer = server_connect(&server), *reader = server_connect(&server),
           *fetcher = server_connect(&server);
    assert_answer(writer,
                  "CREATE TABLE t (a int); CREATE MATERIALIZED VIEW v AS SELECT sum(a) FROM t",
                  "SELECT 1");
    copy_in(writer, "1\n2\n", NULL, "COPY 2");
    PQclear(PQexec(reader, "COPY (SUBSCRIBE v) TO STDOUT"));
    assert_change(reader, "1\t3\n");
    assert_answer(fetcher, "BEGIN; DECLARE c CURSOR FOR SUBSCRIBE v WITH (snapshot = false)",
                  "DECLARE CURSOR");
    assert_true(PQsendQuery(fetcher, "FETCH 100 c"));
    copy_in(writer, "5\nx\n", NULL, "error 22P02");
    copy_in(writer, "6\n", "changed my mind", "error 57014");
    copy_in(writer, "4\n", NULL, "COPY 1");
    long long commit = assert_change(reader, "-1\t3\n");
    assert_int_equal(assert_change(reader, "1\t7\n"), commit);
    char expected[64], *line;
    (void)snprintf(expected, sizeof expected, "%lld,-1,3\n%lld,1,7\n", commit, commit);
    assert_next_result(fetcher, expected);
    assert_answer(
        fetcher,
        "DECLARE d CURSOR FOR SUBSCRIBE v WITH (snapshot = false, timeout = '10 ms'); FETCH d", "");
    cancel(reader);
    assert_int_equal(PQgetCopyData(reader, &line, false), -1);
    assert_next_result(reader, "error 57014");
    PQfinish(reader);
    PQfinish(fetcher);
    finish(&server, writer);
}

static void a_killed_server_resumes_its_subscribers(void **state) {
    long long last_commit = 0;
    char sql[96], expected[32];
    for (int round = 0; round < 3; round++) {
        Server server = LAUNCH(state, NULL);
        PGconn *writer = server_connect(&server), *reader = server_connect(&server);
        if (round == 0)
            assert_answer(
                writer,
                "CREATE TABLE t (a int); CREATE MATERIALIZED VIEW v WITH (retain = 100) AS TABLE t",
                "SELECT 0");
        (void)snprintf(sql, sizeof sql,
                       round == 0 ? "COPY (SUBSCRIBE v) TO STDOUT"
                                  : "COPY (SUBSCRIBE v AFTER %lld) TO STDOUT",
                       last_commit);
        PQclear(PQexec(reader, sql));
        for (int i = 0; i < 10; i++)
            assert_answer(writer, "INSERT INTO t SELECT count(*) FROM t", "INSERT 0 1");
        for (int i = 0; i < 7; i++) {
            (void)snprintf(expected, sizeof expected, "1\t%d\n", 7 * round + i);
            last_commit = assert_change(reader, expected);
        }
        assert_int_equal(server_stop(&server, SIGKILL), -SIGKILL);
        PQfinish(reader);
        PQfinish(writer);
    }
}

static void cancel_stops_a_query(void **state) {
    Server server = LAUNCH(state, NULL);
    PGconn *client = server_connect(&server);
    assert_true(PQsendQuery(client, ENDLESS));
    // A request that comes before the query has started does nothing.
    while (poll(&(struct pollfd){PQsocket(client), POLLIN}, 1, 20) == 0) cancel(client);
    assert_next_result(client, "error 57014");
    assert_answer(client, "SELECT 1", "1\n");
    finish(&server, client);
}

static void a_concurrent_build_shows_and_can_be_cancelled(void **state) {
    Server server = LAUNCH(state, NULL);
    PGconn *builder = server_connect(&server), *client = server_connect(&server);
    assert_answer(client, "CREATE TABLE t AS SELECT g FROM generate_series(1, 200000) g",
                  "SELECT 200000");
    assert_true(PQsendQuery(builder, "CREATE MATERIALIZED VIEW CONCURRENTLY slow AS "
                                     "SELECT a.g FROM t a, t b WHERE a.g + b.g < 0"));
    for (int row_count = 0; row_count == 0;) {
        PGresult *result = PQexec(client, "TABLE freshet_progress");
        assert_int_equal(PQresultStatus(result), PGRES_TUPLES_OK);
        row_count = PQntuples(result);
        PQclear(result);
        assert_int_equal(poll(&(struct pollfd){PQsocket(builder), POLLIN}, 1, 5), 0);
    }
    assert_answer(client, "INSERT INTO t VALUES (0); SELECT command, name FROM freshet_progress",
                  "CREATE MATERIALIZED VIEW,slow\n");
    cancel(builder);
    assert_next_result(builder, "error 57014");
    assert_answer(client, "SELECT count(*), to_regclass('slow') FROM freshet_progress", "0,NULL\n");
    PQfinish(builder);
    finish(&server, client);
}

static void a_client_that_leaves_or_idles_frees_the_turn(void **state) {
    Server server = LAUNCH(state, "--set", "lock_timeout=60s", NULL);
    PGconn *client = server_connect(&server), *leaver = server_connect(&server),
           *idler = server_connect(&server);
    assert_answer(client, "CREATE TABLE t (a int)", "CREATE TABLE");
    assert_answer(leaver, "BEGIN; INSERT INTO t VALUES (1)", "INSERT 0 1");
    assert_true(PQsendQuery(leaver, ENDLESS));
    PQfinish(leaver);
    assert_answer(idler,
                  "SET idle_in_transaction_session_timeout = 50; BEGIN; INSERT INTO t VALUES (2)",
                  "INSERT 0 1");
    assert_answer(client, "INSERT INTO t VALUES (3); TABLE t", "3\n");
    PQclear(PQexec(idler, "COMMIT"));
    assert_non_null(strstr(PQerrorMessage(idler), "idle-in-transaction"));
    PQfinish(idler);
    finish(&server, client);
}

static void idle_and_stalled_clients_hold_nobody_up(void **state) {
    enum { IDLE_COUNT = 500 };
    Server server = LAUNCH(state, "--max-connections", "502", NULL);
    PGconn *idle[IDLE_COUNT], *stalled = server_connect(&server), *client = server_connect(&server);
    for (int i = 0; i < IDLE_COUNT; i++) idle[i] = server_connect(&server);
    PGconn *extra = server_try_connect(&server, "");
    assert_non_null(strstr(PQerrorMessage(extra), "too many clients"));
    PQfinish(extra);
    assert_true(
        PQsendQuery(stalled, "SELECT g, repeat('x', 1000) FROM generate_series(1, 1000000000) g"));
    assert_answer(client, "CREATE TABLE t AS SELECT 1; TABLE t", "1\n");
    assert_answer(idle[0], "TABLE t", "1\n");
    assert_answer(client, "BEGIN; DELETE FROM t", "DELETE 1");
    assert_true(PQsendQuery(idle[1], ENDLESS));

    assert_int_equal(server_stop(&server, SIGINT), 0);
    PQclear(PQexec(client, "COMMIT"));
    assert_non_null(strstr(PQerrorMessage(client), "shutting down"));
    for (int i = 0; i < IDLE_COUNT; i++) PQfinish(idle[i]);
    PQfinish(stalled);
    PQfinish(client);
    server = LAUNCH(state, NULL);
    client = server_connect(&server);
    assert_answer(client, "TABLE t", "1\n");
    finish(&server, client);
}

static void a_password_is_required_once_it_is_set(void **state) {
    Server server = server_launch(*state, "\u2168 secret", (const char *[]){NULL}); // A Roman nine.
    const char *const attempts[] = {"password=''", "password=wrong", "password='\u2168 secret'",
                                    "password='IX secret'"};
    for (size_t i = 0; i < COUNT_OF(attempts); i++) {
        PGconn *client = server_try_connect(&server, attempts[i]);
        assert_int_equal(PQstatus(client), i < 2 ? CONNECTION_BAD : CONNECTION_OK);
        PQfinish(client);
    }
    assert_int_equal(server_stop(&server, SIGTERM), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(simple_queries),
        UNIT_TEST(prepared_statements),
        UNIT_TEST(a_pipeline_is_one_transaction_up_to_each_sync),
        UNIT_TEST(copy_and_subscriptions),
        UNIT_TEST(a_killed_server_resumes_its_subscribers),
        UNIT_TEST(cancel_stops_a_query),
        UNIT_TEST(a_concurrent_build_shows_and_can_be_cancelled),
        UNIT_TEST(a_client_that_leaves_or_idles_frees_the_turn),
        UNIT_TEST(idle_and_stalled_clients_hold_nobody_up),
        UNIT_TEST(a_password_is_required_once_it_is_set),
    };
    return UNIT_RUN(tests);
}

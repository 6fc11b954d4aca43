// Operators under short memory, failing allocations and deadlines.
#include <stdio.h>
#include <stdlib.h>

#include "api/session/connection.h"
#include "support/sql.h"

static void create_rows(FreshetConnection *connection, const char *count) {
    char sql[512];
    (void)snprintf(sql, sizeof sql,
                   "CREATE TABLE t AS SELECT i AS id, i * 7919 %% 150001 AS k, i %% 4 AS few, "
                   "nullif(i * 31 %% 90001, 7)::text || ' and a longer text' AS s "
                   "FROM generate_series(1::bigint, %s) g(i)",
                   count);
    assert_sql_answer(connection, sql, "");
}

// Each holds all of the table's rows, or about as many groups.
static const char *const holding_queries[] = {
    "SELECT count(*), sum(n * n), max(s) FROM (SELECT s, k, count(*) AS n FROM t GROUP BY s, k) g",
    "SELECT few, count(DISTINCT s), count(DISTINCT k) FROM t GROUP BY few ORDER BY few",
    "SELECT id, s FROM t ORDER BY s DESC, id OFFSET 123456 LIMIT 3",
    "SELECT id, s FROM t ORDER BY few OFFSET 200000 LIMIT 3",
    "SELECT count(*), count(a.id), sum(a.id * b.few), max(a.s || b.s) FROM t a FULL JOIN t b ON "
    "a.k = b.id",
    "SELECT count(*), sum(id) FROM t a WHERE NOT EXISTS (SELECT FROM t b WHERE b.s = a.s AND b.k < "
    "a.k)",
    "SELECT sum(id * r), max(p) FROM (SELECT id, rank() OVER w AS r, lag(s) OVER w AS p FROM t "
    "WINDOW w AS (PARTITION BY k % 1000 ORDER BY s, id)) w",
    "WITH c AS MATERIALIZED (SELECT id, s FROM t) SELECT max(s), sum(id) FROM (TABLE c UNION ALL "
    "TABLE c) u",
};

static void spills_and_gives_the_same_answers(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    create_rows(connection, "300000");
    assert_int_equal(freshet_set(connection, "threads", "2"), FRESHET_OK);
    for (size_t i = 0; i < COUNT_OF(holding_queries); i++) {
        assert_int_equal(freshet_set(connection, "memory_limit", "1GB"), FRESHET_OK);
        char *expected = sql_answer(connection, holding_queries[i]), explain[512];
        assert_null(strstr(expected, "error"));
        assert_int_equal(freshet_set(connection, "memory_limit", "32MB"), FRESHET_OK);
        assert_sql_answer(connection, holding_queries[i], expected);
        (void)snprintf(explain, sizeof explain, "EXPLAIN ANALYZE %s", holding_queries[i]);
        char *plan = sql_answer(connection, explain);
        if (!strstr(plan, "spilled=")) fail_msg("nothing spilled in\n%s", plan);
        free(plan);
        free(expected);
    }
}

static void fail_each_allocation(SqlFixture *fixture, const char *sql) {
    Memory *memory = fixture->database->context.memory;
    char *expected = sql_answer(fixture->connection, sql);
    assert_null(strstr(expected, "error"));
    for (int64_t count = 1, has_struck = true; has_struck; count++) {
        memory_fail_allocation(memory, count);
        char *answer = sql_answer(fixture->connection, sql);
        has_struck = !memory_failure_is_pending(memory);
        memory_fail_allocation(memory, 0);
        if (!has_struck || !strstr(answer, "53200")) assert_string_equal(answer, expected);
        free(answer);
    }
    size_t used = memory_used(memory);
    assert_sql_answer(fixture->connection, sql, expected);
    assert_true(memory_used(memory) <= used);
    free(expected);
}

static void survives_each_failed_allocation(void **state) {
    SqlFixture *fixture = *state;
    create_rows(fixture->connection, "2500");
    for (size_t i = 0; i < COUNT_OF(holding_queries); i++)
        fail_each_allocation(fixture, holding_queries[i]);
    fail_each_allocation(fixture, "WITH RECURSIVE r(n) AS (SELECT 1::bigint UNION SELECT k % 2500 "
                                  "FROM r JOIN t ON id = n) SELECT sum(n) FROM r");
    fail_each_allocation(fixture,
                         "SELECT count(*) FROM t WHERE k NOT IN (SELECT nullif(id, 0) FROM t)");
    fail_each_allocation(fixture, "SELECT id FROM t ORDER BY s, id LIMIT 3");
    assert_int_equal(freshet_set(fixture->connection, "segments", "3"), FRESHET_OK);
    fail_each_allocation(fixture, holding_queries[4]);
}

static void reruns_a_small_plan_without_the_heap(void **state) {
    SqlFixture *fixture = *state;
    assert_int_equal(
        freshet_execute(fixture->connection,
                        "CREATE TABLE n (id int PRIMARY KEY, parent int); "
                        "INSERT INTO n SELECT i, i / 2 FROM generate_series(1, 5000) g(i)"),
        FRESHET_OK);
    FreshetStatement *statement;
    assert_int_equal(
        freshet_prepare(fixture->connection,
                        "SELECT sum(b.parent) FROM n a LEFT JOIN n b ON b.id = a.parent "
                        "WHERE a.id = $1 GROUP BY b.parent ORDER BY 1 LIMIT 1",
                        &statement, NULL),
        FRESHET_OK);
    for (int64_t id = 100; id < 200; id++) {
        if (id == 110) memory_fail_allocation(fixture->database->context.memory, 1);
        assert_int_equal(freshet_bind_int64(statement, 1, id), FRESHET_OK);
        assert_int_equal(freshet_step(statement), FRESHET_ROW);
        assert_int_equal(freshet_column_int64(statement, 0), id / 4);
        freshet_reset(statement);
    }
    assert_true(memory_failure_is_pending(fixture->database->context.memory));
    memory_fail_allocation(fixture->database->context.memory, 0);
    freshet_finalize(statement);
}

// None of these would end within an hour.
static void long_loops_honour_the_timeout(void **state) {
    static const char *const queries[] = {
        "SELECT count(*) FROM t a, t b, t c WHERE a.k + b.k < c.few - 9",
        ("SELECT count(*) FROM t a, t c "
         "WHERE NOT EXISTS (SELECT FROM t b WHERE a.k + b.k < c.few - 9)"),
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r",
        "SELECT count(*) FROM (SELECT generate_series(id, 1000000000000000) FROM t) s",
        ("SELECT max(length(j)) FROM (SELECT string_agg(s, '') OVER (ORDER BY id ROWS 1000000 "
         "PRECEDING EXCLUDE GROUP) AS j "
         "FROM (SELECT id, '' AS s FROM t, generate_series(1, 20)) u) w"),
        "SELECT count(*) FROM large, t WHERE array_position(a, -id::int) > 0",
        "SELECT count(*) FROM large, t WHERE a IN ('{1}', '{2}', '{3}', '{4}') OR id < 0",
        "SELECT count(*) FROM large, t GROUP BY a, id % 2",
        "SELECT sum(length(repeat('x', 5000000 + id::int))) FROM t",
        "SELECT s ~ 'a[ab]*?b[ab]*?[cd]' FROM large",
        "SELECT s LIKE '%' || repeat('a_', 100000) || 'c%' FROM large",
        "SELECT j @> j FROM large",
        "SELECT translate(s, repeat('x', 1000000), 'y') FROM large",
    };
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    create_rows(connection, "40000");
    sql_execute(connection, "CREATE TABLE large AS SELECT array_agg(i) AS a, jsonb_agg(i) AS j, "
                            "repeat('ab', 1000000) AS s FROM generate_series(1, 200000) i");
    assert_int_equal(freshet_set(connection, "statement_timeout", "50ms"), FRESHET_OK);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        char *answer = sql_answer(connection, queries[i]);
        if (!strstr(answer, "57014")) fail_msg("%s gave %s", queries[i], answer);
        free(answer);
    }
}

static void a_cancel_does_not_outlast_its_statement(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    char *json = sql_answer(connection, "SELECT json_agg(i) FROM generate_series(1, 200000) i");
    FreshetStatement *statement = sql_prepare(connection, "SELECT jsonb_array_length($1)");
    freshet_cancel(connection);
    assert_int_equal(freshet_bind_text(statement, 1, json, FRESHET_TERMINATED), FRESHET_OK);
    assert_int_equal(freshet_step(statement), FRESHET_ROW);
    assert_int_equal(freshet_column_int64(statement, 0), 200000);
    free(json);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(spills_and_gives_the_same_answers),
        SQL_TEST(survives_each_failed_allocation),
        SQL_TEST(a_cancel_does_not_outlast_its_statement),
        SQL_TEST(reruns_a_small_plan_without_the_heap),
        SQL_TEST(long_loops_honour_the_timeout),
    };
    return UNIT_RUN(tests);
}

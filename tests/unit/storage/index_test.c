// Indexes through SQL: every type of key, large keys, the wording of errors, and the check.
#include <stdio.h>
#include <stdlib.h>

#include "api/session/connection.h"
#include "storage/index/index.h"
#include "storage/state.h"
#include "support/sql.h"

static void run(FreshetConnection *connection, const char *format, ...) PRINTF_LIKE(2, 3);
static void run(FreshetConnection *connection, const char *format, ...) {
    char sql[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    if (freshet_execute(connection, sql))
        fail_msg("%s: %s", sql, freshet_error(connection)->message);
}

static void assert_index_agrees(FreshetConnection *connection, const char *sql) {
    run(connection, "SET enable_indexscan = off");
    char *expected = sql_answer(connection, sql);
    assert_true(strlen(expected) > 0 && !strstr(expected, "error"));
    run(connection, "SET enable_indexscan = on");
    assert_sql_answer(connection, sql, expected);
    free(expected);
}

static void any_type_can_be_a_key(void **state) {
    static const char *const values[] = {"(i - 1500)::smallint",
                                         "(i - 1500) * 3000000000007",
                                         "(i - 1500) * 12345678901234567890.25",
                                         "(i - 1500) / 7.0::float8",
                                         "repeat('x', i % 40) || i",
                                         "repeat('long', 2000 * (i % 3)) || i",
                                         "decode(lpad(to_hex(i), 8, '0'), 'hex')",
                                         "md5(i::text)::uuid",
                                         "i * INTERVAL '5 hours'",
                                         "DATE '1966-01-01' + i",
                                         "ARRAY[i % 5, i]",
                                         "to_jsonb(i)"};
    static const char *const orders[] = {"ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"};
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        const char *order = orders[i % COUNT_OF(orders)];
        run(connection,
            "CREATE TABLE t AS SELECT i, CASE WHEN i > 1 THEN %s END AS k"
            "  FROM generate_series(1, 3000) AS g(i) ORDER BY i %% 101",
            values[i]);
        run(connection,
            "CREATE TABLE later AS SELECT * FROM t WHERE i %% 2 = 0; DELETE FROM t WHERE i %% 2 = "
            "0;"
            "CREATE UNIQUE INDEX ON t (k %s) INCLUDE (i); INSERT INTO t TABLE later",
            order);
        char sql[128];
        (void)snprintf(sql, sizeof sql, "SELECT i, k FROM t ORDER BY k %s LIMIT 20", order);
        assert_index_agrees(connection, sql);
        assert_index_agrees(connection,
                            "SELECT t.i FROM (SELECT k FROM later ORDER BY i LIMIT 5) AS few"
                            "  JOIN t USING (k) ORDER BY 1");
        assert_sql_answer(connection, "INSERT INTO t SELECT * FROM later WHERE i = 700",
                          "error 23505");
        run(connection, "INSERT INTO t VALUES (0, NULL)");
        assert_int_equal(freshet_check(connection), FRESHET_OK);
        run(connection, "DROP TABLE t, later");
    }
}

static void assert_duplicate(FreshetConnection *connection, const char *sql, const char *message,
                             const char *detail) {
    assert_int_equal(freshet_execute(connection, sql), FRESHET_ERROR);
    assert_string_equal(freshet_error(connection)->message, message);
    assert_string_equal(freshet_error(connection)->detail, detail);
}

static void duplicates_are_reported_under_current_names(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    const char *message = "duplicate key value violates unique constraint \"renamed\"";
    run(connection, "CREATE TABLE t (a int PRIMARY KEY, c text); ALTER TABLE t RENAME a TO b;"
                    "ALTER INDEX t_pkey RENAME TO renamed");
    // The two rows lie in different runs of a bulk load.
    assert_duplicate(connection,
                     "INSERT INTO t SELECT i % 299999 FROM generate_series(1, 300000) AS g(i)",
                     message, "Key (b)=(1) already exists.");
    run(connection, "INSERT INTO t VALUES (1, NULL), (2, NULL)");
    assert_duplicate(connection, "UPDATE t SET b = 2", message, "Key (b)=(2) already exists.");
    assert_duplicate(connection, "CREATE UNIQUE INDEX nulls ON t (c) NULLS NOT DISTINCT",
                     "could not create unique index \"nulls\"", "Key (c)=(null) is duplicated.");
}

static void the_check_finds_a_missing_entry(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    run(connection, "CREATE TABLE t (a int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)");
    assert_int_equal(freshet_check(connection), FRESHET_OK);
    const Storage *storage = transaction_storage(connection->transaction);
    Index *index = storage_object(storage, storage->objects.end - 1)->index;
    assert_int_equal(index_remove_ids(index, &connection->context, 1, 2), STATUS_OK);
    assert_int_equal(freshet_check(connection), FRESHET_ERROR);
    assert_string_equal(
        freshet_error(connection)->message,
        "index \"t_pkey\" is damaged: its 2 entries do not match the table's 3 rows");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(any_type_can_be_a_key),
        SQL_TEST(duplicates_are_reported_under_current_names),
        SQL_TEST(the_check_finds_a_missing_entry),
    };
    return UNIT_RUN(tests);
}

// What views ask of the catalog and of their plans, beyond giving the right rows.
#include <stdio.h>
#include <stdlib.h>

#include "support/sql.h"

static size_t count_in(FreshetConnection *connection, const char *sql, const char *wanted) {
    char *text = sql_answer(connection, sql);
    size_t count = 0;
    assert_null(strstr(text, "error"));
    for (const char *at = text; (at = strstr(at, wanted)); at++) count++;
    free(text);
    return count;
}

static size_t count_automatic_indexes(FreshetConnection *connection) {
    return count_in(connection, "SELECT relname FROM pg_class WHERE relkind = 'i'", "orders#index");
}

static void create_shop(FreshetConnection *connection) {
    sql_execute(connection, "CREATE TABLE customers (id int PRIMARY KEY, region int);"
                            "CREATE TABLE orders (id int PRIMARY KEY, customer int, total int)");
}

static void an_automatic_index_is_shared_and_goes_with_its_last_view(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    create_shop(connection);
    sql_execute(connection, "CREATE MATERIALIZED VIEW a AS SELECT region, total FROM customers c "
                            "LEFT JOIN orders ON customer = c.id;"
                            "CREATE MATERIALIZED VIEW b AS SELECT * FROM customers c WHERE NOT "
                            "EXISTS (SELECT FROM orders WHERE customer = c.id)");
    assert_int_equal(count_automatic_indexes(connection), 1);
    sql_execute(connection, "DROP MATERIALIZED VIEW a");
    assert_int_equal(count_automatic_indexes(connection), 1);
    sql_execute(connection, "DROP MATERIALIZED VIEW b");
    assert_int_equal(count_automatic_indexes(connection), 0);
    sql_execute(connection, "CREATE INDEX ON orders (customer, total);"
                            "CREATE MATERIALIZED VIEW c AS SELECT region, total FROM customers c "
                            "JOIN orders ON customer = c.id");
    assert_int_equal(count_automatic_indexes(connection), 0);
}

static void all_partitions_share_one_plan_and_get_their_own_indexes(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    sql_execute(
        connection,
        "CREATE TABLE customers (id int PRIMARY KEY, region int);"
        "CREATE TABLE sales (day int, customer int) PARTITION BY LIST (day);"
        "CREATE TABLE orders PARTITION OF sales FOR VALUES IN (1);"
        "CREATE MATERIALIZED VIEW v AS SELECT * FROM customers LEFT JOIN sales ON customer = id;"
        "CREATE TABLE later_orders PARTITION OF sales FOR VALUES IN (2)");
    assert_int_equal(count_automatic_indexes(connection), 2);
    assert_int_equal(count_in(connection, "EXPLAIN MAINTENANCE v", " when "), 2);
    assert_int_equal(count_in(connection, "EXPLAIN MAINTENANCE v", "Scan sales ("), 0);
    sql_execute(connection, "ALTER TABLE sales DETACH PARTITION orders");
    assert_int_equal(count_automatic_indexes(connection), 1);
}

// Each plan scans the changes, and nothing else.
static void deltas_reach_other_tables_through_indexes(void **state) {
    static const char *const queries[] = {
        "SELECT region, total FROM customers c FULL JOIN orders ON customer = c.id",
        "SELECT c.id FROM customers c JOIN orders o ON customer = c.id OR o.total = region",
        "SELECT c.id FROM customers c LEFT JOIN orders ON total BETWEEN region AND region + 5 "
        "WHERE total IS NULL",
        "SELECT id FROM orders WHERE total > (SELECT avg(total) FROM orders)",
        "SELECT customer, min(total), count(DISTINCT total) FROM orders GROUP BY customer",
        "SELECT id FROM orders WHERE customer NOT IN (SELECT id FROM customers WHERE region = 1) "
        "AND customer IS NOT NULL",
    };
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    create_shop(connection);
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        char sql[256];
        (void)snprintf(sql, sizeof sql, "CREATE MATERIALIZED VIEW v AS %s", queries[i]);
        sql_execute(connection, sql);
        char *plans = sql_answer(connection, "EXPLAIN MAINTENANCE v"), *rest;
        assert_non_null(strstr(plans, "Index Join"));
        for (char *line = strtok_r(plans, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
            line += strspn(line, " ");
            bool scans_a_table =
                strncmp(line, "Scan orders", 11) == 0 || strncmp(line, "Scan customers", 14) == 0;
            if (scans_a_table && (!strstr(line, " changes") || strstr(line, "before changes")))
                fail_msg("%s: %s", queries[i], line);
        }
        free(plans);
        sql_execute(connection, "DROP MATERIALIZED VIEW v");
    }
}

static void aggregation_moves_below_a_join_only_where_rows_shrink(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    create_shop(connection);
    sql_execute(connection,
                "INSERT INTO customers SELECT i, i % 2 FROM generate_series(0, 9) g(i);"
                "INSERT INTO orders SELECT i, i % 10, i FROM generate_series(1, 2000) g(i);"
                "CREATE MATERIALIZED VIEW few AS SELECT region, sum(total) FROM orders JOIN "
                "customers c ON customer = c.id GROUP BY 1;"
                "CREATE MATERIALIZED VIEW many AS SELECT region, total, count(*) FROM orders JOIN "
                "customers c ON customer = c.id GROUP BY 1, 2");
    assert_in_range(count_in(connection, "EXPLAIN MAINTENANCE few", "few#state"), 1, SIZE_MAX);
    assert_int_equal(count_in(connection, "EXPLAIN MAINTENANCE many", "many#state"), 0);
    sql_execute(connection, "UPDATE customers SET region = 0 WHERE id > 1");
    assert_sql_answer(connection, "SELECT sum FROM few WHERE region = 1", "199200\n");
}

static void count_notice(void *count, const FreshetError *notice) {
    *(int *)count += strstr(notice->message, "recomputes") != NULL;
}

static void only_a_view_that_recomputes_says_so(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    int count = 0;
    create_shop(connection);
    freshet_on_notice(connection, count_notice, &count);
    sql_execute(connection, "CREATE MATERIALIZED VIEW a AS SELECT customer, max(total), "
                            "stddev(total), bool_or(total > 1) FROM orders GROUP BY 1;"
                            "CREATE MATERIALIZED VIEW b AS SELECT sum(total) OVER (PARTITION BY "
                            "customer ORDER BY id) FROM orders");
    assert_int_equal(count, 0);
    sql_execute(
        connection,
        "CREATE MATERIALIZED VIEW c AS SELECT customer, array_agg(id) FROM orders GROUP BY 1");
    assert_int_equal(count, 1);
}

static void a_deferred_view_outlives_its_history(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    sql_execute(
        connection,
        "SET memory_limit = '8MB'; CREATE TABLE t AS SELECT 0 AS n FROM generate_series(1, 1000);"
        "CREATE MATERIALIZED VIEW v WITH (refresh = deferred) AS SELECT sum(n) FROM t");
    for (int i = 0; i < 300; i++) sql_execute(connection, "UPDATE t SET n = n + 1");
    sql_execute(connection, "REFRESH MATERIALIZED VIEW v");
    assert_sql_answer(connection, "TABLE v", "300000\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SQL_TEST(an_automatic_index_is_shared_and_goes_with_its_last_view),
        SQL_TEST(deltas_reach_other_tables_through_indexes),
        SQL_TEST(all_partitions_share_one_plan_and_get_their_own_indexes),
        SQL_TEST(aggregation_moves_below_a_join_only_where_rows_shrink),
        SQL_TEST(only_a_view_that_recomputes_says_so),
        SQL_TEST(a_deferred_view_outlives_its_history),
    };
    return UNIT_RUN(tests);
}

// demo.c: a shop whose dashboard is a materialized view. `make demo` runs it.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "freshet.h"

#define SALES_QUERY                                                                              \
    "SELECT c.region, count(o.id) AS orders, sum(o.total) AS revenue, max(o.total) AS largest\n" \
    "  FROM customers c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.region"

enum { ORDER_COUNT = 2000000, TIMED_WRITES = 20000 };

static FreshetConnection *connection;

static void check(FreshetResult result) {
    if (result != FRESHET_ERROR) return;
    (void)fprintf(stderr, "ERROR: %s\n", freshet_error(connection)->message);
    exit(1);
}

static double now_in_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static void run(const char *sql) {
    printf("> %s\n", sql);
    check(freshet_execute(connection, sql));
}

// Prints the rows that the statement has ready.
static void print_rows(FreshetStatement *statement) {
    FreshetResult result;
    int count = freshet_column_count(statement);
    for (int i = 0; i < count; i++)
        printf("%14s%s", freshet_column(statement, i)->name, i + 1 < count ? "" : "\n");
    while ((result = freshet_step(statement)) == FRESHET_ROW) {
        for (int i = 0; i < count; i++) {
            const char *text = freshet_column_text(statement, i, NULL);
            printf("%14s%s", text ? text : "", i + 1 < count ? "" : "\n");
        }
    }
    check(result);
    printf("\n");
}

static void show(const char *sql) {
    FreshetStatement *statement;
    printf("> %s\n", sql);
    check(freshet_prepare(connection, sql, &statement, NULL));
    print_rows(statement);
    freshet_finalize(statement);
}

static void load_shop(void) {
    printf("A shop with 100,000 customers and 2,000,000 orders.\n\n");
    check(freshet_execute(
        connection,
        "CREATE TABLE customers (id int PRIMARY KEY, region text NOT NULL);"
        "CREATE TABLE orders (id int PRIMARY KEY, customer_id int, total numeric(12,2));"
        "INSERT INTO customers SELECT i, CASE i % 3 WHEN 0 THEN 'east' WHEN 1 THEN 'north' ELSE "
        "'south' END FROM generate_series(1, 100000) g(i);"
        "INSERT INTO orders SELECT i, 1 + i::bigint * 7919 % 100000, 1 + i % 9973 * 0.05 FROM "
        "generate_series(1, 2000000) g(i)"));
}

static void follow_writes(void) {
    run("CREATE MATERIALIZED VIEW sales AS\n  " SALES_QUERY);
    show("SELECT * FROM sales ORDER BY region");
    printf("A customer in a new region, with no order yet. Nobody refreshes anything.\n");
    run("INSERT INTO customers VALUES (0, 'west')");
    show("SELECT * FROM sales ORDER BY region");
    printf("They order, and then move north.\n");
    run("INSERT INTO orders VALUES (0, 0, 999.99)");
    run("UPDATE customers SET region = 'north' WHERE id = 0");
    show("SELECT * FROM sales ORDER BY region");
}

static void compare_costs(void) {
    FreshetStatement *insert;
    check(freshet_prepare(connection, "INSERT INTO orders VALUES ($1, $2, 25.00)", &insert, NULL));
    double start = now_in_microseconds();
    for (int64_t i = 1; i <= TIMED_WRITES; i++) {
        check(freshet_bind_int64(insert, 1, ORDER_COUNT + i));
        check(freshet_bind_int64(insert, 2, i * 5));
        check(freshet_step(insert));
    }
    double write = (now_in_microseconds() - start) / TIMED_WRITES;
    freshet_finalize(insert);
    start = now_in_microseconds();
    check(freshet_execute(connection, SALES_QUERY));
    double recompute = now_in_microseconds() - start;
    printf("One new order, with the view kept current: %10.1f microseconds\n", write);
    printf(
        "Computing the view again:                  %10.1f microseconds, or %.0f times as long\n\n",
        recompute, recompute / write);
}

static void follow_alerts(FreshetDatabase *database) {
    FreshetConnection *listener;
    FreshetStatement *feed;
    printf("A row pattern is a view too: two tiny orders or more, and then a large one.\n");
    run("CREATE MATERIALIZED VIEW alerts AS SELECT * FROM orders MATCH_RECOGNIZE (\n"
        "  PARTITION BY customer_id ORDER BY id MEASURES count(tiny.id) AS probes, large.total AS "
        "taken\n"
        "  PATTERN (tiny{2,} large) DEFINE tiny AS total < 1, large AS total > 900)");
    printf("> SUBSCRIBE alerts\n");
    check(freshet_connect(database, &listener));
    check(freshet_prepare(listener, "SUBSCRIBE alerts", &feed, NULL));
    freshet_set_polling(feed, true);
    check(freshet_step(feed));
    run("INSERT INTO orders VALUES (3000001, 7, 0.50), (3000002, 7, 0.20), (3000004, 7, 950.00)");
    print_rows(feed);
    printf("An order arrives late, breaks the pattern, and the alert is taken back.\n");
    run("INSERT INTO orders VALUES (3000003, 7, 30.00)");
    print_rows(feed);
    freshet_disconnect(listener);
}

int main(void) {
    FreshetDatabase *database;
    if (freshet_open(NULL, NULL, &database, NULL) != FRESHET_OK ||
        freshet_connect(database, &connection) != FRESHET_OK)
        return 1;
    load_shop();
    follow_writes();
    compare_costs();
    follow_alerts(database);
    check(freshet_check(connection));
    printf("Each view was checked against its query, and is right.\n");
    return freshet_close(database, NULL) != FRESHET_OK;
}

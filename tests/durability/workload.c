#include "durability/workload.h"

#include "base/text.h"

const char *const workload_steps[STEP_COUNT] = {
    "BEGIN; CREATE TABLE shops (id int PRIMARY KEY, city text);"
    "CREATE TABLE sales (id int PRIMARY KEY, shop int, amount numeric(9,2), note text);"
    "INSERT INTO shops SELECT i, 'the city numbered ' || i % 5 FROM generate_series(1, 20) AS g(i);"
    "COMMIT",
    "INSERT INTO sales SELECT i, i % 25, i * 1.5, 'sale ' || i FROM generate_series(1, 150) AS "
    "g(i)",
    "BEGIN; CREATE MATERIALIZED VIEW totals AS SELECT city, count(*), sum(amount), max(amount)"
    "  FROM sales LEFT JOIN shops ON shop = shops.id GROUP BY city;"
    "CREATE MATERIALIZED VIEW later WITH (refresh = deferred) AS"
    "  SELECT shop, sum(amount) FROM sales GROUP BY shop; COMMIT",
    "INSERT INTO sales VALUES (1000, 3, 9.99, 'a note that is too long to lie inline')",
    "UPDATE sales SET amount = amount + 1 WHERE id % 10 = 0",
    "BEGIN; DELETE FROM sales WHERE id < 20; SAVEPOINT s; UPDATE shops SET city = 'nowhere';"
    "ROLLBACK TO s; UPDATE shops SET id = id + 1; COMMIT",
    "CREATE INDEX large_notes ON sales (lower(note) DESC) INCLUDE (amount) WHERE amount > 100",
    "REFRESH MATERIALIZED VIEW later",
    "CREATE TABLE events AS SELECT i AS id, i % 7 AS kind FROM generate_series(1, 9000) AS g(i)",
    "DELETE FROM events WHERE id % 3 > 0",
    "UPDATE sales SET note = note || ' again', shop = shop + 1 WHERE id BETWEEN 90 AND 110",
    "VACUUM",
    "BEGIN; INSERT INTO shops VALUES (100, 'far away'); UPDATE events SET kind = 9 WHERE id < 30; "
    "COMMIT",
    "BEGIN; TRUNCATE shops; INSERT INTO shops VALUES (3, 'last'); COMMIT",
    "REFRESH MATERIALIZED VIEW later",
    "DROP TABLE events",
    "DELETE FROM sales WHERE shop = 4",
    "INSERT INTO sales VALUES (1, 3, 0.01, NULL)",
};

bool workload_try_digest(Site *site, uint64_t *digest) {
    static const char *const queries[] = {
        "TABLE shops",
        "TABLE sales",
        "TABLE totals",
        "TABLE later",
        "SELECT kind, count(*), sum(id) FROM events GROUP BY kind",
        "SELECT note FROM sales WHERE id = 100",
        "SELECT indexname FROM pg_indexes WHERE indexname = 'large_notes'"};
    *digest = 0;
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        if (!site_try_digest(site, queries[i], digest) && !name_equal(site->state, "42P01"))
            return false;
    }
    return true;
}

uint64_t workload_digest(Site *site) {
    uint64_t digest;
    SITE_EXPECT(site, workload_try_digest(site, &digest));
    return digest;
}

const uint64_t *workload_expected(Fixture *fixture) {
    static uint64_t digests[STEP_COUNT + 1];
    if (digests[STEP_COUNT]) return digests;
    Site site = {fixture->context.memory, .threads = "1"};
    site_open(&site);
    for (size_t step = 0; step < STEP_COUNT; step++) {
        site_run(&site, "%s", workload_steps[step]);
        digests[step + 1] = workload_digest(&site);
    }
    site_destroy(&site);
    return digests;
}

// Memory and disk follow the live data, and not the writes that made it.
#include "base/text.h"
#include "durability/site.h"

static size_t file_size(const Site *site, const char *path) {
    size_t size;
    simulated_disk_contents(site->disk, path, &size);
    return size;
}

static size_t disk_size(const Site *site) {
    return file_size(site, "db/data") + file_size(site, "db/log");
}

static void churn_leaves_memory_and_disk_flat(void **state) {
    Site site = site_simulated(*state, 1);
    site_open(&site);
    site_run(&site,
             "CREATE TABLE t (id int PRIMARY KEY, kind int, n bigint); CREATE INDEX ON t (n);"
             "INSERT INTO t SELECT i, i %% 10, i FROM generate_series(1, 1000) AS g(i);"
             "CREATE MATERIALIZED VIEW v AS SELECT kind, sum(n), max(n) FROM t GROUP BY kind");
    size_t memory[2], disk[2];
    for (int half = 0; half < 2; half++) {
        for (int round = 0; round < 100; round++) {
            site_run(&site, "UPDATE t SET n = n + 1%s", round % 20 == 19 ? "; CHECKPOINT" : "");
        }
        memory[half] = memory_used(site.memory);
        disk[half] = disk_size(&site);
    }
    assert_true(memory[1] < memory[0] + memory[0] / 4 && disk[1] < disk[0] + disk[0] / 4);
    assert_int_equal(site_number(&site, "SELECT sum(sum) FROM v"), 500500 + 200 * 1000);
    site_destroy(&site);
}

static void load_numbers(Site *site, int count) {
    site_run(site,
             "CREATE TABLE t (id int PRIMARY KEY, scattered bigint, label text);"
             "INSERT INTO t SELECT i, i * 2654435761 %% 4294967291, 'the label of row ' || i"
             "  FROM generate_series(1, %d) AS g(i)",
             count);
}

static void a_bulk_load_is_written_once(void **state) {
    Site site = site_simulated(*state, 1);
    site_open(&site);
    load_numbers(&site, 200000);
    assert_true(file_size(&site, "db/log") < 20000); // It holds the definitions.
    assert_true(simulated_disk_written_size(site.disk) < file_size(&site, "db/data") * 11 / 10);
    uint64_t before = simulated_disk_written_size(site.disk);
    site_run(&site, "UPDATE t SET label = 'new' WHERE id = 77; CHECKPOINT");
    assert_true(simulated_disk_written_size(site.disk) - before < file_size(&site, "db/data") / 50);
    site_destroy(&site);
}

static void removed_rows_give_their_space_back(void **state) {
    const char *removals[] = {"DELETE FROM t WHERE id > 1000", "TRUNCATE t", "DROP TABLE t"};
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        Site site = site_simulated(*state, 1);
        site_open(&site);
        load_numbers(&site, 100000);
        size_t full_memory = memory_used(site.memory), full_disk = file_size(&site, "db/data");
        site_run(&site, "%s", removals[i]);
        assert_true(memory_used(site.memory) < full_memory / 3);
        site_run(&site, "VACUUM");
        assert_true(file_size(&site, "db/data") < full_disk / 10);
        site_check(&site);
        site_destroy(&site);
    }
}

static void tables_may_exceed_memory(void **state) {
    enum { ROW_COUNT = 600000 };
    Site site = site_simulated(*state, 1);
    site.memory_limit = "12MB";
    site_open(&site);
    load_numbers(&site, ROW_COUNT);
    site_run(&site, "CREATE UNIQUE INDEX ON t (scattered) INCLUDE (label)");
    assert_true(file_size(&site, "db/data") > memory_limit(site.memory));
    site_run(
        &site,
        "UPDATE t SET scattered = -scattered WHERE id %% 50 = 0; DELETE FROM t WHERE id %% 50 = 1");
    site_lose_power(&site);
    site_open(&site);
    assert_int_equal(site_number(&site, "SELECT count(label) FROM t"), ROW_COUNT - ROW_COUNT / 50);
    assert_int_equal(site_number(&site, "SELECT count(*) FROM t WHERE scattered < 0"),
                     ROW_COUNT / 50);
    site_check(&site);
    site_destroy(&site);
}

static void one_statement_may_rewrite_more_than_memory_holds(void **state) {
    enum { ROW_COUNT = 400000 };
    Site site = site_simulated(*state, 1);
    site.memory_limit = "12MB";
    site_open(&site);
    load_numbers(&site, ROW_COUNT);
    site_run(&site, "BEGIN; DELETE FROM t; ROLLBACK; UPDATE t SET scattered = 2; DELETE FROM t "
                    "WHERE id %% 2 = 0");
    assert_int_equal(site_number(&site, "SELECT sum(scattered) FROM t"), ROW_COUNT);
    site_check(&site);
    site_destroy(&site);
}

static void a_forgotten_cursor_does_not_fill_memory(void **state) {
    Site site = site_simulated(*state, 1);
    site.memory_limit = "8MB";
    site_open(&site);
    site_run(&site,
             "CREATE TABLE t AS SELECT i AS id, 0 AS n FROM generate_series(1, 1000) AS g(i);"
             "CREATE MATERIALIZED VIEW v WITH (refresh = deferred) AS SELECT sum(n) FROM t");
    for (int round = 0; round < 300; round++) site_run(&site, "UPDATE t SET n = n + 1");
    assert_int_equal(site_number(&site, "TABLE v"), 0);
    site_run(&site, "REFRESH MATERIALIZED VIEW v");
    assert_int_equal(site_number(&site, "TABLE v"), 300 * 1000);
    site_destroy(&site);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(churn_leaves_memory_and_disk_flat),
        UNIT_TEST(a_bulk_load_is_written_once),
        UNIT_TEST(removed_rows_give_their_space_back),
        UNIT_TEST(tables_may_exceed_memory),
        UNIT_TEST(one_statement_may_rewrite_more_than_memory_holds),
        UNIT_TEST(a_forgotten_cursor_does_not_fill_memory),
    };
    return UNIT_RUN(tests);
}

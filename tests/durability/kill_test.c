// A real process writes to real files, and says what it has committed, until it is killed.
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "durability/site.h"

// Every few commits take another way to the disk: a checkpoint, a definition, or a bulk load.
static void write_until_killed(Site site, int report, bool syncs) {
    static const char *const extras[] = {
        "CHECKPOINT", "DROP TABLE IF EXISTS bulk",
        "CREATE TABLE IF NOT EXISTS bulk AS SELECT * FROM generate_series(1, 20000) AS g(i)"};
    if (!site_try_open(&site) || (!syncs && !site_try(&site, "SET synchronous_commit = off")))
        _exit(1);
    for (int64_t id = query_number(site.connection, "SELECT n FROM counter") + 1;; id++) {
        char sql[256];
        (void)snprintf(
            sql, sizeof sql,
            "BEGIN; INSERT INTO entries VALUES (%lld, %d); UPDATE counter SET n = n + 1; COMMIT",
            (long long)id, (int)(id % 7));
        if (!site_try(&site, sql) || write(report, &id, sizeof id) != sizeof id) _exit(1);
        if (id % 16 == 0 && !site_try(&site, extras[id / 16 % COUNT_OF(extras)])) _exit(1);
    }
}

// Returns the last commit that the process acknowledged.
static int64_t run_and_kill(const Site *site, Random *random) {
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        close(ends[0]);
        write_until_killed(*site, ends[1], random->state % 3 > 0);
    }
    close(ends[1]);
    int64_t acknowledged = 0;
    for (uint64_t left = 1 + random_below(random, 30); left > 0; left--) {
        assert_int_equal(read(ends[0], &acknowledged, sizeof acknowledged), sizeof acknowledged);
    }
    usleep((useconds_t)random_below(random, 3000));
    assert_int_equal(kill(child, SIGKILL), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    while (read(ends[0], &acknowledged, sizeof acknowledged) > 0) continue;
    close(ends[0]);
    return acknowledged;
}

static void no_acknowledged_commit_is_lost(void **state) {
    Site site = {.path = fixture_directory(*state), .threads = "1"};
    site_open(&site);
    site_run(&site, "CREATE TABLE entries (id bigint PRIMARY KEY, kind int);"
                    "CREATE TABLE counter AS SELECT 0 AS n;"
                    "CREATE MATERIALIZED VIEW kinds AS SELECT kind, count(*), max(id) FROM entries "
                    "GROUP BY kind");
    site_close(&site);
    Random random = {1};
    for (uint64_t round = 0; round < 20 * seed_factor(); round++) {
        int64_t acknowledged = run_and_kill(&site, &random);
        // Sometimes the next process recovers, and is killed in its turn.
        if (round % 3 == 0) acknowledged = run_and_kill(&site, &random);
        site_open(&site);
        int64_t count = site_number(&site, "SELECT n FROM counter");
        assert_in_range(count, acknowledged, acknowledged + 1);
        assert_int_equal(site_number(&site, "SELECT sum(id) FROM entries"),
                         count * (count + 1) / 2);
        assert_int_equal(site_number(&site, "SELECT sum(count) FROM kinds"), count);
        site_check(&site);
        site_close(&site);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(no_acknowledged_commit_is_lost)};
    return UNIT_RUN(tests);
}

// Fails each file operation, and each allocation, of a workload in turn.
#include "base/text.h"
#include "durability/workload.h"

// Returns the number of the first step that fails.
static size_t run_steps(Site *site, size_t step) {
    while (step < STEP_COUNT && site_try(site, workload_steps[step])) step++;
    return step;
}

// The step that was under way may have committed, but only whole. Returns how many steps have.
static size_t reopen_at(Site *site, const uint64_t *expected, size_t step) {
    site_open(site);
    uint64_t digest = workload_digest(site);
    if (digest != expected[step]) {
        if (step == STEP_COUNT || digest != expected[step + 1]) {
            fail_msg("seed %llu recovered the wrong rows at step %zu",
                     (unsigned long long)site->seed, step);
        }
        step++;
    }
    site_check(site);
    return step;
}

static void finish_workload(Site *site, const uint64_t *expected, size_t step) {
    // An index shows in no table, so its creation may have committed unseen.
    while ((step = run_steps(site, step)) < STEP_COUNT) {
        SITE_EXPECT(site, name_equal(site->state, "42P07") && expected[step] == expected[step + 1]);
        step++;
    }
    site_lose_power(site);
    reopen_at(site, expected, STEP_COUNT);
}

static void power_fails_at_every_operation(void **state) {
    const uint64_t *expected = workload_expected(*state);
    for (uint64_t seed = 0; seed < seed_factor(); seed++) {
        uint64_t count = 1;
        for (bool has_struck = true; has_struck; count++) {
            Site site = site_simulated(*state, seed << 32 | count);
            simulated_disk_plan(site.disk, FAULT_CRASH, count);
            size_t step = site_try_open(&site) ? run_steps(&site, 0) : 0;
            if (site.database) site_try_close(&site);
            has_struck = simulated_disk_has_struck(site.disk);
            simulated_disk_reboot(site.disk);
            // Recovery may be cut short as well.
            simulated_disk_plan(site.disk, FAULT_CRASH, 1 + count % 7);
            site_try_open(&site);
            site_lose_power(&site);
            step = reopen_at(&site, expected, step);
            if (count % 4 == 0) finish_workload(&site, expected, step);
            site_destroy(&site);
        }
        assert_true(count > 80);
    }
}

static void unsynced_commits_are_lost_only_from_the_end(void **state) {
    const uint64_t *expected = workload_expected(*state);
    size_t loss_count = 0;
    for (uint64_t seed = 0; seed < 40 * seed_factor(); seed++) {
        Site site = site_simulated(*state, seed);
        size_t last = seed % STEP_COUNT + 1, kept = last;
        site_open(&site);
        site_run(&site, "SET synchronous_commit = off");
        for (size_t step = 0; step < last; step++) site_run(&site, "%s", workload_steps[step]);
        site_lose_power(&site);
        site_open(&site);
        for (uint64_t digest = workload_digest(&site); digest != expected[kept]; kept--) {
            assert_true(kept > 0);
        }
        loss_count += kept < last;
        site_check(&site);
        site_destroy(&site);
    }
    assert_true(loss_count > 0);
}

static void small_definitions_take_one_sync_and_survive(void **state) {
    static const char *const definitions[] = {
        "CREATE TABLE t (id int PRIMARY KEY, n int)",
        "BEGIN; CREATE TEMP TABLE gap (i int); SAVEPOINT s; CREATE TABLE undone (i int);"
        "ROLLBACK TO s; INSERT INTO t SELECT i, i % 3 FROM generate_series(1, 90) g(i); COMMIT",
        "CREATE MATERIALIZED VIEW v AS SELECT n, max(id) FROM t GROUP BY n",
        "CREATE UNIQUE INDEX dropped ON t ((id + 1))",
        "BEGIN; DROP INDEX dropped; CREATE TABLE brief (i int PRIMARY KEY); DROP TABLE brief; "
        "COMMIT",
        "ALTER TABLE t ADD COLUMN more int DEFAULT 7"};
    Site site = site_simulated(*state, 1);
    site_open(&site);
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        uint64_t before = simulated_disk_sync_count(site.disk);
        site_run(&site, "%s", definitions[i]);
        assert_int_equal(simulated_disk_sync_count(site.disk) - before, 1);
    }
    for (int round = 1; round <= 2; round++) {
        site_lose_power(&site);
        site_open(&site);
        site_run(&site, "DELETE FROM t WHERE id = (SELECT max(id) FROM t)");
        assert_int_equal(site_number(&site, "SELECT max(max) FROM v"), 90 - round);
        assert_int_equal(site_number(&site, "SELECT sum(more) FROM t"), 7 * (90 - round));
        site_run(&site, "CREATE TABLE brief (i int); DROP TABLE brief; CHECKPOINT");
        site_check(&site);
    }
    site_destroy(&site);
}

// Opening would have to build it again.
static void a_large_index_is_not_logged(void **state) {
    Site site = site_simulated(*state, 1);
    site_open(&site);
    site_run(&site, "CREATE TABLE t AS SELECT i FROM generate_series(1, 140000) g(i)");
    uint64_t before = simulated_disk_sync_count(site.disk);
    site_run(&site, "CREATE INDEX ON t (i)");
    assert_int_equal(simulated_disk_sync_count(site.disk) - before, 3);
    site_destroy(&site);
}

// The failed statement leaves no trace. Writing goes on, unless a sync failed.
static bool survive_fault(Site *site, const uint64_t *expected, const char *sqlstate) {
    bool is_open = site_try_open(site);
    size_t step = is_open ? run_steps(site, 0) : 0;
    bool has_struck = simulated_disk_has_struck(site->disk);
    simulated_disk_plan(site->disk, FAULT_NONE, 0);
    if (step < STEP_COUNT) SITE_EXPECT(site, name_equal(site->state, sqlstate));
    if (!is_open) site_open(site);
    assert_int_equal(workload_digest(site), expected[step]);
    if (step < STEP_COUNT && site_try(site, workload_steps[step])) {
        step++;
    } else if (step < STEP_COUNT) {
        SITE_EXPECT(site, name_equal(site->state, SQLSTATE_IO_ERROR));
        site_try_close(site);
        step = reopen_at(site, expected, step);
    }
    finish_workload(site, expected, step);
    return has_struck;
}

static void sweep_faults(Fixture *fixture, Fault fault, const char *sqlstate, uint64_t stride) {
    const uint64_t *expected = workload_expected(fixture);
    uint64_t count = 1;
    for (bool has_struck = true; has_struck; count += seed_factor() > 1 ? 1 : stride) {
        Site site = site_simulated(fixture, count);
        simulated_disk_plan(site.disk, fault, count);
        has_struck = survive_fault(&site, expected, sqlstate);
        site_destroy(&site);
    }
    assert_true(count > 80);
}

static void disk_fills_at_any_operation(void **state) {
    sweep_faults(*state, FAULT_DISK_FULL, SQLSTATE_DISK_FULL, 3);
}

static void every_operation_fails_once(void **state) {
    sweep_faults(*state, FAULT_IO_ERROR, SQLSTATE_IO_ERROR, 1);
}

static void restore(Site *site, SimulatedDisk *saved) {
    site_destroy(site);
    site->disk = simulated_disk_copy(saved);
    site_open(site);
}

static uint64_t sweep_step(Site *site, const uint64_t *expected, size_t step) {
    SimulatedDisk *saved = simulated_disk_copy(site->disk);
    for (int64_t count = 1;; count++) {
        memory_fail_allocation(site->memory, count);
        bool is_done = freshet_execute(site->connection, workload_steps[step]) == FRESHET_OK;
        bool has_struck = !memory_failure_is_pending(site->memory);
        memory_fail_allocation(site->memory, 0);
        if (!is_done) {
            assert_string_equal(freshet_error(site->connection)->sqlstate, SQLSTATE_OUT_OF_MEMORY);
            site_run(site, "ROLLBACK");
        }
        assert_int_equal(workload_digest(site), expected[step + is_done]);
        if (is_done || count % 16 == 0) site_check(site);
        if (!has_struck) {
            simulated_disk_destroy(saved);
            return (uint64_t)count;
        }
        // The allocation was one that can be done without: for the statement cache, statistics,
        // upkeep after the commit, or room in a file. So the step has to be taken back.
        if (is_done) restore(site, saved);
    }
}

static void every_allocation_fails_once(void **state) {
    const uint64_t *expected = workload_expected(*state);
    Site site = site_simulated(*state, 1);
    uint64_t count = 0;
    site_open(&site);
    for (size_t step = 0; step < STEP_COUNT; step++) count += sweep_step(&site, expected, step);
    assert_true(count > 300);
    finish_workload(&site, expected, STEP_COUNT);
    site_destroy(&site);
}

static void every_allocation_of_recovery_fails_once(void **state) {
    enum { LAST_STEP = 15 };
    const uint64_t *expected = workload_expected(*state);
    Site crashed = site_simulated(*state, 1);
    site_open(&crashed);
    for (size_t step = 0; step < LAST_STEP; step++) site_run(&crashed, "%s", workload_steps[step]);
    site_lose_power(&crashed);
    bool has_struck = true;
    for (int64_t count = 1; has_struck; count++) {
        Site site = crashed;
        site.disk = simulated_disk_copy(crashed.disk);
        size_t used = memory_used(site.memory);
        memory_fail_allocation(site.memory, count);
        if (!site_try_open(&site) || !site_try_close(&site)) {
            SITE_EXPECT(&site, name_equal(site.state, SQLSTATE_OUT_OF_MEMORY));
        }
        has_struck = !memory_failure_is_pending(site.memory);
        memory_fail_allocation(site.memory, 0);
        if (memory_used(site.memory) > used) fail_msg("failing allocation %d leaks", (int)count);
        assert_int_equal(reopen_at(&site, expected, LAST_STEP), LAST_STEP);
        site_destroy(&site);
    }
    site_destroy(&crashed);
}

int main(int argument_count, char **arguments) {
    if (argument_count > 1) cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        UNIT_TEST(power_fails_at_every_operation),
        UNIT_TEST(unsynced_commits_are_lost_only_from_the_end),
        UNIT_TEST(small_definitions_take_one_sync_and_survive),
        UNIT_TEST(a_large_index_is_not_logged),
        UNIT_TEST(disk_fills_at_any_operation),
        UNIT_TEST(every_operation_fails_once),
        UNIT_TEST(every_allocation_fails_once),
        UNIT_TEST(every_allocation_of_recovery_fails_once),
    };
    return UNIT_RUN(tests);
}

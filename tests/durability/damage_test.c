// Damaged, missing, foreign and locked files give errors that name them, and never wrong answers.
#include <stdio.h>

#include "base/random.h"
#include "base/text.h"
#include "durability/workload.h"

enum { LAST_STEP = 15 }; // By then the database holds every kind of extent.

static Site build_site(Fixture *fixture) {
    Site site = site_simulated(fixture, 1);
    site_open(&site);
    for (size_t step = 0; step < LAST_STEP; step++) site_run(&site, "%s", workload_steps[step]);
    return site;
}

static Site copy_site(const Site *site) {
    return (Site){site->memory, simulated_disk_copy(site->disk), site->path, site->threads};
}

static void expect_damage(const Site *site, const char *path) {
    SITE_EXPECT(site,
                name_equal(site->state, SQLSTATE_DATA_CORRUPTED) && strstr(site->message, path));
}

// Returns whether the damage was noticed. Damage to free space is not.
static bool read_damaged(Site *site, const char *path, uint64_t expected) {
    uint64_t digest;
    bool is_read = site_try_open(site) && workload_try_digest(site, &digest);
    if (is_read) assert_int_equal(digest, expected);
    if (!is_read) expect_damage(site, path);
    bool is_sound = site->database && site_try_check(site);
    if (!is_sound) expect_damage(site, path);
    assert_true(is_read || !is_sound);
    for (size_t step = LAST_STEP; site->database && step < STEP_COUNT; step++) {
        if (!site_try(site, workload_steps[step])) expect_damage(site, path);
    }
    return !is_sound;
}

static void flipped_bits_are_noticed(void **state) {
    uint64_t expected = workload_expected(*state)[LAST_STEP];
    Site whole = build_site(*state);
    site_close(&whole);
    Random random = {1};
    size_t round_count = 300 * seed_factor(), noticed_count = 0;
    for (size_t round = 0; round < round_count; round++) {
        const char *path = round % 6 ? "db/data" : "db/manifest";
        Site site = copy_site(&whole);
        size_t size;
        char *bytes = simulated_disk_contents(site.disk, path, &size);
        size_t offset = random_below(&random, size);
        // Bytes 8 to 11 of the manifest are its version, and a greater one is refused as such.
        if (round % 6 == 0 && offset / 4 == 2) offset = 0;
        bytes[offset] ^= (char)(1 << random_below(&random, 8));
        bool is_noticed = read_damaged(&site, path, expected);
        assert_true(is_noticed || round % 6);
        noticed_count += is_noticed;
        site_destroy(&site);
    }
    assert_true(noticed_count > round_count / 4);
    site_destroy(&whole);
}

static void truncate_file(Fixture *fixture, const Site *site, const char *path, uint64_t size) {
    const FileSystem *files = simulated_disk_files(site->disk);
    File *file;
    ASSERT_OK(fixture, files->open(files, &fixture->context, path, FILE_UPDATE, &file));
    ASSERT_OK(fixture, files->truncate(file, &fixture->context, size));
    file_close(file);
}

static void short_and_missing_files_are_noticed(void **state) {
    Fixture *fixture = *state;
    uint64_t expected = workload_expected(fixture)[LAST_STEP];
    Site whole = build_site(fixture);
    site_close(&whole);
    const char *paths[] = {"db/data", "db/manifest", "db/log"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        size_t size;
        simulated_disk_contents(whole.disk, paths[i], &size);
        for (size_t part = 0; size > 0 && part < 8; part++) {
            Site site = copy_site(&whole);
            truncate_file(fixture, &site, paths[i], size * part / 8);
            assert_true(read_damaged(&site, paths[i], expected));
            site_destroy(&site);
        }
        Site site = copy_site(&whole);
        const FileSystem *files = simulated_disk_files(site.disk);
        ASSERT_OK(fixture, files->remove(files, &fixture->context, paths[i]));
        assert_false(site_try_open(&site));
        expect_damage(&site, paths[i]);
        site_destroy(&site);
    }
    site_destroy(&whole);
}

static void only_the_end_of_the_log_may_be_torn(void **state) {
    enum { COMMIT_COUNT = 6 };
    Site running = site_simulated(*state, 1);
    site_open(&running);
    site_run(&running, "CREATE TABLE t (i int)");
    for (int i = 1; i <= COMMIT_COUNT; i++) site_run(&running, "INSERT INTO t VALUES (%d)", i);
    size_t size, reported_count = 0, torn_count = 0;
    const char *log = simulated_disk_contents(running.disk, "db/log", &size);
    while (log[size - 1] == 0) size--;
    for (size_t offset = 0; offset < size; offset++) {
        Site site = copy_site(&running);
        site.memory = NULL;
        size_t unused;
        simulated_disk_contents(site.disk, "db/log", &unused)[offset] ^= 0x10;
        if (site_try_open(&site)) {
            int64_t count = site_number(&site, "SELECT count(*) FROM t");
            assert_true(count == COMMIT_COUNT ||
                        (count == COMMIT_COUNT - 1 && offset > size * 3 / 4));
            torn_count += count < COMMIT_COUNT;
        } else {
            expect_damage(&site, "db/log");
            reported_count++;
        }
        site_destroy(&site);
    }
    assert_true(torn_count > 0 && reported_count > size / 2);
    site_destroy(&running);
}

static void a_newer_format_is_refused_by_name(void **state) {
    Site site = site_simulated(*state, 1);
    site_open(&site);
    site_close(&site);
    size_t size;
    simulated_disk_contents(site.disk, "db/manifest", &size)[8] = 2;
    assert_false(site_try_open(&site));
    SITE_EXPECT(&site, name_equal(site.state, "0A000") && strstr(site.message, "format version 2"));
    site_destroy(&site);
}

static void a_database_is_open_only_once(void **state) {
    Site first = {.path = fixture_directory(*state), .threads = "1"}, second = first;
    site_open(&first);
    assert_false(site_try_open(&second));
    SITE_EXPECT(&second, name_equal(second.state, SQLSTATE_OBJECT_IN_USE) &&
                             strstr(second.message, first.path));
    site_close(&first);
    site_open(&second);
    site_close(&second);
}

static void other_files_are_left_alone(void **state) {
    Fixture *fixture = *state;
    const char *directory = fixture_directory(fixture);
    const char *notes = arena_format(&fixture->arena, "%s/notes.txt", directory);
    assert_int_equal(fclose(fopen(notes, "w")), 0);
    const char *paths[] = {directory, notes};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Site site = {.path = paths[i], .threads = "1"};
        assert_false(site_try_open(&site));
        SITE_EXPECT(&site, strstr(site.message, "is not a Freshet database"));
    }
    NameList names;
    ASSERT_OK(fixture,
              posix_file_system.list(&posix_file_system, &fixture->arena, directory, &names));
    assert_int_equal(names.count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        UNIT_TEST(flipped_bits_are_noticed),
        UNIT_TEST(short_and_missing_files_are_noticed),
        UNIT_TEST(only_the_end_of_the_log_may_be_torn),
        UNIT_TEST(a_newer_format_is_refused_by_name),
        UNIT_TEST(a_database_is_open_only_once),
        UNIT_TEST(other_files_are_left_alone),
    };
    return UNIT_RUN(tests);
}

// A database that was saved in format version 1 opens, and behaves as one that is made afresh.
// The saved files never change. Given a directory, this program saves a new database there.
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "durability/site.h"

#define SAVED_DIRECTORY TESTS_DIRECTORY "/durability/format1"

static const char *const file_names[] = {"manifest", "data", "log"};
static const char *const relations[] = {"kinds",     "shop.customers", "shop.orders",   "readings",
                                        "plain",     "filtered",       "joined",        "grouped",
                                        "listed",    "idle",           "above_average", "unmatched",
                                        "top_three", "running",        "rises",         "chain",
                                        "recent",    "stacked",        "lagging",       "logged"};
static const char *const later_writes[] = {
    "INSERT INTO kinds (words) VALUES ('later')",
    "INSERT INTO shop.customers VALUES (7), (13)",
    "INSERT INTO shop.orders (customer, total, weight, placed) VALUES (12, 500, 1, '9001-01-01')",
    "UPDATE shop.orders SET total = total / 2, customer = 2 WHERE id % 4 = 1",
    "DELETE FROM shop.customers WHERE id = 3",
    "INSERT INTO readings VALUES (11, 9), (12, 10), (0, -1)",
    "DELETE FROM kinds WHERE id % 2 = 0",
    "REFRESH MATERIALIZED VIEW lagging"};

static Text read_file(Fixture *fixture, const char *directory, const char *name) {
    File *file;
    uint64_t size;
    const char *path = arena_format(&fixture->arena, "%s/%s", directory, name);
    ASSERT_OK(fixture, posix_file_system.open(&posix_file_system, &fixture->context, path,
                                              FILE_READ, &file));
    ASSERT_OK(fixture, posix_file_system.size(file, &fixture->context, &size));
    char *bytes = arena_allocate(&fixture->arena, size + 1, 1);
    ASSERT_OK(fixture, file_read_exactly(file, &fixture->context, 0, bytes, size));
    file_close(file);
    return (Text){bytes, size};
}

static void copy_database(Fixture *fixture, const char *from, const char *to) {
    for (size_t i = 0; i < COUNT_OF(file_names); i++) {
        Text bytes = read_file(fixture, from, file_names[i]);
        const char *path = arena_format(&fixture->arena, "%s/%s", to, file_names[i]);
        File *file;
        ASSERT_OK(fixture, posix_file_system.open(&posix_file_system, &fixture->context, path,
                                                  FILE_REPLACE, &file));
        ASSERT_OK(fixture, file_write(file, &fixture->context, 0, bytes.data, bytes.size));
        file_close(file);
    }
}

static void create_afresh(Fixture *fixture, Site *site) {
    site_open(site);
    SITE_EXPECT(site, site_try(site, read_file(fixture, SAVED_DIRECTORY, "create.sql").data));
}

static void compare(Fixture *fixture, Site sites[2]) {
    for (size_t i = 0; i < COUNT_OF(relations); i++) {
        uint64_t digests[2] = {0};
        const char *sql = arena_format(&fixture->arena, "TABLE %s", relations[i]);
        for (int j = 0; j < 2; j++)
            SITE_EXPECT(&sites[j], site_try_digest(&sites[j], sql, &digests[j]));
        if (digests[0] != digests[1] || digests[0] == 0)
            fail_msg("%s differs, or is empty", relations[i]);
    }
    site_check(&sites[0]);
}

static void version_1_opens_and_goes_on(void **state) {
    Fixture *fixture = *state;
    Site sites[] = {{.path = fixture_directory(fixture), .threads = "1"}, {.threads = "1"}};
    copy_database(fixture, SAVED_DIRECTORY, sites[0].path);
    site_open(&sites[0]);
    create_afresh(fixture, &sites[1]);
    assert_int_equal(site_number(&sites[0], "SELECT count(*) FROM kinds"),
                     8200 / 3 - 8200 / 300 + 1);
    assert_int_equal(site_number(&sites[0], "SELECT id FROM kinds WHERE words = 'logged'"), 8201);
    compare(fixture, sites);
    for (size_t i = 0; i < COUNT_OF(later_writes); i++) {
        for (int j = 0; j < 2; j++) site_run(&sites[j], "%s", later_writes[i]);
    }
    assert_false(site_try(&sites[0], "INSERT INTO shop.orders (customer) VALUES (99)"));
    assert_string_equal(sites[0].state, SQLSTATE_FOREIGN_KEY_VIOLATION);
    site_close(&sites[0]);
    site_open(&sites[0]);
    compare(fixture, sites);
    for (int j = 0; j < 2; j++) site_close(&sites[j]);
}

static const char *target_directory;

// The files are copied while the database is open, so that its log is not empty.
static void save_database(void **state) {
    Site site = {.path = fixture_directory(*state), .threads = "1"};
    create_afresh(*state, &site);
    copy_database(*state, site.path, target_directory);
    site_close(&site);
}

int main(int argument_count, char **arguments) {
    const struct CMUnitTest tests[] = {UNIT_TEST(version_1_opens_and_goes_on)};
    const struct CMUnitTest saving[] = {UNIT_TEST(save_database)};
    target_directory = arguments[1];
    return argument_count > 1 ? UNIT_RUN(saving) : UNIT_RUN(tests);
}

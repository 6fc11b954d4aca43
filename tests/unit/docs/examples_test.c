// Runs every SQL example of the manual, and the scripts in examples/. The blocks of one page run
// in order on one new database, in an empty directory.
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "support/sql.h"

static char *read_page(Fixture *fixture, const char *path) {
    File *file;
    uint64_t size;
    ASSERT_OK(fixture, posix_file_system.open(&posix_file_system, &fixture->context, path,
                                              FILE_READ, &file));
    ASSERT_OK(fixture, posix_file_system.size(file, &fixture->context, &size));
    char *text = arena_allocate(&fixture->arena, size + 1, 1);
    ASSERT_OK(fixture, file_read_exactly(file, &fixture->context, 0, text, size));
    file_close(file);
    return text;
}

static void run_script(FreshetConnection *connection, const char *path, const char *sql) {
    for (const char *tail = sql; *sql; sql = tail) {
        FreshetStatement *statement = NULL;
        FreshetResult result = freshet_prepare(connection, sql, &statement, &tail);
        if (result == FRESHET_OK && !statement) return;
        if (statement) freshet_set_polling(statement, true);
        while (result == FRESHET_OK || result == FRESHET_ROW) result = freshet_step(statement);
        if (result == FRESHET_ERROR)
            fail_msg("%s: %s, in: %.200s", path, freshet_error(connection)->message, sql);
        freshet_finalize(statement);
    }
}

// Gives the number of scripts that it ran.
static size_t run_page(Fixture *fixture, const char *path, size_t number) {
    static const char opening[] = "```sql\n";
    char *text = read_page(fixture, path);
    bool is_script = strcmp(strrchr(path, '.'), ".sql") == 0;
    size_t count = is_script;
    FreshetDatabase *database;
    FreshetConnection *connection;
    assert_int_equal(
        freshet_open(arena_format(&fixture->arena, "page%zu", number), NULL, &database, NULL),
        FRESHET_OK);
    assert_int_equal(freshet_connect(database, &connection), FRESHET_OK);
    if (is_script) run_script(connection, path, text);
    for (char *block; (block = strstr(text, opening)); count++) {
        text = strstr(block + 1, "```\n");
        assert_non_null(text);
        *text++ = '\0';
        run_script(connection, path, block + strlen(opening));
    }
    assert_int_equal(freshet_close(database, NULL), FRESHET_OK);
    return count;
}

static void every_example_runs(void **state) {
    Fixture *fixture = *state;
    glob_t pages;
    size_t count = 0;
    assert_int_equal(
        glob(TESTS_DIRECTORY "/../{README.md,docs/*.md,examples/*.sql}", GLOB_BRACE, NULL, &pages),
        0);
    assert_int_equal(chdir(fixture_directory(fixture)), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++) count += run_page(fixture, pages.gl_pathv[i], i);
    globfree(&pages);
    assert_in_range(count, 10, SIZE_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(every_example_runs)};
    return UNIT_RUN(tests);
}

#include "support/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/thread_pool.h"

int fixture_set_up(void **state) {
    Fixture *fixture = calloc(1, sizeof *fixture);
    if (!fixture) return -1;
    fixture->context = (Context){.memory = memory_create((size_t)4 << 30),
                                 .error = &fixture->error,
                                 .thread_count = 2,
                                 .cpu_level = cpu_detect_level(),
                                 .files = &posix_file_system};
    fixture->arena.context = &fixture->context;
    *state = fixture;
    return thread_pool_create(&fixture->context, &fixture->context.pool) == STATUS_OK ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

int fixture_tear_down(void **state) {
    Fixture *fixture = *state;
    if (fixture->directory[0]) nftw(fixture->directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_release(&fixture->arena);
    thread_pool_destroy(fixture->context.pool);
    size_t leaked = memory_used(fixture->context.memory);
    if (leaked > 0) print_error("%zu bytes were never freed\n", leaked);
    memory_destroy(fixture->context.memory);
    free(fixture);
    return leaked > 0 ? -1 : 0;
}

const char *fixture_directory(Fixture *fixture) {
    if (fixture->directory[0]) return fixture->directory;
    (void)snprintf(fixture->directory, sizeof fixture->directory, "/tmp/freshet-test-XXXXXX");
    assert_non_null(mkdtemp(fixture->directory));
    return fixture->directory;
}

int unit_report(size_t count, int failed_count) {
    printf("%d passed, %d failed\n", (int)count - failed_count, failed_count);
    return failed_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

void unit_assert_ok(const Error *error, Status status, const char *file, int line) {
    if (status == STATUS_OK) return;
    print_error("%s: %s %s\n", error->state, error->message, error->detail);
    _fail(file, line);
}

void unit_assert_fails(const Error *error, Status status, const char *state, const char *file,
                       int line) {
    if (status == STATUS_FAILED && error_is(error, state)) return;
    print_error("expected %s, but got %s\n", state, status ? error->message : "success");
    _fail(file, line);
}

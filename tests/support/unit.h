// support/unit.h: cmocka, with a Context for each test and a check that it frees all it takes.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"

// A test finds this in `*state`.
typedef struct {
    Context context;
    Error error;
    Arena arena;
    char directory[64]; // Empty until fixture_directory is called.
} Fixture;

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
const char *fixture_directory(Fixture *fixture); // A new directory that goes with the fixture.

#define UNIT_TEST(function) \
    cmocka_unit_test_setup_teardown(function, fixture_set_up, fixture_tear_down)

// Runs an array of tests, prints "N passed, N failed", and gives main's exit status.
#define UNIT_RUN(tests) unit_report(COUNT_OF(tests), cmocka_run_group_tests(tests, NULL, NULL))
int unit_report(size_t count, int failed_count);

#define ASSERT_OK(fixture, call) unit_assert_ok(&(fixture)->error, call, __FILE__, __LINE__)
#define ASSERT_FAILS(fixture, call, sqlstate) \
    unit_assert_fails(&(fixture)->error, call, sqlstate, __FILE__, __LINE__)
void unit_assert_ok(const Error *error, Status status, const char *file, int line);
void unit_assert_fails(const Error *error, Status status, const char *state, const char *file,
                       int line);

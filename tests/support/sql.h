// support/sql.h: a database in memory, for tests that go through the public interface.
#pragma once

#include "freshet.h"
#include "support/unit.h"

// A test finds this in `*state`.
typedef struct {
    FreshetDatabase *database;
    FreshetConnection *connection;
} SqlFixture;

int sql_set_up(void **state);
int sql_tear_down(void **state);

#define SQL_TEST(function) cmocka_unit_test_setup_teardown(function, sql_set_up, sql_tear_down)

// Runs one statement. Gives its rows, a line each with commas between the values, or else "error"
// and its SQLSTATE. The caller frees the text. Any thread may call this, since it asserts nothing.
char *sql_answer(FreshetConnection *connection, const char *sql);
void assert_sql_answer(FreshetConnection *connection, const char *sql, const char *expected);

// These fail the test on an error. The statement goes with its connection.
void sql_execute(FreshetConnection *connection, const char *sql);
FreshetStatement *sql_prepare(FreshetConnection *connection, const char *sql);

// What a task makes of rows and signatures that no other task would have sent.
#include <stdio.h>

#include "freshet_arrow.h"
#include "support/sql.h"

// Gives the last slice of a query of this type the value, and gives its text or the SQLSTATE.
static void assert_carried(void **state, const char *type, const char *value, const char *answer) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    char sql[128];
    const FreshetCut *cut;
    struct ArrowArrayStream rows;
    (void)snprintf(sql, sizeof sql, "SELECT NULL::%s", type);
    FreshetStatement *task = sql_prepare(connection, sql);
    (void)snprintf(sql, sizeof sql, "SELECT %s", value);
    assert_int_equal(freshet_arrow_stream(sql_prepare(connection, sql), &rows), FRESHET_OK);
    assert_int_equal(freshet_cut(task, &cut), FRESHET_OK);
    assert_int_equal(freshet_select_task(task, cut->signature, 1, 0), FRESHET_OK);
    assert_int_equal(freshet_feed_task(task, 0, &rows), FRESHET_OK);
    assert_string_equal(freshet_step(task) == FRESHET_ROW ? freshet_column_text(task, 0, NULL)
                                                          : freshet_error(connection)->sqlstate,
                        answer);
}

static void values_are_checked(void **state) {
    static const char *const cases[][3] = {
        {"text", "'ok'::bytea", "ok"},
        {"text", "'\\xff'::bytea", "22P03"},
        {"char(2)", "'abc'::bytea", "22P03"},
        {"json", "'[1,2]'::bytea", "[1,2]"},
        {"json", "'[1,'::bytea", "22P03"},
        {"jsonb", "'[1, 2]'::bytea", "[1, 2]"},
        {"jsonb", "'[1,2]'::bytea", "22P03"},
        {"date", "2147483647", "infinity"},
        {"date", "2147483646", "22P03"},
        {"time", "-1::bigint", "22P03"},
        {"numeric(2,1)", "99::bigint", "9.9"},
        {"numeric(2,1)", "100::bigint", "22P03"},
        {"bool[]", "'\\x010000000001'::bytea", "{t}"},
        {"bool[]", "'\\x010000000002'::bytea", "22P03"},
        {"bool[]", "'\\xffffffff0001'::bytea", "22P03"},
        {"text[]", "'\\x01000000000100000061'::bytea", "{a}"},
        {"text[]", "'\\x01000000000900000061'::bytea", "22P03"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_carried(state, cases[i][0], cases[i][1], cases[i][2]);
}

static void signature_needs_a_time(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    FreshetStatement *task = sql_prepare(connection, "SELECT now()");
    const FreshetCut *cut;
    char signature[128];
    assert_int_equal(freshet_cut(task, &cut), FRESHET_OK);
    (void)snprintf(signature, sizeof signature, "%s0000000", cut->signature);
    assert_int_equal(freshet_select_task(task, signature, 0, 0), FRESHET_ERROR);
    assert_string_equal(freshet_error(connection)->sqlstate, "22023");
}

int main(void) {
    const struct CMUnitTest tests[] = {SQL_TEST(values_are_checked),
                                       SQL_TEST(signature_needs_a_time)};
    return UNIT_RUN(tests);
}

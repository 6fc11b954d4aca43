#include "support/sql.h"

#include <stdio.h>
#include <stdlib.h>

int sql_set_up(void **state) {
    SqlFixture *fixture = calloc(1, sizeof *fixture);
    *state = fixture;
    return !fixture || freshet_open(NULL, NULL, &fixture->database, NULL) != FRESHET_OK ||
           freshet_connect(fixture->database, &fixture->connection) != FRESHET_OK;
}

int sql_tear_down(void **state) {
    SqlFixture *fixture = *state;
    FreshetResult result = freshet_close(fixture->database, NULL);
    free(fixture);
    return result != FRESHET_OK;
}

static FreshetResult print_rows(FILE *text, FreshetStatement *statement) {
    FreshetResult result;
    while ((result = freshet_step(statement)) == FRESHET_ROW) {
        for (int i = 0; i < freshet_column_count(statement); i++) {
            bool is_null = freshet_column_is_null(statement, i);
            (void)fprintf(text, "%s%s", i > 0 ? "," : "",
                          is_null ? "NULL" : freshet_column_text(statement, i, NULL));
        }
        (void)fputc('\n', text);
    }
    return result;
}

char *sql_answer(FreshetConnection *connection, const char *sql) {
    char *answer;
    size_t size;
    FILE *text = open_memstream(&answer, &size);
    FreshetStatement *statement = NULL;
    if (freshet_prepare(connection, sql, &statement, NULL) != FRESHET_OK ||
        print_rows(text, statement) != FRESHET_DONE) {
        rewind(text);
        (void)fprintf(text, "error %s%c", freshet_error(connection)->sqlstate, '\0');
    }
    freshet_finalize(statement);
    (void)fclose(text);
    return answer;
}

void assert_sql_answer(FreshetConnection *connection, const char *sql, const char *expected) {
    char *answer = sql_answer(connection, sql);
    bool is_right = strcmp(answer, expected) == 0;
    if (!is_right) {
        print_error("%.800s\n", sql);
        print_error("expected:\n%.800s\n", expected);
        print_error("got:\n%.800s\n%s\n", answer, freshet_error(connection)->message);
    }
    free(answer);
    assert_true(is_right);
}

void sql_execute(FreshetConnection *connection, const char *sql) {
    if (freshet_execute(connection, sql) != FRESHET_OK)
        fail_msg("%s: %s", sql, freshet_error(connection)->message);
}

FreshetStatement *sql_prepare(FreshetConnection *connection, const char *sql) {
    FreshetStatement *statement;
    if (freshet_prepare(connection, sql, &statement, NULL) != FRESHET_OK)
        fail_msg("%s: %s", sql, freshet_error(connection)->message);
    return statement;
}

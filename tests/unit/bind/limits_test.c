// The limits of docs/limits.md, on a thread with a small stack: what is below one works, and what
// is far past it fails with an error of class 54.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/sql.h"

// A sanitizer's frames are several times larger.
#ifdef __SANITIZE_ADDRESS__
enum { STACK_SIZE = 4 * 1024 * 1024 };
#else
enum { STACK_SIZE = 512 * 1024 };
#endif
enum { FAR_TOO_MANY = 50000 };

// The head, `count` openings, the core, then `count` closings. In an opening, `#` is its number
// and `@` is the one before.
typedef struct {
    const char *head, *opening, *core, *closing;
    int count;
    const char *answer;
} Shape;

typedef struct {
    FreshetConnection *connection;
    char *sql, *answer;
} Job;

static char *spell(const Shape *shape, int count) {
    char *sql;
    size_t size;
    FILE *text = open_memstream(&sql, &size);
    (void)fputs(shape->head, text);
    for (int i = 1; i <= count; i++) {
        for (const char *next = shape->opening; *next; next++) {
            if (*next == '#' || *next == '@') {
                (void)fprintf(text, "%d", i - (*next == '@'));
            } else {
                (void)fputc(*next, text);
            }
        }
    }
    (void)fputs(shape->core, text);
    for (int i = 0; i < count; i++) (void)fputs(shape->closing, text);
    (void)fclose(text);
    return sql;
}

static void *run_job(void *argument) {
    Job *job = argument;
    job->answer = sql_answer(job->connection, job->sql);
    return NULL;
}

static void assert_answer_starts(FreshetConnection *connection, const Shape *shape, int count,
                                 const char *expected) {
    Job job = {connection, spell(shape, count)};
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, STACK_SIZE), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run_job, &job), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
    bool is_right = strncmp(job.answer, expected, strlen(expected)) == 0;
    if (!is_right) print_error("%d times in %.100s...\ngave %.100s\n", count, job.sql, job.answer);
    free(job.sql);
    free(job.answer);
    assert_true(is_right);
}

static FreshetConnection *with_table(void **state) {
    FreshetConnection *connection = ((SqlFixture *)*state)->connection;
    assert_sql_answer(connection, "CREATE TABLE t AS SELECT 1 AS a", "");
    return connection;
}

static void bounded_constructs(void **state) {
    static const Shape shapes[] = {
        {"SELECT ", "(", "1", ")", 500, "1\n"},
        {"SELECT ", "a + ", "0 FROM t", "", 500, "500\n"},
        {"SELECT ", "NOT ", "true", "", 500, "t\n"},
        {"SELECT ", "abs(", "-1", ")", 300, "1\n"},
        {"SELECT a FROM t WHERE ", "(a = 2 OR a = 1 AND ", "true", ")", 200, "1\n"},
        {"SELECT ", "CASE WHEN false THEN 0 ELSE ", "1", " END", 300, "1\n"},
        {"SELECT ", "CASE ", "1", " WHEN 1 THEN 2 WHEN 2 THEN 1 END", 10, "1\n"},
        {"SELECT ", "nullif(", "1", ", 2)", 10, "1\n"},
        {"SELECT ", "(", "true", " BETWEEN false AND true)", 10, "t\n"},
        {"SELECT ", "(SELECT max(a) + ", "0", " FROM t)", 60, "60\n"},
        {"", "SELECT a + 1 AS a FROM (", "TABLE t", ") AS s", 100, "101\n"},
        {"", "SELECT a FROM t WHERE a IN (", "SELECT 1", ")", 60, "1\n"},
        {"SELECT count(*) FROM t AS t0", " JOIN t AS t# ON t#.a = t@.a", "", "", 150, "1\n"},
        {"SELECT count(*) FROM t AS t0", " LEFT JOIN t AS t# USING (a)", "", "", 150, "1\n"},
        {"WITH w0 AS (TABLE t)", ", w# AS (TABLE w@)", " TABLE w100", "", 100, "1\n"},
        {"SELECT a FROM t WHERE true", " AND EXISTS (SELECT FROM t WHERE a <= #)", "", "", 100,
         "1\n"},
        {"SELECT 0", " UNION SELECT 0 EXCEPT SELECT #", "", "", 40, "0\n"},
        {"SELECT 0", ", a + #", " FROM t", "", 4095, "0,2,3,"},
        {"SELECT a FROM t ORDER BY a", ", a + #", "", "", 4095, "1\n"},
        {"SELECT a FROM t GROUP BY a", ", a + #", "", "", 4095, "1\n"},
        {"SELECT rank() OVER (PARTITION BY a", ", a + #", ") FROM t", "", 4095, "1\n"},
        {"SELECT count(*) FROM t GROUP BY GROUPING SETS (()", ", a", ")", "", 1000, "1\n1\n"},
        {"SELECT * FROM t MATCH_RECOGNIZE (MEASURES count(*) AS n PATTERN (x ", "y#? ",
         ") DEFINE x AS true)", "", 900, "1\n"},
    };
    FreshetConnection *connection = with_table(state);
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_answer_starts(connection, &shapes[i], shapes[i].count, shapes[i].answer);
        assert_answer_starts(connection, &shapes[i], FAR_TOO_MANY, "error 54");
    }
}

// So many are inlined in one pass. One that is read twice, or is volatile, must stay.
static void many_ctes(void **state) {
    Shape shape = {"WITH r AS (SELECT random() AS a), w0 AS (SELECT a FROM t)",
                   ", w# AS (SELECT a + 1 AS a FROM w@)",
                   " SELECT x.a + y.a, (SELECT count(DISTINCT r.a) FROM generate_series(1, 9) i, "
                   "LATERAL (SELECT a FROM r OFFSET i * 0) r) FROM w50 x, w20 y",
                   ""};
    assert_answer_starts(with_table(state), &shape, 50, "72,1\n");
}

static void long_lists(void **state) {
    static const Shape shapes[] = {
        {"SELECT a FROM t WHERE a IN (0", ", #", ")", "", 200000, "1\n"},
        {"SELECT a FROM t WHERE a = ANY (ARRAY[0", ", #", "])", "", 200000, "1\n"},
        {"SELECT a FROM t WHERE a = 0", " OR a = #", "", "", 20000, "1\n"},
        {"SELECT sum(n) FROM (VALUES (0)", ", (#)", ") AS v (n)", "", 100000, "5000050000\n"},
        {"SELECT count(*) FROM (TABLE t", " UNION ALL SELECT a + # FROM t", ") AS u", "", 5000,
         "5001\n"},
        {"SELECT 1 FROM t HAVING true", " AND sum(a + #) > #", "", "", 10000, "1\n"},
        {"SELECT count(*) FROM t, t u WHERE false", " OR (t.a = # AND u.a = #)", "", "", 5000,
         "1\n"},
        {"TABLE t", " INTERSECT TABLE t", "", "", 1000, "1\n"},
        {"SELECT CASE a + 9999", " WHEN # THEN -#", " END FROM t", "", 10000, "-10000\n"},
    };
    FreshetConnection *connection = with_table(state);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        assert_answer_starts(connection, &shapes[i], shapes[i].count, shapes[i].answer);
}

int main(void) {
    const struct CMUnitTest tests[] = {SQL_TEST(bounded_constructs), SQL_TEST(many_ctes),
                                       SQL_TEST(long_lists)};
    return UNIT_RUN(tests);
}

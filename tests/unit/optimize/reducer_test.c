// Random aggregates over random joins give the same rows with the reducer as without it.
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/list.h"
#include "base/random.h"
#include "freshet.h"
#include "support/unit.h"

enum { TABLE_COUNT = 7, MAX_RELATIONS = 6, ROUND_COUNT = 25, QUERY_COUNT = 80 };

typedef struct {
    Fixture *fixture;
    FreshetConnection *reducing, *joining;
    Random random;
    Buffer sql;
} Trial;

static uint32_t pick(Trial *trial, uint32_t bound) {
    return (uint32_t)random_below(&trial->random, bound);
}
#define PICK_OF(trial, array) ((array)[pick(trial, COUNT_OF(array))])

static void execute(FreshetConnection *connection, const char *sql) {
    if (freshet_execute(connection, sql) != FRESHET_OK)
        fail_msg("%s\n%s", sql, freshet_error(connection)->message);
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// The rows as sorted lines.
static const char *answer(Trial *trial, FreshetConnection *connection, const char *sql) {
    Arena *arena = &trial->fixture->arena;
    Buffer buffer = {.context = arena->context};
    NameList lines = {0};
    Text text;
    FreshetStatement *statement;
    FreshetResult result = freshet_prepare(connection, sql, &statement, NULL);
    while (result != FRESHET_ERROR && (result = freshet_step(statement)) == FRESHET_ROW) {
        for (int i = 0; i < freshet_column_count(statement); i++) {
            const char *value = freshet_column_text(statement, i, NULL);
            buffer_format(&buffer, "%s|", value ? value : "NULL");
        }
        ASSERT_OK(trial->fixture, buffer_finish(&buffer, arena, &text));
        ASSERT_OK(trial->fixture, LIST_APPEND(arena, &lines, text.data));
    }
    if (result == FRESHET_ERROR) fail_msg("%s\n%s", sql, freshet_error(connection)->message);
    freshet_finalize(statement);
    if (lines.count > 0) qsort((void *)lines.items, lines.count, sizeof(char *), compare_lines);
    LIST_EACH (line, lines) buffer_format(&buffer, "%s\n", *line);
    ASSERT_OK(trial->fixture, buffer_finish(&buffer, arena, &text));
    return text.data;
}

static void add_cell(Trial *trial, const char *before, long long step, const char *after) {
    if (pick(trial, 10) == 0) {
        buffer_print(&trial->sql, ", NULL");
    } else {
        buffer_format(&trial->sql, ", %s%lld%s", before, pick(trial, 4) * step, after);
    }
}

// Column c is too sparse for a bitmap.
static void fill_table(Trial *trial, uint32_t table) {
    Buffer *sql = &trial->sql;
    sql->size = 0;
    buffer_format(
        sql,
        "DROP TABLE IF EXISTS t%u; CREATE TABLE t%u (id int %s, a int, b smallint, w bigint, "
        "c bigint, s text, n numeric(6,2), d double precision)",
        table, table, pick(trial, 2) ? "PRIMARY KEY" : "");
    uint32_t row_count = pick(trial, 25) ? 3 + pick(trial, 10) : 0;
    for (uint32_t row = 0; row < row_count; row++) {
        if (row == 0) buffer_format(sql, "; INSERT INTO t%u VALUES ", table);
        buffer_format(sql, "%s(%u", row ? ", " : "", row);
        for (int i = 0; i < 3; i++) add_cell(trial, "", 1, "");
        add_cell(trial, "", INT64_C(1) << 40, "");
        add_cell(trial, "'a rather long key ", 1, "'");
        add_cell(trial, "", 1, ".25");
        add_cell(trial, "", 1, ".5");
        buffer_print(sql, ")");
    }
    execute(trial->joining, buffer_terminated(sql));
}

static void add_equality(Trial *trial, uint32_t left, uint32_t right) {
    static const char *const integers[] = {"id", "id", "a", "a", "b", "w", "a + 1"};
    static const char *const others[] = {"c", "s", "n", "d"};
    const char *column = pick(trial, 4) ? NULL : PICK_OF(trial, others);
    buffer_format(&trial->sql, " AND r%u.%s", left, column ? column : PICK_OF(trial, integers));
    buffer_format(&trial->sql, " = r%u.%s", right, column ? column : PICK_OF(trial, integers));
}

// Joins the relations from `first` to before `end` to earlier ones.
static void add_join(Trial *trial, uint32_t first, uint32_t end) {
    static const char *const filters[] = {"a < 3", "s LIKE '%1'", "id <> 2", "b IS NOT NULL"};
    Buffer *sql = &trial->sql;
    bool is_padded[MAX_RELATIONS] = {0};
    for (uint32_t i = first; i < end; i++) {
        is_padded[i] = i > first && pick(trial, 12) == 0;
        buffer_format(sql, " %s t%u r%u",
                      i == first     ? "FROM"
                      : is_padded[i] ? "LEFT JOIN"
                                     : "CROSS JOIN",
                      pick(trial, TABLE_COUNT), i);
        if (!is_padded[i]) continue;
        buffer_print(sql, " ON true");
        do add_equality(trial, i, first + pick(trial, i - first));
        while (pick(trial, 4) == 0);
    }
    buffer_print(sql, " WHERE true");
    for (uint32_t i = MAX(first, 1); i < end; i++) {
        if (is_padded[i]) continue;
        uint32_t parent =
            i > first && pick(trial, 8) ? first + pick(trial, i - first) : pick(trial, i);
        if (pick(trial, 10)) add_equality(trial, i, parent);
        if (pick(trial, 8) == 0) add_equality(trial, i, parent);
        if (pick(trial, 14) == 0) add_equality(trial, i, pick(trial, i));
        if (pick(trial, 25) == 0) buffer_format(sql, " AND r%u.a <= r%u.b", i, pick(trial, i));
        if (pick(trial, 4) == 0) buffer_format(sql, " AND r%u.%s", i, PICK_OF(trial, filters));
    }
}

static void add_aggregate(Trial *trial, uint32_t relation, bool counts) {
    static const char *const calls[][2] = {
        {"min(", ".s)"},
        {"max(", ".a)"},
        {"max(", ".n * 2)"},
        {"min(coalesce(", ".b, -1))"},
        {"count(DISTINCT ", ".w)"},
        {"sum(DISTINCT ", ".a)"},
        {"count(", ".s)"},
        {"sum(", ".a)"},
        {"sum(", ".c)"},
        {"sum(", ".n)"},
        {"sum(", ".d)"},
        {"avg(", ".b)"},
        {"avg(", ".n)"},
        {"avg(", ".d)"},
        {"count(*) FILTER (WHERE ", ".a > 0)"},
    };
    enum { INDIFFERENT_COUNT = 6 }; // The first so many ignore duplicates.
    uint32_t call = pick(trial, counts ? COUNT_OF(calls) : INDIFFERENT_COUNT);
    buffer_format(&trial->sql, ", %sr%u%s", calls[call][0], relation, calls[call][1]);
}

// The relations from `outer_count` on stand in a subquery.
static void add_conditions(Trial *trial, uint32_t outer_count, uint32_t count) {
    Buffer *sql = &trial->sql;
    add_join(trial, 0, outer_count);
    if (outer_count < count) {
        buffer_print(sql, pick(trial, 4) ? " AND EXISTS (SELECT 1" : " AND NOT EXISTS (SELECT 1");
        add_join(trial, outer_count, count);
        buffer_print(sql, ")");
    }
}

static void make_query(Trial *trial) {
    static const char *const keys[] = {"a", "s", "id", "b % 2"};
    Buffer *sql = &trial->sql;
    uint32_t count = 2 + pick(trial, MAX_RELATIONS - 1),
             key_count = pick(trial, 3) ? 0 : 1 + pick(trial, 2);
    uint32_t outer_count = pick(trial, 4) ? count : 1 + pick(trial, count - 1);
    uint32_t favorite = pick(trial, outer_count), spread = pick(trial, 3);
    bool counts = pick(trial, 2);
    sql->size = 0;
    buffer_print(sql, "EXPLAIN SELECT 0");
    if (outer_count + 1 < count && pick(trial, 3) == 0) {
        buffer_format(sql, ", r%u.id", favorite);
        add_conditions(trial, outer_count, count);
        return;
    }
    for (uint32_t i = 0; i < key_count; i++)
        buffer_format(sql, ", r%u.%s", pick(trial, 6) ? favorite : pick(trial, outer_count),
                      PICK_OF(trial, keys));
    if (counts && pick(trial, 2)) buffer_print(sql, ", count(*)");
    for (uint32_t left = pick(trial, 4) + !key_count; left > 0; left--)
        add_aggregate(trial, spread ? pick(trial, outer_count) : favorite, counts);
    add_conditions(trial, outer_count, count);
    if (key_count > 0) buffer_print(sql, key_count > 1 ? " GROUP BY 2, 3" : " GROUP BY 2");
}

// Returns whether the plan had a reducer.
static bool check_query(Trial *trial) {
    char seed[16];
    (void)snprintf(seed, sizeof seed, "%u", pick(trial, 4) ? pick(trial, 1000) : 0);
    assert_int_equal(freshet_set(trial->reducing, "optimizer_seed", seed), FRESHET_OK);
    make_query(trial);
    const char *explain = buffer_terminated(&trial->sql), *query = explain + strlen("EXPLAIN ");
    const char *expected = answer(trial, trial->joining, query);
    const char *actual = answer(trial, trial->reducing, query);
    if (strcmp(expected, actual) != 0)
        fail_msg("%s\nwith seed %s gives\n%s\nand not\n%s", query, seed, actual, expected);
    return strstr(answer(trial, trial->reducing, explain), "Reducer") != NULL;
}

static void reducers_agree_with_joins(void **state) {
    Trial trial = {*state};
    FreshetDatabase *database;
    trial.sql.context = &trial.fixture->context;
    assert_int_equal(freshet_open(NULL, NULL, &database, NULL), FRESHET_OK);
    assert_int_equal(freshet_connect(database, &trial.reducing), FRESHET_OK);
    assert_int_equal(freshet_connect(database, &trial.joining), FRESHET_OK);
    execute(trial.joining, "SET enable_reducer = off");
    execute(trial.reducing,
            "SET validate_plans = on; SET enable_hashjoin = off; SET enable_nestloop = off;"
            "SET enable_mergejoin = off; SET enable_indexjoin = off");
    uint32_t reduced_count = 0;
    for (uint64_t round = 0; round < ROUND_COUNT; round++) {
        trial.random = (Random){round};
        for (uint32_t table = 0; table < TABLE_COUNT; table++) fill_table(&trial, table);
        for (int i = 0; i < QUERY_COUNT; i++) reduced_count += check_query(&trial);
        arena_reset(&trial.fixture->arena);
    }
    assert_in_range(reduced_count, ROUND_COUNT * QUERY_COUNT * 2 / 3, ROUND_COUNT * QUERY_COUNT);
    buffer_release(&trial.sql);
    assert_int_equal(freshet_close(database, NULL), FRESHET_OK);
}

static void reducers_run_again_and_say_what_they_kept(void **state) {
    static const char *const join =
        "SELECT count(*), min(b.v) FROM a, b WHERE a.k = b.k AND a.v < ";
    Trial trial = {*state};
    Arena *arena = &trial.fixture->arena;
    FreshetDatabase *database;
    FreshetStatement *statement;
    assert_int_equal(freshet_open(NULL, NULL, &database, NULL), FRESHET_OK);
    assert_int_equal(freshet_connect(database, &trial.reducing), FRESHET_OK);
    execute(trial.reducing,
            "CREATE TABLE a AS SELECT i % 10 AS k, i AS v FROM generate_series(0, 9999) i;"
            "CREATE TABLE b AS SELECT i % 10 AS k, i AS v FROM generate_series(0, 49999) i;"
            "SET enable_hashjoin = off; SET enable_nestloop = off; SET enable_mergejoin = off");
    const char *plan =
        answer(&trial, trial.reducing, arena_format(arena, "EXPLAIN ANALYZE %s3", join));
    assert_non_null(strstr(plan, "first sweep: a=3 b=15000"));
    plan = answer(&trial, trial.reducing, arena_format(arena, "EXPLAIN ANALYZE %s0", join));
    assert_non_null(strstr(plan, "a=0)"));
    assert_non_null(strstr(plan, "never executed"));

    assert_int_equal(
        freshet_prepare(trial.reducing, arena_format(arena, "%s$1", join), &statement, NULL),
        FRESHET_OK);
    const int64_t bounds[] = {3, 0, 25, 1};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        assert_int_equal(freshet_bind_int64(statement, 1, bounds[i]), FRESHET_OK);
        assert_int_equal(freshet_step(statement), FRESHET_ROW);
        assert_int_equal(freshet_column_int64(statement, 0), bounds[i] * 5000);
        assert_int_equal(freshet_column_is_null(statement, 1), bounds[i] == 0);
    }
    assert_int_equal(freshet_close(database, NULL), FRESHET_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {UNIT_TEST(reducers_agree_with_joins),
                                       UNIT_TEST(reducers_run_again_and_say_what_they_kept)};
    return UNIT_RUN(tests);
}

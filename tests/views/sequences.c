// views/sequences.c: windows, limits and patterns over partitions that are long enough for a change
// to concern only a part. Column a is the order, b the partition, and c the value.
#include "views/queries.h"

enum { KEY_COUNT = 400 };

static const char sequence_schema[] =
    "CREATE TABLE t0 (a int PRIMARY KEY, b int, c int);"
    "CREATE TABLE t1 (a int, b int, c int);"
    "INSERT INTO t0 SELECT i, i / 7 % 2, i * i / 3 % 5 FROM generate_series(0, 399) g(i) WHERE i % "
    "5 <> 2;"
    "INSERT INTO t1 SELECT nullif(i * 13 % 400 / 2 * 2, 100), i % 2, nullif(i * i / 7 % 6, 5) FROM "
    "generate_series(0, 499) g(i)";

static void add_frame(Generator *generator, const char *total_order) {
    if (generator_pick(generator, 3) == 0) {
        buffer_format(generator->sql, "%s ROWS BETWEEN %s", total_order,
                      ONE_OF(generator, "3 PRECEDING AND CURRENT ROW",
                             "1 PRECEDING AND 4 FOLLOWING", "2 FOLLOWING AND 3 FOLLOWING",
                             "UNBOUNDED PRECEDING AND 2 PRECEDING",
                             "UNBOUNDED PRECEDING AND 1 FOLLOWING"));
        return;
    }
    buffer_print(generator->sql,
                 ONE_OF(generator, "a", "a DESC", "a NULLS FIRST, c", "c", "a RANGE 10 PRECEDING",
                        "a DESC RANGE BETWEEN 5 PRECEDING AND 9 FOLLOWING",
                        "a RANGE BETWEEN UNBOUNDED PRECEDING AND 6 FOLLOWING",
                        "a GROUPS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP",
                        "a GROUPS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING",
                        "a RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"));
}

// Two windows that tell equal rows apart could pair their results either way, unless they share an
// order.
static void add_window(Generator *generator, const char *partition, const char *total_order) {
    uint32_t kind = generator_pick(generator, 4);
    if (kind == 0) {
        buffer_format(generator->sql, "(%s OVER (%s ORDER BY %s",
                      ONE_OF(generator, "row_number()", "lag(c)", "lead(c, 3, -1)",
                             "first_value(c)", "last_value(c)"),
                      partition, total_order);
    } else if (kind == 1) {
        buffer_print(generator->sql, ONE_OF(generator, "(rank()", "(dense_rank()"));
        buffer_format(generator->sql, " OVER (%s ORDER BY %s", partition,
                      ONE_OF(generator, "a", "a / 10 DESC"));
    } else {
        buffer_format(generator->sql, "(%s OVER (%s ORDER BY ",
                      ONE_OF(generator, "sum(c)", "count(c)", "count(*)", "min(c)", "max(a + c)",
                             "avg(c)", "sum(c * 0.5::float8)", "sum(a) FILTER (WHERE c > 1)"),
                      partition);
        add_frame(generator, total_order);
    }
    buffer_print(generator->sql, ") * 6)::int");
}

static const char *pick_pattern(Generator *generator, bool allows_anchors) {
    if (allows_anchors && generator_pick(generator, 8) == 0) return "^ x{3} | y+ $ | z y";
    return ONE_OF(generator, "x y+ z+", "x (y | z)* x", "y{2,3} z?", "x x y? z?", "(y z)+ | x",
                  "x*? z y", "y* z*", "PERMUTE(x, y, z)");
}

static void add_definitions(Generator *generator, bool allows_anchors) {
    buffer_format(generator->sql, " PATTERN (%s)", pick_pattern(generator, allows_anchors));

    buffer_print(generator->sql, ONE_OF(generator, " DEFINE y AS c < PREV(c)",
                                        " DEFINE y AS c <> PREV(c, 3)", " DEFINE y AS sum(c) < 9"));
    buffer_print(generator->sql, ONE_OF(generator, ", z AS c >= PREV(c))", ", z AS NEXT(c, 2) > c)",
                                        ", z AS c > FIRST(c))"));
}

static void generate_pattern_query(Generator *generator, const char *source, const char *partition,
                                   const char *total_order) {
    Buffer *sql = generator->sql;
    const char *skip = ONE_OF(generator, "PAST LAST ROW", "PAST LAST ROW", "TO NEXT ROW");
    uint32_t form = generator_pick(generator, 3);
    if (form == 0) {
        buffer_format(sql,
                      "SELECT a, (count(*) OVER w)::int AS b, last_value(c) OVER w AS c FROM %s "
                      "WINDOW w AS (%s ORDER BY %s ROWS BETWEEN CURRENT ROW AND %s FOLLOWING",
                      source, partition, total_order, ONE_OF(generator, "UNBOUNDED", "4"));
        buffer_format(sql, " AFTER MATCH SKIP %s %s", skip, ONE_OF(generator, "INITIAL", "SEEK"));
    } else {
        buffer_format(sql,
                      "SELECT f AS a, n::int AS b, v::int AS c FROM %s MATCH_RECOGNIZE (%s ORDER "
                      "BY %s MEASURES FIRST(a) AS f, %s AS n,",
                      source, partition, total_order,
                      ONE_OF(generator, "count(*)", "count(*)", "MATCH_NUMBER()"));
        buffer_format(sql, " %s AS v",
                      ONE_OF(generator, "sum(c)", "NEXT(c, 3)", "PREV(FIRST(c), 2)"));
        buffer_format(sql, " %s AFTER MATCH SKIP %s",
                      form == 1 ? "ONE ROW PER MATCH"
                                : ONE_OF(generator, "ALL ROWS PER MATCH",
                                         "ALL ROWS PER MATCH WITH UNMATCHED ROWS"),
                      skip);
    }
    add_definitions(generator, form != 0);
}

static void generate_sequence_query(Generator *generator, uint32_t depth) {
    const char *source = ONE_OF(generator, "t0", "t1", "t1", "(SELECT * FROM t1 WHERE c <> 3)",
                                "(SELECT a / 2 AS a, b, c FROM t0)");
    const char *partition = ONE_OF(generator, "", "PARTITION BY b");
    const char *total_order = ONE_OF(generator, "a, c, b", "a DESC, c, b");
    switch (generator_pick(generator, 10)) {
    case 2:
    case 3:
    case 4:
    case 5: generate_pattern_query(generator, source, partition, total_order); break;
    case 0:
        buffer_format(generator->sql, "SELECT * FROM %s ORDER BY %s", source,
                      ONE_OF(generator, "c, a, b LIMIT 40", "a DESC, b, c LIMIT 20 OFFSET 30",
                             "a / 4 FETCH FIRST 25 ROWS WITH TIES"));
        break;
    case 1:
        buffer_format(generator->sql,
                      "SELECT * FROM %s QUALIFY %s() OVER (%s ORDER BY a / 6) <= 20", source,
                      ONE_OF(generator, "rank", "dense_rank"), partition);
        break;
    default:
        buffer_print(generator->sql, "SELECT a, ");
        add_window(generator, partition, total_order);
        buffer_print(generator->sql, " AS b, ");
        add_window(generator, partition, total_order);
        buffer_format(generator->sql, " AS c FROM %s", source);
    }
}

static void generate_sequence_write(Generator *generator) {
    uint32_t table = generator_pick(generator, 2), key = generator_pick(generator, KEY_COUNT),
             value = generator_pick(generator, 5);
    Buffer *sql = generator->sql;
    switch (generator_pick(generator, 8)) {
    case 0:
        buffer_format(sql, "DELETE FROM t%u WHERE a BETWEEN %u AND %u", table, key, key + value);
        break;
    case 1:
        buffer_format(sql, "UPDATE t%u SET c = %u WHERE a %% 90 = %u", table, value, key % 90);
        break;
    case 2: buffer_format(sql, "UPDATE t%u SET b = 1 - b WHERE a = %u", table, key); break;
    case 3:
        buffer_format(sql, "UPDATE t1 SET a = nullif(%u * %u, 0) WHERE a = %u", value, key % 100,
                      key);
        break;
    case 4:
        buffer_format(sql, "INSERT INTO t1 SELECT * FROM t1 WHERE a BETWEEN %u AND %u + 1", key,
                      key);
        break;
    default:
        buffer_format(sql, "INSERT INTO t%u VALUES (%u, %u, %u) ON CONFLICT DO NOTHING", table,
                      key + 5 * value, generator_pick(generator, 2), generator_pick(generator, 5));
    }
}

const Workload sequence_workload = {sequence_schema, generate_sequence_query,
                                    generate_sequence_write};

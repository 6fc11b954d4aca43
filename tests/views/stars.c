// views/stars.c: one large table beside small ones. Aggregates then move below joins, and a write
// can be large enough to get a plan of its own.
#include "views/queries.h"

static const char star_schema[] =
    "CREATE TABLE t0 (a int PRIMARY KEY, b int, c int);"
    "CREATE TABLE t1 (a int, b int, c int);"
    "CREATE TABLE t2 (a int, b int, c int);"
    "INSERT INTO t0 SELECT i, i % 3, i % 2 FROM generate_series(0, 5) g(i);"
    "INSERT INTO t1 SELECT nullif(i % 9, 8), i / 7 % 4, nullif(i * i % 11, 3) FROM "
    "generate_series(1, 1500) g(i);"
    "INSERT INTO t2 VALUES (0, 1, 1), (0, 2, NULL), (1, 1, 2), (3, 0, 0), (NULL, 0, 0)";

static const char *pick_total(Generator *generator) {
    return ONE_OF(generator, "count(*)", "count(f.c)", "sum(f.c)", "min(f.c)", "max(f.c)",
                  "avg(f.c) * 6", "sum(f.c::float8)", "sum(f.c * 0.5) * 2",
                  "count(*) FILTER (WHERE f.c > 4)", "var_pop(f.c)", "sum(coalesce(f.c, 1))");
}

static void generate_star_query(Generator *generator, uint32_t depth) {
    const char *tables =
        ONE_OF(generator, "t1 f JOIN t0 d ON f.a = d.a", "t1 f LEFT JOIN t2 d ON f.a = d.a",
               "t2 d LEFT JOIN t1 f ON f.a = d.a AND f.b > 0",
               "t1 f JOIN t0 d ON f.a = d.a JOIN t2 e ON f.b = e.a",
               "t1 f JOIN t2 e ON f.b = e.a JOIN t0 d ON e.b = d.a AND f.a <> d.c",
               "t1 f FULL JOIN t0 d ON f.a = d.a");
    if (generator_pick(generator, 4) == 0) {
        buffer_format(
            generator->sql, "SELECT f.a, d.b, %s AS c FROM %s",
            ONE_OF(generator, "f.c", "(rank() OVER (PARTITION BY d.b ORDER BY f.c))::int"), tables);
        return;
    }
    const char *key = ONE_OF(generator, "d.b", "d.c", "d.b + f.b", "f.b", "0");
    buffer_format(generator->sql, "SELECT %s AS a, (%s)::int AS b", key, pick_total(generator));
    buffer_format(generator->sql, ", (%s)::int AS c FROM %s %s", pick_total(generator), tables,
                  key[0] == '0' ? "" : "GROUP BY 1");
}

static void generate_star_write(Generator *generator) {
    uint32_t one = generator_pick(generator, 8), other = generator_pick(generator, 4);
    Buffer *sql = generator->sql;
    switch (generator_pick(generator, 12)) {
    case 0: buffer_format(sql, "UPDATE t1 SET c = (c + %u) %% 11", one); break;
    case 1: buffer_format(sql, "DELETE FROM t1 WHERE a = %u AND c >= %u", one, 3 * other); break;
    case 2: buffer_format(sql, "UPDATE t1 SET a = %u WHERE b = %u AND c = 1", one, other); break;
    case 3: buffer_format(sql, "DELETE FROM t%u WHERE a = %u", 2 * (other % 2), one); break;
    case 4:
    case 5:
        buffer_format(sql, "UPDATE t%u SET b = %u WHERE a = %u", 2 * (one % 2), other, one / 2);
        break;
    default:
        buffer_format(sql, "INSERT INTO t%u VALUES (%u, %u, %u) ON CONFLICT DO NOTHING",
                      generator_pick(generator, 3), one, other, one * other % 13);
    }
}

const Workload star_workload = {star_schema, generate_star_query, generate_star_write};

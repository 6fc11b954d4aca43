#include "views/queries.h"

static const char schema[] =
    "CREATE TABLE t0 (a int PRIMARY KEY, b int, c int);"
    "CREATE TABLE t1 (a int, b int, c int);"
    "CREATE TABLE t2 (a int, b int NOT NULL, c int);"
    "CREATE INDEX ON t2 (b, c DESC);"
    "CREATE TABLE t3 (a int, b int, c int) PARTITION BY RANGE (a);"
    "CREATE TABLE t3_low PARTITION OF t3 FOR VALUES FROM (0) TO (3);"
    "CREATE TABLE t3_rest PARTITION OF t3 DEFAULT PARTITION BY HASH (a);"
    "CREATE TABLE t3_0 PARTITION OF t3_rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);"
    "CREATE TABLE t3_1 PARTITION OF t3_rest FOR VALUES WITH (MODULUS 2, REMAINDER 1);"
    "CREATE INDEX ON t3 (c, a);";

enum { TABLE_COUNT = 4, VALUE_COUNT = 5 };

uint32_t generator_pick(Generator *generator, uint32_t count) {
    return (uint32_t)random_below(&generator->random, count);
}

// What the marks in a template stand for:
//   @L @R  a column of the left or right relation     @l @r  those relations, with their aliases
//   @x @y  their aliases alone                        @J     a condition between the two
//   @F @G  a condition on the left or right           @E     a value of the left's row
//   @A     an aggregate       @W  a window call       @O     an order with no ties but of equal
//   rows
//   @N     a small number     @C  a comparison        @K     a kind of join      @S  a set
//   operation
typedef struct {
    uint32_t left, right, depth;
} Frame;

static void generate_query(Generator *generator, uint32_t depth);

static void add_relation(Generator *generator, uint32_t alias, uint32_t depth) {
    if (depth > 0 && generator_pick(generator, 3) > 0) {
        buffer_print(generator->sql, "(");
        generate_query(generator, depth - 1);
        buffer_print(generator->sql, ")");
    } else if (generator->view_count > 0 && generator_pick(generator, 6) == 0) {
        buffer_format(generator->sql, "v%u", generator_pick(generator, generator->view_count));
    } else {
        buffer_format(generator->sql, "t%u", generator_pick(generator, TABLE_COUNT));
    }
    buffer_format(generator->sql, " r%u", alias);
}

static const char *pick_join_condition(Generator *generator) {
    return ONE_OF(generator, "@L = @R", "@L = @R", "@L = @R", "@L = @R", "@L = @R AND @L = @R",
                  "@L = @R AND @G", "@L = @R AND @F", "@L + 1 = @R % 4",
                  "@L IS NOT DISTINCT FROM @R", "@L = @R AND @L @C @R", "@L @C @R AND @G",
                  "@R BETWEEN @L AND @L + 1", "(@L = @R OR @L = @R)",
                  "coalesce(@L, 0) = coalesce(@R, 1)");
}

static const char *pick_aggregate(Generator *generator) {
    return ONE_OF(
        generator, "count(*)", "count(@L)", "sum(@E)", "min(@L)", "max(@E)", "count(DISTINCT @L)",
        "sum(DISTINCT @L)", "avg(@L) * 6", "sum(@L) FILTER (WHERE @F)", "max(@L) FILTER (WHERE @F)",
        "sum(@L * 0.5::float8) * 2", "bool_and(@F)::int", "bool_or(@F)::int",
        "length(string_agg(@L::text, ',' ORDER BY @O))", "round(var_pop(@L) * 7)", "bit_or(@L)",
        "bit_and(@L - 3)", "bit_xor(@L::smallint)", "bit_xor(DISTINCT @L)",
        "round(var_pop(DISTINCT @L - 2) * 7)", "percentile_disc(0.5) WITHIN GROUP (ORDER BY @L)");
}

static const char *pick_window(Generator *generator) {
    return ONE_OF(
        generator, "row_number() OVER (PARTITION BY @L ORDER BY @O)",
        "row_number() OVER (ORDER BY @O)", "rank() OVER (PARTITION BY @L ORDER BY @L DESC)",
        "dense_rank() OVER (ORDER BY @L)", "sum(@L) OVER (PARTITION BY @L)",
        "sum(@L) OVER (PARTITION BY @L ORDER BY @L)", "lag(@L) OVER (PARTITION BY @L ORDER BY @O)",
        "lead(@L, 2, 0) OVER (ORDER BY @O)", "count(*) OVER ()",
        "count(@L) OVER (ORDER BY @O ROWS UNBOUNDED PRECEDING)",
        "max(@L) OVER (PARTITION BY @L ORDER BY @O ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)",
        "sum(@L) OVER (ORDER BY @O ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)",
        "sum(@L) OVER (ORDER BY @L RANGE BETWEEN 1 PRECEDING AND CURRENT ROW)",
        "ntile(3) OVER (ORDER BY @O)");
}

// Returns the template that the mark stands for.
static const char *expand_mark(Generator *generator, const Frame *frame, char mark) {
    switch (mark) {
    case 'l': add_relation(generator, frame->left, frame->depth); return "";
    case 'r': add_relation(generator, frame->right, frame->depth); return "";
    case 'x': buffer_format(generator->sql, "r%u", frame->left); return "";
    case 'y': buffer_format(generator->sql, "r%u", frame->right); return "";
    case 'L': return ONE_OF(generator, "@x.a", "@x.b", "@x.c");
    case 'R': return ONE_OF(generator, "@y.a", "@y.b", "@y.c");
    case 'N': return ONE_OF(generator, "1", "2", "3");
    case 'C': return ONE_OF(generator, "<", "<=", ">", ">=", "<>", "=");
    case 'K': return ONE_OF(generator, "", "LEFT", "LEFT", "RIGHT", "FULL");
    case 'S':
        return ONE_OF(generator, "UNION ALL", "UNION ALL", "UNION", "EXCEPT", "EXCEPT ALL",
                      "INTERSECT", "INTERSECT ALL");
    case 'F':
        return ONE_OF(generator, "@L @C @N", "@L @C @L", "@L IS NULL", "@L IS NOT NULL",
                      "@L IN (0, 2, 3)");
    case 'G': return ONE_OF(generator, "@R @C @N", "@R @C @R", "@R IS NOT NULL");
    case 'E':
        return ONE_OF(generator, "@L", "@L", "@L % 2", "coalesce(@L, @N)", "(@L + @L) % 5",
                      "CASE WHEN @F THEN @L END");
    case 'O':
        return ONE_OF(generator, "@x.a, @x.b, @x.c", "@x.b DESC, @x.c, @x.a",
                      "@x.c NULLS FIRST, @x.a DESC, @x.b");
    case 'J': return pick_join_condition(generator);
    case 'A': return pick_aggregate(generator);
    default: return pick_window(generator);
    }
}

static void expand(Generator *generator, const Frame *frame, const char *template) {
    for (; *template; template ++) {
        if (*template == '@') {
            expand(generator, frame, expand_mark(generator, frame, *++template));
        } else {
            buffer_append_byte(generator->sql, *template);
        }
    }
}

static const char *const query_templates[] = {
    "SELECT @E AS a, @E AS b, @L AS c FROM @l WHERE @F",
    "SELECT @L AS a, @R AS b, @R AS c FROM @l @K JOIN @r ON @J",
    "SELECT @L AS a, @L AS b, @R AS c FROM @l @K JOIN @r ON @J",
    "SELECT @E AS a, coalesce(@R, @L) AS b, @R AS c FROM @l @K JOIN @r ON @J",
    "SELECT @L AS a, @R AS b, 1 AS c FROM @l @K JOIN @r ON @J WHERE @F OR @G",
    "SELECT a, @x.b, @y.c FROM @l @K JOIN @r USING (a)",
    "SELECT * FROM @l WHERE EXISTS (SELECT 1 FROM @r WHERE @J)",
    "SELECT * FROM @l WHERE NOT EXISTS (SELECT 1 FROM @r WHERE @J)",
    "SELECT * FROM @l WHERE @L NOT IN (SELECT @R FROM @r WHERE @G)",
    "SELECT * FROM @l WHERE @F OR @L IN (SELECT @R FROM @r WHERE @J)",
    "SELECT @x.a, @x.b, (@L @C ALL (SELECT @R FROM @r))::int AS c FROM @l",
    "SELECT @x.a, @x.b, (SELECT count(*)::int FROM @r WHERE @J) AS c FROM @l",
    "SELECT * FROM @l WHERE @L @C (SELECT max(@R) FROM @r WHERE @G)",
    ("SELECT @x.a, s.b, s.c FROM @l LEFT JOIN LATERAL (SELECT * FROM @r WHERE @J ORDER BY 2, 3, 1 "
     "LIMIT @N) s ON true"),
    "SELECT @E AS a, (@A)::int AS b, (@A)::int AS c FROM @l GROUP BY 1",
    "SELECT @L AS a, @L AS b, (@A)::int AS c FROM @l GROUP BY 1, 2 HAVING count(*) @C @N",
    "SELECT (@A)::int AS a, (@A)::int AS b, (@A)::int AS c FROM @l",
    "SELECT @R AS a, (@A)::int AS b, (@A)::int AS c FROM @l @K JOIN @r ON @J GROUP BY 1",
    "SELECT a, b, (@A)::int AS c FROM @l GROUP BY ROLLUP (a, b)",
    "SELECT DISTINCT @L AS a, @E AS b, 0 AS c FROM @l",
    "SELECT DISTINCT ON (b) * FROM @l ORDER BY b, c DESC, a",
    "SELECT @L AS a, @L AS b, @L AS c FROM @l @S SELECT @R, @R, @R FROM @r",
    "SELECT * FROM @l @S SELECT * FROM @r",
    "SELECT * FROM @l ORDER BY @O LIMIT @N",
    "SELECT * FROM @l ORDER BY @O LIMIT @N OFFSET @N",
    "SELECT * FROM @l ORDER BY @L FETCH FIRST @N ROWS WITH TIES",
    "SELECT a, b, (@W)::int AS c FROM @l",
    "SELECT a, c AS b, (@W)::int AS c FROM @l",
    "SELECT * FROM @l QUALIFY row_number() OVER (PARTITION BY @L ORDER BY @O) <= @N",
    "SELECT * FROM @l QUALIFY rank() OVER (PARTITION BY @L ORDER BY @L) <= @N",
    ("WITH shared AS (SELECT * FROM @r) SELECT @x.a, @y.b, @y.c FROM shared @x @K JOIN shared @y "
     "ON "
     "@J"),
    "SELECT @x.a, @x.b, g AS c FROM @l, generate_series(1, @L % 3) g",
    ("WITH RECURSIVE walk(a, b, c) AS (SELECT * FROM @l UNION SELECT w.a, @R, w.c FROM walk w JOIN "
     "@r ON w.b = @R) SELECT * FROM walk"),
};

static void generate_query(Generator *generator, uint32_t depth) {
    Frame frame = {generator->alias_count, generator->alias_count + 1, depth};
    generator->alias_count += 2;
    // Joins are where deltas go wrong, so the first few templates count twice.
    uint32_t choice =
        generator_pick(generator, COUNT_OF(query_templates) + 8) % COUNT_OF(query_templates);
    expand(generator, &frame, query_templates[choice]);
}

static void add_value(Generator *generator, bool may_be_null) {
    uint32_t value = generator_pick(generator, VALUE_COUNT + may_be_null);
    if (value == VALUE_COUNT) {
        buffer_print(generator->sql, "NULL");
    } else {
        buffer_format(generator->sql, "%u", value);
    }
}

static void generate_insert(Generator *generator, uint32_t table) {
    buffer_format(generator->sql, "INSERT INTO t%u VALUES ", table);
    for (uint32_t rows = 1 + generator_pick(generator, 3); rows > 0; rows--) {
        for (uint32_t column = 0; column < 3; column++) {
            buffer_print(generator->sql, column ? ", " : "(");
            add_value(generator, !(table == 0 && column == 0) && !(table == 2 && column == 1));
        }
        buffer_print(generator->sql, rows > 1 ? "), " : ")");
    }
    if (table == 0) buffer_print(generator->sql, " ON CONFLICT DO NOTHING");
}

static void generate_write(Generator *generator) {
    uint32_t table = generator_pick(generator, TABLE_COUNT), kind = generator_pick(generator, 20);
    Frame frame = {0, 1};
    if (kind < 10) {
        generate_insert(generator, table);
    } else if (kind < 14) {
        buffer_format(generator->sql, "UPDATE t%u r0 SET ", table);
        expand(generator, &frame,
               table == 0 ? "c = @E"
                          : ONE_OF(generator, "a = @E", "c = @E", "b = @N", "a = c, c = a"));
        expand(generator, &frame, " WHERE @F");
    } else if (kind < 17) {
        buffer_format(generator->sql, "DELETE FROM t%u r0", table);
        expand(generator, &frame, " WHERE @F AND @F");
    } else if (kind < 19 || generator_pick(generator, 3) > 0) {
        // One statement that changes two tables.
        buffer_format(generator->sql, "WITH moved AS (DELETE FROM t%u r0", table);
        expand(generator, &frame, " WHERE @F AND @F RETURNING *) ");
        buffer_format(generator->sql, "INSERT INTO t%u SELECT b, coalesce(c, 0), a FROM moved",
                      1 + generator_pick(generator, 3));
    } else {
        buffer_format(generator->sql, "TRUNCATE t%u", table);
    }
}

const Workload relational_workload = {schema, generate_query, generate_write};

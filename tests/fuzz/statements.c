// SQL, and the clauses of MATCH_RECOGNIZE, from parsing through to running.
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"

static bool run_between(const char *before, Text input, const char *after) {
    FreshetDatabase *database;
    FreshetConnection *connection;
    char *sql;
    fuzz_require(fuzz_open(NULL, &database, &connection), "opening");
    fuzz_require(freshet_confine(connection, (const char *[]){NULL}) == FRESHET_OK, "confining");
    fuzz_require(asprintf(&sql, "%s%.*s%s", before, TEXT_ARGUMENTS(input), after) >= 0, "memory");
    bool is_taken = fuzz_run_sql(connection, sql);
    free(sql);
    freshet_close(database, NULL);
    return is_taken;
}

static bool run_sql(Text input) { return run_between("", input, ""); }

static void make_sql_seeds(SeedSink *sink, void *user) {
    static const char *const seeds[] = {
        "SELECT a + 1, -c * 2e3, b LIKE E'%\\n' ESCAPE '!', U&'\\00e9', $$x$$, 0x1F, h[1], j -> "
        "'k', "
        "CASE WHEN f THEN d END, CAST(e AS numeric(5,1)), g AT TIME ZONE 'UTC' - x /* c */ FROM t",
        "SELECT k, count(*) FILTER (WHERE f), string_agg(DISTINCT b, ',' ORDER BY b) FROM t "
        "FULL JOIN s USING (a) GROUP BY ROLLUP (k) HAVING max(c) > 0 ORDER BY 1 DESC NULLS LAST "
        "LIMIT 5",
        "SELECT sum(c) OVER (PARTITION BY f ORDER BY a ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING "
        "EXCLUDE TIES), lag(b, 2) OVER w FROM t WINDOW w AS (ORDER BY d) QUALIFY rank() OVER w < 4",
        "WITH RECURSIVE r (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM r WHERE n < 9) SELECT n "
        "FROM r "
        "WHERE n NOT IN (SELECT a FROM s) OR EXISTS (SELECT FROM t WHERE a = n) EXCEPT SELECT 3",
        "SELECT * FROM t, LATERAL unnest(h) WITH ORDINALITY n WHERE (a, c) > ALL (SELECT a, 1 FROM "
        "s)",
        "SELECT to_char(g, 'YYYY-MM-DD HH24'), substring(b FROM '(.)$'), format('%5s %I', a, b), "
        "lpad(b, 9, '.'), date_trunc('week', d), extract(epoch FROM x), round(w / 3, 2), "
        "'{1,2}'::int[], "
        "INTERVAL '1 year 2:03', to_date('2024 02', 'YYYY MM'), '{\"a\": 1e2}'::jsonb #>> '{a}' "
        "FROM t",
        "BEGIN; INSERT INTO t (a, b) VALUES (1, 'z') ON CONFLICT (a) DO UPDATE SET b = excluded.b "
        "RETURNING *; SAVEPOINT p; UPDATE t SET c = c + 1 FROM s WHERE s.a = t.a; DELETE FROM s; "
        "ROLLBACK TO p; COMMIT; TABLE v",
        "CREATE TABLE p (a int CHECK (a > 0) REFERENCES t, b text DEFAULT 'x') PARTITION BY RANGE "
        "(a); "
        "CREATE TABLE q PARTITION OF p FOR VALUES FROM (1) TO (9); INSERT INTO p VALUES (2); "
        "CREATE UNIQUE INDEX ON t (lower(b), a); ALTER TABLE s ADD z int; DROP TABLE s CASCADE",
        "CREATE MATERIALIZED VIEW m AS SELECT f, min(b), count(k) FROM t LEFT JOIN s ON s.a = t.a "
        "GROUP BY f;"
        "UPDATE s SET a = 2; TRUNCATE s; SUBSCRIBE m; EXPLAIN ANALYZE SELECT * FROM m",
        "PREPARE p (int) AS SELECT $1; EXECUTE p (2); SET timezone = '+02'; SHOW ALL; ANALYZE t; "
        "COPY t (a, h) TO STDOUT (FORMAT csv, HEADER); SELECT relname FROM pg_class",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++) sink(user, text_of(seeds[i]));
}

static bool run_pattern(Text input) {
    return run_between("SELECT * FROM t MATCH_RECOGNIZE (PARTITION BY f ORDER BY a ", input, ")");
}

static void make_pattern_seeds(SeedSink *sink, void *user) {
    static const char *const seeds[] = {
        "MEASURES FIRST(p.a) AS n, count(q.*) AS m ONE ROW PER MATCH AFTER MATCH SKIP TO LAST q "
        "PATTERN (p q+ r?) DEFINE q AS c > PREV(c), r AS c < avg(q.c)",
        "MEASURES CLASSIFIER() AS k, MATCH_NUMBER() AS n, FINAL sum(y.c) AS m ALL ROWS PER MATCH "
        "AFTER MATCH SKIP TO NEXT ROW PATTERN (^ (p | q){1,3}? {- r* -} PERMUTE(p, q) $ | ()) "
        "SUBSET y = (p, q) DEFINE p AS NEXT(LAST(a, 1), 2) > 1, q AS b <> ''",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++) sink(user, text_of(seeds[i]));
}

const FuzzTarget sql_target = {"sql", run_sql, make_sql_seeds};
const FuzzTarget pattern_target = {"pattern", run_pattern, make_pattern_seeds};

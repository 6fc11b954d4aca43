"""Random changes of a schema, among writes. Where Freshet has a materialized view, PostgreSQL has
a plain one, so the two must always show the same rows."""

import random

TABLES = ["t0", "t1", "t2", "t3", "p0", "p1"]
VIEWS = ["v0", "v1", "v2", "v3"]
COLUMNS = "(a int NOT NULL, b int, c int)"
BOUNDS = [*(f"FOR VALUES FROM ({low}) TO ({low + 3})" for low in (0, 3, 6)), "DEFAULT"]
QUERIES = [
    "SELECT a, b, c FROM {x} WHERE b > 1",
    "SELECT a, count(*)::int AS b, max(c) AS c FROM {x} GROUP BY a",
    "SELECT x.a, y.b, y.c FROM {x} x LEFT JOIN {y} y ON y.a = x.b",
    "SELECT x.a, y.b, x.c FROM {x} x FULL JOIN {y} y ON y.c = x.c",
    "SELECT x.b AS a, sum(y.c)::int AS b, min(x.c) AS c FROM {x} x JOIN {y} y USING (a) GROUP BY 1",
    "SELECT a, b, c FROM {x} x WHERE NOT EXISTS (SELECT FROM {y} y WHERE y.b = x.a)",
    "SELECT a, b, c FROM {x} UNION ALL SELECT a, c, b FROM {y}",
    "SELECT DISTINCT a, b, (rank() OVER (PARTITION BY b ORDER BY c))::int AS c FROM {x}",
    "SELECT x.a, x.b, 0 AS c FROM {x} x LEFT JOIN {y} y ON y.a = x.a WHERE x.c IS NOT NULL",
]
WRITES = [
    "INSERT INTO {t} (a, b, c) VALUES ({n}, {v}, {w})",
    "INSERT INTO {t} (a, b, c) SELECT i, (i + {n}) % 4, {v} FROM generate_series({n}, {n} + 2) i",
    "INSERT INTO {t} (a, b, c) VALUES ({n}, {v}, {w}) ON CONFLICT DO NOTHING",
    "INSERT INTO {t} (a, b) VALUES ({n}, {v}) ON CONFLICT (a) DO UPDATE SET c = excluded.b",
    "UPDATE {t} SET {column} = {v} WHERE {other} = {n}",
    "DELETE FROM {t} WHERE {column} = {n}",
    "DELETE FROM {t} x USING {u} y WHERE x.a = y.b AND y.c = {n}",
]
DEFINITIONS = [
    "CREATE TABLE {leaf} PARTITION OF {parent} {bound}",
    "ALTER TABLE {parent} ATTACH PARTITION {t} {bound}",
    "ALTER TABLE {parent} ATTACH PARTITION {leaf} {bound}",
    "ALTER TABLE {parent} DETACH PARTITION {t}",
    "DROP TABLE {leaf}",
    "DROP TABLE {t} CASCADE",
    "TRUNCATE {t}",
    "TRUNCATE {t} CASCADE",
    "CREATE INDEX i{k} ON {t} ({column}, {other})",
    "CREATE UNIQUE INDEX i{k} ON {t} (a)",
    "DROP INDEX i{k}",
    "ALTER TABLE {t} ADD CONSTRAINT u{k} UNIQUE (a)",
    "ALTER TABLE {t} ADD CONSTRAINT c{k}_{t} CHECK ({column} <> {n})",
    "ALTER TABLE {t} ADD CONSTRAINT f{k}_{t} FOREIGN KEY (b) REFERENCES {leaf} (a) {action}",
    "ALTER TABLE {t} DROP CONSTRAINT c{k}_{t}",
    "ALTER TABLE {t} DROP CONSTRAINT f{k}_{t}",
    "ALTER TABLE {t} ALTER c SET NOT NULL",
    "ALTER TABLE {leaf} ALTER c DROP NOT NULL",
    "ALTER TABLE {t} ADD d int DEFAULT {n}; ALTER TABLE {t} DROP d",
    "ALTER TABLE {t} RENAME b TO z; ALTER TABLE {t} RENAME c TO b; ALTER TABLE {t} RENAME z TO c;"
    "DELETE FROM {t} WHERE b = {n};"
    "ALTER TABLE {t} RENAME b TO z; ALTER TABLE {t} RENAME c TO b; ALTER TABLE {t} RENAME z TO c",
    "ALTER TABLE t0 RENAME TO z; ALTER TABLE t1 RENAME TO t0; ALTER TABLE z RENAME TO t1",
    "DROP MATERIALIZED VIEW {view} CASCADE",
]
FRAMES = [
    "BEGIN; {0}; {1}; {2}; COMMIT",
    "BEGIN; {0}; {1}; {2}; ROLLBACK",
    "BEGIN; {0}; SAVEPOINT s; {1}; ROLLBACK TO s; {2}; COMMIT",
]


def for_postgresql(sql):
    return sql.replace("MATERIALIZED VIEW", "VIEW")


class Migrations:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def fill(self, template):
        pick, values = self.random.choice, ["NULL::int", *range(6)]
        return template.format(
            t=pick(TABLES),
            u=pick(TABLES),
            x=pick(TABLES + VIEWS[:2]),
            y=pick(TABLES + VIEWS[:1]),
            leaf=pick(TABLES[:4]),
            parent=pick(TABLES[4:]),
            view=pick(VIEWS),
            bound=pick(BOUNDS),
            column=pick("abc"),
            other=pick("abc"),
            action=pick(["ON DELETE CASCADE", "ON DELETE SET NULL", ""]),
            n=self.random.randrange(9),
            k=self.random.randrange(3),
            v=pick(values),
            w=pick(values),
        )

    def statement(self):
        kinds = [
            WRITES,
            DEFINITIONS,
            [f"CREATE MATERIALIZED VIEW {{view}} AS {query}" for query in QUERIES],
            [
                f"CREATE TABLE {{leaf}} {COLUMNS}",
                f"CREATE TABLE {{parent}} {COLUMNS} PARTITION BY RANGE (a)",
            ],
        ]
        return self.fill(self.random.choice(self.random.choices(kinds, [8, 10, 3, 3])[0]))

    def transaction(self, is_accepted):
        """Of statements that would each succeed now, so that most get to their end."""
        statements = []
        while len(statements) < 3:
            if is_accepted(sql := self.statement()):
                statements.append(sql)
        return self.random.choice(FRAMES).format(*statements)

"""Random statements whose answers SQL defines, so that any two engines must agree on them."""

import random
from dataclasses import dataclass, replace

TYPES = {"int": "I", "text": "T", "bool": "T", "numeric": "R"}
TABLES = {
    "a": ("id int PRIMARY KEY, x int, y int, s text, n numeric(6,2)", ""),
    "b": ("id int PRIMARY KEY, x int NOT NULL, y int, s text, n numeric(6,2)", ""),
    "c": ("id int, x bigint, y smallint, s varchar(4), n numeric(8,1)", "DISTRIBUTED BY (x)"),
    "p": ("id int NOT NULL, x int, y int, s text, n numeric(6,2)", ""),
    "e": ("id int PRIMARY KEY, x int, y int, s text, n numeric(6,2)", "DISTRIBUTED REPLICATED"),
}
COLUMNS = [("id", "int"), ("x", "int"), ("y", "int"), ("s", "text"), ("n", "numeric")]
WORDS = ["a", "b", "ab", "ba", "abc", "B"]
COMPARISONS = ["=", "=", "=", "<>", "<", "<=", ">", ">="]


@dataclass(frozen=True)
class Scope:
    """The values in sight, as (SQL, type), and how much deeper queries may nest."""

    own: tuple = ()
    outer: tuple = ()
    ctes: tuple = ()
    depth: int = 2

    def nested(self):
        return Scope((), self.own + self.outer, self.ctes, self.depth - 1)


class Generator:
    def __init__(self, seed, scale):
        self.scale = scale
        self.random = random.Random(seed)
        self.name_count = 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def name(self, stem):
        self.name_count += 1
        return f"{stem}{self.name_count}"

    def literal(self, kind, null_share=0.04):
        if self.chance(null_share):
            return f"NULL::{kind}"
        if kind == "int":
            return str(self.random.randint(0, 6 * self.pick(1, self.scale, self.scale, self.scale)))
        if kind == "numeric":
            return str(self.random.randint(0, 12) / 2)
        return f"'{self.pick(*WORDS)}'::text" if kind == "text" else self.pick("true", "false")

    def row(self, key):
        values = [self.literal(kind, 0.15) for _, kind in COLUMNS[2:]]
        return f"({key}, {self.literal('int', 0)}, {', '.join(values)})"

    def schema(self):
        """Yields each statement, and what only Freshet adds to it."""
        for table, (columns, placement) in TABLES.items():
            partitioning = " PARTITION BY RANGE (id)" if table == "p" else ""
            yield f"CREATE TABLE {table} ({columns}){partitioning}", placement
        yield "CREATE TABLE p_low PARTITION OF p FOR VALUES FROM (0) TO (3)", ""
        yield "CREATE TABLE p_high PARTITION OF p FOR VALUES FROM (3) TO (6)", ""
        yield "CREATE TABLE p_rest PARTITION OF p DEFAULT", ""
        for index in ("a (x, y)", "b (y DESC)", "b (s) WHERE x > 2", "p (x)", "p (id, y)"):
            yield f"CREATE INDEX ON {index}", ""
        for table in "abcp":
            keys = self.random.sample(
                range(14 * self.scale), self.random.randint(4, 12) * self.scale
            )
            keys = [key // 2 for key in keys] if table in "cp" else keys
            yield f"INSERT INTO {table} VALUES {', '.join(map(self.row, keys))}", ""
        yield "UPDATE a SET x = NULL WHERE id % 4 = 1", ""
        if self.chance(0.5):
            yield "ANALYZE", ""

    def column(self, scope, kind):
        pool = scope.outer if scope.outer and self.chance(0.25) else scope.own or scope.outer
        names = [name for name, its_kind in pool if its_kind == kind]
        return self.pick(*names) if names else self.literal(kind)

    def value(self, scope, kind, size=2):
        if kind == "bool":
            return f"({self.condition(scope, size)})"
        if size == 0 or self.chance(0.55):
            return self.column(scope, kind) if self.chance(0.85) else self.literal(kind)
        if scope.depth > 0 and self.chance(0.25):
            return self.scalar_subquery(scope, kind)
        left, right = self.value(scope, kind, size - 1), self.value(scope, kind, size - 1)
        if self.chance(0.2):
            return f"CASE WHEN {self.condition(scope, size - 1)} THEN {left} ELSE {right} END"
        if self.chance(0.4):
            return f"{self.pick('coalesce', 'nullif', 'least', 'greatest')}({left}, {right})"
        if kind == "text":
            return f"({left} || {right})"
        if kind == "int" and self.chance(0.2):
            return f"({left} {self.pick('/', '%')} nullif({right}, 0))"
        return f"({left} {self.pick('+', '-')} {right})"

    def condition(self, scope, size=2):
        if size > 0 and self.chance(0.3):
            left, right = self.condition(scope, size - 1), self.condition(scope, size - 1)
            joined = f"({left} {self.pick('AND', 'AND', 'OR')} {right})"
            return self.pick(joined, joined, joined, f"NOT {joined}", f"({joined} IS NOT TRUE)")
        if size > 0 and scope.depth > 0 and self.chance(0.35):
            return self.subquery_test(scope)
        kind = self.pick("int", "int", "int", "int", "text", "numeric")
        a, b, c, d = (self.value(scope, kind, max(size - 1, 0)) for _ in range(4))
        negation = self.pick("", "NOT ")
        if self.chance(0.6):
            return f"{a} {self.pick(*COMPARISONS)} {self.pick(b, b, self.literal(kind))}"
        return self.pick(
            f"{a} IS {negation}NULL",
            f"{a} IS {negation}DISTINCT FROM {b}",
            f"{a} {negation}BETWEEN {b} AND {c}",
            f"{a} {negation}IN ({self.literal(kind)}, {self.literal(kind)}, {b})",
            f"({a}, {b}) {self.pick(*COMPARISONS)} ({c}, {d})",
        )

    def subquery_test(self, scope):
        kinds = [self.pick("int", "int", "text") for _ in range(self.pick(1, 1, 1, 2))]
        query = self.query(scope.nested(), kinds)
        left = ", ".join(self.value(scope, kind, 0) for kind in kinds)
        return self.pick(
            f"{self.pick('', 'NOT ')}EXISTS ({query})",
            f"({left}) {self.pick('', 'NOT ')}IN ({query})",
            f"({left}) {self.pick(*COMPARISONS)} {self.pick('ANY', 'ALL')} ({query})",
        )

    def scalar_subquery(self, scope, kind):
        if self.chance(0.3):
            query = self.query(scope.nested(), [kind])
            return f"(SELECT * FROM ({query}) AS one ORDER BY 1 LIMIT 1)"
        source, inner = self.source(scope.nested())
        return f"(SELECT {self.aggregate(inner, kind)} {source})"

    def aggregate(self, scope, kind, is_windowed=False):
        """It reads no outer column, which could make it the outer query's."""
        scope = Scope(scope.own, depth=0)
        value = self.value(scope, kind, 1)
        distinct = "DISTINCT " if not is_windowed and self.chance(0.2) else ""
        calls = {
            "bool": [f"bool_and({value})", f"bool_or({value})"],
            "int": ["count(*)", f"count({distinct}{value})", f"sum({distinct}{value}::int)"],
            "numeric": [f"sum({distinct}{value})"],
            "text": [] if is_windowed else [f"string_agg({value}, ',' ORDER BY {value})"],
        }[kind] + ([] if kind == "bool" else [f"min({value})", f"max({value})"])
        if not is_windowed:
            order = f"ORDER BY {value} {self.direction()}"
            calls.append(f"percentile_disc({self.pick(0, 0.3, 0.5, 1)}) WITHIN GROUP ({order})")
        call = self.pick(*calls)
        return f"{call} FILTER (WHERE {self.condition(scope, 0)})" if self.chance(0.15) else call

    def window(self, scope, kind):
        """No ROWS frame is used, since the order among peers is not defined."""
        flat = replace(scope, depth=0)
        partition = f"PARTITION BY {self.value(flat, 'int', 1)}" if self.chance(0.6) else ""
        order = f"ORDER BY {self.value(flat, 'int', 1)} {self.direction()}"
        if kind == "int" and self.chance(0.3):
            return f"{self.pick('rank', 'dense_rank')}() OVER ({partition} {order})"
        start = self.pick("UNBOUNDED PRECEDING", "2 PRECEDING", "CURRENT ROW")
        end = self.pick("UNBOUNDED FOLLOWING", "1 FOLLOWING", "CURRENT ROW")
        exclusion = self.pick("", "", "EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES")
        frame = f"{self.pick('RANGE', 'GROUPS')} BETWEEN {start} AND {end} {exclusion}"
        ordering = self.pick("", order, f"{order} {frame}")
        return f"{self.aggregate(flat, kind, True)} OVER ({partition} {ordering})"

    def direction(self):
        return self.pick("", "", "DESC", "NULLS FIRST", "DESC NULLS LAST")

    def kinds(self):
        more = [self.pick("int", "int", *TYPES) for _ in range(self.random.randint(0, 2))]
        return ["int", *more]

    def item(self, scope, left=()):
        """One item of FROM, and its columns. It may be lateral to those of `left`."""
        alias = self.name("t")
        lateral = Scope((), left + scope.outer, scope.ctes, scope.depth - 1)
        if scope.depth > 0 and self.chance(0.3):
            kinds = self.kinds()
            sql = f"{'LATERAL ' if left else ''}({self.query(lateral, kinds)})"
        elif self.chance(0.05):
            kinds = ["int"]
            sql = f"generate_series(1, least({self.column(lateral, 'int')}::int, 4))"
        elif scope.ctes and self.chance(0.5):
            sql, kinds = self.pick(*scope.ctes)
        else:
            table = self.pick(*"aaabbbccppe")
            return f"{table} AS {alias}", tuple((f"{alias}.{n}", kind) for n, kind in COLUMNS)
        names = [f"c{i}" for i in range(len(kinds))]
        columns = tuple((f"{alias}.{n}", kind) for n, kind in zip(names, kinds, strict=True))
        return f"{sql} AS {alias} ({', '.join(names)})", columns

    def joins(self, scope, count):
        if count == 1:
            return self.item(scope)
        left_count = self.random.randint(1, count - 1)
        left, left_columns = self.joins(scope, left_count)
        kind = self.pick("", "", "LEFT", "LEFT", "RIGHT", "FULL", "CROSS")
        if count - left_count == 1 and kind not in ("RIGHT", "FULL") and self.chance(0.5):
            right, right_columns = self.item(scope, left_columns)
        else:
            right, right_columns = self.joins(scope, count - left_count)
        columns = left_columns + right_columns
        if kind == "CROSS":
            return f"({left} CROSS JOIN {right})", columns
        keys = [self.column(Scope(side), "int") for side in (left_columns, right_columns)]
        tests = [" = ".join(keys)] if kind == "FULL" or self.chance(0.7) else []
        if kind != "FULL" and self.chance(0.15 if tests else 0.6):
            tests.append(self.searchable(left_columns, right_columns))
        if not tests or self.chance(0.35):
            depth = 0 if kind == "FULL" else scope.depth
            tests.append(self.condition(replace(scope, own=columns, depth=depth), 1))
        return f"({left} {kind} JOIN {right} ON {' AND '.join(tests)})", columns

    def searchable(self, *sides):
        """A join condition with no key: a band, an overlap, or a choice of keys."""
        is_choice = self.chance(0.4)
        operators = ("=", "IS NOT DISTINCT FROM") if is_choice else ("<", "<=", ">", ">=")
        tests = []
        for _ in range(self.random.randint(1, 3)):
            left, right = (self.column(Scope(side), "int") for side in sides)
            tests.append(f"{left} {self.pick(*operators)} {right}{self.pick('', '', ' + 2')}")
        return f"({(' OR ' if is_choice else ' AND ').join(tests)})"

    def source(self, scope):
        count = self.pick(1, 1, 2, 2, 3, 4) if scope.depth >= 2 else self.pick(1, 1, 1, 2)
        sql, columns = self.joins(scope, count)
        scope = replace(scope, own=columns)
        tests = [self.condition(scope)] if self.chance(0.5) else []
        if scope.outer and self.chance(0.6):
            own, outer = self.column(Scope(columns), "int"), self.column(Scope(scope.outer), "int")
            tests.append(f"{own} {self.pick(*COMPARISONS)} {outer}")
        return f"FROM {sql}" + (f" WHERE {' AND '.join(tests)}" if tests else ""), scope

    def grouping(self, scope):
        """A GROUP BY clause, and what can be read above it."""
        keys = self.random.sample(scope.own, min(self.pick(0, 1, 1, 2), len(scope.own)))
        names = ", ".join(name for name, _ in keys)
        sets = self.pick(names, names, names, f"ROLLUP ({names})", f"CUBE ({names})")
        aggregates = [(self.aggregate(scope, kind), kind) for kind in ("int", *self.kinds())]
        if keys and sets != names:
            aggregates.append((f"GROUPING({names})", "int"))
        grouped = replace(scope, own=tuple(keys + aggregates), depth=0)
        having = f" HAVING {self.condition(grouped, 1)}" if self.chance(0.3) else ""
        return f" GROUP BY {sets if keys else '()'}{having}", grouped

    def select(self, scope, kinds):
        source, scope = self.source(scope)
        is_grouped = self.chance(0.3)
        if is_grouped:
            clause, scope = self.grouping(scope)
            source += clause
        outputs = [
            self.window(scope, kind) if self.chance(0.1) else self.value(scope, kind)
            for kind in kinds
        ]
        if len(kinds) > 1 and self.chance(0.05):
            return f"SELECT DISTINCT ON (1) {', '.join(outputs)} {source} {self.order(kinds)}"
        return f"SELECT {'DISTINCT ' if self.chance(0.15) else ''}{', '.join(outputs)} {source}"

    def order(self, kinds):
        return "ORDER BY " + ", ".join(f"{i + 1} {self.direction()}" for i in range(len(kinds)))

    def with_clause(self, scope):
        name, kinds = self.name("w"), self.kinds()
        inner = replace(scope, depth=scope.depth - 1)
        if self.chance(0.25):
            kinds = ["int", "int"]
            body = (
                f"RECURSIVE {name} (k, round) AS (SELECT k::int, 0 FROM"
                f" ({self.query(inner, ['int'])}) AS seed (k) UNION {self.pick('', 'ALL')}"
                f" SELECT y, round + 1 FROM {name} JOIN a ON id = k WHERE round < 3)"
            )
        else:
            hint = self.pick("", "", "MATERIALIZED", "NOT MATERIALIZED")
            body = f"{name} AS {hint} ({self.query(inner, kinds)})"
        return f"WITH {body} ", replace(scope, ctes=(*scope.ctes, (name, tuple(kinds))))

    def query(self, scope, kinds):
        prefix = ""
        if scope.depth > 0 and self.chance(0.1):
            prefix, scope = self.with_clause(scope)
        sql = self.select(scope, kinds)
        if self.chance(0.04):
            flat = replace(scope, depth=0)
            rows = (", ".join(self.value(flat, kind, 1) for kind in kinds) for _ in range(3))
            sql = "VALUES " + ", ".join(f"({row})" for row in rows)
        if self.chance(0.12):
            operation = f"{self.pick('UNION', 'INTERSECT', 'EXCEPT')} {self.pick('', 'ALL')}"
            sql = f"({sql}) {operation} ({self.select(scope, kinds)})"
        if self.chance(0.12):
            limit = f"LIMIT {self.random.randint(0, 5)} {self.pick('', '', 'OFFSET 1')}"
            sql = f"SELECT * FROM ({sql}) AS cut {self.order(kinds)} {limit}"
        return prefix + sql

    def read(self):
        """A query, the letters of its types, and whether its order is defined."""
        kinds = self.kinds()
        sql, is_ordered = self.query(Scope(), kinds), self.chance(0.3)
        if is_ordered:
            sql = f"SELECT * FROM ({sql}) AS sorted {self.order(kinds)}"
        return sql, "".join(TYPES[kind] for kind in kinds), is_ordered

    def write(self):
        """A statement that changes a table, and that table's name."""
        table = self.pick(*"abcp")
        scope = Scope(tuple((f"{table}.{name}", kind) for name, kind in COLUMNS), depth=1)
        test, value = self.condition(scope), f"({self.value(scope, 'int')} % 7)"
        rows = ", ".join(map(self.row, self.random.sample(range(14), 3)))
        upsert = f" ON CONFLICT (id) DO UPDATE SET y = {value}, s = excluded.s WHERE {test}"
        changed = "id" if table == "p" else "y"
        return table, self.pick(
            f"UPDATE {table} SET {changed} = coalesce({value}, 1) WHERE {test}",
            f"UPDATE {table} SET y = {value} FROM b AS o WHERE o.x = {table}.x AND {test}",
            f"DELETE FROM {table} WHERE {test} AND x = {self.literal('int')}",
            f"INSERT INTO {table} VALUES {rows}{upsert if table in 'ab' else ''}",
        )

"""How long planning takes: for a point lookup, the Join Order Benchmark, and very wide joins."""

from contextlib import closing
from statistics import fmean

from harness import Bench
from harness.engines import DuckDB, Engine, Freshet
from harness.postgres import PostgreSQL
from harness.queries import best_run, loaded_engines

ACCOUNTS = """
CREATE TABLE accounts (id int PRIMARY KEY, owner text, balance int);
INSERT INTO accounts SELECT i, i::text, i % 1000 FROM generate_series(1, 100000) i;
ANALYZE
"""
LOOKUPS = 2000
WIDE_TABLES = 100


def lookup_microseconds(engine: Engine) -> float:
    """The planning time that the engine reports itself, so that no round trip counts."""
    with closing(engine):
        engine.run(ACCOUNTS)
        summaries = [
            engine.query(f"EXPLAIN (SUMMARY) SELECT balance FROM accounts WHERE id = {key}")[-1][0]
            for key in range(LOOKUPS)
        ]
    times = sorted(float(summary.split()[2]) for summary in summaries)
    return 1000 * fmean(times[: LOOKUPS * 9 // 10])


def plan_lookups(bench: Bench) -> None:
    ours = lookup_microseconds(Freshet(bench))
    peer = None if bench.is_alone else PostgreSQL()
    table = bench.report.table("Planning a point lookup", peer.name if peer else "", "us")
    table.add("lookup", ours, lookup_microseconds(peer) if peer else None)


def wide_joins() -> dict[str, str]:
    tables = ", ".join(f"wide{i}" for i in range(WIDE_TABLES))
    shapes = {
        "chain": [f"wide{i - 1}.next = wide{i}.id" for i in range(1, WIDE_TABLES)],
        "tree": [f"wide{i // 3}.id = wide{i}.next" for i in range(1, WIDE_TABLES)],
        "clique": [f"wide0.id = wide{i}.id" for i in range(1, WIDE_TABLES)],
    }
    return {
        shape: f"SELECT wide0.id, wide50.next FROM {tables} WHERE {' AND '.join(conditions)}"
        for shape, conditions in shapes.items()
    }


def plan_joins(bench: Bench) -> None:
    sql, scale = bench.borrowed_sql("job"), bench.scale or 0.25
    schema = (sql / "schema.sql").read_text()
    with loaded_engines(bench, schema, bench.generated_data("job", scale)) as engines:
        queries = [f"EXPLAIN {file.read_text()}" for file in sql.glob("[0-9]*.sql")]
        ours, *peers = ([best_run(bench, each, query)[0] for query in queries] for each in engines)
    table = bench.report.table("Parsing and planning the Join Order Benchmark", DuckDB.name)
    table.add(f"total of {len(queries)}", sum(ours), sum(peers[0]) if peers else None)
    table.add("slowest", max(ours), max(peers[0]) if peers else None)

    table = bench.report.table(f"Planning {WIDE_TABLES} tables", "10 x our slowest above")
    with closing(Freshet(bench)) as engine:
        for i in range(WIDE_TABLES):
            engine.run(
                f"CREATE TABLE wide{i} (id int PRIMARY KEY, next int);"
                f"INSERT INTO wide{i} SELECT n, n % 97 FROM generate_series(1, {100 + 37 * i}) n"
            )
        for shape, query in wide_joins().items():
            table.add(shape, best_run(bench, engine, f"EXPLAIN {query}")[0], 10 * max(ours))


def run(bench: Bench) -> None:
    if bench.wants("lookup"):
        plan_lookups(bench)
    if bench.wants("joins"):
        plan_joins(bench)

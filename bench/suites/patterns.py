"""Row patterns, beside DuckDB's bare lag() over the same partitions: the cost of sorting alone."""

from contextlib import ExitStack, closing

from harness import BENCH, Bench
from harness.engines import DuckDB, Engine
from harness.queries import best_run, engine_kinds

WORKLOAD = BENCH / "workloads" / "patterns"
FLOORS = {
    "ticks": ("price", "symbol"),
    "clicks": ("kbytes", "user_id"),
}
AMBIGUOUS = "06-ambiguous"
SLICE = "symbol < 'S1050' AND ts <= 500"


def floor_query(sql: str) -> str:
    table = "ticks" if "FROM ticks" in sql else "clicks"
    value, key = FLOORS[table]
    lagged = f"SELECT {value}, lag({value}) OVER (PARTITION BY {key} ORDER BY ts) AS p FROM {table}"
    return f"SELECT sum({value} - p) FROM ({lagged}) AS t"


def compare_with_floor(bench: Bench, engines: list[Engine]) -> None:
    title = f"Row patterns on 5M rows, against a bare lag(), {bench.threads} threads"
    table = bench.report.table(title, DuckDB.name)
    for line in (WORKLOAD / "expected.tsv").read_text().splitlines():
        name, *expected = line.split("\t")
        if not bench.wants(name):
            continue
        sql = (WORKLOAD / f"{name}.sql").read_text()
        ours, rows = best_run(bench, engines[0], sql)
        if bench.explains:
            print(*(text for (text,) in engines[0].query(f"EXPLAIN ANALYZE {sql}")), sep="\n")
        if rows != [tuple(expected)]:
            table.fail(name, f"got {rows}, and expected {expected}")
        elif name != AMBIGUOUS:
            peers = (best_run(bench, peer, floor_query(sql))[0] for peer in engines[1:])
            table.add(name, ours, next(peers, None))
    table.add_geometric_mean()


def measure_scaling(bench: Bench, engine: Engine) -> None:
    """The partitions grow tenfold, so a quadratic matcher would take a hundred times as long."""
    sql = (WORKLOAD / f"{AMBIGUOUS}.sql").read_text()
    table = bench.report.table("(a | b)+ c on 1,000 partitions, as they grow", "")
    for length in (500, 5000):
        milliseconds, _ = best_run(bench, engine, sql.replace(SLICE, f"ts <= {length}"))
        table.add(f"{length} rows each", milliseconds, None)


def run(bench: Bench) -> None:
    with ExitStack() as stack:
        engines: list[Engine] = [
            stack.enter_context(closing(kind(bench))) for kind in engine_kinds(bench)
        ]
        for engine in engines:
            engine.run((WORKLOAD / "setup.sql").read_text())
        compare_with_floor(bench, engines)
        if bench.wants(AMBIGUOUS):
            measure_scaling(bench, engines[0])

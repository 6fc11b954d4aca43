"""What a write costs with a view kept current, beside peers that keep none.

A case is disk, memory, batch, recompute or growth, then a view, as in "disk-03-left-join".
"""

import statistics
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from harness import Bench, timed
from harness.engines import DuckDB, Engine, EngineError, Freshet
from harness.postgres import PostgreSQL
from harness.report import Table
from harness.shop import WRITTEN_TABLES, Script, for_sqlite, setup_sql, view_sql
from harness.sqlite import SQLite
from harness.timer import time_writes

ROUNDS, BATCHES, TURNS = 20_000, 5, 4
POSTGRESQL_SETTINGS = {
    "shared_buffers": "2GB",
    "work_mem": "256MB",
    "max_wal_size": "8GB",
    "synchronous_commit": "off",
}
VERBS = ("insert", "update", "delete")
SKEWED = (
    ("02-join-aggregate", "order_lines-insert"),
    ("02-join-aggregate", "products-hot"),
    ("06-min-max", "order_lines-extreme"),
)


class Shop:
    """An engine with the tables loaded. Scripts carry on, so that no key is used twice."""

    def __init__(self, bench: Bench, engine: Engine, scale: float) -> None:
        self.bench, self.engine, self.scale = bench, engine, scale
        self.scripts: dict[str, Script] = {}
        engine.run(self.translate(setup_sql(scale)))

    def translate(self, sql: str) -> str:
        return for_sqlite(sql) if isinstance(self.engine, SQLite) else sql

    def script(self, name: str) -> Script:
        return self.scripts.setdefault(
            name, Script.load(name, 1 if name.endswith("batch") else self.scale)
        )

    def time_script(self, name: str, count: int = ROUNDS) -> float:
        """The mean in microseconds, so that sealing and checkpoints count."""
        assert isinstance(self.engine, Freshet | SQLite)
        script = self.script(name)
        statements = [self.translate(sql) for sql in script.prepared()]
        rounds = [script.next_parameters() for _ in range(count)]
        return 1e6 * statistics.fmean(time_writes(self.bench, self.engine, statements, rounds))

    def time_batch(self, table: str) -> float:
        texts = [self.script(f"{table}-batch").next_text() for _ in range(BATCHES)]
        return 1e3 * statistics.median(timed(partial(self.engine.run, sql))[0] for sql in texts)

    @contextmanager
    def view(self, name: str) -> Iterator[float]:
        """Gives the milliseconds that filling took, and checks the view after the writes."""
        sql = view_sql(name)
        yield 1e3 * timed(partial(self.engine.run, f"CREATE MATERIALIZED VIEW v AS {sql}"))[0]
        for first, second in (("TABLE v", sql), (sql, "TABLE v")):
            if rows := self.engine.query(f"({first}) EXCEPT ALL ({second}) LIMIT 1"):
                raise EngineError(f"view {name} differs from its query in {rows[0]}")
        self.engine.run("DROP MATERIALIZED VIEW v")


def wanted_views(bench: Bench, part: str) -> list[str]:
    return [name for name in WRITTEN_TABLES if bench.wants(f"{part}-{name}")]


@contextmanager
def open_shop(
    bench: Bench, kind: str, *, on_disk: bool = False, scale: float = 1
) -> Iterator[Shop]:
    with ExitStack() as stack:
        path = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())) / "shop" if on_disk else None
        )
        engine: Engine
        if kind == "postgresql":
            engine = PostgreSQL(**POSTGRESQL_SETTINGS)
        else:
            engine = (
                SQLite(path)
                if kind == "sqlite"
                else (DuckDB if kind == "duckdb" else Freshet)(bench, path)
            )
        stack.enter_context(closing(engine))
        if kind == "freshet":
            engine.run("SET synchronous_commit = off")
        yield Shop(bench, engine, scale * (bench.scale or 1))


def time_views(shop: Shop, views: list[str]) -> dict[tuple[str, str], float]:
    times = {}
    for name in views:
        with shop.view(name):
            for verb in VERBS:
                times[name, verb] = shop.time_script(f"{WRITTEN_TABLES[name]}-{verb}")
    return times


def compare_one_row_writes(bench: Bench, place: str) -> None:
    if not (views := wanted_views(bench, place)):
        return
    with open_shop(bench, "freshet", on_disk=place == "disk") as shop:
        ours = time_views(shop, views)
    theirs: dict[tuple[str, str], float] = {}
    if not bench.is_alone:
        with open_shop(bench, "sqlite", on_disk=place == "disk") as shop:
            theirs = {
                (name, verb): shop.time_script(f"{WRITTEN_TABLES[name]}-{verb}")
                for name, verb in ours
            }
    table = bench.report.table(
        f"One-row writes with a view, {place}", f"{SQLite.name}, no view", "us"
    )
    for case, cost in ours.items():
        table.add(" ".join(case), cost, theirs.get(case))
    table.add_geometric_mean()


def compare_with_postgresql(bench: Bench) -> None:
    if not (views := wanted_views(bench, "batch")):
        return
    fills, batches = {}, {}
    with open_shop(bench, "freshet", on_disk=True) as shop:
        for name in views:
            with shop.view(name) as fills[name]:
                batches[name] = shop.time_batch(WRITTEN_TABLES[name])
    with open_shop(bench, "postgresql") as peer:
        peer.engine.run("VACUUM ANALYZE")
        table = bench.report.table(
            "Filling a view, with its state and indexes", f"{peer.engine.name} REFRESH"
        )
        for name in views:
            peer.engine.run(f"CREATE MATERIALIZED VIEW v AS {view_sql(name)} WITH NO DATA")
            table.add(
                name,
                fills[name],
                1e3 * timed(partial(peer.engine.run, "REFRESH MATERIALIZED VIEW v"))[0],
            )
            peer.engine.run("DROP MATERIALIZED VIEW v")
        table.add_total()
        table = bench.report.table(
            "A batch of 10,000 rows with a view", f"{peer.engine.name}, no view"
        )
        for name in views:
            table.add(name, batches[name], peer.time_batch(WRITTEN_TABLES[name]))
        table.add_geometric_mean()


def time_recompute(bench: Bench, engine: Engine, name: str) -> float:
    sql = f"CREATE OR REPLACE TABLE recomputed AS {view_sql(name)}"
    return 1e6 * min(timed(partial(engine.run, sql))[0] for _ in range(bench.repeats))


def compare_with_recompute(bench: Bench) -> None:
    if not (cases := [case for case in SKEWED if bench.wants(f"recompute-{case[0]}")]):
        return
    table: Table = bench.report.table(
        "A write with a view, in memory", f"{DuckDB.name} recompute", "us"
    )
    with open_shop(bench, "freshet") as shop, open_shop(bench, "duckdb") as peer:
        for name, script in cases:
            with shop.view(name):
                ours = shop.time_script(script)
            table.add(f"{name[:2]} {script}", ours, time_recompute(bench, peer.engine, name))


def compare_growth(bench: Bench) -> None:
    if not (views := wanted_views(bench, "growth")):
        return
    table = bench.report.table("One-row writes at ten times the rows", "Freshet at one", "us")
    with open_shop(bench, "freshet") as small, open_shop(bench, "freshet", scale=10) as large:
        for name in views:
            with small.view(name), large.view(name):
                # The two take turns, since a machine's speed drifts.
                for verb in VERBS:
                    script = f"{WRITTEN_TABLES[name]}-{verb}"
                    turns = [
                        [shop.time_script(script, ROUNDS // TURNS) for shop in (large, small)]
                        for _ in range(TURNS)
                    ]
                    at_ten, at_one = map(statistics.fmean, zip(*turns, strict=True))
                    table.add(f"{name} {verb}", at_ten, at_one)
    table.add_geometric_mean()


def run(bench: Bench) -> None:
    compare_one_row_writes(bench, "disk")
    compare_one_row_writes(bench, "memory")
    compare_with_postgresql(bench)
    compare_with_recompute(bench)
    compare_growth(bench)

"""Durable commits, size on disk, opening, queries in little memory, and endless updates.

Resident memory is that of the whole process, so run this suite by itself to read it.
The cases are commit, churn, with-keys, without-keys, and limited-q01 to limited-q22.
"""

import dataclasses
import os
import random
import statistics
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import Bench, timed
from harness.engines import DuckDB, Engine, Freshet
from harness.queries import compare_query
from harness.sqlite import SQLite
from harness.timer import time_writes
from suites.load import without_keys

COMMIT_ROUNDS, COMMITS_PER_ROUND = 10, 200
CHURNED_ROWS, UPDATES, UPDATES_PER_ROUND = 1000, 10_000_000, 100_000
MEMORY_LIMIT = "256MB"
ACCOUNTS = "CREATE TABLE accounts (id integer PRIMARY KEY, branch integer, balance bigint)"
COMMITS = {
    "insert": "INSERT INTO accounts VALUES ($1, 1, 100)",
    "update": "UPDATE accounts SET balance = balance + 1 WHERE id = $1",
    "delete": "DELETE FROM accounts WHERE id = $1",
}


def megabytes_on_disk(path: Path) -> float:
    return sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path])) / 1e6


def megabytes_resident() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def compare_commits(bench: Bench, folder: Path) -> None:
    """The engines take turns, since a disk's speed drifts."""
    peer = f"{SQLite.name}, WAL, FULL"
    table = bench.report.table("Durable one-row commits", peer, "us")
    with (
        closing(Freshet(bench, folder / "commits")) as ours,
        closing(SQLite(folder / "commits.sqlite", "FULL")) as theirs,
    ):
        engines: list[Freshet | SQLite] = [ours, theirs]
        for engine in engines:
            engine.run(ACCOUNTS)
        for case, sql in COMMITS.items():
            seconds: list[list[float]] = [[], []]
            for first in range(0, COMMIT_ROUNDS * COMMITS_PER_ROUND, COMMITS_PER_ROUND):
                keys = [[key] for key in range(first, first + COMMITS_PER_ROUND)]
                for engine, times in zip(engines, seconds, strict=True):
                    times += time_writes(bench, engine, [sql], keys)
            table.add(case, 1e6 * statistics.fmean(seconds[0]), 1e6 * statistics.fmean(seconds[1]))


def measure_churn(bench: Bench, path: Path) -> None:
    generator = random.Random(bench.seed)
    keys = [[generator.randrange(CHURNED_ROWS)] for _ in range(UPDATES_PER_ROUND)]
    samples = []
    with closing(Freshet(bench, path)) as engine:
        engine.run(f"""
            SET synchronous_commit = off; {ACCOUNTS};
            INSERT INTO accounts
                SELECT i, i % 10, 0 FROM generate_series(0, {CHURNED_ROWS - 1}) g(i);
            CREATE MATERIALIZED VIEW v AS SELECT branch, sum(balance) FROM accounts GROUP BY branch
        """)
        for _ in range(UPDATES // UPDATES_PER_ROUND):
            latency = 1e6 * statistics.fmean(time_writes(bench, engine, [COMMITS["update"]], keys))
            samples.append((latency, megabytes_resident(), megabytes_on_disk(path)))
        total = engine.query("SELECT sum(sum) FROM v")[0][0]
    title = f"The last million of {UPDATES:,} updates of {CHURNED_ROWS:,} rows, under a view"
    table = bench.report.table(title, "the second million", "")
    if int(total) != UPDATES:
        table.fail("churn", f"the view's total is {total}")
    million = 1_000_000 // UPDATES_PER_ROUND
    for number, case in enumerate(("us for an update", "MB resident", "MB on disk")):
        values = [sample[number] for sample in samples]
        table.add(
            case,
            statistics.median(values[-million:]),
            statistics.median(values[million : 2 * million]),
        )


def time_opening(bench: Bench, kind: type[Freshet] | type[DuckDB], path: Path) -> float:
    def open_and_ask() -> Engine:
        engine = kind(bench, path)
        engine.query("SELECT count(*) FROM nation")
        return engine

    times = []
    for _ in range(2 * bench.repeats):
        seconds, engine = timed(open_and_ask)
        engine.close()
        times.append(seconds)
    return 1e3 * min(times)


def compare_in_little_memory(bench: Bench, ours: Path, theirs: Path, queries: list[Path]) -> None:
    limited = dataclasses.replace(bench, settings={**bench.settings, "memory_limit": MEMORY_LIMIT})
    table = bench.report.table(f"TPC-H from disk, memory_limit = {MEMORY_LIMIT}", DuckDB.name)
    with closing(Freshet(limited, ours)) as engine, closing(DuckDB(bench, theirs)) as peer:
        peer.run(f"SET memory_limit = '{MEMORY_LIMIT.replace('MB', 'MiB')}'")
        for file in queries:
            compare_query(bench, table, [engine, peer], file.stem, file.read_text())
    table.add_total()


def compare_stored_tpch(bench: Bench, folder: Path, case: str, queries: list[Path]) -> None:
    scale, schema = bench.scale or 1, (bench.borrowed_sql("tpch") / "schema.sql").read_text()
    schema = schema if case == "with-keys" else without_keys(schema)
    data = bench.generated_data("tpch", scale)
    costs, paths = [], []
    for kind in (Freshet, DuckDB):
        paths.append(path := folder / f"{case}.{kind.__name__.lower()}")
        with closing(kind(bench, path)) as engine:
            seconds, _ = timed(partial(engine.load, schema, data))
        costs.append((megabytes_on_disk(path), time_opening(bench, kind, path), seconds))
    table = bench.report.table(f"TPC-H on disk, scale {scale:g}, {case}", DuckDB.name, "")
    for name, ours, theirs in zip(("MB", "ms to open", "s to load"), *costs, strict=True):
        table.add(name, ours, theirs)
    if queries:
        compare_in_little_memory(bench, paths[0], paths[1], queries)


def run(bench: Bench) -> None:
    # The system's temporary directory may be in memory, where a sync is free.
    with tempfile.TemporaryDirectory(dir=bench.build / "bench") as name:
        folder = Path(name)
        if bench.wants("commit"):
            compare_commits(bench, folder)
        if bench.wants("churn"):
            measure_churn(bench, folder / "churn")
        files = sorted(bench.borrowed_sql("tpch").glob("q*.sql"))
        limited = [file for file in files if bench.wants(f"limited-{file.stem}")]
        if bench.wants("with-keys") or limited:
            compare_stored_tpch(bench, folder, "with-keys", limited)
        if bench.wants("without-keys"):
            compare_stored_tpch(bench, folder, "without-keys", [])

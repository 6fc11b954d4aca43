"""TPC-H and the row patterns from Parquet files, on a Dask cluster and in one process."""

import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from harness import BENCH, Bench, SkippedError, timed
from harness.answers import find_difference
from harness.engines import Engine, Freshet, Rows
from harness.queries import best_run

PATTERNS = BENCH / "workloads" / "patterns"


class Package(Engine):
    """Runs on a connection of the Python package, to one process or to a cluster."""

    def __init__(self, connection: Any, folder: Path) -> None:
        self.connection = connection
        for file in sorted(folder.glob("*.parquet")):
            self.run(f"CREATE VIEW {file.stem} AS SELECT * FROM read_parquet({quoted(file)})")

    def run(self, sql: str) -> None:
        self.connection.sql(sql)

    def query(self, sql: str) -> Rows:
        rows = self.connection.sql(sql).fetchall()
        return [tuple(None if value is None else str(value) for value in row) for row in rows]

    def close(self) -> None:
        self.connection.close()


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def export_tables(engine: Engine, names: list[str], folder: Path) -> None:
    unfinished = folder.with_name(folder.name + ".partial")
    unfinished.mkdir(parents=True, exist_ok=True)
    for name in names:
        engine.run(f"COPY {name} TO {quoted(unfinished / f'{name}.parquet')}")
    unfinished.rename(folder)


def tpch_files(bench: Bench, scale: float) -> Path:
    data = bench.generated_data("tpch", scale)
    folder = data.with_name(data.name + "-cluster")
    if not folder.exists():
        with closing(Freshet(bench)) as engine:
            engine.load((bench.borrowed_sql("tpch") / "schema.sql").read_text(), data)
            export_tables(engine, [file.stem for file in data.glob("*.csv")], folder)
    return folder


def pattern_files(bench: Bench) -> Path:
    folder = bench.data / "patterns-cluster"
    if not folder.exists():
        with closing(Freshet(bench)) as engine:
            engine.run((PATTERNS / "setup.sql").read_text())
            export_tables(engine, ["ticks", "clicks"], folder)
    return folder


@contextmanager
def local_cluster(bench: Bench) -> Iterator[Any]:
    distributed = importlib.import_module("distributed")  # Only this suite needs it.

    address = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=bench.threads, threads_per_worker=1, **address
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def run_losing_a_worker(bench: Bench, client: Any, engine: Engine, sql: str, delay: float) -> Rows:
    client.wait_for_workers(bench.threads)
    killer = threading.Timer(delay, os.kill, [min(client.run(os.getpid).values()), signal.SIGKILL])
    killer.start()
    rows = engine.query(sql)
    killer.join()
    return rows


def compare(bench: Bench, client: Any, title: str, folder: Path, files: list[Path]) -> None:
    import freshet
    import freshet.dask

    spread = Package(freshet.dask.connect(client, **bench.settings), folder)
    whole = Package(freshet.connect(None, threads=bench.threads, **bench.settings), folder)
    table = bench.report.table(f"{title}, {bench.threads} workers", f"{bench.threads} threads")
    moved, slowest = 0, (0.0, "", list[tuple[Any, ...]]())
    with closing(spread), closing(whole):
        for file in files:
            sql = file.read_text()
            ours, rows = best_run(bench, spread, sql)
            theirs, expected = best_run(bench, whole, sql)
            moved += spread.connection.bytes_moved
            slowest = max(slowest, (ours, sql, expected))
            if bench.explains:
                print(*(line for (line,) in spread.query(f"EXPLAIN {sql}")), sep="\n")
            if difference := find_difference(rows, expected, is_ordered=True):
                table.fail(file.stem, difference)
            else:
                table.add(file.stem, ours, theirs)
        table.add_total()
        table = bench.report.table(f"{title}: all queries moved", "", "MB")
        table.add("between tasks", moved / 1e6, None)

        milliseconds, sql, expected = slowest
        table = bench.report.table(f"{title}: the slowest query, with a worker killed midway", "")
        seconds, rows = timed(
            partial(run_losing_a_worker, bench, client, spread, sql, milliseconds / 2000)
        )
        if difference := find_difference(rows, expected, is_ordered=True):
            table.fail("killed", difference)
        else:
            table.add("killed", 1000 * seconds, None)


def run(bench: Bench) -> None:
    if not list((bench.build / "python" / "freshet").glob("_native*")):
        raise SkippedError("build the Python package, with -DFRESHET_PYTHON=ON")
    sys.path.insert(0, str(bench.build / "python"))
    scale = bench.scale or 1
    tpch = [
        file for file in sorted(bench.borrowed_sql("tpch").glob("q*.sql")) if bench.wants(file.stem)
    ]
    patterns = [file for file in sorted(PATTERNS.glob("0*.sql")) if bench.wants(file.stem)]
    if tpch:
        folder = tpch_files(bench, scale)
        with local_cluster(bench) as client:
            compare(bench, client, f"TPC-H from Parquet, scale {scale:g}", folder, tpch)
    if patterns:
        folder = pattern_files(bench)
        with local_cluster(bench) as client:
            compare(bench, client, "Row patterns from Parquet", folder, patterns)

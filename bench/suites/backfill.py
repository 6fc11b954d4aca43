"""Creating a view on ten million rows: through a covering index, and beside a writer."""

import copy
import ctypes
import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import Bench, timed
from harness.engines import EngineError, Freshet
from harness.timer import time_writes

ROWS = 10_000_000
SETUP = """
    CREATE TABLE events (id int PRIMARY KEY, account int, device int, amount int, note text);
    INSERT INTO events
    SELECT i, i::bigint * 7919 % {accounts}, i::bigint * 104729 % {devices},
           i % 1000, 'note ' || i % 977
    FROM generate_series(1, {rows}) g(i)"""
THREE_ACCOUNTS = "SELECT account, amount FROM events WHERE account IN (17, 4242, 9001)"
BY_DEVICE = "SELECT device, count(*) AS events, sum(amount) AS amount FROM events GROUP BY device"


def time_fill(bench: Bench, engine: Freshet) -> float:
    seconds = []
    for _ in range(max(bench.repeats, 5)):
        seconds.append(
            timed(partial(engine.run, f"CREATE MATERIALIZED VIEW v AS {THREE_ACCOUNTS}"))[0]
        )
        check_view(engine, THREE_ACCOUNTS)
    return 1e3 * min(seconds)


def check_view(engine: Freshet, sql: str) -> None:
    if rows := engine.query(
        f"(TABLE v EXCEPT ALL {sql}) UNION ALL ({sql} EXCEPT ALL TABLE v) LIMIT 1"
    ):
        raise EngineError(f"the view differs from its query in {rows[0]}")
    engine.run("DROP MATERIALIZED VIEW v")


def compare_covering_index(bench: Bench, engine: Freshet, place: str) -> None:
    engine.run("CREATE INDEX by_account ON events (account) INCLUDE (amount)")
    indexed = time_fill(bench, engine)
    engine.run("SET enable_indexscan = off")
    scanned = time_fill(bench, engine)
    engine.run("RESET enable_indexscan; DROP INDEX by_account")
    table = bench.report.table(f"Filling a view of three IN values, {place}", "without the index")
    table.add("covering-index", indexed, scanned)


def compare_longest_write(bench: Bench, engine: Freshet, place: str) -> None:
    builder = copy.copy(engine)
    builder.connection = ctypes.c_void_p()
    engine.library.freshet_connect(engine.database, ctypes.byref(builder.connection))
    keys, longest = itertools.count(10**9), 0.0
    with ThreadPoolExecutor(1) as pool:
        build = pool.submit(
            timed, partial(builder.run, f"CREATE MATERIALIZED VIEW CONCURRENTLY v AS {BY_DEVICE}")
        )
        while not build.done():
            rounds = [[key, key * 31 % 1_000_000] for key in itertools.islice(keys, 20)]
            longest = max(
                longest,
                *time_writes(
                    bench, engine, ["INSERT INTO events VALUES ($1, 1, $2, 5, 'new')"], rounds
                ),
            )
    check_view(engine, BY_DEVICE)
    table = bench.report.table(
        f"The longest write during a concurrent backfill, {place}", "the backfill"
    )
    table.add(f"of {next(keys) - 10**9:,} writes", 1e3 * longest, 1e3 * build.result()[0])


def run(bench: Bench) -> None:
    rows = int(ROWS * (bench.scale or 1))
    for place in ("memory", "disk"):
        parts = [
            part
            for name, part in (
                ("covering", compare_covering_index),
                ("concurrent", compare_longest_write),
            )
            if bench.wants(f"{name}-{place}")
        ]
        if not parts:
            continue
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Freshet(bench, Path(folder) / "db" if place == "disk" else None)) as engine,
        ):
            engine.run("SET synchronous_commit = off")
            engine.run(SETUP.format(rows=rows, accounts=rows // 100, devices=rows // 3))
            for part in parts:
                part(bench, engine, place)

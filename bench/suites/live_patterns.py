"""A one-row change under a view of V shapes, beside computing that view again."""

import random
import statistics
from contextlib import closing
from functools import partial

from harness import Bench, timed
from harness.engines import Freshet
from harness.timer import time_writes

SYMBOLS, TICKS, ROUNDS = 4, 500_000, 2000
# Times are even, so that a late tick has a place. A price walks by -10 to 10.
SETUP = """
    CREATE TABLE ticks (symbol int, ts bigint, price int, PRIMARY KEY (symbol, ts));
    INSERT INTO ticks
    SELECT s, 2 * t, 100000 + sum(h * h % 2147483647 % 21 - 10) OVER (PARTITION BY s ORDER BY t)
    FROM (SELECT s, t, ((t::bigint * {symbols} + s) * 48271 + 11) % 2147483647 AS h
          FROM generate_series(1, {symbols}) a(s), generate_series(1, {ticks}) b(t))
    ORDER BY 2, 1"""
SHAPES = """
    SELECT * FROM ticks MATCH_RECOGNIZE (
      PARTITION BY symbol ORDER BY ts
      MEASURES peak.ts AS began, LAST(up.ts) AS ended, LAST(down.price) AS bottom
      AFTER MATCH SKIP TO LAST up
      PATTERN (peak down+ up+)
      DEFINE down AS price < PREV(price), up AS price > PREV(price))"""
INSERT = "INSERT INTO ticks VALUES ($1, $2, $3)"


def run(bench: Bench) -> None:
    if not bench.wants("v-shapes"):
        return
    ticks, generator = int(TICKS * (bench.scale or 1)), random.Random(bench.seed)

    def places() -> list[tuple[int, int]]:
        return [
            (generator.randint(1, SYMBOLS), 2 * t)
            for t in generator.sample(range(1, ticks), ROUNDS)
        ]

    writes = {
        "append": (
            INSERT,
            [
                [1 + i % SYMBOLS, 2 * (ticks + 1 + i), generator.randint(0, 20)]
                for i in range(ROUNDS)
            ],
        ),
        "late insert": (INSERT, [[symbol, ts + 1, 100_000] for symbol, ts in places()]),
        "update": (
            "UPDATE ticks SET price = price + 7 WHERE symbol = $1 AND ts = $2",
            [list(p) for p in places()],
        ),
        "delete": ("DELETE FROM ticks WHERE symbol = $1 AND ts = $2", [list(p) for p in places()]),
    }
    with closing(Freshet(bench)) as engine:
        engine.run(SETUP.format(symbols=SYMBOLS, ticks=ticks))
        engine.run(f"CREATE MATERIALIZED VIEW shapes AS {SHAPES}")
        recompute = partial(engine.run, f"CREATE TABLE again AS {SHAPES}; DROP TABLE again")
        whole = min(timed(recompute)[0] for _ in range(bench.repeats))
        table = bench.report.table(
            f"V shapes, {SYMBOLS} partitions of {ticks:,} rows", "Freshet's recompute", "us"
        )
        for case, (sql, rounds) in writes.items():
            table.add(
                case, 1e6 * statistics.fmean(time_writes(bench, engine, [sql], rounds)), 1e6 * whole
            )
        table.add_geometric_mean()
        if rows := engine.query(
            f"(TABLE shapes EXCEPT ALL {SHAPES}) UNION ALL ({SHAPES} EXCEPT ALL TABLE shapes)"
        ):
            table.fail("check", f"the view differs from its query in {rows[0]}")

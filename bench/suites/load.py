"""Loading TPC-H's CSV files into memory, with the primary keys and without."""

import re
from contextlib import closing
from functools import partial
from pathlib import Path

from harness import Bench, timed
from harness.answers import find_difference
from harness.engines import DuckDB, Engine, Rows
from harness.queries import engine_kinds

CHECK = "SELECT count(*), sum(l_extendedprice), max(l_comment), min(l_shipdate) FROM lineitem"


def without_keys(schema: str) -> str:
    return re.sub(r",\s*PRIMARY KEY \([^)]*\)| PRIMARY KEY", "", schema)


def time_load(engine: Engine, schema: str, data: Path) -> tuple[float, Rows]:
    with closing(engine):
        seconds, _ = timed(partial(engine.load, schema, data))
        return seconds, engine.query(CHECK)


def run(bench: Bench) -> None:
    scale, keyed = bench.scale or 1, (bench.borrowed_sql("tpch") / "schema.sql").read_text()
    data = bench.generated_data("tpch", scale)
    title = f"Loading TPC-H from CSV, scale {scale:g}, {bench.threads} threads"
    table = bench.report.table(title, DuckDB.name, "s")
    for case, schema in (("with-keys", keyed), ("without-keys", without_keys(keyed))):
        if not bench.wants(case):
            continue
        (ours, our_rows), *peers = (
            min(time_load(kind(bench), schema, data) for _ in range(bench.repeats))
            for kind in engine_kinds(bench)
        )
        if peers and (difference := find_difference(our_rows, peers[0][1], is_ordered=True)):
            table.fail(case, difference)
        else:
            table.add(case, ours, peers[0][0] if peers else None)

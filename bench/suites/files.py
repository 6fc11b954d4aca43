"""TPC-H's lineitem as files: queries on Parquet, loads with inferred types, and export."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

from harness import Bench, timed
from harness.answers import find_difference
from harness.engines import DuckDB, Engine, Rows
from harness.queries import engine_kinds

CHECK = "SELECT count(*), sum(l_orderkey), max(l_comment), min(l_shipdate) FROM "
MONEY = ("l_quantity", "l_extendedprice", "l_discount", "l_tax")


def write_copies(bench: Bench, source: Path, folder: Path) -> None:
    """The peers write the files, with their default settings."""
    unfinished = folder.with_name(folder.name + ".partial")
    unfinished.mkdir(exist_ok=True)
    types = dict.fromkeys(MONEY, pyarrow.decimal128(15, 2))
    table = pyarrow.csv.read_csv(source, None, None, pyarrow.csv.ConvertOptions(column_types=types))
    pyarrow.parquet.write_table(table, unfinished / "pyarrow.parquet")
    with closing(DuckDB(bench)) as engine:
        for name in ("duckdb.parquet", "lines.jsonl"):
            engine.run(f"COPY (FROM '{unfinished}/pyarrow.parquet') TO '{unfinished}/{name}'")
    unfinished.rename(folder)


def time_query(path: Path, sql: str, engine: Engine) -> tuple[float, Rows]:
    engine.run(f"CREATE OR REPLACE VIEW lineitem AS SELECT * FROM read_parquet('{path}')")
    return timed(partial(engine.query, sql))


def time_load(path: Path, engine: Engine) -> tuple[float, Rows]:
    seconds, _ = timed(partial(engine.run, f"CREATE TABLE loaded AS SELECT * FROM '{path}'"))
    rows = engine.query(CHECK + "loaded")
    engine.run("DROP TABLE loaded")
    return seconds, rows


def time_export(source: Path, path: Path, engine: Engine) -> tuple[float, Rows]:
    seconds, _ = timed(partial(engine.run, f"COPY (SELECT * FROM '{source}') TO '{path}'"))
    rows = engine.query(f"{CHECK}'{path}'")
    path.unlink()
    return seconds, rows


def run(bench: Bench) -> None:
    sql, scale = bench.borrowed_sql("tpch"), bench.scale or 1
    data = bench.generated_data("tpch", scale)
    folder = data.with_name(data.name + "-files")
    if not folder.exists():
        write_copies(bench, data / "lineitem.csv", folder)
    cases: dict[str, Callable[[Engine], tuple[float, Rows]]] = {
        f"{query}-{writer}-parquet": partial(
            time_query, folder / f"{writer}.parquet", (sql / f"{query}.sql").read_text()
        )
        for query in ("q01", "q06")
        for writer in ("duckdb", "pyarrow")
    }
    cases["load-csv"] = partial(time_load, data / "lineitem.csv")
    cases["load-json"] = partial(time_load, folder / "lines.jsonl")
    for kind in ("csv", "parquet"):
        target = folder / f"export.{kind}"
        cases[f"export-{kind}"] = partial(time_export, folder / "duckdb.parquet", target)

    title = f"TPC-H's lineitem as files, scale {scale:g}, {bench.threads} threads"
    table = bench.report.table(title, DuckDB.name)
    with ExitStack() as stack:
        engines = [stack.enter_context(closing(kind(bench))) for kind in engine_kinds(bench)]
        for case in filter(bench.wants, cases):
            (ours, our_rows), *peers = (
                min(cases[case](engine) for _ in range(bench.repeats)) for engine in engines
            )
            if peers and (difference := find_difference(our_rows, peers[0][1], is_ordered=True)):
                table.fail(case, difference)
            else:
                table.add(case, ours * 1000, peers[0][0] * 1000 if peers else None)

"""Times a set of queries on Freshet and on DuckDB, over the same CSV files."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from harness import Bench, timed
from harness.answers import find_difference
from harness.engines import DuckDB, Engine, EngineError, Freshet, Rows
from harness.report import Table


def engine_kinds(bench: Bench) -> list[type[Freshet] | type[DuckDB]]:
    return [Freshet] if bench.is_alone else [Freshet, DuckDB]


@contextmanager
def loaded_engines(bench: Bench, schema: str, data: Path) -> Iterator[list[Engine]]:
    """Freshet, then its peer unless it runs alone, with the tables loaded and analyzed."""
    with ExitStack() as stack:
        engines: list[Engine] = []
        for kind in engine_kinds(bench):
            kept = bench.build / "bench" / f"{data.name}.{kind.__name__.lower()}"
            is_loaded = bench.keeps_databases and kept.exists()
            engine = kind(bench, kept if bench.keeps_databases else None)
            engines.append(stack.enter_context(closing(engine)))
            if not is_loaded:
                engine.load(schema, data)
                engine.run("ANALYZE")
        yield engines


def best_run(bench: Bench, engine: Engine, sql: str) -> tuple[float, Rows]:
    """The least time in milliseconds, from the text to the last row, and the rows.

    The first run makes Python objects of them, and so is seldom the fastest.
    """
    first, rows = timed(partial(engine.query, sql))
    others = [timed(partial(engine.drain, sql))[0] for _ in range(bench.repeats - 1)]
    return 1000 * min([first, *others]), rows


def compare_query(bench: Bench, table: Table, engines: list[Engine], name: str, sql: str) -> None:
    try:
        ours, our_rows = best_run(bench, engines[0], sql)
        if bench.explains:
            print(*(line for (line,) in engines[0].query(f"EXPLAIN ANALYZE {sql}")), sep="\n")
    except EngineError as error:
        table.fail(name, str(error))
        return
    if bench.is_alone:
        table.add(name, ours, None)
        return
    theirs, their_rows = best_run(bench, engines[1], sql)
    is_ordered = "ORDER BY" in sql.upper().rpartition(")")[2]
    if difference := find_difference(our_rows, their_rows, is_ordered=is_ordered):
        table.fail(name, difference)
    else:
        table.add(name, ours, theirs)


def compare_queries(bench: Bench, title: str, engines: list[Engine], files: list[Path]) -> None:
    files = [file for file in files if bench.wants(file.stem)]
    if not files:
        return
    table = bench.report.table(f"{title}, {bench.threads} threads", DuckDB.name)
    for file in files:
        compare_query(bench, table, engines, file.stem, file.read_text())
    table.add_total()

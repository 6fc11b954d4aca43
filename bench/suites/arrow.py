"""Fetching a table of ten million rows as a pyarrow table."""

import ctypes
from contextlib import closing
from functools import partial

import pyarrow

from harness import Bench, timed
from harness.engines import DuckDB, Freshet

TABLE = """
CREATE TABLE facts AS SELECT g::bigint AS id, (g % 1000)::int AS small, g * 0.5::float8 AS ratio,
    'customer ' || (g % 50000)::text AS name, DATE '2020-01-01' + (g % 2000)::int AS day
FROM generate_series(1, {count}) AS series (g)
"""
QUERIES = {"numbers": "SELECT id, small, ratio FROM facts", "mixed": "SELECT * FROM facts"}
STREAM_FIELDS = 5


def fetch_ours(engine: Freshet, sql: str) -> pyarrow.Table:
    library, statement = engine.library, ctypes.c_void_p()
    stream = (ctypes.c_void_p * STREAM_FIELDS)()
    engine.check(
        library.freshet_prepare(engine.connection, sql.encode(), ctypes.byref(statement), None)
    )
    engine.check(library.freshet_arrow_stream(statement, stream))
    with pyarrow.RecordBatchReader._import_from_c(ctypes.addressof(stream)) as reader:
        table = reader.read_all()
    library.freshet_finalize(statement)
    return table


def fetch_theirs(engine: DuckDB, sql: str) -> pyarrow.Table:
    return engine.connection.execute(sql).to_arrow_table()


def run(bench: Bench) -> None:
    count = int(10_000_000 * (bench.scale or 1))
    table = bench.report.table(f"Fetching {count:,} rows as Arrow", DuckDB.name)
    with closing(Freshet(bench)) as freshet, closing(DuckDB(bench)) as duckdb:
        for engine in (freshet, duckdb):
            engine.run(TABLE.format(count=count))
        for case in filter(bench.wants, QUERIES):
            sql = QUERIES[case]
            fetches = [partial(fetch_ours, freshet, sql), partial(fetch_theirs, duckdb, sql)]
            if not fetches[0]().equals(fetches[1]()):
                table.fail(case, "the tables differ")
                continue
            ours, theirs = (min(timed(each)[0] for _ in range(bench.repeats)) for each in fetches)
            table.add(case, ours * 1000, theirs * 1000)

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import freshet


def test_every_type_survives_export_and_import(db, every):
    table = db.sql("SELECT * FROM every ORDER BY id").arrow()
    table.validate(full=True)
    assert table["w"].type == pa.decimal128(38, 10)
    assert table["atz"][0].as_py() == every[0][11]
    assert table["words"].to_pylist() == [row[18] for row in every]
    db.register("copy", table)
    columns = ", ".join("doc::jsonb" if name == "doc" else name for name in table.column_names)
    assert db.sql(f"SELECT {columns} FROM copy").fetchall() == every


def test_a_large_result_keeps_its_order_and_outlives_the_database(db):
    result = db.sql("""SELECT g, nullif(g % 3, 0) = 1 AS b, CASE WHEN g > 9000 THEN NULL ELSE
        repeat(g::text, g % 9) END AS t FROM generate_series(0, 299999) g""")
    assert len(result.fetchmany(5)) == 5
    table = result.arrow()
    db.close()
    table.validate(full=True)
    assert table["g"].to_pylist() == list(range(5, 300000))
    assert table["b"].to_pylist() == [[None, True, False][g % 3] for g in range(5, 300000)]
    assert table["t"].null_count == 300000 - 9001
    assert table["t"][:8996].to_pylist() == [str(g) * (g % 9) for g in range(5, 9001)]


def test_a_result_of_several_arrays(db):
    table = db.sql("SELECT g, nullif(g, 7)::text AS t FROM generate_series(0, 1199999) g").arrow()
    table.validate(full=True)
    assert table["g"].num_chunks > 1
    assert table["g"].equals(pa.chunked_array([range(1200000)], pa.int32()))
    assert (table["t"].null_count, table["t"][-1].as_py()) == (1, "1199999")


def test_an_empty_result_has_its_schema(db):
    table = db.sql("SELECT 1 AS a WHERE false").arrow()
    assert (table.num_rows, table.schema.names) == (0, ["a"])


@pytest.mark.parametrize(
    ("arrow_type", "values"),
    [
        (pa.int8(), [-128, 127]),
        (pa.uint8(), [0, 255]),
        (pa.uint32(), [0, 2**32 - 1]),
        (pa.uint64(), [0, 2**64 - 1]),
        (pa.bool_(), [True, False]),
        (pa.large_string(), ["", "longer than twelve bytes"]),
        (pa.string_view(), ["short", "longer than twelve bytes"]),
        (pa.binary(2), [b"\0\1", b"ab"]),
        (pa.dictionary(pa.int8(), pa.string()), ["a", "b"]),
        (pa.date64(), [date(1900, 1, 1), date(2024, 5, 6)]),
        (pa.time32("s"), [time(0), time(23, 59, 59)]),
        (pa.timestamp("s"), [datetime(1900, 1, 1), datetime(2024, 5, 6, 7, 8, 9)]),
        (pa.timestamp("ns"), [datetime(1900, 1, 1), datetime(2024, 5, 6, 7, 8, 9, 10)]),
        (pa.duration("ms"), [timedelta(seconds=-1.5), timedelta(days=2)]),
        (pa.decimal128(5, 2), [Decimal("-999.99"), Decimal("0.01")]),
        (pa.large_list(pa.string()), [[], ["a", None]]),
        (pa.list_(pa.int32(), 2), [[1, 2], [None, 4]]),
        (pa.null(), [None, None]),
    ],
)
def test_foreign_layouts_with_an_offset(db, arrow_type, values):
    values = [*values, None] * 1000
    db.register("frame", pa.table({"v": pa.array(values, arrow_type)}).slice(5))
    assert [row[0] for row in db.sql("SELECT v FROM frame")] == values[5:]


def test_an_unsupported_column_fails_only_when_it_is_read(db):
    db.register("frame", pa.table({"id": [1], "deep": [{"a": 1}]}))
    assert db.sql("SELECT id FROM frame").fetchall() == [(1,)]
    with pytest.raises(freshet.NotSupportedError, match='"deep"'):
        db.sql("SELECT * FROM frame")


def test_a_running_query_keeps_the_frame_that_it_started_with(db):
    db.register("frame", {"v": range(10000)})
    running = db.sql("SELECT v FROM frame")
    db.register("frame", {"v": [7]})
    assert db.sql("SELECT v FROM frame").fetchall() == [(7,)]
    db.unregister("frame")
    assert len(running.fetchall()) == 10000
    with pytest.raises(freshet.ProgrammingError):
        db.sql("SELECT v FROM frame")


def test_a_failing_stream_says_why(db):
    def batches():
        yield pa.record_batch({"v": [1]})
        raise ValueError("the source broke")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), batches())
    with pytest.raises(freshet.OperationalError, match="the source broke"):
        db.register("frame", reader)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_of_other_libraries(db, library):
    module = pytest.importorskip(library)
    db.register("frame", module.DataFrame({"city": ["Oslo", "Lima", "Oslo"], "n": [1, 2, 3]}))
    result = db.sql("SELECT city, sum(n)::int AS n FROM frame GROUP BY city ORDER BY city")
    frame = result.df() if library == "pandas" else module.DataFrame(result)
    assert (list(frame["city"]), list(frame["n"])) == (["Lima", "Oslo"], [2, 4])

import json
import random
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freshet


def rows_of(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def sample_table(count=5000):
    draw = random.Random(1)

    def column(make, arrow_type):
        return pa.array(
            [None if draw.random() < 0.1 else make(i) for i in range(count)], arrow_type
        )

    return pa.table(
        {
            "id": pa.array(range(count), pa.int32()),
            "wide": column(lambda i: draw.getrandbits(64) - 2**63, pa.int64()),
            "few": column(lambda i: draw.getrandbits(i % 11 + 1), pa.int16()),
            "flag": column(lambda i: draw.random() < 0.3, pa.bool_()),
            "real": column(lambda i: draw.random(), pa.float64()),
            "word": column(lambda i: "prefix é " * (i % 3) + str(i % 700), pa.string()),
            "fixed": column(lambda i: bytes([1, i % 256, 3]), pa.binary(3)),
            "money": column(lambda i: Decimal(i - 99) / 100, pa.decimal128(15, 2)),
            "huge": column(lambda i: Decimal(-(10**25) - i), pa.decimal128(30, 0)),
            "at": column(lambda i: datetime(1960 + i % 100, 1, 1, 2, 3), pa.timestamp("ms")),
            "list": column(lambda i: [None, "x" * (i % 20), "y"][: i % 4], pa.list_(pa.string())),
        }
    )


TABLE = sample_table()
DELTAS = {
    "id": "DELTA_BINARY_PACKED",
    "wide": "DELTA_BINARY_PACKED",
    "word": "DELTA_BYTE_ARRAY",
    "fixed": "DELTA_BYTE_ARRAY",
    "flag": "RLE",
}
SPLITS = dict.fromkeys(["id", "wide", "real", "fixed", "money"], "BYTE_STREAM_SPLIT")
LAYOUTS = [
    *({"compression": codec} for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
    {"data_page_version": "2.0", "data_page_size": 500, "write_batch_size": 77},
    {"use_dictionary": False, "row_group_size": 999, "write_page_checksum": True},
    {"dictionary_pagesize_limit": 200, "write_batch_size": 50},
    {"use_dictionary": False, "column_encoding": DELTAS},
    {"use_dictionary": False, "column_encoding": SPLITS | {"word": "DELTA_LENGTH_BYTE_ARRAY"}},
    {"use_deprecated_int96_timestamps": True, "store_decimal_as_integer": True},
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reads_what_pyarrow_writes(db, layout):
    pq.write_table(TABLE, "t.parquet", **layout)
    assert db.sql("SELECT * FROM 't.parquet'").fetchall() == rows_of(TABLE)


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "zstd", "lz4"])
def test_peers_read_what_is_written(db, codec):
    db.register("t", TABLE)
    db.execute(f"COPY (SELECT * FROM t) TO 't.parquet' (COMPRESSION {codec}, ROW_GROUP_SIZE 3000)")
    assert pq.ParquetFile("t.parquet").num_row_groups == 2
    assert rows_of(pq.read_table("t.parquet", page_checksum_verification=True)) == rows_of(TABLE)
    assert duckdb.sql("FROM 't.parquet'").fetchall() == rows_of(TABLE)
    # DuckDB trusts the statistics.
    for condition in [
        "id = 4999",
        "money < 0",
        f"huge < {-(10**25) - 4000}",
        "word > 'prefix é p'",
    ]:
        query = f"SELECT count(*) FROM 't.parquet' WHERE {condition}"
        assert duckdb.sql(query).fetchall() == db.sql(query).fetchall() != [(0,)]


def test_every_type_comes_back(db, every):
    db.execute("COPY every TO 't.parquet'; TRUNCATE every; COPY every FROM 't.parquet'")
    assert db.sql("SELECT * FROM every ORDER BY id").fetchall() == every
    assert db.sql("SELECT * FROM 't.parquet'").fetchall() == every
    assert duckdb.sql("SELECT u, span FROM 't.parquet'").fetchone() == (every[0][14], every[0][13])


def damage_chunk(path, group, column):
    chunk = pq.ParquetFile(path).metadata.row_group(group).column(column)
    with Path(path).open("r+b") as file:
        file.seek(chunk.data_page_offset)
        file.write(b"\xff" * 16)


def test_skips_row_groups_and_columns_that_are_not_needed(db):
    pq.write_table(TABLE, "t.parquet", row_group_size=1000)
    damage_chunk("t.parquet", group=0, column=0)
    damage_chunk("t.parquet", group=4, column=1)
    assert db.sql("SELECT min(id) FROM 't.parquet' WHERE id >= 1000").fetchall() == [(1000,)]
    with pytest.raises(freshet.DataError, match='column "id"'):
        db.sql("SELECT min(id) FROM 't.parquet' WHERE id >= 999")


def test_statistics_do_not_hide_nan(db):
    pq.write_table(pa.table({"x": [1.0, float("nan")]}), "t.parquet")
    assert db.sql("SELECT count(*) FROM 't.parquet' WHERE x > 5").fetchall() == [(1,)]


def test_statistics_of_json_are_in_the_order_of_its_bytes(db):
    db.execute("COPY (VALUES ('9'::jsonb), ('10')) TO 'f.parquet'")
    statistics = pq.read_metadata("f.parquet").row_group(0).column(0).statistics
    assert (statistics.min_raw, statistics.max_raw) == (b"10", b"9")


def test_deep_nesting_spoils_only_its_column(db):
    pq.write_table(pa.table({"a": [{"x": 1, "y": [2]}], "b": [[[1]]], "id": [7]}), "t.parquet")
    assert db.sql("SELECT id FROM 't.parquet'").fetchall() == [(7,)]
    for name in "ab":
        with pytest.raises(freshet.NotSupportedError, match=f'column "{name}"'):
            db.sql(f"SELECT {name} FROM 't.parquet'")


def test_partition_folders_are_columns_and_prune_files(db):
    table = pa.table({"n": [1, 2, 3], "year": [2023, 2024, 2024], "city": ["a/b", "é", None]})
    pq.write_to_dataset(table, "set", partition_cols=["year", "city"])
    assert db.sql("SELECT * FROM read_parquet('set') ORDER BY n").fetchall() == rows_of(table)
    damage_chunk(next(Path("set/year=2023").rglob("*.parquet")), 0, 0)
    assert db.sql("SELECT sum(n) FROM 'set/**/*.parquet' WHERE year = 2024").fetchall() == [(5,)]


def test_files_are_matched_by_name_and_widened(db):
    pq.write_table(pa.table({"a": pa.array([1], pa.int32()), "b": ["x"]}), "1.parquet")
    pq.write_table(pa.table({"c": [True], "a": [2**40]}), "2.parquet")
    rows = db.sql("SELECT * FROM read_parquet(ARRAY['1.parquet', '2.parquet'])").fetchall()
    assert rows == [(1, "x", None), (2**40, None, True)]


def test_damage_gives_an_error_and_never_a_crash(tmp_path):
    path, draw, failures = tmp_path / "t.parquet", random.Random(2), 0
    with freshet.connect(memory_limit="64MB") as db:
        for layout in LAYOUTS[6:]:
            pq.write_table(
                TABLE.slice(0, 60), path, compression="none", store_schema=False, **layout
            )
            whole = path.read_bytes()
            for _ in range(150):
                damaged = bytearray(whole)
                damaged[draw.randrange(len(whole))] = draw.choice([0, 127, 255])
                path.write_bytes(damaged)
                try:
                    db.sql(f"SELECT * FROM '{path}'").arrow()
                except freshet.DatabaseError:
                    failures += 1
            path.write_bytes(whole[:-9])
            with pytest.raises(freshet.DataError, match="cut short"):
                db.sql(f"SELECT * FROM '{path}'")
    assert failures > 100


def test_files_of_other_writers(db, shared_files):
    for name, expected in json.loads((shared_files / "parquet/expected.json").read_text()).items():
        path = shared_files / "parquet" / name
        table = db.sql(f"SELECT * FROM '{path}'").arrow()
        assert table.column_names == expected["columns"], name
        assert table.num_rows == expected["row_count"], name
        assert [len(c) - c.null_count for c in table.columns] == expected["non_null"], name
        theirs = pq.read_table(path, coerce_int96_timestamp_unit="us")
        if name != "int96_from_spark.parquet":  # pyarrow overflows on its last value.
            numpy.testing.assert_equal(rows_of(table), rows_of(theirs), name)

import csv
import gzip
import json
import random
import warnings
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

import freshet

pytestmark = pytest.mark.filterwarnings("error::freshet.Warning")

CLEAN = 'id,name,day,amount\n1,"Ann, B",2024-01-15,1234.5\n2,Zoë,2024-02-03,-7.25\n'
ROWS = [(1, "Ann, B", date(2024, 1, 15), 1234.5), (2, "Zoë", date(2024, 2, 3), -7.25)]
EUROPEAN = "id;name;day;amount\n1;Ann, B;15.01.2024;1.234,5\n2;Zoë;03.02.2024;-7,25\n"


def read(db, content, options=""):
    Path("t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    result = db.sql(f"SELECT * FROM read_csv('t.csv'{options and ', '}{options})")
    return [column[0] for column in result.description], result.fetchall()


def column(db, *cells, options=""):
    return [row[1] for row in read(db, "k|v\n" + "".join(f"k|{c}\n" for c in cells), options)[1]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        EUROPEAN,
        "sep=;\r\n" + EUROPEAN,
        EUROPEAN.replace(";", "\t"),
        EUROPEAN.replace(";", " | "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        "\n" + CLEAN.replace("\n", "\n\n  \n"),
        CLEAN.replace('1,"', '1 ,  "').replace('",', '" ,'),
        CLEAN.replace("2024-01-15", "1/15/2024").replace("2024-02-03", "2/3/2024"),
        CLEAN.replace("2024-01-15", "15/01/2024").replace("2024-02-03", "03/02/2024"),
        CLEAN.replace("2024-01-15", "15 Jan 2024").replace("2024-02-03", '"February 3, 2024"'),
        CLEAN.replace("1234.5", '"1,234.5"').replace("-7", "\N{MINUS SIGN}7"),
        *(CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
        gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode("utf-8")),
    ],
)
def test_ordinary_variants_read_as_the_clean_file(db, content):
    assert read(db, content) == (["id", "name", "day", "amount"], ROWS)


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (CLEAN.encode("cp1252"), "Windows-1252"),
        ("Sales in 2024\n" + CLEAN, "skipped 1 line"),
        ("Sales,,,\n,,,\n" + CLEAN, "skipped 2 lines"),
        ("Exported by,Ann\nOn,2024-05-01\n\n" + CLEAN, "skipped 3 lines"),
        ("Who,,What,\n" + CLEAN, "skipped 1 line"),
        (CLEAN + ",,,\n", "skipped 1 row"),
        (CLEAN.split("\n", 1)[1], "first row .* is read as data"),
    ],
)
def test_a_guess_is_announced(db, content, notice):
    with pytest.warns(freshet.Warning, match=notice):
        assert read(db, content)[1] == ROWS


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["007", "12"], ["007", "12"]),
        (["+4712345678"], ["+4712345678"]),
        (["9223372036854775807", ""], [2**63 - 1, None]),
        (["9223372036854775808"], [Decimal(2**63)]),
        (["0.5", "12345678901234567"], [Decimal("0.5"), Decimal(12345678901234567)]),
        (["1e3", "-inf"], [1000.0, float("-inf")]),
        (["192.168.100.200"], ["192.168.100.200"]),
        (["TRUE", "false"], [True, False]),
        (["F", "T"], ["F", "T"]),
        (["2024-01-02", "2024-01-02T03:04"], [datetime(2024, 1, 2), datetime(2024, 1, 2, 3, 4)]),
        (["1/13/2024 12:05 AM"], [datetime(2024, 1, 13, 0, 5)]),
        (["2023-02-29"], ["2023-02-29"]),
        (['""', '3/4" pipe', '" a "'], ["", '3/4" pipe', " a "]),
    ],
)
def test_types_lose_nothing(db, cells, values):
    found = column(db, *cells)
    assert found == values
    assert [type(value) for value in found] == [type(value) for value in values]


def test_one_column_of_phrases_has_no_title(db):
    assert read(db, "name\nLee, Ann\nRoy, Bob\n") == (["name"], [("Lee, Ann",), ("Roy, Bob",)])


def test_a_row_of_totals_is_kept_and_mentioned(db):
    with pytest.warns(freshet.Warning, match="totals"):
        assert read(db, "city,n\nOslo,1\nTotal,1\n")[1] == [("Oslo", 1), ("Total", 1)]


def test_one_odd_value_is_named(db):
    with pytest.warns(freshet.Warning, match='line 4 .* has "n/a"'):
        assert column(db, "1", "2", "n/a") == ["1", "2", "n/a"]
    assert column(db, "1", "2", "n/a", options="nullstr => 'n/a'") == [1, 2, None]


@pytest.mark.parametrize(
    ("cell", "option", "value"),
    [
        ("01/02/2024", "date_order => 'dmy'", date(2024, 2, 1)),
        ("01/02/2024", "date_order => 'mdy'", date(2024, 1, 2)),
        ("1,234", "decimal_separator => '.'", 1234),
        ("1,234", "decimal_separator => ','", 1.234),
    ],
)
def test_two_readings_are_an_error_that_names_the_option(db, cell, option, value):
    with pytest.raises(freshet.DataError, match='line 2, column "v"') as caught:
        column(db, cell)
    assert option in caught.value.hint
    assert column(db, cell, options=option) == [value]
    assert column(db, cell, options="types => 'v text'") == [cell]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "3,x\n", "line 4: expected 4 fields, but found 2"),
        (CLEAN + "3,x,,1,5\n", "line 4: expected 4 fields, but found 5"),
        (CLEAN + '3,"x,,1\n4,y,,2\n', "line 4: unterminated"),
        (CLEAN + '3,"x"y,,1\n', 'line 4, column "name": text follows'),
        (CLEAN.encode() + b"3,\xff,,1\n", "line 4: invalid byte"),
        ("a,b\n1,Привет\n".encode("cp1251"), "line 2: invalid byte"),
        (gzip.compress(CLEAN.encode())[:-12], "ends too early"),
        ("", "is empty"),
    ],
)
def test_a_fault_is_located(db, content, message):
    with pytest.raises(freshet.DataError, match=message):
        read(db, content)


def test_a_quote_that_swallows_a_large_file_is_located(db):
    db.execute("SET memory_limit = '32MB'")
    with pytest.raises(freshet.OperationalError, match="line 3: a record is too long"):
        read(db, 'a,b\n1,2\n3,"4\n' + "5,6\n" * 3000000)


def test_what_first_shows_up_late_still_reads_right(db):
    _, rows = read(db, "a,b,c\n" + "1,x,1\n" * 600000 + '1.5,"y,\nz",01\n')
    assert (len(rows), rows[0], rows[-1]) == (600001, (1.0, "x", "1"), (1.5, "y,\nz", "01"))


def awkward_rows(count):
    draw = random.Random(3)
    pieces = ["\n", "\r\n", '"', ",", "\\", "\t", " ", "é", "7,a,b\n", "word" * 9, "\\.", "\\N"]
    texts = ["".join(draw.choices(pieces, k=draw.randrange(9))) for _ in range(999)]
    return [(i, "x" + draw.choice(texts), draw.choice(texts)) for i in range(count)]


@pytest.mark.parametrize("level", ["portable", "avx2", "avx512"])
def test_values_that_look_like_records_are_cut_right(db, level):
    rows = awkward_rows(70000)
    with Path("t.csv").open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([("id", "a", "b"), *rows])
    db.execute(f"SET cpu_level = {level}; CREATE TABLE t (id int, a text, b text)")
    assert db.sql("SELECT * FROM 't.csv'").fetchall() == rows
    db.execute("COPY t FROM 't.csv' (FORMAT csv, HEADER match)")
    for options in ["FORMAT text", "FORMAT csv", "FORMAT csv, ESCAPE '\\'", "FORMAT json"]:
        db.execute(f"COPY t TO 'u' ({options}); TRUNCATE t; COPY t FROM 'u' ({options})")
        assert db.sql("SELECT * FROM t ORDER BY id").fetchall() == rows, options


@pytest.mark.parametrize(
    "target",
    [
        "'t.txt'",
        "'t.csv'",
        "'t.csv.gz' (NULL 'none')",
        "'t.jsonl.zst'",
        "'t.bin' (FORMAT binary)",
        "'t.csv' (FORMAT csv, ENCODING 'UTF-16LE', DELIMITER ';', QUOTE '''')",
    ],
)
def test_every_type_comes_back(db, every, target):
    db.execute(f"COPY every TO {target}; TRUNCATE every; COPY every FROM {target}")
    assert db.sql("SELECT * FROM every ORDER BY id").fetchall() == every


def test_copy_reports_the_first_bad_value_and_loads_nothing(db):
    Path("t.csv").write_text("1,2\n" * 400000 + "1,x\ny,2\n" + "z,z\n" * 400000)
    db.execute("CREATE TABLE t (a int, b int)")
    with pytest.raises(freshet.DataError, match=r'"t.csv", line 400001, column "b".*"x"'):
        db.execute("COPY t FROM 't.csv' (FORMAT csv)")
    assert db.sql("SELECT count(*) FROM t").fetchall() == [(0,)]
    with pytest.raises(freshet.DataError, match="REJECT_LIMIT"):
        db.execute("COPY t FROM 't.csv' (FORMAT csv, ON_ERROR ignore, REJECT_LIMIT 5)")
    with pytest.warns(freshet.Warning, match="400002 rows were skipped"):
        assert db.execute("COPY t FROM 't.csv' (FORMAT csv, ON_ERROR ignore)").rowcount == 400000


def test_a_failed_export_leaves_the_old_file(db):
    Path("t.csv").write_text("old")
    with pytest.raises(freshet.DataError):
        db.execute("COPY (SELECT 1 / (99999 - g) FROM generate_series(1, 99999) g) TO 't.csv'")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("t.csv", "old")]


def test_formulas_can_be_defused(db):
    db.execute("COPY (SELECT '=1+1' AS \"@a\", -1 AS b) TO 't.csv' (ESCAPE_FORMULAS)")
    assert Path("t.csv").read_text() == "'@a,b\n'=1+1,-1\n"


def test_files_of_other_writers(db, shared_files):
    warnings.simplefilter("ignore", freshet.Warning)
    for folder in [shared_files / "csv", shared_files / "real"]:
        for name, expected in json.loads((folder / "expected.json").read_text()).items():
            table = db.sql(f"SELECT * FROM '{folder / name}'").arrow()
            assert table.column_names == expected["columns"], name
            assert table.num_rows == expected["row_count"], name
            assert [len(c) - c.null_count for c in table.columns] == expected["non_null"], name
            for row, texts in zip(table.to_pylist(), expected.get("rows", []), strict=False):
                for value, text in zip(row.values(), texts, strict=True):
                    assert value == (text if text is None else type(value)(text)), name

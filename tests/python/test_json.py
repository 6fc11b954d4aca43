import json
from datetime import date
from pathlib import Path

import pytest

import freshet

OBJECTS = [
    {"id": i, "text": 'é "}\n{' * (i % 5), "parts": [{"a": "},{"}, {"b": i}]} for i in range(40000)
]


def read(db, text, options=""):
    Path("t.json").write_text(text)
    return db.sql(f"SELECT * FROM read_json('t.json'{options})").fetchall()


@pytest.mark.parametrize(
    "write",
    [
        lambda objects: "".join(json.dumps(each) + "\r\n\n" for each in objects),
        lambda objects: "".join(json.dumps(each, indent=1) for each in objects),
        lambda objects: "\N{BYTE ORDER MARK} " + json.dumps(objects, ensure_ascii=False) + "\n",
    ],
)
def test_lines_and_arrays_are_cut_right(db, write):
    assert read(db, write(OBJECTS)) == [tuple(each.values()) for each in OBJECTS]


def test_types_and_keys_that_show_up_late(db):
    last = '{"new": true, "\\u0061": 1.5, "day": null, "code": "x"}'
    rows = read(db, '{"a": 1, "day": "2024-01-02", "code": "12"}\n' * 100000 + last)
    assert (rows[0], rows[-1]) == ((1.0, date(2024, 1, 2), "12", None), (1.5, None, "x", True))


def test_declared_types(db):
    assert read(db, '{"a": ["x\\"", null], "b": "7"}', ", types => 'a text[], b int'") == [
        (['x"', None], 7)
    ]


@pytest.mark.parametrize(
    "fault",
    [
        '{"a": 01}',
        '{"a": 1,}',
        '{"a" 1}',
        '{"a": "\\q"}',
        '{"a": [1}}',
        '{"a": "x',
        "7",
        "{'a': 1}",
    ],
)
def test_a_fault_is_located(db, fault):
    with pytest.raises(freshet.DataError, match=r'"t.json", line 3'):
        read(db, '{"a": 1}\n{"a": 2}\n' + fault)


def test_an_array_that_is_cut_short(db):
    for text in ['[{"a": 1}, {"a": 2}', '[{"a": 1}, {"a": [2]', '[{"a": 1},]']:
        with pytest.raises(freshet.DataError, match="invalid JSON"):
            read(db, text)


def test_copy_drops_no_key(db):
    Path("t.json").write_text('{"a": 1, "extra": 2}')
    with pytest.raises(freshet.DataError, match='"extra"'):
        db.execute("CREATE TABLE t (a int); COPY t FROM 't.json'")


def test_export_is_json(db):
    query = (
        "SELECT 'NaN'::float8 AS a, E'\\x1b\"' AS a, ARRAY[1.50] AS c FROM generate_series(1, 2)"
    )
    db.execute(f"COPY ({query}) TO 't.json' (ARRAY)")
    assert json.loads(Path("t.json").read_text()) == [{"a": "NaN", "a_2": '\x1b"', "c": [1.5]}] * 2

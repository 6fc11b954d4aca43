from pathlib import Path

import pytest

import freshet

# One row of extremes, one of everyday values and one of NULLs, in every type.
EVERY_TYPE = r"""
CREATE TABLE every (
    id int, b boolean, s smallint, l bigint, r real, d double precision, n numeric(12,3),
    w numeric(38,10), t text, day date, at timestamp, atz timestamptz, clock time, span interval,
    u uuid, raw bytea, doc jsonb, numbers int[], words text[]);
INSERT INTO every VALUES
    (1, true, -32768, -9223372036854775808, 1.5, 1e-300, -999999999.999,
     -9999999999999999999999999999.9999999999, E' a "b", \\ \t\r\n é😀 ', '0001-01-01',
     '1969-12-31 23:59:59.999999', '2024-03-01 12:00+02', '23:59:59.5', '3 days 00:00:01.5',
     'ffeebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '\x00ff', '{"a": [1, null]}', '{1,NULL,3}',
     ARRAY['a,b', NULL, '', 'NULL', '"\']),
    (2, false, 7, 7, -0.25, 0.1, 12.5, 0.0000000001, '', '2024-02-29', '2024-02-29 01:02:03',
     '2000-01-01 00:00+00', '00:00', '0', '00000000-0000-0000-0000-000000000001', '', '[]', '{}',
     '{}');
INSERT INTO every (id) VALUES (3);
"""


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with freshet.connect(threads=2) as connection:
        yield connection


@pytest.fixture
def every(db):
    """The rows of the table `every`."""
    db.execute(EVERY_TYPE)
    return db.sql("SELECT * FROM every ORDER BY id").fetchall()


@pytest.fixture
def shared_files():
    folder = Path(__file__).resolve().parents[3] / "shared" / "files"
    if not folder.is_dir():
        pytest.skip("there are no files from other writers beside the checkout")
    return folder.resolve()

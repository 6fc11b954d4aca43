import os
import signal
import threading
import time
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy
import pandas
import pytest

import freshet

ENDLESS = "SELECT sum(g % 7) FROM generate_series(1, 1000000000000) g"


def test_values_arrive_as_python_types(every):
    assert every[0] == (
        *(1, True, -32768, -(2**63), 1.5, 1e-300, Decimal("-999999999.999")),
        Decimal("-9999999999999999999999999999.9999999999"),
        ' a "b", \\ \t\r\n é😀 ',
        date(1, 1, 1),
        datetime(1969, 12, 31, 23, 59, 59, 999999),
        datetime(2024, 3, 1, 10, tzinfo=timezone.utc),
        datetime(1, 1, 1, 23, 59, 59, 500000).time(),
        timedelta(days=3, seconds=1.5),
        UUID("ffeebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        *(b"\0\xff", {"a": [1, None]}, [1, None, 3], ["a,b", None, "", "NULL", '"\\']),
    )
    assert every[2] == (3,) + (None,) * 18


def test_a_parameter_comes_back_the_same(db, every):
    for value in (*every[0], 2**70, timedelta(microseconds=-1), "'; DROP TABLE every; --"):
        if isinstance(value, Decimal) and value.as_tuple().exponent < -9:
            continue
        assert db.execute("SELECT ?", [value]).fetchone() == (value,)
        if not isinstance(value, list):
            assert db.execute("SELECT $1", [[value, None]]).fetchone() == ([value, None],)


def test_numpy_and_pandas_values_are_parameters(db):
    moment = numpy.datetime64("2024-01-02T03:04:05", "ns")
    given = [numpy.arange(2), moment, numpy.timedelta64(10**9, "ns"), pandas.NaT, pandas.NA]
    row = db.execute("SELECT ?, ?, ?, ?, ?", given).fetchone()
    assert row == ([0, 1], datetime(2024, 1, 2, 3, 4, 5), timedelta(seconds=1), None, None)


@pytest.mark.parametrize("value", ["time '24:00'", "ARRAY[time '24:00']", "date '10000-01-01'"])
def test_a_value_that_python_cannot_hold_is_an_error(db, value):
    with pytest.raises(freshet.DataError, match="does not fit"):
        db.sql(f"SELECT {value}").fetchall()


def test_executemany_is_all_or_nothing(db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, name text)")
    assert db.executemany("INSERT INTO t VALUES (?, ?)", [(1, "a"), (2, None)]).rowcount == 2
    with pytest.raises(freshet.IntegrityError) as caught:
        db.executemany("INSERT INTO t VALUES (?, ?)", [(3, "c"), (1, "d")])
    assert caught.value.sqlstate == "23505"
    assert db.sql("SELECT * FROM t ORDER BY id").fetchall() == [(1, "a"), (2, None)]


def test_fetches_share_one_position(db):
    cursor = db.cursor().execute("SELECT g, 1.50 AS n FROM generate_series(1, 5000) g")
    assert cursor.description[0][:2] == ("g", freshet.NUMBER)
    assert cursor.fetchone() == (1, Decimal("1.50"))
    assert len(cursor.fetchmany(3000)) == 3000
    assert [row[0] for row in cursor.fetchall()] == list(range(3002, 5001))
    assert cursor.fetchone() is None


@pytest.mark.parametrize(
    ("sql", "parameters", "error"),
    [
        ("SELEC 1", None, freshet.ProgrammingError),
        ("SELECT 1 / 0", None, freshet.DataError),
        ("SELECT ?, ?", [1], freshet.ProgrammingError),
        ("SELECT ?", None, freshet.ProgrammingError),
        ("SELECT ?; SELECT 2", [1], freshet.ProgrammingError),
        ("SELECT ?", "a", freshet.ProgrammingError),
        ("SELECT ?", [object()], freshet.ProgrammingError),
        ("SELECT 1\0 + 1", None, freshet.ProgrammingError),
        ("SELECT ?", ["a\0b"], freshet.DataError),
        ("SELECT * FROM 'missing.csv'", None, freshet.OperationalError),
    ],
)
def test_errors_have_the_standard_classes(db, sql, parameters, error):
    with pytest.raises(error):
        db.execute(sql, parameters)
    assert db.sql("SELECT 1").fetchall() == [(1,)]


def test_transactions_and_reopening(tmp_path):
    with freshet.connect(tmp_path / "db", autocommit=False) as first:
        first.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
        first.commit()
        first.execute("INSERT INTO t VALUES (2)")
        with freshet.connect(tmp_path / "db") as second:
            assert second.sql("SELECT id FROM t").fetchall() == [(1,)]
        first.rollback()
        first.execute("INSERT INTO t VALUES (3)")
    with freshet.connect(tmp_path / "db") as again:
        assert again.sql("SELECT id FROM t ORDER BY id").fetchall() == [(1,), (3,)]


def test_committing_a_failed_transaction_raises(db):
    db.begin()
    with pytest.raises(freshet.DataError):
        db.execute("SELECT 1 / 0")
    with pytest.raises(freshet.InternalError):
        db.commit()
    assert not db.in_transaction


def test_a_result_does_not_outlive_its_connection(db):
    result = db.sql("SELECT * FROM generate_series(1, 100000)")
    db.close()
    with pytest.raises(freshet.InterfaceError):
        result.fetchall()


def test_another_thread_runs_and_cancels(db):
    threading.Timer(0.2, db.cancel).start()
    with pytest.raises(freshet.OperationalError) as caught:
        db.execute(ENDLESS)
    assert caught.value.sqlstate == "57014"


def test_ctrl_c_cancels(db):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        db.execute(ENDLESS)
    assert db.sql("SELECT 1").fetchall() == [(1,)]


def test_showing_a_result_escapes_it_and_reads_nothing(db):
    result = db.sql("SELECT '<b>' AS \"<i>\", chr(27) AS e")
    assert "&lt;b&gt;" in result._repr_html_()
    assert "<i>" not in result._repr_html_()
    assert "\\x1b" in repr(result)
    assert result.fetchall() == [("<b>", "\x1b")]


@pytest.fixture
def totals(db):
    db.execute("""
        CREATE TABLE sales (city text, amount int);
        INSERT INTO sales VALUES ('Oslo', 1);
        CREATE MATERIALIZED VIEW totals AS SELECT city, sum(amount) FROM sales GROUP BY city""")


def test_a_subscription_yields_each_commit(db, totals):
    with db.subscribe("totals", timeout=0) as changes:
        db.execute("INSERT INTO sales VALUES ('Oslo', 2)")
        db.execute("INSERT INTO sales SELECT g::text, g FROM generate_series(1, 5000) g")
        snapshot, first, second = changes
    assert snapshot.rows == [(1, ("Oslo", 1))]
    assert (first.deleted, first.inserted) == ([("Oslo", 1)], [("Oslo", 3)])
    assert len(second.inserted) == 5000
    assert snapshot.commit < first.commit < second.commit


def test_a_subscription_follows_the_search_path(db, totals):
    db.execute("""
        CREATE SCHEMA other; SET search_path = other;
        CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM public.sales""")
    assert db.subscribe("totals").poll().inserted == [(1,)]


def test_a_subscription_outlives_a_dropped_connection(tmp_path):
    with freshet.connect(tmp_path) as db:
        db.execute("CREATE TABLE t (a int); CREATE MATERIALIZED VIEW v AS TABLE t")
    with freshet.connect(tmp_path).subscribe("v") as changes:
        freshet.connect(tmp_path).execute("INSERT INTO t VALUES (1)")
        assert changes.poll().inserted == [(1,)]


def test_a_subscription_waits_for_a_writer_and_ends_on_close(db, totals):
    changes = db.subscribe("totals")

    def write_and_close():
        time.sleep(0.1)
        db.execute("DELETE FROM sales")
        has_seen.wait(10)
        changes.close()

    has_seen, seen = threading.Event(), []
    writer = threading.Thread(target=write_and_close)
    writer.start()
    for change in changes:
        seen += change.deleted
        if seen:
            has_seen.set()
    writer.join()
    assert seen == [("Oslo", 1)]


def test_the_example_in_the_docs():
    page = (Path(__file__).resolve().parents[2] / "docs" / "python.md").read_text()
    example = page.split("```python\n")[1].split("```")[0]
    assert "assert" in example
    exec(example, {})

"""psycopg 3, asyncpg and SQLAlchemy."""

import asyncio
import datetime
import decimal
import subprocess
import uuid

import asyncpg
import psycopg
import pytest
import sqlalchemy

VALUES = {
    "boolean": True,
    "smallint": -7,
    "bigint": 2**60,
    "float8": 0.1,
    "numeric(12,3)": decimal.Decimal("-123456.789"),
    "text": "naïve ☃",
    "bytea": b"\x00\xff",
    "date": datetime.date(1999, 12, 31),
    "time": datetime.time(1, 2, 3, 4),
    "timestamp": datetime.datetime(2020, 2, 29, 1, 2, 3, 4),
    "timestamptz": datetime.datetime(2020, 2, 29, tzinfo=datetime.timezone.utc),
    "interval": datetime.timedelta(days=3, microseconds=5),
    "uuid": uuid.UUID(int=2**127 + 5),
    "int[]": [1, None, 3],
    "text[]": ["a,b", 'c"'],
}
CREATE = f"CREATE TABLE t ({', '.join(f'c{i} {name}' for i, name in enumerate(VALUES))})"
ROW = tuple(VALUES.values())


@pytest.mark.parametrize("mark", ["%t", "%b"])
def test_psycopg_values(launch, mark):
    with launch().connect() as connection:
        connection.execute(CREATE)
        cursor = connection.cursor(binary=mark == "%b")
        cursor.executemany(f"INSERT INTO t VALUES ({', '.join([mark] * len(ROW))})", [ROW] * 8)
        assert cursor.execute("TABLE t").fetchall() == [ROW] * 8


def test_psycopg_transactions_cursors_and_copy(shop):
    with shop.connect(autocommit=False, prepare_threshold=0) as connection:
        with connection.cursor().copy("COPY customers (name) FROM STDIN") as copy:
            for number in range(5000):
                copy.write_row([f"tab\t{number}"])
        with pytest.raises(psycopg.errors.UniqueViolation), connection.transaction():
            connection.execute("INSERT INTO customers (name) VALUES (%s)", ["tab\t1"])
        with connection.cursor("named") as cursor:
            cursor.execute("SELECT name FROM customers WHERE id > %s ORDER BY id", [1000])
            assert [name for (name,) in cursor] == [f"tab\t{n}" for n in range(1000, 5000)]
        connection.rollback()
        assert connection.execute("SELECT count(*) FROM customers").fetchone() == (0,)


def test_psycopg_subscribes(shop):
    with shop.connect() as reader, shop.connect() as writer:
        changes = reader.cursor().stream("SUBSCRIBE totals WITH (progress)")
        assert next(changes)[1:] == (0, None, None)
        writer.execute("INSERT INTO orders (total) VALUES (2.5)")
        assert next(changes)[1:] == (1, None, 2.5)
        reader.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            list(changes)


def test_tls_with_a_bound_password(launch, tmp_path):
    certificate, key, password = (tmp_path / name for name in ("crt", "key", "password"))
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    password.write_text("open sesame\n")
    server = launch("--tls-cert", certificate, "--tls-key", key, "--password-file", password)
    secure = {
        "sslmode": "verify-full",
        "sslrootcert": str(certificate),
        "channel_binding": "require",
    }
    with server.connect(password="open sesame", **secure) as connection:
        text = "x" * 3_000_000
        assert connection.execute("SELECT %s", [text]).fetchone() == (text,)
    with pytest.raises(psycopg.OperationalError, match="authentication failed"):
        server.connect(user="two\nlines", password="open barley", **secure)
    log = server.stop()
    assert r"two\x0alines" in log
    assert "barley" not in log


def test_asyncpg(launch):
    async def use(connection):
        await connection.execute(CREATE)
        marks = ", ".join(f"${i + 1}" for i in range(len(ROW)))
        await connection.executemany(f"INSERT INTO t VALUES ({marks})", [ROW] * 3)
        await connection.copy_records_to_table("t", records=[ROW] * 2)
        async with connection.transaction():
            rows = [tuple(row) async for row in connection.cursor("TABLE t", prefetch=2)]
        assert rows == [ROW] * 5
        assert len(await connection.fetchrow("TABLE t")) == len(ROW)
        await connection.execute("ALTER TABLE t ADD extra int DEFAULT 9")
        assert (await connection.fetchrow("TABLE t"))["extra"] == 9
        with pytest.raises(asyncio.TimeoutError):
            await connection.execute("SELECT pg_sleep(100)", timeout=0.2)
        assert await connection.fetchval("SELECT $1::int + 1", 1) == 2

    async def main(server):
        async with asyncpg.create_pool(**server.address, min_size=1, max_size=1) as pool:
            async with pool.acquire() as connection:
                await use(connection)
            assert await pool.fetchval("SELECT count(*) FROM t") == 5

    asyncio.run(main(launch()))


def test_sqlalchemy_reflects(shop):
    engine = sqlalchemy.create_engine(f"postgresql://anyone@127.0.0.1:{shop.port}/anything")
    inspector = sqlalchemy.inspect(engine)
    assert sorted(inspector.get_table_names()) == ["customers", "early_events", "events", "orders"]
    assert "names" in inspector.get_view_names()
    columns = inspector.get_columns("customers")
    assert [(each["name"], str(each["type"]), each["nullable"]) for each in columns[:3]] == [
        ("id", "INTEGER", False),
        ("name", "VARCHAR(40)", False),
        ("score", "NUMERIC(10, 2)", True),
    ]
    assert columns[0]["autoincrement"] is True
    assert inspector.get_columns("orders")[0]["identity"]["always"]
    assert inspector.get_pk_constraint("orders")["constrained_columns"] == ["id"]
    assert inspector.get_unique_constraints("customers")[0]["column_names"] == ["name"]
    assert inspector.get_check_constraints("customers")[0]["sqltext"].startswith("score > 0")
    assert inspector.get_table_comment("orders")["text"] == "What was bought"
    (key,) = inspector.get_foreign_keys("orders")
    assert (key["referred_table"], key["options"]["ondelete"]) == ("customers", "CASCADE")
    (index,) = inspector.get_indexes("orders")
    assert index["column_names"] == ["customer", "total"]
    assert index["column_sorting"] == {"total": ("desc",)}

    # What was reflected is enough to make the tables again, and to use them.
    tables = sqlalchemy.MetaData()
    tables.reflect(engine, only=["customers", "orders"])
    with engine.begin() as connection:
        connection.execute(sqlalchemy.text("DROP TABLE customers, orders CASCADE"))
        tables.create_all(connection)
        added = connection.execute(tables.tables["customers"].insert().values(name="Ada"))
        assert tuple(added.inserted_primary_key) == (1,)
    engine.dispose()

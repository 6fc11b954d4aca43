"""Queries on a cluster of worker processes, against the same queries in one process."""

import contextlib
import os
import signal

import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import freshet
import freshet.dask

FILES = {
    "sales": """
        SELECT i AS id, i % 1000 AS shop, nullif(i % 97, 0) AS amount, 'note ' || i % 50 AS note,
               (i % 1000 / 8.0)::numeric(30, 3) AS price, date '2020-01-01' + i % 400 AS day
        FROM generate_series(1, 300000) i""",
    "shops": "SELECT i AS shop_id, i % 7 AS region FROM generate_series(100, 1100) i",
}
QUERIES = [
    "SELECT 1, 'one'",
    "SELECT count(*) FROM sales",
    "SELECT id, id FROM sales WHERE false",
    "SELECT note, avg(price), count(DISTINCT shop), max(day) FROM sales GROUP BY 1 ORDER BY 1",
    "SELECT region, sum(amount) FROM sales JOIN shops ON shop = shop_id GROUP BY 1 ORDER BY 1",
    "SELECT count(id), count(shop_id), count(*) FROM sales FULL JOIN shops ON shop = shop_id",
    "SELECT count(*), sum(a.price) FROM sales a JOIN sales b ON a.id = b.id + 1",
    "SELECT count(*) FROM shops WHERE shop_id NOT IN (SELECT amount FROM sales)",
    "SELECT id, amount FROM sales ORDER BY amount DESC, id LIMIT 7 OFFSET 3",
    "SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY shop ORDER BY amount) r FROM sales) s",
    """SELECT count(*), sum(length) FROM sales MATCH_RECOGNIZE (
         PARTITION BY shop ORDER BY id MEASURES count(*) AS length
         PATTERN (first up+) DEFINE up AS amount > prev(amount))""",
    """WITH RECURSIVE r AS (
         SELECT 1050 AS n UNION ALL SELECT n + 1 FROM r JOIN shops ON n = shop_id)
       SELECT max(n) FROM r""",
    # Types that Arrow lacks, or would change, cross the motions as they are.
    """SELECT DISTINCT region * interval '1 mon 2 s', ARRAY[region, NULL], to_jsonb(region)::text,
              region::char(3), 'infinity'::date + region::int
       FROM shops ORDER BY 1""",
]


@pytest.fixture(scope="module")
def views(tmp_path_factory):
    folder, local = tmp_path_factory.mktemp("files"), freshet.connect()
    for name, query in FILES.items():
        local.execute(f"COPY ({query}) TO '{folder}/{name}.parquet'")
    local.execute(f"COPY ({FILES['shops']}) TO '{folder}/shops.csv' (FORMAT csv, HEADER)")
    return [
        f"CREATE VIEW sales AS SELECT * FROM read_parquet('{folder}/sales.parquet')",
        f"CREATE VIEW shops AS SELECT * FROM read_csv('{folder}/shops.csv')",
    ]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        yield c


def with_views(connection, views):
    for view in views:
        connection.sql(view)
    return connection


@pytest.fixture
def local(views):
    return with_views(freshet.connect(), views)


@pytest.fixture
def spread(client, views):
    return with_views(freshet.dask.connect(client, validate_plans="on"), views)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("query", QUERIES)
def test_answers_are_those_of_one_process(local, spread, query, seed):
    spread.segments = 2 + seed
    spread.sql(f"SET optimizer_seed = {seed}")
    ours, expected = spread.sql(query), local.sql(query)
    assert ours.description == expected.description
    assert ours.fetchall() == expected.fetchall()


def test_only_partial_results_move(spread):
    assert spread.sql("SELECT note, count(*) FROM sales GROUP BY 1").arrow().num_rows == 50
    assert 0 < spread.bytes_moved < 20000
    assert "Motion" in str(spread.sql("EXPLAIN SELECT count(*) FROM sales").fetchall())


def test_every_task_has_the_same_clock(spread):
    query = "SELECT count(DISTINCT now() + id * interval '0') FROM sales"
    assert spread.sql(query).fetchall() == [(1,)]


def test_copy_writes_a_file_for_each_segment(local, spread, tmp_path):
    copy = f"COPY (SELECT id, price FROM sales) TO '{tmp_path}/out' (FORMAT parquet)"
    assert spread.sql(copy).rowcount == 300000
    assert spread.bytes_moved == 0
    names = sorted(file.name for file in (tmp_path / "out").iterdir())
    assert names == ["part-00000.parquet", "part-00001.parquet"]
    totals = "SELECT count(DISTINCT id), sum(price) FROM "
    written = local.sql(f"{totals} read_parquet('{tmp_path}/out/*.parquet')").fetchall()
    assert written == local.sql(f"{totals} sales").fetchall()
    with pytest.raises(freshet.OperationalError, match="not an empty directory"):
        spread.sql(copy)


def test_a_workers_error_keeps_its_sqlstate(spread):
    with pytest.raises(freshet.DataError) as caught:
        spread.sql("SELECT sum(1 / (id - 299999)) FROM sales")
    assert caught.value.sqlstate == "22012"


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM t",
        "INSERT INTO t VALUES (1)",
        "SELECT $1::int",
        "BEGIN",
        "CREATE TABLE u AS SELECT * FROM sales",
        "SET threads = 2",
    ],
)
def test_what_cannot_be_spread_is_refused(spread, sql):
    spread._local.sql("CREATE TABLE t (a int)")
    with pytest.raises(freshet.NotSupportedError):
        spread.sql(sql)


def test_a_slice_of_another_version_or_plan_is_refused(spread):
    sql = "SELECT count(*) FROM sales"
    signature = freshet.dask._prepare(spread._local, sql, 2).cut()[0]
    job = freshet.dask._Job(spread._session, sql, 2, signature)
    assert freshet.dask._run_task(job, 0, 0)[0].row_count == 1
    older = job._replace(signature=signature.replace(freshet.__version__, "0.0.1", 1))
    with pytest.raises(freshet.NotSupportedError, match=r"planned by Freshet 0\.0\.1"):
        freshet.dask._run_task(older, 0, 0)
    with pytest.raises(freshet.OperationalError, match="another plan"):
        freshet.dask._run_task(job._replace(segment_count=3), 0, 0)
    with pytest.raises(freshet.OperationalError, match="needs the rows"):
        freshet.dask._run_task(job, 1, 0)


class DieAtSlice(WorkerPlugin):
    """Ends a worker's process as it starts a later slice, while it holds earlier parts."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **_):
        if finish == "executing" and not key.startswith("freshet-slice0"):
            with contextlib.suppress(FileExistsError):
                self.marker.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)


def test_a_lost_worker_changes_no_answer(client, local, spread, tmp_path):
    query = (
        "SELECT sum(r * price) FROM (SELECT price, rank() OVER (PARTITION BY shop ORDER BY id) r "
        "FROM sales) s"
    )
    client.register_plugin(DieAtSlice(tmp_path / "killed"))
    assert spread.sql(query).fetchall() == local.sql(query).fetchall()
    assert (tmp_path / "killed").exists()

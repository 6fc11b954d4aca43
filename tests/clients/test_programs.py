"""psql, pgbench, node-postgres and JDBC."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).parent

DESCRIPTIONS = {
    r"\d": ["public|customers_id_seq|sequence|anyone", "public|events|partitioned table|anyone"],
    r"\dt": ["public|customers|table|anyone"],
    r"\dt+": ["|What was bought"],
    r"\dv": ["public|names|view|anyone"],
    r"\dm": ["public|totals|materialized view|anyone"],
    r"\di": ["public|orders_by_total|index|anyone|orders"],
    r"\dn": ["public|anyone"],
    r"\l": ["freshet|anyone|UTF8"],
    r"\l+": ["|pg_default|"],
    r"\d customers": [
        "id|integer||not null|nextval('customers_id_seq'::regclass)",
        "name|character varying(40)||not null|",
        '"customers_name_key" UNIQUE CONSTRAINT, btree (name)',
        '"customers_score_check" CHECK (score > 0',
        'TABLE "orders" CONSTRAINT "orders_customer_fkey"',
    ],
    r"\d+ orders": [
        "id|bigint||not null|generated always as identity",
        '"orders_by_total" btree (customer, total DESC)',
        "FOREIGN KEY (customer) REFERENCES customers(id) ON DELETE CASCADE",
    ],
    r"\d+ totals": ["sum|double precision", "FROM orders GROUP BY customer"],
    r"\d+ events": ["Partition key: RANGE (day)", "early_events FOR VALUES FROM (0) TO (10)"],
    r"\d early_events": ["Partition of: events"],
    r"\d orders_by_total": ["total|double precision|yes|total"],
    r"\d customers_id_seq": ["Owned by: public.customers.id"],
}


@pytest.mark.parametrize("psql", ["/usr/bin/psql", "psql"])
def test_psql_describes(shop, psql):
    for command, expected in DESCRIPTIONS.items():
        # Aligned output is the only kind that has the footers.
        output = re.sub(r" *\| *", "|", shop.run(psql, "-X", "-c", command))
        for text in expected:
            assert text in output, command
    assert "totals" not in shop.run(psql, "-X", "-c", r"\dt")


def test_pgbench_leaves_its_view_right(launch):
    server = launch("--set", "lock_timeout=60s")
    server.run("pgbench", "--initialize", "--foreign-keys")
    query = """SELECT t.bid, h.tid, count(*) AS n, sum(delta) AS moved, max(tbalance) AS balance
               FROM pgbench_history h JOIN pgbench_tellers t USING (tid) GROUP BY 1, 2"""
    with server.connect() as connection:
        connection.execute(f"CREATE MATERIALIZED VIEW v AS {query}")
        for protocol in ("simple", "extended", "prepared"):
            vacuum = [] if protocol == "simple" else ["--no-vacuum"]
            server.run("pgbench", "-c32", "-j2", "-t10", "-M", protocol, *vacuum)
        rows = connection.execute("TABLE v").fetchall()
        assert sorted(rows) == sorted(connection.execute(query).fetchall())
        assert sum(n for _, _, n, _, _ in rows) == 3 * 32 * 10
        assert all(moved == balance for *_, moved, balance in rows)


def test_node_postgres(shop):
    assert shop.run("node", HERE / "client.mjs") == "ok\n"


def test_jdbc(shop):
    command = [
        "java",
        "-cp",
        "/usr/share/java/postgresql.jar",
        HERE / "Client.java",
        str(shop.port),
    ]
    assert shop.run(*command) == "ok\n"

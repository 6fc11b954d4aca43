"""All 22 TPC-H queries as views at once, checked against DuckDB while orders come and go."""

import re
import statistics
from functools import partial

from harness import Bench, timed
from harness.answers import find_difference
from harness.engines import DuckDB, Engine
from harness.queries import loaded_engines
from harness.report import Table

ROUNDS, ORDERS_A_ROUND = 3, 50


def copy_order(key: int, new_key: int) -> str:
    return f"""BEGIN;
        CREATE TEMPORARY TABLE header AS SELECT * FROM orders WHERE o_orderkey = {key};
        CREATE TEMPORARY TABLE lines AS SELECT * FROM lineitem WHERE l_orderkey = {key};
        UPDATE header SET o_orderkey = {new_key}; UPDATE lines SET l_orderkey = {new_key};
        INSERT INTO orders SELECT * FROM header; INSERT INTO lineitem SELECT * FROM lines;
        DROP TABLE header; DROP TABLE lines; COMMIT"""


def delete_order(key: int) -> str:
    return f"""BEGIN; DELETE FROM lineitem WHERE l_orderkey = {key};
        DELETE FROM orders WHERE o_orderkey = {key}; COMMIT"""


def write_orders(engines: list[Engine], number: int) -> list[float]:
    """Copies some orders and deletes others. Gives Freshet's seconds for each."""
    keys = engines[0].query(
        f"SELECT o_orderkey FROM orders ORDER BY o_totalprice DESC, 1"
        f" LIMIT {ORDERS_A_ROUND} OFFSET {number * 1000}"
    )
    seconds = []
    for position, (key,) in enumerate(keys):
        sql = (
            delete_order(key)
            if position % 2
            else copy_order(key, 10**9 + number * ORDERS_A_ROUND + position)
        )
        seconds.append(timed(partial(engines[0].run, sql))[0])
        for peer in engines[1:]:
            peer.run(sql)
    return seconds


def check_views(table: Table, engines: list[Engine], queries: dict[str, str]) -> float:
    """Gives the seconds that the last engine took to compute them all."""
    total = 0.0
    for name, sql in queries.items():
        seconds, expected = timed(partial(engines[-1].query, sql))
        total += seconds
        if difference := find_difference(
            engines[0].query(f"TABLE {name}"), expected, is_ordered=False
        ):
            table.fail(name, difference)
    return total


def break_ties(sql: str, engine: Engine) -> str:
    """Two engines agree on a LIMIT only if its order is total."""
    positions = ", ".join(str(i + 1) for i in range(len((engine.query(sql) or [(0,)])[0])))
    return re.sub(r"\s+(LIMIT \d+)\s*$", rf", {positions} \1", sql, flags=re.IGNORECASE)


def run(bench: Bench) -> None:
    scale, folder = bench.scale or 0.1, bench.borrowed_sql("tpch")
    files = [file for file in sorted(folder.rglob("q*.sql")) if bench.wants(file.stem)]
    if not files:
        return
    with loaded_engines(
        bench, (folder / "schema.sql").read_text(), bench.generated_data("tpch", scale)
    ) as engines:
        queries = {
            file.stem: break_ties(file.read_text().strip().rstrip(";"), engines[0])
            for file in files
        }
        for name, sql in queries.items():
            engines[0].run(f"CREATE MATERIALIZED VIEW {name} AS {sql}")
        table = bench.report.table(
            f"An order under {len(queries)} TPC-H views, scale {scale:g}",
            f"{DuckDB.name} recompute",
        )
        for number in range(ROUNDS):
            ours = statistics.median(write_orders(engines, number))
            theirs = check_views(table, engines, queries)
            table.add(f"round {number + 1}", 1e3 * ours, None if bench.is_alone else 1e3 * theirs)
        if bench.explains:
            print(*engines[0].query("TABLE freshet_views"), sep="\n")

"""The 22 queries derived from TPC-H."""

from harness import Bench
from harness.queries import compare_queries, loaded_engines


def run(bench: Bench) -> None:
    sql, scale = bench.borrowed_sql("tpch"), bench.scale or 1
    schema = (sql / "schema.sql").read_text()
    with loaded_engines(bench, schema, bench.generated_data("tpch", scale)) as engines:
        compare_queries(bench, f"TPC-H, scale {scale:g}", engines, sorted(sql.glob("q*.sql")))

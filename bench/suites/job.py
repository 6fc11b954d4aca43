"""The Join Order Benchmark's 113 queries, and other shapes of query on the same tables."""

from harness import BENCH, Bench
from harness.queries import compare_queries, loaded_engines


def run(bench: Bench) -> None:
    sql, scale = bench.borrowed_sql("job"), bench.scale or 0.25
    schema = (sql / "schema.sql").read_text()
    queries = sorted(sql.glob("[0-9]*.sql"), key=lambda file: file.stem.zfill(3))
    shapes = sorted((BENCH / "workloads" / "shapes").glob("*.sql"))
    with loaded_engines(bench, schema, bench.generated_data("job", scale)) as engines:
        compare_queries(bench, f"Join Order Benchmark, scale {scale:g}", engines, queries)
        compare_queries(bench, f"Other join shapes, scale {scale:g}", engines, shapes)

"""The shop of workloads/views: its tables at any scale, its views, and its pgbench scripts."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path

from harness import BENCH

WORKLOAD = BENCH / "workloads" / "views"
WRITTEN_TABLES = {
    "01-filter-aggregate": "orders",
    "02-join-aggregate": "order_lines",
    "03-left-join": "orders",
    "04-full-join": "payments",
    "05-left-join-aggregate": "orders",
    "06-min-max": "order_lines",
    "07-top-three": "orders",
    "08-anti-join": "payments",
}
# The row counts and key ranges. Scaling them together keeps every fan-out.
SIZES = re.compile(
    r"\b(10000|90000|100000|800001|900000|1000000|2000000|4000000|5000000|9000000)\b"
)


def read_sql(path: Path, scale: float = 1) -> str:
    text = re.sub(r"--.*", "", path.read_text()).strip()
    return SIZES.sub(lambda size: str(int(int(size[0]) * scale)), text)


def setup_sql(scale: float) -> str:
    return read_sql(WORKLOAD / "setup.sql", scale)


def view_sql(name: str) -> str:
    return read_sql(WORKLOAD / "views" / f"{name}.sql").rstrip(";")


def for_sqlite(sql: str) -> str:
    counting = r"SELECT 1 UNION ALL SELECT i + 1 FROM g WHERE i < \1"
    series = f"(WITH RECURSIVE g(i) AS ({counting}) SELECT i FROM g)"
    sql = re.sub(r"generate_series\(1, (\d+)\) AS g\(i\)", series, sql)
    sql = re.sub(r"DATE ('[-\d]+') \+ (CAST\(.*?\))", r"date(\1, \2 || ' days')", sql)
    return sql.replace("DATE '", "'")


@dataclass
class Script:
    """A pgbench script. Its variables carry on from one round to the next."""

    settings: list[tuple[str, str]]
    statements: list[str]
    variables: dict[str, int] = field(default_factory=lambda: {"n": 0})
    generator: random.Random = field(default_factory=lambda: random.Random(1))

    @classmethod
    def load(cls, name: str, scale: float = 1) -> "Script":
        text = read_sql(WORKLOAD / "writes" / f"{name}.sql", scale)
        body = re.sub(r"\\set .*", "", text)
        return cls(
            re.findall(r"\\set (\w+) (.*)", text), [sql.strip() for sql in body.split(";")[:-1]]
        )

    def advance(self) -> None:
        for name, formula in self.settings:
            names = {"random": self.generator.randint, **self.variables}
            self.variables[name] = eval(formula.replace(":", ""), {"__builtins__": {}}, names)

    def prepared(self) -> list[str]:
        def number(sql: str) -> str:
            numbers = iter(range(1, sql.count(":") + 1))
            return re.sub(r":\w+", lambda _: f"${next(numbers)}", sql)

        return [number(sql) for sql in self.statements]

    def next_parameters(self) -> list[int]:
        self.advance()
        return [self.variables[name] for name in re.findall(r":(\w+)", " ".join(self.statements))]

    def next_text(self) -> str:
        self.advance()
        return re.sub(
            r":(\w+)", lambda name: str(self.variables[name[1]]), ";".join(self.statements)
        )

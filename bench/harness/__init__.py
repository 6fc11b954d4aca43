"""What a suite is given: the run's options, its data, and the report to add to."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeVar

from harness.report import Report

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent

Result = TypeVar("Result")


class SkippedError(Exception):
    """A suite lacks something that it needs, which the message names."""


def timed(action: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


@dataclass
class Bench:
    report: Report
    build: Path
    sql: Path | None
    data: Path
    scale: float | None
    seed: int
    threads: int
    repeats: int
    only: list[str]
    settings: dict[str, str]
    is_alone: bool
    keeps_databases: bool
    explains: bool

    def wants(self, case: str) -> bool:
        return any(fnmatch(case, pattern) for pattern in self.only)

    def borrowed_sql(self, name: str) -> Path:
        """The folder of a benchmark whose SQL belongs to others."""
        if self.sql is None or not (self.sql / name / "schema.sql").exists():
            raise SkippedError(f"set BENCH_SQL to a directory that holds {name}/schema.sql")
        return self.sql / name

    def generated_data(self, generator: str, scale: float) -> Path:
        """A folder with a CSV file for each table, which is generated on first use."""
        folder = self.data / f"{generator}-{scale:g}-seed{self.seed}"
        if not folder.exists():
            print(f"Generating {folder}", flush=True)
            unfinished = folder.with_name(folder.name + ".partial")
            script = BENCH / "generators" / f"{generator}.py"
            options = [f"--scale={scale}", f"--seed={self.seed}"]
            subprocess.run([sys.executable, script, unfinished, *options], check=True)
            unfinished.rename(folder)
        return folder

"""Tables of measurements, each of Freshet beside one peer, printed as they come."""

import json
import os
import platform
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Measurement:
    """Two costs, such as times or sizes, of which less is better."""

    case: str
    ours: float
    theirs: float | None

    @property
    def ratio(self) -> float | None:
        return self.theirs / self.ours if self.theirs and self.ours else None


@dataclass
class Table:
    title: str
    peer: str
    unit: str
    measurements: list[Measurement] = field(default_factory=list)
    total: Measurement | None = None
    failures: list[str] = field(default_factory=list)

    def add(self, case: str, ours: float, theirs: float | None) -> None:
        self.measurements.append(Measurement(case, ours, theirs))
        self._print(self.measurements[-1])

    def fail(self, case: str, reason: str) -> None:
        self.failures.append(f"{case}: {reason}")
        print(f"{case:<28} FAILED: {reason}", flush=True)

    def add_total(self) -> None:
        ours = sum(measurement.ours for measurement in self.measurements)
        theirs = sum(measurement.theirs or 0 for measurement in self.measurements)
        self.total = Measurement(f"total of {len(self.measurements)}", ours, theirs or None)
        self._print(self.total)

    def add_geometric_mean(self) -> None:
        ours = statistics.geometric_mean(measurement.ours for measurement in self.measurements)
        peers = [measurement.theirs for measurement in self.measurements if measurement.theirs]
        theirs = statistics.geometric_mean(peers) if peers else None
        self.total = Measurement(f"geometric mean of {len(self.measurements)}", ours, theirs)
        self._print(self.total)

    @staticmethod
    def _print(measurement: Measurement) -> None:
        line = f"{measurement.case:<28} {measurement.ours:>14,.2f}"
        if measurement.ratio:
            line += f" {measurement.theirs:>20,.2f} {measurement.ratio:>11,.2f}x"
        print(line, flush=True)


def describe_machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{models[0] if models else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs"


@dataclass
class Report:
    """What one suite measured."""

    command: str
    machine: str = field(default_factory=describe_machine)
    tables: list[Table] = field(default_factory=list)

    def table(self, title: str, peer: str, unit: str = "ms") -> Table:
        """Begins a table. A ratio above 1 means that Freshet costs less."""
        print(f"\n{title}\n{unit:<28} {'Freshet':>14} {peer:>20} {'ratio':>12}", flush=True)
        self.tables.append(Table(title, peer, unit))
        return self.tables[-1]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1))

    @staticmethod
    def load(path: Path) -> "Report":
        return Report(**json.loads(path.read_text(), object_hook=rebuild))


def rebuild(fields: dict[str, Any]) -> object:
    if "case" in fields:
        return Measurement(**fields)
    return Table(**fields) if "title" in fields else fields


def conclude(tables: list[Table]) -> int:
    """Prints the count of cases, and returns the exit status."""
    passed = sum(len(table.measurements) for table in tables)
    failed = sum(len(table.failures) for table in tables)
    print(f"\n{describe_machine()}\n{passed} passed, {failed} failed")
    return 1 if failed else 0

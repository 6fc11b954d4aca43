#!/usr/bin/env python3
"""Rewrites the figures and the chart of docs/performance.md from each suite's latest results."""

import argparse
import importlib
from pathlib import Path

from harness import ROOT
from harness.chart import draw_chart
from harness.report import Measurement, Report, Table

PAGE = ROOT / "docs" / "performance.md"
MARKER = "<!-- bench/publish.py writes the rest of this page. -->"
MOST_ROWS_SHOWN = 24
FIRST_SUITES = ["views", "tpch", "job"]


def figure(number: float | None) -> str:
    if number is None:
        return ""
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def lay_out(table: Table, measurements: list[Measurement]) -> list[str]:
    unit = f" ({table.unit})" if table.unit else ""
    lines = [
        f"| Case | Freshet{unit} | {table.peer}{unit} | Ratio |",
        "| --- | ---: | ---: | ---: |",
    ]
    for each in measurements:
        ratio = figure(each.ratio)
        if each.ratio and each.ratio < 1:
            ratio = f"**{ratio}**"
        lines.append(f"| {each.case} | {figure(each.ours)} | {figure(each.theirs)} | {ratio} |")
    return [*lines, ""]


def describe_table(table: Table) -> list[str]:
    lines = [f"### {table.title}", ""]
    total = [table.total] if table.total else []
    if len(table.measurements) <= MOST_ROWS_SHOWN or not total:
        lines += lay_out(table, table.measurements + total)
    else:
        lines += [*lay_out(table, total), "<details><summary>Each case</summary>", ""]
        lines += [*lay_out(table, table.measurements), "</details>", ""]
    for failure in table.failures:
        lines += [f"Failed: {failure}", ""]
    return lines


def describe_suite(name: str, report: Report) -> list[str]:
    summary = importlib.import_module(f"suites.{name}").__doc__ or ""
    lines = [f"## {name}", "", summary.strip(), "", f"`{report.command}`, on {report.machine}.", ""]
    return lines + [line for table in report.tables for line in describe_table(table)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="as for run.py")
    results = parser.parse_args().build / "bench" / "results"
    found = {file.stem: Report.load(file) for file in sorted(results.glob("*.json"))}
    if not found:
        parser.error(f"{results} holds no results: run `make bench` first")
    reports = {name: found[name] for name in FIRST_SUITES if name in found} | found
    tables = [table for report in reports.values() for table in report.tables]
    PAGE.with_suffix(".svg").write_text(draw_chart(tables))
    lines = [PAGE.read_text().partition(MARKER)[0] + MARKER, "", "![Ratios](performance.svg)", ""]
    for name, report in reports.items():
        lines += describe_suite(name, report)
    PAGE.write_text("\n".join(lines))


if __name__ == "__main__":
    main()

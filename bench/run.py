#!/usr/bin/env python3
"""Runs Freshet and its peers in turn, checks that their answers agree, and prints ratios."""

import argparse
import importlib
import os
import pkgutil
import shlex
import sys
from pathlib import Path

import suites
from harness import ROOT, Bench, SkippedError
from harness.chart import draw_chart
from harness.engines import EngineError
from harness.report import Report, Table, conclude


def parse_arguments(suite_names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(suite_names)}; default: all")
    add("--build", type=Path, default=ROOT / "build", help="where Freshet was built")
    add("--sql", type=Path, default=os.environ.get("BENCH_SQL"), help="holds tpch/ and job/")
    add("--data", type=Path, default=os.environ.get("BENCH_DATA"), help="keeps generated data")
    add("--scale", type=float, help="in place of each suite's own")
    add("--seed", type=int, default=1, help="of the generated data")
    add("--threads", type=int, default=2)
    add("--repeats", type=int, default=3, help="the best of so many runs counts")
    add("--only", default="*", metavar="PATTERNS", help="the cases to run, such as 'q01,q1?'")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting for Freshet")
    add("--alone", action="store_true", help="run no peer: no ratios, and no check of answers")
    add("--keep", action="store_true", help="keep loaded databases on disk, and use them again")
    add("--explain", action="store_true", help="print EXPLAIN ANALYZE of each query")
    add("--chart", type=Path, help="where to draw the ratios; default: BUILD/bench/ratios.svg")
    arguments = parser.parse_args()
    for name in set(arguments.suites) - set(suite_names):
        parser.error(f"there is no suite named {name}")
    return arguments


def without_places(options: list[str]) -> list[str]:
    """Drops the options that only say where files are."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for place in ("--build", "--sql", "--data", "--chart"):
        parser.add_argument(place)
    return parser.parse_known_args(options)[1]


def run_suite(bench: Bench, name: str) -> None:
    try:
        importlib.import_module(f"suites.{name}").run(bench)
    except SkippedError as reason:
        print(f"\nSkipped {name}: {reason}")
    except EngineError as error:
        bench.report.table(f"The rest of the {name} suite", "").fail(name, str(error))


def main() -> int:
    suite_names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    arguments = parse_arguments(suite_names)
    output = arguments.build / "bench"
    (output / "results").mkdir(parents=True, exist_ok=True)
    bench = Bench(
        report=Report(""),
        build=arguments.build.resolve(),
        sql=arguments.sql,
        data=(arguments.data or output / "data").resolve(),
        scale=arguments.scale,
        seed=arguments.seed,
        threads=arguments.threads,
        repeats=arguments.repeats,
        only=arguments.only.split(","),
        settings=dict(setting.split("=", 1) for setting in arguments.set),
        is_alone=arguments.alone,
        keeps_databases=arguments.keep,
        explains=arguments.explain,
    )
    options = [word for word in sys.argv[1:] if word not in arguments.suites]
    tables: list[Table] = []
    for name in arguments.suites or suite_names:
        bench.report = Report(shlex.join(["bench/run.py", name, *without_places(options)]))
        run_suite(bench, name)
        if bench.report.tables:
            bench.report.save(output / "results" / f"{name}.json")
        tables += bench.report.tables
    (arguments.chart or output / "ratios.svg").write_text(draw_chart(tables))
    return conclude(tables)


if __name__ == "__main__":
    sys.exit(main())

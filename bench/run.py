#!/usr/bin/env python3
"""Runs Freshet and its peers in turn, checks that their answers agree, and prints ratios."""

import argparse
import importlib
import os
import pkgutil
import sys
from pathlib import Path

import suites
from harness import ROOT, Bench, SkippedError
from harness.chart import draw_chart
from harness.report import Report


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


def main() -> int:
    suite_names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    arguments = parse_arguments(suite_names)
    output = arguments.build / "bench"
    output.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        report=Report(),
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
    for name in arguments.suites or suite_names:
        try:
            importlib.import_module(f"suites.{name}").run(bench)
        except SkippedError as reason:
            print(f"\nSkipped {name}: {reason}")
    bench.report.save(output / "results.json")
    (arguments.chart or output / "ratios.svg").write_text(draw_chart(bench.report.tables))
    return bench.report.conclude()


if __name__ == "__main__":
    sys.exit(main())

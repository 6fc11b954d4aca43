"""Compares Freshet with PostgreSQL on random statements.

PostgreSQL's answers are written to an SQL logic file for each seed. The runner then checks that
file under each variant of the settings, so other plans must give the same answers too.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import mixtures
from migrations import Migrations, for_postgresql
from queries import Generator

from harness.engines import EngineError
from harness.postgres import PostgreSQL

MOST_ROWS = 20000


def variants(seed):
    yield []
    yield [f"optimizer_seed={seed + 1}", "threads=3"]
    yield ["segments=4", f"optimizer_seed={seed}"]


def query_record(postgres, sql, letters, is_ordered):
    rows = postgres.query(f"SELECT * FROM ({sql}) AS answer LIMIT {MOST_ROWS + 1}")
    lines = ["\t".join("NULL" if value is None else value for value in row) for row in rows]
    heading = f"query {letters}{'' if is_ordered else ' rowsort'}"
    return ["\n".join([heading, sql, "----", *lines])] if len(rows) <= MOST_ROWS else []


def record_mixtures(postgres):
    postgres.run(mixtures.setup())
    records = [f"statement ok\n{mixtures.setup()}"]
    for sql in mixtures.queries():
        try:
            (kind,), *_ = postgres.query(f"SELECT pg_typeof(x) FROM ({sql}) AS result (x)")
            letter = "R" if kind in ("numeric", "real", "double precision") else "T"
            records += query_record(postgres, sql, letter, False)
        except EngineError:
            continue  # Freshet may accept more than PostgreSQL does.
    return "\n\n".join(records) + "\n"


def record_answers(postgres, seed, count, scale):
    generator, records = Generator(seed, scale), []
    postgres.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for sql, addition in generator.schema():
        postgres.run(f"SET LOCAL statement_timeout = 0; {sql}")
        records.append(f"statement ok\n{sql} {addition}")
    for _ in range(count):
        try:
            if generator.chance(0.08):
                table, sql = generator.write()
                postgres.run(sql)
                records.append(f"statement ok\n{sql}")
                records += query_record(postgres, f"SELECT * FROM {table}", "IIITR", False)
            else:
                records += query_record(postgres, *generator.read())
        except EngineError:
            continue  # PostgreSQL has limits of its own, such as on FULL JOIN conditions.
    if len(records) < count / 2:
        sys.exit(f"PostgreSQL answered only {len(records)} of {count} statements of seed {seed}")
    return "\n\n".join(records) + "\n"


def refusal(postgres, sql):
    try:
        postgres.run(for_postgresql(sql))
    except EngineError as error:
        postgres.run("ROLLBACK")
        return str(error)
    return None


def record_migrations(postgres, seed, count):
    migrations, records = Migrations(seed), []
    relations = (
        "SELECT relname FROM pg_class"
        " WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v')"
    )
    postgres.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for step in range(count):
        sql = (
            f"BEGIN; {migrations.statement()}; COMMIT"
            if step % 5
            else migrations.transaction(
                lambda one: not refusal(postgres, f"BEGIN; {one}; ROLLBACK")
            )
        )
        if message := refusal(postgres, sql):
            # Freshet may accept more definitions than PostgreSQL does, but no more rows.
            if "violate" in message:
                records += [f"statement error\n{sql}", "statement ok\nROLLBACK"]
            continue
        records += [f"statement ok\n{sql}", "check" if step % 40 else "restart"]
        for (name,) in postgres.query(relations):
            records += query_record(postgres, f"TABLE {name}", "III", False)
    return "\n\n".join(records) + "\n"


def check(runner, path, settings):
    options = [f"--set={setting}" for setting in ["statement_timeout=20s", *settings]]
    command = [str(runner), "--show=1000", *options, str(path)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if result.returncode != 0:
        print(" ".join(command), f"exited with {result.returncode}", result.stdout, sep="\n")
    return result.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--statements", type=int, default=300, help="for each seed")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the rows and their values")
    arguments = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    directory = Path(tempfile.mkdtemp(prefix="oracle-", dir=arguments.build))
    postgres = PostgreSQL(
        jit="off",
        statement_timeout="300ms",
        fsync="off",
        client_min_messages="error",
        timezone="UTC",
    )
    outcomes = []

    def compare(name, records, all_settings):
        path = directory / f"{name}.slt"
        path.write_text(records)
        passes = [check(arguments.build / "slt", path, settings) for settings in all_settings]
        if all(passes):
            path.unlink()
        outcomes.extend(passes)

    try:
        compare("mixtures", record_mixtures(postgres), [[]])
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            records = record_answers(postgres, seed, arguments.statements, arguments.scale)
            compare(f"seed-{seed}", records, variants(seed))
            records = record_migrations(postgres, seed, arguments.statements)
            compare(f"migrations-{seed}", records, [[]])
    finally:
        postgres.close()
    if all(outcomes):
        directory.rmdir()
    print(f"{sum(outcomes)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())

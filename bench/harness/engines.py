"""Freshet and DuckDB behind one interface. Both run in this process, and in memory by default."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from harness import Bench

Rows = list[tuple[Any, ...]]


class EngineError(Exception):
    pass


class Engine(ABC):
    name: str
    csv_options = "FORMAT csv, HEADER true"

    @abstractmethod
    def run(self, sql: str) -> None:
        """Runs any number of statements."""

    @abstractmethod
    def query(self, sql: str) -> Rows:
        """Plans and runs one statement, and fetches all its rows."""

    def drain(self, sql: str) -> None:
        """Like `query`, but fetches columns where it can, so that Python's own work stays small."""
        self.query(sql)

    @abstractmethod
    def close(self) -> None: ...

    def load(self, schema: str, folder: Path) -> None:
        """Creates the tables, and fills each from the CSV file of its name."""
        self.run(schema)
        for file in sorted(folder.glob("*.csv")):
            quoted = str(file).replace("'", "''")
            self.run(f"COPY {file.stem} FROM '{quoted}' ({self.csv_options})")


class DuckDB(Engine):
    name = f"DuckDB {duckdb.__version__}"
    csv_options = Engine.csv_options + """, ESCAPE '"'"""

    def __init__(self, bench: Bench, path: Path | None = None) -> None:
        self.connection = duckdb.connect(path or ":memory:", config={"threads": bench.threads})
        self.run("SET enable_progress_bar = false")

    def run(self, sql: str) -> None:
        self.connection.execute(sql)

    def query(self, sql: str) -> Rows:
        return self.connection.execute(sql).fetchall()

    def drain(self, sql: str) -> None:
        self.connection.execute(sql).to_arrow_table()

    def close(self) -> None:
        self.connection.close()


class Failure(ctypes.Structure):
    _fields_ = (("sqlstate", ctypes.c_char_p), ("message", ctypes.c_char_p))

    def __str__(self) -> str:
        return f"{self.sqlstate.decode()}: {self.message.decode()}"


class Freshet(Engine):
    """Values come back in their text form."""

    name = "Freshet"
    ERROR, ROW = 1, 2

    def __init__(self, bench: Bench, path: Path | None = None) -> None:
        self.library = library = ctypes.CDLL(str(bench.build / "libfreshet.so"))
        library.freshet_error.restype = ctypes.POINTER(Failure)
        library.freshet_column_text.restype = ctypes.c_char_p
        self.database, self.connection = ctypes.c_void_p(), ctypes.c_void_p()
        settings = {"threads": str(bench.threads), **bench.settings}
        words = [word.encode() for setting in settings.items() for word in setting]
        options = (ctypes.c_char_p * (len(words) + 1))(*words)
        failure = ctypes.POINTER(Failure)()
        directory = bytes(path) if path else None
        if library.freshet_open(
            directory, options, ctypes.byref(self.database), ctypes.byref(failure)
        ):
            raise EngineError(str(failure.contents))
        library.freshet_connect(self.database, ctypes.byref(self.connection))

    def check(self, result: int) -> int:
        if result == self.ERROR:
            raise EngineError(str(self.library.freshet_error(self.connection).contents))
        return result

    def run(self, sql: str) -> None:
        self.check(self.library.freshet_execute(self.connection, sql.encode()))

    @contextmanager
    def prepared(self, sql: str) -> Iterator[tuple[ctypes.c_void_p, range]]:
        """A statement, and the numbers of its columns."""
        library, statement = self.library, ctypes.c_void_p()
        self.check(
            library.freshet_prepare(self.connection, sql.encode(), ctypes.byref(statement), None)
        )
        try:
            yield statement, range(library.freshet_column_count(statement))
        finally:
            library.freshet_finalize(statement)

    def query(self, sql: str) -> Rows:
        library, rows = self.library, []
        with self.prepared(sql) as (statement, columns):
            while self.check(library.freshet_step(statement)) == self.ROW:
                texts = (library.freshet_column_text(statement, i, None) for i in columns)
                rows.append(tuple(None if text is None else text.decode() for text in texts))
        return rows

    def drain(self, sql: str) -> None:
        library, row_count, vector = self.library, ctypes.c_size_t(), (ctypes.c_void_p * 2)()
        with self.prepared(sql) as (statement, columns):
            while (
                self.check(library.freshet_step_batch(statement, ctypes.byref(row_count)))
                == self.ROW
            ):
                for column in columns:
                    self.check(library.freshet_column_vector(statement, column, vector))

    def close(self) -> None:
        self.library.freshet_close(self.database, None)

"""The system's SQLite, through its C functions, so that the timer can run its statements."""

import ctypes
import ctypes.util
from pathlib import Path

from harness.engines import Engine, EngineError, Rows

LIBRARY = ctypes.CDLL(ctypes.util.find_library("sqlite3"))
for function in (LIBRARY.sqlite3_libversion, LIBRARY.sqlite3_errmsg, LIBRARY.sqlite3_column_text):
    function.restype = ctypes.c_char_p


class SQLite(Engine):
    name = f"SQLite {LIBRARY.sqlite3_libversion().decode()}"
    ROW, DONE = 100, 101

    def __init__(self, path: Path | None = None, synchronous: str = "OFF") -> None:
        self.connection = ctypes.c_void_p()
        self.check(
            LIBRARY.sqlite3_open(bytes(path or Path(":memory:")), ctypes.byref(self.connection))
        )
        # Its default cache is 2 MB. Like Freshet, it gets to keep all the data in memory.
        self.run(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous}")
        self.run("PRAGMA cache_size = -4000000")

    def check(self, result: int) -> int:
        if result not in (0, self.ROW, self.DONE):
            raise EngineError(self.last_error())
        return result

    def last_error(self) -> str:
        return str(LIBRARY.sqlite3_errmsg(self.connection).decode())

    def run(self, sql: str) -> None:
        self.check(LIBRARY.sqlite3_exec(self.connection, sql.encode(), None, None, None))

    def prepare(self, sql: str) -> ctypes.c_void_p:
        statement = ctypes.c_void_p()
        self.check(
            LIBRARY.sqlite3_prepare_v2(
                self.connection, sql.encode(), -1, ctypes.byref(statement), None
            )
        )
        return statement

    def query(self, sql: str) -> Rows:
        statement, rows = self.prepare(sql), []
        columns = range(LIBRARY.sqlite3_column_count(statement))
        while self.check(LIBRARY.sqlite3_step(statement)) == self.ROW:
            texts = (LIBRARY.sqlite3_column_text(statement, i) for i in columns)
            rows.append(tuple(None if text is None else text.decode() for text in texts))
        LIBRARY.sqlite3_finalize(statement)
        return rows

    def close(self) -> None:
        LIBRARY.sqlite3_close_v2(self.connection)

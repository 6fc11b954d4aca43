"""Times prepared writes through each engine's C functions."""

import ctypes
import re
from collections.abc import Sequence

from harness import Bench
from harness.engines import EngineError, Freshet
from harness.sqlite import LIBRARY, SQLite

FRESHET_DONE = 3


class Calls(ctypes.Structure):
    _fields_ = (
        ("bind", ctypes.c_void_p),
        ("step", ctypes.c_void_p),
        ("reset", ctypes.c_void_p),
        ("done", ctypes.c_int),
    )


class Statement(ctypes.Structure):
    _fields_ = (("handle", ctypes.c_void_p), ("parameter_count", ctypes.c_int))


def address(library: ctypes.CDLL, name: str) -> int | None:
    return ctypes.cast(library[name], ctypes.c_void_p).value


def prepare(engine: Freshet | SQLite, sql: str) -> Statement:
    count = len(set(re.findall(r"\$\d+", sql)))
    if isinstance(engine, SQLite):
        return Statement(engine.prepare(sql.replace("$", "?")), count)
    handle = ctypes.c_void_p()
    engine.check(
        engine.library.freshet_prepare(engine.connection, sql.encode(), ctypes.byref(handle), None)
    )
    return Statement(handle, count)


def time_writes(
    bench: Bench,
    engine: Freshet | SQLite,
    statements: Sequence[str],
    rounds: Sequence[Sequence[int]],
) -> list[float]:
    """The seconds of each round. A round runs every statement, and lists all their parameters."""
    if isinstance(engine, SQLite):
        names = ("sqlite3_bind_int64", "sqlite3_step", "sqlite3_reset")
        calls = Calls(*(address(LIBRARY, name) for name in names), SQLite.DONE)
        finalize = LIBRARY.sqlite3_finalize
    else:
        bind, step = (address(engine.library, f"freshet_{name}") for name in ("bind_int64", "step"))
        calls, finalize = Calls(bind, step, None, FRESHET_DONE), engine.library.freshet_finalize
    prepared = (Statement * len(statements))(*(prepare(engine, sql) for sql in statements))
    flat = [value for values in rounds for value in values]
    seconds = (ctypes.c_double * len(rounds))()
    done = ctypes.CDLL(str(bench.build / "bench" / "libtimer.so")).time_rounds(
        ctypes.byref(calls),
        prepared,
        ctypes.c_size_t(len(prepared)),
        (ctypes.c_int64 * len(flat))(*flat),
        seconds,
        ctypes.c_size_t(len(rounds)),
    )
    if done < len(rounds):
        if isinstance(engine, SQLite):
            raise EngineError(engine.last_error())
        engine.check(Freshet.ERROR)
    for statement in prepared:
        finalize(ctypes.c_void_p(statement.handle))
    return list(seconds)

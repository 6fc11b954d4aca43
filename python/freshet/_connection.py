"""Databases and connections."""

from __future__ import annotations

import contextlib
import os
import threading
import warnings
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from . import _native
from ._cursor import Cursor, Parameters
from ._errors import InterfaceError, InternalError, ProgrammingError, Warning, translated
from ._subscription import Subscription

_FAILED = 2  # FRESHET_IN_FAILED_TRANSACTION.


class _Database:
    """A directory can be open only once, so the connections of a process share it."""

    def __init__(self, path: Path | None, settings: dict[str, object]) -> None:
        self.settings = settings
        texts = tuple(text for name, value in settings.items() for text in (name, str(value)))
        self.native = _native.Database(None if path is None else os.fsencode(path), texts)


_open_databases: weakref.WeakValueDictionary[Path, _Database] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def connect(
    path: str | os.PathLike[str] | None = None, *, autocommit: bool = True, **settings: object
) -> Connection:
    """Opens the database in the directory `path`, creating it if need be, or a new one in memory.

    Any setting can be given, as in `threads=4` or `memory_limit="1GB"`.
    """
    with translated:
        if path is None or path == ":memory:":
            return Connection(_Database(None, settings), autocommit)
        directory = Path(path).resolve()
        with _opening:
            database = _open_databases.get(directory) or _Database(directory, settings)
            _open_databases[directory] = database
        if settings and settings != database.settings:
            raise ProgrammingError(f'"{path}" is already open with other settings', "55006")
        return Connection(database, autocommit)


def _arrow_stream(frame: Any) -> object:
    if not hasattr(frame, "__arrow_c_stream__"):
        if not isinstance(frame, dict) and not hasattr(frame, "columns"):
            raise TypeError(f"a {type(frame).__name__} is not a frame that Arrow can read")
        import pyarrow

        frame = pyarrow.table(frame)
    return frame.__arrow_c_stream__()


class Connection:
    """A session. Threads may share it and take turns; `connect()` gives each its own.

    With `autocommit`, each statement outside BEGIN commits by itself. Without it, a transaction
    starts with the first statement, and lasts until `commit` or `rollback`.
    """

    def __init__(self, database: _Database, autocommit: bool) -> None:
        self.autocommit = autocommit
        self._database: _Database | None = database
        self._notices: list[tuple[str, str, str, str, int]] = []
        self._native = _native.Connection(database.native, self._notices)
        self._subscriptions: weakref.WeakSet[Subscription] = weakref.WeakSet()
        self._turn = threading.RLock()

    def _open_database(self) -> _Database:
        if self._database is None:
            raise InterfaceError("the connection is closed", "08003")
        return self._database

    def _command(self, sql: bytes) -> None:
        statement, _ = self._native.prepare(sql, 0, ())
        assert statement is not None
        statement.step()

    def _issue_notices(self) -> None:
        while self._notices:
            _, message, _, hint, _ = self._notices.pop(0)
            # IF EXISTS asked for silence.
            if not message.endswith(", skipping"):
                warnings.warn(f"{message}. {hint}".strip(), Warning, stacklevel=5)

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        with self._turn, translated:
            if not self.autocommit and not self.in_transaction:
                self._command(b"BEGIN")
            yield
        self._issue_notices()

    @contextlib.contextmanager
    def _group(self) -> Iterator[None]:
        self._native.begin_group()
        has_failed = True
        try:
            yield
            has_failed = False
        finally:
            self._native.end_group(has_failed)

    @property
    def closed(self) -> bool:
        return self._database is None

    @property
    def in_transaction(self) -> bool:
        with translated:
            return self._native.status() != 0

    def connect(self) -> Connection:
        """Another session on the same database, also if that is in memory."""
        return Connection(self._open_database(), self.autocommit)

    def cursor(self) -> Cursor:
        self._open_database()
        return Cursor(self)

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        """Runs a statement on a new cursor, and returns that."""
        return self.cursor().execute(sql, parameters)

    sql = execute

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> Cursor:
        return self.cursor().executemany(sql, rows)

    def begin(self) -> None:
        with self._turn, translated:
            self._command(b"BEGIN")

    def commit(self) -> None:
        """Commits the open transaction, if there is one. One that has failed raises instead."""
        with self._turn, translated:
            status = self._native.status()
            if status != 0:
                self._command(b"COMMIT")
        if status == _FAILED:
            raise InternalError("the transaction had failed, and was rolled back", "25P02")

    def rollback(self) -> None:
        with self._turn, translated:
            if self.in_transaction:
                self._command(b"ROLLBACK")

    def register(self, name: str, frame: object) -> Connection:
        """Lets this connection's queries read a pyarrow, pandas or Polars frame as a table."""
        with translated:
            self._native.register_arrow(name, _arrow_stream(frame))
        return self

    def unregister(self, name: str) -> Connection:
        with translated:
            self._native.register_arrow(name, None)
        return self

    def subscribe(
        self, view: str, *, after: int | None = None, timeout: float | None = None
    ) -> Subscription:
        """Follows a materialized view from now on: its rows first, and then each commit's changes.

        `view` is a name as SQL spells it. `after` resumes from a commit, with no snapshot. With a
        `timeout`, iteration stops when nothing has come for so many seconds.
        """
        sql = f"SUBSCRIBE {view}" + ("" if after is None else f" AFTER {int(after)}")
        database = self._open_database()
        connection = _native.Connection(database.native, [])
        with translated:
            for name in ("search_path", "subscription_buffer"):
                connection.copy_setting(self._native, name)
        subscription = Subscription(database, connection, sql, timeout)
        self._subscriptions.add(subscription)
        return subscription

    def cancel(self) -> None:
        """From another thread, makes the running statement raise `OperationalError`."""
        self._native.cancel()

    def close(self) -> None:
        """Rolls back an open transaction, and ends the connection's results and subscriptions."""
        for subscription in list(self._subscriptions):
            subscription.close()
        self._native.close()
        self._database = None

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, kind: type | None, *exception: object) -> None:
        try:
            if kind is None and not self.closed:
                self.commit()
        finally:
            self.close()

"""A materialized view's changes, a commit at a time."""

from __future__ import annotations

import contextlib
import os
import select
import time
from collections import deque
from dataclasses import dataclass, field

from . import _native
from ._cursor import encode_sql
from ._errors import ProgrammingError, translated
from ._values import Column, Row, read_rows


@dataclass
class Change:
    """What one commit did to a view. A weight says how many copies of its row came, or went."""

    commit: int
    rows: list[tuple[int, Row]] = field(default_factory=list)

    @property
    def inserted(self) -> list[Row]:
        return [row for weight, row in self.rows for _ in range(weight)]

    @property
    def deleted(self) -> list[Row]:
        return [row for weight, row in self.rows for _ in range(-weight)]


class Subscription:
    """An iterator of `Change`, on a connection of its own. `columns` names the view's columns."""

    def __init__(
        self, database: object, connection: _native.Connection, sql: str, timeout: float | None
    ) -> None:
        self._database = database  # While that is held, connect() shares it.
        self._connection = connection
        self._timeout = timeout
        self._is_closed = self._is_waiting = False
        self._changes: deque[Change] = deque()
        reader, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._reader, self._writer = os.fdopen(reader, "rb", 0), os.fdopen(writer, "wb", 0)
        text = encode_sql(sql)
        with translated:
            connection.wake_through(writer)
            statement, end = connection.prepare(text, 0, ())
            if statement is None or end < len(text):
                raise ProgrammingError("expected the name of a view", "42602")
            self._statement = statement
            count = statement.step()
            self._columns = [Column(*fields) for fields in statement.describe()[2]]
            self.columns = [column.name for column in self._columns[2:]]
            self._take(count)

    def _take(self, count: int) -> None:
        self._is_waiting = count < 0
        if count == 0:
            self.close()
        for row in read_rows(self._statement, self._columns, count) if count > 0 else []:
            if not self._changes or self._changes[-1].commit != row[0]:
                self._changes.append(Change(row[0]))
            self._changes[-1].rows.append((row[1], row[2:]))

    def _wait(self, deadline: float | None) -> None:
        limits = [] if deadline is None else [max(deadline - time.monotonic(), 0)]
        if (due := self._statement.poll_timeout()) >= 0:
            limits.append(due / 1e6)
        poller = select.poll()
        poller.register(self._reader, select.POLLIN)
        poller.poll(min(limits) * 1000 if limits else None)
        self._reader.read()

    def poll(self, timeout: float | None = 0) -> Change | None:
        """The next change, or None if none comes within `timeout` seconds, or after `close`."""
        deadline = None if timeout is None else time.monotonic() + timeout
        with translated, contextlib.suppress(_Closed):
            # A commit is whole once a later one has begun, or there is nothing more to read.
            while len(self._changes) <= (0 if self._is_waiting else 1):
                self._advance(deadline)
                is_late = deadline is not None and time.monotonic() >= deadline
                if self._is_waiting and not self._changes and is_late:
                    return None
            return self._changes.popleft()
        return None

    def _advance(self, deadline: float | None) -> None:
        try:
            if self._is_waiting:
                self._wait(deadline)
            self._take(self._statement.step())
        except (_native.Failure, ValueError):
            if self._is_closed:
                raise _Closed from None
            raise

    def __iter__(self) -> Subscription:
        return self

    def __next__(self) -> Change:
        if (change := self.poll(self._timeout)) is None:
            raise StopIteration
        return change

    def close(self) -> None:
        """Ends the subscription. A thread that is waiting on it stops iterating."""
        self._is_closed = True
        self._connection.close()
        self._database = None
        self._writer.close()

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()
        self._reader.close()


class _Closed(Exception):
    """Another thread has closed the subscription."""

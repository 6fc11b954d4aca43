"""Runs statements, and reads their results."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _display, _native
from ._errors import InterfaceError, NotSupportedError, ProgrammingError, translated
from ._values import Column, Kind, Row, encode_parameter, read_rows

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from ._connection import Connection

Parameters = Sequence[object]
Description = tuple[str, str, None, None, int | None, int | None, None]

_QUERY = 1  # FRESHET_QUERY. The kinds above it are those of COPY streams.
_SHOWN_ROWS = 20


def encode_sql(sql: str) -> bytes:
    if "\0" in sql:
        raise ProgrammingError("SQL cannot hold a zero character", "42601")
    return sql.encode()


def _encode(parameters: Parameters | None) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    if isinstance(parameters, str | bytes | Mapping):
        raise ProgrammingError("parameters must be a list or a tuple", "42P02")
    pairs = [encode_parameter(value) for value in (() if parameters is None else parameters)]
    return tuple(oid for oid, _ in pairs), tuple(value for _, value in pairs)


class Cursor:
    """A DB-API cursor, which is also the result that `Connection.execute` returns.

    Rows stream from one snapshot, and each is read once: by a fetch, by iterating, or as Arrow.
    """

    arraysize = 1

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._is_closed = False
        self._clear()

    def _clear(self) -> None:
        self.rowcount = -1
        self._statement: _native.Statement | None = None
        self._columns: list[Column] = []
        self._batch_size = self._position = 0
        self._rows: list[Row] | None = None

    def _check_open(self) -> None:
        if self._is_closed or self.connection.closed:
            raise InterfaceError("the cursor or its connection is closed", "08003")

    def _start(self, statement: _native.Statement, values: tuple[Any, ...]) -> None:
        self._clear()
        kind, is_subscription, _ = statement.describe()
        if is_subscription:
            raise NotSupportedError("use Connection.subscribe for SUBSCRIBE", "0A000")
        if kind > _QUERY:
            raise NotSupportedError("COPY from Python needs the path of a file", "0A000")
        statement.bind(values)
        self._batch_size = statement.step()
        self.rowcount = statement.changed_rows()
        if kind == _QUERY:
            self._statement = statement
            self._columns = [Column(*fields) for fields in statement.describe()[2]]

    def _prepare_only(self, sql: bytes, oids: tuple[int, ...]) -> _native.Statement | None:
        statement, end = self.connection._native.prepare(sql, 0, oids)
        if self.connection._native.prepare(sql, end, ())[0]:
            raise ProgrammingError("only one statement can have parameters", "42601")
        return statement

    def _run_script(self, sql: bytes) -> None:
        offset = 0
        while offset < len(sql):
            statement, offset = self.connection._native.prepare(sql, offset, ())
            if statement is None:
                return
            while self._batch_size > 0 and self._statement:
                self._batch_size = self._statement.step()
            self._start(statement, ())

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        """Runs a statement, with `?` or `$1` for its parameters. With none, it may be a script."""
        self._check_open()
        self._clear()
        oids, values = _encode(parameters)
        with self.connection._working():
            if not values:
                self._run_script(encode_sql(sql))
            elif statement := self._prepare_only(encode_sql(sql), oids):
                self._start(statement, values)
        return self

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> Cursor:
        """Runs a statement once for each row of parameters. They commit together, or not at all."""
        self._check_open()
        self._clear()
        text, total = encode_sql(sql), 0
        statements: dict[tuple[int, ...], _native.Statement | None] = {}
        with self.connection._working(), self.connection._group():
            for oids, values in map(_encode, rows):
                if oids not in statements:
                    statements[oids] = self._prepare_only(text, oids)
                if statement := statements[oids]:
                    self._start(statement, values)
                    total += max(self.rowcount, 0)
        self._clear()
        self.rowcount = total
        return self

    @property
    def description(self) -> list[Description] | None:
        """For each column: its name, its type's name, and a numeric's precision and scale."""
        if self._statement is None:
            return None
        return [
            (c.name, c.type_name, None, None, c.precision, c.scale, None)
            if c.kind == Kind.NUMERIC
            else (c.name, c.type_name, None, None, None, None, None)
            for c in self._columns
        ]

    def _result(self) -> _native.Statement:
        self._check_open()
        if self._statement is None:
            raise ProgrammingError("the last statement returned no rows to fetch", "24000")
        return self._statement

    def _batch(self) -> list[Row]:
        """The current batch, which has unread rows unless the result is at its end."""
        statement = self._result()
        with translated:
            if self._position == self._batch_size > 0:
                self._batch_size = self._position = 0
                self._rows = None
                self._batch_size = statement.step()
            if self._rows is None and self._batch_size > 0:
                self._rows = read_rows(statement, self._columns, self._batch_size)
        return self._rows or []

    def fetchone(self) -> Row | None:
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        self._result()
        return list(itertools.islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        rows: list[Row] = []
        while batch := self._batch():
            rows += batch[self._position :]
            self._position = len(batch)
        return rows

    def __iter__(self) -> Iterator[Row]:
        return self

    def __next__(self) -> Row:
        if not (batch := self._batch()):
            raise StopIteration
        self._position += 1
        return batch[self._position - 1]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The unread rows, for any library that takes Arrow's PyCapsule interface."""
        statement, skipped = self._result(), self._position
        self._batch_size = self._position = 0
        self._rows = None
        with translated:
            return statement.export_arrow(skipped)

    def arrow(self) -> pyarrow.Table:
        """The unread rows, as a pyarrow table."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self).read_all()

    def df(self) -> pandas.DataFrame:
        """The unread rows, as a pandas frame."""
        return self.arrow().to_pandas(date_as_object=False)

    def _preview(self) -> tuple[list[Column], list[Row], bool]:
        rows = self._batch()[self._position :]
        return self._columns, rows[:_SHOWN_ROWS], len(rows) <= _SHOWN_ROWS

    def _has_result(self) -> bool:
        return self._statement is not None and not self.connection.closed

    def __repr__(self) -> str:
        if self._has_result():
            return _display.as_text(*self._preview())
        return f"<freshet.Cursor rowcount={self.rowcount}>"

    def _repr_html_(self) -> str | None:
        return _display.as_html(*self._preview()) if self._has_result() else None

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as DB-API allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as DB-API allows."""

    def close(self) -> None:
        self._clear()
        self._is_closed = True

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

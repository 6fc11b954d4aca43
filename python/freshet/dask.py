"""Queries over files, run on the workers of a Dask cluster.

The engine cuts a plan into slices at its motions. Each slice becomes a Dask task for each segment,
and Arrow batches pass between the tasks. Dask schedules them, carries the batches, and runs a lost
worker's tasks again.
"""

from __future__ import annotations

import operator
import re
import threading
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow

from . import _connection, _native
from ._cursor import Cursor, encode_sql
from ._errors import NotSupportedError, OperationalError, ProgrammingError, translated

if TYPE_CHECKING:
    from distributed import Client, Future

__all__ = ["Connection", "connect"]

_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/", re.DOTALL)
_REPEATED_BY_WORKERS = re.compile(r"(create (or replace )?(temp\w* )?view|drop view|set|reset)\b")
_ANSWERED_BY_CLIENT = re.compile(r"(explain|show)\b")
_FIXED_SETTING = re.compile(r'set (session |local )?"?(segments|threads)\b')


class _Slice(NamedTuple):
    task_count: int
    part_count: int
    reader: int


class _Session(NamedTuple):
    """All that a process must repeat to make the same plans."""

    settings: tuple[tuple[str, object], ...]
    definitions: tuple[str, ...]

    def open(self) -> _connection.Connection:
        settings: dict[str, Any] = dict(self.settings)
        connection = _connection.connect(**settings)
        for definition in self.definitions:
            connection.execute(definition)
        return connection


class _Job(NamedTuple):
    session: _Session
    sql: str
    segment_count: int
    signature: str


@dataclass
class _Parcel:
    """One part of a task's rows, in Arrow's IPC format."""

    sender: int
    row_count: int
    batches: pyarrow.Buffer | None  # None if the rows went to a file.
    received: dict[tuple[int, int], int]  # Bytes, by slice and task, here and in all earlier tasks.

    def __sizeof__(self) -> int:
        return self.byte_count

    @property
    def byte_count(self) -> int:
        return 0 if self.batches is None else int(self.batches.size)


def _serialize(table: pyarrow.Table) -> pyarrow.Buffer:
    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def _prepare(connection: _connection.Connection, sql: str, segment_count: int) -> _native.Statement:
    connection.execute(f"SET segments = {segment_count}")
    statement = connection.cursor()._prepare_only(encode_sql(sql), ())
    if statement is None:
        raise ProgrammingError("the text holds no statement", "42601")
    return statement


def _start(
    connection: _connection.Connection, statement: _native.Statement, parcels: list[_Parcel]
) -> Cursor:
    for parcel in parcels:
        batches = pyarrow.ipc.open_stream(parcel.batches)
        statement.feed_task(parcel.sender, batches.__arrow_c_stream__())
    cursor = connection.cursor()
    cursor._start(statement, ())
    return cursor


def _merge_received(parcels: list[_Parcel]) -> dict[tuple[int, int], int]:
    return {task: size for parcel in parcels for task, size in parcel.received.items()}


_worker_thread = threading.local()


def _worker_statement(job: _Job) -> tuple[_connection.Connection, _native.Statement]:
    """A worker's thread plans a job once, for all the tasks that it runs of it."""
    state = _worker_thread
    if getattr(state, "session", None) != job.session:
        state.connection, state.job = job.session.open(), None
        state.session = job.session
    if state.job != job:
        state.statement = _prepare(state.connection, job.sql, job.segment_count)
        state.job = job
    return state.connection, state.statement


def _run_task(job: _Job, slice_number: int, task: int, *given: _Parcel) -> list[_Parcel]:
    parcels = list(given)
    received = _merge_received(parcels)
    received[slice_number, task] = sum(parcel.byte_count for parcel in parcels)
    with translated:
        connection, statement = _worker_statement(job)
        statement.select_task(job.signature, slice_number, task)
        _, directory, slices = statement.cut()
        own = _Slice(*slices[slice_number])
        if directory is not None and own.reader < 0:
            Path(directory).mkdir(parents=True, exist_ok=True)
            _start(connection, statement, parcels)
            return [_Parcel(slice_number, statement.part_rows(0), None, received)]
        rows = _start(connection, statement, parcels).arrow()
        counts = [statement.part_rows(part) for part in range(own.part_count)]
    return [
        _Parcel(slice_number, count, _serialize(rows.slice(sum(counts[:part]), count)), received)
        for part, count in enumerate(counts)
    ]


def _refuse_used_directory(directory: str) -> None:
    path = Path(directory)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise OperationalError(f'"{directory}" exists, and is not an empty directory', "58P02")


def _run_whole_task(job: _Job, slice_number: int, task: int, *given: _Parcel) -> _Parcel:
    return _run_task(job, slice_number, task, *given)[0]


class Connection:
    """Runs queries on a cluster. Its views and settings apply on every worker."""

    def __init__(self, client: Client, segments: int | None, settings: dict[str, object]) -> None:
        self.client: Any = client  # Dask leaves most of its methods without types.
        self.segments = segments
        self.bytes_moved = 0
        """What the last query passed between its tasks, its result included."""
        # One thread a task keeps its rows in the same order if it must run again.
        self._session = _Session(tuple({**settings, "threads": 1}.items()), ())
        self._local = self._session.open()

    def _places(self) -> list[str]:
        """A worker's address for each of the cluster's threads."""
        threads: dict[str, int] = self.client.nthreads()
        most = max(threads.values(), default=0)
        return [name for turn in range(most) for name in sorted(threads) if turn < threads[name]]

    def _submit(self, job: _Job, slices: list[_Slice], places: list[str]) -> list[Future[_Parcel]]:
        """Submits the slices' tasks, and gives the parcels that none of them reads."""
        name = uuid.uuid4().hex
        sent: dict[int, list[list[Future[_Parcel]]]] = {}  # By reader, sending task and part.
        for number, own in enumerate(slices):
            inputs = sent.pop(number, [])
            for task in range(own.task_count):
                parcels = [parts[task % len(parts)] for parts in inputs]
                # A task is kept beside the others of its segment while that worker lives.
                place: dict[str, Any] = {}
                if own.task_count > 1 and places:
                    place = {"workers": [places[task % len(places)]], "allow_other_workers": True}
                run = _run_task if own.part_count > 1 else _run_whole_task
                key = f"freshet-slice{number}-{name}-{task}"
                whole = self.client.submit(run, job, number, task, *parcels, key=key, **place)
                parts = [
                    self.client.submit(operator.getitem, whole, part, key=f"{key}-{part}", **place)
                    for part in range(own.part_count if own.part_count > 1 else 0)
                ]
                sent.setdefault(own.reader, []).append(parts or [whole])
        return [parts[0] for parts in sent.popitem()[1]]

    def _distribute(self, sql: str) -> Cursor:
        places = self._places()
        segment_count = self.segments or max(len(places), 1)
        statement = _prepare(self._local, sql, segment_count)
        signature, directory, described = statement.cut()
        job = _Job(self._session, sql, segment_count, signature)
        slices = [_Slice(*fields) for fields in described]
        if directory is not None:
            self.client.submit(_refuse_used_directory, directory, pure=False).result()
        futures = self._submit(job, slices[:-1] if directory is None else slices, places)
        parcels: list[_Parcel] = self.client.gather(futures)
        self.bytes_moved = sum(_merge_received(parcels).values())
        self.bytes_moved += sum(parcel.byte_count for parcel in parcels)
        if directory is not None:
            cursor = self._local.cursor()
            cursor.rowcount = sum(parcel.row_count for parcel in parcels)
            return cursor
        statement.select_task(signature, len(slices) - 1, 0)
        return _start(self._local, statement, parcels)

    def sql(self, sql: str) -> Cursor:
        """Runs one statement: a query, COPY (query) TO a directory, CREATE VIEW, SET or EXPLAIN."""
        words = " ".join(_COMMENT.sub(" ", sql).lower().split())
        if _FIXED_SETTING.match(words):
            raise NotSupportedError("a task has one thread, and connect() sets segments", "0A000")
        is_repeated = _REPEATED_BY_WORKERS.match(words)
        with self._local._turn, translated:
            if not is_repeated and not _ANSWERED_BY_CLIENT.match(words):
                return self._distribute(sql)
            statement = _prepare(self._local, sql, self.segments or max(len(self._places()), 1))
            cursor = _start(self._local, statement, [])
            if is_repeated:
                definitions = (*self._session.definitions, sql)
                self._session = self._session._replace(definitions=definitions)
            return cursor

    execute = sql

    def close(self) -> None:
        """Ends the connection's results. The cluster is the caller's to close."""
        self._local.close()


def connect(client: Client, *, segments: int | None = None, **settings: object) -> Connection:
    """Plans for `segments`, which is by default the number of threads that the cluster has."""
    return Connection(client, segments, settings)

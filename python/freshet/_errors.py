"""The exceptions of DB-API 2.0, chosen by SQLSTATE."""

import builtins
from types import TracebackType

from . import _native


class Warning(builtins.Warning):
    """A notice from the database, issued through the `warnings` module."""


class Error(Exception):
    """The base of Freshet's exceptions. `position` is a byte of the statement, from one."""

    def __init__(
        self, message: str, sqlstate: str = "", detail: str = "", hint: str = "", position: int = 0
    ) -> None:
        super().__init__(message, sqlstate, detail, hint, position)
        self.message = message
        self.sqlstate = sqlstate
        self.detail = detail
        self.hint = hint
        self.position = position

    def __str__(self) -> str:
        extras = [("DETAIL", self.detail), ("HINT", self.hint)]
        return self.message + "".join(f"\n{label}: {text}" for label, text in extras if text)


class InterfaceError(Error):
    """A connection or cursor was misused."""


class DatabaseError(Error):
    """The database reported an error."""


class DataError(DatabaseError):
    """A value is malformed or out of range."""


class OperationalError(DatabaseError):
    """A cancel, a conflict, a limit, or trouble with a file."""


class IntegrityError(DatabaseError):
    """A constraint would be broken."""


class InternalError(DatabaseError):
    """The transaction is in the wrong state, or data is damaged."""


class ProgrammingError(DatabaseError):
    """The statement is wrong."""


class NotSupportedError(DatabaseError):
    """Freshet lacks a feature that the statement uses."""


_CLASSES: dict[type[Error], str] = {
    InterfaceError: "08",
    NotSupportedError: "0A",
    DataError: "22",
    IntegrityError: "23",
    InternalError: "24 25 2B XX",
    ProgrammingError: "21 26 34 3B 3D 3F 42",
    OperationalError: "40 53 54 55 57 58 72",
}


class _Translation:
    """Raises the native module's failures as the exceptions above."""

    def __enter__(self) -> None:
        return None

    def __exit__(
        self, kind: type | None, failure: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(failure, _native.Failure):
            sqlstate, message, detail, hint, position = failure.args
            matches = (error for error, codes in _CLASSES.items() if sqlstate[:2] in codes.split())
            raise next(matches, DatabaseError)(message, sqlstate, detail, hint, position) from None


translated = _Translation()

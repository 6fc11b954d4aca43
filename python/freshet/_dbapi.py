"""The constants, constructors and type objects that DB-API 2.0 asks of a module."""

from datetime import date, datetime, time

apilevel = "2.0"
threadsafety = 2
paramstyle = "qmark"

Date = date
Time = time
Timestamp = datetime
Binary = bytes
DateFromTicks = date.fromtimestamp
TimestampFromTicks = datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> time:
    return datetime.fromtimestamp(ticks).time()


class _TypeGroup:
    """Equal to the type of a column in `Cursor.description` that starts with any of its words."""

    def __init__(self, *words: str) -> None:
        self._words = words

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return other is self
        return other.startswith(self._words) and not other.endswith("[]")

    def __hash__(self) -> int:
        return hash(self._words)


STRING = _TypeGroup("text", "character", "name")
BINARY = _TypeGroup("bytea")
NUMBER = _TypeGroup("smallint", "integer", "bigint", "real", "double", "numeric")
DATETIME = _TypeGroup("date", "time", "interval")
ROWID = _TypeGroup("oid")

"""Python values to parameters, and columns to Python values."""

import json
import numbers
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import IntEnum
from typing import Any, NamedTuple
from uuid import UUID

from . import _native
from ._errors import DataError, ProgrammingError

Row = tuple[Any, ...]

# FreshetType, in freshet.h.
Kind = IntEnum(
    "Kind",
    "BOOLEAN SMALLINT INTEGER BIGINT REAL DOUBLE NUMERIC TEXT VARCHAR CHAR DATE TIMESTAMP "
    "TIMESTAMPTZ TIME INTERVAL UUID BYTEA JSON JSONB ARRAY",
)

# PostgreSQL's oids of each type and of its array. Zero lets a parameter's use decide.
_UNKNOWN, _BOOLEAN, _BYTEA, _JSONB = (0, 0), (16, 1000), (17, 1001), (3802, 3807)
_INTEGER, _BIGINT, _NUMERIC, _DOUBLE = (23, 1007), (20, 1016), (1700, 1231), (701, 1022)
_DATE, _TIME, _TIMESTAMP, _TIMESTAMPTZ = (1082, 1182), (1083, 1183), (1114, 1115), (1184, 1185)
_INTERVAL, _UUID, _TEXT_ARRAY = (1186, 1187), (2950, 2951), 1009
_WIDER_FIRST = [_DOUBLE, _NUMERIC, _BIGINT]
_BARE_NUMERIC_DECIMALS = 9


def _spell_number(value: numbers.Real | Decimal) -> tuple[tuple[int, int], str]:
    if isinstance(value, numbers.Integral):
        bits = (int(value) + (value < 0)).bit_length()
        return _INTEGER if bits < 32 else _BIGINT if bits < 64 else _NUMERIC, str(int(value))
    if not isinstance(value, Decimal):
        return _DOUBLE, repr(float(value))
    exponent = value.as_tuple().exponent
    fits = isinstance(exponent, int) and exponent >= -_BARE_NUMERIC_DECIMALS
    return _NUMERIC if fits else _UNKNOWN, str(value)


def _spell(value: object) -> tuple[tuple[int, int], str]:
    """A value's oids and text form."""
    match value:
        case str():
            return (0, _TEXT_ARRAY), value
        case bool():
            return _BOOLEAN, str(value)
        case numbers.Real() | Decimal():
            return _spell_number(value)
        case bytes() | bytearray() | memoryview():
            return _BYTEA, "\\x" + value.hex()
        case datetime():
            return _TIMESTAMP if value.utcoffset() is None else _TIMESTAMPTZ, value.isoformat()
        case date():
            return _DATE, value.isoformat()
        case time() if value.tzinfo is None:
            return _TIME, value.isoformat()
        case timedelta():
            sign, size = "-" if value < timedelta() else "", abs(value)
            seconds = f"{size.seconds}.{size.microseconds:06}"
            return _INTERVAL, f"{sign}{size.days} days {sign}{seconds} seconds"
        case UUID():
            return _UUID, str(value)
        case dict():
            return _JSONB, json.dumps(value)
    raise ProgrammingError(f"cannot pass a {type(value).__name__} as a parameter", "42804")


def _plain(value: Any) -> object:
    """Python's own value for one of NumPy's or pandas's."""
    library = type(value).__module__.partition(".")[0]
    if library == "pandas" and type(value).__name__ in ("NaTType", "NAType"):
        return None
    if library != "numpy" or not hasattr(value, "dtype"):
        return value
    # In nanoseconds, a time would come out as a bare number.
    if value.dtype.kind in "mM" and value.dtype.name != "datetime64[D]":
        value = value.astype(f"{value.dtype.kind}8[us]")
    return value.tolist()


def encode_parameter(value: object) -> tuple[int, str | bytes | None]:
    """The oid to prepare with, and what to bind."""
    value = _plain(value)
    if value is None:
        return 0, None
    if isinstance(value, bytes):
        return _BYTEA[0], value
    if not isinstance(value, list | tuple):
        (oid, _), text = _spell(value)
        return oid, text
    items = [None if item is None else _spell(item) for item in map(_plain, value)]
    types = [item[0] for item in items if item]
    widest = next((oids for oids in _WIDER_FIRST + types if oids in types), _UNKNOWN)
    texts = ('"' + re.sub(r'(["\\])', r"\\\1", item[1]) + '"' if item else "NULL" for item in items)
    return widest[1], "{" + ",".join(texts) + "}"


_EPOCH = datetime(1970, 1, 1)
_INFINITE_DAYS, _INFINITE_MICROSECONDS = 2**31 - 1, 2**63 - 1


def _date(days: int) -> date:
    if abs(days) >= _INFINITE_DAYS:
        return date.max if days > 0 else date.min
    return date.fromordinal(days + _EPOCH.toordinal())


def _timestamp(microseconds: int) -> datetime:
    if abs(microseconds) >= _INFINITE_MICROSECONDS:
        return datetime.max if microseconds > 0 else datetime.min
    return _EPOCH + timedelta(microseconds=microseconds)


def _time(microseconds: int) -> time:
    moment = _timestamp(microseconds)
    if moment.date() != _EPOCH.date():
        raise ValueError("Python has no time 24:00")
    return moment.time()


def _interval(parts: tuple[int, int, int]) -> timedelta:
    return timedelta(days=parts[0] * 30 + parts[1], microseconds=parts[2])


# Before Python 3.11, fromisoformat wants six decimals, and minutes in an offset.
def _with_six_decimals(text: str) -> str:
    return re.sub(r"\.\d+", lambda decimals: decimals[0].ljust(7, "0"), text)


def _parse_timestamp(text: str) -> datetime:
    return datetime.fromisoformat(re.sub(r"(:.*[+-]\d\d)$", r"\1:00", _with_six_decimals(text)))


def _parse_interval(text: str) -> timedelta:
    days_of = {"year": 360, "mon": 30, "day": 1}
    days = sum(int(n) * days_of[unit] for n, unit in re.findall(r"(\S+) (year|mon|day)", text))
    clock = re.search(r"(-?)(\d+):(\d+):([\d.]+)", text)
    if not clock:
        return timedelta(days)
    span = timedelta(hours=int(clock[2]), minutes=int(clock[3]), seconds=float(clock[4]))
    return timedelta(days) + (-span if clock[1] else span)


_FROM_NATIVE: dict[int, Callable[[Any], object]] = {
    Kind.DATE: _date,
    Kind.TIMESTAMP: _timestamp,
    Kind.TIMESTAMPTZ: lambda microseconds: _timestamp(microseconds).replace(tzinfo=timezone.utc),
    Kind.TIME: _time,
    Kind.INTERVAL: _interval,
    Kind.UUID: UUID,
    Kind.JSON: json.loads,
    Kind.JSONB: json.loads,
}

# An array comes in its text form.
_FROM_TEXT: dict[int, Callable[[str], object]] = {
    **_FROM_NATIVE,
    **dict.fromkeys([Kind.SMALLINT, Kind.INTEGER, Kind.BIGINT], int),
    **dict.fromkeys([Kind.REAL, Kind.DOUBLE], float),
    Kind.BOOLEAN: lambda text: text == "t",
    Kind.NUMERIC: Decimal,
    Kind.DATE: date.fromisoformat,
    Kind.TIMESTAMP: _parse_timestamp,
    Kind.TIMESTAMPTZ: lambda text: _parse_timestamp(text).astimezone(timezone.utc),
    Kind.TIME: lambda text: time.fromisoformat(_with_six_decimals(text)),
    Kind.INTERVAL: _parse_interval,
    Kind.BYTEA: lambda text: bytes.fromhex(text[2:]),
}
_ELEMENT = re.compile(r'"((?:[^"\\]|\\.)*)"|([^,{}]+)', re.DOTALL)


def _array(text: str, parse: Callable[[str], object]) -> list[object]:
    return [
        None if bare == "NULL" else parse(bare or re.sub(r"(?s)\\(.)", r"\1", quoted))
        for quoted, bare in _ELEMENT.findall(text)
    ]


def _bare_numeric(digits: int, scale: int) -> Decimal:
    while scale > 0 and digits % 10 == 0:
        digits, scale = digits // 10, scale - 1
    return Decimal(f"{digits}e-{scale}")


class Column(NamedTuple):
    name: str
    type_name: str
    kind: int
    element_kind: int
    precision: int
    scale: int

    def converter(self) -> Callable[[Any], object] | None:
        if self.kind == Kind.ARRAY:
            return lambda text: _array(text, _FROM_TEXT.get(self.element_kind, str))
        if self.type_name == "numeric":
            return lambda digits: _bare_numeric(digits, self.scale)
        if self.kind == Kind.NUMERIC:
            return lambda digits: Decimal(f"{digits}e-{self.scale}")
        return _FROM_NATIVE.get(self.kind)


def read_rows(statement: _native.Statement, columns: list[Column], count: int) -> list[Row]:
    """The rows of the statement's current batch."""
    lists = statement.read_columns()
    for index, column in enumerate(columns):
        if convert := column.converter():
            try:
                lists[index] = [None if value is None else convert(value) for value in lists[index]]
            except (OverflowError, ValueError) as cause:
                message = f'a value of column "{column.name}" does not fit its Python type'
                raise DataError(message, "22008", hint="Cast it to text.") from cause
    return list(zip(*lists, strict=True)) if lists else [()] * count

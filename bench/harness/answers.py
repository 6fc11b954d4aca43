"""Whether two engines gave the same rows."""

import math
from decimal import Decimal
from typing import Any

from harness.engines import Rows


def convert_like(value: Any, model: Any) -> Any:
    """Reads a value, perhaps in its text form, as the type that the peer used for the column."""
    if value is None:
        return None
    if isinstance(model, bool):
        return value in (True, "t")
    if isinstance(model, float):
        return float(value)
    return Decimal(value) if isinstance(model, int | Decimal) else str(value)


def values_agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        # Freshet's exact averages and quotients are rounded to nine decimals.
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9)
    return bool(ours == theirs)


def sort_key(row: tuple[Any, ...]) -> list[tuple[bool, Any]]:
    return [
        (value is None, round(value, 4) if isinstance(value, float) else value) for value in row
    ]


def find_difference(ours: Rows, theirs: Rows, *, is_ordered: bool) -> str | None:
    """Describes the first difference. Exact types must be equal, and floating ones close."""
    if len(ours) != len(theirs):
        return f"{len(ours)} rows, where the peer has {len(theirs)}"
    if ours and len(ours[0]) != len(theirs[0]):
        return f"{len(ours[0])} columns, where the peer has {len(theirs[0])}"
    models = [
        next((v for v in column if v is not None), "") for column in zip(*theirs, strict=True)
    ]
    ours, theirs = (
        [tuple(map(convert_like, row, models)) for row in rows] for rows in (ours, theirs)
    )
    if not is_ordered:
        ours, theirs = sorted(ours, key=sort_key), sorted(theirs, key=sort_key)
    for our_row, their_row in zip(ours, theirs, strict=True):
        if not all(map(values_agree, our_row, their_row)):
            return f"the row {our_row}, where the peer has {their_row}"
    return None

"""What job.py remembers of titles and people, and how it adds fixed rows to drawn ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa
from job_facts import Numbers, Strings


@dataclass
class Titles:
    name: Strings
    kind: Numbers
    year: Numbers
    country: Numbers
    genre: Numbers
    fame: Numbers
    landmarks: dict[str, int]


@dataclass
class People:
    name: Strings
    group: Numbers  # 0 actors, 1 actresses, 2 crew only
    country: Numbers
    fame: Numbers
    stars: dict[str, int]


def with_rows(
    columns: Mapping[str, Strings | Numbers], rows: Sequence[tuple[object, ...]]
) -> pa.Table:
    """A table of `columns` followed by fixed rows."""
    table = pa.table(columns)
    extra = pa.Table.from_pylist(
        [dict(zip(columns, row, strict=False)) for row in rows], table.schema
    )
    return pa.concat_tables([table, extra])

"""The first rows of a result, as a table for a notebook or a terminal."""

import html

from ._values import Column, Kind, Row

_LONGEST_CELL = 60


def _cell(value: object) -> str:
    text = "NULL" if value is None else str(value)
    if len(text) > _LONGEST_CELL:
        text = text[: _LONGEST_CELL - 1] + "…"
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _footer(rows: list[Row], fits: bool) -> str:
    count = f"{len(rows)} row{'' if len(rows) == 1 else 's'}"
    return f"{count} shown" if fits else f"the first {count}; there are more"


def as_text(columns: list[Column], rows: list[Row], fits: bool) -> str:
    lines = [[_cell(value) for value in row] for row in [[c.name for c in columns], *rows]]
    widths = [max(len(line[i]) for line in lines) for i in range(len(columns))]
    signs = [">" if Kind.SMALLINT <= column.kind <= Kind.NUMERIC else "<" for column in columns]
    drawn = [
        " | ".join(f"{cell:{signs[i]}{widths[i]}}" for i, cell in enumerate(line)).rstrip()
        for line in lines
    ]
    drawn.insert(1, "-+-".join("-" * width for width in widths))
    return "\n".join([*drawn, f"({_footer(rows, fits)})"])


def as_html(columns: list[Column], rows: list[Row], fits: bool) -> str:
    head = "".join(f"<th>{html.escape(_cell(column.name))}</th>" for column in columns)
    body = "".join(
        "<tr>" + "".join(f"<td>{html.escape(_cell(value))}</td>" for value in row) + "</tr>"
        for row in rows
    )
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f"{table}<p>{_footer(rows, fits)}</p>"

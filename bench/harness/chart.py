"""Draws a run's ratios as SVG: a row for each table, a dot for each case, on a logarithmic axis."""

import math
from html import escape

from harness.report import Table

WIDTH, LABEL_WIDTH, MARGIN, ROW_HEIGHT = 920, 400, 40, 40
STYLE = """text { font: 13px sans-serif; fill: #24292f } .note { fill: #6e7781; font-size: 11px }
line { stroke: #d8dee4 } .even { stroke: #24292f } .total { stroke: #24292f; stroke-width: 3 }
circle { fill: #0969da; opacity: .5 } .loss { fill: #cf222e }"""


def draw_chart(all_tables: list[Table]) -> str:
    tables = [table for table in all_tables if any(m.ratio for m in table.measurements)]
    ratios = [m.ratio for table in tables for m in table.measurements if m.ratio]
    first = math.floor(math.log10(min([0.5, *ratios])))
    last = math.ceil(math.log10(max([2.0, *ratios])))
    bottom = MARGIN + ROW_HEIGHT * len(tables)

    def place(ratio: float) -> str:
        share = (math.log10(ratio) - first) / (last - first)
        return f"{LABEL_WIDTH + share * (WIDTH - LABEL_WIDTH - MARGIN):.1f}"

    def rule(ratio: float, top: float, end: float, kind: str) -> str:
        return (
            f'<line class="{kind}" x1="{place(ratio)}" x2="{place(ratio)}" y1="{top}" y2="{end}"/>'
        )

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + MARGIN}">',
        f'<style>{STYLE}</style><rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22">The peer\'s cost over Freshet\'s. A dot is a case, a bar the total.'
        " Right of 1, Freshet is ahead.</text>",
    ]
    for tick in (10.0**power for power in range(first, last + 1)):
        parts.append(rule(tick, MARGIN, bottom, "even" if tick == 1 else ""))
        parts.append(
            f'<text x="{place(tick)}" y="{bottom + 18}" text-anchor="middle">{tick:g}</text>'
        )
    for row, table in enumerate(tables):
        middle = MARGIN + ROW_HEIGHT * row + ROW_HEIGHT // 2
        parts.append(f'<text x="10" y="{middle - 2}">{escape(table.title)}</text>')
        parts.append(f'<text class="note" x="10" y="{middle + 12}">{escape(table.peer)}</text>')
        parts.extend(
            f'<circle class="{"loss" if m.ratio < 1 else ""}" cx="{place(m.ratio)}" cy="{middle}"'
            f' r="4"><title>{escape(m.case)}: {m.ratio:.2f}</title></circle>'
            for m in table.measurements
            if m.ratio
        )
        if table.total and table.total.ratio:
            parts.append(rule(table.total.ratio, middle - 12, middle + 12, "total"))
    return "\n".join([*parts, "</svg>\n"])

"""Draws each row's ratio to the better peer as a bar that starts at 1."""

import math
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from bench.results import Row

_WIDTH = 760
_LABELS_END = 170
_AXIS = (220, 710)
_RANGE = (0.5, 4)
_TICKS = (0.5, 0.75, 1, 1.5, 2, 3, 4)
_TOP = 56
_BAR = 11
_COLORS = ("#0b5cad", "#62a8e5", "#e69f00", "#8c8c8c")


def _x(ratio: float) -> float:
    """Logarithmic, so that a loss looks as large as the like gain."""
    low, high = _RANGE
    share = math.log(min(max(ratio, low), high) / low, high / low)
    return _AXIS[0] + share * (_AXIS[1] - _AXIS[0])


def _add(parent: Element, tag: str, text: str = "", **values: object) -> None:
    attributes = {
        name.replace("_", "-"): f"{v:.1f}" if isinstance(v, float) else str(v)
        for name, v in values.items()
    }
    ElementTree.SubElement(parent, tag, attributes).text = text


def _add_bar(svg: Element, y: int, ratio: float | None, color: str) -> None:
    left, right = sorted((_x(1), _x(ratio or 1)))
    _add(svg, "rect", x=left, y=y, width=right - left, height=_BAR, fill=color)
    label = "no result" if ratio is None else f"{ratio:.2f}x"
    _add(svg, "text", label, x=right + 4, y=y + _BAR - 2, font_size=10)


def _add_group(
    svg: Element, y: int, rows: Sequence[Row], colors: Mapping[int, str]
) -> int:
    for workload in dict.fromkeys(row.workload for row in rows):
        own = [row for row in rows if row.workload == workload]
        middle = y + len(own) * _BAR // 2 + 4
        _add(svg, "text", workload, x=_LABELS_END, y=middle, text_anchor="end")
        for row in sorted(own, key=lambda row: row.threads):
            _add_bar(svg, y, row.ratio, colors[row.threads])
            y += _BAR
        y += 5
    return y


def _add_axis(svg: Element, bottom: int, colors: Mapping[int, str]) -> None:
    _add(svg, "rect", width="100%", height="100%", fill="white")
    title = "Gearshift against the better peer (right of 1x is a lead)"
    _add(svg, "text", title, x=10, y=20, font_size=14, font_weight="bold")
    for i, (threads, color) in enumerate(reversed(list(colors.items()))):
        x = _WIDTH - 90 * (i + 1)
        _add(svg, "rect", x=x, y=10, width=_BAR, height=_BAR, fill=color)
        _add(svg, "text", f"threads: {threads}", x=x + _BAR + 4, y=20)
    for tick in _TICKS:
        x1, stroke = _x(tick), "#555" if tick == 1 else "#e4e4e4"
        _add(svg, "line", x1=x1, x2=x1, y1=_TOP - 8, y2=bottom, stroke=stroke)
        _add(svg, "text", f"{tick:g}x", x=x1, y=_TOP - 12, text_anchor="middle")


def chart(groups: Mapping[str, Sequence[Row]]) -> str:
    """An SVG document, with a heading for each group of rows."""
    counts = sorted({row.threads for rows in groups.values() for row in rows})
    colors = {n: _COLORS[i % len(_COLORS)] for i, n in enumerate(counts)}
    bars, y = Element("g"), _TOP
    for title, rows in groups.items():
        _add(bars, "text", title, x=10, y=y + 12, font_weight="bold")
        y = _add_group(bars, y + 20, rows, colors)
    svg = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {_WIDTH} {y + 10}",
            "width": str(_WIDTH),
            "font-family": "sans-serif",
            "font-size": "12",
        },
    )
    _add_axis(svg, y, colors)
    svg.append(bars)
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"

"""A bar chart of ratios, as SVG."""

import math
from collections.abc import Iterator
from html import escape

from .runs import ROUTE_TITLES, Case

COLOURS = ("#2a6fb0", "#d08a2e")
TOP, PANEL, BAR, GAP, LETTER = 70, 170, 13, 8, 7
# The part of a panel that the scale takes. The rest is for the labels.
SCALE = 120


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'
    )


def bar(x: float, y: float, length: float, colour: str) -> str:
    return f'<path d="M{x:.0f} {y:.0f}h{length:.1f}" stroke="{colour}" stroke-width="{BAR - 1}"/>'


def ticks(most: float) -> list[int]:
    """Powers of 2, or of 10 for a long scale, from 1 to about `most`."""
    base = 2 if most <= 32 else 10
    return [base**power for power in range(max(1, round(math.log(most, base))) + 1)]


def chart(title: str, series: dict[str, dict[Case, float]]) -> Iterator[str]:
    """A panel for each route, and for each case a bar of each series, from 1 on a log scale."""
    cases = [case for ratios in series.values() for case in ratios]
    names = list(dict.fromkeys(name for name, _ in cases))
    routes = [
        route for route in ROUTE_TITLES if any(case[1] == route for case in cases)
    ]
    left, line = 20 + LETTER * max(map(len, names)), BAR * len(series) + GAP
    width, bottom = left + PANEL * max(len(routes), 4), TOP + line * len(names)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 28}" '
        'font-family="sans-serif" font-size="12" fill="#222">'
    )
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    yield text(10, 24, title)
    if len(series) > 1:
        for place, (label, colour) in enumerate(zip(series, COLOURS)):
            x = width - 110 * (len(series) - place)
            yield bar(x, 20, BAR, colour) + text(x + BAR + 4, 24, label)
    for row, name in enumerate(names):
        yield text(left - 10, TOP + line * (row + 0.5) + 4, name, "end")
    # One scale for all panels, so that their bars compare.
    most = max(2, *(ratio for ratios in series.values() for ratio in ratios.values()))
    marks = ticks(most)
    unit = SCALE / math.log(max(most, marks[-1]))
    for column, route in enumerate(routes):
        start = left + PANEL * column
        yield text(start, TOP - 12, ROUTE_TITLES[route])
        for mark in marks:
            at = start + unit * math.log(mark)
            yield f'<path d="M{at:.0f} {TOP}V{bottom}" stroke="#ddd"/>'
            yield text(at, bottom + 16, str(mark), "middle")
        for place, (ratios, colour) in enumerate(zip(series.values(), COLOURS)):
            for row, name in enumerate(names):
                if ratio := ratios.get((name, route)):
                    y = TOP + line * row + GAP / 2 + BAR * (place + 0.5)
                    length = unit * math.log(ratio)
                    digits = 0 if ratio >= 10 else 1 if ratio >= 2 else 2
                    yield bar(start, y, length, colour)
                    yield text(start + max(length, 0) + 4, y + 4, f"{ratio:.{digits}f}")
    yield "</svg>"

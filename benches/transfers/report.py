"""Holds runs of the transfer benchmark against its targets, and draws the chart.

Usage: report.py CHART.svg RUN.csv FRAMEWORKS.csv [RUN.csv FRAMEWORKS.csv ...]

It prints a table of the medians over the runs, then each target. A miss is one that repeats in every
run, and makes the exit status 1.
"""

import csv
import math
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

Case = tuple[str, str]
Times = dict[str, float]
Run = dict[Case, Times]

COLUMNS = ("driver", "plain", "torch", "cupy", "copier", "flat")
ROUTES = {
    "d2d": "within the device",
    "d2pin": "device to pinned",
    "pin2d": "pinned to device",
    "h2d": "pageable to device",
    "d2h": "device to pageable",
}
LEAST_MEAN = 4.5
LEAST_TILES_GAIN = 100
WIDE_ROW_BYTES = 256


def rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


WIDTHS = {
    row["name"]: int(row["width"])
    for row in rows(Path(__file__).with_name("shapes.csv"))
}


def read(paths: list[str]) -> Run:
    run: Run = {}
    for row in (row for path in paths for row in rows(Path(path))):
        times = {key[:-3]: float(row[key]) for key in row if key.endswith("_us")}
        run.setdefault((row["shape"], row["route"]), {}).update(times)
    return run


def gain(times: Times) -> float:
    return times["driver"] / times["copier"]


def mean_gain(run: Run) -> float:
    return statistics.geometric_mean(
        gain(run[shape, route]) for shape in WIDTHS for route in ROUTES
    )


def misses(run: Run) -> Iterator[str]:
    """The targets that one run misses."""
    if mean_gain(run) < LEAST_MEAN:
        yield f"geometric mean below {LEAST_MEAN}"
    for (shape, route), times in run.items():
        rivals = [("copier", rival) for rival in ("driver", "torch", "cupy")]
        for ours, rival in [*rivals, ("plain", "driver")]:
            bound = times.get(rival, math.inf)
            if times[ours] > max(bound * 1.05, bound + 2):
                yield f"{shape} {route}: {ours} slower than {rival}"
        if route in ("h2d", "d2h"):
            most = 1.5 if shape == "rgba-8k" else math.inf
        else:
            most = 1.25 if WIDTHS.get(shape, 0) >= WIDE_ROW_BYTES else math.inf
        if times["copier"] > most * times["flat"]:
            yield f"{shape} {route}: above {most} times the flat copy"
        if shape == "1024-tiles" and gain(times) < LEAST_TILES_GAIN:
            yield f"{shape} {route}: below {LEAST_TILES_GAIN} times the driver"


def table(run: Run) -> Iterator[str]:
    yield "| Shape | Route | Driver | Plain | PyTorch | CuPy | Copier | Flat | Gain |"
    yield "|---|---|" + "--:|" * 7
    for case, times in run.items():
        values = (times.get(column) for column in COLUMNS)
        cells = [f"{us:,.{0 if us >= 100 else 1}f}" if us else "" for us in values]
        yield "| " + " | ".join([*case, *cells, f"{gain(times):.1f}"]) + " |"


def chart(run: Run) -> Iterator[str]:
    """A panel for each route and a bar for each shape, from 1 to its gain on a log scale."""
    left, top, panel, decade, line = 100, 70, 160, 48, 22
    width, bottom = left + panel * len(ROUTES), top + line * len(WIDTHS)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}">{words}</text>'

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 28}" '
        'font-family="sans-serif" font-size="12" fill="#222">'
    )
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    yield text(10, 24, "Times as fast as the driver's own copy (log scale)")
    for row, shape in enumerate(WIDTHS):
        yield text(left - 10, top + line * row + 15, shape, "end")
    for column, (route, title) in enumerate(ROUTES.items()):
        start = left + panel * column
        yield text(start, top - 12, title)
        for power in range(3):
            x = start + decade * power
            yield f'<path d="M{x} {top}V{bottom}" stroke="#ddd"/>'
            yield text(x, bottom + 16, str(10**power), "middle")
        for row, shape in enumerate(WIDTHS):
            ratio, y = gain(run[shape, route]), top + line * row
            length = decade * math.log10(ratio)
            yield f'<path d="M{start} {y + 11}h{length:.1f}" stroke="#2a6fb0" stroke-width="14"/>'
            label = f"{ratio:.{0 if ratio >= 10 else 1}f}"
            yield text(start + max(length, 0) + 4, y + 15, label)
    yield "</svg>"


def main(svg: str, paths: list[str]) -> int:
    runs = [read(paths[at : at + 2]) for at in range(0, len(paths), 2)]
    medians = {
        case: {key: statistics.median(run[case][key] for run in runs) for key in times}
        for case, times in runs[0].items()
    }
    means = ", ".join(f"{mean_gain(run):.2f}" for run in runs)
    missed = [list(misses(run)) for run in runs]
    repeated = [miss for miss in missed[0] if all(miss in each for each in missed)]
    Path(svg).write_text("\n".join(chart(medians)) + "\n")
    print("\n".join(table(medians)))
    print(f"\nGeometric mean of each run: {means}")
    print("\n".join(f"Missed: {miss}" for miss in repeated) or "No target is missed.")
    return int(bool(repeated))


if __name__ == "__main__":
    if len(sys.argv) < 4 or len(sys.argv) % 2:
        sys.exit(__doc__)
    try:
        sys.exit(main(sys.argv[1], sys.argv[2:]))
    except OSError as error:
        sys.exit(str(error))
    except (KeyError, ValueError) as error:
        sys.exit(f"the files are not whole runs of the benchmark: {error!r}")

"""Reading runs, and writing their times."""

import csv
import statistics
from collections.abc import Iterable
from pathlib import Path

# A name and a route.
Case = tuple[str, str]
# Microseconds by contender. One that was not timed is absent.
Times = dict[str, float]
Run = dict[Case, Times]

ROUTE_TITLES = {
    "d2d": "within the device",
    "d2d-scatter": "device, to the strided end",
    "d2pin": "device to pinned",
    "pin2d": "pinned to device",
    "h2d": "pageable to device",
    "d2h": "device to pageable",
}


def rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def read(ours: Path, theirs: Path, name_column: str) -> Run:
    """The cases of our file, with the times of both."""

    def times(path: Path) -> Run:
        return {
            (row[name_column], row["route"]): {
                key.removesuffix("_us"): float(cell)
                for key, cell in row.items()
                if key.endswith("_us") and cell
            }
            for row in rows(path)
        }

    peers = times(theirs)
    return {case: own | peers.get(case, {}) for case, own in times(ours).items()}


def medians(runs: list[Run]) -> Run:
    """Each time's median over the runs that have it."""
    samples: dict[Case, dict[str, list[float]]] = {}
    for run in runs:
        for case, times in run.items():
            for key, time in times.items():
                samples.setdefault(case, {}).setdefault(key, []).append(time)
    return {
        case: {key: statistics.median(times) for key, times in each.items()}
        for case, each in samples.items()
    }


def time_cells(times: Times, columns: Iterable[str]) -> list[str]:
    values = (times.get(column) for column in columns)
    return [f"{us:,.{0 if us >= 100 else 1}f}" if us else "" for us in values]


def table_head(words: list[str], numbers: list[str]) -> str:
    return (
        table_row(words + numbers) + "\n|" + "---|" * len(words) + "--:|" * len(numbers)
    )


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"

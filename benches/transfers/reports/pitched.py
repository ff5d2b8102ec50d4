"""The figures of the transfer benchmark: the gain of `copy` over the driver."""

import statistics
from collections.abc import Iterator

from . import chart
from .runs import Case, Run, medians, table_head, table_row, time_cells

COLUMNS = {
    "driver": "Driver",
    "plain": "`submit`",
    "torch": "PyTorch",
    "cupy": "CuPy",
    "copier": "`copy`",
    "flat": "Flat",
}


def gains(run: Run, rival: str = "driver") -> dict[Case, float]:
    """The rival's time over that of `copy`, for the shapes: not the tiles or the array."""
    return {
        (name, route): times[rival] / times["copier"]
        for (name, route), times in run.items()
        if (name, "d2d") in run and rival in times
    }


def svg(runs: list[Run]) -> Iterator[str]:
    title = "Times as fast as the driver's own copy (log scale)"
    return chart.chart(title, {"copier": gains(medians(runs))})


def markdown(runs: list[Run]) -> Iterator[str]:
    run = medians(runs)
    yield table_head(["Shape", "Route"], [*COLUMNS.values(), "Gain"])
    for case, times in run.items():
        gain = times["driver"] / times["copier"]
        yield table_row([*case, *time_cells(times, COLUMNS), f"{gain:.1f}"])
    yield "\nThe geometric mean of each column's time over that of `copy`, and in each run:\n"
    for rival, title in COLUMNS.items():
        if rival != "copier" and gains(run, rival):
            ratios = (gains(each, rival).values() for each in [run, *runs])
            mean, *means = (f"{statistics.geometric_mean(r):.3g}" for r in ratios if r)
            yield f"- {title}: {mean} ({', '.join(means)})"

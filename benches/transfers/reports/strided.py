"""The figures of the strided benchmark: `copy` and the best peer, in times flat."""

import statistics
from collections.abc import Iterator

from . import chart
from .runs import Case, Run, Times, medians, table_head, table_row, time_cells

PEERS = {"torch": "PyTorch", "cupy": "CuPy", "jax": "JAX", "nvmath": "nvmath"}
COLUMNS = PEERS | {"copier": "copy", "flat": "Flat"}
SERIES = {"copier": "copy", "best": "Best peer"}
GROUPS = {"On the device": ("d2d", "d2d-scatter"), "Pageable": ("h2d", "d2h")}
BEHIND = 0.05


def best_peer(times: Times) -> str | None:
    return min(PEERS.keys() & times.keys(), key=times.__getitem__, default=None)


def over_flat(run: Run, series: str) -> dict[Case, float]:
    ratios = {}
    for case, times in run.items():
        if key := best_peer(times) if series == "best" else series:
            ratios[case] = times[key] / times["flat"]
    return ratios


def svg(runs: list[Run]) -> Iterator[str]:
    run = medians(runs)
    series = {title: over_flat(run, key) for key, title in SERIES.items()}
    return chart.chart("Time over a flat copy's (log scale, shorter is better)", series)


def means(runs: list[Run]) -> Iterator[str]:
    yield "The geometric mean of the time over flat, and in each run:\n"
    for group, routes in GROUPS.items():
        for key, title in SERIES.items():
            ratios = [
                [
                    ratio
                    for case, ratio in over_flat(run, key).items()
                    if case[1] in routes
                ]
                for run in [medians(runs), *runs]
            ]
            if ratios[0]:
                mean, *each = (
                    f"{statistics.geometric_mean(r):.2f}" for r in ratios if r
                )
                yield f"- {group}, {title.lower()}: {mean} over {len(ratios[0])} cases ({', '.join(each)})"


def behind(run: Run) -> Iterator[str]:
    for (name, route), times in run.items():
        if (peer := best_peer(times)) and (
            lag := times["copier"] / times[peer] - 1
        ) > BEHIND:
            yield f"- {name} {route}: {lag:.0%} behind {PEERS[peer]}"


def markdown(runs: list[Run]) -> Iterator[str]:
    run = medians(runs)
    series = [over_flat(run, key) for key in SERIES]
    yield table_head(
        ["Case", "Route"],
        [*COLUMNS.values(), *(f"{title} / flat" for title in SERIES.values())],
    )
    for case, times in run.items():
        ratios = (f"{each[case]:.2f}" if case in each else "" for each in series)
        yield table_row([*case, *time_cells(times, COLUMNS), *ratios])
    yield ""
    yield from means(runs)
    yield f"\nCases in which `copy` is over {BEHIND:.0%} behind the best peer:\n"
    yield from list(behind(run)) or ["None."]

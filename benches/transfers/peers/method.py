"""What the timing of every library has in common."""

import ctypes
import statistics
import time
from collections.abc import Callable

PR_SET_THP_DISABLE = 41
# The type that stands for an element of so many bytes.
ELEMENTS = {1: "uint8", 2: "int16", 4: "int32", 8: "int64", 16: "complex128"}
TURN_SECONDS = 0.02


def refuse_huge_pages() -> None:
    """Gives this process and its children the 4 KiB pages of the Rust benchmarks."""
    if ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0))):
        raise OSError("cannot turn huge pages off")


def median_us(run: Callable[[], object], fewest_calls: int) -> float:
    """The median time of a call that is warmed up, and waits for its own work."""
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while len(times) < fewest_calls or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6

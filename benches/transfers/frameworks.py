"""Times PyTorch and CuPy on the cases of the transfer benchmark.

Usage: frameworks.py CSV [THREADS]

They get the benchmark's 4 KiB pages and its thread count, views made beforehand, and the widest
element that each shape allows.
"""

import csv
import ctypes
import importlib
import math
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PR_SET_THP_DISABLE = 41
ELEMENTS = {1: "uint8", 2: "int16", 4: "int32", 8: "int64", 16: "complex128"}
# For each route: the source's memory, the destination's, and whether the source is the strided end.
ROUTES = {
    "d2d": ("device", "device", True),
    "d2pin": ("device", "pinned", True),
    "pin2d": ("pinned", "device", False),
    "h2d": ("host", "device", True),
    "d2h": ("device", "host", False),
}
FEWEST_CALLS = 3
TURN_SECONDS = 0.02

if ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0))):
    sys.exit("cannot turn huge pages off")
# By name, so that this file can be type-checked where they are not installed.
torch: Any = importlib.import_module("torch")
cupy: Any = importlib.import_module("cupy")


def median_us(copy: Callable[[], object]) -> float:
    """The median time from call to completion, after a warm-up."""
    copy()
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while len(times) < FEWEST_CALLS or time.perf_counter() < end:
        start = time.perf_counter()
        copy()
        times.append(time.perf_counter() - start)
    return round(statistics.median(times) * 1e6, 1)


def view(memory: Any, shape: dict[str, int], strided: bool) -> Any:
    """One end of a case, as a tensor."""
    unit = math.gcd(16, shape["width"], shape["pitch"], shape["offset"])
    elements = memory.view(getattr(torch, ELEMENTS[unit]))
    size = (shape["slices"], shape["rows"], shape["width"] // unit)
    if not strided:
        return elements[: math.prod(size)].view(size)
    pitch = shape["pitch"] // unit
    steps = (pitch * shape["slice_height"], pitch, 1)
    return elements.as_strided(size, steps, shape["offset"] // unit)


def with_torch(src: Any, dst: Any) -> Callable[[], object]:
    wait = torch.cuda.current_stream().synchronize
    return lambda: (dst.copy_(src, non_blocking=dst.is_cuda), wait())


def with_cupy(src: Any, dst: Any) -> Callable[[], object]:
    """CuPy crosses the bus only without gaps, so a strided destination takes two steps."""
    wait = cupy.cuda.get_current_stream().synchronize
    a, b = (cupy.from_dlpack(end) if end.is_cuda else end.numpy() for end in (src, dst))
    if src.is_cuda and dst.is_cuda:
        return lambda: (cupy.copyto(b, a), wait())
    if src.is_cuda and dst.is_contiguous():
        return lambda: a.get(out=b)
    if src.is_cuda:
        middle = b.copy()
        return lambda: b.__setitem__(..., a.get(out=middle))
    if dst.is_contiguous():
        return lambda: (b.set(a), wait())
    middle = cupy.empty(b.shape, b.dtype)
    return lambda: (middle.set(a), cupy.copyto(b, middle), wait())


def main(path: str, threads: int) -> None:
    torch.set_num_threads(threads)
    with Path(__file__).with_name("shapes.csv").open() as file:
        shapes = {
            row.pop("name"): {key: int(value) for key, value in row.items()}
            for row in csv.DictReader(file)
        }
    span = max(
        s["offset"] + s["pitch"] * s["slice_height"] * s["slices"]
        for s in shapes.values()
    )
    packed = max(s["width"] * s["rows"] * s["slices"] for s in shapes.values())

    def random() -> dict[str, Any]:
        device = torch.randint(
            256, (span + -span % 16,), dtype=torch.uint8, device="cuda"
        )
        pinned = device[: packed + -packed % 16].cpu().pin_memory()
        return {"device": device, "host": device.cpu(), "pinned": pinned}

    sources, destinations = random(), random()
    lines = ["shape,route,torch_us,cupy_us"]
    for name, shape in shapes.items():
        for route, (origin, target, gathers) in ROUTES.items():
            src = view(sources[origin], shape, gathers)
            dst = view(destinations[target], shape, not gathers)
            times = [median_us(way(src, dst)) for way in (with_torch, with_cupy)]
            lines.append(f"{name},{route},{times[0]},{times[1]}")
    Path(path).write_text("\n".join(lines) + "\n")
    print(f"PyTorch {torch.__version__}, CuPy {cupy.__version__}, {threads} threads")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    cores = min(len(os.sched_getaffinity(0)), 16)
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else cores)

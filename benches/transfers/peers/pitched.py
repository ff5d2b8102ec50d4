"""PyTorch and CuPy on the pitched shapes, with the widest element that each allows."""

import csv
import importlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .method import ELEMENTS, median_us

# For each route: the source's memory, the destination's, and whether the source is the strided end.
ROUTES = {
    "d2d": ("device", "device", True),
    "d2pin": ("device", "pinned", True),
    "pin2d": ("pinned", "device", False),
    "h2d": ("host", "device", True),
    "d2h": ("device", "host", False),
}
FEWEST_CALLS = 3

# By name, so that this file can be type-checked where they are not installed.
torch: Any = importlib.import_module("torch")
cupy: Any = importlib.import_module("cupy")


def time_us(copy: Callable[[], object]) -> float:
    copy()
    return round(median_us(copy, FEWEST_CALLS), 1)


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


def main(path: Path, routes: list[str], threads: int) -> None:
    torch.set_num_threads(threads)
    with (Path(__file__).parents[1] / "shapes.csv").open() as file:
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
        for route in routes:
            origin, target, gathers = ROUTES[route]
            src = view(sources[origin], shape, gathers)
            dst = view(destinations[target], shape, not gathers)
            times = [time_us(way(src, dst)) for way in (with_torch, with_cupy)]
            lines.append(f"{name},{route},{times[0]},{times[1]}")
    path.write_text("\n".join(lines) + "\n")
    print(f"PyTorch {torch.__version__}, CuPy {cupy.__version__}, {threads} threads")

"""The strided cases, and the layouts that follow from one."""

import csv
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple


class Route(NamedTuple):
    """Where the strided end lives, and which it is. The other is packed, on the device."""

    is_on_device: bool
    writes_strided: bool


ROUTES = {
    "d2d": Route(is_on_device=True, writes_strided=False),
    "d2d-scatter": Route(is_on_device=True, writes_strided=True),
    "h2d": Route(is_on_device=False, writes_strided=False),
    "d2h": Route(is_on_device=False, writes_strided=True),
}


@dataclass(frozen=True)
class Tensor:
    """A layout in elements of `unit` bytes. `low` is its element of lowest address."""

    unit: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    low: int = 0

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def end(self) -> int:
        reaches = ((n - 1) * abs(s) for n, s in zip(self.shape, self.strides))
        return self.low + sum(reaches) + 1

    @property
    def flips(self) -> tuple[int, ...]:
        return tuple(axis for axis, stride in enumerate(self.strides) if stride < 0)

    @property
    def order(self) -> tuple[int, ...]:
        """The axes that are not broadcast, from the coarsest in memory to the finest."""
        axes = (axis for axis, stride in enumerate(self.strides) if stride)
        return tuple(sorted(axes, key=lambda axis: -abs(self.strides[axis])))

    @property
    def packed(self) -> "Tensor":
        """This shape, row-major."""
        strides = (math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))
        return Tensor(self.unit, self.shape, tuple(strides))

    @property
    def stored(self) -> "Tensor":
        """The same memory in the order of its addresses, each element once."""
        shape = tuple(self.shape[axis] for axis in self.order)
        strides = tuple(abs(self.strides[axis]) for axis in self.order)
        return replace(self, shape=shape, strides=strides)

    @property
    def compacted(self) -> "Tensor":
        """This tensor over a packed copy of `stored`."""
        steps = dict(zip(self.order, self.stored.packed.strides))
        strides = (
            steps.get(axis, 0) * (-1 if stride < 0 else 1)
            for axis, stride in enumerate(self.strides)
        )
        return Tensor(self.unit, self.shape, tuple(strides))

    @property
    def is_writable(self) -> bool:
        """Whether each axis steps over all the finer ones, as in the Rust benchmark."""
        reach = 0
        for stride, length in sorted(zip(map(abs, self.strides), self.shape)):
            if stride <= reach and length > 1:
                return False
            reach += stride * (length - 1)
        return True


def parse(element_bytes: str, shape: str, strides: str, offset: str) -> Tensor:
    """An element that has no type becomes an innermost axis of the widest that fits."""
    unit = math.gcd(16, int(element_bytes))
    parts = int(element_bytes) // unit
    pairs = zip(shape.split(), strides.split(), strict=True)
    axes = [(int(length), int(stride) * parts) for length, stride in pairs]
    axes = [axis for axis in [*axes, (parts, 1)] if axis[0] != 1] or [(1, 1)]
    low = int(offset) * parts + sum(min(0, (n - 1) * s) for n, s in axes)
    if low < 0 or min(length for length, _ in axes) < 1:
        raise ValueError("it is empty, or reaches below element 0")
    return Tensor(unit, tuple(n for n, _ in axes), tuple(s for _, s in axes), low)


def read(path: Path) -> dict[str, Tensor]:
    """The cases of a table like benches/strided/cases.csv."""
    with path.open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.reader(file) if "".join(row).strip()]
    cases = {}
    for name, *fields in rows[1:]:
        try:
            cases[name.strip()] = parse(*fields)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: the case {name} is not valid: {error}") from None
    if not cases:
        raise ValueError(f"{path}: there are no cases")
    return cases

"""What a library provides to be timed on the strided cases."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from .method import ELEMENTS
from .tensors import Route, Tensor

# By name, here and in the other modules, so that they type-check where it is not installed.
numpy: Any = importlib.import_module("numpy")

Copy = Callable[[], object]


def view(memory: Any, tensor: Tensor, arrays: Any = numpy) -> Any:
    """A tensor over the bytes of a NumPy array, or of a CuPy array if `arrays` is CuPy."""
    elements = memory.view(ELEMENTS[tensor.unit])[tensor.low :]
    steps = [abs(stride) * tensor.unit for stride in tensor.strides]
    forwards = arrays.lib.stride_tricks.as_strided(elements, tensor.shape, steps)
    ways = (slice(None, None, -1 if stride < 0 else 1) for stride in tensor.strides)
    return forwards[(*ways, ...)]


class Library(ABC):
    """A library with its memory, which all the cases share."""

    version: str

    def __init__(self, size: int, threads: int) -> None:
        # An odd period costs less than random bytes throughout.
        period = numpy.random.default_rng().integers(256, size=1_000_003, dtype="uint8")
        self.host = numpy.resize(period, size + -size % max(ELEMENTS))

    @abstractmethod
    def copy(self, tensor: Tensor, route: Route) -> Copy:
        """A call that starts the copy. Views are made beforehand."""

    @abstractmethod
    def wait(self) -> None:
        """Waits for every copy that was started."""

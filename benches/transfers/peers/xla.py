"""JAX, which has no views: a tensor is a jitted slice, transpose, reversal and broadcast."""

import importlib
import itertools
import math
import os
from typing import Any

from .library import Copy, Library, numpy, view
from .tensors import Route, Tensor


def enclosing(stored: Tensor) -> tuple[Tensor, tuple[slice, ...]]:
    """A row-major array, and the slices of it that give these elements."""
    if not stored.shape:
        return stored, ()
    units = [*itertools.accumulate(stored.strides[:-1], math.gcd), 1]
    steps = [stride // unit for stride, unit in zip(stored.strides, units)]
    spans = [(length - 1) * step + 1 for length, step in zip(stored.shape, steps)]
    inner = [outer // unit for outer, unit in itertools.pairwise(units)]
    if any(span > length for span, length in zip(spans[1:], inner)):
        raise NotImplementedError("no slice of an array has these strides")
    # An offset that would wrap an axis is left out, which can only help JAX.
    starts = [0] + [
        min(stored.low // unit % length, length - span)
        for unit, length, span in zip(units[1:], inner, spans[1:])
    ]
    slices = (slice(at, at + span, by) for at, span, by in zip(starts, spans, steps))
    return Tensor(stored.unit, (spans[0], *inner), tuple(units)), tuple(slices)


class Jax(Library):
    """Each result is a new array, except that one with gaps is donated and updated."""

    def __init__(self, size: int, threads: int) -> None:
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        self.jax: Any = importlib.import_module("jax")
        super().__init__(size, threads)
        self.version = self.jax.__version__
        self.jax.config.update("jax_enable_x64", True)
        self.device = self.jax.devices("gpu")[0]
        self.result: Any = None

    def array(self, packed: Tensor) -> Any:
        """An array on the device, of this shape and any content."""
        size = packed.count * packed.unit
        data = (
            self.host[:size]
            if size <= self.host.size
            else numpy.resize(self.host, size)
        )
        return self.jax.device_put(view(data, packed), self.device)

    def copy(self, tensor: Tensor, route: Route) -> Copy:
        jax, jnp, order, stored = self.jax, self.jax.numpy, tensor.order, tensor.stored
        host = view(self.host, stored)
        has_gaps = not host.flags.c_contiguous
        is_packed = tensor.compacted == tensor.packed

        def from_stored(x: Any) -> Any:
            x = x.transpose([order.index(axis) for axis in sorted(order)])
            x = jax.lax.broadcast_in_dim(x, tensor.shape, sorted(order))
            return jnp.flip(x, tensor.flips)

        def to_stored(x: Any) -> Any:
            return jnp.flip(x, tensor.flips).transpose(order)

        def keep(result: Any) -> None:
            self.result = result

        if not route.writes_strided and route.is_on_device:
            whole, slices = enclosing(stored)
            src = self.array(whole)
            gather = jax.jit(lambda x: jnp.copy(from_stored(x[slices])))
            return lambda: keep(gather(src))
        if not route.writes_strided:
            turn = (lambda x: x) if is_packed else jax.jit(from_stored)
            return lambda: keep(turn(jax.device_put(host, self.device)))
        src = self.array(tensor.packed)
        if route.is_on_device and has_gaps:
            whole, slices = enclosing(stored)
            keep(self.array(whole))
            update = jax.jit(
                lambda y, x: y.at[slices].set(to_stored(x)), donate_argnums=0
            )
            return lambda: keep(update(self.result, src))
        # A new array each time, too, since an array remembers its download.
        scatter = jax.jit(lambda x: jnp.copy(to_stored(x)))
        if route.is_on_device:
            return lambda: keep(scatter(src))
        if has_gaps:
            return lambda: numpy.copyto(host, numpy.asarray(scatter(src)))
        return lambda: numpy.asarray(scatter(src))

    def wait(self) -> None:
        if self.result is not None:
            self.result.block_until_ready()

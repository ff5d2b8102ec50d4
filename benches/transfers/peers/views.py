"""The libraries that have strided views: PyTorch, CuPy and nvmath-python."""

import importlib
from abc import abstractmethod
from typing import Any

from .library import Copy, Library, numpy, view
from .method import ELEMENTS
from .tensors import Route, Tensor


class TwoSteps(Library):
    """Sends host memory in the order of its addresses, and rearranges it on the device.

    That is several times as fast as the one call, which transposes on the host.
    """

    strided: Any
    packed: Any

    @abstractmethod
    def within(self, src: tuple[Any, Tensor], dst: tuple[Any, Tensor]) -> Copy:
        """A copy within the device. Each end is memory and a tensor over it."""

    @abstractmethod
    def across(self, stored: Tensor, device: Any, is_download: bool) -> Copy:
        """A copy between a tensor on the host and packed memory on the device."""

    def copy(self, tensor: Tensor, route: Route) -> Copy:
        def rearrange(strided: Tensor) -> Copy:
            ends = (self.strided, strided), (self.packed, tensor.packed)
            return self.within(*(ends[::-1] if route.writes_strided else ends))

        if route.is_on_device:
            return rearrange(tensor)
        if tensor.compacted == tensor.packed:
            return self.across(tensor.stored, self.packed, route.writes_strided)
        cross = self.across(tensor.stored, self.strided, route.writes_strided)
        turn = rearrange(tensor.compacted)
        first, second = (turn, cross) if route.writes_strided else (cross, turn)
        return lambda: (first(), second())


class Torch(TwoSteps):
    def __init__(self, size: int, threads: int) -> None:
        self.torch: Any = importlib.import_module("torch")
        super().__init__(size, threads)
        self.version = self.torch.__version__
        self.torch.set_num_threads(threads)
        self.strided = self.torch.from_numpy(self.host).cuda()
        self.packed = self.strided.clone()

    def forwards(self, memory: Any, tensor: Tensor) -> Any:
        """PyTorch has no negative strides, so this view lacks the tensor's flips."""
        elements = memory.view(getattr(self.torch, ELEMENTS[tensor.unit]))
        steps = [abs(stride) for stride in tensor.strides]
        return elements.as_strided(tensor.shape, steps, tensor.low)

    def within(self, src: tuple[Any, Tensor], dst: tuple[Any, Tensor]) -> Copy:
        a, b = self.forwards(*src), self.forwards(*dst)
        # `flip` has no `out`: its new tensor serves as the packed end, but not as the strided one.
        if flips := src[1].flips:
            return lambda: a.flip(flips).contiguous()
        if flips := dst[1].flips:
            return lambda: b.copy_(a.flip(flips))
        return lambda: b.copy_(a)

    def across(self, stored: Tensor, device: Any, is_download: bool) -> Copy:
        host = self.forwards(self.torch.from_numpy(self.host), stored)
        packed = self.forwards(device, stored.packed)
        if is_download:
            return lambda: host.copy_(packed)
        return lambda: packed.copy_(host, non_blocking=True)

    def wait(self) -> None:
        self.torch.cuda.current_stream().synchronize()


class CuPy(TwoSteps):
    def __init__(self, size: int, threads: int) -> None:
        self.cupy: Any = importlib.import_module("cupy")
        importlib.import_module("cupy.lib.stride_tricks")
        super().__init__(size, threads)
        self.version = self.cupy.__version__
        self.strided = self.cupy.empty(self.host.shape, "uint8")
        self.strided.set(self.host)
        self.packed = self.strided.copy()

    def within(self, src: tuple[Any, Tensor], dst: tuple[Any, Tensor]) -> Copy:
        a, b = view(*src, self.cupy), view(*dst, self.cupy)
        return lambda: self.cupy.copyto(b, a)

    def across(self, stored: Tensor, device: Any, is_download: bool) -> Copy:
        host, packed = view(self.host, stored), view(device, stored.packed, self.cupy)
        if host.flags.c_contiguous:
            return lambda: packed.get(out=host) if is_download else packed.set(host)
        # CuPy crosses the bus only without gaps.
        middle = numpy.empty(host.shape, host.dtype)
        if is_download:
            return lambda: numpy.copyto(host, packed.get(out=middle))
        return lambda: (numpy.copyto(middle, host), packed.set(middle))

    def wait(self) -> None:
        self.cupy.cuda.get_current_stream().synchronize()


class Nvmath(CuPy):
    """`NDBuffer`, over CuPy's memory. Its one call takes the two steps itself."""

    def __init__(self, size: int, threads: int) -> None:
        self.buffer: Any = importlib.import_module("nvmath.internal.ndbuffer").NDBuffer
        super().__init__(size, threads)
        self.version = importlib.import_module("nvmath").__version__
        importlib.import_module("cuda.core").Device(0).set_current()
        utils = importlib.import_module("nvmath.internal.utils")
        self.stream = utils.get_or_create_stream(0, None, "cuda")

    def copy(self, tensor: Tensor, route: Route) -> Copy:
        packed = self.buffer.from_cupy(view(self.packed, tensor.packed, self.cupy))
        if route.is_on_device:
            strided = self.buffer.from_cupy(view(self.strided, tensor, self.cupy))
        else:
            strided = self.buffer.from_numpy(view(self.host, tensor))
        src, dst = (packed, strided) if route.writes_strided else (strided, packed)
        return lambda: dst.copy_(src, stream=self.stream)

    def wait(self) -> None:
        self.stream.obj.sync()

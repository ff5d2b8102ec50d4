"""Mistakes from Python, by ctypes, which lets go of the interpreter's lock as frameworks do."""

import ctypes
from ctypes import byref, c_size_t, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")
context, memory, streams = c_void_p(), c_void_p(), [c_void_p(), c_void_p()]
assert cuda.cuInit(0) == 0
assert cuda.cuDevicePrimaryCtxRetain(byref(context), 0) == 0
assert cuda.cuCtxSetCurrent(context) == 0
assert cuda.cuMemAlloc_v2(byref(memory), c_size_t(4096)) == 0
for stream in streams:
    assert cuda.cuStreamCreate(byref(stream), 1) == 0


def größe():
    cuda.cuMemsetD8_v2(memory, 0, c_size_t(5000))  # finds PastAllocation


def 填充():
    one, other = streams
    cuda.cuMemsetD8Async(memory, 0, c_size_t(64), one)
    yield
    cuda.cuMemsetD8Async(memory, 0, c_size_t(64), other)  # finds Unordered after -2
    cuda.cuMemsetD8_v2(memory, 0, c_size_t(6000))  # finds PastAllocation


größe()
list(填充())

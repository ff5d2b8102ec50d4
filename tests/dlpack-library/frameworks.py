"""Sends sliced and transposed tensors of real frameworks through the library, and compares what comes back.

    cargo build -p dlpack-library
    python3 tests/dlpack-library/frameworks.py target/debug/libdlpack_library.so numpy torch cupy

NumPy needs no GPU.
"""

import ctypes
import gc
import importlib
import itertools
import sys

library = ctypes.CDLL(sys.argv[1])
library.stream.restype = ctypes.c_size_t
python = ctypes.pythonapi
python.PyCapsule_GetPointer.restype = ctypes.c_void_p
python.PyCapsule_GetPointer.argtypes = [ctypes.py_object, ctypes.c_char_p]
python.PyCapsule_SetName.argtypes = [ctypes.py_object, ctypes.c_char_p]
python.PyCapsule_New.restype = ctypes.py_object
python.PyCapsule_New.argtypes = [ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p]

# A capsule keeps the address of its name, so these must last.
NAMES = {True: b"dltensor_versioned", False: b"dltensor"}
USED = {form: b"used_" + name for form, name in NAMES.items()}


class Returned:
    """What the library handed out, as frameworks take it."""

    def __init__(self, capsule, device):
        self.capsule, self.device = capsule, device

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return self.device


def send(framework, name, tensor, is_versioned):
    """The framework's tensor for what the library's function makes of `tensor`, or None."""
    device = tensor.__dlpack_device__()
    options = {"max_version": (1, 0)} if is_versioned else {}
    if device[0] == 2:
        options["stream"] = library.stream()
    capsule = tensor.__dlpack__(**options)
    pointer = python.PyCapsule_GetPointer(capsule, NAMES[is_versioned])
    python.PyCapsule_SetName(capsule, USED[is_versioned])
    function = getattr(library, name)
    function.restype, function.argtypes = (
        ctypes.c_void_p,
        [ctypes.c_void_p, ctypes.c_bool],
    )
    result = function(pointer, is_versioned)
    if result is None:
        return None
    capsule = python.PyCapsule_New(result, NAMES[is_versioned], None)
    return framework.from_dlpack(Returned(capsule, device))


def cube(framework, dtype):
    options = {"device": "cuda"} if framework.__name__ == "torch" else {}
    numbers = framework.arange(24 * 30 * 36, **options).reshape(24, 30, 36) % 251
    return framework.asarray(numbers, dtype=getattr(framework, dtype))


def parts(framework, whole):
    yield whole
    yield whole.swapaxes(0, 2)
    yield whole[3:20:2, 5:, 1::3]
    yield whole[:, 7].swapaxes(0, 1)[4:9]
    yield whole[2:3, :, 5:6]
    yield whole[1, 2, 3:4].reshape(())
    yield whole[:, 4:4]
    if framework.__name__ != "torch":
        yield whole[::-1, :, ::-2]


def address(tensor):
    if hasattr(tensor, "data_ptr"):
        return tensor.data_ptr()
    return tensor.data.ptr if hasattr(tensor.data, "ptr") else tensor.ctypes.data


def check(name):
    framework, count = importlib.import_module(name), 0
    dtypes = ["uint8", "int16", "int32", "int64", "float16", "float32", "float64"]
    dtypes += ["bfloat16"] if name == "torch" else []
    for dtype, is_versioned in itertools.product(dtypes, [True, False]):
        for part in parts(framework, cube(framework, dtype)):
            same = send(framework, "pass_through", part, is_versioned)
            copied = send(framework, "copy", part, is_versioned)
            for back in same, copied:
                assert (back.shape, back.dtype) == (part.shape, part.dtype)
                assert (back == part).all(), (name, dtype, part.shape)
            if 0 not in part.shape:
                assert address(same) == address(part) != address(copied)
            count += 1

    whole = cube(framework, "float32")
    part = whole[3:20:2, 5:, 1::3].swapaxes(0, 2)
    send(framework, "number", part, True)
    assert part.reshape(-1).tolist() == list(range(12 * 25 * 9))
    assert (whole[::2] == cube(framework, "float32")[::2]).all()
    assert send(framework, "number", cube(framework, "int32"), True) is None
    del whole, part, same, copied, back
    gc.collect()

    if name == "numpy":
        frozen = cube(framework, "float32")
        frozen.flags.writeable = False
        holders = sys.getrefcount(frozen)
        assert send(framework, "number", frozen, True) is None
        assert not send(framework, "pass_through", frozen, True).flags.writeable
        assert sys.getrefcount(frozen) == holders
    elif name == "torch":
        assert framework.cuda.memory_allocated() == 0
    else:
        assert framework.get_default_memory_pool().used_bytes() == 0
    print(
        f"{name} {framework.__version__}: {count} tensors came back equal, and all were freed"
    )


for framework_name in sys.argv[2:]:
    check(framework_name)

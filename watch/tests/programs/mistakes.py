"""Mistakes through frameworks, marked as in common.h. The first argument names one. With a second, they are mended."""

import sys
from contextlib import suppress

IS_MENDED = len(sys.argv) > 2
COUNT = 1 << 20


def either(wrong, right):
    return right if IS_MENDED else wrong


def pytorch():
    import torch

    pinned = torch.zeros(COUNT).pin_memory()
    x, y = torch.zeros(COUNT, device="cuda"), torch.zeros(COUNT, device="cuda")
    side, main = torch.cuda.Stream(), torch.cuda.current_stream()
    torch.cuda.synchronize()

    def upload():
        with torch.cuda.stream(side):
            x.copy_(pinned, non_blocking=True)
        if IS_MENDED:
            main.wait_stream(side)

    upload()
    y.copy_(x)  # finds Unordered after -5
    torch.cuda.synchronize()
    upload()
    torch.mul(x, 2, out=y)  # finds UnorderedKernel after -8
    torch.cuda.synchronize()

    x.copy_(pinned, non_blocking=True)
    either(int, main.synchronize)()
    pinned.fill_(1)
    torch.cuda.synchronize()  # finds SourceChanged after -3


def pytorch_guarded():
    import torch

    pinned, x = torch.zeros(COUNT).pin_memory(), torch.ones(COUNT, device="cuda")
    pinned.copy_(x, non_blocking=True)
    either(int, torch.cuda.synchronize)()
    pinned[COUNT // 2].item()  # finds HostTouch after -2


def cupy():
    import cupy
    from cupy.cuda import runtime, texture

    x, y = runtime.malloc(4096), runtime.malloc(8192)
    on_device = runtime.memcpyDeviceToDevice
    with suppress(RuntimeError):
        runtime.memcpy(x, y, either(8192, 4096), on_device)  # finds PastAllocation
    runtime.memcpy(y + either(64, 128), y, 128, on_device)  # finds Overlap
    nothing = cupy.RawKernel('extern "C" __global__ void nothing() {}', "nothing")
    with suppress(RuntimeError):
        nothing((1, either(70000, 7)), (1,), ())  # finds LaunchLimit

    channels = texture.ChannelFormatDescriptor(8, 0, 0, 0, 0)
    memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(x, 4096, None), 0)
    row = {"arr": cupy.ndarray(4096, "b", memory), "chDesc": channels}
    linear = runtime.cudaResourceTypeLinear
    resource = texture.ResourceDescriptor(linear, sizeInBytes=4096, **row)
    clamp = texture.TextureDescriptor((runtime.cudaAddressModeClamp,))
    sampled = texture.TextureObject(resource, clamp)
    ignore = cupy.RawKernel('extern "C" __global__ void ignore(size_t) {}', "ignore")
    either(runtime.free, int)(x)
    ignore((1,), (1,), (sampled,))  # finds DanglingTexture after -1
    del sampled

    one, other = (cupy.cuda.Stream(non_blocking=True) for _ in range(2))
    host, z = cupy.zeros(COUNT).get(), cupy.zeros(COUNT)
    runtime.deviceSynchronize()
    z.set(host, stream=one)
    with either(other, one):
        z += 1  # finds UnorderedKernel after -2
    runtime.deviceSynchronize()


globals()[sys.argv[1]]()

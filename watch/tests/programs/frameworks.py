"""Right programs in other people's frameworks. The argument names one, which checks and prints its result."""

import sys


def cupy_textures_and_copies():
    import cupy
    import numpy
    from cupy.cuda import runtime, texture

    source = """extern "C" __global__ void fetch(float* out, cudaTextureObject_t t) {
        out[blockIdx.x * 128 + threadIdx.x] = tex2D<float>(t, threadIdx.x, blockIdx.x);
    }"""
    fetch = cupy.RawKernel(source, "fetch")
    channels = texture.ChannelFormatDescriptor(
        32, 0, 0, 0, runtime.cudaChannelFormatKindFloat
    )
    sampler = texture.TextureDescriptor((runtime.cudaAddressModeClamp,) * 2)
    picture = cupy.arange(16 * 128, dtype="f").reshape(16, 128)
    array = texture.CUDAarray(channels, 128, 16)
    array.copy_from(picture)
    pitched = {
        "arr": picture,
        "chDesc": channels,
        "width": 128,
        "height": 16,
        "pitchInBytes": 512,
    }
    for resource in [
        texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array),
        texture.ResourceDescriptor(runtime.cudaResourceTypePitch2D, **pitched),
    ]:
        out, sampled = (
            cupy.zeros_like(picture),
            texture.TextureObject(resource, sampler),
        )
        fetch((16,), (128,), (out, sampled))
        assert (out == picture).all()
    volume, back = texture.CUDAarray(channels, 32, 8, 8), numpy.zeros((8, 8, 32), "f")
    volume.copy_from(picture.reshape(8, 8, 32))
    volume.copy_to(back)
    assert (back.ravel() == picture.get().ravel()).all()
    runtime.memcpy2D(
        out.data.ptr, 512, picture.data.ptr + 64, 512, 128, 16, runtime.memcpyDefault
    )
    return out.sum(), back.sum()


def triton_tensor_maps():
    import torch
    import triton
    import triton.language as tl
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def double(source, destination):
        row, column = tl.program_id(0) * 32, tl.program_id(1) * 32
        destination.store([row, column], source.load([row, column]) * 2)

    source = torch.arange(100 * 72, device="cuda", dtype=torch.float32).reshape(100, 72)
    out = torch.zeros_like(source)
    double[(4, 3)](
        *(TensorDescriptor.from_tensor(tensor, [32, 32]) for tensor in (source, out))
    )
    assert torch.equal(out, source * 2)
    return out.sum().item()


def pytorch_training():
    import torch
    from torch import nn

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    layers = [
        nn.Conv2d(3, 16, 3),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(16 * 30 * 30, 10),
    ]
    model = nn.Sequential(*layers).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.001)
    images, labels, losses = (
        torch.randn(64, 3, 32, 32).cuda(),
        torch.randint(10, (64,)).cuda(),
        [],
    )
    for _ in range(3):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[-1] < losses[0]
    return losses


print(globals()[sys.argv[1]]())

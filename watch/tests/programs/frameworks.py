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


def pytorch_streams_and_graphs():
    """A pinned loader that prefetches on a side stream, a second stream of compute, and a captured step."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    data = torch.utils.data.TensorDataset(
        torch.randn(2048, 256), torch.randint(10, (2048,))
    )
    loader = torch.utils.data.DataLoader(data, 64, pin_memory=True, num_workers=2)
    model = nn.Sequential(nn.Linear(256, 512), nn.GELU(), nn.Linear(512, 10)).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    side, main, losses = torch.cuda.Stream(), torch.cuda.current_stream(), []
    for batch in loader:
        with torch.cuda.stream(side):
            x, y = (each.cuda(non_blocking=True) for each in batch)
        main.wait_stream(side)
        x.record_stream(main)
        y.record_stream(main)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        losses.append(loss.detach().to("cpu", non_blocking=True))
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), torch.cuda.graph(graph):
        out = model(x)
    for _ in range(3):
        x.copy_(torch.randn(64, 256).pin_memory(), non_blocking=True)
        graph.replay()
    return out.sum().item(), sum(losses).item()


def cupy_streams():
    import cupy
    import cupyx
    import numpy

    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(4)]
    results = [cupyx.empty_pinned((256, 256)) for _ in range(16)]
    for index, result in enumerate(results):
        with streams[index % 4]:
            x = cupy.asarray(numpy.full((256, 256), index / 256))
            cupy.fft.fft2(x @ x).real.get(out=result, blocking=False)
    for stream in streams:
        stream.synchronize()
    return sum(result.sum() for result in results)


def jax_training():
    import os

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["XLA_FLAGS"] = "--xla_gpu_deterministic_ops=true"
    import jax
    import numpy

    def loss(weights, x):
        return ((jax.nn.relu(x @ weights[0]) @ weights[1] - x) ** 2).mean()

    @jax.jit
    def step(weights, x):
        value, slopes = jax.value_and_grad(loss)(weights, x)
        return [w - 0.1 * slope for w, slope in zip(weights, slopes)], value

    assert jax.default_backend() == "gpu"
    random, losses = numpy.random.default_rng(0), []
    weights = [random.normal(0, 0.05, (128, 128)).astype("f") for _ in range(2)]
    for _ in range(50):
        weights, value = step(weights, random.normal(size=(256, 128)).astype("f"))
        losses.append(value)
    return float(losses[0]), float(losses[-1])


print(globals()[sys.argv[1]]())

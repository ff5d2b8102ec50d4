// What a user would write by hand, and CUB's batched copy. The benchmark builds this with nvcc.

#include <cub/device/device_memcpy.cuh>
#include <thrust/iterator/constant_iterator.h>
#include <thrust/iterator/transform_iterator.h>

// Each row of the grid is a layer, with a source and a destination in `pools`.
__global__ void move_blocks(uint4 *const *pools, const unsigned *from, const unsigned *to, unsigned total, unsigned words) {
    const uint4 *src = pools[2 * blockIdx.y];
    uint4 *dst = pools[2 * blockIdx.y + 1], values[4];
    unsigned first = blockIdx.x * 4 * blockDim.x + threadIdx.x;
    for (unsigned i = 0, n = first; i < 4; i++, n += blockDim.x)
        if (n < total) values[i] = src[size_t(from[n / words]) * words + n % words];
    for (unsigned i = 0, n = first; i < 4; i++, n += blockDim.x)
        if (n < total) dst[size_t(to[n / words]) * words + n % words] = values[i];
}

// In words of 4 B.
struct Box {
    unsigned *corner, *packed;
    size_t width, height, depth, pitch, slice;
};

__global__ void move_boxes(const Box *boxes, bool packs) {
    Box box = boxes[blockIdx.y];
    unsigned width = box.width, height = box.height, total = width * height * box.depth;
    for (unsigned n = blockIdx.x * blockDim.x + threadIdx.x; n < total; n += gridDim.x * blockDim.x) {
        unsigned &cell = box.corner[n / width / height * box.slice + n / width % height * box.pitch + n % width];
        packs ? box.packed[n] = cell : cell = box.packed[n];
    }
}

struct BlockAt {
    char *pool;
    size_t bytes;
    __host__ __device__ char *operator()(unsigned index) const { return pool + index * bytes; }
};

extern "C" {

int blocks(cudaStream_t stream, uint4 *const *pools, unsigned layers, const unsigned *from, const unsigned *to, size_t count, size_t bytes) {
    unsigned words = bytes / 16, total = count * words;
    move_blocks<<<dim3((total + 1023) / 1024, layers), 256, 0, stream>>>(pools, from, to, total, words);
    return cudaGetLastError();
}

int cub_blocks(cudaStream_t stream, char *src, char *dst, const unsigned *from, const unsigned *to, size_t count, size_t bytes) {
    static size_t room = 256 << 20;
    static void *scratch;
    if (!scratch) cudaMalloc(&scratch, room);
    auto sources = thrust::make_transform_iterator(from, BlockAt{src, bytes});
    auto targets = thrust::make_transform_iterator(to, BlockAt{dst, bytes});
    return cub::DeviceMemcpy::Batched(scratch, room, sources, targets, thrust::make_constant_iterator(unsigned(bytes)), count, stream);
}

// A graph that packs the boxes and unpacks them again.
cudaGraphExec_t halo_graph(cudaStream_t stream, const Box *boxes, unsigned count, unsigned blocks_each) {
    cudaGraph_t graph;
    cudaGraphExec_t executable = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
    for (bool packs : {true, false}) move_boxes<<<dim3(blocks_each, count), 256, 0, stream>>>(boxes, packs);
    if (!cudaStreamEndCapture(stream, &graph)) cudaGraphInstantiateWithFlags(&executable, graph, 0);
    return executable;
}
}

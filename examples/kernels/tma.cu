// Loads and stores one box through a tensor map, tiled or im2col. Each takes one block, whose dynamic shared memory
// starts as a copy of `tile`. After a change, run `python3 .ci/kernels.py build`.
//
// compiler: nvcc sm_90 8.0

struct alignas(128) TensorMap { unsigned long long opaque[16]; };
struct Request { unsigned rank, is_im2col; int corner[5]; unsigned offsets[3], barrier_bytes, start, tile_bytes; };

extern __shared__ __align__(1024) unsigned char shared[];

#define OPERANDS(r)                                                                                                \
    "r"((unsigned)__cvta_generic_to_shared(shared) + r.start), "l"(&map), "r"(signal), "r"(r.corner[0]),           \
        "r"(r.corner[1]), "r"(r.corner[2]), "r"(r.corner[3]), "r"(r.corner[4]), "h"((unsigned short)r.offsets[0]), \
        "h"((unsigned short)r.offsets[1]), "h"((unsigned short)r.offsets[2])
#define BY_KIND(MOVE, IM2COL)                                                  \
    switch (request.is_im2col * 10 + request.rank) {                           \
        case 1: MOVE("1d", "", "%3", ""); break;                               \
        case 2: MOVE("2d", "", "%3, %4", ""); break;                           \
        case 3: MOVE("3d", "", "%3, %4, %5", ""); break;                       \
        case 4: MOVE("4d", "", "%3, %4, %5, %6", ""); break;                   \
        case 5: MOVE("5d", "", "%3, %4, %5, %6, %7", ""); break;               \
        case 13: MOVE("3d", IM2COL, "%3, %4, %5", ", {%8}"); break;            \
        case 14: MOVE("4d", IM2COL, "%3, %4, %5, %6", ", {%8, %9}"); break;    \
        case 15: MOVE("5d", IM2COL, "%3, %4, %5, %6, %7", ", {%8, %9, %10}"); break; \
    }

__device__ void take_tile(const unsigned char *tile, unsigned bytes) {
    for (unsigned i = threadIdx.x; i < bytes; i += blockDim.x) shared[i] = tile[i];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
}

extern "C" __global__ void load_box(const __grid_constant__ TensorMap map, Request request, unsigned char *tile) {
    __shared__ unsigned long long barrier;
    unsigned signal = __cvta_generic_to_shared(&barrier);
    take_tile(tile, request.tile_bytes);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(signal) : "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(signal), "r"(request.barrier_bytes) : "memory");
#define LOAD(RANK, MODE, AT, OFFSETS)                                                                         \
    asm volatile("cp.async.bulk.tensor." RANK ".shared::cluster.global" MODE ".mbarrier::complete_tx::bytes " \
                 "[%0], [%1, {" AT "}], [%2]" OFFSETS ";" ::OPERANDS(request) : "memory")
        BY_KIND(LOAD, ".im2col")
    }
    __syncthreads();
    // A wrong byte count would leave the barrier waiting for ever, so give up after about a second.
    unsigned done = 0;
    for (long long start = clock64(); !done && clock64() - start < 2000000000;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(signal) : "memory");
    }
    for (unsigned i = threadIdx.x; done && i < request.tile_bytes; i += blockDim.x) tile[i] = shared[i];
}

extern "C" __global__ void store_box(const __grid_constant__ TensorMap map, Request request, const unsigned char *tile) {
    take_tile(tile, request.tile_bytes);
    if (threadIdx.x == 0) {
        unsigned signal = 0;
#define STORE(RANK, MODE, AT, OFFSETS)                                                                    \
    asm volatile("cp.async.bulk.tensor." RANK ".global.shared::cta" MODE ".bulk_group [%1, {" AT "}], [%0];" \
                 ::OPERANDS(request) : "memory")
        BY_KIND(STORE, ".im2col_no_offs")
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    }
}

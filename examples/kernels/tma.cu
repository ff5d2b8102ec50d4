// Loads and stores one box through a tensor map. One block, with the box's size as dynamic shared memory.
// After a change, run `python3 .ci/kernels.py build`.
//
// compiler: nvcc sm_90 8.0
// twins: ../tensor_map.rs ../../tests/api/tensor_maps.rs

struct alignas(128) TensorMap { unsigned long long opaque[16]; }; // no twin: the driver fills it
struct Corner { int at[5]; };

extern __shared__ __align__(1024) unsigned char box[];

#define CORNER(c) "r"(c.at[0]), "r"(c.at[1]), "r"(c.at[2]), "r"(c.at[3]), "r"(c.at[4])
#define BY_RANK(MOVE)                                  \
    switch (rank) {                                    \
        case 1: MOVE("1d", "%3"); break;               \
        case 2: MOVE("2d", "%3, %4"); break;           \
        case 3: MOVE("3d", "%3, %4, %5"); break;       \
        case 4: MOVE("4d", "%3, %4, %5, %6"); break;   \
        case 5: MOVE("5d", "%3, %4, %5, %6, %7"); break; \
    }

extern "C" __global__ void load_box(const __grid_constant__ TensorMap map, unsigned rank, Corner corner,
                                    unsigned char *out, unsigned bytes) {
    __shared__ unsigned long long barrier;
    unsigned to = __cvta_generic_to_shared(box), signal = __cvta_generic_to_shared(&barrier);
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async.shared::cta;" ::"r"(signal) : "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(signal), "r"(bytes) : "memory");
#define LOAD(RANK, AT)                                                                                   \
    asm volatile("cp.async.bulk.tensor." RANK ".shared::cluster.global.mbarrier::complete_tx::bytes "   \
                 "[%0], [%1, {" AT "}], [%2];" ::"r"(to), "l"(&map), "r"(signal), CORNER(corner) : "memory")
        BY_RANK(LOAD)
    }
    __syncthreads();
    // A wrong byte count would leave the barrier waiting for ever, so give up after about a second.
    unsigned done = 0;
    for (long long start = clock64(); !done && clock64() - start < 2000000000;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(signal) : "memory");
    }
    for (unsigned i = threadIdx.x; done && i < bytes; i += blockDim.x) out[i] = box[i];
}

extern "C" __global__ void store_box(const __grid_constant__ TensorMap map, unsigned rank, Corner corner,
                                     const unsigned char *in, unsigned bytes) {
    for (unsigned i = threadIdx.x; i < bytes; i += blockDim.x) box[i] = in[i];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
        unsigned from = __cvta_generic_to_shared(box);
#define STORE(RANK, AT)                                                                                  \
    asm volatile("cp.async.bulk.tensor." RANK ".global.shared::cta.bulk_group [%1, {" AT "}], [%0];"    \
                 ::"r"(from), "l"(&map), "r"(0), CORNER(corner) : "memory")
        BY_RANK(STORE)
        asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
    }
}

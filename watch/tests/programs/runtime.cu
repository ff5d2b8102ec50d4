// Mistakes through the static CUDA runtime, marked as in common.h. With -DMENDED nothing is found.
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <unistd.h>

#ifdef MENDED
#define OR(wrong, right) (right)
#else
#define OR(wrong, right) (wrong)
#endif
#define TRY(call) printf("line %d: %d\n", __LINE__, (call))

constexpr size_t BYTES = 1 << 20;
struct Span { int count; const char *first; };
struct Table { int count; const char *entries[16]; };

__global__ void fetch(cudaTextureObject_t texture, unsigned *out) { *out = tex2D<unsigned>(texture, 1, 1); }
__global__ void take(float, Span) {}
__global__ void take_table(Table) {}
__global__ void ignore(cudaTextureObject_t) {}

static cudaStream_t one, other;
static char *a, *b, *pinned, pageable[BYTES];

static void blocks() {
    char *memory;
    size_t pitch;
    cudaMallocPitch(&memory, &pitch, 500, 8);
    cudaMemset2D(memory, pitch, 7, 500, 8);
    TRY(cudaMemcpy2D(memory + OR(1, 4) * pitch, pitch, memory, pitch, 500, 4, cudaMemcpyDefault)); // finds Overlap
    TRY(cudaMemcpy2D(pageable, 500, memory, OR(500, pitch), 500, 8, cudaMemcpyDeviceToHost)); // finds AllocationPitch
    // The runtime refuses this one itself.
    TRY(cudaMemcpy2D(pageable, 100, memory, pitch, 500, 8, cudaMemcpyDeviceToHost));

    cudaResourceDesc resource = {cudaResourceTypePitch2D};
    resource.res.pitch2D = {memory, cudaCreateChannelDesc<unsigned>(), 125, 8, pitch};
    cudaTextureDesc clamp = {{cudaAddressModeClamp, cudaAddressModeClamp}};
    cudaTextureObject_t texture, tall;
    TRY(cudaCreateTextureObject(&texture, &resource, &clamp, nullptr));
    resource.res.pitch2D.height = OR(9, 8);
    TRY(cudaCreateTextureObject(&tall, &resource, &clamp, nullptr)); // finds PastAllocation

    unsigned *out;
    cudaMallocManaged(&out, sizeof *out);
    fetch<<<1, 1>>>(texture, out);
    cudaDeviceSynchronize();
    printf("%x\n", *out);

    cudaArray_t array;
    cudaMallocArray(&array, &resource.res.pitch2D.desc, 16, 16);
    resource = {cudaResourceTypeArray, {array}};
    TRY(cudaCreateTextureObject(&texture, &resource, &clamp, nullptr));
    OR(cudaFreeArray(array), cudaSuccess);
    ignore<<<1, 1>>>(texture); // finds DanglingTexture after -1
    cudaDeviceSynchronize();
    cudaDestroyTextureObject(texture);
}

static void rows() {
    TRY(cudaMemcpy(a + OR(1, 0), pageable, BYTES, cudaMemcpyHostToDevice)); // finds PastAllocation
    TRY(cudaMemset(a, 0, OR(BYTES + 1, BYTES))); // finds PastAllocation
    TRY(cudaMemcpy(OR(pageable, a), OR(a, pageable), 64, cudaMemcpyHostToDevice)); // finds NotDeviceMemory NotHostMemory
    TRY(cudaMemcpy(a + OR(64, 128), a, 128, cudaMemcpyDeviceToDevice)); // finds Overlap
    cudaDeviceSynchronize();
    void *to[] = {b, b + OR(32, 64)};
    const void *from[] = {a, a};
    size_t sizes[] = {64, 64};
    TRY(cudaMemcpyBatchAsync(to, from, sizes, 2, cudaMemcpyAttributes{cudaMemcpySrcAccessOrderStream}, one)); // finds BatchDependency
}

static void launches() {
    ignore<<<dim3(1, OR(70000, 65535)), 1>>>(0); // finds LaunchLimit
    ignore<<<1, OR(2048, 1024)>>>(0); // finds LaunchLimit
    OR(cudaSuccess, cudaFuncSetAttribute(ignore, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
    ignore<<<1, 1, 64 << 10>>>(0); // finds LaunchLimit
    TRY(cudaGetLastError());
}

static void order() {
    cudaMemcpyAsync(a, pinned, BYTES, cudaMemcpyHostToDevice, one);
    OR(cudaSuccess, cudaStreamSynchronize(one));
    take<<<1, 1, 0, other>>>(1, {3, a}); // finds UnorderedKernel after -2
    cudaDeviceSynchronize();

    cudaMemcpy(a, pageable, BYTES, cudaMemcpyHostToDevice);
    OR(cudaSuccess, cudaStreamSynchronize(0));
    cudaMemcpyAsync(b, a, BYTES, cudaMemcpyDeviceToDevice, one); // finds Unordered after -2
    cudaDeviceSynchronize();

    cudaMemcpyAsync(a, pinned, BYTES, cudaMemcpyHostToDevice, one);
    OR(cudaSuccess, cudaStreamSynchronize(one));
    memset(pinned, 1, BYTES);
    cudaStreamSynchronize(one); // finds SourceChanged after -3
}

// A table may have stale entries, a host function may refill a source, and a reset frees one.
static void right_as_they_are() {
    cudaMemsetAsync(a, 0, BYTES, one);
    take_table<<<1, 1, 0, other>>>({1, {b, a}});
    cudaLaunchHostFunc(one, [](void *) { usleep(10000), memset(pinned, 2, BYTES); }, nullptr);
    cudaMemcpyAsync(a, pinned, BYTES, cudaMemcpyHostToDevice, one);
    cudaStreamSynchronize(one);
    cudaMemcpyAsync(a, pinned, BYTES, cudaMemcpyHostToDevice, 0);
    cudaDeviceReset();
    cudaMalloc(&a, BYTES);
    TRY(cudaMemset(a, 0, BYTES));
}

int main() {
    alarm(120);
    cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaMalloc(&a, BYTES), cudaMalloc(&b, BYTES), cudaMallocHost(&pinned, BYTES);
    for (auto each : {blocks, rows, launches, order, right_as_they_are}) {
        each();
        TRY(cudaDeviceSynchronize());
    }
}

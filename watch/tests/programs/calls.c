// Mistakes in 1D copies, launches, pitches and lifetimes. With -DMENDED nothing is found. No kernel touches memory.
#include "common.h"

// The first where it is wrong, and the second where it is mended.
#ifdef MENDED
#define OR(wrong, right) (right)
#else
#define OR(wrong, right) (wrong)
#endif

static void copies_and_fills(void) {
    static char host[8192];
    CUdeviceptr small = allocate(4096), large = allocate(8192);
    char *pinned = pin(4096);
    CUstream queue = stream(0);
    size_t bytes = OR(4100, 4096);
    TRY(cuMemcpy(small, large, bytes)); // finds PastAllocation
    TRY(cuMemcpyHtoD(small, host, bytes)); // finds PastAllocation
    TRY(cuMemcpyDtoH(host, small, bytes)); // finds PastAllocation
    TRY(cuMemcpyDtoH(pinned, large, bytes)); // finds PastAllocation
    TRY(cuMemcpyDtoD(large, small, bytes)); // finds PastAllocation
    TRY(cuMemcpyPeer(small, NULL, large, NULL, bytes)); // finds PastAllocation
    TRY(cuMemcpyAsync(small, large, bytes, queue)); // finds PastAllocation
    TRY(cuMemcpyHtoDAsync(small, host, bytes, queue)); // finds PastAllocation
    TRY(cuMemcpyDtoHAsync(host, small, bytes, queue)); // finds PastAllocation
    TRY(cuMemcpyDtoDAsync(small, large, bytes, queue)); // finds PastAllocation
    TRY(cuMemcpyPeerAsync(small, NULL, large, NULL, bytes, queue)); // finds PastAllocation
    TRY(cuMemsetD8Async(small, 0, bytes, queue)); // finds PastAllocation
    TRY(cuMemsetD16Async(small, 0, bytes / 2, queue)); // finds PastAllocation
    TRY(cuMemsetD32Async(small, 0, bytes / 4, queue)); // finds PastAllocation
    MUST(cuCtxSynchronize());
    TRY(cuMemsetD8(small, 0, bytes)); // finds PastAllocation
    TRY(cuMemsetD16(small, 0, bytes / 2)); // finds PastAllocation
    TRY(cuMemsetD32(small, 0, bytes / 4)); // finds PastAllocation
    TRY(cuMemcpyHtoD(OR((CUdeviceptr)host, small), OR((void *)small, host), 64)); // finds NotDeviceMemory NotHostMemory
    TRY(cuMemcpyDtoD(large + OR(64, 128), large, 128)); // finds Overlap
    MUST(cuMemcpyDtoD(large, large, 128));
    MUST(cuMemcpyDtoD(large, small, 0));

    CUarray row;
    MUST(cuArrayCreate(&row, &(CUDA_ARRAY_DESCRIPTOR){1024, 0, CU_AD_FORMAT_FLOAT, 1}));
    TRY(cuMemcpyHtoA(row, 0, host, bytes)); // finds OutOfBounds
    TRY(cuMemcpyAtoH(host, row, 0, bytes)); // finds OutOfBounds
    TRY(cuMemcpyDtoA(row, 0, large, bytes)); // finds OutOfBounds
    TRY(cuMemcpyAtoD(large, row, 0, bytes)); // finds OutOfBounds
    TRY(cuMemcpyAtoA(row, OR(32, 64), row, 0, 64)); // finds Overlap
    MUST(cuCtxSynchronize());
    TRY(cuMemcpyHtoAAsync(row, 0, host, bytes, queue)); // finds OutOfBounds
    TRY(cuMemcpyAtoHAsync(host, row, 0, bytes, queue)); // finds OutOfBounds

    CUdeviceptr to[] = {large, large + OR(32, 64)}, from[] = {small, small};
    size_t sizes[] = {64, 64}, first = 0;
    CUmemcpyAttributes in_order = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    TRY(cuMemcpyBatchAsync(to, from, sizes, 2, &in_order, &first, 1, queue)); // finds BatchDependency
    MUST(cuCtxSynchronize());
}

static void pitches(void) {
    static char host[100 * 8];
    CUdeviceptr picture;
    size_t pitch;
    MUST(cuMemAllocPitch(&picture, &pitch, 100, 8, 4));
    CUDA_MEMCPY2D copy = {
        .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = host, .srcPitch = 100, .dstMemoryType = CU_MEMORYTYPE_DEVICE,
        .dstDevice = picture, .dstPitch = OR(100, pitch), .WidthInBytes = 100, .Height = 8,
    };
    MUST(cuMemcpy2D(&copy)); // finds AllocationPitch
    MUST(cuMemsetD2D8(picture, OR(100, 2 * pitch), 0, 100, 4)); // finds AllocationPitch
}

static void launches(void) {
    void *arguments[] = {&(CUdeviceptr){0}};
    TRY(cuLaunchKernel(kernel, 1, OR(70000, 65535), 1, 1, 1, 1, 0, NULL, arguments, NULL)); // finds LaunchLimit
    TRY(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, OR(65, 64), 0, NULL, arguments, NULL)); // finds LaunchLimit
    TRY(cuLaunchKernel(kernel, 1, 1, 1, 32, OR(64, 32), 1, 0, NULL, arguments, NULL)); // finds LaunchLimit
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, OR(1 << 20, 48 << 10)};
    TRY(cuLaunchKernelEx(&config, kernel, arguments, NULL)); // finds LaunchLimit
}

static void lifetimes(void) {
    CUarray array;
    CUtexObject texture;
    CUDA_TEXTURE_DESC clamp = {{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}};
    MUST(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){16, 16, CU_AD_FORMAT_FLOAT, 1}));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY, .res.array = {array}};
    MUST(cuTexObjectCreate(&texture, &resource, &clamp, NULL));
    OR(cuArrayDestroy(array), 0);
    launch(NULL, texture); // finds DanglingTexture after -1
    MUST(cuCtxSynchronize());
    MUST(cuTexObjectDestroy(texture));
    launch(NULL, texture);

    resource = (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_LINEAR, .res.linear = {allocate(512), CU_AD_FORMAT_FLOAT, 1, 512}};
    MUST(cuTexObjectCreate(&texture, &resource, &clamp, NULL));
    OR(cuMemFree(resource.res.linear.devPtr), 0);
    launch(NULL, texture); // finds DanglingTexture after -1
    MUST(cuCtxSynchronize());
}

static void tensor_maps(void) {
    CUtensorMap template, map;
    cuuint64_t sizes[] = {64, 64}, stride[] = {64};
    cuuint32_t box[] = {16, 16}, steps[] = {1, 1};
    MUST(cuTensorMapEncodeTiled(&template, 0, 2, NULL, sizes, stride, box, steps, 0, 0, 0, 0));
    map = template;
    MUST(cuTensorMapReplaceAddress(&map, (void *)allocate(4096)));
    TRY(cuTensorMapReplaceAddress(&map, (void *)allocate(OR(2048, 4096)))); // finds PastAllocation

    CUstream queue = stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr captured;
    CUgraph graph;
    MUST(cuStreamBeginCapture(queue, CU_STREAM_CAPTURE_MODE_GLOBAL));
    // The host back end cannot capture it, so any address that it does not know stands in.
    if (cuMemAllocAsync(&captured, 4096, queue)) captured = 1 << 20;
    MUST(cuTensorMapEncodeTiled(&map, 0, 2, (void *)captured, sizes, stride, box, steps, 0, 0, 0, 0));
    cuStreamEndCapture(queue, &graph);
}

int main(void) {
    start();
    load_kernel();
    copies_and_fills();
    pitches();
    launches();
    lifetimes();
    tensor_maps();
}

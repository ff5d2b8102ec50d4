// A line that ends in "finds RULE..." must get those findings, and no other line may get any.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(call) do { CUresult code = (call); if (code) { printf("line %d: %d\n", __LINE__, code); exit(1); } } while (0)
// The answer goes to the output, which must be the same without the watcher.
#define TRY(call) printf("line %d: %d\n", __LINE__, (call))

static CUcontext start(void) {
    CUcontext context;
    MUST(cuInit(0));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    MUST(cuCtxSetCurrent(context));
    return context;
}

static CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr address;
    MUST(cuMemAlloc(&address, bytes));
    return address;
}

static CUDA_MEMCPY2D rows(CUdeviceptr from, CUdeviceptr to) {
    return (CUDA_MEMCPY2D){
        .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from, .srcPitch = 64,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = to, .dstPitch = 64, .WidthInBytes = 64, .Height = 4,
    };
}

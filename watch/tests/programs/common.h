// A line that ends in "finds RULE..." must get those findings, and no other line may get any. With "after N", the
// finding's earlier call is N lines on from there.
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MUST(call) do { CUresult code = (call); if (code) { printf("line %d: %d\n", __LINE__, code); exit(1); } } while (0)
// The answer goes to the output, which must be the same without the watcher.
#define TRY(call) printf("line %d: %d\n", __LINE__, (call))
// For a function that the host back end lacks.
#define MAY_LACK(call) do { CUresult answer = (call); MUST(answer == CUDA_ERROR_NOT_SUPPORTED ? 0 : answer); } while (0)
#ifdef MENDED
#define MEND(...) __VA_ARGS__
#else
#define MEND(...)
#endif

static CUcontext start(void) {
    CUcontext context;
    alarm(120);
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

static char *pin(size_t bytes) {
    void *address;
    MUST(cuMemAllocHost(&address, bytes));
    return memset(address, 0, bytes);
}

static CUstream stream(unsigned flags) {
    CUstream made;
    MUST(cuStreamCreate(&made, flags));
    return made;
}

// It takes one argument of 8 bytes, and does nothing. The host back end has none.
static CUfunction kernel;

static void load_kernel(void) {
    CUmodule module;
    const char *source = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry nothing(.param .u64 word) { ret; }";
    if (cuModuleLoadData(&module, source) != CUDA_ERROR_NOT_SUPPORTED) MUST(cuModuleGetFunction(&kernel, module, "nothing"));
}

// With no kernel to ask, only a buffer gives the size of the arguments.
#define launch(queue, word) MAY_LACK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, queue, NULL, (void *[]){ \
    CU_LAUNCH_PARAM_BUFFER_POINTER, &(CUdeviceptr){word}, CU_LAUNCH_PARAM_BUFFER_SIZE, &(size_t){8}, CU_LAUNCH_PARAM_END}))

static CUDA_MEMCPY2D rows(CUdeviceptr from, CUdeviceptr to) {
    return (CUDA_MEMCPY2D){
        .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from, .srcPitch = 64,
        .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = to, .dstPitch = 64, .WidthInBytes = 64, .Height = 4,
    };
}

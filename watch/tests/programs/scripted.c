// A program, and with -DDRIVER a driver for it that does what no other can be made to. As in CUDA 12.8, only the second form of
// cuStreamGetCtx takes a green context's stream. Every kernel gets the same handle, and its module's text is its count of parameters.
#ifdef DRIVER
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXT = 64, KERNEL = 128, INVALID_VALUE = 1, INVALID_HANDLE = 400, NOT_SUPPORTED = 801 };
static size_t parameter_count;
static void *to_write;

#define SUCCEEDS(name) int name() { return 0; }
SUCCEEDS(cuInit) SUCCEEDS(cuCtxSetCurrent) SUCCEEDS(cuStreamCreate) SUCCEEDS(cuModuleUnload)
SUCCEEDS(cuMemsetD8Async) SUCCEEDS(cuMemcpyHtoDAsync_v2)
int cuDevicePrimaryCtxRetain(intptr_t *context) { return *context = CONTEXT, 0; }
int cuCtxGetCurrent(intptr_t *context) { return *context = CONTEXT, 0; }
int cuMemAlloc_v2(void **made, size_t bytes) { return *made = malloc(bytes), 0; }
int cuMemAllocHost_v2(void **made, size_t bytes) { return *made = malloc(bytes), 0; }
int cuGreenCtxStreamCreate(void **made) { return *made = malloc(1), 0; }
int cuStreamDestroy_v2() { return INVALID_HANDLE; }
int cuStreamIsCapturing(void *stream, int *status) { return *status = 0, 0; }
int cuStreamGetFlags(void *stream, int *is_non_blocking) { return *is_non_blocking = 1, 0; }
int cuStreamGetCtx() { return NOT_SUPPORTED; }
int cuStreamGetCtx_v2(void *stream, intptr_t *context) { return *context = CONTEXT, 0; }
int cuModuleLoadData(void *made, char *text) { return parameter_count = atoi(text), 0; }
int cuModuleGetFunction(intptr_t *made) { return *made = KERNEL, 0; }

int cuFuncGetParamInfo(void *kernel, size_t index, size_t *offset, size_t *bytes) {
    return *offset = 8 * index, *bytes = 8, index < parameter_count ? 0 : INVALID_VALUE;
}

// A kernel writes through its last argument, by the next wait.
int cuLaunchKernel(void *kernel, int x, int y, int z, int tx, int ty, int tz, int shared, void *stream, void ***arguments) {
    return to_write = *arguments[parameter_count - 1], 0;
}

int cuStreamSynchronize() { return memset(to_write, 7, 64), 0; }
#else
#include "common.h"

int main(void) {
    start();
    CUdeviceptr memory = allocate(64);
    char *pinned = pin(64);
    CUmodule module;
    CUstream one, other;
    MUST(cuGreenCtxStreamCreate(&one, NULL, CU_STREAM_NON_BLOCKING, 0));
    MUST(cuGreenCtxStreamCreate(&other, NULL, CU_STREAM_NON_BLOCKING, 0));
    for (char count[] = "1"; *count <= '2'; ++*count) {
        MUST(cuModuleLoadData(&module, count));
        MUST(cuModuleGetFunction(&kernel, module, "writes"));
        MUST(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, one, (void *[]){&memory, &pinned}, NULL));
        MUST(cuMemcpyHtoDAsync(memory, pinned, 64, one));
        MUST(cuStreamSynchronize(one));
        MUST(cuModuleUnload(module));
    }

    MUST(cuMemsetD8Async(memory, 1, 32, one));
    MUST(cuMemsetD8Async(memory, 2, 32, other)); // finds Unordered after -1

    MUST(cuMemsetD8Async(memory + 32, 1, 32, NULL));
    TRY(cuStreamDestroy(NULL));
    MUST(cuMemsetD8Async(memory + 32, 2, 32, NULL));
}
#endif

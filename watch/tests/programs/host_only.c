// Mistakes that could crash a real driver, or that need a newer one. With -DMENDED nothing is found.
#include "common.h"

// From CUDA 13.2.
CUresult cuMemcpyWithAttributesAsync(CUdeviceptr, CUdeviceptr, size_t, CUmemcpyAttributes *, CUstream);

int main(void) {
    start();
    CUarray array, level;
    CUmipmappedArray mipmap;
    CUtexObject texture;
    CUDA_TEXTURE_DESC clamp = {{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}};
    CUDA_ARRAY3D_DESCRIPTOR shape = {16, 16, 0, CU_AD_FORMAT_FLOAT, 1};
    CUdeviceptr memory = allocate(4096);
    size_t bytes = 8192;

    MUST(cuArray3DCreate(&array, &shape));
    MUST(cuArrayDestroy(array));
    MEND(MUST(cuArray3DCreate(&array, &shape)));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY, .res.array = {array}};
    TRY(cuTexObjectCreate(&texture, &resource, &clamp, NULL)); // finds DestroyedArray after -3
    TRY(cuArrayDestroy(array)); // finds DestroyedArray after -4

    MUST(cuMipmappedArrayCreate(&mipmap, &shape, 2));
    MUST(cuMipmappedArrayGetLevel(&level, mipmap, 1));
    MUST(cuMipmappedArrayDestroy(mipmap));
    MEND(MUST(cuArray3DCreate(&level, &shape)));
    TRY(cuMemcpyDtoA(level, 0, memory, 16)); // finds DestroyedArray after -2

    CUmemcpyAttributes in_order = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CUstream queue = stream(0);
    MEND(bytes = 4096);
    TRY(cuMemcpyWithAttributesAsync(memory, allocate(8192), bytes, &in_order, queue)); // finds PastAllocation

    CUexternalSemaphore semaphore;
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signal = {.flags = 1 << 20};
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS wait = {.reserved = {1}};
    FILE *count = tmpfile();
    fwrite(&(long long){0}, 8, 1, count), fflush(count);
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC file = {CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD, {dup(fileno(count))}};
    MUST(cuImportExternalSemaphore(&semaphore, &file));
    MEND(signal.flags = wait.reserved[0] = 0);
    TRY(cuSignalExternalSemaphoresAsync(&semaphore, &signal, 1, queue)); // finds UnknownFlags
    TRY(cuWaitExternalSemaphoresAsync(&semaphore, &wait, 1, queue)); // finds ReservedNotZero
}

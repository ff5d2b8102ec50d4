// Blocks that the driver accepts and gets wrong. No kernel reads through them.
#include "common.h"

static CUDA_RESOURCE_DESC pitched(CUdeviceptr address, size_t pitch, size_t height) {
    return (CUDA_RESOURCE_DESC){
        .resType = CU_RESOURCE_TYPE_PITCH2D, .res.pitch2D = {address, CU_AD_FORMAT_FLOAT, 1, 64, height, pitch},
    };
}

int main(void) {
    start();
    CUdeviceptr memory = allocate(4096);
    CUarray array, wide;
    CUmipmappedArray mipmap, deep;
    CUtexObject texture;
    CUsurfObject surface;

    CUDA_MEMCPY2D copy = rows(memory, memory + 64);
    TRY(cuMemcpy2D(&copy)); // finds Overlap

    CUDA_ARRAY3D_DESCRIPTOR small = {16, 16, 0, CU_AD_FORMAT_FLOAT, 4, 0}, huge = small;
    huge.Width += 1ull << 32;
    TRY(cuArray3DCreate(&wide, &huge)); // finds Truncated
    TRY(cuMipmappedArrayCreate(&deep, &small, 9)); // finds LevelCount
    MUST(cuArray3DCreate(&array, &small));
    MUST(cuMipmappedArrayCreate(&mipmap, &small, 5));

    CUDA_TEXTURE_DESC zeroed = {0}, clamp = {{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}};
    CUDA_RESOURCE_DESC good = pitched(memory, 256, 16), tall = pitched(memory, 256, 17), narrow = pitched(memory, 128, 16);
    CUDA_RESOURCE_DESC linear = {.resType = CU_RESOURCE_TYPE_LINEAR, .res.linear = {memory, CU_AD_FORMAT_FLOAT, 1, 8192}};
    MUST(cuTexObjectCreate(&texture, &good, &clamp, NULL));
    TRY(cuTexObjectCreate(&texture, &tall, &clamp, NULL)); // finds PastAllocation
    TRY(cuTexObjectCreate(&texture, &linear, &clamp, NULL)); // finds PastAllocation
    TRY(cuTexObjectCreate(&texture, &narrow, &clamp, NULL)); // finds TexturePitchBelowRow
    TRY(cuTexObjectCreate(&texture, &good, &zeroed, NULL)); // finds AddressModeNeedsNormalized

    CUDA_RESOURCE_DESC levels = {.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, .res.mipmap = {mipmap}};
    CUDA_TEXTURE_DESC in_pixels = clamp, first_level = clamp;
    in_pixels.maxMipmapLevelClamp = 4;
    first_level.flags = CU_TRSF_NORMALIZED_COORDINATES;
    TRY(cuTexObjectCreate(&texture, &levels, &in_pixels, NULL)); // finds MipmapNeedsNormalized
    TRY(cuTexObjectCreate(&texture, &levels, &first_level, NULL)); // finds MipmapClampZero

    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY, copy.dstArray = array, copy.dstXInBytes = 4;
    TRY(cuMemcpy2D(&copy)); // finds PartialElement

    CUDA_RESOURCE_DESC plain = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array = {array}};
    TRY(cuSurfObjectCreate(&surface, &plain)); // finds SurfaceFlag

    CUtensorMap map;
    cuuint64_t fits[] = {64, 64}, large[] = {64, 65}, stride[] = {64};
    cuuint32_t box[] = {16, 16}, steps[] = {1, 1};
    MUST(cuTensorMapEncodeTiled(&map, 0, 2, (void *)memory, fits, stride, box, steps, 0, 0, 0, 0));
    TRY(cuTensorMapEncodeTiled(&map, 0, 2, (void *)memory, large, stride, box, steps, 0, 0, 0, 0)); // finds PastAllocation
    MUST(cuCtxSynchronize());
}

// Blocks that break a rule, and that right programs have. None is an error.
#include "common.h"

int main(void) {
    CUcontext context = start();
    CUdeviceptr memory = allocate(1 << 20);

    CUDA_MEMCPY2D onto_itself = rows(memory, memory);
    MUST(cuMemcpy2D(&onto_itself));

    CUgraph graph;
    CUgraphNode node;
    MUST(cuGraphCreate(&graph, 0));
    TRY(cuGraphAddMemsetNode(&node, graph, NULL, 0, &(CUDA_MEMSET_NODE_PARAMS){memory, 0, -1, 1, 64, 1}, context));

    CUtexObject texture;
    CUDA_TEXTURE_DESC clamp = {{CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}};
    CUDA_RESOURCE_DESC empty = {.resType = CU_RESOURCE_TYPE_LINEAR, .res.linear = {memory, CU_AD_FORMAT_FLOAT, 1, 0}};
    TRY(cuTexObjectCreate(&texture, &empty, &clamp, NULL)); // finds EmptyTexture

    // The numbers of a ragged descriptor of Triton's.
    CUtensorMap map;
    cuuint64_t sizes[] = {128, 1 << 30, 0x7fff0000, 0x7fff0000}, strides[] = {256, 256, (1ull << 35) - 256};
    cuuint32_t box[] = {64, 16, 1, 1}, steps[] = {1, 1, 1, 1};
    TRY(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 4, (void *)memory, sizes, strides, box, steps, 0, 0, 0, 0)); // finds SizeOverflow
    MUST(cuCtxSynchronize());
}

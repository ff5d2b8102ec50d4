// A bad block through each call, linked or looked up. The driver refuses most of them.
#include "common.h"

int main(void) {
    CUcontext context = start();
    CUdeviceptr from = allocate(4096), to = allocate(4096), made;
    CUstream stream;
    MUST(cuStreamCreate(&stream, 0));

    CUDA_MEMCPY2D flat = rows(from, to);
    MUST(cuMemcpy2D(&flat));
    flat.dstPitch = 32;
    TRY(cuMemcpy2D(&flat)); // finds PitchBelowRow
    TRY(cuMemcpy2DUnaligned(&flat)); // finds PitchBelowRow
    TRY(cuMemcpy2DAsync(&flat, stream)); // finds PitchBelowRow
    TRY(cuMemcpy2D(NULL));

    // As the CUDA runtime does: the look-up is looked up first.
    __typeof__(cuGetProcAddress) *look_up;
    __typeof__(cuMemcpy2D) *copy;
    MUST(cuGetProcAddress("cuGetProcAddress", (void **)&look_up, 12000, 0, NULL));
    MUST(look_up("cuMemcpy2D", (void **)&copy, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL));
    TRY(copy(&flat)); // finds PitchBelowRow
    MUST(look_up("cuMemcpy2D", (void **)&copy, 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, NULL));
    TRY(copy(&flat)); // finds PitchBelowRow

#define BOX {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from, .srcPitch = 64, .dstMemoryType = CU_MEMORYTYPE_DEVICE, \
             .dstDevice = to, .dstPitch = 64, .WidthInBytes = 64, .Height = 4, .Depth = 1}
    CUDA_MEMCPY3D good = BOX, box = BOX;
    CUDA_MEMCPY3D_PEER peer = BOX;
    peer.srcContext = peer.dstContext = context;
    box.dstPitch = peer.dstPitch = 32;
    TRY(cuMemcpy3D(&box)); // finds PitchBelowRow
    TRY(cuMemcpy3DAsync(&box, stream)); // finds PitchBelowRow
    TRY(cuMemcpy3DPeer(&peer)); // finds PitchBelowRow
    TRY(cuMemcpy3DPeerAsync(&peer, stream)); // finds PitchBelowRow

    CUDA_MEMCPY3D_BATCH_OP member = {
        .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {from}}}, .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {to}}},
        .extent = {64, 4, 1}, .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM,
    }, twice[] = {member, member};
    MUST(cuCtxSynchronize());
    MUST(cuMemcpy3DBatchAsync(1, twice, 0, stream));
    TRY(cuMemcpy3DBatchAsync(2, twice, 0, stream)); // finds BatchDependency

    TRY(cuMemsetD2D8(to, 32, 0, 64, 4)); // finds PitchBelowRow
    TRY(cuMemsetD2D16(to, 32, 0, 32, 4)); // finds PitchBelowRow
    TRY(cuMemsetD2D32(to, 32, 0, 16, 4)); // finds PitchBelowRow
    TRY(cuMemsetD2D8Async(to, 32, 0, 64, 4, stream)); // finds PitchBelowRow
    TRY(cuMemsetD2D16Async(to, 32, 0, 32, 4, stream)); // finds PitchBelowRow
    TRY(cuMemsetD2D32Async(to, 32, 0, 16, 4, stream)); // finds PitchBelowRow

    size_t pitch;
    CUarray array;
    CUDA_ARRAY_DESCRIPTOR rgb = {1 << 20, 16, CU_AD_FORMAT_FLOAT, 3};
    TRY(cuMemAllocPitch(&made, &pitch, 64, 4, 3)); // finds PitchedElementSize
    TRY(cuArrayCreate(&array, &rgb)); // finds ChannelCount TooLarge

    CUexternalMemory imported;
    CUexternalSemaphore semaphore;
    CUmipmappedArray mipmap;
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC no_memory = {CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, {-1}, 4096};
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC no_bytes = {0};
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC image = {0, {16, 16, 0, CU_AD_FORMAT_FLOAT, 1}, 6};
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC no_type = {0};
    TRY(cuImportExternalMemory(&imported, &no_memory)); // finds NegativeFd
    TRY(cuExternalMemoryGetMappedBuffer(&made, NULL, &no_bytes)); // finds ZeroSize
    TRY(cuExternalMemoryGetMappedMipmappedArray(&mipmap, NULL, &image)); // finds ImportedLevelCount
    TRY(cuImportExternalSemaphore(&semaphore, &no_type)); // finds UnknownValue

    CUtensorMap map;
    cuuint64_t sizes[] = {16, 8, 1}, strides[] = {24, 256};
    cuuint32_t steps[] = {1, 1, 1};
    int corner[] = {0};
    TRY(cuTensorMapEncodeIm2col(&map, 0, 3, (void *)from, sizes, strides, corner, corner, 16, 8, steps, 0, 0, 0, 0)); // finds TensorStride

    CUgraph graph;
    CUgraphExec ready;
    CUgraphNode copier, filler, node;
    CUDA_MEMSET_NODE_PARAMS fill = {to, 64, 0, 1, 64, 4}, odd = {to, 64, 0, 3, 16, 4};
    CUgraphNodeParams any_copy = {.type = CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy = {.copyCtx = context, .copyParams = box}};
    CUgraphNodeParams any_fill = {.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset = {to, 64, 0, 3, 16, 4, context}};
    MUST(cuGraphCreate(&graph, 0));
    MUST(cuGraphAddMemcpyNode(&copier, graph, NULL, 0, &good, context));
    MUST(cuGraphAddMemsetNode(&filler, graph, &copier, 1, &fill, context));
    MUST(cuGraphInstantiate(&ready, graph, 0));
    TRY(cuGraphAddMemcpyNode(&node, graph, NULL, 0, &box, context)); // finds PitchBelowRow
    TRY(cuGraphMemcpyNodeSetParams(copier, &box)); // finds PitchBelowRow
    TRY(cuGraphExecMemcpyNodeSetParams(ready, copier, &box, context)); // finds PitchBelowRow
    TRY(cuGraphAddMemsetNode(&node, graph, NULL, 0, &odd, context)); // finds FillElementSize
    TRY(cuGraphMemsetNodeSetParams(filler, &odd)); // finds FillElementSize
    TRY(cuGraphExecMemsetNodeSetParams(ready, filler, &odd, context)); // finds FillElementSize
    TRY(cuGraphAddNode(&node, graph, NULL, NULL, 0, &any_copy)); // finds PitchBelowRow
    TRY(cuGraphNodeSetParams(filler, &any_fill)); // finds FillElementSize
    TRY(cuGraphExecNodeSetParams(ready, copier, &any_copy)); // finds PitchBelowRow
    MUST(cuCtxSynchronize());
}

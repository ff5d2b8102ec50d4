// A C++ program on the static CUDA runtime. A line that ends in "finds RULE" must get that finding.
#include <cstdio>

__global__ void fetch(cudaTextureObject_t texture, unsigned *out) { *out = tex2D<unsigned>(texture, 1, 1); }

int main() {
    char *memory;
    size_t pitch;
    cudaMallocPitch(&memory, &pitch, 512, 8);
    cudaMemset2D(memory, pitch, 7, 512, 8);
    printf("%d\n", cudaMemcpy2D(memory + pitch, pitch, memory, pitch, 512, 4, cudaMemcpyDefault)); // finds Overlap

    cudaResourceDesc resource = {cudaResourceTypePitch2D};
    resource.res.pitch2D = {memory, cudaCreateChannelDesc<unsigned>(), 128, 8, pitch};
    cudaTextureDesc clamp = {{cudaAddressModeClamp, cudaAddressModeClamp}};
    cudaTextureObject_t texture, tall;
    printf("%d\n", cudaCreateTextureObject(&texture, &resource, &clamp, nullptr));
    resource.res.pitch2D.height = 9;
    printf("%d\n", cudaCreateTextureObject(&tall, &resource, &clamp, nullptr)); // finds PastAllocation

    unsigned *out;
    cudaMallocManaged(&out, sizeof *out);
    fetch<<<1, 1>>>(texture, out);
    cudaDeviceSynchronize();
    return *out != 0x07070707;
}

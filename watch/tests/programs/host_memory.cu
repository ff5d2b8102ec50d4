// Mistakes with host memory through the CUDA runtime, for AddressSanitizer and --guard. With -DMENDED nothing is found.
#include <cstdlib>
#include <sanitizer/asan_interface.h>

constexpr size_t BYTES = 1 << 20;

int main() {
    char *device, *pinned, *pageable = (char *)malloc(BYTES);
    if (cudaMalloc(&device, BYTES) || cudaMallocHost(&pinned, BYTES) || cudaMemset(device, 7, BYTES)) return 1;
#ifndef MENDED
    // The rest of the buffer stands for its neighbours, so that the copy itself does no harm.
    __asan_poison_memory_region(pageable + 256, BYTES - 256);
#endif
    cudaMemcpy(pageable, device, 512, cudaMemcpyDeviceToHost); // finds PastHostBuffer

    cudaMemcpyAsync(pinned, device, BYTES, cudaMemcpyDeviceToHost);
#ifdef MENDED
    cudaStreamSynchronize(0);
#endif
    volatile char early = pinned[BYTES / 2]; // finds HostTouch after -4
    return cudaDeviceSynchronize() || pinned[BYTES / 2] != 7;
}

// As in sanitized.c.
extern "C" const char *__asan_default_options() { return "replace_intrin=0:detect_leaks=0:protect_shadow_gap=0"; }

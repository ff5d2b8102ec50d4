// Built with AddressSanitizer. Each buffer is the start of a larger one, so that the copies themselves do no harm.
#include "common.h"

#include <sanitizer/asan_interface.h>

int main(void) {
    start();
    CUdeviceptr memory = allocate(4096);
    char *host = malloc(4096);
    CUDA_MEMCPY2D copy = rows(memory, 0);
    copy.dstMemoryType = CU_MEMORYTYPE_HOST, copy.dstHost = host, copy.dstPitch = 512;
    __asan_poison_memory_region(host + 256, 4096 - 256);
    MEND(__asan_unpoison_memory_region(host, 4096));
    MUST(cuMemcpyDtoH(host, memory, 256));
    MUST(cuMemcpyDtoH(host, memory, 264)); // finds PastHostBuffer
    MUST(cuMemcpyHtoD(memory, host, 264)); // finds PastHostBuffer
    MUST(cuMemcpy2D(&copy)); // finds PastHostBuffer
    free(host);
}

// The host back end copies with `memmove`, which the sanitizer would stop. A real driver maps where its gap is.
const char *__asan_default_options(void) { return "replace_intrin=0:detect_leaks=0:protect_shadow_gap=0"; }

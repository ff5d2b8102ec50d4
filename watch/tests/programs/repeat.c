// Makes the copy that its argument names 50 times, and ends with status 3. With a second argument, it has no descriptor left
// meanwhile. After `exec`, the arguments are a program that it becomes.
#include <sys/resource.h>

#include "common.h"

int main(int count, char **arguments) {
    start();
    CUdeviceptr memory = allocate(4096), address;
    unsigned char sent[256] = {[255] = 42}, back[256] = {0};
    const char *kind = count > 1 ? arguments[1] : "";
    if (!strcmp(kind, "exec")) usleep(300000), execvp(arguments[2], arguments + 2);
    if (count > 2) setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    CUDA_MEMCPY2D copy = rows(memory, memory + (strcmp(kind, "error") ? 256 : 64));
    if (!strcmp(kind, "warning")) copy.srcPitch = 0;
    // With pageable memory, many programs take the async copies for finished.
    MUST(cuMemcpyHtoDAsync(memory, sent, 256, NULL));
    memset(sent, 0, 256);
    for (int turn = 0; turn < 50; turn++) {
        MUST(cuMemcpy2D(&copy));
        if (!strcmp(kind, "unsupported")) TRY(cuMemAddressReserve(&address, 0, 0, 0, 0)), TRY(cuModuleUnload(NULL));
    }
    MUST(cuMemcpyDtoHAsync(back, memory + 256, 256, NULL));
    if (!*kind) printf("%d\n", back[255]);
    if (!strcmp(kind, "crash")) abort();
    return 3;
}

// The host touches pinned memory under a queued copy. With -DMENDED it waits first, and nothing is found.
#include "common.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

enum { BYTES = 1 << 20 };
static sigjmp_buf caught;

static void catch(int signal) { siglongjmp(caught, signal); }

int main(int count, char **arguments) {
    const char *kind = count > 1 ? arguments[1] : "";
    volatile char *own = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (strcmp(kind, "crash")) {
        // Rust's runtime, for one, gives its handler a stack as small as this. Below it lie pages that fault.
        char *stack = (char *)mmap(NULL, BYTES + 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + BYTES;
        mprotect(stack, 8192, PROT_READ | PROT_WRITE);
        sigaltstack(&(stack_t){stack, 0, 8192}, NULL);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = catch, .sa_flags = SA_ONSTACK}, NULL);
    }
    start();
    CUstream queue = stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr memory = allocate(BYTES);
    char *pinned = pin(BYTES);
    volatile char *middle = pinned + BYTES / 2, seen;

    MUST(cuMemcpyHtoDAsync(memory, pinned, BYTES, queue));
    seen = *middle;
    MEND(MUST(cuStreamSynchronize(queue)));
    memset(pinned, 1, BYTES); // finds HostTouch after -3
    MUST(cuMemsetD8Async(memory, 7, BYTES, queue));
    MUST(cuMemcpyDtoHAsync(pinned, memory, BYTES, queue));
    MEND(MUST(cuStreamSynchronize(queue)));
    seen = *middle; // finds HostTouch after -2
    MUST(cuStreamSynchronize(queue));
    printf("%d\n", *middle);

    // A neighbour on the copy's last page is the host's to use, and the program's own faults stay its own.
    MUST(cuMemcpyDtoHAsync(pinned, memory, BYTES / 2 - 1, queue));
    middle[-1] = seen;
    for (volatile int turn = 0; turn < 2; turn++) {
        if (!sigsetjmp(caught, 1)) *own = 1;
        else puts("caught");
    }
    MUST(cuStreamSynchronize(queue));

    if (!strcmp(kind, "replace")) signal(SIGSEGV, SIG_DFL);
    MUST(cuMemcpyDtoHAsync(pinned, memory, BYTES, queue));
    if (!strcmp(kind, "replace")) seen = *middle;
    MUST(cuCtxSynchronize());
}

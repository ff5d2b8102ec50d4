// Makes about as many calls as its first argument says, on as many streams as its second. It prints how its memory grew.
#include "common.h"

static long resident_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    MUST(fscanf(file, "%*d %ld", &pages) != 1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

int main(int count, char **arguments) {
    long turns = atol(arguments[1]) / 4, stream_count = atol(arguments[2]), early = 0;
    start();
    CUstream *streams = calloc(stream_count, sizeof *streams);
    CUdeviceptr memory = allocate(1 << 20);
    char *pinned = pin(1 << 20);
    CUevent event;
    MUST(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    for (long index = 0; index < stream_count; index++) streams[index] = stream(CU_STREAM_NON_BLOCKING);
    // Each stream follows the last.
    for (long turn = 0; turn < turns; turn++) {
        CUstream queue = streams[turn % stream_count];
        MUST(cuStreamWaitEvent(queue, event, 0));
        MUST(cuMemcpyHtoDAsync(memory + turn % 1000 * 64, pinned, 64, queue));
        MUST(cuMemsetD8Async(memory, 0, 64, queue));
        MUST(cuEventRecord(event, queue));
        if (turn % (2 * stream_count) == 2 * stream_count - 1) MUST(cuEventSynchronize(event));
        if (turn == turns / 4) early = resident_kib();
    }
    MUST(cuCtxSynchronize());
    printf("%ld KiB, then %ld more\n", early, resident_kib() - early);
}

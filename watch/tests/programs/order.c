// Missing waits. With -DMENDED each has its wait, and nothing is found.
#include "common.h"

#include <pthread.h>

enum { BYTES = 1 << 16 };
static CUcontext context;
static CUstream one, other, blocking, also_blocking;
static CUevent event;
static CUdeviceptr a, b, c;
static char *pinned, *also_pinned, pageable[BYTES];

static void follow(CUstream later, CUstream earlier) {
    MUST(cuEventRecord(event, earlier));
    MUST(cuStreamWaitEvent(later, event, 0));
}

static void a_copy_reads_an_upload(void) {
    MUST(cuMemcpyHtoDAsync(a, pinned, BYTES, one));
    MEND(follow(other, one));
    MUST(cuMemcpyDtoDAsync(b, a + BYTES - 1, 1, other)); // finds Unordered after -2
}

static void a_kernel_reads_an_upload(void) {
    MUST(cuMemcpyHtoDAsync(a, pinned, BYTES, one));
    MEND(follow(other, one));
    launch(other, a + 64); // finds UnorderedKernel after -2
    launch(other, a + 128);
}

static void a_download_does_not_wait_for_a_kernel(void) {
    launch(one, a);
    MEND(MUST(cuStreamSynchronize(one)));
    MUST(cuMemcpyDtoH(pageable, a, BYTES)); // finds UnorderedKernel after -2
}

static void a_blocking_upload_returns_early(void) {
    MUST(cuMemcpyHtoD(a, pageable, BYTES));
    MEND(MUST(cuStreamSynchronize(NULL)));
    MUST(cuMemcpyDtoHAsync(pinned, a, BYTES, one)); // finds Unordered after -2
}

static void a_blocking_fill_returns_early(void) {
    MUST(cuMemsetD32(a, 0, BYTES / 4));
    MEND(follow(one, NULL));
    MUST(cuMemcpyHtoDAsync(a, pinned, BYTES, one)); // finds Unordered after -2
}

static void the_wait_comes_before_the_record(void) {
    MUST(cuStreamWaitEvent(other, event, 0));
    MUST(cuMemsetD8Async(a, 1, BYTES, one));
    MUST(cuEventRecord(event, one));
    MEND(MUST(cuStreamWaitEvent(other, event, 0)));
    MUST(cuMemsetD8Async(a, 2, BYTES, other)); // finds Unordered after -3
}

static void the_event_comes_too_early(void) {
    MUST(cuEventRecord(event, one));
    MUST(cuMemcpyDtoDAsync(b, a, BYTES, one));
    MEND(MUST(cuEventRecord(event, one)));
    MUST(cuEventSynchronize(event));
    MUST(cuMemsetD8Async(a, 2, BYTES, other)); // finds Unordered after -3
}

static void the_wrong_stream_is_waited_for(void) {
    MUST(cuMemcpyDtoHAsync(pinned, a, BYTES, one));
    MUST(cuStreamSynchronize(other));
    MEND(while (cuStreamQuery(one) == CUDA_ERROR_NOT_READY) {});
    MUST(cuMemcpyHtoDAsync(b, pinned, BYTES, other)); // finds Unordered after -3
}

static void two_blocking_streams_have_no_order(void) {
    MUST(cuMemsetD8Async(a, 1, BYTES, blocking));
    MEND(MUST(cuEventRecord(event, CU_STREAM_LEGACY)));
    MUST(cuMemsetD8Async(a, 2, BYTES, also_blocking)); // finds Unordered after -2
}

static void a_destroyed_stream_goes_on(void) {
    CUstream brief;
    MUST(cuStreamCreate(&brief, CU_STREAM_NON_BLOCKING));
    MUST(cuMemsetD8Async(a, 1, BYTES, brief));
    MEND(MUST(cuStreamSynchronize(brief)));
    MUST(cuStreamDestroy(brief));
    MUST(cuStreamCreate(&brief, CU_STREAM_NON_BLOCKING));
    MUST(cuMemsetD8Async(a, 2, BYTES, brief)); // finds Unordered after -4
}

static void tiles_share_a_column(void) {
    size_t width = 33;
    MEND(width = 32);
    MUST(cuMemsetD2D8Async(a, 64, 1, width, 100, one));
    MUST(cuMemsetD2D8Async(a + 32, 64, 2, 32, 100, other)); // finds Unordered after -1
}

static void boxes_of_an_array_share_a_row(void) {
    CUarray array;
    MUST(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){64, 16, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
    CUDA_MEMCPY2D copy = rows(a, 0);
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY, copy.dstArray = array;
    MUST(cuMemcpy2DAsync(&copy, one));
    copy.dstY = 3;
    MEND(copy.dstY = 4);
    MUST(cuMemcpy2DAsync(&copy, other)); // finds Unordered after -3
}

static void a_batch_reads_a_fill(void) {
    CUdeviceptr to[] = {b, c}, from[] = {a, a + 64};
    size_t sizes[] = {64, 64}, first = 0;
    CUmemcpyAttributes in_order = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    MUST(cuMemsetD8Async(a + 64, 1, 64, one));
    MEND(follow(other, one));
    MAY_LACK(cuMemcpyBatchAsync(to, from, sizes, 2, &in_order, &first, 1, other)); // finds Unordered after -2
}

static void *fill_on_own_stream(void *unused) {
    MUST(cuCtxSetCurrent(context));
    MUST(cuMemsetD8Async(a, 1, BYTES, CU_STREAM_PER_THREAD));
    MEND(MUST(cuStreamSynchronize(CU_STREAM_PER_THREAD)));
    return unused;
}

static void each_thread_has_its_own_default_stream(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, fill_on_own_stream, NULL);
    pthread_join(thread, NULL);
    MUST(cuMemsetD8Async(a, 2, BYTES, CU_STREAM_PER_THREAD)); // finds Unordered after -9
}

static void a_source_is_refilled(void) {
    for (int turn = 0; turn < 2; turn++) {
        memset(pinned, turn, BYTES);
        MUST(cuMemcpyHtoDAsync(a, pinned, BYTES, one)); // finds SourceChanged after 0
        MEND(MUST(cuStreamSynchronize(one)));
    }
}

static void a_registered_source_is_refilled(void) {
    MUST(cuMemHostRegister(pageable, BYTES, 0));
    MUST(cuMemcpyHtoDAsync(a, pageable, BYTES, one));
    MEND(MUST(cuStreamSynchronize(one)));
    pageable[BYTES - 1]++;
    MUST(cuStreamSynchronize(one)); // finds SourceChanged after -3
    MUST(cuMemHostUnregister(pageable));
}

// This one is only a warning, since the kernel might wait for a flag.
static void a_kernel_has_pinned_memory(void) {
    launch(one, (CUdeviceptr)also_pinned);
    MUST(cuMemsetD8Async(a, 1, BYTES, one));
    MEND(follow(other, one));
    MUST(cuMemsetD8Async(a, 2, BYTES, other)); // finds Unordered after -2
}

// The rest are right as they are.

static void reads_need_no_order(void) {
    MUST(cuMemcpyDtoDAsync(b, a, BYTES, one));
    MUST(cuMemcpyDtoDAsync(c, a, BYTES, other));
}

static void blocking_calls_order_what_they_should(void) {
    MUST(cuMemcpyHtoD(a, pinned, BYTES));
    memset(pinned, 7, BYTES);
    MUST(cuMemcpyDtoHAsync(pageable, a, BYTES, one));
    MUST(cuMemcpyHtoDAsync(a, pageable, BYTES, other));
    memset(pageable, 7, BYTES);
    MUST(cuMemsetD8Async(b, 1, BYTES, CU_STREAM_LEGACY));
    MUST(cuMemcpyDtoDAsync(c, b, BYTES, blocking));
    MUST(cuMemsetD8Async(c, 1, BYTES, CU_STREAM_LEGACY));
    MUST(cuMemFree(allocate(64)));
    MUST(cuMemsetD8Async(c, 1, BYTES, one));
}

static void the_device_refills_a_source(void) {
    MUST(cuMemsetD8Async(a, 21, BYTES, one));
    MUST(cuMemcpyDtoHAsync(pinned, a, BYTES, one));
    MUST(cuMemcpyHtoDAsync(b, pinned, BYTES, one));
    MUST(cuMemcpyHtoDAsync(c, also_pinned, BYTES, one));
    MUST(cuMemcpyDtoHAsync(also_pinned, a, BYTES, one));
}

static void a_value_orders_later_work_first(void) {
    MUST(cuMemsetD32(c, 0, 1));
    MUST(cuCtxSynchronize());
    MUST(cuStreamWaitValue32(one, c, 1, CU_STREAM_WAIT_VALUE_EQ));
    MUST(cuMemcpyDtoDAsync(b, a, BYTES, one));
    MUST(cuMemcpyHtoDAsync(a, pinned, BYTES, other));
    MUST(cuStreamWriteValue32(other, c, 1, 0));
}

static void captured_work_does_not_run(void) {
    CUgraph graph;
    MUST(cuMemsetD8Async(a, 1, BYTES, other));
    MUST(cuStreamBeginCapture(one, CU_STREAM_CAPTURE_MODE_GLOBAL));
    MUST(cuMemcpyHtoDAsync(a, pinned, BYTES, one));
    memset(pinned, 9, BYTES);
    MUST(cuStreamEndCapture(one, &graph));
}

static void a_pool_orders_what_it_gives_again(void) {
    for (int turn = 0; turn < 8; turn++) {
        CUstream stream = turn % 2 ? one : other;
        CUdeviceptr brief;
        MUST(cuMemAllocAsync(&brief, BYTES, stream));
        MUST(cuMemsetD8Async(brief, 1, BYTES, stream));
        MUST(cuMemFreeAsync(brief, stream));
    }
}

// Two contexts stand for two devices.
static void a_default_stream_orders_a_copy_between_devices(void) {
    CUcontext second;
    MUST(cuCtxCreate(&second, NULL, 0, 0));
    CUdeviceptr there = allocate(BYTES);
    MUST(cuCtxSetCurrent(context));
    MUST(cuMemcpy(there, a, BYTES));
    MUST(cuCtxSetCurrent(second));
    MUST(cuMemcpyDtoH(pageable, there, BYTES));
    MUST(cuMemsetD8(there, 9, BYTES));
    MUST(cuCtxSynchronize());
    MUST(cuCtxSetCurrent(context));
    MUST(cuMemcpyAsync((CUdeviceptr)pinned, there, BYTES, NULL));
    MUST(cuMemcpyAsync(a, (CUdeviceptr)pinned, BYTES, NULL));
}

int main(void) {
    void (*cases[])(void) = {
        a_copy_reads_an_upload, a_kernel_reads_an_upload, a_download_does_not_wait_for_a_kernel,
        a_blocking_upload_returns_early, a_blocking_fill_returns_early, the_wait_comes_before_the_record,
        the_event_comes_too_early, the_wrong_stream_is_waited_for, two_blocking_streams_have_no_order,
        a_destroyed_stream_goes_on, tiles_share_a_column, boxes_of_an_array_share_a_row, a_batch_reads_a_fill,
        each_thread_has_its_own_default_stream, a_source_is_refilled, a_registered_source_is_refilled,
        a_kernel_has_pinned_memory, reads_need_no_order, blocking_calls_order_what_they_should, the_device_refills_a_source,
        a_value_orders_later_work_first, captured_work_does_not_run, a_pool_orders_what_it_gives_again,
        a_default_stream_orders_a_copy_between_devices,
    };
    context = start();
    load_kernel();
    one = stream(CU_STREAM_NON_BLOCKING), other = stream(CU_STREAM_NON_BLOCKING);
    blocking = stream(0), also_blocking = stream(0);
    a = allocate(BYTES), b = allocate(BYTES), c = allocate(BYTES);
    pinned = pin(BYTES), also_pinned = pin(BYTES);
    MUST(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        cases[index]();
        MUST(cuCtxSynchronize());
    }
}

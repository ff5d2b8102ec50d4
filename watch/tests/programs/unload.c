// A library's destructor waits for a thread, which only then makes its first calls. One of them is a bad copy.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

#include "common.h"

#ifdef PLUGIN
void stop_worker(void);
__attribute__((destructor)) static void finish(void) { stop_worker(); }
#else
static CUcontext context;
static pthread_t worker;
static sem_t ready, stopping;

static void *work(void *unused) {
    MUST(cuCtxSetCurrent(context));
    load_kernel();
    CUstream queue = stream(0);
    CUdeviceptr memory = allocate(4096);
    sem_post(&ready);
    sem_wait(&stopping);
    char bytes[64] = {0};
    MUST(cuMemcpyHtoD(memory, bytes, sizeof bytes));
    MUST(cuMemsetD8Async(memory, 0, 64, queue));
    TRY(cuMemsetD8Async(memory, 0, 4097, queue));
    launch(queue, memory);
    MUST(cuStreamDestroy(queue));
    MUST(cuMemFree(memory));
    return unused;
}

void stop_worker(void) {
    sem_post(&stopping);
    pthread_join(worker, NULL);
}

int main(int count, char **arguments) {
    context = start();
    alarm(20);
    sem_init(&ready, 0, 0), sem_init(&stopping, 0, 0);
    pthread_create(&worker, NULL, work, NULL);
    sem_wait(&ready);
    return dlclose(dlopen(arguments[count - 1], RTLD_NOW));
}
#endif

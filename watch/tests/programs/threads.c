// Three bad copies: from a library's initialiser, from another thread meanwhile, and from a thread being cancelled.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "common.h"

#ifdef PLUGIN
void copy_while_loading(void);
__attribute__((constructor)) static void initialise(void) { copy_while_loading(); }
#else
static CUcontext context;
static CUDA_MEMCPY2D copy;
static sem_t loading;
static volatile int has_copied;

void copy_while_loading(void) {
    sem_post(&loading);
    usleep(200000);
    cuMemcpy2D(&copy);
}

static void *copy_meanwhile(void *unused) {
    cuCtxSetCurrent(context);
    sem_wait(&loading);
    cuMemcpy2D(&copy);
    return unused;
}

static void *copy_while_cancelled(void *unused) {
    cuCtxSetCurrent(context);
    pthread_cancel(pthread_self());
    errno = 77;
    cuMemcpy2D(&copy);
    has_copied = errno == 77;
    pthread_testcancel();
    return unused;
}

int main(int count, char **arguments) {
    pthread_t thread;
    void *result;
    context = start();
    copy = rows(allocate(4096), allocate(4096));
    copy.dstPitch = 32;
    sem_init(&loading, 0, 0);
    pthread_create(&thread, NULL, copy_meanwhile, NULL);
    MUST(!dlopen(arguments[count - 1], RTLD_NOW));
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, copy_while_cancelled, NULL);
    pthread_join(thread, &result);
    return !(has_copied && result == PTHREAD_CANCELED);
}
#endif

// Kernels that keep a stream busy or kill its context. After a change, run `python3 .ci/kernels.py build`.
//
// compiler: clang sm_52 6.0

#define KERNEL extern "C" __attribute__((global)) void

using u32 = unsigned int;
using u64 = unsigned long long;

static inline __attribute__((device)) u64 nanoseconds() {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

// Runs until the host sets `words[0]`, or for `patience` nanoseconds. It sets `words[1]` as it ends.
KERNEL wait_for_host(volatile u32 *words, u64 patience) {
    u64 start = nanoseconds();
    while (!words[0] && nanoseconds() - start < patience) {}
    words[1] = 1;
}

// Adds 1 to a word, and takes `duration` nanoseconds over it.
KERNEL slow_increment(u32 *word, u64 duration) {
    u64 start = nanoseconds();
    while (nanoseconds() - start < duration) {}
    *word += 1;
}

// Adds 1 to each word that a table points to, after `duration` nanoseconds.
KERNEL increment_all(u32 *const *table, u32 count, u64 duration) {
    u64 start = nanoseconds();
    while (nanoseconds() - start < duration) {}
    for (u32 index = 0; index < count; index++) *table[index] += 1;
}

KERNEL trap() { asm volatile("trap;"); }

KERNEL store(u32 *address) { *address = 1; }

KERNEL scale(float *values, float factor, int count) {
    for (int index = 0; index < count; index++) values[index] *= factor;
}

// Passes a value through the word `index` of the block's dynamic shared memory.
KERNEL through_shared(u32 *word, u32 index) {
    extern __attribute__((shared)) u32 shared[];
    volatile u32 *words = shared;
    words[index] = *word;
    *word = words[index] + 1;
}

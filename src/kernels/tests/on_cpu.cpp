// The kernels' own source as a library for the CPU.
//
// A block's threads are coroutines. Between barriers they run one at a time in a seeded order, so a missing barrier gives
// a wrong result. Shared memory starts as junk.

// Jumps between stacks are meant here.
#undef _FORTIFY_SOURCE

#include <algorithm>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <ucontext.h>

#define DEVICE static inline __attribute__((always_inline))
#define KERNEL(threads, blocks_at_once) static void
#define SHARED static __attribute__((section("shared")))

extern "C" char __start_shared[], __stop_shared[];

// Bytes that a launch may touch. A list of them is in order.
struct Range {
    size_t start, end;
};

static struct {
    unsigned thread, thread_count, block, blocks, shared_bytes;
    const Range *ranges;
    size_t range_count;
    jmp_buf scheduler, threads[1024];
    bool has_ended[1024];
    void (*body)(void **);
    void **arguments;
} now;

// All the shared memory that a block gets without asking.
alignas(128) static char tile[48 << 10];

static void require(bool holds, const char *fault, size_t address) {
    if (holds) return;
    fprintf(stderr, "thread %u of block %u: %s at %#zx\n", now.thread, now.block, fault, address);
    abort();
}

template <class T> static T &at(size_t address) {
    auto range = std::partition_point(now.ranges, now.ranges + now.range_count, [&](auto &each) { return each.end <= address; });
    bool is_inside = range != now.ranges + now.range_count && range->start <= address && address + sizeof(T) <= range->end;
    require(address % sizeof(T) == 0, "a misaligned access", address);
    require(is_inside, "an access outside the ends", address);
    return *(T *)address;
}

template <class T> static T &in_tile(unsigned offset) {
    require(offset % sizeof(T) == 0 && offset + sizeof(T) <= now.shared_bytes, "a bad access to the tile", offset);
    return *(T *)(tile + offset);
}

static unsigned thread_index() { return now.thread; }
static unsigned thread_count() { return now.thread_count; }
static unsigned block_index() { return now.block; }
static unsigned block_count() { return now.blocks; }
static unsigned high_product(size_t one, size_t other) { return one * other >> 32; }
static unsigned bytes_from(size_t low, size_t high, unsigned skip) { return (high << 32 | low) >> 8 * skip; }

// Unlike `swapcontext`, this makes no system call.
static __attribute__((noinline)) void pass(jmp_buf from, jmp_buf to) {
    if (!_setjmp(from)) _longjmp(to, 1);
}

static void __syncthreads() { pass(now.threads[now.thread], now.scheduler); }

#include "../copy.cu"

template <class T> static T argument(void *bytes) {
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// In the order of `Kernel` in mod.rs.
static void (*const BODIES[])(void **) = {
    [](void **list) { copy_runs(argument<Task>(list[0]), argument<u64>(list[1]), argument<RunsWords>(list[2])); },
    [](void **list) { copy_tiles(argument<Tile>(list[0])); },
    [](void **list) { put_value(argument<u64>(list[0]), argument<u32>(list[1]), argument<Value>(list[2])); },
    [](void **list) { copy_units(argument<Task>(list[0]), 0, argument<ShortRuns>(list[2])); },
};

static void run_thread() {
    for (;;) {
        __syncthreads();
        now.body(now.arguments);
        now.has_ended[now.thread] = true;
    }
}

static __attribute__((noinline)) void start_thread() {
    static char stacks[MOST_THREADS][32 << 10];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[now.thread], context.uc_stack.ss_size = sizeof stacks[0];
    makecontext(&context, run_thread, 0);
    if (!_setjmp(now.scheduler)) setcontext(&context);
}

static void run_block(std::minstd_rand &random) {
    static u32 started = 0;
    while (started < now.thread_count) now.thread = started++, start_thread();
    memset(__start_shared, random(), __stop_shared - __start_shared);
    memset(tile, random(), now.shared_bytes);
    std::fill(now.has_ended, now.has_ended + now.thread_count, false);
    u32 order[MOST_THREADS];
    std::iota(order, order + now.thread_count, 0);
    for (size_t ended = 0; ended < now.thread_count;) {
        std::shuffle(order, order + now.thread_count, random);
        for (u32 turn = 0; turn < now.thread_count; turn++) pass(now.scheduler, now.threads[now.thread = order[turn]]);
        ended = std::count(now.has_ended, now.has_ended + now.thread_count, true);
        require(ended % now.thread_count == 0, "a barrier that only some threads reach", 0);
    }
}

// The size of an argument of a kernel, or 0 after its last.
extern "C" size_t argument_bytes(u32 kernel, u32 argument) {
    static const size_t SIZES[][4] = {{sizeof(Task), 8, sizeof(RunsWords)}, {sizeof(Tile)}, {8, 4, sizeof(Value)}, {sizeof(Task), 8, sizeof(ShortRuns)}};
    return SIZES[kernel][argument];
}

// One launch at a time.
extern "C" void launch(u32 kernel, u32 blocks, u32 threads, u32 shared_bytes, void **arguments, const Range *ranges,
                       size_t range_count, u32 seed) {
    std::minstd_rand random(seed);
    now.body = BODIES[kernel], now.arguments = arguments, now.blocks = blocks, now.shared_bytes = shared_bytes;
    now.thread_count = threads, now.ranges = ranges, now.range_count = range_count;
    require(blocks > 0 && threads <= MOST_THREADS && shared_bytes + (__stop_shared - __start_shared) <= sizeof tile, "a launch past the limits", 0);
    for (now.block = 0; now.block < blocks; now.block++) run_block(random);
}

// What prelude.cuh gives the kernels on a GPU: memory, threads and barriers.
//
// A block's threads are coroutines. Between barriers they run one at a time in a seeded order, so a missing barrier gives
// a wrong result. Shared memory starts as junk.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <ucontext.h>
#include <vector>

#define DEVICE static inline __attribute__((always_inline))
#define KERNEL(threads, blocks_at_once) static void
#define SHARED static __attribute__((section("shared")))

extern "C" char __start_shared[], __stop_shared[];

struct Range {
    size_t start, end;
};

// The twin of `Launch` in mod.rs.
struct Launch {
    unsigned blocks, threads, shared_bytes, seed;
    void **arguments;
    const Range *allocations;
    size_t allocation_count;
    const Range *ends;
    size_t end_count;
    const char *label;
    void (*note)(const char *variant);
};

constexpr unsigned BLOCK_THREADS = 1024;
// All the shared memory that a block gets without asking.
constexpr unsigned BLOCK_SHARED_BYTES = 48 << 10;

using Continuation = void *[5];

static struct {
    Launch launch;
    void (*body)(void **arguments);
    // The bytes that may be touched, in order and apart.
    std::vector<Range> allowed;
    // What the launch may yet store, beside its report of a bad index. Item number `count` is item 0 again, so a kernel that
    // goes one too far may well store the right bytes.
    size_t bytes_left, report;
    unsigned thread, block, ended_threads;
    Continuation scheduler, threads[BLOCK_THREADS];
    alignas(128) char tile[BLOCK_SHARED_BYTES];
} now;

#define CALLER const char *file = __builtin_FILE(), int line = __builtin_LINE()

[[noreturn]] static void fail(const char *fault, size_t number, CALLER) {
    fprintf(stderr, "%s:%d: %s (%#zx) in thread %u of block %u\n%s\n", file, line, fault, number, now.thread, now.block,
            now.launch.label);
    abort();
}

template <class T> struct Place {
    size_t address;
    const char *file;
    int line;

    operator T() const { return *(T *)address; }
    void operator=(const Place &other) { *this = T(other); }
    void operator=(T value) {
        if (address != now.report && __builtin_sub_overflow(now.bytes_left, sizeof(T), &now.bytes_left))
            fail("a store of more bytes than the copy has", address, file, line);
        *(T *)address = value;
    }
};

template <class T> static Place<T> at(size_t address, CALLER) {
    const Range *range = now.allowed.data(), *end = range + now.allowed.size();
    while (range != end && range->end <= address) range++;
    if (range == end || address < range->start || address + sizeof(T) > range->end)
        fail("an access outside the ends and tables", address, file, line);
    if (address % sizeof(T)) fail("a misaligned access", address, file, line);
    return {address, file, line};
}

template <class T> static T &in_tile(size_t offset, CALLER) {
    if (offset + sizeof(T) > now.launch.shared_bytes) fail("an access outside shared memory", offset, file, line);
    if (offset % sizeof(T)) fail("a misaligned access to shared memory", offset, file, line);
    return *(T *)(now.tile + offset);
}

static unsigned thread_index() { return now.thread; }
static unsigned thread_count() { return now.launch.threads; }
static unsigned block_index() { return now.block; }
static unsigned block_count() { return now.launch.blocks; }
static unsigned high_product(size_t one, size_t other) { return one * other >> 32; }
static unsigned bytes_from(size_t low, size_t high, unsigned skip) { return (high << 32 | low) >> 8 * skip; }

// The C library's ways to change stacks make system calls, or do so under AddressSanitizer.
#define SWITCHES_STACKS static __attribute__((noinline, no_sanitize_address))

SWITCHES_STACKS void resume(Continuation to) { __builtin_longjmp(to, 1); }

SWITCHES_STACKS void pass(Continuation from, Continuation to) {
    if (!__builtin_setjmp(from)) resume(to);
}

static void __syncthreads() { pass(now.threads[now.thread], now.scheduler); }

static void run_thread() {
    for (;;) {
        __syncthreads();
        now.body(now.launch.arguments);
        now.ended_threads++;
    }
}

SWITCHES_STACKS void start_thread() {
    // An odd number of cache lines each, so that their tops do not evict each other.
    static char stacks[BLOCK_THREADS][1001 * 64];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = stacks[now.thread], context.uc_stack.ss_size = sizeof stacks[0];
    makecontext(&context, run_thread, 0);
    if (!__builtin_setjmp(now.scheduler)) setcontext(&context);
}

static void fill_with_junk(char *bytes, size_t count, std::minstd_rand &random) {
    static char junk[2 * BLOCK_SHARED_BYTES];
    [[maybe_unused]] static bool is_made = (std::generate(junk, std::end(junk), std::minstd_rand()), true);
    memcpy(bytes, junk + random() % BLOCK_SHARED_BYTES, count);
}

static std::vector<unsigned> shuffled(unsigned count, std::minstd_rand &random) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    return order;
}

static void run_grid() {
    auto &launch = now.launch;
    size_t static_bytes = __stop_shared - __start_shared;
    if (launch.threads > BLOCK_THREADS) fail("too many threads", launch.threads);
    if (launch.shared_bytes + static_bytes > BLOCK_SHARED_BYTES) fail("too much shared memory", launch.shared_bytes);
    static unsigned started = 0;
    while (started < launch.threads) now.thread = started++, start_thread();

    std::minstd_rand random(launch.seed);
    for (unsigned block : shuffled(launch.blocks, random)) {
        now.block = block, now.ended_threads = 0;
        fill_with_junk(__start_shared, static_bytes, random);
        fill_with_junk(now.tile, launch.shared_bytes, random);
        while (now.ended_threads == 0)
            for (unsigned thread : shuffled(launch.threads, random)) pass(now.scheduler, now.threads[now.thread = thread]);
        if (now.ended_threads != launch.threads) fail("a barrier that some threads do not reach", now.ended_threads);
    }
}

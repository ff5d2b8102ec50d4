// The kernels that copy. They need no toolkit. After a change, run `python3 .ci/kernels.py build`.
//
// The driver compiles them when a context first opens, so their size is start-up time.
//
// compiler: clang sm_52 6.0

#include "prelude.cuh"
#include "digits.cuh"
#include "runs.cuh"
#include "tiles.cuh"

constexpr u32 VALUE_BYTES = 4000;

struct Value {
    u8 bytes[VALUE_BYTES];
};

// Writes the first `count` bytes of its argument.
KERNEL(THREADS, 1) put_value(u64 dst, u32 count, Value value) {
    u32 byte = block_index() * THREADS + thread_index();
    if (byte < count) at<u8>(dst + byte) = value.bytes[byte];
}

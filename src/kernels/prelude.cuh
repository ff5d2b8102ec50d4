// What the kernels need in place of the toolkit's headers.

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 THREADS = 256;
constexpr u32 MOST_THREADS = 1024;
constexpr u32 WORD_BYTES = 16;

using Word = u32 __attribute__((vector_size(WORD_BYTES)));
using HalfWord = u32 __attribute__((vector_size(WORD_BYTES / 2)));

#define INLINE __attribute__((always_inline))

// tests/kernels/cpu/device.h has its own version of the rest.
#ifdef __CUDA__
#define DEVICE static inline __attribute__((device, always_inline))
#define KERNEL(threads, blocks_at_once) extern "C" __attribute__((global, launch_bounds(threads, blocks_at_once))) void
#define SHARED __attribute__((shared))
#define GLOBAL __attribute__((address_space(1)))

template <class T> DEVICE GLOBAL T &at(u64 address) { return *(GLOBAL T *)address; }

extern SHARED __attribute__((aligned(128))) u8 tile_bytes[];

template <class T> DEVICE T &in_tile(u32 offset) { return *(T *)(tile_bytes + offset); }

DEVICE u32 thread_index() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE u32 thread_count() { return __nvvm_read_ptx_sreg_ntid_x(); }
DEVICE u32 block_index() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE u32 block_count() { return __nvvm_read_ptx_sreg_nctaid_x(); }
DEVICE u32 high_product(u32 one, u32 other) { return __nvvm_mulhi_ui(one, other); }

// The four bytes that start `skip` bytes into `low`, which `high` follows.
DEVICE u32 bytes_from(u32 low, u32 high, u32 skip) { return __nvvm_prmt(low, high, 0x3210 + 0x1111 * skip); }

// Its memory tells whether the module is still loaded.
__attribute__((device)) u8 witness;
#endif

// What the copier's kernels need in place of the toolkit's headers.

#define DEVICE static inline __attribute__((device, always_inline))
#define KERNEL(blocks_at_once) extern "C" __attribute__((global, launch_bounds(THREADS, blocks_at_once))) void
#define SHARED __attribute__((shared))
#define GLOBAL __attribute__((address_space(1)))

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

constexpr u32 THREADS = 256;
constexpr u32 ITEMS_PER_THREAD = 4;
constexpr u32 WORD_BYTES = 16;

using Word = u32 __attribute__((vector_size(WORD_BYTES)));

template <class T> DEVICE GLOBAL T &at(u64 address) { return *(GLOBAL T *)address; }

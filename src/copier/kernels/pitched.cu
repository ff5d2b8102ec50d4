// The kernels for pitched copies. They need no toolkit. After a change, run `python3 .ci/kernels.py build`.
//
// compiler: clang sm_52 6.0
// twins: mod.rs

#include "prelude.cuh"

constexpr u32 BYTE_GROUP = 4;
constexpr u64 REALIGN = 0;
constexpr u32 LISTED_MEMBERS = 240;

// A box as a list of items, row after row. An item is `unit` bytes; for a unit of 1 it is up to BYTE_GROUP
// bytes, and for REALIGN one aligned word of the destination.
struct Shape {
    u64 unit, width, items;
    u64 per_row, per_row_inverse, rows, rows_inverse;
    u64 src_pitch, src_slice, src_span, dst_pitch, dst_slice;
};

// One block's share of one member of a batch.
struct Task {
    u64 src, dst, shape;
    u32 part, parts;
};

// The addresses of the members of one launch.
struct List {
    u64 src[LISTED_MEMBERS], dst[LISTED_MEMBERS];
};

// Leaves the remainder in `n`. `inverse` is (2^64 - 1) / divisor, so the estimate is at most 1 too low.
DEVICE u64 divide(u64 &n, u64 divisor, u64 inverse) {
    u64 quotient = __nvvm_mulhi_ull(n, inverse);
    n -= quotient * divisor;
    if (n >= divisor) n -= divisor, quotient++;
    return quotient;
}

// Moves `src` and `dst` to the item's row, and gives the item's number in that row.
template <bool SLICED> DEVICE u64 locate(const Shape &shape, u64 item, u64 &src, u64 &dst) {
    u64 row = divide(item, shape.per_row, shape.per_row_inverse);
    if (SLICED) {
        u64 slice = divide(row, shape.rows, shape.rows_inverse);
        src += slice * shape.src_slice, dst += slice * shape.dst_slice;
    }
    src += row * shape.src_pitch, dst += row * shape.dst_pitch;
    return item;
}

// For rows whose addresses and width are multiples of the unit. All loads are in flight before any store.
template <class Unit, bool SLICED> DEVICE void move_units(const Shape &shape, u64 src, u64 dst, u64 first) {
    Unit values[ITEMS_PER_THREAD];
    u64 targets[ITEMS_PER_THREAD];
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
        u64 item = first + i * THREADS, from = src, to = dst;
        u64 offset = locate<SLICED>(shape, item, from, to) * sizeof(Unit);
        targets[i] = to + offset;
        if (item < shape.items) values[i] = at<Unit>(from + offset);
    }
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++)
        if (first + i * THREADS < shape.items) at<Unit>(targets[i]) = values[i];
}

// For short rows with no alignment. One byte an item would leave too little in flight.
template <bool SLICED> DEVICE void move_bytes(const Shape &shape, u64 src, u64 dst, u64 first) {
    u32 values[ITEMS_PER_THREAD][BYTE_GROUP], counts[ITEMS_PER_THREAD];
    u64 targets[ITEMS_PER_THREAD];
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
        u64 item = first + i * THREADS, from = src, to = dst;
        u32 offset = locate<SLICED>(shape, item, from, to) * BYTE_GROUP;
        targets[i] = to + offset, counts[i] = item < shape.items ? (u32)shape.width - offset : 0;
#pragma unroll
        for (u32 byte = 0; byte < BYTE_GROUP; byte++)
            if (byte < counts[i]) values[i][byte] = at<u8>(from + offset + byte);
    }
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++)
#pragma unroll
        for (u32 byte = 0; byte < BYTE_GROUP; byte++)
            if (byte < counts[i]) at<u8>(targets[i] + byte) = values[i][byte];
}

// The 16 bytes that start `skip` bytes into two words.
DEVICE Word shifted(Word low, Word high, u32 skip) {
    if (skip & 8) low = Word{low[2], low[3], high[0], high[1]}, high = Word{high[2], high[3]};
    if (skip & 4) low = Word{low[1], low[2], low[3], high[0]}, high = Word{high[1]};
    u32 pick = 0x3210 + 0x1111 * (skip & 3);
    return Word{(u32)__nvvm_prmt(low[0], low[1], pick), (u32)__nvvm_prmt(low[1], low[2], pick),
                (u32)__nvvm_prmt(low[2], low[3], pick), (u32)__nvvm_prmt(low[3], high[0], pick)};
}

// Writes bytes `begin..end` of a word, and no others.
DEVICE void store_part(u64 to, Word word, u32 begin, u32 end) {
    u32 wanted = (1u << end) - (1u << begin);
#pragma unroll
    for (u32 lane = 0; lane < 4; lane++) {
        u32 bytes = wanted >> 4 * lane & 15;
        if (bytes == 15) at<u32>(to + 4 * lane) = word[lane], bytes = 0;
#pragma unroll
        for (u32 byte = 0; byte < 4; byte++)
            if (bytes >> byte & 1) at<u8>(to + 4 * lane + byte) = word[lane] >> 8 * byte;
    }
}

// For any rows. A word of the destination is cut from the two aligned words of the source that hold its
// bytes. Those may reach into a gap, whose bytes are dropped, but never past the ends of the source.
DEVICE void realign(const Shape &shape, u64 src, u64 dst, u64 first) {
    constexpr u32 AT_ONCE = 2;
#pragma unroll 1
    for (u32 done = 0; done < ITEMS_PER_THREAD; done += AT_ONCE) {
        struct { Word low, high; u64 to; u32 skip, begin, end; } words[AT_ONCE] = {};
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++) {
            u64 item = first + (done + i) * THREADS, from = src, to = dst;
            u64 offset = locate<true>(shape, item, from, to) * 16;
            u32 lead = to & 15;
            if (item >= shape.items || offset >= lead + shape.width) continue;
            u64 left = lead + shape.width - offset;
            u32 begin = offset ? 0 : lead, end = left < 16 ? left : 16;
            from += offset - lead, to += offset - lead;
            u32 skip = from & 15;
            if (from - skip < src || from - skip + 32 > src + shape.src_span) {
#pragma unroll 1
                for (u32 byte = begin; byte < end; byte++) at<u8>(to + byte) = at<u8>(from + byte);
                continue;
            }
            if (skip + begin < 16) words[i].low = at<Word>(from - skip);
            if (skip + end > 16) words[i].high = at<Word>(from - skip + 16);
            words[i].to = to, words[i].skip = skip, words[i].begin = begin, words[i].end = end;
        }
#pragma unroll
        for (auto &word : words) {
            Word value = shifted(word.low, word.high, word.skip);
            if (word.end - word.begin == 16) at<Word>(word.to) = value;
            else if (word.end) store_part(word.to, value, word.begin, word.end);
        }
    }
}

// One of `parts` interleaved shares of a box. Any number of parts gives the same bytes.
struct Share { // no twin
    const Shape &shape;
    u64 src, dst;
    u32 part, parts;
};

template <auto move> DEVICE void sweep(Share share) {
    constexpr u64 STEP = THREADS * ITEMS_PER_THREAD;
    u64 first = share.part * STEP + __nvvm_read_ptx_sreg_tid_x();
#pragma unroll 1
    for (; first < share.shape.items; first += share.parts * STEP) move(share.shape, share.src, share.dst, first);
}

template <auto in_slices, auto in_rows> DEVICE void sweep(Share share) {
    if (share.shape.per_row * share.shape.rows < share.shape.items) sweep<in_slices>(share);
    else sweep<in_rows>(share);
}

DEVICE void copy_share(Share share) {
    switch (share.shape.unit) {
    case 16: return sweep<move_units<Word, true>, move_units<Word, false>>(share);
    case 8: return sweep<move_units<u64, true>, move_units<u64, false>>(share);
    case 4: return sweep<move_units<u32, true>, move_units<u32, false>>(share);
    case 2: return sweep<move_units<u16, true>, move_units<u16, false>>(share);
    case 1: return sweep<move_bytes<true>, move_bytes<false>>(share);
    case REALIGN: return sweep<realign>(share);
    }
}

KERNEL(4) copy_box(u64 src, u64 dst, Shape shape) {
    copy_share({shape, src, dst, (u32)__nvvm_read_ptx_sreg_ctaid_x(), (u32)__nvvm_read_ptx_sreg_nctaid_x()});
}

// The table lies in host memory, so a block fetches each struct in one request.
template <class T> DEVICE void fetch(T &shared, u64 address) {
    u32 thread = __nvvm_read_ptx_sreg_tid_x();
    if (thread < sizeof(T) / 8) ((__attribute__((may_alias)) u64 *)&shared)[thread] = at<u64>(address + 8 * thread);
    __syncthreads();
}

// A task whose shape is at address 0 has the `usual` one, and saves a trip over the bus.
KERNEL(4) copy_batch(u64 tasks, Shape usual) {
    SHARED Task task;
    SHARED Shape shape;
    if (__nvvm_read_ptx_sreg_tid_x() == THREADS - 1) shape = usual;
    fetch(task, tasks + sizeof(Task) * __nvvm_read_ptx_sreg_ctaid_x());
    if (task.shape) fetch(shape, task.shape);
    copy_share({shape, task.src, task.dst, task.part, task.parts});
}

// For a batch that finds no staging buffer for its table. Each row of blocks takes one member.
KERNEL(4) copy_list(List list, Shape shape) {
    u32 member = __nvvm_read_ptx_sreg_ctaid_y();
    copy_share({shape, list.src[member], list.dst[member], (u32)__nvvm_read_ptx_sreg_ctaid_x(),
                (u32)__nvvm_read_ptx_sreg_nctaid_x()});
}

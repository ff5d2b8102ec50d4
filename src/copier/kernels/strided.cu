// The kernels for strided copies. After a change, run `python3 .ci/kernels.py build`.
//
// compiler: clang sm_52 6.0
// twins: mod.rs strided.rs tile.rs walk.rs

#include "prelude.cuh"

constexpr u32 MOST_DIGITS = 9;
constexpr u32 VALUE_BYTES = 1024;

// Divides numbers below 2^31 by `count`.
struct Divisor {
    u32 count, magic, shift;
};

// One digit of an index. Its value `i` stands for the position `min(i * step, last)` along an axis.
struct Digit {
    Divisor divisor;
    u32 step, last, unused;
    i64 strides[2];
};

// Turns each index below `total` into two offsets. The first digit changes fastest.
struct Walk {
    u32 rank, total;
    Digit digits[MOST_DIGITS];
};

// tile.rs explains the fields.
struct Tile {
    u64 src, dst, src_start, src_end;
    u32 element_bytes, store_bytes, row_bytes, origin, swizzle_shift, swizzle_mask;
    Divisor row_words, stores_per_row;
    Walk tiles, src_rows, columns, dst_rows;
};

struct Value {
    u8 bytes[VALUE_BYTES];
};

// Leaves the quotient in `n`, and gives the remainder.
DEVICE u32 take_digit(u32 &n, const Divisor &divisor) {
    u32 whole = n;
    n = (__nvvm_mulhi_ui(n, divisor.magic) + n) >> divisor.shift;
    return whole - n * divisor.count;
}

template <class Offset> struct alignas(2 * sizeof(Offset)) Offsets {
    Offset first, second;
};

template <class Offset> DEVICE Offsets<Offset> locate(const Walk &walk, u32 index) {
    Offsets<Offset> offsets = {};
#pragma unroll 1
    for (u32 place = 0; place < walk.rank; place++) {
        const Digit &digit = walk.digits[place];
        u32 position = take_digit(index, digit.divisor) * digit.step;
        position = position < digit.last ? position : digit.last;
        offsets.first += position * (Offset)digit.strides[0], offsets.second += position * (Offset)digit.strides[1];
    }
    return offsets;
}

template <class Unit> DEVICE void move_units(u64 src, u64 dst, const Walk &units) {
    u32 first = __nvvm_read_ptx_sreg_ctaid_x() * (THREADS * ITEMS_PER_THREAD) + __nvvm_read_ptx_sreg_tid_x();
    u32 index[ITEMS_PER_THREAD];
    u64 from[ITEMS_PER_THREAD], to[ITEMS_PER_THREAD];
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++) index[i] = first + i * THREADS, from[i] = src, to[i] = dst;
#pragma unroll 1
    for (u32 place = 0; place < units.rank; place++) {
        const Digit &digit = units.digits[place];
#pragma unroll
        for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
            u32 position = take_digit(index[i], digit.divisor);
            from[i] += position * digit.strides[0], to[i] += position * digit.strides[1];
        }
    }
    Unit values[ITEMS_PER_THREAD];
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++)
        if (first + i * THREADS < units.total) values[i] = at<Unit>(from[i]);
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++)
        if (first + i * THREADS < units.total) at<Unit>(to[i]) = values[i];
}

// Moves each unit straight to its place. Every digit has a step of 1.
KERNEL(4) copy_units(u64 src, u64 dst, u32 unit_bytes, Walk units) {
    switch (unit_bytes) {
    case 16: return move_units<Word>(src, dst, units);
    case 8: return move_units<u64>(src, dst, units);
    case 4: return move_units<u32>(src, dst, units);
    case 2: return move_units<u16>(src, dst, units);
    case 1: return move_units<u8>(src, dst, units);
    }
}

extern SHARED __attribute__((aligned(128))) u8 tile_bytes[];

template <class T> DEVICE T &in_tile(u32 offset) { return *(T *)(tile_bytes + offset); }

// The bits that are flipped in an offset, so that the lanes of a warp read from different banks.
DEVICE u32 swizzle(const Tile &tile, u32 offset) { return offset >> tile.swizzle_shift & tile.swizzle_mask; }

// Each entry is an offset in shared memory, and one in global memory.
using Table = Offsets<int>[THREADS];

// Reads the aligned words that hold the source's rows. They may reach into a gap, but never past the source's ends.
DEVICE void load_tile(const Tile &tile, const Table &rows, u64 src) {
    u32 words = tile.src_rows.total * tile.row_words.count, skew = src % WORD_BYTES;
#pragma unroll 1
    for (u32 first = __nvvm_read_ptx_sreg_tid_x(); first < words; first += THREADS * ITEMS_PER_THREAD) {
        Word values[ITEMS_PER_THREAD];
        u32 places[ITEMS_PER_THREAD];
#pragma unroll
        for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
            u32 row = first + i * THREADS;
            places[i] = ~0u;
            if (row >= words) continue;
            u32 offset = take_digit(row, tile.row_words) * WORD_BYTES;
            Offsets<int> start = rows[row];
            u32 place = skew + start.first, lead = place % WORD_BYTES;
            if (offset >= lead + tile.row_bytes) continue;
            place += offset - lead;
            u64 from = src + (int)(start.second + offset - lead);
            if (from >= tile.src_start && from + WORD_BYTES <= tile.src_end) {
                values[i] = at<Word>(from), places[i] = place;
                continue;
            }
#pragma unroll 1
            for (u32 byte = 0; byte < WORD_BYTES; byte++)
                if (from + byte >= tile.src_start && from + byte < tile.src_end)
                    in_tile<u8>((place + byte) ^ swizzle(tile, place)) = at<u8>(from + byte);
        }
#pragma unroll
        for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
            if (places[i] == ~0u) continue;
            u32 flipped = swizzle(tile, places[i]);
            Word value = values[i];
            if (flipped & 4) value = Word{value[1], value[0], value[3], value[2]};
            if (flipped & 8) value = Word{value[2], value[3], value[0], value[1]};
            in_tile<Word>(places[i] ^ (flipped & -WORD_BYTES)) = value;
        }
    }
}

// Joins the elements that `read` gives, from number `first` on.
template <class Store, class Element, class Read> DEVICE Store join(Read read, u32 first = 0) {
    constexpr u32 EACH = 4 / sizeof(Element);
    if constexpr (sizeof(Store) == sizeof(Element)) {
        return read(first);
    } else if constexpr (sizeof(Element) == 8) {
        u64 low = read(0), high = read(1);
        return Word{(u32)low, (u32)(low >> 32), (u32)high, (u32)(high >> 32)};
    } else if constexpr (sizeof(Store) > 4) {
        Store store;
#pragma unroll
        for (u32 lane = 0; lane < sizeof(Store) / 4; lane++) store[lane] = join<u32, Element>(read, lane * EACH);
        return store;
    } else if constexpr (sizeof(Element) == 2) {
        return __nvvm_prmt(read(first), read(first + 1), 0x5410);
    } else {
        u32 low = __nvvm_prmt(read(first), read(first + 1), 0x40), high = __nvvm_prmt(read(first + 2), read(first + 3), 0x40);
        return __nvvm_prmt(low, high, 0x5410);
    }
}

// For each element of a row of the destination. Neighbouring lanes read neighbouring groups of `places`.
struct Columns { // no twin
    alignas(WORD_BYTES) u16 places[THREADS];
    u32 offsets[THREADS];
};

// A thread keeps to one column of stores, so it looks up once where their elements lie in a row.
template <class Element, class Store>
DEVICE void store_tile(const Tile &tile, const Columns &columns, const Table &rows, u32 skew, u64 dst) {
    constexpr u32 ELEMENTS = sizeof(Store) / sizeof(Element);
    u32 row = __nvvm_read_ptx_sreg_tid_x(), rows_at_once = THREADS;
    u32 column = take_digit(row, tile.stores_per_row) * ELEMENTS;
    take_digit(rows_at_once, tile.stores_per_row);
    if (row >= rows_at_once) return;
    using Places = u16 __attribute__((ext_vector_type(ELEMENTS)));
    Places places = *(const Places *)&columns.places[column];
    dst += columns.offsets[column];
#pragma unroll 1
    for (; row < tile.dst_rows.total; row += rows_at_once) {
        Offsets<int> start = rows[row];
        at<Store>(dst + (u32)start.second) = join<Store, Element>([&](u32 i) __attribute__((always_inline)) {
            u32 place = places[i] + (skew + start.first);
            return in_tile<Element>(place ^ swizzle(tile, place));
        });
    }
}

using HalfWord = u32 __attribute__((vector_size(WORD_BYTES / 2)));

// Each block reads one tile in the source's order, and writes it in the destination's.
KERNEL(6) copy_tiles(Tile tile) {
    SHARED Table src_rows, dst_rows;
    SHARED Columns columns;
    u32 thread = __nvvm_read_ptx_sreg_tid_x();
    Offsets<i64> corner = locate<i64>(tile.tiles, __nvvm_read_ptx_sreg_ctaid_x());
    u64 src = tile.src + corner.first, dst = tile.dst + corner.second;
    if (thread < tile.src_rows.total) src_rows[thread] = locate<int>(tile.src_rows, thread);
    __syncthreads();
    load_tile(tile, src_rows, src);
    if (thread < tile.columns.total) {
        Offsets<int> column = locate<int>(tile.columns, thread);
        columns.places[thread] = tile.origin + column.first, columns.offsets[thread] = column.second;
    }
    if (thread < tile.dst_rows.total) dst_rows[thread] = locate<int>(tile.dst_rows, thread);
    __syncthreads();
    u32 skew = src % WORD_BYTES;
    switch (tile.element_bytes * 100 + tile.store_bytes) {
    case 101: return store_tile<u8, u8>(tile, columns, dst_rows, skew, dst);
    case 104: return store_tile<u8, u32>(tile, columns, dst_rows, skew, dst);
    case 108: return store_tile<u8, HalfWord>(tile, columns, dst_rows, skew, dst);
    case 202: return store_tile<u16, u16>(tile, columns, dst_rows, skew, dst);
    case 204: return store_tile<u16, u32>(tile, columns, dst_rows, skew, dst);
    case 216: return store_tile<u16, Word>(tile, columns, dst_rows, skew, dst);
    case 404: return store_tile<u32, u32>(tile, columns, dst_rows, skew, dst);
    case 416: return store_tile<u32, Word>(tile, columns, dst_rows, skew, dst);
    case 808: return store_tile<u64, u64>(tile, columns, dst_rows, skew, dst);
    case 816: return store_tile<u64, Word>(tile, columns, dst_rows, skew, dst);
    case 1616: return store_tile<Word, Word>(tile, columns, dst_rows, skew, dst);
    }
}

// Writes the first `count` bytes of its argument.
KERNEL(1) put_value(u64 dst, u32 count, Value value) {
    for (u32 byte = __nvvm_read_ptx_sreg_tid_x(); byte < count; byte += THREADS) at<u8>(dst + byte) = value.bytes[byte];
}

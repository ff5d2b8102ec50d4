// Moves tiles through shared memory. tile/mod.rs explains the scheme and the fields.

constexpr u32 TILE_DIGITS = 30;
constexpr u32 LOADS_PER_THREAD = 5;
constexpr u32 MOST_JOINED = 8;

struct Walk {
    u32 first, rank, total;
};

struct Tile {
    u64 src, dst, src_start, src_end;
    u32 element_bytes, row_bytes, origin, swizzle_shift, swizzle_mask, joined, has_singles;
    Divisor row_words, stores_per_row, singles_per_row;
    Walk tiles, src_rows, columns, dst_rows;
    Digit digits[TILE_DIGITS];
};

template <class Offset> struct alignas(2 * sizeof(Offset)) Offsets {
    Offset first, second;
};

template <class Offset> DEVICE Offsets<Offset> locate(const Tile &tile, const Walk &walk, u32 index) {
    Offsets<Offset> offsets = {};
#pragma unroll 1
    for (u32 place = walk.first; place < walk.first + walk.rank; place++) {
        const Digit &digit = tile.digits[place];
        u32 position = take_digit(index, digit.divisor) * digit.step;
        position = position < digit.last ? position : digit.last;
        offsets.first += position * (Offset)digit.strides[0], offsets.second += position * (Offset)digit.strides[1];
    }
    return offsets;
}

// The bits that are flipped in an offset, so that the lanes of a warp read from different banks.
DEVICE u32 swizzle(const Tile &tile, u32 offset) { return offset >> tile.swizzle_shift & tile.swizzle_mask; }

// What is the same for every tile. A place is an offset in shared memory.
struct Tables { // no twin
    // For each row, its place and its offset in global memory.
    Offsets<int> src_rows[THREADS], dst_rows[THREADS];
    // The places of the columns from `skipped` on, so that those of any store are one aligned load.
    alignas(WORD_BYTES) u16 places[MOST_JOINED][THREADS];
    u32 offsets[THREADS];
};

DEVICE void fill(Tables &tables, const Tile &tile) {
    u32 thread = thread_index();
    if (thread < tile.src_rows.total) tables.src_rows[thread] = locate<int>(tile, tile.src_rows, thread);
    if (thread < tile.dst_rows.total) tables.dst_rows[thread] = locate<int>(tile, tile.dst_rows, thread);
    if (thread >= tile.columns.total) return;
    Offsets<int> column = locate<int>(tile, tile.columns, thread);
    tables.offsets[thread] = column.second;
#pragma unroll
    for (u32 skipped = 0; skipped < MOST_JOINED; skipped++)
        if (skipped <= thread) tables.places[skipped][thread - skipped] = tile.origin + column.first;
}

// Both offsets of a row, in one load.
DEVICE Offsets<int> row_of(const Offsets<int> *rows, u32 row) {
    u64 both = ((const u64 __attribute__((may_alias)) *)rows)[row];
    return {(int)both, (int)(both >> 32)};
}

// A tile's lowest address, and how far the source reaches from there.
struct Source { // no twin
    u64 corner;
    int start, end;
};

DEVICE Source source_at(const Tile &tile, u64 corner) {
    constexpr u64 FAR = 0x7FFFFFFF;
    u64 before = corner - tile.src_start, after = tile.src_end - corner;
    return {corner, -(int)(before < FAR ? before : FAR), (int)(after < FAR ? after : FAR)};
}

// One of the aligned words that hold the source's rows. It may reach into a gap, or past an end of the source.
struct SourceWord { // no twin
    u32 place;
    int offset;
    bool is_needed, is_inside;
};

DEVICE SourceWord source_word(const Tile &tile, const Tables &tables, const Source &source, u32 number) {
    u32 row = thread_index() + number * THREADS, in_row = take_digit(row, tile.row_words) * WORD_BYTES;
    bool has_row = row < tile.src_rows.total;
    Offsets<int> start = row_of(tables.src_rows, has_row ? row : 0);
    u32 place = start.first + (u32)source.corner % WORD_BYTES;
    int from_start = in_row - place % WORD_BYTES, offset = start.second + from_start;
    return {place + from_start, offset, (bool)(has_row & (from_start < (int)tile.row_bytes)),
            (bool)((offset >= source.start) & (offset <= source.end - (int)WORD_BYTES))};
}

// One thread's words of a tile, on their way to shared memory.
struct Loads { // no twin
    Word values[LOADS_PER_THREAD];
    u32 places[LOADS_PER_THREAD];
    bool has_partial;
};

DEVICE void load(Loads &loads, const Tile &tile, const Tables &tables, const Source &source) {
#pragma unroll
    for (u32 i = 0; i < LOADS_PER_THREAD; i++) {
        SourceWord word = source_word(tile, tables, source, i);
        bool is_whole = word.is_needed & word.is_inside;
        loads.places[i] = is_whole ? word.place : ~0u, loads.has_partial |= word.is_needed & !word.is_inside;
        if (is_whole) loads.values[i] = at<Word>(source.corner + word.offset);
    }
}

DEVICE void keep(const Loads &loads, const Tile &tile) {
#pragma unroll
    for (u32 i = 0; i < LOADS_PER_THREAD; i++) {
        if (loads.places[i] == ~0u) continue;
        u32 flipped = swizzle(tile, loads.places[i]);
        Word value = loads.values[i];
        if (flipped & 4) value = Word{value[1], value[0], value[3], value[2]};
        if (flipped & 8) value = Word{value[2], value[3], value[0], value[1]};
        in_tile<Word>(loads.places[i] ^ (flipped & -WORD_BYTES)) = value;
    }
}

// Of the words that reach past an end of the source, only the bytes inside are read.
DEVICE void keep_partial(const Tile &tile, const Tables &tables, const Source &source) {
#pragma unroll 1
    for (u32 i = 0; i < LOADS_PER_THREAD; i++) {
        SourceWord word = source_word(tile, tables, source, i);
        if (!word.is_needed || word.is_inside) continue;
#pragma unroll 1
        for (int byte = 0; byte < (int)WORD_BYTES; byte++)
            if (word.offset + byte >= source.start && word.offset + byte < source.end)
                in_tile<u8>((word.place + byte) ^ swizzle(tile, word.place)) = at<u8>(source.corner + (word.offset + byte));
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
        return read(first) + ((u32)read(first + 1) << 16);
    } else {
        return read(first) + (read(first + 1) << 8) + (read(first + 2) << 16) + ((u32)read(first + 3) << 24);
    }
}

// A thread keeps to one of the `per_row` jobs of each row. This calls `work` with that job's number, for each of its rows.
template <class Work> DEVICE void in_rows(const Tile &tile, const Tables &tables, const Divisor &per_row, Work work) {
    u32 row = thread_index(), rows_at_once = THREADS;
    u32 job = take_digit(row, per_row);
    take_digit(rows_at_once, per_row);
    if (row >= rows_at_once) return;
#pragma unroll 1
    for (; row < tile.dst_rows.total; row += rows_at_once) work(job, row_of(tables.dst_rows, row));
}

template <u32 N> struct Lanes { // no twin
    typedef u32 Vector __attribute__((vector_size(4 * N), may_alias));
};

// Writes the aligned stores that lie wholly in a row. Places are worked out two at a time, as the halves of 32 bits.
template <class Element, class Store> DEVICE void store_joined(const Tile &tile, const Tables &tables, u32 skew, u64 dst) {
    constexpr u32 JOINED = sizeof(Store) / sizeof(Element), PAIRS = (JOINED + 1) / 2, BOTH = 0x10001;
    using Pairs = typename Lanes<PAIRS>::Vector;
    Pairs pairs = {};
    u32 offset = 0, skipped = ~0u;
    in_rows(tile, tables, tile.stores_per_row, [&](u32 store, Offsets<int> start) INLINE {
        u32 head = -((u32)dst + start.second) % sizeof(Store) / sizeof(Element), column = store * JOINED + head;
        if (column + JOINED > tile.columns.total) return;
        if (head != skipped) {
            const u16 &first = tables.places[head][store * JOINED];
            pairs = JOINED > 1 ? *(const Pairs *)&first : Pairs{first};
            offset = tables.offsets[column], skipped = head;
        }
        Pairs places = pairs + (start.first + skew) * BOTH;
        places ^= places >> tile.swizzle_shift & tile.swizzle_mask * BOTH;
        at<Store>(dst + (start.second + offset)) = join<Store, Element>([&](u32 i) INLINE {
            return in_tile<Element>(i % 2 ? places[i / 2] >> 16 : places[i / 2] & 0xFFFF);
        });
    });
}

// Writes the elements before and after those stores, or all if there are none.
template <class Element> DEVICE void store_singles(const Tile &tile, const Tables &tables, u32 skew, u64 dst) {
    in_rows(tile, tables, tile.singles_per_row, [&](u32 single, Offsets<int> start) INLINE {
        u32 head = -((u32)dst + start.second) / sizeof(Element) & (tile.joined - 1);
        u32 column = single < head ? single : single + ((tile.columns.total - head) & -tile.joined);
        if (column >= tile.columns.total) return;
        u32 place = tables.places[0][column] + skew + start.first;
        at<Element>(dst + (start.second + tables.offsets[column])) = in_tile<Element>(place ^ swizzle(tile, place));
    });
}

template <class Element, class Store> DEVICE void store(const Tile &tile, const Tables &tables, u32 skew, u64 dst) {
    if (tile.joined) store_joined<Element, Store>(tile, tables, skew, dst);
    if (sizeof(Element) < WORD_BYTES && tile.has_singles) store_singles<Element>(tile, tables, skew, dst);
}

// A block reads its next tile in the source's order, while it writes the one before in the destination's.
KERNEL(THREADS, 4) copy_tiles(Tile tile) {
    SHARED Tables tables;
    fill(tables, tile);
    __syncthreads();
    u64 dst = 0;
    u32 skew = 0;
#pragma unroll 1
    for (u32 next = block_index();; next += block_count()) {
        bool has_next = next < tile.tiles.total;
        Offsets<i64> corner = locate<i64>(tile, tile.tiles, next);
        Source source = source_at(tile, tile.src + corner.first);
        Loads loads = {};
        if (has_next) load(loads, tile, tables, source);
        if (dst) {
            switch (tile.element_bytes) {
            case 1: store<u8, HalfWord>(tile, tables, skew, dst); break;
            case 2: store<u16, Word>(tile, tables, skew, dst); break;
            case 4: store<u32, Word>(tile, tables, skew, dst); break;
            case 8: store<u64, Word>(tile, tables, skew, dst); break;
            default: store<Word, Word>(tile, tables, skew, dst);
            }
            if (!has_next) return;
            __syncthreads();
        }
        keep(loads, tile);
        if (loads.has_partial) keep_partial(tile, tables, source);
        dst = tile.dst + corner.second, skew = source.corner % WORD_BYTES;
        __syncthreads();
    }
}

// Moves tiles through shared memory. tile/mod.rs explains the scheme and the fields.

constexpr u32 TILE_DIGITS = 30;
constexpr u32 LOADS_PER_THREAD = 4;

struct Walk {
    u32 first, rank, total;
};

struct Tile {
    u64 src, dst, src_start, src_end;
    u32 element_bytes, row_bytes, origin, swizzle_shift, swizzle_mask, joined, has_singles;
    u32 src_table, dst_table, offsets, places, place_lists, place_list_bytes;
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

// What is the same for every tile lies behind the tile in shared memory. A place is an offset there.
struct Row {
    int place, offset;
};

DEVICE Row row_at(u32 table, u32 row) {
    u64 both = in_tile<u64>(table + 8 * row);
    return {(int)both, (int)(both >> 32)};
}

DEVICE void fill_rows(const Tile &tile, const Walk &rows, u32 table, u32 row) {
    if (row >= rows.total) return;
    Offsets<u32> offsets = locate<u32>(tile, rows, row);
    in_tile<u64>(table + 8 * row) = offsets.first | (u64)offsets.second << 32;
}

// Each table starts with another warp, so that short ones are made side by side.
DEVICE void fill_tables(const Tile &tile) {
    fill_rows(tile, tile.src_rows, tile.src_table, thread_index());
    fill_rows(tile, tile.dst_rows, tile.dst_table, THREADS - 1 - thread_index());
    u32 column = (thread_index() + THREADS / 2) % THREADS;
    if (column >= tile.columns.total) return;
    Offsets<u32> offsets = locate<u32>(tile, tile.columns, column);
    in_tile<u32>(tile.offsets + 4 * column) = offsets.second;
#pragma unroll 1
    for (u32 skipped = 0; skipped < tile.place_lists && skipped <= column; skipped++)
        in_tile<u16>(tile.places + skipped * tile.place_list_bytes + 2 * (column - skipped)) = tile.origin + offsets.first;
}

// A tile's lowest address, and how far the source reaches from there.
struct Source {
    u64 corner;
    int start, end;
};

DEVICE Source source_at(const Tile &tile, u64 corner) {
    constexpr u64 FAR = 0x7FFFFFFF;
    u64 before = corner - tile.src_start, after = tile.src_end - corner;
    return {corner, -(int)(before < FAR ? before : FAR), (int)(after < FAR ? after : FAR)};
}

// One of the aligned words that hold the source's rows. It may reach into a gap, or past an end of the source.
struct SourceWord {
    u32 place;
    int offset;
    bool is_needed, is_inside;
};

DEVICE SourceWord source_word(const Tile &tile, const Source &source, u32 number) {
    u32 row = thread_index() + number * THREADS, in_row = take_digit(row, tile.row_words) * WORD_BYTES;
    bool has_row = row < tile.src_rows.total;
    Row start = row_at(tile.src_table, has_row ? row : 0);
    u32 place = start.place + (u32)source.corner % WORD_BYTES;
    int from_start = in_row - place % WORD_BYTES, offset = start.offset + from_start;
    return {place + from_start, offset, (bool)(has_row & (from_start < (int)tile.row_bytes)),
            (bool)((offset >= source.start) & (offset <= source.end - (int)WORD_BYTES))};
}

// Of a word that reaches past an end of the source, only the bytes inside are read.
DEVICE void load_partial(const Tile &tile, const Source &source, u32 number) {
    SourceWord word = source_word(tile, source, number);
    if (!word.is_needed || word.is_inside) return;
#pragma unroll 1
    for (int byte = 0; byte < (int)WORD_BYTES; byte++)
        if (word.offset + byte >= source.start && word.offset + byte < source.end)
            in_tile<u8>((word.place + byte) ^ swizzle(tile, word.place)) = at<u8>(source.corner + (word.offset + byte));
}

DEVICE void load(const Tile &tile, const Source &source) {
    Word values[LOADS_PER_THREAD] = {};
    u32 places[LOADS_PER_THREAD];
    bool has_partial = false;
#pragma unroll
    for (u32 i = 0; i < LOADS_PER_THREAD; i++) {
        SourceWord word = source_word(tile, source, i);
        bool is_whole = word.is_needed & word.is_inside;
        places[i] = is_whole ? word.place : ~0u, has_partial |= word.is_needed & !word.is_inside;
        if (is_whole) values[i] = at<Word>(source.corner + word.offset);
    }
#pragma unroll
    for (u32 i = 0; i < LOADS_PER_THREAD; i++) {
        if (places[i] == ~0u) continue;
        u32 flipped = swizzle(tile, places[i]);
        Word value = values[i];
        if (flipped & 4) value = Word{value[1], value[0], value[3], value[2]};
        if (flipped & 8) value = Word{value[2], value[3], value[0], value[1]};
        in_tile<Word>(places[i] ^ (flipped & -WORD_BYTES)) = value;
    }
    if (!has_partial) return;
#pragma unroll 1
    for (u32 i = 0; i < LOADS_PER_THREAD; i++) load_partial(tile, source, i);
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
template <class Work> DEVICE void in_rows(const Tile &tile, const Divisor &per_row, Work work) {
    u32 row = thread_index(), rows_at_once = THREADS;
    u32 job = take_digit(row, per_row);
    take_digit(rows_at_once, per_row);
    if (row >= rows_at_once) return;
#pragma unroll 1
    for (; row < tile.dst_rows.total; row += rows_at_once) work(job, row_at(tile.dst_table, row));
}

template <u32 N> struct Lanes {
    typedef u32 Vector __attribute__((vector_size(4 * N), may_alias));
};

// Writes the aligned stores that lie wholly in a row. Places are worked out two at a time, as the halves of 32 bits.
template <class Element, class Store> DEVICE void store_joined(const Tile &tile, u32 skew, u64 dst) {
    constexpr u32 JOINED = sizeof(Store) / sizeof(Element), PAIRS = (JOINED + 1) / 2, BOTH = 0x10001;
    using Pairs = typename Lanes<PAIRS>::Vector;
    Pairs pairs = {};
    u32 offset = 0, skipped = ~0u;
    in_rows(tile, tile.stores_per_row, [&](u32 store, Row start) INLINE {
        u32 head = -((u32)dst + start.offset) % sizeof(Store) / sizeof(Element), column = store * JOINED + head;
        if (column + JOINED > tile.columns.total) return;
        if (head != skipped) {
            pairs = in_tile<Pairs>(tile.places + head * tile.place_list_bytes + store * sizeof(Pairs));
            offset = in_tile<u32>(tile.offsets + 4 * column), skipped = head;
        }
        Pairs places = pairs + (start.place + skew) * BOTH;
        places ^= places >> tile.swizzle_shift & tile.swizzle_mask * BOTH;
        at<Store>(dst + (start.offset + offset)) = join<Store, Element>([&](u32 i) INLINE {
            return in_tile<Element>(i % 2 ? places[i / 2] >> 16 : places[i / 2] & 0xFFFF);
        });
    });
}

// Writes the elements before and after those stores.
template <class Element> DEVICE void store_edges(const Tile &tile, u32 skew, u64 dst) {
    in_rows(tile, tile.singles_per_row, [&](u32 single, Row start) INLINE {
        u32 head = -((u32)dst + start.offset) / sizeof(Element) & (tile.joined - 1);
        u32 column = single < head ? single : single + ((tile.columns.total - head) & -tile.joined);
        if (column >= tile.columns.total) return;
        u32 place = in_tile<u16>(tile.places + 2 * column) + skew + start.place;
        at<Element>(dst + (start.offset + in_tile<u32>(tile.offsets + 4 * column))) = in_tile<Element>(place ^ swizzle(tile, place));
    });
}

// Writes each element by itself.
template <class Element> DEVICE void store_singles(const Tile &tile, u32 skew, u64 dst) {
    u32 row = thread_index(), rows_at_once = THREADS, column = take_digit(row, tile.singles_per_row);
    take_digit(rows_at_once, tile.singles_per_row);
    if (row >= rows_at_once) return;
    skew += in_tile<u16>(tile.places + 2 * column), dst += in_tile<u32>(tile.offsets + 4 * column);
#pragma unroll 2
    for (; row < tile.dst_rows.total; row += rows_at_once) {
        Row start = row_at(tile.dst_table, row);
        u32 place = skew + start.place;
        at<Element>(dst + (u32)start.offset) = in_tile<Element>(place ^ swizzle(tile, place));
    }
}

template <class Element, class Store> DEVICE void store(const Tile &tile, u32 skew, u64 dst) {
    if (!tile.joined) return store_singles<Element>(tile, skew, dst);
    store_joined<Element, Store>(tile, skew, dst);
    if (sizeof(Element) < 4 && tile.has_singles) store_edges<Element>(tile, skew, dst);
}

// A block reads each of its tiles in the source's order, and writes it in the destination's.
KERNEL(THREADS, 8) copy_tiles(Tile tile) {
    fill_tables(tile);
#pragma unroll 1
    for (u32 number = block_index(); number < tile.tiles.total; number += block_count()) {
        Offsets<i64> corner = locate<i64>(tile, tile.tiles, number);
        u64 src = tile.src + corner.first, dst = tile.dst + corner.second;
        u32 skew = src % WORD_BYTES;
        __syncthreads();
        load(tile, source_at(tile, src));
        __syncthreads();
        switch (tile.element_bytes) {
        case 1: store<u8, HalfWord>(tile, skew, dst); break;
        case 2: store<u16, Word>(tile, skew, dst); break;
        case 4: store<u32, Word>(tile, skew, dst); break;
        case 8: store<u64, Word>(tile, skew, dst); break;
        default: store_singles<Word>(tile, skew, dst);
        }
    }
}

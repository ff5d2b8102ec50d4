// Moves each piece of a run straight to its place. runs.rs and table.rs explain the fields.

constexpr u32 ITEMS_PER_THREAD = 4;
constexpr u32 RUN_DIGITS = 17;
constexpr u32 RUNS_WORDS = 106;
constexpr u32 SHORT_WORDS = 46;
constexpr u32 REALIGN = 0;
constexpr u32 WIDE_INDEX = 2;

struct Lookup {
    u64 list, limit;
    i64 stride;
    Divisor inner, length;
    u32 first, tag;
};

struct Runs {
    u64 src_before, src_after, report;
    u32 unit_bytes, run_bytes, items, rank, unused;
    Divisor per_run;
    Lookup lookups[2];
    Digit digits[RUN_DIGITS];
};

struct RunsWords {
    u64 words[RUNS_WORDS];
};

struct ShortRuns {
    u64 words[SHORT_WORDS];
};

struct Task {
    u64 src, dst;
    u32 runs_offset, next;
    u16 runs_words, part, parts, unused;
};

// For each of `N` items that are a block's threads apart, where its run starts, and its number in that run.
template <u32 N> struct Items {
    u64 src[N], dst[N];
    u32 number[N];
    bool is_live[N];
};

// Moves the `addresses` of the `runs` with these numbers to the positions that a list names.
template <u32 N> DEVICE void look_up(const Lookup &lookup, u64 report, const u32 (&runs)[N], Items<N> &items, u64 (&addresses)[N]) {
    u32 places[N];
    u64 indices[N];
#pragma unroll
    for (u32 i = 0; i < N; i++) {
        u32 outer = runs[i];
        take_digit(outer, lookup.inner);
        places[i] = take_digit(outer, lookup.length);
    }
    if (lookup.tag & WIDE_INDEX) {
#pragma unroll
        for (u32 i = 0; i < N; i++) indices[i] = at<u64>(lookup.list + 8ull * places[i]);
    } else {
#pragma unroll
        for (u32 i = 0; i < N; i++) indices[i] = at<u32>(lookup.list + 4ull * places[i]);
    }
#pragma unroll
    for (u32 i = 0; i < N; i++) {
        bool is_bad = indices[i] >= lookup.limit;
        // One store, so that a report is never a mix of two.
        if (is_bad && items.number[i] == 0)
            at<Word>(report) = Word{(u32)indices[i], (u32)(indices[i] >> 32), lookup.first + places[i], lookup.tag};
        items.is_live[i] &= !is_bad, addresses[i] += indices[i] * lookup.stride;
    }
}

template <u32 N> DEVICE Items<N> locate(const Runs &runs, const Task &task, u32 first) {
    Items<N> items;
    u32 index[N];
#pragma unroll
    for (u32 i = 0; i < N; i++) {
        index[i] = first + i * thread_count(), items.src[i] = task.src, items.dst[i] = task.dst;
        items.is_live[i] = index[i] < runs.items, items.number[i] = take_digit(index[i], runs.per_run);
    }
    if (runs.lookups[0].list) look_up(runs.lookups[0], runs.report, index, items, items.src);
    if (runs.lookups[1].list) look_up(runs.lookups[1], runs.report, index, items, items.dst);
#pragma unroll 1
    for (u32 place = 0; place < runs.rank; place++) {
        const Digit &digit = runs.digits[place];
#pragma unroll
        for (u32 i = 0; i < N; i++) {
            u32 position = take_digit(index[i], digit.divisor);
            items.src[i] += position * digit.strides[0], items.dst[i] += position * digit.strides[1];
        }
    }
    return items;
}

// All loads are in flight before any store.
template <class Unit> DEVICE void move_as(const Items<ITEMS_PER_THREAD> &items) {
    Unit values[ITEMS_PER_THREAD] = {};
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++)
        if (items.is_live[i]) values[i] = at<Unit>(items.src[i]);
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++)
        if (items.is_live[i]) at<Unit>(items.dst[i]) = values[i];
}

// For runs whose addresses and size are multiples of the unit.
DEVICE void move_units(const Runs &runs, const Task &task, u32 first) {
    auto items = locate<ITEMS_PER_THREAD>(runs, task, first);
#pragma unroll
    for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
        u32 offset = items.number[i] * runs.unit_bytes;
        items.src[i] += offset, items.dst[i] += offset;
    }
    switch (runs.unit_bytes) {
    case 16: return move_as<Word>(items);
    case 8: return move_as<u64>(items);
    case 4: return move_as<u32>(items);
    case 2: return move_as<u16>(items);
    default: return move_as<u8>(items);
    }
}

// The 16 bytes that start `skip` bytes into two words.
DEVICE Word shifted(Word low, Word high, u32 skip) {
    if (skip & 8) low = Word{low[2], low[3], high[0], high[1]}, high = Word{high[2], high[3]};
    if (skip & 4) low = Word{low[1], low[2], low[3], high[0]}, high = Word{high[1]};
    skip %= 4;
    return Word{bytes_from(low[0], low[1], skip), bytes_from(low[1], low[2], skip), bytes_from(low[2], low[3], skip),
                bytes_from(low[3], high[0], skip)};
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

// For any runs. A word of the destination is cut from the two aligned words of the source that hold its
// bytes. Those may reach into a gap, whose bytes are dropped, but never past the ends of the source.
DEVICE void realign(const Runs &runs, const Task &task, u32 first) {
    constexpr u32 AT_ONCE = 2;
#pragma unroll 1
    for (u32 done = 0; done < ITEMS_PER_THREAD; done += AT_ONCE, first += AT_ONCE * thread_count()) {
        auto items = locate<AT_ONCE>(runs, task, first);
        struct { Word low, high; u64 to; u32 skip, begin, end; } words[AT_ONCE] = {};
#pragma unroll
        for (u32 i = 0; i < AT_ONCE; i++) {
            u32 offset = items.number[i] * WORD_BYTES, lead = items.dst[i] % WORD_BYTES;
            if (!items.is_live[i] || offset >= lead + runs.run_bytes) continue;
            u32 left = lead + runs.run_bytes - offset;
            u32 begin = offset ? 0 : lead, end = left < WORD_BYTES ? left : WORD_BYTES;
            u64 from = items.src[i] + (int)(offset - lead), to = items.dst[i] + (int)(offset - lead);
            u32 skip = from % WORD_BYTES;
            if (from - skip < task.src - runs.src_before || from - skip + 2 * WORD_BYTES > task.src + runs.src_after) {
#pragma unroll 1
                for (u32 byte = begin; byte < end; byte++) at<u8>(to + byte) = at<u8>(from + byte);
                continue;
            }
            if (skip + begin < WORD_BYTES) words[i].low = at<Word>(from - skip);
            if (skip + end > WORD_BYTES) words[i].high = at<Word>(from - skip + WORD_BYTES);
            words[i].to = to, words[i].skip = skip, words[i].begin = begin, words[i].end = end;
        }
#pragma unroll
        for (auto &word : words) {
            Word value = shifted(word.low, word.high, word.skip);
            if (word.end - word.begin == WORD_BYTES) at<Word>(word.to) = value;
            else if (word.end) store_part(word.to, value, word.begin, word.end);
        }
    }
}

template <auto move> DEVICE void sweep(const Runs &runs, const Task &task, u32 part, u32 parts) {
    u32 step = thread_count() * ITEMS_PER_THREAD;
#pragma unroll 1
    for (u32 first = part * step + thread_index(); first < runs.items; first += parts * step) move(runs, task, first);
}

template <class T> DEVICE u64 __attribute__((may_alias)) &word_of(T &shared, u32 index) {
    return ((u64 __attribute__((may_alias)) *)&shared)[index];
}

// With no `table`, the blocks share the one `task`. Otherwise each has a chain of its own there. The table may lie in host
// memory, so a block fetches each struct in one request.
KERNEL(MOST_THREADS, 1) copy_runs(Task task, u64 table, RunsWords usual) {
    SHARED Task listed;
    SHARED Runs runs;
    u32 thread = thread_index(), next = block_index(), part = next, parts = block_count();
#pragma unroll 1
    do {
        if (table) {
            if (thread < sizeof(Task) / 8) word_of(listed, thread) = at<u64>(table + sizeof(Task) * next + 8 * thread);
            __syncthreads();
            task = listed, part = task.part, parts = task.parts;
        }
        if (thread < task.runs_words)
            word_of(runs, thread) = task.runs_offset ? at<u64>(table + task.runs_offset + 8 * thread) : usual.words[thread];
        __syncthreads();
        if (runs.unit_bytes == REALIGN) sweep<realign>(runs, task, part, parts);
        else sweep<move_units>(runs, task, part, parts);
        next = task.next;
    } while (next);
}

// `copy_runs` in one step, with no table, no realigning and few digits. It starts sooner and needs fewer registers.
KERNEL(THREADS, 5) copy_units(Task task, u64, ShortRuns runs) {
    move_units((const Runs &)runs, task, block_index() * THREADS * ITEMS_PER_THREAD + thread_index());
}

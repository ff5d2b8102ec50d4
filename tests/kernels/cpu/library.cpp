// The kernels' own source as a library for the CPU. Before a launch runs, its arguments are read for the variants of
// the kernel that it takes, the tables that it may touch, and the number of bytes that it stores.

#include <set>
#include <string>

#include "device.h"

#include "copy.cu"

using std::string, std::to_string;

struct Survey {
    std::set<string> variants;
    std::vector<Range> tables;
    size_t stored_bytes = 0, report = 0;

    void add_table(u64 address, u64 bytes) { tables.push_back({address, address + bytes}); }
};

template <class T> static T argument(void *bytes, size_t size = sizeof(T)) {
    T value = {};
    memcpy(&value, bytes, size);
    return value;
}

static void survey_runs(Survey &survey, string kernel, const Runs &runs, u32 part = 0) {
    if (part == 0) survey.stored_bytes += (size_t)runs.items / runs.per_run.count * runs.run_bytes;
    survey.variants.insert(kernel + (runs.unit_bytes == REALIGN ? "realigned" : to_string(runs.unit_bytes) + " B"));
    for (u32 side : {0, 1}) {
        const Lookup &lookup = runs.lookups[side];
        if (!lookup.list) continue;
        u64 index_bytes = lookup.tag & WIDE_INDEX ? 8 : 4;
        survey.variants.insert(kernel + (side ? "scatter by " : "gather by ") + to_string(8 * index_bytes) + " bits");
        survey.add_table(lookup.list, index_bytes * lookup.length.count);
        survey.add_table(survey.report = runs.report, sizeof(Word));
    }
}

// A piece of a table, which must lie in an allocation.
template <class T> static T fetch(Survey &survey, u64 address, size_t bytes = sizeof(T)) {
    survey.add_table(address, bytes);
    at<u8>(address), at<u8>(address + bytes - 1);
    return argument<T>((void *)address, bytes);
}

static void survey_copy_runs(Survey &survey, void **list) {
    u64 table = argument<u64>(list[1]);
    Runs usual = argument<Runs>(list[2]);
    if (!table) return survey_runs(survey, "copy_runs: ", usual);
    for (u32 block = 0; block < block_count(); block++) {
        u32 next = block;
        do {
            Task task = fetch<Task>(survey, table + sizeof(Task) * next);
            Runs runs = task.runs_offset ? fetch<Runs>(survey, table + task.runs_offset, 8 * task.runs_words) : usual;
            survey_runs(survey, "copy_runs with a table: ", runs, task.part);
            if (task.runs_offset) survey.variants.insert("copy_runs with a table: unlike copies");
            if (task.parts > 1) survey.variants.insert("copy_runs with a table: shared copies");
            if (task.next) survey.variants.insert("copy_runs with a table: chains");
            next = task.next;
        } while (next);
    }
}

static void survey_copy_tiles(Survey &survey, void **list) {
    Tile tile = argument<Tile>(list[0]);
    // Tiles may overlap, and so may the rows of one.
    survey.stored_bytes = (size_t)tile.tiles.total * tile.dst_rows.total * tile.columns.total * tile.element_bytes;
    const char *stores = !tile.joined ? "single" : tile.has_singles ? "ragged" : "joined";
    survey.variants.insert("copy_tiles: " + to_string(tile.element_bytes) + " B " + stores);
    if (tile.tiles.total > block_count()) survey.variants.insert("copy_tiles: several to a block");
}

// The twin of `Kernel` in mod.rs, and the functions behind it.
struct Kernel {
    const char *name;
    size_t argument_bytes[3];
    void (*body)(void **arguments);
    void (*survey)(Survey &, void **arguments);
};

static const Kernel KERNELS[] = {
    {"copy_units",
     {sizeof(Task), sizeof(u64), sizeof(ShortRuns)},
     [](void **list) { copy_units(argument<Task>(list[0]), 0, argument<ShortRuns>(list[2])); },
     [](Survey &survey, void **list) { survey_runs(survey, "copy_units: ", argument<Runs>(list[2], sizeof(ShortRuns))); }},
    {"copy_runs",
     {sizeof(Task), sizeof(u64), sizeof(RunsWords)},
     [](void **list) { copy_runs(argument<Task>(list[0]), argument<u64>(list[1]), argument<RunsWords>(list[2])); },
     survey_copy_runs},
    {"copy_tiles", {sizeof(Tile)}, [](void **list) { copy_tiles(argument<Tile>(list[0])); }, survey_copy_tiles},
    {"put_value",
     {sizeof(u64), sizeof(u32), sizeof(Value)},
     [](void **list) { put_value(argument<u64>(list[0]), argument<u32>(list[1]), argument<Value>(list[2])); },
     [](Survey &survey, void **list) {
         survey.variants.insert("put_value");
         survey.add_table(argument<u64>(list[0]), survey.stored_bytes = argument<u32>(list[1]));
     }},
};

// Of an allocation that holds any of the `pieces`, only those stay allowed. The others are staging memory.
static void narrow_to(std::vector<Range> pieces) {
    std::sort(pieces.begin(), pieces.end(), [](Range one, Range other) { return one.start < other.start; });
    std::vector<Range> allowed;
    for (Range allocation : now.allowed) {
        size_t before = allowed.size();
        for (Range piece : pieces) {
            if (piece.start < allocation.start || piece.start >= allocation.end) continue;
            if (piece.end > allocation.end) fail("a table that leaves its allocation", piece.start);
            if (allowed.size() == before || allowed.back().end < piece.start) allowed.push_back(piece);
            allowed.back().end = std::max(allowed.back().end, piece.end);
        }
        if (allowed.size() == before) allowed.push_back(allocation);
    }
    now.allowed = allowed;
}

// Null after the last.
extern "C" const Kernel *kernel(size_t number) { return number < std::size(KERNELS) ? &KERNELS[number] : nullptr; }

// One launch at a time.
extern "C" void launch(const Kernel *kernel, const Launch *launch) {
    now.launch = *launch, now.body = kernel->body;
    now.allowed.assign(launch->allocations, launch->allocations + launch->allocation_count);
    Survey survey;
    kernel->survey(survey, launch->arguments);
    now.bytes_left = survey.stored_bytes, now.report = survey.report;
    if (launch->end_count > 0) {
        for (auto &variant : survey.variants) launch->note(variant.c_str());
        survey.tables.insert(survey.tables.end(), launch->ends, launch->ends + launch->end_count);
        narrow_to(survey.tables);
    }
    run_grid();
}

//! A copy as a list of items for `copy_runs`. The constants and the structs have twins in runs.cuh.

use bytemuck::{Pod, Zeroable, bytes_of};

use super::digits::{Digit, Divisor};
use super::{Kernel, Launch, THREADS, WORD_BYTES};
use crate::geometry::{MOST_AXES, Mapping};
use crate::violation::Side;

const ITEMS_PER_THREAD: usize = 4;
const RUN_DIGITS: usize = 16;
const RUNS_WORDS: usize = 86;
/// In place of a unit: an item is one aligned word of the destination.
const REALIGN: usize = 0;

/// From this many units in a run on, whole words save more than the run's two ragged ends cost.
const REALIGN_UNITS: usize = 32;
/// Below this unit a warp moves too little at once to fill the bus.
const BUS_UNIT_BYTES: usize = 4;

/// The items of a copy, run after run, wherever it starts.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Runs {
    /// How far the source reaches from its first run. No byte outside is read.
    src_before: u64,
    src_after: u64,
    unit_bytes: u32,
    run_bytes: u32,
    items: u32,
    rank: u32,
    unused: u32,
    per_run: Divisor,
    digits: [Digit; RUN_DIGITS],
}

/// [`Runs`] as the kernel takes it.
type RunsWords = [u64; RUNS_WORDS];

static_assertions::assert_eq_size!(Runs, RunsWords);
static_assertions::const_assert!(RUN_DIGITS >= MOST_AXES);

/// One of `parts` interleaved shares of a copy. Any number of parts gives the same bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Task {
    pub src: u64,
    pub dst: u64,
    /// Where in the table its [`Runs`] lie, or 0 for those of the launch.
    pub runs_offset: u32,
    pub runs_words: u32,
    pub part: u32,
    pub parts: u32,
}

fn realigns(mapping: &Mapping, crosses_bus: bool) -> bool {
    let unit_bytes = mapping.unit_bytes(WORD_BYTES);
    let enough = if crosses_bus { BUS_UNIT_BYTES } else { WORD_BYTES };
    unit_bytes < enough && mapping.run_bytes / unit_bytes >= REALIGN_UNITS
}

/// Whether the kernel would reach an end on the `host` that has no gaps in pieces that fill the bus. Realigned reads
/// do; realigned writes are ragged at each end of a run.
pub(crate) fn fills_bus(mapping: &Mapping, host: Side) -> bool {
    mapping.unit_bytes(WORD_BYTES) >= BUS_UNIT_BYTES || host == Side::Source && realigns(mapping, true)
}

impl Runs {
    /// They suit the same copy at any addresses that are as well aligned. It is of at most `LAUNCH_BYTES`.
    pub fn new(mapping: &Mapping, crosses_bus: bool) -> Self {
        let (unit_bytes, per_run) = if realigns(mapping, crosses_bus) {
            let most_lead = WORD_BYTES - mapping.alignment(Side::Destination, WORD_BYTES);
            (REALIGN, (most_lead + mapping.run_bytes).div_ceil(WORD_BYTES))
        } else {
            let unit_bytes = mapping.unit_bytes(WORD_BYTES);
            (unit_bytes, mapping.run_bytes / unit_bytes)
        };
        let src = mapping.span(Side::Source);
        let mut runs = Self {
            src_before: (mapping.starts[0] - src.start) as u64,
            src_after: (src.end - mapping.starts[0]) as u64,
            unit_bytes: unit_bytes as u32,
            run_bytes: mapping.run_bytes as u32,
            items: (per_run * mapping.run_count()) as u32,
            rank: mapping.axes().len() as u32,
            per_run: Divisor::new(per_run),
            ..Self::zeroed()
        };
        for (digit, axis) in runs.digits.iter_mut().zip(mapping.axes()) {
            *digit = Digit::new(axis.length, 1, axis.strides);
        }
        runs
    }

    /// The blocks that finish the copy in one step each. Fewer take more steps.
    pub const fn blocks(&self) -> usize {
        (self.items as usize).div_ceil(THREADS * ITEMS_PER_THREAD)
    }

    /// All but the digits that are not used.
    pub fn used_bytes(&self) -> &[u8] {
        &bytes_of(self)[..size_of::<Self>() - size_of_val(&self.digits[self.rank as usize..])]
    }

    /// The first of `parts` shares of the copy at these `starts`.
    pub fn task(&self, starts: [usize; 2], parts: usize) -> Task {
        let ([src, dst], runs_words) = (starts.map(|start| start as u64), self.used_bytes().len() as u32 / 8);
        Task { src, dst, runs_offset: 0, runs_words, part: 0, parts: parts as u32 }
    }

    /// The blocks share `task`, unless there is a `table` with one for each.
    pub fn launch<R>(&self, task: Task, table: usize, blocks: usize, issue: impl FnOnce(Launch) -> R) -> R {
        let arguments = &[bytes_of(&task), bytes_of(&table), bytes_of(self)];
        issue(Launch { kernel: Kernel::Runs, blocks, shared_bytes: 0, arguments })
    }
}

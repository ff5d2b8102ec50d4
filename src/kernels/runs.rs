//! A copy as a list of items for `copy_units` and `copy_runs`. The constants and the structs have twins in runs.cuh.

use bytemuck::{Pod, Zeroable, bytes_of};

use super::digits::{Digit, Divisor};
use super::report;
use super::{Kernel, Launch, THREADS, WORD_BYTES};
use crate::geometry::{MOST_AXES, Mapping, Pick, Selection};
use crate::violation::Side;

const ITEMS_PER_THREAD: usize = 4;
const RUN_DIGITS: usize = 17;
const RUNS_WORDS: usize = 106;
/// `copy_units` takes only the start of [`Runs`], since a launch pays for each byte of its arguments.
const SHORT_WORDS: usize = 46;
/// In place of a unit: an item is one aligned word of the destination.
const REALIGN: usize = 0;

/// From this many units in a run on, whole words save more than the run's two ragged ends cost.
const REALIGN_UNITS: usize = 32;
/// Below this unit a warp moves too little at once to fill the bus.
const BUS_UNIT_BYTES: usize = 4;

/// How a run's number leads to a place in a list, whose index there adds to its address on one side.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Lookup {
    /// 0 if the side has none.
    list: u64,
    limit: u64,
    stride: i64,
    /// The runs that follow each other at one place.
    inner: Divisor,
    length: Divisor,
    /// These two are for a report.
    first: u32,
    tag: u32,
}

/// The items of a copy, run after run, wherever it starts.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Runs {
    /// How far the source reaches from where it starts. No byte outside is read.
    src_before: u64,
    src_after: u64,
    /// Where a bad index is reported.
    report: u64,
    unit_bytes: u32,
    run_bytes: u32,
    items: u32,
    rank: u32,
    unused: u32,
    per_run: Divisor,
    lookups: [Lookup; 2],
    digits: [Digit; RUN_DIGITS],
}

/// [`Runs`] as the kernel takes it.
type RunsWords = [u64; RUNS_WORDS];

static_assertions::assert_eq_size!(Runs, RunsWords);
// The members of a batch are one more axis.
static_assertions::const_assert!(RUN_DIGITS > MOST_AXES);

/// One of `parts` interleaved shares of a copy. Any number of parts gives the same bytes.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Task {
    pub src: u64,
    pub dst: u64,
    /// Where in the table its [`Runs`] lie, or 0 for those of the launch.
    pub runs_offset: u32,
    /// The number of the task that its block takes next, or 0.
    pub next: u32,
    pub runs_words: u16,
    pub part: u16,
    pub parts: u16,
    pub unused: u16,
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
    pub fn new(copy: &Selection, crosses_bus: bool, report: usize) -> Self {
        let each = &copy.least_aligned(WORD_BYTES);
        let src = copy.span(Side::Source);
        let (unit_bytes, per_run) = if realigns(each, crosses_bus) {
            let most_lead = WORD_BYTES - each.alignment(Side::Destination, WORD_BYTES);
            (REALIGN, (most_lead + each.run_bytes).div_ceil(WORD_BYTES))
        } else {
            let unit_bytes = each.unit_bytes(WORD_BYTES);
            (unit_bytes, each.run_bytes / unit_bytes)
        };
        let mut runs = Self {
            src_before: copy.each.starts[0].wrapping_sub(src.start) as u64,
            src_after: src.end.wrapping_sub(copy.each.starts[0]) as u64,
            report: report as u64,
            unit_bytes: unit_bytes as u32,
            run_bytes: each.run_bytes as u32,
            items: per_run as u32,
            per_run: Divisor::new(per_run),
            ..Self::zeroed()
        };
        // A pick takes its place in the destination's order, unless its lists hold offsets, which say nothing of that.
        let step =
            |pick: &Pick| Some(pick.axis.strides[1].unsigned_abs()).filter(|&step| step >= each.run_bytes);
        let mut picks = copy.picks;
        picks.sort_unstable_by_key(|pick| pick.as_ref().and_then(step).unwrap_or(usize::MAX));
        for &axis in each.axes() {
            let is_inside =
                |pick: &mut Pick| step(pick).is_some_and(|step| step < axis.strides[1].unsigned_abs());
            picks.iter_mut().filter_map(|pick| pick.take_if(is_inside)).for_each(|pick| runs.push(&pick));
            runs.push(&Pick { axis, lists: [None; 2] });
        }
        picks.iter().flatten().for_each(|pick| runs.push(pick));
        runs
    }

    #[inline]
    fn push(&mut self, Pick { axis, lists }: &Pick) {
        let mut digit = Digit::new(axis.length, 1, axis.strides);
        for (side, list) in lists.iter().enumerate().filter_map(|(side, list)| Some((side, list.as_ref()?))) {
            self.lookups[side] = Lookup {
                list: list.address as u64,
                limit: list.limit(),
                stride: std::mem::take(&mut digit.strides[side]),
                inner: Divisor::new((self.items / self.per_run.count) as usize),
                length: digit.divisor,
                first: list.first as u32,
                tag: report::tag(side, list),
            };
        }
        self.digits[self.rank as usize] = digit;
        (self.rank, self.items) = (self.rank + 1, self.items * axis.length as u32);
    }

    /// The blocks of so many `threads` that finish the copy in one step each. Fewer take more steps.
    pub const fn steps(&self, threads: usize) -> usize {
        (self.items as usize).div_ceil(threads * ITEMS_PER_THREAD)
    }

    /// All but the digits that are not used.
    pub fn used_bytes(&self) -> &[u8] {
        &bytes_of(self)[..size_of::<Self>() - size_of_val(&self.digits[self.rank as usize..])]
    }

    /// The whole copy at these `starts`.
    pub fn task(&self, starts: [usize; 2]) -> Task {
        let [src, dst] = starts.map(|start| start as u64);
        let runs_words = self.used_bytes().len() as u16 / 8;
        Task { src, dst, runs_words, ..Task::zeroed() }
    }

    /// The blocks share `task`, unless there is a `table` with one for each.
    pub fn launch<R>(
        &self,
        task: Task,
        table: usize,
        [blocks, threads]: [usize; 2],
        issue: impl FnOnce(Launch) -> R,
    ) -> R {
        let arguments = &[bytes_of(&task), bytes_of(&table), bytes_of(self)];
        let is_plain = table == 0
            && self.unit_bytes as usize != REALIGN
            && [blocks, threads] == [self.steps(THREADS), THREADS];
        let kernel =
            if is_plain && self.used_bytes().len() <= 8 * SHORT_WORDS { Kernel::Units } else { Kernel::Runs };
        issue(Launch { kernel, blocks, threads, shared_bytes: 0, arguments })
    }
}

/// The sizes of the arguments of `copy_runs`.
#[cfg(feature = "host")]
pub(crate) const RUNS_ARGUMENT_BYTES: [usize; 3] =
    [size_of::<Task>(), size_of::<usize>(), size_of::<RunsWords>()];

/// What a launch of `copy_runs` with no table does, as a plain loop. The host back end has no other way to read indices when
/// a copy runs.
///
/// # Safety
/// The host may touch all that the launch would.
#[cfg(feature = "host")]
pub(crate) unsafe fn copy_runs_on_host(arguments: &[Vec<u8>]) {
    use std::ptr::{with_exposed_provenance as at, with_exposed_provenance_mut as at_mut};

    let task: Task = bytemuck::pod_read_unaligned(&arguments[0]);
    let runs: Runs = bytemuck::pod_read_unaligned(&arguments[2]);
    for run in 0..runs.items / runs.per_run.count {
        let offsets = super::digits::locate(&runs.digits[..runs.rank as usize], run);
        // SAFETY: the place is in the list, and the report is the launch's to write.
        let [src, dst] = [(0, task.src), (1, task.dst)].map(|(side, start)| unsafe {
            let Lookup { list, limit, stride, inner, length, first, tag } = runs.lookups[side];
            let address = start.wrapping_add_signed(offsets[side]);
            if list == 0 {
                return Some(address);
            }
            let place = run / inner.count % length.count;
            let index = match tag & report::WIDE_INDEX {
                0 => at::<u32>(list as usize).add(place as usize).read().into(),
                _ => at::<u64>(list as usize).add(place as usize).read(),
            };
            if index >= limit {
                report::write(runs.report as usize, index, first + place, tag);
            }
            (index < limit).then(|| address.wrapping_add(index.wrapping_mul(stride as u64)))
        });
        if let Some((src, dst)) = src.zip(dst) {
            // SAFETY: the run lies in both ends.
            unsafe { std::ptr::copy(at::<u8>(src as usize), at_mut(dst as usize), runs.run_bytes as usize) };
        }
    }
}

//! The kernels of copy.cu, and the launches that carry out a copy. Nothing here calls the driver.
//!
//! `copy_units` moves each piece straight to its place, which suits long runs and small copies. `copy_runs` does that for a
//! whole table of copies, and can realign runs. `copy_tiles` goes through shared memory, so that both ends are read and
//! written in their own order.

mod bus;
mod digits;
mod report;
mod runs;
mod table;
mod tile;

use std::ffi::CStr;

use bytemuck::{Pod, Zeroable, bytes_of};

pub(crate) use bus::Crossing;
pub(crate) use report::{BadIndex, REPORT_BYTES, has_report, report, take_report};
use runs::Runs;
pub(crate) use runs::fills_bus;
#[cfg(feature = "host")]
pub(crate) use runs::{RUNS_ARGUMENT_BYTES, copy_runs_on_host};
pub(crate) use table::{Copies, Table};
use tile::Tile;

use crate::geometry::{Mapping, Selection};
use crate::violation::Side;

pub(crate) const PTX: &str = concat!(include_str!("copy.ptx"), "\0");
pub(crate) const WITNESS: &CStr = c"witness";

const THREADS: usize = 256;
/// In a block of `copy_runs`. So many fill a multiprocessor.
const MOST_THREADS: usize = 1024;
/// The widest load and store.
pub(crate) const WORD_BYTES: usize = 16;
pub(crate) const VALUE_BYTES: usize = 4000;

/// One launch writes no more, so that it can count in 32 bits. Its addresses have 64.
const LAUNCH_BYTES: usize = 1 << 30;
/// Runs of this size use the memory well as they are.
const LONG_RUN_BYTES: usize = 128;
/// With fewer pieces than this for each multiprocessor, a copy is over before tiles would repay their set-up.
const TILED_UNITS_EACH: usize = 8 << 10;
/// A device with more multiprocessors counts as having so many.
const MOST_MULTIPROCESSORS: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernel {
    Runs,
    Tiles,
    Put,
    Units,
}

impl Kernel {
    /// In the order of the variants.
    pub const NAMES: [&CStr; 4] = [c"copy_runs", c"copy_tiles", c"put_value", c"copy_units"];
}

pub(crate) struct Launch<'a> {
    pub kernel: Kernel,
    pub blocks: usize,
    pub threads: usize,
    pub shared_bytes: usize,
    pub arguments: &'a [&'a [u8]],
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Value {
    bytes: [u8; VALUE_BYTES],
}

fn keeps_order(mapping: &Mapping) -> bool {
    mapping.axes().is_sorted_by_key(|axis| axis.strides[0].unsigned_abs())
}

/// Whether `copy_runs` would touch memory in pieces that are too small.
fn wants_tiles(mapping: &Mapping, multiprocessors: usize) -> bool {
    let unit_bytes = mapping.unit_bytes(WORD_BYTES);
    let long_run_bytes = match unit_bytes {
        WORD_BYTES => LONG_RUN_BYTES,
        // Tiles are the faster way to realign such units, however long the runs.
        4.. => usize::MAX,
        _ => 2 * LONG_RUN_BYTES,
    };
    mapping.run_bytes < long_run_bytes
        && mapping.bytes(Side::Destination) / unit_bytes
            >= TILED_UNITS_EACH * multiprocessors.min(MOST_MULTIPROCESSORS)
        && !(unit_bytes >= WORD_BYTES && keeps_order(mapping))
}

/// Whether `copy_runs` would take several times as long as `copy_tiles`.
pub(crate) fn needs_tiles(mapping: &Mapping) -> bool {
    wants_tiles(mapping, MOST_MULTIPROCESSORS)
        && mapping.run_bytes < LONG_RUN_BYTES
        && (mapping.unit_bytes(WORD_BYTES) < 4 || !keeps_order(mapping))
}

/// Has `issue` make the launches of a copy, one for each GiB. They write only the destination's elements, and read
/// only within the source's span.
pub(crate) fn copy<E>(
    mapping: &Mapping,
    crossing: Crossing,
    multiprocessors: usize,
    mut issue: impl FnMut(Launch) -> Result<(), E>,
) -> Result<(), E> {
    Selection::from(*mapping).try_for_each_part(LAUNCH_BYTES, &mut |part| {
        // Within the device, or with both ends across the bus.
        let is_tiled =
            crossing.is_on_host[0] == crossing.is_on_host[1] && wants_tiles(&part.each, multiprocessors);
        let Some((tile, shared_bytes)) = is_tiled.then(|| Tile::new(&part.each, multiprocessors)).flatten()
        else {
            return select(part, crossing, 0, &mut issue);
        };
        let blocks = tile.count().min(if crossing.crosses_bus() { bus::MOST_BLOCKS } else { usize::MAX });
        issue(Launch {
            kernel: Kernel::Tiles,
            blocks,
            threads: THREADS,
            shared_bytes,
            arguments: &[bytes_of(&tile)],
        })
    })
}

/// [`copy`] for a selection, whose bad indices go to the `report` at this address.
pub(crate) fn select<E>(
    copy: &Selection,
    crossing: Crossing,
    report: usize,
    mut issue: impl FnMut(Launch) -> Result<(), E>,
) -> Result<(), E> {
    let crosses_bus = crossing.crosses_bus();
    copy.try_for_each_part(LAUNCH_BYTES, &mut |part| {
        let runs = Runs::new(part, crosses_bus, report);
        let mut threads = THREADS;
        let mut blocks = runs.steps(threads);
        if crosses_bus && blocks > bus::MOST_BLOCKS {
            [blocks, threads] = crossing.grid(part, part.bytes());
            blocks = blocks.min(runs.steps(threads));
        }
        runs.launch(runs.task(part.each.starts), 0, [blocks, threads], &mut issue)
    })
}

/// Has `issue` make launches that write `bytes` at `dst`. They travel in the arguments, so they need not last.
pub(crate) fn put<E>(
    dst: usize,
    bytes: &[u8],
    mut issue: impl FnMut(Launch) -> Result<(), E>,
) -> Result<(), E> {
    (dst..).step_by(VALUE_BYTES).zip(bytes.chunks(VALUE_BYTES)).try_for_each(|(dst, part)| {
        let mut value = Value::zeroed();
        let count = part.len() as u32;
        value.bytes[..part.len()].copy_from_slice(part);
        let arguments = &[bytes_of(&dst), bytes_of(&count), bytes_of(&value)];
        issue(Launch {
            kernel: Kernel::Put,
            blocks: part.len().div_ceil(THREADS),
            threads: THREADS,
            shared_bytes: 0,
            arguments,
        })
    })
}

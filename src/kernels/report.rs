//! The word of pinned memory in which a kernel reports an index that is out of range. The constant has a twin in runs.cuh.
//!
//! It holds the index's bits, its place in its list, and a tag that is not 0.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::geometry::{IndexType, List};
use crate::violation::Side;

pub(crate) const REPORT_BYTES: usize = 16;

/// A tag has the index's type in its two lowest bits, then the side and a 1, and then the axis's length if that fits.
pub(super) const WIDE_INDEX: u32 = 2;
const IS_DESTINATION: u32 = 4;
const IS_SET: u32 = 8;
const LENGTH_SHIFT: u32 = 4;

static_assertions::const_assert!(IndexType::U64 as u32 == WIDE_INDEX && IndexType::I32 as u32 == 1);

pub(super) fn tag(side: usize, list: &List) -> u32 {
    let length = u32::try_from(list.bound).ok().and_then(|length| length.checked_mul(1 << LENGTH_SHIFT));
    list.index as u32 | (side as u32 * IS_DESTINATION) | IS_SET | length.unwrap_or(0)
}

pub(crate) struct BadIndex {
    pub side: Side,
    pub place: usize,
    pub value: i128,
    pub length: Option<usize>,
}

/// # Safety
/// The report at `address` is alive for as long as the result.
unsafe fn halves<'a>(address: usize) -> &'a [AtomicU64; 2] {
    // SAFETY: it is aligned, and the host touches it only through here.
    unsafe { &*std::ptr::with_exposed_provenance(address) }
}

/// # Safety
/// The report at `address` is alive.
pub(super) unsafe fn write(address: usize, bits: u64, place: u32, tag: u32) {
    // SAFETY: the report at `address` is alive.
    let [value, rest] = unsafe { halves(address) };
    value.store(bits, SeqCst);
    rest.store(u64::from(tag) << 32 | u64::from(place), SeqCst);
}

/// Reports the index with these `bits`, as a kernel would.
///
/// # Safety
/// The report at `address` is alive.
pub(crate) unsafe fn report(address: usize, side: Side, list: &List, place: usize, bits: u64) {
    // SAFETY: the report at `address` is alive.
    unsafe { write(address, bits, (list.first + place) as u32, tag(side as usize, list)) };
}

/// # Safety
/// The report at `address` is alive.
pub(crate) unsafe fn has_report(address: usize) -> bool {
    // SAFETY: the report at `address` is alive.
    (unsafe { halves(address) })[1].load(SeqCst) != 0
}

/// Reads a report, and clears it.
///
/// # Safety
/// The report at `address` is alive.
pub(crate) unsafe fn take_report(address: usize) -> Option<BadIndex> {
    // SAFETY: the report at `address` is alive.
    let [value, rest] = unsafe { halves(address) };
    let mut bits = 0;
    // A later kernel may write between the two loads, and then both are read again.
    let read = |rest| {
        bits = value.load(SeqCst);
        (rest != 0).then_some(0)
    };
    let rest = rest.fetch_update(SeqCst, SeqCst, read).ok()?;
    let tag = (rest >> 32) as u32;
    Some(BadIndex {
        side: if tag & IS_DESTINATION == 0 { Side::Source } else { Side::Destination },
        place: rest as u32 as usize,
        value: IndexType::ALL[tag as usize % 4].value(bits),
        length: Some((tag >> LENGTH_SHIFT) as usize).filter(|&length| length > 0),
    })
}

//! The members of a batch that the kernels reach, and copies with indices, in one launch.

use super::kernel::{crossing, issue, loaded};
use super::values::with_bytes_on_device;
use crate::geometry::{CopyAxis, IndexType, List, Pick, Selection};
use crate::kernels::{self, Copies, Table, WORD_BYTES};
use crate::raw::HostPtr;
use crate::runtime::context::IfOwn;
use crate::runtime::copy::indexed::IndexedMove;
use crate::runtime::copy::moves::Members;
use crate::runtime::copy::plan;
use crate::runtime::copy::staging::StagingBuffer;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;

const IN_PLACE: &[[usize; 2]] = &[[0; 2]];

/// The lists that the host has, one after the other, on their way to the device.
#[derive(Default)]
struct HostLists {
    bytes: Vec<u8>,
    /// For each side: the address and the size of the latest slice, and its offset here. The layers of a model share theirs.
    latest: [((usize, usize), usize); 2],
}

impl HostLists {
    fn push(&mut self, bytes: &[u8]) -> usize {
        let offset = self.bytes.len().next_multiple_of(size_of::<u64>());
        self.bytes.resize(offset, 0);
        self.bytes.extend(bytes);
        offset
    }

    /// The selection, with offsets here in place of the addresses of its slices.
    ///
    /// # Safety
    /// Those are borrowed.
    unsafe fn of_selection(&mut self, mut selection: Selection) -> Selection {
        for (side, list, length) in selection.lists_mut().filter(|(_, list, _)| list.is_checked) {
            let slice = (list.address, length * list.index.bytes());
            if self.latest[side].0 != slice {
                // SAFETY: a checked list lies in a slice that is borrowed.
                self.latest[side] = (
                    slice,
                    self.push(unsafe { std::slice::from_raw_parts(HostPtr(slice.0).as_ptr(), slice.1) }),
                );
            }
            list.address = self.latest[side].1;
        }
        selection
    }

    /// The members as a selection, whose indices count from the lowest of them in steps of their alignment.
    fn of_members(&mut self, members: &Members) -> Selection {
        let mut each = members.like.mapping;
        let mut axis = CopyAxis { length: members.shifts.len(), strides: [0; 2] };
        let lists = [0, 1].map(|side| {
            let starts = || members.starts().map(|starts| starts[side]);
            let (least, most) =
                starts().fold((usize::MAX, 0), |(least, most), start| (least.min(start), most.max(start)));
            let shift = starts().fold(WORD_BYTES, |bits, start| bits | (start - least)).trailing_zeros();
            let indices = Vec::from_iter(starts().map(|start| (start - least) as u64 >> shift));
            (each.starts[side], axis.strides[side]) = (least, 1 << shift);
            let address = self.push(bytemuck::cast_slice(&indices));
            let bound = ((most - least) >> shift) + 1;
            Some(List { address, index: IndexType::U64, bound, first: 0, is_checked: true })
        });
        Selection { each, picks: [Some(Pick { axis, lists }), None] }
    }
}

/// Queues copies in one launch, or in as few as the size of a staging buffer allows. They may be the call's last steps.
pub unsafe fn copy_all(
    call: &Call,
    all: &[&Members],
    indexed: &[&IndexedMove],
    is_last: bool,
) -> Result<(), Error> {
    let mut lists = HostLists::default();
    let mut kinds = Vec::with_capacity(all.len() + indexed.len());
    for members in all {
        let crossing = crossing(call, &members.like.ends);
        kinds.push(match plan::lists_members(members) {
            true => (lists.of_members(members), IN_PLACE, crossing),
            false => (members.like.mapping.into(), &*members.shifts, crossing),
        });
    }
    let shifts = Vec::from_iter(indexed.iter().map(|indexed| Vec::from_iter(indexed.shifts())));
    for (indexed, shifts) in indexed.iter().zip(&shifts) {
        // SAFETY: the slices are borrowed for the call.
        let like = unsafe { lists.of_selection(indexed.selection) };
        kinds.push((like, shifts, crossing(call, &indexed.ends)));
    }
    let report =
        if indexed.iter().all(|indexed| indexed.selection.is_checked()) { 0 } else { call.report()? };
    with_bytes_on_device(call, &lists.bytes, |base| {
        let all_lists = kinds.iter_mut().flat_map(|(like, ..)| like.lists_mut());
        all_lists.filter(|(_, list, _)| list.is_checked).for_each(|(_, list, _)| list.address += base);
        let all = Vec::from_iter(kinds.iter().map(|&(ref like, shifts, crossing)| Copies {
            like,
            shifts,
            crossing,
        }));
        let needs_table = all.len() > 1 || all.iter().any(|copies| copies.shifts != IN_PLACE);
        // SAFETY: the ends, the lists and the report last. Without kernels, all the copies are indexed ones.
        unsafe {
            if needs_table && call.context().copy_resources().kernels().is_some() {
                return launch_table(call, &all, report, is_last);
            }
            let mut each =
                all.iter().flat_map(|copies| copies.shifts.iter().map(move |&shift| (copies, shift)));
            each.try_for_each(|(copies, shift)| {
                kernels::select(&copies.like.shifted(shift), copies.crossing, report, |launch| {
                    issue(call, launch)
                })
            })
        }
    })
}

unsafe fn launch_table(call: &Call, all: &[Copies], report: usize, is_last: bool) -> Result<(), Error> {
    let staging = &call.context().copy_resources().pinned;
    let most_bytes = if call.is_recorded() { usize::MAX } else { staging.buffer_bytes };
    // SAFETY: the ends last. Each table fits a buffer that is ours alone, and stays as it is until its launch has finished.
    Table::for_each(all, (loaded(call)?.multiprocessors, report), most_bytes, |table| unsafe {
        let [first, second] = table.pieces();
        let launch = |address| table.launch(address, |launch| issue(call, launch));
        let buffer = call
            .context()
            .limits()
            .unified_addressing
            .then(|| StagingBuffer::take(staging, call, IfOwn::GiveUp));
        let Some(mut buffer) = buffer.transpose()?.flatten() else {
            return with_bytes_on_device(call, &[first, second].concat(), launch);
        };
        let place = HostPtr(buffer.for_host().base).as_ptr::<u8>();
        place.copy_from_nonoverlapping(first.as_ptr(), first.len());
        place.add(first.len()).copy_from_nonoverlapping(second.as_ptr(), second.len());
        launch(buffer.for_device().base)?;
        if is_last && call.is_blocking() { buffer.wait_for_call() } else { buffer.record() }
    })
}

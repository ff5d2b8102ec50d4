//! Copies with indices.

use super::{driver, run, run_with_lists};
use crate::geometry::{Mapping, Pitched, Selection};
use crate::kernels;
use crate::runtime::copy::indexed::IndexedMove;
use crate::runtime::copy::moves::{Members, Move, Scratch};
use crate::runtime::copy::plan::{self, Role, Selecting};
use crate::runtime::copy::staging;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;
use crate::violation::Side;

/// Queues the `indexed` copies, and `all` the others of their batch. Each list lies in the work's uses, or in a slice that is
/// borrowed for the call.
pub unsafe fn copy(call: &Call, all: &[Members], indexed: &[IndexedMove], role: Role) -> Result<(), Error> {
    let ways = indexed
        .iter()
        .map(|indexed| plan::selecting(indexed, call.context(), call.is_blocking(), || call.backlog()));
    let mut launched = Vec::with_capacity(indexed.len());
    let mut listed = Vec::new();
    // SAFETY: the ends and the lists last, and each copy goes the way that has been planned for it.
    unsafe {
        for (way, indexed) in ways.collect::<Result<Vec<_>, _>>()?.into_iter().zip(indexed) {
            if way == Selecting::Launch {
                launched.push(indexed);
                continue;
            }
            for indexed in indexed.iter() {
                match way {
                    Selecting::StageOnDevice(side) => staged_on_device(call, &indexed, side)?,
                    _ if indexed.selection.is_checked() => listed.extend(indexed.checked_members()),
                    _ => listed.extend(download_lists(call, &indexed)?),
                }
            }
        }
        run_with_lists(call, &Vec::from_iter(all.iter().chain(&listed)), &launched, role)
    }
}

/// Carries out the copy with device memory in place of the end on one `side`.
unsafe fn staged_on_device(call: &Call, indexed: &IndexedMove, side: Side) -> Result<(), Error> {
    let selection = &indexed.selection;
    let far = side as usize;
    let is_whole = selection.list(side).is_some_and(|list| !list.is_checked);
    let most_bytes =
        if is_whole { usize::MAX } else { call.context().copy_resources().on_device.buffer_bytes };
    // What no index leads to, or a bad one, must come back as it was.
    let is_read = side == Side::Source || !selection.is_checked();
    selection.try_for_each_part(most_bytes, &mut |part| {
        // SAFETY: the ends last, and the scratch memory is filled before it is read.
        staging::whole_on_device(call, part.staged(side, 0)[1].bytes(), |scratch| unsafe {
            let [selection, filling] = part.staged(side, scratch.base);
            let mut near = *indexed;
            (near.selection, near.ends[far], near.reach[far], near.may_meet) =
                (selection, scratch.region(), scratch.reach, false);
            let step = |selection: Selection, far: Side| {
                let ends = far.pair(indexed.ends[side as usize], scratch.region());
                let step = IndexedMove {
                    selection,
                    ends,
                    reach: far.pair(indexed.reach[side as usize], scratch.reach),
                    lists: [None; 2],
                    ..near
                };
                if selection.picks().next().is_some() {
                    copy(call, &[], &[step], Role::Step)
                } else {
                    run(call, &step.each(), Role::Step)
                }
            };
            if is_read {
                step(filling, Side::Source)?;
            }
            copy(call, &[], &[near], Role::Step)?;
            if side == Side::Destination { step(filling.backwards(), Side::Destination) } else { Ok(()) }
        })
    })
}

/// Waits for the lists, and gives the members that they name. If one might touch what another writes, they are queued here
/// instead, one after the other.
unsafe fn download_lists<'a>(call: &Call, indexed: &IndexedMove<'a>) -> Result<Option<Members<'a>>, Error> {
    let mut on_host = *indexed;
    let mut lists = [Vec::new(), Vec::new()];
    let report = call.report()?;
    for (side, list, length) in on_host.selection.lists_mut() {
        let Some(memory) = indexed.lists[side] else { continue };
        lists[side] = vec![0; length * list.index.bytes()];
        let heap = Scratch::heap(&mut lists[side]);
        let mapping = Mapping::of_boxes([list.address, heap.base], [&Pitched::of_bytes(heap.bytes); 2]);
        // SAFETY: the list is among the uses, and the heap's bytes are ours alone.
        call.run_and_wait(|step| unsafe {
            driver::copy(step, &Move::new(mapping, [memory, heap.region()]), false)
        })?;
        list.address = heap.base;
    }
    // SAFETY: the lists are on the host now, and the report lasts as long as the call.
    let members = unsafe {
        on_host.members(|side, list, place, bits| kernels::report(report, side, list, place, bits))
    };
    let Some(members) = members else { return Ok(None) };
    let mut written = Vec::from_iter(members.shifts.iter().map(|shift| shift[1]));
    written.sort_unstable();
    let is_read = |shift: &[usize; 2]| indexed.may_meet && written.binary_search(&shift[0]).is_ok();
    if written.is_sorted_by(|one, next| one < next) && !members.shifts.iter().any(is_read) {
        return Ok(Some(members));
    }
    for mut member in members
        .iter()
        .filter(|member| member.mapping.starts[0] != member.mapping.starts[1] || !indexed.may_meet)
    {
        member.look_up_slices(call.context(), call.has_borrows())?;
        // SAFETY: the ends last, and two positions of a destination share no byte.
        unsafe { run(call, &member, Role::Member)? };
    }
    Ok(None)
}

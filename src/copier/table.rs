//! Many copies in one launch, from a table of tasks in a pinned staging buffer.

use std::mem;

use bytemuck::Pod;

use super::kernels::{Kernels, LISTED_MEMBERS, Shape, Task};
use super::staging::{IfOwn, Staging};
use crate::raw::HostPtr;
use crate::runtime::error::Error;
use crate::runtime::memory::kind;
use crate::runtime::submit::{Call, Group};
use crate::violation::Violation;

/// Enough blocks to fill a device, which bounds one member's part of the table.
const MOST_PARTS: usize = 2048;

/// A shape for addresses that have all the low bits of the real ones suits every member.
fn shape_of(group: &Group) -> Result<Shape, Violation> {
    let bits = group.addresses.iter().fold([0; 2], |bits, pair| [bits[0] | pair[0], bits[1] | pair[1]]);
    let like = group.like.merged()?.at(bits);
    Ok(Shape::of(like.src(), like.dst()))
}

/// Queues the members in as few launches as the size of a staging buffer allows. While no buffer is idle, the
/// addresses go in the launches' own arguments. They may be the last steps of a call that `is_awaited`.
///
/// # Safety
/// The kernel route carries each member, as [`Kernels::copy`] demands.
pub(super) unsafe fn launch<'l, 'a: 'l>(
    kernels: &Kernels,
    staging: &Staging<kind::Pinned>,
    call: &Call,
    groups: impl Iterator<Item = Group<'l, 'a>>,
    is_awaited: bool,
) -> Result<(), Error> {
    let runs: Vec<_> =
        groups.map(|group| Ok((shape_of(&group)?, group.addresses))).collect::<Result<_, Violation>>()?;
    let room = (staging.buffer_bytes - size_of::<Shape>()) / size_of::<Task>();
    let parts = |shape: &Shape| shape.blocks().min(MOST_PARTS).min(room);
    let Some(&(usual, _)) = runs.iter().max_by_key(|(_, members)| members.len()) else { return Ok(()) };
    let mut runs = runs.iter().copied();
    let mut current = runs.next();
    while let Some((shape, members)) = current {
        let Some(mut lease) = staging.take(call, IfOwn::GiveUp)? else {
            for list in members.chunks(LISTED_MEMBERS) {
                // SAFETY: the caller's promise.
                unsafe { kernels.copy_list(call, list.iter().copied(), shape, parts(&shape))? };
            }
            current = runs.next();
            continue;
        };
        // SAFETY: the buffer is idle, initialised, and this lease's alone.
        let free = unsafe {
            std::slice::from_raw_parts_mut(HostPtr(lease.for_host().base).as_ptr(), staging.buffer_bytes)
        };
        let mut table = Table { free, tasks: 0, usual };
        while let Some((shape, members)) = &mut current {
            let fitted = table.push(shape, members.iter().copied(), parts(shape));
            *members = &members[fitted..];
            if !members.is_empty() {
                break;
            }
            current = runs.next();
        }
        let tasks = table.tasks;
        // SAFETY: the caller's promise, the buffer starts with that many tasks, and the lease keeps it so.
        unsafe { kernels.copy_tasks(call, lease.for_device().base, tasks, usual)? };
        if is_awaited && current.is_none() {
            lease.wait_for_call()?
        } else {
            lease.record()?
        };
    }
    Ok(())
}

/// Tasks fill a buffer from its start, and shapes from its end.
struct Table<'a> {
    free: &'a mut [u8],
    tasks: usize,
    usual: Shape,
}

impl Table<'_> {
    /// Adds as many of the members as fit, in `parts` tasks each, and says how many that is.
    fn push(
        &mut self,
        shape: &Shape,
        members: impl ExactSizeIterator<Item = [usize; 2]>,
        parts: usize,
    ) -> usize {
        let Some(room) = self.free.len().checked_sub(size_of::<Shape>()) else { return 0 };
        let (free, place) = mem::take(&mut self.free).split_at_mut(room);
        write(place, shape);
        let shape = if *shape == self.usual { 0 } else { place.as_ptr().addr() };
        let each = parts * size_of::<Task>();
        let fitted = members.len().min(room / each);
        let (tasks, free) = free.split_at_mut(fitted * each);
        for ([src, dst], tasks) in members.zip(tasks.chunks_exact_mut(each)) {
            for (part, place) in (0..).zip(tasks.chunks_exact_mut(size_of::<Task>())) {
                write(place, &Task { src, dst, shape, part, parts: parts as u32 });
            }
        }
        (self.free, self.tasks) = (free, self.tasks + fitted * parts);
        fitted
    }
}

#[inline]
fn write(place: &mut [u8], value: &impl Pod) {
    place.copy_from_slice(bytemuck::bytes_of(value));
}

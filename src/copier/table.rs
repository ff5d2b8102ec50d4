//! Many copies in one launch, from a table of tasks in a pinned slot.

use std::mem;

use bytemuck::Pod;

use super::kernels::{Kernels, Shape, Task};
use super::ring::Ring;
use crate::runtime::{Error, Stream};

/// Enough blocks to fill a device, which bounds one member's part of the table.
const MOST_PARTS: usize = 2048;

/// Queues the members in as few launches as the size of a slot allows. `waits` says that the caller
/// is about to wait for the stream.
///
/// # Safety
/// The kernel route carries each member, in its run's shape, and the caller enqueues their uses.
pub(super) unsafe fn launch<Member>(
    kernels: &Kernels,
    ring: &mut Ring,
    stream: &Stream,
    runs: &[(Shape, &[Member])],
    addresses: impl Fn(&Member) -> [usize; 2],
    waits: bool,
) -> Result<(), Error> {
    let room = (ring.slot_bytes() - size_of::<Shape>()) / size_of::<Task>();
    let Some(&(usual, _)) = runs.iter().max_by_key(|(_, members)| members.len()) else { return Ok(()) };
    let mut runs = runs.iter().copied();
    let mut current = runs.next();
    while current.is_some() {
        let index = ring.take()?;
        let slot = ring.slot(index);
        let mut table = Table { free: slot.settle()?, tasks: 0, usual };
        while let Some((shape, members)) = &mut current {
            let fitted =
                table.push(shape, members.iter().map(&addresses), shape.blocks().min(MOST_PARTS).min(room));
            *members = &members[fitted..];
            if !members.is_empty() {
                break;
            }
            current = runs.next();
        }
        let tasks = table.tasks;
        // SAFETY: the caller's promise, and the slot starts with that many tasks.
        unsafe { kernels.copy_tasks(stream, slot.buffer.view(), tasks, usual)? };
        if !waits {
            slot.mark(stream)?;
        }
    }
    Ok(())
}

/// Tasks fill a slot from its start, and shapes from its end.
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

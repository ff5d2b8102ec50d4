//! The routes that go through staging memory.

use std::collections::VecDeque;

use super::boxes::{chunks, merged, packed_bytes, packed_in};
use super::kernels::fills_bus;
use super::pack::{self, Packing};
use super::pool::Pool;
use super::ring::{Ring, SLOTS};
use super::{Copier, Kernels, Route};
use crate::block::Transfer;
use crate::runtime::{DeviceBuffer, Error, Stream, lock};
use crate::view::Region;

/// The smallest chunk, whose time on the bus is a few times its fixed cost.
const CHUNK_BYTES: usize = 512 << 10;
/// The chunks that a download keeps under way, beside the one that is being unpacked.
const AHEAD: usize = 3;
const _: () = assert!(AHEAD < SLOTS);
/// Up to this size, downloads find their slots still in the cores' own caches from the last time. The copy
/// engine writes such lines at half the speed of a kernel.
const CACHED_BYTES: usize = 16 << 20;

/// What the pipeline needs on the host. One copy has it at a time.
pub(super) struct HostSide {
    pub ring: Ring,
    pub pool: Pool,
}

/// The size of each chunk, from the bytes before it.
///
/// The slower of packing and crossing should never wait, so the one chunk that the faster does alone is
/// small: the first if that stage leads, and the last if it follows. Each chunk has a fixed cost, so the
/// others grow away from it.
fn schedule(host: &Region, packs_first: bool, ring: &Ring) -> impl Fn(usize) -> usize + Clone + use<> {
    let (bytes, slot) = (packed_bytes(&host.layout), ring.slot_bytes());
    let grows = packs_first != pack::is_sparse(&host.layout);
    // If the stages turn out to be equally fast, a largest chunk is done alone. This bounds that loss.
    let largest = bytes.saturating_mul(2 * CHUNK_BYTES).isqrt();
    move |done| {
        let left = bytes - done;
        // Either way, half of what lies between the chunk and the small end, on top of the smallest size.
        let size = CHUNK_BYTES + if grows { done / 2 } else { left.saturating_sub(CHUNK_BYTES) / 3 };
        let size = size.min(largest).max(CHUNK_BYTES);
        if left < size + CHUNK_BYTES / 2 { left } else { size }.min(slot)
    }
}

impl Copier {
    /// Packs each chunk of borrowed host memory while the one before it crosses the bus. The source has
    /// been read when this returns.
    ///
    /// # Safety
    /// The regions come from views that the caller holds, and the pipeline carries the copy.
    pub(super) unsafe fn upload(
        &self,
        stream: &Stream,
        transfer: &Transfer,
        waits: bool,
    ) -> Result<(), Error> {
        let HostSide { ring, pool } = &mut *lock(&self.host_side);
        let cost = pack::cost(&transfer.src.layout);
        let send = |ring: &mut Ring, (index, dst): (usize, Region), marks: bool| {
            let slot = ring.slot(index);
            // SAFETY: the slot is ours, and `dst` is a part of the caller's view.
            unsafe { self.cross(stream, &Transfer { src: packed_in(slot.region(), &dst)?, dst }, false)? };
            if marks { slot.mark(stream) } else { Ok(()) }
        };
        let mut packed = None;
        let chunks = chunks(transfer, schedule(&transfer.src, true, ring));
        // Events are for slots that are taken again before the caller's own wait.
        let marks = !waits || chunks.clone().nth(SLOTS).is_some();
        for chunk in chunks {
            let Transfer { src, dst } = chunk?;
            let index = ring.take()?;
            let slot = packed_in(ring.slot(index).region(), &src)?;
            let packing = Packing::new(&Transfer { src, dst: slot }, true)?;
            let previous = packed.replace((index, dst));
            pool.rouse(cost);
            // SAFETY: the source is borrowed, the device is done with this slot, and `send` uses another.
            unsafe { pool.run(packing, || previous.map_or(Ok(()), |chunk| send(ring, chunk, marks)))? };
        }
        packed.map_or(Ok(()), |chunk| send(ring, chunk, !waits))
    }

    /// Unpacks each chunk into borrowed host memory while the next ones cross the bus. The copy has
    /// finished when this returns.
    ///
    /// # Safety
    /// As for `upload`.
    pub(super) unsafe fn download(&self, stream: &Stream, transfer: &Transfer) -> Result<(), Error> {
        let HostSide { ring, pool } = &mut *lock(&self.host_side);
        let host = &transfer.dst.layout;
        let (cost, streams, by_kernel) =
            (pack::cost(host), pack::is_sparse(host), packed_bytes(host) <= CACHED_BYTES);
        let mut chunks = chunks(transfer, schedule(&transfer.dst, false, ring)).peekable();
        let mut fetch = |ring: &mut Ring, crossing: &mut VecDeque<_>| {
            let Some(Transfer { src, dst }) = chunks.next().transpose()? else { return Ok::<_, Error>(()) };
            let index = ring.take()?;
            let slot = ring.slot(index);
            // SAFETY: the slot is ours, and `src` is a part of the caller's view.
            unsafe {
                self.cross(stream, &Transfer { src, dst: packed_in(slot.region(), &src)? }, by_kernel)?
            };
            crossing.push_back((index, dst));
            // The last chunk ends the stream, and waiting for that is cheaper than an event.
            if chunks.peek().is_some() { slot.mark(stream) } else { Ok(()) }
        };
        let mut crossing = VecDeque::new();
        for _ in 0..AHEAD {
            fetch(ring, &mut crossing)?;
            pool.rouse(cost);
        }
        while let Some((index, dst)) = crossing.pop_front() {
            let slot = ring.slot(index);
            slot.settle()?;
            let packing = Packing::new(&Transfer { src: packed_in(slot.region(), &dst)?, dst }, streams)?;
            pool.rouse(cost);
            // SAFETY: the destination is borrowed, and the device has filled this slot. `fetch` takes
            // another, since fewer chunks are under way than there are slots.
            unsafe { pool.run(packing, || fetch(ring, &mut crossing))? };
        }
        Ok(())
    }

    /// Queues the copy between a slot and the device, `by_kernel` even where it has no gaps.
    ///
    /// # Safety
    /// The caller may use both regions, and neither is borrowed host memory.
    unsafe fn cross(&self, stream: &Stream, chunk: &Transfer, by_kernel: bool) -> Result<(), Error> {
        let chunk = merged(chunk)?;
        let forced = (by_kernel && chunk.flattened().is_some() && fills_bus(&chunk)).then_some(Route::Kernel);
        // SAFETY: the caller's promise.
        unsafe { self.take(self.planned(&chunk, forced).route(), stream, &chunk, false) }
    }
}

/// Queues a copy between the device and pinned memory, by way of packed rows in `staging`.
///
/// # Safety
/// The regions come from views that the caller holds, and the packed route carries the copy.
pub(super) unsafe fn pack_on_device(
    kernels: &Kernels,
    staging: &mut DeviceBuffer<u8>,
    stream: &Stream,
    transfer: &Transfer,
) -> Result<(), Error> {
    let staging = staging.view_mut().region();
    for chunk in chunks(transfer, |_| staging.layout.row_bytes()) {
        let Transfer { src, dst } = chunk?;
        let middle = packed_in(staging, &src)?;
        for step in [Transfer { src, dst: middle }, Transfer { src: middle, dst }] {
            let step = merged(&step)?;
            let crosses = step.src.is_on_host() || step.dst.is_on_host();
            // SAFETY: the caller's promise; the staging buffer orders its own uses across streams.
            unsafe {
                if crosses && step.flattened().is_some() {
                    stream.transfer(&step)?;
                } else {
                    kernels.copy(stream, &step)?;
                }
            }
        }
    }
    Ok(())
}

//! The route for pageable memory: threads pack or unpack pinned chunks, which cross the bus meanwhile.

use std::collections::VecDeque;

use super::Copier;
use super::boxes::{chunks, packed_in};
use super::kernels::fills_bus;
use super::pack::{self, Packing};
use super::plan::Route;
use super::staging::{IfOwn, Lease};
use crate::block::Transfer;
use crate::runtime::error::Error;
use crate::runtime::memory::kind;
use crate::runtime::submit::Call;
use crate::view::space::Unique;
use crate::view::{IntoView, Region};

/// The smallest chunk, whose time on the bus is a few times its fixed cost.
const CHUNK_BYTES: usize = 512 << 10;
/// The chunks that a download keeps under way, beside the one that is being unpacked.
const AHEAD: usize = 3;
/// Up to this size, downloads find their buffers still in the cores' own caches from the last time. The copy
/// engine writes such lines at half the speed of a kernel.
const CACHED_BYTES: usize = 16 << 20;

/// A chunk in a staging buffer, and where it is bound.
type Staged<'a> = (Lease<'a, kind::Pinned>, Region<'a>);

/// The size of each chunk, from the bytes before it.
///
/// The slower of packing and crossing should never wait, so the one chunk that the faster does alone is
/// small: the first if that stage leads, and the last if it follows. Each chunk has a fixed cost, so the
/// others grow away from it.
fn schedule(host: &Region, packs_first: bool, most: usize) -> impl Fn(usize) -> usize + Clone + use<> {
    let bytes = host.layout.packed_bytes();
    let grows = packs_first != pack::is_sparse(&host.layout);
    // If the stages turn out to be equally fast, a largest chunk is done alone. This bounds that loss.
    let largest = bytes.saturating_mul(2 * CHUNK_BYTES).isqrt();
    move |done| {
        let left = bytes - done;
        // Either way, half of what lies between the chunk and the small end, on top of the smallest size.
        let size = CHUNK_BYTES + if grows { done / 2 } else { left.saturating_sub(CHUNK_BYTES) / 3 };
        let size = size.min(largest).max(CHUNK_BYTES);
        if left < size + CHUNK_BYTES / 2 { left } else { size }.min(most)
    }
}

impl Copier {
    /// Packs each chunk of borrowed host memory while the one before it crosses the bus.
    ///
    /// # Safety
    /// As for [`Copier::take`], and the pipeline carries the copy.
    pub(super) unsafe fn upload(&self, call: &Call, transfer: &Transfer) -> Result<(), Error> {
        let (cost, may_stall) = (pack::cost(&transfer.src().layout), call.may_stall()?);
        let send = |packed: Option<Staged>| {
            let Some((mut lease, dst)) = packed else { return Ok(()) };
            // SAFETY: the buffer is leased, and `dst` is a part of the caller's view.
            unsafe { self.cross(call, &Transfer::new(packed_in(lease.for_device(), &dst)?, dst)?, false)? };
            lease.record()
        };
        let mut packed = None;
        for chunk in chunks(transfer, schedule(transfer.src(), true, self.pinned.buffer_bytes)) {
            let chunk = chunk?;
            let Some(mut lease) =
                self.pinned.take(call, if may_stall { IfOwn::GiveUp } else { IfOwn::Wait })?
            else {
                send(packed.take())?;
                // A wait for a stalled stream might never end, so the driver gets the chunk as it lies.
                // SAFETY: the caller's promise.
                unsafe { if may_stall { call.copy(&chunk)? } else { self.through_heap(call, &chunk)? } };
                continue;
            };
            let packing =
                Packing::new(&Transfer::new(*chunk.src(), packed_in(lease.for_host(), chunk.src())?)?, true)?;
            self.pool.wake_workers(cost);
            // SAFETY: the source is borrowed, the device is done with this buffer, and `send` uses another.
            unsafe { self.pool.run(packing, || send(packed.take()))? };
            packed = Some((lease, *chunk.dst()));
        }
        send(packed)
    }

    /// Unpacks each chunk into borrowed host memory while the next ones cross the bus. The copy has
    /// finished when this returns.
    ///
    /// # Safety
    /// As for `upload`.
    pub(super) unsafe fn download<'a>(
        &'a self,
        call: &'a Call,
        transfer: &Transfer<'a>,
    ) -> Result<(), Error> {
        let host = &transfer.dst().layout;
        let (cost, streams, by_kernel) =
            (pack::cost(host), pack::is_sparse(host), host.packed_bytes() <= CACHED_BYTES);
        let mut waiting = chunks(transfer, schedule(transfer.dst(), false, self.pinned.buffer_bytes))
            .collect::<Result<VecDeque<_>, _>>()?;
        // Starts the next chunk on its way, if there is one and a buffer for it.
        let fetch = |waiting: &mut VecDeque<Transfer<'a>>, crossing: &mut VecDeque<Staged<'a>>| {
            let Some(&chunk) = waiting.front() else { return Ok::<_, Error>(()) };
            let Some(mut lease) = self.pinned.take(call, IfOwn::Share)? else { return Ok(()) };
            let src = *chunk.src();
            // SAFETY: the buffer is leased, and `src` is a part of the caller's view.
            unsafe {
                self.cross(call, &Transfer::new(src, packed_in(lease.for_device(), &src)?)?, by_kernel)?
            };
            lease.record()?;
            waiting.pop_front();
            crossing.push_back((lease, *chunk.dst()));
            Ok(())
        };
        let mut crossing = VecDeque::new();
        loop {
            for _ in crossing.len()..AHEAD {
                fetch(&mut waiting, &mut crossing)?;
                self.pool.wake_workers(cost);
            }
            if let Some((mut lease, dst)) = crossing.pop_front() {
                lease.wait()?;
                let packing =
                    Packing::new(&Transfer::new(packed_in(lease.for_host(), &dst)?, dst)?, streams)?;
                self.pool.wake_workers(cost);
                // SAFETY: the destination is borrowed, the device has filled this buffer, and `fetch` takes another.
                unsafe { self.pool.run(packing, || fetch(&mut waiting, &mut crossing))? };
            } else if let Some(chunk) = waiting.pop_front() {
                // SAFETY: the caller's promise.
                unsafe { self.through_heap(call, &chunk)? };
            } else {
                // SAFETY: the last chunk has been waited for, and it followed every other step.
                unsafe { call.note_finished() };
                return Ok(());
            }
        }
    }

    /// Queues the copy between a staging buffer and the device, `by_kernel` even where it has no gaps.
    ///
    /// # Safety
    /// As for [`Copier::take`], and neither end is borrowed host memory.
    unsafe fn cross(&self, call: &Call, chunk: &Transfer, by_kernel: bool) -> Result<(), Error> {
        let chunk = chunk.merged()?;
        let forced =
            (by_kernel && chunk.flat_bytes().is_some() && fills_bus(&chunk)).then_some(Route::Kernel);
        // SAFETY: the caller's promise.
        unsafe { self.take(self.planned(&chunk, forced).route(), call, &chunk) }
    }

    /// Carries out one chunk with no staging buffer. It is still packed, since the driver pays for each row.
    ///
    /// # Safety
    /// As for `upload`.
    unsafe fn through_heap(&self, call: &Call, chunk: &Transfer) -> Result<(), Error> {
        let (src, dst) = (*chunk.src(), *chunk.dst());
        let mut heap = vec![0_u8; src.layout.packed_bytes()];
        let middle = packed_in(IntoView::<Unique>::into_view(&mut heap).region(), &src)?;
        let (first, second) = (Transfer::new(src, middle)?, Transfer::new(middle, dst)?);
        // SAFETY: the caller's promise, and the heap's bytes are ours alone.
        unsafe {
            let pack = |step| Packing::new(step, false).map(|packing| self.pool.run(packing, || ()));
            if src.is_on_host() {
                pack(&first)?;
                call.copy_and_wait(&second)
            } else {
                call.copy_and_wait(&first)?;
                Ok(pack(&second)?)
            }
        }
    }
}

//! The route for pageable memory: threads pack or unpack pinned chunks, which cross the bus meanwhile.

use std::collections::VecDeque;

use super::Copier;
use super::kernels::fills_bus;
use super::pack::{self, Packing};
use super::plan::Route;
use super::pool::Pieces;
use super::staging::{IfOwn, Lease};
use crate::block::Transfer;
use crate::runtime::error::Error;
use crate::runtime::memory::kind;
use crate::runtime::submit::Call;
use crate::view::space::Unique;
use crate::view::{IntoView, Memory, Region};
use crate::violation::{Side, Violation};

/// The smallest chunk, whose time on the bus is a few times its fixed cost.
const CHUNK_BYTES: usize = 512 << 10;
/// The chunks that a download keeps under way, beside the one that is being unpacked.
const AHEAD: usize = 3;
/// A blocking upload of up to so many smallest chunks keeps their buffers to its end, and so needs no events.
const KEPT: usize = 4;
/// Up to this size, downloads find their buffers still in the cores' own caches from the last time. The copy
/// engine writes such lines at half the speed of a kernel.
const CACHED_BYTES: usize = 16 << 20;

/// A part of a copy to or from pageable memory that fits a staging buffer.
pub(super) trait Chunk {
    /// The room that it takes there.
    fn bytes(&self) -> usize;

    /// The host's step, between the pageable end and `staging`.
    fn packing(&self, staging: Region, streams: bool) -> Result<impl Pieces, Violation>;

    /// Queues the step between `staging` and the other end; `by_kernel` as for [`Copier::cross`].
    ///
    /// # Safety
    /// As for [`Copier::take`], and the step has `staging` to itself until it has finished.
    unsafe fn cross(
        &self,
        copier: &Copier,
        call: &Call,
        staging: Region,
        by_kernel: bool,
    ) -> Result<(), Error>;

    /// Queues the chunk with no step on the host, so that nothing waits for the stream.
    ///
    /// # Safety
    /// As for [`Copier::take`].
    unsafe fn queue_as_it_lies(&self, copier: &Copier, call: &Call) -> Result<(), Error>;
}

/// What the pipeline needs to know of a whole copy.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    /// The pageable side.
    pub host: Side,
    /// The bytes that cross the bus.
    pub bytes: usize,
    /// What packing them costs the host, in bytes of a plain copy.
    pub cost: usize,
    /// Whether it is the last step of a blocking call.
    pub is_awaited: bool,
}

impl Flow {
    /// Whether the host takes longer than the bus does, because its rows are far apart.
    const fn is_sparse(&self) -> bool {
        self.cost / 2 >= self.bytes
    }

    /// The size of each chunk, up to `most`, from the bytes before it.
    ///
    /// The slower of packing and crossing should never wait, so the one chunk that the faster does alone is
    /// small: the first if that stage leads, and the last if it follows. Each chunk has a fixed cost, so the
    /// others grow away from it.
    pub fn schedule(self, most: usize) -> impl Fn(usize) -> usize {
        let grows = (self.host == Side::Source) != self.is_sparse();
        // If the stages turn out to be equally fast, a largest chunk is done alone. This bounds that loss.
        let largest = self.bytes.saturating_mul(2 * CHUNK_BYTES).isqrt();
        move |done| {
            let left = self.bytes - done;
            // Either way, half of what lies between the chunk and the small end, on top of the smallest size.
            let size = CHUNK_BYTES + if grows { done / 2 } else { left.saturating_sub(CHUNK_BYTES) / 3 };
            let size = size.min(largest).max(CHUNK_BYTES);
            if left < size + CHUNK_BYTES / 2 { left } else { size }.min(most)
        }
    }
}

type Staged<'a, C> = (Lease<'a, kind::Pinned>, C);

impl Copier {
    /// Carries out the `chunks` of a copy. A download has finished when this returns.
    ///
    /// # Safety
    /// As for [`Copier::take`], for each chunk.
    pub(super) unsafe fn pipe<C: Chunk>(
        &self,
        call: &Call,
        flow: Flow,
        chunks: impl Iterator<Item = Result<C, Violation>>,
    ) -> Result<(), Error> {
        let _under_way = self.pool.begin_copy();
        // SAFETY: the caller's promise.
        unsafe {
            match flow.host {
                Side::Source => self.upload(call, flow, chunks),
                Side::Destination => self.download(call, flow, chunks.collect::<Result<_, _>>()?),
            }
        }
    }

    /// [`pipe`](Self::pipe) for a box.
    ///
    /// # Safety
    /// As for [`Copier::take`], and the pipeline carries the copy.
    pub(super) unsafe fn pipe_box(
        &self,
        call: &Call,
        transfer: &Transfer,
        is_awaited: bool,
    ) -> Result<(), Error> {
        let host = if transfer.src().is_on_host() { Side::Source } else { Side::Destination };
        let layout = transfer.end(host).layout;
        let flow = Flow { host, bytes: layout.packed_bytes(), cost: pack::cost(&layout), is_awaited };
        // SAFETY: the caller's promise.
        unsafe { self.pipe(call, flow, transfer.chunks(flow.schedule(self.pinned.buffer_bytes))) }
    }

    /// Packs each chunk while the one before it crosses the bus.
    ///
    /// # Safety
    /// As for `pipe`.
    unsafe fn upload<'a, C: Chunk>(
        &'a self,
        call: &'a Call,
        flow: Flow,
        chunks: impl Iterator<Item = Result<C, Violation>>,
    ) -> Result<(), Error> {
        let (may_stall, mut kept) = (call.may_stall()?, Vec::new());
        let keeps = flow.is_awaited && flow.bytes <= KEPT * CHUNK_BYTES;
        let mut send = |packed: Option<Staged<'a, C>>| {
            let Some((mut lease, chunk)) = packed else { return Ok(()) };
            // SAFETY: the caller's promise, and the buffer is leased.
            unsafe { chunk.cross(self, call, lease.for_device(), false)? };
            if keeps && kept.len() < KEPT {
                kept.push(lease);
                return Ok(());
            }
            lease.record()
        };
        let mut packed = None;
        self.pool.wake_workers(flow.cost);
        for chunk in chunks {
            let chunk = chunk?;
            let Some(mut lease) =
                self.pinned.take(call, if may_stall { IfOwn::GiveUp } else { IfOwn::Wait })?
            else {
                send(packed.take())?;
                // SAFETY: the caller's promise.
                unsafe {
                    // A wait for a stalled stream might never end.
                    if may_stall {
                        chunk.queue_as_it_lies(self, call)?
                    } else {
                        self.through_heap(call, flow, &chunk)?
                    }
                };
                continue;
            };
            self.pool.wake_workers(flow.cost);
            // SAFETY: the source is borrowed, the device is done with this buffer, and `send` uses another.
            unsafe { self.pool.run(&chunk.packing(lease.for_host(), true)?, || send(packed.take()))? };
            packed = Some((lease, chunk));
        }
        send(packed)?;
        kept.iter_mut().try_for_each(Lease::wait_for_call)
    }

    /// Unpacks each chunk while the next ones cross the bus.
    ///
    /// # Safety
    /// As for `pipe`.
    unsafe fn download<'a, C: Chunk>(
        &'a self,
        call: &'a Call,
        flow: Flow,
        mut waiting: VecDeque<C>,
    ) -> Result<(), Error> {
        // Starts the next chunk on its way, if there is one and a buffer for it.
        let fetch = |waiting: &mut VecDeque<C>, crossing: &mut VecDeque<Staged<'a, C>>| {
            let Some(chunk) = waiting.front() else { return Ok::<_, Error>(()) };
            let Some(mut lease) = self.pinned.take(call, IfOwn::Share)? else { return Ok(()) };
            // SAFETY: the caller's promise, and the buffer is leased.
            unsafe { chunk.cross(self, call, lease.for_device(), flow.bytes <= CACHED_BYTES)? };
            if !flow.is_awaited || waiting.len() > 1 {
                lease.record()?;
            }
            crossing.extend(waiting.pop_front().map(|chunk| (lease, chunk)));
            Ok(())
        };
        let mut crossing = VecDeque::new();
        loop {
            for _ in crossing.len()..AHEAD {
                fetch(&mut waiting, &mut crossing)?;
                self.pool.wake_workers(flow.cost);
            }
            if let Some((mut lease, chunk)) = crossing.pop_front() {
                let is_last = flow.is_awaited && crossing.is_empty() && waiting.is_empty();
                if is_last {
                    lease.wait_for_call()?
                } else {
                    lease.wait()?
                };
                self.pool.wake_workers(flow.cost);
                let packing = chunk.packing(lease.for_host(), flow.is_sparse())?;
                // SAFETY: the destination is borrowed, the device has filled this buffer, and `fetch` takes another.
                unsafe { self.pool.run(&packing, || fetch(&mut waiting, &mut crossing))? };
            } else if let Some(chunk) = waiting.pop_front() {
                // SAFETY: the caller's promise.
                unsafe { self.through_heap(call, flow, &chunk)? };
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
    /// As for [`Copier::take`].
    pub(super) unsafe fn cross(&self, call: &Call, step: &Transfer, by_kernel: bool) -> Result<(), Error> {
        let step = step.merged()?;
        let forced = (by_kernel && step.flat_bytes().is_some() && fills_bus(&step)).then_some(Route::Kernel);
        // SAFETY: the caller's promise.
        unsafe {
            if step.src().memory == Memory::Host || step.dst().memory == Memory::Host {
                return call.copy_alone(&step);
            }
            self.take(self.planned(&step, forced).route(), call, &step)
        }
    }

    /// Carries out one chunk with no staging buffer. It is still packed, since the driver pays for each row.
    ///
    /// # Safety
    /// As for `pipe`.
    unsafe fn through_heap(&self, call: &Call, flow: Flow, chunk: &impl Chunk) -> Result<(), Error> {
        let mut heap = vec![0_u8; chunk.bytes()];
        let middle = IntoView::<Unique>::into_view(&mut heap).region();
        let packing = chunk.packing(middle, false)?;
        // SAFETY: the caller's promise, and the heap's bytes are ours alone until `cross` has been waited for.
        unsafe {
            let cross = || call.run_and_wait(|step| chunk.cross(self, step, middle, false));
            if flow.host == Side::Source {
                self.pool.run_all(&packing);
                cross()
            } else {
                cross().map(|()| self.pool.run_all(&packing))
            }
        }
    }
}

impl Chunk for Transfer<'_> {
    fn bytes(&self) -> usize {
        self.src().layout.packed_bytes()
    }

    fn packing(&self, staging: Region, streams: bool) -> Result<impl Pieces, Violation> {
        Packing::new(&self.by_way_of(staging)?[usize::from(!self.src().is_on_host())], streams)
    }

    unsafe fn cross(
        &self,
        copier: &Copier,
        call: &Call,
        staging: Region,
        by_kernel: bool,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            copier.cross(call, &self.by_way_of(staging)?[usize::from(self.src().is_on_host())], by_kernel)
        }
    }

    unsafe fn queue_as_it_lies(&self, _: &Copier, call: &Call) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { call.copy(self) }
    }
}

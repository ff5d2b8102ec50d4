//! The route for slices: threads pack or unpack pinned chunks, which cross the bus meanwhile.

use std::collections::VecDeque;
use std::iter::Peekable;

use super::run;
use crate::runtime::context::IfOwn;
use crate::runtime::copy::moves::{Move, Reach, Scratch};
use crate::runtime::copy::plan::Role;
use crate::runtime::copy::staging::StagingBuffer;
use crate::runtime::error::Error;
use crate::runtime::submit::{Backlog, Call};
use crate::threads::{self, Pieces, Shuffle};
use crate::violation::Side;

/// The smallest chunk, whose time on the bus is a few times its fixed cost.
const CHUNK_BYTES: usize = 512 << 10;
/// The chunks that a download keeps under way, beside the one that is being unpacked.
const AHEAD: usize = 3;
/// A blocking upload of up to so many smallest chunks keeps their buffers to its end, and so needs no events.
const KEPT: usize = 4;
/// Up to this size, downloads find their buffers still in the cores' own caches from the last time.
const CACHED_BYTES: usize = 16 << 20;

/// A part of a copy to or from slices that fits a staging buffer.
pub(super) trait Chunk {
    /// The room that it takes there.
    fn bytes(&self) -> usize;

    /// The host's step, between the slices and `staging`. If it `streams`, it writes past the caches.
    fn packing(&self, staging: Scratch, streams: bool) -> impl Pieces;

    /// Queues the step between `staging`, which it has to itself until it has finished, and the other end.
    unsafe fn cross(&self, call: &Call, staging: Scratch, is_cached: bool) -> Result<(), Error>;

    /// Queues the chunk with no step on the host, so that nothing here waits for the stream.
    unsafe fn queue_as_it_lies(&self, call: &Call) -> Result<(), Error>;
}

/// What the pipeline needs to know of a whole copy.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    /// The side of the slices.
    pub host: Side,
    /// The bytes that cross the bus.
    pub bytes: usize,
    /// What packing them costs the host, in bytes of a plain copy.
    pub cost: usize,
    /// False for a copy with no gaps, which is never to need room on a multiprocessor.
    pub may_launch: bool,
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
    fn schedule(self, most: usize) -> impl Fn(usize) -> usize {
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

/// The side in whose order a staging buffer holds the elements. The device turns a tensor if it can, since it is far faster.
pub(super) fn order(call: &Call, host: Side) -> Side {
    if call.context().copy_resources().kernels().is_some() { host } else { host.other() }
}

/// One end is a slice, and the other is not on the host. A download has finished when this returns.
pub(super) unsafe fn copy(call: &Call, copy: &Move) -> Result<(), Error> {
    let host = if copy.reach[0].is_slice() { Side::Source } else { Side::Destination };
    let order = order(call, host);
    let cost = threads::cost(&copy.mapping.in_order_of(order).by_way_of(order, 0)[host as usize]);
    let flow =
        Flow { host, bytes: copy.mapping.bytes(order), cost, may_launch: copy.mapping.run_count() > 1 };
    let chunks = copy.chunks(order, flow.schedule(call.context().copy_resources().pinned.buffer_bytes));
    // SAFETY: the ends last, and the chunks make up the copy.
    unsafe { pipe(call, flow, chunks.map(|copy| Part { copy, host, order })) }
}

pub(super) unsafe fn pipe<C: Chunk>(
    call: &Call,
    flow: Flow,
    chunks: impl Iterator<Item = C>,
) -> Result<(), Error> {
    let _under_way = call.context().copy_resources().pool.begin_copy();
    // SAFETY: the ends last.
    unsafe {
        match flow.host {
            Side::Source => upload(call, flow, chunks),
            Side::Destination => download(call, flow, chunks.peekable()),
        }
    }
}

/// Packs each chunk while the one before it crosses the bus.
unsafe fn upload<'a, C: Chunk>(
    call: &'a Call,
    flow: Flow,
    chunks: impl Iterator<Item = C>,
) -> Result<(), Error> {
    let copy_resources = call.context().copy_resources();
    let may_stall = call.backlog()? == Backlog::Stall;
    let mut kept = Vec::new();
    let pool = &copy_resources.pool;
    let keeps = call.is_blocking() && flow.bytes <= KEPT * CHUNK_BYTES;
    let mut send = |packed: Option<(StagingBuffer<'a>, C)>| {
        let Some((mut buffer, chunk)) = packed else { return Ok(()) };
        // SAFETY: the ends last, and the buffer is ours alone.
        unsafe { chunk.cross(call, buffer.for_device(), false)? };
        if keeps && kept.len() < KEPT {
            kept.push(buffer);
            return Ok(());
        }
        buffer.record()
    };
    let mut packed = None;
    pool.wake_workers(flow.cost, !flow.is_sparse());
    for chunk in chunks {
        // A wait for a stalled stream might never end.
        let if_own = if may_stall { IfOwn::GiveUp } else { IfOwn::Wait };
        let Some(mut buffer) = StagingBuffer::take(&copy_resources.pinned, call, if_own)? else {
            send(packed.take())?;
            // SAFETY: the ends last.
            unsafe {
                if may_stall { chunk.queue_as_it_lies(call)? } else { through_heap(call, flow, &chunk)? }
            };
            continue;
        };
        pool.wake_workers(flow.cost, !flow.is_sparse());
        // SAFETY: the source is borrowed, the device is done with this buffer, and `send` uses another.
        unsafe { pool.run(&chunk.packing(buffer.for_host(), true), || send(packed.take()))? };
        packed = Some((buffer, chunk));
    }
    send(packed)?;
    kept.iter_mut().try_for_each(StagingBuffer::wait_for_call)
}

/// Unpacks each chunk while the next ones cross the bus.
unsafe fn download<'a, C: Chunk, I: Iterator<Item = C>>(
    call: &'a Call,
    flow: Flow,
    mut waiting: Peekable<I>,
) -> Result<(), Error> {
    let copy_resources = call.context().copy_resources();
    let pool = &copy_resources.pool;
    let is_cached = flow.may_launch && flow.bytes <= CACHED_BYTES;
    // Starts the next chunk on its way, if there is one and a buffer for it.
    let fetch = |waiting: &mut Peekable<I>, crossing: &mut VecDeque<(StagingBuffer<'a>, C)>| {
        let buffer = waiting
            .peek()
            .map(|_| StagingBuffer::take(&copy_resources.pinned, call, IfOwn::Share))
            .transpose()?
            .flatten();
        let Some((mut buffer, chunk)) = buffer.and_then(|buffer| Some((buffer, waiting.next()?))) else {
            return Ok::<_, Error>(());
        };
        // SAFETY: the ends last, and the buffer is ours alone.
        unsafe { chunk.cross(call, buffer.for_device(), is_cached)? };
        if !call.is_blocking() || waiting.peek().is_some() {
            buffer.record()?;
        }
        crossing.push_back((buffer, chunk));
        Ok(())
    };
    let mut crossing = VecDeque::new();
    loop {
        for _ in crossing.len()..AHEAD {
            fetch(&mut waiting, &mut crossing)?;
            pool.wake_workers(flow.cost, false);
        }
        if let Some((mut buffer, chunk)) = crossing.pop_front() {
            let is_last = call.is_blocking() && crossing.is_empty() && waiting.peek().is_none();
            if is_last {
                buffer.wait_for_call()?
            } else {
                buffer.wait()?
            };
            pool.wake_workers(flow.cost, false);
            let packing = chunk.packing(buffer.for_host(), flow.is_sparse());
            // SAFETY: the destination is borrowed, the device has filled this buffer, and `fetch` takes another.
            unsafe { pool.run(&packing, || fetch(&mut waiting, &mut crossing))? };
        } else if let Some(chunk) = waiting.next() {
            // SAFETY: the ends last.
            unsafe { through_heap(call, flow, &chunk)? };
        } else {
            // SAFETY: the last chunk has been waited for, and it followed every other step.
            unsafe { call.note_finished() };
            return Ok(());
        }
    }
}

/// Carries out one chunk with no staging buffer. It is still packed, since the driver pays for each row.
unsafe fn through_heap(call: &Call, flow: Flow, chunk: &impl Chunk) -> Result<(), Error> {
    let pool = &call.context().copy_resources().pool;
    let mut heap = vec![0_u8; chunk.bytes()];
    let scratch = Scratch::heap(&mut heap);
    let packing = chunk.packing(scratch, false);
    // SAFETY: the ends last, and the heap's bytes are ours alone until `cross` has been waited for.
    unsafe {
        let cross = || call.run_and_wait(|step| chunk.cross(step, scratch, false));
        if flow.host == Side::Source {
            pool.run_all(&packing);
            cross()
        } else {
            cross().map(|()| pool.run_all(&packing))
        }
    }
}

/// A chunk of one copy.
struct Part<'a> {
    copy: Move<'a>,
    host: Side,
    order: Side,
}

impl Chunk for Part<'_> {
    fn bytes(&self) -> usize {
        self.copy.mapping.bytes(self.order)
    }

    fn packing(&self, staging: Scratch, streams: bool) -> impl Pieces {
        Shuffle { mapping: self.copy.by_way_of(self.order, staging)[self.host as usize].mapping, streams }
    }

    unsafe fn cross(&self, call: &Call, staging: Scratch, is_cached: bool) -> Result<(), Error> {
        let step = Move { is_cached, ..self.copy.by_way_of(self.order, staging)[self.host.other() as usize] };
        // SAFETY: the ends last.
        unsafe { run(call, &step, Role::Step) }
    }

    unsafe fn queue_as_it_lies(&self, call: &Call) -> Result<(), Error> {
        let mut copy = Move { mapping: self.copy.mapping.in_order_of(Side::Destination), ..self.copy };
        copy.reach[self.host as usize] = Reach::DriverOnly;
        // SAFETY: the ends last, and the driver reaches any slice.
        unsafe { run(call, &copy, Role::Step) }
    }
}

//! Streams, and the work that can be queued on them without a scope.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use super::pending::{Usage, Use};
use super::queue::Queue;
use super::{Batch, Context, Error, Event, ManagedBuffer, out};
use crate::block::{CopyBlock, Memcpy, Memset, Transfer};
use crate::geometry::{Extent, Origin};
use crate::raw::*;
use crate::view::space::{Device, Lasts, Owned, Unique};
use crate::view::{IntoView, Region, View, ViewMut};
use crate::violation::Rule;

/// A queue of work that runs in order, while the host goes on.
///
/// Buffers and arrays are borrowed only for the call that queues work on them. They remember that work:
/// a conflicting use on another stream comes after it, and a blocking call, a host slice or a drop waits
/// for it. Borrowed host memory needs a [`scope`](Self::scope).
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let (stream, mut pinned, mut device) = (ctx.stream()?, ctx.pinned::<u32>(4)?, ctx.buffer::<u32>(4)?);
/// stream.fill(&mut device, 7)?;
/// stream.copy(&device, &mut pinned)?;
/// assert_eq!(pinned.as_slice()?, [7; 4]); // waits for the copy
/// # Ok::<(), cuda_params::Error>(())
/// ```
pub struct Stream {
    pub(crate) queue: Arc<Queue>,
}

/// What [`Stream::wait_value`] waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitUntil {
    /// The word has reached this count, which may wrap.
    AtLeast(u32),
    /// The word is this.
    Equal(u32),
    /// The word has one of these bits.
    AnyBit(u32),
}

impl Context {
    /// A new stream that does not order with the legacy default stream.
    pub fn stream(&self) -> Result<Stream, Error> {
        self.stream_with(StreamFlags::NON_BLOCKING, 0)
    }

    /// A new stream. The driver clamps `priority` into [`stream_priorities`](Self::stream_priorities).
    pub fn stream_with(&self, flags: StreamFlags, priority: i32) -> Result<Stream, Error> {
        // SAFETY: the call only writes the handle, which is then ours to destroy.
        self.call(|driver| unsafe {
            let handle = out(|handle| driver.cuStreamCreateWithPriority(handle, flags, priority))?;
            Ok(Stream { queue: Queue::new(self, handle, None) })
        })
    }
}

impl Stream {
    /// Wraps a stream that another crate made; zero is the legacy default stream. `keep_alive` is dropped
    /// once the wrapper and the buffers that were used on it are done with the handle, so pass the stream's
    /// owner or a clone of it.
    ///
    /// # Safety
    /// `handle` is a stream that is not destroyed until `keep_alive` is dropped, and no capture begins on
    /// it while a call here is using it.
    pub unsafe fn from_raw(
        context: &Context,
        handle: CUstream,
        keep_alive: impl Send + Sync + 'static,
    ) -> Result<Self, Error> {
        if handle == CU_STREAM_PER_THREAD {
            return Err(Error::PerThreadStream);
        }
        // SAFETY: the caller vouches for the handle, and the call only writes its context.
        if context.call(|driver| out(|owner| unsafe { driver.cuStreamGetCtx(handle, owner) }))?
            != context.as_raw()
        {
            return Err(Error::WrongContext("stream"));
        }
        // SAFETY: the caller's promise, and the stream is of this context.
        Ok(Self { queue: unsafe { Queue::new(context, handle, Some(Box::new(keep_alive))) } })
    }

    /// The legacy default stream, for work that the caller waits for before it returns.
    #[cfg(feature = "copier")]
    pub(crate) fn legacy(context: &Context) -> Self {
        Self { queue: Queue::legacy(context) }
    }

    /// The driver's handle. Buffers know nothing of the work that you queue through it.
    pub fn as_raw(&self) -> CUstream {
        self.queue.expose()
    }

    /// The stream's context.
    pub fn context(&self) -> &Context {
        &self.queue.context
    }

    /// The flags that the stream was made with.
    pub fn flags(&self) -> Result<StreamFlags, Error> {
        // SAFETY: the stream is alive, and the call only writes the flags.
        self.context()
            .call(|driver| out(|flags| unsafe { driver.cuStreamGetFlags(self.queue.handle, flags) }))
    }

    /// The stream's priority.
    pub fn priority(&self) -> Result<i32, Error> {
        // SAFETY: the stream is alive, and the call only writes the priority.
        self.context()
            .call(|driver| out(|value| unsafe { driver.cuStreamGetPriority(self.queue.handle, value) }))
    }

    /// Whether all the queued work has finished.
    pub fn is_idle(&self) -> Result<bool, Error> {
        self.queue.is_idle()
    }

    /// Blocks until all the queued work has finished.
    pub fn synchronize(&self) -> Result<(), Error> {
        self.queue.synchronize()
    }

    /// Sets `event` to the end of the work queued so far.
    pub fn record(&self, event: &mut Event) -> Result<(), Error> {
        event.record_on(&self.queue)
    }

    /// Makes later work on this stream wait for `event`.
    pub fn wait(&self, event: &Event) -> Result<(), Error> {
        self.queue.wait_for(event)
    }

    /// Queues [`Context::copy`]. For borrowed host memory, use a [`scope`](Self::scope).
    pub fn copy<'s, 'd, T: Pod, S: Lasts<'s, 'static>, D: Lasts<'d, 'static>>(
        &self,
        src: impl IntoView<'s, Element = T, Space = S>,
        dst: impl IntoView<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Error> {
        let transfer = Transfer::new(src.into_view().region(), dst.into_view().region())?;
        // SAFETY: borrowed host memory is borrowed for ever.
        unsafe { self.transfer(&transfer) }
    }

    /// Queues a checked copy.
    pub fn submit<'s, 'd, R: CopyBlock, T: Pod, S: Lasts<'s, 'static>, D: Lasts<'d, 'static>>(
        &self,
        block: Memcpy<R, View<'s, T, S>, ViewMut<'d, T, D>>,
    ) -> Result<(), Error> {
        let (src, dst) = block.into_views();
        self.copy(src, dst)
    }

    /// Queues the copies of a batch.
    pub fn submit_batch(&self, batch: Batch<'_, 'static>) -> Result<(), Error> {
        // SAFETY: borrowed host memory is borrowed for ever.
        unsafe { batch.enqueue(self) }
    }

    /// Queues [`Context::copy_within`]. If the boxes overlap it also waits, to free its temporary buffer.
    pub fn copy_within<'a, S: Owned>(
        &self,
        memory: impl IntoView<'a, Unique, Space = S>,
        from: impl Into<Origin>,
        to: impl Into<Origin>,
        extent: impl Into<Extent>,
    ) -> Result<(), Error> {
        // SAFETY: no end is borrowed host memory.
        let queue = |step: &Transfer| unsafe { self.transfer(step) };
        self.context().move_within(memory.into_view().region(), from.into(), to.into(), extent.into(), queue)
    }

    /// Queues [`Context::fill`].
    pub fn fill<'a, T: Pod>(
        &self,
        dst: impl IntoView<'a, Unique, Element = T, Space = Device>,
        value: T,
    ) -> Result<(), Error> {
        let fill = Memset::new(dst, value)?;
        fill.usage().check_context(self.context())?;
        if fill.dst.layout.is_empty() {
            return Ok(());
        }
        // SAFETY: `enqueue` orders the fill, and makes the memory's owner wait for it.
        self.queue.enqueue(&[fill.usage()], |driver, stream| unsafe { fill.issue(driver, stream) })
    }

    /// Queues a write of `value` to a view of one word.
    pub fn write_value<'a>(
        &self,
        word: impl IntoView<'a, Unique, Element = u32, Space = Device>,
        value: u32,
    ) -> Result<(), Error> {
        let (address, used) = self.word(word.into_view().region(), Usage::Write)?;
        self.queue.enqueue(&[used], |driver, stream| {
            // SAFETY: the word is aligned and ours to write, and its owner waits for the write.
            Ok(unsafe { driver.cuStreamWriteValue32(stream, address, value, 0) }?)
        })
    }

    /// Makes later work on this stream wait for a view of one word to meet a condition. Later writes to
    /// the word do not wait for this, but a mutable slice of its buffer does.
    pub fn wait_value<'a>(
        &self,
        word: impl IntoView<'a, Element = u32, Space = Device>,
        until: WaitUntil,
    ) -> Result<(), Error> {
        let (address, used) = self.word(word.into_view().region(), Usage::Watch)?;
        // Another crate's tracking would make the write that ends the wait come after it.
        if used.owner.is_some() && used.object().is_none() {
            return Err(Error::NotOwned);
        }
        let (value, comparison) = match until {
            WaitUntil::AtLeast(value) => (value, CU_STREAM_WAIT_VALUE_GEQ),
            WaitUntil::Equal(value) => (value, CU_STREAM_WAIT_VALUE_EQ),
            WaitUntil::AnyBit(value) => (value, CU_STREAM_WAIT_VALUE_AND),
        };
        self.queue.enqueue(&[used], |driver, stream| {
            // SAFETY: the word is aligned, and its owner keeps it alive until the wait is over.
            Ok(unsafe { driver.cuStreamWaitValue32(stream, address, value, comparison.0) }?)
        })
    }

    fn word<'a>(&self, word: Region<'a>, usage: Usage) -> Result<(CUdeviceptr, Use<'a>), Error> {
        Rule::WrongCount.equal("element count", word.layout.extent().count()?, 1_u32)?;
        Rule::FillAlignment.multiple_of("address", word.base, size_of::<u32>())?;
        let used = Use { owner: word.owner, usage };
        used.check_context(self.context())?;
        Ok((word.device_ptr(), used))
    }

    /// Queues a change of who may touch a managed buffer.
    ///
    /// # Safety
    /// Until the buffer is attached `GLOBAL` again, it is used only as `flags` allows.
    pub unsafe fn attach<T: Pod>(
        &self,
        buffer: &mut ManagedBuffer<T>,
        flags: AttachFlags,
    ) -> Result<(), Error> {
        let region = buffer.view_mut().region();
        if region.layout.is_empty() {
            return Ok(());
        }
        let used = Use { owner: region.owner, usage: Usage::Write };
        self.queue.enqueue(&[used], |driver, stream| {
            // SAFETY: this is a whole managed allocation, and the rest is the caller's promise.
            Ok(unsafe { driver.cuStreamAttachMemAsync(stream, region.device_ptr(), 0, flags) }?)
        })
    }

    /// Queues a copy whose regions come from views that the caller holds.
    ///
    /// # Safety
    /// Borrowed host memory stays borrowed until the stream has passed the copy.
    pub(crate) unsafe fn transfer(&self, transfer: &Transfer) -> Result<(), Error> {
        if transfer.is_empty() {
            return transfer.uses().iter().try_for_each(|used| used.check_backend(self.context()));
        }
        // SAFETY: `enqueue` orders the copy and makes the owners wait for it; the caller covers the rest.
        self.queue
            .enqueue(&transfer.uses(), |_, stream| unsafe { transfer.issue(self.context(), Some(stream)) })
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.queue.handle).finish()
    }
}

//! Streams, and the work that can be queued on them without a scope.

use std::fmt;
use std::sync::Arc;

use super::completion::Completion;
use super::event::Event;
use super::path::Dispatch;
use super::per_thread::PerThread;
use super::queue::Queue;
use crate::raw::{CU_STREAM_PER_THREAD, CUstream, StreamFlags};
use crate::runtime::context::{Context, RawStream, StreamOwner};
use crate::runtime::error::Error;
use crate::runtime::out;

/// A queue of work that runs in order, while the host goes on.
///
/// Buffers and arrays are borrowed only for the call that queues work on them. They remember that work:
/// a conflicting use of the same bytes on another stream comes after it, and a blocking call, a host slice or a drop waits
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
#[doc(alias("CUstream", "cudaStream_t"))]
pub struct Stream {
    queue: Arc<Queue>,
    /// Present for `CU_STREAM_PER_THREAD`.
    per_thread: Option<PerThread>,
}

impl Context {
    /// A new stream that does not order with the legacy default stream.
    #[doc(alias("cuStreamCreate", "cuStreamDestroy", "cudaStreamCreate"))]
    pub fn stream(&self) -> Result<Stream, Error> {
        self.stream_with(StreamFlags::NON_BLOCKING, 0)
    }

    /// A new stream. The driver clamps `priority` into [`stream_priorities`](Self::stream_priorities).
    #[doc(alias("cuStreamCreateWithPriority", "cudaStreamCreateWithPriority"))]
    pub fn stream_with(&self, flags: StreamFlags, priority: i32) -> Result<Stream, Error> {
        RawStream::create(self, flags, priority).map(Stream::of)
    }
}

impl Stream {
    fn of(stream: RawStream) -> Self {
        let per_thread = (stream.handle == CU_STREAM_PER_THREAD).then(PerThread::default);
        Self { queue: Arc::new(Queue::new(stream)), per_thread }
    }

    /// That of the calling thread.
    #[inline]
    pub(in crate::runtime) fn queue(&self) -> &Arc<Queue> {
        self.per_thread
            .as_ref()
            .and_then(|queues| queues.of_this_thread(&self.queue.stream))
            .unwrap_or(&self.queue)
    }

    /// A stream whose work comes after the legacy stream's: that one, unless a capture bars it.
    #[cfg(feature = "dlpack")]
    pub(crate) fn legacy(context: &Context) -> Result<Self, Error> {
        let stand_in = context.enter(|_| RawStream::stand_in_for_legacy(context))?;
        Ok(Self::of(stand_in.unwrap_or_else(|| RawStream::legacy(context))))
    }

    /// Another handle to the stream, which keeps it alive.
    #[cfg(feature = "dlpack")]
    pub(crate) fn share(&self) -> Self {
        // Any thread may use it, and the legacy stream comes after every thread's own.
        if self.per_thread.is_some() {
            return Self::of(RawStream::legacy(self.context()));
        }
        let owner = StreamOwner::Foreign(Box::new(self.queue.stream.clone()));
        // SAFETY: the owner keeps the stream alive.
        Self::of(unsafe { RawStream::new(self.context(), self.queue.stream.handle, owner) })
    }

    /// Wraps a stream that another crate made; zero is the legacy default stream. `keep_alive` is dropped
    /// once the crate is done with the handle, so pass the stream's owner or a clone of it.
    ///
    /// With `CU_STREAM_PER_THREAD`, each call is for the stream of the thread that makes it.
    ///
    /// # Errors
    /// [`Error::WrongContext`].
    ///
    /// # Safety
    /// `handle` is a stream that is not destroyed until `keep_alive` is dropped, and no capture begins or
    /// ends on it while a call here is using it.
    pub unsafe fn from_raw(
        context: &Context,
        handle: CUstream,
        keep_alive: impl Send + Sync + 'static,
    ) -> Result<Self, Error> {
        // SAFETY: the handle is a live stream for as long as `keep_alive` lives.
        unsafe { Self::wrap(context, handle, StreamOwner::Foreign(Box::new(keep_alive))) }
    }

    /// # Safety
    /// `handle` is a stream that lives as long as its `owner`.
    pub(crate) unsafe fn wrap(
        context: &Context,
        handle: CUstream,
        owner: StreamOwner,
    ) -> Result<Self, Error> {
        // SAFETY: the caller vouches for the handle, and the call only writes its context.
        if context.call(|driver| out(|owner| unsafe { driver.cuStreamGetCtx(handle, owner) }))?
            != context.as_raw()
        {
            return Err(Error::WrongContext("stream"));
        }
        // SAFETY: the handle lives as long as its owner, and the stream is of this context.
        Ok(Self::of(unsafe { RawStream::new(context, handle, owner) }))
    }

    /// The driver's handle. Buffers know nothing of the work that you queue through it.
    ///
    /// From then on each piece of work on the stream gets an event, so that no wait covers that work or meets
    /// a capture.
    pub fn as_raw(&self) -> CUstream {
        self.queue().expose()
    }

    /// The stream's context.
    #[doc(alias("cuStreamGetCtx"))]
    pub fn context(&self) -> &Context {
        self.queue.context()
    }

    /// The flags that the stream was made with.
    #[doc(alias("cuStreamGetFlags"))]
    pub fn flags(&self) -> Result<StreamFlags, Error> {
        // SAFETY: the stream is alive, and the call only writes the flags.
        self.context()
            .call(|driver| out(|flags| unsafe { driver.cuStreamGetFlags(self.queue().stream.handle, flags) }))
    }

    /// The stream's priority.
    #[doc(alias("cuStreamGetPriority"))]
    pub fn priority(&self) -> Result<i32, Error> {
        let handle = self.queue().stream.handle;
        // SAFETY: the stream is alive, and the call only writes the priority.
        self.context().call(|driver| out(|value| unsafe { driver.cuStreamGetPriority(handle, value) }))
    }

    /// Whether all the queued work has finished.
    #[doc(alias("cuStreamQuery", "cudaStreamQuery"))]
    pub fn is_idle(&self) -> Result<bool, Error> {
        self.queue().checking_indices(Queue::is_idle)
    }

    /// Blocks until all the queued work has finished.
    ///
    /// # Errors
    /// The error of the work, such as a kernel's fault or [`Error::BadIndex`]. [`Error::Capturing`] if the stream is capturing.
    #[doc(alias("cuStreamSynchronize", "cudaStreamSynchronize"))]
    pub fn synchronize(&self) -> Result<(), Error> {
        self.queue().checking_indices(|queue| queue.synchronize().map(|()| true)).map(drop)
    }

    /// A future for [`synchronize`](Self::synchronize): it resolves when the work queued so far has finished.
    #[doc(alias("cudaLaunchHostFunc", "cudaStreamAddCallback"))]
    pub fn completion(&self) -> Completion {
        Completion::of_stream(self.queue())
    }

    /// Sets `event` to the end of the work queued so far.
    ///
    /// # Errors
    /// [`Error::WrongContext`], and [`Error::Capturing`].
    #[doc(alias("cuEventRecord", "cudaEventRecord"))]
    pub fn record(&self, event: &mut Event) -> Result<(), Error> {
        event.record_on(self.queue())
    }

    /// Makes later work on this stream wait for `event`.
    #[doc(alias("cuStreamWaitEvent", "cudaStreamWaitEvent"))]
    pub fn wait(&self, event: &Event) -> Result<(), Error> {
        self.context().check_same_backend(event.context())?;
        self.queue().enter(|queue| queue.follow(&event.dependency()))
    }

    #[inline]
    pub(crate) fn dispatch(&self) -> Dispatch<'_> {
        Dispatch::Stream(self.queue())
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.queue().stream.handle).finish()
    }
}

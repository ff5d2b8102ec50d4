//! A stream of the driver's, which knows nothing of its work.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, ThreadId};

use super::handle::{Context, KeepAlive};
use crate::driver::Driver;
use crate::raw::{
    CU_STREAM_CAPTURE_STATUS_NONE, CU_STREAM_PER_THREAD, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, CUstream,
    StreamFlags,
};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::view::UsedOn;

/// Who destroys a stream.
pub(crate) enum StreamOwner {
    Us,
    /// It is a default stream.
    Context,
    Foreign(#[expect(dead_code, reason = "only dropped")] KeepAlive),
    #[cfg(feature = "cudarc")]
    Cudarc(std::sync::Arc<cudarc::driver::CudaStream>),
}

pub(crate) struct RawStream {
    pub handle: CUstream,
    pub context: Context,
    owner: StreamOwner,
    /// Whether others know the handle, and so may queue work on it or begin a capture at any time.
    is_exposed: AtomicBool,
    /// The only thread on which the handle means this stream, if it is `CU_STREAM_PER_THREAD`.
    thread: Option<ThreadId>,
}

impl RawStream {
    pub fn create(context: &Context, flags: StreamFlags, priority: i32) -> Result<Self, Error> {
        // SAFETY: the call only writes the handle, which is then ours to destroy.
        context.call(|driver| unsafe {
            let handle = out(|handle| driver.cuStreamCreateWithPriority(handle, flags, priority))?;
            Ok(Self::new(context, handle, StreamOwner::Us))
        })
    }

    pub fn legacy(context: &Context) -> Self {
        // SAFETY: it lives as long as its context.
        unsafe { Self::new(context, CUstream::default(), StreamOwner::Context) }
    }

    /// A new stream, if a capture bars the legacy one. It lacks `NON_BLOCKING`, and so still comes after that one's work.
    /// `context` is current.
    pub fn stand_in_for_legacy(context: &Context) -> Result<Option<Self>, Error> {
        // SAFETY: the legacy stream always exists.
        let is_barred = unsafe { Self::is_capturing(context.driver(), CUstream::default())? };
        is_barred.then(|| Self::create(context, StreamFlags::empty(), 0)).transpose()
    }

    /// # Safety
    /// `handle` is a stream of `context` that only `owner` destroys.
    pub unsafe fn new(context: &Context, handle: CUstream, owner: StreamOwner) -> Self {
        let is_exposed = AtomicBool::new(!matches!(owner, StreamOwner::Us));
        let thread = (handle == CU_STREAM_PER_THREAD).then(|| thread::current().id());
        Self { handle, context: context.clone(), owner, is_exposed, thread }
    }

    /// The calling thread's own default stream, for the same owner.
    pub fn on_this_thread(&self) -> Self {
        let owner = match &self.owner {
            #[cfg(feature = "cudarc")]
            StreamOwner::Cudarc(stream) => StreamOwner::Cudarc(stream.clone()),
            _ => StreamOwner::Context,
        };
        // SAFETY: only the driver destroys it, and `enter` refuses the threads that outlive it.
        unsafe { Self::new(&self.context, CU_STREAM_PER_THREAD, owner) }
    }

    pub fn expose(&self) {
        self.is_exposed.store(true, SeqCst);
    }

    pub fn is_exposed(&self) -> bool {
        self.is_exposed.load(SeqCst)
    }

    /// The stream as the owner of another crate's memory needs to know it.
    pub fn for_owners(&self) -> UsedOn<'_> {
        match &self.owner {
            #[cfg(feature = "cudarc")]
            StreamOwner::Cudarc(stream) => UsedOn::Cudarc(stream),
            _ => UsedOn::OtherStream(std::marker::PhantomData),
        }
    }

    /// [`Context::enter`], unless the stream is capturing.
    #[inline]
    pub fn enter<R>(&self, calls: impl FnOnce(&Driver, CUstream) -> Result<R, Error>) -> Result<R, Error> {
        if self.thread.is_some_and(|own| own != thread::current().id()) {
            return Err(Error::PerThreadStream);
        }
        self.context.enter(|driver| {
            // SAFETY: the stream is alive.
            if self.is_exposed() && unsafe { Self::is_capturing(driver, self.handle)? } {
                return Err(Error::Capturing);
            }
            calls(driver, self.handle)
        })
    }

    /// Whether work on `stream` would go into a capture, or ruin one as the legacy stream's can.
    ///
    /// # Safety
    /// `stream` is alive, and its context is current.
    pub unsafe fn is_capturing(driver: &Driver, stream: CUstream) -> Result<bool, Error> {
        // SAFETY: the stream is alive, and the call only writes the status.
        match out(|status| unsafe { driver.cuStreamIsCapturing(stream, status) }) {
            Err(error) if error.code() == Some(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) => Ok(true),
            status => Ok(status? != CU_STREAM_CAPTURE_STATUS_NONE),
        }
    }
}

impl Drop for RawStream {
    fn drop(&mut self) {
        match std::mem::replace(&mut self.owner, StreamOwner::Context) {
            // SAFETY: the stream is ours, and the driver lets its work finish.
            StreamOwner::Us => _ = self.context.call(|driver| unsafe { driver.cuStreamDestroy(self.handle) }),
            StreamOwner::Context => {}
            foreign => self.context.drop_foreign(foreign),
        }
    }
}

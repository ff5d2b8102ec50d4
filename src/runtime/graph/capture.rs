//! Recording into a capture that someone else began.

use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, ptr};

use super::executable::Template;
use super::recorder::Recorder;
use super::summary::UseSummary;
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::runtime::context::{Context, Replays, Watched};
use crate::runtime::error::Error;
use crate::runtime::submit::{Launcher, Stream, wait_for_conflicts};
use crate::runtime::{background, out};

/// `CU_USER_OBJECT_NO_DESTRUCTOR_SYNC`, the only flag that a user object can have.
const NO_DESTRUCTOR_SYNC: u32 = 1;

impl Stream {
    /// Adds the work that `record` writes down to the capture that is under way on this stream, such as cudarc's.
    ///
    /// The work joins the capture when `record` returns, after what the stream has captured so far. If anything is
    /// refused, nothing joins it and the capture is unharmed. The buffers, arrays, textures and kernels that it uses
    /// live as long as the captured graph, its clones and its launches, even if you drop them.
    ///
    /// Replays are ordered with this crate's other uses of that memory, as a launch of its own graphs is. For that, the
    /// graph gets event nodes around the work. This call first waits for the conflicting work that is queued already.
    ///
    /// ```
    /// # fn run(stream: &cuda_params::Stream, launch_their_graph: impl Fn()) -> Result<(), cuda_params::Error> {
    /// let mut cells = stream.context().buffer::<u32>(1024)?;
    /// // The other library begins a capture on the stream here...
    /// stream.add_to_capture(|capture| capture.fill(&mut cells, 7))?;
    /// // ...and ends it here.
    /// launch_their_graph();
    /// assert_eq!(stream.context().download(&cells)?, [7; 1024]);
    /// # Ok(())
    /// # }
    /// ```
    ///
    /// # Errors
    /// [`Error::NotCapturing`], those of `record`, and those that [`Recorder`] lists.
    #[doc(alias("cuStreamBeginCapture", "cudaStreamBeginCapture"))]
    pub fn add_to_capture(
        &self,
        record: impl FnOnce(&Recorder) -> Result<(), Error>,
    ) -> Result<Captured, Error> {
        self.capture(Launcher::Capture, record)
    }

    /// [`add_to_capture`](Self::add_to_capture) that also takes pinned and managed buffers, cudarc's borrowed memory,
    /// and views of raw addresses. Pageable memory is still refused. It adds no event nodes, so a replay is ordered
    /// with other uses of the memory only inside [`Captured::replay`].
    ///
    /// # Safety
    /// No slice of a pinned or managed buffer that the work uses is alive while a replay is queued or running. One that
    /// is taken after [`Captured::replay`] waits for that replay. Borrowed memory outlives every replay, and you order
    /// its other uses with them.
    pub unsafe fn add_to_capture_unchecked(
        &self,
        record: impl FnOnce(&Recorder) -> Result<(), Error>,
    ) -> Result<Captured, Error> {
        self.capture(Launcher::TrustedCapture, record)
    }

    /// Queues `work`, or [adds it to the capture](Self::add_to_capture) if this stream is capturing. It is for a library that is
    /// handed a stream. The same memory is refused either way.
    ///
    /// ```
    /// let ctx = cuda_params::Context::host()?;
    /// let mut cells = ctx.buffer::<u32>(4)?;
    /// ctx.stream()?.queue_or_capture(|on| on.fill(&mut cells, 7))?;
    /// assert_eq!(ctx.download(&cells)?, [7; 4]);
    /// # Ok::<(), cuda_params::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of `work`, and those that [`Recorder`] lists. Steps that were queued before an error still run.
    pub fn queue_or_capture(&self, work: impl FnOnce(&Recorder) -> Result<(), Error>) -> Result<(), Error> {
        self.queue_unless_capturing(Launcher::Capture, work)
    }

    /// [`queue_or_capture`](Self::queue_or_capture) that also takes pinned and managed buffers, cudarc's borrowed memory, and
    /// views of raw addresses. In a capture it is like a launch of the other library's own.
    ///
    /// # Safety
    /// If the stream is capturing, as for [`add_to_capture_unchecked`](Self::add_to_capture_unchecked).
    pub unsafe fn queue_or_capture_unchecked(
        &self,
        work: impl FnOnce(&Recorder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.queue_unless_capturing(Launcher::TrustedCapture, work)
    }

    fn queue_unless_capturing(
        &self,
        launcher: Launcher,
        work: impl FnOnce(&Recorder) -> Result<(), Error>,
    ) -> Result<(), Error> {
        match self.queue().stream.enter(|_, _| Ok(())) {
            Err(Error::Capturing) => self.capture(launcher, work).map(drop),
            entered => entered.and_then(|()| work(&Recorder::queueing(self.queue(), launcher))),
        }
    }

    fn capture(
        &self,
        launcher: Launcher,
        record: impl FnOnce(&Recorder) -> Result<(), Error>,
    ) -> Result<Captured, Error> {
        let context = self.context();
        let stream = self.queue().stream.handle;
        // SAFETY: the stream is alive.
        context.enter(|driver| unsafe { captured_graph(driver, stream) })?;
        let chain = Recorder::run(context, launcher, None, record)?;
        let mut summary = UseSummary::default();
        summary.add(&chain);
        // A step that the driver refuses would ruin the capture, so a graph of our own tries them first.
        Template::new(context, std::slice::from_ref(&chain))?;
        let replays =
            if let Launcher::Capture = launcher { join_replays(context, &summary)? } else { Vec::new() };
        wait_for_conflicts(&summary.uses())?;
        self.queue().progress.watched.add(chain.report.as_slice(), Watched::ALWAYS);
        // SAFETY: the stream is alive and capturing, and its graph holds the memory before it gets the steps.
        context.enter(|driver| unsafe {
            keep_with(driver, captured_graph(driver, stream)?, Box::new((chain.uses, replays.clone())))?;
            replays.iter().try_for_each(|replays| replays.capture_start(stream))?;
            chain.nodes.iter().try_for_each(|node| node.capture(driver, stream))?;
            replays.iter().try_for_each(|replays| replays.capture_end(stream))
        })?;
        Ok(Captured { summary, context: context.clone() })
    }
}

/// The replays that a new capture's objects belong to from now on, each once.
fn join_replays(context: &Context, summary: &UseSummary) -> Result<Vec<Arc<Replays>>, Error> {
    let new = Replays::new(context)?;
    let mut all = Vec::from_iter(summary.iter().map(|(object, access)| object.join_capture(*access, &new)));
    all.sort_unstable_by_key(Arc::as_ptr);
    all.dedup_by_key(|replays| Arc::as_ptr(replays));
    Ok(all)
}

/// # Safety
/// `stream` is alive, and its context is current.
unsafe fn captured_graph(driver: &Driver, stream: CUstream) -> Result<CUgraph, Error> {
    let mut graph = CUgraph::default();
    // SAFETY: the stream is alive, and the call only writes the outputs that are not null.
    let status = out(|status| unsafe {
        driver.cuStreamGetCaptureInfo(
            stream,
            status,
            ptr::null_mut(),
            &mut graph,
            ptr::null_mut(),
            ptr::null_mut(),
        )
    });
    match status {
        Ok(CU_STREAM_CAPTURE_STATUS_ACTIVE) => Ok(graph),
        Err(error) if error.code() != Some(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) => Err(error.into()),
        _ => Err(Error::NotCapturing),
    }
}

/// Drops `kept` once `graph`, all that is made from it, and their launches are gone.
///
/// # Safety
/// `graph` is alive.
unsafe fn keep_with<T: Send + 'static>(
    driver: &Driver,
    graph: CUgraph,
    kept: Box<T>,
) -> Result<(), DriverError> {
    unsafe extern "system" fn release<T: Send + 'static>(kept: *mut c_void) {
        // The driver forbids its own calls here, so another thread drops the box. If there is none, it is leaked.
        let address = HostPtr::from(kept);
        // SAFETY: the driver calls this once, with the pointer that came from the box.
        background::release(move || drop(unsafe { Box::<T>::from_raw(address.as_ptr()) }));
    }
    let kept = Box::into_raw(kept);
    let destructor = CUhostFn((release::<T> as *const ()).expose_provenance());
    // SAFETY: the graph is alive. The box is freed once: by the user object, or here if there is none.
    unsafe {
        let object =
            out(|object| driver.cuUserObjectCreate(object, kept.cast(), destructor, 1, NO_DESTRUCTOR_SYNC))
                .inspect_err(|_| drop(Box::from_raw(kept)))?;
        let retained = driver.cuGraphRetainUserObject(graph, object, 1, 0);
        retained.and(driver.cuUserObjectRelease(object, 1))
    }
}

/// What one call that added to a capture reads and writes. After [`Stream::add_to_capture_unchecked`], keep it to order
/// replays.
///
/// It keeps the memory alive too. Drop it well after the captured graph, and the memory is freed in that drop; otherwise
/// a background thread frees it.
pub struct Captured {
    summary: UseSummary,
    context: Context,
}

impl Captured {
    /// Runs `launch`, which queues a replay of the captured graph on `stream`. The replay then comes after the work that
    /// conflicts with it, and uses of its memory from the return on come after the replay. Uses that another thread
    /// queues while `launch` runs are not ordered with it.
    ///
    /// If a graph has several captured parts, nest their calls.
    ///
    /// # Errors
    /// [`Error::WrongContext`] and [`Error::Capturing`], both before `launch` runs.
    pub fn replay<R>(&self, stream: &Stream, launch: impl FnOnce() -> R) -> Result<R, Error> {
        stream.context().check_same(&self.context, "capture")?;
        let _replay = stream.begin_foreign_work(self.summary.uses())?;
        Ok(launch())
    }
}

impl fmt::Debug for Captured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Captured").field("context", &self.context).finish_non_exhaustive()
    }
}

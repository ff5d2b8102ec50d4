//! The calls that write work down.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use crate::runtime::context::Context;
use crate::runtime::copy::{AnyDispatch, Dispatches, Target, verbs};
use crate::runtime::error::Error;
use crate::runtime::kernel::{Grid, Kernel, KernelArg, KernelArgs, Parameters};
use crate::runtime::submit::{Chain, Dispatch, Launcher, Queue, Recording};
use crate::view::space::Owned;

/// Writes work down for one [node](crate::GraphBuilder::node) of a graph, or for a
/// [capture](crate::Stream::add_to_capture). At each launch its steps run in the order of the calls.
///
/// Every call checks its work as the blocking call does. A copy that needs device memory in between gets its own.
/// Nothing here waits or takes a slice, since a graph can do neither.
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let (mut first, mut second, mut builder) = (ctx.buffer::<u8>(3)?, ctx.buffer::<u8>(3)?, ctx.graph());
/// builder.node(|node| {
///     node.fill(&mut first, 7)?;
///     node.copy(&first, &mut second)
/// })?;
/// builder.build()?.launch(&ctx.stream()?)?;
/// assert_eq!(ctx.download(&second)?, [7; 3]);
/// # Ok::<(), cuda_params::Error>(())
/// ```
///
/// # Errors
/// Each call also refuses memory that could be freed or sliced under a launch: [`Error::NotOwned`] for borrowed
/// memory, and [`Error::NotInGraph`] or [`Error::HostVisibleInCapture`] for a pinned or managed buffer. Memory of
/// another context gives [`Error::WrongContext`].
pub struct Recorder {
    recording: Recording,
    /// Where the work goes instead, if its stream is not capturing.
    queue: Option<Arc<Queue>>,
}

impl Recorder {
    /// All that `record` writes down. If it fails, nothing is kept. It may take over the temporaries of the chain
    /// that it `replaces`, so that the driver can change the nodes in place.
    pub(super) fn run(
        context: &Context,
        launcher: Launcher,
        replaces: Option<&Chain>,
        record: impl FnOnce(&Self) -> Result<(), Error>,
    ) -> Result<Chain, Error> {
        let temporaries = replaces.map_or_else(Vec::new, |old| old.temporaries.clone());
        let chain = RefCell::new(Chain { temporaries, ..Chain::default() });
        let recorder =
            Self { recording: Recording { context: context.clone(), launcher, chain }, queue: None };
        record(&recorder)?;
        let mut chain = recorder.recording.chain.into_inner();
        chain.drop_unused_temporaries();
        chain.leave_report_with_memory();
        Ok(chain)
    }

    /// One that takes what a capture for this `launcher` would, and queues it.
    pub(super) fn queueing(queue: &Arc<Queue>, launcher: Launcher) -> Self {
        let recording = Recording { context: queue.context().clone(), launcher, chain: RefCell::default() };
        Self { recording, queue: Some(queue.clone()) }
    }

    /// Records [`Stream::launch`](crate::Stream::launch). Values are copied now; the kernel's module, buffers, textures
    /// and tensor maps are kept alive.
    ///
    /// # Safety
    /// The arguments are those that the kernel declares, and it stays inside their views, at every launch and whatever the
    /// memory holds by then. The rest of `Stream::launch`'s contract holds too.
    pub unsafe fn launch<'a>(
        &self,
        kernel: &'a Kernel,
        grid: Grid,
        args: impl KernelArgs<'a>,
    ) -> Result<(), Error> {
        // SAFETY: the caller vouches that the kernel keeps within its arguments' memory.
        unsafe { self.dispatch().launch(kernel, grid, args) }
    }

    /// Keeps `argument` alive and ordered as if a recorded kernel took it. Use it for what you pass by raw handle to
    /// another library's launch in the same capture.
    pub fn hold<'a>(&self, argument: impl KernelArg<'a>) -> Result<(), Error> {
        let mut parameters = Parameters::default();
        argument.push(&mut parameters);
        parameters.check_reach(&self.recording.context)?;
        self.dispatch().submit(&parameters.uses, |_| Ok(()))
    }

    pub(crate) fn dispatch(&self) -> Dispatch<'_> {
        self.queue
            .as_ref()
            .map_or(Dispatch::Graph(&self.recording), |queue| Dispatch::AsRecorded(queue, &self.recording))
    }
}

impl Recorder {
    verbs!(pub, Owned, '_);
}

impl Dispatches for Recorder {
    fn any_dispatch(&self) -> AnyDispatch<'_> {
        AnyDispatch(self.dispatch())
    }
}

/// It refuses every slice.
impl Target<'_> for Recorder {
    fn context(&self) -> &Context {
        &self.recording.context
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder")
            .field("steps", &self.recording.chain.borrow().nodes.len())
            .finish_non_exhaustive()
    }
}

//! What a piece of work talks to the driver through, once it has its turn.

use std::cell::Cell;
use std::time::Duration;

use super::copies;
use super::loan::Loan;
use super::node::{self, Node};
use super::queue::Queue;
use super::recording::Recording;
use crate::block::{Memset, Transfer};
use crate::geometry::Pitched;
use crate::raw::*;
use crate::runtime::context::{Context, RawStream, free_temporary, with_room};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::view::{Memory, Region};

/// The most device memory that a copy within pinned memory borrows.
const DETOUR_BYTES: usize = 64 << 20;

/// Where the steps of a piece of work go.
#[derive(Clone, Copy)]
pub(super) enum Sink<'a> {
    /// The legacy stream, for a caller who is about to wait.
    Legacy,
    Queue(&'a Queue),
    /// They are written down. There is no stream, and nothing to wait for.
    Graph(&'a Recording),
}

/// One piece of work's turn. Its steps run in order, after all that conflicts with its uses. Unless it goes to
/// a graph, its context is current.
pub(crate) struct Call<'a> {
    context: &'a Context,
    sink: Sink<'a>,
    /// The gravest loan among the copies that the driver has accepted; `None` if no borrow can end.
    loan: Option<Cell<Loan>>,
    has_finished: Cell<bool>,
}

impl<'a> Call<'a> {
    pub(super) fn new(context: &'a Context, sink: Sink<'a>, lends: bool) -> Self {
        Self { context, sink, loan: lends.then(Cell::default), has_finished: Cell::new(false) }
    }

    pub const fn context(&self) -> &'a Context {
        self.context
    }

    /// The stream's handle, for a step that is about to be queued.
    pub fn stream(&self) -> CUstream {
        self.has_finished.set(false);
        self.queue().map_or(CUstream::default(), |queue| queue.stream.handle)
    }

    pub(super) const fn queue(&self) -> Option<&'a Queue> {
        if let Sink::Queue(queue) = self.sink { Some(queue) } else { None }
    }

    /// Whether the steps are written down for a graph, so that the host can take no part in them.
    pub const fn is_recorded(&self) -> bool {
        matches!(self.sink, Sink::Graph(_))
    }

    /// Whether the caller waits for the steps anyway.
    pub const fn is_blocking(&self) -> bool {
        matches!(self.sink, Sink::Legacy)
    }

    pub(super) fn loan(&self) -> Loan {
        self.loan.as_ref().map_or(Loan::Nothing, Cell::get)
    }

    /// Whether every step so far is known to have finished.
    pub const fn has_finished(&self) -> bool {
        self.has_finished.get()
    }

    /// Blocks until every step so far has finished.
    pub fn wait(&self) -> Result<(), Error> {
        if self.is_recorded() {
            return Err(Error::Capturing);
        }
        if !self.has_finished() {
            // SAFETY: the stream is alive.
            unsafe { self.context.driver().cuStreamSynchronize(self.stream())? };
            self.has_finished.set(true);
        }
        Ok(())
    }

    /// Waits for the steps, since even one that failed may be partly queued. Their borrows may then end.
    pub(super) fn finish(&self, issued: Result<(), Error>) -> Result<(), Error> {
        issued
            .and(self.wait().inspect_err(|_| self.loan().settle_or_abort(self.context, || self.wait_again())))
    }

    /// Another thread may have just begun a capture that bars the legacy stream. It will end it.
    fn wait_again(&self) -> Result<(), Error> {
        loop {
            // SAFETY: the stream is alive, and its context is current.
            let is_barred = unsafe { RawStream::is_capturing(self.context.driver(), self.stream()) };
            if self.queue().is_none() && is_barred == Ok(true) {
                std::thread::sleep(Duration::from_millis(1));
                continue;
            }
            match self.wait() {
                Err(error) if error.code() == Some(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) => {}
                result => return result,
            }
        }
    }

    /// Queues a copy.
    ///
    /// # Safety
    /// The copy is checked and not empty. Each end lies in the work's uses, or is a temporary that lasts.
    pub unsafe fn copy(&self, transfer: &Transfer) -> Result<(), Error> {
        if !self.is_blocking() && transfer.ends().iter().all(|end| end.memory == Memory::Pinned) {
            // SAFETY: the caller's promise.
            return unsafe { self.copy_by_way_of_device(transfer) };
        }
        if let Sink::Graph(Recording { chain, .. }) = self.sink {
            chain.borrow_mut().nodes.push(Node::Copy(transfer.flattened().unwrap_or(*transfer).to_3d()));
            return Ok(());
        }
        // SAFETY: the caller's promise.
        self.lend([transfer], || unsafe { copies::issue(self.context, transfer, Some(self.stream())) })
    }

    /// The driver would wait for the stream and then copy on the calling thread, even in a graph's launch.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    #[cold]
    unsafe fn copy_by_way_of_device(&self, transfer: &Transfer) -> Result<(), Error> {
        let transfer = transfer.merged()?;
        let bytes = transfer.src().layout.packed_bytes().min(DETOUR_BYTES);
        self.with_temporary(bytes, |temporary| {
            for chunk in transfer.chunks(|_| bytes) {
                // SAFETY: the ends are the caller's, and the first step fills the temporary for the second.
                chunk?.by_way_of(temporary)?.iter().try_for_each(|step| unsafe { self.copy(step) })?;
            }
            Ok(())
        })
    }

    /// [`copy`](Self::copy) with no step to overlap, so that a blocking call can use the driver's own.
    ///
    /// # Safety
    /// As for `copy`.
    pub unsafe fn copy_alone(&self, transfer: &Transfer) -> Result<(), Error> {
        // The synchronous calls are done with pageable memory when they return. One that fails while it works on
        // a slice in place would leave open whether the copy is running.
        if !self.is_blocking()
            || transfer.leaves(self.context.as_raw()) && transfer.has_host_end()
            || Loan::of(transfer, self.context)? > Loan::Pageable
        {
            // SAFETY: the caller's promise.
            return unsafe { self.copy(transfer) };
        }
        self.has_finished.set(false);
        // SAFETY: the caller's promise.
        unsafe { copies::issue(self.context, transfer, None)? };
        // Only a copy to the host has finished when such a call returns.
        self.has_finished.set(transfer.dst().is_on_host());
        Ok(())
    }

    /// Runs `issue`, which queues the `transfers`, and notes what they borrow if the driver accepts them.
    pub(super) fn lend<'t>(
        &self,
        transfers: impl IntoIterator<Item = &'t Transfer<'t>>,
        issue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(accepted) = &self.loan else { return issue() };
        let loan = transfers.into_iter().try_fold(accepted.get(), |loan, transfer| {
            Ok::<_, Error>(loan.max(Loan::of(transfer, self.context)?))
        })?;
        issue().map(|()| accepted.set(loan))
    }

    /// Queues a fill.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    pub unsafe fn fill(&self, fill: &Memset) -> Result<(), Error> {
        if let Sink::Graph(Recording { chain, .. }) = self.sink {
            chain.borrow_mut().nodes.extend(fill.blocks().map(Node::Fill));
            return Ok(());
        }
        // SAFETY: the caller's promise.
        fill.blocks()
            .try_for_each(|block| unsafe { copies::fill(self.context.driver(), block, self.stream()) })
    }

    /// Queues a launch of `block` with the bytes of each of its `arguments`, of which there are at most 16.
    ///
    /// # Safety
    /// The call is in the kernel's context, and the arguments are those that the kernel declares. Its module and the
    /// memory that it touches are among the work's uses, or are temporaries that last.
    pub unsafe fn launch(&self, block: CUDA_KERNEL_NODE_PARAMS_v1, arguments: &[&[u8]]) -> Result<(), Error> {
        if let Sink::Graph(Recording { chain, .. }) = self.sink {
            chain
                .borrow_mut()
                .nodes
                .push(Node::Kernel(block, arguments.iter().map(|&bytes| bytes.into()).collect()));
            return Ok(());
        }
        // SAFETY: the caller's promise.
        Ok(unsafe { node::launch(self.context.driver(), &block, arguments, self.stream()) }?)
    }

    /// Lends `steps` uninitialised device memory. It is freed in stream order, since `cuMemFree` would wait for
    /// the whole device. A graph keeps it for all its launches.
    pub fn with_temporary(
        &self,
        bytes: usize,
        steps: impl FnOnce(Region) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (driver, layout) = (self.context.driver(), Pitched::packed(1, bytes)?);
        let run = |base: CUdeviceptr| {
            steps(Region { memory: Memory::Device, base: base.0 as usize, layout, owner: None })
        };
        if let Sink::Graph(recording) = self.sink {
            return recording.with_temporary(bytes, run);
        }
        // SAFETY: the memory is ours alone, and is freed once, after the steps that use it.
        unsafe {
            let allocate = || Ok(out(|base| driver.cuMemAllocAsync(base, bytes, self.stream()))?);
            match with_room(self.context, allocate) {
                Ok(base) => run(base).and(driver.cuMemFreeAsync(base, self.stream()).map_err(Error::from)),
                Err(error) if error.code() == Some(CUDA_ERROR_NOT_SUPPORTED) => {
                    let base = with_room(self.context, || Ok(out(|base| driver.cuMemAlloc(base, bytes))?))?;
                    let result = run(base);
                    if let Some(queue) = self.queue() {
                        return result.and(free_temporary(self.context, base, Some(queue.mark(&[], false))));
                    }
                    let result = result.and(self.wait());
                    // It is leaked if a second wait fails too.
                    result.and(self.wait().and_then(|()| free_temporary(self.context, base, None)))
                }
                Err(error) => Err(error),
            }
        }
    }
}

/// What the copier needs to keep its staging memory from one stream while another is behind.
#[cfg(feature = "copier")]
impl Call<'_> {
    /// A number that no other stream of the context has.
    pub fn stream_number(&self) -> u64 {
        self.queue().map_or(0, |queue| queue.progress.stream)
    }

    /// Whether earlier work is still in the way of a step that is queued now.
    pub fn is_behind(&self) -> Result<bool, Error> {
        self.queue().map_or(Ok(false), |queue| Ok(!queue.is_idle()?))
    }

    /// Whether a wait for the stream may last until this thread has queued something else, or cannot be made at all.
    pub fn may_stall(&self) -> Result<bool, Error> {
        Ok(self.is_recorded() || self.queue().is_some_and(|queue| queue.end().1) && self.is_behind()?)
    }

    /// Carries out `steps` on pageable memory that is borrowed only for them, and returns only once that borrow may
    /// end. It first waits for the stream: a pageable copy that is stuck in the driver holds up those of other streams.
    pub fn run_and_wait(&self, steps: impl FnOnce(&Call) -> Result<(), Error>) -> Result<(), Error> {
        self.wait()?;
        let step = Call::new(self.context, self.sink, true);
        let result = step.finish(steps(&step));
        self.has_finished.set(step.has_finished());
        result
    }

    /// # Safety
    /// Every step so far has finished.
    pub unsafe fn note_finished(&self) {
        self.has_finished.set(true);
    }
}

//! What a piece of work talks to the driver through, once it has its turn.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use super::copies;
use super::node::{self, Node};
use super::queue::Queue;
use super::recording::Recording;
use super::slices::{PendingSlices, SliceAccess};
use crate::block::{AnyBlock, Memset, Transfer};
use crate::geometry::Pitched;
use crate::raw::*;
use crate::runtime::context::{
    Context, Object, RawStream, Report, Reporter, Work, free_temporary, with_room,
};
use crate::runtime::error::Error;
use crate::runtime::out;
use crate::runtime::sync::{Mutex, lock};
use crate::view::{Memory, Region};

/// Where the steps of a piece of work go.
#[derive(Clone, Copy)]
pub(super) enum Sink<'a> {
    /// The legacy stream, for a caller who is about to wait.
    Legacy,
    Queue(&'a Queue),
    /// They are written down. There is no stream, and nothing to wait for.
    Graph(&'a Recording),
}

type Finish = Box<dyn FnOnce(&Call) -> Result<(), Error> + Send>;

/// What a scope has to see to at its end.
#[derive(Default)]
pub(crate) struct ScopeEnd {
    pub(super) slices: PendingSlices,
    /// The last steps of copies that could not wait, each with the memory that it reads.
    pub(super) unfinished: Mutex<Vec<(Arc<Object>, Finish)>>,
}

/// When the borrows of the slices that a piece of work uses can end.
#[derive(Clone, Copy)]
pub(super) enum Borrows<'a> {
    Never,
    /// The caller waits for the work.
    OnReturn,
    WithScope(&'a ScopeEnd),
}

/// What stands in the way of a step that is queued now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backlog {
    /// Nothing, or the caller waits anyway.
    None,
    Work,
    /// A wait for the stream may last until this thread has queued something else, or cannot be made at all.
    Stall,
}

/// One piece of work's turn. Its steps run in order, after all that conflicts with its uses. Unless it goes to
/// a graph, its context is current.
pub(crate) struct Call<'a> {
    context: &'a Context,
    sink: Sink<'a>,
    borrows: Borrows<'a>,
    /// The gravest access to a slice among the copies that the driver has accepted.
    slice_access: Cell<SliceAccess>,
    has_finished: Cell<bool>,
    reporter: RefCell<Option<Reporter>>,
    reports: RefCell<Vec<Arc<Report>>>,
}

impl<'a> Call<'a> {
    pub(super) fn new(context: &'a Context, sink: Sink<'a>, borrows: Borrows<'a>) -> Self {
        Self {
            context,
            sink,
            borrows,
            slice_access: Cell::default(),
            has_finished: Cell::new(false),
            reporter: RefCell::default(),
            reports: RefCell::default(),
        }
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
        matches!(self.borrows, Borrows::OnReturn)
    }

    /// Whether the borrow of a slice may end while the process goes on.
    pub const fn has_borrows(&self) -> bool {
        !matches!(self.borrows, Borrows::Never)
    }

    pub const fn is_in_scope(&self) -> bool {
        matches!(self.borrows, Borrows::WithScope(_))
    }

    /// A number that no other stream of the context has.
    pub fn stream_number(&self) -> u64 {
        self.queue().map_or(0, |queue| queue.progress.stream)
    }

    pub fn backlog(&self) -> Result<Backlog, Error> {
        Ok(match self.sink {
            Sink::Graph(_) => Backlog::Stall,
            Sink::Queue(queue) if !self.is_blocking() && !queue.is_idle()? => {
                if queue.end().1 {
                    Backlog::Stall
                } else {
                    Backlog::Work
                }
            }
            _ => Backlog::None,
        })
    }

    /// The address at which kernels report a bad index, for whoever waits for this work.
    pub fn report(&self) -> Result<usize, Error> {
        if let Sink::Graph(recording) = self.sink {
            return recording.report();
        }
        let mut kept = self.reporter.borrow_mut();
        let work = if self.is_blocking() { Work::Blocking } else { Work::Queued };
        let new = kept.take().map_or_else(|| self.context.reporter(work), Ok)?;
        let Reporter(report) = kept.insert(new);
        self.watch(report);
        Ok(report.address)
    }

    pub(super) fn take_reporter(&self) -> Option<Reporter> {
        self.reporter.take()
    }

    /// Notes that the work's kernels may write `report`.
    pub fn watch(&self, report: &Arc<Report>) {
        self.reports.borrow_mut().push(report.clone());
    }

    pub(super) fn take_reports(&self) -> Vec<Arc<Report>> {
        self.reports.take()
    }

    pub(super) fn slice_access(&self) -> SliceAccess {
        self.slice_access.get()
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
        issued.and(
            self.wait()
                .inspect_err(|_| self.slice_access().settle_or_abort(self.context, || self.wait_again())),
        )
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

    /// Queues a copy, as the `block` that its user made, or else by the driver's best call for it.
    ///
    /// # Safety
    /// The copy is checked and not empty, and `block` says the same. Each end lies in the work's uses, or is a temporary
    /// that lasts.
    pub unsafe fn copy(&self, transfer: &Transfer, block: Option<AnyBlock>) -> Result<(), Error> {
        if let Sink::Graph(Recording { chain, .. }) = self.sink {
            // A graph has one kind of node for all the structs.
            chain.borrow_mut().nodes.push(Node::Copy(transfer.to_3d()));
            return Ok(());
        }
        // SAFETY: the context is current, and the ends last.
        self.lend([transfer], || unsafe { copies::issue(self.context, transfer, block, Some(self.stream())) })
    }

    /// [`copy`](Self::copy) with no step to overlap, so that a blocking call can use the driver's own.
    ///
    /// # Safety
    /// The transfer is checked, and its ends last until the work has finished.
    pub unsafe fn copy_alone(&self, transfer: &Transfer, block: Option<AnyBlock>) -> Result<(), Error> {
        // The synchronous calls are done with pageable memory when they return. One that fails while it works on
        // a slice in place would leave open whether the copy is running.
        if !matches!(self.sink, Sink::Legacy)
            || transfer.leaves(self.context.as_raw()) && transfer.has_host_end()
            || SliceAccess::of(transfer, self.context)? > SliceAccess::Pageable
        {
            // SAFETY: the conditions are the same.
            return unsafe { self.copy(transfer, block) };
        }
        self.has_finished.set(false);
        // SAFETY: the context is current, and the ends last.
        unsafe { copies::issue(self.context, transfer, block, None)? };
        // Only a copy to the host has finished when such a call returns.
        self.has_finished.set(transfer.dst().is_on_host());
        Ok(())
    }

    /// Queues copies with the driver's batch call, or one by one where that cannot say them.
    ///
    /// # Safety
    /// Each is checked, its ends last until the work has finished, and none touches what another writes.
    pub unsafe fn copy_in_any_order<'t>(
        &self,
        transfers: impl IntoIterator<Item = Transfer<'t>>,
    ) -> Result<(), Error> {
        let context = self.context;
        let mut members = Vec::new();
        let mut with_host_end = Vec::new();
        let can_batch = copies::has_batch_call(context) && !self.is_recorded();
        for transfer in transfers {
            let member = (can_batch && !transfer.leaves(context.as_raw()))
                .then(|| transfer.to_batch_op(context.limits()));
            if let Some(Ok(member)) = member {
                members.push(member);
                with_host_end.extend(transfer.has_host_end().then_some(transfer));
            } else {
                // SAFETY: the conditions are the same.
                unsafe { self.copy(&transfer, None)? };
            }
        }
        if members.is_empty() {
            return Ok(());
        }
        // SAFETY: the context is current, the stream is one of its own, and the ends last.
        self.lend(&with_host_end, || unsafe { copies::batch(context, &mut members, self.stream()) })
    }

    /// Runs `issue`, which queues the `transfers`, and notes what they borrow if the driver accepts them.
    fn lend<'t>(
        &self,
        transfers: impl IntoIterator<Item = &'t Transfer<'t>>,
        issue: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), Error> {
        if !self.has_borrows() {
            return issue();
        }
        let accepted = &self.slice_access;
        let slice_access = transfers.into_iter().try_fold(accepted.get(), |slice_access, transfer| {
            Ok::<_, Error>(slice_access.max(SliceAccess::of(transfer, self.context)?))
        })?;
        issue().map(|()| accepted.set(slice_access))
    }

    /// Queues a fill.
    ///
    /// # Safety
    /// The fill is checked, and its memory lasts until the work has finished.
    pub unsafe fn fill(&self, fill: &Memset) -> Result<(), Error> {
        if let Sink::Graph(Recording { chain, .. }) = self.sink {
            chain.borrow_mut().nodes.extend(fill.blocks().map(Node::Fill));
            return Ok(());
        }
        // SAFETY: the filled memory lasts until the work has finished.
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
        // SAFETY: these are the kernel's arguments, and the memory that it touches lasts.
        Ok(unsafe { node::launch(self.context.driver(), &block, arguments, self.stream()) }?)
    }

    /// Lends `steps` uninitialised device memory. It is freed in stream order, since `cuMemFree` would wait for
    /// the whole device. A graph keeps it for all its launches.
    pub fn with_temporary(
        &self,
        bytes: usize,
        steps: impl FnOnce(Region) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let driver = self.context.driver();
        let layout = Pitched::packed(1, bytes)?;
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
                        return result.and(free_temporary(self.context, base, Some(queue.fence(&[], false))));
                    }
                    let result = result.and(self.wait());
                    // It is leaked if a second wait fails too.
                    result.and(self.wait().and_then(|()| free_temporary(self.context, base, None)))
                }
                Err(error) => Err(error),
            }
        }
    }

    /// Lends `steps` device memory that holds `bytes` for as long as the graph that is being recorded.
    pub fn with_recorded_table(
        &self,
        bytes: &[u8],
        steps: impl FnOnce(usize) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Sink::Graph(recording) = self.sink else { return Err(Error::NotCapturing) };
        steps(recording.keep_table(bytes)?.0 as usize)
    }

    /// Has the scope run `finish` once it has waited for its stream, and keeps `memory` until then.
    ///
    /// # Panics
    /// Unless the call [is in a scope](Self::is_in_scope).
    pub fn finish_with_scope(
        &self,
        memory: Arc<Object>,
        finish: impl FnOnce(&Call) -> Result<(), Error> + Send + 'static,
    ) {
        let Borrows::WithScope(end) = self.borrows else { panic!("only a scope has an end") };
        lock(&end.unfinished).push((memory, Box::new(finish)));
    }

    /// Carries out `steps` on pageable memory that is borrowed only for them, and returns only once that borrow may
    /// end. It first waits for the stream: a pageable copy that is stuck in the driver holds up those of other streams.
    pub fn run_and_wait(&self, steps: impl FnOnce(&Call) -> Result<(), Error>) -> Result<(), Error> {
        self.wait()?;
        let step = Call::new(self.context, self.sink, Borrows::OnReturn);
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

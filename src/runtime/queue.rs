//! A driver stream with the counters that tell how far it has come.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use super::pending::{Usage, Use};
use super::{Context, Error, Event, KeepAlive, is_ready, lock, out};
use crate::driver::Driver;
use crate::raw::{CU_STREAM_CAPTURE_STATUS_NONE, CUstream, EventFlags};

/// Numbers the work on one queue from 1. A ticket is drawn after its work is queued, so a wait that
/// starts once ticket `n` exists covers every ticket up to `n`.
pub(super) type Ticket = u64;

pub(crate) struct Queue {
    pub handle: CUstream,
    issued: AtomicU64,
    finished: AtomicU64,
    /// Whether others know the handle, and so may have begun a capture on it.
    exposed: AtomicBool,
    /// How far along other queues this one has already been told to wait.
    awaited: Mutex<Vec<Awaited>>,
    /// Events from just before each wait for a value, oldest first. Whoever is to write the value cannot
    /// wait for the stream's end.
    before_watches: Mutex<VecDeque<Arc<Event>>>,
    /// The owner of a stream that is not ours to destroy.
    pub foreign: Option<KeepAlive>,
    pub context: Context,
}

struct Awaited {
    queue: Weak<Queue>,
    ticket: Ticket,
    /// This queue's own tickets above this one were drawn after the wait was queued.
    since: Ticket,
}

struct Blocking;

impl Queue {
    /// # Safety
    /// `handle` is a stream of `context`: ours to destroy, or alive until `foreign` is dropped.
    pub unsafe fn new(context: &Context, handle: CUstream, foreign: Option<KeepAlive>) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            handle,
            issued: AtomicU64::new(0),
            finished: AtomicU64::new(0),
            exposed: AtomicBool::new(foreign.is_some()),
            awaited: Mutex::default(),
            before_watches: Mutex::default(),
            foreign,
        })
    }

    /// The context's legacy default stream, for work that the caller waits for before it returns.
    pub fn legacy(context: &Context) -> Arc<Self> {
        // SAFETY: it lives as long as its context.
        unsafe { Self::new(context, CUstream::default(), Some(Box::new(Blocking))) }
    }

    pub fn expose(&self) -> CUstream {
        self.exposed.store(true, SeqCst);
        self.handle
    }

    pub(super) fn last_ticket(&self) -> Ticket {
        self.issued.load(SeqCst)
    }

    pub(super) fn has_finished(&self, ticket: Ticket) -> bool {
        self.finished.load(SeqCst) >= ticket
    }

    pub(super) fn mark_finished(&self, ticket: Ticket) {
        self.finished.fetch_max(ticket, SeqCst);
    }

    /// Runs `calls` with the queue's context current, unless the stream is capturing.
    pub fn with_stream<R>(
        &self,
        calls: impl FnOnce(&Driver, CUstream) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.context.with_current(|driver| {
            if self.exposed.load(SeqCst) {
                // SAFETY: the stream is alive, and the call only writes the status.
                let status = out(|status| unsafe { driver.cuStreamIsCapturing(self.handle, status) })?;
                if status != CU_STREAM_CAPTURE_STATUS_NONE {
                    return Err(Error::Capturing);
                }
            }
            calls(driver, self.handle)
        })
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        let ticket = self.last_ticket();
        self.with_stream(|driver, stream| {
            // SAFETY: the stream is alive.
            unsafe { driver.cuStreamSynchronize(stream)? };
            self.mark_finished(ticket);
            Ok(())
        })
    }

    pub fn is_idle(&self) -> Result<bool, Error> {
        let ticket = self.last_ticket();
        // SAFETY: the stream is alive.
        let idle =
            self.with_stream(|driver, stream| Ok(is_ready(unsafe { driver.cuStreamQuery(stream) })?))?;
        if idle {
            self.mark_finished(ticket);
        }
        Ok(idle)
    }

    /// Queues `work` after whatever conflicts with its `uses`, and leaves word of it with their objects.
    pub fn enqueue(
        self: &Arc<Self>,
        uses: &[Use],
        work: impl FnOnce(&Driver, CUstream) -> Result<(), Error>,
    ) -> Result<(), Error> {
        uses.iter().try_for_each(|used| used.check_backend(&self.context))?;
        self.with_stream(|driver, stream| {
            for used in uses {
                let conflicts = used.object().map(|object| object.pending.conflicts(used.usage, Some(self)));
                for (other, ticket) in conflicts.unwrap_or_default() {
                    self.follow(&other, ticket)?;
                }
            }
            if uses.iter().any(|used| used.usage == Usage::Watch) {
                self.mark_before_watch()?;
            }
            let owner = self.foreign_owner();
            uses.iter().try_for_each(|used| used.announce(owner))?;
            // The drops and hooks above may have left another context current, whose stream 0 is not this one.
            let result = self.context.with_current(|_| work(driver, stream));
            // Work that failed may still be partly queued.
            self.record(uses);
            uses.iter().filter_map(|used| Some(used.report(owner?))).fold(result, Result::and)
        })
    }

    /// What other crates know the stream by. The legacy queue has nothing, since its users block.
    fn foreign_owner(&self) -> Option<&dyn Any> {
        match &self.foreign {
            Some(owner) if owner.is::<Blocking>() => None,
            Some(owner) => Some(&**owner),
            None => Some(&()),
        }
    }

    pub(super) fn record(self: &Arc<Self>, uses: &[Use]) {
        let ticket = self.issued.fetch_add(1, SeqCst) + 1;
        for used in uses {
            if let Some(object) = used.object() {
                object.pending.record(self, ticket, used.usage);
            }
        }
    }

    /// Whether this queue cannot pass its `own` ticket before `other` is past `ticket`.
    pub(super) fn follows(&self, own: Ticket, other: &Arc<Self>, ticket: Ticket) -> bool {
        lock(&self.awaited).iter().any(|awaited| {
            awaited.queue.as_ptr() == Arc::as_ptr(other) && awaited.ticket >= ticket && awaited.since < own
        })
    }

    /// Makes later work on this queue wait until `other` is past `ticket`.
    fn follow(&self, other: &Arc<Self>, ticket: Ticket) -> Result<(), Error> {
        if self.follows(Ticket::MAX, other, ticket) {
            return Ok(());
        }
        match other.before_watch(ticket) {
            Some(event) => self.wait_for(&event),
            None => self.wait_for(&other.end()?),
        }
    }

    /// Blocks until the queue is past `ticket`.
    pub(super) fn wait_past(&self, ticket: Ticket) -> Result<(), Error> {
        self.before_watch(ticket).map_or_else(|| self.synchronize(), |event| event.synchronize())
    }

    /// An event at the end of the work queued so far.
    fn end(self: &Arc<Self>) -> Result<Event, Error> {
        let mut event = self.context.event(EventFlags::DISABLE_TIMING)?;
        event.record_on(self)?;
        Ok(event)
    }

    fn mark_before_watch(self: &Arc<Self>) -> Result<(), Error> {
        let mut events = lock(&self.before_watches);
        while events.front().map(|oldest| oldest.is_done()).transpose()? == Some(true) {
            events.pop_front();
        }
        events.push_back(Arc::new(self.end()?));
        Ok(())
    }

    /// The first event that covers `ticket` and precedes a wait for a value.
    fn before_watch(&self, ticket: Ticket) -> Option<Arc<Event>> {
        let covers = |event: &&Arc<Event>| event.mark().is_some_and(|(_, marked)| *marked >= ticket);
        lock(&self.before_watches).iter().find(covers).cloned()
    }

    pub fn wait_for(&self, event: &Event) -> Result<(), Error> {
        self.context.check_same_backend(event.context())?;
        self.with_stream(|driver, stream| {
            // SAFETY: both handles are alive, and zero is the plain wait.
            Ok(unsafe { driver.cuStreamWaitEvent(stream, event.as_raw(), 0) }?)
        })?;
        if let Some((other, ticket)) = event.mark() {
            let mut awaited = lock(&self.awaited);
            awaited.retain(|earlier| {
                earlier.queue.strong_count() > 0
                    && !(earlier.queue.ptr_eq(other) && earlier.ticket <= *ticket)
            });
            awaited.push(Awaited { queue: other.clone(), ticket: *ticket, since: self.last_ticket() });
        }
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.foreign.is_none() {
            // SAFETY: the stream is ours, and the driver lets its work finish.
            let _ = self.context.call(|driver| unsafe { driver.cuStreamDestroy(self.handle) });
        }
    }
}

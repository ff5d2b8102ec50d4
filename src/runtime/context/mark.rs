//! Places in a stream that can be waited for, even after the stream is gone.
//!
//! An event for every piece of work would cost too much. So consecutive pieces share a [`Point`], which gets
//! its event only when someone closes it. From then on it no longer holds the stream.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, PoisonError};

use super::handle::Context;
use super::raw_event::RawEvent;
use super::raw_stream::RawStream;
use crate::raw::EventFlags;
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};
use crate::runtime::track;

/// A place in one stream. It is drawn after its work is queued, so a wait that starts later covers it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    /// Counts from 1.
    pub ticket: u64,
    /// The waits for the whole context that had begun by then.
    pub context_waits: u64,
}

/// A hardware queue, which several streams may share, holds only 56 pending events with `BLOCKING_SYNC`. The next
/// record or launch then blocks its thread.
const MOST_SLEEPERS: usize = 8;

/// How far a stream is known to have come.
pub(crate) struct Progress {
    pub stream: u64,
    /// Whether a future has waited for the stream. Its uses of pinned memory then get events whose waits sleep.
    pub is_awaited: AtomicBool,
    /// Where it has such events that may be pending.
    sleepers: Mutex<Vec<Position>>,
    passed: AtomicU64,
    context: Context,
}

impl Progress {
    pub fn new(context: &Context) -> Arc<Self> {
        static STREAMS: AtomicU64 = AtomicU64::new(1);
        let stream = STREAMS.fetch_add(1, SeqCst);
        Arc::new(Self {
            stream,
            is_awaited: AtomicBool::new(false),
            sleepers: Mutex::default(),
            passed: AtomicU64::new(0),
            context: context.clone(),
        })
    }

    pub fn has_passed(&self, position: Position) -> bool {
        self.passed.load(SeqCst) >= position.ticket || self.context.waits_ended() > position.context_waits
    }

    /// The flags for an event at `position` that a future may wait for.
    pub fn flags_for_a_future(&self, position: Position) -> EventFlags {
        let mut sleepers = lock(&self.sleepers);
        sleepers.retain(|&earlier| !self.has_passed(earlier));
        if sleepers.len() >= MOST_SLEEPERS {
            return EventFlags::DISABLE_TIMING;
        }
        sleepers.push(position);
        RawEvent::SLEEPS
    }

    pub fn note_passed(&self, position: Position) {
        self.passed.fetch_max(position.ticket, SeqCst);
    }
}

/// The end of a run of work on one stream.
pub(crate) struct Point {
    pub progress: Arc<Progress>,
    /// Cleared before the event is recorded, so work that finds it set after being queued is covered.
    is_open: AtomicBool,
    /// Set if a future is apt to wait for the run, to the place of the work that it would wait for.
    pub awaited_at: OnceLock<Position>,
    end: Mutex<End>,
    spares: Arc<EventCache>,
}

/// Events of one stream's former points, since making and destroying one costs more than recording it. They go
/// with the stream's last point.
#[derive(Default)]
pub(crate) struct EventCache(Mutex<Vec<Arc<RawEvent>>>);

const MOST_SPARES: usize = 4;

#[derive(Clone)]
enum End {
    Stream(Arc<RawStream>),
    Event(Arc<RawEvent>),
    Passed,
}

impl Point {
    pub fn new(progress: &Arc<Progress>, stream: &Arc<RawStream>, spares: Arc<EventCache>) -> Arc<Self> {
        let end = Mutex::new(End::Stream(stream.clone()));
        Arc::new(Self {
            progress: progress.clone(),
            is_open: AtomicBool::new(true),
            awaited_at: OnceLock::new(),
            end,
            spares,
        })
    }

    /// Whether more work may join the run.
    pub fn is_open(&self) -> bool {
        self.is_open.load(SeqCst)
    }

    /// Ends the run, and gives an event that follows it unless it is known to have finished.
    pub fn close(&self) -> Result<Option<Arc<RawEvent>>, Error> {
        self.is_open.store(false, SeqCst);
        let end = lock(&self.end).clone();
        let stream = match end {
            End::Stream(stream) => stream,
            End::Event(event) => return Ok(Some(event)),
            End::Passed => return Ok(None),
        };
        // No lock is held, since the driver may block. Threads that race here each record an event that serves.
        let spare = lock(&self.spares.0).pop();
        let flags = self
            .awaited_at
            .get()
            .map_or(EventFlags::DISABLE_TIMING, |&position| self.progress.flags_for_a_future(position));
        let event = spare
            .filter(|spare| spare.flags == flags)
            .map_or_else(|| RawEvent::new(&stream.context, flags).map(Arc::new), Ok)?;
        // SAFETY: `enter` makes the context current, and refuses a capturing stream.
        stream.enter(|_, handle| unsafe { event.record(handle) })?;
        self.settle(End::Event(event.clone()));
        Ok(Some(event))
    }

    /// Ends a run that is known to have finished, and that no work can join any more.
    pub fn close_passed(&self) {
        self.settle(End::Passed);
    }

    fn settle(&self, mut end: End) {
        let mut current = lock(&self.end);
        if let End::Stream(_) = *current {
            std::mem::swap(&mut *current, &mut end);
        }
        // A stream's drop may run its owner's code, so it comes after the lock's.
        drop((current, end));
    }
}

impl Drop for Point {
    fn drop(&mut self) {
        // Waits that are queued already keep what the event stood for. One on the host holds the event.
        if let End::Event(event) =
            std::mem::replace(self.end.get_mut().unwrap_or_else(PoisonError::into_inner), End::Passed)
            && Arc::strong_count(&event) == 1
        {
            let mut spares = lock(&self.spares.0);
            if spares.len() < MOST_SPARES {
                spares.push(event);
            }
        }
    }
}

/// The place in a stream at which a piece of work ends.
#[derive(Clone)]
pub(crate) struct Mark {
    pub point: Arc<Point>,
    pub position: Position,
    /// Whether the work may be behind a wait for a value that the host has yet to queue.
    pub may_stall: bool,
}

impl Mark {
    /// Blocks until the work has finished.
    pub fn wait(&self) -> Result<(), Error> {
        if !track::Mark::is_finished(self) {
            self.point.close()?.map_or(Ok(()), |event| event.synchronize())?;
            self.point.progress.note_passed(self.position);
        }
        Ok(())
    }

    /// Notes it if the work has finished and has an event that says so.
    pub fn poll(&self) {
        let end = lock(&self.point.end).clone();
        if let End::Event(event) = end
            && !track::Mark::is_finished(self)
            && event.is_done() == Ok(true)
        {
            self.point.progress.note_passed(self.position);
        }
    }
}

impl track::Mark for Mark {
    fn stream(&self) -> u64 {
        self.point.progress.stream
    }

    fn ticket(&self) -> u64 {
        self.position.ticket
    }

    fn is_finished(&self) -> bool {
        self.point.progress.has_passed(self.position)
    }

    /// A context that dies says nothing of what another one is still doing.
    fn settles(&self, earlier: &Self) -> bool {
        self.point.progress.context == earlier.point.progress.context
    }

    fn move_to(&mut self, later: &Self) -> bool {
        let is_same_run = Arc::ptr_eq(&self.point, &later.point);
        if is_same_run {
            (self.position, self.may_stall) = (later.position, later.may_stall);
        }
        is_same_run
    }
}

//! Places in a stream that can be waited for, even after the stream is gone.
//!
//! An event for every piece of work would cost too much. So consecutive pieces share a [`LazyEvent`], which gets
//! its event only when someone closes it. From then on it no longer holds the stream.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock, PoisonError};

use super::handle::Context;
use super::raw_event::RawEvent;
use super::raw_stream::RawStream;
use super::reports::{Reporter, Watched};
use crate::raw::EventFlags;
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};
use crate::runtime::track;

/// A place in one stream. It is drawn after its work is queued, so a wait that starts later covers it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    /// Counts from 1.
    pub serial: u64,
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
    /// The latest wait for a value or a semaphore, and an event that follows it.
    stall: Mutex<Option<(Position, Arc<RawEvent>)>>,
    /// Where its unfinished work may report a bad index.
    reporters: Mutex<Vec<(Position, Reporter)>>,
    pub watched: Watched,
    pub(super) context: Context,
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
            stall: Mutex::default(),
            reporters: Mutex::default(),
            watched: Watched::default(),
            context: context.clone(),
        })
    }

    pub fn has_passed(&self, position: Position) -> bool {
        self.passed.load(SeqCst) >= position.serial || self.context.waits_ended() > position.context_waits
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
        self.passed.fetch_max(position.serial, SeqCst);
    }

    /// Keeps the `reporter` of the work that ends at `position`, and drops those of finished work. Gives the number kept.
    pub fn keep_reporter(&self, position: Position, reporter: Reporter) -> usize {
        let mut reporters = lock(&self.reporters);
        // The new one holds the pages, so no drop here frees them.
        reporters.retain(|&(end, _)| !self.has_passed(end));
        reporters.push((position, reporter));
        reporters.len()
    }

    /// The event to record after a wait for a value or a semaphore. One serves for them all.
    pub fn stall_event(&self) -> Result<Arc<RawEvent>, Error> {
        let known = lock(&self.stall).as_ref().map(|(_, event)| event.clone());
        known.map_or_else(|| RawEvent::new(&self.context, EventFlags::DISABLE_TIMING).map(Arc::new), Ok)
    }

    /// Notes such a wait at `position`, once `event` has been recorded after it.
    pub fn note_stall(&self, position: Position, event: &Arc<RawEvent>) {
        let mut stall = lock(&self.stall);
        let _earlier = stall.take_if(|(known, _)| known.serial < position.serial);
        stall.get_or_insert_with(|| (position, event.clone()));
        drop(stall);
    }

    /// Whether the stream has yet to get past such a wait.
    pub(super) fn is_stalled(&self) -> bool {
        let stall = lock(&self.stall).clone();
        stall.is_some_and(|(position, event)| self.is_short_of(position, &event))
    }

    /// Asks an `event` that follows `position`. After an error, a wait would not block.
    fn is_short_of(&self, position: Position, event: &RawEvent) -> bool {
        let is_done = if self.has_passed(position) { Ok(true) } else { event.is_done() };
        if is_done == Ok(true) {
            self.note_passed(position);
        }
        is_done == Ok(false)
    }
}

/// The end of a run of work on one stream.
pub(crate) struct LazyEvent {
    pub progress: Arc<Progress>,
    /// Cleared before the event is recorded, so work that finds it set after being queued is covered.
    is_open: AtomicBool,
    /// Set if a future is apt to wait for the run, to the place of the work that it would wait for.
    pub awaited_at: OnceLock<Position>,
    /// That of the latest work in the run.
    pub last_serial: AtomicU64,
    end: Mutex<EventState>,
    spares: Arc<EventCache>,
}

/// Events of one stream's former runs, since making and destroying one costs more than recording it. They go
/// with the stream's last lazy event.
#[derive(Default)]
pub(crate) struct EventCache(Mutex<Vec<Arc<RawEvent>>>);

const MOST_SPARES: usize = 4;

#[derive(Clone)]
enum EventState {
    Stream(Arc<RawStream>),
    Event(Arc<RawEvent>),
    Passed,
}

impl LazyEvent {
    pub fn new(progress: &Arc<Progress>, stream: &Arc<RawStream>, spares: Arc<EventCache>) -> Arc<Self> {
        let end = Mutex::new(EventState::Stream(stream.clone()));
        Arc::new(Self {
            progress: progress.clone(),
            is_open: AtomicBool::new(true),
            awaited_at: OnceLock::new(),
            last_serial: AtomicU64::new(0),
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
        // SAFETY: `enter` makes the context current, and refuses a capturing stream.
        self.close_with(|stream, event| stream.enter(|_, handle| unsafe { event.record(handle) }))
    }

    /// [`close`](Self::close), for a caller who can `record` an event on the stream more cheaply.
    pub fn close_with(
        &self,
        record: impl FnOnce(&RawStream, &RawEvent) -> Result<(), Error>,
    ) -> Result<Option<Arc<RawEvent>>, Error> {
        self.is_open.store(false, SeqCst);
        let end = lock(&self.end).clone();
        let stream = match end {
            EventState::Stream(stream) => stream,
            EventState::Event(event) => return Ok(Some(event)),
            EventState::Passed => return Ok(None),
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
        record(&stream, &event)?;
        self.settle(EventState::Event(event.clone()));
        Ok(Some(event))
    }

    /// Ends a run that is known to have finished, and that no work can join any more.
    pub fn close_passed(&self) {
        self.settle(EventState::Passed);
    }

    fn settle(&self, mut end: EventState) {
        let mut current = lock(&self.end);
        if let EventState::Stream(_) = *current {
            std::mem::swap(&mut *current, &mut end);
        }
        // A stream's drop may run its owner's code, so it comes after the lock's.
        drop((current, end));
    }
}

impl Drop for LazyEvent {
    fn drop(&mut self) {
        // Waits that are queued already keep what the event stood for. One on the host holds the event.
        if let EventState::Event(event) =
            std::mem::replace(self.end.get_mut().unwrap_or_else(PoisonError::into_inner), EventState::Passed)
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
pub(crate) struct Fence {
    pub lazy_event: Arc<LazyEvent>,
    pub position: Position,
    /// Whether the work may be behind a wait for a value that the host has yet to queue.
    pub may_stall: bool,
}

impl Fence {
    /// Blocks until the work has finished.
    pub fn wait(&self) -> Result<(), Error> {
        if !track::Fence::is_finished(self) {
            self.lazy_event.close()?.map_or(Ok(()), |event| event.synchronize())?;
            self.lazy_event.progress.note_passed(self.position);
        }
        Ok(())
    }

    /// Takes a bad index that the stream has met up to here, which it has passed.
    #[inline]
    pub fn check_indices(&self) -> Result<(), Error> {
        self.lazy_event.progress.watched.check_up_to(self.position.serial)
    }

    /// One context may be dead while another still runs, so each is waited for, and the graver error kept.
    pub fn wait_for_all(fences: &[Self]) -> Result<(), Error> {
        fences.iter().filter_map(|fence| fence.wait().err()).min_by_key(Error::is_fatal).map_or(Ok(()), Err)
    }

    /// Whether a wait for the work would also cover work that was queued after it.
    pub fn has_later_work(&self) -> bool {
        self.lazy_event.last_serial.load(SeqCst) > self.position.serial
    }

    /// Whether the work has an event which says that it is unfinished. It notes the opposite answer.
    pub fn is_running(&self) -> bool {
        let end = lock(&self.lazy_event.end).clone();
        matches!(end, EventState::Event(event) if self.lazy_event.progress.is_short_of(self.position, &event))
    }

    /// Notes it if the work has finished. Work that may stall is never merged with other work, so it gets an
    /// event by which it can be forgotten.
    pub fn poll(&self) {
        if !self.may_stall || track::Fence::is_finished(self) || self.lazy_event.close().is_ok() {
            self.is_running();
        }
    }
}

impl track::Fence for Fence {
    fn stream(&self) -> u64 {
        self.lazy_event.progress.stream
    }

    fn serial(&self) -> u64 {
        self.position.serial
    }

    fn is_finished(&self) -> bool {
        self.lazy_event.progress.has_passed(self.position)
    }

    fn may_stall(&self) -> bool {
        self.may_stall
    }

    /// A context that dies says nothing of what another one is still doing.
    fn settles(&self, earlier: &Self) -> bool {
        self.lazy_event.progress.context == earlier.lazy_event.progress.context
    }

    fn move_to(&mut self, later: &Self) -> bool {
        let is_same_run = Arc::ptr_eq(&self.lazy_event, &later.lazy_event);
        if is_same_run {
            (self.position, self.may_stall) = (later.position, later.may_stall);
        }
        is_same_run
    }
}

//! A stream that hands out fences, and decides which of them get an event of their own.
//!
//! A wait should cover the use that it is for, and not what was queued after it. So before more work joins a
//! stream, the run of work so far is closed with an event if anyone is apt to wait for it, or if the stream is
//! about to wait itself. On a stream that others know, they may add work at any time, so each run is closed at once.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::uses::Use;
use crate::driver::{Driver, DriverError};
use crate::raw::CUstream;
use crate::runtime::context::{
    Context, EventCache, Fence, LazyEvent, NewStall, Position, Progress, RawEvent, RawStream, Reporter,
};
use crate::runtime::error::Error;
use crate::runtime::is_ready;
use crate::runtime::sync::{Mutex, lock};
use crate::runtime::track::Access;

/// Forgetting that a stream is already followed costs only a second wait for it.
const FOLLOWED_STREAMS: usize = 16;
/// With fewer reports than this, it is not worth an event to learn which have finished.
const FEW_REPORTS: usize = 16;

pub(crate) struct Queue {
    pub stream: Arc<RawStream>,
    pub progress: Arc<Progress>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last: Position,
    /// The end of the latest run, while a fence holds it.
    lazy_event: Weak<LazyEvent>,
    spares: Weak<EventCache>,
    /// The latest uses that someone is apt to wait for, each with its object's address.
    awaited: Vec<(usize, Access)>,
    /// Other streams that this one was told to wait for, and up to which serial.
    followed: VecDeque<(u64, u64)>,
    /// The latest wait that may be for a value, or for work that is behind such a wait.
    stall: Position,
    /// Work with an event, which tells when earlier reports can go.
    milestone: Option<Fence>,
}

/// A place in another stream, for this one to wait for.
pub(super) struct Dependency {
    pub event: Arc<RawEvent>,
    pub stream: u64,
    pub position: Position,
    pub may_stall: bool,
}

impl From<Arc<RawEvent>> for Dependency {
    /// An event in no stream of ours.
    fn from(event: Arc<RawEvent>) -> Self {
        Self { event, stream: 0, position: Position::default(), may_stall: false }
    }
}

impl State {
    fn advance(&mut self, context: &Context) -> Position {
        self.last = Position { serial: self.last.serial + 1, context_waits: context.waits_begun() };
        self.last
    }
}

fn tracked<'a>(uses: &'a [Use]) -> impl Iterator<Item = (usize, &'a Access, bool)> + 'a {
    uses.iter().filter_map(|used| {
        used.object().map(|object| (Arc::as_ptr(object).addr(), &used.access, object.is_awaited_by_host()))
    })
}

impl Queue {
    pub fn new(stream: RawStream) -> Self {
        Self { progress: Progress::new(&stream.context), stream: Arc::new(stream), state: Mutex::default() }
    }

    pub fn context(&self) -> &Context {
        &self.stream.context
    }

    /// The end of the work queued so far, and whether that may be behind a wait for a value.
    pub(super) fn end(&self) -> (Position, bool) {
        let state = lock(&self.state);
        (state.last, !self.progress.has_passed(state.stall))
    }

    /// A place of its own for an event that is about to be recorded.
    pub(super) fn next_position(&self) -> Position {
        lock(&self.state).advance(self.context())
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        let (end, _) = self.end();
        self.stream.enter(|driver, stream| {
            // SAFETY: the stream is alive.
            unsafe { driver.cuStreamSynchronize(stream)? };
            self.progress.note_passed(end);
            Ok(())
        })
    }

    /// Runs `wait`, which says whether all the work so far has finished, and then takes a bad index that this work has met.
    pub(super) fn checking_indices(
        &self,
        wait: impl FnOnce(&Self) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        let (end, _) = self.end();
        if wait(self)? { self.progress.watched.check_up_to(end.serial).map(|()| true) } else { Ok(false) }
    }

    pub fn is_idle(&self) -> Result<bool, Error> {
        let (end, _) = self.end();
        // SAFETY: the stream is alive.
        let is_idle =
            self.stream.enter(|driver, stream| Ok(is_ready(unsafe { driver.cuStreamQuery(stream) })?))?;
        if is_idle {
            self.progress.note_passed(end);
        }
        Ok(is_idle)
    }

    /// Runs `steps` with the stream's context current, unless the stream is capturing.
    #[inline]
    pub(super) fn enter(&self, steps: impl FnOnce(Entered) -> Result<(), Error>) -> Result<(), Error> {
        self.stream.enter(|_, _| steps(Entered(self)))
    }

    /// Gives the work so far an event, unless nobody can need one.
    pub fn close_run(&self) -> Result<(), Error> {
        self.run_to_close(|_| true).map_or(Ok(()), |lazy_event| lazy_event.close().map(drop))
    }

    /// The end of the work so far, if an event there `is_needed` for the awaited uses.
    #[inline]
    fn run_to_close(&self, is_needed: impl FnOnce(&[(usize, Access)]) -> bool) -> Option<Arc<LazyEvent>> {
        let mut state = lock(&self.state);
        let is_needed = is_needed(&state.awaited) && !self.progress.has_passed(state.last);
        state.awaited.clear();
        is_needed.then(|| state.lazy_event.upgrade()).flatten()
    }

    /// The fence of work that has just been queued. If its memory `is_shared`, other streams will wait for it.
    #[inline]
    pub(super) fn fence(&self, uses: &[Use], is_shared: bool) -> Fence {
        let mut state = lock(&self.state);
        let position = state.advance(self.context());
        for (object, access, _) in tracked(uses).filter(|&(_, _, by_host)| by_host || is_shared) {
            state.awaited.push((object, *access));
        }
        let may_stall = !self.progress.has_passed(state.stall);
        let (lazy_event, closed) = match state.lazy_event.upgrade() {
            Some(lazy_event) if lazy_event.is_open() => (lazy_event, None),
            closed => {
                let spares = state.spares.upgrade().unwrap_or_else(|| {
                    let spares = Arc::default();
                    state.spares = Arc::downgrade(&spares);
                    spares
                });
                let lazy_event = LazyEvent::new(&self.progress, &self.stream, spares);
                state.lazy_event = Arc::downgrade(&lazy_event);
                (lazy_event, closed)
            }
        };
        lazy_event.last_serial.store(position.serial, Relaxed);
        if self.progress.is_awaited.load(Relaxed)
            && uses.iter().filter_map(Use::object).any(|object| object.is_host_visible())
        {
            lazy_event.awaited_at.get_or_init(|| position);
        }
        // Dropping a lazy event may destroy its event, so it comes after the lock.
        drop((state, closed));
        Fence { lazy_event, position, may_stall }
    }

    /// Keeps the `reporter` of the work that ends at `fence` until that has finished, even if nobody waits for it.
    pub(super) fn keep_reporter(&self, fence: &Fence, reporter: Reporter) {
        if self.progress.keep_reporter(fence.position, reporter) < FEW_REPORTS {
            return;
        }
        let milestone = lock(&self.state).milestone.take();
        let milestone = milestone
            .filter(Fence::is_running)
            .or_else(|| fence.lazy_event.close().ok().map(|_| fence.clone()));
        // Dropping a fence may destroy its event, so it comes after the lock.
        let _of_another_thread = std::mem::replace(&mut lock(&self.state).milestone, milestone);
    }

    /// Whether later work on this stream already comes after a serial of another.
    pub(super) fn follows(&self, stream: u64, serial: u64) -> bool {
        lock(&self.state).followed.iter().any(|&(followed, up_to)| followed == stream && up_to >= serial)
    }

    /// The stream's handle, for others.
    pub fn expose(&self) -> CUstream {
        if !self.stream.is_exposed() {
            self.stream.expose();
            // After a failure, the first to wait for that work tries again.
            let _ = self.close_run();
        }
        self.stream.handle
    }
}

/// A queue whose context is current, and whose stream is not capturing.
#[derive(Clone, Copy)]
pub(super) struct Entered<'a>(&'a Queue);

impl Entered<'_> {
    /// Ends a run of this stream, if there is one.
    #[inline]
    pub fn close(self, run: Option<&LazyEvent>) -> Result<(), Error> {
        // SAFETY: the context is current, and the stream is not capturing.
        let record = |_: &_, event: &RawEvent| unsafe { event.record(self.0.stream.handle) };
        run.map_or(Ok(()), |run| run.close_with(record).map(drop))
    }

    /// Call this before queueing work with these `uses`.
    #[inline]
    pub fn prepare(self, uses: &[Use]) -> Result<(), Error> {
        // Whoever would wait for a use that the new work repeats has to wait for the new work anyway.
        let run = self.0.run_to_close(|awaited| {
            let mut new = tracked(uses);
            !awaited.iter().all(|(old, earlier)| {
                new.any(|(object, access, _)| object == *old && access.replaces(earlier))
            })
        });
        self.close(run.as_deref())
    }

    /// Makes later work on this stream wait for `dependency`.
    pub fn follow(self, dependency: &Dependency) -> Result<(), Error> {
        // SAFETY: both handles are alive, and zero is the plain wait.
        let wait =
            |driver: &Driver, stream| unsafe { driver.cuStreamWaitEvent(stream, dependency.event.handle, 0) };
        self.wait(dependency.may_stall, wait)?;
        let followed = &mut lock(&self.0.state).followed;
        followed.truncate(FOLLOWED_STREAMS - 1);
        followed.push_front((dependency.stream, dependency.position.serial));
        Ok(())
    }

    /// Has `wait` queue a wait. One that `may_stall` may last until the host queues more.
    pub fn wait(
        self,
        may_stall: bool,
        wait: impl FnOnce(&Driver, CUstream) -> Result<(), DriverError>,
    ) -> Result<(), Error> {
        let Queue { stream, progress, state } = self.0;
        // Whoever is to end the wait may first have to wait for the work before it.
        self.close(self.0.run_to_close(|_| true).as_deref())?;
        if !may_stall {
            return Ok(wait(stream.context.driver(), stream.handle)?);
        }
        let _right = NewStall::on(progress);
        let event = progress.stall_event()?;
        wait(stream.context.driver(), stream.handle)?;
        let position = {
            let mut state = lock(state);
            state.stall = state.advance(&stream.context);
            state.stall
        };
        // SAFETY: the context is current, and the stream is not capturing.
        unsafe { event.record(stream.handle) }.map(|()| progress.note_stall(position, &event))
    }
}

impl Drop for Queue {
    /// Lets the last run's fences go on without the stream. After a failure they keep it alive.
    fn drop(&mut self) {
        let (lazy_event, last) = {
            let state = lock(&self.state);
            (state.lazy_event.upgrade(), state.last)
        };
        match lazy_event {
            Some(lazy_event) if self.progress.has_passed(last) => lazy_event.close_passed(),
            Some(lazy_event) => _ = lazy_event.close(),
            None => {}
        }
    }
}

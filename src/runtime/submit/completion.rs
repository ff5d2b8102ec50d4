//! Futures that resolve when queued work has finished.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{self, Poll, Waker};

use super::queue::Queue;
use crate::raw::{EventFlags, StreamFlags};
use crate::runtime::background;
use crate::runtime::context::{Fence, Object, Position, Progress, RawEvent, RawStream, Report};
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};
use crate::runtime::track::Usage;

/// A future that resolves when some queued work has finished, or with the error that stopped it, such as a kernel's
/// fault. [`Stream`](crate::Stream::completion), [`Event`](crate::Event::completion) and
/// [`Buffer`](crate::Buffer::completion) make one.
///
/// It works on any executor, and borrows nothing. It covers the work that was queued when it was made. Dropping or
/// forgetting it cancels nothing and frees nothing early, since buffers wait for their own work.
///
/// One sleeping thread serves all the futures of a stream. The manual's page "Threads, captures and faults" gives
/// the limits of that.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), cuda_params::Error> {
/// let ctx = cuda_params::Context::host()?;
/// let (stream, device, mut pinned) = (ctx.stream()?, ctx.upload(&[1_u8, 2, 3])?, ctx.pinned::<u8>(3)?);
/// stream.copy(&device, &mut pinned)?;
/// pinned.completion().await?;
/// assert_eq!(pinned.as_slice()?, [1, 2, 3]); // no longer blocks
/// # Ok(())
/// # }
/// ```
#[must_use = "the work goes on, but nothing waits for it"]
pub struct Completion(Arc<Mutex<State>>);

struct State {
    /// One for each stream that has yet to reach its event.
    pending: usize,
    result: Result<(), Error>,
    /// They are read only when the result is asked for, so that a future which is dropped loses nothing.
    reports: Vec<Arc<Report>>,
    waker: Option<Waker>,
}

impl Completion {
    /// A future for the events that `start` has it [`watch`](Self::watch), or for the error of `start`.
    pub(super) fn new(start: impl FnOnce(&Self) -> Result<(), Error>) -> Self {
        let completion = Self(Arc::new(Mutex::new(State {
            pending: 1,
            result: Ok(()),
            reports: Vec::new(),
            waker: None,
        })));
        finish_one(&completion.0, start(&completion));
        completion
    }

    /// The end of the work that is queued on `queue`.
    pub(super) fn of_stream(queue: &Queue) -> Self {
        Self::new(|completion| {
            let position = queue.next_position();
            let event = RawEvent::new(queue.context(), queue.progress.flags_for_a_future(position))?;
            // SAFETY: `enter` makes the context current, and refuses a capturing stream.
            queue.stream.enter(|_, stream| unsafe { event.record(stream) })?;
            completion.watch(Arc::new(event), queue.progress.clone(), position)
        })
    }

    /// The end of every queued use of `object`.
    pub(in crate::runtime) fn of_object(object: &Object) -> Self {
        Self::new(|completion| {
            lock(&completion.0).reports.extend(object.watched.up_to(u64::MAX));
            object.sharers(Usage::Exclusive).try_for_each(|(object, access)| {
                if let Some(replays) = object.replays_before(&access) {
                    completion.watch(
                        replays.ended.clone(),
                        Progress::new(&object.context),
                        Position::default(),
                    )?;
                }
                object.tracker.wait_before(&access, |fences| {
                    fences.iter().try_for_each(|fence| completion.watch_fence(fence))
                })
            })
        })
    }

    fn watch_fence(&self, fence: &Fence) -> Result<(), Error> {
        let progress = &fence.lazy_event.progress;
        progress.is_awaited.store(true, SeqCst);
        fence.lazy_event.awaited_at.get_or_init(|| fence.position);
        fence.lazy_event.close()?.map_or(Ok(()), |event| self.watch(event, progress.clone(), fence.position))
    }

    /// Also waits for `event`, which follows `position` in a stream, and is not recorded again while it is shared.
    pub(super) fn watch(
        &self,
        event: Arc<RawEvent>,
        progress: Arc<Progress>,
        position: Position,
    ) -> Result<(), Error> {
        lock(&self.0).reports.extend(progress.watched.up_to(position.serial));
        if event.is_done()? {
            progress.note_passed(position);
            return Ok(());
        }
        lock(&self.0).pending += 1;
        let state = self.0.clone();
        let polled = event.clone();
        let is_ready = move || polled.is_done() != Ok(false);
        let started = background::run(progress.stream, event.serial(), is_ready, move || {
            let result = sleep_until(&event).map(|()| progress.note_passed(position));
            // By the time that the task wakes, nothing here keeps its context alive.
            drop((event, progress));
            finish_one(&state, result);
        });
        started.inspect_err(|_| lock(&self.0).pending -= 1)
    }
}

/// A wait for an event without `BLOCKING_SYNC` would spin, so a stream passes it on to one that has the flag.
fn sleep_until(event: &Arc<RawEvent>) -> Result<(), Error> {
    if event.flags.contains(EventFlags::BLOCKING_SYNC) {
        return event.synchronize();
    }
    if event.is_done()? {
        return Ok(());
    }
    let relay = Queue::new(RawStream::create(&event.context, StreamFlags::NON_BLOCKING, 0)?);
    let sleeper = RawEvent::new(&event.context, RawEvent::SLEEPS)?;
    relay.enter(|relay| relay.follow(&event.clone().into()))?;
    // SAFETY: `enter` makes the context current, and nobody else can begin a capture on the stream.
    relay.stream.enter(|_, stream| unsafe { sleeper.record(stream) })?;
    sleeper.synchronize()
}

fn finish_one(state: &Mutex<State>, result: Result<(), Error>) {
    let mut state = lock(state);
    state.pending -= 1;
    if state.result.is_ok() {
        state.result = result;
    }
    let waker = if state.pending == 0 { state.waker.take() } else { None };
    drop(state);
    waker.into_iter().for_each(Waker::wake);
}

impl Future for Completion {
    type Output = Result<(), Error>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        // An executor's code runs in a waker's clone and drop, so both are outside the lock.
        let mut waker = Some(context.waker().clone());
        let mut state = lock(&self.0);
        if state.pending == 0 {
            state.result = state
                .result
                .clone()
                .and_then(|()| state.reports.iter().try_for_each(|report| report.check_for_future()));
            return Poll::Ready(state.result.clone());
        }
        std::mem::swap(&mut state.waker, &mut waker);
        Poll::Pending
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        // The waker may keep a whole task alive.
        let waker = lock(&self.0).waker.take();
        drop(waker);
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_ready = lock(&self.0).pending == 0;
        f.debug_struct("Completion").field("is_ready", &is_ready).finish()
    }
}

static_assertions::assert_impl_all!(Completion: Send, Sync, Unpin);

//! Events: points in a stream that the host or another stream can wait for.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::completion::Completion;
use super::queue::{Dependency, Queue};
use crate::raw::{CUevent, EventFlags};
use crate::runtime::context::{Context, Position, Progress, RawEvent};
use crate::runtime::error::Error;
use crate::runtime::out;

/// A point in a stream, set by [`Stream::record`](crate::Stream::record).
///
/// Buffers order their own uses, so events are for timing, and for work that is queued through a raw handle.
///
/// ```
/// let ctx = cuda_params::Context::host()?;
/// let (stream, mut buffer) = (ctx.stream()?, ctx.buffer::<u32>(1024)?);
/// let (mut start, mut end) = (ctx.event(Default::default())?, ctx.event(Default::default())?);
/// stream.record(&mut start)?;
/// stream.fill(&mut buffer, 7)?;
/// stream.record(&mut end)?;
/// println!("the fill took {:?}", end.elapsed_since(&start)?);
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[doc(alias("CUevent", "cudaEvent_t"))]
pub struct Event {
    /// Shared with the futures that wait for it.
    raw: Arc<RawEvent>,
    recorded: Option<Recorded>,
}

struct Recorded {
    progress: Arc<Progress>,
    position: Position,
    may_stall: bool,
}

impl Context {
    /// A new event. One that was never recorded counts as reached.
    #[doc(alias("cuEventCreate", "cuEventDestroy", "cudaEventCreate"))]
    pub fn event(&self, flags: EventFlags) -> Result<Event, Error> {
        let raw = Arc::new(RawEvent::new(self, flags)?);
        Ok(Event { raw, recorded: None })
    }
}

impl Event {
    /// The driver's handle. Record the event only through [`Stream::record`](crate::Stream::record). That
    /// gives it a new handle if a [`completion`](Self::completion) still waits for the old one.
    pub fn as_raw(&self) -> CUevent {
        self.raw.handle
    }

    /// The event's context.
    pub fn context(&self) -> &Context {
        &self.raw.context
    }

    /// Whether the stream has reached the event.
    #[doc(alias("cuEventQuery", "cudaEventQuery"))]
    pub fn is_done(&self) -> Result<bool, Error> {
        if self.raw.is_done()? { self.note_done().map(|()| true) } else { Ok(false) }
    }

    /// Blocks until the stream has reached the event.
    #[doc(alias("cuEventSynchronize", "cudaEventSynchronize"))]
    pub fn synchronize(&self) -> Result<(), Error> {
        self.raw.synchronize().and_then(|()| self.note_done())
    }

    /// A future for [`synchronize`](Self::synchronize). Recording the event again does not change what it waits for.
    ///
    /// An event without `BLOCKING_SYNC` is waited for through a further stream, which takes one of the device's hardware
    /// queues meanwhile. [`Stream::completion`](crate::Stream::completion) usually needs none.
    pub fn completion(&self) -> Completion {
        Completion::new(|completion| match &self.recorded {
            Some(recorded) => {
                completion.watch(self.raw.clone(), recorded.progress.clone(), recorded.position)
            }
            None => self.raw.is_done().map(drop),
        })
    }

    /// Waits for both events, and gives the time from `start` to this one.
    ///
    /// # Errors
    /// [`Error::EventsReversed`] if this one came first. [`Error::WrongContext`], and [`Error::Driver`] if either was never recorded or keeps no time.
    #[doc(alias("cuEventElapsedTime", "cudaEventElapsedTime"))]
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration, Error> {
        self.context().check_same(start.context(), "event")?;
        start.synchronize()?;
        self.synchronize()?;
        let millis = self.context().call(|driver| {
            // SAFETY: both events are alive, and the call only writes the time.
            out(|ms| unsafe { driver.cuEventElapsedTime(ms, start.as_raw(), self.as_raw()) })
        })?;
        Duration::try_from_secs_f64(f64::from(millis) / 1e3).map_err(|_| Error::EventsReversed)
    }

    pub(super) fn record_on(&mut self, queue: &Queue) -> Result<(), Error> {
        queue.context().check_same(self.context(), "event")?;
        let (position, may_stall) = queue.end();
        let is_awaited = Arc::strong_count(&self.raw) > 1;
        let mut raw = if is_awaited {
            Arc::new(RawEvent::new(self.context(), self.raw.flags)?)
        } else {
            self.raw.clone()
        };
        let mut recorded = Some(Recorded { progress: queue.progress.clone(), position, may_stall });
        // The event stays as it was unless the driver records it. What it stood for is dropped outside the context.
        queue.stream.enter(|_, stream| {
            // SAFETY: `enter` makes the context current, and refuses a capturing stream.
            unsafe { raw.record(stream)? };
            std::mem::swap(&mut self.raw, &mut raw);
            std::mem::swap(&mut self.recorded, &mut recorded);
            Ok(())
        })
    }

    pub(super) fn dependency(&self) -> Dependency {
        let (stream, position, may_stall) = match &self.recorded {
            Some(Recorded { progress, position, may_stall }) => (progress.stream, *position, *may_stall),
            None => Default::default(),
        };
        Dependency { event: self.raw.clone(), stream, position, may_stall }
    }

    fn note_done(&self) -> Result<(), Error> {
        self.recorded.iter().try_for_each(|Recorded { progress, position, .. }| {
            progress.note_passed(*position);
            progress.watched.check_up_to(position.serial)
        })
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.as_raw()).finish()
    }
}

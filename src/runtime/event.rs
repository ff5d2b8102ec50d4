//! Events: points in a stream that the host or another stream can wait for.

use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::queue::{Queue, Ticket};
use super::{Context, Error, is_ready, out};
use crate::raw::{CUevent, EventFlags};

/// A point in a stream, set by [`Stream::record`](crate::Stream::record).
///
/// Buffers order their own uses, so events are for timing, and for waiting more finely: a buffer waits for
/// the whole of a stream that it is pending on, unless a wait on an event has covered that use already.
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
pub struct Event {
    context: Context,
    handle: CUevent,
    mark: Option<(Weak<Queue>, Ticket)>,
}

impl Context {
    /// A new event. One that was never recorded counts as reached.
    pub fn event(&self, flags: EventFlags) -> Result<Event, Error> {
        self.call(|driver| {
            // SAFETY: the call only writes the handle, and refuses unknown flags.
            let handle = out(|handle| unsafe { driver.cuEventCreate(handle, flags) })?;
            Ok(Event { context: self.clone(), handle, mark: None })
        })
    }
}

impl Event {
    /// The driver's handle. Record the event only through [`Stream::record`](crate::Stream::record).
    pub const fn as_raw(&self) -> CUevent {
        self.handle
    }

    /// The event's context.
    pub const fn context(&self) -> &Context {
        &self.context
    }

    /// Whether the stream has reached the event.
    pub fn is_done(&self) -> Result<bool, Error> {
        // SAFETY: the event is alive.
        let done = self.context.call(|driver| is_ready(unsafe { driver.cuEventQuery(self.handle) }))?;
        if done {
            self.note_done();
        }
        Ok(done)
    }

    /// Blocks until the stream has reached the event.
    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the event is alive.
        self.context.call(|driver| unsafe { driver.cuEventSynchronize(self.handle) })?;
        self.note_done();
        Ok(())
    }

    /// Waits for both events, and gives the time from `start` to this one; zero if this one came first.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration, Error> {
        self.context.check_same(&start.context, "event")?;
        start.synchronize()?;
        self.synchronize()?;
        // SAFETY: both events are alive, and the call only writes the time.
        let millis = self
            .context
            .call(|driver| out(|ms| unsafe { driver.cuEventElapsedTime(ms, start.handle, self.handle) }))?;
        Ok(Duration::try_from_secs_f64(f64::from(millis) / 1e3).unwrap_or_default())
    }

    pub(super) fn record_on(&mut self, queue: &Arc<Queue>) -> Result<(), Error> {
        queue.context.check_same(&self.context, "event")?;
        let ticket = queue.last_ticket();
        self.mark = None;
        // SAFETY: both handles are alive.
        queue.with_stream(|driver, stream| Ok(unsafe { driver.cuEventRecord(self.handle, stream) }?))?;
        self.mark = Some((Arc::downgrade(queue), ticket));
        Ok(())
    }

    pub(super) const fn mark(&self) -> Option<&(Weak<Queue>, Ticket)> {
        self.mark.as_ref()
    }

    fn note_done(&self) {
        if let Some((queue, ticket)) = &self.mark
            && let Some(queue) = queue.upgrade()
        {
            queue.mark_finished(*ticket);
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and the driver lets waits on it run their course.
        let _ = self.context.call(|driver| unsafe { driver.cuEventDestroy(self.handle) });
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.handle).finish()
    }
}

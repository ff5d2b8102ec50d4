//! An event of the driver's, which knows nothing of what it follows.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::handle::Context;
use crate::raw::{CUevent, CUstream, EventFlags};
use crate::runtime::error::Error;
use crate::runtime::{is_ready, out};

pub(crate) struct RawEvent {
    pub handle: CUevent,
    pub context: Context,
    pub flags: EventFlags,
    /// Counts the records of all events, so that it sorts those of one stream.
    serial: AtomicU64,
}

impl RawEvent {
    /// The flags of an event whose waits sleep, where others spin.
    pub const SLEEPS: EventFlags = EventFlags::DISABLE_TIMING.union(EventFlags::BLOCKING_SYNC);

    pub fn new(context: &Context, flags: EventFlags) -> Result<Self, Error> {
        context.call(|driver| {
            // SAFETY: the call only writes the handle, and refuses unknown flags.
            let handle = out(|handle| unsafe { driver.cuEventCreate(handle, flags) })?;
            Ok(Self { handle, context: context.clone(), flags, serial: AtomicU64::new(0) })
        })
    }

    /// Sets the event to the end of the work queued so far.
    ///
    /// # Safety
    /// The event's context is current, and `stream` is one of its streams that is not capturing.
    pub unsafe fn record(&self, stream: CUstream) -> Result<(), Error> {
        static RECORDS: AtomicU64 = AtomicU64::new(1);
        self.serial.store(RECORDS.fetch_add(1, Relaxed), Relaxed);
        // SAFETY: the stream is alive, and of the event's context.
        Ok(unsafe { self.context.driver().cuEventRecord(self.handle, stream) }?)
    }

    pub fn serial(&self) -> u64 {
        self.serial.load(Relaxed)
    }

    pub fn is_done(&self) -> Result<bool, Error> {
        // SAFETY: the event is alive.
        self.context.call(|driver| is_ready(unsafe { driver.cuEventQuery(self.handle) }))
    }

    pub fn synchronize(&self) -> Result<(), Error> {
        // SAFETY: the event is alive.
        self.context.call(|driver| unsafe { driver.cuEventSynchronize(self.handle) })
    }
}

impl Drop for RawEvent {
    fn drop(&mut self) {
        // SAFETY: the event is ours, and the driver lets waits on it run their course.
        let _ = self.context.call(|driver| unsafe { driver.cuEventDestroy(self.handle) });
    }
}

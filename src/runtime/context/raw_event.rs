//! An event of the driver's, which knows nothing of what it follows.

use super::handle::Context;
use crate::raw::{CUevent, CUstream, EventFlags};
use crate::runtime::error::Error;
use crate::runtime::{is_ready, out};

pub(crate) struct RawEvent {
    pub handle: CUevent,
    pub context: Context,
}

impl RawEvent {
    pub fn new(context: &Context, flags: EventFlags) -> Result<Self, Error> {
        context.call(|driver| {
            // SAFETY: the call only writes the handle, and refuses unknown flags.
            let handle = out(|handle| unsafe { driver.cuEventCreate(handle, flags) })?;
            Ok(Self { handle, context: context.clone() })
        })
    }

    /// Sets the event to the end of the work queued so far.
    ///
    /// # Safety
    /// The event's context is current, and `stream` is one of its streams that is not capturing.
    pub unsafe fn record(&self, stream: CUstream) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        Ok(unsafe { self.context.driver().cuEventRecord(self.handle, stream) }?)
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

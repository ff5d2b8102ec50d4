//! Keeping waits for the whole device away from stalled streams.
//!
//! A stream is *stalled* while it waits for a value or a semaphore, which the host may have yet to send. Most of the
//! driver's frees wait for every stream of their context, and keep other threads out of the driver meanwhile. Beside a
//! stall, such a call would hold up the very work that ends it. So it needs a [`DeviceWait`], which is given only
//! while no stream of the context is stalled.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::fence::Progress;
use super::handle::Context;
use crate::raw::CUcontext;
use crate::runtime::error::Error;
use crate::runtime::sync::{Condvar, Mutex, lock};

/// Stalls may overlap for ever, or wait for the very thread that waits for their end.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Stalls {
    /// The streams that may be stalled, by their numbers.
    streams: BTreeMap<u64, Weak<Progress>>,
    being_queued: usize,
    device_waits: usize,
}

/// By handle, since several `Context`s may share one of the driver's.
static CONTEXTS: Mutex<BTreeMap<CUcontext, Stalls>> = Mutex::new(BTreeMap::new());
static DEVICE_WAIT_ENDED: Condvar = Condvar::new();

fn update<R>(context: CUcontext, change: impl FnOnce(&mut Stalls) -> R) -> R {
    let mut contexts = lock(&CONTEXTS);
    let stalls = contexts.entry(context).or_default();
    let result = change(stalls);
    while stalls.streams.first_key_value().is_some_and(|(_, stream)| stream.strong_count() == 0) {
        stalls.streams.pop_first();
    }
    if stalls.streams.is_empty() && stalls.being_queued == 0 && stalls.device_waits == 0 {
        contexts.remove(&context);
    }
    result
}

/// The right to queue a wait that may stall a stream.
pub(crate) struct NewStall<'a>(&'a Arc<Progress>);

impl<'a> NewStall<'a> {
    /// Waits until the device waits that have begun are over. No stall is in their way.
    pub fn on(stream: &'a Arc<Progress>) -> Self {
        let context = stream.context.as_raw();
        let mut contexts = lock(&CONTEXTS);
        contexts.entry(context).or_default().being_queued += 1;
        let ended = DEVICE_WAIT_ENDED.wait_while(contexts, |contexts| contexts[&context].device_waits > 0);
        drop(ended.unwrap_or_else(PoisonError::into_inner));
        Self(stream)
    }
}

impl Drop for NewStall<'_> {
    fn drop(&mut self) {
        update(self.0.context.as_raw(), |stalls| {
            stalls.being_queued -= 1;
            stalls.streams.insert(self.0.stream, Arc::downgrade(self.0));
        });
    }
}

/// The right to make a driver call that waits for all the work in a context.
pub(crate) struct DeviceWait(CUcontext);

impl DeviceWait {
    /// `None` while a stream of `context` is stalled.
    pub fn unless_stalled(context: &Context) -> Option<Self> {
        let context = context.as_raw();
        let is_quiet = update(context, |stalls| {
            stalls.device_waits += 1;
            stalls.being_queued == 0
        });
        let right = Self(context);
        // No stream is added while the right is held.
        let first =
            || update(context, |stalls| stalls.streams.first_key_value().map(|(&n, s)| (n, s.clone())));
        while let Some((number, stream)) = first().filter(|_| is_quiet) {
            if stream.upgrade().is_some_and(|stream| stream.is_stalled()) {
                return None;
            }
            update(context, |stalls| stalls.streams.remove(&number));
        }
        is_quiet.then_some(right)
    }

    /// Sleeps outside the driver until no stream of `context` is stalled.
    pub fn after_stalls(context: &Context) -> Result<Self, Error> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match Self::unless_stalled(context) {
                Some(right) => return Ok(right),
                None => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        Err(Error::Stalled("the driver could not wait for the device within 10 s"))
    }
}

impl Drop for DeviceWait {
    fn drop(&mut self) {
        let is_awaited = update(self.0, |stalls| {
            stalls.device_waits -= 1;
            stalls.being_queued > 0
        });
        if is_awaited {
            DEVICE_WAIT_ENDED.notify_all();
        }
    }
}

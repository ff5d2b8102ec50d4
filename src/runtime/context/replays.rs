//! Ordering work with the replays of someone else's graph, which the crate does not see.
//!
//! The graph itself waits for one event before the crate's part of it, and records another after. So a use of that
//! memory waits for the second, and then joins the first.

use std::sync::Arc;

use super::handle::Context;
use super::raw_event::RawEvent;
use super::raw_stream::RawStream;
use crate::raw::{CUstream, EventFlags, StreamFlags};
use crate::runtime::error::Error;
use crate::runtime::sync::{Mutex, lock};

/// `CU_EVENT_WAIT_EXTERNAL` and `CU_EVENT_RECORD_EXTERNAL`, which make a capture keep the call as a node.
const EXTERNAL: u32 = 1;

/// The replays of all the captures that use some objects.
pub(crate) struct Replays {
    /// It follows the latest replay.
    pub ended: Arc<RawEvent>,
    /// It follows the other uses so far.
    may_start: RawEvent,
    /// The stream that joins those uses, so that they need not wait for each other.
    joiner: Mutex<Option<RawStream>>,
}

impl Replays {
    pub fn new(context: &Context) -> Result<Arc<Self>, Error> {
        let event = || RawEvent::new(context, EventFlags::DISABLE_TIMING);
        Ok(Arc::new(Self { ended: Arc::new(event()?), may_start: event()?, joiner: Mutex::default() }))
    }

    /// Makes the replays that are launched from now on wait for `event`.
    pub fn start_after(&self, event: &RawEvent) -> Result<(), Error> {
        let mut joiner = lock(&self.joiner);
        let joiner = match &mut *joiner {
            Some(joiner) => joiner,
            none => none.insert(RawStream::create(&self.ended.context, StreamFlags::NON_BLOCKING, 0)?),
        };
        // SAFETY: the handles are alive, `enter` makes their context current, and nobody else knows the stream.
        joiner.enter(|driver, stream| unsafe {
            driver.cuStreamWaitEvent(stream, event.handle, 0)?;
            self.may_start.record(stream)
        })
    }

    /// Captures the waits that come before the steps.
    ///
    /// # Safety
    /// The events' context is current, and `stream` is capturing into a graph that keeps `self` alive.
    pub unsafe fn capture_start(&self, stream: CUstream) -> Result<(), Error> {
        for event in [&self.may_start, &self.ended] {
            // SAFETY: the stream and the event are alive for as long as the graph.
            unsafe { event.context.driver().cuStreamWaitEvent(stream, event.handle, EXTERNAL)? };
        }
        Ok(())
    }

    /// Captures the record that comes after the steps.
    ///
    /// # Safety
    /// The events' context is current, and `stream` is capturing into a graph that keeps `self` alive.
    pub unsafe fn capture_end(&self, stream: CUstream) -> Result<(), Error> {
        // SAFETY: the stream and the event are alive for as long as the graph.
        Ok(unsafe {
            self.ended.context.driver().cuEventRecordWithFlags(self.ended.handle, stream, EXTERNAL)
        }?)
    }
}

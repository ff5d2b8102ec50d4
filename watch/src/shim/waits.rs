//! The calls that order work and move no memory: waits, events, and what cannot be followed.

use cuda_params::raw::{
    CU_STREAM_PER_THREAD, CUDA_ERROR_NOT_READY, CUDA_SUCCESS, CUcontext, CUevent, CUresult, CUstream,
};

use super::arguments::Given;
use super::notice::Notices;
use super::state::State;
use super::{Watched, driver, is_queued};
use crate::order::Awaited;

pub enum Target {
    Stream(CUstream),
    Event(CUevent),
    /// Null stands for the current one.
    Context(CUcontext),
}

/// A wait by the host, or a query, which counts as one if it succeeds.
pub struct Wait {
    target: Target,
    /// What another thread queues during the wait is not waited for.
    awaited: Option<Awaited>,
}

impl Wait {
    pub const fn new(target: Target) -> Self {
        Self { target, awaited: None }
    }
}

impl Watched for Wait {
    fn before(&mut self, _: &mut Notices) {
        self.awaited = match self.target {
            Target::Stream(stream) => {
                driver::stream(stream).map(|stream| State::lock().order.stream_end(stream))
            }
            Target::Event(event) => Some(State::lock().order.event_end(event.0)),
            Target::Context(CUcontext(0)) => {
                driver::current().map(|own| State::lock().order.context_end(own.0))
            }
            Target::Context(context) => Some(State::lock().order.context_end(context.0)),
        };
    }

    fn after(&mut self, result: CUresult, notices: &mut Notices) {
        if result == CUDA_ERROR_NOT_READY {
            return;
        }
        // After an error, queued work may never run.
        self.awaited.take_if(|_| result != CUDA_SUCCESS);
        let mut state = State::lock();
        self.awaited.iter().for_each(|awaited| state.wait(awaited, notices));
        if self.awaited.is_none() || (state.has_green_contexts && matches!(self.target, Target::Context(_))) {
            state.settle_all(notices);
        }
    }
}

pub enum OrderCall {
    Record(CUevent, CUstream),
    /// The event is recorded in a way that cannot be followed.
    RecordUnknown(CUevent),
    WaitEvent(CUstream, CUevent),
    /// Work that uses no memory that is followed.
    OrderOnly(CUstream),
    /// Work whose order cannot be followed.
    Barrier(CUstream),
    /// The call may wait for all queued work.
    SettleAll,
    CreateEvent(Given<CUevent>, u32),
    DestroyEvent(CUevent),
    DestroyStream(CUstream),
    CreateGreenContext,
    /// With true, blocking copies and fills will wait until they are done.
    SyncMemoryOperations(bool),
}

impl Watched for OrderCall {
    // A handle is forgotten before the call, since afterwards another thread may get it anew.
    fn before(&mut self, notices: &mut Notices) {
        match *self {
            // A host function may run, and tell the program, before its call returns.
            Self::Barrier(stream) if driver::stream(stream).is_some() => State::lock().settle_all(notices),
            Self::SettleAll => State::lock().settle_all(notices),
            Self::DestroyEvent(event) => State::lock().order.destroy_event(event.0),
            // The driver refuses to destroy a default stream.
            Self::DestroyStream(stream) if stream > CU_STREAM_PER_THREAD => {
                driver::stream(stream)
                    .into_iter()
                    .for_each(|stream| State::lock().order.destroy_stream(stream));
            }
            Self::CreateGreenContext => State::lock().has_green_contexts = true,
            Self::SyncMemoryOperations(true) => State::lock().syncs_memory_operations = true,
            _ => {}
        }
    }

    fn after(&mut self, result: CUresult, notices: &mut Notices) {
        const INTERPROCESS: u32 = 4;
        if !is_queued(result) {
            return;
        }
        let stream = match *self {
            Self::Record(_, stream)
            | Self::WaitEvent(stream, _)
            | Self::OrderOnly(stream)
            | Self::Barrier(stream) => driver::stream(stream),
            Self::RecordUnknown(_) | Self::CreateEvent(..) => None,
            _ => return,
        };
        let state = &mut *State::lock();
        match (&*self, stream) {
            (Self::Record(event, _), Some(stream)) => state.order.record(event.0, stream),
            (Self::Record(event, _) | Self::RecordUnknown(event), None) => {
                state.order.record_unknown(event.0)
            }
            (Self::WaitEvent(_, event), Some(stream)) => state.order.wait_event(stream, event.0),
            (Self::OrderOnly(_), Some(stream)) => state.order.touch(stream),
            (Self::Barrier(_), Some(stream)) => state.order.barrier(stream),
            (Self::CreateEvent(made, flags), _) if flags & INTERPROCESS == 0 => {
                made.get().into_iter().for_each(|event| state.order.create_event(event.0));
            }
            _ => {}
        }
        // An event that cannot be followed makes a barrier too.
        state.pinned.finish_done(&state.order, notices);
    }
}

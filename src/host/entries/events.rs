//! Events.

use std::time::Instant;

use crate::host::boundary::Out;
use crate::host::queue::TaskId;
use crate::host::records::Event;
use crate::host::state::State;
use crate::host::work::Work;
use crate::host::{Answer, require};
use crate::raw::*;

fn task(state: &mut State, event: CUevent) -> Answer<TaskId> {
    let event = state.events.get(event.0)?;
    if event.captured_in.is_some() { Err(CUDA_ERROR_CAPTURED_EVENT) } else { Ok(event.task) }
}

/// The event's task, for a wait or a query, which a capture may forbid.
fn task_unrestricted(state: &mut State, event: CUevent) -> Answer<TaskId> {
    let task = task(state, event)?;
    let context = state.events.object(event.0)?.context;
    state.refuse_if_restricted(context).map(|()| task)
}

fn time(state: &mut State, handle: CUevent) -> Answer<Instant> {
    let event = state.events.get(handle.0)?;
    let stamp = event.stamp.clone().filter(|_| !event.flags.contains(EventFlags::DISABLE_TIMING));
    let stamp = stamp.ok_or(CUDA_ERROR_INVALID_HANDLE)?;
    let task = task(state, handle)?;
    state.queue.poll(task)?;
    stamp.get().copied().ok_or(CUDA_ERROR_NOT_READY)
}

fn record(state: &mut State, event: CUevent, stream: CUstream) -> Answer {
    let context = state.stream_context(stream)?;
    let flags = state.events.get_in(context, event.0)?.flags;
    *state.events.get(event.0)? = if state.stream(stream)?.capture.is_some() {
        Event { flags, captured_in: Some(state.stream_key(stream)?), ..Event::default() }
    } else {
        let task = state.enqueue(stream, Vec::new(), Work::Nothing)?;
        Event { flags, task, stamp: state.queue.stamp(task), captured_in: None }
    };
    Ok(())
}

/// Whether a record or a wait is to become a node of the stream's capture.
fn is_external(state: &mut State, stream: CUstream, flags: u32) -> Answer<bool> {
    require(flags == 0 || flags == 1 && state.stream(stream)?.capture.is_some()).map(|()| flags == 1)
}

entries! {
    fn cuEventCreate(state, event: Out<CUevent>, flags: EventFlags) {
        require(EventFlags::all().contains(flags))?;
        event.make(|| Ok(CUevent(state.events.add(state.current()?, Event { flags, ..Event::default() }))))
    }

    fn cuEventDestroy(state, event: CUevent) {
        state.events.free(event.0).map(drop)
    }

    fn cuEventRecord(state, event: CUevent, stream: CUstream) {
        record(state, event, stream)
    }

    fn cuEventRecordWithFlags(state, event: CUevent, stream: CUstream, flags: u32) {
        if is_external(state, stream, flags)? {
            return state.submit(stream, Work::RecordEvent(event));
        }
        record(state, event, stream)
    }

    fn cuEventQuery(state, event: CUevent) {
        let task = task_unrestricted(state, event)?;
        state.queue.poll(task)
    }

    fn cuEventSynchronize(state, event: CUevent) {
        state.awaited = Some(task_unrestricted(state, event)?);
        Ok(())
    }

    fn cuEventElapsedTime(state, milliseconds: Out<f32>, start: CUevent, end: CUevent) {
        let (start, end) = (time(state, start)?, time(state, end)?);
        milliseconds.set(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    }

    fn cuStreamWaitEvent(state, stream: CUstream, event: CUevent, flags: u32) {
        if is_external(state, stream, flags)? {
            return state.submit(stream, Work::WaitEvent(event));
        }
        let (key, is_capturing) = (state.stream_key(stream)?, state.stream(stream)?.capture.is_some());
        let Event { task, captured_in, .. } = *state.events.get(event.0)?;
        match captured_in {
            Some(origin) if origin == key && is_capturing => Ok(()),
            // A capture here is one chain, which cannot spread to a second stream.
            Some(_) => Err(CUDA_ERROR_NOT_SUPPORTED),
            None if is_capturing => {
                state.stream(stream)?.invalidate_capture();
                Err(CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
            }
            None => state.enqueue(stream, vec![task], Work::Nothing).map(drop),
        }
    }
}

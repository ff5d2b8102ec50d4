//! Streams, their memory operations, and capture.

use crate::host::boundary::Out;
use crate::host::objects::new_handle;
use crate::host::probe::Ticket;
use crate::host::records::{Capture, Graph, Kind, Stream};
use crate::host::state::State;
use crate::host::stream::is_legacy;
use crate::host::thread::{THREAD_MODE, thread_key};
use crate::host::transfer::BlockEnd;
use crate::host::work::{Region, Work};
use crate::host::{Answer, OrInvalid, require};
use crate::raw::*;

pub(super) const LEAST_PRIORITY: i32 = 0;
pub(super) const GREATEST_PRIORITY: i32 = -5;

/// The conditions of `cuStreamWaitValue32` on the word and the value, in the order of their flags.
const CONDITIONS: [fn(u32, u32) -> bool; 4] = [
    |word, value| word.wrapping_sub(value).cast_signed() >= 0,
    |word, value| word == value,
    |word, value| word & value != 0,
    |word, value| !(word | value) != 0,
];

fn create(state: &mut State, flags: StreamFlags, priority: i32) -> Answer<CUstream> {
    require(StreamFlags::all().contains(flags))?;
    let priority = priority.clamp(GREATEST_PRIORITY, LEAST_PRIORITY);
    Ok(CUstream(state.streams.add(state.current()?, Stream { flags, priority, ..Stream::default() })))
}

fn word(state: &mut State, address: CUdeviceptr) -> Answer<Region> {
    require(address.0.is_multiple_of(4))?;
    require(state.allocation_at(address.0 as usize).is_some_and(|found| found.value.kind != Kind::Managed))?;
    state.region(BlockEnd::device(address), [4, 1, 1])
}

fn capture_of(state: &mut State, stream: CUstream) -> Answer<(CUstreamCaptureStatus, CUgraph)> {
    if is_legacy(stream) && state.has_blocking_capture(state.current()?) {
        return Err(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    Ok(match &state.stream(stream)?.capture {
        None => (CU_STREAM_CAPTURE_STATUS_NONE, CUgraph(0)),
        Some(Capture { invalidated: false, handle, .. }) => (CU_STREAM_CAPTURE_STATUS_ACTIVE, *handle),
        Some(Capture { invalidated: true, .. }) => (CU_STREAM_CAPTURE_STATUS_INVALIDATED, CUgraph(0)),
    })
}

entries! {
    fn cuStreamCreate(state, stream: Out<CUstream>, flags: StreamFlags) {
        stream.make(|| create(state, flags, LEAST_PRIORITY))
    }

    fn cuStreamCreateWithPriority(state, stream: Out<CUstream>, flags: StreamFlags, priority: i32) {
        stream.make(|| create(state, flags, priority))
    }

    // Its work stays queued, for an event or the context to wait for.
    fn cuStreamDestroy(state, stream: CUstream) {
        state.streams.check_free(stream.0)?;
        state.swap_capture(stream.0, None)?;
        state.streams.free(stream.0).map(drop)
    }

    fn cuStreamGetFlags(state, stream: CUstream, flags: Out<StreamFlags>) {
        flags.set(state.stream(stream)?.flags)
    }

    fn cuStreamGetPriority(state, stream: CUstream, priority: Out<i32>) {
        priority.set(state.stream(stream)?.priority)
    }

    fn cuStreamGetCtx(state, stream: CUstream, context: Out<CUcontext>) {
        context.set(state.stream_context(stream)?)
    }

    fn cuStreamQuery(state, stream: CUstream) {
        let tail = state.tail_unrestricted(stream)?;
        state.queue.poll(tail)
    }

    fn cuStreamSynchronize(state, stream: CUstream) {
        state.awaited = Some(state.tail_unrestricted(stream)?);
        Ok(())
    }

    fn cuStreamAttachMemAsync(
        state,
        stream: CUstream,
        pointer: CUdeviceptr,
        length: usize,
        flags: AttachFlags
    ) {
        state.stream(stream)?;
        let allocation = &state.allocations.live.get(&(pointer.0 as usize)).or_invalid()?.value;
        require(allocation.kind == Kind::Managed && (length == 0 || length == allocation.block.len))?;
        require(AttachFlags::all().contains(flags) && flags.bits().is_power_of_two())?;
        require(flags != AttachFlags::SINGLE || !is_legacy(stream))?;
        state.submit(stream, Work::Nothing)
    }

    fn cuStreamWaitValue32(state, stream: CUstream, address: CUdeviceptr, value: u32, flags: u32) {
        let holds = *CONDITIONS.get(flags as usize).or_invalid()?;
        let word = word(state, address)?;
        state.submit(stream, Work::WaitValue { word, value, holds })
    }

    fn cuStreamWriteValue32(state, stream: CUstream, address: CUdeviceptr, value: u32, flags: u32) {
        require(flags <= 1)?;
        let word = word(state, address)?;
        state.submit(stream, Work::WriteValue { word, value })
    }

    fn cuStreamIsCapturing(state, stream: CUstream, status: Out<CUstreamCaptureStatus>) {
        status.set(capture_of(state, stream)?.0)
    }

    // A capture here is one chain, and its last node is not told.
    fn cuStreamGetCaptureInfo(
        state,
        stream: CUstream,
        status: Out<CUstreamCaptureStatus>,
        id: Out<u64>,
        graph: Out<CUgraph>,
        after: Out<*const CUgraphNode>,
        count: Out<usize>
    ) {
        if !after.is_null() || !count.is_null() {
            return Err(CUDA_ERROR_NOT_SUPPORTED);
        }
        let (found, handle) = capture_of(state, stream)?;
        if found == CU_STREAM_CAPTURE_STATUS_ACTIVE {
            id.offer(handle.0 as u64);
            graph.offer(handle);
        }
        status.set(found)
    }

    fn cuStreamBeginCapture(state, stream: CUstream, mode: CUstreamCaptureMode) {
        mode.constant().or_invalid()?;
        let key = state.stream_key(stream)?;
        if is_legacy(stream) {
            return Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        }
        if state.stream(stream)?.capture.is_some() {
            return Err(CUDA_ERROR_ILLEGAL_STATE);
        }
        let capture = Capture { handle: CUgraph(new_handle()), mode, thread: thread_key(), graph: Graph::default(), invalidated: false };
        state.swap_capture(key, Some(capture)).map(drop)
    }

    fn cuStreamEndCapture(state, stream: CUstream, graph: Out<CUgraph>) {
        let (key, context) = (state.stream_key(stream)?, state.stream_context(stream)?);
        let is_for_another_thread = |capture: &Capture| {
            capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture.thread != thread_key()
        };
        if state.streams.get(key)?.capture.as_ref().is_some_and(is_for_another_thread) {
            return Err(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
        }
        let capture = state.swap_capture(key, None)?.ok_or(CUDA_ERROR_ILLEGAL_STATE)?;
        if capture.invalidated {
            graph.offer(CUgraph(0));
            return Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        }
        graph.make(|| Ok(CUgraph(state.graphs.add_at(capture.handle.0, context, capture.graph, Ticket::issue()))))
    }

    fn cuThreadExchangeStreamCaptureMode(_, mode: Out<CUstreamCaptureMode>) {
        let new = mode.input().get()?;
        new.constant().or_invalid()?;
        mode.set(THREAD_MODE.replace(new))
    }
}

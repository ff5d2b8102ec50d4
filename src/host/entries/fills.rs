//! The memsets.

use crate::host::Answer;
use crate::host::state::State;
use crate::host::transfer::BlockEnd;
use crate::raw::*;

/// Without a stream it is the "synchronous" form, which waits only if it fills host memory.
fn fill<T: Into<u32>>(
    state: &mut State,
    dst: CUdeviceptr,
    value: T,
    [pitch, width, height]: [usize; 3],
    stream: Option<CUstream>,
) -> Answer {
    state.current()?;
    let value = value.into();
    let elementSize = size_of::<T>() as u32;
    let work = state.fill_work(&CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height })?;
    match stream {
        None if state.is_host(BlockEnd::device(dst)) => state.finish(work),
        _ => state.submit(stream.unwrap_or(CU_STREAM_LEGACY), work),
    }
}

entries! {
    fn cuMemsetD8(state, dst: CUdeviceptr, value: u8, count: usize) {
        fill(state, dst, value, [0, count, 1], None)
    }

    fn cuMemsetD16(state, dst: CUdeviceptr, value: u16, count: usize) {
        fill(state, dst, value, [0, count, 1], None)
    }

    fn cuMemsetD32(state, dst: CUdeviceptr, value: u32, count: usize) {
        fill(state, dst, value, [0, count, 1], None)
    }

    fn cuMemsetD8Async(state, dst: CUdeviceptr, value: u8, count: usize, stream: CUstream) {
        fill(state, dst, value, [0, count, 1], Some(stream))
    }

    fn cuMemsetD16Async(state, dst: CUdeviceptr, value: u16, count: usize, stream: CUstream) {
        fill(state, dst, value, [0, count, 1], Some(stream))
    }

    fn cuMemsetD32Async(state, dst: CUdeviceptr, value: u32, count: usize, stream: CUstream) {
        fill(state, dst, value, [0, count, 1], Some(stream))
    }

    fn cuMemsetD2D8(state, dst: CUdeviceptr, pitch: usize, value: u8, width: usize, height: usize) {
        fill(state, dst, value, [pitch, width, height], None)
    }

    fn cuMemsetD2D16(state, dst: CUdeviceptr, pitch: usize, value: u16, width: usize, height: usize) {
        fill(state, dst, value, [pitch, width, height], None)
    }

    fn cuMemsetD2D32(state, dst: CUdeviceptr, pitch: usize, value: u32, width: usize, height: usize) {
        fill(state, dst, value, [pitch, width, height], None)
    }

    fn cuMemsetD2D8Async(
        state,
        dst: CUdeviceptr,
        pitch: usize,
        value: u8,
        width: usize,
        height: usize,
        stream: CUstream
    ) {
        fill(state, dst, value, [pitch, width, height], Some(stream))
    }

    fn cuMemsetD2D16Async(
        state,
        dst: CUdeviceptr,
        pitch: usize,
        value: u16,
        width: usize,
        height: usize,
        stream: CUstream
    ) {
        fill(state, dst, value, [pitch, width, height], Some(stream))
    }

    fn cuMemsetD2D32Async(
        state,
        dst: CUdeviceptr,
        pitch: usize,
        value: u32,
        width: usize,
        height: usize,
        stream: CUstream
    ) {
        fill(state, dst, value, [pitch, width, height], Some(stream))
    }
}

//! 1D, 2D, 3D and peer copies.

use std::ffi::c_void;

use crate::host::Answer;
use crate::host::boundary::{In, Out};
use crate::host::state::State;
use crate::host::transfer::{BlockEnd, Transfer};
use crate::raw::*;

/// The driver finds a peer copy's memory by its address, so a null context passes.
fn check_peers(state: &mut State, contexts: [CUcontext; 2]) -> Answer {
    let mut named = contexts.into_iter().filter(|context| context.0 != 0);
    named.try_for_each(|context| state.contexts.get(context.0).map(drop))
}

fn peer_transfer(state: &mut State, block: CUDA_MEMCPY3D_PEER) -> Answer<Transfer> {
    let unless_array = |tag, context| if tag == CU_MEMORYTYPE_ARRAY { CUcontext(0) } else { context };
    let src = unless_array(block.srcMemoryType, block.srcContext);
    check_peers(state, [src, unless_array(block.dstMemoryType, block.dstContext)])?;
    Ok(Transfer::of(block))
}

entries! {
    fn cuMemcpy(state, dst: CUdeviceptr, src: CUdeviceptr, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::unified(dst), BlockEnd::unified(src), bytes))
    }

    fn cuMemcpyAsync(state, dst: CUdeviceptr, src: CUdeviceptr, bytes: usize, stream: CUstream) {
        state.copy_async(Transfer::row(BlockEnd::unified(dst), BlockEnd::unified(src), bytes), stream)
    }

    fn cuMemcpyHtoD(state, dst: CUdeviceptr, src: In<c_void>, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::device(dst), BlockEnd::host(src.address()), bytes))
    }

    fn cuMemcpyHtoDAsync(state, dst: CUdeviceptr, src: In<c_void>, bytes: usize, stream: CUstream) {
        state.copy_async(Transfer::row(BlockEnd::device(dst), BlockEnd::host(src.address()), bytes), stream)
    }

    fn cuMemcpyDtoH(state, dst: Out<c_void>, src: CUdeviceptr, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::host(dst.address()), BlockEnd::device(src), bytes))
    }

    fn cuMemcpyDtoHAsync(state, dst: Out<c_void>, src: CUdeviceptr, bytes: usize, stream: CUstream) {
        state.copy_async(Transfer::row(BlockEnd::host(dst.address()), BlockEnd::device(src), bytes), stream)
    }

    fn cuMemcpyDtoD(state, dst: CUdeviceptr, src: CUdeviceptr, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::device(dst), BlockEnd::device(src), bytes))
    }

    fn cuMemcpyDtoDAsync(state, dst: CUdeviceptr, src: CUdeviceptr, bytes: usize, stream: CUstream) {
        state.copy_async(Transfer::row(BlockEnd::device(dst), BlockEnd::device(src), bytes), stream)
    }

    fn cuMemcpyHtoA(state, dst: CUarray, dst_x: usize, src: In<c_void>, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::array(dst, dst_x), BlockEnd::host(src.address()), bytes))
    }

    fn cuMemcpyHtoAAsync(state, dst: CUarray, dst_x: usize, src: In<c_void>, bytes: usize, stream: CUstream) {
        state.copy_async(Transfer::row(BlockEnd::array(dst, dst_x), BlockEnd::host(src.address()), bytes), stream)
    }

    fn cuMemcpyAtoH(state, dst: Out<c_void>, src: CUarray, src_x: usize, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::host(dst.address()), BlockEnd::array(src, src_x), bytes))
    }

    fn cuMemcpyAtoHAsync(
        state,
        dst: Out<c_void>,
        src: CUarray,
        src_x: usize,
        bytes: usize,
        stream: CUstream
    ) {
        state.copy_async(Transfer::row(BlockEnd::host(dst.address()), BlockEnd::array(src, src_x), bytes), stream)
    }

    fn cuMemcpyDtoA(state, dst: CUarray, dst_x: usize, src: CUdeviceptr, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::array(dst, dst_x), BlockEnd::device(src), bytes))
    }

    fn cuMemcpyAtoD(state, dst: CUdeviceptr, src: CUarray, src_x: usize, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::device(dst), BlockEnd::array(src, src_x), bytes))
    }

    fn cuMemcpyAtoA(state, dst: CUarray, dst_x: usize, src: CUarray, src_x: usize, bytes: usize) {
        state.copy(Transfer::row(BlockEnd::array(dst, dst_x), BlockEnd::array(src, src_x), bytes))
    }

    fn cuMemcpyPeer(state, dst: CUdeviceptr, to: CUcontext, src: CUdeviceptr, from: CUcontext, bytes: usize) {
        check_peers(state, [from, to])?;
        state.copy(Transfer::row(BlockEnd::device(dst), BlockEnd::device(src), bytes))
    }

    fn cuMemcpyPeerAsync(
        state,
        dst: CUdeviceptr,
        to: CUcontext,
        src: CUdeviceptr,
        from: CUcontext,
        bytes: usize,
        stream: CUstream
    ) {
        check_peers(state, [from, to])?;
        state.copy_async(Transfer::row(BlockEnd::device(dst), BlockEnd::device(src), bytes), stream)
    }

    fn cuMemcpy2D(state, block: In<CUDA_MEMCPY2D>) {
        state.copy(Transfer::of(block.get()?))
    }

    fn cuMemcpy2DAsync(state, block: In<CUDA_MEMCPY2D>, stream: CUstream) {
        state.copy_async(Transfer::of(block.get()?), stream)
    }

    fn cuMemcpy2DUnaligned(state, block: In<CUDA_MEMCPY2D>) {
        state.copy(Transfer::of(block.get()?))
    }

    fn cuMemcpy3D(state, block: In<CUDA_MEMCPY3D>) {
        state.copy(Transfer::of(block.get()?))
    }

    fn cuMemcpy3DAsync(state, block: In<CUDA_MEMCPY3D>, stream: CUstream) {
        state.copy_async(Transfer::of(block.get()?), stream)
    }

    fn cuMemcpy3DPeer(state, block: In<CUDA_MEMCPY3D_PEER>) {
        let transfer = peer_transfer(state, block.get()?)?;
        state.copy(transfer)
    }

    fn cuMemcpy3DPeerAsync(state, block: In<CUDA_MEMCPY3D_PEER>, stream: CUstream) {
        let transfer = peer_transfer(state, block.get()?)?;
        state.copy_async(transfer, stream)
    }
}

//! The one driver call that carries out a checked copy or fill.

use crate::block::Transfer;
use crate::driver::{Driver, DriverError};
use crate::raw::{CUDA_MEMSET_NODE_PARAMS, CUstream, HostPtr};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::view::Region;

/// The header lets `cuMemcpy2D` refuse pitches within a device unless `cuMemAllocPitch` gave them.
fn suits_the_2d_call(transfer: &Transfer, context: &Context) -> bool {
    let alignment = context.limits().texture_alignment_bytes;
    let is_regular =
        |region: &Region| region.is_array() || region.layout.pitch_bytes().is_multiple_of(alignment);
    transfer.has_host_end() || (is_regular(transfer.src()) && is_regular(transfer.dst()))
}

/// Makes the driver call: the asynchronous one if there is a `stream`.
///
/// # Safety
/// `context` is current and `stream` is one of its streams. The copy is checked and not empty, and both ends
/// stay alive, and free of conflicting uses, until it has finished.
pub(super) unsafe fn issue(
    context: &Context,
    transfer: &Transfer,
    stream: Option<CUstream>,
) -> Result<(), Error> {
    let driver = context.driver();
    // SAFETY: each block is made from the checked regions, and the rest is the caller's promise.
    let issued = unsafe {
        if transfer.leaves(context.as_raw()) {
            let block = transfer.flattened().unwrap_or(*transfer).to_peer(context.as_raw());
            match stream {
                Some(stream) => driver.cuMemcpy3DPeerAsync(&block, stream),
                None => driver.cuMemcpy3DPeer(&block),
            }
        } else if let Some(bytes) = transfer.flat_bytes() {
            issue_flat(driver, transfer, bytes, stream)
        } else {
            match (transfer.to_2d(), suits_the_2d_call(transfer, context), stream) {
                (Ok(block), true, Some(stream)) => driver.cuMemcpy2DAsync(&block, stream),
                (Ok(block), true, None) => driver.cuMemcpy2D(&block),
                (Ok(block), false, None) => driver.cuMemcpy2DUnaligned(&block),
                (_, _, Some(stream)) => driver.cuMemcpy3DAsync(&transfer.to_3d(), stream),
                (_, _, None) => driver.cuMemcpy3D(&transfer.to_3d()),
            }
        }
    };
    Ok(issued?)
}

/// # Safety
/// As for `issue`, and both ends are `bytes` with no gaps.
unsafe fn issue_flat(
    driver: &Driver,
    transfer: &Transfer,
    bytes: usize,
    stream: Option<CUstream>,
) -> Result<(), DriverError> {
    let (from, to) = (transfer.src(), transfer.dst());
    let (src, dst) = (from.device_ptr(), to.device_ptr());
    let (src_host, dst_host) = (HostPtr(from.base).as_ptr(), HostPtr(to.base).as_ptr());
    // SAFETY: the caller's promise.
    unsafe {
        match (from.is_on_host(), to.is_on_host(), stream) {
            (true, true, None) => driver.cuMemcpy(dst, src, bytes),
            (true, true, Some(stream)) => driver.cuMemcpyAsync(dst, src, bytes, stream),
            (true, false, None) => driver.cuMemcpyHtoD(dst, src_host, bytes),
            (true, false, Some(stream)) => driver.cuMemcpyHtoDAsync(dst, src_host, bytes, stream),
            (false, true, None) => driver.cuMemcpyDtoH(dst_host, src, bytes),
            (false, true, Some(stream)) => driver.cuMemcpyDtoHAsync(dst_host, src, bytes, stream),
            (false, false, None) => driver.cuMemcpyDtoD(dst, src, bytes),
            (false, false, Some(stream)) => driver.cuMemcpyDtoDAsync(dst, src, bytes, stream),
        }
    }
}

/// # Safety
/// As for `issue`.
pub(super) unsafe fn fill(
    driver: &Driver,
    block: CUDA_MEMSET_NODE_PARAMS,
    stream: CUstream,
) -> Result<(), Error> {
    let CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } = block;
    // SAFETY: the caller's promise.
    let issued = unsafe {
        match (elementSize, height) {
            (1, 1) => driver.cuMemsetD8Async(dst, value as u8, width, stream),
            (2, 1) => driver.cuMemsetD16Async(dst, value as u16, width, stream),
            (_, 1) => driver.cuMemsetD32Async(dst, value, width, stream),
            (1, _) => driver.cuMemsetD2D8Async(dst, pitch, value as u8, width, height, stream),
            (2, _) => driver.cuMemsetD2D16Async(dst, pitch, value as u16, width, height, stream),
            (_, _) => driver.cuMemsetD2D32Async(dst, pitch, value, width, height, stream),
        }
    };
    Ok(issued?)
}

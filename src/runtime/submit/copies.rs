//! The one driver call that carries out a checked copy or fill.

use crate::block::{AnyBlock, Transfer};
use crate::driver::{Driver, DriverError};
use crate::raw::*;
use crate::runtime::context::{Context, RawEvent, RawStream};
use crate::runtime::error::Error;
use crate::view::Region;

/// The header lets `cuMemcpy2D` refuse pitches within a device unless `cuMemAllocPitch` gave them.
fn suits_the_2d_call(transfer: &Transfer, context: &Context) -> bool {
    let alignment = context.limits().texture_alignment_bytes;
    let is_regular =
        |region: &Region| region.is_array() || region.layout.pitch_bytes().is_multiple_of(alignment);
    transfer.has_host_end() || (is_regular(transfer.src()) && is_regular(transfer.dst()))
}

/// Whether the driver is of CUDA 12.8 or later.
pub(super) fn has_batch_call(context: &Context) -> bool {
    context.limits().driver_version >= 12080
}

/// Makes the driver's call for `block`, or the best one for the copy. It is the asynchronous one if there is a `stream`.
///
/// # Safety
/// `context` is current and `stream` is one of its streams. The copy is checked and not empty, `block` says the same, and
/// both ends stay alive, and free of conflicting uses, until it has finished.
pub(super) unsafe fn issue(
    context: &Context,
    transfer: &Transfer,
    block: Option<AnyBlock>,
    stream: Option<CUstream>,
) -> Result<(), Error> {
    let driver = context.driver();
    // SAFETY: each block says what the checked regions do, and those last.
    let issued = unsafe {
        let block = match (block, transfer.flat_bytes()) {
            // Safe code can put any handle into the user's.
            (Some(AnyBlock::Peer(_)), _) => AnyBlock::Peer(transfer.to_peer(context.as_raw())),
            (Some(block), _) => block,
            _ if transfer.leaves(context.as_raw()) => AnyBlock::Peer(transfer.to_peer(context.as_raw())),
            (None, Some(bytes)) => return Ok(issue_flat(driver, transfer, bytes, stream)?),
            (None, None) => match transfer.to_2d() {
                Ok(block) if stream.is_none() || suits_the_2d_call(transfer, context) => {
                    AnyBlock::TwoD(block)
                }
                _ => AnyBlock::ThreeD(transfer.to_3d()),
            },
        };
        match (block, stream) {
            (AnyBlock::TwoD(block), Some(stream)) => driver.cuMemcpy2DAsync(&block, stream),
            (AnyBlock::TwoD(block), None) if suits_the_2d_call(transfer, context) => {
                driver.cuMemcpy2D(&block)
            }
            (AnyBlock::TwoD(block), None) => driver.cuMemcpy2DUnaligned(&block),
            (AnyBlock::ThreeD(block), Some(stream)) => driver.cuMemcpy3DAsync(&block, stream),
            (AnyBlock::ThreeD(block), None) => driver.cuMemcpy3D(&block),
            (AnyBlock::Peer(block), Some(stream)) => driver.cuMemcpy3DPeerAsync(&block, stream),
            (AnyBlock::Peer(block), None) => driver.cuMemcpy3DPeer(&block),
        }
    };
    Ok(issued?)
}

/// Makes the driver's batch call.
///
/// # Safety
/// The `members` are checked, and their ends last until they have finished. There are some, and none touches what another writes.
pub(super) unsafe fn batch(
    context: &Context,
    members: &mut [CUDA_MEMCPY3D_BATCH_OP],
    stream: CUstream,
) -> Result<(), Error> {
    let driver = context.driver();
    let count = members.len();
    let list = members.as_mut_ptr();
    // SAFETY: the members are checked, and their ends last.
    let issue = |stream| unsafe {
        match driver.cuMemcpy3DBatchAsync_v2(count, list, ULongLong(0), stream) {
            Err(DriverError::MissingFunction { .. }) => {
                driver.cuMemcpy3DBatchAsync(count, list, &mut 0, ULongLong(0), stream)
            }
            result => result,
        }
    };
    if stream > CU_STREAM_LEGACY {
        return Ok(issue(stream)?);
    }
    // The call refuses the legacy stream. One without `NON_BLOCKING` comes after that one's work.
    let stand_in = RawStream::create(context, StreamFlags::empty(), 0)?;
    let ended = RawEvent::new(context, EventFlags::DISABLE_TIMING)?;
    let issued = issue(stand_in.handle);
    // SAFETY: the context is current, and the handles are alive. Even a call that failed may be partly queued.
    let joined = unsafe {
        let joined = ended
            .record(stand_in.handle)
            .and_then(|()| Ok(driver.cuStreamWaitEvent(stream, ended.handle, 0)?));
        joined.inspect_err(|_| _ = driver.cuStreamSynchronize(stand_in.handle))
    };
    issued.map_err(Error::from).and(joined)
}

/// # Safety
/// Both ends are `bytes` with no gaps, and last until the copy has finished. The stream is alive.
unsafe fn issue_flat(
    driver: &Driver,
    transfer: &Transfer,
    bytes: usize,
    stream: Option<CUstream>,
) -> Result<(), DriverError> {
    let from = transfer.src();
    let to = transfer.dst();
    let src = from.device_ptr();
    let dst = to.device_ptr();
    let src_host = HostPtr(from.base).as_ptr();
    let dst_host = HostPtr(to.base).as_ptr();
    // SAFETY: both ends hold `bytes`, and last until the copy has finished.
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
/// The block is checked, its memory lasts until the fill has finished, and the stream is alive.
pub(super) unsafe fn fill(
    driver: &Driver,
    block: CUDA_MEMSET_NODE_PARAMS,
    stream: CUstream,
) -> Result<(), Error> {
    let CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } = block;
    // SAFETY: the block is checked, and its memory lasts until the fill has finished.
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

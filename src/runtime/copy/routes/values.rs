//! Bytes of the crate's own, such as a fill's value or a launch's table, on their way to the device. They need not last.

use super::driver;
use super::kernel::issue;
use crate::block::Memset;
use crate::geometry::{Mapping, Pitched};
use crate::kernels::{self, VALUE_BYTES};
use crate::raw::HostPtr;
use crate::runtime::context::IfOwn;
use crate::runtime::copy::moves::Move;
use crate::runtime::copy::staging::{self, StagingBuffer};
use crate::runtime::error::Error;
use crate::runtime::submit::{Backlog, Call};

/// Queues a write of `bytes` to `dst`.
pub unsafe fn put(call: &Call, dst: usize, bytes: &[u8]) -> Result<(), Error> {
    // SAFETY: the launches write only those bytes.
    kernels::put(dst, bytes, |launch| unsafe { issue(call, launch) })
}

/// Lends `steps` the address of a copy of `bytes` on the device.
pub fn with_bytes_on_device(
    call: &Call,
    bytes: &[u8],
    steps: impl FnOnce(usize) -> Result<(), Error>,
) -> Result<(), Error> {
    if bytes.is_empty() {
        return steps(0);
    }
    if call.is_recorded() {
        return call.with_recorded_table(bytes, steps);
    }
    let copy_resources = call.context().copy_resources();
    let has_kernels = copy_resources.kernels().is_some();
    // SAFETY: both buffers are ours alone.
    staging::whole_on_device(call, bytes.len(), |whole| unsafe {
        for (number, part) in bytes.chunks(copy_resources.pinned.buffer_bytes).enumerate() {
            let dst = whole.after(number * copy_resources.pinned.buffer_bytes);
            let buffer = if has_kernels && part.len() <= VALUE_BYTES {
                None
            } else {
                StagingBuffer::take(
                    &copy_resources.pinned,
                    call,
                    if call.backlog()? == Backlog::Stall { IfOwn::GiveUp } else { IfOwn::Wait },
                )?
            };
            match buffer {
                Some(mut buffer) => {
                    HostPtr(buffer.for_host().base)
                        .as_ptr::<u8>()
                        .copy_from_nonoverlapping(part.as_ptr(), part.len());
                    let src = buffer.for_device();
                    let mapping =
                        Mapping::of_boxes([src.base, dst.base], [&Pitched::of_bytes(part.len()); 2]);
                    driver::copy(call, &Move::new(mapping, [src.region(), dst.region()]), false)?;
                    buffer.record()?;
                }
                None if has_kernels => put(call, dst.base, part)?,
                None => part.chunks(1).enumerate().try_for_each(|(offset, byte)| {
                    call.fill(&Memset::of_region(dst.region().arrange(offset, Pitched::of_bytes(1))?, byte)?)
                })?,
            }
        }
        steps(whole.base)
    })
}

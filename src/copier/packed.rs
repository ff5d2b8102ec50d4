//! The route between the device and pinned memory by way of packed rows on the device.

use super::kernels::Kernels;
use super::staging::{IfOwn, Staging};
use crate::block::Transfer;
use crate::runtime::error::Error;
use crate::runtime::memory::kind;
use crate::runtime::submit::Call;

/// Queues the copy, by one kernel alone if other streams have the staging buffers.
///
/// # Safety
/// As for [`Call::copy`], and the packed route carries the copy.
pub(super) unsafe fn copy(
    kernels: &Kernels,
    staging: &Staging<kind::Device>,
    call: &Call,
    transfer: &Transfer,
) -> Result<(), Error> {
    let Some(mut lease) = staging.take(call, IfOwn::Share)? else {
        // SAFETY: the caller's promise, and the kernel route carries all that the packed one does.
        return unsafe { kernels.copy(call, transfer) };
    };
    let buffer = lease.for_device();
    for chunk in transfer.chunks(|_| staging.buffer_bytes) {
        for step in chunk?.by_way_of(buffer)? {
            let step = step.merged()?;
            // SAFETY: the caller's promise, and the lease keeps other streams from the buffer.
            unsafe {
                if step.has_host_end() && step.flat_bytes().is_some() {
                    call.copy(&step)?;
                } else {
                    kernels.copy(call, &step)?;
                }
            }
        }
    }
    lease.record()
}

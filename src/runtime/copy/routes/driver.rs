//! The driver's own calls.

use crate::block::Transfer;
use crate::runtime::copy::moves::Move;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;

/// So many calls cost no more than the batch call.
const FEW_CALLS: usize = 2;

/// If it `is_alone` in its call, there is no step for it to overlap.
pub(super) unsafe fn copy(call: &Call, copy: &Move, is_alone: bool) -> Result<(), Error> {
    // SAFETY: each block is checked, and lies in ends that last.
    copy.try_for_each_block(&mut |block| unsafe {
        if is_alone && block.src().layout.packed_bytes() == copy.bytes() {
            call.copy_alone(&block, None)
        } else {
            call.copy(&block, None)
        }
    })
}

/// None of the `blocks` touches what another writes.
pub(super) unsafe fn copy_all(call: &Call, blocks: Vec<Transfer>) -> Result<(), Error> {
    // SAFETY: each block is checked, and lies in ends that last.
    unsafe {
        if blocks.len() > FEW_CALLS {
            call.copy_in_any_order(blocks)
        } else {
            blocks.iter().try_for_each(|block| call.copy(block, None))
        }
    }
}

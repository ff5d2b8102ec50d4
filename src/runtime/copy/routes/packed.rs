//! By way of device memory, which holds the far end's elements in their own order.
//!
//! The device turns a tensor far faster than the host does, and a kernel packs rows faster than the copy engine.

use super::run;
use crate::runtime::copy::moves::{Move, SIDES};
use crate::runtime::copy::plan::Role;
use crate::runtime::copy::staging;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;

pub(super) unsafe fn copy(call: &Call, copy: &Move) -> Result<(), Error> {
    let far = copy.far_side();
    staging::on_device(call, copy.mapping.bytes(far), |scratch| {
        for chunk in copy.chunks(far, |_| scratch.bytes) {
            for (step, side) in chunk.by_way_of(far, scratch).iter().zip(SIDES) {
                // SAFETY: the ends last, and the first step fills the staging memory for the second.
                unsafe { run(call, step, if side == far { Role::Crossing } else { Role::Step })? };
            }
        }
        Ok(())
    })
}

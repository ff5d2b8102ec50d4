//! A download into a slice that cannot be waited for yet, and that the device may not write.
//!
//! The source is set aside on the device, in stream order. The scope downloads it once it has waited for its stream. Until
//! then the slice is borrowed, so nobody can tell.

use std::borrow::Cow;

use super::run_all;
use crate::runtime::context::Object;
use crate::runtime::copy::moves::{Members, Move, Scratch};
use crate::runtime::copy::plan::Role;
use crate::runtime::error::Error;
use crate::runtime::submit::Call;
use crate::view::{Memory, Region};
use crate::violation::Side;

/// The call is in a scope, and the destinations are slices.
pub(super) unsafe fn copy(call: &Call, members: &Members) -> Result<(), Error> {
    let bytes = members.bytes(Side::Source);
    let (memory, base) = Object::on_device(call.context(), bytes)?;
    let scratch = Scratch::on_device(base.0 as usize, bytes);
    let [set_aside, Members { like, shifts }] = members.by_way_of(Side::Source, scratch);
    let slice =
        Region { memory: Memory::Host, base: like.ends[1].base, layout: like.ends[1].layout, owner: None };
    let like =
        Move { mapping: like.mapping, ends: [scratch.region(), slice], reach: like.reach, is_cached: false };
    let download = [Members { like, shifts: Cow::Owned(shifts.into_owned()) }];
    // SAFETY: the ends last. The scope keeps the memory until both steps have finished, and the slices are borrowed until then.
    unsafe {
        let issued = run_all(call, &[set_aside], Role::Step);
        let download = issued.is_ok().then_some(download);
        call.finish_with_scope(memory, move |call| {
            download.map_or(Ok(()), |download| call.run_and_wait(|call| run_all(call, &download, Role::Step)))
        });
        issued
    }
}

//! Finding out what can reach the ends of a copy.

use super::plan::End;
use crate::runtime::context::{Context, Object};
use crate::view::{Memory, Region};

pub(super) fn classify(context: &Context, ends: [&Region; 2]) -> [End; 2] {
    ends.map(|region| end(context, region))
}

pub(super) fn end(context: &Context, region: &Region) -> End {
    let is_local = region.owner.is_none_or(|owner| owner.context() == context.as_raw());
    let is_addressed = || match region.owner.and_then(Object::behind) {
        Some(object) => object.device_address(region.base) == region.device_ptr(),
        // Others' memory may be a peer's, or pinned with another address on the device. Only the driver copies those.
        None => region.layout.is_empty() || context.reaches(region.device_ptr()) == Ok(true),
    };
    match region.memory {
        _ if !is_local => End::Remote,
        Memory::Host if region.owner.is_none() => End::Pageable,
        Memory::Pinned if context.limits().unified_addressing && is_addressed() => End::Pinned,
        Memory::Device if is_addressed() => End::Device,
        Memory::Array { .. } => End::Array,
        _ => End::Remote,
    }
}

//! Checked arithmetic on boxes, pitches and array shapes.
#![warn(clippy::arithmetic_side_effects)]

mod axes;
mod extent;
#[cfg(feature = "driver")]
mod mapping;
mod merge;
mod overlap;
mod pitched;
#[cfg(feature = "driver")]
mod selection;
mod shape;
mod strides;

#[cfg(feature = "driver")]
pub(crate) use axes::MOST_AXES;
pub(crate) use axes::{Axes, Part};
pub use extent::{Axis, Extent, Origin};
#[cfg(all(feature = "driver", test))]
pub(crate) use mapping::tests::random_copy;
#[cfg(feature = "driver")]
pub(crate) use mapping::{CopyAxis, Mapping};
pub(crate) use merge::merge_axes;
pub(crate) use overlap::{boxes_overlap, pitched_overlap};
pub use pitched::Pitched;
#[cfg(feature = "driver")]
pub(crate) use selection::{IndexType, List, Pick, Selection};
pub use shape::Shape;

use crate::violation::{Rule, Violation};

/// Drivers may refuse a pitch or a row count above this.
#[cfg(feature = "driver")]
pub(crate) const MOST_PITCH: usize = i32::MAX as usize;

/// Turns the `None` of a checked operation into a refusal that names the quantity.
#[inline]
pub(crate) fn no_overflow(field: &'static str, value: Option<usize>) -> Result<usize, Violation> {
    value.ok_or(Rule::SizeOverflow.on(field))
}

/// `a * b + c`, unless it overflows.
#[inline]
pub(crate) fn mul_add(a: usize, b: usize, c: usize) -> Option<usize> {
    a.checked_mul(b)?.checked_add(c)
}

/// How many of the `left` items to take, if `room` of them fit. A round count keeps the next piece as well
/// aligned as this one.
#[cfg(feature = "driver")]
pub(crate) fn fitting(room: usize, left: usize) -> usize {
    match room {
        _ if room >= left => left,
        1024.. => room & !127,
        64.. => room & !15,
        _ => room.max(1),
    }
}

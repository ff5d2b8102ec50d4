//! Choices that mostly make sense. When the input runs out, each gives its plainest value.

use arbitrary::{Result, Unstructured};
use cuda_params::{Axis, Extent, Origin};

/// The origin and the size of a box within another.
pub type Part = (Origin, Extent);

pub trait Draw {
    fn one_in(&mut self, n: u8) -> Result<bool>;

    /// Zero half the time, or else up to `most`.
    fn gap(&mut self, most: usize) -> Result<usize>;

    /// `value`, but now and then one more, one less, or close to a power of two.
    fn near(&mut self, value: usize) -> Result<usize>;

    /// A size that fits in `room`. It is often all of it, and now and then zero.
    fn extent_in(&mut self, room: Extent) -> Result<Extent>;

    /// Where to put `extent` so that it mostly fits in `room`.
    fn place(&mut self, extent: Extent, room: Extent) -> Result<Part>;

    fn part_of(&mut self, room: Extent) -> Result<Part> {
        let extent = self.extent_in(room)?;
        self.place(extent, room)
    }
}

impl Draw for Unstructured<'_> {
    fn one_in(&mut self, n: u8) -> Result<bool> {
        Ok(self.int_in_range(1..=n)? == n)
    }

    fn gap(&mut self, most: usize) -> Result<usize> {
        if self.arbitrary()? { self.int_in_range(0..=most) } else { Ok(0) }
    }

    fn near(&mut self, value: usize) -> Result<usize> {
        let centre = match self.int_in_range(0..=7)? {
            0..=4 => return Ok(value),
            5 | 6 => value,
            _ => 1_usize.unbounded_shl(self.int_in_range(0..=64)?),
        };
        Ok(centre.wrapping_add_signed(self.int_in_range(-1..=1)?))
    }

    fn extent_in(&mut self, room: Extent) -> Result<Extent> {
        let mut extent = room;
        for axis in Axis::ALL {
            extent = extent.with(axis, room.along(axis) - self.gap(room.along(axis).saturating_sub(1))?);
        }
        Ok(if self.one_in(32)? { extent.with(self.arbitrary()?, 0) } else { extent })
    }

    fn place(&mut self, extent: Extent, room: Extent) -> Result<Part> {
        let slack = |axis| room.along(axis).saturating_sub(extent.along(axis));
        let mut origin = Origin::default();
        for axis in Axis::ALL {
            origin = origin.with(axis, self.int_in_range(0..=slack(axis))?);
        }
        if self.one_in(5)? {
            let axis = self.arbitrary()?;
            origin = origin.with(axis, self.near(slack(axis).wrapping_add(1))?);
        }
        Ok((origin, extent))
    }
}

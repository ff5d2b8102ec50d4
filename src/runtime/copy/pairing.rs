//! The check that the two ends of a copy go together, and the `Move` that they make.

use std::borrow::Cow;

use super::blocks::addressed;
use super::end::End;
use super::moves::{Members, Move};
use crate::block::Transfer;
use crate::geometry::{Axes, Axis, Extent, Mapping, Origin};
use crate::runtime::error::Error;
use crate::view::Region;
use crate::violation::{Side, Violation};

/// The elements of an end, or of each of its members.
pub(super) struct Placed {
    pub start: usize,
    pub axes: Axes,
    /// What each member adds to `start`, wrapping round.
    pub shifts: Option<Vec<usize>>,
}

impl<'a> End<'a> {
    /// Of several boxes, the axes are those of one.
    #[inline]
    pub(super) fn placed(&self) -> Result<Placed, Violation> {
        Ok(match self {
            Self::Tensor(tensor) => Placed { start: tensor.base, axes: tensor.axes, shifts: None },
            Self::Box(region) => {
                let (start, layout) = addressed(region)?;
                Placed { start, axes: Axes::of_box(&layout), shifts: None }
            }
            Self::Boxes { whole, size, origins } => {
                let (start, layout) = addressed(whole)?;
                let each = if origins.is_empty() || size.is_empty() { Extent::from(0) } else { *size };
                let shifts =
                    origins.iter().filter(|_| !each.is_empty()).map(|&origin| layout.offset_inside(origin));
                let axes = Axes::of_box(&layout.clip(Origin::default(), each).1);
                Placed { start, axes, shifts: Some(shifts.collect()) }
            }
        })
    }

    /// A box that holds its bytes, where it is the `side` of `mapping`.
    #[inline]
    pub(super) fn cover(&self, mapping: &Mapping, side: Side) -> Result<Region<'a>, Violation> {
        match self {
            Self::Box(region) => Ok(*region),
            Self::Tensor(tensor) => {
                let (base, layout) = mapping.cover(side);
                Ok(tensor.as_box(base, layout))
            }
            Self::Boxes { whole, size, origins } => {
                let (mut corner, mut extent) = (Origin::default(), *size);
                for axis in Axis::ALL {
                    let along = origins.iter().map(|origin| origin.along(axis));
                    let (least, most) =
                        along.fold((usize::MAX, 0), |(least, most), at| (least.min(at), most.max(at)));
                    (corner, extent) =
                        (corner.with(axis, least), extent.with(axis, most - least + size.along(axis)));
                }
                whole.crop(corner, extent)
            }
        }
    }

    /// A box that holds its bytes, if it has any.
    pub(super) fn whole_cover(&self) -> Result<Option<Region<'a>>, Violation> {
        let (start, axes) = match self {
            _ if self.extent().is_empty() || self.element_bytes() == 0 => return Ok(None),
            Self::Tensor(tensor) => (tensor.base, tensor.axes),
            // Only a tensor's cover depends on the mapping.
            _ => (0, Axes::packed(1, &[])?),
        };
        self.cover(&Mapping::new([start; 2], &axes, &axes), Side::Source).map(Some)
    }

    /// The shape as its maker would write it: a box has only the axes that it needs.
    pub(super) fn shape(&self) -> Vec<usize> {
        let Extent { width, height, depth } = self.extent();
        match self {
            Self::Tensor(tensor) => tensor.axes.shape().to_vec(),
            _ => [depth, height].into_iter().skip_while(|&length| length == 1).chain([width]).collect(),
        }
    }

    /// Whether it is one row with no gaps, and so takes any shape.
    fn is_flat(&self) -> bool {
        match self {
            Self::Box(region) => {
                !region.is_array() && region.layout.extent() == region.layout.extent().width.into()
            }
            Self::Tensor(tensor) => {
                without_leading_ones(tensor.axes.shape()).len() <= 1
                    && tensor
                        .axes
                        .long_axes()
                        .all(|axis| axis.1.cast_unsigned() == tensor.axes.element_bytes())
            }
            Self::Boxes { .. } => false,
        }
    }
}

fn without_leading_ones(shape: &[usize]) -> &[usize] {
    &shape[shape.iter().take_while(|&&length| length == 1).count()..]
}

fn are_equal_but_for_ones(one: &[usize], other: &[usize]) -> bool {
    let is_long = |length: &&usize| **length != 1;
    one.iter().filter(is_long).eq(other.iter().filter(is_long))
}

/// Gives both ends one shape, if they agree. Beside a box, which has three axes, those of length 1 do not count.
#[inline]
fn agree(ends: [&End; 2], placed: &mut [Placed; 2]) -> Option<()> {
    let [src, dst] = placed.each_ref().map(|placed| placed.axes.shape());
    let are_equal = match ends {
        [End::Boxes { size, origins, .. }, End::Boxes { size: other, origins: others, .. }] => {
            let lengths = |size: &Extent| [size.depth, size.height, size.width];
            return (origins.len() == others.len()
                && are_equal_but_for_ones(&lengths(size), &lengths(other)))
            .then_some(());
        }
        [End::Boxes { size, origins, .. }, other] => {
            return split(other, &mut placed[1], *size, origins.len());
        }
        [other, End::Boxes { size, origins, .. }] => {
            return split(other, &mut placed[0], *size, origins.len());
        }
        [End::Tensor(_), End::Tensor(_)] => without_leading_ones(src) == without_leading_ones(dst),
        _ => are_equal_but_for_ones(src, dst),
    };
    if !are_equal {
        let flat = [1, 0].into_iter().find(|&side| ends[side].is_flat())?;
        placed[flat].axes = placed[flat].axes.reshape(placed[1 - flat].axes.shape()).ok()?;
    }
    Some(())
}

/// Deals an `end` to `count` boxes of this `size`, if it is their stack.
fn split(end: &End, placed: &mut Placed, size: Extent, count: usize) -> Option<()> {
    let Extent { width, height, depth } = size;
    if count == 0 || size.is_empty() {
        return placed.axes.shape().contains(&0).then_some(());
    }
    let (shape, stack) = ([count, depth, height, width], [count.checked_mul(depth)?, height, width]);
    let agrees = end.is_flat()
        || [&shape[..], &stack].iter().any(|shape| are_equal_but_for_ones(shape, placed.axes.shape()));
    let all = placed.axes.reshape(&shape).ok().filter(|_| agrees)?;
    placed.shifts =
        Some((0..count).map(|number| number.wrapping_mul(all.strides_bytes()[0] as usize)).collect());
    placed.axes = all.slice(0, 0..1).ok()?.1;
    Some(())
}

/// Pairs an end that may be read with one that may be written, of one element type. An empty copy gives `None`.
#[inline]
pub(super) fn pair<'a>(src: &End<'a>, dst: &End<'a>) -> Result<Option<Members<'a>>, Error> {
    if let (End::Box(src), End::Box(dst)) = (src, dst) {
        let block = Transfer::new(*src, *dst)?;
        return Ok(if block.is_empty() { None } else { Some(Members::one(Move::of_block(&block)?)) });
    }
    let mut placed = [src.placed()?, dst.placed()?];
    agree([src, dst], &mut placed)
        .ok_or_else(|| Error::ShapeMismatch { src: src.shape(), dst: dst.shape() })?;
    let [from, to] = &placed;
    if to.axes.is_empty() {
        return Ok(None);
    }
    let mapping = Mapping::new([from.start, to.start], &from.axes, &to.axes);
    let Some((from, to)) = from.shifts.as_ref().zip(to.shifts.as_ref()) else {
        let ends = [src.cover(&mapping, Side::Source)?, dst.cover(&mapping, Side::Destination)?];
        return Ok(Some(Members::one(Move::new(mapping, ends))));
    };
    let shifts = Cow::Owned(from.iter().zip(to).map(|(&from, &to)| [from, to]).collect());
    let ends = src.whole_cover()?.zip(dst.whole_cover()?);
    Ok(ends.map(|ends| Members { like: Move::new(mapping, ends.into()), shifts }))
}

//! The check that the two ends of a copy go together, and the `Move` that they make.

use std::borrow::Cow;

use super::blocks::addressed;
use super::end::{End, SelectedEnd};
use super::indexed::IndexedMove;
use super::moves::{Members, Move, Reach};
use crate::block::Transfer;
use crate::geometry::{Axes, CopyAxis, Extent, Mapping, Origin, Pick, Pitched, Selection};
use crate::runtime::error::Error;
use crate::view::{Region, StridedRegion};
use crate::violation::{Rule, Side, Violation};

/// The elements of an end, or of each of its members.
pub(super) struct Placed {
    pub start: usize,
    pub axes: Axes,
    /// What each member adds to `start`, wrapping round.
    pub shifts: Option<Vec<usize>>,
}

impl<'a> End<'a> {
    /// Of several boxes of one size, the axes are those of one.
    #[inline]
    pub(super) fn placed(&self) -> Result<Placed, Violation> {
        Ok(match self {
            Self::Tensor(tensor) => Placed { start: tensor.base, axes: tensor.axes, shifts: None },
            Self::Selected(chosen) => {
                Placed { start: chosen.tensor.base, axes: chosen.axes()?, shifts: None }
            }
            Self::Box(region) | Self::Uneven { whole: region, .. } => {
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
            Self::Tensor(tensor) | Self::Selected(SelectedEnd { tensor, .. }) => {
                let (base, layout) = mapping.cover(side);
                Ok(tensor.as_box(base, layout))
            }
            Self::Boxes { whole, size, origins } => {
                hull(whole, origins.iter().map(|&origin| (origin, *size)))
            }
            Self::Uneven { whole, boxes, .. } => hull(whole, boxes.iter().copied()),
        }
    }

    /// A box that holds its bytes, if it has any.
    pub(super) fn whole_cover(&self) -> Result<Option<Region<'a>>, Violation> {
        let (start, axes) = match self {
            _ if self.extent().is_empty() || self.element_bytes() == 0 => return Ok(None),
            Self::Tensor(tensor) | Self::Selected(SelectedEnd { tensor, .. }) => (tensor.base, tensor.axes),
            // Only a tensor's cover depends on the mapping.
            _ => (0, Axes::packed(1, &[])?),
        };
        self.cover(&Mapping::new([start; 2], &axes, &axes), Side::Source).map(Some)
    }

    /// Whether it is one row with no gaps, and so takes any shape.
    fn is_flat(&self) -> bool {
        match self {
            Self::Box(region) => !region.is_array() && region.layout.is_row(),
            Self::Tensor(tensor) => {
                without_leading_ones(tensor.axes.shape()).len() <= 1
                    && tensor
                        .axes
                        .long_axes()
                        .all(|axis| axis.1.cast_unsigned() == tensor.axes.element_bytes())
            }
            _ => false,
        }
    }
}

/// The smallest part of `whole` that holds the `boxes`, of which there are some.
fn hull<'a>(
    whole: &Region<'a>,
    boxes: impl Iterator<Item = (Origin, Extent)>,
) -> Result<Region<'a>, Violation> {
    let (least, most) = boxes.fold(([usize::MAX; 3], [0; 3]), |(least, most), (Origin { x, y, z }, size)| {
        let start = [x, y, z];
        let end = [x + size.width, y + size.height, z + size.depth];
        ([0, 1, 2].map(|axis| least[axis].min(start[axis])), [0, 1, 2].map(|axis| most[axis].max(end[axis])))
    });
    whole.crop(
        Origin::from((least[0], least[1], least[2])),
        Extent::from((most[0] - least[0], most[1] - least[1], most[2] - least[2])),
    )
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
        [End::Tensor(_) | End::Selected(_), End::Tensor(_) | End::Selected(_)] => {
            without_leading_ones(src) == without_leading_ones(dst)
        }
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
    let shape = [count, depth, height, width];
    let stack = [count.checked_mul(depth)?, height, width];
    let agrees = !end.memory().is_array() && placed.axes.long_axes().count() <= 1
        || [&shape[..], &stack].iter().any(|shape| are_equal_but_for_ones(shape, placed.axes.shape()));
    let all = placed.axes.reshape(&shape).ok().filter(|_| agrees)?;
    placed.shifts =
        Some((0..count).map(|number| number.wrapping_mul(all.strides_bytes()[0] as usize)).collect());
    placed.axes = all.slice(0, 0..1).ok()?.1;
    Some(())
}

/// What two ends make.
#[expect(clippy::large_enum_variant, reason = "a copy allocates nothing for its description")]
pub(super) enum Paired<'a> {
    Members(Members<'a>),
    /// There is at least one, and all have the same ends.
    Uneven(Vec<Members<'a>>),
    IndexedMove(IndexedMove<'a>),
}

impl<'a> Paired<'a> {
    #[inline]
    pub fn ends(&self) -> [&Region<'a>; 2] {
        match self {
            Self::Members(members) => members.like.ends.each_ref(),
            Self::Uneven(all) => all[0].like.ends.each_ref(),
            Self::IndexedMove(indexed) => indexed.ends.each_ref(),
        }
    }

    #[inline]
    pub fn parts(&mut self) -> (&mut [Members<'a>], &mut [IndexedMove<'a>]) {
        match self {
            Self::Members(members) => (std::slice::from_mut(members), &mut []),
            Self::Uneven(all) => (all, &mut []),
            Self::IndexedMove(indexed) => (&mut [], std::slice::from_mut(indexed)),
        }
    }
}

/// Pairs an end that may be read with one that may be written, of one element type. An empty copy gives `None`.
#[inline]
pub(super) fn pair<'a>(src: &End<'a>, dst: &End<'a>) -> Result<Option<Paired<'a>>, Error> {
    let one = |copy| Ok(Some(Paired::Members(Members::one(copy))));
    let mismatch = || Error::ShapeMismatch { src: src.shape(), dst: dst.shape() };
    match (src, dst) {
        (End::Box(src), End::Box(dst)) => {
            let block = Transfer::new(*src, *dst)?;
            return if block.is_empty() { Ok(None) } else { one(Move::of_block(&block)?) };
        }
        (End::Selected(_), End::Boxes { .. } | End::Uneven { .. })
        | (End::Boxes { .. } | End::Uneven { .. }, End::Selected(_)) => {
            return Err(Rule::UnpairedSelection.on("the other end is boxes").into());
        }
        (End::Uneven { .. }, _) | (_, End::Uneven { .. }) => {
            return pair_uneven([src, dst]).ok_or_else(mismatch)?;
        }
        _ => {}
    }
    let mut placed = [src.placed()?, dst.placed()?];
    agree([src, dst], &mut placed).ok_or_else(mismatch)?;
    let [from, to] = &placed;
    if to.axes.is_empty() {
        return Ok(None);
    }
    if matches!(src, End::Selected(_)) || matches!(dst, End::Selected(_)) {
        return Ok(Some(Paired::IndexedMove(pair_selected([src, dst], &placed)?)));
    }
    let mapping = Mapping::new([from.start, to.start], &from.axes, &to.axes);
    let Some((from, to)) = from.shifts.as_ref().zip(to.shifts.as_ref()) else {
        return one(Move::new(
            mapping,
            [src.cover(&mapping, Side::Source)?, dst.cover(&mapping, Side::Destination)?],
        ));
    };
    let shifts = Cow::Owned(from.iter().zip(to).map(|(&from, &to)| [from, to]).collect());
    let ends = src.whole_cover()?.zip(dst.whole_cover()?);
    Ok(ends.map(|ends| Paired::Members(Members { like: Move::new(mapping, ends.into()), shifts })))
}

/// One end is boxes of unlike sizes. It gives `None` unless the other has the same ones, or is a row of their elements.
fn pair_uneven<'a>(ends: [&End<'a>; 2]) -> Option<Result<Option<Paired<'a>>, Error>> {
    let [src, dst] =
        ends.map(|end| if let End::Uneven { boxes, .. } = end { Some(&boxes[..]) } else { None });
    let sizes = || src.or(dst).into_iter().flatten().map(|&(_, size)| size);
    let is_like = |end: &End| match end {
        End::Uneven { boxes, .. } => boxes.iter().map(|&(_, size)| size).eq(sizes()),
        End::Boxes { .. } => false,
        _ => without_leading_ones(&end.shape()).len() <= 1,
    };
    if !ends.into_iter().all(is_like) || ends[0].extent() != ends[1].extent() {
        return None;
    }
    let members = || {
        let Some(covers) = ends[0].whole_cover()?.zip(ends[1].whole_cover()?) else { return Ok(None) };
        let mut all = Vec::new();
        let mut done = 0;
        for (number, size) in sizes().enumerate().filter(|(_, size)| !size.is_empty()) {
            let count = size.count()?;
            let shape = [size.depth, size.height, size.width];
            let [from, to] = ends.map(|end| match end {
                End::Uneven { whole, boxes, .. } => End::Box(whole.crop(boxes[number].0, size)?).placed(),
                row => {
                    let part = row.crop(Origin::from(done), Extent::from(count))?.placed()?;
                    Ok(Placed { axes: part.axes.reshape(&shape)?, ..part })
                }
            });
            let from = from?;
            let to = to?;
            all.push(Members::one(Move::new(
                Mapping::new([from.start, to.start], &from.axes, &to.axes),
                covers.into(),
            )));
            done += count;
        }
        Ok(Some(Paired::Uneven(all)))
    };
    Some(members())
}

/// An end or both are selected. They have one shape, but for axes of length 1, and are not empty.
fn pair_selected<'a>(ends: [&End<'a>; 2], placed: &[Placed; 2]) -> Result<IndexedMove<'a>, Violation> {
    let chosen = ends.map(|end| if let End::Selected(chosen) = end { Some(chosen) } else { None });
    let meeting = chosen.map(|chosen| chosen.filter(|chosen| chosen.may_meet).map(|chosen| &chosen.tensor));
    let may_meet = matches!(meeting, [Some(one), Some(other)] if one.base == other.base);
    // Two threads could otherwise read and write the same bytes.
    if !may_meet
        && meeting
            .into_iter()
            .flatten()
            .any(|tensor: &StridedRegion| tensor.as_box(0, Pitched::of_bytes(0)).is_on_host())
    {
        return Err(
            Rule::UnpairedSelection.on("it is half of a pair in host memory, with indices on the device")
        );
    }
    // The number of each selected axis among the long ones.
    let numbers = chosen.map(|chosen| {
        let chosen = chosen.filter(|chosen| chosen.count > 1)?;
        Some(chosen.tensor.axes.shape()[..chosen.axis].iter().filter(|&&length| length > 1).count())
    });
    let axes = placed[0].axes.long_axes().zip(placed[1].axes.long_axes());
    let axes = axes.map(|((length, from), (_, to))| CopyAxis { length, strides: [from, to] });
    let mut picks = [None; 2];
    for (side, chosen) in chosen.into_iter().enumerate().filter_map(|(side, chosen)| Some((side, chosen?))) {
        let axis = numbers[side]
            .and_then(|number| axes.clone().nth(number))
            .unwrap_or(CopyAxis { length: 1, strides: [0; 2] });
        let shares = numbers[0] == numbers[1] && picks[0].is_some();
        let pick = picks[if shares { 0 } else { side }].get_or_insert(Pick { axis, lists: [None; 2] });
        (pick.axis.strides[side], pick.lists[side]) =
            (chosen.tensor.axes.strides_bytes()[chosen.axis], Some(chosen.list));
    }
    let others =
        axes.enumerate().filter(|&(number, _)| !numbers.contains(&Some(number))).map(|(_, axis)| axis);
    let each = Mapping::of_axes([placed[0].start, placed[1].start], placed[1].axes.element_bytes(), others);
    let selection = Selection { each, picks };
    let cover = |side: Side| match ends[side as usize] {
        End::Box(region) => *region,
        end => {
            let span = selection.span(side);
            Region { base: span.start, layout: Pitched::of_bytes(span.len()), ..end.memory() }
        }
    };
    Ok(IndexedMove {
        selection,
        ends: [cover(Side::Source), cover(Side::Destination)],
        reach: [Reach::DriverOnly; 2],
        lists: [ends[0].unchecked_indices(), ends[1].unchecked_indices()],
        are_lists_near: false,
        may_meet,
        repeats: &[],
    })
}

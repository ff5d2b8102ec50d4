//! A copy in which lists of indices give the positions along some axes, as plain numbers.
#![expect(clippy::arithmetic_side_effects, reason = "`Axes` has checked each span and size")]

use core::ops::Range;

use super::MOST_AXES;
use super::mapping::{CopyAxis, Mapping};
use crate::violation::Side;

/// The type of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    U32,
    I32,
    U64,
    I64,
}

impl IndexType {
    pub(crate) const ALL: [Self; 4] = [Self::U32, Self::I32, Self::U64, Self::I64];

    pub(crate) const fn bytes(self) -> usize {
        if matches!(self, Self::U32 | Self::I32) { 4 } else { 8 }
    }

    /// The index whose bits are the low ones of `bits`.
    pub(crate) const fn value(self, bits: u64) -> i128 {
        match self {
            Self::U32 | Self::U64 => bits as i128,
            Self::I32 => bits as i32 as i128,
            Self::I64 => bits as i64 as i128,
        }
    }
}

/// Aligned indices with no gaps, into an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct List {
    pub address: usize,
    pub index: IndexType,
    /// The length of the axis, which is not 0.
    pub bound: usize,
    /// The place of the first in the user's list.
    pub first: usize,
    /// Whether they lie in a slice and have been checked. Others are read when the copy runs.
    pub is_checked: bool,
}

impl List {
    /// The bits of an index are below this if, and only if, it is in range.
    pub fn limit(&self) -> u64 {
        (self.bound as u64).min(if self.index == IndexType::I32 { 1 << 31 } else { u64::MAX })
    }

    pub const fn from(self, place: usize) -> Self {
        Self { address: self.address + place * self.index.bytes(), first: self.first + place, ..self }
    }
}

/// An axis of a copy, along which each side with a list takes the positions that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pick {
    pub axis: CopyAxis,
    pub lists: [Option<List>; 2],
}

impl Pick {
    /// The positions that it may touch on one side.
    pub fn positions(&self, side: usize) -> usize {
        self.lists[side].map_or(self.axis.length, |list| list.bound)
    }
}

/// A copy that is repeated along up to two picks. No side has a list in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Selection {
    /// The copy at position 0 of each.
    pub each: Mapping,
    pub picks: [Option<Pick>; 2],
}

impl From<Mapping> for Selection {
    #[inline]
    fn from(each: Mapping) -> Self {
        Self { each, picks: [None; 2] }
    }
}

impl Selection {
    #[inline]
    pub fn picks(&self) -> impl Iterator<Item = &Pick> + Clone {
        self.picks.iter().flatten()
    }

    /// The same copy with `shift` added to its starts, wrapping round.
    pub fn shifted(mut self, shift: [usize; 2]) -> Self {
        self.each.starts = [0, 1].map(|side| self.each.starts[side].wrapping_add(shift[side]));
        self
    }

    pub fn list(&self, side: Side) -> Option<List> {
        self.picks().find_map(|pick| pick.lists[side as usize])
    }

    /// Each list, with its side and the length of its pick.
    pub fn lists_mut(&mut self) -> impl Iterator<Item = (usize, &mut List, usize)> {
        self.picks.iter_mut().flatten().flat_map(|Pick { axis, lists }| {
            lists.iter_mut().enumerate().filter_map(|(side, list)| Some((side, list.as_mut()?, axis.length)))
        })
    }

    /// Whether no index has yet to be checked.
    pub fn is_checked(&self) -> bool {
        self.picks().flat_map(|pick| pick.lists).flatten().all(|list| list.is_checked)
    }

    /// The bytes that are written.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.picks().fold(self.each.bytes(Side::Destination), |bytes, pick| bytes * pick.axis.length)
    }

    /// The addresses from the lowest byte on one side that any indices could lead to, to the highest.
    pub fn span(&self, side: Side) -> Range<usize> {
        self.picks().fold(self.each.span(side), |span, pick| {
            let reach = pick.axis.strides[side as usize] * (pick.positions(side as usize) - 1).cast_signed();
            span.start.wrapping_add_signed(reach.min(0))..span.end.wrapping_add_signed(reach.max(0))
        })
    }

    /// One of the repeats, at addresses that are as badly aligned as those of any.
    #[inline]
    pub fn least_aligned(&self, alignment: usize) -> Mapping {
        let mut worst = self.each;
        for pick in self.picks() {
            worst.starts =
                [0, 1].map(|side| worst.starts[side] | (pick.axis.strides[side].cast_unsigned() % alignment));
        }
        worst
    }

    /// Shows `each` parts that write at most `most_bytes`, and together make the copy.
    pub fn try_for_each_part<E>(
        &self,
        most_bytes: usize,
        each: &mut dyn FnMut(&Self) -> Result<(), E>,
    ) -> Result<(), E> {
        if self.bytes() <= most_bytes {
            return each(self);
        }
        let mut longer = self.picks.iter().enumerate().filter_map(|(number, pick)| Some((number, (*pick)?)));
        let Some((number, Pick { axis, lists })) = longer.rfind(|(_, pick)| pick.axis.length > 1) else {
            let mut parts = self.each.chunks(Side::Destination, |_| most_bytes);
            return parts.try_for_each(|part| each(&Self { each: part, ..*self }));
        };
        let step = (most_bytes / (self.bytes() / axis.length)).max(1);
        (0..axis.length).step_by(step).try_for_each(|start| {
            let mut part = *self;
            let axis = CopyAxis { length: step.min(axis.length - start), ..axis };
            part.picks[number] =
                Some(Pick { axis, lists: lists.map(|list| list.map(|list| list.from(start))) });
            for side in (0..2).filter(|&side| lists[side].is_none()) {
                part.each.starts[side] =
                    part.each.starts[side].wrapping_add_signed(axis.strides[side] * start.cast_signed());
            }
            part.try_for_each_part(most_bytes, each)
        })
    }

    /// The copy with one side moved to packed memory at `middle`, and the copy that fills that from all the bytes that the side
    /// might touch. A checked list of that side passes to the second, so that no other bytes are among those.
    pub fn staged(&self, side: Side, middle: usize) -> [Self; 2] {
        let side = side as usize;
        let mut moved = *self;
        let mut bytes = self.each.run_bytes;
        let mut pack = |axis: &mut CopyAxis, length: usize| {
            let strides = [axis.strides[side], bytes.cast_signed()];
            let length = if strides[0] == 0 { 1 } else { length };
            (axis.strides[side], bytes) = (if strides[0] == 0 { 0 } else { strides[1] }, bytes * length);
            CopyAxis { length, strides }
        };
        let mut own = self.each.axes().iter().copied();
        let mut listed = None;
        let mut axes: [_; MOST_AXES] = core::array::from_fn(|_| own.next());
        let inner = axes.each_mut().map(|axis| axis.as_mut().map(|axis| pack(axis, axis.length)));
        let outer = moved.picks.each_mut().map(|pick| {
            let pick = pick.as_mut()?;
            let list = pick.lists[side].take_if(|list| list.is_checked);
            let positions = pick.positions(side);
            let axis = pack(&mut pick.axis, positions);
            listed = listed.or(list.map(|list| Pick { axis, lists: [Some(list), None] }));
            list.is_none().then_some(axis)
        });
        let mut starts = self.each.starts;
        let run_bytes = self.each.run_bytes;
        let start = core::mem::replace(&mut starts[side], middle);
        moved.each = Mapping::of_axes(starts, run_bytes, axes.into_iter().flatten());
        let filling = inner.into_iter().chain(outer).flatten().filter(|axis| axis.length > 1);
        [moved, Self { each: Mapping::of_axes([start, middle], run_bytes, filling), picks: [listed, None] }]
    }

    /// The copy from its destination to its source, which repeats nothing.
    pub fn backwards(&self) -> Self {
        let turned = |axis: &CopyAxis| CopyAxis { strides: [axis.strides[1], axis.strides[0]], ..*axis };
        let Mapping { starts: [src, dst], run_bytes, .. } = self.each;
        Self {
            each: Mapping::of_axes([dst, src], run_bytes, self.each.axes().iter().map(turned)),
            picks: self.picks.map(|pick| {
                pick.map(|Pick { axis, lists: [src, dst] }| Pick { axis: turned(&axis), lists: [dst, src] })
            }),
        }
    }
}

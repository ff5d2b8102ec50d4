//! A copy in which lists of indices give the positions along some axes, as plain numbers.
#![expect(clippy::arithmetic_side_effects, reason = "`Axes` has checked each span and size")]

use core::ops::Range;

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

    /// The list of one side, and the length of its pick.
    pub fn list(&self, side: Side) -> Option<(List, usize)> {
        self.picks().find_map(|pick| Some((pick.lists[side as usize]?, pick.axis.length)))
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
            let (mut part, axis) = (*self, CopyAxis { length: step.min(axis.length - start), ..axis });
            part.picks[number] =
                Some(Pick { axis, lists: lists.map(|list| list.map(|list| list.from(start))) });
            for side in (0..2).filter(|&side| lists[side].is_none()) {
                part.each.starts[side] =
                    part.each.starts[side].wrapping_add_signed(axis.strides[side] * start.cast_signed());
            }
            part.try_for_each_part(most_bytes, each)
        })
    }

    /// The copy with one side moved to packed memory at `middle`, and the copy that fills that from all the bytes that
    /// the side might touch.
    pub fn mirrored(&self, side: Side, middle: usize) -> (Self, Mapping) {
        let (side, mut moved, mut bytes) = (side as usize, *self, self.each.run_bytes);
        let mut axes = self.each.axes().iter().copied();
        let mut all: [_; super::MOST_AXES] = core::array::from_fn(|_| axes.next());
        let mut filling = [None; super::MOST_AXES + 2];
        let picks = moved.picks.iter_mut().flatten().map(|pick| (pick.positions(side), &mut pick.axis));
        let levels = all.iter_mut().flatten().map(|axis| (axis.length, axis)).chain(picks);
        for ((length, axis), filled) in levels.filter(|(_, axis)| axis.strides[side] != 0).zip(&mut filling) {
            *filled = (length > 1)
                .then_some(CopyAxis { length, strides: [axis.strides[side], bytes.cast_signed()] });
            (axis.strides[side], bytes) = (bytes.cast_signed(), bytes * length);
        }
        let (mut starts, run_bytes) = (self.each.starts, self.each.run_bytes);
        let start = core::mem::replace(&mut starts[side], middle);
        moved.each = Mapping::of_axes(starts, run_bytes, all.into_iter().flatten());
        (moved, Mapping::of_axes([start, middle], run_bytes, filling.into_iter().flatten()))
    }
}

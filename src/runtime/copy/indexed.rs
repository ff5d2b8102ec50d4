//! The description of a copy with indices.

use std::borrow::Cow;

use super::end::read_list;
use super::list::are_one_memory;
use super::moves::{Members, Move, Reach, SIDES};
use crate::geometry::{List, Selection};
use crate::runtime::context::Context;
use crate::runtime::error::Error;
use crate::view::{Memory, Owner, Region};
use crate::violation::Side;

/// A [`Move`] that lists of indices repeat.
#[derive(Clone, Copy, Debug)]
pub(super) struct IndexedMove<'a> {
    pub selection: Selection,
    /// They hold all the bytes that any indices could lead to.
    pub ends: [Region<'a>; 2],
    pub reach: [Reach; 2],
    /// The memory of each side's list, if it is read when the copy runs.
    pub lists: [Option<Region<'a>>; 2],
    /// Whether kernels reach all of those.
    pub are_lists_near: bool,
    /// Whether those lists may name one place on both sides.
    pub may_meet: bool,
    /// The ends of further copies, which this one [stands for](Self::stands_for).
    pub repeats: &'a [[Region<'a>; 2]],
}

impl<'a> IndexedMove<'a> {
    /// As [`Move::look_up`].
    pub fn look_up(&mut self, context: &Context, may_end: bool) -> Result<(), Error> {
        self.are_lists_near = true;
        for side in SIDES {
            self.reach[side as usize] =
                Reach::of(&self.ends[side as usize], side, || self.selection.span(side), context, may_end)?;
            if let Some(list) = &self.lists[side as usize] {
                self.are_lists_near &=
                    Reach::of(list, Side::Source, || 0..0, context, may_end)?.suits_kernels();
            }
        }
        Ok(())
    }

    /// Whether `other` differs only in where it lies in the device memory of one context, as a model's layers do.
    pub fn stands_for(&self, other: &Self) -> bool {
        let home = |end: &Region| end.owner.filter(|_| end.memory == Memory::Device).map(Owner::context);
        let is_side_alike = |side: usize| {
            let lists = self.lists[side].as_ref().zip(other.lists[side].as_ref());
            home(&self.ends[side]).is_some_and(|own| home(&other.ends[side]) == Some(own))
                && lists.is_none_or(|(own, theirs)| are_one_memory(own, theirs))
        };
        self.selection.each.is_like(&other.selection.each)
            && (&self.selection.picks, self.may_meet) == (&other.selection.picks, other.may_meet)
            && (0..2).all(is_side_alike)
    }

    /// What it and each of its repeats add to its starts, wrapping round.
    pub fn shifts(&self) -> impl Iterator<Item = [usize; 2]> {
        let all = [&self.ends].into_iter().chain(self.repeats);
        all.map(|ends| [0, 1].map(|side| ends[side].base.wrapping_sub(self.ends[side].base)))
    }

    /// It and its repeats, each alone.
    pub fn iter(&self) -> impl Iterator<Item = Self> {
        [&self.ends].into_iter().chain(self.repeats).zip(self.shifts()).map(|(&ends, shift)| Self {
            selection: self.selection.shifted(shift),
            ends,
            repeats: &[],
            ..*self
        })
    }

    /// The copy at position 0 of each list.
    pub const fn each(&self) -> Move<'a> {
        Move { mapping: self.selection.each, ends: self.ends, reach: self.reach, is_cached: false }
    }

    /// A member for each place whose indices are in range, unless there is none. `on_bad` sees the others.
    ///
    /// # Safety
    /// The host may read the lists.
    pub unsafe fn members(&self, mut on_bad: impl FnMut(Side, &List, usize, u64)) -> Option<Members<'a>> {
        let mut shifts = vec![[0_usize; 2]];
        for pick in self.selection.picks() {
            let length = pick.axis.length;
            let mut positions = Vec::from_iter((0..length).map(|place| Some([place; 2])));
            for (side, list) in SIDES.into_iter().filter_map(|side| Some((side, pick.lists[side as usize]?)))
            {
                // SAFETY: the host may read the lists.
                for (place, index) in unsafe { read_list(list, length) }.enumerate() {
                    if index >= list.limit() {
                        on_bad(side, &list, place, index);
                        positions[place] = None;
                    }
                    positions[place].iter_mut().for_each(|position| position[side as usize] = index as usize);
                }
            }
            let shifted = |position: [usize; 2], shift: &[usize; 2]| {
                [0, 1].map(|side| {
                    shift[side].wrapping_add(position[side].wrapping_mul(pick.axis.strides[side] as usize))
                })
            };
            let positions = positions.into_iter().flatten();
            shifts = positions
                .flat_map(|position| shifts.iter().map(move |shift| shifted(position, shift)))
                .collect();
        }
        (!shifts.is_empty()).then(|| Members { like: self.each(), shifts: Cow::Owned(shifts) })
    }

    /// Its [`members`](Self::members), if all its lists have been checked.
    pub fn checked_members(&self) -> Option<Members<'a>> {
        // SAFETY: checked lists lie in slices that are borrowed.
        self.selection.is_checked().then(|| unsafe { self.members(|_, _, _, _| ()) })?
    }
}

//! Many checked copies, in little room.

use std::ptr;

use crate::block::Transfer;
use crate::view::{Memory, Region};

/// Copies that are not empty. Those in a row that differ only in their addresses share all else.
#[derive(Default)]
pub(super) struct TransferList<'a> {
    /// Each group's first member, and its number.
    firsts: Vec<(usize, Transfer<'a>)>,
    addresses: Vec<[usize; 2]>,
}

/// Members of a list that differ only in their addresses.
#[derive(Clone, Copy)]
pub(super) struct Group<'l, 'a> {
    pub like: &'l Transfer<'a>,
    pub addresses: &'l [[usize; 2]],
}

/// Whether they lie in one allocation or one array, or are both slices. Only an owner vouches that two device addresses
/// are memory of one kind.
#[inline(always)]
pub(super) fn are_one_memory(one: &Region, other: &Region) -> bool {
    match (one.owner, other.owner) {
        (Some(owner), Some(same)) => ptr::addr_eq(owner, same) && (!one.is_array() || one.base == other.base),
        (None, None) => matches!((one.memory, other.memory), (Memory::Host, Memory::Host)),
        _ => false,
    }
}

#[inline(always)]
fn are_alike(one: &Region, other: &Region) -> bool {
    !one.is_array() && are_one_memory(one, other) && one.layout == other.layout
}

impl<'a> TransferList<'a> {
    #[inline(always)]
    pub fn push(&mut self, member: Transfer<'a>) {
        let last = self.firsts.last();
        if !last.is_some_and(|(_, last)| {
            are_alike(last.src(), member.src()) && are_alike(last.dst(), member.dst())
        }) {
            self.firsts.push((self.addresses.len(), member));
        }
        self.addresses.push([member.src().base, member.dst().base]);
    }

    pub fn len(&self) -> usize {
        self.addresses.len()
    }

    pub fn groups(&self) -> impl Iterator<Item = Group<'_, 'a>> {
        let ends = self.firsts.iter().skip(1).map(|next| next.0).chain([self.len()]);
        self.firsts
            .iter()
            .zip(ends)
            .map(|((start, like), end)| Group { like, addresses: &self.addresses[*start..end] })
    }

    pub fn iter(&self) -> impl Iterator<Item = Transfer<'a>> {
        self.groups().flat_map(Group::iter)
    }
}

impl<'a> Group<'_, 'a> {
    pub fn iter(self) -> impl Iterator<Item = Transfer<'a>> {
        self.addresses.iter().map(move |&addresses| self.like.at(addresses))
    }

    /// The members with the lowest and with the highest address on each side.
    pub fn bounds(self) -> [Transfer<'a>; 2] {
        let mut lowest = [usize::MAX; 2];
        let mut highest = [0; 2];
        for pair in self.addresses {
            lowest = [0, 1].map(|side| lowest[side].min(pair[side]));
            highest = [0, 1].map(|side| highest[side].max(pair[side]));
        }
        [self.like.at(lowest), self.like.at(highest)]
    }
}

//! Many checked copies, in little room.

use std::ptr;

use crate::block::Transfer;
use crate::view::{Memory, Region};

/// Copies that are not empty. Those in a row that differ only in their addresses share all else.
#[derive(Default)]
pub(crate) struct TransferList<'a> {
    /// Each group's first member, and its number.
    firsts: Vec<(usize, Transfer<'a>)>,
    addresses: Vec<[usize; 2]>,
}

/// Members of a list that differ only in their addresses.
#[derive(Clone, Copy)]
pub(crate) struct Group<'l, 'a> {
    pub like: &'l Transfer<'a>,
    pub addresses: &'l [[usize; 2]],
}

/// Only an owner vouches that two device addresses are memory of one kind.
#[inline(always)]
fn are_alike(one: &Region, other: &Region) -> bool {
    let has_one_owner = match (one.owner, other.owner, one.memory, other.memory) {
        (_, _, Memory::Array { .. }, _) => false,
        (Some(one), Some(other), ..) => ptr::addr_eq(one, other),
        (None, None, Memory::Host, Memory::Host) => true,
        _ => false,
    };
    has_one_owner && one.layout == other.layout
}

impl<'a> TransferList<'a> {
    #[inline(always)]
    pub fn push(&mut self, member: Transfer<'a>) {
        self.join_or_start_group(member);
        self.addresses.push([member.src().base, member.dst().base]);
    }

    /// Adds the linear copy `like` at each pair of `addresses`, which lie in its allocations.
    #[cfg(feature = "copier")]
    pub fn push_group(&mut self, like: Transfer<'a>, addresses: impl ExactSizeIterator<Item = [usize; 2]>) {
        if addresses.len() > 0 {
            self.join_or_start_group(like);
            self.addresses.extend(addresses);
        }
    }

    #[inline(always)]
    fn join_or_start_group(&mut self, member: Transfer<'a>) {
        let last = self.firsts.last();
        if !last.is_some_and(|(_, last)| {
            are_alike(last.src(), member.src()) && are_alike(last.dst(), member.dst())
        }) {
            self.firsts.push((self.addresses.len(), member));
        }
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

impl<'a> FromIterator<Transfer<'a>> for TransferList<'a> {
    fn from_iter<I: IntoIterator<Item = Transfer<'a>>>(members: I) -> Self {
        let mut list = Self::default();
        members.into_iter().for_each(|member| list.push(member));
        list
    }
}

impl<'a> Group<'_, 'a> {
    pub fn iter(self) -> impl Iterator<Item = Transfer<'a>> {
        self.addresses.iter().map(move |&addresses| self.like.at(addresses))
    }

    /// Takes off the first `count` members, or as many as there are.
    #[cfg(feature = "copier")]
    pub fn take(&mut self, count: usize) -> Self {
        let (first, rest) = self.addresses.split_at(count.min(self.addresses.len()));
        self.addresses = rest;
        Self { addresses: first, ..*self }
    }

    /// The members with the lowest and with the highest address on each side.
    pub fn bounds(self) -> [Transfer<'a>; 2] {
        let (mut lowest, mut highest) = ([usize::MAX; 2], [0; 2]);
        for pair in self.addresses {
            lowest = [0, 1].map(|side| lowest[side].min(pair[side]));
            highest = [0, 1].map(|side| highest[side].max(pair[side]));
        }
        [self.like.at(lowest), self.like.at(highest)]
    }
}

//! Many copies in one call.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::{fmt, ptr};

use bytemuck::Pod;

use super::end::{End, IntoEnd};
use super::indexed::IndexedMove;
use super::list::{TransferList, are_one_memory};
use super::moves::{Members, Move};
use super::pairing::{Paired, pair};
use crate::block::Transfer;
use crate::runtime::error::Error;
use crate::runtime::submit::Use;
use crate::runtime::track::Usage;
use crate::view::Region;
use crate::view::space::{Lasts, Unique};
use crate::violation::{Rule, Side, Violation};

/// Copies that run in no particular order among themselves, for [`copy_batch`](crate::Target::copy_batch).
///
/// A batch holds its members' views for `'a`, so the compiler refuses members that depend on each other,
/// at no cost at run time. Borrowed host memory must outlive `'scope`.
///
/// ```
/// use cuda_params::{Batch, Context};
///
/// let ctx = Context::host()?;
/// let (picture, mut stack) = (ctx.pitched::<u8>((64, 64))?, ctx.buffer::<u8>((16, 16, 16))?);
/// let mut batch = Batch::new();
/// for (tile, slot) in picture.view().tiles((16, 16))?.zip(stack.view_mut().tiles((16, 16))?) {
///     batch.push(tile, slot)?;
/// }
/// ctx.stream()?.copy_batch(batch)?;
/// # Ok::<(), cuda_params::Error>(())
/// ```
#[derive(Default)]
#[must_use = "a batch does nothing until it is submitted"]
pub struct Batch<'a, 'scope> {
    blocks: TransferList<'a>,
    /// The members with a tensor or boxes at an end.
    others: Vec<Members<'a>>,
    /// Each with the ends of the members after it that it stands for.
    indexed: Vec<(IndexedMove<'a>, Vec<[Region<'a>; 2]>)>,
    scope: PhantomData<&'scope ()>,
}

impl<'a, 'scope> Batch<'a, 'scope> {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the copy of `src` to `dst`, as [`copy`](crate::Target::copy) takes them.
    ///
    /// # Errors
    /// Those of [`Memcpy::new`](crate::Memcpy::new). [`Rule::ExtentMismatch`] if a tensor's shape is not the other end's.
    #[inline(always)]
    pub fn push<'s: 'a, 'd: 'a, T: Pod, S: Lasts<'s, 'scope>, D: Lasts<'d, 'scope>>(
        &mut self,
        src: impl IntoEnd<'s, Element = T, Space = S>,
        dst: impl IntoEnd<'d, Unique, Element = T, Space = D>,
    ) -> Result<(), Violation> {
        match (src.try_into_box(), dst.try_into_box()) {
            (Ok(src), Ok(dst)) => {
                let transfer = Transfer::new(src.0, dst.0)?;
                if !transfer.is_empty() {
                    self.blocks.push(transfer);
                }
                Ok(())
            }
            (src, dst) => self.push_other(&End::of(src), &End::of(dst)),
        }
    }

    fn push_other(&mut self, src: &End<'a>, dst: &End<'a>) -> Result<(), Violation> {
        match pair(src, dst) {
            Ok(None) => {}
            Ok(Some(Paired::Members(members))) => self.others.push(members),
            Ok(Some(Paired::Uneven(all))) => self.others.extend(all),
            Ok(Some(Paired::IndexedMove(ref indexed))) => match self.indexed.last_mut() {
                Some((last, repeats)) if last.stands_for(indexed) => repeats.push(indexed.ends),
                _ => self.indexed.push((*indexed, Vec::new())),
            },
            Err(Error::Refused(refusal)) => return Err(refusal),
            Err(_) => {
                let shapes = [src.shape(), dst.shape()];
                let [src, dst] = shapes
                    .each_ref()
                    .map(|shape| shape.iter().rev().filter(|&&length| length != 1).chain([&1]));
                let refusal = match src.zip(dst).find(|(from, to)| from != to) {
                    Some((&from, &to)) => Rule::ExtentMismatch.with("length of an axis", from, to),
                    None => Rule::ExtentMismatch.with(
                        "number of axes, whose lengths of 1 must line up too,",
                        shapes[0].len(),
                        shapes[1].len(),
                    ),
                };
                return Err(Violation::at(Side::Source)(refusal));
            }
        }
        Ok(())
    }

    /// The number of copies that are not empty.
    pub fn len(&self) -> usize {
        let indexed: usize = self.indexed.iter().map(|(_, repeats)| 1 + repeats.len()).sum();
        self.blocks.len() + self.others.len() + indexed
    }

    /// Whether there is nothing to copy.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// For each allocation, one read and one write that span those of all the members.
    pub(super) fn uses(&self) -> Vec<Use<'a>> {
        let mut uses = Vec::new();
        let mut noted = <[Noted; 2]>::default();
        let mut note = |ends: [&Region<'a>; 2]| {
            note_end(&mut uses, &mut noted[0], ends[0], Usage::Read);
            note_end(&mut uses, &mut noted[1], ends[1], Usage::Write);
        };
        for group in self.blocks.groups() {
            group.bounds().iter().take(group.addresses.len()).for_each(|member| note(member.ends()));
        }
        self.others.iter().for_each(|members| note(members.like.ends.each_ref()));
        self.indexed_ends().for_each(|ends| note(ends.each_ref()));
        for list in self.indexed.iter().flat_map(|(indexed, _)| indexed.lists.iter().flatten()) {
            note_end(&mut uses, &mut noted[0], list, Usage::Read);
        }
        uses
    }

    fn indexed_ends(&self) -> impl Iterator<Item = &[Region<'a>; 2]> {
        self.indexed.iter().flat_map(|(first, repeats)| [&first.ends].into_iter().chain(repeats))
    }

    /// The members with indices.
    pub(super) fn indexed(&self) -> Vec<IndexedMove<'_>> {
        self.indexed.iter().map(|(first, repeats)| IndexedMove { repeats, ..*first }).collect()
    }

    /// The members, with those in a row that differ only in where they start taken together.
    pub(super) fn members(&self) -> Result<Vec<Members<'_>>, Violation> {
        let mut all = Vec::<Members>::new();
        for group in self.blocks.groups() {
            let first = group.addresses[0];
            let shifts =
                group.addresses.iter().map(|pair| [0, 1].map(|side| pair[side].wrapping_sub(first[side])));
            append(&mut all, Members { like: Move::of_block(group.like)?, shifts: shifts.collect() });
        }
        self.others.iter().for_each(|members| append(&mut all, members.only(&members.shifts)));
        Ok(all)
    }

    /// The members as the driver's blocks.
    pub(super) fn blocks(&self) -> Result<Vec<Transfer<'_>>, Error> {
        let mut blocks = Vec::from_iter(self.blocks.iter());
        let indexed = self.indexed();
        let selected = indexed
            .iter()
            .flat_map(IndexedMove::iter)
            .map(|indexed| indexed.checked_members().ok_or(Rule::NotABlock.on("member")));
        let selected = selected.collect::<Result<Vec<_>, _>>()?;
        for member in self.others.iter().chain(&selected).flat_map(Members::iter) {
            if !member.is_block() {
                return Err(Rule::NotABlock.on("member").into());
            }
            member.try_for_each_block(&mut |block| {
                blocks.push(block);
                Ok(())
            })?;
        }
        Ok(blocks)
    }
}

fn append<'a>(all: &mut Vec<Members<'a>>, next: Members<'a>) {
    let is_like = |last: &&mut Members| {
        let is_one_memory = |side: usize| are_one_memory(&last.like.ends[side], &next.like.ends[side]);
        last.like.mapping.is_like(&next.like.mapping) && is_one_memory(0) && is_one_memory(1)
    };
    let Some(last) = all.last_mut().filter(is_like) else { return all.push(next) };
    let first = last.like.mapping.starts;
    Cow::to_mut(&mut last.shifts)
        .extend(next.starts().map(|starts| [0, 1].map(|side| starts[side].wrapping_sub(first[side]))));
}

/// For each allocation on one side, the index of its use. The key is its owner's address, and whether it is on the host.
type Noted = BTreeMap<(Option<*const ()>, bool), usize>;

/// Adds the use of one `end` of a member. If there is one for its side and allocation, that use grows to span both.
fn note_end<'a>(uses: &mut Vec<Use<'a>>, noted: &mut Noted, end: &Region<'a>, usage: Usage) {
    let allocation = (end.owner.map(|owner| ptr::from_ref(owner).cast()), end.is_on_host());
    let index = *noted.entry(allocation).or_insert(uses.len());
    match uses.get_mut(index) {
        Some(Use { access, .. }) => access.footprint = access.footprint.hull(Use::footprint(end)),
        None => uses.push(Use::of(end, usage)),
    }
}

impl fmt::Debug for Batch<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.blocks.iter())
            .entries(self.others.iter().map(|members| members.like.ends))
            .entries(self.indexed_ends())
            .finish()
    }
}

/// Recording many uses of one allocation at once takes quadratic time.
#[test]
fn members_that_alternate_between_allocations_make_one_use_of_each() -> Result<(), Error> {
    let context = crate::Context::host()?;
    let buffers = [context.buffer::<u8>(8)?, context.buffer::<u8>(8)?];
    let mut uses = Vec::new();
    let mut noted = Noted::new();
    for index in 0..8 {
        note_end(&mut uses, &mut noted, &buffers[index % 2].view().crop(index, 1)?.region(), Usage::Read);
    }
    assert_eq!(uses.len(), 2);
    Ok(())
}

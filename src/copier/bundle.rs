//! Small members of a batch that are packed together, so that few driver calls move them all.
//!
//! The driver takes microseconds for each copy of pageable memory, and for each copy of an array. So the
//! members' *loose* ends are packed in a staging buffer, by threads or by one launch. Their other, *fixed* ends
//! are joined where they lie side by side, and each joined box takes one copy.

use std::ptr;

use super::kernels::{Kernels, WORD_BYTES};
use super::pack::{self, Packings};
use super::pipeline::{Chunk, Flow};
use super::pool::Pieces;
use super::{Copier, table};
use crate::block::Transfer;
use crate::geometry::{Axis, Extent, Origin, Pitched};
use crate::runtime::error::Error;
use crate::runtime::submit::{Call, Group, TransferList};
use crate::view::{Memory, Region};
use crate::violation::{Side, Violation};

/// So many driver calls cost less than a launch with its table.
const FEW_CALLS: usize = 2;

/// The members that fit one staging buffer.
pub(super) struct Bundle<'l, 'a> {
    loose: Side,
    members: Vec<Group<'l, 'a>>,
    /// The fixed ends, in the members' order. In the staging buffer each is packed, and starts on a word.
    joined: Vec<Joined<'a>>,
}

/// The fixed ends of some members in a row, as one box.
struct Joined<'a> {
    region: Region<'a>,
    members: usize,
}

/// Where an end lies: in its array, or as a row of bytes in the address space if it has no gaps.
fn place(region: &Region) -> Option<(Origin, Extent)> {
    match region.memory {
        Memory::Array { origin, .. } => Some((origin, region.layout.extent())),
        _ => region.layout.is_contiguous().then(|| (region.base.into(), region.layout.packed_bytes().into())),
    }
}

/// Both as one box, if `next` continues `first` along an axis.
fn join<'a>(first: &Region<'a>, next: &Region) -> Option<Region<'a>> {
    let is_one_memory = match (first.is_array(), next.is_array()) {
        (true, true) => first.base == next.base,
        (false, false) => first.owner.zip(next.owner).is_some_and(|(one, other)| ptr::addr_eq(one, other)),
        _ => false,
    };
    let ((at, size), (next_at, next_size)) = (place(first).filter(|_| is_one_memory)?, place(next)?);
    let axis = Axis::ALL.into_iter().find(|&axis| {
        next_at == at.with(axis, at.along(axis) + size.along(axis))
            && next_size == size.with(axis, next_size.along(axis))
    })?;
    let element_bytes = if first.is_array() { first.layout.element_bytes() } else { 1 };
    let layout = Pitched::packed(element_bytes, size.with(axis, size.along(axis) + next_size.along(axis)));
    Some(Region { layout: layout.ok()?, ..*first })
}

/// Where a `part` of the box `whole` lies in its `staged` copy.
fn slot<'s>(part: &Region, whole: &Region, staged: Region<'s>) -> Result<Region<'s>, Violation> {
    let extent = part.layout.extent();
    match (part.memory, whole.memory) {
        (Memory::Array { origin, .. }, Memory::Array { origin: corner, .. }) => {
            staged.crop((origin.x - corner.x, origin.y - corner.y, origin.z - corner.z).into(), extent)
        }
        _ => staged.arrange(part.base - whole.base, Pitched::packed(part.layout.element_bytes(), extent)?),
    }
}

fn room(region: &Region) -> usize {
    region.layout.packed_bytes().next_multiple_of(WORD_BYTES)
}

/// The copies of some `groups`, one by one.
pub(super) fn each<'a>(groups: &[Group<'_, 'a>]) -> impl Iterator<Item = Transfer<'a>> {
    groups.iter().copied().flat_map(Group::iter)
}

impl<'l, 'a> Bundle<'l, 'a> {
    /// Deals the `members` into bundles, each of which takes at most `most_bytes`, as no member alone exceeds.
    pub fn of(members: &[Group<'l, 'a>], loose: Side, most_bytes: usize) -> Vec<Self> {
        let (mut bundles, mut left) = (Vec::<Self>::new(), 0);
        for mut group in members.iter().copied() {
            let bytes = room(group.like.src());
            while !group.addresses.is_empty() {
                if bytes > left {
                    bundles.push(Self { loose, members: Vec::new(), joined: Vec::new() });
                    left = most_bytes;
                }
                let dealt = group.take(left / bytes);
                left -= dealt.addresses.len() * bytes;
                bundles.last_mut().into_iter().for_each(|bundle| bundle.push(dealt));
            }
        }
        bundles
    }

    fn push(&mut self, group: Group<'l, 'a>) {
        self.members.push(group);
        let (side, like) = (self.loose.other() as usize, *group.like.end(self.loose.other()));
        let (bytes, is_flat) = (like.layout.packed_bytes(), !like.is_array() && like.layout.is_contiguous());
        for run in group.addresses.chunk_by(|one, next| is_flat && one[side] + bytes == next[side]) {
            let layout = if run.len() > 1 { Pitched::of_bytes(run.len() * bytes) } else { like.layout };
            self.append(Joined { region: Region { base: run[0][side], layout, ..like }, members: run.len() });
        }
    }

    /// A box that has grown may in turn continue the one before it, as a finished row of tiles does.
    fn append(&mut self, mut last: Joined<'a>) {
        while let Some(region) = self.joined.last().and_then(|before| join(&before.region, &last.region)) {
            last = Joined {
                region,
                members: last.members + self.joined.pop().map_or(0, |before| before.members),
            };
        }
        self.joined.push(last);
    }

    pub fn members(&self) -> impl Iterator<Item = Transfer<'a>> {
        each(&self.members)
    }

    /// Whether joining saves more calls than a launch costs.
    pub fn saves_calls(&self) -> bool {
        self.joined.iter().map(|joined| joined.members - 1).sum::<usize>() > FEW_CALLS
    }

    /// Each joined box, with its place in `staging`.
    fn staged<'s>(
        &self,
        staging: Region<'s>,
    ) -> impl Iterator<Item = Result<(&Joined<'a>, Region<'s>), Violation>> {
        let mut offset = 0;
        self.joined.iter().map(move |joined| {
            let layout = joined.region.layout;
            let staged =
                staging.arrange(offset, Pitched::packed(layout.element_bytes(), layout.extent())?)?;
            offset += room(&joined.region);
            Ok((joined, staged))
        })
    }

    /// The copies between the loose ends and `staging`.
    fn loose_steps<'s>(&self, staging: Region<'s>) -> Result<TransferList<'s>, Violation>
    where
        'a: 's,
    {
        let (mut steps, mut boxes, mut current) = (TransferList::default(), self.staged(staging), None);
        let (loose, fixed) = (self.loose as usize, self.loose.other() as usize);
        for mut group in self.members.iter().copied() {
            while let Some(&first) = group.addresses.first() {
                let (whole, staged, left) = match current {
                    Some((whole, staged, left @ 1..)) => (whole, staged, left),
                    _ => {
                        let (joined, staged) = boxes.next().expect("each member is in a box")?;
                        (&joined.region, staged, joined.members)
                    }
                };
                let (member, addresses) = (group.like.at(first), group.take(left).addresses);
                current = Some((whole, staged, left - addresses.len()));
                let slot = slot(member.end(self.loose.other()), whole, staged)?;
                let [src, dst] = self.loose.pair(*member.end(self.loose), slot);
                let ends = |pair: &[usize; 2]| {
                    self.loose.pair(pair[loose], slot.base + (pair[fixed] - first[fixed]))
                };
                steps.push_group(Transfer::new(src, dst)?, addresses.iter().map(ends));
            }
        }
        Ok(steps)
    }

    /// The copies between `staging` and the fixed ends.
    pub fn fixed_steps<'s>(&self, staging: Region<'s>) -> Result<TransferList<'s>, Violation>
    where
        'a: 's,
    {
        let step = |pair: Result<(&Joined<'a>, Region<'s>), _>| {
            let (joined, staged) = pair?;
            let [src, dst] = self.loose.pair(staged, joined.region);
            Transfer::new(src, dst)
        };
        self.staged(staging).map(step).collect()
    }
}

/// The loose ends are pageable, and the fixed ones are all in arrays or all in reach of the kernels.
impl Chunk for Bundle<'_, '_> {
    fn bytes(&self) -> usize {
        self.joined.iter().map(|joined| room(&joined.region)).sum()
    }

    fn packing(&self, staging: Region, _: bool) -> Result<impl Pieces, Violation> {
        Packings::new(&self.loose_steps(staging)?)
    }

    unsafe fn cross(
        &self,
        copier: &Copier,
        call: &Call,
        staging: Region,
        by_kernel: bool,
    ) -> Result<(), Error> {
        let steps = self.fixed_steps(staging)?;
        let is_one_launch =
            steps.len() > FEW_CALLS && !self.joined[0].region.is_array() && copier.kernels_reach(&staging);
        // SAFETY: the caller's promise, and each step has its own part of `staging`.
        unsafe {
            match &copier.kernels {
                Ok(kernels) if is_one_launch => {
                    table::launch(kernels, &copier.pinned, call, steps.groups(), false)
                }
                _ => steps.iter().try_for_each(|step| copier.cross(call, &step, by_kernel)),
            }
        }
    }

    unsafe fn queue_as_it_lies(&self, _: &Copier, call: &Call) -> Result<(), Error> {
        // SAFETY: the caller's promise, and members of a batch do not depend on each other.
        unsafe { call.copy_in_any_order(self.members()) }
    }
}

impl Copier {
    /// Carries out small `members` whose `host` side is pageable.
    ///
    /// # Safety
    /// As for [`Copier::take`], for each. Their other ends are all in arrays, or all on the device.
    pub(super) unsafe fn pipe_bundles(
        &self,
        call: &Call,
        members: &[Group],
        host: Side,
    ) -> Result<(), Error> {
        if host == Side::Destination && call.may_stall()? {
            // SAFETY: the caller's promise. The pipeline's wait might never end.
            return unsafe { call.copy_in_any_order(each(members)) };
        }
        let mut flow = Flow { host, bytes: 0, cost: 0, is_awaited: false };
        for group in members {
            let (layout, count) = (group.like.end(host).layout, group.addresses.len());
            flow.bytes += count * layout.packed_bytes();
            flow.cost = flow.cost.saturating_add(pack::cost(&layout).saturating_mul(count));
        }
        let bundles = Bundle::of(members, host, self.pinned.buffer_bytes);
        // SAFETY: the caller's promise.
        unsafe { self.pipe(call, flow, bundles.into_iter().map(Ok)) }
    }

    /// Queues a bundle whose fixed ends are in arrays, by way of device memory.
    ///
    /// # Safety
    /// As for [`Copier::take`], for each member, and the kernels reach the loose ends.
    pub(super) unsafe fn relay_bundle(
        &self,
        kernels: &Kernels,
        call: &Call,
        bundle: &Bundle,
    ) -> Result<(), Error> {
        self.on_device.lend(call, bundle.bytes(), |staging| {
            let (loose, fixed) = (bundle.loose_steps(staging)?, bundle.fixed_steps(staging)?);
            // SAFETY: the caller's promise, and the first step fills the staging memory for the second.
            unsafe {
                let (launch, copy) = (
                    || table::launch(kernels, &self.pinned, call, loose.groups(), false),
                    || call.copy_in_any_order(fixed.iter()),
                );
                if bundle.loose == Side::Source {
                    launch().and_then(|()| copy())
                } else {
                    copy().and_then(|()| launch())
                }
            }
        })
    }
}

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
use crate::runtime::submit::{Call, TransferList};
use crate::view::{Memory, Region};
use crate::violation::{Side, Violation};

/// So many driver calls cost less than a launch with its table.
const FEW_CALLS: usize = 2;

/// The members that fit one staging buffer.
pub(super) struct Bundle<'a> {
    loose: Side,
    members: TransferList<'a>,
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

fn room(region: &Region) -> usize {
    region.layout.packed_bytes().next_multiple_of(WORD_BYTES)
}

impl<'a> Bundle<'a> {
    /// Deals the `members` into bundles, each of which takes at most `most_bytes`, as no member alone exceeds.
    pub fn of(members: &TransferList<'a>, loose: Side, most_bytes: usize) -> Vec<Self> {
        let (mut bundles, mut left) = (Vec::<Self>::new(), 0);
        for member in members.iter() {
            let bytes = room(member.src());
            if bytes > left {
                bundles.push(Self { loose, members: TransferList::default(), joined: Vec::new() });
                left = most_bytes;
            }
            left -= bytes;
            bundles.last_mut().into_iter().for_each(|bundle| bundle.push(member));
        }
        bundles
    }

    /// A box that has grown may in turn continue the one before it, as a finished row of tiles does.
    fn push(&mut self, member: Transfer<'a>) {
        self.members.push(member);
        let mut last = Joined { region: *member.end(self.loose.other()), members: 1 };
        while let Some(region) = self.joined.last().and_then(|before| join(&before.region, &last.region)) {
            last = Joined {
                region,
                members: last.members + self.joined.pop().map_or(0, |before| before.members),
            };
        }
        self.joined.push(last);
    }

    pub fn members(&self) -> impl Iterator<Item = Transfer<'a>> {
        self.members.iter()
    }

    /// Whether joining saves more calls than a launch costs.
    pub fn saves_calls(&self) -> bool {
        self.joined.len() + FEW_CALLS < self.members.len()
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
        let (mut steps, mut members) = (TransferList::default(), self.members.iter());
        for pair in self.staged(staging) {
            let (joined, staged) = pair?;
            for member in members.by_ref().take(joined.members) {
                let (fixed, whole) = (member.end(self.loose.other()), &joined.region);
                let extent = fixed.layout.extent();
                let slot = match (fixed.memory, whole.memory) {
                    (Memory::Array { origin, .. }, Memory::Array { origin: corner, .. }) => staged.crop(
                        (origin.x - corner.x, origin.y - corner.y, origin.z - corner.z).into(),
                        extent,
                    )?,
                    _ => staged.arrange(
                        fixed.base - whole.base,
                        Pitched::packed(fixed.layout.element_bytes(), extent)?,
                    )?,
                };
                let [src, dst] = self.loose.pair(*member.end(self.loose), slot);
                steps.push(Transfer::new(src, dst)?);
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
impl Chunk for Bundle<'_> {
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
                Ok(kernels) if is_one_launch => table::launch(kernels, &copier.pinned, call, steps.groups()),
                _ => steps.iter().try_for_each(|step| copier.cross(call, &step, by_kernel)),
            }
        }
    }

    unsafe fn queue_as_it_lies(&self, _: &Copier, call: &Call) -> Result<(), Error> {
        // SAFETY: the caller's promise, and members of a batch do not depend on each other.
        unsafe { call.copy_in_any_order(self.members.iter()) }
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
        members: &TransferList,
        host: Side,
    ) -> Result<(), Error> {
        if host == Side::Destination && call.may_stall()? {
            // SAFETY: the caller's promise. The pipeline's wait might never end.
            return unsafe { call.copy_in_any_order(members.iter()) };
        }
        let mut flow = Flow { host, bytes: 0, cost: 0 };
        for group in members.groups() {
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
                    || table::launch(kernels, &self.pinned, call, loose.groups()),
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

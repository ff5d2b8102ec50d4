//! A copy as the planner sees it. A `Transfer` is what one block of the driver's can say. A slice here is borrowed host memory.

use std::borrow::Cow;
use std::ops::Range;

use crate::geometry::{Mapping, Pitched};
use crate::raw::CUdeviceptr;
use crate::runtime::context::{Context, Object};
use crate::runtime::error::Error;
use crate::view::{Memory, Region};
use crate::violation::Side;

pub(super) const SIDES: [Side; 2] = [Side::Source, Side::Destination];

/// An end, by what may touch it. Each is further from this context's kernels than those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Device,
    Pinned,
    /// A slice that the driver copies by way of its own staging buffers.
    Pageable,
    /// A slice that only the host's threads may touch. The device would write it in place, and a fault elsewhere would
    /// not stop that before the borrow ends. Or only a part of it is page-locked, which the driver refuses.
    HostOnly,
    /// A slice of page-locked or managed memory that is read.
    PinnedSlice,
    /// Only the driver reaches it from this context.
    DriverOnly,
    Array,
}

impl Reach {
    /// Whether a slice's borrow `may_end` while the process goes on. `context` is current.
    pub fn of(
        region: &Region,
        side: Side,
        span: impl FnOnce() -> Range<usize>,
        context: &Context,
        may_end: bool,
    ) -> Result<Self, Error> {
        let object = region.owner.and_then(Object::behind);
        Ok(match region.memory {
            Memory::Array { .. } => Self::Array,
            Memory::Host => {
                let span = span();
                let known = context.range_around(CUdeviceptr(span.start as u64))?;
                let is_in_place = known.is_some() || context.limits().pageable_memory_access;
                match (side, known) {
                    (Side::Destination, _) if is_in_place && may_end => Self::HostOnly,
                    (_, None) => Self::Pageable,
                    (_, Some(known)) if known.end < span.end as u64 => Self::HostOnly,
                    (Side::Source, _) => Self::PinnedSlice,
                    (Side::Destination, _) => Self::DriverOnly,
                }
            }
            Memory::Pinned => {
                let is_mapped =
                    object.is_some_and(|object| object.device_address(region.base) == region.device_ptr());
                if is_mapped && context.limits().unified_addressing { Self::Pinned } else { Self::DriverOnly }
            }
            Memory::Device if region.owner.is_some_and(|owner| owner.context() != context.as_raw()) => {
                Self::DriverOnly
            }
            // A raw address may be a peer's.
            Memory::Device if region.owner.is_some() || context.reaches(region.device_ptr())? => Self::Device,
            Memory::Device => Self::DriverOnly,
        })
    }

    pub const fn is_slice(self) -> bool {
        matches!(self, Self::Pageable | Self::HostOnly | Self::PinnedSlice)
    }

    pub const fn suits_kernels(self) -> bool {
        matches!(self, Self::Device | Self::Pinned)
    }
}

/// Memory with no gaps that a route has to itself, for a step to go by way of.
#[derive(Clone, Copy)]
pub(super) struct Scratch {
    memory: Memory<'static>,
    pub base: usize,
    pub bytes: usize,
    pub reach: Reach,
}

impl Scratch {
    pub const fn on_device(base: usize, bytes: usize) -> Self {
        Self { memory: Memory::Device, base, bytes, reach: Reach::Device }
    }

    pub fn pinned(base: usize, bytes: usize, context: &Context) -> Self {
        let reach = if context.limits().unified_addressing { Reach::Pinned } else { Reach::DriverOnly };
        Self { memory: Memory::Pinned, base, bytes, reach }
    }

    /// The driver is left to move it.
    pub fn heap(bytes: &mut [u8]) -> Self {
        Self {
            memory: Memory::Host,
            base: bytes.as_mut_ptr().expose_provenance(),
            bytes: bytes.len(),
            reach: Reach::DriverOnly,
        }
    }

    /// All but its first `bytes`.
    pub fn after(self, bytes: usize) -> Self {
        let bytes = bytes.min(self.bytes);
        Self { base: self.base + bytes, bytes: self.bytes - bytes, ..self }
    }

    pub fn region(&self) -> Region<'static> {
        Region { memory: self.memory, base: self.base, layout: Pitched::of_bytes(self.bytes), owner: None }
    }
}

/// A copy that is not empty, and whose ends share no byte.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move<'a> {
    /// An array has addresses here too; see blocks.rs.
    pub mapping: Mapping,
    /// For each side, a box that tells its memory and owner, and holds its bytes. It may hold others' too, so it is never
    /// copied as it is.
    pub ends: [Region<'a>; 2],
    /// Until the ends have been [looked up](Self::look_up), they are left to the driver.
    pub reach: [Reach; 2],
    /// Whether it ends in a staging buffer that the host's cores have in their caches.
    pub is_cached: bool,
}

impl<'a> Move<'a> {
    #[inline]
    pub const fn new(mapping: Mapping, ends: [Region<'a>; 2]) -> Self {
        Self { mapping, ends, reach: [Reach::DriverOnly; 2], is_cached: false }
    }

    /// Finds out what may touch the ends, and whether a slice's borrow `may_end`. `context` is current.
    #[inline]
    pub fn look_up(&mut self, context: &Context, may_end: bool) -> Result<(), Error> {
        for side in SIDES {
            self.reach[side as usize] =
                Reach::of(&self.ends[side as usize], side, || self.mapping.span(side), context, may_end)?;
        }
        Ok(())
    }

    /// The same for slices alone, since the members of a batch may have them in unlike memory.
    pub fn look_up_slices(&mut self, context: &Context, may_end: bool) -> Result<(), Error> {
        for side in SIDES.map(|side| side as usize) {
            if self.reach[side].is_slice() {
                self.reach[side] = Reach::of(
                    &self.ends[side],
                    SIDES[side],
                    || self.mapping.span(SIDES[side]),
                    context,
                    may_end,
                )?;
            }
        }
        Ok(())
    }

    /// The bytes that are written.
    pub fn bytes(&self) -> usize {
        self.mapping.bytes(Side::Destination)
    }

    pub fn is_on_host(&self) -> [bool; 2] {
        self.ends.each_ref().map(Region::is_on_host)
    }

    /// The side that is further from this context's kernels.
    pub fn far_side(&self) -> Side {
        if self.reach[0] >= self.reach[1] { Side::Source } else { Side::Destination }
    }

    /// [`Mapping::chunks`], which follow each other on `side`.
    pub fn chunks<F: Fn(usize) -> usize>(&self, side: Side, most_bytes: F) -> impl Iterator<Item = Self> {
        self.mapping.in_order_of(side).chunks(side, most_bytes).map(|mapping| Self { mapping, ..*self })
    }

    /// [`Mapping::by_way_of`] the start of `scratch`, for one of the [`chunks`](Self::chunks) of `side`.
    ///
    /// # Panics
    /// If `scratch` is too small.
    pub fn by_way_of(&self, side: Side, scratch: Scratch) -> [Self; 2] {
        assert!(self.mapping.bytes(side) <= scratch.bytes, "a chunk fits its staging buffer");
        let [first, second] = self.mapping.by_way_of(side, scratch.base);
        let [src, dst] = self.ends;
        let [from, to] = self.reach;
        [
            Self {
                mapping: first,
                ends: [src, scratch.region()],
                reach: [from, scratch.reach],
                is_cached: false,
            },
            Self {
                mapping: second,
                ends: [scratch.region(), dst],
                reach: [scratch.reach, to],
                is_cached: self.is_cached,
            },
        ]
    }
}

/// Copies that differ only in where they start. None touches what another writes.
#[derive(Clone, Debug)]
pub(super) struct Members<'a> {
    /// Its `ends` tell the memory of them all.
    pub like: Move<'a>,
    /// What each adds to the starts of `like`, wrapping round. There is at least one.
    pub shifts: Cow<'a, [[usize; 2]]>,
}

impl<'a> Members<'a> {
    #[inline]
    pub const fn one(like: Move<'a>) -> Self {
        Self { like, shifts: Cow::Borrowed(&[[0; 2]]) }
    }

    pub fn starts(&self) -> impl ExactSizeIterator<Item = [usize; 2]> {
        self.shifts
            .iter()
            .map(|shift| [0, 1].map(|side| self.like.mapping.starts[side].wrapping_add(shift[side])))
    }

    pub fn iter(&self) -> impl Iterator<Item = Move<'a>> {
        self.starts().map(|starts| {
            let mut member = self.like;
            member.mapping.starts = starts;
            member
        })
    }

    /// Those with some of the `shifts`.
    pub const fn only<'s>(&self, shifts: &'s [[usize; 2]]) -> Members<'s>
    where
        'a: 's,
    {
        Members { like: self.like, shifts: Cow::Borrowed(shifts) }
    }

    /// The room that they take when each is packed in the order of `side`.
    pub fn bytes(&self, side: Side) -> usize {
        self.like.mapping.bytes(side) * self.shifts.len()
    }

    /// The copies in two steps, by way of a stack at the start of `scratch`. Each lies there in the order of `side`.
    ///
    /// # Panics
    /// If `scratch` is too small.
    pub fn by_way_of(&self, side: Side, scratch: Scratch) -> [Self; 2] {
        assert!(self.bytes(side) <= scratch.bytes, "a stack fits its staging buffer");
        let like = Move { mapping: self.like.mapping.in_order_of(side), ..self.like };
        let each = self.like.mapping.bytes(side);
        let steps = like.by_way_of(side, scratch);
        SIDES.map(|own| {
            let shifts = self
                .shifts
                .iter()
                .enumerate()
                .map(|(number, shift)| own.pair(shift[own as usize], number * each));
            Self { like: steps[own as usize], shifts: shifts.collect() }
        })
    }
}

//! The linear allocations that every rig has, and the addresses that stand for them in a case.

/// How a region is allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Device,
    /// By `cuMemAllocPitch`, with rows narrower than [`PITCH`].
    Pitched,
    Managed,
    Pinned,
    Pageable,
}

pub const PITCH: usize = 512;

/// Bytes of the rig's own that follow each region, so that a block may overshoot by this much.
pub const MARGIN: usize = 1 << 16;

const WINDOW: usize = 1 << 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub index: usize,
    pub space: Space,
    pub bytes: usize,
}

const fn region(index: usize, space: Space, bytes: usize) -> Region {
    Region { index, space, bytes }
}

/// Recorded cases name these by position, so only append.
pub const REGIONS: [Region; 11] = [
    region(0, Space::Device, 9001),
    region(1, Space::Device, 16384),
    region(2, Space::Pitched, 24 * PITCH),
    region(3, Space::Pinned, 9001),
    region(4, Space::Pinned, 8192),
    region(5, Space::Pageable, 9001),
    region(6, Space::Managed, 8192),
    region(7, Space::Device, 500_000),
    region(8, Space::Device, 500_000),
    region(9, Space::Pinned, 500_000),
    region(10, Space::Pageable, 500_000),
];

impl Region {
    pub const fn base(&self) -> usize {
        (self.index + 1) * WINDOW
    }

    /// The region that `address` stands for, and the offset into it.
    pub fn at(address: usize) -> Option<(Self, usize)> {
        Some((*REGIONS.get((address / WINDOW).checked_sub(1)?)?, address % WINDOW))
    }

    pub fn is_host(&self) -> bool {
        matches!(self.space, Space::Pinned | Space::Pageable)
    }
}
